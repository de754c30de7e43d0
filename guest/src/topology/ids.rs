//! Which texts are ids.

use super::Group;

/// What people and tools write where there is no id. The last is from Oracle's labeller.
const NO_ID: [&str; 10] = ["n/a", "[n/a]", "n.a.", "none", "null", "(null)", "unknown", "tbd", "tba", "no-imds-data"];
/// A GPU reports this cluster when its fabric has failed.
const ZERO_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// The text, unless it only stands for a missing id.
pub(super) fn id(text: &str) -> Option<&str> {
    let is_blank = !text.contains(char::is_alphanumeric)
        || NO_ID.iter().any(|word| word.eq_ignore_ascii_case(text))
        || text.starts_with(ZERO_UUID);
    (!is_blank).then_some(text)
}

impl Group {
    pub(super) fn parent_id(&self) -> Option<&str> {
        self.parent.as_deref().and_then(id)
    }

    pub(super) fn rack_id(&self) -> Option<&str> {
        self.base.as_deref().and_then(id)
    }

    pub(super) fn level_id(&self, level: usize) -> Option<&str> {
        id(self.levels.get(level)?)
    }

    /// Each node, and whether it is ready.
    pub(super) fn nodes(&self) -> impl Iterator<Item = (&str, bool)> {
        let lists = [(&self.ready, true), (&self.not_ready, false)];
        lists.into_iter().flat_map(|(names, ready)| names.split_ascii_whitespace().map(move |name| (name, ready)))
    }
}
