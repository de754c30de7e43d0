//! What one BlockTopology watches. Each has its own, cut down to its own label keys, so a pass runs only when
//! something changes that matters to it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use berth_service::Wake;
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::Config;
use kube::{Api, Client, ResourceExt};

use crate::block_topology::ledger::{compare_and_swap, config_map_name};
use crate::block_topology::nodes::{NodeProjection, NodeView};
use crate::block_topology::resource::BlockTopology;
use crate::controller::Controller;
use crate::slinky::{WORKER_SELECTOR, Worker, WorkerPod};
use crate::watch::Cache;

/// How long the first lists may take before the status says that they are missing.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Watches {
    pub projection: NodeProjection,
    /// Slinky's namespace and ConfigMap.
    slinky: Option<(String, Option<String>)>,
    started: Instant,
    pub nodes: Cache<Node, NodeView>,
    workers: Option<Cache<WorkerPod, Worker>>,
    controllers: Option<Cache<DynamicObject, SlinkyController>>,
    pub ledger: WatchedConfigMap,
    pub slurm_config: Option<WatchedConfigMap>,
}

/// Everything watched, with no list partial.
pub(super) struct Snapshot {
    pub nodes: Vec<Arc<NodeView>>,
    pub workers: Vec<Arc<Worker>>,
    /// None where Slinky is not installed, or its Controllers may not be listed.
    pub controllers: Option<Vec<Arc<SlinkyController>>>,
    pub ledger: Option<Arc<ConfigMap>>,
    pub slurm_config: Option<Arc<ConfigMap>>,
}

/// What a Slinky Controller adds to the files of its slurmctld.
#[derive(PartialEq)]
pub(super) struct SlinkyController {
    pub name: String,
    pub config_maps: Vec<String>,
    pub extra_conf: String,
}

impl SlinkyController {
    fn watch(client: &Client, namespace: &str, wake: &Wake) -> Cache<DynamicObject, Self> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("slinky.slurm.net", "v1beta1", "Controller"));
        Cache::start(
            Api::namespaced_with(client.clone(), namespace, &resource),
            Config::default(),
            wake,
            |object: DynamicObject| {
                let spec = &object.data["spec"];
                let names =
                    spec["configFileRefs"].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
                let extra_conf = spec["extraConf"].as_str().unwrap_or_default().into();
                Some(Self { name: object.name_any(), config_maps: names.map(String::from).collect(), extra_conf })
            },
        )
    }
}

fn slinky_of(topology: &BlockTopology) -> Option<(String, Option<String>)> {
    topology.spec.slinky.as_ref().map(|slinky| (slinky.namespace.clone(), slinky.config_map.clone()))
}

impl Watches {
    pub fn start(client: &Client, topology: &BlockTopology, wake: &Wake) -> Self {
        let (name, slinky) = (topology.name_any(), slinky_of(topology));
        let projection = NodeProjection::new(&name, &topology.spec);
        let workers = |namespace| {
            let (api, config) = (Api::namespaced(client.clone(), namespace), Config::default().labels(WORKER_SELECTOR));
            Cache::start(api, config, wake, |pod: WorkerPod| pod.worker())
        };
        let config_map = |namespace, name: &str| WatchedConfigMap::start(client, namespace, name, wake);
        let writes = slinky.as_ref().filter(|(_, config_map)| config_map.is_some());
        Self {
            projection: projection.clone(),
            started: Instant::now(),
            nodes: Cache::start(Api::all(client.clone()), Config::default(), wake, move |node| {
                Some(projection.view(&node))
            }),
            workers: slinky.as_ref().map(|(namespace, _)| workers(namespace)),
            controllers: writes.map(|(namespace, _)| SlinkyController::watch(client, namespace, wake)),
            ledger: config_map(client.default_namespace(), &config_map_name(&name)),
            slurm_config: slinky.as_ref().and_then(|(namespace, name)| Some(config_map(namespace, name.as_ref()?))),
            slinky: slinky.clone(),
        }
    }

    /// Whether these are the watches that the BlockTopology's spec needs.
    pub fn serve(&self, topology: &BlockTopology) -> bool {
        self.projection == NodeProjection::new(&topology.name_any(), &topology.spec)
            && self.slinky == slinky_of(topology)
    }

    /// How much longer the first lists may take.
    pub fn patience(&self) -> Option<Duration> {
        PATIENCE.checked_sub(self.started.elapsed())
    }

    /// An error names what has not been listed yet.
    pub fn snapshot(&self) -> Result<Snapshot, String> {
        let workers = self.workers.as_ref().map(|workers| workers.snapshot().ok_or("the NodeSet pods"));
        Ok(Snapshot {
            nodes: self.nodes.snapshot().ok_or("the Nodes")?,
            controllers: self.controllers.as_ref().and_then(Cache::snapshot),
            ledger: self.ledger.get()?,
            slurm_config: self.slurm_config.as_ref().map(WatchedConfigMap::get).transpose()?.flatten(),
            workers: workers.transpose()?.unwrap_or_default(),
        })
    }
}

pub(super) struct WatchedConfigMap {
    api: Api<ConfigMap>,
    cache: Cache<ConfigMap, ConfigMap>,
    description: String,
}

impl WatchedConfigMap {
    fn start(client: &Client, namespace: &str, name: &str, wake: &Wake) -> Self {
        let api = Api::namespaced(client.clone(), namespace);
        let cache = Cache::start(api.clone(), Config::default().fields(&format!("metadata.name={name}")), wake, Some);
        Self { api, cache, description: format!("ConfigMap {namespace}/{name}") }
    }

    fn get(&self) -> Result<Option<Arc<ConfigMap>>, String> {
        Ok(self.cache.snapshot().ok_or_else(|| format!("the {}", self.description))?.pop())
    }

    /// Fails if the ConfigMap has changed since `next` was made from it.
    pub async fn write(&self, controller: &Controller, next: &ConfigMap) -> anyhow::Result<()> {
        let verb = if next.metadata.resource_version.is_some() { "update" } else { "create" };
        if let Some(written) = controller.write(verb, &self.description, compare_and_swap(&self.api, next)).await? {
            self.cache.observe(written);
        }
        Ok(())
    }
}
