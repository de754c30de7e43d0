//! Whether the counters leave room for what the requests still want.
//!
//! Devices that draw on the same counters, such as the partitions of one GPU, form a unit. A unit can serve only a few
//! mixes of requests, and those are listed once for all units in the same state. [`Packing`] then looks for one mix of
//! each unit that together cover the requests. Like all pruning, it may say yes wrongly, and never says no wrongly.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use petgraph::unionfind::UnionFind;

use super::packing::{Mix, Packing, maximal};
use super::prune::Want;
use super::state::State;
use super::{Amount, Budget, Exhausted};

/// A unit with more ways to be used than this is taken to serve all that each request could get of it alone.
const MOST_WAYS: usize = 30_000;

pub(super) struct Partitions {
    units: Vec<Unit>,
    unit_of_supply: Vec<Option<usize>>,
    mixes: BTreeMap<Choices, Rc<[Mix]>>,
    packing: Packing,
}

struct Unit {
    sets: Vec<usize>,
    supplies: Vec<usize>,
}

/// Wants that can use the same devices.
#[derive(PartialEq)]
struct Class {
    is_usable: Vec<bool>,
    /// The `distinctAttribute` constraints on it.
    distinct: Vec<usize>,
}

/// The wants, with equal ones added up.
#[derive(Default)]
struct Demand {
    classes: Vec<Class>,
    /// The devices of each class that may be on any unit.
    loose: Mix,
    /// Devices that a `matchAttribute` keeps on one unit, and how many such bundles there are.
    bundles: BTreeMap<Mix, u32>,
}

/// All that a unit's mixes depend on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Choices {
    left: Vec<Amount>,
    offers: Vec<Offer>,
    /// Some classes, and the most devices that they can have of the unit together.
    limits: Vec<(Vec<usize>, u32)>,
    /// The most that each class can use.
    most: Mix,
}

/// A supply that some class can use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    /// Positions in [`Choices::left`], with the amounts.
    draws: Vec<(usize, Amount)>,
    classes: Vec<usize>,
    /// How many devices it has. None for one device that may serve all its classes at once.
    devices: Option<u64>,
}

impl Partitions {
    pub fn new(state: &State) -> Self {
        let sets = state.problem.counter_sets.len();
        let mut linked = UnionFind::new(sets);
        for pair in (0..state.supplies.len()).flat_map(|supply| state.draws(supply).windows(2)) {
            linked.union(pair[0].set, pair[1].set);
        }
        let mut units: Vec<_> = (0..sets).map(|_| Unit { sets: Vec::new(), supplies: Vec::new() }).collect();
        (0..sets).for_each(|set| units[linked.find(set)].sets.push(set));
        let unit_of_supply = (0..state.supplies.len()).map(|supply| {
            let unit = linked.find(state.draws(supply).first()?.set);
            units[unit].supplies.push(supply);
            Some(unit)
        });
        Self { unit_of_supply: unit_of_supply.collect(), units, mixes: BTreeMap::new(), packing: Packing::default() }
    }

    pub fn may_serve(&mut self, state: &State, wants: &[Want], budget: &mut Budget) -> Result<bool, Exhausted> {
        if self.units.is_empty() {
            return Ok(true);
        }
        let demand = self.demand(state, wants);
        let total = demand.total();
        if total.iter().sum::<u32>() <= 1 {
            return Ok(true);
        }
        let mut units = Vec::new();
        for unit in self.units.iter().filter(|unit| !unit.supplies.is_empty()) {
            let choices = Choices::new(state, unit, &demand.classes, &total);
            let mixes = match self.mixes.get(&choices) {
                Some(mixes) => mixes.clone(),
                None => {
                    let mixes = choices.mixes(budget)?;
                    self.mixes.entry(choices).or_insert(mixes.into()).clone()
                }
            };
            units.push(demand.spread(&mixes, budget)?);
        }
        let need: Mix = demand.loose.iter().chain(demand.bundles.values()).copied().collect();
        self.packing.covers(units, &need, || demand.sizes(state), budget)
    }

