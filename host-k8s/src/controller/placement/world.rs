//! The watches, and one pass's view of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use berth_engine::objects::Objects;
use berth_engine::placement::Hierarchy;
use berth_engine::types::Kubernetes;
use berth_service::Wake;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::Config;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::cached::{Custom, Passed};
use super::crds::{self, CLASS, CLUSTER, DEPLOYMENT, Kind};
use super::status::{ClassStatus, ClusterStatus};
use crate::block_topology::resource::BlockTopology;
use crate::dra::POOL_LABEL;
use crate::modelplane::cluster::Seen;
use crate::modelplane::names::DEPLOYMENT_LABEL;
use crate::modelplane::observed::{Node, Owned, Pod, PodClaim, PriorityClass};
use crate::modelplane::status::DeploymentStatus;
use crate::modelplane::{Declared, usual_hierarchy};
use crate::watch::Cache;

const DRA: &str = "resource.k8s.io";
/// The kinds that are made for a ModelDeployment besides its templates, as group, version and kind.
const MADE: [(&str, &str, &str); 4] = [
    ("apps", "v1", "Deployment"),
    ("apps", "v1", "StatefulSet"),
    ("", "v1", "Service"),
    ("resource.nvidia.com", "v1beta1", "ComputeDomain"),
];
/// The versions that Kubernetes has served DeviceTaintRules as, newest first.
const TAINT_RULE_VERSIONS: [&str; 3] = ["v1", "v1beta2", "v1alpha3"];

type Watched<T> = Cache<DynamicObject, T>;
pub(super) type CustomCache<S> = Cache<DynamicObject, Custom<S>>;

/// Whose the three definitions are.
pub(super) struct Definitions(Vec<Cache<CustomResourceDefinition, bool>>);

pub(super) enum Ownership {
    Ours,
    Modelplane,
    Missing,
}

impl Definitions {
    pub fn watch(client: &Client, wake: &Wake) -> Self {
        let watch = |kind: &Kind| {
            let named = Config::default().fields(&format!("metadata.name={}", kind.definition_name()));
            Cache::start(Api::all(client.clone()), named, wake, |definition| Some(crds::is_ours(&definition)))
        };
        Self([CLASS, CLUSTER, DEPLOYMENT].iter().map(watch).collect())
    }

    /// None until it is known.
    pub fn ownership(&self) -> Option<Ownership> {
        let found = self.0.iter().map(Cache::snapshot).collect::<Option<Vec<_>>>()?.concat();
        Some(match found.len() {
            _ if found.iter().any(|is_ours| !**is_ours) => Ownership::Modelplane,
            count if count == self.0.len() => Ownership::Ours,
            _ => Ownership::Missing,
        })
    }
}

pub(super) struct Caches {
    pub classes: CustomCache<ClassStatus>,
    pub clusters: CustomCache<ClusterStatus>,
    pub deployments: CustomCache<DeploymentStatus>,
    kubernetes: Kubernetes,
    /// In the order of [`MADE`].
    made: [Watched<Owned>; 4],
    templates: Watched<Passed<Owned>>,
    pods: Watched<Passed<Pod>>,
    nodes: Watched<Passed<Node>>,
    claims: Watched<Passed<PodClaim>>,
    device_classes: Watched<Passed<()>>,
    slices: Watched<Passed<()>>,
    taint_rules: [Watched<Passed<()>>; 3],
    priorities: Watched<PriorityClass>,
    volumes: Watched<(String, String)>,
    /// None for one whose Nodes are being labelled for the first time.
    topologies: Watched<Option<Hierarchy>>,
}

/// Every list is complete, and in order of namespace and name.
pub(super) struct World {
    pub kubernetes: Kubernetes,
    pub classes: Vec<Arc<Custom<ClassStatus>>>,
    pub clusters: Vec<Arc<Custom<ClusterStatus>>>,
    pub deployments: Vec<Arc<Custom<DeploymentStatus>>>,
    pub seen: Seen,
    pub hardware: Hardware,
    templates: Vec<Arc<Passed<Owned>>>,
    pods: Vec<Arc<Passed<Pod>>>,
    claims: Vec<Arc<Passed<PodClaim>>>,
}

/// The pools' Nodes, and the device classes, slices and taint rules.
#[derive(Clone)]
pub(super) struct Hardware {
    nodes: Vec<Arc<Passed<Node>>>,
    devices: Vec<Arc<Passed<()>>>,
}

