//! What the solver is given for one site.

use berth_cel::Attribute;

use super::site::{Site, Slot};
use super::trial::{Candidate, Standing, Trial};
use crate::allocation::fleet::Flaw;
use crate::allocation::solver::{Ask, Constraint, Count, Draw, Fit, Kind, Problem, numbered};

impl Trial<'_> {
    /// The slots for which `is_excluded` holds count as held.
    pub(super) fn problem(&self, site: &Site, is_excluded: &dyn Fn(&Slot) -> bool) -> Problem {
        let mut problem = Problem { repeats_shared: self.fleet.release.repeats_shared_devices(), ..Problem::default() };
        let mut starts = Vec::new();
        for scope in 0..site.scopes.len() {
            starts.push(problem.counter_sets.len());
            problem.counter_sets.extend(site.counter_sets(scope));
        }
        let kind = |slot: &Slot| {
            let shared = self.fleet.traits(slot.device).shared.then(|| site.capacity_left(slot.device));
            let unpaid = slot.draws.filter(|_| shared.is_none() || !site.is_in_use(slot.device));
            let draws = unpaid.into_iter().flat_map(|(scope, draws)| {
                let start = starts[scope];
                self.fleet.draws[draws as usize].iter().map(move |it| Draw { set: start + it.set, ..it.clone() })
            });
            Kind { count: 1, draws: draws.collect(), shared }
        };
        problem.kinds = site.slots.iter().map(kind).collect();

        let ask = |option: &Candidate| Ask {
            claim: option.claim,
            count: option.alternative.count,
            fits: site.slots.iter().map(|slot| self.fit(option, slot, is_excluded(slot))).collect(),
            constraints: option.alternative.constraints.clone(),
            limited: true,
            admin_access: option.alternative.admin_access,
            derived: Vec::new(),
        };
        let mut asks: Vec<_> = self.options.iter().map(ask).collect();
        for (index, rule) in self.rules.iter().enumerate() {
            // Published and derived values are numbered together, since they are compared with each other.
            let deriving: Vec<_> =
                (0..asks.len()).filter(|&at| self.options[at].derivation_of(&rule.key).is_some()).collect();
            let viewers = deriving.iter().map(|&at| Some(&self.options[at])).chain([None]);
            let attributes = viewers.flat_map(|it| site.slots.iter().map(move |slot| self.attribute(it, index, slot)));
            let mut values = numbered(attributes.map(|attribute| attribute.into_iter().flat_map(Attribute::values)));
            deriving.iter().for_each(|&at| asks[at].derived.push((index, values.drain(..site.slots.len()).collect())));
            problem.constraints.push(Constraint { distinct: rule.distinct, values });
        }
        let mut asks = asks.into_iter();
        problem.requests = self.requests.iter().map(|options| asks.by_ref().take(options.len()).collect()).collect();
        problem
    }

    fn fit(&self, option: &Candidate, slot: &Slot, is_excluded: bool) -> Fit {
        let wants_all = option.alternative.count == Count::All;
        let is_held = slot.is_held && !option.alternative.admin_access;
        match &option.standings[slot.profile as usize] {
            // Only a request for all devices runs its selectors on those that are in use.
            Standing::Error(_) if wants_all || !is_held => Fit::Error,
            Standing::Flawed(flaw) => {
                let stops = matches!(**flaw, Flaw::Invalid(_)) && !self.fleet.release.checks_whole_pools();
                if wants_all || stops { Fit::Error } else { Fit::No }
            }
            _ if slot.is_foreign => Fit::No,
            Standing::DerivationError(_) if wants_all || !is_held => Fit::Error,
            Standing::Match(amounts) if !is_held && !is_excluded => Fit::Yes(amounts.clone()),
            standing if wants_all && standing.matches() => Fit::Barred,
            _ => Fit::No,
        }
    }
}
