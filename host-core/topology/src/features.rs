//! Node features on the host's side: putting the question.

use std::collections::BTreeMap;

use berth_engine::features::{FeatureNode, FeaturesInput, HeldFeatures, LaidOutBlock};

use crate::{Entry, Inventory};

/// The prefix that Slinky uses too.
pub const DEFAULT_PREFIX: &str = "k8s/";

/// An inventory's Slurm nodes, with the features that it declares for them.
pub fn declared(inventory: &Inventory) -> Vec<FeatureNode> {
    let mut nodes = Vec::new();
    for Entry { names, features, labels, .. } in &inventory.entries {
        let node = |name: &String, origin| FeatureNode {
            name: name.clone(),
            origin,
            declared: features.clone().unwrap_or_default(),
            undeclared: features.is_none(),
            labels: labels.clone(),
            held: None,
        };
        for name in names {
            match &inventory.slurm_names {
                None => nodes.push(node(name, None)),
                Some(pods) => {
                    nodes.extend(pods.get(name).into_iter().flatten().map(|pod| node(pod, Some(name.clone()))))
                }
            }
        }
    }
    nodes
}

/// Asks what `nodes` should have. `held` gives the available and the active features of a node that Slurm knows.
pub fn question<'a>(
    prefix: &str,
    mut nodes: Vec<FeatureNode>,
    held: impl Fn(&str) -> Option<[&'a [String]; 2]>,
    layout: Vec<LaidOutBlock>,
) -> FeaturesInput {
    let (mut feature_lists, mut indexes) = (Vec::new(), BTreeMap::new());
    let mut index_of = |list: &'a [String]| {
        *indexes.entry(list).or_insert_with(|| {
            feature_lists.push(list.to_vec());
            u32::try_from(feature_lists.len() - 1).unwrap_or(u32::MAX)
        })
    };
    for node in &mut nodes {
        let indexes = held(&node.name).map(|lists| lists.map(&mut index_of));
        node.held = indexes.map(|[available, active]| HeldFeatures { available, active });
    }
    FeaturesInput { prefix: prefix.into(), feature_lists, nodes, layout }
}

/// Whether a file holds what `scontrol show nodes` prints.
pub fn is_node_listing(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("NodeName="))
}

/// Whether Slurm reads the text as one feature, in an update and in a job's `--constraint`.
pub fn is_safe_feature(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.:/+@=-".contains(c))
}

/// Whether Slurm reads the text as the name of one node, in a hostlist, a URL or an argument.
pub fn is_safe_node_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
        && !text.eq_ignore_ascii_case("ALL")
}
