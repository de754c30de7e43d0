//! The calls on an inventory of real devices.

use serde::{Deserialize, Serialize};
use wasmtime::component::ResourceAny;

use crate::allocation::{self, Claim, Evaluation, Explanation, Inventory};
use crate::policy::open;
use crate::sandbox::{Limits, Sandbox};
use crate::survey::{self, Discovery, DriftInput, DriftReport};
use crate::types::{Finding, Kubernetes};
use crate::{Fault, Policy, Question};

/// Covers the standard policy's own budgets for the selectors and the search of one claim.
const PER_CLAIM: Limits = Limits { fuel: 60_000_000_000, memory: 256 << 20 };
/// For each device, property, node and slice.
const PER_ITEM: Limits = Limits { fuel: 5_000_000, memory: 8 << 10 };
/// Covers the dearest parse of 10 KiB.
const PER_SELECTOR: Limits = Limits { fuel: 1_000_000_000, memory: 1 << 20 };

fn limits(inventory: &Inventory) -> Limits {
    let Inventory { classes, nodes, properties, slices, holders } = inventory;
    let devices = slices.iter().map(|slice| 1 + slice.devices.len());
    let held = holders.iter().map(|holder| 1 + holder.devices.len());
    let items = nodes.len() + properties.len() + devices.chain(held).sum::<usize>();
    PER_CLAIM.plus(items, PER_ITEM).plus(classes.iter().map(|class| class.selectors.len()).sum(), PER_SELECTOR)
}

fn selectors(claim: &crate::dra::DeviceClaim) -> usize {
    let demands = claim.requests.iter().flat_map(|request| {
        request.exactly.iter().chain(request.first_available.iter().map(|subrequest| &subrequest.demand))
    });
    demands.map(|demand| demand.selectors.len()).sum()
}

/// An inventory inside a policy, ready for many calls. After a fault it is dead and has to be loaded again.
pub struct Fleet {
    sandbox: Sandbox,
    guest: allocation::Guest,
    handle: ResourceAny,
    limits: Limits,
}

impl Fleet {
    pub fn load(policy: &Policy, inventory: &Inventory) -> Result<Self, Fault> {
        let limits = limits(inventory);
        let (mut sandbox, guest) = open!(policy, allocation, limits);
        let loaded = sandbox
            .call(limits, |store| guest.fleet().call_load(store, &policy.context(Kubernetes::unknown()), inventory))?;
        Ok(Self { handle: loaded.map_err(Fault::Refused)?, sandbox, guest, limits })
    }

    pub fn explain(&mut self, claim: &Claim) -> Result<Explanation, Fault> {
        let limits = self.limits.plus(selectors(&claim.devices), PER_SELECTOR);
        self.sandbox.call(limits, |store| self.guest.fleet().call_explain(store, self.handle, claim))
    }

    fn evaluate(&mut self, expression: &str) -> Result<Evaluation, Fault> {
        self.sandbox.call(self.limits, |store| self.guest.fleet().call_evaluate(store, self.handle, expression))
    }

    fn findings(&mut self) -> Result<Vec<Finding>, Fault> {
        self.sandbox.call(self.limits, |store| self.guest.fleet().call_findings(store, self.handle))
    }

    /// Swaps the inventory and keeps the instance, whose parser takes a while to warm up.
    fn reload(&mut self, policy: &Policy, inventory: &Inventory) -> Result<(), Fault> {
        self.limits = limits(inventory);
        let loaded = self.sandbox.call(self.limits, |store| {
            self.handle.resource_drop(&mut *store)?;
            self.guest.fleet().call_load(store, &policy.context(Kubernetes::unknown()), inventory)
        })?;
        self.handle = loaded.map_err(Fault::Refused)?;
        Ok(())
    }
}

/// Claims to judge, each by itself, on one inventory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explain {
    pub inventory: Inventory,
    pub claims: Vec<Claim>,
}

/// The answer to [`Explain`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    /// What is odd about the inventory.
    pub findings: Vec<Finding>,
    /// One for each claim.
    pub explanations: Vec<Explanation>,
}

impl Question for Explain {
    type Answer = Explained;
    const NAME: &'static str = "explanation";

    fn put_to(&self, policy: &Policy) -> Result<Explained, Fault> {
        let mut fleet = Fleet::load(policy, &self.inventory)?;
        let explanations = self.claims.iter().map(|claim| fleet.explain(claim)).collect::<Result<_, _>>()?;
        Ok(Explained { findings: fleet.findings()?, explanations })
    }
}

/// Selectors, each with the inventory to run it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evaluate {
    pub cases: Vec<(String, Inventory)>,
}

impl Question for Evaluate {
    type Answer = Vec<Evaluation>;
    const NAME: &'static str = "evaluation";

    fn put_to(&self, policy: &Policy) -> Result<Self::Answer, Fault> {
        let [(expression, inventory), rest @ ..] = &self.cases[..] else { return Ok(Vec::new()) };
        let mut fleet = Fleet::load(policy, inventory)?;
        let mut evaluations = vec![fleet.evaluate(expression)?];
        for (expression, inventory) in rest {
            fleet.reload(policy, inventory)?;
            evaluations.push(fleet.evaluate(expression)?);
        }
        Ok(evaluations)
    }
}

/// An inventory to describe as InferenceClasses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discover {
    pub inventory: Inventory,
}

impl Question for Discover {
    type Answer = Discovery;
    const NAME: &'static str = "discovery";

    fn put_to(&self, policy: &Policy) -> Result<Discovery, Fault> {
        let limits = limits(&self.inventory);
        let (mut sandbox, guest) = open!(policy, survey, limits);
        sandbox
            .call(limits, |store| guest.call_discover(store, &policy.context(Kubernetes::unknown()), &self.inventory))?
            .map_err(Fault::Refused)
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
