//! The topology file: replacing it so that there is always a way back.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use berth_engine::Digest;
use berth_engine::types::Finding;
use berth_input::Source;
use berth_layout::Output;
use berth_topology::Dialect;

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
        Ok(self.holding(self.text()?.unwrap_or_default()))
    }

    fn holding(&self, text: String) -> Output {
        Output::new(self.path.display().to_string(), &self.topology_name, text)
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

    /// Slurm ignores `topology.conf` where there is a `topology.yaml`, whichever of the two is ours.
    pub(super) fn shadow(&self) -> Option<Finding> {
        let [conf, yaml] = ["topology.conf", "topology.yaml"].map(|name| self.path.with_file_name(name));
        let is_foreign = || Source::read(&conf).is_ok_and(|conf| !Dialect::Conf.is_marked(&conf));
        let (message, help) = if self.path == conf && yaml.exists() {
            (
                format!("Slurm reads `{}` and ignores `topology.conf`", yaml.display()),
                "give that file as `--topology-file`, or remove it",
            )
        } else if self.path == yaml && !yaml.exists() && is_foreign() {
            (
                format!("a new `topology.yaml` would hide `{}`, which Berth did not write", conf.display()),
                "move that file aside, or give it as `--topology-file` with `--adopt`",
            )
        } else {
            return None;
        };
        Some(Finding::error("shadowed", message).with_help(help))
    }

    /// Notes what to go back to, unless the file is an earlier attempt, and then replaces it.
    pub(super) fn replace(&self, text: &str, store: &mut Store) -> Result<()> {
        let current = self.text()?;
        self.keep_if_foreign(current.as_deref().unwrap_or_default())?;
        store.update(|state| {
            let earlier = state.unconfirmed.take().filter(|earlier| earlier.is_attempt(current.as_deref()));
            let note = earlier.unwrap_or(Unconfirmed { last_good: current, attempts: BTreeSet::new() });
            state.unconfirmed.insert(note).attempts.insert(Digest::of(text.as_bytes()).to_string());
        })?;
        berth_files::replace(&self.path, text.as_bytes())
            .with_context(|| format!("cannot write `{}`", self.path.display()))
    }

    /// Someone's own topology has comments and names that no ledger holds. An earlier copy is never replaced.
    fn keep_if_foreign(&self, text: &str) -> Result<()> {
        let copy = self.companion("before-berth");
        if copy.exists() || !self.holding(text.into()).is_foreign() {
            return Ok(());
        }
        berth_files::replace(&copy, text.as_bytes()).with_context(|| format!("cannot write `{}`", copy.display()))
    }

    /// Puts the last good file back if an unconfirmed one is in its place, and says whether it did. Someone's repair is
    /// left alone. The note stays, since Slurm may have read either.
    pub(super) fn restore(&self, store: &Store) -> Result<bool> {
        let Some(note) = &store.get().unconfirmed else { return Ok(false) };
        let current = self.text()?;
        let restored = match &note.last_good {
            _ if current == note.last_good || !note.is_attempt(current.as_deref()) => return Ok(false),
            Some(text) => berth_files::replace(&self.path, text.as_bytes()),
            None => std::fs::remove_file(&self.path),
        };
        restored.map(|()| true).with_context(|| format!("cannot restore `{}`", self.path.display()))
    }
}
