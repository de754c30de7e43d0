//! The claims that a pod still needs, matched against every kind of device and solved on each distinct site.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use berth_cel::{Attribute, Kind as KeyKind, Selector};

use super::site::{Released, Site, Slot};
use super::{Stop, Wanted};
use crate::allocation::claim::{Alternative, Rule, tolerates};
use crate::allocation::fleet::Flaw;
use crate::allocation::interner::Map;
use crate::allocation::profiles::{Failure, Judgement, Profile, Profiles, too_costly};
use crate::allocation::solver::{Amount, Budget, Count, Outcome, numbered};
use crate::allocation::{Choice, Fleet, Gate, Usage, Verdict};
use crate::types::Finding;
use crate::words;

/// What each further site adds to a pod's search budget.
const STEPS_PER_SITE: u64 = 20_000;
/// The same for each of the site's partitions.
const STEPS_PER_PARTITION: u64 = 20_000;

pub(crate) struct Trial<'a> {
    pub fleet: &'a Fleet,
    pub claims: Vec<Rc<Wanted>>,
    /// The alternatives of all requests, in order.
    pub options: Vec<Candidate>,
    /// For each request, its part of `options`.
    pub requests: Vec<Range<usize>>,
    /// The constraints of all claims.
    pub rules: Vec<Rule>,
    pub profiles: Profiles,
    /// For each profile, whether any alternative has to look at it.
    matters: Vec<bool>,
    /// Why nothing that is found for these claims can be trusted.
    doubt: Option<Finding>,
    /// By signature.
    solved: RefCell<Map<Vec<u32>, Rc<Solution>>>,
    budget: Cell<Budget>,
}

/// One alternative, with what it makes of each profile.
pub(crate) struct Candidate {
    pub claim: usize,
    /// Its constraints are positions in the trial's `rules`.
    pub alternative: Alternative,
    /// Its class's selectors, then its own.
    pub selectors: Vec<Rc<Selector>>,
    /// Where its derived attributes start among a profile's.
    pub first_derived: usize,
    pub standings: Vec<Standing>,
}

/// Where a device stands with one alternative, whoever has it now.
pub(crate) enum Standing {
    /// What it would take of a shared device.
    Match(Vec<Amount>),
    /// It matches, and cannot be had for this reason.
    Barred(String),
    /// Why it does not match after all, and what would.
    Unsuited(String, Option<String>),
    OtherClass,
    /// It fails the selector of this number. The words come when they are first needed.
    Miss(usize, OnceCell<Box<Failure>>),
    Error(usize),
    /// The derived attribute of this number raises an error.
    DerivationError(usize),
    Flawed(Rc<Flaw>),
}

impl Standing {
    /// Whether the device is what the alternative asks for, even if it cannot be had.
    pub fn matches(&self) -> bool {
        matches!(self, Self::Match(_) | Self::Barred(_))
    }
}

/// What the scheduler would find on all the sites with one signature.
pub(crate) struct Solution {
    /// How many others the trial had before it.
    pub number: usize,
    /// Its kinds are the site's slots.
    pub outcome: Outcome,
    /// Whether a search that was cut short could have ended in an error.
    pub may_err: bool,
    /// Why the outcome cannot be trusted.
    pub doubt: Option<Finding>,
}

