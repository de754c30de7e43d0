//! One deployment on its way to an outcome: the pools that it may use, and why it may not use the others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::capacity::{Capacity, Pods};
use super::catalog::Catalog;
use super::reason::{self, Reason};
use super::workload::Workload;
use super::{Cause, Cluster, Deployment, Miss, Outcome, PodClaim, Replica, Role, selector, translate};
use crate::Policy;
use crate::allocation::claim::tolerates;
use crate::dra::Taint;
use crate::types::{Entry, Finding};
use crate::words::{self, counted};

pub(super) struct Job<'a> {
    pub workload: &'a Workload<'a>,
    catalog: &'a Catalog<'a>,
    /// By cluster and engine, the pools that would take a new replica if they had room.
    pub eligible: BTreeMap<u32, Vec<Vec<usize>>>,
    misses: BTreeMap<(usize, Reason), Vec<u32>>,
    /// The pool of each engine, for each replica that has been placed.
    pub replicas: Vec<Vec<usize>>,
    pub replicas_by_cluster: BTreeMap<u32, i64>,
    pub spared: Vec<u32>,
    pub ran_out_of_budget: bool,
}

impl<'a> Job<'a> {
    pub fn new(policy: &impl Policy, catalog: &'a Catalog<'a>, workload: &'a Workload<'a>) -> Self {
        let mut job = Self {
            workload,
            catalog,
            eligible: BTreeMap::new(),
            misses: BTreeMap::new(),
            replicas: Vec::new(),
            replicas_by_cluster: BTreeMap::new(),
            spared: Vec::new(),
            ran_out_of_budget: false,
        };
        let (deployment, engines) = (workload.spec, workload.engines.len());
        for (position, pool) in catalog.input.pools.iter().enumerate() {
            let cluster = catalog.cluster_of(position);
            let bar = unselected(deployment, cluster)
                .or_else(|| untolerated(deployment, cluster).next().map(tainted))
                .or_else(|| {
                    Some(Reason::new("refused", policy.restrict_pool(&catalog.target(deployment, position))?.reason))
                });
            for engine in 0..engines {
                match bar.clone().or_else(|| job.gang(engine, position).err()) {
                    Some(reason) => job.miss(engine, position, reason),
                    None => job.eligible.entry(pool.cluster).or_insert_with(|| vec![Vec::new(); engines])[engine]
                        .push(position),
                }
            }
        }
        job
    }

