//! Compares hardware as drivers publish it with hardware as InferenceClasses declare it.

mod discover;
mod drift;

pub use self::discover::discover;
pub use self::drift::drift;
pub use crate::component::exports::berth::policy::survey::{
    CheckedPool, DiscoveredClass, Discovery, DriftInput, DriftReport,
};