impl<'a> Trial<'a> {
    pub fn new(fleet: &'a Fleet, claims: Vec<Rc<Wanted>>) -> Result<Self, Stop> {
        let (mut options, mut requests, mut rules) = (Vec::new(), Vec::new(), Vec::new());
        let (mut derivations, mut doubts) = (Vec::new(), Vec::new());
        for (claim, wanted) in claims.iter().enumerate() {
            for alternatives in &wanted.admitted.requests {
                requests.push(options.len()..options.len() + alternatives.len());
                for mut alternative in alternatives.iter().cloned() {
                    let class = fleet.classes.get(&alternative.device_class);
                    let class = class.ok_or_else(|| Stop::missing_class(fleet, wanted, &alternative))?;
                    let of_class = class.selectors.clone().map_err(|errors| Stop::new(Verdict::Rejected, errors))?;
                    let (selectors, first_derived) =
                        ([of_class, alternative.selectors.clone()].concat(), derivations.len());
                    derivations.extend(alternative.derived.iter().map(|derived| derived.expression.clone()));
                    doubts.extend(&class.doubts);
                    alternative.constraints.iter_mut().for_each(|constraint| *constraint += rules.len());
                    options.push(Candidate { claim, alternative, selectors, first_derived, standings: Vec::new() });
                }
            }
            rules.extend(wanted.admitted.constraints.iter().cloned());
            doubts.extend(&wanted.admitted.doubts);
        }

        let lists: Vec<_> = options.iter().map(|option| option.selectors.clone()).collect();
        let wants_capacity = options.iter().any(|option| !option.alternative.capacity.is_empty());
        let is_used = |key: &&berth_cel::Key| wants_capacity && key.kind == KeyKind::Capacity;
        let keys = rules.iter().map(|rule| &rule.key).chain(fleet.properties.by_key.keys().filter(is_used));
        let profiles = Profiles::new(fleet, &lists, &derivations, keys)
            .map_err(|_| Stop::new(Verdict::OutOfBudget, vec![too_costly(lists.iter().flatten())]))?;
        for (index, option) in options.iter_mut().enumerate() {
            option.standings = profiles.all.iter().map(|profile| standing(fleet, option, index, profile)).collect();
        }
        let matters = |profile| options.iter().any(|option| !matches!(option.standings[profile], Standing::OtherClass));
        let matters: Vec<_> = (0..profiles.all.len()).map(matters).collect();

        let reads = lists.iter().flatten().map(|it| it.reads()).chain(derivations.iter().map(|it| it.reads()));
        doubts.extend(reads.filter_map(|reads| fleet.properties.doubt_about(reads)));
        let has_shares =
            profiles.all.iter().zip(&matters).any(|(it, &matters)| matters && fleet.traits(it.first).shared);
        let compared = fleet.properties.unreadable.iter().filter(|(key, _)| {
            rules.iter().any(|rule| rule.key == **key)
                || key.kind == KeyKind::Capacity && (wants_capacity || has_shares)
        });
        let doubt = doubts.into_iter().chain(compared.map(|(_, doubt)| doubt)).next().cloned();
        let (solved, budget) = (RefCell::default(), Cell::new(Budget::CLAIM));
        Ok(Self { fleet, claims, options, requests, rules, profiles, matters, doubt, solved, budget })
    }

    /// The alternatives of one request.
    pub fn options_of(&self, request: usize) -> &[Candidate] {
        &self.options[self.requests[request].clone()]
    }

    pub fn standing<'b>(&self, option: &'b Candidate, device: usize) -> &'b Standing {
        &option.standings[self.profiles.number(self.fleet, device) as usize]
    }

    /// The value that a constraint sees when an alternative takes a device.
    pub fn attribute(&self, option: Option<&Candidate>, constraint: usize, slot: &Slot) -> Option<&Attribute> {
        let (key, properties) = (&self.rules[constraint].key, &self.fleet.properties);
        if let Some(position) = option.and_then(|option| option.derivation_of(key)) {
            return self.profiles.all[slot.profile as usize].derived[position].as_ref();
        }
        properties[properties.of(&self.fleet.devices[slot.device], *properties.by_key.get(key)?)?].cel.as_attribute()
    }

    /// Whether a constraint is on an attribute like `uuid`.
    pub fn is_on_identity(&self, constraint: usize) -> bool {
        let properties = &self.fleet.properties;
        properties.by_key.get(&self.rules[constraint].key).is_some_and(|&column| properties.is_identity(column))
    }

    /// Whether a constraint may tell apart nodes that have the same models and holds.
    pub fn compares_identities(&self) -> bool {
        (0..self.rules.len()).any(|rule| self.is_on_identity(rule))
    }

    pub fn site<'s>(&self, usage: &'s Usage, node: usize, released: Released<'s>) -> Site<'s>
    where
        'a: 's,
    {
        let profile = |device| Some(self.profiles.number(self.fleet, device)).filter(|&it| self.matters[it as usize]);
        let mut site = Site::new(self.fleet, usage, node, released, profile);
        let sees_held = |it: &Alternative| it.admin_access || it.count == Count::All && !it.constraints.is_empty();
        if !self.options.iter().any(|option| sees_held(&option.alternative)) {
            site.set_held_aside();
        }
        site
    }

    pub fn solve(&self, site: &Site) -> Rc<Solution> {
        let mut signature = site.signature();
        // A profile settles every other attribute. Of one like `uuid`, only which devices agree on it matters.
        for constraint in (0..self.rules.len()).filter(|&constraint| self.is_on_identity(constraint)) {
            let attributes = site.slots.iter().map(|slot| self.attribute(None, constraint, slot));
            let derived = self.options.iter().filter(|it| it.derivation_of(&self.rules[constraint].key).is_some());
            let derived =
                derived.flat_map(|it| site.slots.iter().map(move |slot| self.attribute(Some(it), constraint, slot)));
            let values = numbered(attributes.chain(derived).map(|it| it.into_iter().flat_map(Attribute::values)));
            signature.extend(values.into_iter().flat_map(|values| values.into_iter().chain([u32::MAX])));
        }
        let mut solved = self.solved.borrow_mut();
        let number = solved.len();
        solved.entry(signature).or_insert_with(|| Rc::new(self.solve_anew(site, number))).clone()
    }

    fn solve_anew(&self, site: &Site, number: usize) -> Solution {
        let partitions = site.slots.iter().filter(|slot| slot.draws.is_some()).count() as u64;
        let mut budget = self.budget.get().plus(STEPS_PER_SITE + STEPS_PER_PARTITION * partitions);
        let is_wanted = |slot: &Slot| {
            !slot.is_foreign && self.options.iter().any(|it| it.standings[slot.profile as usize].matches())
        };
        let doubt_of = |slot: &Slot| self.fleet.traits(slot.device).doubt.as_ref().filter(|_| is_wanted(slot));
        let mut doubt = site.slots.iter().find_map(doubt_of);
        // The devices that nobody could judge do not matter if the others suffice.
        let mut problem = self.problem(site, &|slot| doubt_of(slot).is_some());
        let mut outcome = problem.solve(&mut budget);
        if matches!(outcome, Outcome::Allocated(_)) {
            doubt = None;
        } else if doubt.is_some() {
            problem = self.problem(site, &|_| false);
            outcome = problem.solve(&mut budget);
        }
        self.budget.set(budget);
        Solution { number, outcome, may_err: problem.may_err(), doubt: self.doubt.as_ref().or(doubt).cloned() }
    }

    pub fn choices(&self, solution: &Solution) -> Option<Vec<Choice>> {
        let Outcome::Allocated(grants) = &solution.outcome else { return None };
        let choices = grants.iter().enumerate().map(|(request, grant)| {
            let Candidate { claim, alternative, .. } = &self.options_of(request)[grant.alternative];
            Choice {
                claim: self.claims[*claim].name.clone(),
                request: alternative.request.clone(),
                subrequest: alternative.subrequest.clone(),
                count: grant.devices.len() as u32,
            }
        });
        Some(choices.collect())
    }
}

