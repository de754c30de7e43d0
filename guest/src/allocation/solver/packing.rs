//! Picks one mix of each unit so that together they cover a need.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Budget, Exhausted};
use crate::allocation::interner::{Interner, Set};

/// How many of each sort of thing.
pub(super) type Mix = Vec<u32>;

/// The largest weight that a size is scaled to.
const SCALE: f64 = 1024.0;

/// Remembers what was found, since a search asks nearly the same again after each device.
#[derive(Default)]
pub(super) struct Packing {
    units: Interner<Vec<Mix>>,
    /// A unit with the number of the list that follows it.
    lists: Interner<(u32, Option<u32>)>,
    /// Lists of units with needs that they cannot cover.
    failed: Set<(u32, Mix)>,
}

/// A weight for each sort, and the most weight that the units from each on can serve. Any weights give a sound bound.
struct Bound {
    weights: Mix,
    most: Vec<u64>,
}

struct Attempt<'a> {
    /// Each unit's mixes, and the number of the list that starts with it.
    units: Vec<(&'a [Mix], u32)>,
    bounds: Vec<Bound>,
    failed: &'a mut Set<(u32, Mix)>,
    budget: &'a mut Budget,
}

impl Packing {
    /// `sizes` gives some ways to say how large each sort is, which only speed the answer.
    pub fn covers(
        &mut self,
        units: Vec<Vec<Mix>>,
        need: &Mix,
        sizes: impl FnOnce() -> Vec<Vec<f64>>,
        budget: &mut Budget,
    ) -> Result<bool, Exhausted> {
        if greedy_suffices(&units, need) {
            return Ok(true);
        }
        // The units seen longest ago go last, where what is known of them is found again.
        let mut numbers: Vec<_> = units.into_iter().map(|mixes| self.units.number(mixes)).collect();
        numbers.sort_unstable();
        let mut list = None;
        let mut units = Vec::new();
        for unit in numbers {
            let longer = self.lists.number((unit, list));
            units.push((&self.units[unit][..], *list.insert(longer)));
        }
        units.reverse();
        if list.is_none_or(|list| self.failed.contains(&(list, need.clone()))) {
            return Ok(false);
        }
        let bounds: Vec<_> = weights(need.len(), sizes()).into_iter().map(|it| Bound::new(it, &units)).collect();
        budget.spend(bounds.len() * units.iter().map(|(mixes, _)| mixes.len()).sum::<usize>() / 8)?;
        Attempt { units, bounds, failed: &mut self.failed, budget }.covers(0, need.clone())
    }
}

impl Attempt<'_> {
    fn covers(&mut self, unit: usize, need: Mix) -> Result<bool, Exhausted> {
        if need.iter().all(|&count| count == 0) {
            return Ok(true);
        }
        let Some(&(mixes, list)) = self.units.get(unit) else { return Ok(false) };
        let key = (list, need);
        if self.failed.contains(&key) {
            return Ok(false);
        }
        self.budget.spend(mixes.len())?;
        let rests = mixes.iter().map(|mix| without(&key.1, mix));
        let rests: BTreeSet<_> = rests.filter_map(|rest| Some((self.load(unit + 1, &rest)?, rest))).collect();
        for (_, rest) in rests {
            if self.covers(unit + 1, rest)? {
                return Ok(true);
            }
        }
        self.failed.insert(key);
        Ok(false)
    }

    /// How near `need` comes to the bounds of the units from `unit` on. None if it is over one.
    fn load(&self, unit: usize, need: &Mix) -> Option<u64> {
        let share = |bound: &Bound| {
            let (weight, most) = (weigh(&bound.weights, need), bound.most[unit]);
            (weight <= most).then(|| (weight << 10).checked_div(most).unwrap_or(0).pow(2))
        };
        self.bounds.iter().map(share).sum()
    }
}

impl Bound {
    fn new(weights: Mix, units: &[(&[Mix], u32)]) -> Self {
        let mut most = vec![0; units.len() + 1];
        for (at, (mixes, _)) in units.iter().enumerate().rev() {
            most[at] = most[at + 1] + mixes.iter().map(|mix| weigh(&weights, mix)).max().unwrap_or(0);
        }
        Self { weights, most }
    }
}

/// Each sort alone, each way to size them, and each of those counted in whole multiples of one sort.
fn weights(sorts: usize, sizes: Vec<Vec<f64>>) -> BTreeSet<Mix> {
    let mut weights: BTreeSet<Mix> =
        (0..sorts).map(|sort| (0..sorts).map(|it| (it == sort).into()).collect()).collect();
    for sizes in sizes {
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        for step in sizes.iter().copied().chain([largest / SCALE]).filter(|&step| step > 0.0) {
            weights.insert(sizes.iter().map(|size| (size / step).min(SCALE) as u32).collect());
        }
    }
    weights
}

/// Taking the mix that leaves the least settles most cases.
fn greedy_suffices(units: &[Vec<Mix>], need: &Mix) -> bool {
    let rest = units.iter().fold(need.clone(), |need, mixes| {
        let served = |mix: &&Mix| mix.iter().zip(&need).map(|(has, wanted)| has.min(wanted)).sum::<u32>();
        mixes.iter().max_by_key(served).map_or_else(|| need.clone(), |mix| without(&need, mix))
    });
    rest.iter().all(|&count| count == 0)
}

/// The mixes that no other has as much or more of everything than.
pub(super) fn maximal(mut mixes: Vec<Mix>, budget: &mut Budget) -> Result<Vec<Mix>, Exhausted> {
    mixes.sort_by_cached_key(|mix| Reverse((mix.iter().sum::<u32>(), mix.clone())));
    let mut kept: Vec<Mix> = Vec::new();
    for mix in mixes {
        budget.spend(kept.len() / 32)?;
        if !kept.iter().any(|other| other.iter().zip(&mix).all(|(other, own)| other >= own)) {
            kept.push(mix);
        }
    }
    Ok(kept)
}

fn without(need: &Mix, mix: &Mix) -> Mix {
    need.iter().zip(mix).map(|(wanted, has)| wanted.saturating_sub(*has)).collect()
}

fn weigh(weights: &Mix, mix: &Mix) -> u64 {
    weights.iter().zip(mix).map(|(&weight, &count)| u64::from(weight) * u64::from(count)).sum()
}
