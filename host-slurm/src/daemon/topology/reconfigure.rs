//! What a reconfigure would destroy, and making one that destroys nothing.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use berth_topology::{Shape, Topology, some_nodes};

use super::effective::effective;
use super::gap::Gap;
use super::moves::has_foreign_override;
use super::preflight::Site;
use super::{hand_set, late_nodes};
use crate::client::SUSPEND_EXCLUSIONS;
use crate::daemon::pass::PassContext;
use crate::daemon::state::Read;
use crate::slurm_conf::{Keeps, changed_gres, changed_job_defaults, changed_partitions};

/// A slurmctld in the foreground answers before it restarts, so the restart is looked for this often.
const RESTART_LOOKS: u32 = 10;
const RESTART_PAUSE: Duration = Duration::from_millis(200);

const PENDING_EDIT: &str =
    "`slurm.conf` has an edit that is not live yet: it would go live, and what was set on running nodes would be lost";
const KEEP_PARTITIONS: &str = "set `ReconfigFlags=KeepPartInfo` in `slurm.conf`";
const WRITE_PARTITIONS: &str = "make the partitions in `slurm.conf` the running ones";
const RECONFIGURE: &str = "take the edit back, or run `scontrol reconfigure` when it is ready";

/// Something that a reconfigure would undo or bring about, and what prevents that.
pub(super) struct Harm {
    pub effect: String,
    pub remedy: &'static str,
}

impl Site {
    /// Whether `slurm.conf` has been edited since slurmctld read it. None if that cannot be told.
    pub fn has_pending_edit(&self) -> Option<bool> {
        match (&self.controller.config, &self.file) {
            (Some(config), _) if config.hash.is_none() => Some(false),
            (Some(config), Some(file)) => Some(!file.is_live(config.hash?, &config.reconfig_flags)),
            (None, Some(file)) => {
                Some(file.changed?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs() > self.controller.started)
            }
            (_, None) => None,
        }
    }

    /// The new slurmctld goes by the file's flags.
    fn has_flag(&self, flag: &str) -> bool {
        let written = self.file.as_ref().map(|file| file.conf.get("reconfigflags").unwrap_or_default());
        let flags = written.or(self.controller.config.as_ref().map(|config| &*config.reconfig_flags));
        flags.unwrap_or_default().split(',').any(|own| own.eq_ignore_ascii_case(flag))
    }

    pub async fn harms(&self, gap: &Gap, pass: &mut PassContext<'_>) -> Result<Vec<Harm>> {
        let mut harms = Vec::new();
        let mut add = |effect: String, remedy| harms.push(Harm { effect, remedy });
        let keeps = [("KeepPartInfo", Keeps::Info), ("KeepPartState", Keeps::State)]
            .into_iter()
            .find(|(flag, _)| self.has_flag(flag));
        let keeps = keeps.map_or(Keeps::Nothing, |(_, keeps)| keeps);
        match self.has_pending_edit() {
            Some(false) => {}
            Some(true) => add(PENDING_EDIT.into(), RECONFIGURE),
            None => add(
                "Berth cannot tell whether `slurm.conf` has been edited".into(),
                "name slurmctld's file with `--slurm-conf`",
            ),
        }
        if let Some(file) = &self.file {
            let mut changes = changed_partitions(&self.partitions, file, &pass.cluster.nodes);
            changes.extend(changed_job_defaults(pass.cluster.slurm.job_defaults().await?, file));
            for (needs, effect) in changes.into_iter().filter(|it| it.0 > keeps) {
                add(effect, if needs == Keeps::Everything { WRITE_PARTITIONS } else { KEEP_PARTITIONS });
            }
            for (gres, nodes) in changed_gres(file, &pass.cluster.nodes) {
                add(
                    format!("{} would lose `Gres={gres}`, which `slurm.conf` lacks", some_nodes(nodes)),
                    "make the nodes' `Gres` in `slurm.conf` the running ones",
                );
            }
        } else if keeps < Keeps::Info {
            add(
                "without `slurm.conf`, Berth cannot tell whether the partitions differ from it".into(),
                KEEP_PARTITIONS,
            );
        }
        let exclusions = self.controller.config.iter().filter(|_| !self.has_flag("KeepPowerSaveSettings"));
        for (key, live) in exclusions.flat_map(|config| SUSPEND_EXCLUSIONS.iter().zip(&config.suspend_exclusions)) {
            let items = |list: &str| BTreeSet::from_iter(list.split_terminator(',').map(str::to_lowercase));
            let written = self.file.as_ref().and_then(|file| file.conf.get(&key.to_lowercase()));
            if items(live) != items(written.unwrap_or_default()) {
                add(
                    format!("`{key}={live}` is not in `slurm.conf`, and would go"),
                    "add `KeepPowerSaveSettings` to `ReconfigFlags`",
                );
            }
        }
        for name in edited_topologies(gap, pass).await? {
            add(format!("the topology `{name}` has an edit that is not live yet, and would go live"), RECONFIGURE);
        }
        Ok(harms)
    }
}

/// Other people's topologies that Slurm holds differently than the file does.
async fn edited_topologies(gap: &Gap, pass: &mut PassContext<'_>) -> Result<Vec<String>> {
    let (mut edited, Some(output)) = (Vec::new(), gap.parts.first().map(|part| &part.output)) else {
        return Ok(Vec::new());
    };
    for named in
        output.others().filter(|named| gap.parts.iter().all(|part| part.output.dialect.slurm_name() != named.name))
    {
        let Shape::Lines(written) = &named.shape else { continue };
        let Some(now) = effective(&named.name, written, output, pass).await? else { continue };
        let (nodes, state) = (&pass.cluster.nodes, pass.store.get());
        let is_placed_by_file =
            |name: &str| nodes.get(name).is_some_and(|node| !has_foreign_override(node, state) && !node.is_dynamic());
        // A node that has fallen out of every topology only comes back.
        let [homes, wanted] = [&now, written].map(Topology::homes);
        let has_moved = homes.iter().any(|(node, line)| is_placed_by_file(node) && wanted.get(node) != Some(line));
        edited.extend((has_moved || !now.has_the_lines_of(written)).then(|| named.name.clone()));
    }
    Ok(edited)
}

/// Reconfigures, and puts back what was set by hand. `text` is the topology file that Slurm then reads.
pub(super) async fn reconfigure(site: &Site, text: &str, pass: &mut PassContext<'_>) -> Result<()> {
    // With an edit going live, what differs from the file may be what the edit is meant to change.
    if site.has_pending_edit() != Some(true) {
        hand_set::note(site, pass).await?;
    }
    pass.report.reconfigured = true;
    pass.report.commands.push("scontrol reconfigure".into());
    if pass.dry_run {
        return hand_set::preview(pass).await;
    }
    let (before, registered) = (pass.cluster.controller().await?.started, late_nodes::dynamic_nodes(pass.cluster));
    if let Err(error) = pass.cluster.reconfigure().await {
        return Err(error.context("Slurm did not reconfigure, and its log says why"));
    }
    let silent = "slurmctld does not answer since the reconfigure";
    for _ in 0..RESTART_LOOKS {
        if pass.cluster.slurm.controller().await.context(silent)?.started != before {
            break;
        }
        tokio::time::sleep(RESTART_PAUSE).await;
    }
    let started = pass.cluster.check().await.context(silent)?.started;
    pass.store.update(|state| {
        state.read = Some(Read { started, text: Some(text.into()), ..Read::default() });
        state.dynamic_nodes = Some(registered);
    })?;
    hand_set::put_back(true, pass).await
}
