//! One pass over the topology: look, choose how to apply it, write, and check.

mod holds;
mod reload;

use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, ensure};
use berth_engine::types::Finding;
use berth_layout::ConflictBackoff;
use berth_layout::preflight::{Override, keep_pinned};
use berth_service::Backoff;
use berth_topology::{Author, Output, some_nodes};

use self::holds::{allows, hold_live_nodes, hold_reconfigure};
use self::reload::Failed;
use super::gap::{Gap, Part};
use super::late_nodes::Batch;
use super::moves::Moves;
use super::preflight::{Site, unknown, unlisted};
use super::slurm_files::{SlurmFiles, is_not_read};
use super::{effective, hand_set};
use crate::daemon::desired::DesiredState;
use crate::daemon::file::{TopologyFile, changed};
use crate::daemon::pass::PassContext;
use crate::daemon::report::{Loading, is_error};

pub(in crate::daemon) struct TopologySync {
    /// None where someone else writes the file.
    file: Option<TopologyFile>,
    files: SlurmFiles,
    conflicts: ConflictBackoff,
    late: Batch,
    backoff: Backoff,
    failed: Option<Failed>,
}

/// Slurm as it is, and what it takes to give it the wanted topologies.
struct Survey {
    site: Site,
    gap: Gap,
    moves: Moves,
    findings: Vec<Finding>,
}

impl TopologySync {
    pub fn new(file: Option<TopologyFile>, files: SlurmFiles, wait_for_late_nodes: Duration) -> Self {
        let (conflicts, backoff) = Default::default();
        Self { file, files, conflicts, late: Batch::new(wait_for_late_nodes), backoff, failed: None }
    }

    /// Asks slurmctld how it is, and finishes what a crash may have left undone.
    pub async fn reach_slurm(&self, pass: &mut PassContext<'_>) -> Result<()> {
        if let Err(error) = pass.cluster.check().await {
            return Err(if self.restore(pass)? {
                error.context("the last good topology file is restored")
            } else {
                error
            });
        }
        pass.report.reached_slurm = true;
        if let Err(error) = hand_set::put_back(false, pass).await {
            pass.report.failures.push(error.context("cannot put back what was set before the last reconfigure"));
        }
        Ok(())
    }

    /// A file that Slurm never confirmed could keep it from starting, so it does not stay.
    fn restore(&self, pass: &PassContext) -> Result<bool> {
        self.file.as_ref().filter(|_| !pass.dry_run).map_or(Ok(false), |file| file.restore(pass.store))
    }

    pub async fn sync(&mut self, desired: &DesiredState, pass: &mut PassContext<'_>) -> Result<()> {
        let mut survey = self.survey(desired, pass).await?;
        let misplaced = survey.gap.misplaced(pass);
        if !misplaced.is_empty() {
            // Someone may have given them a `Topology=` since they were read.
            pass.cluster.read(&misplaced).await?;
            survey = self.survey(desired, pass).await?;
        }
        self.describe(&survey.gap, pass);
        let wanted = survey.gap.parts.iter().map(|part| &part.wanted);
        pass.report.findings.extend(unlisted(wanted.clone(), pass).into_iter().chain(unknown(wanted, pass)));
        let outcome = self.close(survey, desired, pass).await;
        let is_explained = outcome.is_err() || !pass.report.is_complete() || pass.dry_run;
        if pass.report.loading == Some(Loading::No) && !is_explained {
            pass.report.findings.push(Finding::error("not-loaded", "Slurm's topology is not the ledger's"));
        }
        outcome
    }

    fn describe(&self, gap: &Gap, pass: &mut PassContext) {
        (pass.report.written, pass.report.loading) =
            (self.file.as_ref().map(|_| gap.text.is_none()), Some(gap.loading(pass)));
    }

