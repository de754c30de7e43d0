//! Puts a node's shortfall into words.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::trial::{Candidate, Site, Standing, Trial};
use crate::allocation::solver::{Count, Kind, MAX_DEVICES, Shortfall};
use crate::allocation::{Detail, Fleet, Reason};
use crate::words::{self, counted, listed, names};

/// The most lines of detail in one reason, and the most names in one line.
const MOST_SHOWN: usize = 4;

/// How far a device came: the selectors that it passed, and how near it came to passing the next.
type Passed = (usize, (usize, u32));

/// Reasons, each with the positions of the held devices that it blames.
pub(super) type Drafts = Vec<(Draft, Vec<usize>)>;

/// A reason without the names of the claims in the way, so that nodes which differ only in those have equal ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Draft {
    /// Higher for a nearer miss: the devices that match, then the free ones, then the nearest of the others.
    pub nearness: (usize, usize, Passed),
    summary: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    pub clause: Option<String>,
    pub message: String,
    pub help: Option<String>,
}

impl Draft {
    pub fn new(summary: String) -> Self {
        Self { nearness: Default::default(), summary, lines: Vec::new() }
    }

    pub fn finish(mut self, fleet: &Fleet, holders: &BTreeSet<usize>) -> Reason {
        let holders: BTreeSet<_> = holders.iter().map(|&holder| fleet.holders[holder].name()).collect();
        if !holders.is_empty() {
            self.summary += &format!(" by claim{} {}", if holders.len() == 1 { "" } else { "s" }, names(&holders, 2));
        }
        let details = self.lines.into_iter().map(|Line { clause, message, help }| Detail { clause, message, help });
        Reason { summary: self.summary, details: details.collect() }
    }
}

impl From<String> for Line {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

impl<'a> Trial<'a> {
    /// The reasons for shortfalls, each with the positions of the site's devices that other claims keep from it.
    pub fn reasons(&self, site: &Site, shortfalls: &[Shortfall]) -> Drafts {
        let reasons = |shortfall: &Shortfall| match shortfall.requests[..] {
            [request] if shortfall.constraints.is_empty() => {
                self.options_of(request).iter().map(|option| self.alone(site, option)).collect()
            }
            _ => vec![self.together(site, shortfall)],
        };
        shortfalls.iter().flat_map(reasons).collect()
    }

    fn alone(&self, site: &Site, option: &Candidate<'a>) -> (Draft, Vec<usize>) {
        let positions = |test: fn(&Standing) -> bool| self.positions(site, &[option], test);
        let free = positions(|standing| matches!(standing, Standing::Free(_))).len();
        let tainted = positions(|standing| matches!(standing, Standing::Tainted(_))).len();
        let mut held = positions(|standing| matches!(standing, Standing::Held(_)));
        let matching = free + tainted + held.len();
        let (name, class) = (option.alternative.name(), &option.alternative.device_class);
        let need = match option.alternative.count {
            Count::Exactly(count) => count.to_string(),
            Count::All => format!("all {matching} matching devices"),
        };
        let is_hopeless =
            matches!(option.alternative.count, Count::Exactly(count) if outnumbers(count, matching, site));
        let (mut lines, passed) = self.obstacles(site, option);
        let summary = if matching == 0 && lines.is_empty() {
            format!("no device of the class `{class}` for request `{name}`")
        } else if matching == 0 {
            format!("no device matches request `{name}`")
        } else if matching == free {
            lines.extend(self.shares(site, option));
            format!("too few devices for request `{name}`: need {need}, have {}", self.room(site, option))
        } else if is_hopeless {
            held.clear();
            format!("too few devices for request `{name}`: need {need}, have {matching}")
        } else {
            let counts = [(tainted, "tainted"), (held.len(), "held")].into_iter().filter(|(count, _)| *count > 0);
            let counts: String = counts.map(|(count, what)| format!(", {count} {what}")).collect();
            let state = if site.is_vacated { "free or held" } else { "free" };
            format!("request `{name}` needs {need}, {free} {state}{counts}")
        };
        // Nodes that are too small anyway are listed together, however much of them is in use.
        let free = if is_hopeless { matching } else { free };
        (Draft { nearness: (matching, free, passed), summary, lines }, held)
    }

