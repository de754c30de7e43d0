//! The controller's placement, with the real scheduler binding the pods.

mod churn;
mod definitions;
mod faults;
mod gangs;
mod lifecycle;
mod recovery;
mod serving;
mod swap;
mod upgrade;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::dra::{self, NVIDIA, list};
use crate::support::kubernetes::{Cluster, condition};
use crate::support::modelplane::{self, H100, class, deployment, gpu_node, node_selector};
use crate::support::process::Daemon;
use crate::support::{wait_for, wait_until};

const WRITES: &str = "berth_kubernetes_writes";

/// Makes the pools of H100 nodes, which are named `<pool>-0` and on.
fn add_pools(cluster: &Cluster, pools: &[(&str, usize)]) {
    let nodes =
        pools.iter().flat_map(|&(pool, size)| (0..size).flat_map(move |at| gpu_node(&format!("{pool}-{at}"), pool)));
    let device_class = dra::class(NVIDIA, &[&format!(r#"device.driver == "{NVIDIA}""#)]);
    let pools: Vec<_> = pools.iter().map(|&(name, size)| (name, "h100", size)).collect();
    cluster.apply(&list(nodes.chain([device_class, class("h100", H100), modelplane::cluster("here", &pools)])));
}

fn items(cluster: &Cluster, args: &[&str]) -> Vec<Value> {
    cluster.get(args)["items"].as_array().cloned().unwrap_or_default()
}

/// The objects of one kind that were made for a ModelDeployment.
fn made_for(cluster: &Cluster, kind: &str, name: &str) -> Vec<Value> {
    items(cluster, &[kind, "-l", &format!("berth.dev/deployment={name}")])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Does what a kubelet would for the pods that are bound.
fn start_pods(cluster: &Cluster) {
    start(cluster, &items(cluster, &["pods", "--field-selector", "status.phase=Pending,spec.nodeName!="]));
}

fn start<'a>(cluster: &Cluster, pods: impl IntoIterator<Item = &'a Value>) {
    let status = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] });
    let started = |pod: &Value| json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": pod["metadata"]["name"] }, "status": status });
    let pods: Vec<_> = pods.into_iter().map(started).collect();
    if !pods.is_empty() {
        // A rollout may have taken a pod away meanwhile.
        cluster.try_kubectl(
            &["apply", "--server-side", "--force-conflicts", "--validate=false", "--subresource=status", "-f", "-"],
            &list(pods),
        );
    }
}

fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

fn is_running(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
}

/// Does what the node lifecycle controller would for a node that has gone silent.
fn lose(cluster: &Cluster, node: &str) {
    cluster.kubectl(&["taint", "node", node, "node.kubernetes.io/unreachable:NoSchedule", "--overwrite"]);
    let lost = json!({ "status": { "conditions": [{ "type": "Ready", "status": "Unknown" }] } });
    cluster.kubectl(&["patch", "node", node, "--subresource=status", "-p", &lost.to_string()]);
}

#[track_caller]
fn wait_until_ready(cluster: &Cluster, name: &str) -> Value {
    wait_for(&format!("`{name}` to be ready"), || {
        start_pods(cluster);
        let object = cluster.get(&["md", name]);
        let ready = condition(&object, "Ready");
        (ready["status"] == "True" && ready["observedGeneration"] == object["metadata"]["generation"]).then_some(object)
    })
}

/// The pool of each placement.
fn pools(object: &Value) -> Vec<&str> {
    object["status"]["placements"].as_array().into_iter().flatten().map(|it| text(&it["pools"]["main"])).collect()
}

/// Waits until the controller has decided on everything and has nothing more to do.
fn settle(controller: &Daemon) {
    let passes = |name: &str| controller.metric(&format!("berth_passes_total{{reconciler=\"{name}\",result=\"ok\""));
    wait_until("the controller to settle", || {
        let before = (passes("placement"), passes("drift"), controller.metric(WRITES));
        std::thread::sleep(Duration::from_secs(2));
        let has_decided = controller.metric("berth_leader") == 1.0 && controller.get("/readyz").contains("200 OK");
        has_decided && before.1 >= 2.0 && before == (passes("placement"), passes("drift"), controller.metric(WRITES))
    });
}

#[track_caller]
fn says(object: &Value, kind: &str, part: &str) {
    let condition = condition(object, kind);
    assert!(text(&condition["message"]).contains(part), "no {part:?} in {condition}");
}
