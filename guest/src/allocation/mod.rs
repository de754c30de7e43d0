//! Kubernetes' own verdict on selectors and claims, with the reasons.

mod admission;
pub(crate) mod claim;
pub(crate) mod device;
mod evaluate;
mod explain;
pub(crate) mod fleet;
pub(crate) mod profiles;
pub(crate) mod solver;
#[cfg(test)]
mod tests;

pub(crate) use admission::admit;
pub(crate) use fleet::Fleet;

pub(crate) use crate::component::exports::berth::policy::allocation::{
    Choice, Claim, Detail, DeviceClass, DeviceGroup, Evaluation, Explanation, Fit, HeldDevice, Holder, Inventory, Miss,
    Node, NodeRequirement, NodeTerm, Reach, Reason, Selection, Slice, Verdict,
};
