//! Reading the state of a replica that was placed earlier.

use std::collections::BTreeSet;

use super::job::{Job, unselected, untolerated};
use super::room::Room;
use super::{EarlierPod, EarlierReplica, Gang, PlacementInput, PodState};

/// A replica that waits for a node to be added gets this many pending timeouts.
const AUTOSCALER_PATIENCE: u64 = 8;
/// A gang that keeps failing waits this long before its second restart, and twice as long each time up to the limit.
const FIRST_BACKOFF: u64 = 10;
const LONGEST_BACKOFF: u64 = 300;
/// After this long without a restart, the next one is the first again.
const BACKOFF_RESET: u64 = 900;

/// How a replica stands with what its deployment asks for now.
pub(super) enum Standing {
    /// It is what is wanted, on these pools.
    Current(Vec<usize>),
    /// It has to be replaced, and runs on until it is.
    Outdated,
    /// It has to go, even with nowhere to go.
    Evicted,
    /// Its pool's class or cluster is broken, so nothing can be said.
    Unknown,
}

impl PlacementInput {
    pub(super) fn now(&self) -> u64 {
        self.live.as_ref().map_or(0, |live| live.now)
    }

    pub(super) fn pending_timeout(&self) -> u64 {
        self.live.as_ref().map_or(u64::MAX, |live| live.pending_timeout)
    }
}

impl EarlierPod {
    /// Whether it is on a node that works.
    pub(super) fn is_bound(&self) -> bool {
        matches!(self.state, PodState::Bound | PodState::Ready)
    }

    pub(super) fn is_lost(&self) -> bool {
        matches!(self.state, PodState::Lost | PodState::Gone)
    }
}

impl Gang {
    pub(super) fn size(&self) -> usize {
        self.segments.iter().map(|segment| segment.pods as usize).sum()
    }

    /// Its count of restarts, as of `now`.
    pub(super) fn recent_restarts(&self, now: u64) -> u32 {
        if now.saturating_sub(self.started) > BACKOFF_RESET { 0 } else { self.restarts }
    }

    pub(super) fn may_restart_at(&self, now: u64) -> u64 {
        let Some(doublings) = self.recent_restarts(now).checked_sub(1) else { return 0 };
        self.started.saturating_add((FIRST_BACKOFF << doublings.min(16)).min(LONGEST_BACKOFF))
    }
}

impl EarlierReplica {
    pub(super) fn pods_of(&self, gang: &Gang) -> impl Iterator<Item = &EarlierPod> + Clone {
        let id = gang.id;
        self.pods.iter().filter(move |pod| pod.segment.is_some_and(|(gang, _)| gang == id))
    }

    pub(super) fn has(&self, state: PodState) -> bool {
        self.pods.iter().any(|pod| pod.state == state)
    }

    /// Whether any single pod or whole gang of it is ready.
    pub(super) fn is_serving(&self) -> bool {
        let is_ready = |pod: &&EarlierPod| pod.state == PodState::Ready;
        self.pods.iter().filter(is_ready).any(|pod| pod.segment.is_none())
            || self.gangs.iter().any(|gang| self.pods_of(gang).filter(is_ready).count() >= gang.size())
    }

    /// Whether a pod outside any gang is on a lost node. Its Deployment still counts it, and makes no other for it.
    pub(super) fn has_lost_single(&self) -> bool {
        self.pods.iter().any(|pod| pod.segment.is_none() && pod.is_lost())
    }

    /// The least is the one to keep longest.
    pub(super) fn dispensability(&self) -> impl Ord + use<> {
        let bound = self.pods.iter().filter(|pod| pod.is_bound()).count();
        (!self.ready, !self.is_serving(), std::cmp::Reverse((bound, self.pods.len())))
    }

    /// When it will have waited too long, if it is waiting.
    pub(super) fn deadline(&self, input: &PlacementInput, waits_for_nodes: bool) -> Option<u64> {
        let patience = input.pending_timeout().saturating_mul(if waits_for_nodes { AUTOSCALER_PATIENCE } else { 1 });
        Some(self.waiting_since?.saturating_add(patience))
    }

    /// Where each of today's engines was.
    pub(super) fn former_pools(&self, job: &Job) -> Vec<Option<usize>> {
        let pool = |engine: &str| self.pools.iter().find(|entry| entry.key == engine).map(|entry| &entry.value);
        job.workload
            .spec
            .engines
            .iter()
            .map(|it| job.shapes.catalog.find_pool(&self.cluster, pool(&it.name)?))
            .collect()
    }

    pub(super) fn standing(&self, job: &Job, room: &Room) -> Standing {
        let (catalog, deployment) = (job.shapes.catalog, job.workload.spec);
        let Some(cluster) = catalog.input.clusters.iter().find(|it| it.name == self.cluster) else {
            return Standing::Outdated;
        };
        let pools = || self.pools.iter().filter_map(|entry| catalog.find_pool(&self.cluster, &entry.value));
        if untolerated(deployment, cluster).any(|taint| taint.effect == "NoExecute")
            || pools().any(|pool| job.evicted_from.contains(&pool))
        {
            return Standing::Evicted;
        }
        if pools().any(|pool| catalog.class_of(pool).is_none()) {
            return Standing::Unknown;
        }
        let suited =
            |(pool, kinds): (Option<usize>, &Vec<_>)| pool.filter(|&it| job.shapes.check(kinds, it, false).is_ok());
        let is_split = self.gangs.iter().any(|gang| self.is_split(gang, &deployment.namespace, room));
        match self.former_pools(job).into_iter().zip(&job.workload.engines).map(suited).collect() {
            Some(pools) if self.unchanged && !is_split && unselected(deployment, cluster).is_none() => {
                Standing::Current(pools)
            }
            _ => Standing::Outdated,
        }
    }

    /// Whether pods that were to share a rack are in several, as after a node has been given to another rack.
    fn is_split(&self, gang: &Gang, namespace: &str, room: &Room) -> bool {
        let racks = self.pods_of(gang).filter_map(|pod| {
            let planned = gang.segments.get(pod.segment?.1 as usize)?.block.as_ref()?;
            Some((planned, room.rack_of(namespace, &pod.name)?))
        });
        let racks: BTreeSet<_> = racks.collect();
        racks.iter().map(|(planned, _)| planned).collect::<BTreeSet<_>>().len() < racks.len()
    }
}
