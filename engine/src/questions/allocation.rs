//! The calls on a cluster's own objects.

use serde::{Deserialize, Serialize};
use wasmtime::component::ResourceAny;

use crate::allocation::{self, Evaluation, Explanation};
use crate::objects::Objects;
use crate::policy::open;
use crate::sandbox::{Limits, Sandbox};
use crate::survey::{self, Discovery, DriftInput, DriftReport};
use crate::types::{Finding, Kubernetes};
use crate::{Fault, Policy, Question};

/// Covers the standard policy's own budgets for the selectors and the search of one pod.
const PER_POD: Limits = Limits { fuel: 60_000_000_000, memory: 256 << 20 };
/// For each object, device and part.
const PER_ITEM: Limits = Limits { fuel: 5_000_000, memory: 8 << 10 };
/// For each byte of the parts. It covers the dearest parse of a selector.
const PER_BYTE: Limits = Limits { fuel: 100_000, memory: 128 };
const PER_SELECTOR: Limits = Limits { fuel: 1_000_000_000, memory: 1 << 20 };

pub(super) fn limits(Objects { parts, items, .. }: &Objects) -> Limits {
    let devices: usize = items.iter().map(|item| item.devices.len()).sum();
    let bytes = parts.iter().map(|part| part.json.len()).sum();
    PER_POD.plus(items.len() + devices + parts.len(), PER_ITEM).plus(bytes, PER_BYTE)
}

fn selectors(claim: &crate::dra::DeviceClaim) -> usize {
    let demands = claim.requests.iter().flat_map(|request| {
        request.exactly.iter().chain(request.first_available.iter().map(|subrequest| &subrequest.demand))
    });
    demands.map(|demand| demand.selectors.len()).sum()
}

/// A cluster inside a policy, ready for many calls. After a fault it is dead and has to be loaded again.
pub struct Fleet {
    sandbox: Sandbox,
    guest: allocation::Guest,
    handle: ResourceAny,
    limits: Limits,
}

impl Fleet {
    pub fn load(policy: &Policy, kubernetes: &Kubernetes, objects: &Objects) -> Result<Self, Fault> {
        let (limits, context) = (limits(objects), policy.context(kubernetes.clone()));
        let (mut sandbox, guest) = open!(policy, allocation, limits);
        let loaded = sandbox.call(limits, |store| guest.fleet().call_load(store, &context, objects))?;
        Ok(Self { handle: loaded.map_err(Fault::Refused)?, sandbox, guest, limits })
    }

    /// Judges the objects at these positions. Each has the whole limit to itself.
    pub fn explain(&mut self, items: &[u32]) -> Result<Vec<Explanation>, Fault> {
        self.sandbox.call(self.limits, |store| {
            let fuel = store.get_fuel()?;
            let explain = |&item: &u32| {
                store.set_fuel(fuel)?;
                self.guest.fleet().call_explain(&mut *store, self.handle, item)
            };
            items.iter().map(explain).collect()
        })
    }

    fn evaluate(&mut self, expression: &str) -> Result<Evaluation, Fault> {
        self.sandbox.call(self.limits, |store| self.guest.fleet().call_evaluate(store, self.handle, expression))
    }

    /// Its nodes, its release and its findings.
    fn describe(&mut self) -> Result<(Vec<String>, String, Vec<Finding>), Fault> {
        let (fleet, handle) = (self.guest.fleet(), self.handle);
        self.sandbox.call(self.limits, |store| {
            let (nodes, release) = (fleet.call_nodes(&mut *store, handle)?, fleet.call_release(&mut *store, handle)?);
            Ok((nodes, release, fleet.call_findings(store, handle)?))
        })
    }

    /// Swaps the objects and keeps the instance, whose parser takes a while to warm up.
    fn reload(&mut self, policy: &Policy, kubernetes: &Kubernetes, objects: &Objects) -> Result<(), Fault> {
        self.limits = limits(objects);
        let loaded = self.sandbox.call(self.limits, |store| {
            self.handle.resource_drop(&mut *store)?;
            self.guest.fleet().call_load(store, &policy.context(kubernetes.clone()), objects)
        })?;
        self.handle = loaded.map_err(Fault::Refused)?;
        Ok(())
    }
}

/// Pods, claims and templates to judge, each by itself, in one cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explain {
    pub kubernetes: Kubernetes,
    pub objects: Objects,
    /// Positions in the objects' `items`.
    pub targets: Vec<u32>,
}

/// The answer to [`Explain`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    /// The names of the nodes that the explanations give by position.
    pub nodes: Vec<String>,
    /// The Kubernetes release that the verdicts follow.
    pub release: String,
    /// What is odd about the objects.
    pub findings: Vec<Finding>,
    /// One for each target.
    pub explanations: Vec<Explanation>,
}

impl Question for Explain {
    type Answer = Explained;
    const NAME: &'static str = "explanation";

    fn put_to(&self, policy: &Policy) -> Result<Explained, Fault> {
        let mut fleet = Fleet::load(policy, &self.kubernetes, &self.objects)?;
        let explanations = fleet.explain(&self.targets)?;
        let (nodes, release, findings) = fleet.describe()?;
        Ok(Explained { nodes, release, findings, explanations })
    }
}

/// Selectors, each with the objects whose devices it is run on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evaluate {
    pub kubernetes: Kubernetes,
    pub cases: Vec<(String, Objects)>,
}

impl Question for Evaluate {
    type Answer = Vec<Evaluation>;
    const NAME: &'static str = "evaluation";

    fn put_to(&self, policy: &Policy) -> Result<Self::Answer, Fault> {
        let [(expression, objects), rest @ ..] = &self.cases[..] else { return Ok(Vec::new()) };
        let mut fleet = Fleet::load(policy, &self.kubernetes, objects)?;
        let mut evaluations = vec![fleet.evaluate(expression)?];
        for (expression, objects) in rest {
            fleet.reload(policy, &self.kubernetes, objects)?;
            evaluations.push(fleet.evaluate(expression)?);
        }
        Ok(evaluations)
    }
}

/// A cluster's hardware, to be described as InferenceClasses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discover {
    pub kubernetes: Kubernetes,
    pub objects: Objects,
}

impl Question for Discover {
    type Answer = Discovery;
    const NAME: &'static str = "discovery";

    fn put_to(&self, policy: &Policy) -> Result<Discovery, Fault> {
        let (limits, context) = (limits(&self.objects), policy.context(self.kubernetes.clone()));
        let (mut sandbox, guest) = open!(policy, survey, limits);
        sandbox.call(limits, |store| guest.call_discover(store, &context, &self.objects))?.map_err(Fault::Refused)
    }
}

impl Question for DriftInput {
    type Answer = DriftReport;
    const NAME: &'static str = "drift";

    fn put_to(&self, policy: &Policy) -> Result<DriftReport, Fault> {
        let members = self.declared.deployments.iter().flat_map(|it| &it.engines).flat_map(|engine| &engine.members);
        let selectors = members.filter_map(|member| member.node_selector.as_ref()).map(selectors).sum();
        let each_pool = limits(&self.published).plus(selectors, PER_SELECTOR);
        let limits = each_pool.plus(self.declared.pools.len(), Limits { memory: 64 << 10, ..each_pool });
        let (mut sandbox, guest) = open!(policy, survey, limits);
        sandbox
            .call(limits, |store| guest.call_drift(store, &policy.context(Kubernetes::unknown()), self))?
            .map_err(Fault::Refused)
    }
}
