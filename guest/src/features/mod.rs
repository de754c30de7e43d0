//! The Slurm features that each node should have.

mod seat;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use self::seat::Seat;
pub use crate::component::exports::berth::policy::features::{
    FeatureNode, FeaturePlan, FeatureUpdate, FeaturesInput, HeldFeatures, LaidOutBlock,
};
use crate::names::is_node_name;
use crate::types::{Finding, Subject};
use crate::{Policy, Refusal};

/// What a feature may hold besides ASCII letters and digits. A job's `--constraint` can ask for all of these.
const PUNCTUATION: &str = "_.:/+@=-";

/// Replaces each node's prefixed features with those that it declares and those that `policy` adds.
pub fn plan(policy: &impl Policy, input: FeaturesInput) -> Result<FeaturePlan, Refusal> {
    if !is_feature(&input.prefix) {
        let message = format!("`{}` cannot be the prefix of a feature", input.prefix);
        return Err(vec![Finding::error("invalid-prefix", message).with_help(allowed_characters())]);
    }
    let seats = seat::by_node(&input.layout);
    let mut by_name = BTreeMap::<&str, Vec<&FeatureNode>>::new();
    for node in &input.nodes {
        by_name.entry(&node.name).or_default().push(node);
    }

    let (mut updates, mut skipped) = (Vec::new(), Skipped::default());
    for (name, mut entries) in by_name {
        entries.sort_by_key(|entry| (&entry.origin, &entry.declared));
        let Some((node, held)) = skipped.entry_to_act_on(&entries) else { continue };
        let extra = policy.extra_features(name, seats.get(name));
        let declared = tokens(&node.declared).into_iter().map(|token| (token, Origin::Inventory));
        let wanted = declared.chain(extra.iter().map(|token| (token.as_str(), Origin::Policy)));
        let valid = wanted.filter(|&(token, origin)| skipped.accepts(token, origin, node));
        let own: BTreeSet<String> = valid.map(|(token, _)| input.prefix.clone() + token).collect();
        updates.extend(update(&input, name, held, &own)?);
    }
    Ok(FeaturePlan { updates, findings: skipped.findings() })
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