    /// Those with the least choice go first, then those with the largest pods, which pack worst.
    pub fn priority(&self) -> impl Ord + use<'a> {
        let pools = |engine| self.eligible_pools(engine);
        let engines = 0..self.workload.engines.len();
        let size = |engine| Some(self.gang(engine, pools(engine).next()?).ok()?.first()?.matched.size());
        let Deployment { namespace, name, .. } = self.workload.spec;
        (
            engines.clone().map(|engine| pools(engine).count()).min(),
            Reverse(engines.filter_map(size).max()),
            namespace,
            name,
        )
    }

    /// An engine's eligible pools, those of each cluster together.
    fn eligible_pools(&self, engine: usize) -> impl Iterator<Item = usize> {
        self.eligible.values().flat_map(move |engines| engines[engine].iter().copied())
    }

    /// The pods of one copy of an engine on a pool, largest first, or why the hardware does not suit them.
    pub fn gang(&self, engine: usize, pool: usize) -> Result<Vec<Pods<'a>>, Reason> {
        let class = self.catalog.class_of(pool).ok_or_else(|| {
            let name = &self.catalog.input.pools[pool].class_name;
            Reason::new("invalid-pool", format!("its class `{name}` is missing or invalid, or its cluster is invalid"))
        })?;
        let mut gang = Vec::new();
        for claimant in &self.workload.engines[engine] {
            let matched = claimant.selector.on(class).map_err(|reason| match claimant.spec.role {
                Role::Standalone => reason.clone(),
                Role::Leader => reason.clone().prefixed("for the leader, "),
                Role::Worker => reason.clone().prefixed("for a worker, "),
            })?;
            gang.push(Pods {
                member: claimant.position,
                count: claimant.spec.pods,
                selector: &claimant.selector,
                matched,
            });
        }
        if !gang.iter().any(|pods| pods.matched.claims_anything()) {
            let text = "only Synthetic devices match, so the pods would claim no DRA device";
            return Err(Reason::new("nothing-claimed", text).with_help("add a request for a device with `claim: DRA`"));
        }
        gang.sort_by_key(|pods| Reverse(pods.matched.size()));
        Ok(gang)
    }

    pub fn missing(&self) -> usize {
        (self.workload.spec.replicas as usize).saturating_sub(self.replicas.len())
    }

    pub fn add(&mut self, pools: Vec<usize>) {
        if let Some(&first) = pools.first() {
            *self.replicas_by_cluster.entry(self.catalog.input.pools[first].cluster).or_default() += 1;
        }
        self.replicas.push(pools);
    }

    fn miss(&mut self, engine: usize, pool: usize, reason: Reason) {
        self.misses.entry((engine, reason)).or_default().push(pool as u32);
    }

    /// The outcome, once every deployment has been placed.
    pub fn finish(mut self, capacity: &mut Capacity, findings: &mut Vec<Finding>) -> Outcome {
        let mut claims = Vec::new();
        for engine in 0..self.workload.engines.len() {
            let used: BTreeSet<_> = self.replicas.iter().map(|pools| pools[engine]).collect();
            claims.extend(self.claims(engine, &used, findings));
            let unused = self.eligible_pools(engine).filter(|pool| self.missing() > 0 || !used.contains(pool));
            let mut needs = BTreeMap::new();
            for pool in unused.collect::<Vec<_>>() {
                if let Some(reason) = self.lack_of_room(engine, pool, capacity, &mut needs) {
                    self.miss(engine, pool, reason);
                }
            }
        }
        let replica = |pools: Vec<usize>| Replica { pools: pools.into_iter().map(|pool| pool as u32).collect() };
        let miss = |((engine, Reason { code, causes, help }), pools): ((usize, Reason), _)| Miss {
            engine: engine as u32,
            pools,
            code: code.into(),
            causes: causes.into_iter().map(|(message, clause)| Cause { message, clause }).collect(),
            help,
        };
        Outcome {
            deployment: self.workload.position,
            replicas: self.replicas.into_iter().map(replica).collect(),
            claims,
            spared: self.spared,
            misses: self.misses.into_iter().map(miss).collect(),
        }
    }

    fn claims(&self, engine: usize, pools: &BTreeSet<usize>, findings: &mut Vec<Finding>) -> Vec<PodClaim> {
        let mut by_class = BTreeMap::new();
        for (pool, class) in pools.iter().filter_map(|&pool| Some((pool, self.catalog.class_of(pool)?))) {
            by_class.entry(class.name).or_insert((class, Vec::new())).1.push(pool as u32);
        }
        let mut claims = Vec::new();
        for (class, pools) in by_class.into_values() {
            for claimant in &self.workload.engines[engine] {
                let Ok(matched) = claimant.selector.on(class) else { continue };
                findings.extend(matched.unchecked.iter().map(|&constraint| {
                    let rule = &claimant.selector.admitted.constraints[constraint];
                    let message =
                        format!("the constraint is unchecked: `{}` does not declare `{}`", class.name, rule.key);
                    Finding::warning("unchecked-constraint", message)
                        .about(self.workload.spec.subject())
                        .at(selector::field(&format!("{}.nodeSelector", claimant.spec.path), &rule.path))
                        .with_help("it is passed on, and the pod waits if the real devices do not meet it")
                }));
                claims.push(PodClaim {
                    engine: engine as u32,
                    member: claimant.position,
                    pools: pools.clone(),
                    claim: translate::claim(claimant.selector.written, matched),
                    served: matched.served.clone(),
                    remarks: reason::remarks(&claimant.selector, class),
                });
            }
        }
        claims
    }

    /// Why a pool with the right hardware has no more of an engine. Once all replicas are placed, other deployments'
    /// use of it does not count, so that their coming and going does not rewrite this one's reasons.
    fn lack_of_room(
        &self,
        engine: usize,
        pool: usize,
        capacity: &mut Capacity,
        needs: &mut BTreeMap<(usize, u32), u64>,
    ) -> Option<Reason> {
        let (class, gang) = (self.catalog.class_of(pool)?, self.gang(engine, pool).ok()?);
        let Deployment { replicas, engines, .. } = self.workload.spec;
        let (copies, usable, down) = (engines[engine].copies, capacity.pools[pool].usable, capacity.pools[pool].down);
        let all_copies = if down > 0 && self.missing() == 0 { copies * (*replicas).max(1) } else { copies };
        let needed = *needs
            .entry((class.position, all_copies))
            .or_insert_with(|| Capacity::nodes_needed(class, &gang, all_copies));
        let nodes = match down {
            0 => format!("the pool has {}", counted(usable, "node")),
            _ => format!("with {usable} of {} usable", counted(usable + down, "node")),
        };
        let matches = format!("the hardware matches, {nodes}");
        if usable < needed {
            return Some(Reason::new("too-few-nodes", format!("{matches}, and the engine needs {needed}")));
        }
        if self.missing() == 0 {
            return None;
        }
        if self.ran_out_of_budget || gang.iter().any(|pods| pods.matched.ran_out_of_budget.get()) {
            return Some(Reason::out_of_budget());
        }
        let start = capacity.mark();
        let has_room = capacity.seat_engine(pool, &gang, copies);
        capacity.undo(start);
        if has_room && engines.len() == 1 {
            return None;
        }
        let (nodes, largest) = (&capacity.pools[pool], gang.first()?);
        let (free, size) = (nodes.most_free(largest), largest.matched.size());
        let cause = if has_room {
            "and there is room for this engine, but not for all of a replica's in this cluster".into()
        } else if nodes.is_overfull {
            "but pods that were placed earlier are waiting for room".into()
        } else if free < size {
            format!("but it is full: a pod needs {size} of a node's devices, and at most {free} are free")
        } else {
            "but it is full: too few nodes have the devices free".into()
        };
        Some(Reason::new("no-room", format!("{matches}, {cause}")))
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
