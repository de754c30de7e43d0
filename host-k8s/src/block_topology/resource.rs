//! The BlockTopology resource.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use berth_checks::topology::is_label_key;
use berth_engine::placement;
use berth_engine::topology::Shape;
use berth_topology::{DEFAULT_TOPOLOGY_NAME, Folder, Output, Plugin, level};
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::inventory::{
    DEFAULT_BASE_LABEL, DEFAULT_BLOCK_LABEL, DEFAULT_DOMAIN_LABEL, DEFAULT_PARENT_LABEL, LABEL_PREFIX, OutputLabels,
    Sources,
};

const LABEL_KEY: &str = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const DNS_NAME: &str = "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$";
const TOPOLOGY_NAME: &str = "^[A-Za-z0-9][-A-Za-z0-9_./]{0,62}$";

/// Where the Nodes' ids come from, the shape of the blocks, and where the layout goes.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "berth.dev",
    version = "v1alpha1",
    kind = "BlockTopology",
    doc = "Lays Nodes out in nested blocks that never move, as Node labels and as Slurm's block topology.",
    category = "berth",
    status = "BlockTopologyStatus",
    derive = "PartialEq",
    printcolumn = r#"{"name": "Sizes", "type": "string", "jsonPath": ".status.blockSizes"}"#,
    printcolumn = r#"{"name": "Domains", "type": "integer", "jsonPath": ".status.domains"}"#,
    printcolumn = r#"{"name": "Racks", "type": "integer", "jsonPath": ".status.racks"}"#,
    printcolumn = r#"{"name": "Nodes", "type": "integer", "jsonPath": ".status.nodes"}"#,
    printcolumn = r#"{"name": "Left out", "type": "integer", "jsonPath": ".status.leftOut"}"#,
    printcolumn = r#"{"name": "State", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct BlockTopologySpec {
    /// The kind of Slurm topology: `block`, or `tree`, which needs no sizes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["block", "tree"]))]
    pub plugin: Option<String>,
    /// N: the nodes in a full rack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 2_147_483_647))]
    pub nodes_per_block: Option<i32>,
    /// R: the racks in a full parent. Slurm needs a power of two, or `pad`. Without it the layout has one level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 32768))]
    pub blocks_per_domain: Option<i32>,
    /// Levels above the parents, narrowest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<Level>,
    /// Keeps the names of the blocks or the switches in a ConfigMap that is adopted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_names: bool,
    /// Pads each parent and each wider unit with placeholders up to a power of two.
    #[serde(default)]
    pub pad: bool,
    /// The labels that a Node must have to be laid out. By default every Node is.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// The Node label that holds the id of its parent domain.
    #[serde(default = "default_parent_label")]
    #[schemars(pattern(LABEL_KEY))]
    pub parent_label: String,
    /// The Node label that holds the id of its rack.
    #[serde(default = "default_base_label")]
    #[schemars(pattern(LABEL_KEY))]
    pub base_label: String,
    /// The Node label that holds its rack's position, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(LABEL_KEY))]
    pub position_label: Option<String>,
    /// The Node label that holds the site's own name for its block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(LABEL_KEY))]
    pub name_label: Option<String>,
    /// A regular expression whose first capture, in a rack's id, is its position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position_pattern: Option<String>,
    /// The label to write for a Node's parent.
    #[serde(default = "default_domain_label")]
    #[schemars(pattern(LABEL_KEY))]
    pub domain_label: String,
    /// The label to write for a Node's block.
    #[serde(default = "default_block_label")]
    #[schemars(pattern(LABEL_KEY))]
    pub block_label: String,
    /// How long a rack may be away before it becomes a placeholder.
    #[serde(default = "five_minutes")]
    #[schemars(range(min = 0, max = 2_147_483_647))]
    pub grace_period_seconds: i32,
    /// A Slurm cluster that Slinky runs on these Nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slinky: Option<Slinky>,
    /// The token in `status.held`, which lets that one change go ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Level {
    /// The Node label that holds the id of its unit. Berth writes `topology.berth.dev/` and the part after the `/`.
    #[schemars(pattern(LABEL_KEY))]
    pub label: String,
    /// How many units of the level below each holds. A tree needs none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 32768))]
    pub holds: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Slinky {
    /// The namespace of the NodeSet pods, which give the Slurm names, and of the ConfigMap.
    #[schemars(pattern(DNS_NAME))]
    pub namespace: String,
    /// The name of the Slinky Controller, where the namespace has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_NAME))]
    pub cluster: Option<String>,
    /// The ConfigMap to keep Slurm's topology in. Without it, only the names are recorded, for `berth slurm`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DNS_NAME))]
    pub config_map: Option<String>,
    /// The ConfigMap's key: `topology.conf` or `topology.yaml`.
    #[serde(default = "default_key")]
    #[schemars(extend("enum" = ["topology.conf", "topology.yaml"]))]
    pub key: String,
    /// The name of Berth's topology in a `topology.yaml`.
    #[serde(default = "default_topology_name")]
    #[schemars(pattern(TOPOLOGY_NAME))]
    pub topology_name: String,
    /// Slurm's release, such as "25.11". Placeholders, short blocks and `topology.yaml` are written only from 25.05.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[0-9]{2}\.[0-9]{2}(\.[0-9]+)?$"))]
    pub slurm_version: Option<String>,
}

fn default_parent_label() -> String {
    DEFAULT_PARENT_LABEL.into()
}

