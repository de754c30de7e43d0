//! What is wrong with an expression or a value, as data.

use std::ops::Range;

/// A range of bytes in an expression.
pub(crate) type Span = Range<usize>;

/// One problem, ready to show to the person who wrote the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// A stable kebab-case name for the kind of problem.
    pub code: &'static str,
    /// One lower-case line.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The bytes of the expression to underline.
    pub span: Option<Range<usize>>,
}

impl Diagnostic {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), help: None, span: None }
    }

    pub(crate) fn at(self, span: &Span) -> Self {
        Self { span: Some(span.clone()), ..self }
    }

    pub(crate) fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// An expression that may have been written over several lines.
pub(crate) fn on_one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// A user's text as part of a message: on one line, and cut short if it is long.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 120;
    let line = on_one_line(text);
    let line = if text.contains('\n') { &line } else { text };
    let mut shown: String = line.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if line.chars().nth(LONGEST).is_some() {
        shown.push_str("...");
    }
    shown
}

/// Up to three of `known` that `wrong` could be a slip for, nearest first.
fn near<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    const LONGEST_NAME: usize = 128;
    if wrong.len() > LONGEST_NAME {
        return Vec::new();
    }
    let wrong = wrong.to_ascii_lowercase();
    let allowed = (wrong.len() / 3).max(1);
    let distance = |name: &str| {
        let name = name.to_ascii_lowercase();
        let edits = strsim::osa_distance(&wrong, &name);
        let is_part = |part: &str, whole: &str| part.len() > 3 && whole.contains(part);
        let overlaps = is_part(&wrong, &name) || is_part(&name, &wrong) && 2 * name.len() >= wrong.len();
        (edits <= allowed || overlaps).then_some(edits)
    };
    let found: std::collections::BTreeSet<_> =
        known.into_iter().filter_map(|name| Some((distance(name)?, name))).collect();
    found.into_iter().take(3).map(|(_, name)| name).collect()
}

/// "`a`, `b` or `c`", with `last` as the closing word.
pub(crate) fn listed(names: &[impl AsRef<str>], last: &str) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{}`", excerpt(name.as_ref()))).collect();
    match quoted.split_last() {
        Some((end, rest)) if !rest.is_empty() => format!("{} {last} {end}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// "did you mean ...?", if any of `known` is near `wrong`.
pub(crate) fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let names = near(wrong, known);
    (!names.is_empty()).then(|| format!("did you mean {}?", listed(&names, "or")))
}
