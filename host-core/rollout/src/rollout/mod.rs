//! The way from one policy to the next: load, try, approve, swap and roll back. Everything here blocks, and none of it
//! is on the path of a decision.

mod shadow;
mod slot;
mod trial;

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;
use berth_engine::{Digest, Policy};

use self::shadow::Shadowing;
use self::slot::Slot;
use crate::{Candidate, Loader, Offer, Orders, Record, Source, Spec, State, Status, Store, Trust, Version};
use berth_decider::Asked;
use berth_decider::Decider;

/// What the operator wants of a daemon.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wishes {
    /// None where the operator's wish cannot be read: what is active stays, and nothing is started in its place.
    pub enforced: Option<Spec>,
    /// Keep whatever is active, and use `enforced` only if nothing ever was.
    pub hold: bool,
    pub shadow: Option<Spec>,
    /// None reads them from the state folder.
    pub orders: Option<Orders>,
    /// Where to resume from at the start, if not from the state folder.
    pub resume: Option<Record>,
}

pub struct Rollout {
    loader: Loader,
    decider: Decider,
    store: Option<Store>,
    record: Record,
    previous: Option<Policy>,
    enforced: Slot,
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
            previous: None,
            enforced: Slot::new(poll),
            verdict: None,
            shadowing: Shadowing::new(poll),
            excused: Vec::new(),
            saved: None,
        }
    }

    pub(super) fn decider(&self) -> &Decider {
        &self.decider
    }

    /// Makes the recorded policy active again, or with no record the wanted one. Nothing else is ever put in its place.
    pub fn start(&mut self, wishes: &Wishes) -> anyhow::Result<()> {
        self.record = match (&wishes.resume, &self.store) {
            (Some(record), _) => record.clone(),
            (None, Some(store)) => store.status()?.record,
            (None, None) => self.record.clone(),
        };
        (self.previous, self.verdict) = (None, None);
        let wanted = |loader: &Loader| loader.load(wishes.enforced.as_ref().context("no valid policy is named")?, None);
        let Some(recorded) = self.record.active.clone() else {
            return self.activate(&wanted(&self.loader)?);
        };
        let lost = match self.restore(&recorded) {
            Ok(restored) => {
                self.keep(&restored.policy)?;
                self.record.active = Some(restored.version());
                self.decider.swap(restored.policy);
                return Ok(());
            }
            Err(error) => error,
        };
        let approved = self.orders(wishes).unwrap_or_default().approved;
        match wanted(&self.loader) {
            Ok(wanted) if approved == Some(wanted.policy.revision()) => self.activate(&wanted),
            Ok(wanted) => Err(lost.context(format!(
                "the active policy {} is lost; to go on with the one on offer, approve {}",
                recorded.digest,
                wanted.policy.revision()
            ))),
            Err(_) => Err(lost),
        }
    }

    /// Does whatever is due. A candidate is tried only once `inputs_known`, since on no input anything passes.
    pub fn step(&mut self, wishes: &Wishes, inputs_known: bool) -> Status {
        let orders = self.orders(wishes);
        let problem = self.roll_back_if_due(orders.as_ref().unwrap_or(&Orders::default())).err();
        let candidate = match (problem, orders) {
            (Some(error), _) => Some(Offer::new(State::Refused, format!("cannot roll back: {error:#}"))),
            _ if wishes.hold => None,
            // They may hold a rollback of this very candidate.
            (_, Err(error)) => Some(Offer::new(State::Pending, format!("{error:#}"))),
            (_, Ok(orders)) => wishes.enforced.as_ref().map(|spec| self.consider(spec, &orders, inputs_known)),
        };
        let mut shadow = self.shadowing.step(wishes.shadow.as_ref(), &self.loader, &self.decider);
        if let Some(shadow) = shadow.as_mut().filter(|shadow| !inputs_known && shadow.offer.state == State::Shadowing) {
            shadow.offer.state = State::Pending;
        }
        let status = Status { record: self.record.clone(), candidate, shadow };
        if let Some(store) = self.store.as_ref().filter(|_| self.saved.as_ref() != Some(&status)) {
            self.saved = store.save_status(&status).is_ok().then(|| status.clone());
        }
        status
    }

    fn orders(&self, wishes: &Wishes) -> anyhow::Result<Orders> {
        match (&wishes.orders, &self.store) {
            (None, Some(store)) => store.orders(),
            (given, _) => Ok(given.clone().unwrap_or_default()),
        }
    }

    fn consider(&mut self, spec: &Spec, orders: &Orders, inputs_known: bool) -> Offer {
        let Some(active) = self.decider.active() else { return Offer::new(State::Pending, "no policy is active yet") };
        let candidate = match self.enforced.current(spec, &self.loader, active.module()) {
            Ok(candidate) => candidate.clone(),
            Err(offer) => return offer.clone(),
        };
        let revision = candidate.policy.revision();
        let named = |offer: Offer| Offer { revision: Some(revision.to_string()), ..offer };
        let is_about_it = |offer: &Offer| offer.revision == Some(revision.to_string());
        self.record.faulted.take_if(|faulted| !is_about_it(faulted));
        if candidate.policy == active {
            self.verdict = None;
            self.record.active = Some(candidate.version());
            return named(Offer::new(State::Active, "the policy on offer is active"));
        }
        if orders.rolled_back.as_ref() == Some(&revision) {
            return named(Offer::new(State::RolledBack, "an operator rolled it back; approve it to take it up again"));
        }
        // A verdict stands until the candidate or the approval changes, so no later input lets a refused one slip in.
        let verdict =
            self.verdict.as_ref().filter(|(offer, approved)| is_about_it(offer) && *approved == orders.approved);
        if let Some(offer) = self.record.faulted.as_ref().or(verdict.map(|(offer, _)| offer)) {
            return offer.clone();
        }
        if !inputs_known {
            return named(Offer::new(State::Pending, "waiting for the inputs to try it on"));
        }
        // The module's digest is enough for a new module, but must not cover every later change of its settings.
        let is_new = |digest: &Digest| digest == candidate.policy.digest() && digest != active.digest();
        let approved = orders.approved.as_ref().is_some_and(|digest| *digest == revision || is_new(digest));
        let offer = named(trial::judge(&self.decider.current(), &active, &candidate.policy, approved));
        if offer.state != State::Active {
            self.verdict = Some((offer.clone(), orders.approved.clone()));
        } else if let Err(error) = self.activate(&candidate) {
            return named(Offer::new(State::Pending, format!("{error:#}")));
        }
        offer
    }

    /// Records first, so that a restart never finds answers applied from a policy that it does not know.
    fn activate(&mut self, candidate: &Candidate) -> anyhow::Result<()> {
        self.keep(&candidate.policy)?;
        self.commit(Record { active: Some(candidate.version()), previous: self.record.active.clone(), faulted: None })?;
        self.previous = self.decider.active();
        self.decider.swap(candidate.policy.clone());
        for warning in &candidate.warnings {
            tracing::warn!("{}", berth_input::report::one_line(warning));
        }
        Ok(())
    }

    fn keep(&self, policy: &Policy) -> anyhow::Result<()> {
        self.store.as_ref().map_or(Ok(()), |store| store.save_module(policy.module()))
    }

    fn commit(&mut self, record: Record) -> anyhow::Result<()> {
        if let Some(store) = &self.store {
            store.save_status(&Status { record: record.clone(), ..Status::default() })?;
        }
        (self.record, self.saved, self.verdict) = (record, None, None);
        Ok(())
    }

    /// A recorded policy, from the state folder or else from its source. It was trusted when it was recorded.
    fn restore(&self, version: &Version) -> anyhow::Result<Candidate> {
        let digest: Digest = version.digest.parse().map_err(anyhow::Error::msg)?;
        let source: Source = version.source.parse().map_err(anyhow::Error::msg)?;
        let load = |source: &Source, pinned: bool| {
            self.loader.module(source, &Trust { digest: pinned.then(|| digest.clone()), keys: Vec::new() }, None)
        };
        let stored = self.store.as_ref().and_then(|store| load(&Source::File(store.module_file(&digest)), true).ok());
        // After an upgrade the built-in policy is another module, and still the one that was asked for.
        let (module, _) = stored.map_or_else(|| load(&source, source != Source::Builtin), Ok)?;
        Ok(Candidate { policy: Policy::new(module, &version.settings), source, warnings: Vec::new() })
    }

    fn roll_back_if_due(&mut self, orders: &Orders) -> anyhow::Result<()> {
        let (Some(active), Some(version)) = (self.decider.active(), self.record.previous.clone()) else {
            return Ok(());
        };
        let ordered = orders.rolled_back == Some(active.revision());
        let mut faults = self.decider.current();
        self.excused.retain(|excused| excused.strong_count() > 0);
        faults.retain(|_, asked| {
            asked.fault.as_ref().is_some_and(|(revision, _)| *revision == active.revision())
                && !self.excused.iter().any(|excused| excused.as_ptr() == Arc::as_ptr(asked))
        });
        if !ordered && faults.is_empty() {
            return Ok(());
        }
        let previous = match &self.previous {
            Some(previous) => previous.clone(),
            None => self.restore(&version).context("the previous policy is lost")?.policy,
        };
        self.previous = Some(previous.clone());
        let blame = if ordered { None } else { trial::blame(&faults, &active, &previous) };
        if !ordered && blame.is_none() {
            self.excused.extend(faults.values().map(Arc::downgrade));
            return Ok(());
        }
        let revision = Some(active.revision().to_string());
        let faulted = blame.map(|reason| Offer { revision, ..Offer::new(State::RolledBack, reason) });
        self.keep(&previous)?;
        self.commit(Record { active: Some(version), previous: None, faulted })?;
        self.previous = None;
        self.decider.swap(previous);
        Ok(())
    }
}
