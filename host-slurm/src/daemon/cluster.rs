//! What the daemon remembers of Slurm's nodes, so that one change costs no read of them all.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use berth_layout::Liveness;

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
        if self
            .controller
            .as_ref()
            .is_none_or(|last| (last.release, last.started) != (controller.release, controller.started))
        {
            self.survey().await?;
            self.next_survey = Instant::now() + START_RESOLUTION;
            self.starts += 1;
        }
        self.controller = Some(controller.clone());
        Ok(controller)
    }

    /// slurmctld as it was last seen.
    pub async fn controller(&mut self) -> Result<Controller> {
        match self.controller.clone() {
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
        // slurmrestd shows a FUTURE node only among all the others.
        let gone = names.iter().filter(|name| self.nodes.get(*name).is_some_and(|node| !node.is(&["FUTURE"])));
        for name in Vec::from_iter(gone) {
            self.nodes.remove(name);
        }
        self.nodes.extend(found.into_iter().map(|node| (node.name.clone(), node)));
        Ok(())
    }

    /// Whatever its outcome, nothing that is remembered can be trusted afterwards.
    pub async fn reconfigure(&mut self) -> Result<()> {
        let next_second = self
            .controller
            .take()
            .map(|it| SystemTime::UNIX_EPOCH + Duration::from_secs(it.started) + START_RESOLUTION);
        let wait = next_second.and_then(|time| time.duration_since(SystemTime::now()).ok());
        tokio::time::sleep(wait.unwrap_or_default().min(START_RESOLUTION)).await;
        self.slurm.reconfigure().await
    }
}

impl Liveness for Cluster {
    async fn live(&mut self, nodes: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        self.read(nodes).await?;
        Ok(nodes.iter().filter(|name| self.nodes.get(*name).is_some_and(Node::is_live)).cloned().collect())
    }
}
