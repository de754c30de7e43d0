//! Matches a node selector against a class: which kind of claim and which device class serves each request.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::catalog::{Class, Hardware};
use super::reason::{self, Reason};
use super::selector::NodeSelector;
use super::{ClaimKind, Served};
use crate::allocation::claim::Alternative;
use crate::allocation::solver::{Ask, Constraint, Fit, Grant, Kind, Outcome, Problem, numbered};

/// How many of each of a class's entries.
pub(super) type Counts = Rc<[u32]>;

/// A node selector that an empty node of some class satisfies.
pub(super) struct Match {
    /// For each request, the device class of each of its alternatives. None for a request that is not claimed.
    pub device_classes: Vec<Option<Vec<String>>>,
    pub served: Vec<Served>,
    /// The constraints on an attribute that the class does not declare.
    pub unchecked: BTreeSet<usize>,
    /// The entries of the drivers that the requests draw on.
    pub own_drivers: Vec<bool>,
    /// What the scheduler will be asked, on an empty node.
    problem: Problem,
    left: RefCell<BTreeMap<Counts, Option<Counts>>>,
    pub ran_out_of_budget: Cell<bool>,
}

/// What an alternative's selectors and capacity requests make of one entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Match,
    /// The selector at this position is false.
    Miss(usize),
    /// The selector at this position raises an error.
    Error(usize),
    LacksCapacity,
}

/// A device class, or None for the Synthetic devices.
type Source<'a> = Option<&'a str>;
/// For each request, the alternatives to try, best first, each with the source that it may draw on.
pub(super) type Offers<'a> = Vec<Vec<(usize, Source<'a>)>>;

pub(super) struct Matcher<'a> {
    pub selector: &'a NodeSelector<'a>,
    pub class: &'a Class<'a>,
    /// By request, alternative and entry.
    pub verdicts: Vec<Vec<Vec<Verdict>>>,
}

pub(super) fn find(selector: &NodeSelector, class: &Class) -> Result<Match, Reason> {
    let matcher = Matcher::new(selector, class).ok_or_else(Reason::out_of_budget)?;
    let offers = matcher.offers();
    // The search settles for a later alternative before it gives an earlier request other devices.
    let claimed_first = without_fallbacks(&offers);
    if claimed_first != offers
        && let Outcome::Allocated(grants) = selector.solve(&matcher.problem(&claimed_first))
    {
        return matcher.bind(&claimed_first, &grants);
    }
    match selector.solve(&matcher.problem(&offers)) {
        Outcome::Allocated(grants) => matcher.bind(&offers, &grants),
        failure => Err(reason::of_failure(&matcher, &failure)),
    }
}

/// Leaves out the Synthetic devices wherever DRA devices match too.
fn without_fallbacks<'a>(offers: &Offers<'a>) -> Offers<'a> {
    let narrowed = |offers: &Vec<(usize, Source<'a>)>| {
        let is_claimable =
            |wanted| offers.iter().any(|&(alternative, source)| alternative == wanted && source.is_some());
        offers.iter().copied().filter(|&(alternative, source)| source.is_some() || !is_claimable(alternative)).collect()
    };
    offers.iter().map(narrowed).collect()
}

fn source<'a>(device: &Hardware<'a>) -> Source<'a> {
    (device.spec.claim == ClaimKind::Dra).then_some(&device.spec.device_class_name)
}

impl<'a> Matcher<'a> {
    fn new(selector: &'a NodeSelector<'a>, class: &'a Class<'a>) -> Option<Self> {
        let on_entries = |it: &Alternative| class.devices.iter().map(|device| judge(selector, it, device)).collect();
        let verdicts = selector.admitted.requests.iter().map(|request| request.iter().map(on_entries).collect());
        Some(Self { selector, class, verdicts: verdicts.collect::<Option<_>>()? })
    }

    /// The sources with a device that an alternative matches: the device classes by name, then the Synthetic devices.
    fn sources(&self, request: usize, alternative: usize) -> impl Iterator<Item = Source<'a>> + use<'a> {
        let entries = self.class.devices.iter().zip(&self.verdicts[request][alternative]);
        let matching = entries.filter(|(_, verdict)| **verdict == Verdict::Match).map(|(device, _)| source(device));
        matching.map(|source| (source.is_none(), source)).collect::<BTreeSet<_>>().into_iter().map(|(_, source)| source)
    }

