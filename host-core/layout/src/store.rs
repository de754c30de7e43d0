//! The ledger as stored data: its format, its file and the file's lock.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use berth_engine::topology::Ledger;
use berth_engine::types::Finding;
use serde::{Deserialize, Serialize};

use berth_checks::topology::flaws;
use berth_input::report::Problem;

const VERSION: u32 = 1;
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// A ledger with what the hosts add to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    version: u32,
    /// Counts the saves, so that an operator's approval is good for one state only.
    pub revision: u64,
    /// What Berth has taken over, by [`super::Output::id`].
    pub outputs: BTreeSet<String>,
    pub ledger: Ledger,
}

impl Stored {
    /// What to store after `before` for this ledger and output. None if `before` has both already.
    pub fn next(before: Option<&Self>, ledger: &Ledger, output: Option<&str>) -> Option<Self> {
        let mut outputs = before.map(|before| before.outputs.clone()).unwrap_or_default();
        let is_new_output = output.is_some_and(|output| outputs.insert(output.into()));
        if !is_new_output && before.is_some_and(|before| before.ledger == *ledger) {
            return None;
        }
        let revision = before.map_or(1, |before| before.revision.saturating_add(1));
        Some(Self { version: VERSION, revision, outputs, ledger: ledger.clone() })
    }

    pub fn encode(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).unwrap_or_default() + "\n").into()
    }

    /// `name` says where the bytes are from.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let Versioned { version } = serde_json::from_slice(bytes).map_err(|error| Self::damaged(name, error))?;
        if version > VERSION.into() {
            let message = format!("the ledger `{name}` has format version {version}, and this release reads {VERSION}");
            return Err(Finding::error("newer-ledger", message).with_help("use the release that wrote it").into());
        }
        let stored: Self = serde_json::from_slice(bytes).map_err(|error| Self::damaged(name, error))?;
        match flaws(&stored.ledger).first() {
            Some(flaw) => Err(Self::damaged(name, &flaw.message)),
            None => Ok(stored),
        }
    }

    pub fn damaged(name: &str, cause: impl std::fmt::Display) -> Problem {
        let finding = Finding::error("damaged-ledger", format!("the ledger `{name}` is damaged: {cause}"));
        finding.with_help("restore a copy, or move it aside and run `berth ledger rebuild`").into()
    }
}

/// The right to write a ledger's file, until this is dropped.
pub struct LedgerFile {
    path: PathBuf,
    _lock: File,
}

impl LedgerFile {
    /// Waits a little for another writer. The lock is on a file of its own, since each save replaces the ledger's.
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let mut lock_path = fs::canonicalize(path).unwrap_or_else(|_| path.into()).into_os_string();
        lock_path.push(".lock");
        let failed = || format!("cannot lock the ledger `{}`", path.display());
        // Reading is enough for a lock, and works on a file that another user made.
        let lock = File::options()
            .create(true)
            .append(true)
            .open(&lock_path)
            .or_else(|error| File::open(&lock_path).map_err(|_| error));
        let (lock, start) = (lock.with_context(failed)?, Instant::now());
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { path: path.into(), _lock: lock }),
                Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
                Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_PATIENCE => {
                    bail!("{}: another process is writing it", failed());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    /// Reads a ledger, which needs no lock. None if there is no file.
    pub fn read(path: &Path) -> anyhow::Result<Option<Stored>> {
        match fs::read(path) {
            Ok(bytes) => Ok(Some(Stored::decode(&path.display().to_string(), &bytes)?)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read the ledger `{}`", path.display())),
        }
    }

    pub fn load(&self) -> anyhow::Result<Option<Stored>> {
        Self::read(&self.path)
    }

    pub fn save(&self, stored: &Stored) -> anyhow::Result<()> {
        let failed = || format!("cannot write the ledger `{}`", self.path.display());
        berth_files::replace(&self.path, &stored.encode()).with_context(failed)
    }
}
