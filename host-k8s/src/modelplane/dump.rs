//! A cluster as files or a listing show it, for the commands that place as the controller would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use berth_engine::objects::Objects;
use berth_engine::placement::{Hierarchy, Level};
use berth_engine::topology::Ledger;
use berth_input::report::Problem;
use berth_input::{Document, Input};
use berth_topology::{Slot, slots};
use serde::Deserialize;
use serde_json::Value;

use super::cluster::{Cluster, Seen};
use super::live::History;
use super::observed::{Node, Owned, Pod, PodClaim, PriorityClass};
use super::replicas::Clock;
use super::status::DeploymentStatus;
use super::{Declared, GROUP, Model, deployment_documents};
use crate::block_topology::resource::BlockTopology;
use crate::inventory::LABEL_PREFIX;

/// The seconds that a replica may wait for its pods to bind, unless the controller is told otherwise.
pub const PENDING_TIMEOUT: u64 = 120;

/// The kinds that placement reads besides those that scheduling does, as group, version and kind.
pub const LISTED: [(&str, &str, &str); 8] = [
    (GROUP, "v1alpha1", "InferenceClass"),
    (GROUP, "v1alpha1", "InferenceCluster"),
    (GROUP, "v1alpha1", "ModelDeployment"),
    ("berth.dev", "v1alpha1", "BlockTopology"),
    ("scheduling.k8s.io", "v1", "PriorityClass"),
    ("apps", "v1", "Deployment"),
    ("apps", "v1", "StatefulSet"),
    ("", "v1", "PersistentVolumeClaim"),
];

/// The level and the name of a block and of each unit that holds it, narrowest first.
pub fn units_of(slot: Slot<'_>) -> impl Iterator<Item = (&str, &str)> {
    let above = slot.units().map(|(level, unit)| (&*level.shape.name, &*unit.name));
    [("block", &*slot.block.name), ("domain", &*slot.domain.name)]
        .into_iter()
        .chain(above)
        .filter(|it| !it.1.is_empty())
}

/// The levels that Berth's own labels name, for where no BlockTopology says.
pub fn usual_hierarchy() -> Hierarchy {
    hierarchy([], 0)
}

/// Blocks, domains and the levels `above` them, narrowest first, by Berth's own labels.
pub(crate) fn hierarchy(above: impl IntoIterator<Item = String>, nodes_per_block: u32) -> Hierarchy {
    let level = |name: String| Level { label: format!("{LABEL_PREFIX}{name}"), name };
    Hierarchy {
        levels: ["block".into(), "domain".into()].into_iter().chain(above).map(level).collect(),
        nodes_per_block,
    }
}

/// The same with the further levels that some Nodes' labels show. A level with more units is the narrower.
fn labelled_hierarchy(labels: &[Arc<Value>]) -> Hierarchy {
    let mut units = BTreeMap::<_, BTreeSet<_>>::new();
    for (key, value) in labels.iter().filter_map(|labels| labels.as_object()).flatten() {
        if let Some(level) = key.strip_prefix(LABEL_PREFIX).filter(|level| !matches!(*level, "block" | "domain")) {
            units.entry(level).or_default().insert(value.as_str());
        }
    }
    let mut levels: Vec<_> = units.into_iter().collect();
    levels.sort_by_key(|(_, units)| std::cmp::Reverse(units.len()));
    hierarchy(levels.into_iter().map(|(level, _)| level.into()), 0)
}

/// What the input shows of a cluster's nodes and pods.
pub struct Dump<'a> {
    input: &'a Input,
    seen: Seen,
    ledger: Option<&'a Ledger>,
}

/// The replicas that a dump shows, by deployment.
pub struct Histories<'a>(Vec<History<'a>>, Option<Cluster<'a>>);

impl Histories<'_> {
    /// For a placement on pools as they are declared.
    pub const NONE: Self = Self(Vec::new(), None);
}

