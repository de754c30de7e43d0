//! A question of any kind, as trials, shadows and replays handle them.

use berth_engine::Policy;
use berth_engine::types::Finding;

use super::decision::{Change, Decision, Failure, Impact, ask_and_check};

const MOST_CULPRITS: usize = 16;

/// A [`Decision`] with its type erased.
pub trait Case: Send + Sync {
    fn name(&self) -> &'static str;

    /// The checked answer as JSON text.
    fn answer(&self, policy: &Policy) -> Result<String, Failure>;

    /// What `candidate` would do differently. It is an error if it fails where `active` does not.
    fn compare(&self, active: &Policy, candidate: &Policy) -> Result<Vec<Change>, Failure>;

    /// What `policy` would do differently from a recorded answer, which is JSON text. Reasons are not compared.
    fn compare_with_recorded(&self, recorded: &str, policy: &Policy) -> Result<Vec<Change>, Failure>;

    /// Whether a fault of `policy` on this question comes down to a few objects.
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
            (Err(before), Ok(after)) => {
                let answered =
                    Change::new(Impact::Harmless, format!("there is an answer where there was none: {before}"));
                Ok(self.losses(&after).into_iter().chain([answered]).collect())
            }
            (Err(before), Err(after)) if before.is_policy_fault() || !after.is_policy_fault() => {
                harmless(format!("there is still no answer, for another reason: {after}"))
            }
            (_, Err(after)) => Err(after),
        }
    }

    fn compare_with_recorded(&self, recorded: &str, policy: &Policy) -> Result<Vec<Change>, Failure> {
        let damaged = || Failure::Refused(vec![Finding::error("damaged-journal", "the recorded answer is damaged")]);
        let before = serde_json::from_str(recorded).ok().filter(|it| self.check(it).is_empty()).ok_or_else(damaged)?;
        Ok(self.changes(&before, &ask_and_check(policy, self)?))
    }

    fn has_culprit(&self, policy: &Policy) -> bool {
        !culprits(policy, self).is_empty()
    }
}

/// The few objects without which `policy` would not fault on `question`, found by halving. There are none if the fault
/// is the policy's own: it needs no object, or many cause it, or all of several do.
pub fn culprits<D: Decision>(policy: &Policy, question: &D) -> Vec<usize> {
    let faults = |question: &D| ask_and_check(policy, question).is_err_and(|failure| failure.is_policy_fault());
    let faults_on_first =
        |question: &D, count| question.without(count..question.objects()).is_none_or(|it| faults(&it));
    if question.objects() == 0 || faults_on_first(question, 0) {
        return Vec::new();
    }
    let (mut found, mut rest, mut sound) = (Vec::new(), None, 0);
    while found.len() < MOST_CULPRITS {
        let question = rest.as_ref().unwrap_or(question);
        // The first `sound` objects get an answer and the first `faulty` do not, so the next culprit lies between.
        let mut faulty = question.objects();
        while sound + 1 < faulty {
            let middle = sound.midpoint(faulty);
            if faults_on_first(question, middle) {
                faulty = middle;
            } else {
                sound = middle;
            }
        }
        found.push(sound + found.len());
        match question.without(sound..sound + 1) {
            Some(next) if next.objects() > sound && faults(&next) => rest = Some(next),
            Some(next) if next.objects() > 0 || found.len() == 1 => return found,
            _ => break,
        }
    }
    Vec::new()
}
