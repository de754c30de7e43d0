//! Words for a site's shortfall of devices.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, Line, Topic};
use crate::allocation::Detail;
use crate::allocation::matcher::{Candidate, Released, Site, Slot, Standing, Trial};
use crate::allocation::solver::{Amount, Count, CounterSet, MAX_DEVICES, Shortfall};
use crate::words::{counted, listed, names};

/// The most lines of detail in one reason, and the most names in one line.
pub(super) const MOST_SHOWN: usize = 4;

/// How far a device came: the selectors that it passed, and how near it came to passing the next.
pub(super) type Passed = (usize, (usize, u32));

/// Whether an alternative can have a device that it matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Free,
    Held,
    /// Its shares have left too little.
    Full,
    /// Partitions that are in use have taken its counters.
    Overlapped,
    /// By a taint or the like.
    Barred,
}

/// A site with what is left of its counters.
pub(super) struct Scene<'a> {
    pub trial: &'a Trial<'a>,
    pub site: &'a Site<'a>,
    pub counters: Vec<Vec<CounterSet>>,
}

impl Trial<'_> {
    /// How messages name an alternative. Where a pod has several claims, that includes its claim.
    pub(super) fn label(&self, option: &Candidate, name: &str) -> String {
        let is_generated = self.claims[option.claim].subject.kind.is_empty() && name.contains('.');
        match self.claims.len() {
            2.. if !is_generated => format!("{}/{name}", self.claims[option.claim].name),
            _ => name.into(),
        }
    }

    /// `number` is the trial's own, and `is_group` says whether the site stands for several nodes.
    pub(super) fn reasons(&self, site: &Site, number: usize, shortfalls: &[Shortfall], is_group: bool) -> Vec<Draft> {
        let scene = Scene::new(self, site);
        let blamed = |(mut draft, blames): (Draft, bool), options: Vec<usize>| {
            draft.topic = if blames { Topic::Holders(number, options) } else { Topic::Nothing };
            draft
        };
        let reasons = |shortfall: &Shortfall| {
            let options = shortfall.requests.iter().flat_map(|&request| self.requests[request].clone());
            match shortfall.requests.len() == 1 && shortfall.constraints.is_empty() {
                true => options.map(|it| blamed(scene.alone(&self.options[it], shortfall), vec![it])).collect(),
                false => vec![blamed(scene.together(shortfall, is_group), options.collect())],
            }
        };
        shortfalls.iter().flat_map(reasons).collect()
    }
}

impl<'a> Scene<'a> {
    pub fn new(trial: &'a Trial<'a>, site: &'a Site<'a>) -> Self {
        Self { trial, site, counters: (0..site.scopes.len()).map(|scope| site.counter_sets(scope)).collect() }
    }

    /// None for a device that the alternative does not match.
    pub fn status(&self, option: &Candidate, slot: &Slot) -> Option<Status> {
        let (fleet, standing) = (self.trial.fleet, &option.standings[slot.profile as usize]);
        let has_paid = || fleet.traits(slot.device).shared && self.site.is_in_use(slot.device);
        let is_overlapped = |(scope, draws): (usize, u32)| {
            !has_paid() && fleet.draws[draws as usize].iter().any(|draw| !self.counters[scope][draw.set].admits(draw))
        };
        Some(match standing {
            _ if slot.is_foreign || !standing.matches() => return None,
            _ if slot.is_held && !option.alternative.admin_access => Status::Held,
            Standing::Match(_) if slot.draws.is_some_and(is_overlapped) => Status::Overlapped,
            Standing::Match(amounts) if !amounts.is_empty() && self.shares_left(slot, amounts) == 0 => Status::Full,
            Standing::Match(_) => Status::Free,
            _ => Status::Barred,
        })
    }

    fn shares_left(&self, slot: &Slot, amounts: &[Amount]) -> i128 {
        let left = self.site.capacity_left(slot.device).into_iter().zip(amounts);
        left.map(|(left, &amount)| {
            left.checked_div(amount).unwrap_or(if left < 0 { 0 } else { MAX_DEVICES.into() }).max(0)
        })
        .min()
        .unwrap_or(1)
    }

