//! One cluster as it is, indexed by ModelDeployment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use berth_engine::placement::{Deployment, Hierarchy};
use berth_engine::types::Subject;

use super::names::label_value;
use super::observed::{Node, Owned, Pod, PodClaim, PriorityClass, Tags};

/// A pod that has not gone this many seconds after its grace period is stuck, and its room no longer counts as free.
const OVERDUE: u64 = 30;

/// The objects of a watch or a dump.
#[derive(Default)]
pub(crate) struct Seen {
    pub nodes: Vec<Arc<Node>>,
    pub pods: Vec<Arc<Pod>>,
    /// Empty where the pods may not all be known.
    pub claims: Vec<Arc<PodClaim>>,
    pub owned: Vec<Arc<Owned>>,
    pub priorities: Vec<Arc<PriorityClass>>,
    /// The PersistentVolumeClaims by namespace and name. None where they are not known.
    pub volumes: Option<BTreeSet<(String, String)>>,
    /// Whether the cluster is known not to serve ComputeDomains.
    pub lacks_compute_domains: bool,
    /// Whether a new BlockTopology has yet to label its Nodes.
    pub awaits_racks: bool,
    pub hierarchies: Vec<Hierarchy>,
}

/// What there is of one ModelDeployment.
#[derive(Default)]
pub(crate) struct Presence<'a> {
    pub objects: Vec<&'a Owned>,
    /// Berth's own pods, and other people's that claim from its templates. Those have the template's tags.
    pub pods: Vec<(&'a Pod, &'a Tags)>,
}

pub(crate) struct Cluster<'a> {
    pub seen: &'a Seen,
    /// Seconds since 1970.
    pub now: u64,
    pub pending_timeout: u64,
    nodes: BTreeMap<&'a str, &'a Node>,
    /// By namespace and by the deployment's label.
    presences: BTreeMap<&'a str, BTreeMap<&'a str, Presence<'a>>>,
}

impl<'a> Cluster<'a> {
    pub fn new(seen: &'a Seen, now: u64, pending_timeout: u64) -> Self {
        let (mut presences, mut templates) = (BTreeMap::<_, BTreeMap<_, Presence>>::new(), BTreeMap::new());
        for object in &seen.owned {
            let presence =
                presences.entry(&*object.namespace).or_default().entry(&*object.tags.deployment).or_default();
            presence.objects.push(object);
            if object.kind == "ResourceClaimTemplate" {
                templates.insert((&object.namespace, &object.name), &object.tags);
            }
        }
        for pod in &seen.pods {
            let claimed = || pod.templates.iter().find_map(|name| templates.get(&(&pod.namespace, name)).copied());
            if let Some(tags) = pod.tags.as_ref().or_else(claimed) {
                presences
                    .entry(&*pod.namespace)
                    .or_default()
                    .entry(&*tags.deployment)
                    .or_default()
                    .pods
                    .push((pod, tags));
            }
        }
        let nodes = seen.nodes.iter().map(|node| (node.name.as_str(), &**node)).collect();
        Self { seen, now, pending_timeout, nodes, presences }
    }

    pub fn presence(&self, namespace: &str, name: &str) -> &Presence<'a> {
        static NOTHING: Presence = Presence { objects: Vec::new(), pods: Vec::new() };
        self.presences.get(namespace).and_then(|it| it.get(label_value(name).as_str())).unwrap_or(&NOTHING)
    }

    pub fn of(&self, deployment: &Deployment) -> &Presence<'a> {
        self.presence(&deployment.namespace, &deployment.name)
    }

    pub fn node(&self, name: &str) -> Option<&'a Node> {
        self.nodes.get(name).copied()
    }

    /// When a pod that is being deleted stops counting as on its way out, unless it has already.
    pub(super) fn overdue_at(&self, pod: &Pod) -> Option<u64> {
        Some(pod.deleted?.saturating_add(OVERDUE)).filter(|&time| time > self.now)
    }

    /// The allocated claims whose pods have gone. Kubernetes frees them in a moment.
    pub(super) fn orphans(&self) -> impl Iterator<Item = Subject> {
        let pods: BTreeSet<_> = self.seen.pods.iter().map(|pod| &pod.uid).collect();
        let orphans = self.seen.claims.iter().filter(move |claim| !pods.contains(&claim.pod_uid));
        orphans.map(|it| Subject {
            kind: "ResourceClaim".into(),
            namespace: it.namespace.clone(),
            name: it.name.clone(),
        })
    }
}
