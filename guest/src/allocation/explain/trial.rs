//! Turns a claim and a fleet into one problem for each distinct kind of node.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use berth_cel::{Attribute, Kind as KeyKind, Selector};

use crate::allocation::Fleet;
use crate::allocation::claim::{Admitted, Alternative, tolerates};
use crate::allocation::fleet::Flaw;
use crate::allocation::profiles::{Failure, Judgement, Profile, Profiles, TooCostly};
use crate::allocation::solver::{Amount, Ask, Constraint, Count, Fit, Kind, Problem, numbered};
use crate::dra::Taint;

pub(super) struct Trial<'a> {
    pub fleet: &'a Fleet,
    pub claim: &'a Admitted,
    /// The alternatives of all requests, in order.
    pub options: Vec<Candidate<'a>>,
    pub profiles: Profiles,
}

/// One alternative, with what it makes of each profile.
pub(super) struct Candidate<'a> {
    pub alternative: &'a Alternative,
    /// Its class's selectors, then its own.
    pub selectors: Vec<Rc<Selector>>,
    standings: Vec<Standing<'a>>,
}

/// Where a device stands with one alternative.
pub(super) enum Standing<'a> {
    /// What it would take of a shared device.
    Free(Vec<Amount>),
    /// Where it would stand if its claim let go of it.
    Held(Box<Self>),
    Tainted(&'a Taint),
    /// Why it lacks the capacity, and what it would have enough for.
    TooSmall(String, Option<String>),
    OtherClass,
    /// It fails the selector of this number. The words come when they are first needed.
    Miss(usize, OnceCell<Box<Failure>>),
    Error(usize),
    Flawed(&'a Flaw),
}

impl Standing<'_> {
    /// Whether the device is what the alternative asks for, even if it cannot be had now.
    pub fn matches(&self) -> bool {
        matches!(self, Self::Free(_) | Self::Held(_) | Self::Tainted(_))
    }

    fn seen(&self, is_vacated: bool) -> &Self {
        match self {
            Self::Held(unheld) if is_vacated => unheld,
            _ => self,
        }
    }
}

/// Nodes that the claim cannot tell apart.
pub(super) struct Site {
    pub nodes: Vec<u32>,
    /// The devices of the first node, one for each of the problem's kinds.
    pub devices: Vec<usize>,
    pub problem: Problem,
    /// Whether held devices count as free.
    pub is_vacated: bool,
}

impl<'a> Trial<'a> {
    /// `lists` has the selectors of each alternative.
    pub fn new(fleet: &'a Fleet, claim: &'a Admitted, lists: Vec<Vec<Rc<Selector>>>) -> Result<Self, TooCostly> {
        let alternatives = claim.requests.iter().flatten();
        let wants_capacity = alternatives.clone().any(|alternative| !alternative.capacity.is_empty());
        let capacities = fleet.columns.by_key.keys().filter(|key| wants_capacity && key.kind == KeyKind::Capacity);
        let profiles = Profiles::new(fleet, &lists, claim.constraints.iter().map(|rule| &rule.key).chain(capacities))?;
        let candidate = |(index, (alternative, selectors)): (usize, (&'a Alternative, Vec<_>))| {
            let of_class = selectors.len() - alternative.selectors.len();
            let standing = |profile: &Profile| match profile.judgements[index] {
                Judgement::Miss(selector) if selector < of_class => standing(fleet, alternative, profile, None),
                judgement => standing(fleet, alternative, profile, Some(judgement)),
            };
            Candidate { alternative, selectors, standings: profiles.all.iter().map(standing).collect() }
        };
        let options = alternatives.zip(lists).enumerate().map(candidate).collect();
        Ok(Self { fleet, claim, options, profiles })
    }

    /// The alternatives of one request.
    pub fn options_of(&self, request: usize) -> &[Candidate<'a>] {
        let start = self.claim.requests[..request].iter().map(Vec::len).sum();
        &self.options[start..start + self.claim.requests[request].len()]
    }

    pub fn standing<'b>(&self, option: &'b Candidate<'a>, device: usize) -> &'b Standing<'a> {
        &option.standings[self.profiles.of_device[device] as usize]
    }