    fn demand(&self, state: &State, wants: &[Want]) -> Demand {
        let mut demand = Demand::default();
        let mut bundles: BTreeMap<Option<usize>, Vec<(usize, u32)>> = BTreeMap::new();
        let mut is_local = BTreeMap::new();
        for Want { need, constraints, .. } in wants {
            let supplies = || need.draws.iter().zip(&self.unit_of_supply);
            let elsewhere: u64 = supplies().filter(|(_, unit)| unit.is_none()).map(|(draw, _)| draw).sum();
            let count = u16::try_from(need.count.saturating_sub(elsewhere)).unwrap_or(u16::MAX);
            if count == 0 {
                continue;
            }
            let (distinct, matching): (Vec<_>, Vec<_>) =
                constraints.iter().partition(|&&constraint| state.problem.constraints[constraint].distinct);
            let is_usable = supplies().map(|(&draw, unit)| draw > 0 && unit.is_some()).collect();
            let class = Class { is_usable, distinct };
            let class = demand.classes.iter().position(|other| *other == class).unwrap_or_else(|| {
                demand.classes.push(class);
                demand.classes.len() - 1
            });
            let mut matching = matching.into_iter();
            let bundle = matching.find(|&it| *is_local.entry(it).or_insert_with(|| self.names_units(state, it)));
            bundles.entry(bundle).or_default().push((class, count.into()));
        }
        demand.loose = vec![0; demand.classes.len()];
        for (constraint, members) in bundles {
            let mut mix = vec![0; demand.classes.len()];
            let is_bundle = constraint.is_some() && members.iter().map(|(_, count)| count).sum::<u32>() > 1;
            let counts = if is_bundle { &mut mix } else { &mut demand.loose };
            members.into_iter().for_each(|(class, count)| counts[class] += count);
            if is_bundle {
                *demand.bundles.entry(mix).or_default() += 1;
            }
        }
        demand
    }

    /// Whether no two units have a value of the constraint's attribute in common, as with `parentUUID`.
    fn names_units(&self, state: &State, constraint: usize) -> bool {
        let mut units = BTreeMap::new();
        state.supplies.iter().zip(&self.unit_of_supply).filter(|(_, unit)| unit.is_some()).all(|(supply, unit)| {
            let values = &state.problem.constraints[constraint].values[supply.kind];
            values.iter().all(|value| *units.entry(value).or_insert(unit) == unit)
        })
    }
}

impl Demand {
    fn total(&self) -> Mix {
        let bundled = |class: usize| self.bundles.iter().map(move |(mix, count)| mix[class] * count).sum::<u32>();
        self.loose.iter().enumerate().map(|(class, loose)| loose + bundled(class)).collect()
    }

    /// Turns mixes of classes into mixes of loose devices and bundles.
    fn spread(&self, mixes: &[Mix], budget: &mut Budget) -> Result<Vec<Mix>, Exhausted> {
        let mut spread = mixes.to_vec();
        for (bundle, &count) in &self.bundles {
            for mut mix in std::mem::take(&mut spread) {
                mix.push(0);
                spread.push(mix.clone());
                while mix.last() < Some(&count) && mix.iter().zip(bundle).all(|(has, takes)| has >= takes) {
                    mix.iter_mut().zip(bundle).for_each(|(has, takes)| *has -= takes);
                    mix.last_mut().into_iter().for_each(|bundles| *bundles += 1);
                    spread.push(mix.clone());
                }
            }
            budget.spend(spread.len())?;
        }
        if self.bundles.is_empty() {
            return Ok(spread);
        }
        spread
            .iter_mut()
            .for_each(|mix| mix.iter_mut().zip(&self.loose).for_each(|(has, &most)| *has = most.min(*has)));
        maximal(spread, budget)
    }

    /// Ways to say how large each class and each bundle is: by each counter, and by how many counters it draws on.
    fn sizes(&self, state: &State) -> Vec<Vec<f64>> {
        let least = |measure: &dyn Fn(&[Amount]) -> f64| {
            let of_class = |class: &Class| {
                let usable = (0..class.is_usable.len()).filter(|&supply| class.is_usable[supply]);
                let sizes = usable.map(|supply| state.draws(supply).iter().map(|draw| measure(&draw.amounts)).sum());
                sizes.reduce(f64::min).unwrap_or(0.0)
            };
            let classes: Vec<f64> = self.classes.iter().map(of_class).collect();
            let of_bundle = |mix: &Mix| mix.iter().zip(&classes).map(|(&count, size)| f64::from(count) * size).sum();
            classes.iter().copied().chain(self.bundles.keys().map(of_bundle)).collect()
        };
        let counters = state.usage.counter_sets.iter().map(|set| set.left.len()).max().unwrap_or(0);
        let by_counter = (0..counters).map(|at| least(&|amounts| amounts.get(at).map_or(0.0, |&it| it as f64)));
        by_counter.chain([least(&|amounts| amounts.iter().filter(|&&amount| amount > 0).count() as f64)]).collect()
    }
}

