//! The one path to a decision, for the CLI and both daemons.

pub mod journal;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use berth_engine::{Digest, Fault, Policy};
use tokio::sync::watch;

use self::journal::Journal;
use berth_checks::{Case, Decision, Failure, ask_and_check};
use berth_service::{Subscribers, Wake, locked};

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
    active: watch::Sender<Option<Policy>>,
    swapped: Subscribers,
    current: Mutex<BTreeMap<String, Arc<Asked>>>,
    journal: Option<Mutex<Journal>>,
}

/// The latest question of a topic.
pub struct Asked {
    pub case: Arc<dyn Case>,
    /// The revision that faulted on it, and how.
    pub fault: Option<(Digest, Failure)>,
}

impl Decider {
    /// It has no policy until [`Decider::swap`].
    pub fn new(journal: Option<Journal>) -> Self {
        let (active, journal) = (watch::Sender::new(None), journal.map(Mutex::new));
        Self(Arc::new(Shared { active, swapped: Subscribers::default(), current: Mutex::default(), journal }))
    }

    pub fn active(&self) -> Option<Policy> {
        self.0.active.borrow().clone()
    }

    /// Calls under way finish on the old policy, and every later one gets the new.
    pub fn swap(&self, policy: Policy) {
        self.0.active.send_replace(Some(policy));
        self.0.swapped.ring();
    }

    /// Wakes `wake` after each swap, since everything has to be decided again.
    pub fn on_swap(&self, wake: &Wake) {
        self.0.swapped.add(wake);
    }

    /// Asks the active policy and checks its answer. This blocks; a daemon uses [`Decider::decide_on`].
    pub fn decide<D: Decision>(&self, question: &D) -> Result<Decided<D::Answer>, Failure> {
        self.decide_with(&self.active().ok_or_else(no_policy)?, question)
    }

    /// Waits for a policy, decides off the async threads, and keeps the question as the current input of `topic`, such
    /// as `BlockTopology fabric`. A candidate policy is tried on the current input of every topic, so a question that
    /// covers only part of a topic's objects needs a topic of its own.
    pub async fn decide_on<D: Decision>(&self, topic: &str, question: Arc<D>) -> Result<Decided<D::Answer>, Failure> {
        let policy = self.0.active.subscribe().wait_for(Option::is_some).await.ok().and_then(|active| active.clone());
        let (decider, topic, policy) = (self.clone(), topic.to_owned(), policy.ok_or_else(no_policy)?);
        let deciding = tokio::task::spawn_blocking(move || {
            let decided = decider.decide_with(&policy, &*question);
            let fault = decided.as_ref().err().filter(|failure| failure.is_policy_fault());
            let asked = Asked { case: question, fault: fault.map(|failure| (policy.revision(), failure.clone())) };
            locked(&decider.0.current).insert(topic, Arc::new(asked));
            decided
        });
        deciding.await.unwrap_or_else(|error| Err(Failure::Fault(Fault::Trap(error.to_string()))))
    }

    /// Drops a topic whose object is gone.
    pub fn forget(&self, topic: &str) {
        locked(&self.0.current).remove(topic);
    }

    pub fn current(&self) -> BTreeMap<String, Arc<Asked>> {
        locked(&self.0.current).clone()
    }

    /// Goes back to having no policy and no inputs.
    pub fn reset(&self) {
        self.0.active.send_replace(None);
        locked(&self.0.current).clear();
    }

    fn decide_with<D: Decision>(&self, policy: &Policy, question: &D) -> Result<Decided<D::Answer>, Failure> {
        let outcome = ask_and_check(policy, question);
        if let Some(journal) = &self.0.journal {
            locked(journal).record(policy, question, &outcome);
        }
        Ok(Decided { answer: outcome?, digest: policy.digest().clone() })
    }
}

fn no_policy() -> Failure {
    Failure::Fault(Fault::Unsupported("none is loaded".into()))
}
