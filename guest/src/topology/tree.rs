//! The domains and the levels above them: where each parent and each wider unit has its place.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::Graph;
use super::names::{block_name, is_reserved_name, reserved_name, unit_name};
use super::sizes::Sizes;
use super::{Block, Domain, Ledger, Level, Position, Unit};
use crate::Refusal;

/// Depth 0 is that of the domains, and each level is one more.
pub(super) struct Tree<'a> {
    pub sizes: &'a Sizes,
    graph: &'a Graph<'a>,
    pub domains: Vec<Domain>,
    pub levels: Vec<Level>,
    pub root: Option<String>,
    /// The blocks that a seed has filled and has not named.
    pub unnamed: HashSet<Position>,
    /// How many domains Slurm may know already. Their lines keep their names when a reserved place is taken.
    pub published: usize,
    block_names: HashSet<String>,
    depths: Vec<Index>,
}

/// The units of one depth.
#[derive(Default)]
struct Index {
    by_id: HashMap<(Option<u32>, String), usize>,
    free: BTreeSet<usize>,
    names: HashSet<String>,
}

/// The depth of the unit for which there is no position left.
pub(super) struct Full(pub usize);

impl<'a> Tree<'a> {
    pub fn new(sizes: &'a Sizes, graph: &'a Graph) -> Self {
        let levels = sizes.levels.iter().map(|shape| Level { shape: shape.clone(), units: Vec::new() }).collect();
        let depths = (0..=sizes.levels.len()).map(|_| Index::default()).collect();
        let (domains, root, unnamed, block_names) = Default::default();
        Self { sizes, graph, domains, levels, root, unnamed, published: 0, block_names, depths }
    }

    /// The ledger in these sizes. In a reshape, whatever is past the last position loses its place.
    pub fn open(ledger: Ledger, sizes: &'a Sizes, graph: &'a Graph, may_reshape: bool) -> Result<Self, Refusal> {
        let (mut tree, is_reshaped) = (Self::new(sizes, graph), sizes.reshapes(&ledger, may_reshape)?);
        if is_reshaped && ledger.is_nested() != sizes.is_nested {
            return Ok(tree);
        }
        if is_reshaped && !(ledger.levels.is_empty() && sizes.levels.is_empty()) {
            tree.regroup(&ledger)?;
            return Ok(tree);
        }
        sizes.check_domains(ledger.domains.len())?;
        (tree.published, tree.domains, tree.root) = (ledger.domains.len(), ledger.domains, ledger.root);
        tree.levels.iter_mut().zip(ledger.levels).for_each(|(level, old)| level.units = old.units);
        tree.block_names = tree.domains.iter().flat_map(|it| &it.blocks).map(|block| block.name.clone()).collect();
        for index in (0..tree.domains.len()).filter(|_| is_reshaped) {
            tree.resize(index);
        }
        for depth in 0..tree.depths.len() {
            (0..tree.count(depth)).for_each(|index| tree.enter(depth, index));
        }
        Ok(tree)
    }

    /// Takes over each parent of a ledger that has other levels, in order and with its blocks.
    fn regroup(&mut self, ledger: &Ledger) -> Result<(), Refusal> {
        for domain in ledger.domains.iter().filter(|domain| domain.id.is_some()) {
            let (old, graph) = (ledger.path(domain), self.graph);
            let mut nodes = domain.racks().flat_map(|(_, rack)| rack.nodes()).filter_map(|name| graph.node(name));
            let now = nodes.find_map(|node| graph.rack_of(node)).map(|rack| graph.path(graph.parent(rack)));
            let id = |depth: usize| {
                let known = ledger.levels.iter().position(|it| it.shape.name == self.sizes.levels[depth - 1].name);
                known.and_then(|level| old.get(level + 1)).or(now?.get(depth)).copied()
            };
            let path = old.first().map(|&id| Some(id)).into_iter().chain((1..self.depths.len()).map(id));
            let Some(path) = path.collect::<Option<Vec<_>>>().filter(|path| self.find(path).is_none()) else {
                continue;
            };
            let Ok(index) = self.place(&path, None, &[&domain.name])? else { continue };
            for (position, block) in domain.blocks.iter().enumerate().take(self.sizes.positions()) {
                self.grow(index, position + 1);
                self.rename_block((index, position), &block.name);
                self.domains[index].blocks[position].rack.clone_from(&block.rack);
            }
        }
        Ok(())
    }

