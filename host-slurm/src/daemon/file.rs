//! The topology file: replacing it so that there is always a way back.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use berth_engine::types::Finding;
use berth_host_core::files;
use berth_host_core::topology::Output;

use super::state::{Store, Unconfirmed};

/// `topology.conf` or `topology.yaml`.
#[derive(Clone)]
pub struct TopologyFile {
    /// Absolute, since the ledger remembers the file by it.
    pub path: PathBuf,
    /// Which of a YAML file's topologies is Berth's.
    pub topology_name: String,
}

impl TopologyFile {
    /// A file of the daemon's own, named after this one.
    pub(super) fn companion(&self, suffix: &str) -> PathBuf {
        self.path.with_added_extension(suffix)
    }

    pub(super) fn read(&self) -> Result<Output> {
        Ok(Output::new(self.path.display().to_string(), &self.topology_name, self.text()?.unwrap_or_default()))
    }

    fn text(&self) -> Result<Option<String>> {
        match std::fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read `{}`", self.path.display())),
        }
    }

    pub(super) fn modified(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|file| file.modified()).ok()
    }

    pub(super) fn shadow(&self) -> Option<Finding> {
        let yaml = self.path.with_file_name("topology.yaml");
        (self.path.ends_with("topology.conf") && yaml.exists()).then(|| {
            Finding::error("shadowed", format!("Slurm reads `{}` and ignores `topology.conf`", yaml.display()))
                .with_help("give that file as `--topology-file`, or remove it")
        })
    }

    /// Notes what to go back to, unless an earlier attempt has, and then replaces the file.
    pub(super) fn replace(&self, text: &str, store: &mut Store) -> Result<()> {
        let last_good = self.text()?;
        store.update(|state| _ = state.unconfirmed.get_or_insert(Unconfirmed { last_good }))?;
        files::replace(&self.path, text.as_bytes()).with_context(|| format!("cannot write `{}`", self.path.display()))
    }

    /// Puts the last good file back if an unconfirmed one is in its place, and says whether it did. The note stays,
    /// since Slurm may have read either.
    pub(super) fn restore(&self, store: &Store) -> Result<bool> {
        let Some(Unconfirmed { last_good }) = &store.get().unconfirmed else { return Ok(false) };
        let restored = match last_good {
            _ if self.text()? == *last_good => return Ok(false),
            Some(text) => files::replace(&self.path, text.as_bytes()),
            None => std::fs::remove_file(&self.path),
        };
        restored.map(|()| true).with_context(|| format!("cannot restore `{}`", self.path.display()))
    }
}