impl Choices {
    fn new(state: &State, unit: &Unit, classes: &[Class], total: &Mix) -> Self {
        let (mut left, mut starts) = (Vec::new(), BTreeMap::new());
        for &set in &unit.sets {
            starts.insert(set, left.len());
            left.extend(&state.usage.counter_sets[set].left);
        }
        let (mut offers, mut most) = (Vec::new(), vec![0u32; classes.len()]);
        for &supply in &unit.supplies {
            let users: Vec<_> = (0..classes.len()).filter(|&class| classes[class].is_usable[supply]).collect();
            if users.is_empty() {
                continue;
            }
            let devices = (!state.supplies[supply].is_reusable).then(|| state.untaken(supply));
            for &class in &users {
                let more = devices.map_or(u64::MAX, |devices| devices + u64::from(most[class]));
                most[class] = more.min(total[class].into()) as u32;
            }
            let draws = state.draws(supply).iter().flat_map(|it| (starts[&it.set]..).zip(it.amounts.iter().copied()));
            offers.push(Offer { draws: draws.filter(|&(_, amount)| amount != 0).collect(), classes: users, devices });
        }
        let limit = |constraint: usize| {
            let covered: Vec<_> = (0..classes.len()).filter(|&it| classes[it].distinct.contains(&constraint)).collect();
            let values = &state.problem.constraints[constraint].values;
            let values = unit.supplies.iter().flat_map(|&supply| &values[state.supplies[supply].kind]);
            (covered, values.collect::<BTreeSet<_>>().len() as u32)
        };
        let distinct: BTreeSet<_> = classes.iter().flat_map(|class| class.distinct.iter().copied()).collect();
        // A reusable device counts for all that its classes want, which a limit would wrongly refuse.
        let is_exact = offers.iter().all(|offer| offer.devices.is_some());
        Self { left, limits: distinct.into_iter().filter(|_| is_exact).map(limit).collect(), offers, most }
    }

    /// The mixes that the unit can serve and that no other exceeds.
    fn mixes(&self, budget: &mut Budget) -> Result<Vec<Mix>, Exhausted> {
        let mut walk = Walk { left: self.left.clone(), mix: vec![0; self.most.len()], found: BTreeSet::new(), ways: 0 };
        walk.extend(self, (0, 0), 0);
        budget.spend(walk.ways)?;
        if walk.ways > MOST_WAYS || walk.found.contains(&self.most) {
            return Ok(vec![self.most.clone()]);
        }
        maximal(walk.found.into_iter().collect(), budget)
    }
}

/// A walk over the ways to use one unit.
struct Walk {
    left: Vec<Amount>,
    mix: Mix,
    found: BTreeSet<Mix>,
    ways: usize,
}

impl Walk {
    /// Adds one more device in each way, from an offer and one of its classes on. `used` of that offer are taken.
    fn extend(&mut self, choices: &Choices, from: (usize, usize), used: u64) {
        self.ways += 1;
        if !self.found.contains(&self.mix) {
            self.found.insert(self.mix.clone());
        }
        for (index, offer) in choices.offers.iter().enumerate().skip(from.0) {
            let (first_class, used) = if index == from.0 { (from.1, used) } else { (0, 0) };
            if self.ways > MOST_WAYS
                || used >= offer.devices.unwrap_or(1)
                || offer.draws.iter().any(|&(counter, amount)| amount > self.left[counter])
            {
                continue;
            }
            self.adjust(offer, Amount::wrapping_sub);
            if offer.devices.is_none() {
                let before = self.mix.clone();
                offer.classes.iter().for_each(|&class| self.mix[class] = choices.most[class]);
                if self.mix != before {
                    self.extend(choices, (index + 1, 0), 0);
                }
                self.mix = before;
            } else {
                for (at, &class) in offer.classes.iter().enumerate().skip(first_class) {
                    self.mix[class] += 1;
                    if self.is_within(choices, class) {
                        self.extend(choices, (index, at), used + 1);
                    }
                    self.mix[class] -= 1;
                }
            }
            self.adjust(offer, Amount::wrapping_add);
        }
    }

    fn is_within(&self, choices: &Choices, class: usize) -> bool {
        let together = |classes: &[usize]| classes.iter().map(|&class| self.mix[class]).sum::<u32>();
        self.mix[class] <= choices.most[class]
            && choices.limits.iter().all(|(classes, most)| together(classes) <= *most)
    }

    fn adjust(&mut self, offer: &Offer, adjust: fn(Amount, Amount) -> Amount) {
        offer.draws.iter().for_each(|&(counter, amount)| self.left[counter] = adjust(self.left[counter], amount));
    }
}
