//! `modelplane.ai/v1alpha1` objects, briefly.

use serde_json::{Value, json};

use super::dra::{self, NVIDIA};

pub const H100: &str = "81559Mi";

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "modelplane.ai/v1alpha1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

/// Nodes of 8 GPUs and 8 Synthetic NICs.
pub fn class(name: &str, memory: &str) -> Value {
    let gpu = json!({ "name": "gpu", "driver": NVIDIA, "count": 8, "capacity": { "memory": { "value": memory } } });
    let nic = json!({ "name": "ib", "claim": "Synthetic", "driver": "nic.nvidia.com", "count": 8 });
    object("InferenceClass", name, json!({ "devices": [gpu, nic] }))
}

/// With each pool's name, class and size.
pub fn cluster(name: &str, pools: &[(&str, &str, usize)]) -> Value {
    let pools = pools.iter().map(|(name, class, size)| json!({ "name": name, "className": class, "nodeCount": size }));
    object("InferenceCluster", name, json!({ "nodePools": Value::from_iter(pools) }))
}

pub fn request(name: &str, count: usize, cel: &str) -> Value {
    json!({ "name": name, "count": count, "selectors": [{ "cel": cel }] })
}

/// Some GPUs with at least some memory, and as many NICs.
pub fn node_selector(count: usize, memory: &str) -> Value {
    let nic = request("nic", count, r#"device.driver == "nic.nvidia.com""#);
    json!({ "devices": [request("gpu", count, &dra::memory_at_least(memory)), nic] })
}

/// Replicas of one pod.
pub fn deployment(name: &str, replicas: usize, node_selector: Value) -> Value {
    let members = json!([{ "nodeSelector": node_selector, "template": pod() }]);
    with_members(name, replicas, members)
}

/// A leader and its workers, each with a whole node.
pub fn gang(name: &str, workers: usize) -> Value {
    let whole = node_selector(8, "70Gi");
    let worker = json!({ "role": "Worker", "worker": { "nodes": workers }, "nodeSelector": whole });
    with_members(name, 1, json!([{ "role": "Leader", "nodeSelector": whole }, worker]))
}

/// The same with pod templates, so that Berth makes its workload.
pub fn runnable_gang(name: &str, workers: usize) -> Value {
    let mut gang = gang(name, workers);
    let members = gang["spec"]["template"]["spec"]["engines"][0]["members"].as_array_mut().unwrap();
    members.iter_mut().for_each(|member| member["template"] = pod());
    gang
}

/// A pod that needs no kubelet to end.
fn pod() -> Value {
    json!({ "spec": { "containers": [{ "name": "engine", "image": "unused" }], "terminationGracePeriodSeconds": 0 } })
}

fn with_members(name: &str, replicas: usize, members: Value) -> Value {
    let engines = json!([{ "name": "main", "members": members }]);
    object("ModelDeployment", name, json!({ "replicas": replicas, "template": { "spec": { "engines": engines } } }))
}

/// A Node of a pool, and the ResourceSlice of its 8 H100s.
pub fn gpu_node(name: &str, pool: &str) -> [Value; 2] {
    [
        dra::node(name, json!({ "modelplane.ai/pool": pool, "kubernetes.io/hostname": name })),
        dra::slice(name, NVIDIA, dra::gpus(8, H100)),
    ]
}