    fn offers(&self) -> Offers<'a> {
        let of_request = |(request, alternatives): (usize, &Vec<_>)| {
            let each = |alternative| self.sources(request, alternative).map(move |source| (alternative, source));
            let offers: Vec<_> = (0..alternatives.len()).flat_map(each).collect();
            // A request that matches nothing still has to be asked, to be blamed.
            if offers.is_empty() { vec![(0, None)] } else { offers }
        };
        self.verdicts.iter().enumerate().map(of_request).collect()
    }

    fn problem(&self, offers: &Offers) -> Problem {
        let asks = |(request, offers): (usize, &Vec<(usize, Source)>)| {
            offers.iter().map(|&(alternative, source)| self.ask(request, alternative, source)).collect()
        };
        let constraints = self.selector.admitted.constraints.iter().map(|rule| {
            let values = self.class.devices.iter().map(|device| device.cel.get(&rule.key)?.as_attribute());
            Constraint { distinct: rule.distinct, values: numbered(values) }
        });
        Problem {
            kinds: self
                .class
                .devices
                .iter()
                .map(|device| Kind { count: device.spec.count, ..Kind::default() })
                .collect(),
            requests: offers.iter().enumerate().map(asks).collect(),
            constraints: constraints.collect(),
            ..Problem::default()
        }
    }

    fn ask(&self, request: usize, alternative: usize, from: Source) -> Ask {
        let Alternative { count, constraints, .. } = &self.selector.admitted.requests[request][alternative];
        let entries = || self.class.devices.iter().zip(&self.verdicts[request][alternative]);
        let serves = |&(device, verdict): &(&Hardware, &Verdict)| *verdict == Verdict::Match && source(device) == from;
        let is_declared = |&constraint: &usize| {
            let key = &self.selector.admitted.constraints[constraint].key;
            entries().filter(serves).any(|(device, _)| device.cel.get(key).is_some())
        };
        Ask {
            count: *count,
            fits: entries().map(|entry| if serves(&entry) { Fit::Yes(Vec::new()) } else { Fit::No }).collect(),
            constraints: constraints.iter().copied().filter(is_declared).collect(),
            limited: from.is_some(),
            ..Ask::default()
        }
    }

    /// Fixes each request's kind of claim and device classes as the claim will name them.
    fn bind(&self, offers: &Offers<'a>, grants: &[Grant]) -> Result<Match, Reason> {
        let mut bound = Offers::new();
        let (mut served, mut unchecked) = (Vec::new(), BTreeSet::new());
        for (request, grant) in grants.iter().enumerate() {
            let (chosen, source) = offers[request][grant.alternative];
            bound.push(self.bind_request(request, source)?);
            let alternative = &self.selector.admitted.requests[request][chosen];
            let checked = self.ask(request, chosen, source).constraints;
            unchecked.extend(alternative.constraints.iter().filter(|constraint| !checked.contains(constraint)));
            served.push(Served {
                request: alternative.request.clone(),
                subrequest: alternative.subrequest.clone(),
                count: u32::try_from(grant.devices.len()).unwrap_or(u32::MAX),
                claim: if source.is_some() { ClaimKind::Dra } else { ClaimKind::Synthetic },
            });
        }
        let devices = &self.class.devices;
        let drivers: BTreeSet<_> =
            grants.iter().flat_map(|grant| &grant.devices).map(|&(entry, _)| &devices[entry].spec.driver).collect();
        let named = |offers: &Vec<(usize, Source)>| offers.iter().map(|(_, source)| source.map(String::from)).collect();
        Ok(Match {
            device_classes: bound.iter().map(named).collect(),
            served,
            unchecked,
            own_drivers: devices.iter().map(|device| drivers.contains(&device.spec.driver)).collect(),
            problem: self.problem(&bound),
            left: RefCell::default(),
            ran_out_of_budget: Cell::new(false),
        })
    }

    /// Gives every alternative the source that was chosen, unless it matches only in another device class.
    fn bind_request(&self, request: usize, chosen: Source<'a>) -> Result<Vec<(usize, Source<'a>)>, Reason> {
        let bind = |alternative| {
            let Some(chosen) = chosen else { return Ok((alternative, None)) };
            let classes: Vec<_> = self.sources(request, alternative).flatten().collect();
            let class = classes.first().copied().filter(|_| !classes.contains(&chosen)).unwrap_or(chosen);
            for (device, verdict) in self.class.devices.iter().zip(&self.verdicts[request][alternative]) {
                if let (Verdict::Error(selector), true) = (verdict, source(device) == Some(class)) {
                    return Err(reason::hazard(
                        &self.selector.admitted.requests[request][alternative],
                        *selector,
                        device,
                    ));
                }
            }
            Ok((alternative, Some(class)))
        };
        (0..self.verdicts[request].len()).map(bind).collect()
    }
}

