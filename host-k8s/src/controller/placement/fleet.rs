//! The next statuses of the InferenceClasses and InferenceClusters.

use berth_engine::placement::{PlacementInput, PoolUse};

use super::cached::Custom;
use super::drift::{self, Findings};
use super::status::{ClassStatus, ClusterStatus, PoolStatus};
use super::verdict::{Errors, Verdict};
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
    (input, pools): (&PlacementInput, &[PoolUse]),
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
    let pool = |it: &PoolUse| PoolStatus {
        name: input.pools[it.pool as usize].name.clone(),
        nodes: it.nodes,
        usable: it.usable,
    };
    ClusterStatus { conditions: conditions.list, pools: pools.iter().filter(|_| locality.holds).map(pool).collect() }
}
