//! The daemon. Each pass reads the inventory, decides, and writes what differs: first the topology, then the features,
//! which a reconfigure erases.

mod cluster;
mod features;
mod file;
mod goal;
mod hazards;
mod late;
mod report;
mod source;
mod state;
mod topology;

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use berth_decider::Decider;
use berth_host_k8s::inventory::SourceLabels;
use berth_service::{Reconciler, Service, Wake};
use berth_topology::Columns;
use futures::FutureExt;

use self::cluster::Cluster;
use self::features::FeatureSync;
pub use self::file::TopologyFile;
pub use self::goal::{Consent, Layouts};
use self::goal::{Goal, Planner};
use self::report::Observer;
pub use self::report::Report;
pub use self::source::Origin;
use self::source::Source;
use self::state::Store;
use self::topology::TopologySync;
use crate::client::{FEW_NODES, Slurm};

pub struct Settings {
    pub origin: Origin,
    pub labels: SourceLabels,
    pub layouts: Layouts,
    pub topology_file: Option<TopologyFile>,
    pub consent: Consent,
    /// None with features turned off.
    pub feature_prefix: Option<String>,
    /// Held for as long as the daemon exists.
    pub lock_file: PathBuf,
    pub mode: Mode,
    pub timing: Timing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Continuous,
    Once,
    DryRun,
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub poll_interval: Duration,
    pub resync_interval: Duration,
    pub reload_delay: Duration,
    pub timeout: Duration,
}

pub struct Daemon {
    source: Source,
    planner: Planner,
    writer: Writer,
    poll_interval: Duration,
    wake: Wake,
    swapped: Wake,
    _lock: Option<File>,
}

/// The half that talks to Slurm.
struct Writer {
    cluster: Cluster,
    store: Store,
    topology: TopologySync,
    features: Option<FeatureSync>,
    dry_run: bool,
}

impl Daemon {
    /// Takes the lock and starts to watch the source.
    pub fn new(settings: Settings, slurm: Slurm, decider: Decider) -> Result<Self> {
        let Settings { origin, labels, layouts, topology_file: file, consent, feature_prefix, lock_file, mode, timing } =
            settings;
        let dry_run = mode == Mode::DryRun;
        let _lock = (!dry_run).then(|| lock(&lock_file)).transpose()?;
        let (wake, swapped) = (Wake::default(), Wake::default());
        decider.on_swap(&wake);
        decider.on_swap(&swapped);
        let columns = if matches!(layouts, Layouts::Own { .. }) { Columns::Layout } else { Columns::Features };
        let wait_for_late_nodes = if mode == Mode::Continuous { timing.poll_interval } else { Duration::ZERO };
        let writer = Writer {
            cluster: Cluster::new(slurm, timing.resync_interval),
            store: Store::open(file.as_ref().map(|file| file.companion("berth-state")), dry_run)?,
            topology: TopologySync::new(file.clone(), timing.reload_delay, wait_for_late_nodes),
            features: feature_prefix.map(|prefix| FeatureSync::new(prefix, decider.clone())),
            dry_run,
        };
        let source = Source::start(&origin, labels, columns, timing.timeout, &wake);
        let planner = Planner::new(layouts, file, consent, dry_run, decider);
        Ok(Self { source, planner, writer, poll_interval: timing.poll_interval, wake, swapped, _lock })
    }

    /// Makes passes until shutdown.
    pub async fn run(self, service: &Service) {
        let wake = self.wake.clone();
        let observer = Observer::new(service);
        service.started();
        service.reconcile(Observed { daemon: self, observer }, &wake).await;
    }

    pub async fn pass(&mut self) -> Report {
        if self.swapped.rung().now_or_never().is_some() {
            self.planner.forget_answer();
            self.writer.features.iter_mut().for_each(FeatureSync::forget_answer);
        }
        let mut report = Report::default();
        let change_waiting = self.decide(&mut report).await.map_err(|error| report.undecided = Some(error));
        if let Err(error) = self.writer.write(self.planner.goal(), change_waiting == Ok(true), &mut report).await {
            report.failures.push(error);
        }
        report
    }

    async fn decide(&mut self, report: &mut Report) -> Result<bool> {
        let inventory = self.source.read(&mut self.writer.store).await?;
        self.planner.update(&inventory, report).await
    }
}

impl Writer {
    /// A failed topology does not keep the features from being written, unless Slurm is out of reach.
    async fn write(&mut self, goal: Option<&Goal>, change_waiting: bool, report: &mut Report) -> Result<()> {
        if let Err(error) = self.cluster.check().await {
            let restored = !self.dry_run && self.topology.restore(&self.store)?;
            return Err(if restored { error.context("the last good topology file is restored") } else { error });
        }
        report.reached_slurm = true;
        let Some(goal) = goal else { return Ok(()) };
        self.cluster.resync(change_waiting).await?;
        self.look_for_new_nodes(goal).await?;
        if let Some(blocks) = &goal.blocks {
            let outcome = if self.dry_run {
                self.topology.preview(blocks, &mut self.cluster, &self.store, report).await
            } else {
                self.topology.sync(blocks, &mut self.cluster, &mut self.store, report).await
            };
            report.failures.extend(outcome.err());
        }
        let Some(features) = &mut self.features else { return Ok(()) };
        self.cluster.controller().await?;
        if self.dry_run {
            features.preview(goal, &self.cluster, report).await
        } else {
            features.sync(goal, &mut self.cluster, report).await
        }
    }

    /// Asks after the nodes that Slurm did not know. If they are many, the next read of every node finds them.
    async fn look_for_new_nodes(&mut self, goal: &Goal) -> Result<()> {
        let declared = goal.declared.iter().map(|node| &node.name);
        let names = declared.chain(goal.seats.iter().flat_map(|block| &block.nodes));
        let unknown: BTreeSet<_> = names.filter(|&name| !self.cluster.nodes.contains_key(name)).cloned().collect();
        if unknown.len() <= FEW_NODES { self.cluster.read(&unknown).await } else { Ok(()) }
    }
}

struct Observed {
    daemon: Daemon,
    observer: Observer,
}

impl Reconciler for Observed {
    const NAME: &'static str = "slurm";

    async fn pass(&mut self) -> Result<Option<Duration>> {
        let report = self.daemon.pass().await;
        self.observer.observe(&report);
        let errors = Vec::from_iter(report.undecided.iter().chain(&report.failures).map(|error| format!("{error:#}")));
        if errors.is_empty() { Ok(Some(self.daemon.poll_interval)) } else { bail!("{}", errors.join("; ")) }
    }

    /// A restart of slurmctld has to be seen promptly, whatever else is failing. Writes back off by themselves.
    fn longest_backoff(&self) -> Duration {
        self.daemon.poll_interval
    }
}

fn lock(path: &Path) -> Result<File> {
    let failed = || format!("cannot lock `{}`", path.display());
    // Reading is enough for a lock, and works on a file that another user made.
    let file =
        File::open(path).or_else(|_| File::options().create(true).append(true).open(path)).with_context(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another `berth slurm` is running, and holds `{}`", path.display()),
        Err(TryLockError::Error(error)) => Err(error).with_context(failed),
    }
}
