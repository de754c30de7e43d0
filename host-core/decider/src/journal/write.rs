//! Appending to a journal, within its size.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use berth_engine::{Digest, Policy};
use serde_json::value::{RawValue, to_raw_value};

use super::{FORMAT, LINES, Line, Outcome, Recorded, Stored, lines, module_file, segments};
use berth_checks::{Decision, Failure};

/// The size is shared among about this many segments, and the oldest goes whole.
const SEGMENTS: u64 = 4;
const SMALLEST_PART: usize = 200;

/// A journal that is open for writing. It has one writer.
pub struct Journal {
    folder: PathBuf,
    size_limit: u64,
    segment: Option<Segment>,
    /// What each kind of decision was last asked, since a pass that changes nothing is not worth a line.
    last: BTreeMap<&'static str, Digest>,
    _lock: File,
}

struct Segment {
    folder: PathBuf,
    parts: HashSet<Digest>,
}

impl Journal {
    pub fn open(folder: &Path, size_limit: u64) -> anyhow::Result<Self> {
        let open = || {
            berth_files::create_private_folder(folder)?;
            let lock = File::open(folder)?;
            lock.try_lock().context("another process is writing it")?;
            let mut segments = segments(folder)?;
            segments.iter().try_for_each(|(_, segment)| check_format(segment))?;
            let segment = segments.pop().and_then(|(_, newest)| Segment::resume(newest));
            anyhow::Ok(Self { folder: folder.into(), size_limit, segment, last: BTreeMap::new(), _lock: lock })
        };
        open().with_context(|| format!("cannot open the journal `{}`", folder.display()))
    }

    /// A journal that cannot be written must not hold up a decision, so failure is only logged.
    pub(crate) fn record<D: Decision>(&mut self, policy: &Policy, question: &D, outcome: &Result<D::Answer, Failure>) {
        if let Err(error) = self.append(policy, question, outcome) {
            tracing::warn!(journal = %self.folder.display(), %error, "cannot record a decision");
        }
    }

    fn append<D: Decision>(
        &mut self,
        policy: &Policy,
        question: &D,
        outcome: &Result<D::Answer, Failure>,
    ) -> io::Result<()> {
        let question = serde_json::to_string(question)?;
        let key = Digest::of(format!("{}{}", policy.revision(), Digest::of(question.as_bytes())).as_bytes());
        if self.last.get(D::NAME) == Some(&key) {
            return Ok(());
        }
        // After a failed write the segment is not put back, so its torn line stays its last.
        let mut segment = match self.segment.take() {
            Some(segment) if segment.folder.join(LINES).metadata()?.len() < self.size_limit / SEGMENTS => segment,
            _ => Segment::create(&self.folder)?,
        };
        let module = module_file(&segment.folder, policy.digest());
        if !module.exists() {
            berth_files::replace(&module, policy.module().bytes())?;
        }
        let mut lines = Vec::new();
        let fields: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&question)?;
        let input = fields.into_iter().map(|(name, value)| (name, segment.store(value, &mut lines))).collect();
        let outcome = match outcome {
            Ok(answer) => Outcome::Answer(segment.store(to_raw_value(answer)?, &mut lines)),
            Err(failure) => Outcome::Failure(failure.to_string()),
        };
        let (time, kind) = (format!("{:.0}", jiff::Timestamp::now()), D::NAME.into());
        let (module, settings) = (policy.digest().clone(), policy.settings().into());
        lines.push(Line::Decision(Recorded { time, kind, module, settings, input, outcome }));
        segment.write(&lines)?;
        self.segment = Some(segment);
        self.last.insert(D::NAME, key);
        self.trim()
    }

    /// Drops the oldest segments while the journal is too large. The newest stays in any case.
    fn trim(&self) -> io::Result<()> {
        let mut total = 0;
        for (age, (_, segment)) in segments(&self.folder)?.iter().rev().enumerate() {
            total += size(segment);
            if total > self.size_limit && age > 0 {
                fs::remove_dir_all(segment)?;
            }
        }
        Ok(())
    }
}

impl Segment {
    fn create(journal: &Path) -> io::Result<Self> {
        let number = segments(journal)?.last().map_or(1, |(newest, _)| newest.saturating_add(1));
        let segment = Self { folder: journal.join(format!("{number:06}")), parts: HashSet::new() };
        // The journal's own folder may be a volume that others can read.
        berth_files::create_private_folder(&segment.folder)?;
        segment.write(&[Line::Format(FORMAT)])?;
        Ok(segment)
    }

    /// Goes on with a segment only if it is whole and has this format.
    fn resume(folder: PathBuf) -> Option<Self> {
        let text = fs::read(folder.join(LINES)).ok().filter(|text| text.ends_with(b"\n"))?;
        let mut parts = HashSet::new();
        for (_, line) in lines(&text) {
            match line.ok()? {
                Line::Format(format) if format != FORMAT => return None,
                Line::Part { digest, .. } => drop(parts.insert(digest)),
                _ => {}
            }
        }
        Some(Self { folder, parts })
    }

    fn store(&mut self, value: Box<RawValue>, lines: &mut Vec<Line>) -> Stored {
        if value.get().len() < SMALLEST_PART {
            return Stored::Value(value);
        }
        let digest = Digest::of(value.get().as_bytes());
        if self.parts.insert(digest.clone()) {
            lines.push(Line::Part { digest: digest.clone(), value });
        }
        Stored::Part(digest)
    }

    fn write(&self, lines: &[Line]) -> io::Result<()> {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, line)?;
            text.push(b'\n');
        }
        berth_files::open_or_create(&self.folder.join(LINES))?;
        File::options().append(true).open(self.folder.join(LINES))?.write_all(&text)
    }
}

/// A later release's segment is not ours to extend or to drop.
fn check_format(segment: &Path) -> anyhow::Result<()> {
    let mut first = Vec::new();
    BufReader::new(File::open(segment.join(LINES))?).read_until(b'\n', &mut first)?;
    match serde_json::from_slice(&first) {
        Ok(Line::Format(format)) if format > FORMAT => {
            bail!("it has format {format}, and this release writes {FORMAT}")
        }
        _ => Ok(()),
    }
}

fn size(segment: &Path) -> u64 {
    fs::read_dir(segment).into_iter().flatten().filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
}