    async fn survey(&self, desired: &DesiredState, pass: &mut PassContext<'_>) -> Result<Survey> {
        let controller = pass.cluster.controller().await?;
        let file = self.files.slurm_conf(self.file.as_ref(), desired, &controller)?;
        let site = Site { file, partitions: pass.cluster.slurm.partitions().await?, controller };
        let mut wanted = Vec::new();
        for own in &desired.topologies {
            let output = match (&self.file, &desired.published) {
                (Some(file), _) => file.read(&own.name, own.topology.plugin)?,
                (None, published) => {
                    published.as_ref().ok_or_else(|| anyhow!("there is no topology file"))?.output.clone()
                }
            };
            effective::observe(&output, self.readable(desired), pass).await?;
            wanted.push((output, own.topology.clone()));
        }
        let (texts, mut findings) = (site.overrides(pass), Vec::new());
        let overrides: Vec<_> = texts.iter().flat_map(|(node, value)| Override::parse(node, value)).collect();
        for (output, topology) in wanted.iter_mut().filter(|_| self.file.is_some()) {
            findings.extend(keep_pinned(topology, output.dialect.slurm_name(), &overrides));
        }
        let mut after = None::<String>;
        for (output, topology) in &wanted {
            after =
                after.clone().map_or(output.clone(), |text| output.holding(Some(text))).text_for(topology)?.or(after);
        }
        for (output, topology) in &wanted {
            let with_others =
                after.clone().filter(|_| wanted.len() > 1 && output.exists).map(|text| output.holding(Some(text)));
            findings.extend(site.check(with_others.as_ref().unwrap_or(output), topology, &overrides, pass));
        }
        let gap = Gap::measure(wanted, pass).await?;
        findings.extend(self.objection(&gap, &site));
        let moves = if gap.lacks_lines() { Moves::default() } else { Moves::plan(&gap, pass).await? };
        Ok(Survey { site, gap, moves, findings })
    }

    /// When the output's text came within slurmctld's reach.
    fn readable(&self, desired: &DesiredState) -> Option<SystemTime> {
        let published = || desired.published.as_ref()?.time.checked_add(self.files.reload_delay);
        self.file.as_ref().map_or_else(published, |file| changed(&file.0))
    }

    /// Why the file must not be written.
    fn objection(&self, gap: &Gap, site: &Site) -> Option<Finding> {
        let (file, text) = self.file.as_ref().zip(gap.text.as_ref())?;
        let name = file.0.display();
        let (code, message, help) = if is_not_read(file, &site.controller) {
            ("not-read", format!("slurmctld does not read `{name}`"), "it reads the topology beside its `slurm.conf`")
        } else if site.controllers() > 1 && !self.files.reaches_backups && !file.is_on_shared_disk() {
            let help =
                "keep it on a disk that they share, or give `--file-reaches-backups` if something copies it to them";
            (
                "backup-controller",
                format!("`{name}` is on a local disk, so a backup slurmctld would keep the old one"),
                help,
            )
        } else if self.conflicts.wait("", text).is_some() {
            let help = "Berth is backing off; stop the other writer, such as configuration management";
            ("topology-contested", format!("another writer keeps undoing `{name}`"), help)
        } else {
            return None;
        };
        Some(Finding::error(code, message).with_help(help))
    }

    async fn close(&mut self, mut survey: Survey, desired: &DesiredState, pass: &mut PassContext<'_>) -> Result<()> {
        let Survey { gap, moves, findings, .. } = &mut survey;
        // The planner has reported a file that is not to be taken over.
        let is_anothers = gap.parts.iter().zip(&desired.topologies).any(|(Part { output, wanted, .. }, own)| {
            let is_foreign = self.file.is_some() && matches!(output.author(), Author::Other | Author::EditedSince);
            is_foreign && output.topology().ok().flatten() != Some(wanted) && own.replaces != Some(output.checksum())
        });
        let is_blocked = is_anothers || findings.iter().any(is_error);
        pass.report.findings.append(findings);
        let mut approved = Vec::new();
        if is_blocked || (desired.is_followed && !allows(hold_live_nodes(gap, pass).await?, None, &mut approved, pass))
        {
            return Ok(());
        }
        let is_late_due = self.late.is_due(&moves.late);
        if !gap.lacks_lines() && moves.need_reconfigure.is_empty() && !is_late_due {
            self.change_members(gap, moves, pass).await?;
        } else if self.file.is_none() && self.readable(desired).is_some_and(|time| time > SystemTime::now()) {
            pass.report
                .findings
                .push(Finding::error("reload-delayed", "waiting for the new topology to reach slurmctld's files"));
            return Ok(());
        } else {
            let (hold, remedies) = hold_reconfigure(&survey.site, &survey.gap, pass).await?;
            if !allows(hold, Some(&remedies), &mut approved, pass) {
                return self.change_members_meanwhile(survey.gap, desired, pass).await;
            }
            self.reload(desired, &survey.gap, pass).await?;
        }
        pass.store.update(|state| state.approvals += approved.len() as u64)
    }