    fn together(&self, site: &Site, shortfall: &Shortfall) -> (Draft, Vec<usize>) {
        let Shortfall { requests, constraints, need, have } = shortfall;
        let options: Vec<_> = requests.iter().flat_map(|&request| self.options_of(request)).collect();
        let who = names(requests.iter().map(|&request| &self.claim.requests[request][0].request), MOST_SHOWN);
        let who = format!("request{} {who}", if requests.len() == 1 { "" } else { "s" });
        let mut held = self.positions(site, &options, |standing| matches!(standing, Standing::Held(_)));
        let mut have = *have;
        if outnumbers(*need, have as usize + held.len(), site) {
            have += std::mem::take(&mut held).len() as u64;
        }
        let mut lines: Vec<_> = options.iter().filter_map(|option| self.shares(site, option)).collect();
        let mut summary = if !constraints.is_empty() {
            lines = constraints.iter().flat_map(|&constraint| self.values(site, &options, constraint)).collect();
            lines.dedup();
            let rules = constraints
                .iter()
                .map(|&constraint| &self.claim.constraints[constraint])
                .map(|rule| format!("{} `{}`", if rule.distinct { "a different" } else { "the same" }, rule.key));
            let rules: BTreeSet<_> = rules.collect();
            format!("too few devices with {} for {who}", listed(rules, MOST_SHOWN))
        } else if !lines.is_empty() {
            format!("too little capacity for {who} together")
        } else if *need > have {
            format!("too few devices for {who} together: need {need}, have {have}")
        } else {
            format!("no choice of subrequests fits {who} together, on these devices and within {MAX_DEVICES} a claim")
        };
        if lines.len() > MOST_SHOWN {
            let rest = lines.split_off(MOST_SHOWN - 1).len();
            lines.push(format!("and {rest} more like these").into());
        }
        if !held.is_empty() {
            summary += &format!(", with {} more held", held.len());
        }
        let nearness = (have as usize + held.len(), have as usize, Passed::default());
        (Draft { nearness, summary, lines }, held)
    }

