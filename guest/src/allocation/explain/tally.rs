//! Sorts the nodes into groups with one outcome, and those into fits and misses.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::draft::{Draft, Rank, Room};
use crate::allocation::fleet::Pod;
use crate::allocation::interner::{Interner, Map};
use crate::allocation::matcher::{Obstacle, Released, Solution};
use crate::allocation::solver::Outcome;
use crate::allocation::{Explanation, Fit, Matcher, Miss, Verdict};
use crate::types::Finding;

/// Nodes that the pod cannot tell apart.
struct Group {
    nodes: Vec<u32>,
    /// The first node's.
    solution: Rc<Solution>,
    /// Whether all that Berth models fits.
    fits: bool,
    /// Whether the scheduler comes as far as to search its devices.
    is_searched: bool,
    /// A position among the doubts about single nodes.
    doubt: Option<usize>,
}

#[derive(Default)]
struct Tally {
    fits: Vec<Fit>,
    misses: BTreeMap<(Rank, Vec<Draft>), Vec<u32>>,
    /// The first error at each field of each claim.
    errors: BTreeMap<(String, String), Finding>,
    doubts: Vec<Finding>,
    /// Whether some search was cut short.
    is_undecided: bool,
    /// Whether such a search could have ended in an error, which would outweigh a fit on another node.
    may_hide_error: bool,
}

impl Matcher<'_> {
    /// `pod` is None for a claim by itself.
    pub(super) fn judge(&self, pod: Option<&Pod>) -> Explanation {
        let (of_nodes, doubt_of_node) = self.doubts_about_nodes(pod);
        let groups = self.groups(&doubt_of_node);
        let mut tally = Tally::default();
        let is_sure = |group: &Group| group.fits && group.doubt.is_none() && group.solution.doubt.is_none();
        let (fitting, missing): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_sure);
        fitting.into_iter().for_each(|group| tally.add_fit(self, group));
        missing.into_iter().for_each(|group| tally.add_miss(self, group, &of_nodes));

        let general = self.doubts(tally.fits.is_empty());
        let mut verdict = tally.verdict(!general.is_empty());
        let mut misses: Vec<_> = tally.misses.into_iter().collect();
        misses.sort_by_key(|((rank, drafts), nodes)| {
            Reverse((*rank, drafts.iter().map(|draft| draft.nearness).min(), nodes.len()))
        });
        misses.iter_mut().for_each(|(_, nodes)| nodes.sort());
        tally.fits.iter_mut().for_each(|fit| fit.nodes.sort());
        let mut findings: Vec<_> = tally.errors.into_values().collect();
        let freeable: Vec<_> =
            misses.iter().filter(|((rank, _), _)| *rank == Rank::InUse).map(|(_, it)| &it[..]).collect();
        if let Some(doubt) = self.preemption(&freeable).filter(|_| verdict == Verdict::Unallocatable) {
            verdict = Verdict::Undetermined;
            findings.push(doubt);
        } else if verdict == Verdict::Undetermined {
            findings.extend(general.into_iter().chain(tally.doubts));
        }
        let removals = if tally.fits.is_empty() { self.removals(&freeable) } else { Vec::new() };
        let miss = |((_, drafts), nodes): (_, Vec<u32>)| {
            let (reasons, holders) = self.finish(&self.fleet.usage, drafts, &nodes);
            Miss { nodes, reasons, holders }
        };
        let misses = misses.into_iter().map(miss).collect();
        let mut explanation = Explanation { fits: tally.fits, misses, removals, ..Explanation::new(verdict, findings) };
        self.add_remarks(&mut explanation);
        explanation
    }

    /// Everything is worked out once for each distinct state, so that a node costs only a few look-ups.
    fn groups(&self, doubt_of_node: &[Option<usize>]) -> Vec<Group> {
        let (fleet, usage) = (self.fleet, &self.fleet.usage);
        let by_labels = fleet.nodes_by(self.requirements());
        let (mut obstacles, mut known_obstacles) = (Interner::<Vec<Obstacle>>::default(), vec![None; by_labels.bound]);
        let states = (!self.trials.iter().any(|trial| trial.compares_identities())).then(|| fleet.device_states());
        let mut solutions = vec![None; fleet.nodes.len() * self.trials.len()];
        let (mut groups, mut positions, mut latest) = (Vec::<Group>::new(), Map::default(), None);
        for node in 0..fleet.nodes.len() {
            let in_the_way =
                *known_obstacles[by_labels.of(node)].get_or_insert_with(|| obstacles.number(self.obstacles(node)));
            let (trial, mut own) = (self.trial_number(node), None);
            let known = match states.filter(|_| !self.trials[trial].profiles.sets_apart(fleet, node)) {
                Some(states) => &mut solutions[trial * fleet.nodes.len() + states[node] as usize],
                None => &mut own,
            };
            let solution: &Rc<Solution> = known.get_or_insert_with(|| self.solve(usage, node, Released::None).2);
            let shortages = self.shortages(usage, node);
            let room = self.room(usage, node, &solution.outcome, shortages);
            let reaches_devices = obstacles[in_the_way].iter().all(|it| matches!(it, Obstacle::Allocation(_)));
            let doubt = doubt_of_node.get(node).copied().flatten();
            // Where labels or taints are in the way, all that is told of the rest is what it lacks.
            let key = (in_the_way, room, reaches_devices.then_some((shortages, trial, solution.number, doubt)));
            let position = match latest {
                Some((known, position)) if known == key => position,
                _ => *positions.entry(key).or_insert_with(|| {
                    let (fits, is_searched) =
                        (room == Room::Enough && obstacles[in_the_way].is_empty(), reaches_devices && shortages == 0);
                    groups.push(Group { nodes: Vec::new(), solution: solution.clone(), fits, is_searched, doubt });
                    groups.len() - 1
                }),
            };
            latest = Some((key, position));
            groups[position].nodes.push(node as u32);
        }
        groups
    }
}

