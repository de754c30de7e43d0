//! A Berth policy. Whatever it does not override is decided as the standard policy does; `.berth/guest/src/policy.rs`
//! lists what it can override.

use berth_guest::features::Node;
use berth_guest::placement::{Restriction, Target};
use berth_guest::{Policy, Rules};
use serde::Deserialize;

/// The fields are the policy's settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MyPolicy {
    #[serde(default)]
    closed_clusters: Vec<String>,
    /// The standard `refuse`, `prefer`, `features` and `blockName`.
    #[serde(flatten)]
    rules: Rules,
}

impl Policy for MyPolicy {
    fn rules(&self) -> Option<&Rules> {
        Some(&self.rules)
    }

    /// Kubernetes: a closed cluster gets no new replicas, and keeps those that it has.
    fn restrict_pool(&self, target: &Target) -> Option<Restriction> {
        let is_closed = self.closed_clusters.contains(&target.cluster.name);
        is_closed.then(|| Restriction { reason: "its cluster is closed".into(), evict: false })
    }

    /// Slurm: a node gets its cooling as a feature, from a label or a column of that name.
    fn node_features(&self, node: &Node) -> Vec<String> {
        node.label("cooling").map(|cooling| format!("cooling={cooling}")).into_iter().collect()
    }
}

berth_guest::export_policy!(MyPolicy);
