//! Rules out branches of the search that can reach neither a solution nor an error.
//!
//! Every test here may keep a dead branch, but never prunes a viable one. Without alternatives, constraints and shared
//! devices it is exact, so the search never has to turn back.

use std::collections::{BTreeMap, BTreeSet};

use super::flow::{self, Need};
use super::partitions::Partitions;
use super::state::State;
use super::supply::Position;
use super::{Ask, Budget, Count, Exhausted, Fit, MAX_DEVICES, Values};

/// How far the search has come within one request.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub request: usize,
    pub alternative: usize,
    pub missing: u64,
    /// Devices before this one have been tried.
    pub from: Position,
}

/// What one request still wants, whichever of its alternatives it takes.
pub(super) struct Want {
    pub need: Need,
    /// The constraints that cover all those alternatives, and that see the published attribute.
    pub constraints: Vec<usize>,
    claim: usize,
    /// The fewest devices that it adds to the claim.
    counted: u64,
}

pub(super) struct Pruner {
    may_err: bool,
    partitions: Partitions,
}

impl Pruner {
    pub fn new(state: &State) -> Self {
        Self { may_err: state.problem.may_err(), partitions: Partitions::new(state) }
    }

    /// Whether anything but a dead end could lie ahead.
    pub fn is_open(&mut self, state: &State, at: Progress, budget: &mut Budget) -> Result<bool, Exhausted> {
        let current = &state.problem.requests[at.request][at.alternative];
        if at.missing > 0 && state.erring_supplies(std::slice::from_ref(current)).contains(&1) {
            return Ok(true);
        }
        let mut wants = vec![state.want(current, at.missing)];
        let mut most = state.counted(current.claim) + wants[0].counted;
        for asks in &state.problem.requests[at.request + 1..] {
            budget.spend(asks.len() * (1 + state.supplies.len()))?;
            if self.may_err {
                // Going over the limit ends the scans of earlier requests, which decides the errors that they meet.
                let own = asks.iter().filter(|ask| ask.claim == current.claim);
                most = most.saturating_add(own.map(|ask| state.problem.need(ask)).max().unwrap_or(0));
                if let Some(spare) = state.may_stop_at(asks, most > MAX_DEVICES)
                    && self.may_meet(state, at, &wants, spare, budget)?
                {
                    return Ok(true);
                }
            }
            let Some(want) = state.loosest_want(asks) else { return Ok(false) };
            wants.push(want);
        }
        let is_within_limit = |claim: &[Want]| {
            let counted = claim.iter().map(|want| want.counted);
            counted.fold(state.counted(claim[0].claim), u64::saturating_add) <= MAX_DEVICES
        };
        Ok(wants.chunk_by(|one, other| one.claim == other.claim).all(is_within_limit)
            && self.may_meet(state, at, &wants, None, budget)?)
    }

    fn may_meet(
        &mut self,
        state: &State,
        at: Progress,
        wants: &[Want],
        spare: Option<Need>,
        budget: &mut Budget,
    ) -> Result<bool, Exhausted> {
        let mut needs: Vec<Need> = wants.iter().map(|want| want.need.clone()).chain(spare).collect();
        let current = &state.problem.requests[at.request][at.alternative];
        for (supply, draw) in needs[0].draws.iter_mut().enumerate() {
            if *draw > 0 && state.next(current, supply) < Some(at.from) {
                *draw = 0;
            }
        }
        let stocks = state.stocks();
        budget.spend(needs.len() * (1 + stocks.len()))?;
        for (constraint, rule) in state.problem.constraints.iter().enumerate() {
            let covered: Vec<_> = (0..wants.len()).filter(|&at| wants[at].constraints.contains(&constraint)).collect();
            if covered.is_empty() {
                continue;
            }
            budget.spend(covered.len() * stocks.len())?;
            let by_value = by_value(state.supplies.iter().map(|supply| &rule.values[supply.kind]));
            if !rule.distinct {
                keep_viable_values(&mut needs, &covered, &by_value, &stocks);
            } else if !has_enough_values(&needs, &covered, &by_value) {
                return Ok(false);
            }
        }
        Ok(flow::starved(&needs, &stocks).is_none() && self.partitions.may_serve(state, wants, budget)?)
    }
}

