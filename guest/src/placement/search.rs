//! Finds the best pools for one more replica, one for each engine and all in one cluster.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::job::Job;
use super::room::{Footprint, GangAsk, Room, Scope};
use super::{Candidate, Gang, Rack, Replica, Segment};
use crate::Policy;

/// How many pods one deployment may try out in vain, on choices for an engine that left a later engine no pool.
const MAX_WASTED_PODS: u64 = 200_000;

/// Fields are compared in order, and the least choice is the best.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Choice<'a> {
    is_avoided: bool,
    is_a_move: bool,
    rank: Vec<i64>,
    cluster_name: &'a str,
    pool_name: &'a str,
    pool: usize,
}

/// A pool for each engine, and the runner-up in the same cluster.
type Offer<'a> = Vec<(Choice<'a>, Option<Choice<'a>>)>;

/// By a lone pod's match and its copies. None where there is no room.
type Footprints = Vec<((u32, u32), Option<Footprint>)>;

/// What has been worked out for earlier deployments, and holds for later ones.
#[derive(Default)]
pub(super) struct Memo {
    /// By pool: its version, and the footprints at that version.
    footprints: Vec<(u32, Footprints)>,
    /// By pool and by the address of a pod's shape, whether a selector raises an error on the pool's devices.
    raises: BTreeMap<(usize, usize), bool>,
}

pub(super) struct Search<'a, 'j, P> {
    policy: &'a P,
    room: &'j mut Room<'a>,
    memo: &'j mut Memo,
    job: &'j mut Job<'a>,
    /// Whether the pools that the job avoids are closed to single pods too, and not just their last resort.
    pub is_strict: bool,
    tried_pods: u64,
    wasted_pods: u64,
}

impl<'a, 'j, P: Policy> Search<'a, 'j, P> {
    pub fn new(policy: &'a P, room: &'j mut Room<'a>, memo: &'j mut Memo, job: &'j mut Job<'a>) -> Self {
        memo.footprints.resize(room.pools.len(), (0, Vec::new()));
        Self { policy, room, memo, job, is_strict: false, tried_pods: 0, wasted_pods: 0 }
    }

    /// Places up to `count` replicas, and returns how many found room.
    pub fn fill(&mut self, count: usize) -> usize {
        if count == 0 {
            return 0;
        }
        let clusters = 0..self.job.shapes.catalog.input.clusters.len() as u32;
        let offers = clusters.filter_map(|cluster| Some(Reverse((self.offer(cluster, &[])?, cluster))));
        let (mut offers, mut placed): (BinaryHeap<_>, _) = (offers.collect(), 0);
        // A replica changes only its own cluster, so the other clusters' offers stand.
        while let Some(Reverse((offer, cluster))) = offers.pop() {
            self.accept(&offer, offers.peek().map(|next| &next.0.0));
            placed += 1;
            if placed == count {
                break;
            }
            offers.extend(self.offer(cluster, &[]).map(|offer| Reverse((offer, cluster))));
        }
        placed
    }

    /// Places one replica, with each engine on its `former` pool if that has room.
    pub fn refit(&mut self, former: &[Option<usize>]) -> bool {
        let cluster = former.iter().flatten().next().map(|&pool| self.job.shapes.catalog.input.pools[pool].cluster);
        match cluster.and_then(|cluster| self.offer(cluster, former)) {
            Some(offer) => self.accept(&offer, None),
            None if cluster.is_some() && self.job.shapes.catalog.input.clusters.len() == 1 => return false,
            None => return self.fill(1) == 1,
        }
        true
    }

