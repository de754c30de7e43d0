//! Kubernetes Nodes as an inventory.

use std::collections::BTreeMap;

use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Input, Text};
use berth_topology::{Columns, Entry, Inventory, Sheets, Slot};
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use serde::Deserialize;

use crate::slinky::{FEATURES_ANNOTATION, Worker, WorkerPod, slurm_names};

pub const DEFAULT_PARENT_LABEL: &str = "accelerator.topograph.run/domain";
pub const DEFAULT_BASE_LABEL: &str = "accelerator.topograph.run/sub-domain";
pub const DEFAULT_DOMAIN_LABEL: &str = "topology.berth.dev/domain";
pub const DEFAULT_BLOCK_LABEL: &str = "topology.berth.dev/block";

/// The keys of the labels that say where a node is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceLabels {
    pub parent: String,
    pub base: String,
    pub position: Option<String>,
}

/// The keys of the labels that Berth writes.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputLabels {
    pub domain: String,
    pub block: String,
}

impl OutputLabels {
    /// The labels of a block's nodes. A layout of one level has no domain.
    pub fn of<'a>(&'a self, slot: Slot<'a>) -> BTreeMap<&'a str, &'a str> {
        let labels = [(&self.domain, &slot.domain.name), (&self.block, &slot.block.name)];
        labels.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (&**key, &**value)).collect()
    }
}

/// The parts of a Node that an inventory is made from.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeFacts {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    ready: bool,
    features: String,
}

impl From<&Node> for NodeFacts {
    fn from(node: &Node) -> Self {
        let conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
        Self {
            name: node.name_any(),
            labels: node.labels().clone(),
            ready: is_ready(conditions.map(|condition| (condition.type_.as_str(), condition.status.as_str()))),
            features: node.annotations().get(FEATURES_ANNOTATION).cloned().unwrap_or_default(),
        }
    }
}

/// A Node that says nothing, such as one written by hand, counts as ready.
fn is_ready<'a>(mut conditions: impl Iterator<Item = (&'a str, &'a str)>) -> bool {
    !conditions.any(|(kind, status)| kind == "Ready" && !status.eq_ignore_ascii_case("True"))
}

impl SourceLabels {
    /// With `workers`, Slurm knows the nodes by the names of those pods.
    pub fn inventory<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a NodeFacts>,
        workers: Option<&[&Worker]>,
    ) -> Inventory {
        let entry = |node: &NodeFacts| Entry {
            names: vec![node.name.clone()],
            parent: node.labels.get(&self.parent).cloned(),
            base: node.labels.get(&self.base).cloned(),
            position: self.position.as_ref().and_then(|key| node.labels.get(key)).cloned().unwrap_or_default(),
            ready: node.ready,
            features: Some(node.features.clone()),
        };
        Inventory {
            entries: nodes.into_iter().map(entry).collect(),
            slurm_names: workers.map(|workers| slurm_names(workers.iter().copied())),
            sources: [&self.parent, &self.base].map(|key| format!("label `{key}`")),
        }
    }

    /// The one inventory among some files, which is a CSV or Nodes. It may be empty.
    pub fn read_any(&self, input: &Input, columns: Columns) -> anyhow::Result<(Inventory, Sheets)> {
        let sheets = Sheets::read(&input.texts, columns)?;
        let (rows, nodes) = (sheets.inventory()?, self.read(input)?);
        let both = !rows.entries.is_empty() && !nodes.entries.is_empty();
        anyhow::ensure!(!both, "there are two inventories; give either the CSV or the Nodes");
        Ok((if nodes.entries.is_empty() { rows } else { nodes }, sheets))
    }

    /// The Nodes among some files, with the names of Slinky's pods if there are any.
    pub fn read(&self, input: &Input) -> Result<Inventory, Problem> {
        let pods = input.of_kind("", "Pod")?.into_iter().map(|pod| pod.parse());
        let pods = pods.collect::<Result<Vec<WorkerPod>, _>>()?;
        let workers: Vec<_> = pods.iter().filter_map(WorkerPod::worker).collect();
        let mut nodes = Vec::new();
        for document in input.of_kind("", "Node")? {
            let name = &document.subject.name;
            if name.contains(char::is_whitespace) {
                let finding = Finding::error("unsafe-name", format!("`{name}` cannot be the name of a Node"));
                return Err(document.problem(finding.at("metadata.name")));
            }
            nodes.push(document.parse::<WrittenNode>()?.facts(name));
        }
        let has_pods = pods.iter().any(WorkerPod::is_from_nodeset);
        Ok(self.inventory(&nodes, has_pods.then_some(&Vec::from_iter(&workers))))
    }
}

/// A Node in a file, where a label such as `007` may be unquoted.
#[derive(Deserialize)]
struct WrittenNode {
    metadata: Metadata,
    status: Option<WrittenStatus>,
}

#[derive(Deserialize)]
struct Metadata {
    labels: Option<BTreeMap<String, Text>>,
    annotations: Option<BTreeMap<String, Text>>,
}

#[derive(Deserialize)]
pub(crate) struct WrittenStatus {
    conditions: Option<Vec<Condition>>,
}

impl WrittenStatus {
    pub fn is_ready(&self) -> bool {
        is_ready(self.conditions.iter().flatten().map(|condition| (&*condition.r#type, &*condition.status)))
    }
}

#[derive(Deserialize)]
struct Condition {
    r#type: Text,
    status: Text,
}

impl WrittenNode {
    fn facts(self, name: &str) -> NodeFacts {
        let Metadata { labels, annotations } = self.metadata;
        NodeFacts {
            name: name.into(),
            labels: labels.into_iter().flatten().map(|(key, value)| (key, value.0)).collect(),
            ready: self.status.is_none_or(|status| status.is_ready()),
            features: annotations.and_then(|mut all| all.remove(FEATURES_ANNOTATION)).unwrap_or_default().0,
        }
    }
}
