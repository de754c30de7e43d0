//! A site's own rules: each node's place in the layout as Slurm features, and pools kept for named namespaces.
//!
//! ```yaml
//! reservedPools:
//!   h200: [research, inference]
//! ```

use std::collections::BTreeMap;

use berth_guest::Policy;
use berth_guest::features::Seat;
use berth_guest::placement::{Cluster, Deployment, Pool};
use berth_guest::types::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Site {
    /// The namespaces that may use a pool, by its name or by `CLUSTER/POOL`. Other pools are open to all.
    #[serde(default)]
    reserved_pools: BTreeMap<String, Vec<String>>,
}

impl Policy for Site {
    fn validate(&self) -> Vec<Finding> {
        let unusable = self.reserved_pools.iter().filter(|(_, namespaces)| namespaces.is_empty());
        let finding = |(pool, _)| {
            Finding::error("reserved-for-nobody", format!("the pool `{pool}` is reserved for no namespace"))
                .with_help("name at least one, or remove the entry")
        };
        unusable.map(finding).collect()
    }

    fn refuse_pool(&self, deployment: &Deployment, cluster: &Cluster, pool: &Pool) -> Option<String> {
        let in_this_cluster = self.reserved_pools.get(&format!("{}/{}", cluster.name, pool.name));
        let namespaces = in_this_cluster.or_else(|| self.reserved_pools.get(&pool.name))?;
        (!namespaces.contains(&deployment.namespace))
            .then(|| format!("it is reserved for `{}`", namespaces.join("`, `")))
    }

    /// Lets a job ask for one parent or one rack, as in `--constraint=k8s/domain=d1`.
    fn extra_features(&self, _node: &str, seat: Option<&Seat>) -> Vec<String> {
        let Some(Seat { domain, block, .. }) = seat else { return Vec::new() };
        let named = [("domain", domain), ("block", block)].into_iter().filter(|(_, name)| !name.is_empty());
        named.map(|(level, name)| format!("{level}={name}")).collect()
    }
}

berth_guest::export_policy!(Site);
