//! What this Slurm says against a topology, before it is written.

use std::collections::BTreeSet;

use berth_engine::types::Finding;
use berth_layout::preflight::{self, Override, Release, Target};
use berth_topology::{Output, Plugin, Topology, some_nodes};

use super::moves::has_foreign_override;
use crate::client::Controller;
use crate::daemon::pass::PassContext;
use crate::partitions::Partition;
use crate::slurm_conf::SlurmConf;

/// The slurmctld, its file and its partitions at one moment.
pub(super) struct Site {
    pub controller: Controller,
    pub file: Option<SlurmConf>,
    pub partitions: Vec<Partition>,
}

impl Site {
    /// Each node's `Topology=` that is not Berth's. `slurm.conf` sets its own again, and Berth puts the others back.
    pub fn overrides<'a>(&'a self, pass: &'a PassContext) -> Vec<(String, &'a str)> {
        let live = pass.cluster.nodes.values().filter(|node| has_foreign_override(node, pass.store.get()));
        let has_any = |file: &&SlurmConf| file.conf.headed("nodename").any(|line| line.get("topology").is_some());
        let written = self.file.iter().filter(has_any).flat_map(SlurmConf::nodes);
        let written = written.filter_map(|(name, record)| Some((name, record.get("topology")?)));
        let all: BTreeSet<_> = live.map(|node| (node.name.clone(), node.topology.as_str())).chain(written).collect();
        all.into_iter().collect()
    }

    /// `output` holds Berth's other topologies already. An error means that `wanted` must not be written.
    pub fn check(
        &self,
        output: &Output,
        wanted: &Topology,
        overrides: &[Override],
        pass: &PassContext,
    ) -> Vec<Finding> {
        let nodes = &pass.cluster.nodes;
        let slurmds = nodes.values().filter_map(|node| Some((node.version.parse::<Release>().ok()?, &node.name)));
        let oldest = match slurmds.min().filter(|(release, _)| *release < self.controller.release) {
            Some((release, node)) => (Some(release), format!("the slurmd of `{node}` is Slurm {release}")),
            None => (Some(self.controller.release), format!("slurmctld is Slurm {}", self.controller.release)),
        };
        let live = self.partitions.iter().map(|partition| (partition.name(), partition.topology()));
        let written_plugin = self.file.as_ref().map(|file| file.conf.get("topologyplugin").unwrap_or_default());
        let target = Target {
            oldest,
            knows: &|node| nodes.contains_key(node),
            plugin: written_plugin.or(self.controller.config.as_ref().map(|config| &*config.plugin)),
            overrides: overrides.to_vec(),
            partitions: Some(live.chain(self.file.iter().flat_map(SlurmConf::partition_topologies)).collect()),
        };
        preflight::check(output, wanted, &target)
    }

    pub fn controllers(&self) -> usize {
        let live = self.controller.config.as_ref().map(|config| config.controllers);
        live.or(self.file.as_ref().map(SlurmConf::controllers)).unwrap_or(1)
    }
}

/// Slurm's nodes that none of Berth's topologies has.
pub(super) fn unlisted<'a>(wanted: impl Iterator<Item = &'a Topology> + Clone, pass: &PassContext) -> Option<Finding> {
    let listed: BTreeSet<_> =
        wanted.clone().flat_map(|topology| &topology.blocks).flat_map(|line| &line.nodes).collect();
    let nodes = pass.cluster.nodes.values().filter(|node| !listed.contains(&node.name) && node.is_live());
    let nodes: Vec<_> = nodes.map(|node| node.name.as_str()).collect();
    let is_stranger = pass.cluster.nodes.keys().all(|node| !listed.contains(node));
    let (unit, effect) = match wanted.clone().all(|topology| topology.plugin == Plugin::Tree) {
        true => ("on no switch", "under this topology they run only jobs of one node"),
        false => ("in no block", "jobs still run on them, with no regard for racks"),
    };
    let message = format!("Slurm has nodes that are {unit}: {}", some_nodes(nodes.iter().copied()));
    match nodes.is_empty() {
        true => None,
        false if is_stranger => {
            Some(Finding::warning("unlisted-nodes", message).with_help("it knows none of the inventory's names"))
        }
        false => Some(Finding::note("unlisted-nodes", message).with_help(effect)),
    }
}

/// They may be dynamic nodes that have yet to register, or mistyped.
pub(super) fn unknown<'a>(wanted: impl Iterator<Item = &'a Topology>, pass: &PassContext) -> Option<Finding> {
    let listed = wanted.flat_map(|topology| &topology.blocks).flat_map(|line| &line.nodes);
    let nodes = Vec::from_iter(listed.filter(|node| !pass.cluster.nodes.contains_key(*node)).map(String::as_str));
    let message = format!("the layout has nodes that Slurm does not know: {}", some_nodes(nodes.iter().copied()));
    (!nodes.is_empty()).then(|| Finding::warning("unknown-nodes", message))
}
