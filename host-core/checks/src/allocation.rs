//! How a host checks and compares answers about real devices. None of them is ever applied, so the checks are that
//! they name nothing outside the question, and every difference is harmless.

use std::collections::BTreeSet;

use berth_engine::allocation::{Evaluation, Explanation, Selection, Verdict};
use berth_engine::survey::{Discovery, DriftInput, DriftReport};
use berth_engine::types::Finding;
use berth_engine::{Discover, Evaluate, Explain, Explained};

use crate::{Change, Decision, Impact};
use berth_input::report::{one_line, subject_name};

/// A verdict as people and programs read it.
pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allocated => "allocated",
        Verdict::Unallocatable => "unallocatable",
        Verdict::RuntimeError => "runtime-error",
        Verdict::Rejected => "rejected",
        Verdict::OutOfBudget => "out-of-budget",
        Verdict::Undetermined => "undetermined",
    }
}

/// What a selector does on a device, as people and programs read it.
pub fn selection_name(selection: Selection) -> &'static str {
    match selection {
        Selection::Match => "match",
        Selection::NoMatch => "no-match",
        Selection::RuntimeError => "runtime-error",
    }
}

impl Decision for Explain {
    fn check(&self, answer: &Explained) -> Vec<Finding> {
        let nodes = answer.explanations.iter().filter_map(|Explanation { fits, misses, removals, .. }| {
            let nodes = fits.iter().flat_map(|fit| &fit.nodes).chain(misses.iter().flat_map(|miss| &miss.nodes));
            let freed = removals.iter().map(|removal| &removal.node);
            stray("node", nodes, answer.nodes.len()).or_else(|| stray("node", freed, answer.nodes.len()))
        });
        miscount("objects", answer.explanations.len(), self.targets.len()).into_iter().chain(nodes).collect()
    }

    fn changes(&self, before: &Explained, after: &Explained) -> Vec<Change> {
        let outcome = |explanation: &Explanation| {
            let fitting: usize = explanation.fits.iter().map(|fit| fit.nodes.len()).sum();
            format!("{} and fits on {fitting} of the nodes", verdict_name(explanation.verdict))
        };
        let subjects = self.targets.iter().filter_map(|&target| self.objects.items.get(target as usize));
        let pairs = subjects.zip(before.explanations.iter().zip(&after.explanations));
        let changed = pairs.filter(|(_, (before, after))| before.verdict != after.verdict || before.fits != after.fits);
        let changes = changed.map(|(item, (before, after))| match (outcome(before), outcome(after)) {
            (before, after) if before == after => {
                format!("{} gets other nodes or devices", subject_name(&item.subject))
            }
            (before, after) => format!("{} was {before}, and now is {after}", subject_name(&item.subject)),
        });
        changes.map(harmless).collect()
    }
}

impl Decision for Evaluate {
    fn check(&self, answer: &Vec<Evaluation>) -> Vec<Finding> {
        let devices = answer.iter().filter_map(|Evaluation { groups, devices, .. }| {
            stray("device", groups.iter().flat_map(|group| &group.devices), devices.len())
        });
        miscount("selectors", answer.len(), self.cases.len()).into_iter().chain(devices).collect()
    }

    fn changes(&self, before: &Vec<Evaluation>, after: &Vec<Evaluation>) -> Vec<Change> {
        let changed = self.cases.iter().zip(before.iter().zip(after)).filter(|(_, (before, after))| before != after);
        changed.map(|((expression, _), _)| harmless(format!("the selector `{expression}` has other results"))).collect()
    }
}

impl Decision for Discover {
    fn check(&self, answer: &Discovery) -> Vec<Finding> {
        let mut seen = BTreeSet::new();
        let repeated = answer.classes.iter().flat_map(|class| &class.nodes).find(|&node| !seen.insert(node));
        Vec::from_iter(repeated.map(|node| Finding::error("repeated-node", format!("`{node}` is in two classes"))))
    }

