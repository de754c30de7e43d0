//! The way from one policy to the next: load, try, approve, swap and roll back. Everything here blocks, and none of it
//! is on the path of a decision.

mod offered;
mod restart;
mod shadow;
mod trial;

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;
use berth_engine::{Digest, Module};

use self::offered::Offered;
pub use self::restart::needs_rebuild;
use self::shadow::Shadowing;
use crate::{Approvals, Candidate, Loader, Offer, Record, Spec, State, Status, Store};
use berth_decider::Asked;
use berth_decider::Decider;

/// What the operator wants of a daemon.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RolloutSpec {
    /// What the daemon's own flags name. Their digest and keys bind every policy that decides, a stored one too.
    pub flags: Spec,
    /// None where what the operator named is not valid: what is active stays, and nothing is started in its place.
    pub enforced: Option<Spec>,
    /// Keep whatever is active, and use `enforced` only if nothing ever was.
    pub hold: bool,
    pub shadow: Option<Spec>,
    /// None reads them from the state folder.
    pub approvals: Option<Approvals>,
    /// Where to resume from at the start, if not from the state folder.
    pub resume: Option<Record>,
}

pub struct Rollout {
    loader: Loader,
    decider: Decider,
    store: Option<Store>,
    record: Record,
    /// The modules of the active and the previous policy, if they have decided in this process.
    kept: Vec<Module>,
    enforced: Offered,
    /// The outcome of the candidate's trial, and the approval that it was reached under.
    verdict: Option<(Offer, Option<Digest>)>,
    shadowing: Shadowing,
    /// Faults that have been found not to be the policy's.
    excused: Vec<Weak<Asked>>,
    saved: Option<Status>,
}

impl Rollout {
    /// A registry is asked again every `poll`.
    pub fn new(loader: Loader, decider: Decider, store: Option<Store>, poll: Duration) -> Self {
        Self {
            loader,
            decider,
            store,
            record: Record::default(),
            kept: Vec::new(),
            enforced: Offered::new(poll),
            verdict: None,
            shadowing: Shadowing::new(poll),
            excused: Vec::new(),
            saved: None,
        }
    }

    pub(super) fn decider(&self) -> &Decider {
        &self.decider
    }

    /// Does whatever is due. A candidate is tried only once `inputs_known`, since on no input anything passes.
    pub fn step(&mut self, wanted: &RolloutSpec, inputs_known: bool) -> Status {
        let approvals = self.approvals(wanted);
        let problem = self.roll_back_if_due(&wanted.flags, approvals.as_ref().unwrap_or(&Approvals::default())).err();
        let candidate = match (problem, approvals) {
            (Some(error), _) => Some(Offer::new(State::Refused, format!("cannot roll back: {error:#}"))),
            _ if wanted.hold && self.decider.baseline().is_none() => None,
            // They may hold a rollback of this very candidate.
            (_, Err(error)) => Some(Offer::new(State::Pending, format!("{error:#}"))),
            (_, Ok(approvals)) => wanted.enforced.as_ref().map(|spec| self.consider(spec, &approvals, inputs_known)),
        };
        let mut shadow = self.shadowing.step(wanted.shadow.as_ref(), &self.loader, &self.decider);
        if let Some(shadow) = shadow.as_mut().filter(|shadow| !inputs_known && shadow.offer.state == State::Shadowing) {
            shadow.offer.state = State::Pending;
        }
        self.save(Status { record: self.record.clone(), candidate, shadow })
    }

    fn save(&mut self, status: Status) -> Status {
        if let Some(store) = self.store.as_ref().filter(|_| self.saved.as_ref() != Some(&status)) {
            self.saved = store.save_status(&status).is_ok().then(|| status.clone());
        }
        status
    }

    fn approvals(&self, wanted: &RolloutSpec) -> anyhow::Result<Approvals> {
        match (&wanted.approvals, &self.store) {
            (None, Some(store)) => store.approvals(),
            (given, _) => Ok(given.clone().unwrap_or_default()),
        }
    }

