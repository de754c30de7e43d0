//! Finding a field in JSON text by its path.

use std::fmt;
use std::ops::Range;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// An object's keys and values in their order, as slices of its text.
pub(super) struct Entries<'a>(pub Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Where `part`, a slice of `whole`, lies in it.
pub(super) fn range_within(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The text that stands for the field: its value if that is a scalar and `prefer_key` is not set, and else its key. For
/// a field that is missing, it is the key of the nearest parent.
pub(super) fn field<'a>(json: &'a str, path: &str, prefer_key: bool) -> &'a str {
    let (mut key, mut value, mut rest) = (None, json, path);
    while let Some(child) = step(value, rest) {
        (key, value, rest) = child;
    }
    if !value.starts_with(['{', '[']) {
        return key.filter(|_| prefer_key).unwrap_or(value);
    }
    let first_key = || Some(serde_json::from_str::<Entries>(value).ok()?.0.first()?.0.get());
    key.or_else(first_key).unwrap_or(&value[..1])
}

/// Follows the path's first step. Gives the key if there is one, the value and the rest of the path.
fn step<'a, 'p>(json: &'a str, path: &'p str) -> Option<(Option<&'a str>, &'a str, &'p str)> {
    if json.starts_with('[') {
        let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
        let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        return Some((None, items.get(index.parse::<usize>().ok()?)?.get(), rest));
    }
    let Entries(entries) = serde_json::from_str(json).ok()?;
    let candidates = entries.into_iter().filter_map(|(key, value)| {
        let name: String = serde_json::from_str(key.get()).ok()?;
        Some((Some(key.get()), value.get(), after_key(path, &name)?))
    });
    // A key may hold dots, so the longest that fits is meant.
    candidates.min_by_key(|(_, _, rest)| rest.len())
}

fn after_key<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let between = |open: &str, close: &str| path.strip_prefix(open)?.strip_prefix(key)?.strip_prefix(close);
    let rest =
        between("[\"", "\"]").or_else(|| between("[", "]")).or_else(|| between(".", "")).or_else(|| between("", ""))?;
    (rest.len() < path.len() && (rest.is_empty() || rest.starts_with(['.', '[']))).then_some(rest)
}
