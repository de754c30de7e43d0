//! Compares hardware as drivers publish it with hardware as InferenceClasses declare it.

mod discover;
mod drift;

pub(crate) use self::discover::discover;
pub(crate) use self::drift::drift;
use crate::component::exports::berth::policy::survey::{CheckedPool, DiscoveredClass, Discovery, DriftReport};
