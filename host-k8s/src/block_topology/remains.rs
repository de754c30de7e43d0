//! What a cluster still holds of a layout whose ledger is lost.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use berth_engine::topology::LayoutInput;
use berth_topology::{Line, Topology};
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::ClusterLedger;
use super::nodes::{self, Lens, NodeView};
use super::resource::BlockTopologySpec;
use crate::slinky::{WORKER_SELECTOR, WorkerPod, slurm_names};

/// The most blocks that a layout of one level has.
const MAX_POSITION: usize = 1 << 16;

/// What a ledger is rebuilt from.
pub struct Remains {
    pub question: LayoutInput,
    pub topology: Topology,
    /// The file or the ConfigMap key that the topology is from.
    pub output: Option<String>,
}

impl ClusterLedger {
    /// The topology in Slinky's ConfigMap, or else the one that the Nodes' labels spell.
    pub async fn remains(&self) -> anyhow::Result<Remains> {
        let (spec, client) = (&self.topology()?.spec, &self.client);
        let lens = Lens::new(&self.topology()?.name_any(), spec);
        let nodes = Api::<Node>::all(client.clone()).list(&ListParams::default()).await;
        let nodes: Vec<_> = nodes.context("cannot list the Nodes")?.iter().map(|node| lens.view(node)).collect();
        let (mut workers, mut output) = (Vec::new(), None);
        if let Some(slinky) = &spec.slinky {
            let pods = Api::<WorkerPod>::namespaced(client.clone(), &slinky.namespace);
            let pods = pods.list(&ListParams::default().labels(WORKER_SELECTOR)).await;
            workers.extend(pods.context("cannot list the NodeSet pods")?.iter().filter_map(WorkerPod::worker));
            if let Some(name) = &slinky.config_map {
                let config_map = Api::<ConfigMap>::namespaced(client.clone(), &slinky.namespace).get_opt(name).await;
                output = slinky.output(config_map.context("cannot read Slinky's ConfigMap")?.as_ref());
            }
        }
        let question = nodes::question(spec, &nodes, &Vec::from_iter(&workers), None);
        if let Some(output) = output
            && let Some(topology) = output.dialect.parse(&output.current)?
        {
            return Ok(Remains { question, topology, output: Some(output.id()) });
        }
        let names = slurm_names(&workers);
        let slurm_nodes =
            |node: &String| names.get(node).map_or(vec![node.clone()], |own| own.iter().cloned().collect());
        let topology = from_labels(spec, &nodes, slurm_nodes);
        ensure!(
            !topology.blocks.is_empty(),
            "no Node has the label `{}`, so there is nothing to rebuild",
            spec.block_label
        );
        Ok(Remains { question, topology, output: None })
    }
}

/// A block's name ends in its position. The order of the parents is lost, and means nothing to labels.
fn from_labels(spec: &BlockTopologySpec, nodes: &[NodeView], slurm_nodes: impl Fn(&String) -> Vec<String>) -> Topology {
    let mut domains = BTreeMap::<&str, BTreeMap<usize, Vec<String>>>::new();
    for NodeView { facts, .. } in nodes.iter().filter(|node| node.selected) {
        let Some(block) = facts.labels.get(&spec.block_label) else { continue };
        let (stem, digits) = block.split_at(block.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        if let Ok(position @ 1..=MAX_POSITION) = digits.parse() {
            domains.entry(stem).or_default().entry(position).or_default().extend(slurm_nodes(&facts.name));
        }
    }
    let lines = spec.shape().blocks_per_domain.map(|racks| racks.next_power_of_two() as usize);
    let mut topology = Topology::default();
    for (stem, mut blocks) in domains {
        for position in 1..=lines.or(blocks.keys().last().copied()).unwrap_or(0) {
            let nodes = blocks.remove(&position).unwrap_or_default();
            topology.blocks.push(Line::new(&format!("{stem}{position:02}"), nodes));
        }
    }
    topology
}
