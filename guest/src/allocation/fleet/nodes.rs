//! Nodes: their labels, taints and allocatable resources.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::slices::Published;
use super::{Fleet, Groups};
use crate::Refusal;
use crate::allocation::interner::{Interner, Map};
use crate::allocation::read::{Field, NodeSelector, Reach, Requirement, read, read_resources, taint};
use crate::dra::Taint;
use crate::objects::{Object, Objects};
use crate::types::{Entry, Finding};
use crate::words;

/// Stands in where the objects name no node at all.
const ANY_NODE: &str = "any node";

#[derive(Default)]
pub(crate) struct Node {
    pub name: String,
    labels: Labels,
    /// Only those that keep pods away.
    pub taints: Rc<[Taint]>,
    pub cordoned: bool,
    /// False only where the node says so. The scheduler goes by the taints that follow from it.
    pub is_ready: bool,
    pub is_deleted: bool,
    /// By position in the fleet's `resources`, with None for one that it does not list. None for a hand-written node
    /// that does not say.
    pub allocatable: Option<Rc<[Option<i64>]>>,
    /// The pods that are bound to it and have not finished.
    pub pods: Vec<usize>,
    /// The devices that the scheduler looks at for it, in order, each run with the counters that it draws on.
    pub(crate) spans: Vec<(Range<usize>, Option<usize>)>,
    /// Those of them that only other nodes can use, in ascending order.
    pub(crate) foreign: Vec<usize>,
}

/// An object's labels. Equal ones are shared between objects.
#[derive(Default)]
pub(crate) struct Labels(Vec<Rc<Entry>>);

/// Reads each distinct part once.
pub(super) struct Parts<T>(Map<u32, T>);

impl<T> Default for Parts<T> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<T: Clone> Parts<T> {
    pub fn get(
        &mut self,
        objects: &Objects,
        item: &Object,
        position: u32,
        reader: impl FnOnce(&Field) -> T,
    ) -> Result<T, Refusal> {
        if let Some(known) = self.0.get(&position) {
            return Ok(known.clone());
        }
        let part = &objects.parts[position as usize];
        let read = read(&part.value(), &format!("{}.{}", part.parent, part.name), reader);
        let (value, _) = read.finish(&item.subject, item.stored)?;
        Ok(self.0.entry(position).or_insert(value).clone())
    }
}

impl Labels {
    pub(super) fn read(objects: &Objects, item: &Object, known: &mut Parts<Rc<Entry>>) -> Result<Self, Refusal> {
        let labels = objects.within(&item.parts, "metadata.labels").map(|(position, part)| {
            known.get(objects, item, position, |value| Rc::new(Entry { key: part.name.clone(), value: value.text() }))
        });
        labels.collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|label| label.key == key).map(|label| label.value.as_str())
    }
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
    }

    /// The devices that it can use, and a stand-in for each flawed pool.
    pub fn devices(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().flat_map(|(devices, _)| devices.clone()).filter(|device| !self.is_foreign(*device))
    }

    pub fn is_foreign(&self, device: usize) -> bool {
        !self.foreign.is_empty() && self.foreign.binary_search(&device).is_ok()
    }

    /// What a requirement looks at.
    pub(crate) fn value(&self, requirement: &Requirement) -> Option<&str> {
        match requirement.is_field {
            true => (requirement.key == "metadata.name").then_some(&self.name),
            false => self.label(&requirement.key),
        }
    }

    pub(crate) fn meets(&self, requirement: &Requirement) -> bool {
        requirement.holds(self.value(requirement))
    }

    pub(crate) fn matches(&self, selector: &NodeSelector) -> bool {
        selector.matches(|requirement| self.meets(requirement))
    }
}

