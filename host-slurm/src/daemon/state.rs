//! What the daemon must still know after a crash, besides the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use berth_engine::Digest;
use serde::{Deserialize, Serialize};

use crate::setting::Setting;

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
    /// The `Topology=` that Berth has given each node. Any other is someone else's.
    pub overrides: BTreeMap<String, String>,
    /// Those that it was about to give, if it crashed meanwhile.
    pub pending: BTreeMap<String, String>,
    /// What slurmctld has read. Over slurmrestd it cannot be asked.
    pub read: Option<Read>,
    /// Set before a reconfigure, and cleared once all of it is put back.
    pub hand_set: Option<HandSet>,
    /// The checksum of someone else's topology that a followed layout may replace.
    pub adopted: Option<String>,
    /// A hostlist of the nodes for which the inventory has declared features.
    pub with_features: String,
    /// Whether a policy has given features to nodes that declare none.
    pub owns_undeclared: bool,
    /// Counts the held changes that went ahead, so that a token is good once.
    pub approvals: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Read {
    /// When slurmctld started.
    pub started: u64,
    /// The topology file as it was then, if that is known.
    pub text: Option<String>,
    /// The dynamic nodes that it had when it was last seen. The next slurmctld finds them in its state.
    pub registered: BTreeSet<String>,
    /// The nodes that have had a `Topology=` since. Without one, such a node is in no topology.
    pub overridden: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HandSet {
    /// When the slurmctld that had these started.
    pub started: u64,
    pub values: Vec<HandSetValue>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HandSetValue {
    /// A hostlist.
    pub nodes: String,
    pub setting: Setting,
    /// What a reconfigure makes of it, if that is known.
    pub reset: Option<Setting>,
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

/// The state, and the file that keeps it.
pub(super) struct Store {
    /// None where changes stay in memory.
    path: Option<PathBuf>,
    state: State,
}

impl Store {
    pub fn open(path: PathBuf, read_only: bool) -> Result<Self> {
        let unreadable = || format!("cannot read the daemon's state `{}`", path.display());
        let state: State = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => State { version: VERSION, ..State::default() },
            read => serde_json::from_slice(&read.with_context(unreadable)?).with_context(unreadable)?,
        };
        ensure!(state.version == VERSION, "`{}` was not written by this release of Berth", path.display());
        Ok(Self { path: (!read_only).then_some(path), state })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_whole() {
        let path = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/tests/frozen/daemon-state-1.json"));
        let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert_eq!(serde_json::to_value(Store::open(path, true).unwrap().get()).unwrap(), stored);
    }
}
