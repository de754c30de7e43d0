//! Finds the best pools for one more replica, one for each engine and all in one cluster.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Candidate;
use super::capacity::{Capacity, Footprint};
use super::catalog::Catalog;
use super::job::Job;
use crate::Policy;

/// How many pods one deployment may try out in vain, on choices for an engine that left a later engine no pool.
const MAX_WASTED_PODS: u64 = 200_000;

/// Fields are compared in order, and the least offer is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer<'a> {
    ranks: Vec<Vec<i64>>,
    cluster_name: &'a str,
    cluster: u32,
    pools: Vec<usize>,
}

pub(super) struct Search<'a, 'j, P> {
    policy: &'a P,
    catalog: &'a Catalog<'a>,
    capacity: &'j mut Capacity,
    job: &'j mut Job<'a>,
    tried_pods: u64,
    wasted_pods: u64,
}

impl<'a, 'j, P: Policy> Search<'a, 'j, P> {
    pub fn new(policy: &'a P, catalog: &'a Catalog<'a>, capacity: &'j mut Capacity, job: &'j mut Job<'a>) -> Self {
        Self { policy, catalog, capacity, job, tried_pods: 0, wasted_pods: 0 }
    }

    /// Places the missing replicas, as far as there is room.
    pub fn fill(&mut self) {
        let clusters: Vec<_> = self.job.eligible.keys().copied().filter(|_| self.job.missing() > 0).collect();
        let mut offers: BinaryHeap<_> =
            clusters.into_iter().filter_map(|it| self.offer(it, &[])).map(Reverse).collect();
        // A replica changes only its own cluster, so the other clusters' offers stand.
        while let Some(Reverse(Offer { cluster, pools, .. })) = offers.pop() {
            self.accept(pools);
            if self.job.missing() == 0 {
                return;
            }
            offers.extend(self.offer(cluster, &[]).map(Reverse));
        }
    }

    /// Places one replica in a cluster, with each engine on its `former` pool if that has room.
    pub fn refit(&mut self, cluster: u32, former: &[Option<usize>]) -> bool {
        self.offer(cluster, former).map(|offer| self.accept(offer.pools)).is_some()
    }

    fn accept(&mut self, pools: Vec<usize>) {
        for (engine, &pool) in pools.iter().enumerate() {
            self.seat(engine, pool);
        }
        self.job.add(pools);
    }

    fn offer(&mut self, cluster: u32, former: &[Option<usize>]) -> Option<Offer<'a>> {
        // An engine that has no room even alone would otherwise be found out once for every choice of the others.
        if (1..self.job.workload.engines.len()).any(|engine| self.choices(cluster, engine, None).is_empty()) {
            return None;
        }
        let cluster_name = &self.catalog.input.clusters[cluster as usize].name;
        let mut offer = Offer { ranks: Vec::new(), cluster_name, cluster, pools: Vec::new() };
        self.complete(&mut offer, former).then_some(offer)
    }

    /// Extends `offer` to the remaining engines. The capacity is left as it was.
    fn complete(&mut self, offer: &mut Offer, former: &[Option<usize>]) -> bool {
        let engine = offer.pools.len();
        if engine == self.job.workload.engines.len() {
            return true;
        }
        for (rank, pool) in self.choices(offer.cluster, engine, former.get(engine).copied().flatten()) {
            let (start, tried_before) = (self.capacity.mark(), self.tried_pods);
            self.seat(engine, pool);
            offer.ranks.push(rank);
            offer.pools.push(pool);
            let is_complete = self.complete(offer, former);
            self.capacity.undo(start);
            if is_complete {
                return true;
            }
            offer.ranks.pop();
            offer.pools.pop();
            self.wasted_pods += self.tried_pods - tried_before;
            if self.wasted_pods > MAX_WASTED_PODS {
                self.job.ran_out_of_budget = true;
                break;
            }
        }
        false
    }

    /// The cluster's pools that have room for an engine, best first.
    fn choices(&mut self, cluster: u32, engine: usize, former: Option<usize>) -> Vec<(Vec<i64>, usize)> {
        let pools = self.job.eligible.get(&cluster).map(|engines| engines[engine].clone()).unwrap_or_default();
        let mut choices: Vec<_> = pools.into_iter().filter_map(|pool| Some((self.rank(engine, pool)?, pool))).collect();
        let name = |pool: usize| &self.catalog.input.pools[pool].name;
        choices.sort_by(|(a_rank, a), (b_rank, b)| {
            (Some(*a) != former, a_rank, name(*a)).cmp(&(Some(*b) != former, b_rank, name(*b)))
        });
        choices
    }

    fn rank(&mut self, engine: usize, position: usize) -> Option<Vec<i64>> {
        let start = self.capacity.mark();
        let footprint = self.seat(engine, position);
        self.capacity.undo(start);
        let Footprint { stranded, idle, new_nodes } = footprint?;
        let (deployment, pool) = (self.job.workload.spec, &self.catalog.input.pools[position]);
        Some(self.policy.rank_pool(&Candidate {
            deployment,
            engine: &deployment.engines[engine],
            cluster: self.catalog.cluster_of(position),
            pool,
            class: self.catalog.target(deployment, position).class,
            rack: None,
            replicas_in_cluster: self.job.replicas_by_cluster.get(&pool.cluster).copied().unwrap_or(0),
            devices_in_use: self.capacity.devices_in_use[pool.cluster as usize],
            stranded,
            idle,
            new_nodes,
            unusable_nodes: self.capacity.pools[position].down.cast_signed(),
        }))
    }

    fn seat(&mut self, engine: usize, pool: usize) -> Option<Footprint> {
        let (start, gang) = (self.capacity.mark(), self.job.gang(engine, pool).ok()?);
        let copies = self.job.workload.spec.engines[engine].copies;
        self.tried_pods += u64::from(copies) * gang.iter().map(|pods| u64::from(pods.count)).sum::<u64>();
        self.capacity.seat_engine(pool, &gang, copies).then(|| self.capacity.footprint(start, &gang))
    }
}
