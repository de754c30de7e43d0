//! The room in a Slurm cluster, by the rules of `topology/block`.

use std::collections::BTreeMap;

use super::{CapacityReport, Displaced, Largest, NodeUse, POOL, SlurmCluster, Unit, by_pool, drain, roomiest};
use crate::Refusal;
use crate::types::Subject;

pub(super) fn measure(cluster: SlurmCluster, without: &[String]) -> Result<CapacityReport, Refusal> {
    let SlurmCluster { mut nodes, block_sizes, blocks } = cluster;
    let drained = drain(&mut nodes, without)?;
    let (mut largest, mut displaced) = (Vec::new(), Vec::new());
    for (pool, members) in by_pool(&nodes) {
        largest.extend(match block_sizes.first() {
            Some(1..) => largest_jobs(pool, &members, &block_sizes, &blocks),
            _ => roomiest(pool, &members, 0),
        });
        let busy = drained.iter().filter(|&&node| nodes[node].pool == pool && nodes[node].busy).count() as u32;
        let idle = members.iter().filter(|node| node.is_idle()).count() as u32;
        displaced.extend((busy > 0).then(|| Displaced {
            subject: Subject::new("Partition", pool),
            count: busy,
            fits: busy.min(idle),
        }));
    }
    Ok(CapacityReport { nodes, largest, more: Vec::new(), displaced, findings: Vec::new() })
}

/// The largest job at each of `sizes`, and above them. A job takes one block of the smallest size that could hold it,
/// and no more blocks of the size below than it would fill.
fn largest_jobs(pool: &str, nodes: &[&NodeUse], sizes: &[u32], blocks: &[String]) -> Vec<Largest> {
    let mut racks = BTreeMap::<_, (u32, &[Unit])>::new();
    for (node, rack) in nodes.iter().filter_map(|node| Some((node, node.units.first()?))) {
        racks.entry(&rack.name).or_insert((0, &node.units)).0 += u32::from(node.is_idle());
    }
    // Each block of the size in hand, as its idle nodes and the units of its first node.
    let mut level: Vec<_> = blocks.iter().map(|name| racks.get(name).copied().unwrap_or_default()).collect();
    let job = |unit: Option<&Unit>, nodes| Largest {
        pool: pool.into(),
        unit: unit.cloned().unwrap_or(Unit { level: POOL.into(), name: String::new() }),
        nodes,
    };
    let roomiest = level.iter().rev().filter(|(_, units)| !units.is_empty()).max_by_key(|(idle, _)| *idle);
    let mut jobs: Vec<_> = roomiest.map(|(idle, units)| job(units.first(), *idle.min(&sizes[0]))).into_iter().collect();
    for (depth, &below) in sizes.iter().enumerate().filter(|(_, size)| **size > 0) {
        let per_block = sizes.get(depth + 1).map_or(level.len(), |size| (size / below) as usize).max(1);
        let units = |group: &[(u32, &'_ [Unit])]| group.iter().find_map(|(_, units)| units.get(depth + 1)).cloned();
        // Above the racks' parents, Slurm refuses some jobs that the rule allows, so only whole blocks count there.
        let is_exact = depth == 0 && sizes.len() > 1;
        let each = level.chunks(per_block).map(|group| (largest_in(group, below, is_exact), units(group)));
        if let Some((nodes, unit)) = each.rev().max_by_key(|(nodes, _)| *nodes).filter(|(nodes, _)| *nodes > below) {
            jobs.push(job(unit.as_ref().filter(|_| depth + 1 < sizes.len()), nodes));
        }
        let merged = level.chunks(per_block).map(|group| {
            (
                group.iter().map(|(idle, _)| idle).sum(),
                group.iter().map(|it| it.1).find(|it| !it.is_empty()).unwrap_or_default(),
            )
        });
        level = merged.collect();
    }
    jobs
}

/// The most nodes that a job gets from some blocks of `size`, if it may not use one more than it would fill.
fn largest_in(blocks: &[(u32, &[Unit])], size: u32, may_be_partial: bool) -> u32 {
    let mut idle: Vec<_> =
        blocks.iter().map(|(idle, _)| *idle.min(&size)).filter(|&it| may_be_partial || it == size).collect();
    idle.sort_unstable_by(|a, b| b.cmp(a));
    let sums = idle.iter().scan(0, |sum, idle| {
        *sum += idle;
        Some(*sum)
    });
    sums.zip(0u32..).filter(|&(sum, before)| sum > before.saturating_mul(size)).map(|(sum, _)| sum).max().unwrap_or(0)
}
