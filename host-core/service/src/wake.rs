//! Telling a loop that its input has changed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::Notify;

use super::locked;

pub type Fingerprint = Option<(u64, u64, i64, i64)>;

pub const FILE_POLL: Duration = Duration::from_millis(200);

/// Wakes one loop. Any number of calls of [`Wake::ring`] while the loop is busy count as one.
#[derive(Clone, Debug, Default)]
pub struct Wake {
    notify: Arc<Notify>,
    loading: Arc<()>,
}

/// Held by an input of a loop until it is complete.
#[derive(Debug)]
pub struct Loading {
    _count: Weak<()>,
}

impl Wake {
    pub fn ring(&self) {
        self.notify.notify_one();
    }

    pub async fn rung(&self) {
        self.notify.notified().await;
    }

    pub fn loading(&self) -> Loading {
        Loading { _count: Arc::downgrade(&self.loading) }
    }

    pub(super) fn is_loading(&self) -> bool {
        Arc::weak_count(&self.loading) > 0
    }

    /// Rings whenever the file at `path` is changed, replaced, made or removed, for as long as this value exists.
    ///
    /// It polls. Inotify is silent on NFS, where Slurm's files often are, and about the target of a flipped symlink.
    pub fn watch_file(&self, path: impl Into<PathBuf>) {
        let (notify, path) = (Arc::downgrade(&self.notify), path.into());
        let mut seen = fingerprint(&path);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(FILE_POLL).await;
                let Some(notify) = notify.upgrade() else { return };
                let now = fingerprint(&path);
                if std::mem::replace(&mut seen, now) != now {
                    notify.notify_one();
                }
            }
        });
    }
}

/// Changes whenever the file that the path leads to does.
pub fn fingerprint(path: &Path) -> Fingerprint {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// The loops that want to hear of one thing's changes.
#[derive(Debug, Default)]
pub struct Subscribers(Mutex<Vec<Weak<Notify>>>);

impl Subscribers {
    pub fn add(&self, wake: &Wake) {
        locked(&self.0).push(Arc::downgrade(&wake.notify));
    }

    pub fn ring(&self) {
        locked(&self.0).retain(|notify| notify.upgrade().inspect(|notify| notify.notify_one()).is_some());
    }
}
