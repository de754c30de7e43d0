//! ModelDeployments, in both shapes. The comments on the types are the CRD's descriptions.

use std::collections::BTreeMap;

use berth_engine::placement::{self, Deployment};
use berth_engine::types::{Entry, Finding};
use berth_input::report::Problem;
use berth_input::{Document, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fleet::{entries, labels};
use super::names::short_hash;
use super::node_selector::NodeSelector;
use super::pod::PodTemplate;
use super::workload::{Maker, Workload};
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
    /// `External` if you attach your own workload to `status.claims`, and `Managed` if Berth is to make it.
    workload: Option<Maker>,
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
    /// How far apart a gang's pods may be.
    topology: Option<Topology>,
    /// Whether its pods join an NVIDIA ComputeDomain, for NVLink between nodes. Each gang gets its own.
    #[serde(rename = "computeDomain")]
    compute_domain: Option<bool>,
    #[serde(flatten)]
    ignored: Ignored,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Topology {
    /// The widest unit that a gang may take: `block`, `domain`, a higher level's name, or `pool`. By default it is the
    /// narrowest that could hold the gang.
    #[schemars(with = "Option<String>")]
    within: Option<Text>,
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
    /// The pod's template. An engine whose members all have one gets a workload.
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
    /// How many pods. By default 1.
    #[schemars(range(min = 1, max = 4096))]
    nodes: Option<u32>,
}

#[derive(Deserialize)]
struct WithPod {
    template: Option<PodTemplate>,
}

/// Fields that sound as if they steered placement, each with what does.
const INEFFECTIVE: [(&str, &str); 3] = [
    ("strategy", "a ready replica goes only once its replacement is ready, or one at a time where there is no room"),
    ("priority", "set `priorityClassName` in the pod's template"),
    ("topology", "set `topology.within` on an engine"),
];

/// A ModelDeployment that could be read.
#[derive(Clone)]
pub(crate) struct Parsed {
    pub deployment: Deployment,
    pub workload: Workload,
    pub warnings: Vec<Finding>,
}

pub(crate) fn read(document: &Document) -> Result<Parsed, Problem> {
    let Object::<DeploymentSpec> { mut spec } = document.parse()?;
    let known = ["replicas", "nodeSelector", "clusterSelector", "tolerations", "template", "workload"];
    check_spelling(document, "spec", &spec.ignored, &known)?;
    if let Some(template) = &spec.template {
        check_spelling(document, "spec.template", &template.ignored, &["spec"])?;
    }
    let replica = spec.template.take().and_then(|template| template.spec).unwrap_or_default();
    let known = ["engines", "clusterSelector", "tolerations", "modelCacheRef"];
    check_spelling(document, "spec.template.spec", &replica.ignored, &known)?;

    let (mut tolerations, is_long) = (Vec::new(), replica.engines.is_some());
    let engines = match (replica.engines, spec.node_selector) {
        (Some(_), Some(_)) => {
            let error =
                Finding::error("invalid-field", "`nodeSelector` cannot be given beside `template.spec.engines`");
            return Err(document.problem(error.at("spec.nodeSelector").with_help("move it into an engine's member")));
        }
        (Some(engines), None) => {
            tolerations = converted(replica.tolerations);
            let engines = engines.into_iter().enumerate();
            let path = |index| format!("spec.template.spec.engines[{index}]");
            engines.map(|(index, written)| engine(document, written, &path(index))).collect::<Result<_, _>>()?
        }
        (None, node_selector) => vec![only_engine(document, node_selector)?],
    };
    let (engines, pods): (Vec<_>, Vec<Vec<_>>) = engines.into_iter().unzip();
    let field = |name: &str| spec.ignored.get(name).or(replica.ignored.get(name)).filter(|value| !value.is_null());
    let cache = field("modelCacheRef").map(|reference| {
        let error =
            Finding::error("missing-field", "`modelCacheRef` needs a `name`").at("spec.template.spec.modelCacheRef");
        reference["name"].as_str().map(String::from).ok_or_else(|| document.problem(error))
    });
    let workload = Workload {
        digests: pods.iter().map(|pods| short_hash(&canonical(pods))).collect(),
        pods,
        is_long,
        cache: cache.transpose()?,
        serving: field("serving").map(|serving| serving["mode"].as_str().unwrap_or("Unified").into()),
        maker: spec.workload,
        names_namespace: !document.subject.namespace.is_empty(),
    };
    let parents =
        [("spec", &spec.ignored)].into_iter().chain(is_long.then_some(("spec.template.spec", &replica.ignored)));
    let warnings = parents.flat_map(|(parent, ignored)| {
        INEFFECTIVE.iter().filter(|(name, _)| ignored.contains_key(*name)).map(move |(name, help)| {
            let warning = Finding::warning("ignored-field", format!("`{name}` has no effect")).with_help(*help);
            warning.about(document.subject.clone()).at(format!("{parent}.{name}"))
        })
    });
    let (warnings, template_tolerations) = (warnings.collect(), tolerations.len() as u32);
    tolerations.extend(converted(spec.tolerations));
    let selectors = [spec.cluster_selector, replica.cluster_selector].into_iter().flatten();
    let mut deployment = Deployment {
        namespace: document.namespace().into(),
        name: document.subject.name.clone(),
        labels: labels(document)?,
        replicas: spec.replicas.unwrap_or(1),
        cluster_selector: selectors.flat_map(|selector| entries(selector.match_labels)).collect(),
        tolerations,
        template_tolerations,
        engines,
        ..Deployment::default()
    };
    workload.describe(&mut deployment);
    Ok(Parsed { deployment, workload, warnings })
}

/// JSON with sorted keys and no empty values, so that a digest of it does not depend on how the types are laid out.
fn canonical(pods: &[PodTemplate]) -> String {
    fn prune(value: &mut Value) {
        value.as_array_mut().into_iter().flatten().for_each(prune);
        if let Some(fields) = value.as_object_mut() {
            fields.values_mut().for_each(prune);
            fields.retain(|_, it| !it.is_null() && *it != json!([]) && *it != json!({}));
            fields.sort_keys();
        }
    }
    let mut value = json!(pods);
    prune(&mut value);
    value.to_string()
}

/// The labels that a ModelCache wants of a cluster.
pub(super) fn cache_selector(cache: &Document) -> Result<impl Iterator<Item = Entry>, Problem> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct CacheSpec {
        cluster_selector: Option<ClusterSelector>,
    }
    let Object::<CacheSpec> { spec } = cache.parse()?;
    Ok(entries(spec.cluster_selector.and_then(|selector| selector.match_labels)))
}