impl Hardware {
    pub fn objects(&self) -> impl Iterator<Item = &Objects> {
        self.nodes.iter().map(|it| &it.objects).chain(self.devices.iter().map(|it| &it.objects))
    }
}

impl PartialEq for Hardware {
    fn eq(&self, other: &Self) -> bool {
        self.objects().count() == other.objects().count()
            && self.objects().zip(other.objects()).all(|(a, b)| std::ptr::eq(a, b) || a == b)
    }
}

/// One of the kinds that the controller writes.
pub(super) fn resource(kind: &str) -> ApiResource {
    let others = [(DRA, "v1", "ResourceClaimTemplate"), ("", "v1", "Pod")];
    let (group, version, _) = MADE.into_iter().chain(others).find(|known| known.2 == kind).unwrap_or_default();
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

struct Watcher<'a>(&'a Client, &'a Wake);

impl Watcher<'_> {
    fn watch<T: PartialEq + Send + Sync + 'static>(
        &self,
        (group, version, kind): (&str, &str, &str),
        config: Config,
        project: impl Fn(&ApiResource, DynamicObject) -> Option<T> + Send + Sync + 'static,
    ) -> Watched<T> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        Cache::start(Api::all_with(self.0.clone(), &resource), config, self.1, move |it| project(&resource, it))
    }

    fn pass<T: PartialEq + Send + Sync + 'static>(
        &self,
        kind: (&str, &str, &str),
        config: Config,
        read: fn(&Value) -> Option<T>,
    ) -> Watched<Passed<T>> {
        self.watch(kind, config, move |resource, object| Passed::new(resource, object, read))
    }
}

impl Caches {
    pub async fn watch(client: &Client, wake: &Wake) -> anyhow::Result<Self> {
        let kubernetes = Kubernetes { version: client.apiserver_version().await?.git_version, gates: Vec::new() };
        let (watcher, all) = (Watcher(client, wake), Config::default);
        let value = |object: DynamicObject| serde_json::to_value(object).ok();
        let owned = move |kind: &ApiResource, object| Owned::new(&kind.kind, &value(object)?);
        let unfinished = all().fields("status.phase!=Succeeded,status.phase!=Failed");
        let name = |_: &ApiResource, it: DynamicObject| {
            Some((it.namespace()?, it.name_any())).filter(|_| it.metadata.deletion_timestamp.is_none())
        };
        let hierarchy = move |_: &ApiResource, object: DynamicObject| {
            let is_known = object.data.get("status").is_some();
            Some(Some(BlockTopology::deserialize(value(object)?).ok()?.hierarchy()).filter(|_| is_known))
        };
        Ok(Self {
            classes: custom(client, &CLASS, wake),
            clusters: custom(client, &CLUSTER, wake),
            deployments: custom(client, &DEPLOYMENT, wake),
            kubernetes,
            made: MADE.map(|kind| watcher.watch(kind, all().labels(DEPLOYMENT_LABEL), owned)),
            templates: watcher
                .pass((DRA, "v1", "ResourceClaimTemplate"), all(), |it| Owned::new("ResourceClaimTemplate", it)),
            pods: watcher.pass(("", "v1", "Pod"), unfinished, Pod::new),
            nodes: watcher.pass(("", "v1", "Node"), all().labels(POOL_LABEL), |node| Some(Node::new(node))),
            claims: watcher.pass((DRA, "v1", "ResourceClaim"), all(), PodClaim::new),
            device_classes: watcher.pass((DRA, "v1", "DeviceClass"), all(), |_| None),
            slices: watcher.pass((DRA, "v1", "ResourceSlice"), all(), |_| None),
            taint_rules: TAINT_RULE_VERSIONS.map(|it| watcher.pass((DRA, it, "DeviceTaintRule"), all(), |_| None)),
            priorities: watcher.watch(("scheduling.k8s.io", "v1", "PriorityClass"), all(), move |_, it| {
                PriorityClass::new(&value(it)?)
            }),
            volumes: watcher.watch(("", "v1", "PersistentVolumeClaim"), all(), name),
            topologies: watcher.watch(("berth.dev", "v1alpha1", "BlockTopology"), all(), hierarchy),
        })
    }

    /// Takes in what a write returned.
    pub fn observe(&self, kind: &str, object: DynamicObject) {
        match MADE.iter().position(|made| made.2 == kind) {
            Some(position) => self.made[position].observe(object),
            None if kind == "Pod" => self.pods.observe(object),
            None => self.templates.observe(object),
        }
    }

