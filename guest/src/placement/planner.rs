//! The order in which room is given out: to replicas that stay, to those that must fit anew, and then to new ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::capacity::{Capacity, Health, Pods, Tenancy};
use super::catalog::Catalog;
use super::job::{Job, unselected, untolerated};
use super::search::Search;
use super::workload::Workload;
use super::{EarlierReplica, Outcome};
use crate::Policy;
use crate::types::Finding;

pub(super) struct Planner<'a, P> {
    policy: &'a P,
    catalog: &'a Catalog<'a>,
    capacity: Capacity,
    /// By deployment, the devices that its running pods hold and that have not been counted as its own yet.
    tenancies: BTreeMap<u32, Vec<Tenancy>>,
}

/// What becomes of a replica that was placed earlier.
enum Fate {
    /// It stays on these pools, room or no room.
    Stays(Vec<usize>),
    /// It has to fit anew, and runs on until it does.
    Displaced,
    /// It has to go, even with nowhere to go.
    Drained,
    /// Its pool's class or cluster is broken, so nothing can be said.
    Unknown,
}

/// Pods that stay and hold no devices yet, which need a node each.
struct Waiting<'a> {
    pool: usize,
    gang: Vec<Pods<'a>>,
}

impl<'a, P: Policy> Planner<'a, P> {
    pub fn new(policy: &'a P, catalog: &'a Catalog<'a>) -> Self {
        let (capacity, tenancies) = Capacity::new(catalog);
        Self { policy, catalog, capacity, tenancies }
    }

