//! What is left of a node part of the way through an allocation.

use std::collections::BTreeSet;

use super::counters::times;
use super::supply::{Position, Supply, supplies};
use super::{Amount, Ask, CounterSet, Draw, Fit, Problem, Values};

/// Everything that the rest of a search depends on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Usage {
    /// For each supply, how often it was taken from. The devices taken are always its first ones.
    taken: Vec<u64>,
    /// For each supply, the capacity left if it is a shared device.
    left: Vec<Vec<Amount>>,
    /// For each constraint, the values of the devices taken under it.
    values: Vec<Vec<Values>>,
    pub counter_sets: Vec<CounterSet>,
    /// The claim and the supply of each device taken that counts towards its claim's limit.
    picks: Vec<(usize, usize)>,
}

pub(super) struct State<'a> {
    pub problem: &'a Problem,
    pub supplies: Vec<Supply>,
    pub usage: Usage,
    /// The counter sets as they were before each draw.
    undo: Vec<CounterSet>,
}

impl<'a> State<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let supplies = supplies(problem);
        let usage = Usage {
            taken: vec![0; supplies.len()],
            left: supplies.iter().map(|supply| problem.kinds[supply.kind].shared.clone().unwrap_or_default()).collect(),
            values: vec![Vec::new(); problem.constraints.len()],
            counter_sets: problem.counter_sets.clone(),
            picks: Vec::new(),
        };
        Self { problem, supplies, usage, undo: Vec::new() }
    }

    pub fn is_shared(&self, supply: usize) -> bool {
        self.problem.kinds[self.supplies[supply].kind].shared.is_some()
    }

    /// The devices of a supply that `ask` would not pass over as being in use.
    pub fn free(&self, ask: &Ask, supply: usize) -> u64 {
        match self.supplies[supply].is_reusable {
            true if self.is_shared(supply) => 1,
            true if ask.admin_access => (!self.usage.picks.contains(&(ask.claim, supply))).into(),
            _ => self.untaken(supply),
        }
    }

    pub fn untaken(&self, supply: usize) -> u64 {
        self.supplies[supply].size.saturating_sub(self.usage.taken[supply])
    }

    /// The first of them.
    pub fn next(&self, ask: &Ask, supply: usize) -> Option<Position> {
        let devices = &self.supplies[supply];
        let number = if devices.is_reusable { 0 } else { self.usage.taken[supply] };
        devices.device(number).filter(|_| self.free(ask, supply) > 0)
    }

    /// Whether two supplies are single devices that nothing tells apart any more.
    pub fn are_interchangeable(&self, ask: &Ask, one: usize, other: usize) -> bool {
        let Usage { left, taken, .. } = &self.usage;
        let state = |supply: usize| (&left[supply], taken[supply] > 0, self.free(ask, supply));
        self.supplies[one].family == self.supplies[other].family && state(one) == state(other)
    }

    /// The devices that a claim has so far.
    pub fn counted(&self, claim: usize) -> u64 {
        self.usage.picks.iter().rev().take_while(|(own, _)| *own == claim).count() as u64
    }

    pub fn fit<'b>(&self, ask: &'b Ask, supply: usize) -> &'b Fit {
        &ask.fits[self.supplies[supply].kind]
    }

    /// What the next device of a supply would take of the counters.
    pub fn draws(&self, supply: usize) -> &'a [Draw] {
        let has_paid = self.usage.taken[supply] > 0 && self.is_shared(supply);
        if has_paid { &[] } else { &self.problem.kinds[self.supplies[supply].kind].draws }
    }

    pub fn has_counters_for(&self, supply: usize) -> bool {
        self.draws(supply).iter().all(|draw| self.usage.counter_sets[draw.set].admits(draw))
    }

    /// How many more times a supply could serve `ask`, leaving constraints aside.
    pub fn room(&self, ask: &Ask, supply: usize) -> u64 {
        let Fit::Yes(amounts) = self.fit(ask, supply) else { return 0 };
        let within = |most, draw: &Draw| self.usage.counter_sets[draw.set].times(draw, most);
        let devices = self.draws(supply).iter().fold(self.free(ask, supply), within);
        if devices == 0 || !self.is_shared(supply) {
            return devices;
        }
        let shares = times(&self.usage.left[supply], amounts);
        if self.problem.repeats_shared { shares } else { shares.min(1) }
    }

    /// The most that a shared device could still serve, were every ask as modest as the most modest.
    fn shares(&self, supply: usize) -> u64 {
        let amounts = self.problem.requests.iter().flatten().filter_map(|ask| match self.fit(ask, supply) {
            Fit::Yes(amounts) => Some(amounts.clone()),
            _ => None,
        });
        let least = amounts.reduce(|least, amounts| least.into_iter().zip(amounts).map(|(a, b)| a.min(b)).collect());
        least.map_or(0, |least| times(&self.usage.left[supply], &least))
    }

    /// The most that each supply could still give, leaving counters aside.
    pub fn stocks(&self) -> Vec<u64> {
        let admins = self.problem.requests.iter().flatten().filter(|ask| ask.admin_access);
        let admins = admins.map(|ask| ask.claim).collect::<BTreeSet<_>>().len() as u64;
        let stock = |supply: usize| match self.supplies[supply].is_reusable {
            true if self.is_shared(supply) => self.shares(supply),
            true => self.untaken(supply) + admins,
            false => self.untaken(supply),
        };
        (0..self.supplies.len()).map(stock).collect()
    }

    /// The first of `ask`'s constraints that a device of this supply would break.
    pub fn broken_constraint(&self, ask: &Ask, supply: usize) -> Option<usize> {
        ask.constraints.iter().copied().find(|&constraint| {
            let taken = &self.usage.values[constraint];
            let own = self.problem.values(ask, constraint, self.supplies[supply].kind);
            match self.problem.constraints[constraint].distinct {
                true => own.is_empty() || own.iter().any(|value| taken.iter().any(|other| other.contains(value))),
                false => !own.iter().any(|value| taken.iter().all(|other| other.contains(value))),
            }
        })
    }

    pub fn take(&mut self, ask: &Ask, supply: usize) {
        for draw in self.draws(supply) {
            let set = &mut self.usage.counter_sets[draw.set];
            self.undo.push(set.clone());
            set.take(draw);
        }
        self.usage.taken[supply] += 1;
        self.adjust_capacity(ask, supply, Amount::wrapping_sub);
        for &constraint in &ask.constraints {
            let values = self.problem.values(ask, constraint, self.supplies[supply].kind);
            self.usage.values[constraint].push(values.clone());
        }
        self.usage.picks.extend(ask.limited.then_some((ask.claim, supply)));
    }

    /// Undoes the latest [`Self::take`].
    pub fn give_back(&mut self, ask: &Ask, supply: usize) {
        self.usage.taken[supply] -= 1;
        for draw in self.draws(supply).iter().rev() {
            self.usage.counter_sets[draw.set] = self.undo.pop().unwrap_or_default();
        }
        self.adjust_capacity(ask, supply, Amount::wrapping_add);
        for &constraint in &ask.constraints {
            self.usage.values[constraint].pop();
        }
        if ask.limited {
            self.usage.picks.pop();
        }
    }

    fn adjust_capacity(&mut self, ask: &Ask, supply: usize, adjust: fn(Amount, Amount) -> Amount) {
        if let Fit::Yes(amounts) = self.fit(ask, supply) {
            for (left, &amount) in self.usage.left[supply].iter_mut().zip(amounts) {
                *left = adjust(*left, amount);
            }
        }
    }

    /// The usage as far as it matters from `request` on, so that states with the same future compare equal.
    pub fn remainder(&self, request: usize) -> Usage {
        let mut usage = self.usage.clone();
        for (constraint, values) in usage.values.iter_mut().enumerate() {
            if self.problem.requests[request..].iter().flatten().any(|ask| ask.constraints.contains(&constraint)) {
                values.sort_unstable();
                values.dedup();
            } else {
                values.clear();
            }
        }
        usage.picks.retain(|&(claim, _)| Some(claim) == self.problem.claim_of(request));
        usage.picks.sort_unstable();
        usage
    }
}
