//! Getting the wanted topology into its file and from there into slurmctld.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use berth_engine::types::Finding;
use berth_layout::{Output, Rivalry};
use berth_service::Backoff;
use berth_topology::{Dialect, Topology, some_nodes};

use super::cluster::Cluster;
use super::file::TopologyFile;
use super::goal::Blocks;
use super::hazards;
use super::late::{self, Wave};
use super::report::{Loading, Report};
use super::state::Store;
use crate::client::Controller;
use crate::loaded::{Likeness, Loaded};

/// Each reconfigure stops slurmctld for a moment, so failed ones are retried this much more slowly than reads.
const BACKOFF_STRETCH: u32 = 10;
/// A slurmctld in the foreground answers before it restarts, so the restart is looked for this often.
const RESTART_LOOKS: u32 = 6;
const RESTART_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct TopologySync {
    /// None where someone else writes the file.
    file: Option<TopologyFile>,
    reload_delay: Duration,
    rivalry: Rivalry,
    wave: Wave,
    backoff: Backoff,
    failed: Option<Failed>,
    /// What this process last had Slurm load.
    reloaded: Option<Topology>,
}

struct Failed {
    wanted: Topology,
    cause: String,
    retry: Instant,
}

/// What stands between Slurm and the wanted topology.
struct Gap {
    wanted: Topology,
    /// Slurm's name for it.
    name: String,
    has_file: bool,
    /// The file, and what it should hold instead.
    edit: Option<(Output, String)>,
    needs_reload: bool,
    late: BTreeSet<String>,
    loading: Loading,
    findings: Vec<Finding>,
}

impl TopologySync {
    pub fn new(file: Option<TopologyFile>, reload_delay: Duration, wait_for_late_nodes: Duration) -> Self {
        Self {
            reload_delay: if file.is_some() { Duration::ZERO } else { reload_delay },
            file,
            rivalry: Rivalry::default(),
            wave: Wave::new(wait_for_late_nodes),
            backoff: Backoff::default(),
            failed: None,
            reloaded: None,
        }
    }

    pub async fn preview(
        &self,
        blocks: &Blocks,
        cluster: &mut Cluster,
        store: &Store,
        report: &mut Report,
    ) -> Result<()> {
        let gap = self.measure(blocks, cluster, store).await?;
        gap.describe(report);
        report.reconfigured = gap.needs_reload || !gap.late.is_empty();
        report.edit = gap.edit.map(|(old, new)| (old.current, new));
        report.findings.extend(gap.findings);
        Ok(())
    }

    pub async fn sync(
        &mut self,
        blocks: &Blocks,
        cluster: &mut Cluster,
        store: &mut Store,
        report: &mut Report,
    ) -> Result<()> {
        let mut gap = self.measure(blocks, cluster, store).await?;
        let mut is_due = self.is_due(&mut gap);
        if is_due {
            gap.describe(report);
            if let Some(failed) = self.failed.as_ref().filter(|failed| failed.wanted == gap.wanted) {
                ensure!(failed.retry <= Instant::now(), "{}", failed.cause);
            }
            // Overrides and dynamic nodes may have come since the last read.
            cluster.survey().await?;
            gap = self.measure(blocks, cluster, store).await?;
            is_due = self.is_due(&mut gap);
        }
        gap.describe(report);
        report.findings.append(&mut gap.findings);
        if is_due {
            return self.attempt(gap, cluster, store, report).await;
        }
        if !gap.late.is_empty() {
            let nodes = some_nodes(gap.late.iter().map(String::as_str));
            report
                .findings
                .push(Finding::note("late-nodes", format!("{nodes} registered after Slurm read the topology")));
        }
        let registered = late::dynamic_nodes(cluster);
        store.update(|state| {
            state.dynamic_nodes.get_or_insert_with(|| registered.clone()).retain(|node| registered.contains(node));
            state.unconfirmed.take_if(|_| gap.edit.is_none() && !gap.needs_reload);
        })
    }

    fn is_due(&mut self, gap: &mut Gap) -> bool {
        if let Some((file, text)) = &gap.edit
            && self.rivalry.wait(&file.current.name, text).is_some()
        {
            let message = format!("another writer keeps undoing `{}`", file.current.name);
            let help = "Berth is backing off; stop the other writer, such as configuration management";
            gap.findings.push(Finding::error("topology-contested", message).with_help(help));
        }
        let blocked = gap.findings.iter().any(super::report::is_error);
        (self.wave.is_due(&gap.late) || gap.edit.is_some() || gap.needs_reload) && !blocked
    }

