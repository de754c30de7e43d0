//! Which pool each workload goes to, and the claim that its pods make there.

mod candidate;
mod capacity;
mod catalog;
mod defaults;
mod job;
mod matching;
mod planner;
mod reason;
mod review;
mod search;
mod selector;
#[cfg(test)]
mod tests;
mod translate;
mod workload;

pub use self::candidate::{Candidate, Rack, Restriction, Target};
use self::catalog::Catalog;
use self::planner::Planner;
use self::selector::NodeSelectors;
use self::workload::Workload;
pub use crate::component::exports::berth::policy::placement::{
    Cause, ClaimKind, ClassDevice, Cluster, Deployment, EarlierReplica, Engine, HeldDevices, Holding, InferenceClass,
    Member, MemberId, Miss, Outcome, PlacementInput, Plan, PodClaim, Pool, PoolNode, Replica, Role, Served,
};
use crate::rules::Ruled;
use crate::types::Subject;
use crate::{Policy, Refusal};

/// The Node label that names a node's pool.
pub const POOL_LABEL: &str = "modelplane.ai/pool";

/// The standard placement, which asks `policy` and its rules to rank and to refuse pools.
pub fn place(policy: &impl Policy, input: PlacementInput) -> Result<Plan, Refusal> {
    let policy = Ruled::new(policy, &input);
    let mut plan = plan(&policy, &input)?;
    plan.findings.extend(policy.findings());
    Ok(plan)
}

fn plan(policy: &impl Policy, input: &PlacementInput) -> Result<Plan, Refusal> {
    let mut findings = Vec::new();
    let catalog = Catalog::new(input, &mut findings)?;
    let mut selectors = NodeSelectors::new(input.classes.len());
    let (mut workloads, mut invalid) = (Vec::new(), Vec::new());
    for (deployment, position) in input.deployments.iter().zip(0..) {
        match Workload::new(position, deployment, &mut selectors, &mut findings) {
            Some(workload) => workloads.push(workload),
            None => invalid.push(Outcome::undecided(position, deployment)),
        }
    }
    let mut outcomes = Planner::new(policy, &catalog).plan(&workloads, &mut findings);
    outcomes.extend(invalid);
    Ok(Plan { outcomes, findings })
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
        let spared = (0..).take(deployment.earlier.len()).collect();
        Self { deployment: position, replicas: Vec::new(), claims: Vec::new(), spared, misses: Vec::new() }
    }
}
