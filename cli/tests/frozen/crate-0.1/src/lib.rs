//! A Berth policy. Whatever it does not override is decided as the standard policy does; `berth/guest/src/policy.rs`
//! lists what it can override.

use berth_guest::Policy;
use berth_guest::placement::{Cluster, Deployment, Pool};
use serde::Deserialize;

/// The fields are the policy's settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MyPolicy {
    #[serde(default)]
    closed_clusters: Vec<String>,
}

impl Policy for MyPolicy {
    fn refuse_pool(&self, _deployment: &Deployment, cluster: &Cluster, _pool: &Pool) -> Option<String> {
        self.closed_clusters.contains(&cluster.name).then(|| "its cluster is closed".into())
    }
}

berth_guest::export_policy!(MyPolicy);
