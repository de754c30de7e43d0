//! ModelDeployments, in both shapes. The comments on the types are the CRD's descriptions.

use std::collections::BTreeMap;

use berth_engine::placement::{self, Deployment};
use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Document, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::fleet::{entries, labels};
use super::node_selector::NodeSelector;
use super::pod::PodTemplate;
use super::{Ignored, Object, check_spelling};
use crate::dra::{Toleration, converted};

/// The name of the one engine of a deployment that has `spec.nodeSelector`.
const ONLY_ENGINE: &str = "engine";

/// A model's replicas and the devices that they need. It has either `nodeSelector` or `template.spec.engines`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeploymentSpec {
    /// How many complete copies to place. Each goes to one cluster.
    #[schemars(range(max = 10000), extend("default" = 1))]
    replicas: Option<u32>,
    /// What the pod needs, where a replica is one pod.
    node_selector: Option<NodeSelector>,
    /// The clusters that a replica may go to. By default, any.
    cluster_selector: Option<ClusterSelector>,
    /// The cluster taints to put up with.
    tolerations: Option<Vec<Toleration>>,
    /// What each replica is made of. Beside `nodeSelector`, it is the pod's template.
    template: Option<Template>,
    #[serde(flatten)]
    ignored: Ignored,
}

#[derive(Deserialize, JsonSchema)]
struct Template {
    /// One replica.
    spec: Option<ReplicaSpec>,
    #[serde(flatten)]
    ignored: Ignored,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReplicaSpec {
    /// The replica's engines. Each goes to one pool.
    #[schemars(length(min = 1, max = 16))]
    engines: Option<Vec<Engine>>,
    /// The clusters that a replica may go to. By default, any.
    cluster_selector: Option<ClusterSelector>,
    /// The cluster taints to put up with.
    tolerations: Option<Vec<Toleration>>,
    #[serde(flatten)]
    ignored: Ignored,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ClusterSelector {
    /// The labels that an InferenceCluster must have.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    match_labels: Option<BTreeMap<String, Text>>,
}

/// One Standalone pod, or a gang of a Leader and its Workers.
#[derive(Deserialize, JsonSchema)]
struct Engine {
    /// A DNS label, unique in the deployment.
    #[serde(default)]
    #[schemars(with = "String", !default, length(min = 1, max = 63))]
    name: Text,
    /// How many of this engine each replica has. By default 1.
    #[schemars(range(min = 1, max = 1024))]
    copies: Option<u32>,
    /// The kinds of pod. At least one has a `nodeSelector`.
    #[serde(default)]
    #[schemars(!default, length(min = 1, max = 16))]
    members: Vec<Member>,
    #[serde(flatten)]
    ignored: Ignored,
}

/// One kind of pod.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Member {
    /// `Standalone` by default.
    role: Option<Role>,
    /// What each pod needs. A member without one rides along on its engine's pool.
    node_selector: Option<NodeSelector>,
    /// The size of a Worker member.
    worker: Option<Worker>,
    /// The pod's template. A Standalone member with one gets a Deployment.
    #[schemars(with = "Option<AnyObject>")]
    template: Option<PodTemplate>,
    #[serde(flatten)]
    ignored: Ignored,
}

#[derive(JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
struct AnyObject {}

#[derive(Deserialize, JsonSchema)]
enum Role {
    Standalone,
    Leader,
    Worker,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Worker {
    /// How many pods, each on a node of its own. By default 1.
    #[schemars(range(min = 1, max = 4096))]
    nodes: Option<u32>,
}

#[derive(Deserialize)]
struct WithPod {
    template: Option<PodTemplate>,
}

/// What a deployment runs, which the policy has no need to see.
pub struct Workload {
    /// For each engine, the pod of its Deployment, or why it gets none.
    pub(super) pods: Vec<Result<PodTemplate, NoDeployment>>,
    /// If it does not, neither do its objects, so that `kubectl apply -n` can.
    pub(super) names_namespace: bool,
}

/// Why Berth makes no Deployment for an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoDeployment {
    #[error("`{0}` needs Modelplane's serving stack")]
    NeedsServingStack(&'static str),
    #[error("a gang needs a workload that starts its pods together, such as a LeaderWorkerSet")]
    Gang,
    #[error("it has no pod template")]
    NoPodTemplate,
}

impl Workload {
    /// The engines that get no Deployment, by position.
    pub fn left_to_others(&self) -> impl Iterator<Item = (usize, NoDeployment)> {
        self.pods.iter().enumerate().filter_map(|(engine, pod)| Some((engine, *pod.as_ref().err()?)))
    }
}

pub(super) fn read(document: &Document) -> Result<(Deployment, Workload), Problem> {
    let Object::<DeploymentSpec> { mut spec } = document.parse()?;
    let known = ["replicas", "nodeSelector", "clusterSelector", "tolerations", "template"];
    check_spelling(document, "spec", &spec.ignored, &known)?;
    if let Some(template) = &spec.template {
        check_spelling(document, "spec.template", &template.ignored, &["spec"])?;
    }
    let replica = spec.template.take().and_then(|template| template.spec).unwrap_or_default();
    check_spelling(document, "spec.template.spec", &replica.ignored, &["engines", "clusterSelector", "tolerations"])?;

    let mut tolerations = converted(spec.tolerations);
    let engines = match (replica.engines, spec.node_selector) {
        (Some(_), Some(_)) => {
            let error =
                Finding::error("invalid-field", "`nodeSelector` cannot be given beside `template.spec.engines`");
            return Err(document.problem(error.at("spec.nodeSelector").with_help("move it into an engine's member")));
        }
        (Some(engines), None) => {
            tolerations.splice(..0, converted(replica.tolerations));
            let engines = engines.into_iter().enumerate();
            let path = |index| format!("spec.template.spec.engines[{index}]");
            engines.map(|(index, written)| engine(document, written, &path(index))).collect::<Result<_, _>>()?
        }
        (None, node_selector) => vec![only_engine(document, node_selector)?],
    };
    let (engines, mut pods): (Vec<_>, Vec<_>) = engines.into_iter().unzip();
    let is_set = |field: &&str| [&spec.ignored, &replica.ignored].iter().any(|part| part.contains_key(*field));
    if let Some(field) = ["modelCacheRef", "serving"].into_iter().find(is_set) {
        pods.fill_with(|| Err(NoDeployment::NeedsServingStack(field)));
    }
    let selectors = [spec.cluster_selector, replica.cluster_selector].into_iter().flatten();
    let deployment = Deployment {
        namespace: document.namespace().into(),
        name: document.subject.name.clone(),
        labels: labels(document)?,
        priority: 0,
        replicas: spec.replicas.unwrap_or(1),
        cluster_selector: selectors.flat_map(|selector| entries(selector.match_labels)).collect(),
        tolerations,
        engines,
        earlier: Vec::new(),
    };
    Ok((deployment, Workload { pods, names_namespace: !document.subject.namespace.is_empty() }))
}

type EngineAndPod = (placement::Engine, Result<PodTemplate, NoDeployment>);

fn only_engine(document: &Document, node_selector: Option<NodeSelector>) -> Result<EngineAndPod, Problem> {
    let Object { spec: WithPod { template } } = document.parse()?;
    let members = vec![member("spec".into(), placement::Role::Standalone, 1, node_selector)];
    Ok((placement::Engine { name: ONLY_ENGINE.into(), copies: 1, members }, runnable(template)))
}

fn engine(document: &Document, engine: Engine, path: &str) -> Result<EngineAndPod, Problem> {
    check_spelling(document, path, &engine.ignored, &["name", "copies", "members"])?;
    let (mut members, mut pod) = (Vec::new(), Err(NoDeployment::Gang));
    for (index, written) in engine.members.into_iter().enumerate() {
        let path = format!("{path}.members[{index}]");
        check_spelling(document, &path, &written.ignored, &["role", "nodeSelector", "worker", "template"])?;
        let (role, pods) = match (written.role, written.worker) {
            (Some(Role::Worker), worker) => (placement::Role::Worker, worker.and_then(|it| it.nodes).unwrap_or(1)),
            (_, Some(_)) => {
                let error = Finding::error("invalid-field", "`worker` is only for a member with `role: Worker`");
                return Err(document.problem(error.at(format!("{path}.worker"))));
            }
            (Some(Role::Leader), None) => (placement::Role::Leader, 1),
            (Some(Role::Standalone) | None, None) => {
                pod = runnable(written.template);
                (placement::Role::Standalone, 1)
            }
        };
        members.push(member(path, role, pods, written.node_selector));
    }
    Ok((placement::Engine { name: engine.name.0, copies: engine.copies.unwrap_or(1), members }, pod))
}

fn member(path: String, role: placement::Role, pods: u32, mut selector: Option<NodeSelector>) -> placement::Member {
    let flat_selector = selector.as_mut().and_then(|selector| selector.cel.take()).map(String::from);
    placement::Member { path, role, pods, node_selector: selector.map(Into::into), flat_selector }
}

fn runnable(template: Option<PodTemplate>) -> Result<PodTemplate, NoDeployment> {
    template.filter(PodTemplate::has_containers).ok_or(NoDeployment::NoPodTemplate)
}