    async fn measure(&self, blocks: &Blocks, cluster: &mut Cluster, store: &Store) -> Result<Gap> {
        let controller = cluster.controller().await?;
        let output = self.file.as_ref().map(TopologyFile::read).transpose()?;
        let name = blocks.slurm_name().to_owned();
        let mut wanted = blocks.topology.clone();
        let mut findings = self.keep_pinned(&mut wanted, &name, cluster);
        findings.extend(hazards::too_old(controller.release, &wanted, blocks.dialect != Dialect::Conf, &cluster.nodes));
        findings.extend(output.as_ref().and_then(|output| hazards::orphaned_override(&name, output, &cluster.nodes)));
        findings.extend(self.file.as_ref().and_then(TopologyFile::shadow));
        findings.extend(hazards::unlisted(&wanted, &cluster.nodes));
        let text = output.as_ref().map(|output| output.text_for(&wanted)).transpose()?.flatten();

        let loaded = match cluster.slurm.topology(&name).await {
            // `scontrol` reads the file too, so a broken one must not prevent its own repair.
            Err(_) if text.is_some() => Some(Loaded::default()),
            loaded => loaded?,
        };
        let unconfirmed = text.is_some() || store.get().unconfirmed.is_some();
        let changed = self.file.as_ref().map_or(blocks.published, TopologyFile::modified);
        let readable = changed.and_then(|changed| changed.checked_add(self.reload_delay));
        let (is_behind, when_in_step) = match loaded.as_ref().map(|loaded| loaded.compare(&wanted, &cluster.nodes)) {
            Some(Likeness::Same) => (false, Loading::Yes),
            Some(Likeness::Equivalent) => (unconfirmed, Loading::Yes),
            Some(Likeness::Different) => (true, Loading::Yes),
            None => (unconfirmed || self.predates(controller, readable, &wanted), Loading::Unknown),
        };
        let is_early = self.file.is_none() && readable.is_some_and(|readable| readable > SystemTime::now());
        if is_behind && is_early {
            findings.push(Finding::note("reload-delayed", "waiting for the new topology to reach slurmctld's files"));
        }
        let shown = loaded.as_ref().and_then(|loaded| loaded.members.as_ref());
        let late = late::find(&wanted, cluster, controller, shown, store.get().dynamic_nodes.as_ref());
        Ok(Gap {
            has_file: output.is_some(),
            edit: output.zip(text),
            needs_reload: is_behind && !is_early,
            late: if is_behind { BTreeSet::new() } else { late },
            loading: if is_behind { Loading::No } else { when_in_step },
            wanted,
            name,
            findings,
        })
    }

    /// Whether slurmctld last read its files before this topology was in them. The clocks may differ, so it is believed
    /// only once.
    fn predates(&self, controller: Controller, readable: Option<SystemTime>, wanted: &Topology) -> bool {
        let readable = readable.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        self.reloaded.as_ref() != Some(wanted) && readable.is_some_and(|time| time.as_secs() > controller.started)
    }

    /// Keeps the blocks that overrides name. Where that cannot be done, an error holds the topology back.
    fn keep_pinned(&self, wanted: &mut Topology, name: &str, cluster: &Cluster) -> Vec<Finding> {
        let pinned = hazards::pinned_blocks(wanted, name, &cluster.nodes);
        let kept = self.file.is_some() && hazards::keep(wanted, pinned.keys().copied());
        let finding = |(block, nodes): (&&str, &Vec<&str>)| hazards::pinned_finding(block, nodes, kept);
        pinned.iter().map(finding).collect()
    }

    async fn attempt(&mut self, gap: Gap, cluster: &mut Cluster, store: &mut Store, report: &mut Report) -> Result<()> {
        let Err(mut error) = self.apply(&gap, cluster, store, report).await else {
            if let Some((file, text)) = &gap.edit {
                self.rivalry.wrote(&file.current.name, text);
            }
            self.backoff.succeeded();
            self.wave.served();
            (self.failed, self.reloaded) = (None, Some(gap.wanted));
            return Ok(());
        };
        match self.restore(store) {
            Ok(false) => {}
            Ok(true) => {
                report.written = Some(false);
                error = anyhow!("{error:#}; the last good file is restored");
            }
            Err(also) => error = anyhow!("{error:#}; {also:#}"),
        }
        let retry = Instant::now() + self.backoff.failed() * BACKOFF_STRETCH;
        self.failed = Some(Failed { wanted: gap.wanted, cause: format!("{error:#}"), retry });
        Err(error)
    }

    /// A file that Slurm never confirmed could keep it from starting, so it does not stay.
    pub fn restore(&self, store: &Store) -> Result<bool> {
        self.file.as_ref().map_or(Ok(false), |file| file.restore(store))
    }

    async fn apply(&self, gap: &Gap, cluster: &mut Cluster, store: &mut Store, report: &mut Report) -> Result<()> {
        if let Some((file, (old, text))) = self.file.as_ref().zip(gap.edit.as_ref()) {
            file.replace(text, store)?;
            (report.written, report.edit) = (Some(true), Some((old.current.clone(), text.clone())));
        }
        let mut registered = store.get().dynamic_nodes.clone();
        if gap.needs_reload || !gap.late.is_empty() {
            registered = Some(late::dynamic_nodes(cluster));
            report.reconfigured = true;
            report.loading = Some(reload(gap, cluster).await?);
        }
        store.update(|state| (state.unconfirmed, state.dynamic_nodes) = (None, registered))
    }
}

/// Reconfigures, and asks Slurm itself how that went.
async fn reload(gap: &Gap, cluster: &mut Cluster) -> Result<Loading> {
    let before = cluster.controller().await?;
    cluster.reconfigure().await.context("Slurm did not reconfigure, and its log says why")?;
    let silent = "slurmctld does not answer since the reconfigure";
    for _ in 0..RESTART_LOOKS {
        if cluster.slurm.controller().await.context(silent)? != before {
            break;
        }
        tokio::time::sleep(RESTART_PAUSE).await;
    }
    cluster.check().await.context(silent)?;
    let Some(loaded) = cluster.slurm.topology(&gap.name).await? else { return Ok(Loading::Unknown) };
    ensure!(
        loaded.compare(&gap.wanted, &cluster.nodes) != Likeness::Different,
        "Slurm reconfigured but shows another topology, so it reads another file or lacks `TopologyPlugin=topology/block`"
    );
    Ok(Loading::Yes)
}

impl Gap {
    fn describe(&self, report: &mut Report) {
        (report.written, report.loading) = (self.has_file.then_some(self.edit.is_none()), Some(self.loading));
    }
}
