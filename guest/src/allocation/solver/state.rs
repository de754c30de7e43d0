//! What is left of a node part of the way through an allocation.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Amount, Ask, Fit, MAX_DEVICES, Problem};

/// A device's kind and its number within that kind. Devices are tried in this order.
pub(super) type Position = (usize, u32);

/// Devices that no request or constraint can tell apart, or else one shared device.
pub(super) struct Supply {
    /// One of its kinds, which stands for all.
    pub kind: usize,
    /// Its devices in order, as kinds and numbers within them.
    runs: Vec<(usize, Range<u32>)>,
    /// Shared devices that started out equal have the same number here.
    pub family: usize,
    size: u64,
}

/// Everything that the rest of a search depends on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Usage {
    /// For each supply, the devices taken. They are always its first ones.
    taken: Vec<u64>,
    /// For each supply, the capacity left if it is a shared device.
    left: Vec<Vec<Amount>>,
    /// For each constraint, the values of the devices taken under it.
    values: Vec<Vec<u32>>,
    /// The devices that count towards the claim's limit.
    pub counted: u64,
}

pub(super) struct State<'a> {
    pub problem: &'a Problem,
    pub supplies: Vec<Supply>,
    pub usage: Usage,
}

impl<'a> State<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let supplies = supplies(problem);
        let usage = Usage {
            taken: vec![0; supplies.len()],
            left: supplies.iter().map(|supply| problem.kinds[supply.kind].shared.clone().unwrap_or_default()).collect(),
            values: vec![Vec::new(); problem.constraints.len()],
            counted: 0,
        };
        Self { problem, supplies, usage }
    }

    /// The first device of a supply that is still free.
    pub fn next(&self, supply: usize) -> Option<Position> {
        let runs = self.supplies[supply].runs.iter();
        let mut devices = runs.flat_map(|(kind, numbers)| numbers.clone().map(|number| (*kind, number)));
        devices.nth(self.usage.taken[supply] as usize)
    }

    pub fn is_shared(&self, supply: usize) -> bool {
        self.problem.kinds[self.supplies[supply].kind].shared.is_some()
    }

    /// The free devices of a supply.
    pub fn free(&self, supply: usize) -> u64 {
        self.supplies[supply].size - self.usage.taken[supply]
    }

    /// Whether two supplies are shared devices that nothing tells apart any more.
    pub fn are_twins(&self, one: usize, other: usize) -> bool {
        self.supplies[one].family == self.supplies[other].family && self.usage.left[one] == self.usage.left[other]
    }

    pub fn fit<'b>(&self, ask: &'b Ask, supply: usize) -> &'b Fit {
        &ask.fits[self.supplies[supply].kind]
    }

    pub fn value(&self, constraint: usize, supply: usize) -> Option<u32> {
        self.problem.constraints[constraint].values[self.supplies[supply].kind]
    }

    /// How many more times a supply could serve `ask`, leaving constraints aside.
    pub fn room(&self, ask: &Ask, supply: usize) -> u64 {
        let Fit::Yes(amounts) = self.fit(ask, supply) else { return 0 };
        if !self.is_shared(supply) {
            return self.free(supply);
        }
        self.times(amounts, supply)
    }

    /// The most that a shared device could still serve, were every ask as modest as the most modest.
    fn shares(&self, supply: usize) -> u64 {
        let amounts = self.problem.requests.iter().flatten().filter_map(|ask| match self.fit(ask, supply) {
            Fit::Yes(amounts) => Some(amounts.clone()),
            _ => None,
        });
        let least = amounts.reduce(|least, amounts| least.into_iter().zip(amounts).map(|(a, b)| a.min(b)).collect());
        least.map_or(0, |least| self.times(&least, supply))
    }

    /// How often `amounts` go into what a shared device has left.
    fn times(&self, amounts: &[Amount], supply: usize) -> u64 {
        let times = |(&left, &amount): (&Amount, &Amount)| match amount {
            _ if amount > left => 0,
            1.. => u32::try_from(left / amount).unwrap_or(u32::MAX),
            _ => u32::MAX,
        };
        self.usage.left[supply].iter().zip(amounts).map(times).min().unwrap_or(u32::MAX).into()
    }

    /// The most that each supply could still give.
    pub fn stocks(&self) -> Vec<u64> {
        let stock = |supply| if self.is_shared(supply) { self.shares(supply) } else { self.free(supply) };
        (0..self.supplies.len()).map(stock).collect()
    }

    /// The first of `ask`'s constraints that a device of this supply would break.
    pub fn broken_constraint(&self, ask: &Ask, supply: usize) -> Option<usize> {
        ask.constraints.iter().copied().find(|&constraint| {
            let taken = &self.usage.values[constraint];
            match self.value(constraint, supply) {
                None => true,
                Some(value) if self.problem.constraints[constraint].distinct => taken.contains(&value),
                Some(value) => taken.first().is_some_and(|&first| first != value),
            }
        })
    }

    pub fn take(&mut self, ask: &Ask, supply: usize) {
        if self.is_shared(supply) {
            self.adjust_capacity(ask, supply, Amount::wrapping_sub);
        } else {
            self.usage.taken[supply] += 1;
        }
        for &constraint in &ask.constraints {
            let value = self.value(constraint, supply);
            self.usage.values[constraint].extend(value);
        }
        self.usage.counted += u64::from(ask.limited);
    }

    /// Undoes the latest [`Self::take`].
    pub fn give_back(&mut self, ask: &Ask, supply: usize) {
        if self.is_shared(supply) {
            self.adjust_capacity(ask, supply, Amount::wrapping_add);
        } else {
            self.usage.taken[supply] -= 1;
        }
        for &constraint in &ask.constraints {
            self.usage.values[constraint].pop();
        }
        self.usage.counted -= u64::from(ask.limited);
    }

    fn adjust_capacity(&mut self, ask: &Ask, supply: usize, adjust: fn(Amount, Amount) -> Amount) {
        if let Fit::Yes(amounts) = self.fit(ask, supply) {
            for (left, &amount) in self.usage.left[supply].iter_mut().zip(amounts) {
                *left = adjust(*left, amount);
            }
        }
    }

    /// The usage as far as it matters from `request` on, so that equal prospects compare equal.
    pub fn prospects(&self, request: usize) -> Usage {
        let mut usage = self.usage.clone();
        for (constraint, values) in usage.values.iter_mut().enumerate() {
            if self.problem.requests[request..].iter().flatten().any(|ask| ask.constraints.contains(&constraint)) {
                values.sort_unstable();
                values.dedup();
            } else {
                values.clear();
            }
        }
        usage
    }
}

