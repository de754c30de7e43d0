//! What Slurm should hold.

use std::time::SystemTime;

use berth_engine::features::{FeatureNode, LaidOutBlock};
use berth_topology::{Folder, Output, Topology};

#[derive(Default)]
pub(super) struct DesiredState {
    pub declared: Vec<FeatureNode>,
    pub layout: Vec<LaidOutBlock>,
    /// Empty with topology turned off.
    pub topologies: Vec<DesiredTopology>,
    /// Whether the layout is the controller's, which does not know on which nodes Slurm can start jobs.
    pub is_followed: bool,
    /// Where slurmctld gets its files if the daemon writes none.
    pub published: Option<Published>,
}

#[derive(Clone)]
pub(super) struct DesiredTopology {
    /// Its name in a `topology.yaml`.
    pub name: String,
    pub topology: Topology,
    /// The checksum of someone else's topology that it may replace.
    pub replaces: Option<String>,
}

/// The controller's output in Slinky's ConfigMap.
#[derive(Clone)]
pub(super) struct Published {
    pub output: Output,
    pub time: SystemTime,
    /// Those that Slinky makes, if they can be read.
    pub files: Option<Folder>,
}
