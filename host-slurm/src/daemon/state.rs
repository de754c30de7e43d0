//! What the daemon must still know after a crash, besides the ledger.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use berth_engine::Digest;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct State {
    version: u32,
    /// Set before the topology file is replaced, and cleared once Slurm has taken the new one.
    pub unconfirmed: Option<Unconfirmed>,
    /// The dynamic nodes that have been registered ever since Slurm last read the topology.
    pub dynamic_nodes: Option<BTreeSet<String>>,
    /// Whether the inventory's writer ends it with a line break.
    pub inventory_ends_in_newline: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Unconfirmed {
    /// The file to go back to. None if there was no file.
    pub last_good: Option<String>,
    /// The digests of what has been written in its place.
    pub attempts: BTreeSet<String>,
}

impl Unconfirmed {
    pub fn is_attempt(&self, text: Option<&str>) -> bool {
        text.is_some_and(|text| self.attempts.contains(&Digest::of(text.as_bytes()).to_string()))
    }
}

/// The state, and the file that keeps it if there is one.
pub(super) struct Store {
    path: Option<PathBuf>,
    state: State,
}

impl Store {
    /// With `read_only`, changes stay in memory.
    pub fn open(path: Option<PathBuf>, read_only: bool) -> Result<Self> {
        let mut state = State { version: VERSION, ..State::default() };
        if let Some(path) = &path {
            let unreadable = || format!("cannot read the daemon's state `{}`", path.display());
            match std::fs::read(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                read => state = serde_json::from_slice(&read.with_context(unreadable)?).with_context(unreadable)?,
            }
            ensure!(state.version == VERSION, "`{}` was not written by this release of Berth", path.display());
        }
        Ok(Self { path: path.filter(|_| !read_only), state })
    }

    pub fn get(&self) -> &State {
        &self.state
    }

    /// Writes only a real change, and keeps none that could not be written.
    pub fn update(&mut self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state.clone();
        change(&mut state);
        if let Some(path) = self.path.as_ref().filter(|_| state != self.state) {
            berth_files::replace(path, &serde_json::to_vec(&state)?)
                .with_context(|| format!("cannot save the daemon's state `{}`", path.display()))?;
        }
        self.state = state;
        Ok(())
    }
}
