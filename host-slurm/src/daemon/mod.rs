//! The daemon. Each pass reads the inventory, decides, and writes what differs: first the topology, then the features.

mod approvals;
mod blanked;
mod cluster;
mod control;
mod desired;
mod features;
mod file;
mod observer;
mod own_layout;
mod pass;
mod planner;
mod report;
mod source;
mod state;
mod topology;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use berth_decider::Decider;
use berth_host_k8s::inventory::Sources;
use berth_service::{Reconciler, Service, Wake};
use futures::FutureExt;

pub use self::approvals::Approvals;
use self::cluster::Cluster;
pub use self::control::{Control, Status};
use self::desired::DesiredState;
use self::features::FeatureSync;
use self::file::TopologyFile;
use self::observer::Observer;
pub use self::own_layout::OwnLayout;
use self::pass::PassContext;
pub use self::planner::Layouts;
use self::planner::{Inputs, Planner};
pub use self::report::Report;
pub use self::source::Origin;
use self::state::Store;
pub use self::topology::SlurmFiles;
use self::topology::TopologySync;
use crate::client::{FEW_NODES, Slurm};

pub struct Settings {
    pub origin: Origin,
    pub sources: Sources,
    pub layouts: Layouts,
    /// Absolute.
    pub topology_file: Option<PathBuf>,
    pub slurm_files: SlurmFiles,
    pub approvals: Approvals,
    /// None with features turned off.
    pub feature_prefix: Option<String>,
    pub control: Control,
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
    pub timeout: Duration,
}

pub struct Daemon {
    planner: Planner,
    cluster: Cluster,
    store: Store,
    topology: TopologySync,
    features: Option<FeatureSync>,
    approvals: Approvals,
    control: Control,
    dry_run: bool,
    poll_interval: Duration,
    wake: Wake,
    swapped: Wake,
    _lock: Option<File>,
}

impl Daemon {
    /// Takes the lock and starts to watch the source.
    pub fn new(settings: Settings, slurm: Slurm, decider: Decider) -> Result<Self> {
        let Settings {
            origin,
            sources,
            layouts,
            topology_file,
            slurm_files,
            approvals,
            feature_prefix,
            control,
            mode,
            timing,
        } = settings;
        let (file, dry_run) = (topology_file.map(TopologyFile), mode == Mode::DryRun);
        let _lock = (!dry_run).then(|| control.lock()).transpose()?;
        let (wake, swapped) = (Wake::default(), Wake::default());
        decider.on_swap(&wake);
        decider.on_swap(&swapped);
        wake.watch_file(control.path("allow"));
        let wait_for_late_nodes = if mode == Mode::Continuous { timing.poll_interval } else { Duration::ZERO };
        let with_features = feature_prefix.is_some();
        let inputs = Inputs { origin: &origin, sources, file: file.clone(), with_features, patience: timing.timeout };
        let store = Store::open(control.path("state"), dry_run)?;
        Ok(Self {
            planner: Planner::start(layouts, inputs, &decider, &wake),
            cluster: Cluster::new(slurm, timing.resync_interval),
            topology: TopologySync::new(file, slurm_files, wait_for_late_nodes),
            features: feature_prefix.map(|prefix| FeatureSync::new(prefix, decider, store.get().owns_undeclared)),
            store,
            approvals,
            control,
            dry_run,
            poll_interval: timing.poll_interval,
            wake,
            swapped,
            _lock,
        })
    }

    /// Makes passes until shutdown.
    pub async fn run(self, service: &Service) {
        let wake = self.wake.clone();
        let observer = Observer::new(service);
        service.started();
        service.reconcile(Observed { daemon: self, observer, status: Status::default() }, &wake).await;
    }

    pub async fn pass(&mut self) -> Report {
        if self.swapped.rung().now_or_never().is_some() {
            self.planner.forget_answers();
            self.features.iter_mut().for_each(FeatureSync::forget_answer);
        }
        let Self { planner, cluster, store, topology, features, approvals, dry_run, .. } = self;
        let mut report = Report::default();
        let mut pass = PassContext { cluster, store, approvals, report: &mut report, dry_run: *dry_run };
        let reached = topology.reach_slurm(&mut pass).await;
        let change_waiting = planner.update(&mut pass).await.map_err(|error| pass.report.undecided = Some(error));
        let written = match reached {
            Ok(()) => write(planner, topology, features.as_mut(), change_waiting == Ok(true), &mut pass).await,
            unreached => unreached,
        };
        report.failures.extend(written.err());
        approvals.adopt &= planner.desired.is_none();
        report
    }
}

/// A failed topology does not keep the features from being written, unless Slurm is out of reach.
async fn write(
    planner: &mut Planner,
    topology: &mut TopologySync,
    features: Option<&mut FeatureSync>,
    change_waiting: bool,
    pass: &mut PassContext<'_>,
) -> Result<()> {
    let Some(desired) = &planner.desired else { return Ok(()) };
    pass.cluster.resync(change_waiting).await?;
    look_for_new_nodes(desired, pass.cluster).await?;
    if !desired.topologies.is_empty() {
        let outcome = topology.sync(desired, pass).await;
        pass.report.failures.extend(outcome.err());
    }
    if let Some(features) = features {
        pass.cluster.controller().await?;
        match pass.dry_run {
            true => features.preview(desired, pass.cluster, pass.report).await?,
            false => features.sync(desired, pass.cluster, pass.report).await?,
        }
        pass.store.update(|state| state.owns_undeclared = features.owns_undeclared)?;
    }
    let has_written = !pass.dry_run && pass.report.edit.is_some() && pass.report.written == Some(true);
    if has_written { planner.confirm_adoptions(pass).await } else { Ok(()) }
}

/// Asks after the nodes that Slurm did not know. If they are many, the next read of every node finds them.
async fn look_for_new_nodes(desired: &DesiredState, cluster: &mut Cluster) -> Result<()> {
    let declared = desired.declared.iter().map(|node| &node.name);
    let names = declared.chain(desired.layout.iter().flat_map(|block| &block.nodes));
    let unknown: BTreeSet<_> = names.filter(|&name| !cluster.nodes.contains_key(name)).cloned().collect();
    if unknown.len() <= FEW_NODES { cluster.read(&unknown).await } else { Ok(()) }
}

struct Observed {
    daemon: Daemon,
    observer: Observer,
    status: Status,
}

impl Reconciler for Observed {
    const NAME: &'static str = "slurm";

    async fn pass(&mut self) -> Result<Option<Duration>> {
        self.daemon.approvals.tokens.extend(self.daemon.control.take_token());
        let report = self.daemon.pass().await;
        self.observer.observe(&report);
        self.daemon.control.publish(&report, &mut self.status);
        let errors = Vec::from_iter(report.undecided.iter().chain(&report.failures).map(|error| format!("{error:#}")));
        if errors.is_empty() { Ok(Some(self.daemon.poll_interval)) } else { bail!("{}", errors.join("; ")) }
    }

    /// A restart of slurmctld has to be seen promptly, whatever else is failing. Writes back off by themselves.
    fn longest_backoff(&self) -> Duration {
        self.daemon.poll_interval
    }
}
