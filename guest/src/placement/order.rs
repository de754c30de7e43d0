//! The order in which room is given out: to replicas that stay, to those that must fit anew, to new ones, and last to
//! the replacements of replicas that still serve.

use super::earlier::Standing;
use super::job::Job;
use super::planner::Planner;
use super::replace::{Leaving, Why};
use super::reserve::{Broken, reserve};
use super::{EarlierReplica, Gang, PodState, Replica};
use crate::Policy;

/// A deployment's earlier replicas that are not settled yet.
#[derive(Default)]
struct Unsettled<'a> {
    /// Those that are what is wanted, each with its position and its pools.
    current: Vec<(u32, Vec<usize>)>,
    leaving: Vec<Leaving<'a>>,
    /// Whether the deployment is left exactly as it is.
    is_frozen: bool,
}

impl<'a, P: Policy> Planner<'a, P> {
    /// Sorts the jobs into the order in which they are given room, and gives it.
    pub fn plan(&mut self, jobs: &mut [Job<'a>]) {
        jobs.sort_by_cached_key(Job::order);
        let unsettled: Vec<_> = jobs.iter_mut().map(|job| self.sort_out(job)).collect();
        let mut jobs: Vec<_> = jobs.iter_mut().zip(unsettled).filter(|(_, it)| !it.is_frozen).collect();
        // A gang's pods have only their own racks to go to, so their room is set aside first.
        for gangs_turn in [true, false] {
            let has_gang = |job: &Job| job.workload.spec.engines.iter().any(|engine| engine.is_gang());
            jobs.iter_mut()
                .filter(|(job, _)| has_gang(job) == gangs_turn)
                .for_each(|(job, it)| self.keep(job, it, false));
        }
        for (job, unsettled) in &mut jobs {
            self.keep(job, unsettled, true);
            self.drop_replaced(job, &mut unsettled.leaving);
        }
        for tier in jobs.chunk_by_mut(|a, b| a.0.workload.spec.priority == b.0.workload.spec.priority) {
            tier.iter_mut().for_each(|(job, it)| self.replace_idle(job, &mut it.leaving));
            for (job, Unsettled { leaving, .. }) in tier.iter_mut().filter(|(job, _)| !job.is_stalled) {
                let new = job.missing().saturating_sub(leaving.iter().filter(|it| it.why != Why::NoRoom).count());
                self.search(job).fill(new);
            }
            tier.iter_mut().for_each(|(job, it)| self.replace_protected(job, &mut it.leaving));
        }
        jobs.into_iter().for_each(|(job, unsettled)| self.spare(job, unsettled.leaving));
    }

    fn sort_out(&mut self, job: &mut Job<'a>) -> Unsettled<'a> {
        let (spec, mut unsettled) = (job.workload.spec, Unsettled::default());
        self.has_come(job.setbacks.iter().map(|setback| setback.until).min());
        let mut replicas: Vec<_> = spec.earlier.iter().zip(0..).collect();
        replicas.sort_by_cached_key(|(replica, _)| replica.dispensability());
        for (replica, position) in replicas {
            self.count_bound(job, replica);
            match replica.standing(job, &self.room) {
                Standing::Evicted => self.release(job, replica),
                Standing::Current(pools) if !replica.has_lost_single() => unsettled.current.push((position, pools)),
                standing => {
                    unsettled.is_frozen |= matches!(standing, Standing::Unknown);
                    unsettled.leaving.push(Leaving { position, replica, why: Why::Outdated });
                }
            }
        }
        if unsettled.is_frozen {
            job.spared =
                unsettled.current.iter().map(|it| it.0).chain(unsettled.leaving.iter().map(|it| it.position)).collect();
            job.spared.sort_unstable();
        }
        unsettled
    }

    fn count_bound(&mut self, job: &Job<'a>, replica: &EarlierReplica) {
        let (spec, pools) = (job.workload.spec, replica.former_pools(job));
        for pod in replica.pods.iter().filter(|pod| pod.is_bound()) {
            let Some(engine) = spec.engines.iter().position(|engine| engine.name == pod.engine) else { continue };
            let member = pod.member as usize;
            let Some(pool) = pools[engine].filter(|_| member < spec.engines[engine].members.len()) else { continue };
            let pods = |with_shape| job.shapes.member(job.workload, (engine, member), pool, with_shape).ok();
            self.room.count_bound(&spec.namespace, &pod.name, pool, pods);
        }
    }

    /// Keeps the current replicas that can stay. Those with a gang to start anew wait until it `may_regroup`, since
    /// that takes free room.
    fn keep(&mut self, job: &mut Job<'a>, unsettled: &mut Unsettled<'a>, may_regroup: bool) {
        let input = job.shapes.catalog.input;
        for (position, pools) in std::mem::take(&mut unsettled.current) {
            let replica = &job.workload.spec.earlier[position as usize];
            let mut leave = |why| unsettled.leaving.push(Leaving { position, replica, why });
            if job.missing() == 0 {
                leave(Why::Outdated);
                continue;
            }
            let is_unschedulable = replica.has(PodState::Unschedulable);
            let has_lost = replica.pods.iter().any(|pod| pod.is_lost());
            let is_late = !is_unschedulable && !has_lost && self.has_come(replica.deadline(input, false));
            if replica.refusal.is_some() || (is_late && !lacks_gang(job, replica)) {
                job.is_stalled = true;
                leave(Why::NoPods);
                continue;
            }
            let start = self.room.mark();
            let mut reserved = reserve(job, &mut self.room, replica, &pools);
            let is_stuck = is_unschedulable && self.has_come(replica.deadline(input, reserved.waits_for_nodes));
            self.has_come(reserved.restart_at);
            if !may_regroup && !reserved.broken.is_empty() {
                self.room.undo(start);
                unsettled.current.push((position, pools));
                continue;
            }
            let is_stuck = is_stuck && reserved.broken.is_empty();
            let mut regroup = |broken: &Broken<'a>| self.regroup(job, replica, broken, pools[broken.engine]);
            let regrouped =
                (!reserved.lacks_room).then(|| reserved.broken.iter().map(&mut regroup).collect::<Option<Vec<_>>>());
            match regrouped.flatten() {
                Some(gangs) if !is_stuck => {
                    reserved.gangs.extend(gangs);
                    let pools = pools.iter().map(|&pool| pool as u32).collect();
                    job.add(Replica { pools, gangs: reserved.gangs, earlier: Some(position) });
                }
                regrouped => {
                    self.room.undo(start);
                    leave(if regrouped.is_some() { Why::Stuck } else { Why::NoRoom });
                }
            }
        }
    }

    fn regroup(&mut self, job: &mut Job<'a>, replica: &EarlierReplica, broken: &Broken, pool: usize) -> Option<Gang> {
        let (start, now) = (self.room.mark(), self.now);
        for pod in broken.gang.iter().flat_map(|gang| replica.pods_of(gang)) {
            self.room.release(&job.workload.spec.namespace, &pod.name);
        }
        let former = broken.gang.map_or(&[][..], |gang| &gang.segments);
        match (self.search(job).regroup(broken.engine, pool, former, !broken.is_bound), broken.gang) {
            (Some(gang), before) => {
                Some(Gang { restarts: before.map_or(0, |it| it.recent_restarts(now).saturating_add(1)), ..gang })
            }
            (None, before) => {
                self.room.undo(start);
                before.filter(|_| broken.is_bound).cloned()
            }
        }
    }
}

/// Whether a gang of it has been stopped, so that its pods are missing for want of room.
fn lacks_gang(job: &Job, replica: &EarlierReplica) -> bool {
    let engines = job.workload.spec.engines.iter().filter(|engine| engine.is_gang() && !engine.external);
    replica.gangs.len() < engines.map(|engine| engine.copies as usize).sum()
}
