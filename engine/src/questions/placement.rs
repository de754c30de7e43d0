//! The calls that place replicas.

use crate::capacity::{self, CapacityInput, CapacityReport, Source};
use crate::placement::{self, Deployment, Member, PlacementInput, Plan};
use crate::policy::open;
use crate::sandbox::Limits;
use crate::types::Kubernetes;
use crate::{Fault, Policy, Question};

/// Covers the standard policy's own budgets for one node selector. Two more are allowed, for the dearest ones.
const PER_MEMBER: Limits = Limits { fuel: 3_000_000_000, memory: 1 << 20 };
/// Covers the dearest parse of a selector.
const PER_BYTE: Limits = Limits { fuel: 100_000, memory: 256 };
/// For each node, claim and pod, and for each member with each pool and with each device of a class.
const PER_ITEM: Limits = Limits { fuel: 5_000_000, memory: 4 << 10 };
/// For trying one pod on one pool or node.
const PER_TRIAL: Limits = Limits { fuel: 1_000_000, memory: 0 };
/// The standard policy refuses a deployment with more pods than this.
const MOST_PODS: u64 = 100_000;

fn limits(PlacementInput { classes, clusters, pools, deployments, live, .. }: &PlacementInput) -> Limits {
    let members = deployments.iter().flat_map(|it| &it.engines).flat_map(|engine| &engine.members);
    let (bytes, members) = (members.clone().map(selector_bytes).sum(), members.count());
    let hardware = clusters.len() + pools.len() + classes.iter().map(|class| 1 + class.devices.len()).sum::<usize>();
    let reported = pools.iter().flat_map(|pool| &pool.reported).map(|group| group.nodes as usize);
    let nodes = reported.fold(0, usize::saturating_add);
    let objects = live.as_ref().map_or(0, |live| live.objects.items.len());
    let pods: usize = deployments.iter().map(|deployment| pods(deployment) + deployment.earlier.len()).sum();
    let items = hardware.saturating_mul(1 + members).saturating_add(nodes).saturating_add(pods);
    let base = live.as_ref().map_or(Limits::BASE, |live| super::allocation::limits(&live.objects));
    let matching = base.plus(members + 2, PER_MEMBER).plus(bytes, PER_BYTE);
    matching.plus(items, PER_ITEM).plus(pods.saturating_mul(pools.len() + objects), PER_TRIAL)
}

fn selector_bytes(member: &Member) -> usize {
    let requests = member.node_selector.iter().flat_map(|claim| &claim.requests);
    let demands = requests.flat_map(|it| it.exactly.iter().chain(it.first_available.iter().map(|it| &it.demand)));
    let expressions = demands.flat_map(|demand| &demand.selectors).flat_map(|selector| &selector.cel);
    expressions.chain(&member.flat_selector).map(String::len).sum()
}

fn pods(deployment: &Deployment) -> usize {
    let members =
        deployment.engines.iter().flat_map(|engine| engine.members.iter().map(move |member| (engine, member)));
    let each = members.map(|(engine, member)| u64::from(engine.copies) * u64::from(member.pods));
    each.fold(0, u64::saturating_add).saturating_mul(deployment.replicas.into()).min(MOST_PODS) as usize
}

impl Question for PlacementInput {
    type Answer = Plan;
    const NAME: &'static str = "placement";

    fn kubernetes(&self) -> Kubernetes {
        self.kubernetes.clone()
    }

    fn put_to(&self, policy: &Policy) -> Result<Plan, Fault> {
        let limits = limits(self);
        let context = policy.context(self.kubernetes());
        let (mut sandbox, guest) = open!(policy, placement, limits);
        sandbox.call(limits, |store| guest.call_place(store, &context, self))?.map_err(Fault::Refused)
    }
}

impl Question for CapacityInput {
    type Answer = CapacityReport;
    const NAME: &'static str = "capacity";

    fn kubernetes(&self) -> Kubernetes {
        match &self.source {
            Source::Kubernetes(input) => input.kubernetes.clone(),
            Source::Slurm(_) => Kubernetes::unknown(),
        }
    }

    fn put_to(&self, policy: &Policy) -> Result<CapacityReport, Fault> {
        let limits = match &self.source {
            Source::Kubernetes(input) => limits(input).plus(input.deployments.len() * MOST_PODS as usize, PER_TRIAL),
            Source::Slurm(cluster) => Limits::BASE.plus(cluster.nodes.len() + cluster.blocks.len(), PER_ITEM),
        };
        let context = policy.context(self.kubernetes());
        let (mut sandbox, guest) = open!(policy, capacity, limits);
        sandbox.call(limits, |store| guest.call_measure(store, &context, self))?.map_err(Fault::Refused)
    }
}
