//! Sets room aside for the pods that a placed replica still lacks, and finds the gangs that have to start anew.

use super::job::Job;
use super::room::{Room, Scope};
use super::{EarlierPod, EarlierReplica, Gang, PodState, Segment};

/// A gang that has to start anew.
pub(super) struct Broken<'a> {
    pub engine: usize,
    /// None for one that has been stopped.
    pub gang: Option<&'a Gang>,
    /// Whether all its pods are still bound, so that it is better left as it is than moved.
    pub is_bound: bool,
}

#[derive(Default)]
pub(super) struct Reserved<'a> {
    /// Those that stay as they are.
    pub gangs: Vec<Gang>,
    pub broken: Vec<Broken<'a>>,
    /// Whether a single pod has no room, and that is certain enough to act on.
    pub lacks_room: bool,
    pub waits_for_nodes: bool,
    /// When a gang that is backing off may restart.
    pub restart_at: Option<u64>,
}

struct Reservation<'a, 'r> {
    job: &'r Job<'a>,
    room: &'r mut Room<'a>,
    earlier: &'a EarlierReplica,
    engine: usize,
    pool: usize,
    reserved: &'r mut Reserved<'a>,
}

pub(super) fn reserve<'a>(
    job: &Job<'a>,
    room: &mut Room<'a>,
    earlier: &'a EarlierReplica,
    pools: &[usize],
) -> Reserved<'a> {
    let (start, mut reserved) = (room.mark(), Reserved::default());
    // The scheduler allocates a pod's claims a moment before it binds the pod.
    for pod in earlier.pods.iter().filter(|pod| matches!(pod.state, PodState::Pending | PodState::Unschedulable)) {
        room.release(&job.workload.spec.namespace, &pod.name);
    }
    for ((engine, spec), &pool) in job.workload.spec.engines.iter().enumerate().zip(pools) {
        let mut reservation = Reservation { job, room, earlier, engine, pool, reserved: &mut reserved };
        let pods = earlier.pods.iter().filter(|pod| pod.engine == spec.name);
        let mut gangs = earlier.gangs.iter().filter(|gang| gang.engine == spec.name);
        match (spec.is_gang(), spec.external) {
            (false, _) => reservation.singles(&pods.collect::<Vec<_>>()),
            (true, false) => (0..spec.copies).for_each(|_| reservation.gang(gangs.next())),
            (true, true) => {
                let mut pods: Vec<_> = pods.collect();
                for _ in 0..spec.copies {
                    let mut wanted: Vec<_> = spec.members.iter().map(|member| member.pods).collect();
                    let is_next = |pod: &mut &EarlierPod| {
                        wanted.get_mut(pod.member as usize).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
                    };
                    reservation.external_gang(gangs.next(), &pods.extract_if(.., is_next).collect::<Vec<_>>());
                }
            }
        }
    }
    reserved.waits_for_nodes = room.footprint(start, &[]).waits_for_nodes;
    reserved
}

