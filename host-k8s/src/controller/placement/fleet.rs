//! The next statuses of the InferenceClasses and InferenceClusters.

use berth_engine::placement::{PlacementInput, Pool};

use super::Errors;
use super::cached::Custom;
use super::drift::{self, Findings};
use super::report::Verdict;
use super::status::{ClassStatus, ClusterStatus, PoolStatus};
use crate::controller::conditions::Conditions;

fn validity<S>(object: &Custom<S>, errors: &Errors) -> Verdict {
    errors.about(&object.document.subject).unwrap_or_else(|| Verdict::yes("Valid", "the policy accepts it"))
}

pub(super) fn class_status(class: &Custom<ClassStatus>, errors: &Errors, drift: Option<&Findings>) -> ClassStatus {
    let before = &class.status.conditions;
    let mut conditions = Conditions::new(before, class.generation);
    validity(class, errors).set("Valid", &mut conditions);
    drift::set(drift, &class.document.subject, before, &mut conditions);
    ClassStatus { conditions: conditions.list }
}

pub(super) fn cluster_status(
    cluster: &Custom<ClusterStatus>,
    local: &Result<&Custom<ClusterStatus>, String>,
    errors: &Errors,
    live: &PlacementInput,
) -> ClusterStatus {
    let mut conditions = Conditions::new(&cluster.status.conditions, cluster.generation);
    let locality = match local {
        Ok(local) if local.name() == cluster.name() => Verdict::yes("Local", "the controller places on it"),
        Ok(local) => Verdict::no("OtherCluster", format!("the controller places only on `{}`", local.name())),
        Err(cause) => Verdict::no("NoCluster", cause),
    };
    locality.set("Local", &mut conditions);
    if locality.holds {
        validity(cluster, errors).set("Valid", &mut conditions);
    }
    let pool = |pool: &Pool| {
        let nodes = pool.nodes.as_deref().unwrap_or_default();
        let usable = nodes.iter().filter(|node| node.usable).count();
        PoolStatus { name: pool.name.clone(), nodes: nodes.len() as u32, usable: usable as u32 }
    };
    ClusterStatus {
        conditions: conditions.list,
        pools: live.pools.iter().filter(|_| locality.holds).map(pool).collect(),
    }
}
