//! Status conditions that change only when what they say changes.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

const MESSAGE_BYTES: usize = 4096;

/// The conditions of one object's next status.
pub struct Conditions<'a> {
    before: &'a [Condition],
    generation: Option<i64>,
    pub list: Vec<Condition>,
}

impl<'a> Conditions<'a> {
    /// `before` is what the status holds now, and `generation` is that of the spec that was judged.
    pub fn new(before: &'a [Condition], generation: Option<i64>) -> Self {
        Self { before, generation, list: Vec::new() }
    }

    /// Adds a condition. Name each so that true is the healthy state.
    pub fn set(&mut self, kind: &str, holds: bool, reason: &str, message: &str) {
        let status = if holds { "True" } else { "False" };
        let unchanged = self.before.iter().find(|old| old.type_ == kind && old.status == status);
        // The API server keeps whole seconds, and a finer time would differ from its own copy.
        let now = || Time(jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default());
        self.list.push(Condition {
            type_: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: clipped(message, MESSAGE_BYTES),
            observed_generation: self.generation,
            last_transition_time: unchanged.map_or_else(now, |old| old.last_transition_time.clone()),
        });
    }
}

pub(super) fn is_news(condition: &Condition, before: &[Condition]) -> bool {
    !before
        .iter()
        .any(|old| (&old.type_, &old.status, &old.reason) == (&condition.type_, &condition.status, &condition.reason))
}

pub(super) fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}...", &text[..text.floor_char_boundary(bytes - 3)]) }
}