    fn resize(&mut self, domain: usize) {
        for block in self.domains[domain].blocks.iter().skip(self.sizes.positions()) {
            self.block_names.remove(&block.name);
        }
        self.domains[domain].blocks.truncate(self.sizes.positions());
        self.grow(domain, self.sizes.lines());
    }

    pub fn into_ledger(mut self) -> Result<Ledger, Refusal> {
        let lines = self.domains.iter().map(|domain| domain.blocks.len()).sum::<usize>();
        let padded = self.sizes.padded_lines(lines);
        if !self.sizes.is_nested && !self.domains.is_empty() {
            self.grow(0, padded);
        }
        while self.sizes.lines() > 0 && self.domains.len() * self.sizes.lines() < padded {
            self.add(self.levels.len(), None)?;
        }
        let Self { sizes, domains, levels, root, .. } = self;
        Ok(Ledger {
            block_sizes: sizes.block_sizes(),
            blocks_per_domain: sizes.racks,
            domains,
            levels,
            root,
            spare: None,
        })
    }

    /// The domain of a parent. `path` has its id, and then that of its unit in each level.
    fn find(&self, path: &[&str]) -> Option<usize> {
        let step = |within: Option<usize>, (depth, id): (usize, &&str)| {
            self.depths[depth].by_id.get(&(within.map(|index| index as u32), (*id).into())).map(|&index| Some(index))
        };
        path.iter().enumerate().rev().try_fold(None, step)?
    }

    /// Finds or makes the domain of a parent, as near the `wanted` one as it can. New units take the `names` that are free.
    pub fn place(
        &mut self,
        path: &[&str],
        wanted: Option<usize>,
        names: &[&str],
    ) -> Result<Result<usize, Full>, Refusal> {
        let (mut within, mut index) = (None, 0);
        for depth in (0..path.len()).rev() {
            index = match self.depths[depth].by_id.get(&(within, path[depth].into())) {
                Some(&index) => index,
                None => {
                    let wanted = wanted.map(|domain| domain / self.sizes.domains_in(depth));
                    let Some(index) = self.free_place(depth, within, wanted, path[depth])? else {
                        return Ok(Err(Full(depth)));
                    };
                    self.take(depth, index, &path[depth..], names.get(depth).copied());
                    index
                }
            };
            within = Some(index as u32);
        }
        Ok(Ok(index))
    }

    /// The ids of the units around a domain, if they all have one.
    pub fn ids_above(&self, domain: usize) -> Option<Vec<String>> {
        let id = |(level, depth): (&Level, usize)| level.units.get(domain / self.sizes.domains_in(depth))?.id.clone();
        self.levels.iter().zip(1..).map(id).collect()
    }

    /// Adds reserved places until a domain of this index exists.
    pub fn reserve(&mut self, domain: usize) -> Result<(), Refusal> {
        while self.domains.len() <= domain {
            self.add(self.levels.len(), None)?;
        }
        Ok(())
    }

    /// The wanted place, or else a released one that had this id, or else the first that is free.
    fn free_place(
        &mut self,
        depth: usize,
        within: Option<u32>,
        wanted: Option<usize>,
        id: &str,
    ) -> Result<Option<usize>, Refusal> {
        let range = within.and_then(|unit| self.sizes.members(depth + 1, unit as usize));
        let free = self.depths[depth].free.range(range.clone().unwrap_or(0..usize::MAX)).copied();
        let free = free.filter(|&index| self.unit(depth, index).2 == within);
        let best = free.min_by_key(|&index| (Some(index) != wanted, self.unit(depth, index).1 != id));
        if best.is_some() || range.is_some() { Ok(best) } else { self.add(depth, within).map(Some) }
    }

    /// Adds a reserved unit, with all that it holds.
    fn add(&mut self, depth: usize, within: Option<u32>) -> Result<usize, Refusal> {
        let index = self.count(depth);
        let name = unit_name(&reserved_name(index), |name| self.is_taken(depth, name));
        match depth.checked_sub(1) {
            None => {
                self.sizes.check_domains(index + 1)?;
                self.domains.push(Domain { id: None, name, switch: None, within, blocks: Vec::new() });
                self.grow(index, self.sizes.lines());
            }
            Some(level) => {
                self.levels[level].units.push(Unit { id: None, name, switch: None, within });
                for _ in 0..self.sizes.places_in(depth) {
                    self.add(level, Some(index as u32))?;
                }
            }
        }
        self.enter(depth, index);
        Ok(index)
    }

