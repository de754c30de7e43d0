//! Reading a journal's decisions back.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use berth_engine::capacity::CapacityInput;
use berth_engine::features::FeaturesInput;
use berth_engine::placement::PlacementInput;
use berth_engine::survey::DriftInput;
use berth_engine::topology::LayoutInput;
use berth_engine::{Digest, Discover, Evaluate, Explain, Question};
use serde_json::value::RawValue;

use super::{FORMAT, LINES, Line, Outcome, Recorded, Stored, format_1, lines, module_file, segments};
use berth_checks::{Case, Decision};

/// One recorded decision.
pub struct Entry {
    pub time: String,
    pub case: Box<dyn Case>,
    /// The module that decided, and the journal's copy of it. None for a module of an earlier contract, which cannot be
    /// run. The question and the answer have then been rewritten for today's.
    pub module: Option<(Digest, PathBuf)>,
    pub settings: String,
    /// The answer as JSON text, or why there was none.
    pub outcome: Result<String, String>,
}

/// Whether `path` is a journal or one segment of one.
pub fn is_journal(path: &Path) -> bool {
    segment_folders(path).is_ok_and(|folders| !folders.is_empty())
}

fn segment_folders(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if path.join(LINES).is_file() {
        return Ok(vec![path.into()]);
    }
    Ok(segments(path)?.into_iter().map(|(_, folder)| folder).collect())
}

/// Hands each decision to `visit`, oldest first.
pub fn read(journal: &Path, mut visit: impl FnMut(Entry) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let folders = segment_folders(journal).with_context(|| format!("cannot read `{}`", journal.display()))?;
    anyhow::ensure!(!folders.is_empty(), "`{}` holds no journal; `--journal FOLDER` writes one", journal.display());
    for folder in folders {
        let file = folder.join(LINES);
        let text = fs::read(&file).with_context(|| format!("cannot read `{}`", file.display()))?;
        let (mut parts, mut format) = (HashMap::new(), FORMAT);
        for (number, line) in lines(&text) {
            let damaged = || format!("{}:{number}: this line of the journal is damaged", file.display());
            match line.with_context(damaged)? {
                Line::Format(known @ 1..=FORMAT) => format = known,
                Line::Format(other) => {
                    bail!("`{}` has format {other}, and this release reads up to {FORMAT}", file.display())
                }
                Line::Part { digest, value } => drop(parts.insert(digest, value)),
                Line::Decision(recorded) => visit(entry(recorded, format, &parts, &folder).with_context(damaged)?)?,
            }
        }
    }
    Ok(())
}

fn entry(
    recorded: Recorded,
    format: u32,
    parts: &HashMap<Digest, Box<RawValue>>,
    segment: &Path,
) -> anyhow::Result<Entry> {
    let Recorded { time, kind, module, settings, input, outcome } = recorded;
    let value = |stored| match stored {
        Stored::Value(value) => Ok(value),
        Stored::Part(digest) => parts.get(&digest).cloned().with_context(|| format!("the part {digest} is missing")),
    };
    let fields = input.into_iter().map(|(name, stored)| Ok((name, value(stored)?)));
    let mut question = serde_json::to_string(&fields.collect::<anyhow::Result<BTreeMap<_, _>>>()?)?;
    let mut outcome: Result<String, _> = match outcome {
        Outcome::Answer(answer) => Ok(value(answer)?.get().into()),
        Outcome::Failure(reason) => Err(reason),
    };
    if format == 1 {
        let mut old_question = serde_json::from_str(&question)?;
        let mut old_answer = serde_json::from_str(outcome.as_deref().unwrap_or("null"))?;
        format_1::upgrade(&kind, &mut old_question, &mut old_answer);
        (question, outcome) = (old_question.to_string(), outcome.map(|_| old_answer.to_string()));
    }
    let module = (format == FORMAT).then(|| (module.clone(), module_file(segment, &module)));
    Ok(Entry { time, case: case(&kind, &question)?, module, settings, outcome })
}

fn case(kind: &str, question: &str) -> anyhow::Result<Box<dyn Case>> {
    fn parse<D: Decision>(question: &str) -> anyhow::Result<Box<dyn Case>> {
        Ok(Box::new(serde_json::from_str::<D>(question)?))
    }
    match kind {
        CapacityInput::NAME => parse::<CapacityInput>(question),
        Discover::NAME => parse::<Discover>(question),
        DriftInput::NAME => parse::<DriftInput>(question),
        Evaluate::NAME => parse::<Evaluate>(question),
        Explain::NAME => parse::<Explain>(question),
        FeaturesInput::NAME => parse::<FeaturesInput>(question),
        PlacementInput::NAME => parse::<PlacementInput>(question),
        LayoutInput::NAME => parse::<LayoutInput>(question),
        _ => bail!("this release knows no decision `{kind}`"),
    }
}
