//! A site's own code beside the standard rules. A rule sees one node at a time, so it cannot say whether a node's rack
//! is whole, as this does.
//!
//! ```yaml
//! wholeRack: 18
//! reservedPools:
//!   h200: [research, inference]
//! prefer:
//! - cluster.name == "east"
//! ```

use std::collections::{BTreeMap, BTreeSet};

use berth_guest::features::{self, FeaturePlan, FeaturesInput, Seat};
use berth_guest::placement::{Cluster, Deployment, Pool};
use berth_guest::types::Finding;
use berth_guest::{Policy, Refusal, Rules};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Site {
    /// The nodes of a block with at least this many get the feature `whole-rack`.
    whole_rack: Option<usize>,
    /// The namespaces that may use a pool, by its name or by `CLUSTER/POOL`. Other pools are open to all.
    #[serde(default)]
    reserved_pools: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    rules: Rules,
}

impl Policy for Site {
    fn rules(&self) -> Option<&Rules> {
        Some(&self.rules)
    }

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

    /// Lets a job that fills a rack keep off the racks that are short of a tray, with `--constraint=k8s/whole-rack`.
    fn plan_features(&self, mut input: FeaturesInput) -> Result<FeaturePlan, Refusal> {
        let whole = input.layout.iter().filter(|block| self.whole_rack.is_some_and(|size| block.nodes.len() >= size));
        let members: BTreeSet<_> = whole.flat_map(|block| &block.nodes).collect();
        for node in input.nodes.iter_mut().filter(|node| members.contains(&node.name)) {
            node.declared += ",whole-rack";
        }
        features::plan(self, input)
    }

    /// Lets a job ask for one parent or one rack, as in `--constraint=k8s/domain=d1`.
    fn extra_features(&self, _node: &str, seat: Option<&Seat>) -> Vec<String> {
        let Some(Seat { domain, block, .. }) = seat else { return Vec::new() };
        let named = [("domain", domain), ("block", block)].into_iter().filter(|(_, name)| !name.is_empty());
        named.map(|(level, name)| format!("{level}={name}")).collect()
    }
}

berth_guest::export_policy!(Site);
