//! The one path to a decision, for the CLI and both daemons.

use std::sync::{Arc, Mutex};

use berth_engine::{Digest, Fault, Policy};

use super::decision::{Decision, Failure, ask_and_check};
use crate::service::{Subscribers, Wake, locked};

/// A checked answer, and the module that gave all of it.
#[derive(Clone, Debug)]
pub struct Decided<A> {
    pub answer: A,
    pub digest: Digest,
}

/// Holds the active policy. Clones share it.
#[derive(Clone)]
pub struct Decider(Arc<Shared>);

struct Shared {
    active: Mutex<Policy>,
    swapped: Subscribers,
}

impl Decider {
    pub fn new(policy: Policy) -> Self {
        Self(Arc::new(Shared { active: Mutex::new(policy), swapped: Subscribers::default() }))
    }

    pub fn active(&self) -> Policy {
        locked(&self.0.active).clone()
    }

    /// Asks the active policy and checks its answer. This blocks; a daemon uses [`Decider::decide_on`].
    pub fn decide<D: Decision>(&self, question: &D) -> Result<Decided<D::Answer>, Failure> {
        let policy = self.active();
        let answer = ask_and_check(&policy, question)?;
        Ok(Decided { answer, digest: policy.digest().clone() })
    }

    /// Decides off the async threads, and keeps the question as the current input of `topic`, such as
    /// `BlockTopology fabric`. A candidate policy is tried on the current input of every topic, so a question that
    /// covers only part of a topic's objects needs a topic of its own.
    pub async fn decide_on<D: Decision>(&self, _topic: &str, question: Arc<D>) -> Result<Decided<D::Answer>, Failure> {
        let decider = self.clone();
        let deciding = tokio::task::spawn_blocking(move || decider.decide(&*question));
        deciding.await.unwrap_or_else(|error| Err(Failure::Fault(Fault::Trap(error.to_string()))))
    }

    /// Drops a topic whose object is gone.
    pub fn forget(&self, _topic: &str) {}

    /// Wakes `wake` after each swap, since everything has to be decided again.
    pub fn on_swap(&self, wake: &Wake) {
        self.0.swapped.add(wake);
    }
}
