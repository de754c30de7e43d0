//! The little that one BlockTopology needs to know of each Node.

use std::collections::BTreeSet;

use berth_input::report::Problem;
use berth_layout::Stored;
use berth_topology::Inventory;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;

use super::resource::BlockTopologySpec;
use crate::inventory::{LABEL_PREFIX, NodeFacts, OutputLabels, Purpose, Sources};
use crate::slinky::Worker;

/// Slinky hands this to slurmd as `Topology=`, which beats the file.
pub(crate) const OVERRIDE_ANNOTATION: &str = "topology.slinky.slurm.net/spec";
const MANAGER_PREFIX: &str = "berth-topology-";

#[derive(Debug, PartialEq)]
pub(crate) struct NodeView {
    pub facts: NodeFacts,
    pub uid: Option<String>,
    pub selected: bool,
    /// The labels that this BlockTopology has applied.
    pub owned: BTreeSet<String>,
    /// Those that other BlockTopologies have.
    pub owned_by_others: BTreeSet<String>,
    pub slurm_override: Option<String>,
}

/// The part of a spec that decides what is kept of a Node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeProjection {
    /// The field manager of this BlockTopology's labels.
    pub manager: String,
    selector: Vec<(String, String)>,
    sources: Sources,
    outputs: OutputLabels,
}

impl NodeProjection {
    pub fn new(name: &str, spec: &BlockTopologySpec) -> Self {
        let (manager, selector) = (format!("{MANAGER_PREFIX}{name}"), spec.node_selector.clone().into_iter().collect());
        Self { manager, selector, sources: spec.sources(), outputs: spec.outputs() }
    }

    pub fn view(&self, node: &Node) -> NodeView {
        let Self { sources, outputs, .. } = self;
        let mut facts = NodeFacts::from(node);
        facts.labels.retain(|key, _| {
            sources.reads(key) || [&outputs.domain, &outputs.block].contains(&key) || key.starts_with(LABEL_PREFIX)
        });
        NodeView {
            facts,
            uid: node.uid(),
            selected: self.selector.iter().all(|(key, value)| node.labels().get(key) == Some(value)),
            owned: managed_labels(node, |manager| manager == self.manager),
            owned_by_others: managed_labels(node, |manager| {
                manager != self.manager && manager.starts_with(MANAGER_PREFIX)
            }),
            slurm_override: node.annotations().get(OVERRIDE_ANNOTATION).cloned(),
        }
    }
}

fn managed_labels(node: &Node, by: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let entries = node.managed_fields().iter().filter(|entry| entry.manager.as_deref().is_some_and(&by));
    let labels = entries.filter_map(|entry| entry.fields_v1.as_ref()?.0.pointer("/f:metadata/f:labels")?.as_object());
    labels.flat_map(|labels| labels.keys().filter_map(|key| Some(key.strip_prefix("f:")?.into()))).collect()
}

/// Slurm's names are the Nodes' own until the first NodeSet pod is seen, and the pods' from then on.
pub(crate) fn inventory<'a>(
    spec: &BlockTopologySpec,
    nodes: impl IntoIterator<Item = &'a NodeView>,
    workers: &[&Worker],
    stored: Option<&Stored>,
) -> Result<Inventory, Problem> {
    let selected = nodes.into_iter().filter(|node| node.selected).map(|node| &node.facts);
    let workers = Some(workers).filter(|workers| !workers.is_empty());
    let inventory = spec.sources().of_nodes(selected, workers, stored, Purpose::Layout)?;
    Ok(Inventory { may_have_pods: spec.slinky.is_some(), ..inventory })
}
