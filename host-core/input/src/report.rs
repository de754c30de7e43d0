//! Findings as hosts show them: with a place in a file, and safe for a terminal.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use berth_engine::types::{Finding, Subject};
pub use berth_files::escape::is_unprintable;

use crate::source::Source;

/// Some bytes of an input file.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    pub bytes: Range<usize>,
}

impl Place {
    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.source.text.bytes().take(self.bytes.start).filter(|&byte| byte == b'\n').count() + 1
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.source.name, self.line())
    }
}

/// A finding with its place, where that is known. As an error it means bad input.
#[derive(Clone, Debug)]
pub struct Problem {
    pub finding: Box<Finding>,
    pub place: Option<Place>,
}

impl Problem {
    pub fn at(finding: Finding, source: &Arc<Source>, bytes: Range<usize>) -> Self {
        Self { finding: Box::new(finding), place: Some(Place { source: source.clone(), bytes }) }
    }
}

impl From<Finding> for Problem {
    fn from(finding: Finding) -> Self {
        Self { finding: Box::new(finding), place: None }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(formatter, "{place}: ")?;
        }
        formatter.write_str(&one_line(&self.finding))
    }
}

impl std::error::Error for Problem {}

/// A subject as `Kind namespace/name`.
pub fn subject_name(subject: &Subject) -> String {
    let Subject { kind, namespace, name } = subject;
    let separator = if namespace.is_empty() { "" } else { "/" };
    format!("{kind} {namespace}{separator}{name}").trim().into()
}

/// A whole finding on one line, for a log or a status.
pub fn one_line(finding: &Finding) -> String {
    printable(&(lead_in(&subject_name(&finding.subject)) + &without_subject(finding))).into_owned()
}

/// A finding for the status of the object that it is about.
pub fn without_subject(finding: &Finding) -> String {
    let help = finding.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    lead_in(&finding.path) + &finding.message + &help
}

fn lead_in(part: &str) -> String {
    if part.is_empty() { String::new() } else { format!("{part}: ") }
}

/// Text on one line, with whatever a terminal would act on written as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars().map(|c| if is_unprintable(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// The known word that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = known.into_iter().map(|other| (strsim::osa_distance(&word, &other.to_lowercase()), other));
    scored.filter(|&(distance, other)| distance <= other.len().div_ceil(4)).min().map(|(_, other)| other)
}
