//! The dialect of CEL in which Kubernetes takes DRA device selectors and derived attributes.
//!
//! [`Selector::new`] gives the API server's verdict on an expression, [`Selector::matches`] gives the scheduler's
//! verdict on a [`Device`], and [`Selector::explain`] says why. A [`Rule`] is the same language over [`Record`]s.
//!
//! Compiling goes through `syntax`, `check`, `estimate` and `optimize`. The functions are all in `library`.

mod check;
mod cost;
mod derivation;
mod device;
mod diagnostic;
mod environment;
mod estimate;
mod eval;
mod explain;
mod flat;
mod library;
mod map;
mod meter;
mod optimize;
mod program;
mod quantity;
mod record;
mod regex;
mod rule;
mod selector;
mod syntax;
mod tree;
mod types;
mod value;
mod version;

pub use derivation::{Derivation, Derived};
pub use device::{Attribute, Device, Key, Kind, Property};
pub use diagnostic::Diagnostic;
pub use environment::Environment;
pub use flat::rewrite_flat_dialect;
pub use quantity::Quantity;
pub use record::{Field, Record};
pub use rule::{Answer, Gives, Rule};
pub use selector::{Evaluation, Explanation, Miss, Reads, RuntimeError, Selector};
pub use version::Version;