pub(super) fn each<T>(
    input: &Input,
    group: &str,
    kind: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<Arc<T>>, Problem> {
    let values = input.of_kind(group, kind)?.into_iter().map(|it| Ok(read(&it.parse()?).map(Arc::new)));
    values.filter_map(Result::transpose).collect()
}

impl<'a> Dump<'a> {
    /// `unlisted` is given for a listing of the cluster. What that lacks of other kinds does not exist.
    pub fn read(input: &'a Input, unlisted: Option<&[String]>) -> Result<Self, Problem> {
        let is_whole = |kind: &str| unlisted.is_some_and(|unlisted| !unlisted.iter().any(|it| it == kind));
        let mut owned = Vec::new();
        for (group, kind) in
            [("resource.k8s.io", "ResourceClaimTemplate"), ("apps", "Deployment"), ("apps", "StatefulSet")]
        {
            owned.extend(each(input, group, kind, |object| Owned::new(kind, object))?);
        }
        let (pods, volumes) = (each(input, "", "Pod", Pod::new)?, input.of_kind("", "PersistentVolumeClaim")?);
        let topologies = each(input, "berth.dev", "BlockTopology", |it| BlockTopology::deserialize(it).ok())?;
        let labels = each(input, "", "Node", |node| Some(node["metadata"]["labels"].clone()))?;
        let seen = Seen {
            nodes: each(input, "", "Node", |node| Some(Node::new(node)))?,
            claims: if is_whole("Pod") {
                each(input, "resource.k8s.io", "ResourceClaim", PodClaim::new)?
            } else {
                Vec::new()
            },
            pods,
            owned,
            priorities: each(input, "scheduling.k8s.io", "PriorityClass", PriorityClass::new)?,
            volumes: is_whole("PersistentVolumeClaim")
                .then(|| volumes.iter().map(|it| (it.namespace().into(), it.subject.name.clone())).collect()),
            lacks_compute_domains: false,
            awaits_racks: false,
            hierarchies: topologies.iter().map(|it| it.hierarchy()).chain([labelled_hierarchy(&labels)]).collect(),
        };
        Ok(Self { input, seen, ledger: None })
    }

    /// Whether any Node is in a pool.
    pub fn has_pools(&self) -> bool {
        self.seen.nodes.iter().any(|node| node.pool.is_some())
    }

    /// Has racks taken from a ledger, in place of the Nodes' labels.
    pub fn follow(&mut self, ledger: &'a Ledger) {
        let nodes_per_block = ledger.block_sizes.first().copied().unwrap_or(0);
        self.seen.hierarchies =
            vec![hierarchy(ledger.levels.iter().map(|level| level.shape.name.clone()), nodes_per_block)];
        self.ledger = Some(ledger);
    }

    fn objects(&self) -> Result<Objects, Problem> {
        let Some(ledger) = self.ledger else { return berth_input::objects::read(self.input) };
        let racks: BTreeMap<_, _> =
            slots(ledger).flat_map(|slot| slot.members().map(move |node| (node, slot))).collect();
        let mut documents = self.input.documents.clone();
        for document in documents.iter_mut().filter(|document| document.subject.kind == "Node") {
            let mut node: Value = document.parse()?;
            let mut labels = node["metadata"]["labels"].as_object().cloned().unwrap_or_default();
            labels.retain(|key, _| !key.starts_with(LABEL_PREFIX));
            let units = racks.get(document.subject.name.as_str()).into_iter().flat_map(|&slot| units_of(slot));
            labels.extend(units.map(|(level, name)| (format!("{LABEL_PREFIX}{level}"), name.into())));
            if let Some(metadata) = node["metadata"].as_object_mut() {
                metadata.insert("labels".into(), labels.into());
            }
            *document = Document::from_object(&node);
        }
        berth_input::objects::read(&Input { documents, texts: Vec::new() })
    }

    /// Makes the dump the live cluster of `declared`, whose only cluster it has to be. `stored` has the
    /// ModelDeployments as the cluster holds them, for those that the input gives anew.
    pub fn go_live(&self, declared: &mut Declared, stored: &[Document]) -> Result<Histories<'_>, Problem> {
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let (cluster, documents) = (Cluster::new(&self.seen, now, PENDING_TIMEOUT), deployment_documents(self.input)?);
        let has_pods = self.input.documents.iter().any(|document| document.subject.kind == "Pod") || !stored.is_empty();
        let [documents, stored] = [documents, stored.iter().collect()].map(|documents| {
            BTreeMap::from_iter(
                documents.into_iter().map(|it: &Document| ((it.namespace(), it.subject.name.as_str()), it)),
            )
        });
        let mut statuses = Vec::new();
        for deployment in &declared.input.deployments {
            let [given, held] =
                [&documents, &stored].map(|it| it.get(&(&*deployment.namespace, &*deployment.name)).copied());
            let [given, held] = [given, held.or(given)].map(|it| it.map(Document::parse::<Value>).transpose());
            let (given, held) = (given?.unwrap_or_default(), held?.unwrap_or_default());
            // Without the pods, a replica that runs could not be told from one that is still to start.
            let status = DeploymentStatus::deserialize(&held["status"]).ok().filter(|_| has_pods).unwrap_or_default();
            let is_current =
                given["spec"] == held["spec"] && status.observed_generation == held["metadata"]["generation"].as_i64();
            statuses.push((status, is_current));
        }
        let objects = self.objects()?;
        let (histories, _) = declared.go_live(&cluster, objects, statuses, &mut Clock::default());
        Ok(Histories(histories, Some(cluster)))
    }
}

