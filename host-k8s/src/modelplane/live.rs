//! Puts a cluster as it is to the policy: its nodes, and the replicas that run there. The controller and `berth place`
//! both ask through this.

use std::collections::BTreeMap;

use berth_engine::objects::Objects;
use berth_engine::placement::{Deployment, Live};
use berth_engine::types::Subject;

use super::Declared;
use super::cluster::{Cluster, Presence};
use super::demand::demand;
use super::observed::PriorityClass;
use super::replicas::{Clock, Dealer, Dealt};
use super::status::{DeploymentStatus, Placement};
use super::workload::{Maker, Workload, is_gang};

/// The longest that a replica waits, in pending timeouts.
const LONGEST_WAIT: u64 = 16;

/// What is known of a ModelDeployment's past.
#[derive(Default)]
pub(crate) struct History<'a> {
    /// Its stored status, with what an earlier release left out filled in.
    pub status: DeploymentStatus,
    /// In the order of the deployment's `earlier`.
    pub replicas: Vec<Dealt<'a>>,
}

/// A ModelDeployment's stored status, and whether that is about its spec as it is now.
pub(crate) type Stored = (DeploymentStatus, bool);

impl Declared {
    pub(super) fn set_priorities(&mut self, classes: &[impl AsRef<PriorityClass>]) {
        let classes = || classes.iter().map(AsRef::as_ref);
        for (deployment, workload) in self.input.deployments.iter_mut().zip(&self.workloads) {
            let values = workload.pods.iter().flatten().map(|pod| match pod.priority_class() {
                Some(name) => classes().find(|class| class.name == name).map_or(0, |class| class.value),
                None => classes().filter(|class| class.is_default).map(|class| class.value).min().unwrap_or(0),
            });
            deployment.priority = values.max().unwrap_or(0);
        }
    }

    /// Makes the input's first cluster the live one. `stored` has one entry for each deployment. Also returns when the
    /// question would first change by itself.
    pub(crate) fn go_live<'a>(
        &mut self,
        cluster: &Cluster<'a>,
        objects: Objects,
        stored: Vec<Stored>,
        clock: &mut Clock,
    ) -> (Vec<History<'a>>, Option<u64>) {
        self.set_priorities(&cluster.seen.priorities);
        let local = self.input.clusters.first().map(|cluster| cluster.name.clone()).unwrap_or_default();
        let (mut histories, mut departing, mut expires) = (Vec::new(), Vec::from_iter(cluster.orphans()), None);
        for ((deployment, workload), stored) in self.input.deployments.iter_mut().zip(&mut self.workloads).zip(stored) {
            let presence = cluster.of(deployment);
            let status = complete(stored, deployment, workload, presence);
            let digest = workload.digest(deployment);
            let (replicas, surplus) = Dealer::new(cluster, deployment, &status).deal(&digest, clock);
            let (earlier, replicas): (Vec<_>, _) = replicas.into_iter().unzip();
            deployment.earlier = earlier;
            // All that the status records is in this cluster, whatever the cluster was called then.
            deployment.earlier.iter_mut().for_each(|replica| replica.cluster.clone_from(&local));
            deployment.setbacks = status.setbacks.iter().filter(|it| it.revision == digest).map(Into::into).collect();
            let ids = presence.pods.iter().map(|it| it.1).chain(presence.objects.iter().map(|it| &it.tags));
            let ids = ids
                .filter_map(|tags| tags.gang)
                .chain(status.placements.iter().flat_map(|it| &it.gangs).map(|it| it.id));
            deployment.next_gang = ids.max().map_or(0, |id| id.saturating_add(1));
            deployment.hold = hold(cluster, deployment, workload);

            let ending = presence.pods.iter().filter_map(|&(pod, _)| Some((pod, cluster.overdue_at(pod)?)));
            expires = expires.into_iter().chain(ending.clone().map(|(_, time)| time)).min();
            let pods = ending.map(|(pod, _)| pod).chain(surplus);
            departing.extend(pods.map(|it| Subject {
                kind: "Pod".into(),
                namespace: it.namespace.clone(),
                name: it.name.clone(),
            }));
            histories.push(History { status, replicas });
        }
        clock.sweep(cluster.now.saturating_sub(cluster.pending_timeout.saturating_mul(LONGEST_WAIT)));
        let (hierarchies, now, pending_timeout) =
            (cluster.seen.hierarchies.clone(), cluster.now, cluster.pending_timeout);
        self.input.live = Some(Live { cluster: 0, objects, hierarchies, departing, now, pending_timeout });
        (histories, expires)
    }
}

