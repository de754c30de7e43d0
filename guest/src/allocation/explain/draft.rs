//! The reasons why a pod misses some nodes, first in a form that is equal for nodes that miss alike, and then with names.

use std::collections::BTreeSet;

use super::devices::Passed;
use crate::allocation::matcher::{Obstacle, Released};
use crate::allocation::solver::Outcome;
use crate::allocation::{Detail, Gate, Holder, Matcher, Reason, Usage};
use crate::types::Finding;
use crate::words;

/// How many of a group's nodes are looked at for the claims in the way.
const MOST_NODES_NAMED: usize = 8;

/// How near some nodes come to serving, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// The pod does not select them, and more is in the way.
    Far,
    /// It selects them, but a taint or a cordon and more is in the way.
    Closed,
    /// It may go there, and no device matches.
    Unsuited,
    /// Only its own choice of nodes is in the way.
    Unselected,
    /// It may go there, and they have too little of what it needs.
    Small,
    /// Only taints or a cordon are in the way.
    Barred,
    /// They would serve if others let go.
    InUse,
    Unknown,
    Error,
}

/// Whether a node has room for the pod, whatever its labels and taints.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Room {
    Enough,
    LacksDevices,
    /// It has too little left for the pod's request at this position.
    Lacks(usize),
    /// The search had no answer, or the devices would overdraw the node.
    Other,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Draft {
    /// Higher for a nearer miss: the devices that match, then the free ones, then the nearest of the others.
    pub nearness: (usize, usize, Passed),
    pub summary: String,
    pub lines: Vec<Line>,
    pub topic: Topic,
}

/// What is added once all the nodes of a reason are known.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Nothing,
    /// The labels seen.
    Obstacle(Obstacle),
    /// What is left of the pod's request at this position.
    Resource(usize),
    /// The claims that keep devices from these alternatives of this trial.
    Holders(usize, Vec<usize>),
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    pub clause: Option<String>,
    pub message: String,
    pub help: Option<String>,
}

impl Draft {
    pub fn new(summary: String) -> Self {
        Self { nearness: (usize::MAX, 0, Passed::default()), summary, lines: Vec::new(), topic: Topic::Nothing }
    }
}

impl From<String> for Line {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

impl Matcher<'_> {
    /// Why the pod does not fit a node.
    pub(crate) fn why_not(&self, usage: &Usage, node: usize) -> Vec<Reason> {
        let (_, mut drafts) = self.drafts(usage, &[node as u32], true);
        let doubt = self.solve(usage, node, Released::None).2.doubt.clone();
        drafts.extend(doubt.map(|doubt| Draft::new(format!("it cannot be told: {}", doubt.message))));
        self.finish(usage, drafts, &[node as u32]).0
    }

    /// The error that the scheduler would meet among a node's devices. It ends the pod's attempt on all nodes.
    pub(crate) fn error(&self, usage: &Usage, node: usize) -> Option<Finding> {
        let (trial, site, solution) = self.solve(usage, node, Released::None);
        trial.error(&site, &solution.outcome).map(|(_, error)| error)
    }

    pub(super) fn room(&self, usage: &Usage, node: usize, outcome: &Outcome, shortages: u64) -> Room {
        let may_overdraw = self.is_pod && self.fleet.release.has(Gate::NodeAllocatableResources);
        match outcome {
            Outcome::Unallocatable(_) => Room::LacksDevices,
            _ if shortages != 0 => Room::Lacks(shortages.trailing_zeros() as usize),
            Outcome::Allocated(_) if !(may_overdraw && self.overdrawn(usage, node).is_some()) => Room::Enough,
            _ => Room::Other,
        }
    }

