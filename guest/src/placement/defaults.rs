//! Empty values of the contract's records, so that a test names only the fields that it is about. The hosts' own types
//! get theirs from this file too.

use crate::dra::DeviceClaim;
use crate::placement::{
    Cluster, Deployment, EarlierReplica, Engine, Member, Outcome, PlacementInput, Plan, PodClaim, Pool, Replica, Role,
};
use crate::types::Kubernetes;

/// Gives a record the values named, and its types' defaults for the other fields.
macro_rules! default {
    ($record:ident { $($empty:ident),* $(; $($field:ident: $value:expr),*)? }) => {
        impl Default for $record {
            fn default() -> Self {
                Self { $($empty: Default::default(),)* $($($field: $value),*)? }
            }
        }
    };
}

default!(Cluster { name, labels, taints, not_ready });
default!(Pool { cluster, name, class_name, size, floor, spare_nodes, reported });
default!(Member { path, node_selector, flat_selector, pod, cpu; role: Role::Standalone, pods: 1 });
default!(Engine { name, members, within, compute_domain, external; copies: 1 });
default!(EarlierReplica { cluster, pools, unchanged, ready, gangs, disrupted, pods, waiting_since, refusal });
default!(Deployment {
    name, labels, priority, cluster_selector, tolerations, template_tolerations, engines, hold, earlier, setbacks,
    next_gang; namespace: "default".into(), replicas: 1
});
default!(PlacementInput {
    classes, clusters, pools, deployments, live;
    kubernetes: Kubernetes { version: String::new(), gates: Vec::new() }
});
default!(Replica { pools, gangs, earlier });
default!(PodClaim {
    engine, member, pools, served, full, remarks;
    claim: DeviceClaim { requests: Vec::new(), constraints: Vec::new(), config: Vec::new() }
});
default!(Outcome { deployment, replicas, claims, spared, stopped, setbacks, notes, misses });
default!(Plan { outcomes, pools, expires, findings });
