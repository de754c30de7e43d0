//! What a host knows about each kind of decision: how to check an answer, and how to compare two.

use std::ops::Range;

use berth_engine::types::Finding;
use berth_engine::{Fault, Policy, Question};
use serde::{Deserialize, Serialize};

use berth_input::report::one_line;

/// A question whose answers a host can judge.
pub trait Decision: Question {
    /// Everything in the answer that could hurt if it were applied. Any finding discards the whole answer.
    fn check(&self, answer: &Self::Answer) -> Vec<Finding>;

    /// How `after` differs from `before`, in the user's terms. Both have passed [`Decision::check`].
    fn changes(&self, before: &Self::Answer, after: &Self::Answer) -> Vec<Change>;

    /// What a checked answer takes away from what the question shows to be running. A swap is judged by this where the
    /// active policy has no answer to compare with.
    fn losses(&self, _answer: &Self::Answer) -> Vec<Change> {
        Vec::new()
    }

    /// The question as it will stand once `answer` is applied, where that differs. A candidate is tried on this.
    fn after(&self, _answer: &Self::Answer) -> Option<Self> {
        None
    }

    /// How many of the question's objects have owners of their own, so that one must not cost the others their answer.
    fn objects(&self) -> usize {
        0
    }

    /// The question with some of those objects left out.
    fn without(&self, _objects: Range<usize>) -> Option<Self> {
        None
    }
}

/// One difference between two policies' answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub impact: Impact,
    /// One line that names what changes, as in "node `n1` loses the feature `k8s/fast`".
    pub description: String,
}

impl Change {
    pub fn new(impact: Impact, description: impl Into<String>) -> Self {
        Self { impact, description: description.into() }
    }
}

/// What a change means for a swap, from least to most serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    Harmless,
    /// Nodes, features or placed replicas are lost, so the swap waits for approval.
    TakesAway,
    /// A block moves or is renamed, so the swap is refused.
    MovesBlock,
}

/// Why there is no answer to apply. Whatever was applied last stays.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The input is bad.
    #[error("{}", summary(.0))]
    Refused(Vec<Finding>),
    /// The policy stopped without an answer.
    #[error(transparent)]
    Fault(Fault),
    /// The policy answered, and the host's checks turned the answer down.
    #[error("the policy's answer is unsafe: {}", summary(.0))]
    Unsafe(Vec<Finding>),
}

impl Failure {
    /// Whether the policy is to blame, and not its input.
    pub fn is_policy_fault(&self) -> bool {
        !matches!(self, Self::Refused(_))
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(findings) => Self::Refused(findings),
            other => Self::Fault(other),
        }
    }
}

fn summary(findings: &[Finding]) -> String {
    match findings {
        [] => "the policy gave no reason".into(),
        [only] => one_line(only),
        [first, rest @ ..] => format!("{}; and {} more", one_line(first), rest.len()),
    }
}

/// Asks, and hands on the answer only if it passes the host's checks.
pub fn ask_and_check<D: Decision>(policy: &Policy, question: &D) -> Result<D::Answer, Failure> {
    let answer = policy.ask(question)?;
    let dangers = question.check(&answer);
    if dangers.is_empty() { Ok(answer) } else { Err(Failure::Unsafe(dangers)) }
}
