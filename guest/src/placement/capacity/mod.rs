//! What room is left, and what a drain would displace.

mod kubernetes;
mod slurm;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use crate::component::exports::berth::policy::capacity::{
    CapacityInput, CapacityReport, Displaced, Largest, NodeUse, SlurmCluster, Source, Unit,
};
use crate::types::Finding;
use crate::{Policy, Refusal, words};

/// The level of a gang or a job that is kept to no unit.
const POOL: &str = "pool";

pub(crate) fn measure(policy: &impl Policy, input: CapacityInput) -> Result<CapacityReport, Refusal> {
    match input.source {
        Source::Kubernetes(cluster) => kubernetes::measure(policy, cluster, &input.without),
        Source::Slurm(cluster) => slurm::measure(cluster, &input.without),
    }
}

impl NodeUse {
    fn is_idle(&self) -> bool {
        self.usable && !self.busy && self.free == self.devices
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.units.iter().map(|unit| unit.name.as_str()).chain([self.name.as_str()])
    }
}

/// Takes the nodes and units that are named out of use, and returns the nodes' positions.
fn drain(nodes: &mut [NodeUse], names: &[String]) -> Result<BTreeSet<usize>, Refusal> {
    let known: BTreeSet<_> = nodes.iter().flat_map(NodeUse::names).collect();
    if let Some(wrong) = names.iter().find(|name| !known.contains(name.as_str())) {
        let error = Finding::error("unknown-name", format!("there is no node, block or domain `{wrong}`"));
        return Err(vec![Finding { help: words::suggestion(wrong, known), ..error }]);
    }
    let is_named = |&node: &usize| nodes[node].names().any(|name| names.iter().any(|it| it == name));
    let drained: BTreeSet<_> = (0..nodes.len()).filter(is_named).collect();
    drained.iter().for_each(|&node| nodes[node].usable = false);
    Ok(drained)
}

fn by_pool(nodes: &[NodeUse]) -> BTreeMap<&str, Vec<&NodeUse>> {
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    nodes.iter().for_each(|node| pools.entry(node.pool.as_str()).or_default().push(node));
    pools
}

/// For each level of a pool, the unit with the most idle nodes beyond its racks' spare ones, and last the whole pool.
fn roomiest(pool: &str, nodes: &[&NodeUse], spare: u32) -> Vec<Largest> {
    let mut racks = BTreeMap::<Vec<_>, u32>::new();
    for node in nodes {
        *racks.entry(node.units.iter().map(|it| (&it.level, &it.name)).collect()).or_default() +=
            u32::from(node.is_idle());
    }
    let (mut units, mut total) = (BTreeMap::<_, BTreeMap<_, u32>>::new(), 0);
    for (path, idle) in &racks {
        let idle = if path.is_empty() { *idle } else { idle.saturating_sub(spare) };
        total += idle;
        for (depth, &(level, name)) in path.iter().enumerate() {
            *units.entry((depth, level)).or_default().entry(name).or_default() += idle;
        }
    }
    let largest = |level: &str, name: &str, nodes| Largest {
        pool: pool.into(),
        unit: Unit { level: level.into(), name: name.into() },
        nodes,
    };
    let each = units.into_iter().filter_map(|((_, level), units)| {
        units.into_iter().rev().max_by_key(|(_, idle)| *idle).map(|(name, idle)| largest(level, name, idle))
    });
    each.chain([largest(POOL, "", total)]).collect()
}
