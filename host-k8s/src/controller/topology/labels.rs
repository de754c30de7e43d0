//! The Nodes' labels, by server-side apply.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use berth_engine::topology::Ledger;
use berth_topology::{slots, some_nodes};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::pass::TopologyPass;
use super::status::Check;
use crate::block_topology::nodes::NodeView;
use crate::inventory::LABEL_PREFIX;

const CONDITION: &str = "Labelled";
const AT_ONCE: usize = 16;

type Labels<'a> = BTreeMap<Cow<'a, str>, &'a str>;

impl TopologyPass<'_> {
    pub(super) async fn label_nodes(&mut self, ledger: &Ledger) -> Check {
        let keys = self.topology.spec.outputs();
        let blocks: HashMap<_, _> =
            slots(ledger).flat_map(|slot| slot.members().map(move |node| (node, slot))).collect();
        let (mut writes, mut taken, mut undone, mut waits) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for node in &self.seen.nodes {
            let name = node.facts.name.as_str();
            let wanted = blocks.get(name).filter(|_| node.selected).map(|&slot| keys.of(slot)).unwrap_or_default();
            if is_right(node, &wanted) {
                continue;
            } else if wanted.iter().any(|(key, value)| is_anothers(node, key, value)) {
                taken.push(name);
            } else if let Some(wait) = self.conflicts.wait(name, &(&node.uid, &wanted)) {
                undone.push(name);
                waits.push(wait);
            } else {
                writes.push((node, wanted));
            }
        }
        let requests: Vec<_> = writes.iter().map(|(node, wanted)| self.apply_labels(node, wanted)).collect();
        let outcomes: Vec<_> = futures::stream::iter(requests).buffered(AT_ONCE).collect().await;
        for ((node, wanted), _) in writes.iter().zip(&outcomes).filter(|(_, outcome)| matches!(outcome, Ok(true))) {
            self.conflicts.wrote(&node.facts.name, &(&node.uid, wanted));
        }
        if let Some(error) = outcomes.into_iter().find_map(Result::err) {
            Check::failed(CONDITION, &error)
        } else if let Some(wait) = waits.into_iter().min() {
            Check::undone(CONDITION, &format!("the labels of {}", some_nodes(undone)), wait)
        } else if !taken.is_empty() {
            let message =
                format!("someone else has set these labels on {}; remove them, or name other keys", some_nodes(taken));
            Check::no(CONDITION, "LabelsTaken", message)
        } else {
            Check::yes(CONDITION, "Labelled", "every Node that has a block has its labels")
        }
    }

    /// False in a dry run.
    async fn apply_labels(&self, node: &NodeView, labels: &Labels<'_>) -> anyhow::Result<bool> {
        let name = &node.facts.name;
        // Without the uid, applying to a Node that has just been deleted would create it.
        let metadata = json!({"name": name, "uid": node.uid, "labels": labels});
        let patch = Patch::Apply(json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata}));
        let mut params = PatchParams::apply(&self.watches.projection.manager);
        params.force = labels.iter().any(|(key, value)| differs(node, key, value));
        let api = Api::<Node>::all(self.controller.client.clone());
        let written = self.controller.write("apply", &format!("Node {name}"), api.patch(name, &params, &patch)).await?;
        Ok(written.map(|node| self.watches.nodes.observe(node)).is_some())
    }
}

fn is_right(node: &NodeView, wanted: &Labels) -> bool {
    node.owned.iter().eq(wanted.keys()) && wanted.iter().all(|(key, value)| !differs(node, key, value))
}

fn differs(node: &NodeView, key: &str, value: &str) -> bool {
    node.facts.labels.get(key).is_some_and(|current| current != value)
}

fn is_anothers(node: &NodeView, key: &str, value: &str) -> bool {
    let is_ours = node.owned.contains(key) || key.starts_with(LABEL_PREFIX);
    differs(node, key, value) && (!is_ours || node.owned_by_others.contains(key))
}
