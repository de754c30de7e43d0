//! One deployment on its way to an outcome: the pools that it may use, and the replicas that it has so far.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::reason::Reason;
use super::room::Pods;
use super::shapes::{Shapes, Unfit};
use super::workload::Workload;
use super::{Cluster, Deployment, Gang, Replica, Role, Segment, Setback};
use crate::Policy;
use crate::allocation::claim::tolerates;
use crate::dra::Taint;
use crate::types::Entry;
use crate::words;

/// With this many setbacks, a deployment tries no further place until one of them has expired.
const MOST_SETBACKS: usize = 3;

pub(super) struct Job<'a> {
    pub workload: &'a Workload<'a>,
    pub shapes: &'a Shapes<'a>,
    /// By engine, the pools that would take a new replica if they had room. Those of a cluster are together.
    pub eligible: Vec<Vec<u32>>,
    /// By engine, the pools that are ruled out, with the reasons.
    pub misses: Vec<BTreeMap<Reason, Vec<u32>>>,
    /// By engine and member, the pools whose class lacks what the member needs.
    pub lacking: BTreeMap<(usize, usize), Vec<u32>>,
    /// The pools that the policy takes its replicas off.
    pub evicted_from: BTreeSet<usize>,
    /// How many replicas are to be placed.
    pub wanted: usize,
    pub replicas: Vec<Replica>,
    pub replicas_by_cluster: BTreeMap<u32, i64>,
    pub spared: Vec<u32>,
    pub stopped: Vec<u32>,
    pub setbacks: Vec<Setback>,
    pub notes: BTreeSet<String>,
    pub ran_out_of_budget: bool,
    /// Whether it may have no new replica, since some that it has get no pods.
    pub is_stalled: bool,
    next_gang: u32,
}

impl<'a> Job<'a> {
    pub fn new(policy: &impl Policy, shapes: &'a Shapes<'a>, workload: &'a Workload<'a>) -> Self {
        let (catalog, deployment, engines) = (shapes.catalog, workload.spec, workload.engines.len());
        let mut job = Self {
            workload,
            shapes,
            eligible: vec![Vec::new(); engines],
            misses: vec![BTreeMap::new(); engines],
            lacking: BTreeMap::new(),
            evicted_from: BTreeSet::new(),
            wanted: deployment.replicas as usize,
            replicas: Vec::new(),
            replicas_by_cluster: BTreeMap::new(),
            spared: Vec::new(),
            stopped: Vec::new(),
            setbacks: deployment.setbacks.iter().filter(|it| it.until > catalog.input.now()).cloned().collect(),
            notes: BTreeSet::new(),
            ran_out_of_budget: false,
            is_stalled: false,
            next_gang: deployment.next_gang,
        };
        for (cluster, pools) in catalog.input.clusters.iter().zip(&catalog.pools_by_cluster) {
            let closed = unselected(deployment, cluster)
                .or_else(|| untolerated(deployment, cluster).next().map(tainted))
                .or_else(|| Some(Reason::new("cluster-not-ready", cluster.not_ready.as_ref()?)))
                .or_else(|| Some(Reason::new("held", deployment.hold.as_ref()?)));
            for &pool in pools {
                let is_asked = closed.is_none() || !deployment.earlier.is_empty();
                let restriction = is_asked.then(|| policy.restrict_pool(&catalog.target(deployment, pool))).flatten();
                job.evicted_from.extend(restriction.as_ref().filter(|it| it.evict).map(|_| pool));
                let refused = restriction.map(|it| Reason::new("refused", it.reason));
                (0..engines).for_each(|engine| job.classify(engine, pool, closed.as_ref().or(refused.as_ref())));
            }
        }
        job
    }

    fn classify(&mut self, engine: usize, pool: usize, bar: Option<&Reason>) {
        if let Some(bar) = bar {
            return self.miss(engine, pool, bar);
        }
        match self.shapes.check(&self.workload.engines[engine], pool, true) {
            Ok(()) => self.eligible[engine].push(pool as u32),
            Err(Unfit::Lacks(member)) => self.lacking.entry((engine, member)).or_default().push(pool as u32),
            Err(Unfit::Other(reason)) => self.miss(engine, pool, &reason),
        }
    }