fn hold(cluster: &Cluster, deployment: &Deployment, workload: &Workload) -> Option<String> {
    let mut managed = deployment.engines.iter().filter(|engine| !engine.external).peekable();
    let volume = workload.cache.as_ref().filter(|_| managed.peek().is_some());
    if let Some((name, known)) = volume.zip(cluster.seen.volumes.as_ref())
        && !known.contains(&(deployment.namespace.clone(), name.clone()))
    {
        return Some(format!("it waits for the PersistentVolumeClaim `{name}`, which `modelCacheRef` names"));
    }
    // Single pods wait too, since they would break up the racks that the gangs are waiting to see.
    if cluster.seen.awaits_racks {
        return Some("it waits for a new BlockTopology to label its Nodes".into());
    }
    (cluster.seen.lacks_compute_domains && managed.any(|engine| engine.compute_domain))
        .then(|| "`computeDomain` needs NVIDIA's DRA driver, and the cluster does not serve ComputeDomains".into())
}

/// Settles who makes the pods, and fills in what the stored status lacks.
fn complete(
    stored: Stored,
    deployment: &mut Deployment,
    workload: &mut Workload,
    presence: &Presence,
) -> DeploymentStatus {
    let (mut status, is_current) = stored;
    // The first release wrote no selector, and made no workload for a gang or beside `modelCacheRef` or `serving`. The
    // user's own may be running, or be about to, and Berth must not start a second copy.
    let is_first_release = status.selector.is_none() && status.observed_generation.is_some();
    let was_left = |name: &str| deployment.engines.iter().any(|it| it.name == name && workload.was_left_to_others(it));
    let has_others =
        presence.pods.iter().any(|(pod, tags)| pod.tags.is_none() && pod.deleted.is_none() && was_left(&tags.engine));
    let has_own = presence.pods.iter().any(|(pod, tags)| pod.tags.is_some() && pod.is_ready && was_left(&tags.engine));
    let had_claims = is_first_release && status.claims.iter().any(|claim| was_left(&claim.engine));
    status.workload = status.workload.or((had_claims || (has_others && !has_own)).then_some(Maker::External));
    status.workload = status.workload.filter(|_| workload.maker.is_none());
    for engine in &mut deployment.engines {
        engine.external |= status.workload.is_some() && workload.was_left_to_others(engine);
    }
    workload.describe(deployment);

    if status.observed_generation.is_none() {
        status.placements = from_pods(deployment, presence);
    }
    let (digest, demand) = (workload.digest(deployment), demand(deployment));
    for placement in status.placements.iter_mut().filter(|_| is_first_release) {
        let is_same = placement.demand.as_ref() == Some(&demand);
        let has_deployment =
            |name: &String| presence.objects.iter().any(|it| it.kind == "Deployment" && it.tags.engine == *name);
        let was_external = |name: &&String| {
            !has_deployment(name)
                && deployment
                    .engines
                    .iter()
                    .any(|it| it.name == **name && (it.external || workload.was_left_to_others(it)))
        };
        placement.external = placement.pools.keys().filter(was_external).cloned().collect();
        placement.copies = Placement::copies(deployment);
        let is_applied = (is_current && !placement.spared) || deployment.engines.iter().all(|engine| engine.external);
        let same_makers = deployment.engines.iter().all(|it| it.external == placement.external.contains(&it.name));
        placement.revision = (is_same && is_applied && same_makers).then(|| digest.clone());
    }
    status
}

/// The placements that Berth's single pods show, for a ModelDeployment without a status: one that was restored from a
/// backup, or whose objects `berth place` printed. Gangs are started anew.
fn from_pods(deployment: &Deployment, presence: &Presence) -> Vec<Placement> {
    let mut pools = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for tags in presence.pods.iter().filter(|(pod, _)| pod.deleted.is_none()).filter_map(|(pod, _)| pod.tags.as_ref()) {
        pools.entry(&tags.revision).or_default().entry(&tags.engine).or_default().extend(&tags.pool);
    }
    let mut placements = Vec::new();
    for (revision, mut engines) in pools.into_iter().filter(|_| !deployment.engines.iter().any(is_gang)) {
        engines.values_mut().for_each(|pools| pools.sort());
        let replica = |number: usize| {
            let each = deployment.engines.iter().map(|engine| {
                Some((
                    engine.name.clone(),
                    engines.get(&engine.name)?.get(number * engine.copies.max(1) as usize)?.to_string(),
                ))
            });
            let pools = each.collect::<Option<BTreeMap<_, _>>>().filter(|pools| !pools.is_empty())?;
            Some(Placement {
                pools,
                replicas: 1,
                revision: revision.clone(),
                copies: Placement::copies(deployment),
                ..Placement::default()
            })
        };
        (0..).map_while(replica).for_each(|placement| placement.add_to(&mut placements));
    }
    placements
}
