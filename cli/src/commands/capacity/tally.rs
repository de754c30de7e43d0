//! Nodes counted and grouped, for every format.

use std::collections::BTreeMap;

use berth_engine::capacity::NodeUse;
use berth_input::report::printable;
use serde::Serialize;

/// Nodes that are in no rack are drawn in groups of this many.
const UNRACKED_GROUP: usize = 18;

/// In the order in which a rack's nodes are drawn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Full,
    Partial,
    Idle,
    Unavailable,
}

impl State {
    pub const LEGEND: [(Self, &str); 4] = [
        (Self::Full, "full"),
        (Self::Partial, "partly used"),
        (Self::Idle, "idle"),
        (Self::Unavailable, "cordoned or down"),
    ];

    pub fn of(node: &NodeUse) -> Self {
        match node {
            NodeUse { usable: false, .. } => Self::Unavailable,
            NodeUse { busy: false, free, devices, .. } if free == devices => Self::Idle,
            NodeUse { free: 0, .. } => Self::Full,
            _ => Self::Partial,
        }
    }
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub nodes: u64,
    pub idle_nodes: u64,
    pub unavailable_nodes: u64,
    pub devices: u64,
    /// Those of usable nodes only.
    pub free_devices: u64,
    /// The free devices of nodes that are partly used, which no pod of a whole node can have.
    pub stranded_devices: u64,
}

impl Tally {
    pub fn of<'a>(nodes: impl IntoIterator<Item = &'a NodeUse>) -> Self {
        let mut tally = Self::default();
        for (state, node) in nodes.into_iter().map(|node| (State::of(node), node)) {
            let free = if node.usable { u64::from(node.free) } else { 0 };
            tally.nodes += 1;
            tally.idle_nodes += u64::from(state == State::Idle);
            tally.unavailable_nodes += u64::from(state == State::Unavailable);
            tally.devices += u64::from(node.devices);
            tally.free_devices += free;
            tally.stranded_devices += if state == State::Partial { free } else { 0 };
        }
        tally
    }

    pub fn summary(self) -> String {
        let Self { nodes, idle_nodes, devices, free_devices, stranded_devices, .. } = self;
        let nodes = format!("{idle_nodes} of {nodes} nodes idle");
        if devices == 0 {
            nodes
        } else {
            format!("{nodes}; {free_devices} of {devices} devices free, {stranded_devices} of them stranded")
        }
    }
}

/// The name of a node's unit at a level. Empty for none.
pub fn unit<'a>(node: &'a NodeUse, level: &str) -> &'a str {
    node.units.iter().find(|unit| unit.level == level).map_or("", |unit| &unit.name)
}

/// Nodes by a name, with `d2` before `d10`.
pub fn group<'a>(
    nodes: impl IntoIterator<Item = &'a NodeUse>,
    name: impl Fn(&'a NodeUse) -> &'a str,
) -> Vec<(&'a str, Vec<&'a NodeUse>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    nodes.into_iter().for_each(|node| groups.entry(name(node)).or_default().push(node));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(name, _)| (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.len()));
    groups
}

/// A parent with its racks, or a pool's nodes that are in no rack.
pub struct Row<'a> {
    pub name: String,
    pub racks: Vec<Rack<'a>>,
    pub tally: Tally,
}

pub struct Rack<'a> {
    /// From after its parent's name, where it has that. Empty for nodes in no rack.
    pub name: String,
    pub nodes: Vec<&'a NodeUse>,
    pub idle: u64,
}

pub fn rows(nodes: &[NodeUse]) -> Vec<Row<'_>> {
    fn rack<'a>(name: &str, mut nodes: Vec<&'a NodeUse>) -> Rack<'a> {
        nodes.sort_by_key(|node| (State::of(node), node.free));
        Rack { name: printable(name).into(), idle: Tally::of(nodes.iter().copied()).idle_nodes, nodes }
    }
    let (unracked, racked): (Vec<_>, Vec<_>) = nodes.iter().partition(|node| node.units.is_empty());
    let parents = group(racked, |node| unit(node, "domain")).into_iter().map(|(parent, nodes)| {
        let short = |name: &str| {
            let rest = name.split_once(parent).and_then(|(_, rest)| rest.strip_prefix(['-', '_', '.']));
            rest.filter(|rest| !rest.is_empty()).unwrap_or(name).to_owned()
        };
        let racks = group(nodes.iter().copied(), |node| unit(node, "block")).into_iter();
        Row {
            name: printable(parent).into(),
            racks: racks.map(|(name, nodes)| rack(&short(name), nodes)).collect(),
            tally: Tally::of(nodes),
        }
    });
    let pools = group(unracked, |node| &node.pool).into_iter().map(|(pool, nodes)| {
        let racks = rack("", nodes.clone()).nodes.chunks(UNRACKED_GROUP).map(|nodes| rack("", nodes.into())).collect();
        Row { name: printable(if pool.is_empty() { "(no pool)" } else { pool }).into(), racks, tally: Tally::of(nodes) }
    });
    parents.chain(pools).collect()
}