impl Tally {
    fn add_fit(&mut self, matcher: &Matcher, group: Group) {
        let trial = &matcher.trials[matcher.trial_number(group.nodes[0] as usize)];
        let choices = trial.choices(&group.solution).unwrap_or_default();
        match self.fits.iter_mut().find(|fit| fit.choices == choices) {
            Some(fit) => fit.nodes.extend(group.nodes),
            None => self.fits.push(Fit { nodes: group.nodes, choices }),
        }
    }

    fn add_miss(&mut self, matcher: &Matcher, group: Group, of_nodes: &[Finding]) {
        let (usage, node) = (&matcher.fleet.usage, group.nodes[0] as usize);
        let (mut rank, mut drafts) = matcher.drafts(usage, &group.nodes, self.fits.is_empty());
        let doubt = group.solution.doubt.as_ref().filter(|_| group.is_searched && matcher.admits(node));
        if let Some(doubt) = doubt.or(group.doubt.filter(|_| group.fits).map(|doubt| &of_nodes[doubt])) {
            (rank, drafts) = (Rank::Unknown, vec![Draft::new(format!("it cannot be told: {}", doubt.message))]);
            if !self.doubts.contains(doubt) {
                self.doubts.push(doubt.clone());
            }
        } else if let Some(error) = matcher.error(usage, node).filter(|_| group.is_searched) {
            self.errors.entry((error.subject.name.clone(), error.path.clone())).or_insert(error);
        } else if group.is_searched && group.solution.outcome == Outcome::OutOfBudget {
            self.is_undecided = true;
            self.may_hide_error |= group.solution.may_err;
        }
        self.misses.entry((rank, drafts)).or_default().extend(group.nodes);
    }

    /// `is_doubted` says whether something casts doubt on every fit.
    fn verdict(&self, is_doubted: bool) -> Verdict {
        match self.fits.is_empty() {
            _ if !self.errors.is_empty() => Verdict::RuntimeError,
            _ if self.may_hide_error => Verdict::OutOfBudget,
            _ if is_doubted => Verdict::Undetermined,
            false => Verdict::Allocated,
            true if !self.doubts.is_empty() => Verdict::Undetermined,
            true if self.is_undecided => Verdict::OutOfBudget,
            true => Verdict::Unallocatable,
        }
    }
}
