//! One node selector on an empty node of one class.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::selector::{NodeSelector, Place};
use super::stock::{Binding, Match, Slots};
use super::verdict::{Verdict, draw, judge};
use crate::allocation::claim::Alternative;
use crate::allocation::solver::{Ask, Budget, Constraint, Fit, Grant, Kind, Outcome, Problem, numbered};
use crate::placement::catalog::{Class, Hardware};
use crate::placement::reason::Reason;
use crate::placement::{ClaimKind, Served};
use crate::types::Entry;

/// The capacity that the CPU driver hands out.
const CPU_CAPACITY: &str = "dra.cpu/cpu";

/// A device class, or None for the Synthetic devices.
type Source<'a> = Option<&'a str>;
/// For each request, the alternatives to try, best first, each with the source that it may draw on.
type Offers<'a> = Vec<Vec<(usize, Source<'a>)>>;

#[derive(Clone)]
pub(super) struct Matcher<'a> {
    pub selector: &'a NodeSelector<'a>,
    pub class: &'a Class<'a>,
    /// By request, alternative and entry.
    pub verdicts: Vec<Vec<Vec<Verdict>>>,
}

pub(super) enum Failure {
    Unsolved(Outcome),
    /// A selector raises an error on an entry of the device class that the claim would name.
    Raises {
        place: Place,
        selector: usize,
        entry: usize,
    },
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
    /// None when the selector's budget is spent.
    pub fn new(selector: &'a NodeSelector<'a>, class: &'a Class<'a>) -> Option<Self> {
        let on_entries = |place| class.devices.iter().map(|device| judge(selector, place, device)).collect();
        let requests = selector.admitted.requests.iter().enumerate();
        let verdicts = requests.map(|(request, it)| (0..it.len()).map(|at| on_entries((request, at))).collect());
        Some(Self { selector, class, verdicts: verdicts.collect::<Option<_>>()? })
    }

    /// The same as if partitions and shares had been asked for, and the first such entry. None if there is none.
    pub fn with_partitions(&self) -> Option<(Self, &'a Hardware<'a>)> {
        let entry = self.verdicts.iter().flatten().find_map(|it| it.iter().position(|it| *it == Verdict::Unasked))?;
        let mut lenient = self.clone();
        let unasked = lenient.verdicts.iter_mut().flatten().flatten().filter(|it| **it == Verdict::Unasked);
        unasked.for_each(|verdict| *verdict = Verdict::Match);
        Some((lenient, &self.class.devices[entry]))
    }

    pub fn solve(&self, id: u32) -> Result<Match, Failure> {
        let offers = self.offers();
        // The search settles for a later alternative before it gives an earlier request other devices.
        let claimed_first = without_fallbacks(&offers);
        if claimed_first != offers
            && let Outcome::Allocated(grants) = self.selector.solve(&self.problem(&claimed_first))
        {
            return self.bind(id, &claimed_first, &grants);
        }
        match self.selector.solve(&self.problem(&offers)) {
            Outcome::Allocated(grants) => self.bind(id, &offers, &grants),
            failure => Err(Failure::Unsolved(failure)),
        }
    }

    pub fn entries(&self, (request, alternative): Place) -> impl Iterator<Item = (&'a Hardware<'a>, Verdict)> {
        self.class.devices.iter().zip(self.verdicts[request][alternative].iter().copied())
    }

    /// The sources with a device that an alternative matches: the device classes by name, then the Synthetic devices.
    fn sources(&self, place: Place) -> impl Iterator<Item = Source<'a>> + use<'a> {
        let matching = self.entries(place).filter(|(_, it)| *it == Verdict::Match).map(|(device, _)| source(device));
        matching.map(|source| (source.is_none(), source)).collect::<BTreeSet<_>>().into_iter().map(|(_, source)| source)
    }

