//! InferenceClasses and InferenceClusters. The comments on the types are the CRDs' descriptions.

use std::collections::BTreeMap;

use berth_engine::placement::{self, ClaimKind, ClassDevice, Cluster, FreeDevices, Pool, ReportedNodes};
use berth_engine::types::{Entry, Finding};
use berth_input::report::Problem;
use berth_input::{Document, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Ignored, Object, check_spelling};
use crate::dra::{self, Attribute, Capacity, Taint};

/// The hardware of one kind of node.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ClassSpec {
    /// The devices of each node.
    #[serde(default)]
    #[schemars(!default, length(min = 1, max = 256))]
    devices: Vec<Device>,
    #[serde(flatten)]
    ignored: Ignored,
}

/// Some identical devices.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Device {
    /// Names these devices in explanations.
    #[schemars(with = "String", length(min = 1, max = 63))]
    name: Text,
    /// `DRA`, the default, for devices that pods claim. `Synthetic` for ones that only placement counts.
    claim: Option<Claim>,
    /// The driver that publishes them, and the domain of their unqualified attributes.
    #[schemars(with = "String", length(min = 1))]
    driver: Text,
    /// The DeviceClass that claims name. By default it is the driver.
    #[schemars(with = "Option<String>")]
    device_class_name: Option<Text>,
    /// How many each node has. By default 1.
    #[schemars(range(min = 1, max = 1024))]
    count: Option<u32>,
    /// What selectors read as `device.attributes`.
    attributes: Option<BTreeMap<String, Attribute>>,
    /// What selectors read as `device.capacity`.
    capacity: Option<BTreeMap<String, Capacity>>,
}

#[derive(Deserialize, JsonSchema)]
enum Claim {
    #[serde(rename = "DRA")]
    Dra,
    Synthetic,
}

pub(super) fn class(document: &Document) -> Result<placement::InferenceClass, Problem> {
    let Object { spec: ClassSpec { devices, ignored } } = document.parse()?;
    check_spelling(document, "spec", &ignored, &["devices"])?;
    let devices = devices.into_iter().map(|device| ClassDevice {
        name: device.name.0,
        claim: match device.claim {
            Some(Claim::Synthetic) => ClaimKind::Synthetic,
            Some(Claim::Dra) | None => ClaimKind::Dra,
        },
        device_class_name: device.device_class_name.map_or_else(|| device.driver.to_lowercase(), String::from),
        driver: device.driver.0,
        count: device.count.unwrap_or(1),
        properties: dra::properties(device.attributes.unwrap_or_default(), device.capacity.unwrap_or_default()),
    });
    Ok(placement::InferenceClass { name: document.subject.name.clone(), devices: devices.collect() })
}

/// A cluster and its pools of GPU nodes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterSpec {
    /// `NoSchedule` keeps new replicas away, and `NoExecute` also removes placed ones, unless they tolerate it.
    taints: Option<Vec<Taint>>,
    /// The pools. Each one's nodes carry the label `modelplane.ai/pool` with its name.
    node_pools: Option<Vec<NodePool>>,
    #[serde(flatten)]
    ignored: Ignored,
}

/// Nodes of one class.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodePool {
    /// Unique in the cluster.
    #[serde(default)]
    #[schemars(with = "String", !default, length(min = 1, max = 63))]
    name: Text,
    /// The InferenceClass of the nodes.
    #[serde(default)]
    #[schemars(with = "String", !default, length(min = 1))]
    class_name: Text,
    /// The pool's size, unless it has `maxNodeCount`. By default 1.
    node_count: Option<u32>,
    /// The fewest nodes that an autoscaler leaves.
    min_node_count: Option<u32>,
    /// The most nodes that an autoscaler may grow the pool to.
    max_node_count: Option<u32>,
    /// The idle nodes that new replicas leave in each rack, to stand in for a gang's lost one. By default 0.
    spare_nodes_per_block: Option<u32>,
    #[serde(flatten)]
    ignored: Ignored,
}

