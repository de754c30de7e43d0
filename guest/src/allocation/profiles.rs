//! Runs selectors over a fleet, once for each distinct combination of what they read.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use berth_cel::{Attribute, Derivation, Explanation, Key, Reads, RuntimeError, Selector};

use super::Detail;
use super::fleet::Fleet;
use super::interner::{Interner, Map};
use crate::types::Finding;

/// The cost that one pod's selectors may run up, in Kubernetes' units. One evaluation may cost 1,000,000.
const BUDGET: u64 = 10_000_000;
const BUDGET_PER_DEVICE: u64 = 1000;
/// Looking up this many properties takes about as long as one unit of cost.
const CELLS_PER_UNIT: usize = 16;

pub(crate) const UNEXPLAINED: &str = "the selector costs too much to say more";

/// What a list of selectors makes of a device. The number is that of the selector that stopped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Judgement {
    Match,
    Miss(usize),
    Error(usize),
}

/// Devices that have the same traits, get the same judgements, and differ in nothing that is worth reporting.
pub(crate) struct Profile {
    pub first: usize,
    /// Its first and last device that was judged. They differ at most in attributes like `uuid`.
    examples: (usize, usize),
    /// One for each list of selectors.
    pub judgements: Vec<Judgement>,
    /// One for each derivation. None where no list matches, or it raises an error.
    pub derived: Vec<Option<Attribute>>,
}

pub(crate) struct Profiles {
    pub all: Vec<Profile>,
    /// A position in `all` for each model, or if `tells_devices_apart`, for each device.
    numbers: Vec<u32>,
    /// Whether an attribute like `uuid` is read, so that devices of one model may have different profiles.
    pub tells_devices_apart: bool,
    budget_for_words: Cell<u64>,
}

/// The selectors cost more than one pod may spend.
pub(crate) struct TooCostly;

impl Profiles {
    /// Judges every device by each list of selectors, and also keeps apart those that differ in one of `keys`, unless
    /// that is an attribute like `uuid`.
    pub fn new<'a>(
        fleet: &'a Fleet,
        lists: &'a [Vec<Rc<Selector>>],
        derivations: &[Rc<Derivation>],
        keys: impl IntoIterator<Item = &'a Key>,
    ) -> Result<Self, TooCostly> {
        let properties = &fleet.properties;
        let reads = lists.iter().flatten().map(|it| it.reads()).chain(derivations.iter().map(|it| it.reads()));
        let mut columns: BTreeSet<_> = reads.flat_map(|reads| columns_read(fleet, reads)).collect();
        let tells_devices_apart = columns.iter().any(|&column| properties.is_identity(column));
        columns.extend(keys.into_iter().filter_map(|key| properties.by_key.get(key)));
        let columns: Vec<_> = columns.into_iter().filter(|&column| !properties.is_identity(column)).collect();

        let samples = if tells_devices_apart { (0..fleet.devices.len()).collect() } else { fleet.models.clone() };
        let budget = BUDGET + BUDGET_PER_DEVICE * fleet.devices.len() as u64;
        let mut judge = Judge { fleet, samples: &samples, results: Map::default(), budget };
        let judged: Vec<_> = lists.iter().map(|list| judge.list(list)).collect::<Result<_, _>>()?;

        let (mut all, mut known) = (Vec::<Profile>::new(), Interner::default());
        let (mut alike, mut of_model) = (Interner::<Vec<u32>>::default(), vec![None; fleet.models.len()]);
        let mut numbers = Vec::with_capacity(samples.len());
        for (sample, &device) in samples.iter().enumerate() {
            let looks = *of_model[fleet.devices[device].model as usize].get_or_insert_with(|| {
                let mut key = Vec::new();
                fleet.describe(device, &columns, &mut key);
                key.push(fleet.devices[device].traits as u32);
                // What a request takes of a shared device depends on all its capacities.
                key.extend(
                    fleet.devices[device]
                        .properties
                        .iter()
                        .filter(|&&it| fleet.traits(device).shared && properties[it].capacity.is_some()),
                );
                alike.number(key)
            });
            let judgements: Vec<_> = judged.iter().map(|list| list[sample]).collect();
            let derived = judge.derive(derivations, device, judgements.contains(&Judgement::Match))?;
            let number = known.number((looks, judgements, derived));
            if number as usize == all.len() {
                let (_, judgements, derived) = known[number].clone();
                all.push(Profile { first: device, examples: (device, device), judgements, derived });
            }
            all[number as usize].examples.1 = device;
            numbers.push(number);
        }
        Ok(Self { all, numbers, tells_devices_apart, budget_for_words: Cell::new(BUDGET / 4) })
    }

    pub fn number(&self, fleet: &Fleet, device: usize) -> u32 {
        self.numbers[if self.tells_devices_apart { device } else { fleet.devices[device].model as usize }]
    }

    pub fn of(&self, fleet: &Fleet, device: usize) -> &Profile {
        &self.all[self.number(fleet, device) as usize]
    }
}

