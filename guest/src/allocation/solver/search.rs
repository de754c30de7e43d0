//! The walk over requests, alternatives and devices, in the order that Kubernetes takes them.

use std::collections::BTreeSet;

use super::prune::{Progress, Pruner};
use super::state::{State, Usage};
use super::supply::Position;
use super::{Ask, Budget, Count, Exhausted, Fit, Grant, MAX_DEVICES, Outcome, Problem, Spot};

/// Bounds the recursion for devices that are outside the claim's own limit.
const MAX_DEPTH: usize = 2048;

/// Why a branch came to nothing.
#[derive(Clone, Copy, PartialEq)]
enum DeadEnd {
    NoDevice,
    /// The claim got too large. Other devices would not help, so only another alternative is tried.
    OverLimit,
}

/// An `Err` ends the whole search, with a solution or without.
type Step = Result<DeadEnd, Outcome>;

impl From<Exhausted> for Outcome {
    fn from(_: Exhausted) -> Self {
        Self::OutOfBudget
    }
}

pub(super) struct Search<'a> {
    state: State<'a>,
    budget: &'a mut Budget,
    pruner: Pruner,
    grants: Vec<Grant>,
    /// The requests that have come to nothing, with what was left for them.
    failed: BTreeSet<(usize, Usage)>,
}

impl<'a> Search<'a> {
    /// The first solution or error, if there is one.
    pub fn run(problem: &'a Problem, budget: &'a mut Budget) -> Option<Outcome> {
        let state = State::new(problem);
        let mut search = Self {
            pruner: Pruner::new(&state),
            state,
            budget,
            grants: vec![Grant::default(); problem.requests.len()],
            failed: BTreeSet::new(),
        };
        search.serve(0).err()
    }

    /// Serves `request` and all after it.
    fn serve(&mut self, request: usize) -> Step {
        let problem = self.state.problem;
        let Some(asks) = problem.requests.get(request) else {
            return Err(Outcome::Allocated(std::mem::take(&mut self.grants)));
        };
        if !self.failed.is_empty() && self.failed.contains(&(request, self.state.remainder(request))) {
            return Ok(DeadEnd::NoDevice);
        }
        let mut end = DeadEnd::OverLimit;
        for (alternative, ask) in asks.iter().enumerate() {
            self.grants[request].alternative = alternative;
            let at = Progress { request, alternative, missing: problem.need(ask), from: (0, 0) };
            if self.begin(ask, at, alternative + 1 < asks.len())? == DeadEnd::NoDevice {
                end = DeadEnd::NoDevice;
            }
        }
        // With one supply and one alternative, no other way leads here.
        if end == DeadEnd::NoDevice && (self.state.supplies.len() > 1 || asks.len() > 1) {
            self.budget.spend(self.state.supplies.len() + problem.constraints.len())?;
            self.failed.insert((request, self.state.remainder(request)));
        }
        Ok(end)
    }

    /// Goes on after `request`. A claim that is too large is an ordinary dead end to the claim before it.
    fn serve_next(&mut self, request: usize) -> Step {
        let problem = self.state.problem;
        let end = self.serve(request + 1)?;
        Ok(if problem.claim_of(request) == problem.claim_of(request + 1) { end } else { DeadEnd::NoDevice })
    }

    fn begin(&mut self, ask: &'a Ask, at: Progress, has_fallback: bool) -> Step {
        self.budget.spend(1)?;
        if at.missing == 0 {
            return Ok(DeadEnd::NoDevice);
        }
        if ask.limited && self.state.counted(ask.claim).saturating_add(at.missing) > MAX_DEVICES {
            return Ok(DeadEnd::OverLimit);
        }
        if has_fallback && !ask.may_conflict() && !self.pruner.is_open(&self.state, at, self.budget)? {
            return Ok(DeadEnd::NoDevice);
        }
        match ask.count {
            Count::Exactly(_) => self.pick(ask, at),
            Count::All => self.take_all(ask, at),
        }
    }

