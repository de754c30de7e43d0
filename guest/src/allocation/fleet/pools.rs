//! Which devices each node can use, in the scheduler's order.

use std::collections::{BTreeMap, BTreeSet};

use super::{Device, Flaw, Fleet, Node};
use crate::allocation::{NodeRequirement, NodeTerm, Reach, Slice};
use crate::types::{Finding, Subject};
use crate::words;

impl Fleet {
    pub(super) fn attach_pools(&mut self, slices: &[Slice]) {
        let mut order: Vec<_> = (0..slices.len()).collect();
        order.sort_by_key(|&index| (&slices[index].driver, &slices[index].pool, &slices[index].name));
        let same_pool = |&one: &usize, &other: &usize| {
            slices[one].pool == slices[other].pool && slices[one].driver == slices[other].driver
        };
        for pool in order.chunk_by(same_pool) {
            let latest = pool.iter().map(|&index| slices[index].generation).max();
            pool.iter().for_each(|&index| self.slices[index].outdated = Some(slices[index].generation) != latest);
        }

        // Nodes that see the same slices of a pool share what is known about it.
        let mut flaws: BTreeMap<Vec<usize>, Option<usize>> = BTreeMap::new();
        for (node, visible) in self.visible_slices(slices, &order).iter().enumerate() {
            for pool in visible.chunk_by(same_pool) {
                let latest = pool.iter().map(|&index| slices[index].generation).max();
                let mut current = pool.to_vec();
                current.retain(|&index| Some(slices[index].generation) == latest);
                let flaw = *flaws.entry(current.clone()).or_insert_with(|| self.mark_flaw(slices, &current));
                self.nodes[node].ranges.extend(flaw.map(|flaw| flaw..flaw + 1));
                for index in current {
                    self.nodes[node].ranges.push(self.slices[index].devices.clone());
                    self.slices[index].nodes.push(node);
                }
            }
        }
    }

    /// For each node, the slices that reach it, in the given order.
    fn visible_slices(&mut self, slices: &[Slice], order: &[usize]) -> Vec<Vec<usize>> {
        let by_name: BTreeMap<_, _> = self.nodes.iter().map(|node| &node.name).zip(0usize..).collect();
        let mut visible = vec![Vec::new(); self.nodes.len()];
        let mut absent = BTreeSet::new();
        for &index in order {
            match &slices[index].reach {
                Reach::Node(name) => match by_name.get(name) {
                    Some(&node) => visible[node].push(index),
                    None => drop(absent.insert(name)),
                },
                Reach::AllNodes => visible.iter_mut().for_each(|slices| slices.push(index)),
                Reach::Selected(terms) => {
                    let nodes = visible.iter_mut().zip(&self.nodes);
                    let selected = nodes.filter(|(_, node)| terms.iter().any(|term| node.meets(term)));
                    selected.for_each(|(slices, _)| slices.push(index));
                }
            }
        }
        if !absent.is_empty() {
            let message = format!("there is no Node for the ResourceSlices of {}", words::names(absent, 3));
            let help = "their devices are left out; add the Nodes if they exist, or give no Nodes at all";
            self.findings.push(Finding::warning("unknown-node", message).with_help(help));
        }
        visible
    }

    /// Adds a stand-in device for a pool that the scheduler cannot trust.
    fn mark_flaw(&mut self, slices: &[Slice], pool: &[usize]) -> Option<usize> {
        let (slice, expected) = pool.first().map(|&slice| (slice, slices[slice].slice_count))?;
        let devices = pool.iter().flat_map(|&index| &self.devices[self.slices[index].devices.clone()]);
        let mut names: Vec<_> = devices.map(|device| &device.name).collect();
        names.sort_unstable();
        let flaw = match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Flaw::RepeatedName(pair[0].clone()),
            None if pool.len() as i64 != expected => Flaw::Incomplete { slices: pool.len(), expected },
            None => return None,
        };
        let message = format!("the pool `{}` {}", slices[slice].pool, flaw.describe());
        let subject = Subject::new("ResourceSlice", &slices[slice].name);
        self.findings.push(Finding::warning("flawed-pool", message).about(subject).at("spec.pool"));
        self.devices.push(Device { slice, flaw: Some(flaw), ..Device::default() });
        Some(self.devices.len() - 1)
    }
}

impl Flaw {
    /// What a pool with this flaw does, as the rest of a sentence.
    pub fn describe(&self) -> String {
        match self {
            Self::Incomplete { slices, expected } => format!("has {slices} of its {expected} slices"),
            Self::RepeatedName(name) => format!("lists the device `{name}` twice"),
        }
    }
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|label| label.key == key).map(|label| label.value.as_str())
    }

    fn meets(&self, term: &NodeTerm) -> bool {
        let field = |key: &str| (key == "metadata.name").then_some(self.name.as_str());
        !(term.labels.is_empty() && term.fields.is_empty())
            && term.labels.iter().all(|requirement| holds(requirement, self.label(&requirement.key)))
            && term.fields.iter().all(|requirement| holds(requirement, field(&requirement.key)))
    }
}

fn holds(requirement: &NodeRequirement, value: Option<&str>) -> bool {
    let listed = value.is_some_and(|value| requirement.values.iter().any(|listed| listed == value));
    let order = || Some(value?.parse::<i64>().ok()?.cmp(&requirement.values.first()?.parse().ok()?));
    match requirement.operator.as_str() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => order().is_some_and(|order| order.is_gt()),
        "Lt" => order().is_some_and(|order| order.is_lt()),
        _ => false,
    }
}