    /// The positions of the site's devices whose standing with one of `options` passes `test`.
    fn positions(&self, site: &Site, options: &[&Candidate<'a>], test: fn(&Standing) -> bool) -> Vec<usize> {
        let passes = |&at: &usize| options.iter().any(|option| test(self.standing_on(site, option, site.devices[at])));
        (0..site.devices.len()).filter(passes).collect()
    }

    /// How many times the site's free devices could serve an alternative.
    fn room(&self, site: &Site, option: &Candidate<'a>) -> i128 {
        let room = |(&device, kind): (&usize, &Kind)| match self.standing_on(site, option, device) {
            Standing::Free(amounts) => {
                let shares = kind.shared.iter().flatten().zip(amounts);
                shares.filter_map(|(left, amount)| left.checked_div(*amount)).min().unwrap_or(1)
            }
            _ => 0,
        };
        site.devices.iter().zip(&site.problem.kinds).map(room).fold(0, i128::saturating_add)
    }

    /// What keeps the site's devices of the right class from serving, nearest first, and how near the nearest came.
    fn obstacles(&self, site: &Site, option: &Candidate<'a>) -> (Vec<Line>, Passed) {
        let all = (option.selectors.len(), (0, 0));
        let mut found: BTreeMap<_, BTreeMap<Line, (u64, bool)>> = BTreeMap::new();
        for &device in &site.devices {
            let (passed, line, is_example) = match self.standing_on(site, option, device) {
                Standing::Tainted(taint) => {
                    (all, format!("the taint `{}` is not tolerated", words::taint(taint)).into(), false)
                }
                Standing::TooSmall(reason, help) => (all, Line { help: help.clone(), ..reason.clone().into() }, false),
                Standing::Error(selector) => {
                    ((*selector, (0, 0)), String::from("the selector raises an error").into(), false)
                }
                Standing::Miss(selector, failure) => {
                    let explain = || self.profiles.failure(self.fleet, device, &option.selectors[*selector]).into();
                    let failure = failure.get_or_init(explain);
                    let Detail { clause, message, help } = failure.detail.clone();
                    ((*selector, failure.nearness), Line { clause, message, help }, failure.is_example)
                }
                _ => continue,
            };
            let same_clause = found.entry((Reverse(passed), line.clause.clone())).or_default();
            same_clause.entry(line).or_insert((0, is_example)).0 += 1;
        }
        let passed = found.keys().next().map(|(passed, _)| passed.0).unwrap_or_default();
        (found.into_values().flat_map(with_counts).take(MOST_SHOWN).collect(), passed)
    }

    /// What an alternative would take of the first shared device that suits it.
    fn shares(&self, site: &Site, option: &Candidate<'a>) -> Option<Line> {
        site.devices.iter().find_map(|&device| {
            let Standing::Free(amounts) = self.standing_on(site, option, device) else { return None };
            let device = Some(&self.fleet.devices[device]).filter(|_| !amounts.is_empty())?;
            let capacities = self.fleet.capacities(device).into_iter().zip(amounts);
            let shares = capacities.map(|((capacity, left), &amount)| {
                format!("{} of the {} of {} left", capacity.show(amount), capacity.show(left), capacity.name)
            });
            Some(format!("`{}` takes {}", option.alternative.name(), listed(shares, MOST_SHOWN)).into())
        })
    }

    /// For each alternative under a constraint, the values of the devices that are free for it.
    fn values(&self, site: &Site, options: &[&Candidate<'a>], constraint: usize) -> Vec<Line> {
        let key = &self.claim.constraints[constraint].key;
        let is_example = site.nodes.len() > 1 && self.fleet.columns.by_key.get(key).is_some_and(|key| key.is_identity);
        let line = |option: &&Candidate<'a>| {
            let mut counts: BTreeMap<_, u64> = BTreeMap::new();
            for position in self.positions(site, &[option], |standing| matches!(standing, Standing::Free(_))) {
                *counts.entry(self.attribute(constraint, site.devices[position])).or_default() += 1;
            }
            let mut counts: Vec<_> = counts.into_iter().collect();
            counts.sort_by_key(|(value, count)| (value.is_none(), Reverse(*count)));
            let seen = counts.into_iter().map(|(value, count)| match value {
                Some(value) => format!("{count} with {} {value}", key.name),
                None => format!("{count} with no {}", key.name),
            });
            let seen = Some(listed(seen, MOST_SHOWN)).filter(|seen| !seen.is_empty()).unwrap_or_else(|| "none".into());
            let need = match option.alternative.count {
                Count::Exactly(count) => count.to_string(),
                Count::All => "all".into(),
            };
            let example = if is_example { ", for example," } else { "" };
            format!("`{}` needs {need} and{example} has {seen}", option.alternative.name()).into()
        };
        options.iter().filter(|option| option.alternative.constraints.contains(&constraint)).map(line).collect()
    }
}

/// Whether `need` is more than so many devices of the site could ever serve.
fn outnumbers(need: u64, devices: usize, site: &Site) -> bool {
    need > devices as u64 && site.problem.kinds.iter().all(|kind| kind.shared.is_none())
}

/// Says how many devices each line of one clause is about. Many different values make one line.
fn with_counts(lines: BTreeMap<Line, (u64, bool)>) -> Vec<Line> {
    let total = lines.values().map(|(count, _)| count).sum();
    let many = lines.len() > MOST_SHOWN;
    let line = |(line, (count, is_example)): (Line, (u64, bool))| {
        let devices = counted(if many { total } else { count }, "device");
        let example = if many || is_example { "for example, " } else { "" };
        Line { message: format!("{devices}: {example}{}", line.message), ..line }
    };
    lines.into_iter().take(if many { 1 } else { MOST_SHOWN }).map(line).collect()
}