    fn consider(&mut self, spec: &Spec, approvals: &Approvals, inputs_known: bool) -> Offer {
        let Some(active) = self.decider.active() else { return Offer::new(State::Pending, "no policy is active yet") };
        let candidate = match self.enforced.current(spec, &self.loader, active.module()) {
            Ok(candidate) => candidate.clone(),
            Err(offer) => return offer.clone(),
        };
        let baseline = self.decider.baseline();
        if let Some(baseline) = baseline.clone().filter(|_| candidate.policy != active) {
            self.decider.swap_on_trial(candidate.policy.clone(), baseline);
        }
        let (on_trial, active) = (baseline.is_some(), baseline.unwrap_or(active));
        let revision = candidate.policy.revision();
        let named = |offer: Offer| Offer { revision: Some(revision.to_string()), ..offer };
        let is_about_it = |offer: &Offer| offer.revision == Some(revision.to_string());
        self.record.faulted.take_if(|faulted| !is_about_it(faulted));
        if candidate.policy == active {
            self.verdict = None;
            self.record.active = Some(candidate.version());
            if on_trial {
                self.decider.swap(active);
            }
            return named(Offer::new(State::Active, "the policy on offer is active"));
        }
        if approvals.rolled_back.as_ref() == Some(&revision) {
            return named(Offer::new(State::RolledBack, "an operator rolled it back; approve it to take it up again"));
        }
        // A verdict stands until the candidate or the approval changes, so no later input lets a refused one slip in.
        let verdict =
            self.verdict.as_ref().filter(|(offer, approved)| is_about_it(offer) && *approved == approvals.approved);
        if let Some(offer) = self.record.faulted.as_ref().or(verdict.map(|(offer, _)| offer)) {
            return offer.clone();
        }
        if !inputs_known {
            return named(Offer::new(State::Pending, "waiting for the inputs to try it on"));
        }
        // The module's digest is enough for a new module, but must not cover every later change of its settings.
        let is_new = |digest: &Digest| digest == candidate.policy.digest() && digest != active.digest();
        let approved = approvals.approved.as_ref().is_some_and(|digest| *digest == revision || is_new(digest));
        let offer = named(trial::judge(&self.decider.current(), &active, &candidate.policy, approved));
        if offer.state != State::Active {
            self.verdict = Some((offer.clone(), approvals.approved.clone()));
        } else if let Err(error) = self.activate(&candidate) {
            return named(Offer::new(State::Pending, format!("{error:#}")));
        }
        offer
    }

    /// Records first, so that a restart never finds answers applied from a policy that it does not know.
    fn activate(&mut self, candidate: &Candidate) -> anyhow::Result<()> {
        self.keep(candidate)?;
        self.commit(Record { active: Some(candidate.version()), previous: self.record.active.clone(), faulted: None })?;
        self.decider.swap(candidate.policy.clone());
        for warning in &candidate.warnings {
            tracing::warn!("{}", berth_input::report::one_line(warning));
        }
        Ok(())
    }

    /// Keeps a copy for a restart and for a rollback.
    fn keep(&mut self, candidate: &Candidate) -> anyhow::Result<()> {
        self.store.as_ref().map_or(Ok(()), |store| store.save_module(candidate))?;
        let active = self.record.active.as_ref().map(|version| &version.digest);
        self.kept
            .retain(|kept| Some(&kept.digest().to_string()) == active && kept.digest() != candidate.policy.digest());
        self.kept.push(candidate.policy.module().clone());
        Ok(())
    }

    fn commit(&mut self, record: Record) -> anyhow::Result<()> {
        if let Some(store) = &self.store {
            store.save_status(&Status { record: record.clone(), ..Status::default() })?;
        }
        (self.record, self.saved, self.verdict) = (record, None, None);
        Ok(())
    }

    fn roll_back_if_due(&mut self, flags: &Spec, approvals: &Approvals) -> anyhow::Result<()> {
        let (Some(active), Some(version)) = (self.decider.active(), self.record.previous.clone()) else {
            return Ok(());
        };
        if self.decider.baseline().is_some() {
            return Ok(());
        }
        let ordered = approvals.rolled_back == Some(active.revision());
        let mut faults = self.decider.current();
        self.excused.retain(|excused| excused.strong_count() > 0);
        faults.retain(|_, asked| {
            asked.fault.as_ref().is_some_and(|(revision, _)| *revision == active.revision())
                && !self.excused.iter().any(|excused| excused.as_ptr() == Arc::as_ptr(asked))
        });
        if !ordered && faults.is_empty() {
            return Ok(());
        }
        let previous = match self.restore(&version, flags) {
            Ok((previous, Ok(()))) => previous,
            // A fault must not keep out the candidate that would repair it.
            _ if !ordered => {
                self.excused.extend(faults.values().map(Arc::downgrade));
                return Ok(());
            }
            Ok((_, Err(untrusted))) => return Err(untrusted).context("the previous policy is not trusted"),
            Err(error) => return Err(error.context("the previous policy is lost")),
        };
        let blame = if ordered { None } else { trial::blame(&faults, &active, &previous.policy) };
        if !ordered && blame.is_none() {
            self.excused.extend(faults.values().map(Arc::downgrade));
            return Ok(());
        }
        let revision = Some(active.revision().to_string());
        let faulted = blame.map(|reason| Offer { revision, ..Offer::new(State::RolledBack, reason) });
        self.keep(&previous)?;
        self.commit(Record { active: Some(previous.version()), previous: None, faulted })?;
        self.decider.swap(previous.policy);
        Ok(())
    }
}