fn supplies(problem: &Problem) -> Vec<Supply> {
    let mut supplies: Vec<Supply> = Vec::new();
    let mut families = BTreeMap::new();
    // The traits of the latest kind, and how many devices in a row have had them.
    let mut streak = (None, 0);
    for (index, kind) in problem.kinds.iter().enumerate().filter(|(_, kind)| kind.count > 0) {
        let fits: Vec<_> = problem.requests.iter().flatten().map(|ask| &ask.fits[index]).collect();
        if fits.iter().all(|&fit| *fit == Fit::No) {
            continue;
        }
        let values: Vec<_> = problem.constraints.iter().map(|constraint| constraint.values[index]).collect();
        let traits = Some((fits, values, &kind.shared));
        // An ask for all stops at the first device that is in use or breaks a constraint, and which comes first decides
        // between a dead end and an error. Only neighbours are alike then, and only from the third in a row.
        let ordered = problem.requests.iter().flatten().any(|ask| ask.may_conflict() && ask.fits[index].matches());
        if streak.0 != traits {
            streak = (traits.clone(), 0);
        }

        let mut numbers = 0..if kind.shared.is_some() { kind.count.min(MAX_DEVICES as u32) } else { kind.count };
        while !numbers.is_empty() {
            let alone = kind.shared.is_some() || ordered && streak.1 < 2;
            let run = if alone { numbers.start..numbers.start + 1 } else { numbers.clone() };
            let family = match ordered {
                true if alone || streak.1 == 2 => supplies.len(),
                true => supplies.len() - 1,
                false => *families.entry(traits.clone()).or_insert(supplies.len()),
            };
            let supply = if alone { supplies.len() } else { family };
            if supply == supplies.len() {
                supplies.push(Supply { kind: index, runs: Vec::new(), family, size: 0 });
            }
            (numbers.start, streak.1) = (run.end, run.len().saturating_add(streak.1));
            supplies[supply].size += run.len() as u64;
            supplies[supply].runs.push((index, run));
        }
    }
    supplies
}
