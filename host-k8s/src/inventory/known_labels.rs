//! The labels in which platforms say where a Node is.

use berth_engine::types::Finding;

/// A platform, the key of a parent's id, and the key of a rack's. Its first row whose keys are there counts.
type Row = (&'static str, &'static str, &'static str);

const CLIQUE: &str = "nvidia.com/gpu.clique";
const ROWS: [Row; 21] = [
    ("Topograph", "fabric.topograph.run/tier-1", "accelerator.topograph.run/domain"),
    ("Topograph", "", "accelerator.topograph.run/domain"),
    ("Topograph", "fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0"),
    ("Topograph 0.5", "network.topology.nvidia.com/spine", "network.topology.nvidia.com/accelerator"),
    ("Topograph 0.5", "", "network.topology.nvidia.com/accelerator"),
    ("Topograph 0.5", "network.topology.nvidia.com/spine", "network.topology.nvidia.com/leaf"),
    ("NVIDIA's GPU Operator", "", CLIQUE),
    ("EKS", "topology.k8s.aws/network-node-layer-2", "topology.k8s.aws/ultraserver-id"),
    ("EKS", "topology.k8s.aws/network-node-layer-2", "topology.k8s.aws/capacity-block-id"),
    ("EKS", "topology.k8s.aws/network-node-layer-3", "topology.k8s.aws/network-node-layer-4"),
    ("EKS", "topology.k8s.aws/network-node-layer-2", "topology.k8s.aws/network-node-layer-3"),
    ("GKE", "cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock"),
    ("OKE", "oci.oraclecloud.com/rdma.local_block_id", "oci.oraclecloud.com/host.gpu_memory_fabric_id"),
    ("OKE", "oci.oraclecloud.com/rdma.network_block_id", "oci.oraclecloud.com/rdma.local_block_id"),
    ("CoreWeave", "backend.coreweave.cloud/superpod", "ds.coreweave.com/nvlink.domain"),
    ("CoreWeave", "backend.coreweave.cloud/superpod", "backend.coreweave.cloud/leafgroup"),
    ("CoreWeave", "ib.coreweave.cloud/superpod", "ib.coreweave.cloud/leafgroup"),
    ("Nebius", "topology.nebius.com/tier-1", "topology.nebius.com/nvl-instance-group-id"),
    ("Nebius", "topology.nebius.com/tier-1", "topology.nebius.com/tier-0"),
    ("Nebius", "topology.nebius.com/tier-2", "topology.nebius.com/tier-1"),
    ("Crusoe", "crusoe.ai/pod.id", CLIQUE),
];

pub(super) fn is_known(key: &str) -> bool {
    ROWS.iter().any(|&(_, parent, rack)| key == parent || key == rack)
}

/// The platforms whose keys some Node has. A row counts for nothing if another has its key and a parent too.
pub(super) fn present(has: impl Fn(&str) -> bool) -> Vec<Row> {
    let mut rows =
        Vec::from_iter(ROWS.into_iter().filter(|(_, parent, rack)| has(rack) && (parent.is_empty() || has(parent))));
    rows.dedup_by_key(|(platform, ..)| *platform);
    let all = rows.clone();
    rows.retain(|(_, parent, rack)| {
        !parent.is_empty() || all.iter().all(|other| other.1.is_empty() || other.2 != *rack)
    });
    rows
}

pub(super) fn note([parent, rack]: &[String; 2]) -> Finding {
    let platform = ROWS.iter().find(|row| (row.1, row.2) == (parent, rack)).map_or("a platform", |row| row.0);
    let parents = if parent.is_empty() { String::new() } else { format!(", and parents from `{parent}`") };
    Finding::note(
        "known-labels",
        format!("the Nodes have the labels of {platform}, so racks come from `{rack}`{parents}"),
    )
}

/// Lists the keys that would do, where Berth cannot choose.
pub(super) fn advice(missing: &str, rows: &[Row]) -> Finding {
    let flags = |&(platform, parent, rack): &Row| match parent {
        "" => format!("`--base-label {rack}` ({platform})"),
        _ => format!("`--parent-label {parent} --base-label {rack}` ({platform})"),
    };
    let help = match rows {
        [] => format!("name the labels with `--parent-label` and `--base-label`; a GPU Operator sets `{CLIQUE}`"),
        _ => format!("these would do: {}", Vec::from_iter(rows.iter().map(flags)).join(", or ")),
    };
    Finding::warning("no-rack-label", format!("no Node has the label `{missing}`")).with_help(help)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_found_by_its_own_keys_alone() {
        for row in ROWS {
            assert_eq!(present(|key| key == row.1 || key == row.2), [row]);
        }
        assert_eq!(present(|key| key == CLIQUE || key.starts_with("cloud.google.com/")).len(), 2);
    }
}
