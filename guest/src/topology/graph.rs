//! The inventory as one graph, with edges from each parent to its racks and from each rack to its nodes.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Group;
use super::names::natural;
use super::report::{Reason, Report};
use super::sizes::Sizes;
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
pub(super) struct Graph<'a> {
    graph: DiGraph<Item<'a>, ()>,
    parents: BTreeMap<Vec<&'a str>, Vertex>,
    /// Each parent's id, and then that of its unit in each level.
    paths: HashMap<Vertex, Vec<&'a str>>,
    /// The ids that several units of one depth have.
    shared: HashSet<(usize, &'a str)>,
    positions: HashMap<Vertex, BTreeSet<&'a str>>,
    block_names: HashMap<Vertex, BTreeSet<&'a str>>,
    first_named: HashMap<&'a str, Vertex>,
    by_name: HashMap<&'a str, Vertex>,
    pub nodes: Vec<Vertex>,
    /// Nodes that lack an id, with the one they lack.
    pub unlabelled: Vec<(Vertex, Reason)>,
}

struct Item<'a> {
    name: &'a str,
    ready: bool,
}

impl<'a> Graph<'a> {
    pub fn new(groups: &'a [Group], sizes: &Sizes, report: &mut Report) -> Self {
        let mut groups: Vec<_> = groups.iter().collect();
        groups.sort_by_key(|group| (&group.levels, &group.parent, &group.base));
        let listed = groups.iter().map(|group| group.ready.bytes().filter(|&byte| byte == b' ').count() + 1).sum();
        let mut graph = Self { by_name: HashMap::with_capacity(listed), ..Self::default() };
        let mut racks = HashMap::new();
        for group in groups {
            let rack = ids(group, sizes).map(|(path, id)| {
                let parent = graph.add_parent(path);
                *racks.entry((parent, id)).or_insert_with(|| graph.add_rack(parent, id))
            });
            for (texts, text) in [(&mut graph.positions, &group.position), (&mut graph.block_names, &group.name)] {
                if let Some(rack) = rack.ok().filter(|_| !text.is_empty()) {
                    texts.entry(rack).or_default().insert(text);
                }
            }
            if let Ok(rack) = rack {
                graph.first_named.entry(&group.name).or_insert(rack);
            }
            for (name, ready) in group.nodes() {
                if is_node_name(name) {
                    graph.add_node(name, ready, rack);
                } else {
                    report.leave_out(Reason::UnsafeName, name);
                }
            }
        }
        let mut above = HashMap::new();
        for (depth, path) in
            graph.parents.keys().flat_map(|path| (0..path.len()).map(move |depth| (depth, &path[depth..])))
        {
            if *above.entry((depth, path[0])).or_insert(path) != path {
                graph.shared.insert((depth, path[0]));
            }
        }
        graph
    }

    fn add_parent(&mut self, path: Vec<&'a str>) -> Vertex {
        *self.parents.entry(path).or_insert_with_key(|path| {
            let parent = self.graph.add_node(Item { name: path[0], ready: false });
            self.paths.insert(parent, path.clone());
            parent
        })
    }

    fn add_rack(&mut self, parent: Vertex, name: &'a str) -> Vertex {
        let rack = self.graph.add_node(Item { name, ready: false });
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

    /// The one rack that a node is in.
    pub fn rack_of(&self, node: Vertex) -> Option<Vertex> {
        if let Claim::One(rack) = self.claim(node) { Some(rack) } else { None }
    }

    /// In natural order, by the widest level first.
    pub fn parents(&self) -> Vec<Vertex> {
        let mut parents: Vec<_> = self.parents.iter().collect();
        parents.sort_by(|(left, _), (right, _)| {
            left.iter()
                .zip(*right)
                .rev()
                .fold(Ordering::Equal, |order, (left, right)| order.then_with(|| natural(left, right)))
        });
        parents.into_iter().map(|(_, &parent)| parent).collect()
    }

    pub fn path(&self, parent: Vertex) -> &[&'a str] {
        self.paths.get(&parent).map_or(&[], Vec::as_slice)
    }

    pub fn is_shared(&self, depth: usize, id: &str) -> bool {
        self.shared.contains(&(depth, id))
    }

    /// Those of a parent's racks that have nodes, in natural order.
    pub fn racks(&self, parent: Vertex) -> Vec<Vertex> {
        let mut racks =
            Vec::from_iter(self.graph.neighbors(parent).filter(|&rack| self.nodes_of(rack).next().is_some()));
        racks.sort_by(|&left, &right| natural(self.name(left), self.name(right)));
        racks
    }

    /// The nodes that are in this rack and no other.
    pub fn nodes_of(&self, rack: Vertex) -> impl Iterator<Item = Vertex> {
        self.graph.neighbors(rack).filter(move |&node| self.claim(node) == Claim::One(rack))
    }

    pub fn parent(&self, rack: Vertex) -> Vertex {
        self.graph.neighbors_directed(rack, Incoming).next().unwrap_or(rack)
    }

    pub fn parent_id(&self, rack: Vertex) -> &'a str {
        self.name(self.parent(rack))
    }

    /// A rack as `berth ledger` names it.
    pub fn rack_path(&self, rack: Vertex) -> String {
        path(self.parent_id(rack), self.name(rack))
    }

    /// Every position that the inventory gives a rack.
    pub fn positions(&self, rack: Vertex) -> impl Iterator<Item = &'a str> {
        self.positions.get(&rack).into_iter().flatten().copied()
    }

    /// The first rack to which the inventory gives a block's name.
    pub fn first_rack_named(&self, name: &str) -> Option<Vertex> {
        self.first_named.get(name).copied()
    }

    /// Every name that the inventory gives a rack's block.
    pub fn block_names(&self, rack: Vertex) -> Vec<&'a str> {
        self.block_names.get(&rack).into_iter().flatten().copied().collect()
    }
}

pub(super) fn path(parent: &str, rack: &str) -> String {
    if parent.is_empty() { rack.into() } else { format!("{parent}/{rack}") }
}

/// The path of a group's parent, and its rack's id. With one level, all racks have the parent whose id is empty.
fn ids<'a>(group: &'a Group, sizes: &Sizes) -> Result<(Vec<&'a str>, &'a str), Reason> {
    let parent = match (sizes.is_nested, &group.parent) {
        (false, _) => Ok(""),
        (true, None) => Err(Reason::NoParent),
        (true, Some(_)) => group.parent_id().ok_or(Reason::EmptyParent),
    };
    let (parent, rack) = match (parent, &group.base) {
        (Ok(_) | Err(Reason::EmptyParent), None) => return Err(Reason::NoBase),
        (parent, _) => (parent?, group.rack_id().ok_or(Reason::EmptyBase)?),
    };
    let levels = (0..sizes.levels.len()).map(|level| group.level_id(level).ok_or(Reason::NoLevel(level)));
    Ok(([Ok(parent)].into_iter().chain(levels).collect::<Result<_, _>>()?, rack))
}
