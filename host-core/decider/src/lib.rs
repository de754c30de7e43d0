//! The one path to a decision, for the CLI and both daemons.

pub mod journal;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use berth_engine::types::Finding;
use berth_engine::{Digest, Fault, Policy};
use tokio::sync::watch;

use self::journal::Journal;
use berth_checks::{Case, Decision, Failure, Impact, ask_and_check};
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
    active: watch::Sender<Option<Active>>,
    swapped: Subscribers,
    current: Mutex<BTreeMap<String, Arc<Asked>>>,
    journal: Option<Mutex<Journal>>,
}

#[derive(Clone)]
struct Active {
    policy: Policy,
    baseline: Option<Policy>,
}

/// The latest question of a topic.
pub struct Asked {
    pub case: Arc<dyn Case>,
    /// The revision that faulted on it, and how.
    pub fault: Option<(Digest, Failure)>,
}

/// Keeps a question among the current inputs until it is dropped.
pub struct KeptForTrials {
    decider: Decider,
    topic: String,
}

impl Drop for KeptForTrials {
    fn drop(&mut self) {
        self.decider.forget(&self.topic);
    }
}

impl Decider {
    /// It has no policy until [`Decider::swap`].
    pub fn new(journal: Option<Journal>) -> Self {
        let (active, journal) = (watch::Sender::new(None), journal.map(Mutex::new));
        Self(Arc::new(Shared { active, swapped: Subscribers::default(), current: Mutex::default(), journal }))
    }

    pub fn active(&self) -> Option<Policy> {
        self.0.active.borrow().as_ref().map(|active| active.policy.clone())
    }

    /// The policy that the active one is on trial against, if it is.
    pub fn baseline(&self) -> Option<Policy> {
        self.0.active.borrow().as_ref()?.baseline.clone()
    }

    /// Calls under way finish on the old policy, and every later one gets the new.
    pub fn swap(&self, policy: Policy) {
        self.0.active.send_replace(Some(Active { policy, baseline: None }));
        self.0.swapped.ring();
    }

    /// Puts `policy` to work before its trial, for when `baseline` may no longer decide. Until the next swap, an answer
    /// is refused if it takes something away from `baseline`'s.
    pub fn swap_on_trial(&self, policy: Policy, baseline: Policy) {
        self.0.active.send_replace(Some(Active { policy, baseline: Some(baseline) }));
        self.0.swapped.ring();
    }

    pub async fn wait_for_policy(&self) {
        self.next_active().await;
    }

    async fn next_active(&self) -> Option<Active> {
        self.0.active.subscribe().wait_for(Option::is_some).await.ok().and_then(|active| active.clone())
    }

    /// Wakes `wake` after each swap, since everything has to be decided again.
    pub fn on_swap(&self, wake: &Wake) {
        self.0.swapped.add(wake);
    }

    /// Asks the active policy and checks its answer. This blocks; a daemon uses [`Decider::decide_on`].
    pub fn decide<D: Decision>(&self, question: &D) -> Result<Decided<D::Answer>, Failure> {
        let active = self.0.active.borrow().clone();
        self.decide_with(&active.ok_or_else(no_policy)?, question)
    }

    /// Waits for a policy, decides off the async threads, and keeps the question as the current input of `topic`, such
    /// as `BlockTopology fabric`. A candidate policy is tried on the current input of every topic, so a question that
    /// covers only part of a topic's objects needs a topic of its own.
    pub async fn decide_on<D: Decision>(&self, topic: &str, question: Arc<D>) -> Result<Decided<D::Answer>, Failure> {
        let active = self.next_active().await.ok_or_else(no_policy)?;
        let (decider, topic) = (self.clone(), topic.to_owned());
        let deciding = tokio::task::spawn_blocking(move || {
            let decided = decider.decide_with(&active, &*question);
            let fault = decided.as_ref().err().filter(|failure| failure.is_policy_fault());
            let question = decided.as_ref().ok().and_then(|it| question.after(&it.answer)).map_or(question, Arc::new);
            let asked =
                Asked { case: question, fault: fault.map(|failure| (active.policy.revision(), failure.clone())) };
            locked(&decider.0.current).insert(topic, Arc::new(asked));
            decided
        });
        deciding.await.unwrap_or_else(|error| Err(Failure::Fault(Fault::Trap(error.to_string()))))
    }

    /// Has candidates tried on a question that is no longer asked, such as one with an object that is now left out.
    pub fn keep_for_trials(&self, topic: String, question: Arc<dyn Case>) -> KeptForTrials {
        locked(&self.0.current).insert(topic.clone(), Arc::new(Asked { case: question, fault: None }));
        KeptForTrials { decider: self.clone(), topic }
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

    fn decide_with<D: Decision>(&self, active: &Active, question: &D) -> Result<Decided<D::Answer>, Failure> {
        let Active { policy, baseline } = active;
        if let Some(baseline) = baseline
            && let Some(loss) = question.compare(baseline, policy)?.iter().find(|it| it.impact > Impact::Harmless)
        {
            let message = format!("the new policy is held back, since {}", loss.description);
            let held = Finding::error("policy-on-trial", message).with_help("see `berth policy status`");
            return Err(Failure::Refused(vec![held]));
        }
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
