//! What every step of planning works with.

use super::EarlierReplica;
use super::job::Job;
use super::room::Room;
use super::search::{Memo, Search};
use crate::Policy;

pub(super) struct Planner<'a, P> {
    pub policy: &'a P,
    pub room: Room<'a>,
    pub memo: Memo,
    /// When the same input would first give another answer.
    pub expires: Option<u64>,
    pub now: u64,
}

impl<'a, P: Policy> Planner<'a, P> {
    pub fn new(policy: &'a P, room: Room<'a>, now: u64) -> Self {
        Self { policy, room, memo: Memo::default(), expires: None, now }
    }

    pub fn search<'j>(&'j mut self, job: &'j mut Job<'a>) -> Search<'a, 'j, P> {
        Search::new(self.policy, &mut self.room, &mut self.memo, job)
    }

    /// Whether a time has come. If it has not, the answer expires then.
    pub fn has_come(&mut self, time: Option<u64>) -> bool {
        let future = time.filter(|&time| time > self.now);
        self.expires = self.expires.into_iter().chain(future).min();
        time.is_some() && future.is_none()
    }

    pub fn release(&mut self, job: &Job, replica: &EarlierReplica) {
        replica.pods.iter().for_each(|pod| self.room.release(&job.workload.spec.namespace, &pod.name));
    }
}
