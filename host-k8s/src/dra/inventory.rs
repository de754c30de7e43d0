//! A cluster's device classes, slices, nodes and allocations as one inventory.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::allocation::{DeviceClass, Inventory, Node, Reach, Slice};
use berth_engine::types::{Entry, Finding};
use berth_input::report::Problem;
use berth_input::{Document, Input, Text};
use berth_topology::some_nodes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::requests::Selector;
use super::slices::SliceReader;
use super::{GROUP, claims, converted, objects};
use crate::inventory::WrittenStatus;

/// The label that names a node's pool.
pub const POOL_LABEL: &str = "modelplane.ai/pool";
/// Stands in where the input names no node at all.
const ANY_NODE: &str = "any node";

/// What a cluster's drivers publish, and who has it.
pub struct Published {
    pub inventory: Inventory,
    /// What the objects say that the inventory cannot.
    pub warnings: Vec<Finding>,
}

impl Published {
    /// Without any Node in the input, the nodes are those that the slices name.
    pub fn read(input: &Input) -> Result<Self, Problem> {
        let mut reader = SliceReader::default();
        let slices =
            objects(input, "ResourceSlice")?.into_iter().filter_map(|document| reader.read(document).transpose());
        let slices = slices.collect::<Result<Vec<_>, _>>()?;
        let mut warnings: Vec<_> = reader.warnings().collect();
        for rule in input.of_kind(GROUP, "DeviceTaintRule")? {
            let message = "a DeviceTaintRule is not modelled, so the devices that it selects count as untainted";
            warnings.push(Finding::warning("unmodelled-field", message).about(rule.subject.clone()).at("spec"));
        }

        let keys = label_keys(&slices);
        let nodes = input.of_kind("", "Node")?.into_iter().map(|document| node(document, &keys));
        let (mut nodes, are_ready): (Vec<_>, Vec<_>) = nodes.collect::<Result<_, _>>()?;
        let down = nodes.iter().zip(are_ready).filter(|(_, is_ready)| !is_ready);
        let down: Vec<_> = down.map(|(node, _)| node.name.as_str()).collect();
        if !down.is_empty() {
            let message =
                format!("no pod can start on a node that is not Ready, whatever fits there: {}", some_nodes(down));
            warnings.push(Finding::warning("not-ready", message));
        }
        if nodes.is_empty() {
            nodes = named_nodes(&slices);
            if slices.iter().any(|slice| matches!(slice.reach, Reach::Selected(_))) {
                let message = "some slices select nodes by their labels, and the input has no Nodes";
                warnings.push(Finding::warning("no-nodes", message).with_help("add `kubectl get nodes -o yaml`"));
            }
        }
        let classes = objects(input, "DeviceClass")?.into_iter().map(class).collect::<Result<_, _>>()?;
        let holders = claims::holders(input)?;
        Ok(Self { inventory: Inventory { classes, nodes, properties: reader.properties, slices, holders }, warnings })
    }
}

fn class(document: &Document) -> Result<DeviceClass, Problem> {
    #[derive(Deserialize)]
    struct Object {
        spec: Option<Spec>,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Spec {
        selectors: Option<Vec<Selector>>,
        #[serde(default, rename = "config")]
        _config: IgnoredAny,
        #[serde(default, rename = "extendedResourceName")]
        _extended_resource_name: IgnoredAny,
    }
    let selectors = document.parse::<Object>()?.spec.and_then(|spec| spec.selectors);
    Ok(DeviceClass { name: document.subject.name.clone(), selectors: converted(selectors) })
}

/// The labels that a policy needs to see. A real node has dozens more.
fn label_keys(slices: &[Slice]) -> BTreeSet<&str> {
    let terms = slices.iter().flat_map(|slice| match &slice.reach {
        Reach::Selected(terms) => terms.as_slice(),
        _ => &[],
    });
    terms.flat_map(|term| &term.labels).map(|requirement| requirement.key.as_str()).chain([POOL_LABEL]).collect()
}

/// The node, and whether it is ready.
fn node(document: &Document, keys: &BTreeSet<&str>) -> Result<(Node, bool), Problem> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
        spec: Option<Spec>,
        status: Option<WrittenStatus>,
    }
    #[derive(Deserialize)]
    struct Metadata {
        labels: Option<BTreeMap<String, Text>>,
    }
    #[derive(Deserialize)]
    struct Spec {
        unschedulable: Option<bool>,
    }
    let Object { metadata, spec, status } = document.parse()?;
    let labels = metadata.labels.into_iter().flatten().filter(|(key, _)| keys.contains(key.as_str()));
    let node = Node {
        name: document.subject.name.clone(),
        labels: labels.map(|(key, value)| Entry { key, value: value.0 }).collect(),
        cordoned: spec.is_some_and(|spec| spec.unschedulable == Some(true)),
    };
    Ok((node, status.is_none_or(|status| status.is_ready())))
}

fn named_nodes(slices: &[Slice]) -> Vec<Node> {
    let names = slices.iter().filter_map(|slice| match &slice.reach {
        Reach::Node(name) => Some(name.as_str()),
        _ => None,
    });
    let mut names: BTreeSet<_> = names.collect();
    if names.is_empty() {
        names.insert(ANY_NODE);
    }
    names.into_iter().map(|name| Node { name: name.into(), labels: Vec::new(), cordoned: false }).collect()
}
