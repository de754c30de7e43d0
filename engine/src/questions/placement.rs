//! The placement call.

use crate::placement::{self, Deployment, Member, PlacementInput, Plan};
use crate::policy::open;
use crate::sandbox::Limits;
use crate::{Fault, Policy, Question};

/// Covers the standard policy's own budgets for one node selector. Two more are allowed, for the dearest ones.
const PER_MEMBER: Limits = Limits { fuel: 3_000_000_000, memory: 1 << 20 };
/// Covers the dearest parse of a selector.
const PER_BYTE: Limits = Limits { fuel: 100_000, memory: 256 };
/// For each node, claim and pod, and for each member with each pool and with each device of a class.
const PER_ITEM: Limits = Limits { fuel: 5_000_000, memory: 4 << 10 };
/// For trying one pod on one pool.
const PER_TRIAL: Limits = Limits { fuel: 1_000_000, memory: 0 };
/// The standard policy refuses a deployment with more pods than this.
const MOST_PODS: u64 = 100_000;

fn limits(PlacementInput { classes, clusters, pools, deployments }: &PlacementInput) -> Limits {
    let members = deployments.iter().flat_map(|it| &it.engines).flat_map(|engine| &engine.members);
    let (bytes, members) = (members.clone().map(selector_bytes).sum(), members.count());
    let hardware = clusters.len() + pools.len() + classes.iter().map(|class| 1 + class.devices.len()).sum::<usize>();
    let nodes: usize = pools.iter().flat_map(|pool| &pool.nodes).flatten().map(|node| 1 + node.held.len()).sum();
    let pods: usize = deployments.iter().map(|deployment| pods(deployment) + deployment.earlier.len()).sum();
    let items = hardware.saturating_mul(1 + members).saturating_add(nodes + pods);
    let matching = Limits::BASE.plus(members + 2, PER_MEMBER).plus(bytes, PER_BYTE);
    matching.plus(items, PER_ITEM).plus(pods.saturating_mul(pools.len()), PER_TRIAL)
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

    fn put_to(&self, policy: &Policy) -> Result<Plan, Fault> {
        let limits = limits(self);
        let context = policy.context(self.kubernetes());
        let (mut sandbox, guest) = open!(policy, placement, limits);
        sandbox.call(limits, |store| guest.call_place(store, &context, self))?.map_err(Fault::Refused)
    }
}
