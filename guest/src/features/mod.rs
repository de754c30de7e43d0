//! The Slurm features that each node should have.

mod node;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::node::Positions;
pub use self::node::{Node, Seat};
pub use crate::component::exports::berth::policy::features::{
    FeatureNode, FeaturePlan, FeatureUpdate, FeaturesInput, HeldFeatures, LaidOutBlock,
};
use crate::names::is_node_name;
use crate::rules::NodeRules;
use crate::types::{Finding, Subject};
use crate::{Policy, Refusal};

/// What a feature may hold besides ASCII letters and digits. A job's `--constraint` can ask for all of these.
const PUNCTUATION: &str = "_.:/+@=-";

/// Replaces each node's prefixed features with those that it declares and those that `policy` and its rules add.
pub fn plan(policy: &impl Policy, input: FeaturesInput) -> Result<FeaturePlan, Refusal> {
    if !is_feature(&input.prefix) {
        let message = format!("`{}` cannot be the prefix of a feature", input.prefix);
        return Err(vec![Finding::error("invalid-prefix", message).with_help(allowed_characters())]);
    }
    let (positions, mut rules) = (Positions::new(&input.layout), NodeRules::new(policy.rules()));
    let mut by_name = BTreeMap::<&str, Vec<&FeatureNode>>::new();
    for node in &input.nodes {
        by_name.entry(&node.name).or_default().push(node);
    }

    let (mut updates, mut undeclared, mut skipped) = (Vec::new(), Vec::new(), Skipped::default());
    let mut takes_undeclared = false;
    for (name, mut entries) in by_name {
        // An entry that declares nothing does not contradict one that does.
        if entries.iter().any(|entry| !entry.undeclared) {
            entries.retain(|entry| !entry.undeclared);
        }
        entries.sort_by_key(|entry| (&entry.origin, &entry.declared, &entry.labels));
        let Some((node, held)) = skipped.entry_to_act_on(&entries) else { continue };
        let told = positions.node(name, &node.labels);
        let available = input.feature_lists.get(held.available as usize).into_iter().flatten();
        let mut extra = rules.features(&told, available.filter_map(|it| it.strip_prefix(input.prefix.as_str())));
        extra.extend(policy.node_features(&told));
        let declared = tokens(&node.declared).into_iter().map(|token| (token, Origin::Inventory));
        let wanted = declared.chain(extra.iter().map(|token| (token.as_str(), Origin::Policy)));
        let valid = wanted.filter(|&(token, origin)| skipped.accepts(token, origin, node));
        let own: BTreeSet<String> = valid.map(|(token, _)| input.prefix.clone() + token).collect();
        takes_undeclared |= node.undeclared && !own.is_empty();
        if node.undeclared { &mut undeclared } else { &mut updates }.extend(update(&input, name, held, &own)?);
    }
    if takes_undeclared {
        updates.extend(undeclared);
        updates.sort_by(|one, other| one.node.cmp(&other.node));
    }
    Ok(FeaturePlan {
        updates,
        takes_undeclared,
        findings: skipped.findings().into_iter().chain(rules.findings()).collect(),
    })
}

fn update(
    input: &FeaturesInput,
    node: &str,
    held: &HeldFeatures,
    own: &BTreeSet<String>,
) -> Result<Option<FeatureUpdate>, Refusal> {
    let list = |index: u32| {
        let missing = || vec![Finding::error("invalid-input", format!("there is no list of features {index}"))];
        input.feature_lists.get(index as usize).ok_or_else(missing)
    };
    let (available, active) = (list(held.available)?, list(held.active)?);
    let is_ours = |feature: &&String| feature.starts_with(&input.prefix);
    let is_right = |list: &[String]| list.iter().filter(is_ours).collect::<BTreeSet<_>>().into_iter().eq(own);
    if is_right(available) && is_right(active) {
        return Ok(None);
    }
    let replaced = |list: &[String]| {
        let features: BTreeSet<&String> = list.iter().filter(|feature| !is_ours(feature)).chain(own).collect();
        features.into_iter().cloned().collect()
    };
    Ok(Some(FeatureUpdate { node: node.into(), available: replaced(available), active: replaced(active) }))
}

fn tokens(declared: &str) -> BTreeSet<&str> {
    declared.split(',').map(str::trim).filter(|token| !token.is_empty()).collect()
}

fn is_feature(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || PUNCTUATION.contains(c))
}

fn allowed_characters() -> String {
    format!("use letters, digits and `{PUNCTUATION}`, and separate features with commas")
}

fn subject(node: &FeatureNode) -> Subject {
    Subject::new("Node", node.origin.as_ref().unwrap_or(&node.name))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Inventory,
    Policy,
}

/// What was passed over. A fault that many nodes share is reported once.
#[derive(Default)]
struct Skipped<'a> {
    refused: Vec<Finding>,
    tokens: BTreeMap<(Origin, String), Vec<&'a FeatureNode>>,
    unknown: Vec<&'a FeatureNode>,
}

impl<'a> Skipped<'a> {
    /// Takes every entry for one name.
    fn entry_to_act_on(&mut self, entries: &[&'a FeatureNode]) -> Option<(&'a FeatureNode, &'a HeldFeatures)> {
        let (&node, others) = entries.split_first()?;
        if node.undeclared && (node.held.is_none() || !is_node_name(&node.name)) {
            return None;
        }
        let Some(held) = &node.held else {
            self.unknown.push(node);
            return None;
        };
        let finding = if !is_node_name(&node.name) {
            Finding::error("invalid-node-name", format!("Slurm would not read `{}` as one node's name", node.name))
        } else if let Some(other) = others.iter().find(|other| tokens(&other.declared) != tokens(&node.declared)) {
            let message = format!("`{}` is given both `{}` and `{}`", node.name, node.declared, other.declared);
            let help = "list the node once, or choose one Slurm cluster's pods; until then it is left as it is";
            Finding::error("conflicting-features", message).at("features").with_help(help)
        } else {
            return Some((node, held));
        };
        self.refused.push(finding.about(subject(node)));
        None
    }

    fn accepts(&mut self, token: &str, origin: Origin, node: &'a FeatureNode) -> bool {
        let valid = is_feature(token);
        if !valid {
            self.tokens.entry((origin, token.into())).or_default().push(node);
        }
        valid
    }

    fn findings(self) -> Vec<Finding> {
        let invalid = self.tokens.iter().filter_map(|((origin, token), nodes)| {
            let message = format!("`{token}` is not a valid feature, and is skipped on {}", named(nodes)?);
            let finding = Finding::warning("invalid-feature", message);
            Some(match origin {
                Origin::Inventory => {
                    finding.about(subject(nodes.first()?)).at("features").with_help(allowed_characters())
                }
                Origin::Policy => {
                    finding.with_help(format!("the policy added it; it may use letters, digits and `{PUNCTUATION}`"))
                }
            })
        });
        let unknown =
            named(&self.unknown).map(|nodes| Finding::note("unknown-node", format!("Slurm does not know {nodes}")));
        self.refused.into_iter().chain(invalid).chain(unknown).collect()
    }
}

fn named(nodes: &[&FeatureNode]) -> Option<String> {
    Some(match nodes {
        [] => return None,
        [only] => format!("`{}`", only.name),
        [first, second] => format!("`{}` and `{}`", first.name, second.name),
        [first, others @ ..] => format!("`{}` and {} other nodes", first.name, others.len()),
    })
}