#[derive(Deserialize)]
struct Labelled {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    labels: Option<BTreeMap<String, Text>>,
}

/// What Modelplane's own controller reports of a cluster.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reporting {
    status: Option<Report>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Report {
    conditions: Vec<Value>,
    gateway: Value,
    schedulable_pools: Vec<PoolReport>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PoolReport {
    name: Text,
    nodes: u32,
    observed_nodes: u32,
    nodes_by_free_devices: Option<Vec<FreeNodes>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FreeNodes {
    nodes: u32,
    free_devices: BTreeMap<String, u32>,
}

impl Report {
    fn not_ready(&self) -> Option<String> {
        let ready = self.conditions.iter().find(|condition| condition["type"] == "Ready")?;
        match (ready["status"] == "True", self.gateway["hostname"].is_string()) {
            (false, _) => Some("the cluster's status says that it is not Ready".into()),
            (true, false) => Some("the cluster's status has no `gateway.hostname` yet".into()),
            (true, true) => None,
        }
    }

    fn describe(&self, pool: &mut Pool) {
        let Some(report) = self.schedulable_pools.iter().find(|report| *report.name == pool.name) else { return };
        let Some(groups) = &report.nodes_by_free_devices else { return };
        let free = |(class, &count): (&String, &u32)| FreeDevices { device_class_name: class.clone(), count };
        let group =
            |it: &FreeNodes| ReportedNodes { nodes: it.nodes, free: it.free_devices.iter().map(free).collect() };
        let empty = report.nodes.saturating_sub(report.observed_nodes);
        pool.size = Some(groups.iter().map(|group| group.nodes).fold(empty, u32::saturating_add));
        pool.reported = groups.iter().map(group).collect();
    }
}

pub(super) fn entries(map: Option<BTreeMap<String, Text>>) -> impl Iterator<Item = Entry> {
    map.into_iter().flatten().map(|(key, value)| Entry { key, value: value.0 })
}

pub(super) fn labels(document: &Document) -> Result<Vec<Entry>, Problem> {
    Ok(entries(document.parse::<Labelled>()?.metadata.labels).collect())
}

pub(super) fn cluster(document: &Document) -> Result<(Cluster, Vec<Pool>), Problem> {
    let Object::<ClusterSpec> { spec } = document.parse()?;
    check_spelling(document, "spec", &spec.ignored, &["taints", "nodePools"])?;
    let pools = spec.node_pools.into_iter().flatten().enumerate();
    let pools = pools.map(|(index, written)| pool(document, written, &format!("spec.nodePools[{index}]")));
    let mut pools = pools.collect::<Result<Vec<_>, _>>()?;
    let report = document.parse::<Reporting>()?.status.unwrap_or_default();
    pools.iter_mut().for_each(|pool| report.describe(pool));
    let cluster = Cluster {
        not_ready: report.not_ready(),
        name: document.subject.name.clone(),
        labels: labels(document)?,
        taints: spec.taints.into_iter().flatten().map(Into::into).collect(),
    };
    Ok((cluster, pools))
}

fn pool(document: &Document, pool: NodePool, path: &str) -> Result<Pool, Problem> {
    let known = ["name", "className", "nodeCount", "minNodeCount", "maxNodeCount", "spareNodesPerBlock"];
    check_spelling(document, path, &pool.ignored, &known)?;
    if pool.class_name.is_empty() {
        let error = Finding::error("missing-field", "a pool needs `className`");
        return Err(document.problem(error.at(format!("{path}.className"))));
    }
    let fixed = pool.node_count.unwrap_or(1);
    let (floor, size) = match pool.max_node_count {
        Some(most) => (pool.min_node_count.or(pool.node_count).unwrap_or(0), most),
        None => (fixed, fixed),
    };
    let spare_nodes = pool.spare_nodes_per_block.unwrap_or(0);
    Ok(Pool {
        name: pool.name.0,
        class_name: pool.class_name.0,
        size: Some(size),
        floor,
        spare_nodes,
        ..Pool::default()
    })
}
