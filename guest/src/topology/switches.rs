//! What a tree needs besides the blocks: a switch for each unit, a root, and a leaf for nodes without a rack.

use std::collections::{BTreeSet, HashSet};

use super::graph::Graph;
use super::names::switch_name;
use super::{Alias, Ledger, RackState, SpareLeaf};
use crate::names::is_node_name;

pub(super) const SPARE_LEAF: &str = "unplaced";

/// A switch that has a name keeps it.
pub(super) fn update(ledger: &mut Ledger, graph: &Graph, aliases: Option<&[Alias]>) {
    let spare = unplaced(ledger, graph, aliases);
    let blocks = ledger.domains.iter().flat_map(|domain| &domain.blocks);
    let racks = blocks.clone().filter(|block| block.rack.is_some()).count();
    let mut names: HashSet<_> = blocks.map(|block| block.name.clone()).collect();

    let domains = ledger.domains.iter_mut().filter(|it| it.id.is_some() && !it.name.is_empty());
    let mut depths = vec![Vec::from_iter(domains.map(|it| (switch_name("domain", &it.name), &mut it.switch)))];
    for level in &mut ledger.levels {
        let units = level.units.iter_mut().filter(|unit| unit.id.is_some());
        depths.push(units.map(|unit| (switch_name(&level.shape.name, &unit.name), &mut unit.switch)).collect());
    }
    let widest = depths.last().map(Vec::len).filter(|&count| count > 0).unwrap_or(racks);
    // A job cannot span two roots.
    let needs_root = widest + usize::from(!spare.is_empty()) > 1 || ledger.root.is_some();
    let mut spare_name = None;
    let mut switches: Vec<_> = depths.into_iter().flatten().collect();
    switches.extend(needs_root.then_some(("root".into(), &mut ledger.root)));
    switches.extend((!spare.is_empty()).then_some((SPARE_LEAF.into(), &mut spare_name)));
    for (_, switch) in &mut switches {
        switch.take_if(|name| !names.insert(name.clone()));
    }
    for (mut name, switch) in switches.into_iter().filter(|(_, switch)| switch.is_none()) {
        while !names.insert(name.clone()) {
            name.push('x');
        }
        *switch = Some(name);
    }
    ledger.spare = spare_name.map(|name| SpareLeaf { name, nodes: spare });
}

/// On no switch, a node could run only jobs of one node.
fn unplaced(ledger: &Ledger, graph: &Graph, aliases: Option<&[Alias]>) -> String {
    let racks = || ledger.domains.iter().flat_map(|domain| domain.racks()).map(|(_, rack)| rack);
    let placed: HashSet<_> = racks().flat_map(|rack| rack.nodes()).collect();
    let is_unplaced = |name: &&str| !placed.contains(name) && graph.node(name).is_some();
    let names: BTreeSet<&str> = match aliases {
        None => graph.nodes.iter().map(|&node| graph.name(node)).filter(is_unplaced).collect(),
        Some(aliases) => {
            let listed =
                racks().filter(|rack| rack.state != RackState::Unavailable).flat_map(|rack| &rack.aliases).flatten();
            let listed: HashSet<_> = listed.flat_map(|alias| alias.slurm_names.split_ascii_whitespace()).collect();
            let own = aliases.iter().filter(|alias| is_unplaced(&alias.node.as_str()));
            let own = own.flat_map(|alias| alias.slurm_names.split_ascii_whitespace());
            own.filter(|name| is_node_name(name) && !listed.contains(name)).collect()
        }
    };
    Vec::from_iter(names).join(" ")
}
