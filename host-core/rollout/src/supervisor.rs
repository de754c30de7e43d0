//! Runs a daemon's rollout on a thread of its own, and reports on it in logs and metrics.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use crate::{Offer, Rollout, RolloutSpec, State, Status};
use berth_decider::Decider;
use berth_service::{Backoff, FILE_POLL, Progress, Service, Subscribers, Wake, fingerprint, locked};

/// The handle of a running rollout. Clones share it.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    decider: Decider,
    rollout: Mutex<Rollout>,
    service: Service,
    /// Whether this process is the one that decides. It is not ready while it is and has no policy.
    leads: Mutex<bool>,
    /// None until it is known what to run.
    wanted: Mutex<Option<RolloutSpec>>,
    /// The status, and the spec that it answers.
    status: Mutex<Option<(RolloutSpec, Status)>>,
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
    /// It idles while it has no spec, and ends with the service.
    pub fn spawn(rollout: Rollout, wanted: Option<RolloutSpec>, service: &Service) -> std::io::Result<Self> {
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
            service: service.clone(),
            leads: Mutex::new(wanted.is_some()),
            wanted: Mutex::new(wanted),
            status: Mutex::default(),
            changed: Subscribers::default(),
            metrics,
        }));
        let shared = supervisor.0.clone();
        shared.update_readiness();
        std::thread::Builder::new().name("rollout".into()).spawn(move || shared.run())?;
        Ok(supervisor)
    }

    pub fn decider(&self) -> &Decider {
        &self.0.decider
    }

    /// Makes this process the one that decides, so that it is ready only once it has a policy.
    pub fn take_over(&self) {
        *locked(&self.0.leads) = true;
        self.0.update_readiness();
    }

    pub fn want(&self, wanted: RolloutSpec) {
        *locked(&self.0.wanted) = Some(wanted);
    }

    /// Drops the active policy, since another process may change it before this one decides again.
    pub fn stand_by(&self) {
        *locked(&self.0.leads) = false;
        *locked(&self.0.wanted) = None;
        *locked(&self.0.status) = None;
        self.0.decider.reset();
    }

    /// The status, once there is one for this spec.
    pub fn status(&self, wanted: &RolloutSpec) -> Option<Status> {
        locked(&self.0.status).as_ref().filter(|(answered, _)| answered == wanted).map(|(_, status)| status.clone())
    }

    pub fn on_status(&self, wake: &Wake) {
        self.0.changed.add(wake);
    }

    /// Gives a candidate its trial at the end of a single pass, so that the next run starts with it. This blocks.
    pub fn finish(&self) {
        let wanted = locked(&self.0.wanted).clone();
        if let Some(wanted) = wanted {
            let status = locked(&self.0.rollout).step(&wanted, !self.0.decider.current().is_empty());
            self.0.publish(wanted, status);
        }
    }
}

impl Shared {
    fn run(&self) {
        let (mut backoff, mut failed) = (Backoff::default(), None);
        while !self.service.shutdown().is_cancelled() {
            let wanted = locked(&self.wanted).clone();
            if let Some(wanted) = wanted {
                let mut rollout = locked(&self.rollout);
                let files: Vec<_> = rollout.files(&wanted).iter().map(|file| fingerprint(file)).collect();
                let attempt = (wanted.clone(), files);
                if failed.as_ref().is_none_or(|(last, retry)| *last != attempt || *retry <= Instant::now()) {
                    let status = self.step(&mut rollout, &wanted);
                    failed = status.is_err().then(|| (attempt, Instant::now() + backoff.failed()));
                    self.publish(wanted, status.unwrap_or_else(|error| rollout.not_started(&error)));
                }
            } else {
                // A step that was under way at `stand_by` may have set a policy since.
                self.decider.reset();
            }
            self.update_readiness();
            std::thread::sleep(FILE_POLL);
        }
    }

    fn update_readiness(&self) {
        let leads = locked(&self.leads);
        self.service.set_ready("the policy", !*leads || self.decider.active().is_some());
    }

    fn step(&self, rollout: &mut Rollout, wanted: &RolloutSpec) -> anyhow::Result<Status> {
        if self.decider.active().is_none() {
            rollout.start(wanted)?;
        }
        // A pass that fails may do so because of the very policy that the candidate is to replace.
        let inputs_known = match self.service.progress() {
            Progress::Loading => false,
            Progress::Tried => !self.decider.current().is_empty(),
            Progress::Succeeded => true,
        };
        Ok(rollout.step(wanted, inputs_known))
    }

    fn publish(&self, wanted: RolloutSpec, status: Status) {
        let new = (wanted, status);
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
