//! Kubernetes' own verdict on selectors and claims, with the reasons.

mod admission;
pub(crate) mod claim;
pub(crate) mod device;
pub(crate) mod names;
pub(crate) mod solver;
pub(crate) mod words;

pub(crate) use admission::admit;

use crate::Refusal;
pub use crate::component::exports::berth::policy::allocation::{Claim, Evaluation, Explanation, Inventory};
use crate::types::Finding;

pub struct Fleet;

impl Fleet {
    pub fn load(_inventory: Inventory) -> Result<Self, Refusal> {
        Err(vec![Finding::error("unsupported", "this decision is not built yet")])
    }

    pub fn explain(&self, _claim: &Claim) -> Explanation {
        Explanation { findings: Vec::new() }
    }

    pub fn evaluate(&self, _expression: &str) -> Evaluation {
        Evaluation { findings: Vec::new() }
    }
}