fn default_base_label() -> String {
    DEFAULT_BASE_LABEL.into()
}

fn default_domain_label() -> String {
    DEFAULT_DOMAIN_LABEL.into()
}

fn default_block_label() -> String {
    DEFAULT_BLOCK_LABEL.into()
}

fn default_key() -> String {
    "topology.conf".into()
}

fn default_topology_name() -> String {
    DEFAULT_TOPOLOGY_NAME.into()
}

fn five_minutes() -> i32 {
    300
}

/// The counts are of the last layout that was applied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BlockTopologyStatus {
    /// `Ready`, and once there is a layout `Complete`, `Labelled`, `Written` and `NoOverrides`.
    pub conditions: Vec<Condition>,
    /// The namespace of the ConfigMap `berth-ledger-<name>`.
    pub ledger_namespace: String,
    /// The digest of the policy that gave the layout.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub policy: String,
    /// Slurm's `BlockSizes`.
    pub block_sizes: String,
    /// The parents that have a place.
    pub domains: i64,
    /// The racks that are available.
    pub racks: i64,
    /// The nodes in those racks.
    pub nodes: i64,
    /// The nodes that are in none of Slurm's blocks.
    pub left_out: i64,
    /// The first errors and warnings about the inventory.
    pub findings: Vec<String>,
    /// A change that waits for `spec.allow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Held {
    /// What to put in `spec.allow`.
    pub token: String,
    /// What would be renamed, moved or dropped.
    pub preview: Vec<String>,
}

impl BlockTopologySpec {
    pub fn shape(&self) -> Shape {
        Shape {
            nodes_per_block: self.nodes_per_block.map(i32::unsigned_abs),
            blocks_per_domain: self.blocks_per_domain.map(i32::unsigned_abs),
            levels: self.levels.iter().map(|it| level(&it.label, it.holds.map(i32::unsigned_abs))).collect(),
            tree: self.plugin() == Plugin::Tree,
            keep_names: self.keep_names,
            pad: self.pad,
            position_pattern: self.position_pattern.clone(),
            reshape: false,
        }
    }

    pub fn grace(&self) -> Duration {
        Duration::from_secs(self.grace_period_seconds.unsigned_abs().into())
    }

    pub fn plugin(&self) -> Plugin {
        if self.plugin.as_deref() == Some(Plugin::Tree.name()) { Plugin::Tree } else { Plugin::Block }
    }

    pub fn sources(&self) -> Sources {
        Sources {
            parent_label: self.parent_label.clone(),
            base_label: self.base_label.clone(),
            position_label: self.position_label.clone(),
            name_label: self.name_label.clone(),
            has_parents: self.blocks_per_domain.is_some(),
            levels: Some(self.shape().levels),
            slinky_cluster: self.slinky.as_ref().and_then(|slinky| slinky.cluster.clone()),
            ..Sources::default()
        }
    }

    /// Slinky's key as the guards take it, given the ConfigMap if that exists. None if no ConfigMap is named.
    pub fn output(&self, config_map: Option<&ConfigMap>) -> Option<Output> {
        let Slinky { namespace, config_map: name, key, topology_name, .. } = self.slinky.as_ref()?;
        let keys = config_map.and_then(|config_map| config_map.data.clone()).unwrap_or_default();
        let (name, text) = (format!("{namespace}/{}/{key}", name.as_ref()?), keys.get(key).cloned());
        Some(Output::new(name, (topology_name, self.plugin()), text, Folder::ConfigMap(Arc::new(keys))))
    }

    pub fn outputs(&self) -> OutputLabels {
        OutputLabels { domain: self.domain_label.clone(), block: self.block_label.clone() }
    }
}

impl BlockTopology {
    /// The labels that it gives Nodes, as placement reads them.
    pub fn hierarchy(&self) -> placement::Hierarchy {
        let shape = self.spec.shape();
        let above = shape.levels.into_iter().map(|level| level.name);
        let mut hierarchy = crate::modelplane::hierarchy(above, shape.nodes_per_block.unwrap_or(0));
        for (level, label) in hierarchy.levels.iter_mut().zip([&self.spec.block_label, &self.spec.domain_label]) {
            level.label.clone_from(label);
        }
        hierarchy
    }

    /// What the schema cannot say.
    pub fn validate(&self) -> anyhow::Result<()> {
        const MAX_NAME: usize = 100;
        let (spec, name) = (&self.spec, self.metadata.name.as_ref().context("it has no name")?);
        ensure!(name.len() <= MAX_NAME, "its name has more than {MAX_NAME} characters");
        ensure!(spec.domain_label != spec.block_label, "`domainLabel` and `blockLabel` are the same key");
        let read = [&spec.parent_label, &spec.base_label].into_iter().chain(&spec.position_label);
        let read = read.chain(&spec.name_label).chain(spec.levels.iter().map(|level| &level.label));
        let read: Vec<_> = read.chain(spec.node_selector.keys()).collect();
        let levels = Vec::from_iter(spec.shape().levels.iter().map(|level| format!("{LABEL_PREFIX}{}", level.name)));
        for key in levels.iter().chain([&spec.domain_label, &spec.block_label]) {
            ensure!(is_label_key(key), "`{key}` is not the key of a label");
            ensure!(!read.contains(&key), "the label `{key}` is both read and written");
        }
        Ok(())
    }
}
