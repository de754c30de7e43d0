//! Rules out branches of the search that can reach neither a solution nor an error.
//!
//! Every test here errs on the side of hope. Without alternatives, constraints and shared devices it is exact, so the
//! search never has to turn back.

use std::collections::BTreeMap;

use super::flow::{self, Need};
use super::state::{Position, State};
use super::{Ask, Budget, Count, Exhausted, Fit, MAX_DEVICES};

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
struct Want {
    need: Need,
    /// The constraints that cover all those alternatives.
    constraints: Vec<usize>,
    /// The fewest devices that it adds to the claim.
    counted: u64,
}

impl State<'_> {
    /// Whether anything but a dead end could lie ahead.
    pub fn is_promising(&self, at: Progress, hazardous: bool, budget: &mut Budget) -> Result<bool, Exhausted> {
        let current = &self.problem.requests[at.request][at.alternative];
        if at.missing > 0 && self.erring_supplies(std::slice::from_ref(current)).contains(&1) {
            return Ok(true);
        }
        let mut wants = vec![self.want(current, at.missing, at.from)];
        let mut most = self.usage.counted + wants[0].counted;
        for asks in &self.problem.requests[at.request + 1..] {
            budget.spend(asks.len() * (1 + self.supplies.len()))?;
            if hazardous {
                // Going over the limit ends the scans of earlier requests, which decides the errors that they meet.
                most = most.saturating_add(asks.iter().map(|ask| self.problem.need(ask)).max().unwrap_or(0));
                if self.may_stop_at(asks, &wants, most > MAX_DEVICES, budget)? {
                    return Ok(true);
                }
            }
            let Some(want) = self.loosest_want(asks) else { return Ok(false) };
            wants.push(want);
        }
        let least = wants.iter().map(|want| want.counted).fold(self.usage.counted, u64::saturating_add);
        Ok(least <= MAX_DEVICES && self.may_meet(&wants, None, budget)?)
    }

    /// Whether the search could get past `wants` and then be stopped by one of `asks`.
    fn may_stop_at(&self, asks: &[Ask], wants: &[Want], large: bool, budget: &mut Budget) -> Result<bool, Exhausted> {
        if large || asks.iter().any(Ask::may_conflict) {
            return self.may_meet(wants, None, budget);
        }
        let draws = self.erring_supplies(asks);
        if !draws.contains(&1) {
            return Ok(false);
        }
        // A device is looked at only while it is free, and a shared one always is.
        let shared = (0..draws.len()).any(|supply| draws[supply] > 0 && self.is_shared(supply));
        self.may_meet(wants, (!shared).then_some(Need { count: 1, draws }), budget)
    }

    /// For each supply, 1 if it has a free device that one of `asks` fails on.
    fn erring_supplies(&self, asks: &[Ask]) -> Vec<u64> {
        let errs = |supply| self.free(supply) > 0 && asks.iter().any(|ask| *self.fit(ask, supply) == Fit::Error);
        (0..self.supplies.len()).map(|supply| errs(supply).into()).collect()
    }

    fn want(&self, ask: &Ask, count: u64, from: Position) -> Want {
        let usable = |supply| self.next(supply) >= Some(from) && self.broken_constraint(ask, supply).is_none();
        let draw = |supply| if usable(supply) { self.room(ask, supply).min(count) } else { 0 };
        Want {
            need: Need { count, draws: (0..self.supplies.len()).map(draw).collect() },
            constraints: ask.constraints.clone(),
            counted: if ask.limited { count } else { 0 },
        }
    }

    /// The least that a request's alternatives ask, leaving out those that are hopeless even alone.
    fn loosest_want(&self, asks: &[Ask]) -> Option<Want> {
        let wants = asks.iter().filter(|ask| ask.count != Count::All || !ask.fits.contains(&Fit::Barred));
        let wants = wants.map(|ask| self.want(ask, self.problem.need(ask), (0, 0)));
        wants.filter(|want| (1..=want.need.draws.iter().sum()).contains(&want.need.count)).reduce(|mut all, want| {
            all.need.count = all.need.count.min(want.need.count);
            all.need.draws.iter_mut().zip(want.need.draws).for_each(|(draw, other)| *draw = other.max(*draw));
            all.constraints.retain(|constraint| want.constraints.contains(constraint));
            all.counted = all.counted.min(want.counted);
            all
        })
    }

    fn may_meet(&self, wants: &[Want], spare: Option<Need>, budget: &mut Budget) -> Result<bool, Exhausted> {
        let mut needs: Vec<Need> = wants.iter().map(|want| want.need.clone()).chain(spare).collect();
        let stocks = self.stocks();
        budget.spend(needs.len() * (1 + stocks.len()))?;
        for (constraint, rule) in self.problem.constraints.iter().enumerate() {
            let covered: Vec<_> = (0..wants.len()).filter(|&at| wants[at].constraints.contains(&constraint)).collect();
            if covered.is_empty() {
                continue;
            }
            budget.spend(covered.len() * stocks.len())?;
            let mut by_value: BTreeMap<_, Vec<usize>> = BTreeMap::new();
            for supply in 0..stocks.len() {
                by_value.entry(self.value(constraint, supply)).or_default().push(supply);
            }
            if !rule.distinct {
                by_value.values().for_each(|supplies| drop_if_too_few(&mut needs, &covered, supplies, &stocks));
            } else if !has_enough_values(&needs, &covered, &by_value) {
                return Ok(false);
            }
        }
        Ok(flow::starved(&needs, &stocks).is_none())
    }
}

/// Takes away the supplies of one value if they could not serve every need that has to agree on it.
fn drop_if_too_few(needs: &mut [Need], covered: &[usize], supplies: &[usize], stocks: &[u64]) {
    let drawn = |need: &Need| supplies.iter().map(|&supply| need.draws[supply]).sum::<u64>();
    let useful = supplies.iter().filter(|&&supply| covered.iter().any(|&at| needs[at].draws[supply] > 0));
    let stock: u64 = useful.map(|&supply| stocks[supply]).sum();
    let wanted = covered.iter().map(|&at| needs[at].count).fold(0, u64::saturating_add);
    if wanted > stock || covered.iter().any(|&at| drawn(&needs[at]) < needs[at].count) {
        for &at in covered {
            supplies.iter().for_each(|&supply| needs[at].draws[supply] = 0);
        }
    }
}

/// Whether every device of the covered needs could get a value of its own.
fn has_enough_values(needs: &[Need], covered: &[usize], by_value: &BTreeMap<Option<u32>, Vec<usize>>) -> bool {
    let values_for = |need: &Need| {
        let draws = by_value.values().map(|supplies| supplies.iter().any(|&supply| need.draws[supply] > 0).into());
        Need { count: need.count, draws: draws.collect() }
    };
    let needs: Vec<_> = covered.iter().map(|&at| values_for(&needs[at])).collect();
    flow::starved(&needs, &vec![1; by_value.len()]).is_none()
}
