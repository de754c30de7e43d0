//! The ledger as stored data, with what the hosts add to it.

use std::collections::{BTreeMap, BTreeSet};

use berth_checks::topology::flaws;
use berth_engine::topology::Ledger;
use berth_engine::types::Finding;
use berth_input::report::Problem;
use serde::{Deserialize, Serialize};

use crate::format;
use crate::history::{self, Revision};

/// Format 1 lacks every field that may be left out.
const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// Counts the saves, so that an operator's approval is good for one state only.
    pub revision: u64,
    pub choices: Choices,
    /// The latest revisions, oldest first.
    pub history: Vec<Revision>,
    pub ledger: Ledger,
}

/// What the operator has agreed to, and what Berth has chosen once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    /// What Berth has taken over, by [`berth_topology::Output::id`].
    pub outputs: BTreeSet<String>,
    /// The checksum of someone else's topology that an output still holds, and that Berth may replace.
    pub adopted: BTreeMap<String, String>,
    /// Nodes that have a block still, and may lose it although Slurm can start jobs on them.
    pub leaving: BTreeSet<String>,
    /// The keys of a known platform's labels for parents and racks.
    pub labels: Option<[String; 2]>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    revision: u64,
    outputs: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    adopted: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    leaving: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<[String; 2]>,
    ledger: format::Ledger,
    #[serde(default)]
    history: Vec<Revision>,
}

impl Stored {
    /// What to store after `before`. None if nothing differs. `by` and `notes` are for the history.
    pub fn next(
        before: Option<&Self>,
        ledger: &Ledger,
        choices: Choices,
        by: &str,
        notes: Vec<String>,
    ) -> Option<Self> {
        if before.is_some_and(|before| before.ledger == *ledger && before.choices == choices) {
            return None;
        }
        let revision = before.map_or(1, |before| before.revision.saturating_add(1));
        let mut history = before.map(|before| before.history.clone()).unwrap_or_default();
        let changes = notes.into_iter().chain(history::changes(before.map(|before| &before.ledger), ledger));
        history::append(&mut history, revision, by, changes.collect());
        Some(Self { revision, choices, history, ledger: ledger.clone() })
    }

    pub fn encode(&self) -> Vec<u8> {
        let Self { revision, choices: Choices { outputs, adopted, leaving, labels }, history, ledger } = self.clone();
        let file =
            File { version: VERSION, revision, outputs, adopted, leaving, labels, ledger: ledger.into(), history };
        (serde_json::to_string_pretty(&file).unwrap_or_default() + "\n").into()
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
        let File { revision, outputs, adopted, leaving, labels, ledger, history, .. } =
            serde_json::from_slice(bytes).map_err(|error| Self::damaged(name, error))?;
        let ledger = ledger.into();
        match flaws(&ledger).first() {
            Some(flaw) => Err(Self::damaged(name, &flaw.message)),
            None => Ok(Self { revision, choices: Choices { outputs, adopted, leaving, labels }, history, ledger }),
        }
    }

    pub fn damaged(name: &str, cause: impl std::fmt::Display) -> Problem {
        let finding = Finding::error("damaged-ledger", format!("the ledger `{name}` is damaged: {cause}"));
        finding.with_help("restore a copy, or move it aside and run `berth ledger rebuild`").into()
    }
}