impl Fleet {
    /// Without any Node in the objects, the nodes are those that the slices name.
    pub(super) fn add_nodes(&mut self, objects: &Objects, published: &Published) -> Result<(), Refusal> {
        let (mut labels, mut taints, mut amounts, mut readiness): (Parts<_>, _, _, _) = Default::default();
        let (mut groups, mut by_taints) = (Interner::default(), Vec::new());
        for (_, item) in objects.of_kind("Node") {
            let find = |parent, name| objects.find(item, parent, name).map(|(position, _)| position);
            let mut node = Node {
                name: item.subject.name.clone(),
                labels: Labels::read(objects, item, &mut labels)?,
                cordoned: objects.find(item, "spec", "unschedulable").is_some_and(|(_, part)| part.json == "true"),
                is_ready: true,
                is_deleted: find("metadata", "deletionTimestamp").is_some(),
                ..Node::default()
            };
            if let Some(part) = find("spec", "taints") {
                let read = |list: &Field| list.items().filter_map(|it| taint(&it)).collect();
                node.taints = Parts::get(&mut taints, objects, item, part, read)?;
            }
            if let Some(part) = find("status", "conditions") {
                let is_down = |it: Field| {
                    it.get("type").value == "Ready" && !it.get("status").text().eq_ignore_ascii_case("true")
                };
                node.is_ready = Parts::get(&mut readiness, objects, item, part, |list| !list.items().any(is_down))?;
            }
            node.allocatable = match find("status", "allocatable").or(find("status", "capacity")) {
                Some(part) => Some(Parts::get(&mut amounts, objects, item, part, |it| self.allocatable(it, item))?),
                None => item.stored.then(Rc::default),
            };
            by_taints.push(groups.number((find("spec", "taints"), node.cordoned)));
            self.nodes.push(node);
        }
        self.has_nodes = !self.nodes.is_empty();
        if !self.has_nodes {
            self.add_named_nodes(published);
        }
        by_taints.resize(self.nodes.len(), 0);
        self.by_taints = Groups::new(by_taints);
        self.label_columns = labels.0.values().map(|label| (label.key.clone(), OnceCell::new())).collect();
        self.node_names = self.nodes.iter().map(|node| node.name.clone()).zip(0..).collect();

        let down: Vec<_> = self.nodes.iter().filter(|node| !node.is_ready).map(|node| &node.name).collect();
        if !down.is_empty() {
            let message = "no pod can start on a node that is not Ready, whatever fits there";
            self.findings.push(Finding::warning("not-ready", format!("{message}: {}", words::names(down, 3))));
        }
        Ok(())
    }

    fn allocatable(&mut self, field: &Field, item: &Object) -> Rc<[Option<i64>]> {
        let mut listed = read_resources(field);
        if !item.stored {
            listed.entry("pods".into()).or_insert(i32::MAX.into());
        }
        let mut amounts = Vec::new();
        for (name, amount) in listed {
            let position = self.resources.number(name) as usize;
            amounts.resize(amounts.len().max(position + 1), None);
            amounts[position] = Some(amount);
        }
        amounts.into()
    }

    fn add_named_nodes(&mut self, published: &Published) {
        let reaches = || published.slices.iter().map(|slice| &slice.spec.reach).chain(published.reaches.values());
        let names =
            reaches().filter_map(|reach| if let Reach::Node(name) = reach { Some(name.as_str()) } else { None });
        let mut names: BTreeSet<_> = names.collect();
        if names.is_empty() {
            names.insert(ANY_NODE);
        }
        self.nodes =
            names.into_iter().map(|name| Node { name: name.into(), is_ready: true, ..Node::default() }).collect();
        if reaches().any(|reach| matches!(reach, Reach::Selected(_))) {
            let message = "some slices select nodes by their labels, and the input has no Nodes";
            self.findings.push(Finding::warning("no-nodes", message).with_help("add `kubectl get nodes -o yaml`"));
        }
    }

    /// In no fixed order.
    pub(crate) fn label_keys(&self) -> impl Iterator<Item = &str> {
        self.label_columns.keys().map(String::as_str)
    }

    pub(crate) fn node_named(&self, name: &str) -> Option<usize> {
        self.node_names.get(name).copied()
    }

    /// A number for each value of a label, with each node that has it, sorted.
    fn label_column<'a>(&'a self, key: &str) -> &'a [(u32, u32)] {
        let Some(column) = self.label_columns.get(key) else { return &[] };
        column.get_or_init(|| {
            let mut values = Interner::default();
            let cell = |(node, position): (&'a Node, u32)| Some((values.number(node.label(key)?), position));
            let mut column: Vec<_> = self.nodes.iter().zip(0..).filter_map(cell).collect();
            column.sort_unstable();
            column
        })
    }

    /// The nodes in groups that agree on their taints, their cordons and all that `requirements` look at.
    pub(crate) fn nodes_by<'a>(&self, requirements: impl Iterator<Item = &'a Requirement>) -> Groups {
        let (mut groups, mut keys, mut named) = (self.by_taints.clone(), BTreeSet::new(), BTreeSet::new());
        for requirement in requirements {
            if requirement.is_field {
                named.extend(requirement.values.iter().filter_map(|name| self.node_named(name)));
            } else if keys.insert(&requirement.key) {
                groups.split(self.label_column(&requirement.key));
            }
        }
        groups.split(&named.into_iter().map(|node| (node as u32, node as u32)).collect::<Vec<_>>());
        groups
    }
}