impl State<'_> {
    /// Whether the search could be stopped by one of `asks`, and if so, what has to be left free for that.
    fn may_stop_at(&self, asks: &[Ask], is_large: bool) -> Option<Option<Need>> {
        if is_large || asks.iter().any(Ask::may_conflict) {
            return Some(None);
        }
        let draws = self.erring_supplies(asks);
        // A device is looked at only while it is free, and a reusable one may be so after it was taken.
        let is_reusable = draws.iter().zip(&self.supplies).any(|(&draw, supply)| draw > 0 && supply.is_reusable);
        draws.contains(&1).then(|| (!is_reusable).then_some(Need { count: 1, draws }))
    }

    /// For each supply, 1 if it has a free device that one of `asks` fails on.
    fn erring_supplies(&self, asks: &[Ask]) -> Vec<u64> {
        let errs = |supply| asks.iter().any(|ask| *self.fit(ask, supply) == Fit::Error && self.free(ask, supply) > 0);
        (0..self.supplies.len()).map(|supply| errs(supply).into()).collect()
    }

    fn want(&self, ask: &Ask, count: u64) -> Want {
        let draw = |supply| match self.room(ask, supply).min(count) {
            room @ 1.. if self.broken_constraint(ask, supply).is_none() => room,
            _ => 0,
        };
        Want {
            need: Need { count, draws: (0..self.supplies.len()).map(draw).collect() },
            constraints: ask.constraints.iter().copied().filter(|&it| ask.derives(it).is_none()).collect(),
            claim: ask.claim,
            counted: if ask.limited { count } else { 0 },
        }
    }

    /// The least that a request's alternatives ask, leaving out those that fail even alone.
    fn loosest_want(&self, asks: &[Ask]) -> Option<Want> {
        let is_barred = |ask| (0..self.supplies.len()).any(|supply| *self.fit(ask, supply) == Fit::Barred);
        let wants = asks.iter().filter(|ask| ask.count != Count::All || !is_barred(ask));
        let wants = wants.map(|ask| self.want(ask, self.problem.need(ask)));
        wants.filter(|want| (1..=want.need.draws.iter().sum()).contains(&want.need.count)).reduce(|mut all, want| {
            all.need.count = all.need.count.min(want.need.count);
            all.need.draws.iter_mut().zip(want.need.draws).for_each(|(draw, other)| *draw = other.max(*draw));
            all.constraints.retain(|constraint| want.constraints.contains(constraint));
            all.counted = all.counted.min(want.counted);
            all
        })
    }
}

/// For each value, the supplies that have it.
fn by_value<'a>(supplies: impl Iterator<Item = &'a Values>) -> Vec<BTreeSet<usize>> {
    let mut by_value: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for (supply, values) in supplies.enumerate() {
        for value in values {
            by_value.entry(value).or_default().insert(supply);
        }
    }
    by_value.into_values().collect()
}

/// Leaves the covered needs only the supplies with a value that could serve all of them.
fn keep_viable_values(needs: &mut [Need], covered: &[usize], by_value: &[BTreeSet<usize>], stocks: &[u64]) {
    let wanted = covered.iter().map(|&at| needs[at].count).fold(0, u64::saturating_add);
    let mut is_viable = vec![false; stocks.len()];
    for supplies in by_value {
        let drawn = |need: &Need| supplies.iter().map(|&supply| need.draws[supply]).sum::<u64>();
        let useful = supplies.iter().filter(|&&supply| covered.iter().any(|&at| needs[at].draws[supply] > 0));
        let stock: u64 = useful.map(|&supply| stocks[supply]).sum();
        if wanted <= stock && covered.iter().all(|&at| drawn(&needs[at]) >= needs[at].count) {
            supplies.iter().for_each(|&supply| is_viable[supply] = true);
        }
    }
    for &at in covered {
        needs[at].draws.iter_mut().zip(&is_viable).for_each(|(draw, &is_viable)| *draw *= u64::from(is_viable));
    }
}

/// Whether every device of the covered needs could get a value of its own.
fn has_enough_values(needs: &[Need], covered: &[usize], by_value: &[BTreeSet<usize>]) -> bool {
    let values_for = |need: &Need| {
        let draws = by_value.iter().map(|supplies| supplies.iter().any(|&supply| need.draws[supply] > 0).into());
        Need { count: need.count, draws: draws.collect() }
    };
    let needs: Vec<_> = covered.iter().map(|&at| values_for(&needs[at])).collect();
    flow::starved(&needs, &vec![1; by_value.len()]).is_none()
}