/// Selectors run in order and stop at the first that is not true, as in Kubernetes. None when out of budget.
pub(super) fn judge(owner: &NodeSelector, alternative: &Alternative, device: &Hardware) -> Option<Verdict> {
    for (position, selector) in alternative.selectors.iter().enumerate() {
        match owner.evaluate(selector, &device.cel)?.result {
            Ok(true) => {}
            Ok(false) => return Some(Verdict::Miss(position)),
            Err(_) => return Some(Verdict::Error(position)),
        }
    }
    Some(if lacking_capacity(alternative, device).is_some() { Verdict::LacksCapacity } else { Verdict::Match })
}

pub(super) fn lacking_capacity(alternative: &Alternative, device: &Hardware) -> Option<String> {
    let whole: Vec<_> = device.capacities.iter().map(|capacity| (&**capacity, capacity.size.nanos())).collect();
    alternative.draw(&whole).err()
}

impl Match {
    pub fn claims_anything(&self) -> bool {
        self.device_classes.iter().any(Option::is_some)
    }

    /// The devices that a pod takes of an empty node.
    pub fn size(&self) -> u32 {
        self.served.iter().map(|served| served.count).sum()
    }

    /// How many of `free` any request could use.
    pub fn usable(&self, free: &[u32]) -> u32 {
        let asks = || self.problem.requests.iter().flatten();
        free.iter().enumerate().filter(|&(entry, _)| asks().any(|ask| ask.fits[entry] != Fit::No)).map(|(_, n)| n).sum()
    }

    /// What a node with `free` devices has left once it has one more pod, if the pod fits.
    pub fn take(&self, selector: &NodeSelector, free: &Counts) -> Option<Counts> {
        if let Some(left) = self.left.borrow().get(free) {
            return left.clone();
        }
        let left = match selector.solve(&self.on_node(free)) {
            Outcome::Allocated(grants) => {
                let mut left = free.to_vec();
                grants.iter().flat_map(|grant| &grant.devices).for_each(|&(entry, _)| left[entry] -= 1);
                Some(left.into())
            }
            outcome => {
                self.ran_out_of_budget.set(self.ran_out_of_budget.get() || outcome == Outcome::OutOfBudget);
                None
            }
        };
        self.left.borrow_mut().insert(free.clone(), left.clone());
        left
    }

    /// The devices that are taken stay in the problem as barred ones, since they defeat a request for all.
    fn on_node(&self, free: &[u32]) -> Problem {
        let mut problem = self.problem.clone();
        for (entry, &free) in free.iter().enumerate() {
            let taken = std::mem::replace(&mut problem.kinds[entry].count, free) - free;
            if taken == 0 {
                continue;
            }
            problem.kinds.push(Kind { count: taken, ..Kind::default() });
            problem
                .constraints
                .iter_mut()
                .for_each(|constraint| constraint.values.push(constraint.values[entry].clone()));
            for ask in problem.requests.iter_mut().flatten() {
                ask.fits.push(if ask.fits[entry] == Fit::No { Fit::No } else { Fit::Barred });
            }
        }
        problem
    }
}
