//! Deals a ModelDeployment's pods out to the replicas that its status records.
//!
//! A gang's pods say which gang they are of. A Deployment's pods are all alike, so the first replicas get the ones that
//! have come furthest.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use berth_engine::placement::{Deployment, EarlierPod, EarlierReplica, PodRefusal, PodState};
use berth_engine::types::Entry;

use super::cluster::Cluster;
use super::names::short_hash;
use super::observed::{Pod, Tags};
use super::status::{DeploymentStatus, Placement};

/// A status can be edited, so its counts are not trusted further than a spec's.
const MOST_EARLIER: usize = 20_000;

/// Since when replicas have lacked pods. Kubernetes records no time for a pod that does not exist.
#[derive(Default)]
pub(crate) struct Clock {
    since: BTreeMap<String, u64>,
    /// When each deployment last had pods on their way out, whose room its new pods may be waiting for.
    departures: BTreeMap<String, u64>,
    asked: BTreeSet<String>,
}

impl Clock {
    fn since(&mut self, what: String, now: u64) -> u64 {
        self.asked.insert(what.clone());
        *self.since.entry(what).or_insert(now)
    }

    /// Forgets the waits that nobody has asked about since the last call, which have ended.
    pub(super) fn sweep(&mut self, oldest: u64) {
        let asked = std::mem::take(&mut self.asked);
        self.since.retain(|what, _| asked.contains(what));
        self.departures.retain(|_, time| *time >= oldest);
    }
}

/// An earlier replica as the host knows it.
pub(crate) struct Dealt<'a> {
    /// Its entry in `status.placements`.
    pub entry: usize,
    pub pods: Vec<&'a Pod>,
    pub lacks_pods: bool,
    pub is_bound: bool,
    pub is_ready: bool,
    /// For each gang that is whole and bound, a digest of its pods' uids.
    pub whole_gangs: BTreeMap<u32, String>,
}

/// The pods that are alike, as engine, pool, revision and gang. Someone else's have only the first two.
type Kind<'a> = (&'a str, &'a str, Option<(Option<&'a str>, Option<u32>)>);

/// Pods of one kind that no replica has yet, those that have come furthest first.
type Hand<'a> = VecDeque<(&'a Pod, &'a Tags, PodState)>;

pub(super) struct Dealer<'a, 'd> {
    cluster: &'d Cluster<'a>,
    deployment: &'d Deployment,
    status: &'d DeploymentStatus,
    hands: BTreeMap<(Kind<'d>, u32), Hand<'a>>,
}

impl<'a: 'd, 'd> Dealer<'a, 'd> {
    pub fn new(cluster: &'d Cluster<'a>, deployment: &'d Deployment, status: &'d DeploymentStatus) -> Self {
        let present = cluster.of(deployment).pods.iter().filter(|(pod, _)| pod.deleted.is_none());
        let mut pods: Vec<_> = present.map(|&(pod, tags)| (pod, tags, state(cluster, pod))).collect();
        let progress = [PodState::Ready, PodState::Bound, PodState::Pending, PodState::Unschedulable];
        pods.sort_by_key(|(pod, _, state)| {
            (pod.is_marked, progress.iter().position(|it| it == state).unwrap_or(usize::MAX), &pod.name)
        });
        let mut hands = BTreeMap::<_, VecDeque<_>>::new();
        for (pod, tags, state) in pods {
            let on_node = || cluster.node(pod.node.as_ref()?)?.pool.as_ref();
            let placed = || status.placements.iter().find_map(|it| it.pools.get(&tags.engine));
            let Some(pool) = tags.pool.as_ref().or(pod.pool.as_ref()).or_else(on_node).or_else(placed) else {
                continue;
            };
            let own = pod.tags.as_ref().map(|tags| (tags.revision.as_deref(), tags.gang));
            let part = if tags.gang.is_some() { tags.segment } else { tags.member };
            hands.entry(((tags.engine.as_str(), pool.as_str(), own), part)).or_default().push_back((pod, tags, state));
        }
        Self { cluster, deployment, status, hands }
    }