    /// The slots that have one of `wanted` with any of `options`.
    pub fn slots(&self, options: &[&Candidate], wanted: &[Status]) -> Vec<&'a Slot> {
        let has = |slot: &&Slot| {
            options.iter().any(|option| self.status(option, slot).is_some_and(|it| wanted.contains(&it)))
        };
        self.site.slots.iter().filter(has).collect()
    }

    /// The reason why one alternative fails by itself, and whether other claims are to blame.
    fn alone(&self, option: &Candidate, shortfall: &Shortfall) -> (Draft, bool) {
        let statuses = [Status::Free, Status::Barred, Status::Overlapped, Status::Full, Status::Held];
        let [free, barred, overlapped, full, held] = statuses.map(|status| self.slots(&[option], &[status]).len());
        let (matching, in_use) = (free + barred + overlapped + full + held, overlapped + full + held);
        let (name, class) = (self.trial.label(option, &option.alternative.name()), &option.alternative.device_class);
        let (need, is_too_small) = match option.alternative.count {
            Count::Exactly(count) => (count.to_string(), self.outnumbers(count, matching)),
            Count::All => (format!("all {matching} matching devices"), false),
        };
        let (mut lines, passed) = self.obstacles(option);
        let is_vacated = matches!(self.site.released, Released::All);
        let mut blames = false;
        let summary = if matching == 0 && lines.is_empty() {
            format!("no device of the class `{class}` for request `{name}`")
        } else if matching == 0 {
            format!("no device matches request `{name}`")
        } else if is_too_small {
            format!("too few devices for request `{name}`: need {need}, have {matching}")
        } else if matching == free && self.slots(&[option], &[Status::Free]).iter().any(|slot| slot.draws.is_some()) {
            blames = !is_vacated && (0..self.counters.len()).any(|it| self.site.members_in_use(it).next().is_some());
            let most = Some(shortfall.have).filter(|&most| most < free as u64);
            let most = most.map(|most| format!(", and at most {most} can be in use together")).unwrap_or_default();
            format!("request `{name}` needs {need}, but the partitions overlap: {free} are free{most}")
        } else if matching == free {
            lines.extend(self.shares(option));
            blames = self.slots(&[option], &[Status::Free]).iter().any(|slot| self.site.is_in_use(slot.device));
            let sharing = if blames { ", beside the shares held" } else { "" };
            format!("too few devices for request `{name}`: need {need}, have {}{sharing}", self.room(option))
        } else {
            blames = in_use > 0 && !is_vacated;
            let is_tainted = |slot: &&Slot| self.trial.fleet.traits(slot.device).unusable.is_none();
            let unusable =
                if self.slots(&[option], &[Status::Barred]).iter().all(is_tainted) { "tainted" } else { "unusable" };
            let overlap = if is_vacated { "larger than the counters allow" } else { "blocked by partitions in use" };
            let counts = [(barred, unusable), (overlapped, overlap), (full, "with too little left"), (held, "held")];
            let counts: String =
                counts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!(", {count} {what}")).collect();
            let shared = if held == 0 && overlapped == 0 && full > 0 { ", shared" } else { "" };
            format!(
                "request `{name}` needs {need}, {free} {}{counts}{shared}",
                if is_vacated { "free or held" } else { "free" }
            )
        };
        // Nodes that are too small anyway are listed together, however much of them is in use.
        let free = if is_too_small { matching } else { free };
        (Draft { nearness: (matching, free, passed), lines, ..Draft::new(summary) }, blames)
    }

    fn together(&self, shortfall: &Shortfall, is_group: bool) -> (Draft, bool) {
        let (trial, Shortfall { requests, constraints, need, have }) = (self.trial, shortfall);
        let options: Vec<_> = requests.iter().flat_map(|&request| trial.options_of(request)).collect();
        let firsts = requests.iter().map(|&request| &trial.options_of(request)[0]);
        let who = names(firsts.map(|option| trial.label(option, &option.alternative.request)), MOST_SHOWN);
        let who = format!("request{} {who}", if requests.len() == 1 { "" } else { "s" });
        let mut held = self.slots(&options, &[Status::Held, Status::Full, Status::Overlapped]).len();
        let (mut have, free) = (*have, self.slots(&options, &[Status::Free]));
        if self.outnumbers(*need, have as usize + held) {
            have += std::mem::take(&mut held) as u64;
        }
        let mut lines: Vec<_> = options.iter().filter_map(|option| self.shares(option)).collect();
        let mut summary = if !constraints.is_empty() {
            lines = constraints.iter().flat_map(|&constraint| self.values(&options, constraint, is_group)).collect();
            lines.dedup();
            let rules = constraints.iter().map(|&constraint| &trial.rules[constraint]);
            let rules =
                rules.map(|rule| format!("{} `{}`", if rule.distinct { "a different" } else { "the same" }, rule.key));
            format!("too few devices with {} for {who}", listed(rules.collect::<BTreeSet<_>>(), MOST_SHOWN))
        } else if !lines.is_empty() {
            format!("too little capacity for {who} together")
        } else if *need > have {
            format!("too few devices for {who} together: need {need}, have {have}")
        } else if free.iter().any(|slot| slot.draws.is_some()) {
            format!("the partitions for {who} overlap, so they do not fit together")
        } else {
            format!("no choice of subrequests fits {who} together, on these devices and within {MAX_DEVICES} a claim")
        };
        if lines.len() > MOST_SHOWN {
            let rest = lines.split_off(MOST_SHOWN - 1).len();
            lines.push(format!("and {rest} more like these").into());
        }
        let is_partly_used = |slot: &&Slot| {
            self.site.is_in_use(slot.device)
                || slot.draws.is_some_and(|it| self.site.members_in_use(it.0).next().is_some())
        };
        let is_partly_used = held == 0 && have >= *need && free.iter().any(is_partly_used);
        if held > 0 {
            summary += &format!(", with {held} more held");
        } else if is_partly_used {
            summary += ", beside what is held";
        }
        let nearness = (have as usize + held, have as usize, Passed::default());
        let is_vacated = matches!(self.site.released, Released::All);
        (Draft { nearness, lines, ..Draft::new(summary) }, !is_vacated && (held > 0 || is_partly_used))
    }

    /// Whether `need` is more than so many devices of the site could ever serve.
    fn outnumbers(&self, need: u64, devices: usize) -> bool {
        need > devices as u64 && self.site.slots.iter().all(|slot| !self.trial.fleet.traits(slot.device).shared)
    }

    /// How many times the site's free devices could serve an alternative.
    fn room(&self, option: &Candidate) -> i128 {
        let repeats = self.trial.fleet.release.repeats_shared_devices();
        let room = |slot: &Slot| match &option.standings[slot.profile as usize] {
            Standing::Match(amounts) if repeats && !amounts.is_empty() => self.shares_left(slot, amounts),
            _ => 1,
        };
        self.slots(&[option], &[Status::Free]).into_iter().map(room).fold(0, i128::saturating_add)
    }

    /// What keeps the site's devices of the right class from serving, nearest first, and how near the nearest came.
    fn obstacles(&self, option: &Candidate) -> (Vec<Line>, Passed) {
        let (fleet, all) = (self.trial.fleet, (option.selectors.len(), (0, 0)));
        let (mut found, mut flaws) = (BTreeMap::<_, BTreeMap<Line, (u64, bool)>>::new(), Vec::new());
        for slot in self.site.slots.iter().filter(|slot| !slot.is_foreign) {
            let (passed, line, is_example) = match (&option.standings[slot.profile as usize], self.status(option, slot))
            {
                (_, Some(Status::Full)) => {
                    let left: Vec<_> =
                        fleet.capacities(slot.device).zip(self.site.capacity_left(slot.device)).collect();
                    let reason = option.alternative.draw(&left).err().unwrap_or_default();
                    (all, Line { help: option.alternative.decimal_advice(&left), ..reason.into() }, false)
                }
                (Standing::Barred(reason), Some(Status::Barred)) => (all, reason.clone().into(), false),
                (Standing::Unsuited(reason, help), _) => {
                    (all, Line { help: help.clone(), ..reason.clone().into() }, false)
                }
                (Standing::Error(at), _) => ((*at, (0, 0)), String::from("the selector raises an error").into(), false),
                (Standing::Miss(selector, failure), _) => {
                    let explain =
                        || self.trial.profiles.failure(fleet, slot.device, &option.selectors[*selector]).into();
                    let failure = failure.get_or_init(explain);
                    let Detail { clause, message, help } = failure.detail.clone();
                    ((*selector, failure.nearness), Line { clause, message, help }, failure.is_example)
                }
                (Standing::Flawed(flaw), _) if fleet.release.checks_whole_pools() => {
                    let driver = fleet.driver(slot.device);
                    flaws.push(format!("the scheduler skips a pool of `{driver}` that {}", flaw.describe()).into());
                    continue;
                }
                _ => continue,
            };
            let same_clause = found.entry((Reverse(passed), line.clause.clone())).or_default();
            same_clause.entry(line).or_insert((0, is_example)).0 += 1;
        }
        let passed = found.keys().next().map(|(passed, _)| passed.0).unwrap_or_default();
        (flaws.into_iter().chain(found.into_values().flat_map(with_counts)).take(MOST_SHOWN).collect(), passed)
    }

    /// What an alternative would take of the first shared device that suits it.
    fn shares(&self, option: &Candidate) -> Option<Line> {
        self.slots(&[option], &[Status::Free]).into_iter().find_map(|slot| {
            let Standing::Match(amounts) = &option.standings[slot.profile as usize] else { return None };
            let capacities = self.trial.fleet.capacities(slot.device).zip(self.site.capacity_left(slot.device));
            let shares = capacities.zip(amounts).map(|((capacity, left), &amount)| {
                format!("{} of the {} of {} left", capacity.show(amount), capacity.show(left), capacity.name)
            });
            let name = self.trial.label(option, &option.alternative.name());
            let is_once =
                option.alternative.count != Count::Exactly(1) && !self.trial.fleet.release.repeats_shared_devices();
            let once = if is_once { ", and one request gets each device only once" } else { "" };
            (!amounts.is_empty()).then(|| format!("`{name}` takes {}{once}", listed(shares, MOST_SHOWN)).into())
        })
    }

    /// For each alternative under a constraint, the values of the devices that are free for it.
    fn values(&self, options: &[&Candidate], constraint: usize, is_group: bool) -> Vec<Line> {
        let (trial, key) = (self.trial, &self.trial.rules[constraint].key);
        let line = |option: &&Candidate| {
            let mut counts: BTreeMap<_, u64> = BTreeMap::new();
            for slot in self.slots(&[option], &[Status::Free]) {
                *counts.entry(trial.attribute(Some(option), constraint, slot)).or_default() += 1;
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
            let example = if is_group && trial.is_on_identity(constraint) { ", for example," } else { "" };
            format!("`{}` needs {need} and{example} has {seen}", trial.label(option, &option.alternative.name())).into()
        };
        options.iter().filter(|option| option.alternative.constraints.contains(&constraint)).map(line).collect()
    }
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
