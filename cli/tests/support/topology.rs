//! Inventories for the layout's tests.

use serde_json::{Value, json};

pub const PARENT: &str = "accelerator.topograph.run/domain";
pub const BASE: &str = "accelerator.topograph.run/sub-domain";

/// A Node with the default source labels.
pub fn node(name: &str, parent: &str, base: &str) -> Value {
    super::dra::node(name, json!({PARENT: parent, BASE: base}))
}

/// A NodeSet pod that puts the Slurm node `name` on `node`.
pub fn worker(name: &str, node: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "slurm", "labels": {"app.kubernetes.io/name": "slurmd"}});
    let spec = json!({"nodeName": node, "containers": [{"name": "slurmd", "image": "slurmd"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}