    pub fn plan(mut self, workloads: &'a [Workload<'a>], findings: &mut Vec<Finding>) -> Vec<Outcome> {
        let mut jobs: Vec<_> = workloads.iter().map(|workload| Job::new(self.policy, self.catalog, workload)).collect();
        jobs.sort_by_cached_key(Job::priority);

        let displaced: Vec<_> = jobs.iter_mut().map(|job| self.keep(job)).collect();
        let waiting = jobs.iter().flat_map(|job| self.reseat(job)).collect();
        self.reserve(waiting);
        for (job, displaced) in jobs.iter_mut().zip(&displaced) {
            if let Some(displaced @ [_, ..]) = displaced.as_deref() {
                self.refit(job, displaced);
            }
        }
        for (job, _) in jobs.iter_mut().zip(&displaced).filter(|(_, it)| it.as_ref().is_some_and(Vec::is_empty)) {
            Search::new(self.policy, self.catalog, &mut self.capacity, job).fill();
        }
        jobs.into_iter().map(|job| job.finish(&mut self.capacity, findings)).collect()
    }

    /// Keeps the earlier replicas that stay, and returns the displaced ones. None leaves the deployment as it is.
    fn keep(&self, job: &mut Job) -> Option<Vec<u32>> {
        let fates: Vec<_> = job.workload.spec.earlier.iter().map(|earlier| self.fate(job, earlier)).zip(0..).collect();
        if fates.iter().any(|(fate, _)| matches!(fate, Fate::Unknown)) {
            job.spared = fates.iter().filter(|(fate, _)| !matches!(fate, Fate::Drained)).map(|(_, at)| *at).collect();
            return None;
        }
        let mut displaced = Vec::new();
        for (fate, position) in fates {
            match fate {
                Fate::Stays(pools) if job.missing() > 0 => job.add(pools),
                Fate::Displaced => displaced.push(position),
                _ => {}
            }
        }
        displaced.truncate(job.missing());
        Some(displaced)
    }

    fn fate(&self, job: &Job, earlier: &EarlierReplica) -> Fate {
        let deployment = job.workload.spec;
        let Some(cluster) = self.catalog.input.clusters.iter().find(|it| it.name == earlier.cluster) else {
            return Fate::Displaced;
        };
        let is_refused =
            |pool: usize| self.policy.restrict_pool(&self.catalog.target(deployment, pool)).is_some_and(|it| it.evict);
        if untolerated(deployment, cluster).any(|taint| taint.effect == "NoExecute")
            || self.pools_of(earlier).any(is_refused)
        {
            return Fate::Drained;
        }
        if self.pools_of(earlier).any(|pool| self.catalog.class_of(pool).is_none()) {
            return Fate::Unknown;
        }
        let suited = |(engine, pool): (usize, Option<usize>)| pool.filter(|&pool| job.gang(engine, pool).is_ok());
        match self.former(job, earlier).into_iter().enumerate().map(suited).collect() {
            Some(pools) if earlier.unchanged && unselected(deployment, cluster).is_none() => Fate::Stays(pools),
            _ => Fate::Displaced,
        }
    }

    /// Those of an earlier replica's pools that still exist.
    fn pools_of(&self, earlier: &EarlierReplica) -> impl Iterator<Item = usize> {
        earlier.pools.iter().filter_map(|entry| self.catalog.find_pool(&earlier.cluster, &entry.value))
    }

    /// Where each of today's engines was.
    fn former(&self, job: &Job, earlier: &EarlierReplica) -> Vec<Option<usize>> {
        let pool = |engine: &str| earlier.pools.iter().find(|entry| entry.key == engine).map(|entry| &entry.value);
        job.workload.spec.engines.iter().map(|it| self.catalog.find_pool(&earlier.cluster, pool(&it.name)?)).collect()
    }

    /// Seats the pods that stay on the nodes where they run, in place of their claims. That counts their Synthetic
    /// devices too, and during a rollout it counts what they will need. Returns the pods that are not running.
    fn reseat(&mut self, job: &Job<'a>) -> Vec<Waiting<'a>> {
        let kept: BTreeSet<_> = job.replicas.iter().flat_map(|pools| (0..).zip(pools.iter().copied())).collect();
        let mut homes = BTreeMap::<_, Vec<_>>::new();
        let own = self.tenancies.entry(job.workload.position).or_default();
        for tenancy in own.extract_if(.., |tenancy| kept.contains(&(tenancy.engine, tenancy.pool))) {
            self.capacity.release(&tenancy);
            homes.entry((tenancy.engine as usize, tenancy.member, tenancy.pool)).or_default().push(tenancy.node);
        }
        let mut waiting = Vec::new();
        for (engine, &pool) in job.replicas.iter().flat_map(|pools| pools.iter().enumerate()) {
            for _ in 0..job.workload.spec.engines[engine].copies {
                let mut gang = job.gang(engine, pool).unwrap_or_default();
                for pods in &mut gang {
                    let homes = homes.entry((engine, pods.member, pool)).or_default();
                    while let Some(node) = homes.pop_if(|_| pods.count > 0) {
                        pods.count -= u32::from(self.capacity.seat_on(pool, node, pods));
                    }
                }
                gang.retain(|pods| pods.count > 0);
                waiting.push(Waiting { pool, gang });
            }
        }
        waiting
    }

    /// Sets room aside for pods that stay. One without any waits for a node that is down, or else for the whole pool.
    fn reserve(&mut self, mut waiting: Vec<Waiting>) {
        waiting.sort_by_key(|it| Reverse(it.gang.first().map(|pods| pods.matched.size())));
        for Waiting { pool, gang } in waiting {
            if self.capacity.seat(pool, &gang, Health::Usable) {
                continue;
            }
            for pod in gang.iter().flat_map(|pods| (0..pods.count).map(|_| [Pods { count: 1, ..*pods }])) {
                let is_seated = [Health::Down, Health::Usable].into_iter().any(|it| self.capacity.seat(pool, &pod, it));
                self.capacity.pools[pool].is_overfull |= !is_seated;
            }
        }
    }

    /// Finds room for displaced replicas, which may count on their own pods' devices, and spares those that get none.
    fn refit(&mut self, job: &mut Job<'a>, displaced: &[u32]) {
        let own = self.tenancies.remove(&job.workload.position).unwrap_or_default();
        own.iter().for_each(|tenancy| self.capacity.release(tenancy));
        let earlier = |position: u32| &job.workload.spec.earlier[position as usize];
        let homes: Vec<_> = displaced.iter().map(|&at| (at, earlier(at), self.former(job, earlier(at)))).collect();
        let (mut search, mut homeless) = (Search::new(self.policy, self.catalog, &mut self.capacity, job), Vec::new());
        for (position, earlier, former) in homes {
            let cluster = self.catalog.input.clusters.iter().zip(0..).find(|(it, _)| it.name == earlier.cluster);
            if !cluster.is_some_and(|(_, cluster)| search.refit(cluster, &former)) {
                homeless.push((position, earlier));
            }
        }
        search.fill();

        // On a pool that the deployment still uses, the new replicas take the place of the old ones.
        let used: BTreeSet<_> = job.replicas.iter().flatten().copied().collect();
        homeless.retain(|(_, earlier)| !self.pools_of(earlier).any(|pool| used.contains(&pool)));
        homeless.truncate(job.missing());
        let occupied: BTreeSet<_> = homeless.iter().flat_map(|(_, earlier)| self.pools_of(earlier)).collect();
        own.iter().filter(|tenancy| occupied.contains(&tenancy.pool)).for_each(|tenancy| self.capacity.hold(tenancy));
        job.spared = homeless.into_iter().map(|(position, _)| position).collect();
    }
}
