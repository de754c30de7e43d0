//! How a host checks and compares answers about real devices. None of them is ever applied, so the checks are that
//! they name nothing outside the question, and every difference is harmless.

use std::collections::BTreeSet;

use berth_engine::allocation::{Evaluation, Explanation, Inventory, Selection, Verdict};
use berth_engine::survey::{Discovery, DriftInput, DriftReport};
use berth_engine::types::Finding;
use berth_engine::{Discover, Evaluate, Explain, Explained};

use crate::{Change, Decision, Impact};
use berth_input::report::{one_line, subject_name};

/// A claim's verdict as people and programs read it.
pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allocated => "allocated",
        Verdict::Unallocatable => "unallocatable",
        Verdict::RuntimeError => "runtime-error",
        Verdict::Rejected => "rejected",
        Verdict::OutOfBudget => "out-of-budget",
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
        let nodes = answer.explanations.iter().filter_map(|Explanation { fits, misses, .. }| {
            let nodes = fits.iter().flat_map(|fit| &fit.nodes).chain(misses.iter().flat_map(|miss| &miss.nodes));
            stray("node", nodes, self.inventory.nodes.len())
        });
        miscount("claims", answer.explanations.len(), self.claims.len()).into_iter().chain(nodes).collect()
    }

    fn changes(&self, before: &Explained, after: &Explained) -> Vec<Change> {
        let outcome = |explanation: &Explanation| {
            let fitting: usize = explanation.fits.iter().map(|fit| fit.nodes.len()).sum();
            format!("{} and fits on {fitting} of the nodes", verdict_name(explanation.verdict))
        };
        let pairs = self.claims.iter().zip(before.explanations.iter().zip(&after.explanations));
        let changed = pairs.filter(|(_, (before, after))| before.verdict != after.verdict || before.fits != after.fits);
        let changes = changed.map(|(claim, (before, after))| match (outcome(before), outcome(after)) {
            (before, after) if before == after => {
                format!("{} gets other nodes or devices", subject_name(&claim.subject))
            }
            (before, after) => format!("{} was {before}, and now is {after}", subject_name(&claim.subject)),
        });
        changes.map(harmless).collect()
    }
}

impl Decision for Evaluate {
    fn check(&self, answer: &Vec<Evaluation>) -> Vec<Finding> {
        let check = |((_, inventory), evaluation): (&(String, Inventory), &Evaluation)| {
            let devices = inventory.slices.iter().map(|slice| slice.devices.len()).sum();
            stray("device", evaluation.groups.iter().flat_map(|group| &group.devices), devices)
        };
        let devices = self.cases.iter().zip(answer).filter_map(check);
        miscount("selectors", answer.len(), self.cases.len()).into_iter().chain(devices).collect()
    }

    fn changes(&self, before: &Vec<Evaluation>, after: &Vec<Evaluation>) -> Vec<Change> {
        let changed = self.cases.iter().zip(before.iter().zip(after)).filter(|(_, (before, after))| before != after);
        changed.map(|((expression, _), _)| harmless(format!("the selector `{expression}` has other results"))).collect()
    }
}

impl Decision for Discover {
    fn check(&self, answer: &Discovery) -> Vec<Finding> {
        stray("node", answer.classes.iter().flat_map(|class| &class.nodes), self.inventory.nodes.len())
            .into_iter()
            .collect()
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
    use berth_engine::allocation::{Claim, Fit, Node};
    use berth_engine::dra::DeviceClaim;
    use berth_engine::types::Subject;

    use super::*;

    fn question() -> Explain {
        let nodes = vec![Node { name: "n1".into(), labels: vec![], cordoned: false }];
        let devices = DeviceClaim { requests: vec![], constraints: vec![], config: vec![] };
        Explain {
            inventory: Inventory { classes: vec![], nodes, properties: vec![], slices: vec![], holders: vec![] },
            claims: vec![Claim {
                subject: Subject::new("ResourceClaim", "a"),
                path: "spec".into(),
                devices,
                holder: None,
            }],
        }
    }

    fn answer(verdict: Verdict, nodes: &[u32]) -> Explained {
        let fits = vec![Fit { nodes: nodes.into(), choices: vec![] }];
        Explained {
            findings: vec![],
            explanations: vec![Explanation { verdict, fits, misses: vec![], findings: vec![] }],
        }
    }

    #[test]
    fn an_answer_about_other_nodes_or_claims_is_turned_down() {
        assert_eq!(question().check(&answer(Verdict::Allocated, &[0])), []);
        assert_eq!(question().check(&answer(Verdict::Allocated, &[1]))[0].code, "unknown-position");
        assert_eq!(question().check(&answer(Verdict::Allocated, &[0, 0]))[0].code, "unknown-position");
        assert_eq!(question().check(&Explained { findings: vec![], explanations: vec![] })[0].code, "wrong-count");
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
