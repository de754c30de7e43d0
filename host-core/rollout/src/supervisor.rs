//! Runs a daemon's rollout on a thread of its own, and reports on it in logs and metrics.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use crate::{Offer, Record, Rollout, State, Status, Wishes};
use berth_decider::Decider;
use berth_service::{Backoff, FILE_POLL, Progress, Service, Subscribers, Wake, locked};

/// The handle of a running rollout. Clones share it.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    decider: Decider,
    rollout: Mutex<Rollout>,
    /// None while this process is not the one that decides.
    wishes: Mutex<Option<Wishes>>,
    /// The status, and the wishes that it answers.
    status: Mutex<Option<(Wishes, Status)>>,
    changed: Subscribers,
    metrics: Metrics,
}

struct Metrics {
    active: Family<[(&'static str, String); 1], Gauge>,
    candidate: Family<[(&'static str, String); 1], Gauge>,
    swaps: Counter,
    shadow_differences: Gauge,
    shadow_failures: Gauge,
}

impl Supervisor {
    /// It idles while it has no wishes, and ends with the service.
    pub fn spawn(rollout: Rollout, wishes: Option<Wishes>, service: &Service) -> std::io::Result<Self> {
        let metrics = Metrics {
            active: service.metric("policy_active", "1 for the digest of the active policy"),
            candidate: service.metric("policy_candidate", "1 for the state of the policy on offer"),
            swaps: service.metric("policy_swaps", "Changes of the active policy, rollbacks included"),
            shadow_differences: service
                .metric("policy_shadow_differences", "Results in which the shadow policy differs"),
            shadow_failures: service.metric("policy_shadow_failures", "Current inputs that the shadow policy fails on"),
        };
        let supervisor = Self(Arc::new(Shared {
            decider: rollout.decider().clone(),
            rollout: Mutex::new(rollout),
            wishes: Mutex::new(wishes),
            status: Mutex::default(),
            changed: Subscribers::default(),
            metrics,
        }));
        let (shared, service) = (supervisor.0.clone(), service.clone());
        std::thread::Builder::new().name("rollout".into()).spawn(move || shared.run(&service))?;
        Ok(supervisor)
    }

    pub fn decider(&self) -> &Decider {
        &self.0.decider
    }

    pub fn want(&self, wishes: Wishes) {
        *locked(&self.0.wishes) = Some(wishes);
    }

    /// Drops the active policy, since another process may change it before this one decides again.
    pub fn stand_by(&self) {
        *locked(&self.0.wishes) = None;
        *locked(&self.0.status) = None;
        self.0.decider.reset();
    }

    /// The status, once there is one for these wishes.
    pub fn status(&self, wishes: &Wishes) -> Option<Status> {
        locked(&self.0.status).as_ref().filter(|(answered, _)| answered == wishes).map(|(_, status)| status.clone())
    }

    pub fn on_status(&self, wake: &Wake) {
        self.0.changed.add(wake);
    }

    /// Gives a candidate its trial at the end of a single pass, so that the next run starts with it. This blocks.
    pub fn finish(&self) {
        let wishes = locked(&self.0.wishes).clone();
        if let Some(wishes) = wishes {
            let status = locked(&self.0.rollout).step(&wishes, !self.0.decider.current().is_empty());
            self.0.publish(wishes, status);
        }
    }
}

impl Shared {
    fn run(&self, service: &Service) {
        let (mut backoff, mut failed) = (Backoff::default(), None::<(Wishes, Instant)>);
        while !service.shutdown().is_cancelled() {
            let wishes = locked(&self.wishes).clone();
            if wishes.is_none() {
                // A step that was under way at `stand_by` may have set a policy since.
                self.decider.reset();
            }
            let is_due =
                |wishes: &Wishes| failed.as_ref().is_none_or(|(old, retry)| old != wishes || *retry <= Instant::now());
            if let Some(wishes) = wishes.filter(is_due) {
                let status = self.step(&wishes, service);
                failed = status.is_err().then(|| (wishes.clone(), Instant::now() + backoff.failed()));
                let status = status.unwrap_or_else(|error| {
                    let offer = Offer::new(State::SourceUnreachable, format!("nothing is decided: {error:#}"));
                    let offer =
                        if error.is::<super::Unreachable>() { offer } else { Offer { state: State::Refused, ..offer } };
                    let record = wishes.resume.clone().unwrap_or_else(Record::default);
                    Status { record, candidate: Some(offer), shadow: None }
                });
                self.publish(wishes, status);
            }
            service.set_ready("the policy", locked(&self.wishes).is_none() || self.decider.active().is_some());
            std::thread::sleep(FILE_POLL);
        }
    }

    fn step(&self, wishes: &Wishes, service: &Service) -> anyhow::Result<Status> {
        let mut rollout = locked(&self.rollout);
        if self.decider.active().is_none() {
            rollout.start(wishes)?;
        }
        // A pass that fails may do so because of the very policy that the candidate is to replace.
        let inputs_known = match service.progress() {
            Progress::Loading => false,
            Progress::Tried => !self.decider.current().is_empty(),
            Progress::Succeeded => true,
        };
        Ok(rollout.step(wishes, inputs_known))
    }

    fn publish(&self, wishes: Wishes, status: Status) {
        let new = (wishes, status);
        let old = locked(&self.status).replace(new.clone());
        if old.as_ref() != Some(&new) {
            self.report(&old.map(|(_, status)| status).unwrap_or_default(), &new.1);
            self.changed.ring();
        }
    }

    fn report(&self, old: &Status, new: &Status) {
        let revision = |status: &Status| status.record.active.as_ref().map(|active| active.revision.clone());
        if let Some(active) = new.record.active.as_ref().filter(|_| revision(old) != revision(new)) {
            tracing::info!(digest = active.digest, revision = active.revision, source = active.source, "policy active");
            self.metrics.swaps.inc_by(old.record.active.is_some().into());
            only(&self.metrics.active, "digest", &active.digest);
        }
        if let Some(offer) = new.candidate.as_ref().filter(|_| old.candidate != new.candidate) {
            let (state, changes) = (format!("{:?}", offer.state), offer.changes.join("; "));
            if !matches!(offer.state, State::Active | State::Pending) {
                tracing::warn!(
                    state,
                    revision = offer.revision,
                    reason = offer.message,
                    changes,
                    "policy not taken up"
                );
            }
            only(&self.metrics.candidate, "state", &state);
        }
        if let Some(shadow) = new.shadow.as_ref().filter(|_| old.shadow != new.shadow) {
            let Offer { revision, message, changes, .. } = &shadow.offer;
            tracing::info!(revision, result = message, changes = changes.join("; "), "shadow policy");
        }
        self.metrics.shadow_differences.set(new.shadow.as_ref().map_or(0, |shadow| shadow.differences.into()));
        self.metrics.shadow_failures.set(new.shadow.as_ref().map_or(0, |shadow| shadow.failures.into()));
    }
}

fn only(family: &Family<[(&'static str, String); 1], Gauge>, label: &'static str, value: &str) {
    family.clear();
    family.get_or_create(&[(label, value.into())]).set(1);
}
