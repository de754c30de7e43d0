//! Two ways to reach Slurm, behind one interface.

mod rest;
mod scontrol;

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Context, Result, ensure};
use berth_topology::features::is_safe_node_name;
pub use rest::{Rest, Token};
pub use scontrol::Scontrol;

use crate::loaded::Loaded;
use crate::nodes::Node;

/// Past this many nodes, one read of them all is cheaper than asking for each.
pub(crate) const FEW_NODES: usize = 64;

/// A Slurm cluster.
pub enum Slurm {
    Rest(Rest),
    Scontrol(Scontrol),
}

/// The running slurmctld.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Controller {
    pub release: Release,
    /// When it last started or was reconfigured, as a Unix time. Either erases the features of static nodes.
    pub started: u64,
}

/// A Slurm release, such as 25.05.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(pub u32, pub u32);

impl Release {
    fn parse(text: &str) -> Result<Self> {
        let mut numbers = text.split(['.', '-']).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(year)), Some(Ok(month))) => Ok(Self(year, month)),
            _ => anyhow::bail!("cannot read the Slurm version `{text}`"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:02}", self.0, self.1)
    }
}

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

    /// Replaces both lists on each node. A failure can leave some of them half updated.
    pub(crate) async fn set_features(&self, nodes: &[&str], available: &[String], active: &[String]) -> Result<()> {
        for node in nodes {
            ensure!(is_safe_node_name(node), "Slurm would not read `{node}` as the name of one node");
        }
        match self {
            Self::Rest(rest) => rest.set_features(nodes, available, active).await,
            Self::Scontrol(scontrol) => scontrol.set_features(nodes, available, active).await,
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
    pub(crate) async fn topology(&self, name: &str) -> Result<Option<Loaded>> {
        match self {
            Self::Rest(_) => Ok(None),
            Self::Scontrol(scontrol) => scontrol.topology(name).await.map(Some),
        }
    }
}

/// One node's comment in another encoding must not hide every node.
fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&String::from_utf8_lossy(bytes)).context("cannot read Slurm's answer")
}
