//! Ways in which a topology that is valid by itself would still stop this particular Slurm, or miss its nodes.

use std::collections::{BTreeMap, BTreeSet};

use berth_checks::topology::is_label_value;
use berth_engine::types::Finding;
use berth_layout::Output;
use berth_topology::{Dialect, Line, Topology, some_nodes};

use crate::client::Release;
use crate::nodes::Node;

/// The first release with empty and short blocks, unknown nodes in blocks, and `topology.yaml`.
const TOLERANT_RELEASE: Release = Release(25, 5);

/// Why `release` would exit on reading `wanted`, if it would.
pub(super) fn too_old(
    release: Release,
    wanted: &Topology,
    is_yaml: bool,
    nodes: &BTreeMap<String, Node>,
) -> Option<Finding> {
    if release >= TOLERANT_RELEASE {
        return None;
    }
    let full = wanted.block_sizes.first().map_or(1, |&size| size as usize);
    let is_whole = |line: &&Line| line.nodes.len() >= full && line.nodes.iter().all(|node| nodes.contains_key(node));
    let message = match wanted.blocks.iter().find(|line| !is_whole(line)) {
        _ if is_yaml => format!("Slurm {release} does not read `topology.yaml`"),
        Some(line) => {
            format!("Slurm {release} would exit on `{}`, which is empty or short of nodes that it knows", line.name)
        }
        None => return None,
    };
    Some(Finding::error("slurm-too-old", message).with_help(format!("upgrade to Slurm {TOLERANT_RELEASE} or later")))
}

/// Slurm's nodes that no block lists. A forgotten row shows nowhere else, and jobs still run on them.
pub(super) fn unlisted(wanted: &Topology, nodes: &BTreeMap<String, Node>) -> Option<Finding> {
    let listed: BTreeSet<_> = wanted.blocks.iter().flat_map(|line| &line.nodes).collect();
    let placed_by_file = nodes.values().filter(|node| node.overrides.is_empty());
    let others: Vec<_> = placed_by_file.filter(|node| !listed.contains(&node.name)).map(|node| &*node.name).collect();
    let message = format!("Slurm has nodes that are in no block: {}", some_nodes(others.iter().copied()));
    match others.len() {
        0 => None,
        count if count < nodes.len() => Some(Finding::note("unlisted-nodes", message)),
        _ => Some(Finding::warning("unlisted-nodes", message).with_help("it knows none of the inventory's names")),
    }
}

/// An override that names a topology which the file will not have, as after a move from `topology.conf` to YAML.
pub(super) fn orphaned_override(name: &str, file: &Output, nodes: &BTreeMap<String, Node>) -> Option<Finding> {
    let mut named = BTreeMap::new();
    for node in nodes.values().filter(|node| node.is_dynamic()) {
        named.extend(node.overrides.iter().filter_map(|entry| Some((entry.split_once(':')?.0, &node.name))));
    }
    let is_in_file = |other: &str| {
        file.dialect != Dialect::Conf
            && Dialect::Yaml(other.into()).parse(&file.current).is_ok_and(|found| found.is_some())
    };
    let (other, node) = named.into_iter().find(|(other, _)| *other != name && !is_in_file(other))?;
    let message =
        format!("the `Topology=` of `{node}` names the topology `{other}`, which `{}` lacks", file.current.name);
    Some(
        Finding::error("topology-in-use", message)
            .with_help(format!("clear it, or run with `--topology-name {other}`")),
    )
}

/// The blocks of the topology `name` that `wanted` lacks and that some nodes' overrides name, with those nodes.
/// slurmctld does not start without them.
pub(super) fn pinned_blocks<'a>(
    wanted: &Topology,
    name: &str,
    nodes: &'a BTreeMap<String, Node>,
) -> BTreeMap<&'a str, Vec<&'a str>> {
    let present: BTreeSet<&str> = wanted.blocks.iter().map(|line| line.name.as_str()).collect();
    let mut pinned = BTreeMap::<_, Vec<_>>::new();
    for node in nodes.values() {
        let blocks = node.overrides.iter().filter_map(|entry| entry.strip_prefix(name)?.strip_prefix(':'));
        blocks
            .filter(|block| !present.contains(block))
            .for_each(|block| pinned.entry(block).or_default().push(&*node.name));
    }
    pinned
}

/// Adds an empty line for each pinned block after the last parent, and pads them to whole parents, since Slurm refuses
/// some job sizes otherwise. Says whether it could: a name may be unsafe to write.
pub(super) fn keep<'a>(wanted: &mut Topology, pinned: impl Iterator<Item = &'a str>) -> bool {
    let before = wanted.blocks.len();
    for name in pinned {
        if !is_label_value(name) {
            return false;
        }
        wanted.blocks.push(Line { name: name.into(), nodes: Vec::new() });
    }
    let sizes = wanted.block_sizes.last().zip(wanted.block_sizes.first());
    let lines_per_parent = sizes.and_then(|(largest, smallest)| largest.checked_div(*smallest)).unwrap_or(1).max(1);
    let mut number = wanted.blocks.len() - before;
    while !(wanted.blocks.len() - before).is_multiple_of(lines_per_parent as usize) {
        number += 1;
        let name = format!("kept_b{number:02}");
        if wanted.blocks.iter().all(|line| line.name != name) {
            wanted.blocks.push(Line { name, nodes: Vec::new() });
        }
    }
    true
}

pub(super) fn pinned_finding(block: &str, nodes: &[&str], kept: bool) -> Finding {
    let cause = format!("the `Topology=` of {} names the block `{block}`", some_nodes(nodes.iter().copied()));
    let finding = if kept {
        Finding::warning("block-kept", format!("{cause}, so it is kept although the layout lacks it"))
    } else {
        Finding::error("block-in-use", format!("{cause}, and slurmctld would not start on a topology without it"))
    };
    finding.with_help("move the node with `scontrol update NodeName=NODE Topology=TOPOLOGY:BLOCK`, or clear the value")
}
