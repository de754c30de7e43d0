//! Runs selectors over a fleet, once for each distinct combination of what they read.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use berth_cel::{Explanation, Key, Kind, RuntimeError, Selector};

use super::Detail;
use super::fleet::{Fleet, Partition};

/// The cost that one claim's selectors may run up, in Kubernetes' units. One evaluation may cost 1,000,000.
const BUDGET: u64 = 10_000_000;
const BUDGET_PER_DEVICE: u64 = 1000;
/// Sorting this many devices by one property takes about as long as one unit of cost.
const CELLS_PER_UNIT: usize = 16;

pub(crate) const UNEXPLAINED: &str = "the selector costs too much to say more";

/// What a list of selectors makes of a device. The number is that of the selector that stopped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Judgement {
    Match,
    Miss(usize),
    Error(usize),
}

/// Devices that are in the same condition, get the same judgements, and differ in nothing that is worth reporting.
pub(crate) struct Profile {
    pub first: usize,
    /// The first and the last device that differ from it only in their condition, whose words it shares.
    examples: (usize, usize),
    /// One for each list of selectors.
    pub judgements: Vec<Judgement>,
}

pub(crate) struct Profiles {
    pub all: Vec<Profile>,
    /// Each device's position in `all`.
    pub of_device: Vec<u32>,
    budget_for_words: Cell<u64>,
}

/// The selectors cost more than one claim may spend.
pub(crate) struct TooCostly;

impl Profiles {
    /// Judges every device by each list of selectors, and also keeps apart those that differ in one of `keys`, unless
    /// that is an attribute like `uuid`.
    pub fn new<'a>(
        fleet: &'a Fleet,
        lists: &'a [Vec<Rc<Selector>>],
        keys: impl IntoIterator<Item = &'a Key>,
    ) -> Result<Self, TooCostly> {
        let mut keys: BTreeSet<_> = keys.into_iter().collect();
        // One device answers a request for capacity for its whole profile, however many sizes the fleet has.
        let sizes: Vec<_> = keys.iter().copied().filter(|key| key.kind == Kind::Capacity).collect();
        keys.extend(lists.iter().flatten().flat_map(|selector| keys_read(fleet, selector)));
        let (mut identities, mut traits) = (Vec::new(), Vec::new());
        for key in keys {
            match fleet.columns.by_key.get(key) {
                Some(column) if column.is_identity && !sizes.contains(&key) => identities.push(column),
                column => traits.extend(column),
            }
        }
        let alike = fleet.by_driver.clone().split(traits);
        let coarse = alike.clone().split([&fleet.conditions]);
        let fine = coarse.clone().split(identities);

        let mut samples = Vec::new();
        let mut sample_of_group = vec![u32::MAX; fine.bound];
        let sample = |device| {
            let sample = &mut sample_of_group[fine.group(device)];
            if *sample == u32::MAX {
                *sample = samples.len() as u32;
                samples.push(device);
            }
            *sample
        };
        let mut of_device: Vec<u32> = (0..fleet.devices.len()).map(sample).collect();

        let budget = BUDGET + BUDGET_PER_DEVICE * fleet.devices.len() as u64;
        let mut judge = Judge { fleet, samples: &samples, results: BTreeMap::new(), budget };
        let judged: Vec<_> = lists.iter().map(|list| judge.list(list)).collect::<Result<_, _>>()?;

        let mut all: Vec<Profile> = Vec::new();
        let mut numbers = BTreeMap::new();
        let profile = |(sample, &device): (usize, &usize)| {
            let judgements: Vec<_> = judged.iter().map(|list| list[sample]).collect();
            let number = *numbers.entry((coarse.group(device), judgements)).or_insert_with_key(|(_, judgements)| {
                all.push(Profile { first: device, examples: (device, device), judgements: judgements.clone() });
                all.len() - 1
            });
            all[number].examples.1 = device;
            number as u32
        };
        let of_sample: Vec<_> = samples.iter().enumerate().map(profile).collect();
        share_examples(&mut all, &alike);
        of_device.iter_mut().for_each(|number| *number = of_sample[*number as usize]);
        Ok(Self { all, of_device, budget_for_words: Cell::new(BUDGET / 4) })
    }

    pub fn of(&self, device: usize) -> &Profile {
        &self.all[self.of_device[device] as usize]
    }
}

/// For each device, whether it passes all of `selectors`.
pub(crate) fn selected(fleet: &Fleet, selectors: Vec<Rc<Selector>>) -> Result<Vec<bool>, TooCostly> {
    let profiles = Profiles::new(fleet, &[selectors], [])?;
    Ok((0..fleet.devices.len()).map(|device| profiles.of(device).judgements == [Judgement::Match]).collect())
}

/// Why a profile fails a selector.
pub(crate) struct Failure {
    pub detail: Detail,
    /// Whether the detail is true of only some of the profile's devices.
    pub is_example: bool,
    /// How many of the selector's clauses are true, and how close the false one came.
    pub nearness: (usize, u32),
}

