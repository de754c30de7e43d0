//! Checks the classes against their pools' ResourceSlices. It is a loop of its own, so that placement never waits for
//! a survey of every device.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use berth_engine::placement::PlacementInput;
use berth_engine::survey::{DriftInput, DriftReport};
use berth_engine::types::Subject;
use berth_input::{Document, Input};
use berth_service::{Reconciler, Wake, locked};
use k8s_openapi::api::resource::v1::{DeviceClass, ResourceSlice};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::Config;
use kube::{Api, Resource};
use serde_json::json;

use super::Errors;
use super::cached::Node;
use super::report::Verdict;
use crate::controller::Controller;
use crate::controller::conditions::Conditions;
use crate::dra::POOL_LABEL;
use crate::watch::Cache;

const CONDITION: &str = "AsDeclared";

/// What to check: the valid objects, and the nodes with their pools.
#[derive(PartialEq)]
struct Brief {
    declared: PlacementInput,
    nodes: Vec<(String, String)>,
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
    pub fn ask(&self, declared: PlacementInput, nodes: &[Arc<Node>]) -> Option<Arc<Findings>> {
        let brief =
            Brief { declared, nodes: nodes.iter().map(|node| (node.name.clone(), node.pool.clone())).collect() };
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

/// An object's name and spec.
struct Spec(Document);

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        self.0.json() == other.0.json()
    }
}

pub(super) struct Drift<'a> {
    controller: &'a Controller,
    exchange: &'a Exchange,
    /// Rung when there are new findings.
    placement: &'a Wake,
    caches: Option<[Cache<DynamicObject, Spec>; 2]>,
}

impl<'a> Drift<'a> {
    pub fn new(controller: &'a Controller, exchange: &'a Exchange, placement: &'a Wake) -> Self {
        Self { controller, exchange, placement, caches: None }
    }

    fn watch<K: Resource<DynamicType = ()>>(&self) -> Cache<DynamicObject, Spec> {
        let resource = ApiResource::erase::<K>(&());
        let api = Api::all_with(self.controller.client.clone(), &resource);
        Cache::start(api, Config::default(), &self.exchange.wake, move |mut object| {
            let metadata = json!({ "name": object.metadata.name, "uid": object.metadata.uid });
            let spec = object.data.get_mut("spec")?.take();
            Some(Spec(Document::from_object(&json!({ "kind": resource.kind, "metadata": metadata, "spec": spec }))))
        })
    }
}

impl Reconciler for Drift<'_> {
    const NAME: &'static str = "drift";

    async fn pass(&mut self) -> anyhow::Result<Option<Duration>> {
        let Some(brief) = locked(&self.exchange.state).0.clone() else {
            self.caches = None;
            self.controller.decider.forget(Self::NAME);
            return Ok(None);
        };
        if self.caches.is_none() {
            self.caches = Some([self.watch::<DeviceClass>(), self.watch::<ResourceSlice>()]);
        }
        let Some(specs) = self.caches.iter().flatten().map(Cache::snapshot).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let reading = brief.clone();
        let question = Arc::new(tokio::task::spawn_blocking(move || question(&reading, &specs.concat())).await??);
        let report = self.controller.decider.decide_on(Self::NAME, question).await?.answer;
        let mut state = locked(&self.exchange.state);
        if state.0.as_ref().is_some_and(|current| Arc::ptr_eq(current, &brief)) {
            state.1 = Some(Arc::new(Findings::new(&brief.declared, &report)));
            self.placement.ring();
        }
        Ok(None)
    }
}

fn question(brief: &Brief, specs: &[Arc<Spec>]) -> anyhow::Result<DriftInput> {
    let nodes = brief.nodes.iter().map(|(name, pool)| {
        Document::from_object(&json!({ "kind": "Node", "metadata": { "name": name, "labels": { POOL_LABEL: pool } } }))
    });
    let input = Input { documents: specs.iter().map(|spec| spec.0.clone()).chain(nodes).collect(), texts: Vec::new() };
    Ok(DriftInput { published: berth_input::objects::read(&input)?, declared: brief.declared.clone() })
}