impl<'a> Reservation<'a, '_> {
    /// Seats `count` pods of a member, and says whether all found room.
    fn seat(&mut self, member: u32, count: u32, scope: Option<Scope>) -> bool {
        let (shapes, place) = (self.job.shapes, (self.engine, member as usize));
        let exists = place.1 < self.job.workload.engines[self.engine].len();
        count == 0
            || scope.filter(|_| exists).is_some_and(|scope| {
                let pods = shapes.member(self.job.workload, place, self.pool, true);
                pods.is_ok_and(|pods| self.room.seat(self.pool, &pods.with_count(count), scope) == count)
            })
    }

    /// Pods that Berth made are given up only once the scheduler agrees that they have no room, since they may differ
    /// from their template in ways that let them bind.
    fn is_certain(&self, pods: &[&EarlierPod]) -> bool {
        let is_external = self.job.workload.spec.engines[self.engine].external;
        pods.iter().any(|pod| pod.state == PodState::Unschedulable)
            || (is_external && pods.is_empty() && self.room.pools[self.pool].is_live)
    }

    fn singles(&mut self, pods: &[&EarlierPod]) {
        let bound = pods.iter().filter(|pod| pod.is_bound()).count() as u32;
        let waiting = self.job.workload.spec.engines[self.engine].copies.saturating_sub(bound);
        self.reserved.lacks_room |= !self.seat(0, waiting, Some(Scope::ANY)) && self.is_certain(pods);
    }

    fn gang(&mut self, gang: Option<&'a Gang>) {
        let engine = self.engine;
        let Some(gang) = gang else { return self.reserved.broken.push(Broken { engine, gang: None, is_bound: false }) };
        let (pods, now) = (self.earlier.pods_of(gang).collect::<Vec<_>>(), self.job.shapes.catalog.input.now());
        let is_bound = pods.iter().filter(|pod| pod.is_bound()).count() >= gang.size();
        let restart_at = self.earlier.disrupted.contains(&gang.id).then(|| gang.may_restart_at(now));
        let (start, is_due) = (self.room.mark(), restart_at.is_some_and(|at| at <= now));
        let mut fits = || {
            let each = gang.segments.iter().zip(0..).map(|(segment, position)| {
                let bound =
                    pods.iter().filter(|pod| pod.is_bound() && pod.segment == Some((gang.id, position))).count();
                let scope = self.room.scope(self.pool, segment.block.as_deref());
                self.seat(segment.member, segment.pods.saturating_sub(bound as u32), scope)
            });
            each.filter(|fits| !fits).count() == 0
        };
        if is_due || pods.iter().any(|pod| pod.is_lost()) || (!fits() && self.is_certain(&pods)) {
            self.room.undo(start);
            return self.reserved.broken.push(Broken { engine, gang: Some(gang), is_bound });
        }
        self.reserved.restart_at = self.reserved.restart_at.into_iter().chain(restart_at).min();
        self.reserved.gangs.push(gang.clone());
    }

    /// Someone else's pods need not follow the racks that were set aside, so a gang that runs is reported where it is.
    fn external_gang(&mut self, gang: Option<&'a Gang>, pods: &[&EarlierPod]) {
        let (spec, namespace) = (&self.job.workload.spec.engines[self.engine], &self.job.workload.spec.namespace);
        let (start, bound) = (self.room.mark(), pods.iter().filter(|pod| pod.is_bound()));
        if bound.clone().next().is_none() {
            let segments = gang.iter().flat_map(|gang| &gang.segments);
            let mut seat =
                |it: &Segment| self.seat(it.member, it.pods, self.room.scope(self.pool, it.block.as_deref()));
            if segments.into_iter().all(&mut seat) && gang.is_some() {
                return self.reserved.gangs.extend(gang.cloned());
            }
            self.room.undo(start);
            return self.reserved.broken.push(Broken { engine: self.engine, gang, is_bound: false });
        }
        let mut segments = Vec::<Segment>::new();
        for pod in bound {
            let block = self.room.rack_of(namespace, &pod.name).map(String::from);
            match segments.iter_mut().find(|segment| (segment.member, &segment.block) == (pod.member, &block)) {
                Some(segment) => segment.pods += 1,
                None => segments.push(Segment { member: pod.member, block, pods: 1 }),
            }
        }
        segments.sort_by(|a, b| (a.member, &a.block).cmp(&(b.member, &b.block)));
        let mut is_whole = true;
        // Pods of a member that rides along name no template, so they are never seen.
        for (member, position) in spec.members.iter().zip(0..).filter(|(member, _)| member.node_selector.is_some()) {
            let seen: u32 = segments.iter().filter(|it| it.member == position).map(|it| it.pods).sum();
            let (waiting, beside) = (member.pods - seen, self.room.scope(self.pool, segments[0].block.as_deref()));
            let before = self.room.mark();
            if !self.seat(position, waiting, beside) {
                self.room.undo(before);
                self.seat(position, waiting, Some(Scope::ANY));
            }
            is_whole &= waiting == 0;
        }
        let block_label = self.room.block_label(self.pool).map(String::from);
        let (id, started) = gang.map_or((0, 0), |gang| (gang.id, gang.started));
        self.reserved.gangs.push(match gang {
            Some(gang) if !is_whole => gang.clone(),
            _ => Gang { id, engine: spec.name.clone(), block_label, segments, restarts: 0, started },
        });
    }
}
