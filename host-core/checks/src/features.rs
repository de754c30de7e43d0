//! The host's distrust of a feature plan, and the differences between two.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::features::{FeaturePlan, FeatureUpdate, FeaturesInput};
use berth_engine::types::{Finding, Subject};

use crate::{Change, Decision, Impact};
use berth_topology::features::{is_safe_feature, is_safe_node_name};

/// A node's available and active features.
type Lists<'a> = [&'a [String]; 2];

impl Decision for FeaturesInput {
    fn check(&self, plan: &FeaturePlan) -> Vec<Finding> {
        let mut held = held(self);
        let dangers = plan.updates.iter().filter_map(|update| {
            let message = danger(&self.prefix, held.remove(update.node.as_str()), update)?;
            Some(Finding::error("unsafe-features", message).about(Subject::new("Node", &update.node)))
        });
        dangers.collect()
    }

    fn changes(&self, before: &FeaturePlan, after: &FeaturePlan) -> Vec<Change> {
        let (before, after) = (outcome(self, before), outcome(self, after));
        let mut changes = Vec::new();
        for ((node, old), new) in before.into_iter().zip(after.into_values()) {
            for (impact, verb, from, to) in
                [(Impact::TakesAway, "loses", old, new), (Impact::Harmless, "gains", new, old)]
            {
                let features = only_in(from, to).into_iter();
                changes.extend(
                    features
                        .map(|feature| Change::new(impact, format!("node `{node}` {verb} the feature `{feature}`"))),
                );
            }
        }
        changes
    }

    fn losses(&self, plan: &FeaturePlan) -> Vec<Change> {
        let mut changes =
            self.changes(&FeaturePlan { updates: Vec::new(), takes_undeclared: false, findings: Vec::new() }, plan);
        changes.retain(|change| change.impact == Impact::TakesAway);
        changes
    }
}

fn danger(prefix: &str, held: Option<Lists>, update: &FeatureUpdate) -> Option<String> {
    let FeatureUpdate { node, available, active } = update;
    let Some(held) = held else {
        return Some(format!("`{node}` is updated twice, or is not a Slurm node of the input"));
    };
    if !is_safe_node_name(node) {
        return Some(format!("Slurm would not read `{node}` as one node's name"));
    }
    let is_ours = |feature: &str| !prefix.is_empty() && feature.starts_with(prefix);
    let new: Lists = [available, active];
    if let Some(feature) = only_in(held, new).union(&only_in(new, held)).find(|feature| !is_ours(feature)) {
        return Some(format!("`{feature}` is changed on `{node}`, although it is outside the prefix `{prefix}`"));
    }
    if let Some(feature) = available.iter().find(|feature| is_ours(feature) && !is_safe_feature(feature)) {
        return Some(format!("the feature `{feature}` on `{node}` could carry Slurm syntax"));
    }
    let available: BTreeSet<_> = available.iter().collect();
    let feature = active.iter().find(|feature| is_ours(feature) && !available.contains(feature))?;
    Some(format!("the feature `{feature}` on `{node}` is active but not available"))
}

/// The features that are in one of the `first` lists and not in the same list of the `second`.
fn only_in<'a>(first: Lists<'a>, second: Lists<'a>) -> BTreeSet<&'a String> {
    let mut features = BTreeSet::new();
    for (first, second) in first.into_iter().zip(second) {
        let second: BTreeSet<_> = second.iter().collect();
        features.extend(first.iter().filter(|feature| !second.contains(feature)));
    }
    features
}

fn held(input: &FeaturesInput) -> BTreeMap<&str, Lists<'_>> {
    let list = |index: u32| input.feature_lists.get(index as usize).map(Vec::as_slice);
    let known = input.nodes.iter().filter_map(|node| Some((node.name.as_str(), node.held.as_ref()?)));
    known.filter_map(|(name, held)| Some((name, [list(held.available)?, list(held.active)?]))).collect()
}

/// What each node holds once `plan` is applied.
fn outcome<'a>(input: &'a FeaturesInput, plan: &'a FeaturePlan) -> BTreeMap<&'a str, Lists<'a>> {
    let mut nodes = held(input);
    nodes.extend(plan.updates.iter().map(|update| (update.node.as_str(), [&update.available[..], &update.active[..]])));
    nodes
}

#[cfg(test)]
mod tests {
    use berth_engine::features::{FeatureNode, HeldFeatures};

    use super::*;

    /// `;` separates features here, so that one can hold a comma.
    fn list(text: &str) -> Vec<String> {
        text.split_terminator(';').map(String::from).collect()
    }

    fn input() -> FeaturesInput {
        let node = |name: &str, held| FeatureNode {
            name: name.into(),
            origin: None,
            declared: String::new(),
            undeclared: false,
            labels: String::new(),
            held,
        };
        let held = Some(HeldFeatures { available: 0, active: 1 });
        FeaturesInput {
            prefix: "k8s/".into(),
            feature_lists: vec![list("a b;idle;k8s/old"), list("a b;k8s/old")],
            nodes: vec![node("n1", held), node("ALL", held), node("ghost", None)],
            layout: Vec::new(),
        }
    }

    fn plan(updates: &[[&str; 3]]) -> FeaturePlan {
        let update = |&[node, available, active]: &[&str; 3]| FeatureUpdate {
            node: node.into(),
            available: list(available),
            active: list(active),
        };
        FeaturePlan { updates: updates.iter().map(update).collect(), takes_undeclared: false, findings: Vec::new() }
    }

    const GOOD: [&str; 3] = ["n1", "k8s/new;idle;a b", "a b;k8s/new"];

    #[test]
    fn each_way_to_hurt_is_refused() {
        assert_eq!(input().check(&plan(&[GOOD])), []);
        for (updates, reason) in [
            (&[GOOD, GOOD][..], "updated twice"),
            (&[["n2", "", ""]], "not a Slurm node"),
            (&[["ghost", "", ""]], "not a Slurm node"),
            (&[["ALL", "a b;idle", "a b"]], "one node's name"),
            (&[["n1", "a b", "a b"]], "`idle` is changed"),
            (&[["n1", "a b;idle", "a b;idle"]], "`idle` is changed"),
            (&[["n1", "a b;idle;GPU", "a b"]], "`GPU` is changed"),
            (&[["n1", "a b;idle;k8s/a,GPU", "a b"]], "Slurm syntax"),
            (&[["n1", "a b;idle", "a b;k8s/a"]], "active but not available"),
        ] {
            let findings = input().check(&plan(updates));
            assert!(findings.len() == 1 && findings[0].message.contains(reason), "{updates:?}: {findings:?}");
        }
    }

    #[test]
    fn a_node_without_an_update_is_compared_by_what_it_holds() {
        assert_eq!(
            input().changes(&plan(&[]), &plan(&[GOOD])),
            [
                Change::new(Impact::TakesAway, "node `n1` loses the feature `k8s/old`"),
                Change::new(Impact::Harmless, "node `n1` gains the feature `k8s/new`")
            ]
        );
    }
}
