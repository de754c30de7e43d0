//! A change that takes a reconfigure, and the way back if that fails.

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use berth_topology::Topology;

use super::{Survey, TopologySync};
use crate::daemon::desired::DesiredState;
use crate::daemon::pass::PassContext;
use crate::daemon::report::{Loading, is_error};
use crate::daemon::topology::gap::Gap;
use crate::daemon::topology::hand_set;
use crate::daemon::topology::preflight::Site;
use crate::daemon::topology::reconfigure::reconfigure;

/// Each reconfigure stops slurmctld for a moment, so failed ones are retried this much more slowly than reads.
const BACKOFF_STRETCH: u32 = 10;

pub(super) struct Failed {
    wanted: Vec<Topology>,
    cause: String,
    retry: Instant,
}

impl TopologySync {
    /// Writes the file and reconfigures. If that fails, both the file and Slurm go back to what they had.
    pub(super) async fn reload(&mut self, desired: &DesiredState, gap: &Gap, pass: &mut PassContext<'_>) -> Result<()> {
        let wanted: Vec<_> = gap.parts.iter().map(|part| part.wanted.clone()).collect();
        if let Some(failed) = self.failed.as_ref().filter(|failed| failed.wanted == wanted) {
            ensure!(failed.retry <= Instant::now(), "{}", failed.cause);
        }
        // Overrides, features and dynamic nodes may have come since the last read.
        pass.cluster.survey().await?;
        let Survey { site, gap, findings, .. } = self.survey(desired, pass).await?;
        if let Some(error) = findings.into_iter().find(is_error) {
            pass.report.findings.push(error);
            return Ok(());
        }
        let Err(mut error) = self.write_and_reconfigure(&site, &gap, desired, pass).await else {
            gap.text.iter().for_each(|text| self.conflicts.wrote("", text));
            self.backoff.succeeded();
            self.late.served();
            self.failed = None;
            return Ok(());
        };
        match self.go_back(&site, &gap, pass).await {
            Ok(false) => {}
            Ok(true) => error = anyhow!("{error:#}; the last good file is restored"),
            Err(also) => error = anyhow!("{error:#}; {also:#}"),
        }
        let retry = Instant::now() + self.backoff.failed() * BACKOFF_STRETCH;
        self.failed = Some(Failed { wanted, cause: format!("{error:#}"), retry });
        Err(error)
    }

    async fn write_and_reconfigure(
        &mut self,
        site: &Site,
        gap: &Gap,
        desired: &DesiredState,
        pass: &mut PassContext<'_>,
    ) -> Result<()> {
        self.write(gap, true, pass)?;
        let text = gap.text.as_ref().or(gap.parts.first().map(|part| &part.output.current.text));
        reconfigure(site, text.map_or("", String::as_str), pass).await?;
        if pass.dry_run {
            return Ok(());
        }
        let Survey { gap, moves, .. } = self.survey(desired, pass).await?;
        ensure!(
            !gap.lacks_lines() && moves.live.is_empty() && moves.need_reconfigure.is_empty(),
            "Slurm reconfigured but shows another topology, so it may read another file"
        );
        self.describe(&gap, pass);
        pass.report.findings.extend(moves.overridden_finding(pass));
        pass.store.update(|state| state.unconfirmed = None)
    }

    /// Says whether the file was restored.
    async fn go_back(&self, site: &Site, gap: &Gap, pass: &mut PassContext<'_>) -> Result<bool> {
        if !self.restore(pass)? {
            return Ok(false);
        }
        (pass.report.written, pass.report.loading) = (Some(false), Some(Loading::No));
        pass.report.member_changes.clear();
        let has_read_it = pass.cluster.check().await.is_ok_and(|now| now.started != site.controller.started);
        if let Some(before) = gap.parts.first().map(|part| &part.output).filter(|before| has_read_it && before.exists) {
            hand_set::put_back(false, pass).await?;
            reconfigure(site, &before.current.text, pass).await?;
        }
        Ok(true)
    }
}
