//! Words for a node's labels, taints and resources.

use std::collections::BTreeSet;

use super::draft::{Draft, Line, Topic};
use crate::allocation::matcher::{Obstacle, Released, Request};
use crate::allocation::read::{Requirement, Term, show_resource};
use crate::allocation::{Gate, Matcher, Usage};
use crate::words;

/// How many of a group's nodes are looked at for the labels seen.
const MOST_NODES_SEEN: usize = 64;

impl Matcher<'_> {
    pub(super) fn obstacle(&self, obstacle: Obstacle) -> Draft {
        let summary = match &obstacle {
            Obstacle::NodeName => {
                format!("`nodeName` is {}", words::names(self.node_name.iter().flat_map(|it| &it.values), 1))
            }
            Obstacle::Cordon => "the node is cordoned".into(),
            Obstacle::Taint(taint) => format!("the node's taint `{taint}` is not tolerated"),
            Obstacle::Selector(entry) => format!("`nodeSelector` wants `{}`", self.spec.node_selector[*entry]),
            Obstacle::Affinity => "the required node affinity is not met".into(),
            Obstacle::Allocation(claim) => {
                let name = &self.fleet.claims[self.allocated[*claim].claim].subject.name;
                format!("the claim `{name}` has its devices already, and they are elsewhere")
            }
        };
        Draft { topic: Topic::Obstacle(obstacle), ..Draft::new(summary) }
    }

    /// The labels that `nodes` have in place of those wanted.
    pub(super) fn seen(&self, usage: &Usage, obstacle: &Obstacle, nodes: &[u32]) -> Vec<Line> {
        let nodes = nodes.iter().take(MOST_NODES_SEEN).map(|&node| &self.fleet.nodes[usage.original(node as usize)]);
        let line = |requirement: &Requirement| {
            let failing = nodes.clone().filter(|node| !node.meets(requirement));
            let values: BTreeSet<_> = failing.map(|node| node.value(requirement)).collect();
            let shown = values.iter().map(|value| value.map_or("not set".into(), |value| format!("`{value}`")));
            let message = format!("`{}` is {}", requirement.key, words::listed(shown, 3).replace(" and ", " or "));
            Line { message, help: self.near_label(requirement), clause: None }
        };
        let unmet = |selector: Option<&crate::allocation::read::NodeSelector>| {
            let terms = selector.into_iter().flat_map(|selector| &selector.0).take(3);
            let unmet = terms.filter_map(|Term(all)| all.iter().find(|it| nodes.clone().any(|node| !node.meets(it))));
            unmet.map(|requirement| Line { clause: Some(requirement.to_string()), ..line(requirement) }).collect()
        };
        match obstacle {
            Obstacle::Selector(entry) => vec![line(&self.spec.node_selector[*entry])],
            Obstacle::Affinity => unmet(self.spec.affinity.as_ref()),
            Obstacle::Allocation(claim) => unmet(self.allocated[*claim].nodes.as_ref()),
            _ => Vec::new(),
        }
    }

    fn near_label(&self, requirement: &Requirement) -> Option<String> {
        let keys: BTreeSet<_> = self.fleet.label_keys().collect();
        let is_unknown = !requirement.is_field && !keys.contains(requirement.key.as_str());
        let near = words::nearest(&requirement.key, keys).filter(|_| is_unknown)?;
        Some(format!("no node has this label; did you mean `{near}`?"))
    }

    /// A reason for each request that `nodes` have too little left for, and whether one of them is large enough for all.
    pub(super) fn shortage_drafts(&self, usage: &Usage, nodes: &[u32]) -> (Vec<Draft>, bool) {
        let bits = self.shortages(usage, nodes[0] as usize);
        let short = || self.requests.iter().enumerate().filter(|(position, _)| bits >> position.min(&63) & 1 == 1);
        let draft = |(position, Request { name, amount, .. }): (usize, &Request)| {
            let summary = match name.as_str() {
                "pods" => "the node has as many pods as it can run".into(),
                _ => format!("too little `{name}`: the pod requests {}", show_resource(name, *amount)),
            };
            Draft { topic: Topic::Resource(position), ..Draft::new(summary) }
        };
        let is_large = |&node: &u32| {
            short().all(|(_, it)| it.allocatable(self.fleet, usage.original(node as usize)) >= Some(it.amount))
        };
        (short().map(draft).collect(), nodes.iter().any(is_large))
    }

    /// What the best of `nodes` has left.
    pub(super) fn left(&self, usage: &Usage, request: &Request, nodes: &[u32]) -> Option<Line> {
        let size = |node: usize| request.allocatable(self.fleet, usage.original(node)).unwrap_or(0);
        let nodes = nodes.iter().rev().map(|&node| node as usize);
        let best =
            nodes.clone().max_by_key(|&node| (size(node) >= request.amount, request.left(usage, node), size(node)))?;
        let [left, total] = [request.left(usage, best).max(0), size(best)].map(|it| show_resource(&request.name, it));
        let name = &self.fleet.nodes[usage.original(best)].name;
        Some(match (size(best), nodes.len()) {
            (0, _) => {
                Line { help: self.extended_resource_help(request), ..format!("it has no `{}`", request.name).into() }
            }
            (_, 1) => format!("{left} of {total} is left").into(),
            _ => format!("the nearest is `{name}`, with {left} of {total} left").into(),
        })
    }

    fn extended_resource_help(&self, request: &Request) -> Option<String> {
        let (domain, name) = request.name.split_once('/').filter(|_| request.resource.is_none())?;
        let class = format!("{name}.{domain}");
        Some(match (self.fleet.classes.contains_key(&class), self.fleet.release.has(Gate::ExtendedResource)) {
            (true, true) => format!("use a claim, or set `extendedResourceName` on the DeviceClass `{class}`"),
            (true, false) => {
                format!("use a claim for the DeviceClass `{class}`: the gate `DRAExtendedResource` is off")
            }
            _ => "no node has any; check that its device plugin is running".into(),
        })
    }

    /// The reason if the devices that a node has for the pod take more of its own resources than is left.
    pub(super) fn overdrawn(&self, usage: &Usage, node: usize) -> Option<Draft> {
        let (trial, site, solution) = self.solve(usage, node, Released::None);
        let (_, resources) = trial.takings(&site, &solution);
        let name = self.shortage_with(usage, node, &resources)?;
        Some(Draft::new(format!("too little `{name}`: the devices take {} more", show_resource(name, resources[name]))))
    }
}
