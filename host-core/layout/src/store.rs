//! Where a ledger is kept, and the file that is one such place.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use berth_engine::topology::Ledger;
use berth_engine::types::Finding;
use berth_input::report::Problem;

use crate::stored::Stored;

const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const EDIT_ATTEMPTS: usize = 5;

/// A ledger that may be written: a file under its lock, or a ConfigMap by compare-and-swap.
#[expect(async_fn_in_trait, reason = "callers know the type, and so whether its futures can be sent")]
pub trait LedgerStore {
    /// None if there is no ledger yet.
    async fn load(&mut self) -> anyhow::Result<Option<Stored>>;

    /// False if another writer has come since the last load.
    async fn save(&mut self, stored: &Stored) -> anyhow::Result<bool>;

    /// The message for a ledger that does not exist.
    fn absence(&self) -> String;

    /// Makes an operator's change, which says what it did.
    async fn edit(
        &mut self,
        by: &str,
        change: impl Fn(&mut Ledger) -> Result<Finding, Problem>,
    ) -> anyhow::Result<Finding> {
        for _ in 0..EDIT_ATTEMPTS {
            let stored = self.load().await?.with_context(|| self.absence())?;
            let mut ledger = stored.ledger.clone();
            let done = change(&mut ledger)?;
            match Stored::next(Some(&stored), &ledger, stored.choices.clone(), by, vec![done.message.clone()]) {
                Some(next) if !self.save(&next).await? => {}
                _ => return Ok(done),
            }
        }
        bail!("the ledger keeps changing; try again")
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
        let (lock, start) = (berth_files::open_or_create(lock_path.as_ref()).with_context(failed)?, Instant::now());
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
}

impl LedgerStore for LedgerFile {
    async fn load(&mut self) -> anyhow::Result<Option<Stored>> {
        Self::read(&self.path)
    }

    async fn save(&mut self, stored: &Stored) -> anyhow::Result<bool> {
        let failed = || format!("cannot write the ledger `{}`", self.path.display());
        berth_files::replace(&self.path, &stored.encode()).with_context(failed).map(|()| true)
    }

    fn absence(&self) -> String {
        format!("there is no ledger `{}`", self.path.display())
    }
}
