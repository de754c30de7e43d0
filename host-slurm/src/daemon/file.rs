//! The topology file: replacing it so that there is always a way back.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use berth_engine::Digest;
use berth_topology::{Author, Output, Plugin};

use super::state::{Store, Unconfirmed};

/// The file systems that several hosts can mount: NFS, Lustre, GPFS, Ceph, CIFS, SMB2, FUSE, BeeGFS, GFS2, OCFS2, Weka
/// and PanFS.
const SHARED_FILE_SYSTEMS: [u32; 12] = [
    0x6969,
    0x0bd0_0bd0,
    0x4750_4653,
    0x00c3_6400,
    0xff53_4d42,
    0xfe53_4d42,
    0x6573_5546,
    0x1983_0326,
    0x0116_1970,
    0x7461_636f,
    0x1803_1977,
    0xaad7_aaea,
];

/// `topology.conf` or `topology.yaml`, by its absolute path, since the ledger remembers the file by that.
#[derive(Clone)]
pub(super) struct TopologyFile(pub PathBuf);

/// When a file last changed in any way. `mv` and `cp -p` keep the time of its contents.
pub(super) fn changed(path: &Path) -> Option<SystemTime> {
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(path.metadata().ok()?.ctime().unsigned_abs()))
}

impl TopologyFile {
    pub fn read(&self, name: &str, plugin: Plugin) -> Result<Output> {
        Ok(Output::read(&self.0, (name, plugin))?)
    }

    fn text(&self) -> Result<Option<String>> {
        let output = self.read("", Plugin::Block)?;
        Ok(output.exists.then(|| output.current.text.clone()))
    }

    pub fn is_on_shared_disk(&self) -> bool {
        let disk = rustix::fs::statfs(&self.0).or_else(|_| rustix::fs::statfs(self.0.with_file_name(".")));
        disk.is_ok_and(|disk| SHARED_FILE_SYSTEMS.contains(&(disk.f_type as u32)))
    }

    /// Keeps a copy, and replaces the file. `needs_confirmation` says that Slurm might refuse the new one.
    pub fn replace(&self, old: &[Output], text: &str, needs_confirmation: bool, store: &mut Store) -> Result<()> {
        let current = self.text()?;
        let is_unchanged = old.iter().all(|old| current.as_ref() == old.exists.then_some(&old.current.text));
        anyhow::ensure!(is_unchanged, "someone else has just changed `{}`", self.0.display());
        if current.is_some() {
            self.keep_copy(old.iter().any(|old| old.author() != Author::Berth || !old.is_as_berth_wrote_it()))?;
        }
        store.update(|state| {
            let earlier = state.unconfirmed.take().filter(|earlier| earlier.is_attempt(current.as_deref()));
            let mut note = earlier.unwrap_or(Unconfirmed { last_good: current, attempts: BTreeSet::new() });
            note.attempts.insert(Digest::of(text.as_bytes()).to_string());
            state.unconfirmed = needs_confirmation.then_some(note);
        })?;
        write(&self.0, text.as_bytes())
    }

    /// What a person wrote is kept for good, and Berth's own text until the next write.
    fn keep_copy(&self, is_someones: bool) -> Result<()> {
        let bytes = std::fs::read(&self.0).with_context(|| format!("cannot read `{}`", self.0.display()))?;
        if !is_someones {
            return write(&self.0.with_added_extension("berth-previous"), &bytes);
        }
        let suffixes = ["before-berth".into()].into_iter().chain((2..).map(|number| format!("before-berth.{number}")));
        let mut copies = suffixes.map(|suffix| self.0.with_added_extension(suffix));
        let copy = copies.find(|copy| !copy.exists() || std::fs::read(copy).is_ok_and(|kept| kept == bytes));
        write(&copy.unwrap_or_default(), &bytes)
    }

    /// Puts the last good file back if an unconfirmed one is in its place, and says whether it did. Someone's repair is
    /// left alone. The note stays, since Slurm may have read either.
    pub fn restore(&self, store: &Store) -> Result<bool> {
        let Some(note) = &store.get().unconfirmed else { return Ok(false) };
        let current = self.text()?;
        let restored = match &note.last_good {
            _ if current == note.last_good || !note.is_attempt(current.as_deref()) => return Ok(false),
            Some(text) => berth_files::replace(&self.0, text.as_bytes()),
            None => std::fs::remove_file(&self.0),
        };
        restored.map(|()| true).with_context(|| format!("cannot restore `{}`", self.0.display()))
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    berth_files::replace(path, bytes).with_context(|| format!("cannot write `{}`", path.display()))
}
