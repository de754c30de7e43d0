//! The files through which a command finds a running daemon, reads its status and hands it a token.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::report::Report;

const POLL: Duration = Duration::from_millis(50);
/// Another command may be looking whether the lock is held.
const LOCK_ATTEMPTS: usize = 10;

/// What the names of a daemon's own files begin with: the topology file's path, if it has one.
#[derive(Clone)]
pub struct Control(pub PathBuf);

/// The outcome of a running daemon's last pass.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub text: String,
    pub is_complete: bool,
    /// Those of the changes that it holds.
    pub tokens: Vec<String>,
}

impl Control {
    pub(super) fn path(&self, kind: &str) -> PathBuf {
        self.0.with_added_extension(format!("berth-{kind}"))
    }

    /// Keeps out a second daemon until the file is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.path("lock");
        let failed = || format!("cannot lock `{}`", path.display());
        let file = berth_files::open_or_create(&path).with_context(failed)?;
        for _ in 0..LOCK_ATTEMPTS {
            match file.try_lock() {
                Ok(()) => {
                    fs::remove_file(self.path("status")).ok();
                    return Ok(file);
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
                Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
            }
        }
        bail!("another `berth slurm` is running, and holds `{}`; `--status` and `--allow` reach it", path.display())
    }

    fn is_locked(&self) -> bool {
        File::open(self.path("lock")).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Writes only a status that differs from the `last`. A stale one must not outlive a full disk.
    pub(super) fn publish(&self, report: &Report, last: &mut Status) {
        let status =
            Status { text: report.status(false), is_complete: report.is_complete(), tokens: report.tokens.clone() };
        if status != *last {
            match berth_files::replace(&self.path("status"), &serde_json::to_vec(&status).unwrap_or_default()) {
                Ok(()) => *last = status,
                Err(_) => (*last, _) = (Status::default(), fs::remove_file(self.path("status"))),
            }
        }
    }

    /// The token that a command has left, if any.
    pub(super) fn take_token(&self) -> Option<String> {
        let token = fs::read_to_string(self.path("allow")).ok()?;
        fs::remove_file(self.path("allow")).ok();
        Some(token.trim().into())
    }

    /// The status of the daemon that is running, once `is_ready` accepts it. None if no daemon runs.
    pub fn status(&self, patience: Duration, is_ready: impl Fn(&Status) -> bool) -> Result<Option<Status>> {
        let start = Instant::now();
        while self.is_locked() {
            let status = fs::read(self.path("status")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            match status.filter(&is_ready) {
                Some(status) => return Ok(Some(status)),
                None if start.elapsed() > patience => bail!("the running `berth slurm` has not answered; see its log"),
                None => std::thread::sleep(POLL),
            }
        }
        Ok(None)
    }

    /// Hands a token to the daemon, and waits until that no longer holds the change.
    pub fn allow(&self, token: &str, patience: Duration) -> Result<Option<Status>> {
        let path = self.path("allow");
        berth_files::replace(&path, token.as_bytes()).with_context(|| format!("cannot write `{}`", path.display()))?;
        self.status(patience, |status| status.tokens.iter().all(|held| held != token))
    }
}
