//! The placement call.

use crate::placement::{self, Deployment, PlacementInput, Plan};
use crate::policy::open;
use crate::sandbox::Limits;
use crate::{Fault, Policy, Question};

/// Covers the standard policy's own budgets for one node selector, and the dearest parses of its expressions.
const PER_MEMBER: Limits = Limits { fuel: 60_000_000_000, memory: 4 << 20 };
/// For each node, claim and pod, and for each member with each pool and with each device of a class.
const PER_ITEM: Limits = Limits { fuel: 5_000_000, memory: 4 << 10 };
/// For trying one pod on one pool.
const PER_TRIAL: Limits = Limits { fuel: 1_000_000, memory: 0 };
/// The standard policy refuses a deployment with more pods than this.
const MOST_PODS: u64 = 100_000;

fn limits(PlacementInput { classes, clusters, pools, deployments }: &PlacementInput) -> Limits {
    let members: usize = deployments.iter().flat_map(|it| &it.engines).map(|engine| engine.members.len()).sum();
    let hardware = clusters.len() + pools.len() + classes.iter().map(|class| 1 + class.devices.len()).sum::<usize>();
    let nodes: usize = pools.iter().flat_map(|pool| &pool.nodes).flatten().map(|node| 1 + node.held.len()).sum();
    let pods: usize = deployments.iter().map(|deployment| pods(deployment) + deployment.earlier.len()).sum();
    let items = hardware.saturating_mul(1 + members).saturating_add(nodes + pods);
    Limits::BASE.plus(members, PER_MEMBER).plus(items, PER_ITEM).plus(pods.saturating_mul(pools.len()), PER_TRIAL)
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
        let (mut sandbox, guest) = open!(policy, placement, limits);
        sandbox.call(limits, |store| guest.call_place(store, policy.settings(), self))?.map_err(Fault::Refused)
    }
}
