//! Nested blocks that never move.
//!
//! The inventory becomes a graph of parents, racks and nodes. Racks are seated in the ledger's blocks, and then each
//! block's members are brought up to date.

mod fabric;
mod lookalikes;
mod members;
mod names;
mod report;
mod seating;
mod seed;
mod sizes;
mod slurm_names;

#[cfg(test)]
mod tests;

use self::fabric::Fabric;
use self::report::Report;
use self::sizes::Sizes;
use crate::Refusal;
pub use crate::component::exports::berth::policy::topology::{
    Alias, Block, Domain, Group, History, Layout, LayoutInput, Ledger, LeftOut, Rack, RackState, Seed, SeedBlock, Shape,
};
use crate::types::Finding;

/// The indexes of a domain and of one of its blocks.
type Seat = (usize, usize);

/// The standard layout.
pub(crate) fn lay_out(mut input: LayoutInput) -> Result<Layout, Refusal> {
    let sizes = Sizes::settle(&input)?;
    let history = std::mem::replace(&mut input.history, History::Fresh);
    let recorded = history != History::Unrecorded;
    let mut report = Report::new(&input);
    let fabric = Fabric::new(&input, sizes.is_nested(), &mut report);
    let mut domains = match history {
        History::Unrecorded | History::Fresh => Vec::new(),
        History::Ledger(ledger) => sizes.fit(ledger, input.shape.reshape)?,
        History::Seed(seed) => seed::domains(&seed, &fabric, &sizes, input.aliases.as_deref())?,
    };
    let mut clock = Clock { now: input.now, grace: input.grace, expires: None };
    let known = domains.iter().filter_map(|domain| domain.id.clone()).collect();
    let seating = seating::seat(&fabric, &sizes, &input.shape, &mut domains, &mut clock, &mut report)?;
    lookalikes::warn(&fabric, &seating, &domains, &known, &mut report);
    members::update(&fabric, &seating, &sizes, &mut domains, &mut clock, &mut report);
    slurm_names::update(input.aliases.as_deref(), &fabric, &mut domains, &mut report);
    report.extend(sizes.padding_warning());
    if !recorded {
        report.extend(instability(&domains, seating.guessed));
    }
    let (findings, left_out) = report.finish();
    if domains.iter().all(|domain| domain.blocks.is_empty()) {
        let empty = Finding::error("no-blocks", "no node has a place, and Slurm cannot start without a block");
        return Err(findings.into_iter().chain([empty]).collect());
    }
    let ledger = Ledger { block_sizes: sizes.block_sizes(), blocks_per_domain: sizes.racks, domains };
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
}
