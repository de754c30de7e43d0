//! `resource.k8s.io/v1` objects, briefly.

use serde_json::{Value, json};

pub const NVIDIA: &str = "gpu.nvidia.com";

pub fn list(items: impl IntoIterator<Item = Value>) -> String {
    json!({ "apiVersion": "v1", "kind": "List", "items": Value::from_iter(items) }).to_string()
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

pub fn selectors(expressions: &[&str]) -> Value {
    expressions.iter().map(|expression| json!({ "cel": { "expression": expression } })).collect()
}

pub fn class(name: &str, expressions: &[&str]) -> Value {
    object("DeviceClass", name, json!({ "selectors": selectors(expressions) }))
}

pub fn node(name: &str, labels: Value) -> Value {
    let status = json!({ "capacity": { "pods": "110", "cpu": "64" } });
    json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name, "labels": labels }, "status": status })
}

/// All of one driver's devices on one node.
pub fn slice(node: &str, driver: &str, devices: impl IntoIterator<Item = Value>) -> Value {
    let pool = json!({ "name": node, "generation": 1, "resourceSliceCount": 1 });
    let spec = json!({ "driver": driver, "nodeName": node, "pool": pool, "devices": Value::from_iter(devices) });
    object("ResourceSlice", &format!("{node}-{driver}"), spec)
}

/// Whole GPUs named `gpu-0` and on.
pub fn gpus(count: usize, memory: &str) -> Vec<Value> {
    let gpu = |index| {
        let attributes = json!({ "type": { "string": "gpu" } });
        json!({ "name": format!("gpu-{index}"), "attributes": attributes, "capacity": { "memory": { "value": memory } } })
    };
    (0..count).map(gpu).collect()
}

pub fn request(name: &str, class: &str, count: usize, expressions: &[&str]) -> Value {
    json!({ "name": name, "exactly": { "deviceClassName": class, "count": count, "selectors": selectors(expressions) } })
}

pub fn claim(name: &str, devices: Value) -> Value {
    object("ResourceClaim", name, json!({ "devices": devices }))
}

/// A pod that has the scheduler allocate the claim of the same name.
pub fn pod(name: &str) -> Value {
    let containers = json!([{ "name": "main", "image": "unused" }]);
    let spec =
        json!({ "containers": containers, "resourceClaims": [{ "name": "devices", "resourceClaimName": name }] });
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name }, "spec": spec })
}

pub fn memory_at_least(amount: &str) -> String {
    format!(r#"device.capacity["{NVIDIA}"].memory.compareTo(quantity("{amount}")) >= 0"#)
}