    /// None while any list is partial.
    pub fn snapshot(&self) -> Option<World> {
        fn optional<T: PartialEq + Send + Sync + 'static>(cache: &Watched<T>) -> Option<Vec<Arc<T>>> {
            cache.snapshot().or_else(|| cache.is_unserved().then(Vec::new))
        }
        fn own<T>(passed: &[Arc<Passed<T>>]) -> Vec<Arc<T>> {
            passed.iter().filter_map(|it| it.own.clone()).collect()
        }
        let (nodes, mut pods) = (self.nodes.snapshot()?, self.pods.snapshot()?);
        let (templates, claims, topologies) =
            (self.templates.snapshot()?, self.claims.snapshot()?, optional(&self.topologies)?);
        let made = self.made.iter().map(optional).collect::<Option<Vec<_>>>()?;
        let seen = Seen {
            nodes: own(&nodes),
            pods: own(&pods),
            claims: own(&claims),
            owned: [own(&templates), made.concat()].concat(),
            priorities: self.priorities.snapshot()?,
            volumes: Some(self.volumes.snapshot()?.iter().map(|name| (**name).clone()).collect()),
            lacks_compute_domains: self.made[3].is_unserved(),
            awaits_racks: topologies.iter().any(|it| it.is_none()),
            hierarchies: topologies.iter().filter_map(|it| (**it).clone()).chain([usual_hierarchy()]).collect(),
        };
        let names: BTreeSet<_> = seen.nodes.iter().map(|node| &node.name).collect();
        pods.retain(|pod| pod.node.as_ref().map_or(pod.own.is_some(), |node| names.contains(node)));
        let mut slices = self.slices.snapshot()?;
        slices.retain(|slice| slice.node.as_ref().is_none_or(|node| names.contains(node)));
        let rules = self.taint_rules.iter().map(optional).collect::<Option<Vec<_>>>()?;
        let rules = rules.into_iter().find(|rules| !rules.is_empty()).unwrap_or_default();
        Some(World {
            kubernetes: self.kubernetes.clone(),
            classes: self.classes.snapshot()?,
            clusters: self.clusters.snapshot()?,
            deployments: self.deployments.snapshot()?,
            hardware: Hardware { nodes, devices: [self.device_classes.snapshot()?, slices, rules].concat() },
            seen,
            templates,
            pods,
            claims,
        })
    }
}

fn custom<S>(client: &Client, kind: &'static Kind, wake: &Wake) -> CustomCache<S>
where
    S: DeserializeOwned + Default + PartialEq + Send + Sync + 'static,
{
    let api = Api::all_with(client.clone(), &kind.resource());
    Cache::start(api, Config::default(), wake, |object| Custom::new(kind, object))
}

impl World {
    /// The InferenceCluster that stands for this cluster, or why there is none.
    pub fn local_cluster(&self, named: Option<&str>) -> Result<&Custom<ClusterStatus>, String> {
        match (named, &self.clusters[..]) {
            (Some(name), clusters) => {
                (clusters.iter().find(|cluster| cluster.name() == name).map(|cluster| &**cluster))
                    .ok_or_else(|| format!("there is no InferenceCluster `{name}`, which `--cluster` names"))
            }
            (None, [only]) => Ok(only),
            (None, []) => Err("there is no InferenceCluster".into()),
            (None, _) => Err("there are several InferenceClusters, and the controller has no `--cluster`".into()),
        }
    }

    /// What the policy has to see of the cluster. Of the templates, that is those that the deployments' pods name.
    pub fn objects(&self, declared: &Declared) -> Objects {
        let deployments = declared.input.deployments.iter().zip(&declared.workloads);
        let named =
            deployments.flat_map(|(it, workload)| workload.claim_templates().map(|name| (it.namespace.as_str(), name)));
        let named: BTreeSet<_> = named.collect();
        let is_named =
            |it: &&Objects| it.items.iter().any(|it| named.contains(&(&*it.subject.namespace, &*it.subject.name)));
        let templates = self.templates.iter().map(|it| &it.objects).filter(is_named);
        let held = self.claims.iter().map(|it| &it.objects).chain(self.pods.iter().map(|it| &it.objects));
        berth_input::objects::join(self.hardware.objects().chain(templates).chain(held))
    }
}
