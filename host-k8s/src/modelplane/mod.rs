//! `modelplane.ai/v1alpha1` objects to policy types, and placements to the objects that carry them out.

pub(crate) mod cluster;
mod demand;
mod deployment;
mod dump;
mod fleet;
pub(crate) mod live;
pub(crate) mod manifests;
pub(crate) mod names;
mod node_selector;
mod objects;
pub(crate) mod observed;
mod pod;
pub(crate) mod replicas;
pub(crate) mod status;
mod workload;

use std::collections::BTreeMap;

use berth_checks::placement::subject;
use berth_engine::placement::{Cluster, PlacementInput, Pool};
use berth_engine::types::Finding;
use berth_input::report::{Problem, nearest};
use berth_input::{Document, Input};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::deployment::{DeploymentSpec, Parsed, read as read_deployment};
pub(crate) use self::dump::hierarchy;
pub use self::dump::{Dump, Histories, LISTED, PENDING_TIMEOUT, units_of, usual_hierarchy};
pub(crate) use self::fleet::{ClassSpec, ClusterSpec};
pub use self::objects::{Model, Template};
pub use self::workload::{NoWorkload, Workload};

pub(crate) const GROUP: &str = "modelplane.ai";

/// The fields of an object's part that play no part in placement.
type Ignored = BTreeMap<String, Value>;

/// What some objects say, as a question for the policy.
pub struct Declared {
    pub input: PlacementInput,
    /// What each of the input's deployments would run.
    pub workloads: Vec<Workload>,
    /// Why objects were left out, and notes on the rest.
    pub findings: Vec<Finding>,
    /// False where the one cluster stands in for those that the input lacks.
    has_clusters: bool,
}

/// Reads the classes, clusters and deployments. One that cannot be read is left out with an error.
pub fn read(input: &Input) -> Result<Declared, Problem> {
    let clusters = input.of_kind(GROUP, "InferenceCluster")?;
    let (classes, deployments) = (input.of_kind(GROUP, "InferenceClass")?, deployment_documents(input)?);
    let deployments = deployments.into_iter().map(|it| deployment::read(it).map_err(|problem| problem.finding));
    let mut declared = Declared::new(classes, clusters.iter().copied(), deployments);
    declared.set_priorities(&dump::each(input, "scheduling.k8s.io", "PriorityClass", observed::PriorityClass::new)?);
    if clusters.is_empty() {
        declared.pool_each_class();
    }
    Ok(declared)
}

pub fn deployment_documents(input: &Input) -> Result<Vec<&Document>, Problem> {
    input.of_kind(GROUP, "ModelDeployment")
}

impl Declared {
    pub(crate) fn new<'a>(
        classes: impl IntoIterator<Item = &'a Document>,
        clusters: impl IntoIterator<Item = &'a Document>,
        deployments: impl IntoIterator<Item = Result<Parsed, Box<Finding>>>,
    ) -> Self {
        let mut findings = Vec::new();
        let classes = each(classes, fleet::class, &mut findings);
        let (clusters, pools): (Vec<_>, Vec<_>) = each(clusters, fleet::cluster, &mut findings).into_iter().unzip();
        let pools = pools.into_iter().zip(0..);
        let pools = pools.flat_map(|(pools, cluster)| pools.into_iter().map(move |pool| Pool { cluster, ..pool }));
        let mut input = PlacementInput { classes, clusters, pools: pools.collect(), ..PlacementInput::default() };
        let mut workloads = Vec::new();
        for parsed in deployments {
            match parsed {
                Ok(Parsed { deployment, workload, warnings }) => {
                    input.deployments.push(deployment);
                    workloads.push(workload);
                    findings.extend(warnings);
                }
                Err(error) => findings.push(*error),
            }
        }
        Self { input, workloads, findings, has_clusters: true }
    }

    /// Makes each class one pool without a size limit, in a cluster that every deployment selects.
    fn pool_each_class(&mut self) {
        self.has_clusters = false;
        self.input.clusters.push(Cluster { name: "default".into(), ..Cluster::default() });
        self.input.pools.extend(self.input.classes.iter().map(|class| Pool {
            name: names::label_value(&class.name),
            class_name: class.name.clone(),
            ..Pool::default()
        }));
        for deployment in self.input.deployments.iter_mut().filter(|it| !it.cluster_selector.is_empty()) {
            deployment.cluster_selector.clear();
            let message = "`clusterSelector` is not applied, since the input has no InferenceCluster";
            self.findings.push(Finding::note("no-cluster", message).about(subject(deployment)));
        }
    }
}

fn each<'a, T>(
    documents: impl IntoIterator<Item = &'a Document>,
    read: fn(&Document) -> Result<T, Problem>,
    findings: &mut Vec<Finding>,
) -> Vec<T> {
    let readable = |document| read(document).map_err(|problem| findings.push(*problem.finding)).ok();
    documents.into_iter().filter_map(readable).collect()
}

#[derive(Deserialize)]
struct Object<S> {
    spec: S,
}

/// Refuses a field at `path` that is not one of `known` and looks like a slip for one.
fn check_spelling(document: &Document, path: &str, ignored: &Ignored, known: &[&str]) -> Result<(), Problem> {
    let mut unknown = ignored.keys().filter(|field| !known.contains(&field.as_str()));
    let slip = unknown.find_map(|field| Some((field, nearest(field, known.iter().copied())?)));
    slip.map_or(Ok(()), |(field, meant)| {
        let error = Finding::error("unknown-field", format!("unknown field `{field}`")).at(format!("{path}.{field}"));
        Err(document.problem(error.with_help(format!("did you mean `{meant}`?"))))
    })
}