    fn offers(&self) -> Offers<'a> {
        let of_request = |(request, alternatives): (usize, &Vec<_>)| {
            let each = |alternative| self.sources((request, alternative)).map(move |source| (alternative, source));
            let offers: Vec<_> = (0..alternatives.len()).flat_map(each).collect();
            // A request that matches nothing still has to be asked, to be blamed.
            if offers.is_empty() { vec![(0, None)] } else { offers }
        };
        self.verdicts.iter().enumerate().map(of_request).collect()
    }

    fn problem(&self, offers: &Offers) -> Problem {
        let asks = |(request, offers): (usize, &Vec<(usize, Source)>)| {
            offers.iter().map(|&(alternative, source)| self.ask((request, alternative), source)).collect()
        };
        let constraints = self.selector.admitted.constraints.iter().map(|rule| {
            let values = self.class.devices.iter().map(|device| device.cel.get(&rule.key)?.as_attribute());
            Constraint { distinct: rule.distinct, values: numbered(values) }
        });
        let kind = |device: &Hardware| Kind {
            count: device.spec.count,
            shared: device.is_shared.then(|| device.capacities.iter().map(|it| it.size.nanos()).collect()),
            ..Kind::default()
        };
        Problem {
            kinds: self.class.devices.iter().map(kind).collect(),
            requests: offers.iter().enumerate().map(asks).collect(),
            constraints: constraints.collect(),
            ..Problem::default()
        }
    }

    fn ask(&self, place: Place, from: Source) -> Ask {
        let Alternative { count, constraints, .. } = self.selector.alternative(place);
        let serves = |&(device, verdict): &(&Hardware, Verdict)| verdict == Verdict::Match && source(device) == from;
        let is_declared = |&constraint: &usize| {
            let key = &self.selector.admitted.constraints[constraint].key;
            self.entries(place).filter(serves).any(|(device, _)| device.cel.get(key).is_some())
        };
        let fit = |entry: (&Hardware, Verdict)| match serves(&entry) {
            true if entry.0.is_shared => draw(self.selector, place, entry.0).map_or(Fit::No, Fit::Yes),
            true => Fit::Yes(Vec::new()),
            false => Fit::No,
        };
        Ask {
            count: *count,
            fits: self.entries(place).map(fit).collect(),
            constraints: constraints.iter().copied().filter(is_declared).collect(),
            limited: from.is_some(),
            ..Ask::default()
        }
    }

    /// Fixes each request's kind of claim and device classes as the claim will name them.
    fn bind(&self, id: u32, offers: &Offers<'a>, grants: &[Grant]) -> Result<Match, Failure> {
        let mut bound = Offers::new();
        let (mut served, mut unchecked) = (Vec::new(), BTreeSet::new());
        for (request, grant) in grants.iter().enumerate() {
            let (chosen, source) = offers[request][grant.alternative];
            bound.push(self.bind_request(request, source)?);
            let alternative = self.selector.alternative((request, chosen));
            let checked = self.ask((request, chosen), source).constraints;
            unchecked.extend(alternative.constraints.iter().filter(|constraint| !checked.contains(constraint)));
            served.push(Served {
                request: alternative.request.clone(),
                subrequest: alternative.subrequest.clone(),
                count: u32::try_from(grant.devices.len()).unwrap_or(u32::MAX),
                claim: if source.is_some() { ClaimKind::Dra } else { ClaimKind::Synthetic },
            });
        }
        let taken = || grants.iter().flat_map(|grant| &grant.devices).map(|&(entry, _)| &self.class.devices[entry]);
        let drivers: BTreeSet<_> = taken().map(|device| &device.spec.driver).collect();
        let bindings = |(request, offers): (usize, &Vec<(usize, Source)>)| {
            offers.iter().map(|&(alternative, source)| Some(self.binding((request, alternative), source?))).collect()
        };
        let names_amounts = self.selector.admitted.requests.iter().flatten().any(|it| !it.capacity.is_empty());
        let is_whole = !names_amounts && taken().all(|device| !device.is_partition && !device.is_shared);
        let lacks_cpu = self.selector.cpu == Some("") && !names_amounts && taken().any(Hardware::is_cpu);
        Ok(Match {
            id,
            bindings: bound.iter().enumerate().map(bindings).collect(),
            served,
            unchecked,
            own_drivers: self.class.devices.iter().map(|device| drivers.contains(&device.spec.driver)).collect(),
            whole_accelerators: is_whole.then(|| taken().filter(|it| self.class.is_accelerator(it)).count() as u32),
            bar: lacks_cpu.then(|| {
                Reason::new("no-cpu-request", "the CPU driver hands out a number of CPUs, and the engine requests none")
                    .with_help("set `resources.requests.cpu` on the engine's container")
            }),
            problem: self.problem(&bound),
            left: RefCell::default(),
            budget: Cell::new(Budget::CLAIM),
            ran_out_of_budget: Cell::new(false),
            slots: Slots::default(),
        })
    }

    /// Gives every alternative the source that was chosen, unless it names or matches only in another device class.
    fn bind_request(&self, request: usize, chosen: Source<'a>) -> Result<Vec<(usize, Source<'a>)>, Failure> {
        let bind = |alternative| {
            let (Some(chosen), place) = (chosen, (request, alternative)) else { return Ok((alternative, None)) };
            let classes: Vec<_> = self.sources(place).flatten().collect();
            let class = match self.selector.demand(place).device_class_name.as_str() {
                "" => classes.first().copied().filter(|_| !classes.contains(&chosen)).unwrap_or(chosen),
                named => named,
            };
            for (entry, (device, verdict)) in self.entries(place).enumerate() {
                if let (Verdict::Error(selector), true) = (verdict, source(device) == Some(class)) {
                    return Err(Failure::Raises { place, selector: selector.into(), entry });
                }
            }
            Ok((alternative, Some(class)))
        };
        (0..self.verdicts[request].len()).map(bind).collect()
    }

    fn binding(&self, place: Place, class: &str) -> Binding {
        let with = |wanted| self.entries(place).find(|&(it, verdict)| verdict == wanted && source(it) == Some(class));
        let unnamed = with(Verdict::Match).filter(|_| self.selector.alternative(place).capacity.is_empty());
        let capacity = match (unnamed, self.selector.cpu_request()) {
            (Some((device, _)), Some(cpu)) if device.is_cpu() => {
                vec![Entry { key: CPU_CAPACITY.into(), value: cpu.to_string() }]
            }
            (Some((device, _)), _) if device.is_shared && !device.is_only_shared => {
                let partial = device.capacities.iter().filter(|it| it.consumption(None) != Ok(it.size.nanos()));
                partial.map(|it| Entry { key: it.name.clone(), value: it.size.to_string() }).collect()
            }
            _ => Vec::new(),
        };
        let guard = with(Verdict::Unasked).and_then(|(device, _)| {
            let (driver, kind) = (&device.spec.driver, device.partition_type()?);
            Some(format!(r#"device.attributes["{driver}"].?type.orValue("") != "{kind}""#))
        });
        Binding { device_class: class.into(), capacity, guard }
    }
}
