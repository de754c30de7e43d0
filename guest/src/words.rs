//! Small pieces of messages.

use berth_cel::Diagnostic;

use crate::dra::Taint;
use crate::types::Finding;

const LONGEST_NAME: usize = 128;

/// "1 device", "2 devices".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "`a`, `b` and 3 more", naming at most `most`.
pub(crate) fn names(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    listed(names.into_iter().map(|name| format!("`{}`", name.as_ref())), most)
}

/// "a, b and 3 more", showing at most `most`.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(most).collect();
    shown.extend(Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("{rest} more")));
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// Advice on a name that is none of `known`: the one that it could be a slip for, or else what there is.
pub(crate) fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<_> = known.into_iter().collect();
    (!known.is_empty()).then(|| match nearest(wrong, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("there {} {}", if known.len() == 1 { "is only" } else { "are" }, names(&known, 6)),
    })
}

/// The one of `known` that `wrong` is likely a slip for.
pub(crate) fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (edits, nearest) = known.into_iter().map(|name| (edits(wrong, name), name)).min()?;
    (edits <= (wrong.len().min(LONGEST_NAME) / 4).max(1)).then_some(nearest)
}

/// How many slips of the finger lie between two names, leaving case aside.
pub(crate) fn edits(wrong: &str, name: &str) -> usize {
    let wrong: String = wrong.to_lowercase().chars().take(LONGEST_NAME).collect();
    strsim::osa_distance(&wrong, &name.to_lowercase())
}

/// A CEL diagnostic as an error or a warning, with its part of `source` underlined.
pub(crate) fn finding(new: fn(&str, String) -> Finding, diagnostic: &Diagnostic, source: &str) -> Finding {
    let finding = Finding { help: diagnostic.help.clone(), ..new(diagnostic.code, diagnostic.message.clone()) };
    match diagnostic.span.clone() {
        Some(span) => finding.marking(source, span),
        None => finding,
    }
}

/// `key=value:Effect`, as `kubectl taint` takes it.
pub(crate) fn taint(Taint { key, value, effect }: &Taint) -> String {
    let equals = if value.is_empty() { "" } else { "=" };
    format!("{key}{equals}{value}:{effect}")
}

/// An expression that may have been written over several lines.
pub(crate) fn on_one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
