//! When each ModelDeployment gets its writes, so that no tenant and no broken object keeps the others waiting.

use std::collections::{BTreeMap, BTreeSet};

/// The seconds between two writes of a status that change only its wording.
const REWORDING: u64 = 30;
/// The most seconds between two tries of a write that fails.
const LONGEST_RETRY: u64 = 300;

/// Times are seconds since 1970, and ModelDeployments go by uid.
#[derive(Default)]
pub(super) struct Pacing {
    failures: BTreeMap<String, Failure>,
    reworded: BTreeMap<String, u64>,
    /// When something that was put off in this pass is due.
    due: Option<u64>,
}

struct Failure {
    generation: Option<i64>,
    message: String,
    wait: u64,
    retry_at: u64,
}

impl Pacing {
    pub fn wake_at(&mut self, time: Option<u64>) {
        self.due = self.due.into_iter().chain(time).min();
    }

    /// Ends a pass: forgets the objects that have gone, and says when the next one is due.
    pub fn finish(&mut self, uids: &BTreeSet<&str>) -> Option<u64> {
        self.failures.retain(|uid, _| uids.contains(uid.as_str()));
        self.reworded.retain(|uid, _| uids.contains(uid.as_str()));
        self.due.take()
    }

    /// Why an object's writes failed, while it is too soon to try them again. An edit is tried at once.
    pub fn recent_failure(&mut self, uid: &str, generation: Option<i64>, now: u64) -> Option<String> {
        let failure = self.failures.get(uid).filter(|it| it.generation == generation && now < it.retry_at)?;
        let (message, retry_at) = (failure.message.clone(), failure.retry_at);
        self.wake_at(Some(retry_at));
        Some(message)
    }

    pub fn record(&mut self, uid: &str, generation: Option<i64>, failure: Option<String>, now: u64) {
        let before = self.failures.remove(uid).filter(|it| it.generation == generation);
        if let Some(message) = failure {
            let wait = before.map_or(1, |it| (it.wait * 2).min(LONGEST_RETRY));
            self.failures.insert(uid.into(), Failure { generation, message, wait, retry_at: now + wait });
            self.wake_at(Some(now + wait));
        }
    }

    /// Whether a status whose meaning is the same may be written now.
    pub fn may_reword(&mut self, uid: &str, now: u64) -> bool {
        let next = self.reworded.get(uid).map(|last| last + REWORDING).filter(|&next| next > now);
        self.wake_at(next);
        next.is_none()
    }

    pub fn reworded(&mut self, uid: &str, now: u64) {
        self.reworded.insert(uid.into(), now);
    }
}

/// Has the namespaces take turns, those with the least to do first. Each one's own order stays.
pub(super) fn take_turns<T>(tasks: Vec<T>, namespace: impl Fn(&T) -> String) -> Vec<T> {
    let mut counts = BTreeMap::<_, usize>::new();
    let turn = |task: T| {
        let count = counts.entry(namespace(&task)).or_default();
        *count += 1;
        (*count, task)
    };
    let mut turns: Vec<_> = tasks.into_iter().map(turn).collect();
    turns.sort_by_cached_key(|(turn, task)| (*turn, counts[&namespace(task)]));
    turns.into_iter().map(|(_, task)| task).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_goes_ahead_of_another_tenants_burst() {
        let tasks = vec!["burst/1", "burst/2", "burst/3", "few/1", "few/2", "new/1"];
        let order = take_turns(tasks, |task| task.split('/').next().unwrap().into());
        assert_eq!(order, ["new/1", "few/1", "burst/1", "few/2", "burst/2", "burst/3"]);
    }

    #[test]
    fn a_failing_object_waits_longer_each_time_until_it_is_edited() {
        let (mut pacing, mut now, mut waits) = (Pacing::default(), 1000, Vec::new());
        for _ in 0..11 {
            assert_eq!(pacing.recent_failure("a", Some(1), now), None);
            pacing.record("a", Some(1), Some("refused".into()), now);
            assert_eq!(pacing.recent_failure("a", Some(1), now).as_deref(), Some("refused"));
            assert_eq!(
                (pacing.recent_failure("a", Some(2), now), pacing.recent_failure("b", Some(1), now)),
                (None, None)
            );
            let due = pacing.finish(&["a"].into()).unwrap();
            waits.push(due - std::mem::replace(&mut now, due));
        }
        assert_eq!(waits, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    }

    #[test]
    fn new_wording_is_put_off_and_not_lost() {
        let mut pacing = Pacing::default();
        assert!(pacing.may_reword("a", 100));
        pacing.reworded("a", 100);
        assert!(!pacing.may_reword("a", 101));
        assert_eq!(pacing.finish(&["a"].into()), Some(130));
        assert!(pacing.may_reword("a", 130));
    }
}
