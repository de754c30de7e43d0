//! Which pool each workload goes to.

use crate::Refusal;
pub use crate::component::exports::berth::policy::placement::{PlacementInput, Plan};
use crate::types::Finding;

pub fn place(_policy: &impl crate::Policy, _input: PlacementInput) -> Result<Plan, Refusal> {
    Err(vec![Finding::error("unsupported", "this decision is not built yet")])
}
