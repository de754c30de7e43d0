//! `features` and `blockName`.

use std::collections::BTreeMap;

use berth_cel::{Answer, Diagnostic, Rule};

use super::variables::{self, NODE_RACK};
use super::{Rules, failure};
use crate::features::Node;
use crate::topology::NewBlock;
use crate::types::Finding;
use crate::{Policy, words};

/// The `features` rules during one plan.
pub(crate) struct NodeRules<'a> {
    rules: &'a [Rule],
    /// For each rule that failed: its first error, and the nodes.
    failures: BTreeMap<usize, (Option<Diagnostic>, Vec<String>)>,
}

impl<'a> NodeRules<'a> {
    pub fn new(rules: Option<&'a Rules>) -> Self {
        Self { rules: rules.map_or(&[], |rules| &rules.features), failures: BTreeMap::new() }
    }

    /// The features that the rules give a node. Where one fails, the node keeps those of `held` that it may have given.
    pub fn features<'h>(&mut self, node: &Node, held: impl Iterator<Item = &'h str> + Clone) -> Vec<String> {
        if self.rules.is_empty() {
            return Vec::new();
        }
        let (own, rack) = (variables::node(node), node.seat.map(|seat| variables::node_rack(seat, node.parents)));
        let (values, mut features) = ([Some(&own), rack.as_ref()], Vec::new());
        for (index, rule) in self.rules.iter().enumerate() {
            match rule.evaluate(&values) {
                Ok(Answer::Names(names)) => features.extend(names.iter().map(ToString::to_string)),
                // A node that is in no block has no rack to get features from.
                _ if rack.is_none() && rule.reads(NODE_RACK) => {}
                _ => {
                    features.extend(held.clone().filter(|feature| rule.could_give(feature)).map(String::from));
                    let (_, nodes) = self.failures.entry(index).or_insert_with(|| (rule.error(&values), Vec::new()));
                    nodes.push(node.name.into());
                }
            }
        }
        features
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        self.failures.into_iter().map(|(index, (error, nodes))| {
            let (name, nodes) = (format!("features[{index}]"), words::names(nodes, 3));
            failure(&name, &nodes, error, "it adds and removes nothing there")
        })
    }
}

/// What `blockName`, or else the policy's own method, calls a new block. None for the usual name.
pub(crate) fn block_name(policy: &impl Policy, block: &NewBlock) -> Result<Option<String>, String> {
    let Some(rule) = policy.rules().and_then(|rules| rules.block_name.as_ref()) else {
        return policy.block_name(block);
    };
    let rack = variables::new_rack(block);
    match rule.evaluate(&[Some(&rack)]) {
        Ok(Answer::Names(names)) => {
            names.first().map_or_else(|| policy.block_name(block), |it| Ok(Some(it.to_string())))
        }
        _ => {
            let cause = rule.error(&[Some(&rack)]).map(|error| error.message).unwrap_or_default();
            Err(format!("the rule `blockName` raised an error: {cause}"))
        }
    }
}
