//! What Slurm calls each member. A node keeps its names while its pod is away, unless another node takes them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::Graph;
use super::report::{Reason, Report};
use super::{Alias, Domain, racks_mut};
use crate::names::is_node_name;

pub(super) fn update(aliases: Option<&[Alias]>, graph: &Graph, domains: &mut [Domain], report: &mut Report) {
    let Some(aliases) = aliases else {
        return racks_mut(domains).for_each(|rack| rack.aliases = None);
    };
    let (mut current, mut users) = (HashMap::<_, BTreeSet<_>>::new(), HashMap::<_, HashSet<_>>::new());
    for Alias { node, slurm_names } in aliases {
        for name in slurm_names.split_ascii_whitespace() {
            current.entry(node.as_str()).or_default().insert(name);
            users.entry(name).or_default().insert(node);
        }
    }
    let former = racks_mut(domains).flat_map(|rack| rack.aliases.take()).flatten();
    let former: HashMap<_, _> = former.map(|alias| (alias.node, alias.slurm_names)).collect();
    for rack in racks_mut(domains) {
        let mut aliases = Vec::new();
        for node in rack.nodes() {
            let mut names = Vec::new();
            if let Some(current) = current.get(node) {
                for &name in current {
                    match users.get(name).map(HashSet::len) {
                        _ if !is_node_name(name) => report.leave_out(Reason::UnsafeName, name),
                        Some(1) => names.push(name),
                        _ => report.leave_out(Reason::SharedSlurmName, node),
                    }
                }
            } else {
                let former = former.get(node).map_or("", String::as_str).split_ascii_whitespace();
                names.extend(former.filter(|name| !users.contains_key(name)));
                if names.is_empty() && graph.node(node).is_some() {
                    report.leave_out(Reason::NoSlurmName, node);
                }
            }
            if !names.is_empty() {
                aliases.push(Alias { node: node.into(), slurm_names: names.join(" ") });
            }
        }
        rack.aliases = Some(aliases);
    }
}
