use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Tries every device for every slot, with no shortcut. `Ok(true)` means that the claim got too large.
struct BruteForce<'a> {
    problem: &'a Problem,
    grants: Vec<Grant>,
    budget: Budget,
}

impl<'a> BruteForce<'a> {
    fn run(problem: &'a Problem) -> Option<Outcome> {
        problem.early_error().or_else(|| Self { problem, grants: Vec::new(), budget: Budget(2000) }.request().err())
    }

    fn devices(&self) -> Vec<(usize, u32)> {
        self.problem.kinds.iter().enumerate().flat_map(|(at, kind)| (0..kind.count).map(move |n| (at, n))).collect()
    }

    fn taken(&self) -> Vec<(&'a Ask, (usize, u32))> {
        let grants = self.problem.requests.iter().zip(&self.grants);
        grants
            .flat_map(|(asks, grant)| grant.devices.iter().map(|&device| (&asks[grant.alternative], device)))
            .collect()
    }

    fn request(&mut self) -> Result<bool, Outcome> {
        let Some(asks) = self.problem.requests.get(self.grants.len()) else {
            return Err(Outcome::Allocated(self.grants.clone()));
        };
        let counted = self.taken().iter().filter(|(ask, _)| ask.claim == asks[0].claim).count() as u64;
        // That a claim got too large is nothing to the claim before it.
        let mut too_large =
            self.grants.is_empty() || self.problem.claim_of(self.grants.len() - 1) == Some(asks[0].claim);
        for (alternative, ask) in asks.iter().enumerate() {
            self.grants.push(Grant { alternative, devices: Vec::new() });
            let need = self.problem.need(ask);
            too_large &= need > 0 && (counted + need > MAX_DEVICES || self.slot(ask, need)?);
            self.grants.pop();
        }
        Ok(too_large)
    }

