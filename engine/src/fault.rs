//! The ways in which a call gives no answer.

use crate::types::Finding;

/// Why a call gave no answer. The next call is not affected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The policy works, and says that the input is bad.
    #[error("{}", .0.first().map_or("the policy refused the input", |finding| &finding.message))]
    Refused(Vec<Finding>),
    #[error("the policy trapped: {0}")]
    Trap(String),
    #[error("the policy went past its compute limit of {0} instructions")]
    ComputeLimit(u64),
    #[error("the policy went past its memory limit of {} MiB", .0 >> 20)]
    MemoryLimit(u64),
    #[error("the policy cannot make this decision: {0}")]
    Unsupported(String),
}