    pub fn miss(&mut self, engine: usize, pool: usize, reason: &Reason) {
        match self.misses[engine].get_mut(reason) {
            Some(pools) if pools.last() == Some(&(pool as u32)) => {}
            Some(pools) => pools.push(pool as u32),
            None => drop(self.misses[engine].insert(reason.clone(), vec![pool as u32])),
        }
    }

    /// The highest priority goes first, then the least choice, then the largest gangs and pods, which pack worst.
    pub fn order(&self) -> impl Ord + use<'a> {
        let size = |engine: usize| {
            let (pool, members) = (*self.eligible[engine].first()? as usize, 0..self.workload.engines[engine].len());
            let members =
                members.filter_map(|member| self.shapes.member(self.workload, (engine, member), pool, false).ok());
            Some(members.map(|pods| u64::from(pods.size()) * u64::from(pods.count)).sum::<u64>())
        };
        let Deployment { priority, namespace, name, .. } = self.workload.spec;
        let largest = (0..self.workload.engines.len()).filter_map(size).max();
        (Reverse(*priority), self.eligible.iter().map(Vec::len).min(), Reverse(largest), namespace, name)
    }

    pub fn members(&self, engine: usize, pool: usize) -> Result<Vec<Pods<'a>>, Reason> {
        self.shapes.members(self.workload, engine, pool)
    }

    pub fn missing(&self) -> usize {
        self.wanted.saturating_sub(self.replicas.len())
    }

    pub fn add(&mut self, replica: Replica) {
        if let Some(&first) = replica.pools.first() {
            *self.replicas_by_cluster.entry(self.shapes.catalog.input.pools[first as usize].cluster).or_default() += 1;
        }
        self.replicas.push(replica);
    }

    /// A new gang of an engine. Its leader gets the first rank.
    pub fn gang(&mut self, engine: usize, label: Option<&str>, mut segments: Vec<Segment>) -> Gang {
        let spec = &self.workload.spec.engines[engine];
        segments.sort_by_key(|segment| spec.members[segment.member as usize].role != Role::Leader);
        let (id, started) = (self.next_gang, self.shapes.catalog.input.now());
        self.next_gang = id.saturating_add(1);
        let block_label = label.filter(|_| segments.iter().any(|it| it.block.is_some())).map(String::from);
        Gang { id, engine: spec.name.clone(), block_label, segments, restarts: 0, started }
    }

    fn setbacks_on(&self, pool: usize) -> impl Iterator<Item = &Setback> {
        self.setbacks.iter().filter(move |it| it.pool == self.shapes.catalog.input.pools[pool].name)
    }

    /// Whether its pods have lately failed to bind on this pool as a whole, or in too many places.
    pub fn avoids(&self, pool: usize) -> bool {
        self.setbacks.len() > MOST_SETBACKS || self.setbacks_on(pool).any(|setback| setback.block.is_none())
    }

    pub fn avoided_racks(&self, pool: usize) -> Vec<&str> {
        self.setbacks_on(pool).filter_map(|setback| setback.block.as_deref()).collect()
    }
}

/// The first label of the deployment's `clusterSelector` that a cluster lacks.
pub(super) fn unselected(deployment: &Deployment, cluster: &Cluster) -> Option<Reason> {
    let Entry { key, value } = deployment.cluster_selector.iter().find(|wanted| !cluster.labels.contains(wanted))?;
    let seen = match cluster.labels.iter().find(|label| label.key == *key) {
        Some(label) => format!("`{}`", label.value),
        None => "no such label".into(),
    };
    Some(Reason::new(
        "cluster-not-selected",
        format!("`clusterSelector` wants `{key}={value}`, and the cluster has {seen}"),
    ))
}

pub(super) fn untolerated<'a>(deployment: &Deployment, cluster: &'a Cluster) -> impl Iterator<Item = &'a Taint> {
    cluster.taints.iter().filter(|taint| !tolerates(&deployment.tolerations, taint))
}

fn tainted(taint: &Taint) -> Reason {
    Reason::new("cluster-tainted", format!("the cluster's taint `{}` is not tolerated", words::taint(taint)))
}