    fn slot(&mut self, ask: &Ask, need: u64) -> Result<bool, Outcome> {
        self.budget.spend(1)?;
        let request = self.grants.len() - 1;
        let (alternative, filled) = (self.grants[request].alternative, self.grants[request].devices.len());
        if filled as u64 == need {
            return self.request();
        }
        let mut devices = self.devices();
        if ask.count == Count::All {
            devices = vec![devices.into_iter().filter(|device| ask.fits[device.0].matches()).nth(filled).unwrap()];
        } else if !self.problem.repeats_shared {
            devices.retain(|device| Some(device) > self.grants[request].devices.last());
        }
        for device @ (kind, _) in devices {
            let spot = Spot { request, alternative, kind };
            let is_in_the_way =
                |(other, taken): &(&Ask, _)| *taken == device && (!ask.admin_access || other.claim == ask.claim);
            if self.problem.kinds[kind].shared.is_none() && self.taken().iter().any(is_in_the_way) {
                continue;
            }
            match &ask.fits[kind] {
                Fit::Error => return Err(Outcome::Error(spot)),
                Fit::Yes(_) if self.has_counters_for(device) => {}
                _ => continue,
            }
            match ask.constraints.iter().find(|&&constraint| self.breaks(ask, constraint, kind)) {
                Some(&constraint) if ask.count == Count::All => return Err(Outcome::Conflict(spot, constraint)),
                Some(_) => continue,
                None => {}
            }
            self.grants[request].devices.push(device);
            let too_large = !self.is_overdrawn(device) && self.slot(ask, need)?;
            self.grants[request].devices.pop();
            if too_large {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn breaks(&self, ask: &Ask, index: usize, kind: usize) -> bool {
        let covered = self.taken().into_iter().filter(|(ask, _)| ask.constraints.contains(&index));
        let others: Vec<_> = covered.map(|(ask, (kind, _))| self.problem.values(ask, index, kind)).collect();
        let own = self.problem.values(ask, index, kind);
        let holders = |value| others.iter().filter(|other| other.contains(value)).count();
        match self.problem.constraints[index].distinct {
            true => own.is_empty() || own.iter().any(|value| holders(value) > 0),
            false => own.iter().all(|value| holders(value) < others.len()),
        }
    }

    fn has_counters_for(&self, device: (usize, u32)) -> bool {
        let mut devices: Vec<_> = self.taken().into_iter().map(|(_, device)| device).chain([device]).collect();
        devices.sort_unstable();
        devices.dedup_by(|one, other| one == other && self.problem.kinds[one.0].shared.is_some());
        self.problem.counter_sets.iter().enumerate().all(|(number, set)| {
            let draws =
                || devices.iter().flat_map(|device| &self.problem.kinds[device.0].draws).filter(|it| it.set == number);
            set.left.iter().enumerate().all(|(at, &left)| draws().map(|draw| draw.amounts[at]).sum::<Amount>() <= left)
                && (0..2).any(|group| draws().all(|draw| draw.groups.contains(&group)))
        })
    }

    fn is_overdrawn(&self, device: (usize, u32)) -> bool {
        self.problem.kinds[device.0].shared.iter().flatten().enumerate().any(|(capacity, &size)| {
            let uses = self.taken().into_iter().filter(|(_, taken)| *taken == device);
            let amount = |fit: &Fit| if let Fit::Yes(amounts) = fit { amounts[capacity] } else { 0 };
            uses.map(|(ask, _)| amount(&ask.fits[device.0])).sum::<Amount>() > size
        })
    }
}

fn kinds(sets: usize) -> impl Strategy<Value = Kind> {
    let groups = prop_oneof![8 => Just(vec![0]), 1 => Just(vec![1]), 1 => Just(vec![0, 1])];
    let draws = (subsequence((0..sets).collect::<Vec<_>>(), 0..=sets.min(2)), vec(0..3 as Amount, 2), groups);
    let draws = draws.prop_map(|(sets, amounts, groups)| {
        sets.into_iter().map(|set| Draw { set, amounts: amounts[..].into(), groups: groups[..].into() }).collect()
    });
    let shared = proptest::option::weighted(0.2, vec(2..6 as Amount, 2));
    (0..=2u32, shared, draws).prop_map(|(count, shared, draws)| Kind { count, shared, draws })
}

fn values(kinds: usize) -> impl Strategy<Value = Vec<Values>> {
    vec(prop_oneof![8 => vec(0..3u32, 1), 2 => vec(0..3u32, 0..=2)], kinds)
}

fn asks(kinds: usize, constraints: usize, errors: u32) -> impl Strategy<Value = Ask> {
    let fit = (0..20u32, vec(1..4 as Amount, 2)).prop_map(move |(roll, amounts)| match roll {
        _ if roll < errors => Fit::Error,
        0..7 => Fit::No,
        7 => Fit::Barred,
        _ => Fit::Yes(amounts),
    });
    let count = prop_oneof![8 => (1..=2u64).prop_map(Count::Exactly), 3 => Just(Count::All), 1 => (29..=33u64).prop_map(Count::Exactly)];
    let covering = subsequence((0..constraints).collect::<Vec<_>>(), 0..=constraints);
    let derived = proptest::option::weighted(0.1, values(kinds));
    (count, vec(fit, kinds), covering, prop::bool::weighted(0.1), derived).prop_map(
        |(count, fits, constraints, admin_access, derived)| {
            let derived = derived.into_iter().map(|values| (0, values.into())).collect();
            Ask { claim: 0, count, fits, constraints, limited: true, admin_access, derived }
        },
    )
}

fn problems() -> impl Strategy<Value = Problem> {
    (1..=5usize, 0..=2usize, 0..3u32, 0..=3usize).prop_flat_map(|(count, constraints, errors, sets)| {
        let constraint = (any::<bool>(), values(count)).prop_map(|(distinct, values)| Constraint { distinct, values });
        let set = vec(1..5 as Amount, 2).prop_map(|left| CounterSet { left, groups: None });
        // Each request may start a new claim.
        let requests = vec((vec(asks(count, constraints, errors), 1..=2), prop::bool::weighted(0.4)), 0..=3);
        (vec(kinds(sets), count), requests, vec(constraint, constraints), vec(set, sets), any::<bool>()).prop_map(
            |(kinds, written, constraints, counter_sets, repeats_shared)| {
                let (mut requests, mut claim) = (Vec::new(), 0);
                for (mut asks, is_new) in written {
                    claim += usize::from(is_new);
                    asks.iter_mut().for_each(|ask| ask.claim = claim);
                    for (fit, kind) in asks.iter_mut().flat_map(|ask| ask.fits.iter_mut().zip(&kinds)) {
                        if let (Fit::Yes(amounts), None) = (fit, &kind.shared) {
                            amounts.clear();
                        }
                    }
                    requests.push(asks);
                }
                Problem { kinds, requests, constraints, counter_sets, repeats_shared }
            },
        )
    })
}

/// Small problems whose kinds then recur in some order, so that equal devices are not always neighbours.
fn interleaved_problems() -> impl Strategy<Value = Problem> {
    (problems(), vec(0..3usize, 3..=5)).prop_map(|(mut problem, order)| {
        fn reorder<T: Clone>(items: &mut Vec<T>, order: &[usize]) {
            *items = order.iter().map(|index| items[index % items.len()].clone()).collect();
        }
        reorder(&mut problem.kinds, &order);
        problem.kinds.iter_mut().skip(1).for_each(|kind| kind.count = 1);
        problem.requests.iter_mut().flatten().for_each(|ask| reorder(&mut ask.fits, &order));
        problem.requests.iter_mut().flatten().for_each(|ask| ask.derived.clear());
        problem.constraints.iter_mut().for_each(|constraint| reorder(&mut constraint.values, &order));
        problem
    })
}

proptest! {
    #![proptest_config(Config { cases: 10_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..Config::default() })]

    #[test]
    fn meets_the_same_solution_or_error_as_brute_force(problem in prop_oneof![problems(), interleaved_problems()]) {
        let outcome = problem.solve(&mut { Budget::CLAIM });
        match BruteForce::run(&problem) {
            Some(Outcome::OutOfBudget) => prop_assume!(false, "too large for brute force"),
            Some(expected) => prop_assert_eq!(outcome, expected),
            None => prop_assert!(matches!(&outcome, Outcome::Unallocatable(why) if !why.is_empty()), "{outcome:?}"),
        }
    }
}

const YES: Fit = Fit::Yes(Vec::new());

fn ask(count: u64, fits: Vec<Fit>) -> Ask {
    Ask { count: Count::Exactly(count), fits, limited: true, ..Ask::default() }
}

fn singles(count: usize) -> Vec<Kind> {
    vec![Kind { count: 1, ..Kind::default() }; count]
}

fn shortfall(requests: Vec<usize>, need: u64, have: u64) -> Outcome {
    Outcome::Unallocatable(vec![Shortfall { requests, constraints: Vec::new(), need, have }])
}

#[test]
fn counts_that_cannot_be_met_take_a_few_steps_each() {
    for (counts, devices) in [(vec![11], 10), (vec![32], 31), (vec![16, 16], 31), (vec![1; 31], 30)] {
        let requests = counts.iter().map(|&count| vec![ask(count, vec![YES; devices])]).collect();
        let problem = Problem { kinds: singles(devices), requests, ..Problem::default() };
        let expected = shortfall((0..counts.len()).collect(), devices as u64 + 1, devices as u64);
        assert_eq!(problem.solve(&mut Budget(100)), expected);
    }
}

#[test]
fn only_the_requests_that_compete_are_blamed() {
    let (gpu, nic) = (vec![YES, Fit::No], vec![Fit::No, YES]);
    let requests = vec![vec![ask(5, gpu.clone())], vec![ask(8, nic)], vec![ask(4, gpu)]];
    let problem = Problem { kinds: vec![Kind { count: 8, ..Kind::default() }; 2], requests, ..Problem::default() };
    assert_eq!(problem.solve(&mut { Budget::CLAIM }), shortfall(vec![0, 2], 9, 8));
}

/// Sixteen GPUs and sixteen NICs, to be paired by PCIe root.
fn pairs(nic_root: impl Fn(u32) -> u32) -> Problem {
    let values: Vec<_> = (0..16).chain((0..16).map(nic_root)).map(|value| vec![value]).collect();
    let half = |nic: bool| (0..32).map(|device| if (device >= 16) == nic { YES } else { Fit::No }).collect();
    let requests =
        (0..32).map(|request| vec![Ask { constraints: vec![request / 2], ..ask(1, half(request % 2 == 1)) }]);
    let constraints = vec![Constraint { distinct: false, values }; 16];
    Problem { kinds: singles(32), requests: requests.collect(), constraints, ..Problem::default() }
}

#[test]
fn pairing_by_attribute_is_settled_within_the_budget() {
    assert!(matches!(pairs(|nic| 15 - nic).solve(&mut { Budget::CLAIM }), Outcome::Allocated(_)));
    assert!(matches!(pairs(|nic| nic + 1).solve(&mut { Budget::CLAIM }), Outcome::Unallocatable(_)));
}

#[test]
fn running_out_of_steps_is_not_a_miss() {
    assert_eq!(pairs(|nic| nic).solve(&mut Budget(1000)), Outcome::OutOfBudget);
}
