//! Which nodes each block has, and whether its rack is available.

use std::collections::HashMap;

use super::graph::{Claim, Graph, Vertex, path};
use super::positions::Positions;
use super::report::Report;
use super::sizes::Sizes;
use super::{Clock, Domain, Position, Rack, RackState};
use crate::types::Finding;
use crate::words;

pub(super) fn update(
    graph: &Graph,
    positions: &Positions,
    sizes: &Sizes,
    domains: &mut [Domain],
    clock: &mut Clock,
    report: &mut Report,
) {
    let mut by_position = nodes_by_position(graph, positions, report);
    for (index, domain) in domains.iter_mut().enumerate() {
        for (position, block) in domain.blocks.iter_mut().enumerate() {
            let Some(rack) = &mut block.rack else { continue };
            let nodes = by_position.remove(&(index, position)).unwrap_or_default();
            update_rack(rack, &nodes, graph, clock);
            let path = || path(domain.id.as_deref().unwrap_or_default(), &rack.id);
            let names = nodes.iter().map(|&node| graph.name(node));
            let absence = if nodes.is_empty() { "has no node left" } else { "has no ready node" };
            match rack.state {
                RackState::Available if let Some(full) = sizes.nodes.filter(|&full| nodes.len() > full as usize) => {
                    let message = format!("rack `{}` has {} nodes, more than {full}", path(), nodes.len());
                    let help = "all are kept; check the rack's ids and the number of nodes per block";
                    report.add(Finding::warning("oversized-rack", message).with_help(help), names);
                }
                RackState::Available => {}
                RackState::Waiting(_) => {
                    let message = format!("rack `{}` {absence}, and stays for the grace period", path());
                    report.add(Finding::note("rack-waiting", message), names);
                }
                RackState::Unavailable => {
                    let message = format!("rack `{}` {absence}, so `{}` is a placeholder", path(), block.name);
                    report.add(Finding::note("rack-unavailable", message), names);
                }
            }
        }
    }
}

/// A node goes where its rack is. One that lacks an id stays where it was, since labels blink.
fn nodes_by_position(graph: &Graph, positions: &Positions, report: &mut Report) -> HashMap<Position, Vec<Vertex>> {
    let mut by_position = HashMap::<_, Vec<_>>::new();
    let mut contested = Vec::new();
    for &node in &graph.nodes {
        let position = match graph.claim(node) {
            Claim::One(rack) => positions.of(rack),
            Claim::None => positions.of(node),
            Claim::Several(first, second) => {
                contested.push(([first, second].map(|rack| graph.rack_path(rack)), graph.name(node)));
                None
            }
        };
        if let Some(position) = position {
            by_position.entry(position).or_default().push(node);
        }
    }
    contested.sort_unstable();
    for same_racks in contested.chunk_by(|left, right| left.0 == right.0) {
        let ([first, second], nodes) = (&same_racks[0].0, Vec::from_iter(same_racks.iter().map(|(_, node)| *node)));
        let message = format!("left out {}, listed in both `{first}` and `{second}`", words::names(&nodes, 8));
        report.leave_out_for(Finding::error("two-racks", message).with_help("list each node in one rack"), &nodes);
    }
    let mut kept = Vec::new();
    for &(node, reason) in graph.unlabelled.iter().filter(|(node, _)| graph.claim(*node) == Claim::None) {
        match positions.of(node) {
            Some(_) if report.is_disputed(graph.name(node)) => {}
            Some(_) => kept.push(graph.name(node)),
            None => report.leave_out(reason, graph.name(node)),
        }
    }
    if !kept.is_empty() {
        kept.sort_unstable();
        kept.dedup();
        let message = format!("kept the blocks of nodes that have lost an id: {}", words::names(&kept, 8));
        report.add(Finding::note("ids-lost", message), kept);
    }
    by_position
}

fn update_rack(rack: &mut Rack, nodes: &[Vertex], graph: &Graph, clock: &mut Clock) {
    let mut members: Vec<_> = nodes.iter().map(|&node| graph.name(node)).collect();
    rack.state = if nodes.iter().any(|&node| graph.is_ready(node)) {
        RackState::Available
    } else {
        // Deleted nodes are remembered, so that the rack is known if it returns under another id.
        members.extend(rack.members.split_ascii_whitespace().filter(|name| graph.node(name).is_none()));
        match rack.state {
            _ if members.is_empty() => RackState::Unavailable,
            RackState::Available if clock.waits(clock.now) => RackState::Waiting(clock.now),
            RackState::Waiting(since) if clock.waits(since) => RackState::Waiting(since),
            _ => RackState::Unavailable,
        }
    };
    members.sort_unstable();
    rack.members = members.join(" ");
}
