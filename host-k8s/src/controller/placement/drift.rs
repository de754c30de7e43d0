//! Checks the classes against their pools' ResourceSlices. It is a loop of its own, so that placement never waits for
//! a survey of every device.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use berth_engine::placement::PlacementInput;
use berth_engine::survey::{DriftInput, DriftReport};
use berth_engine::types::Subject;
use berth_service::{Reconciler, Wake, locked};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::verdict::{Errors, Verdict};
use super::world::Hardware;
use crate::controller::Controller;
use crate::controller::conditions::Conditions;

const CONDITION: &str = "AsDeclared";

/// What to check: the valid objects, and the nodes with their devices.
#[derive(PartialEq)]
struct Brief {
    declared: PlacementInput,
    hardware: Hardware,
}

/// The condition of each object that has one, by kind, namespace and name.
pub(super) struct Findings(BTreeMap<(String, String, String), Verdict>);

/// What was last asked, and what was found for it.
type Latest = (Option<Arc<Brief>>, Option<Arc<Findings>>);

/// Where the two loops meet.
#[derive(Default)]
pub(super) struct Exchange {
    pub wake: Wake,
    state: Mutex<Latest>,
}

impl Exchange {
    /// The findings for these objects and nodes. None until they have been checked, which this sets going.
    pub fn ask(&self, declared: PlacementInput, hardware: &Hardware) -> Option<Arc<Findings>> {
        let brief = Brief { declared, hardware: hardware.clone() };
        let mut state = locked(&self.state);
        if state.0.as_deref() != Some(&brief) {
            *state = (Some(Arc::new(brief)), None);
            self.wake.ring();
        }
        state.1.clone()
    }

    /// Stops the checks.
    pub fn withdraw(&self) {
        *locked(&self.state) = (None, None);
        self.wake.ring();
    }
}

impl Findings {
    fn new(declared: &PlacementInput, report: &DriftReport) -> Self {
        let owned =
            |(kind, namespace, name): (&str, &str, &str)| (kind.to_owned(), namespace.to_owned(), name.to_owned());
        let classes: BTreeSet<_> =
            report.pools.iter().map(|checked| &declared.pools[checked.pool as usize].class_name).collect();
        let findings: Vec<_> = report.pools.iter().flat_map(|checked| checked.findings.clone()).collect();
        let agrees = Verdict::yes("AsDeclared", "the ResourceSlices of its pools have what it declares");
        let mut verdicts: BTreeMap<_, _> =
            classes.into_iter().map(|class| (owned(("InferenceClass", "", class)), agrees.clone())).collect();
        verdicts.extend(Errors::new(&findings).0.into_iter().map(|(it, text)| (owned(it), Verdict::no("Drift", text))));
        Self(verdicts)
    }
}

/// Sets an object's condition, if it has one. Until there are findings, the condition stays as it was.
pub(super) fn set(findings: Option<&Findings>, subject: &Subject, before: &[Condition], conditions: &mut Conditions) {
    let Some(Findings(verdicts)) = findings else {
        return conditions.list.extend(before.iter().find(|condition| condition.type_ == CONDITION).cloned());
    };
    let Subject { kind, namespace, name } = subject.clone();
    if let Some(verdict) = verdicts.get(&(kind, namespace, name)) {
        verdict.set(CONDITION, conditions);
    }
}

pub(super) struct Drift<'a> {
    controller: &'a Controller,
    exchange: &'a Exchange,
    /// Rung when there are new findings.
    placement: &'a Wake,
}

impl<'a> Drift<'a> {
    pub fn new(controller: &'a Controller, exchange: &'a Exchange, placement: &'a Wake) -> Self {
        Self { controller, exchange, placement }
    }
}

impl Reconciler for Drift<'_> {
    const NAME: &'static str = "drift";

    async fn pass(&mut self) -> anyhow::Result<Option<Duration>> {
        let Some(brief) = locked(&self.exchange.state).0.clone() else {
            self.controller.decider.forget(Self::NAME);
            return Ok(None);
        };
        let reading = brief.clone();
        let question = move || DriftInput {
            published: berth_input::objects::join(reading.hardware.objects()),
            declared: reading.declared.clone(),
        };
        let question = Arc::new(tokio::task::spawn_blocking(question).await?);
        let report = self.controller.decider.decide_on(Self::NAME, question).await?.answer;
        let mut state = locked(&self.exchange.state);
        if state.0.as_ref().is_some_and(|current| Arc::ptr_eq(current, &brief)) {
            state.1 = Some(Arc::new(Findings::new(&brief.declared, &report)));
            self.placement.ring();
        }
        Ok(None)
    }
}
