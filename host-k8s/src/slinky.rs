//! The Slurm nodes that Slinky's NodeSet pods put on each Kubernetes node.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::types::Finding;
use berth_input::report::Problem;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ObjectMeta;
use serde::Deserialize;

/// The Node annotation that lists a node's features.
pub const FEATURES_ANNOTATION: &str = "features.slinky.slurm.net/spec";
/// The label selector for NodeSet pods.
pub const WORKER_SELECTOR: &str = "app.kubernetes.io/name=slurmd";

const NODESET_LABEL_PREFIX: &str = "nodeset.slinky.slurm.net/";
/// Holds the name of the Controller that a pod belongs to.
const CLUSTER_LABEL: &str = "slinky.slurm.net/cluster";
const SCALING_MODE_LABEL: &str = "nodeset.slinky.slurm.net/scaling-mode";

/// The parts of a Pod that decide its Slurm name.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, kube::Resource)]
#[resource(inherit = Pod)]
#[serde(default)]
pub struct WorkerPod {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    hostname: Option<String>,
    host_network: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Status {
    phase: Option<String>,
}

/// A running or starting slurmd.
#[derive(Clone, Debug, PartialEq)]
pub struct Worker {
    kubernetes_node: String,
    slurm_name: String,
    terminating: bool,
    /// Its namespace and its Controller, if it names one.
    pub cluster: Option<(String, String)>,
}

impl WorkerPod {
    /// Whether a NodeSet made this pod.
    pub fn is_from_nodeset(&self) -> bool {
        let marked = |(key, value): (&String, &String)| {
            key.starts_with(NODESET_LABEL_PREFIX) || WORKER_SELECTOR.split_once('=') == Some((key, value))
        };
        self.metadata.labels.iter().flatten().any(marked)
            || self.metadata.owner_references.iter().flatten().any(|owner| owner.kind == "NodeSet")
    }

    /// The slurmd in this pod. None for another kind of pod, and for one that is unscheduled or has finished.
    pub fn worker(&self) -> Option<Worker> {
        if !self.is_from_nodeset() || matches!(self.status.phase.as_deref(), Some("Succeeded" | "Failed")) {
            return None;
        }
        let node = given(&self.spec.node_name)?;
        let cluster = self.metadata.labels.as_ref().and_then(|labels| labels.get(CLUSTER_LABEL));
        Some(Worker {
            kubernetes_node: node.into(),
            slurm_name: self.slurm_name(node)?.into(),
            terminating: self.metadata.deletion_timestamp.is_some(),
            cluster: cluster.map(|name| (self.metadata.namespace.clone().unwrap_or_default(), name.clone())),
        })
    }

    /// The `pod-hostname` label is set before scheduling and can be stale, so the name comes from the spec.
    fn slurm_name<'a>(&'a self, node: &'a str) -> Option<&'a str> {
        let mode = self.metadata.labels.as_ref().and_then(|labels| labels.get(SCALING_MODE_LABEL));
        let hostname = given(&self.spec.hostname);
        if mode.is_some_and(|mode| mode.eq_ignore_ascii_case("DaemonSet")) {
            hostname.or_else(|| node.split('.').next())
        } else if self.spec.host_network == Some(true) {
            Some(node)
        } else {
            hostname.or(given(&self.metadata.name))
        }
    }
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

/// The workers of the `wanted` Slurm. Those of several must not be mixed.
pub fn of_one_cluster<'a>(workers: &[&'a Worker], wanted: Option<&str>) -> Result<Vec<&'a Worker>, Problem> {
    let is_wanted =
        |worker: &&Worker| wanted.is_none_or(|wanted| worker.cluster.as_ref().is_none_or(|(_, name)| name == wanted));
    let workers: Vec<_> = workers.iter().copied().filter(is_wanted).collect();
    let clusters: BTreeSet<_> = workers.iter().filter_map(|worker| worker.cluster.as_ref()).collect();
    if clusters.len() < 2 {
        return Ok(workers);
    }
    let names = Vec::from_iter(clusters.iter().map(|(namespace, name)| format!("`{namespace}/{name}`")));
    let finding =
        Finding::error("several-slurms", format!("the NodeSet pods belong to several Slurms: {}", names.join(", ")));
    Err(finding
        .with_help("choose one with `--namespace` and `--slinky-cluster`, or `slinky.cluster` in a BlockTopology")
        .into())
}

/// The Slurm names on each Kubernetes node. A terminating pod gives its name up to the pod that replaces it.
pub fn slurm_names<'a>(workers: impl IntoIterator<Item = &'a Worker>) -> BTreeMap<String, BTreeSet<String>> {
    let (leaving, staying): (Vec<&Worker>, Vec<&Worker>) = workers.into_iter().partition(|worker| worker.terminating);
    let taken: BTreeSet<&str> = staying.iter().map(|worker| worker.slurm_name.as_str()).collect();
    let not_replaced = leaving.iter().filter(|worker| !taken.contains(worker.slurm_name.as_str()));
    let mut names = BTreeMap::<String, BTreeSet<String>>::new();
    for worker in staying.iter().chain(not_replaced) {
        names.entry(worker.kubernetes_node.clone()).or_default().insert(worker.slurm_name.clone());
    }
    names
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(mode: &str, spec: Value) -> Value {
        json!({"metadata": {"name": "workers-0", "labels": {SCALING_MODE_LABEL: mode}}, "spec": spec})
    }

    fn worker(pod: Value) -> Option<Worker> {
        serde_json::from_value::<WorkerPod>(pod).unwrap().worker()
    }

    #[test]
    fn the_name_follows_the_scaling_mode() {
        for (mode, spec, name) in [
            ("StatefulSet", json!({"nodeName": "a.lan"}), "workers-0"),
            ("StatefulSet", json!({"nodeName": "a.lan", "hostname": "gpu-0"}), "gpu-0"),
            ("StatefulSet", json!({"nodeName": "a.lan", "hostname": "gpu-0", "hostNetwork": true}), "a.lan"),
            ("DaemonSet", json!({"nodeName": "a.lan", "hostname": "other", "hostNetwork": true}), "other"),
            ("DaemonSet", json!({"nodeName": "a.lan"}), "a"),
        ] {
            assert_eq!(worker(pod(mode, spec)).unwrap().slurm_name, name);
        }
    }

    #[test]
    fn unscheduled_finished_and_foreign_pods_have_no_worker() {
        let mut failed = pod("StatefulSet", json!({"nodeName": "a"}));
        failed["status"] = json!({"phase": "Failed"});
        let foreign = json!({"metadata": {"name": "dns", "labels": {"app": "dns"}}, "spec": {"nodeName": "a"}});
        for pod in [pod("StatefulSet", json!({})), failed, foreign] {
            assert_eq!(worker(pod), None);
        }
    }

    #[test]
    fn a_terminating_pod_keeps_its_name_only_until_it_is_replaced() {
        let on = |node: &str, terminating| Worker {
            kubernetes_node: node.into(),
            slurm_name: "w0".into(),
            terminating,
            cluster: None,
        };
        let nodes = |workers: &[Worker]| slurm_names(workers).into_keys().collect::<Vec<_>>();
        assert_eq!(nodes(&[on("old", true)]), ["old"]);
        assert_eq!(nodes(&[on("old", true), on("new", false)]), ["new"]);
    }
}