type EngineAndPods = (placement::Engine, Vec<PodTemplate>);

fn only_engine(document: &Document, node_selector: Option<NodeSelector>) -> Result<EngineAndPods, Problem> {
    let Object { spec: WithPod { template } } = document.parse()?;
    let pod = template.unwrap_or_default();
    let members = vec![placement::Member { path: "spec".into(), ..member(node_selector, &pod, false) }];
    Ok((placement::Engine { name: ONLY_ENGINE.into(), members, ..Default::default() }, vec![pod]))
}

fn engine(document: &Document, engine: Engine, path: &str) -> Result<EngineAndPods, Problem> {
    check_spelling(document, path, &engine.ignored, &["name", "copies", "members", "topology", "computeDomain"])?;
    let (mut members, mut templates) = (Vec::new(), Vec::new());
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
            (Some(Role::Standalone) | None, None) => (placement::Role::Standalone, 1),
        };
        let pod = written.template.unwrap_or_default();
        members.push(placement::Member { path, role, pods, ..member(written.node_selector, &pod, true) });
        templates.push(pod);
    }
    let engine = placement::Engine {
        name: engine.name.0,
        copies: engine.copies.unwrap_or(1),
        members,
        within: engine.topology.and_then(|topology| topology.within).map(String::from),
        compute_domain: engine.compute_domain.unwrap_or(false),
        external: false,
    };
    Ok((engine, templates))
}

fn member(mut selector: Option<NodeSelector>, pod: &PodTemplate, is_long: bool) -> placement::Member {
    let flat_selector = selector.as_mut().and_then(|selector| selector.cel.take()).map(String::from);
    let (node_selector, pod) = (selector.map(Into::into), Some(pod.scheduling_fields(is_long)));
    placement::Member { node_selector, flat_selector, pod, ..Default::default() }
}
