//! A record of decisions, from which they can be made again.
//!
//! A journal is a folder of numbered segments. A segment is a folder that stands by itself: the modules that decided,
//! and a file of JSON lines. The first line gives the format. A large value is written once, as a part, and decisions
//! name it by its digest.
//!
//! Questions and answers are stored as JSON text in the terms of one version of the contract, which the format's number
//! fixes. A change to the contract therefore needs a new number, and a module like `format_1` that rewrites the old JSON.

mod format_1;
mod read;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use berth_engine::Digest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use self::read::{Entry, is_journal, read};
pub use self::write::Journal;

const FORMAT: u32 = 2;
const LINES: &str = "decisions.journal";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Format(u32),
    Part { digest: Digest, value: Box<RawValue> },
    Decision(Recorded),
}

#[derive(Serialize, Deserialize)]
struct Recorded {
    time: String,
    kind: String,
    module: Digest,
    settings: String,
    /// The question field by field, so that an inventory is stored once however much changes around it.
    input: BTreeMap<String, Stored>,
    outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Stored {
    Value(Box<RawValue>),
    Part(Digest),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Answer(Stored),
    Failure(String),
}

/// The segments' numbers and folders, oldest first.
fn segments(journal: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let folders = fs::read_dir(journal)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let numbered = |folder: PathBuf| Some((folder.file_name()?.to_str()?.parse().ok()?, folder));
    let mut segments: Vec<_> =
        folders.into_iter().filter(|folder| folder.join(LINES).is_file()).filter_map(numbered).collect();
    segments.sort();
    Ok(segments)
}

fn module_file(segment: &Path, digest: &Digest) -> PathBuf {
    segment.join(format!("{}.wasm", digest.hex()))
}

/// A segment's lines with their numbers. A last line without its end was cut short by a crash, and is left out.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, serde_json::Result<Line>)> {
    let whole = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    (1..).zip(whole.map(serde_json::from_slice))
}