    /// The reasons for nodes that the pod cannot tell apart. If it `is_stuck`, holders are blamed only where the devices
    /// would serve without them.
    pub(super) fn drafts(&self, usage: &Usage, nodes: &[u32], is_stuck: bool) -> (Rank, Vec<Draft>) {
        let (node, like) = (nodes[0] as usize, usage.original(nodes[0] as usize));
        let (trial, site, solution) = self.solve(usage, node, Released::None);
        let (obstacles, shortages) = (self.obstacles(like), self.shortages(usage, node));
        let is_searched = shortages == 0 && obstacles.iter().all(|it| matches!(it, Obstacle::Allocation(_)));
        let error = trial.error(&site, &solution.outcome);
        if !(obstacles.is_empty() || is_searched && error.is_some()) {
            let room = self.room(usage, node, &solution.outcome, shortages);
            let has_room = room == Room::Enough;
            let is_selected = obstacles.iter().all(|it| matches!(it, Obstacle::Cordon | Obstacle::Taint(_)));
            let is_only = has_room && obstacles.len() == 1;
            let rank = match is_selected {
                true if has_room => Rank::Barred,
                true => Rank::Closed,
                false if is_only => Rank::Unselected,
                false => Rank::Far,
            };
            let mut drafts: Vec<_> = obstacles.into_iter().map(|obstacle| self.obstacle(obstacle)).collect();
            // Nobody should lift a cordon or add a toleration for nothing.
            let rest = match room {
                Room::Enough if is_only => "; all else fits".into(),
                Room::LacksDevices if is_selected => "; it also lacks the devices".into(),
                Room::Lacks(at) if is_selected => format!("; it also has too little `{}`", self.requests[at].name),
                _ => String::new(),
            };
            drafts.last_mut().into_iter().for_each(|last| last.summary += &rest);
            return (rank, drafts);
        }
        let (mut drafts, is_large_enough) = self.shortage_drafts(usage, nodes);
        let rank = match (&solution.outcome, error) {
            (_, Some((draft, _))) => {
                drafts.push(draft);
                if is_searched { Rank::Error } else { Rank::Small }
            }
            (Outcome::Allocated(_), _) => {
                drafts.extend(self.overdrawn(usage, node).filter(|_| shortages == 0));
                Rank::InUse
            }
            (Outcome::Unallocatable(shortfalls), _) => {
                let mut own = trial.reasons(&site, self.trial_number(like), shortfalls, nodes.len() > 1);
                let blames = |drafts: &[Draft]| drafts.iter().any(|draft| matches!(draft.topic, Topic::Holders(..)));
                if is_stuck && blames(&own) {
                    let (_, site, solution) = self.solve(usage, node, Released::All);
                    if let Outcome::Unallocatable(shortfalls) = &solution.outcome {
                        own = trial.reasons(&site, self.trial_number(like), shortfalls, nodes.len() > 1);
                    }
                }
                let rank = match blames(&own) {
                    _ if own.iter().all(|draft| draft.nearness.0 == 0) => Rank::Unsuited,
                    true => Rank::InUse,
                    false => Rank::Small,
                };
                drafts.extend(own);
                rank
            }
            _ => {
                drafts.push(Draft::new("the search ran out of steps before it had an answer".into()));
                Rank::Unknown
            }
        };
        (if is_large_enough { rank } else { rank.min(Rank::Small) }, drafts)
    }

    /// Adds the values seen on `nodes` and the claims in the way there.
    pub(super) fn finish(&self, usage: &Usage, drafts: Vec<Draft>, nodes: &[u32]) -> (Vec<Reason>, Vec<Holder>) {
        let mut all = BTreeSet::new();
        let reason = |Draft { mut summary, mut lines, topic, .. }| {
            match topic {
                Topic::Nothing => {}
                Topic::Obstacle(obstacle) => lines.extend(self.seen(usage, &obstacle, nodes)),
                Topic::Resource(request) => lines.extend(self.left(usage, &self.requests[request], nodes)),
                Topic::Holders(trial, options) => {
                    let trial = &self.trials[trial];
                    let sites =
                        nodes.iter().take(MOST_NODES_NAMED).map(|&it| trial.site(usage, it as usize, Released::None));
                    let sites: Vec<_> = sites.collect();
                    let holders: BTreeSet<_> = sites.iter().flat_map(|site| trial.holders(site, &options)).collect();
                    let partitions = trial.partition_lines(&sites[0], &options, nodes.len() > 1);
                    if partitions.is_empty() {
                        summary += &by_claims(self.fleet, &holders, nodes.len() > sites.len());
                    }
                    lines.splice(..0, partitions);
                    all.extend(holders);
                }
            }
            let details = lines.into_iter().map(|Line { clause, message, help }| Detail { clause, message, help });
            Reason { summary, details: details.collect() }
        };
        let reasons = drafts.into_iter().map(reason).collect();
        (reasons, all.into_iter().map(|claim| self.fleet.claims[claim].holder()).collect())
    }
}

/// " by claims `a` and `b`", or nothing if the holders are pods that do not exist yet.
pub(super) fn by_claims(fleet: &crate::allocation::Fleet, claims: &BTreeSet<usize>, has_more: bool) -> String {
    let mut claims: Vec<_> = claims.iter().map(|&claim| &fleet.claims[claim]).collect();
    claims.sort_by_key(|claim| !claim.is_deleted);
    let named = claims
        .iter()
        .map(|it| format!("`{}`{}", it.subject.full_name(), if it.is_deleted { " (being deleted)" } else { "" }));
    match claims.len() {
        0 => String::new(),
        1 => format!(" by claim {}", words::listed(named, 1)),
        _ if has_more => format!(" by claims {} and others", named.take(2).collect::<Vec<_>>().join(", ")),
        _ => format!(" by claims {}", words::listed(named, 2)),
    }
}