impl Profiles {
    /// Why the profile of `device` fails `selector`.
    pub fn failure(&self, fleet: &Fleet, device: usize, selector: &Selector) -> Failure {
        let (first, last) = self.of(device).examples;
        let explanation = self.explain(fleet, first, selector);
        let is_example = last != first && self.explain(fleet, last, selector) != explanation;
        let (clause, message, help, nearness) = match explanation {
            Some(Explanation::Miss(miss)) => (Some(miss.clause), miss.reason, miss.help, (miss.passed, miss.closeness)),
            Some(Explanation::Error(error)) => (None, error.message, error.help, (0, 0)),
            _ => (None, UNEXPLAINED.into(), None, (0, 0)),
        };
        Failure { detail: Detail { clause, message, help }, is_example, nearness }
    }

    /// Words take several more evaluations, so they have a budget too. None once that is spent.
    pub fn explain(&self, fleet: &Fleet, device: usize, selector: &Selector) -> Option<Explanation> {
        let (left, device) = (self.budget_for_words.get(), fleet.view(device));
        (left > 0).then(|| {
            self.budget_for_words.set(left.saturating_sub(selector.evaluate(&device).cost));
            selector.explain(&device)
        })
    }
}

fn share_examples(profiles: &mut [Profile], alike: &Partition) {
    let kin = |profile: &Profile| (alike.group(profile.first), profile.judgements.clone());
    let mut examples = BTreeMap::new();
    for profile in &*profiles {
        let (_, last) = examples.entry(kin(profile)).or_insert(profile.examples);
        *last = profile.examples.1.max(*last);
    }
    profiles.iter_mut().for_each(|profile| profile.examples = examples[&kin(profile)]);
}

fn keys_read<'a>(fleet: &'a Fleet, selector: &'a Selector) -> impl Iterator<Item = &'a Key> {
    let reads = selector.reads();
    let (all, named) = if reads.anything { (usize::MAX, &[][..]) } else { (0, &reads.keys[..]) };
    fleet.columns.by_key.keys().take(all).chain(named)
}

struct Judge<'a> {
    fleet: &'a Fleet,
    /// One device for each combination of everything that is read.
    samples: &'a [usize],
    /// For each expression, its result on each sample that it has had to run on.
    results: BTreeMap<&'a str, Vec<Option<Result<bool, RuntimeError>>>>,
    budget: u64,
}

impl<'a> Judge<'a> {
    fn list(&mut self, selectors: &'a [Rc<Selector>]) -> Result<Vec<Judgement>, TooCostly> {
        let mut judgements = vec![Judgement::Match; self.samples.len()];
        for (index, selector) in selectors.iter().enumerate() {
            let mut results = self.results.remove(selector.source()).unwrap_or_else(|| vec![None; self.samples.len()]);
            let open = |&sample: &usize| judgements[sample] == Judgement::Match;
            let open: Vec<_> = (0..self.samples.len()).filter(open).collect();
            self.spend(1 + (self.samples.len() / CELLS_PER_UNIT) as u64)?;
            if open.iter().any(|&sample| results[sample].is_none()) {
                self.run(selector, &open, &mut results)?;
            }
            for sample in open {
                match results[sample] {
                    Some(Ok(false)) => judgements[sample] = Judgement::Miss(index),
                    Some(Err(_)) => judgements[sample] = Judgement::Error(index),
                    _ => {}
                }
            }
            self.results.insert(selector.source(), results);
        }
        Ok(judgements)
    }

    fn run(
        &mut self,
        selector: &Selector,
        samples: &[usize],
        results: &mut [Option<Result<bool, RuntimeError>>],
    ) -> Result<(), TooCostly> {
        let fleet = self.fleet;
        let columns: Vec<_> = keys_read(fleet, selector).filter_map(|key| fleet.columns.by_key.get(key)).collect();
        self.spend((columns.iter().map(|column| column.len()).sum::<usize>() / CELLS_PER_UNIT) as u64)?;
        // Sorting the fleet again would take longer than running the selector on a few samples.
        let alike = (samples.len() * CELLS_PER_UNIT * CELLS_PER_UNIT > fleet.devices.len())
            .then(|| fleet.by_driver.clone().split(columns));
        let mut known = vec![None; alike.as_ref().map_or(self.samples.len(), |alike| alike.bound)];
        for &sample in samples {
            let device = self.samples[sample];
            let result = &mut known[alike.as_ref().map_or(sample, |alike| alike.group(device))];
            if result.is_none() {
                let evaluation = selector.evaluate(&fleet.view(device));
                self.spend(evaluation.cost)?;
                *result = Some(evaluation.result);
            }
            results[sample] = *result;
        }
        Ok(())
    }

    fn spend(&mut self, cost: u64) -> Result<(), TooCostly> {
        self.budget = self.budget.checked_sub(cost).ok_or(TooCostly)?;
        Ok(())
    }
}
