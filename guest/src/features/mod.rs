//! The Slurm features that each node should have.

use crate::Refusal;
pub use crate::component::exports::berth::policy::features::{FeaturePlan, FeaturesInput};
use crate::types::Finding;

pub fn plan(_policy: &impl crate::Policy, _input: FeaturesInput) -> Result<FeaturePlan, Refusal> {
    Err(vec![Finding::error("unsupported", "this decision is not built yet")])
}
