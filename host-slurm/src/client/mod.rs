//! Two ways to reach Slurm, behind one interface.

mod rest;
mod scontrol;
mod start_time;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use berth_layout::preflight::Release;
use berth_topology::features::is_safe_node_name;
pub use rest::{Rest, Token};
pub use scontrol::Scontrol;

use crate::loaded::Loaded;
use crate::nodes::Node;
use crate::partitions::Partition;
use crate::setting::Setting;

/// Past this many nodes, one read of them all is cheaper than asking for each.
pub(crate) const FEW_NODES: usize = 64;

/// Keeps a command line and a request well inside their limits.
pub(crate) const BATCH_NODES: usize = 250;

/// A Slurm cluster.
pub enum Slurm {
    Rest(Rest),
    Scontrol(Scontrol),
}

/// The running slurmctld.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Controller {
    pub release: Release,
    /// When it last started or was reconfigured, as a Unix time. Either erases what was set on static nodes.
    pub started: u64,
    /// None from a slurmrestd before API v0.0.45.
    pub config: Option<Config>,
}

/// The part of slurmctld's settings that bears on a reconfigure.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Config {
    /// Where it finds `slurm.conf`.
    pub path: String,
    /// The checksum of that file as it read it. None if `scontrol` finds the file to be the same.
    pub hash: Option<u32>,
    pub reconfig_flags: String,
    pub plugin: String,
    /// With its backups.
    pub controllers: usize,
    /// The values of [`SUSPEND_EXCLUSIONS`].
    pub suspend_exclusions: [String; 3],
}

/// The settings that `scontrol update` can change.
pub(crate) const SUSPEND_EXCLUSIONS: [&str; 3] = ["SuspendExcNodes", "SuspendExcParts", "SuspendExcStates"];

impl Slurm {
    pub(crate) async fn controller(&self) -> Result<Controller> {
        match self {
            Self::Rest(rest) => rest.controller().await,
            Self::Scontrol(scontrol) => scontrol.controller().await,
        }
    }

    pub(crate) async fn all_nodes(&self) -> Result<Vec<Node>> {
        match self {
            Self::Rest(rest) => rest.all_nodes().await,
            Self::Scontrol(scontrol) => scontrol.all_nodes().await,
        }
    }

    /// Those of the named nodes that Slurm knows.
    pub(crate) async fn nodes(&self, names: &BTreeSet<String>) -> Result<Vec<Node>> {
        let safe: Vec<&str> = names.iter().map(String::as_str).filter(|name| is_safe_node_name(name)).collect();
        let mut nodes = match self {
            _ if safe.is_empty() => Vec::new(),
            _ if safe.len() > FEW_NODES => self.all_nodes().await?,
            Self::Rest(rest) => rest.nodes(&safe).await?,
            Self::Scontrol(scontrol) => scontrol.nodes(&safe).await?,
        };
        nodes.retain(|node| names.contains(&node.name));
        Ok(nodes)
    }

    pub(crate) async fn partitions(&self) -> Result<Vec<Partition>> {
        match self {
            Self::Rest(rest) => rest.partitions().await,
            Self::Scontrol(scontrol) => scontrol.partitions().await,
        }
    }

    /// Each partition with its `JobDefaults`, which slurmrestd does not show.
    pub(crate) async fn job_defaults(&self) -> Result<Vec<(String, String)>> {
        match self {
            Self::Rest(_) => Ok(Vec::new()),
            Self::Scontrol(scontrol) => scontrol.job_defaults().await,
        }
    }

    /// A failure can leave some of the nodes half updated.
    pub(crate) async fn set(&self, nodes: &[&str], setting: &Setting) -> Result<()> {
        for node in nodes {
            ensure!(is_safe_node_name(node), "Slurm would not read `{node}` as the name of one node");
        }
        for batch in nodes.chunks(BATCH_NODES) {
            match self {
                Self::Rest(rest) => rest.set(batch, setting).await?,
                Self::Scontrol(scontrol) => scontrol.set(batch, setting).await?,
            }
        }
        Ok(())
    }

    /// Whether a node's `Topology=` can be read and set.
    pub(crate) fn has_overrides(&self) -> bool {
        match self {
            Self::Rest(rest) => rest.has_overrides(),
            Self::Scontrol(_) => true,
        }
    }

    /// Success proves little: a slurmctld in the foreground answers first and then exits on a bad file.
    pub(crate) async fn reconfigure(&self) -> Result<()> {
        match self {
            Self::Rest(rest) => rest.reconfigure().await,
            Self::Scontrol(scontrol) => scontrol.reconfigure().await,
        }
    }

    /// The named topology as slurmctld holds it. None over slurmrestd, which cannot show one.
    pub(crate) async fn topology(&self, name: &str, release: Release) -> Result<Option<Loaded>> {
        match self {
            Self::Rest(_) => Ok(None),
            Self::Scontrol(scontrol) => scontrol.topology(name, release).await.map(Some),
        }
    }
}

/// One node's comment in another encoding must not hide every node.
fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&String::from_utf8_lossy(bytes)).context("cannot read Slurm's answer")
}