    /// Writes the file, whose lines Slurm has already, and moves the nodes that can be moved.
    async fn change_members(&mut self, gap: &Gap, moves: &Moves, pass: &mut PassContext<'_>) -> Result<()> {
        self.write(gap, false, pass)?;
        pass.store.update(|state| state.unconfirmed = None)?;
        pass.report.findings.extend(moves.overridden_finding(pass));
        if !moves.late.is_empty() {
            let nodes = some_nodes(moves.late.iter().map(String::as_str));
            let message =
                format!("{nodes} registered after Slurm read the topology, and will join at the next reconfigure");
            pass.report.findings.push(Finding::error("late-nodes", message));
        }
        let occasion = (&moves.live, pass.cluster.starts);
        if moves.live.is_empty() {
            return Ok(());
        }
        let nodes = some_nodes(moves.live.keys().map(String::as_str));
        ensure!(
            self.conflicts.wait("members", &occasion).is_none(),
            "another writer keeps undoing the `Topology=` of {nodes}"
        );
        self.conflicts.wrote("members", &occasion);
        moves.apply(pass).await?;
        if !pass.dry_run {
            pass.cluster.read(&moves.live.keys().cloned().collect()).await?;
            let wanted = gap.parts.iter().map(|part| (part.output.clone(), part.wanted.clone())).collect();
            pass.report.loading = Some(Gap::measure(wanted, pass).await?.loading(pass));
        }
        Ok(())
    }

    /// While a reconfigure is held, racks still come and go.
    async fn change_members_meanwhile(
        &mut self,
        mut gap: Gap,
        desired: &DesiredState,
        pass: &mut PassContext<'_>,
    ) -> Result<()> {
        if gap.lacks_lines() && self.restore(pass)? {
            gap = self.survey(desired, pass).await?.gap;
            self.describe(&gap, pass);
        }
        let (lacks_lines, written) = (gap.lacks_lines(), pass.report.written);
        let Some(interim) = gap.interim() else { return Ok(()) };
        let gap = Gap::measure(interim, pass).await?;
        if !gap.lacks_lines() {
            self.change_members(&gap, &Moves::plan(&gap, pass).await?, pass).await?;
        }
        (pass.report.loading, pass.report.written) =
            (Some(Loading::No), if lacks_lines { written } else { pass.report.written });
        Ok(())
    }

    fn write(&mut self, gap: &Gap, needs_confirmation: bool, pass: &mut PassContext) -> Result<()> {
        let Some(((file, text), first)) = self.file.as_ref().zip(gap.text.as_ref()).zip(gap.parts.first()) else {
            return Ok(());
        };
        if !pass.dry_run {
            let old: Vec<Output> = gap.parts.iter().map(|part| part.output.clone()).collect();
            file.replace(&old, text, needs_confirmation, pass.store)?;
            pass.report.written = Some(true);
        }
        if !needs_confirmation {
            self.conflicts.wrote("", text);
        }
        pass.report.edit = Some((first.output.current.clone(), text.clone()));
        for Part { output, wanted, .. } in &gap.parts {
            let before = output.topology().ok().flatten().cloned().unwrap_or_default();
            pass.report.member_changes.extend(before.member_changes(wanted));
        }
        Ok(())
    }
}
