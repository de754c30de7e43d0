//! The inventory as one graph, with edges from each parent to its racks and from each rack to its nodes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

use super::names::natural;
use super::report::{Reason, Report};
use super::{Group, LayoutInput};
use crate::names::is_node_name;

pub(super) type Vertex = NodeIndex;

/// The rack that the inventory puts a node in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    /// It lacks an id.
    None,
    One(Vertex),
    Several(Vertex, Vertex),
}

#[derive(Default)]
pub(super) struct Fabric<'a> {
    graph: DiGraph<Item<'a>, ()>,
    parents: BTreeMap<&'a str, Vertex>,
    positions: HashMap<Vertex, BTreeSet<&'a str>>,
    by_name: HashMap<&'a str, Vertex>,
    pub nodes: Vec<Vertex>,
    /// Nodes that lack an id, with the one they lack.
    pub unlabelled: Vec<(Vertex, Reason)>,
}

struct Item<'a> {
    name: &'a str,
    ready: bool,
}

impl<'a> Fabric<'a> {
    pub fn new(input: &'a LayoutInput, nested: bool, report: &mut Report) -> Self {
        let mut groups: Vec<_> = input.groups.iter().collect();
        groups.sort_by_key(|group| (&group.parent, &group.base));
        let listed = groups.iter().map(|group| group.ready.bytes().filter(|&byte| byte == b' ').count() + 1).sum();
        let mut fabric = Self { by_name: HashMap::with_capacity(listed), ..Self::default() };
        let mut racks = HashMap::new();
        for group in groups {
            let rack = ids(group, nested).map(|ids| *racks.entry(ids).or_insert_with(|| fabric.add_rack(ids)));
            if let Ok(rack) = rack
                && !group.position.is_empty()
            {
                fabric.positions.entry(rack).or_default().insert(&group.position);
            }
            for (names, ready) in [(&group.ready, true), (&group.not_ready, false)] {
                for name in names.split_ascii_whitespace() {
                    if is_node_name(name) {
                        fabric.add_node(name, ready, rack);
                    } else {
                        report.leave_out(Reason::UnsafeName, name);
                    }
                }
            }
        }
        fabric
    }

    fn add_rack(&mut self, (parent, id): (&'a str, &'a str)) -> Vertex {
        let mut add = |name| self.graph.add_node(Item { name, ready: false });
        let (parent, rack) = (*self.parents.entry(parent).or_insert_with(|| add(parent)), add(id));
        self.graph.add_edge(parent, rack, ());
        rack
    }

    fn add_node(&mut self, name: &'a str, ready: bool, rack: Result<Vertex, Reason>) {
        let node = *self.by_name.entry(name).or_insert_with(|| {
            let node = self.graph.add_node(Item { name, ready });
            self.nodes.push(node);
            node
        });
        self.graph[node].ready |= ready;
        match (rack, self.claim(node)) {
            (Err(reason), _) => self.unlabelled.push((node, reason)),
            // Two racks are enough to leave it out.
            (Ok(_), Claim::Several(..)) => {}
            (Ok(rack), claim) if claim == Claim::One(rack) => {}
            (Ok(rack), _) => _ = self.graph.add_edge(rack, node, ()),
        }
    }

    /// One more than the highest index of a vertex.
    pub fn size(&self) -> usize {
        self.graph.node_count()
    }

    /// A node's name, or the id of a rack or a parent.
    pub fn name(&self, vertex: Vertex) -> &'a str {
        self.graph[vertex].name
    }

    pub fn is_ready(&self, node: Vertex) -> bool {
        self.graph[node].ready
    }

    pub fn node(&self, name: &str) -> Option<Vertex> {
        self.by_name.get(name).copied()
    }

    pub fn claim(&self, node: Vertex) -> Claim {
        let mut racks = self.graph.neighbors_directed(node, Incoming);
        match (racks.next(), racks.next()) {
            (Some(later), Some(earlier)) => Claim::Several(earlier, later),
            (Some(rack), None) => Claim::One(rack),
            (None, _) => Claim::None,
        }
    }

    /// In natural order.
    pub fn parents(&self) -> Vec<Vertex> {
        self.sorted(self.parents.values().copied())
    }

    /// Those of a parent's racks that have nodes, in natural order.
    pub fn racks(&self, parent: Vertex) -> Vec<Vertex> {
        self.sorted(self.graph.neighbors(parent).filter(|&rack| self.nodes_of(rack).next().is_some()))
    }

    /// The nodes that are in this rack and no other.
    pub fn nodes_of(&self, rack: Vertex) -> impl Iterator<Item = Vertex> {
        self.graph.neighbors(rack).filter(move |&node| self.claim(node) == Claim::One(rack))
    }

    pub fn parent_id(&self, rack: Vertex) -> &'a str {
        self.graph.neighbors_directed(rack, Incoming).next().map_or("", |parent| self.name(parent))
    }

    /// A rack as `berth ledger` names it.
    pub fn path(&self, rack: Vertex) -> String {
        path(self.parent_id(rack), self.name(rack))
    }

    /// Every position that the inventory gives a rack.
    pub fn positions(&self, rack: Vertex) -> impl Iterator<Item = &'a str> {
        self.positions.get(&rack).into_iter().flatten().copied()
    }

    fn sorted(&self, vertices: impl Iterator<Item = Vertex>) -> Vec<Vertex> {
        let mut vertices: Vec<_> = vertices.collect();
        vertices.sort_by(|&left, &right| natural(self.name(left), self.name(right)));
        vertices
    }
}

pub(super) fn path(parent: &str, rack: &str) -> String {
    if parent.is_empty() { rack.into() } else { format!("{parent}/{rack}") }
}

/// The ids of a group's parent and rack. With one level, all racks have the parent whose id is empty.
fn ids(group: &Group, nested: bool) -> Result<(&str, &str), Reason> {
    // What Oracle's labeller writes until it has heard from the metadata service.
    let is_blank = |id| matches!(id, "" | "no-imds-data");
    match (if nested { group.parent.as_deref() } else { Some("") }, group.base.as_deref()) {
        (None, _) => Err(Reason::NoParent),
        (Some(parent), _) if nested && is_blank(parent) => Err(Reason::EmptyParent),
        (_, None) => Err(Reason::NoBase),
        (_, Some(base)) if is_blank(base) => Err(Reason::EmptyBase),
        (Some(parent), Some(base)) => Ok((parent, base)),
    }
}
