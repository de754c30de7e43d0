//! Kubernetes Nodes as an inventory, and the labels that a layout gives them.

mod files;
mod known_labels;

use std::borrow::Cow;
use std::collections::BTreeMap;

use berth_engine::topology::LevelShape;
use berth_input::report::Problem;
use berth_layout::Stored;
use berth_topology::{Column, Entry, Filter, Inventory, Slot};
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use serde_json::json;

use crate::slinky::{FEATURES_ANNOTATION, Worker, of_one_cluster, slurm_names};

/// Labels with this prefix are Berth's, whoever set them last. A further level's name follows it.
pub const LABEL_PREFIX: &str = "topology.berth.dev/";
pub const DEFAULT_PARENT_LABEL: &str = "accelerator.topograph.run/domain";
pub const DEFAULT_BASE_LABEL: &str = "accelerator.topograph.run/sub-domain";
pub const DEFAULT_DOMAIN_LABEL: &str = "topology.berth.dev/domain";
pub const DEFAULT_BLOCK_LABEL: &str = "topology.berth.dev/block";

/// Which nodes of a source are the inventory, and which of its labels or columns say where they are.
#[derive(Clone, Debug, PartialEq)]
pub struct Sources {
    pub parent_label: String,
    pub base_label: String,
    pub position_label: Option<String>,
    pub name_label: Option<String>,
    /// Whether the layout's settings ask for parents.
    pub has_parents: bool,
    /// None for the ledger's.
    pub levels: Option<Vec<LevelShape>>,
    pub columns: Vec<Column>,
    pub filters: Vec<Filter>,
    pub sheets: Vec<String>,
    /// The Slinky Controller whose pods count.
    pub slinky_cluster: Option<String>,
}

impl Default for Sources {
    fn default() -> Self {
        let (position_label, name_label, has_parents, levels, columns, filters, sheets, slinky_cluster) =
            Default::default();
        let (parent_label, base_label) = (DEFAULT_PARENT_LABEL.into(), DEFAULT_BASE_LABEL.into());
        Self {
            parent_label,
            base_label,
            position_label,
            name_label,
            has_parents,
            levels,
            columns,
            filters,
            sheets,
            slinky_cluster,
        }
    }
}

/// What an inventory is read for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Layout,
    Features,
    Both,
}

/// The keys of the labels that Berth writes.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputLabels {
    pub domain: String,
    pub block: String,
}

impl OutputLabels {
    /// The labels of a block's nodes. A layout of one level has no domain.
    pub fn of<'a>(&'a self, slot: Slot<'a>) -> BTreeMap<Cow<'a, str>, &'a str> {
        let own = [(&self.domain, &slot.domain.name), (&self.block, &slot.block.name)]
            .map(|(key, value)| (key.into(), value));
        let levels =
            slot.units().map(|(level, unit)| (format!("{LABEL_PREFIX}{}", level.shape.name).into(), &unit.name));
        levels.chain(own).filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key, value.as_str())).collect()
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

impl Sources {
    fn levels(&self, stored: Option<&Stored>) -> Vec<LevelShape> {
        let recorded = stored.into_iter().flat_map(|stored| &stored.ledger.levels).map(|level| level.shape.clone());
        self.levels.clone().unwrap_or_else(|| recorded.collect())
    }

    /// Whether a Node's label can bear on the layout.
    pub fn reads(&self, key: &str) -> bool {
        let named =
            [&self.parent_label, &self.base_label].into_iter().chain(&self.position_label).chain(&self.name_label);
        let mut named = named.chain(self.levels.iter().flatten().map(|level| &level.source));
        named.any(|own| own == key) || known_labels::is_known(key)
    }

    /// With `workers`, Slurm knows the nodes by the names of those pods.
    pub fn of_nodes<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a NodeFacts>,
        workers: Option<&[&Worker]>,
        stored: Option<&Stored>,
        purpose: Purpose,
    ) -> Result<Inventory, Problem> {
        let is_selected =
            |node: &&NodeFacts| Filter::all_match(&self.filters, |key| node.labels.get(key).map(String::as_str));
        let nodes: Vec<_> = nodes.into_iter().filter(is_selected).collect();
        let mut inventory = Inventory { levels: self.levels(stored), may_have_pods: true, ..Inventory::default() };
        let [parent, base] = match purpose {
            Purpose::Features => Default::default(),
            _ => self.id_labels(&nodes, stored, &mut inventory),
        };
        let entry = |node: &&NodeFacts| {
            let label = |key: Option<&String>| key.and_then(|key| node.labels.get(key)).cloned().unwrap_or_default();
            Entry {
                names: vec![node.name.clone()],
                parent: node.labels.get(&parent).cloned(),
                base: node.labels.get(&base).cloned(),
                levels: inventory.levels.iter().map(|level| label(Some(&level.source))).collect(),
                name: label(self.name_label.as_ref()),
                position: label(self.position_label.as_ref()),
                ready: node.ready,
                features: Some(node.features.clone()),
                labels: if purpose == Purpose::Layout { String::new() } else { json!(node.labels).to_string() },
            }
        };
        inventory.entries = nodes.iter().map(entry).collect();
        let workers = workers.map(|workers| of_one_cluster(workers, self.slinky_cluster.as_deref())).transpose()?;
        inventory.slurm_names = workers.map(slurm_names);
        inventory.sources = [parent, base].map(|key| format!("label `{key}`"));
        Ok(inventory)
    }

    /// The keys of the parent's and the rack's id. A platform's are chosen only for a new ledger, which keeps them.
    fn id_labels(&self, nodes: &[&NodeFacts], stored: Option<&Stored>, inventory: &mut Inventory) -> [String; 2] {
        let has = |key: &str| nodes.iter().any(|node| node.labels.contains_key(key));
        let (parent, base) = (self.parent_label.as_str(), self.base_label.as_str());
        if parent == base {
            let has_parents =
                self.has_parents || stored.is_some_and(|stored| stored.ledger.blocks_per_domain.is_some());
            let known = known_labels::present(has).into_iter().find(|row| has_parents && row.2 == base);
            return [known.map_or("", |row| row.1), base].map(String::from);
        }
        if (parent, base) == (DEFAULT_PARENT_LABEL, DEFAULT_BASE_LABEL) {
            inventory.chosen_labels = stored.and_then(|stored| stored.choices.labels.clone());
            if inventory.chosen_labels.is_none() && !nodes.is_empty() && !has(base) {
                match known_labels::present(has)[..] {
                    [(_, parent, base)] if stored.is_none() => {
                        inventory.chosen_labels = Some([parent, base].map(String::from))
                    }
                    [] if stored.is_some() => {}
                    ref rows => inventory.findings.push(known_labels::advice(base, rows)),
                }
            }
        }
        inventory.findings.extend(inventory.chosen_labels.as_ref().map(known_labels::note));
        inventory.chosen_labels.clone().unwrap_or([parent, base].map(String::from))
    }
}
