use proptest::prelude::*;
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
        let mut too_large = true;
        for (alternative, ask) in asks.iter().enumerate() {
            self.grants.push(Grant { alternative, devices: Vec::new() });
            let need = self.problem.need(ask);
            too_large &= need > 0 && (self.taken().len() as u64 + need > MAX_DEVICES || self.slot(ask, need)?);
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
        }
        for device @ (kind, _) in devices {
            let spot = Spot { request, alternative, kind };
            if self.problem.kinds[kind].shared.is_none() && self.taken().iter().any(|(_, taken)| *taken == device) {
                continue;
            }
            match &ask.fits[kind] {
                Fit::Error => return Err(Outcome::Error(spot)),
                Fit::No | Fit::Barred => continue,
                Fit::Yes(_) => {}
            }
            match ask.constraints.iter().find(|&&constraint| self.breaks(constraint, kind)) {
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

    fn breaks(&self, index: usize, kind: usize) -> bool {
        let Constraint { distinct, values } = &self.problem.constraints[index];
        let mut covered = self.taken().into_iter().filter(|(ask, _)| ask.constraints.contains(&index));
        values[kind].is_none() || covered.any(|(_, (other, _))| (values[other] == values[kind]) == *distinct)
    }

    fn is_overdrawn(&self, device: (usize, u32)) -> bool {
        self.problem.kinds[device.0].shared.iter().flatten().enumerate().any(|(capacity, &size)| {
            let uses = self.taken().into_iter().filter(|(_, taken)| *taken == device);
            let amount = |fit: &Fit| if let Fit::Yes(amounts) = fit { amounts[capacity] } else { 0 };
            uses.map(|(ask, _)| amount(&ask.fits[device.0])).sum::<Amount>() > size
        })
    }
}

fn problems() -> impl Strategy<Value = Problem> {
    use proptest::collection::vec;
    (1..=4usize, 0..=2usize, 0..3u32).prop_flat_map(|(kinds, constraints, errors)| {
        let shared = proptest::option::weighted(0.2, vec(2..6 as Amount, 2));
        let kind = (0..=2u32, shared).prop_map(|(count, shared)| Kind { count, shared });
        let fit = (0..20u32, vec(1..4 as Amount, 2)).prop_map(move |(roll, amounts)| match roll {
            _ if roll < errors => Fit::Error,
            0..7 => Fit::No,
            7 => Fit::Barred,
            _ => Fit::Yes(amounts),
        });
        let count = prop_oneof![8 => (1..=2u64).prop_map(Count::Exactly), 3 => Just(Count::All), 1 => (29..=33u64).prop_map(Count::Exactly)];
        let covering = proptest::sample::subsequence((0..constraints).collect::<Vec<_>>(), 0..=constraints);
        let ask = (count, vec(fit, kinds), covering);
        let ask = ask.prop_map(|(count, fits, constraints)| Ask { count, fits, constraints, limited: true });
        let constraint = (any::<bool>(), vec(proptest::option::weighted(0.9, 0..3u32), kinds));
        let constraint = constraint.prop_map(|(distinct, values)| Constraint { distinct, values });
        (vec(kind, kinds), vec(vec(ask, 1..=2), 0..=3), vec(constraint, constraints)).prop_map(
            |(kinds, mut requests, constraints)| {
                for (fit, kind) in requests.iter_mut().flatten().flat_map(|ask| ask.fits.iter_mut().zip(&kinds)) {
                    if let (Fit::Yes(amounts), None) = (fit, &kind.shared) {
                        amounts.clear();
                    }
                }
                Problem { kinds, requests, constraints }
            },
        )
    })
}

/// Small problems whose kinds then recur in some order, so that equal devices are not always neighbours.
fn interleaved_problems() -> impl Strategy<Value = Problem> {
    (problems(), proptest::collection::vec(0..3usize, 3..=5)).prop_map(|(mut problem, order)| {
        fn reorder<T: Clone>(items: &mut Vec<T>, order: &[usize]) {
            *items = order.iter().map(|index| items[index % items.len()].clone()).collect();
        }
        reorder(&mut problem.kinds, &order);
        problem.kinds.iter_mut().skip(1).for_each(|kind| kind.count = 1);
        problem.requests.iter_mut().flatten().for_each(|ask| reorder(&mut ask.fits, &order));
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
    Ask { count: Count::Exactly(count), fits, constraints: Vec::new(), limited: true }
}

fn singles(count: usize) -> Vec<Kind> {
    vec![Kind { count: 1, shared: None }; count]
}

fn shortfall(requests: Vec<usize>, need: u64, have: u64) -> Outcome {
    Outcome::Unallocatable(vec![Shortfall { requests, constraints: Vec::new(), need, have }])
}

#[test]
fn counts_that_cannot_be_met_take_a_few_steps_each() {
    for (counts, devices) in [(vec![11], 10), (vec![32], 31), (vec![16, 16], 31), (vec![1; 31], 30)] {
        let requests = counts.iter().map(|&count| vec![ask(count, vec![YES; devices])]).collect();
        let problem = Problem { kinds: singles(devices), requests, constraints: Vec::new() };
        let expected = shortfall((0..counts.len()).collect(), devices as u64 + 1, devices as u64);
        assert_eq!(problem.solve(&mut Budget(100)), expected);
    }
}

#[test]
fn only_the_requests_that_compete_are_blamed() {
    let (gpu, nic) = (vec![YES, Fit::No], vec![Fit::No, YES]);
    let requests = vec![vec![ask(5, gpu.clone())], vec![ask(8, nic)], vec![ask(4, gpu)]];
    let problem = Problem { kinds: vec![Kind { count: 8, shared: None }; 2], requests, constraints: Vec::new() };
    assert_eq!(problem.solve(&mut { Budget::CLAIM }), shortfall(vec![0, 2], 9, 8));
}

/// Sixteen GPUs and sixteen NICs, to be paired by PCIe root.
fn pairs(nic_root: impl Fn(u32) -> u32) -> Problem {
    let values: Vec<_> = (0..16).chain((0..16).map(nic_root)).map(Some).collect();
    let half = |nic: bool| (0..32).map(|device| if (device >= 16) == nic { YES } else { Fit::No }).collect();
    let requests =
        (0..32).map(|request| vec![Ask { constraints: vec![request / 2], ..ask(1, half(request % 2 == 1)) }]);
    let constraints = vec![Constraint { distinct: false, values }; 16];
    Problem { kinds: singles(32), requests: requests.collect(), constraints }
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
