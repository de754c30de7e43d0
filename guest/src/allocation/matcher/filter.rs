//! What keeps a pod off a node before its devices are looked at.

use super::Matcher;
use crate::allocation::claim::tolerates;
use crate::allocation::read::Requirement;
use crate::allocation::{Fleet, Usage};
use crate::dra::Taint;
use crate::words;

const CORDON: &str = "node.kubernetes.io/unschedulable";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Obstacle {
    /// The pod names another node.
    NodeName,
    Cordon,
    /// As `kubectl taint` takes it.
    Taint(String),
    /// The entry of the `nodeSelector` at this position.
    Selector(usize),
    Affinity,
    /// The allocated claim at this position has devices that the node cannot use.
    Allocation(usize),
}

/// One of a pod's requests for CPU, memory and the like.
pub(crate) struct Request {
    pub name: String,
    /// Its position in the fleet's `resources`, if any node has it.
    pub resource: Option<usize>,
    pub amount: i64,
    /// The class whose devices serve it on nodes that do not list it.
    pub class: Option<String>,
}

impl Request {
    pub fn new(fleet: &Fleet, name: &str, amount: i64) -> Self {
        let (resource, class) = (fleet.resources.find(name).map(|it| it as usize), fleet.class_for(name));
        Self { name: name.into(), resource, amount, class: class.map(String::from) }
    }

    /// None where the node does not list it.
    pub fn allocatable(&self, fleet: &Fleet, node: usize) -> Option<i64> {
        *fleet.nodes[node].allocatable.as_ref()?.get(self.resource?)?
    }

    pub fn is_served_by_devices(&self, fleet: &Fleet, node: usize) -> bool {
        self.class.is_some()
            && self.allocatable(fleet, node).is_none_or(|count| count == 0 && fleet.release.reuses_extended_resources())
    }

    pub fn left(&self, usage: &Usage, node: usize) -> i64 {
        self.resource.map_or(0, |resource| usage.left(node, resource))
    }
}

impl Matcher<'_> {
    /// What the pod's own rules look at.
    pub(crate) fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        let selectors = self.spec.affinity.iter().chain(self.allocated.iter().filter_map(|it| it.nodes.as_ref()));
        self.spec.node_selector.iter().chain(&self.node_name).chain(selectors.flat_map(|it| it.requirements()))
    }

    pub(crate) fn obstacles(&self, node: usize) -> Vec<Obstacle> {
        let (node, spec) = (&self.fleet.nodes[node], &*self.spec);
        if !self.is_pod {
            return Vec::new();
        }
        if self.node_name.as_ref().is_some_and(|name| !node.meets(name)) {
            return vec![Obstacle::NodeName];
        }
        // A pod that names its node passes the scheduler by, and the kubelet minds only the taints that evict.
        let is_scheduled = self.node_name.is_none();
        let cordon = Taint { key: CORDON.into(), value: String::new(), effect: "NoSchedule".into() };
        let is_cordoned = is_scheduled && node.cordoned && !tolerates(&spec.tolerations, &cordon);
        let mut found = Vec::from_iter(is_cordoned.then_some(Obstacle::Cordon));
        let taints = node.taints.iter().filter(|taint| is_scheduled || taint.effect == "NoExecute");
        let taints = taints.filter(|&taint| !(tolerates(&spec.tolerations, taint) || is_cordoned && *taint == cordon));
        found.extend(taints.map(|taint| Obstacle::Taint(words::taint(taint))));
        // Nothing is known of the labels of a node that only a slice names.
        if self.fleet.has_nodes {
            found.extend(spec.node_selector.iter().position(|entry| !node.meets(entry)).map(Obstacle::Selector));
            found.extend(spec.affinity.iter().filter(|affinity| !node.matches(affinity)).map(|_| Obstacle::Affinity));
        }
        let is_elsewhere = |claim: &super::Allocated| claim.nodes.as_ref().is_some_and(|nodes| !node.matches(nodes));
        found.extend(self.allocated.iter().position(is_elsewhere).map(Obstacle::Allocation));
        found
    }

    /// Whether a node's labels, taints and cordon let the pod on.
    pub(crate) fn admits(&self, node: usize) -> bool {
        self.obstacles(node).is_empty()
    }

    /// One bit for each of the first requests that a node has too little left for. The last stands for all the rest.
    pub(crate) fn shortages(&self, usage: &Usage, node: usize) -> u64 {
        let like = usage.original(node);
        if self.fleet.nodes[like].allocatable.is_none() {
            return 0;
        }
        // A pod that is bound is counted already.
        let times = i64::from(self.node_name.is_none());
        let mut bits = 0;
        for (position, request) in self.requests.iter().enumerate() {
            let is_short = request.left(usage, node) < request.amount * times || request.resource.is_none();
            if is_short && !request.is_served_by_devices(self.fleet, like) {
                bits |= 1 << position.min(63);
            }
        }
        bits
    }
}
