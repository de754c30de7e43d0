//! What a cluster still holds of a layout whose ledger is lost.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use berth_engine::topology::{Seed, SeedBlock, SeedForm};
use berth_layout::RebuildInput;
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::ClusterLedger;
use super::nodes::{self, NodeProjection, NodeView};
use super::resource::BlockTopologySpec;
use crate::inventory::LABEL_PREFIX;
use crate::slinky::{WORKER_SELECTOR, WorkerPod};

impl ClusterLedger {
    /// The topology in Slinky's ConfigMap, or else the one that the Nodes' labels spell.
    pub async fn rebuild_input(&self) -> anyhow::Result<RebuildInput> {
        let (spec, client) = (&self.topology()?.spec, &self.client);
        let projection = NodeProjection::new(&self.topology()?.name_any(), spec);
        let nodes = Api::<Node>::all(client.clone()).list(&ListParams::default()).await;
        let nodes: Vec<_> = nodes.context("cannot list the Nodes")?.iter().map(|node| projection.view(node)).collect();
        let (mut workers, mut output) = (Vec::new(), None);
        if let Some(slinky) = &spec.slinky {
            let pods = Api::<WorkerPod>::namespaced(client.clone(), &slinky.namespace);
            let pods = pods.list(&ListParams::default().labels(WORKER_SELECTOR)).await;
            workers.extend(pods.context("cannot list the NodeSet pods")?.iter().filter_map(WorkerPod::worker));
            if let Some(name) = &slinky.config_map {
                let config_map = Api::<ConfigMap>::namespaced(client.clone(), &slinky.namespace).get_opt(name).await;
                output = spec.output(config_map.context("cannot read Slinky's ConfigMap")?.as_ref());
            }
        }
        let (inventory, shape) = (nodes::inventory(spec, &nodes, &Vec::from_iter(&workers), None)?, spec.shape());
        if let Some(output) = output
            && let Some(topology) = output.topology()?
        {
            return Ok(RebuildInput { inventory, shape, seed: topology.seed(), output: Some(output.clone()) });
        }
        let seed = from_labels(spec, &nodes);
        ensure!(
            !seed.blocks.is_empty(),
            "no Node has the label `{}`, so there is nothing to rebuild",
            spec.block_label
        );
        Ok(RebuildInput { inventory, shape, seed, output: None })
    }
}

/// The order of the parents is lost, and means nothing to labels.
fn from_labels(spec: &BlockTopologySpec, nodes: &[NodeView]) -> Seed {
    let levels = spec.shape().levels.into_iter().map(|level| format!("{LABEL_PREFIX}{}", level.name));
    let keys: Vec<_> = [spec.domain_label.clone()].into_iter().chain(levels).collect();
    let mut blocks = BTreeMap::<_, Vec<&str>>::new();
    for NodeView { facts, .. } in nodes.iter().filter(|node| node.selected) {
        let above: Vec<_> = keys.iter().map_while(|key| facts.labels.get(key).cloned()).collect();
        let Some(block) = facts.labels.get(&spec.block_label) else { continue };
        blocks.entry((block.clone(), above)).or_default().push(&facts.name);
    }
    let blocks = blocks.into_iter().map(|((name, above), nodes)| SeedBlock { name, nodes: nodes.join(" "), above });
    Seed { form: SeedForm::Labels, block_sizes: Vec::new(), blocks: blocks.collect() }
}
