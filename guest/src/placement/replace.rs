//! What becomes of the replicas that cannot stay as they are. A model keeps serving throughout.

use std::collections::BTreeSet;

use super::job::Job;
use super::planner::Planner;
use super::reason::Reason;
use super::{EarlierReplica, Gang, PodRefusal, PodState, Replica, Setback};
use crate::Policy;

/// A setback lasts this many pending timeouts.
const SETBACK_TIMEOUTS: u64 = 15;

/// Why a replica does not count as placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Why {
    /// It is not what is wanted now, or a single pod of it is on a lost node.
    Outdated,
    /// Its pool has no room for its pods.
    NoRoom,
    /// The scheduler has not bound its pods in time, though there seems to be room.
    Stuck,
    /// Its pods have not appeared in time, or have not reached the scheduler.
    NoPods,
}

#[derive(Clone, Copy)]
pub(super) struct Leaving<'a> {
    pub position: u32,
    pub replica: &'a EarlierReplica,
    pub why: Why,
}

impl Leaving<'_> {
    /// Whether it stays until a replacement is ready.
    fn is_protected(&self) -> bool {
        self.replica.is_serving() || self.replica.has_lost_single()
    }

    /// Whether it is what is wanted, and may yet start.
    fn is_waiting(&self) -> bool {
        matches!(self.why, Why::Stuck | Why::NoPods) && !self.is_protected()
    }
}

impl<'a, P: Policy> Planner<'a, P> {
    /// Removes the replicas that others have taken the place of, and those beyond the number wanted.
    pub fn drop_replaced(&mut self, job: &Job<'a>, leaving: &mut Vec<Leaving<'a>>) {
        leaving.sort_by_cached_key(|it| (!it.is_protected(), it.replica.dispensability()));
        let (ready, mut kept) = (ready_replicas(job), [0, 0]);
        leaving.retain(|it| {
            // Replicas that are what is wanted and only wait are not crowded out by those that they are to replace.
            let kept = &mut kept[usize::from(it.is_waiting())];
            let stays = *kept + if it.is_protected() { ready } else { job.replicas.len() } < job.wanted;
            *kept += usize::from(stays);
            if !stays {
                self.release(job, it.replica);
            }
            stays
        });
    }

    /// Replaces the replicas that do not serve. Each may hand its own room to its replacement.
    pub fn replace_idle(&mut self, job: &mut Job<'a>, leaving: &mut Vec<Leaving<'a>>) {
        let mut failed = BTreeSet::new();
        leaving.retain(|it| {
            let is_due = !it.is_protected() && it.why != Why::NoPods && job.missing() > 0;
            !(is_due && self.replace(job, it, true, &mut failed))
        });
    }

    /// Places replacements beside the replicas that serve. Where there is no room for any, one gives up its own.
    pub fn replace_protected(&mut self, job: &mut Job<'a>, leaving: &mut Vec<Leaving<'a>>) {
        let serving = leaving.iter().filter(|it| it.why == Why::Outdated && it.replica.ready).count();
        let may_go = |it: &Leaving| it.why == Why::Outdated && it.replica.is_serving() && !it.replica.has_lost_single();
        if job.is_stalled {
            // A quota that is used up has room for a replacement only once an old replica has gone.
            let is_over_quota =
                leaving.iter().any(|it| it.why == Why::NoPods && it.replica.refusal == Some(PodRefusal::Quota));
            if is_over_quota && ready_replicas(job) + serving >= job.wanted {
                leaving.iter().rposition(may_go).map(|last| leaving.remove(last));
            }
            return;
        }
        let (mut failed, waiting) = (BTreeSet::new(), leaving.iter().filter(|it| it.is_waiting()).count());
        for it in leaving.iter().rev().filter(|it| it.is_protected()) {
            if job.missing() > waiting {
                self.replace(job, it, false, &mut failed);
            }
        }
        if job.missing() > 0 && waiting == 0 && ready_replicas(job) == job.replicas.len() {
            let given_up = leaving.iter().rposition(|it| may_go(it) && self.replace(job, it, true, &mut failed));
            given_up.map(|position| leaving.remove(position));
        }
    }

    /// Places one replica instead of `old`. `failed` has the sets of nodes whose release has not helped.
    fn replace(
        &mut self,
        job: &mut Job<'a>,
        old: &Leaving<'a>,
        takes_its_room: bool,
        failed: &mut BTreeSet<(bool, Vec<usize>)>,
    ) -> bool {
        let (namespace, is_stuck) = (&job.workload.spec.namespace, old.why == Why::Stuck);
        let released = old.replica.pods.iter().filter(|_| takes_its_room);
        let attempt = (is_stuck, released.filter_map(|pod| self.room.bound_to(namespace, &pod.name)).collect());
        if failed.contains(&attempt) {
            return false;
        }
        let (start, setbacks) = (self.room.mark(), job.setbacks.len());
        if takes_its_room {
            self.release(job, old.replica);
        }
        if is_stuck {
            self.set_back(job, old.replica, true);
        }
        let former = old.replica.former_pools(job);
        let mut search = self.search(job);
        search.is_strict = is_stuck;
        let is_replaced = search.refit(&former);
        if !is_replaced {
            self.room.undo(start);
            job.setbacks.truncate(setbacks);
            failed.insert(attempt);
        }
        is_replaced
    }

