//! What the daemon remembers of Slurm's nodes, so that one change costs no read of them all.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::{Controller, Slurm};
use crate::nodes::Node;

/// slurmctld's start is known to the second, so a second start within it looks like none.
const START_RESOLUTION: Duration = Duration::from_secs(1);

pub(super) struct Cluster {
    pub slurm: Slurm,
    pub nodes: BTreeMap<String, Node>,
    /// Counts the starts and reconfigures of slurmctld that have been seen.
    pub starts: u64,
    controller: Option<Controller>,
    resync_interval: Duration,
    next_survey: Instant,
}

impl Cluster {
    pub fn new(slurm: Slurm, resync_interval: Duration) -> Self {
        let (nodes, next_survey) = (BTreeMap::new(), Instant::now());
        Self { slurm, nodes, starts: 0, controller: None, resync_interval, next_survey }
    }

    /// Asks slurmctld how it is, and reads every node again if it has restarted or been reconfigured.
    pub async fn check(&mut self) -> Result<Controller> {
        let controller = self.slurm.controller().await?;
        if self.controller != Some(controller) {
            self.survey().await?;
            self.next_survey = Instant::now() + START_RESOLUTION;
            self.controller = Some(controller);
            self.starts += 1;
        }
        Ok(controller)
    }

    /// slurmctld as it was last seen.
    pub async fn controller(&mut self) -> Result<Controller> {
        match self.controller {
            Some(controller) => Ok(controller),
            None => self.check().await,
        }
    }

    /// Reads every node if that is due. A change that is waiting goes first, unless changes never pause.
    pub async fn resync(&mut self, change_waiting: bool) -> Result<()> {
        let delay = if change_waiting { self.resync_interval } else { Duration::ZERO };
        if self.next_survey.elapsed() > delay { self.survey().await } else { Ok(()) }
    }

    pub async fn survey(&mut self) -> Result<()> {
        self.nodes = self.slurm.all_nodes().await?.into_iter().map(|node| (node.name.clone(), node)).collect();
        self.next_survey = Instant::now() + self.resync_interval;
        Ok(())
    }

    pub async fn read(&mut self, names: &BTreeSet<String>) -> Result<()> {
        let found = self.slurm.nodes(names).await?;
        for name in names {
            self.nodes.remove(name);
        }
        self.nodes.extend(found.into_iter().map(|node| (node.name.clone(), node)));
        Ok(())
    }

    /// Whatever its outcome, nothing that is remembered can be trusted afterwards.
    pub async fn reconfigure(&mut self) -> Result<()> {
        self.controller = None;
        self.slurm.reconfigure().await
    }
}