impl Declared {
    /// Keeps only the InferenceCluster that the Nodes are of: the one named, the only one, or the one that the
    /// controller calls local. False if there is none.
    pub fn keep_local(&mut self, input: &Input, named: Option<&str>) -> Result<bool, Problem> {
        let is_local = |it: &Value| {
            let mut conditions = it["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|it| it["type"] == "Local" && it["status"] == "True").then(|| it["metadata"]["name"].clone())
        };
        let (local, clusters) = (each(input, GROUP, "InferenceCluster", is_local)?, &mut self.input.clusters);
        let name = named.or(local.first().and_then(|name| name.as_str()));
        let position =
            name.map_or((clusters.len() == 1).then_some(0), |name| clusters.iter().position(|it| it.name == name));
        let Some(position) = position.filter(|_| self.has_clusters) else { return Ok(false) };
        *clusters = vec![clusters.swap_remove(position)];
        self.input.pools.retain_mut(|pool| std::mem::take(&mut pool.cluster) as usize == position);
        Ok(true)
    }

    /// Leaves no pool to place on.
    pub fn forget_pools(&mut self) {
        (self.input.clusters, self.input.pools, self.input.deployments) = Default::default();
        self.workloads.clear();
    }

    /// Has a deployment with a ModelCache in the input go only to the clusters that the cache goes to.
    pub fn follow_caches(&mut self, input: &Input) -> Result<(), Problem> {
        let caches = input.of_kind(GROUP, "ModelCache")?;
        for (deployment, workload) in
            self.input.deployments.iter_mut().zip(&self.workloads).filter(|_| self.has_clusters)
        {
            let is_it = |it: &&&Document| {
                it.namespace() == deployment.namespace && Some(&it.subject.name) == workload.cache.as_ref()
            };
            if let Some(cache) = caches.iter().find(is_it) {
                deployment.cluster_selector.extend(super::deployment::cache_selector(cache)?);
            }
        }
        Ok(())
    }

    /// The objects to apply for one outcome, templates first, in one cluster or in all.
    pub fn manifests(&self, model: &Model, histories: &Histories, cluster: Option<&str>) -> Vec<Value> {
        let (outcome, none) = (model.outcome, History::default());
        let mut placements = model.placements(histories.0.get(outcome.deployment as usize).unwrap_or(&none));
        placements.retain(|placement| cluster.is_none_or(|name| placement.cluster == name));
        let is_wanted = |&pool: &u32| {
            cluster.is_none_or(|it| self.input.clusters[self.input.pools[pool as usize].cluster as usize].name == it)
        };
        let (templates, mut names) =
            (model.templates.iter().filter(|it| it.claim.pools.iter().any(is_wanted)), BTreeSet::new());
        let templates = templates.filter(|it| names.insert(&it.name)).map(|it| it.object.clone());
        let existing = histories.1.iter().flat_map(|cluster| cluster.of(model.spec).objects.iter().copied());
        let existing: Vec<_> = existing.filter(|object| object.owner.is_some()).collect();
        let wanted = model.wanted(&placements, &existing);
        let service = model.service(&model.service_names()[0], &placements).filter(|_| !placements.is_empty());
        templates.chain(wanted.iter().filter_map(|it| Some(it.render.as_ref()?()))).chain(service).collect()
    }
}
