//! The watches, and one pass's view of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_service::Wake;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::resource::v1::{ResourceClaim, ResourceClaimTemplate};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::DynamicObject;
use kube::runtime::watcher::Config;
use kube::{Api, Client};
use serde::de::DeserializeOwned;

use super::cached::{Claim, Custom, Node, Pod, Template, Workload};
use super::crds::{self, CLASS, CLUSTER, DEPLOYMENT, Kind};
use super::status::{ClassStatus, ClusterStatus, DeploymentStatus};
use crate::dra::POOL_LABEL;
use crate::modelplane::DEPLOYMENT_LABEL;
use crate::watch::Cache;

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
    pub templates: Cache<ResourceClaimTemplate, Template>,
    pub workloads: Cache<Deployment, Workload>,
    nodes: Cache<core::Node, Node>,
    claims: Cache<ResourceClaim, Claim>,
    pods: Cache<core::Pod, Pod>,
}

/// Every list is complete, and in order of namespace and name.
pub(super) struct World {
    pub classes: Vec<Arc<Custom<ClassStatus>>>,
    pub clusters: Vec<Arc<Custom<ClusterStatus>>>,
    pub deployments: Vec<Arc<Custom<DeploymentStatus>>>,
    pub nodes: Vec<Arc<Node>>,
    pub claims: Vec<Arc<Claim>>,
    /// By the uid of the ModelDeployment.
    owned: BTreeMap<String, Owned>,
    /// By namespace and template.
    pods: BTreeMap<(String, String), Vec<Arc<Pod>>>,
}

/// What the controller has made for one ModelDeployment.
#[derive(Default)]
pub(super) struct Owned {
    pub templates: Vec<Arc<Template>>,
    pub workloads: Vec<Arc<Workload>>,
}

impl Caches {
    pub fn watch(client: &Client, wake: &Wake) -> Self {
        let ours = || Config::default().labels(DEPLOYMENT_LABEL);
        let unfinished = Config::default().fields("status.phase!=Succeeded,status.phase!=Failed");
        Self {
            classes: custom(client, &CLASS, wake),
            clusters: custom(client, &CLUSTER, wake),
            deployments: custom(client, &DEPLOYMENT, wake),
            templates: Cache::start(Api::all(client.clone()), ours(), wake, Template::new),
            workloads: Cache::start(Api::all(client.clone()), ours(), wake, Workload::new),
            nodes: Cache::start(Api::all(client.clone()), Config::default().labels(POOL_LABEL), wake, Node::new),
            claims: Cache::start(Api::all(client.clone()), Config::default(), wake, Claim::new),
            pods: Cache::start(Api::all(client.clone()), unfinished, wake, Pod::new),
        }
    }

    /// None while any list is partial.
    pub fn snapshot(&self) -> Option<World> {
        let (mut owned, mut pods) = (BTreeMap::<_, Owned>::new(), BTreeMap::<_, Vec<_>>::new());
        for template in self.templates.snapshot()? {
            owned.entry(template.owner.clone()).or_default().templates.push(template);
        }
        for workload in self.workloads.snapshot()? {
            owned.entry(workload.owner.clone()).or_default().workloads.push(workload);
        }
        for pod in self.pods.snapshot()? {
            for template in &pod.templates {
                pods.entry((pod.namespace.clone(), template.clone())).or_default().push(pod.clone());
            }
        }
        Some(World {
            classes: self.classes.snapshot()?,
            clusters: self.clusters.snapshot()?,
            deployments: self.deployments.snapshot()?,
            nodes: self.nodes.snapshot()?,
            claims: self.claims.snapshot()?,
            owned,
            pods,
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
    pub fn owned_by(&self, deployment: &Custom<DeploymentStatus>) -> &Owned {
        static NOTHING: Owned = Owned { templates: Vec::new(), workloads: Vec::new() };
        self.owned.get(deployment.uid()).unwrap_or(&NOTHING)
    }

    /// The pods that claim from one of a ModelDeployment's templates, whoever made them.
    pub fn pods_using(&self, deployment: &Custom<DeploymentStatus>, template: &Template) -> &[Arc<Pod>] {
        self.pods.get(&(deployment.document.namespace().into(), template.name.clone())).map_or(&[], Vec::as_slice)
    }
}
