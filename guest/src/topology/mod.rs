//! Nested blocks that never move.
//!
//! The sources are joined into one inventory, which becomes a graph of parents, racks and nodes. Parents get their
//! domains and racks their blocks, and then each block's members are brought up to date.

mod cabling;
mod graph;
mod ids;
mod join;
mod members;
mod names;
mod positions;
mod renamed_parents;
mod report;
mod seed;
mod sizes;
mod slurm_names;
mod switches;
mod tree;

#[cfg(test)]
mod tests;

use self::graph::Graph;
use self::positions::Placer;
use self::report::Report;
use self::sizes::Sizes;
use self::tree::Tree;
pub use crate::component::exports::berth::policy::topology::{
    Alias, Block, Clique, Domain, Group, History, Layout, LayoutInput, Ledger, LeftOut, Level, LevelShape, Rack,
    RackState, Seed, SeedBlock, SeedForm, Shape, SpareLeaf, Switch, Unit,
};
use crate::types::Finding;
use crate::{Policy, Refusal};

/// The indexes of a domain and of one of its blocks.
type Position = (usize, usize);

/// A block that a rack takes for the first time, and that [`Policy::block_name`] may name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NewBlock<'a> {
    pub rack_id: &'a str,
    /// Empty in a layout of one level.
    pub parent_id: &'a str,
    /// The parent's name, as in the domain label.
    pub domain: &'a str,
    /// From 1.
    pub position: u32,
    /// The name of each level above the parent with the id of the unit there, narrowest first.
    pub levels: Vec<(&'a str, &'a str)>,
}

/// The standard layout, in which `policy` names the new blocks.
pub fn lay_out(policy: &impl Policy, mut input: LayoutInput) -> Result<Layout, Refusal> {
    let mut report = Report::new(&input);
    join::join(&mut input, &mut report);
    let history = std::mem::replace(&mut input.history, History::Fresh);
    let is_recorded = history != History::Unrecorded;
    let sizes = Sizes::settle(&input, &history)?;
    let graph = Graph::new(&input.groups, &sizes, &mut report);
    let mut tree = match history {
        History::Unrecorded | History::Fresh => Tree::new(&sizes, &graph),
        History::Ledger(ledger) => Tree::open(ledger, &sizes, &graph, input.shape.reshape)?,
        History::Seed(seed) => seed::tree(&seed, &graph, &sizes, &input)?,
    };
    let mut clock = Clock { now: input.now, grace: input.grace, expires: None };
    let known = tree.domains.iter().filter_map(|domain| domain.id.clone()).collect();
    let name_block = |block: &NewBlock| crate::rules::block_name(policy, block);
    let positions = Placer::new(&graph, &mut tree, &input.shape, &name_block, &mut report)?.place_all(&mut clock)?;
    renamed_parents::warn(&graph, &positions, &tree.domains, &known, &mut report);
    let mut ledger = tree.into_ledger()?;
    members::update(&graph, &positions, &sizes, &mut ledger.domains, &mut clock, &mut report);
    slurm_names::update(input.aliases.as_deref(), &graph, &mut ledger.domains, &mut report);
    if input.shape.tree {
        switches::update(&mut ledger, &graph, input.aliases.as_deref());
    } else {
        report.extend(sizes.padding_warnings());
        report.extend(instability(&ledger.domains, positions.guessed).filter(|_| !is_recorded));
    }
    let (findings, left_out) = report.finish();
    let has_history = !known.is_empty() && ledger.domains.iter().any(|domain| !domain.blocks.is_empty());
    if !has_history && racks_mut(&mut ledger.domains).next().is_none() {
        let empty = Finding::error("no-blocks", "no node has a place, and Slurm cannot start without a block");
        return Err(findings.into_iter().chain([empty]).collect());
    }
    Ok(Layout { ledger, left_out, expires: clock.expires, findings })
}

/// The time of one decision, and the first end of a grace period that it waits for.
struct Clock {
    now: u64,
    grace: u64,
    expires: Option<u64>,
}

impl Clock {
    /// Whether a grace period that began at `since` still runs.
    fn waits(&mut self, since: u64) -> bool {
        let end = since.saturating_add(self.grace);
        let waits = self.grace > 0 && self.now < end;
        if waits {
            self.expires = Some(self.expires.map_or(end, |other| other.min(end)));
        }
        waits
    }
}

fn instability(domains: &[Domain], guessed: usize) -> Option<Finding> {
    let unstable = match (guessed, domains.iter().any(|domain| !domain.name.is_empty())) {
        (0, false) => return None,
        (0, true) => "the order of parents can change when one comes or goes",
        (_, false) => "blocks can move when a rack comes or goes",
        (_, true) => "blocks can move when a rack or a parent comes or goes",
    };
    let warning = Finding::warning("no-ledger", format!("with no ledger, {unstable}"));
    Some(warning.with_help("give `--ledger FILE` and keep the file"))
}

fn racks_mut(domains: &mut [Domain]) -> impl Iterator<Item = &mut Rack> {
    domains.iter_mut().flat_map(|domain| &mut domain.blocks).filter_map(|block| block.rack.as_mut())
}

impl Rack {
    /// A rack that has a position and no nodes yet.
    fn new(id: &str) -> Self {
        let state = RackState::Unavailable;
        Self { id: id.into(), state, members: String::new(), aliases: None, changing_since: None }
    }

    fn nodes(&self) -> impl Iterator<Item = &str> {
        self.members.split_ascii_whitespace()
    }
}

impl Domain {
    /// Each rack with the index of its block.
    fn racks(&self) -> impl Iterator<Item = (usize, &Rack)> {
        self.blocks.iter().enumerate().filter_map(|(index, block)| Some((index, block.rack.as_ref()?)))
    }

    fn rack(&self, block: usize) -> Option<&Rack> {
        self.blocks.get(block)?.rack.as_ref()
    }
}
