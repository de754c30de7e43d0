//! Dynamic nodes that registered after Slurm read the topology. They join their blocks only at the next reconfigure.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use berth_topology::Topology;

use crate::client::Controller;
use crate::daemon::cluster::Cluster;
use crate::nodes::Node;

/// Seconds within which every slurmd has restarted after a reconfigure.
const RESTART_SECONDS: u64 = 60;
/// Nodes that keep arriving are waited for this many times over, and no longer.
const LONGEST_WAIT: u32 = 10;

pub(super) fn dynamic_nodes(cluster: &Cluster) -> BTreeSet<String> {
    cluster.nodes.values().filter(|node| node.is_dynamic()).map(|node| node.name.clone()).collect()
}

/// The late nodes of a topology. `shown` are the real members where Slurm shows them, and `remembered` the dynamic nodes
/// that have been there since the last reconfigure.
pub(super) fn find(
    topology: &Topology,
    cluster: &Cluster,
    controller: &Controller,
    shown: Option<&BTreeSet<String>>,
    remembered: Option<&BTreeSet<String>>,
) -> BTreeSet<String> {
    let is_late = |node: &&Node| match shown {
        Some(members) => !members.contains(&node.name),
        None => remembered.is_some_and(|names| !names.contains(&node.name)) || is_made_anew(node, controller),
    };
    let listed = topology.blocks.iter().flat_map(|line| &line.nodes).filter_map(|name| cluster.nodes.get(name));
    let placed_by_file = listed.filter(|node| node.is_dynamic() && node.topology.is_empty());
    placed_by_file.filter(is_late).map(|node| node.name.clone()).collect()
}

/// Catches a node that was deleted and registered again between two reads. A plain restart of slurmd leaves its
/// `last_busy` in the past, and a new registration does not.
fn is_made_anew(node: &Node, controller: &Controller) -> bool {
    let started = node.slurmd_start_time.0;
    started > controller.started.saturating_add(RESTART_SECONDS) && node.last_busy.0 >= started
}

/// Gathers nodes that register one after another into one reconfigure.
pub(super) struct Batch {
    quiet: Duration,
    nodes: BTreeSet<String>,
    /// When the first and the latest of them were seen. None once they have had their reconfigure.
    seen: Option<(Instant, Instant)>,
}

impl Batch {
    pub fn new(quiet: Duration) -> Self {
        Self { quiet, nodes: BTreeSet::new(), seen: None }
    }

    /// Takes the nodes that are late now, and says whether it is time to reconfigure for them.
    pub fn is_due(&mut self, late: &BTreeSet<String>) -> bool {
        if late.is_empty() {
            self.seen = None;
        } else if !late.is_subset(&self.nodes) {
            let now = Instant::now();
            self.seen = Some((self.seen.map_or(now, |(first, _)| first), now));
        }
        self.nodes.clone_from(late);
        self.seen.is_some_and(|(first, latest)| {
            latest.elapsed() >= self.quiet || first.elapsed() >= self.quiet.saturating_mul(LONGEST_WAIT)
        })
    }

    /// A node that one reconfigure did not bring in is not worth another.
    pub fn served(&mut self) {
        self.seen = None;
    }
}
