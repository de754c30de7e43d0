//! The Kubernetes objects of a Slinky cluster.

use serde_json::{Value, json};

use super::kubernetes::{Cluster, SLURM_NAMESPACE};
use super::wait_until;

pub const FEATURES: &str = "features.slinky.slurm.net/spec";

/// Makes the namespace ready for pods.
pub fn prepare(cluster: &Cluster) {
    cluster.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SLURM_NAMESPACE}}).to_string());
    wait_until("its service account", || !cluster.get(&["-n", SLURM_NAMESPACE, "serviceaccount", "default"]).is_null());
}

/// A Node in a rack, and the NodeSet pod on it that Slurm knows as `slurm_name`.
pub fn worker(slurm_name: &str, parent: &str, rack: &str) -> [Value; 2] {
    let host = format!("host-{slurm_name}");
    let labels = json!({"accelerator.topograph.run/domain": parent, "accelerator.topograph.run/sub-domain": rack});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": host, "labels": labels}});
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": format!("worker-{slurm_name}"),
            "namespace": SLURM_NAMESPACE,
            "labels": {"app.kubernetes.io/name": "slurmd", "nodeset.slinky.slurm.net/scaling-mode": "StatefulSet"},
        },
        "spec": {"nodeName": host, "hostname": slurm_name, "containers": [{"name": "slurmd", "image": "slurmd"}]},
    });
    [node, pod]
}