impl Candidate {
    /// The position among a profile's derived attributes of its own with this name.
    pub fn derivation_of(&self, key: &berth_cel::Key) -> Option<usize> {
        self.alternative.derived.iter().position(|derived| derived.key == *key).map(|at| self.first_derived + at)
    }
}

/// `index` is the option's position, and so that of its judgement.
fn standing(fleet: &Fleet, option: &Candidate, index: usize, profile: &Profile) -> Standing {
    let (wanted, traits) = (&option.alternative, fleet.traits(profile.first));
    let is_ignored = traits.has_binding_conditions && !fleet.release.has(Gate::DeviceBindingConditions);
    match (&fleet.devices[profile.first].flaw, profile.judgements[index]) {
        (Some(flaw), _) => return Standing::Flawed(flaw.clone()),
        (_, Judgement::Miss(at)) if at < option.selectors.len() - wanted.selectors.len() => {
            return Standing::OtherClass;
        }
        _ if is_ignored => {
            let reason = "it has binding conditions, and the feature gate `DRADeviceBindingConditions` is off";
            return Standing::Unsuited(reason.into(), None);
        }
        (_, Judgement::Miss(selector)) => return Standing::Miss(selector, OnceCell::new()),
        (_, Judgement::Error(selector)) => return Standing::Error(selector),
        (_, Judgement::Match) => {}
    }
    if let Some(failed) =
        profile.derived[option.first_derived..][..wanted.derived.len()].iter().position(Option::is_none)
    {
        return Standing::DerivationError(failed);
    }
    let mut amounts = Vec::new();
    if traits.shared || !wanted.capacity.is_empty() {
        let whole: Vec<_> = fleet.capacities(profile.first).map(|capacity| (capacity, capacity.size.nanos())).collect();
        match wanted.draw(&whole) {
            Ok(drawn) => amounts.extend(drawn.into_iter().filter(|_| traits.shared)),
            Err(reason) => return Standing::Unsuited(reason, wanted.decimal_advice(&whole)),
        }
    }
    let taint = traits.taints.iter().find(|taint| !tolerates(&wanted.tolerations, taint));
    let taint = taint.map(|taint| format!("the taint `{}` is not tolerated", words::taint(taint)));
    traits.unusable.clone().or(taint).map_or(Standing::Match(amounts), Standing::Barred)
}
