//! A question of any kind, as trials, shadows and replays handle them.

use berth_engine::Policy;

use super::decision::{Change, Decision, Failure, Impact, ask_and_check};

/// A [`Decision`] with its type erased.
pub trait Case: Send + Sync {
    fn name(&self) -> &'static str;

    /// The checked answer as JSON text.
    fn answer(&self, policy: &Policy) -> Result<String, Failure>;

    /// What `candidate` would do differently. It is an error if it fails where `active` does not.
    fn compare(&self, active: &Policy, candidate: &Policy) -> Result<Vec<Change>, Failure>;

    /// Whether a fault of `policy` on this question comes down to one object.
    fn has_culprit(&self, policy: &Policy) -> bool;
}

impl<D: Decision> Case for D {
    fn name(&self) -> &'static str {
        D::NAME
    }

    fn answer(&self, policy: &Policy) -> Result<String, Failure> {
        ask_and_check(policy, self).map(|answer| serde_json::to_string(&answer).unwrap_or_default())
    }

    fn compare(&self, active: &Policy, candidate: &Policy) -> Result<Vec<Change>, Failure> {
        let harmless = |description: String| Ok(vec![Change::new(Impact::Harmless, description)]);
        match (ask_and_check(active, self), ask_and_check(candidate, self)) {
            (before, after) if before == after => Ok(Vec::new()),
            (Ok(before), Ok(after)) => match self.changes(&before, &after) {
                changes if changes.is_empty() => harmless("the result is the same, and the reasons differ".into()),
                changes => Ok(changes),
            },
            (Err(before), Ok(_)) => harmless(format!("there is an answer where there was none: {before}")),
            (Err(before), Err(after)) if before.is_policy_fault() || !after.is_policy_fault() => {
                harmless(format!("there is still no answer, for another reason: {after}"))
            }
            (_, Err(after)) => Err(after),
        }
    }

    fn has_culprit(&self, policy: &Policy) -> bool {
        culprit(policy, self).is_some()
    }
}

/// The one object without which `policy` would not fault on `question`, found by halving.
pub fn culprit<D: Decision>(policy: &Policy, question: &D) -> Option<usize> {
    let cured_without = |objects| {
        let rest = question.without(objects);
        rest.is_some_and(|rest| !ask_and_check(policy, &rest).is_err_and(|failure| failure.is_policy_fault()))
    };
    let mut suspects = 0..question.objects();
    if suspects.is_empty() || !cured_without(suspects.clone()) {
        return None;
    }
    while suspects.len() > 1 {
        let middle = suspects.start.midpoint(suspects.end);
        suspects =
            [suspects.start..middle, middle..suspects.end].into_iter().find(|half| cured_without(half.clone()))?;
    }
    Some(suspects.start)
}
