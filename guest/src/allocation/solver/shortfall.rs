//! Narrows a claim that does not fit down to the requests and constraints that are to blame.

use super::flow::{self, Need};
use super::search::Search;
use super::state::State;
use super::{Ask, Budget, Count, Fit, MAX_DEVICES, Problem, Shortfall};

/// Every request that fails even alone, or else one set of them that fails together.
pub(super) fn find(problem: &Problem, budget: &mut Budget) -> Vec<Shortfall> {
    let state = State::new(problem);
    let stocks = state.stocks();
    let needs: Vec<_> = problem.requests.iter().map(|asks| loosest_need(&state, asks)).collect();
    let describe = |requests: Vec<usize>, constraints| {
        let draw = |supply: usize| requests.iter().map(|&request| needs[request].draws[supply]).sum::<u64>();
        Shortfall {
            need: requests.iter().map(|&request| needs[request].count).fold(0, u64::saturating_add),
            have: stocks.iter().enumerate().map(|(supply, &stock)| stock.min(draw(supply))).sum(),
            requests,
            constraints,
        }
    };

    let mut requests: Vec<_> = (0..problem.requests.len()).collect();
    let hopeless = |&&request: &&usize| !problem.requests[request].iter().any(|ask| fits_alone(&state, ask));
    let alone: Vec<_> = requests.iter().filter(hopeless).map(|&request| describe(vec![request], Vec::new())).collect();
    if !alone.is_empty() {
        return alone;
    }
    if let Some(starved) = flow::starved(&needs, &stocks) {
        return vec![describe(starved, Vec::new())];
    }
    let mut constraints: Vec<_> = (0..problem.constraints.len()).collect();
    shrink(&mut constraints, |constraints| fails(problem, &requests, constraints, budget));
    shrink(&mut requests, |requests| fails(problem, requests, &constraints, budget));
    let mut shortfall = describe(requests, constraints);
    if let ([request], []) = (&shortfall.requests[..], &shortfall.constraints[..]) {
        shortfall.have = most_together(problem, *request, budget).unwrap_or(shortfall.have);
    }
    vec![shortfall]
}

/// How many devices a request with a count could have at once, where its devices overlap.
fn most_together(problem: &Problem, request: usize, budget: &mut Budget) -> Option<u64> {
    let [Ask { count: Count::Exactly(count), .. }] = problem.requests[request][..] else { return None };
    let mut part = part(problem, &[request], &[]);
    let fewer: Vec<_> = (1..count.min(MAX_DEVICES + 1)).collect();
    let fitting = fewer.partition_point(|&count| {
        part.requests[0][0].count = Count::Exactly(count);
        Search::run(&part, budget).is_some()
    });
    Some(fitting as u64)
}

fn loosest_need(state: &State, asks: &[Ask]) -> Need {
    let count = asks.iter().map(|ask| state.problem.need(ask).max(1)).min().unwrap_or(1);
    let draw = |supply| asks.iter().map(|ask| state.room(ask, supply)).max().unwrap_or(0);
    Need { count, draws: (0..state.supplies.len()).map(draw).collect() }
}

fn fits_alone(state: &State, ask: &Ask) -> bool {
    let most = |supply| match ask.count {
        Count::All => state.room(ask, supply).min(state.free(ask, supply)),
        Count::Exactly(_) => state.room(ask, supply),
    };
    (1..=(0..state.supplies.len()).map(most).sum()).contains(&state.problem.need(ask))
}

/// Drops each item without which the rest still fails, last first.
fn shrink(items: &mut Vec<usize>, mut still_fails: impl FnMut(&[usize]) -> bool) {
    for index in (0..items.len()).rev() {
        let item = items.remove(index);
        if !still_fails(items) {
            items.insert(index, item);
        }
    }
}

/// Whether a part of the claim is known to have no solution.
fn fails(problem: &Problem, requests: &[usize], constraints: &[usize], budget: &mut Budget) -> bool {
    budget.spend(requests.len() * problem.kinds.len()).is_ok()
        && Search::run(&part(problem, requests, constraints), budget).is_none()
}

/// Some of a problem's requests and constraints, without its errors.
fn part(problem: &Problem, requests: &[usize], constraints: &[usize]) -> Problem {
    let narrowed = |ask: &Ask| Ask {
        fits: ask.fits.iter().map(|fit| if *fit == Fit::Error { Fit::No } else { fit.clone() }).collect(),
        constraints: ask.constraints.iter().copied().filter(|constraint| constraints.contains(constraint)).collect(),
        derived: ask.derived.clone(),
        ..*ask
    };
    Problem {
        kinds: problem.kinds.clone(),
        requests: requests.iter().map(|&request| problem.requests[request].iter().map(narrowed).collect()).collect(),
        constraints: problem.constraints.clone(),
        counter_sets: problem.counter_sets.clone(),
        repeats_shared: problem.repeats_shared,
    }
}
