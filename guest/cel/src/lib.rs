//! The dialect of CEL in which Kubernetes 1.34 takes DRA device selectors.
//!
//! [`Selector::compile`] gives the API server's verdict on an expression, [`Selector::matches`] gives the scheduler's
//! verdict on a [`Device`], and [`Selector::explain`] says why.

mod device;
mod diagnostic;
mod quantity;
mod selector;
mod version;

pub use device::{Attribute, Device, Key, Kind, Property};
pub use diagnostic::Diagnostic;
pub use quantity::Quantity;
pub use selector::{Evaluation, Explanation, Miss, Reads, RuntimeError, Selector, rewrite_flat_dialect};
pub use version::Version;