    /// Tries each supply for the next device of a request.
    fn pick(&mut self, ask: &'a Ask, at: Progress) -> Step {
        if at.missing == 0 {
            return self.serve_next(at.request);
        }
        let candidates = self.candidates(ask, at.from)?;
        for (index, &(position, supply)) in candidates.iter().enumerate() {
            if *self.state.fit(ask, supply) == Fit::Error {
                return Err(Outcome::Error(at.spot(position.0)));
            }
            if candidates[..index].iter().any(|&(_, earlier)| self.state.are_interchangeable(ask, earlier, supply)) {
                continue;
            }
            let step = u32::from(!self.state.problem.repeats_shared);
            let next = Progress { missing: at.missing - 1, from: (position.0, position.1 + step), ..at };
            let end = self.with_device(ask, at.request, (position, supply), |search| {
                // Looking ahead pays only where there is something else to try.
                let forced = index + 1 == candidates.len() && index == 0;
                match forced || search.pruner.is_open(&search.state, next, search.budget)? {
                    true => search.pick(ask, next),
                    false => Ok(DeadEnd::NoDevice),
                }
            })?;
            if end == DeadEnd::OverLimit {
                return Ok(end);
            }
        }
        Ok(DeadEnd::NoDevice)
    }

    /// The next device of each supply that could be taken or would be an error, in order.
    fn candidates(&mut self, ask: &Ask, from: Position) -> Result<Vec<(Position, usize)>, Exhausted> {
        let state = &self.state;
        self.budget.spend(state.supplies.len())?;
        let relevant = |&supply: &usize| {
            *state.fit(ask, supply) == Fit::Error
                || state.room(ask, supply) > 0 && state.broken_constraint(ask, supply).is_none()
        };
        let supplies = (0..state.supplies.len()).filter(relevant);
        let mut candidates: Vec<_> = supplies.filter_map(|supply| Some((state.next(ask, supply)?, supply))).collect();
        candidates.retain(|&(position, _)| position >= from);
        candidates.sort_unstable();
        Ok(candidates)
    }

    /// Takes the next matching device of a request for all of them.
    fn take_all(&mut self, ask: &'a Ask, at: Progress) -> Step {
        if at.missing == 0 {
            return self.serve_next(at.request);
        }
        let kinds = &self.state.problem.kinds;
        self.budget.spend(kinds.len())?;
        let firsts = (at.from.0..kinds.len()).map(|kind| at.from.max((kind, 0)));
        let wanted = firsts.into_iter().find(|&(kind, number)| ask.fits[kind].matches() && number < kinds[kind].count);
        // Supplies are taken from the front, so a device that is not next in its supply is in use.
        let holder = (0..self.state.supplies.len()).find(|&supply| self.state.next(ask, supply) == wanted);
        let (Some(position), Some(supply)) = (wanted, holder) else { return Ok(DeadEnd::NoDevice) };
        if *self.state.fit(ask, supply) == Fit::Barred || !self.state.has_counters_for(supply) {
            return Ok(DeadEnd::NoDevice);
        }
        if let Some(constraint) = self.state.broken_constraint(ask, supply) {
            return Err(Outcome::Conflict(at.spot(position.0), constraint));
        }
        if self.state.room(ask, supply) == 0 {
            return Ok(DeadEnd::NoDevice);
        }
        let next = Progress { missing: at.missing - 1, from: (position.0, position.1 + 1), ..at };
        self.with_device(ask, at.request, (position, supply), |search| search.take_all(ask, next))
    }

    fn with_device(
        &mut self,
        ask: &Ask,
        request: usize,
        (position, supply): (Position, usize),
        go_on: impl FnOnce(&mut Self) -> Step,
    ) -> Step {
        if self.grants.iter().map(|grant| grant.devices.len()).sum::<usize>() == MAX_DEPTH {
            return Err(Outcome::OutOfBudget);
        }
        self.state.take(ask, supply);
        self.grants[request].devices.push(position);
        let end = go_on(self)?;
        self.grants[request].devices.pop();
        self.state.give_back(ask, supply);
        Ok(end)
    }
}

impl Progress {
    fn spot(self, kind: usize) -> Spot {
        Spot { request: self.request, alternative: self.alternative, kind }
    }
}
