//! Which pool each replica goes to, which racks each gang goes to, and the claim that their pods make there.
//!
//! `catalog` and `workload` check the input, `matching` tries node selectors on classes, and `room` keeps what every
//! node has left. `order` hands that room out, by way of `reserve`, `search` and `replace`, and `outcome` explains it.

mod candidate;
pub(crate) mod capacity;
mod catalog;
mod defaults;
mod earlier;
mod job;
mod matching;
mod order;
mod outcome;
mod planner;
mod reason;
mod replace;
mod reserve;
mod review;
mod room;
mod search;
mod shapes;
#[cfg(test)]
mod tests;
mod workload;

use std::collections::BTreeSet;

pub use self::candidate::{Candidate, Rack, Restriction, Target};
use self::catalog::Catalog;
use self::job::Job;
use self::outcome::Outcomes;
use self::planner::Planner;
use self::room::Room;
use self::shapes::Shapes;
use self::workload::Workload;
use crate::allocation::Fleet;
pub use crate::component::exports::berth::policy::placement::{
    Cause, ClaimKind, ClassDevice, Cluster, Deployment, EarlierPod, EarlierReplica, Engine, FreeDevices, Gang,
    Hierarchy, InferenceClass, Level, Live, Member, Miss, Outcome, PlacementInput, Plan, PodClaim, PodRefusal,
    PodState, Pool, PoolUse, Replica, ReportedNodes, Role, Segment, Served, Setback,
};
use crate::rules::Ruled;
use crate::types::Subject;
use crate::{Policy, Refusal};

/// The Node label that names a node's pool.
pub const POOL_LABEL: &str = "modelplane.ai/pool";

/// The standard placement, which asks `policy` and its rules to restrict pools and to rank pools and racks.
pub fn place(policy: &impl Policy, mut input: PlacementInput) -> Result<Plan, Refusal> {
    let (fleet, mut findings) = (input.take_fleet(policy)?, Vec::new());
    let policy = Ruled::new(policy, &input);
    let catalog = Catalog::new(&input, &mut findings)?;
    let (workloads, invalid) = Workload::all(&catalog, &mut findings);
    let shapes = Shapes::new(&catalog, &fleet);
    let mut jobs: Vec<_> = workloads.iter().map(|workload| Job::new(&policy, &shapes, workload)).collect();
    let mut planner = Planner::new(&policy, Room::new(&catalog, &fleet, &BTreeSet::new()), input.now());
    let mut pools = planner.room.pool_use();
    planner.plan(&mut jobs);
    planner.room.add_preferences(&mut pools);
    let mut explained = Outcomes::new(&mut planner.room, &jobs, &mut findings);
    let mut outcomes: Vec<_> = jobs.into_iter().map(|job| explained.of(job)).collect();
    outcomes.extend(invalid.into_iter().map(|it| Outcome::undecided(it, &input.deployments[it as usize])));
    let expires = planner.expires;
    findings.extend(policy.findings());
    Ok(Plan { outcomes, pools, expires, findings })
}

impl PlacementInput {
    /// The live cluster's nodes, or none at all.
    fn take_fleet(&mut self, policy: &impl Policy) -> Result<Fleet, Refusal> {
        Fleet::load(self.live.as_mut().map(|live| std::mem::take(&mut live.objects)).unwrap_or_default(), policy)
    }
}

impl Deployment {
    pub(crate) fn subject(&self) -> Subject {
        Subject { namespace: self.namespace.clone(), ..Subject::new("ModelDeployment", &self.name) }
    }
}

impl InferenceClass {
    pub(crate) fn subject(&self) -> Subject {
        Subject::new("InferenceClass", &self.name)
    }
}

impl Outcome {
    /// Places nothing, and leaves whatever runs already alone.
    fn undecided(position: u32, deployment: &Deployment) -> Self {
        Self { deployment: position, spared: (0..).take(deployment.earlier.len()).collect(), ..Self::default() }
    }
}