    /// Where a device stands as `site` sees it.
    pub fn standing_on<'b>(&self, site: &Site, option: &'b Candidate<'a>, device: usize) -> &'b Standing<'a> {
        self.standing(option, device).seen(site.is_vacated)
    }

    /// A device's value for a constraint.
    pub fn attribute(&self, constraint: usize, device: usize) -> Option<Attribute> {
        self.fleet.view(device).get(&self.claim.constraints[constraint].key)?.as_attribute().cloned()
    }

    /// Each distinct kind of node, in the order of their first nodes.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        // A profile settles every other attribute. Of one like `uuid`, only which devices agree on it matters.
        let columns = self.claim.constraints.iter().filter_map(|rule| self.fleet.columns.by_key.get(&rule.key));
        let identities = columns.filter(|column| column.is_identity);
        let identities: Vec<_> = identities.map(|column| column.properties(self.fleet.devices.len())).collect();

        let mut numbers: BTreeMap<Vec<u32>, usize> = BTreeMap::new();
        let mut groups: Vec<Vec<u32>> = Vec::new();
        let mut signature = Vec::new();
        for (node, position) in self.fleet.nodes.iter().zip(0..) {
            signature.clear();
            node.ranges().for_each(|range| signature.extend_from_slice(&self.profiles.of_device[range]));
            for properties in &identities {
                let values = node.devices().map(|device| self.fleet.properties.get(properties[device] as usize));
                let numbered = numbered(values.map(|property| property?.cel.as_attribute()));
                signature.extend(numbered.into_iter().map(|number| number.unwrap_or(u32::MAX)));
            }
            match numbers.get(&signature) {
                Some(&group) => groups[group].push(position),
                None => {
                    numbers.insert(signature.clone(), groups.len());
                    groups.push(vec![position]);
                }
            }
        }
        groups.into_iter().map(|nodes| self.site(nodes, false))
    }

    /// The site of `nodes`, which are all of one kind.
    pub fn site(&self, nodes: Vec<u32>, is_vacated: bool) -> Site {
        let devices: Vec<_> = self.fleet.nodes[nodes[0] as usize].devices().collect();
        Site { nodes, problem: self.problem(&devices, is_vacated), devices, is_vacated }
    }

    fn problem(&self, devices: &[usize], is_vacated: bool) -> Problem {
        let kind = |&device: &usize| {
            let device = &self.fleet.devices[device];
            let left = || self.fleet.capacities(device).into_iter().map(|(_, left)| left).collect();
            Kind { count: 1, shared: device.shared.then(left) }
        };
        let ask = |option: &Candidate<'a>| Ask {
            count: option.alternative.count,
            fits: devices.iter().map(|&device| self.fit(option, device, is_vacated)).collect(),
            constraints: option.alternative.constraints.clone(),
            limited: true,
        };
        let constraints = self.claim.constraints.iter().enumerate().map(|(index, rule)| Constraint {
            distinct: rule.distinct,
            values: numbered(devices.iter().map(|&device| self.attribute(index, device))),
        });
        let requests = (0..self.claim.requests.len()).map(|request| self.options_of(request).iter().map(ask).collect());
        Problem {
            kinds: devices.iter().map(kind).collect(),
            requests: requests.collect(),
            constraints: constraints.collect(),
        }
    }

    fn fit(&self, option: &Candidate<'a>, device: usize, is_vacated: bool) -> Fit {
        let wants_all = option.alternative.count == Count::All;
        // Only a request for all devices runs its selectors on those that are in use.
        let seen = wants_all || option.alternative.admin_access || self.fleet.devices[device].holder.is_none();
        match self.standing(option, device).seen(is_vacated) {
            Standing::Free(amounts) => Fit::Yes(amounts.clone()),
            Standing::Held(_) | Standing::Tainted(_) if wants_all => Fit::Barred,
            Standing::Error(_) if seen => Fit::Error,
            Standing::Flawed(flaw) if wants_all || matches!(flaw, Flaw::RepeatedName(_)) => Fit::Error,
            _ => Fit::No,
        }
    }

    /// The claims that hold the devices at these positions of any of `nodes`.
    pub fn holders(&self, nodes: &[u32], positions: &[usize]) -> impl Iterator<Item = usize> {
        let devices = nodes.iter().flat_map(|&node| self.fleet.nodes[node as usize].devices().enumerate());
        let wanted = devices.filter(|(position, _)| positions.contains(position));
        wanted.filter_map(|(_, device)| self.fleet.devices[device].holder)
    }
}

/// `judgement` is None for a device outside the alternative's class.
fn standing<'a>(
    fleet: &'a Fleet,
    wanted: &Alternative,
    profile: &Profile,
    judgement: Option<Judgement>,
) -> Standing<'a> {
    let device = &fleet.devices[profile.first];
    match (&device.flaw, judgement) {
        (Some(flaw), _) => return Standing::Flawed(flaw),
        (_, None) => return Standing::OtherClass,
        (_, Some(Judgement::Miss(selector))) => return Standing::Miss(selector, OnceCell::new()),
        (_, Some(Judgement::Error(selector))) => return Standing::Error(selector),
        (_, Some(Judgement::Match)) => {}
    }
    let drawn = match device.shared || !wanted.capacity.is_empty() {
        true => wanted.draw(&fleet.capacities(device)),
        false => Ok(Vec::new()),
    };
    let unheld = match (drawn, device.taints.iter().find(|taint| !tolerates(&wanted.tolerations, taint))) {
        (Err(reason), _) => return Standing::TooSmall(reason, wanted.decimal_advice(&fleet.capacities(device))),
        (_, Some(taint)) => Standing::Tainted(taint),
        (Ok(amounts), None) => Standing::Free(if device.shared { amounts } else { Vec::new() }),
    };
    if device.holder.is_some() && !wanted.admin_access { Standing::Held(Box::new(unheld)) } else { unheld }
}