    /// Remembers where a replica's pods did not bind: a gang's racks if it goes `by_rack`, and else the pool.
    fn set_back(&self, job: &mut Job, replica: &EarlierReplica, by_rack: bool) {
        let timeout = job.shapes.catalog.input.pending_timeout();
        let until = self.now.saturating_add(timeout.saturating_mul(SETBACK_TIMEOUTS));
        let is_culprit =
            |engine: &str| !by_rack || replica.pods.iter().any(|pod| pod.engine == engine && !pod.is_bound());
        for entry in replica.pools.iter().filter(|entry| is_culprit(&entry.key)) {
            let waiting = replica.pods.iter().filter(|pod| pod.engine == entry.key && !pod.is_bound() && by_rack);
            let block = waiting.filter_map(|pod| pod.segment).find_map(|(id, position)| {
                replica.gangs.iter().find(|gang| gang.id == id)?.segments.get(position as usize)?.block.clone()
            });
            if !job.setbacks.iter().any(|known| (&known.pool, &known.block) == (&entry.value, &block)) {
                job.setbacks.push(Setback { pool: entry.value.clone(), block, until });
            }
        }
    }

    /// Leaves the replicas that were not replaced as they are, except that no gang stays partly bound.
    pub fn spare(&mut self, job: &mut Job<'a>, mut leaving: Vec<Leaving<'a>>) {
        self.drop_replaced(job, &mut leaving);
        let input = job.shapes.catalog.input;
        for Leaving { position, replica, why } in leaving {
            let is_late = replica.refusal.is_some() || self.has_come(replica.deadline(input, false));
            let is_hopeless = |gang: &&Gang| {
                let pods = replica.pods_of(gang);
                let bound = pods.clone().filter(|pod| pod.is_bound()).count();
                let has = |state| pods.clone().any(|pod| pod.state == state);
                let has_no_room = has(PodState::Gone) || has(PodState::Unschedulable);
                bound < gang.size() && ((bound > 0 && (is_late || has_no_room)) || (why == Why::NoRoom && has_no_room))
            };
            let stopped: Vec<_> = replica.gangs.iter().filter(is_hopeless).map(|gang| gang.id).collect();
            if matches!(why, Why::Stuck | Why::NoPods) {
                explain_wait(job, replica, why);
                if !stopped.is_empty() {
                    self.set_back(job, replica, why == Why::Stuck);
                }
            }
            let remains = replica.pods.iter().filter(|pod| pod.segment.is_none_or(|(id, _)| !stopped.contains(&id)));
            let runs = remains.into_iter().any(|pod| pod.is_bound() || pod.is_lost());
            if runs || (why != Why::NoRoom && stopped.is_empty()) {
                job.spared.push(position);
                job.stopped.extend(stopped);
            }
        }
        job.spared.sort_unstable();
        job.replicas.sort_by_key(|replica| replica.earlier.unwrap_or(u32::MAX));
    }
}

fn ready_replicas(job: &Job) -> usize {
    let is_ready = |replica: &&Replica| {
        let earlier = replica.earlier.map(|position| &job.workload.spec.earlier[position as usize]);
        let is_restarting =
            |earlier: &EarlierReplica| replica.gangs.iter().any(|it| it.restarts > 0 && !earlier.gangs.contains(it));
        earlier.is_some_and(|earlier| earlier.ready && !is_restarting(earlier))
    };
    job.replicas.iter().filter(is_ready).count()
}

fn explain_wait(job: &mut Job, replica: &EarlierReplica, why: Why) {
    let reason = match (why, replica.refusal) {
        (Why::Stuck, _) => Reason::new("timed-out", "its pods have not been bound in time, and hold no room"),
        (_, Some(PodRefusal::Quota)) => Reason::new("no-pods", "a quota refuses its pods, so they hold no room"),
        (_, Some(PodRefusal::Admission)) => Reason::new("no-pods", "its pods are refused, so they hold no room"),
        (_, None) => Reason::new("no-pods", "its pods have not reached the scheduler in time, and hold no room"),
    };
    for (engine, pool) in replica.former_pools(job).into_iter().enumerate() {
        pool.into_iter().for_each(|pool| job.miss(engine, pool, &reason));
    }
}