    /// `path` has the unit's id, and then those of the units above it.
    fn take(&mut self, depth: usize, index: usize, path: &[&str], given: Option<&str>) {
        let old = self.unit(depth, index).1.to_owned();
        self.depths[depth].names.remove(&old);
        self.depths[depth].free.remove(&index);
        let renames_lines = depth == 0 && !(index < self.published && is_reserved_name(&old, index));
        if renames_lines {
            self.domains[index].blocks.drain(..).for_each(|block| _ = self.block_names.remove(&block.name));
        }
        // An id that several units share is told apart by those above it.
        let is_shared = self.graph.is_shared(depth, path[0]);
        let whole = Vec::from_iter(path.iter().take(if is_shared { path.len() } else { 1 }).rev().copied()).join("-");
        let name = match given.filter(|name| !self.is_taken(depth, name)) {
            _ if whole.is_empty() => String::new(),
            given => unit_name(given.unwrap_or(&whole), |name| self.is_taken(depth, name)),
        };
        let id = Some(path[0].to_owned());
        match depth.checked_sub(1) {
            None => {
                let domain = &mut self.domains[index];
                (domain.id, domain.name, domain.switch) = (id, name, None);
                self.grow(index, self.sizes.lines());
            }
            Some(level) => {
                let unit = &mut self.levels[level].units[index];
                (unit.id, unit.name, unit.switch) = (id, name, None);
            }
        }
        self.enter(depth, index);
    }

    fn enter(&mut self, depth: usize, index: usize) {
        let (id, name, within) = self.unit(depth, index);
        let (id, name) = (id.map(String::from), name.into());
        self.depths[depth].names.insert(name);
        match id {
            Some(id) => _ = self.depths[depth].by_id.insert((within, id), index),
            None => _ = self.depths[depth].free.insert(index),
        }
    }

    fn is_taken(&self, depth: usize, name: &str) -> bool {
        self.depths[depth].names.contains(name) || (depth == 0 && self.block_names.contains(&block_name(name, 0)))
    }

    fn count(&self, depth: usize) -> usize {
        depth.checked_sub(1).map_or(self.domains.len(), |level| self.levels[level].units.len())
    }

    /// A unit's id, its name, and the unit that it is in.
    fn unit(&self, depth: usize, index: usize) -> (Option<&str>, &str, Option<u32>) {
        match depth.checked_sub(1).map(|level| &self.levels[level].units[index]) {
            Some(Unit { id, name, within, .. }) => (id.as_deref(), name, *within),
            None => (self.domains[index].id.as_deref(), &self.domains[index].name, self.domains[index].within),
        }
    }

    /// Adds free blocks to a domain until it has `lines`.
    pub fn grow(&mut self, domain: usize, lines: usize) {
        let Domain { name, blocks, .. } = &mut self.domains[domain];
        for index in blocks.len()..lines {
            let mut name = block_name(name, index);
            while !self.block_names.insert(name.clone()) {
                name.push('x');
            }
            blocks.push(Block { name, rack: None });
        }
    }

    /// Whether a block other than this one has the name.
    pub fn is_name_in_use(&self, (domain, block): Position, name: &str) -> bool {
        self.block_names.contains(name) && self.domains[domain].blocks.get(block).is_none_or(|own| own.name != name)
    }

    /// False if another block has the name.
    pub fn rename_block(&mut self, (domain, block): Position, name: &str) -> bool {
        let is_free = !self.is_name_in_use((domain, block), name);
        if is_free {
            self.block_names.remove(&std::mem::replace(&mut self.domains[domain].blocks[block].name, name.into()));
            self.block_names.insert(name.into());
        }
        is_free
    }
}

impl Ledger {
    pub(super) fn is_nested(&self) -> bool {
        self.blocks_per_domain.is_some() || self.domains.iter().any(|domain| !domain.name.is_empty())
    }

    /// A domain's id, and then that of its unit in each level, as far as they have one.
    pub(super) fn path<'a>(&'a self, domain: &'a Domain) -> Vec<&'a str> {
        let units = self.levels.iter().scan(domain.within, |within, level| {
            let unit = level.units.get((*within)? as usize)?;
            *within = unit.within;
            Some(&unit.id)
        });
        [&domain.id].into_iter().chain(units).map_while(Option::as_deref).collect()
    }
}
