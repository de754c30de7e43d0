//! The model of a cluster's nodes, and Kubernetes' own verdict on pods, claims and selectors there.
//!
//! `read` parses Kubernetes' objects, [`Fleet`] holds the nodes and devices, and [`Usage`] what is in use of them. A
//! [`Matcher`] says whether one pod fits a node, by way of `solver`, and `explain` puts its answers into words.

pub(crate) mod claim;
pub(crate) mod device;
mod evaluate;
mod explain;
pub(crate) mod fleet;
mod interner;
mod matcher;
pub(crate) mod profiles;
mod read;
mod release;
pub(crate) mod solver;
#[cfg(test)]
mod tests;

pub(crate) use self::fleet::{Fleet, Grant, Usage};
pub(crate) use self::matcher::Matcher;
pub(crate) use self::read::admit;
pub use self::read::{FieldEffect, SliceField};
pub(crate) use self::release::{Gate, Release};
pub(crate) use crate::component::exports::berth::policy::allocation::{
    Choice, Detail, DeviceGroup, DeviceName, Evaluation, Explanation, Fit, Holder, Miss, Reason, Removal, Selection,
    Verdict,
};
