//! A ledger from a topology that is in use: to rebuild a lost one, or to adopt someone else's file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::graph::{Graph, Vertex};
use super::names::{domain_of_block, is_block_name, is_reserved_name};
use super::sizes::Sizes;
use super::switches::SPARE_LEAF;
use super::tree::Tree;
use super::{Alias, LayoutInput, Position, Rack, RackState, Seed, SeedBlock, SeedForm};
use crate::Refusal;
use crate::names::is_node_name;

/// A line of the seed, in the inventory's terms.
struct Line<'a> {
    block: &'a SeedBlock,
    members: Vec<&'a str>,
    /// The rack that most of its nodes are in.
    rack: Option<Vertex>,
}

pub(super) fn tree<'a>(
    seed: &Seed,
    graph: &'a Graph,
    sizes: &'a Sizes,
    input: &LayoutInput,
) -> Result<Tree<'a>, Refusal> {
    let lines = read(seed, graph, input.aliases.as_deref());
    let keep_names = input.shape.keep_names || seed.form == SeedForm::Labels;
    let mut seeder = Seeder { tree: Tree::new(sizes, graph), graph, keep_names, names: Vec::new() };
    if seed.form == SeedForm::Blocks {
        let length = if sizes.lines() > 0 { sizes.lines() } else { lines.len().max(1) };
        let mut runs: Vec<_> = lines.chunks(length).enumerate().collect();
        // A parent that is away is in the units that its neighbours turn out to be in.
        runs.sort_by_key(|(_, run)| !sizes.levels.is_empty() && run.iter().all(|line| line.rack.is_none()));
        runs.into_iter().try_for_each(|(index, run)| seeder.add_run(index, run))?;
    } else {
        lines.iter().try_for_each(|line| seeder.add_leaf(line, seed.form))?;
    }
    let Seeder { mut tree, names, .. } = seeder;
    // Names may have changed places, so all are given up before any is taken.
    for (number, &(position, _)) in names.iter().enumerate() {
        tree.rename_block(position, &format!("line-{number}-"));
    }
    for (position @ (domain, block), name) in names {
        if tree.rename_block(position, name) {
            tree.unnamed.remove(&position);
        } else {
            tree.rename_block(position, &format!("line-{}-{}", domain + 1, block + 1));
        }
    }
    tree.published = tree.domains.len();
    Ok(tree)
}