/// For each device, whether it passes all of `selectors`.
pub(crate) fn selected(fleet: &Fleet, selectors: Vec<Rc<Selector>>) -> Result<Vec<bool>, TooCostly> {
    let profiles = Profiles::new(fleet, &[selectors], &[], [])?;
    Ok((0..fleet.devices.len()).map(|device| profiles.of(fleet, device).judgements == [Judgement::Match]).collect())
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
        let (first, last) = self.of(fleet, device).examples;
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

fn columns_read(fleet: &Fleet, reads: &Reads) -> Vec<usize> {
    let by_key = &fleet.properties.by_key;
    match reads.anything {
        true => by_key.values().copied().collect(),
        false => reads.keys.iter().filter_map(|key| by_key.get(key).copied()).collect(),
    }
}

impl Fleet {
    /// Writes all that an expression which reads `columns` can see of a device.
    fn describe(&self, device: usize, columns: &[usize], key: &mut Vec<u32>) {
        let own = &self.devices[device];
        key.clear();
        key.extend([self.slices[own.slice].driver_number, self.traits(device).shared.into()]);
        key.extend(columns.iter().map(|&column| self.properties.of(own, column).unwrap_or(u32::MAX)));
    }
}

struct Judge<'a> {
    fleet: &'a Fleet,
    samples: &'a [usize],
    /// For each expression, its result on each distinct device that it has had to run on.
    results: Map<&'a str, Map<Vec<u32>, Result<bool, RuntimeError>>>,
    budget: u64,
}

impl<'a> Judge<'a> {
    fn list(&mut self, selectors: &'a [Rc<Selector>]) -> Result<Vec<Judgement>, TooCostly> {
        let (mut judgements, mut key) = (vec![Judgement::Match; self.samples.len()], Vec::new());
        for (index, selector) in selectors.iter().enumerate() {
            let columns = columns_read(self.fleet, selector.reads());
            self.spend(1 + (self.samples.len() * (1 + columns.len()) / CELLS_PER_UNIT) as u64)?;
            let mut results = self.results.remove(selector.source()).unwrap_or_default();
            for (judgement, &device) in judgements.iter_mut().zip(self.samples).filter(|it| *it.0 == Judgement::Match) {
                self.fleet.describe(device, &columns, &mut key);
                let result = match results.get(&key) {
                    Some(&result) => result,
                    None => {
                        let evaluation = selector.evaluate(&self.fleet.view(device));
                        self.spend(evaluation.cost)?;
                        *results.entry(key.clone()).or_insert(evaluation.result)
                    }
                };
                match result {
                    Ok(true) => {}
                    Ok(false) => *judgement = Judgement::Miss(index),
                    Err(_) => *judgement = Judgement::Error(index),
                }
            }
            self.results.insert(selector.source(), results);
        }
        Ok(judgements)
    }

    fn derive(
        &mut self,
        all: &[Rc<Derivation>],
        device: usize,
        is_wanted: bool,
    ) -> Result<Vec<Option<Attribute>>, TooCostly> {
        let derive = |derivation: &Rc<Derivation>| {
            let Some(derived) = is_wanted.then(|| derivation.evaluate(&self.fleet.view(device))) else {
                return Ok(None);
            };
            self.spend(derived.cost).map(|()| derived.result.ok())
        };
        all.iter().map(derive).collect()
    }

    fn spend(&mut self, cost: u64) -> Result<(), TooCostly> {
        self.budget = self.budget.checked_sub(cost).ok_or(TooCostly)?;
        Ok(())
    }
}

/// The finding for selectors that cost too much, with a cheaper form of one if there is any.
pub(crate) fn too_costly<'a>(selectors: impl IntoIterator<Item = &'a Rc<Selector>>) -> Finding {
    let error = Finding::error("out-of-budget", "the selectors cost too much to run on this many devices");
    let advice = selectors.into_iter().find_map(|selector| selector.cheaper_form());
    Finding { help: advice.map(|it| format!("{}; {}", it.message, it.help.unwrap_or_default())), ..error }
}
