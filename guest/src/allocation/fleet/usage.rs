//! What is in use of a fleet: each node's resources, and each device.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Fleet;
use crate::allocation::read::{Resources, units};
use crate::allocation::solver::Amount;

/// Nodes are numbered as in the fleet, and then in the order in which they were added here.
#[derive(Clone, Default)]
pub(crate) struct Usage {
    /// For each node, what is left of each of the fleet's `resources`.
    left: Vec<Vec<i64>>,
    /// For each device.
    holds: Vec<Vec<Hold>>,
    /// For each added node, the fleet's node that it is like, and the holds on its copies of that node's own devices.
    added: Vec<(usize, BTreeMap<usize, Vec<Hold>>)>,
}

/// One use of a device.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Hold {
    /// None for a pod that does not exist yet.
    pub claim: Option<usize>,
    /// For a share, the amount of each of the device's capacities.
    pub share: Option<Rc<[Amount]>>,
}

/// What one pod has, or would get.
#[derive(Clone, Default)]
pub(crate) struct Grant {
    /// None for a pod that is not bound, and for a claim.
    pub node: Option<usize>,
    /// By position in the fleet's `resources`.
    pub(crate) resources: Vec<(usize, i64)>,
    pub(crate) holds: Vec<(usize, Hold)>,
}

impl Grant {
    pub fn devices(&self) -> impl Iterator<Item = usize> {
        self.holds.iter().map(|&(device, _)| device)
    }
}

impl Usage {
    pub(super) fn idle(fleet: &Fleet) -> Self {
        let left = (0..fleet.nodes.len()).map(|node| allocatable(fleet, node)).collect();
        Self { left, holds: vec![Vec::new(); fleet.devices.len()], added: Vec::new() }
    }

    /// Adds an empty node like one of the fleet's, and gives its number.
    pub fn add_node(&mut self, fleet: &Fleet, like: usize) -> usize {
        let own = fleet.nodes[like].devices().filter(|&device| fleet.devices[device].is_local);
        self.added.push((like, own.map(|device| (device, Vec::new())).collect()));
        self.left.push(allocatable(fleet, like));
        self.left.len() - 1
    }

    /// The fleet's node that a node is, or is like.
    pub fn original(&self, node: usize) -> usize {
        self.addition(node).map_or(node, |added| self.added[added].0)
    }

    fn addition(&self, node: usize) -> Option<usize> {
        (node + self.added.len()).checked_sub(self.left.len())
    }

    pub(crate) fn left(&self, node: usize, resource: usize) -> i64 {
        self.left[node].get(resource).copied().unwrap_or(0)
    }

    pub(crate) fn holds(&self, node: usize, device: usize) -> &[Hold] {
        self.addition(node).and_then(|added| self.added[added].1.get(&device)).unwrap_or(&self.holds[device])
    }

    pub fn is_free(&self, node: usize, device: usize) -> bool {
        self.holds(node, device).is_empty()
    }

    pub fn take(&mut self, grant: &Grant) {
        self.adjust(grant, i64::saturating_sub);
        grant.holds.iter().for_each(|(device, hold)| self.holds_mut(grant.node, *device).push(hold.clone()));
    }

    pub fn give_back(&mut self, grant: &Grant) {
        self.adjust(grant, i64::saturating_add);
        for (device, hold) in &grant.holds {
            let holds = self.holds_mut(grant.node, *device);
            if let Some(position) = holds.iter().rposition(|other| other == hold) {
                holds.remove(position);
            }
        }
    }

    fn adjust(&mut self, grant: &Grant, adjust: fn(i64, i64) -> i64) {
        let Some(left) = grant.node.map(|node| &mut self.left[node]) else { return };
        for &(resource, amount) in &grant.resources {
            left.resize(left.len().max(resource + 1), 0);
            left[resource] = adjust(left[resource], amount);
        }
    }

    fn holds_mut(&mut self, node: Option<usize>, device: usize) -> &mut Vec<Hold> {
        let added = node.and_then(|node| self.addition(node));
        added.and_then(|added| self.added[added].1.get_mut(&device)).unwrap_or(&mut self.holds[device])
    }
}

fn allocatable(fleet: &Fleet, node: usize) -> Vec<i64> {
    fleet.nodes[node].allocatable.iter().flat_map(|all| all.iter().map(|amount| amount.unwrap_or(0))).collect()
}

impl Fleet {
    /// Those of `amounts` that some node has, by their positions in `resources`.
    pub(crate) fn by_position(&self, amounts: &Resources) -> Vec<(usize, i64)> {
        amounts.iter().filter_map(|(name, &amount)| Some((self.resources.find(name)? as usize, amount))).collect()
    }

    /// Adds what a device takes of its node's own resources, when so many containers use it.
    pub(crate) fn add_node_resources(&self, sum: &mut Resources, device: usize, hold: &Hold, containers: usize) {
        for resource in &self.traits(device).node_resources {
            let size = resource.capacity.as_ref().map_or(1_000_000_000, |name| {
                let found = self.capacities(device).enumerate().find(|(_, capacity)| capacity.name == *name);
                found.map_or(0, |(at, capacity)| hold.share.as_ref().map_or(capacity.size.nanos(), |share| share[at]))
            });
            let mapped = size.saturating_mul(resource.multiplier) / 1_000_000_000;
            let overhead = resource.per_container.saturating_mul(containers as Amount).saturating_add(resource.per_pod);
            let sum = sum.entry(resource.name.clone()).or_default();
            *sum = sum.saturating_add(units(&resource.name, mapped.saturating_add(overhead)));
        }
    }
}
