//! A pool's nodes, in the racks and wider units that their labels name.

use std::collections::{BTreeMap, BTreeSet};

use crate::allocation::Fleet;
use crate::placement::{Hierarchy, Level, Rack};

/// The whole pool. It holds the nodes that are in no rack, and those that are still to come.
pub(super) const ROOT: usize = 0;

#[derive(Default)]
pub(super) struct Unit<'a> {
    pub name: &'a str,
    /// A position in [`Tree::levels`]. The root's is one past the last.
    pub level: usize,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The nodes that exist and are directly in it, usable or not.
    pub nodes: Vec<usize>,
    /// Its own usable nodes in the order of best fit: whether each is still to come, its free devices, and the node.
    pub usable: BTreeSet<(bool, u32, usize)>,
    /// These count the units below it too.
    pub size: u32,
    pub racks: u32,
    pub idle: u32,
}

pub(super) struct Tree<'a> {
    pub units: Vec<Unit<'a>>,
    /// The levels that the pool's nodes have labels for, narrowest first. Empty for a pool without racks.
    pub levels: Vec<&'a Level>,
    nodes_per_block: u32,
    by_name: BTreeMap<(usize, &'a str), usize>,
}

impl Default for Tree<'_> {
    fn default() -> Self {
        Self { units: vec![Unit::default()], levels: Vec::new(), nodes_per_block: 0, by_name: BTreeMap::new() }
    }
}

impl<'a> Tree<'a> {
    /// An empty tree with the levels of the first hierarchy that has a rack for any of `nodes`.
    pub fn new(hierarchies: &'a [Hierarchy], fleet: &Fleet, nodes: &[usize]) -> Self {
        let is_used = |level: &&Level| nodes.iter().any(|&node| fleet.nodes[node].label(&level.label).is_some());
        let mut tree = Self::default();
        if let Some(hierarchy) = hierarchies.iter().find(|it| it.levels.first().filter(is_used).is_some()) {
            tree.levels = hierarchy.levels.iter().filter(is_used).collect();
            tree.nodes_per_block = hierarchy.nodes_per_block;
            tree.units[ROOT].level = tree.levels.len();
        }
        tree
    }

    /// Puts a node in its rack, and returns the rack. Its first node says which units a rack is in.
    pub fn add(&mut self, node: usize, label: impl Fn(&str) -> Option<&'a str>) -> usize {
        let unit = self.unit(0, &label).unwrap_or(ROOT);
        let is_first = unit != ROOT && self.units[unit].nodes.is_empty();
        self.units[unit].nodes.push(node);
        self.upwards(unit, |unit| {
            unit.size += 1;
            unit.racks += u32::from(is_first);
        });
        unit
    }

    fn unit(&mut self, level: usize, label: &impl Fn(&str) -> Option<&'a str>) -> Option<usize> {
        let name = label(&self.levels.get(level)?.label)?;
        if let Some(&known) = self.by_name.get(&(level, name)) {
            return Some(known);
        }
        let parent = (level + 1..self.levels.len()).find_map(|above| self.unit(above, label)).unwrap_or(ROOT);
        let position = self.units.len();
        self.units.push(Unit { name, level, parent: Some(parent), ..Unit::default() });
        self.units[parent].children.push(position);
        self.by_name.insert((level, name), position);
        Some(position)
    }

    pub fn upwards(&mut self, unit: usize, change: impl Fn(&mut Unit)) {
        let mut next = Some(unit);
        while let Some(unit) = next {
            change(&mut self.units[unit]);
            next = self.units[unit].parent;
        }
    }

    pub fn rack(&self, name: &str) -> Option<usize> {
        self.by_name.get(&(0, name)).copied()
    }

    pub fn is_rack(&self, unit: usize) -> bool {
        unit != ROOT && self.units[unit].level == 0
    }

    /// The racks in a unit, or the unit itself if it is one.
    pub fn racks_in(&self, unit: usize) -> Vec<usize> {
        match self.is_rack(unit) {
            true => vec![unit],
            false => self.units[unit].children.iter().flat_map(|&child| self.racks_in(child)).collect(),
        }
    }

    pub fn at_level(&self, level: usize) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(move |&unit| self.units[unit].level == level)
    }

    pub fn level_name(&self, level: usize) -> &'a str {
        self.levels.get(level).map_or("pool", |level| &level.name)
    }

    /// The most nodes that one unit of a level holds when its racks are whole.
    pub fn holds(&self, level: usize) -> u64 {
        let most = |level, count: fn(&Unit) -> u32| self.at_level(level).map(|it| count(&self.units[it])).max();
        let rack = most(0, |unit| unit.size).unwrap_or(0).max(self.nodes_per_block);
        u64::from(rack) * u64::from(most(level, |unit| unit.racks).unwrap_or(0))
    }

    /// A unit as a policy sees it.
    pub fn describe(&self, unit: usize, nodes_left: u64) -> Rack<'a> {
        let Unit { name, level, parent, size, idle, .. } = self.units[unit];
        let above = std::iter::successors(parent, |&unit| self.units[unit].parent).filter(|&unit| unit != ROOT);
        Rack {
            name,
            level: self.level_name(level),
            parents: above.map(|unit| (self.level_name(self.units[unit].level), self.units[unit].name)).collect(),
            nodes: size.into(),
            idle_nodes: idle.into(),
            nodes_left: nodes_left.cast_signed(),
            parent_idle_nodes: self.units[parent.unwrap_or(ROOT)].idle.into(),
        }
    }
}
