//! Who holds what a request needs, and words for partitions that overlap those in use.

use std::collections::BTreeSet;

use berth_cel::Attribute;

use super::devices::{Scene, Status};
use super::draft::{Line, by_claims};
use crate::allocation::Fleet;
use crate::allocation::matcher::{Candidate, Site, Slot, Trial};
use crate::allocation::solver::{CounterSet, Draw};
use crate::words::{counted, listed};

/// The most counter sets that one reason describes.
const MOST_SETS: usize = 2;

impl Trial<'_> {
    /// The claims that hold a device which one of these alternatives matches, or a partition of the same hardware.
    pub(super) fn holders(&self, site: &Site, options: &[usize]) -> BTreeSet<usize> {
        let is_wanted = |slot: &&Slot| {
            !slot.is_foreign && options.iter().any(|&it| self.options[it].standings[slot.profile as usize].matches())
        };
        let (mut devices, mut sets) = (BTreeSet::new(), BTreeSet::new());
        for slot in site.slots.iter().filter(is_wanted) {
            devices.insert(slot.device);
            let draws = slot
                .draws
                .iter()
                .flat_map(|&(scope, it)| self.fleet.draws[it as usize].iter().map(move |it| (scope, it.set)));
            sets.extend(draws);
        }
        for scope in 0..site.scopes.len() {
            let is_overdrawn = site.counter_sets(scope).iter().any(CounterSet::is_overdrawn);
            let is_near = |draw: &Draw| is_overdrawn || sets.contains(&(scope, draw.set));
            let near =
                site.members_in_use(scope).filter(|&(_, draws)| self.fleet.draws[draws as usize].iter().any(is_near));
            devices.extend(near.map(|(device, _)| device));
        }
        devices.into_iter().flat_map(|device| site.holds(device)).filter_map(|hold| hold.claim).collect()
    }

    /// A line for each piece of hardware on which partitions in use keep one of these alternatives out.
    pub(super) fn partition_lines(&self, site: &Site, options: &[usize], is_group: bool) -> Vec<Line> {
        if site.scopes.is_empty() {
            return Vec::new();
        }
        let scene = Scene::new(self, site);
        let options: Vec<&Candidate> = options.iter().map(|&option| &self.options[option]).collect();
        let (mut seen, mut lines) = (BTreeSet::new(), Vec::new());
        for (scope, draws) in scene.slots(&options, &[Status::Overlapped]).into_iter().filter_map(|slot| slot.draws) {
            let sets = &scene.counters[scope];
            let refused = self.fleet.draws[draws as usize].iter().find(|draw| !sets[draw.set].admits(draw));
            let overdrawn = sets.iter().position(CounterSet::is_overdrawn);
            let Some((set, draw)) = refused.map(|draw| (overdrawn.unwrap_or(draw.set), draw)) else { continue };
            if seen.insert((scope, set)) && lines.len() < MOST_SETS {
                let on = if is_group { format!("on `{}`, ", self.fleet.nodes[site.like].name) } else { String::new() };
                lines.push(format!("{on}{}: {}", scene.lack(scope, set, draw), scene.users(scope, set)).into());
            }
        }
        if seen.len() > lines.len() {
            lines.push(format!("and {} like these", counted((seen.len() - lines.len()) as u64, "other")).into());
        }
        lines
    }
}

impl Scene<'_> {
    /// "`gpu-0` has no memory slice left for it"
    fn lack(&self, scope: usize, set: usize, draw: &Draw) -> String {
        let (spec, state) = (&self.trial.fleet.scopes[self.site.scopes[scope]].sets[set], &self.counters[scope][set]);
        let name = spec.name.trim_end_matches("-counter-set").trim_end_matches("-counters");
        if state.is_overdrawn() {
            return format!("`{name}` is overcommitted, which blocks every partition of its pool");
        }
        let short = (0..state.left.len()).filter(|&counter| draw.amounts[counter] > state.left[counter]);
        // A numbered counter is a place on the hardware, which says more than a total does.
        let is_place = |counter: usize| spec.counters[counter].0.ends_with(|it: char| it.is_ascii_digit());
        let Some(counter) = short.min_by_key(|&counter| !is_place(counter)) else {
            return format!("`{name}` is in use by partitions of another compatibility group");
        };
        let (counter_name, size) = &spec.counters[counter];
        match state.left[counter] {
            0 => format!("`{name}` has no {} left for it", in_words(counter_name)),
            left => format!("`{name}` has only {} of {size} {counter_name} left", size.with_nanos(left).rounded()),
        }
    }

    /// "4g.40gb and 3g.40gb are held by claims `a` and `b`"
    fn users(&self, scope: usize, set: usize) -> String {
        let fleet = self.trial.fleet;
        let on_set = |&(_, draws): &(usize, u32)| fleet.draws[draws as usize].iter().any(|draw| draw.set == set);
        let devices: Vec<_> = self.site.members_in_use(scope).filter(on_set).map(|(device, _)| device).collect();
        let claims = devices.iter().flat_map(|&device| self.site.holds(device)).filter_map(|hold| hold.claim).collect();
        let verb = if devices.len() == 1 { "is" } else { "are" };
        let names = listed(devices.iter().map(|&device| partition_name(fleet, device)), 3);
        format!("{names} {verb} held{}", by_claims(fleet, &claims, false))
    }
}

/// Its profile, such as `3g.40gb`, or else its name.
fn partition_name(fleet: &Fleet, device: usize) -> String {
    let mut properties = fleet.devices[device].properties.iter().copied();
    let profile = properties.find(|&property| matches!(fleet.property_name(property), "profile" | "partitionProfile"));
    match profile.and_then(|property| fleet.properties[property].cel.as_attribute()) {
        Some(Attribute::String(profile)) => profile.to_string(),
        _ => format!("`{}`", fleet.devices[device].name),
    }
}

/// "memory slice" for `memory-slice-3` and `memorySlice3`. A name too short to be a word stays as it is.
fn in_words(counter: &str) -> String {
    let stem = counter.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
    if stem.len() < 4 {
        return format!("`{counter}`");
    }
    let spaced = stem.chars().map(|it| if it.is_ascii_uppercase() { format!(" {it}") } else { it.to_string() });
    spaced.collect::<String>().to_lowercase().replace('-', " ")
}