    fn accept(&mut self, offer: &Offer<'a>, elsewhere: Option<&Offer<'a>>) {
        let mut gangs = Vec::new();
        for (engine, (chosen, second)) in offer.iter().enumerate() {
            let other = second.iter().chain(elsewhere.map(|offer| &offer[engine].0)).min();
            if let Some(other) =
                other.filter(|other| (other.is_avoided, other.is_a_move) == (chosen.is_avoided, chosen.is_a_move))
                && let [Some(chosen), Some(other)] = [chosen, other].map(|it| self.candidate(engine, it.pool))
            {
                self.job.notes.extend(self.policy.explain_choice(&chosen, &other));
            }
            for segments in self.seat(engine, chosen.pool, true).into_iter().flat_map(|(_, gangs)| gangs) {
                gangs.push(self.job.gang(engine, self.room.block_label(chosen.pool), segments));
            }
        }
        self.job.add(Replica { pools: offer.iter().map(|(it, _)| it.pool as u32).collect(), gangs, earlier: None });
    }

    fn offer(&mut self, cluster: u32, former: &[Option<usize>]) -> Option<Offer<'a>> {
        // An engine that has no room even alone would otherwise be found out once for every choice of the others.
        if (1..self.job.workload.engines.len()).any(|engine| self.choices(cluster, engine, None).is_empty()) {
            return None;
        }
        let mut offer = Offer::new();
        self.complete(cluster, &mut offer, former).then_some(offer)
    }

    /// Extends `offer` to the remaining engines. The room is left as it was.
    fn complete(&mut self, cluster: u32, offer: &mut Offer<'a>, former: &[Option<usize>]) -> bool {
        let engine = offer.len();
        let mut choices = self.choices(cluster, engine, former.get(engine).copied().flatten()).into_iter().peekable();
        while let Some(choice) = choices.next() {
            let (pool, start, tried_before) = (choice.pool, self.room.mark(), self.tried_pods);
            offer.push((choice, choices.peek().cloned()));
            if offer.len() == self.job.workload.engines.len() {
                return true;
            }
            self.seat(engine, pool, false);
            let is_complete = self.complete(cluster, offer, former);
            self.room.undo(start);
            if is_complete {
                return true;
            }
            offer.pop();
            self.wasted_pods += self.tried_pods - tried_before;
            if self.wasted_pods > MAX_WASTED_PODS {
                self.job.ran_out_of_budget = true;
                break;
            }
        }
        false
    }

    /// The cluster's pools that have room for an engine, best first.
    fn choices(&mut self, cluster: u32, engine: usize, former: Option<usize>) -> Vec<Choice<'a>> {
        let (input, eligible) = (self.job.shapes.catalog.input, &self.job.eligible[engine]);
        let [first, end] =
            [cluster, cluster + 1].map(|at| eligible.partition_point(|&it| input.pools[it as usize].cluster < at));
        let is_closed_if_avoided = self.is_strict || self.job.workload.spec.engines[engine].is_gang();
        let mut choices = Vec::new();
        for position in first..end {
            let pool = self.job.eligible[engine][position] as usize;
            let is_avoided = self.job.avoids(pool);
            if !(is_avoided && is_closed_if_avoided)
                && let Some(candidate) = self.candidate(engine, pool)
            {
                let (cluster_name, pool_name) = (&candidate.cluster.name, &candidate.pool.name);
                let rank = self.policy.rank_pool(&candidate);
                choices.push(Choice {
                    is_avoided,
                    is_a_move: Some(pool) != former,
                    rank,
                    cluster_name,
                    pool_name,
                    pool,
                });
            }
        }
        choices.sort_unstable();
        choices
    }

    /// None if the pool has no room for the engine.
    fn candidate(&mut self, engine: usize, pool: usize) -> Option<Candidate<'a>> {
        let Footprint { stranded, idle, new_nodes, .. } = self.footprint(engine, pool)?;
        Some(Candidate { stranded, idle, new_nodes, ..self.bare_candidate(engine, pool) })
    }

    fn bare_candidate(&self, engine: usize, position: usize) -> Candidate<'a> {
        let deployment = self.job.workload.spec;
        let target = self.job.shapes.catalog.target(deployment, position);
        Candidate {
            class: target.class,
            replicas_in_cluster: self.job.replicas_by_cluster.get(&target.pool.cluster).copied().unwrap_or(0),
            devices_in_use: self.room.devices_in_use[target.pool.cluster as usize],
            unusable_nodes: self.room.pools[position].down.cast_signed(),
            ..Candidate::new(deployment, &deployment.engines[engine], target.cluster, target.pool)
        }
    }

    fn footprint(&mut self, engine: usize, pool: usize) -> Option<Footprint> {
        let (job, version) = (&self.job, self.room.pools[pool].version);
        let key = match (&job.workload.engines[engine][..], job.shapes.catalog.class_of(pool)) {
            ([alone], Some(class)) if !self.room.pools[pool].is_live => {
                job.shapes.matched(alone, class).map(|it| (it.id, job.workload.spec.engines[engine].copies))
            }
            _ => None,
        };
        let (known_at, known) = &mut self.memo.footprints[pool];
        if std::mem::replace(known_at, version) != version {
            known.clear();
        }
        if let Some(&(_, footprint)) = known.iter().find(|(other, _)| Some(*other) == key) {
            self.tried_pods += key.map_or(0, |(_, copies)| u64::from(copies));
            return footprint;
        }
        let start = self.room.mark();
        let footprint = self.seat(engine, pool, false).map(|(footprint, _)| footprint);
        self.room.undo(start);
        self.memo.footprints[pool].1.extend(key.map(|key| (key, footprint)));
        footprint
    }

    /// Seats every copy of an engine, and gives each gang's segments. After a failure, the caller undoes it.
    fn seat(&mut self, engine: usize, pool: usize, is_final: bool) -> Option<(Footprint, Vec<Vec<Segment>>)> {
        let (start, members) = (self.room.mark(), self.job.members(engine, pool).ok()?);
        let spec = &self.job.workload.spec.engines[engine];
        self.tried_pods += u64::from(spec.copies) * members.iter().map(|pods| u64::from(pods.count)).sum::<u64>();
        for pods in &members {
            let Some(shape) = &pods.shape else { continue };
            let raises = self.memo.raises.entry((pool, std::rc::Rc::as_ptr(shape).addr()));
            if *raises.or_insert_with(|| self.room.selector_error(pool, pods).is_some()) {
                return None;
            }
        }
        let mut gangs = Vec::new();
        for _ in 0..spec.copies {
            match spec.is_gang() {
                true => gangs.push(self.seat_gang(engine, pool, is_final)?),
                false => self.room.seat_all(pool, &members, Scope::NEW).then_some(())?,
            }
        }
        Some((self.room.footprint(start, &members), gangs))
    }

    fn seat_gang(&mut self, engine: usize, pool: usize, is_final: bool) -> Option<Vec<Segment>> {
        let (members, bare) = (self.job.members(engine, pool).ok()?, self.bare_candidate(engine, pool));
        let ask = GangAsk {
            pool,
            members: &members,
            within: bare.engine.within.as_deref(),
            avoided: self.job.avoided_racks(pool),
        };
        let with = |rack: Rack<'a>| Candidate { rack: Some(rack), ..bare.clone() };
        let seated = self.room.seat_gang(&ask, |rack| self.policy.rank_rack(&with(rack)))?;
        if let Some([chosen, other]) = seated.choice.filter(|_| is_final) {
            self.job.notes.extend(self.policy.explain_choice(&with(chosen), &with(other)));
        }
        Some(seated.segments)
    }

    /// Places one gang of a replica that stays in its pool: in its `former` racks if it can, and else in others if it
    /// `may_move`. After a failure, nothing is seated.
    pub fn regroup(&mut self, engine: usize, pool: usize, former: &[Segment], may_move: bool) -> Option<Gang> {
        let members = self.job.members(engine, pool).ok()?;
        let ask = GangAsk { pool, members: &members, within: None, avoided: Vec::new() };
        let may_move = may_move && !self.job.avoids(pool);
        let segments =
            self.room.reseat_gang(&ask, former).or_else(|| may_move.then(|| self.seat_gang(engine, pool, true))?)?;
        Some(self.job.gang(engine, self.room.block_label(pool), segments))
    }
}
