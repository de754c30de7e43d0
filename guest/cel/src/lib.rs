//! The dialect of CEL in which Kubernetes 1.34 takes DRA device selectors.
//!
//! [`Selector::compile`] gives the API server's verdict on an expression, [`Selector::matches`] gives the scheduler's
//! verdict on a [`Device`], and [`Selector::explain`] says why.
//!
//! Compiling goes through `syntax`, `check`, `estimate` and `optimize`. The functions are all in `library`.

mod check;
mod cost;
mod device;
mod diagnostic;
mod estimate;
mod eval;
mod explain;
mod flat;
mod library;
mod map;
mod meter;
mod optimize;
mod quantity;
mod regex;
mod selector;
mod syntax;
mod tree;
mod types;
mod value;
mod version;

pub use device::{Attribute, Device, Key, Kind, Property};
pub use diagnostic::Diagnostic;
pub use flat::rewrite_flat_dialect;
pub use quantity::Quantity;
pub use selector::{Evaluation, Explanation, Miss, Reads, RuntimeError, Selector};
pub use version::Version;