    /// Every replica of the status, for the policy and for the host, and the pods that none of them has.
    pub fn deal(mut self, digest: &str, clock: &mut Clock) -> (Vec<(EarlierReplica, Dealt<'a>)>, Vec<&'a Pod>) {
        let (cluster, name) = (self.cluster, format!("{}/{}", self.deployment.namespace, self.deployment.name));
        if cluster.of(self.deployment).pods.iter().any(|(pod, _)| cluster.overdue_at(pod).is_some()) {
            clock.departures.insert(name.clone(), cluster.now);
        }
        let (mut replicas, departed) = (Vec::new(), clock.departures.get(&name).copied().unwrap_or(0));
        for (entry, placement) in self.status.placements.iter().enumerate() {
            let alike = self.status.placements.iter().filter(|it| it.is_like(placement));
            let (count, is_stalled) =
                alike.fold((0, false), |all, it| (all.0 + u64::from(it.replicas), all.1 || it.stalled));
            let gang = placement.gangs.iter().map(|gang| gang.id).max();
            let wait = format!("{name} {:?} {:?} {gang:?} {count}", placement.pools, placement.revision);
            for _ in 0..(placement.replicas as usize).min(MOST_EARLIER - replicas.len()) {
                let (mut replica, dealt) = self.replica(entry, placement, digest);
                let has_lost = replica.pods.iter().any(|pod| matches!(pod.state, PodState::Lost | PodState::Gone));
                let unseen = (dealt.lacks_pods || has_lost).then(|| clock.since(wait.clone(), cluster.now));
                let unbound =
                    dealt.pods.iter().filter(|pod| pod.node.is_none()).map(|pod| pod.created.min(cluster.now));
                replica.waiting_since = match is_stalled && dealt.lacks_pods {
                    true => Some(0),
                    false => unbound.chain(unseen).min().map(|since| since.max(departed)),
                };
                replicas.push((replica, dealt));
            }
        }
        let is_rolling = cluster.of(self.deployment).objects.iter().any(|object| object.is_rolling);
        let left = self.hands.into_values().flatten().filter(|(pod, ..)| pod.tags.is_some() && !is_rolling);
        (replicas, left.map(|(pod, ..)| pod).collect())
    }

    fn replica(&mut self, entry: usize, placement: &'d Placement, digest: &str) -> (EarlierReplica, Dealt<'a>) {
        let mut replica = EarlierReplica {
            pools: placement
                .pools
                .iter()
                .map(|(key, value)| Entry { key: key.clone(), value: value.clone() })
                .collect(),
            unchanged: placement.runs(digest),
            gangs: placement.gangs.iter().map(Into::into).collect(),
            ..EarlierReplica::default()
        };
        let (pods, whole_gangs) = (Vec::new(), BTreeMap::new());
        let mut dealt = Dealt { entry, pods, lacks_pods: false, is_bound: false, is_ready: false, whole_gangs };
        for (engine, pool) in &placement.pools {
            let (copies, revision) = (placement.copies_of(engine), placement.pod_revision());
            let gangs: Vec<_> = placement.gangs.iter().filter(|gang| gang.engine == *engine).collect();
            let spec = self.deployment.engines.iter().find(|spec| spec.name == *engine);
            if placement.external.contains(engine) {
                let members = spec.iter().flat_map(|spec| spec.members.iter().zip(0..));
                for (member, position) in members.filter(|(member, _)| member.node_selector.is_some()) {
                    self.take(
                        (engine, pool, None),
                        position,
                        copies.saturating_mul(member.pods),
                        &mut replica,
                        &mut dealt,
                    );
                }
            } else if gangs.is_empty() {
                self.take((engine, pool, Some((revision, None))), 0, copies, &mut replica, &mut dealt);
            }
            dealt.lacks_pods |= !gangs.is_empty() && gangs.len() < copies as usize;
            for gang in gangs.into_iter().filter(|_| !placement.external.contains(engine)) {
                let (first, mut is_whole) = (dealt.pods.len(), true);
                for (segment, position) in gang.segments.iter().zip(0..) {
                    let kind = (engine.as_str(), pool.as_str(), Some((revision, Some(gang.id))));
                    is_whole &= self.take(kind, position, segment.pods, &mut replica, &mut dealt);
                }
                let pods = &dealt.pods[first..];
                let uids: BTreeSet<_> = pods.iter().map(|pod| pod.uid.as_str()).collect();
                let now =
                    (is_whole && pods.iter().all(|it| it.node.is_some())).then(|| short_hash(&String::from_iter(uids)));
                if gang.pods.is_some() && (gang.pods != now || pods.iter().any(|pod| pod.has_restarted)) {
                    replica.disrupted.push(gang.id);
                }
                dealt.whole_gangs.extend(now.map(|digest| (gang.id, digest)));
            }
        }
        let all = |states: &[PodState]| !dealt.lacks_pods && replica.pods.iter().all(|pod| states.contains(&pod.state));
        (dealt.is_bound, dealt.is_ready) = (all(&[PodState::Bound, PodState::Ready]), all(&[PodState::Ready]));
        (replica.ready, replica.refusal) = (dealt.is_ready, self.refusal(placement, &dealt));
        (replica, dealt)
    }

    /// Takes `count` pods of one kind, and says whether there were as many.
    fn take(
        &mut self,
        kind: Kind<'d>,
        part: u32,
        count: u32,
        replica: &mut EarlierReplica,
        dealt: &mut Dealt<'a>,
    ) -> bool {
        let before = dealt.pods.len();
        if let Some(hand) = self.hands.get_mut(&(kind, part)) {
            for (pod, tags, state) in hand.drain(..hand.len().min(count as usize)) {
                let (name, engine, segment) =
                    (pod.name.clone(), tags.engine.clone(), tags.gang.map(|id| (id, tags.segment)));
                replica.pods.push(EarlierPod { name, engine, member: tags.member, segment, state });
                dealt.pods.push(pod);
            }
        }
        let is_whole = dealt.pods.len() - before == count as usize;
        dealt.lacks_pods |= !is_whole;
        is_whole
    }

    fn refusal(&self, placement: &Placement, dealt: &Dealt) -> Option<PodRefusal> {
        // A quota on devices lets a pod be made, and refuses its claim.
        let is_late = |pod: &&&Pod| self.cluster.now.saturating_sub(pod.created) >= self.cluster.pending_timeout;
        let objects = &self.cluster.of(self.deployment).objects;
        let exists = |name: &String| objects.iter().any(|object| object.name == *name);
        if dealt.pods.iter().filter(is_late).any(|pod| pod.unclaimed.as_ref().is_some_and(exists)) {
            return Some(PodRefusal::Quota);
        }
        let mut own = objects.iter().filter(|object| placement.is_run_by(&object.tags)).peekable();
        let is_unwritten = own.peek().is_none() && self.status.has_failed_write();
        let failure = own.find_map(|object| object.failure.as_ref());
        let refusal = match failure {
            Some(message) if message.contains("exceeded quota") => PodRefusal::Quota,
            _ => PodRefusal::Admission,
        };
        (dealt.lacks_pods && (failure.is_some() || is_unwritten)).then_some(refusal)
    }
}

pub(crate) fn state(cluster: &Cluster, pod: &Pod) -> PodState {
    match pod.node.as_ref().map(|name| cluster.node(name)) {
        None if pod.unschedulable.is_some() => PodState::Unschedulable,
        None => PodState::Pending,
        Some(None) => PodState::Gone,
        Some(Some(node)) if node.is_lost => PodState::Lost,
        Some(Some(_)) if pod.is_ready => PodState::Ready,
        Some(Some(_)) => PodState::Bound,
    }
}
