//! Topologies as Slurm sees them: blocks with their sizes, or the switches of a tree.

use std::collections::{BTreeMap, HashMap};

use berth_engine::topology::{Ledger, Seed, SeedBlock, SeedForm};

use crate::hostlist;
use crate::slot::{Slot, slots};

/// One topology of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: String,
    pub asks_for_default: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Lines(Topology),
    Flat,
    /// A kind whose members Berth does not read.
    Other(&'static str),
}

impl Shape {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Lines(topology) => topology.plugin.name(),
            Self::Flat => "flat",
            Self::Other(kind) => kind,
        }
    }
}

/// The kinds of topology that Berth writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Plugin {
    #[default]
    Block,
    Tree,
}

impl Plugin {
    pub fn name(self) -> &'static str {
        if self == Self::Tree { "tree" } else { "block" }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub plugin: Plugin,
    pub block_sizes: Vec<u32>,
    /// The blocks in their order, or a tree's leaves by name.
    pub blocks: Vec<Line>,
    /// A tree's other switches by name, each with its children for nodes.
    pub switches: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub name: String,
    /// In byte order, each once.
    pub nodes: Vec<String>,
}

impl Line {
    pub fn new(name: &str, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut nodes: Vec<_> = nodes.into_iter().map(Into::into).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self { name: name.into(), nodes }
    }

    pub(crate) fn parse(name: &str, hostlist: &str, allowance: &mut usize) -> Result<Self, String> {
        let nodes = hostlist::expand_within(hostlist, allowance);
        Ok(Self::new(name, nodes.map_err(|cause| format!("invalid hostlist: {cause}"))?))
    }

    pub fn hostlist(&self) -> String {
        hostlist::compress(self.nodes.iter().map(String::as_str))
    }

    pub fn has(&self, node: &str) -> bool {
        self.nodes.binary_search_by(|own| own.as_str().cmp(node)).is_ok()
    }
}

/// Puts each switch of `path` under the next.
fn link<'a>(children: &mut BTreeMap<&'a String, Vec<&'a String>>, path: Vec<&'a String>) {
    path.windows(2).for_each(|pair| children.entry(pair[1]).or_default().push(pair[0]));
}

impl Topology {
    pub fn of_blocks(block_sizes: Vec<u32>, blocks: Vec<Line>) -> Self {
        Self { plugin: Plugin::Block, block_sizes, blocks, switches: Vec::new() }
    }

    pub fn tree(mut leaves: Vec<Line>, mut switches: Vec<Line>) -> Self {
        leaves.sort_by(|left, right| left.name.cmp(&right.name));
        switches.sort_by(|left, right| left.name.cmp(&right.name));
        Self { plugin: Plugin::Tree, block_sizes: Vec::new(), blocks: leaves, switches }
    }

    /// A tree has a leaf for each rack, even one that is away, and none for a free position.
    pub fn of(ledger: &Ledger, plugin: Plugin) -> Self {
        let line = |slot: Slot| Line::new(&slot.block.name, slot.slurm_nodes());
        if plugin == Plugin::Block {
            return Self::of_blocks(ledger.block_sizes.clone(), slots(ledger).map(line).collect());
        }
        let racks = || slots(ledger).filter(|slot| slot.rack().is_some());
        let (mut children, mut over_spare) = (BTreeMap::new(), Vec::new());
        for slot in racks() {
            let above = slot.domain.switch.iter().chain(slot.units().filter_map(|(_, unit)| unit.switch.as_ref()));
            link(&mut children, [&slot.block.name].into_iter().chain(above).chain(&ledger.root).collect());
        }
        if let Some((root, spare)) = ledger.root.as_ref().zip(ledger.spare.as_ref()) {
            // Slurm fills a job from the leaves that are fewest switches away, so this one lies deeper than any rack.
            let is_free = |name: &String| children.iter().all(|(own, under)| *own != name && !under.contains(&name));
            let names = (1..).map(|number| format!("{}-{number}", spare.name)).filter(is_free);
            over_spare.extend(names.take(ledger.levels.len() + 2));
            link(&mut children, [&spare.name].into_iter().chain(&over_spare).chain([root]).collect());
        }
        let spare = ledger.spare.iter().map(|spare| Line::new(&spare.name, spare.nodes.split_ascii_whitespace()));
        let switches = children.into_iter().map(|(name, children)| Line::new(name, children));
        Self::tree(racks().map(line).chain(spare).collect(), switches.collect())
    }

    /// The nodes in a full block. A leaf has no limit.
    pub fn nodes_per_block(&self) -> usize {
        self.block_sizes.first().map_or(usize::MAX, |&size| size as usize)
    }

    /// Whether the two differ in their members at most.
    pub fn has_the_lines_of(&self, other: &Self) -> bool {
        (self.plugin, &self.block_sizes, &self.switches) == (other.plugin, &other.block_sizes, &other.switches)
            && self.blocks.iter().map(|line| &line.name).eq(other.blocks.iter().map(|line| &line.name))
    }

    pub fn line(&self, name: &str) -> Option<&Line> {
        self.blocks.iter().find(|line| line.name == name)
    }

    /// The name of each node's line.
    pub fn homes(&self) -> HashMap<&str, &str> {
        self.blocks.iter().flat_map(|line| line.nodes.iter().map(|node| (node.as_str(), line.name.as_str()))).collect()
    }

    /// The index of each node's line.
    pub(crate) fn lines_by_node(&self) -> HashMap<&str, usize> {
        let lines = self.blocks.iter().enumerate();
        lines.flat_map(|(at, line)| line.nodes.iter().map(move |node| (node.as_str(), at))).collect()
    }

    /// The switch above each switch and leaf.
    pub(crate) fn parents(&self) -> HashMap<&str, &str> {
        self.switches.iter().flat_map(|switch| switch.nodes.iter().map(|child| (&**child, &*switch.name))).collect()
    }

    pub fn seed(&self) -> Seed {
        /// Ends a file's cycle of switches.
        const MOST_ABOVE: usize = 16;
        let parents = self.parents();
        let block = |line: &Line| {
            let above = std::iter::successors(parents.get(&*line.name), |switch| parents.get(*switch));
            let above = above.take(MOST_ABOVE).map(|&switch| switch.into()).collect();
            SeedBlock { name: line.name.clone(), nodes: line.nodes.join(" "), above }
        };
        let form = if self.plugin == Plugin::Tree { SeedForm::Tree } else { SeedForm::Blocks };
        Seed { form, block_sizes: self.block_sizes.clone(), blocks: self.blocks.iter().map(block).collect() }
    }
}

/// Block sizes as `BlockSizes` has them.
pub fn sizes(block_sizes: &[u32]) -> String {
    Vec::from_iter(block_sizes.iter().map(u32::to_string)).join(",")
}