struct Seeder<'a, 's> {
    tree: Tree<'a>,
    graph: &'a Graph<'a>,
    keep_names: bool,
    /// The blocks that take their lines' names.
    names: Vec<(Position, &'s str)>,
}

impl<'s> Seeder<'_, 's> {
    /// A run of lines that Slurm takes for one parent keeps its positions if it is one. Otherwise only the order is kept.
    fn add_run(&mut self, index: usize, run: &[Line<'s>]) -> Result<(), Refusal> {
        let (graph, sizes) = (self.graph, self.tree.sizes);
        let own_name = own_name(run, sizes);
        let keeps_names = self.keep_names || own_name.is_some();
        let given = own_name.filter(|name| !is_reserved_name(name, index));
        let path_of = |line: &Line| Some(graph.path(graph.parent(line.rack?)));
        let mut paths = run.iter().filter_map(path_of);
        let first = paths.next();
        let is_aligned = own_name.is_some() || paths.all(|path| Some(path) == first);
        let keeps_place = is_aligned && sizes.lines() > 0 && (keeps_names || !sizes.levels.is_empty());
        if keeps_place {
            self.tree.reserve(index)?;
        }
        // A parent that is away has only its name to be known by.
        let is_in_use = given.is_some() || run.iter().any(|line| !line.members.is_empty());
        let away = if sizes.is_nested { own_name.filter(|_| is_in_use) } else { Some("") };
        let units = self.tree.ids_above(index);
        let away = away
            .zip(units.as_ref())
            .map(|(id, units)| Vec::from_iter([id].into_iter().chain(units.iter().map(String::as_str))));
        let run_path = first.or(away.as_deref());
        for (position, line) in run.iter().enumerate() {
            let domain = match path_of(line).or(run_path) {
                Some(path) => {
                    let names = given.filter(|_| Some(path) == run_path);
                    self.tree.place(path, keeps_place.then_some(index), names.as_slice())?.ok()
                }
                None => Some(index).filter(|&index| keeps_place && self.tree.domains[index].id.is_none()),
            };
            if let Some(domain) = domain {
                self.add(domain, is_aligned.then_some(position), line, keeps_names);
            }
        }
        Ok(())
    }

    /// A leaf of a tree, or the nodes with one block label.
    fn add_leaf(&mut self, line: &Line<'s>, form: SeedForm) -> Result<(), Refusal> {
        let (sizes, above) = (self.tree.sizes, &line.block.above);
        let Some(rack) = line.rack.filter(|_| line.block.name != SPARE_LEAF) else { return Ok(()) };
        let levels = ["domain"].into_iter().chain(sizes.levels.iter().map(|level| level.name.as_str()));
        let names = above.iter().zip(levels).map_while(|(name, level)| match form {
            SeedForm::Labels => Some(name.as_str()),
            _ => name.strip_prefix(level)?.strip_prefix('-'),
        });
        let path = self.graph.path(self.graph.parent(rack));
        let Ok(domain) = self.tree.place(path, None, &Vec::from_iter(names))? else { return Ok(()) };
        let own = domain_of_block(&line.block.name);
        self.add(domain, own.map(|(_, position)| position), line, self.keep_names || own.is_some());
        if form == SeedForm::Tree && self.keep_names {
            self.keep_switches(domain, above);
        }
        Ok(())
    }

    fn keep_switches(&mut self, domain: usize, above: &[String]) {
        let mut names = above.iter().map(|name| Some(name.clone()).filter(|name| is_block_name(name)));
        let mut keep = |switch: &mut Option<String>| *switch = switch.take().or(names.next().flatten());
        let domain = &mut self.tree.domains[domain];
        if self.tree.sizes.is_nested {
            keep(&mut domain.switch);
        }
        let mut within = domain.within;
        for level in &mut self.tree.levels {
            let Some(unit) = within.and_then(|index| level.units.get_mut(index as usize)) else { break };
            keep(&mut unit.switch);
            within = unit.within;
        }
        keep(&mut self.tree.root);
    }

    fn add(&mut self, domain: usize, wanted: Option<usize>, line: &Line<'s>, keeps_name: bool) {
        let (tree, name) = (&mut self.tree, line.block.name.as_str());
        let id = match line.rack {
            Some(rack) => Some(self.graph.name(rack)),
            // Its id is unknown, and its nodes will tell when it returns.
            None => Some(name).filter(|_| keeps_name && !line.members.is_empty() && tree.domains[domain].id.is_some()),
        };
        let last = if id.is_some() { tree.sizes.positions() } else { tree.sizes.positions().max(tree.sizes.lines()) };
        let others = if id.is_some() { 0..last } else { 0..0 };
        let mut candidates = wanted.filter(|&index| index < last).into_iter().chain(others);
        let Some(block) = candidates.find(|&index| tree.domains[domain].rack(index).is_none()) else { return };
        tree.grow(domain, block + 1);
        let rack = |id| Rack { state: RackState::Available, members: line.members.join(" "), ..Rack::new(id) };
        tree.domains[domain].blocks[block].rack = id.map(rack);
        tree.unnamed.insert((domain, block));
        if keeps_name && is_block_name(name) {
            self.names.push(((domain, block), name));
        }
    }
}

/// The domain's name, if Berth named these lines.
fn own_name<'a>(run: &[Line<'a>], sizes: &Sizes) -> Option<&'a str> {
    let (name, _) = domain_of_block(&run.first()?.block.name).filter(|(name, _)| name.is_empty() != sizes.is_nested)?;
    run.iter().enumerate().all(|(index, line)| domain_of_block(&line.block.name) == Some((name, index))).then_some(name)
}

/// A node or a rack that is on several lines counts on the first.
fn read<'a>(seed: &'a Seed, graph: &Graph, aliases: Option<&'a [Alias]>) -> Vec<Line<'a>> {
    let pairs = |alias: &'a Alias| alias.slurm_names.split_ascii_whitespace().map(|name| (name, alias.node.as_str()));
    let by_slurm_name: HashMap<_, _> = aliases.into_iter().flatten().flat_map(pairs).collect();
    let (mut seen_nodes, mut seen_racks) = (HashSet::new(), HashSet::new());
    let lines = seed.blocks.iter().map(|block| {
        let names = block.nodes.split_ascii_whitespace().map(|name| by_slurm_name.get(name).copied().unwrap_or(name));
        let members: Vec<_> = names.filter(|&name| is_node_name(name) && seen_nodes.insert(name)).collect();
        let mut votes = BTreeMap::<_, usize>::new();
        for rack in members.iter().filter_map(|name| graph.rack_of(graph.node(name)?)) {
            *votes.entry(rack).or_default() += 1;
        }
        let rack = votes.into_iter().min_by_key(|&(_, count)| Reverse(count)).map(|(rack, _)| rack);
        Line { block, members, rack: rack.filter(|&rack| seen_racks.insert(rack)) }
    });
    lines.collect()
}
