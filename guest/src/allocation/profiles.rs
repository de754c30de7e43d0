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

const MOST_REMEMBERED: usize = 512;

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
    /// A position in `all` for each model.
    of_model: Vec<u32>,
    /// The same for each device. Empty unless an attribute like `uuid` sets some apart from their model.
    of_device: Vec<u32>,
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
        let reads_identity = columns.iter().any(|&column| properties.is_identity(column));
        columns.extend(keys.into_iter().filter_map(|key| properties.by_key.get(key)));
        let columns: Vec<_> = columns.into_iter().filter(|&column| !properties.is_identity(column)).collect();

        let samples = if reads_identity { (0..fleet.devices.len()).collect() } else { fleet.models.clone() };
        let budget = BUDGET + BUDGET_PER_DEVICE * fleet.devices.len() as u64;
        let mut judge = Judge { fleet, samples: &samples, results: Map::default(), budget };
        let judged: Vec<_> = lists.iter().map(|list| judge.list(list)).collect::<Result<_, _>>()?;

        let (mut all, mut known, mut alike) = (Vec::<Profile>::new(), Interner::default(), Interner::default());
        // For each model, its first sample and that one's profile.
        let mut firsts: Vec<(usize, u32)> = Vec::new();
        let mut of_device = Vec::with_capacity(samples.len());
        for (sample, &device) in samples.iter().enumerate() {
            let is_usual =
                |(first, _): &&(usize, u32)| derivations.is_empty() && judged.iter().all(|it| it[sample] == it[*first]);
            let model = fleet.devices[device].model as usize;
            let number = match firsts.get(model).filter(is_usual) {
                Some(&(_, number)) => number,
                None => {
                    let judgements: Vec<_> = judged.iter().map(|list| list[sample]).collect();
                    let derived = judge.derive(derivations, device, judgements.contains(&Judgement::Match))?;
                    known.number((alike.number(fleet.looks(device, &columns)), judgements, derived))
                }
            };
            if number as usize == all.len() {
                let (_, judgements, derived) = known[number].clone();
                all.push(Profile { first: device, examples: (device, device), judgements, derived });
            }
            // Models are numbered in the order of their first devices.
            firsts.extend((model == firsts.len()).then_some((sample, number)));
            all[number as usize].examples.1 = device;
            of_device.push(number);
        }
        let of_model: Vec<_> = firsts.into_iter().map(|(_, number)| number).collect();
        if samples.iter().zip(&of_device).all(|(&device, &own)| of_model[fleet.devices[device].model as usize] == own) {
            of_device = Vec::new();
        }
        Ok(Self { all, of_model, of_device, budget_for_words: Cell::new(BUDGET / 4) })
    }

    pub fn number(&self, fleet: &Fleet, device: usize) -> u32 {
        self.of_device.get(device).copied().unwrap_or_else(|| self.of_model[fleet.devices[device].model as usize])
    }

    /// Whether a node has a device that is judged otherwise than the first of its model.
    pub fn sets_apart(&self, fleet: &Fleet, node: usize) -> bool {
        let mut devices = fleet.nodes[node].spans.iter().flat_map(|(devices, _)| devices.clone());
        !self.of_device.is_empty()
            && devices.any(|it| self.of_device[it] != self.of_model[fleet.devices[it].model as usize])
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
    /// All that sets a device's profile apart besides its judgements.
    fn looks(&self, device: usize, columns: &[usize]) -> Vec<u32> {
        let (own, mut key) = (&self.devices[device], Vec::new());
        self.describe(device, columns, &mut key);
        key.push(own.traits as u32);
        // What a request takes of a shared device depends on all its capacities.
        key.extend(
            own.properties.iter().filter(|&&it| self.traits(device).shared && self.properties[it].capacity.is_some()),
        );
        key
    }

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
    /// For each expression, its result on each sample that it has had to run on.
    results: Map<&'a str, Vec<Option<Result<bool, RuntimeError>>>>,
    budget: u64,
}

impl<'a> Judge<'a> {
    fn list(&mut self, selectors: &'a [Rc<Selector>]) -> Result<Vec<Judgement>, TooCostly> {
        let mut judgements = vec![Judgement::Match; self.samples.len()];
        for (index, selector) in selectors.iter().enumerate() {
            self.spend(1 + (self.samples.len() / CELLS_PER_UNIT) as u64)?;
            let mut results = self.results.remove(selector.source()).unwrap_or_else(|| vec![None; self.samples.len()]);
            self.run(selector, &judgements, &mut results)?;
            for (judgement, result) in judgements.iter_mut().zip(&results).filter(|it| *it.0 == Judgement::Match) {
                match result {
                    Some(Ok(false)) => *judgement = Judgement::Miss(index),
                    Some(Err(_)) => *judgement = Judgement::Error(index),
                    _ => {}
                }
            }
            self.results.insert(selector.source(), results);
        }
        Ok(judgements)
    }

    /// Runs a selector on the samples that still match, once for all that it cannot tell apart.
    fn run(
        &mut self,
        selector: &Selector,
        judgements: &[Judgement],
        results: &mut [Option<Result<bool, RuntimeError>>],
    ) -> Result<(), TooCostly> {
        let (fleet, columns) = (self.fleet, columns_read(self.fleet, selector.reads()));
        let reads_identity = columns.iter().any(|&column| fleet.properties.is_identity(column));
        let (mut by_model, mut by_values, mut key) = (vec![None; fleet.models.len()], Map::default(), Vec::new());
        let open = self.samples.iter().zip(judgements).zip(results);
        for ((&device, _), result) in open.filter(|((_, it), result)| **it == Judgement::Match && result.is_none()) {
            let model = fleet.devices[device].model as usize;
            *result = by_model[model];
            if result.is_none() {
                fleet.describe(device, &columns, &mut key);
                self.spend((columns.len() / CELLS_PER_UNIT) as u64)?;
                *result = by_values.get(&key).copied();
            }
            if result.is_none() {
                let evaluation = selector.evaluate(&fleet.view(device));
                self.spend(evaluation.cost)?;
                *result = Some(evaluation.result);
                // Values that are a device's own would only fill the table.
                if by_values.len() < MOST_REMEMBERED || !reads_identity {
                    by_values.insert(key.clone(), evaluation.result);
                }
            }
            by_model[model] = result.filter(|_| !reads_identity);
        }
        Ok(())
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
