//! Finding the `slurm.conf` that slurmctld reads.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use berth_topology::Folder;

use crate::client::Controller;
use crate::daemon::desired::DesiredState;
use crate::daemon::file::{TopologyFile, changed};
use crate::slurm_conf::SlurmConf;

const NAME: &str = "slurm.conf";

/// What the operator says of slurmctld's files.
pub struct SlurmFiles {
    pub slurm_conf: Option<PathBuf>,
    /// Whether every backup slurmctld gets the topology file, although it is on a local disk.
    pub reaches_backups: bool,
    /// How long a changed ConfigMap takes to reach slurmctld.
    pub reload_delay: Duration,
}

impl SlurmFiles {
    /// The one that is named, or else Slinky's, or the one beside the topology file, or where slurmctld says.
    pub(super) fn slurm_conf(
        &self,
        file: Option<&TopologyFile>,
        desired: &DesiredState,
        controller: &Controller,
    ) -> Result<Option<SlurmConf>> {
        if let Some(path) = &self.slurm_conf {
            return read(path)?.with_context(|| format!("there is no `{}`", path.display())).map(Some);
        }
        if let Some(published) = &desired.published {
            let conf = published.files.as_ref().map(|files| files.read_conf(NAME)).transpose()?.flatten();
            return Ok(conf.map(|conf| SlurmConf { conf, changed: None }));
        }
        let beside = file.map(|file| file.0.with_file_name(NAME));
        let paths = beside.into_iter().chain(controller.config.as_ref().map(|config| config.path.clone().into()));
        paths.into_iter().find(|path| path.is_file()).map_or(Ok(None), |path| read(&path))
    }
}

fn read(path: &Path) -> Result<Option<SlurmConf>> {
    let folder = Folder::Disk(path.with_file_name(""));
    let conf = folder.read_conf(&path.file_name().unwrap_or_default().to_string_lossy())?;
    Ok(conf.map(|conf| {
        let included = conf.included.iter().filter_map(|name| folder.path(name));
        SlurmConf { changed: included.chain([path.into()]).filter_map(|path| changed(&path)).max(), conf }
    }))
}

/// Whether slurmctld, if it is on this host, finds another file than this one, or none.
pub(super) fn is_not_read(file: &TopologyFile, controller: &Controller) -> bool {
    let Some(slurm_conf) = controller.config.as_ref().map(|config| Path::new(&config.path)).filter(|it| it.is_file())
    else {
        return false;
    };
    let is_beside = file.0.with_file_name(NAME).exists();
    let mut entries = std::fs::read_dir(slurm_conf.with_file_name(".")).into_iter().flatten().flatten();
    // An entry may be a link to the file, or include it.
    let name = file.0.file_name().unwrap_or_default().to_string_lossy();
    let leads_to_it = |entry: std::fs::DirEntry| {
        let names_it = |text: String| text.contains(&*file.0.to_string_lossy());
        entry.file_name().to_string_lossy().starts_with("topology.")
            && (entry.path().read_link().is_ok_and(|to| to.ends_with(&*name))
                || std::fs::read_to_string(entry.path()).is_ok_and(names_it))
    };
    !is_beside && !entries.any(leads_to_it)
}