    fn changes(&self, before: &Discovery, after: &Discovery) -> Vec<Change> {
        let only_in = |one: &Discovery, other: &Discovery| {
            let classes = one.classes.iter().filter(|class| !other.classes.contains(class));
            classes.map(|found| found.class.name.clone()).collect::<Vec<_>>()
        };
        let names: BTreeSet<_> = [only_in(before, after), only_in(after, before)].concat().into_iter().collect();
        names.into_iter().map(|name| harmless(format!("the discovered class `{name}` differs"))).collect()
    }
}

impl Decision for DriftInput {
    fn check(&self, answer: &DriftReport) -> Vec<Finding> {
        stray("pool", answer.pools.iter().map(|checked| &checked.pool), self.declared.pools.len()).into_iter().collect()
    }

    fn changes(&self, before: &DriftReport, after: &DriftReport) -> Vec<Change> {
        let lines = |report: &DriftReport| {
            report.pools.iter().flat_map(|pool| &pool.findings).map(one_line).collect::<BTreeSet<_>>()
        };
        let (before, after) = (lines(before), lines(after));
        let gone = before.difference(&after).map(|line| format!("no longer reported: {line}"));
        gone.chain(after.difference(&before).map(|line| format!("newly reported: {line}"))).map(harmless).collect()
    }
}

fn harmless(description: String) -> Change {
    Change::new(Impact::Harmless, description)
}

fn miscount(what: &str, answered: usize, asked: usize) -> Option<Finding> {
    (answered != asked).then(|| Finding::error("wrong-count", format!("{asked} {what} got {answered} answers")))
}

/// The first position that is not among the `count` of the question, or that comes twice.
fn stray<'a>(what: &str, mut positions: impl Iterator<Item = &'a u32>, count: usize) -> Option<Finding> {
    let mut seen = vec![false; count];
    let stray = positions.find(|&&at| seen.get_mut(at as usize).is_none_or(|seen| std::mem::replace(seen, true)))?;
    Some(Finding::error("unknown-position", format!("{what} {stray} is not in the input, or is listed twice")))
}

#[cfg(test)]
mod tests {
    use berth_engine::allocation::Fit;
    use berth_engine::objects::{Object, Objects};
    use berth_engine::types::{Kubernetes, Subject};

    use super::*;

    fn question() -> Explain {
        let subject = Subject::new("ResourceClaim", "a");
        let items = vec![Object { api_version: String::new(), subject, stored: false, parts: vec![], devices: vec![] }];
        let objects = Objects { parts: vec![], items, unlisted: vec![] };
        Explain { kubernetes: Kubernetes::unknown(), objects, targets: vec![0] }
    }

    fn answer(verdict: Verdict, nodes: &[u32]) -> Explained {
        let explanation = Explanation {
            verdict,
            settled: false,
            malformed: false,
            uses: vec![],
            fits: vec![Fit { nodes: nodes.into(), choices: vec![] }],
            misses: vec![],
            removals: vec![],
            scheduler_message: None,
            findings: vec![],
        };
        Explained {
            nodes: vec!["n1".into()],
            release: "1.37".into(),
            findings: vec![],
            explanations: vec![explanation],
        }
    }

    #[test]
    fn an_answer_about_other_nodes_or_claims_is_turned_down() {
        assert_eq!(question().check(&answer(Verdict::Allocated, &[0])), []);
        assert_eq!(question().check(&answer(Verdict::Allocated, &[1]))[0].code, "unknown-position");
        assert_eq!(question().check(&answer(Verdict::Allocated, &[0, 0]))[0].code, "unknown-position");
        assert_eq!(
            question().check(&Explained { explanations: vec![], ..answer(Verdict::Allocated, &[0]) })[0].code,
            "wrong-count"
        );
    }

    #[test]
    fn another_verdict_is_a_change() {
        let (before, after) = (answer(Verdict::Allocated, &[0]), answer(Verdict::Unallocatable, &[]));
        assert_eq!(question().changes(&before, &before), []);
        assert!(
            question().changes(&before, &after)[0].description.ends_with("unallocatable and fits on 0 of the nodes")
        );
    }
}
