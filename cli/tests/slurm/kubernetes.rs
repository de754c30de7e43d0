//! A real control plane as the source.

use serde_json::json;

use crate::site::{SIZES, TOPOLOGY, passes, start_job, wait_for_features};
use crate::support::dra::list;
use crate::support::kubernetes::{Cluster, SLURM_NAMESPACE};
use crate::support::process::Daemon;
use crate::support::slinky::{FEATURES, prepare, worker};
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{run, wait_for, wait_until};

over_both_transports!(an_annotation_reaches_slurm_through_its_pod, the_controllers_layout_is_followed);

/// `n1` to `n4` in two racks of one parent.
fn add_workers(cluster: &Cluster) {
    let workers = [("n1", "r1"), ("n2", "r1"), ("n3", "r2"), ("n4", "r2")];
    prepare(cluster);
    cluster.apply(&list(workers.into_iter().flat_map(|(name, rack)| worker(name, "d1", rack))));
}

fn an_annotation_reaches_slurm_through_its_pod(transport: Transport) {
    let (cluster, lab) = (Cluster::start(), SlurmLab::up("n[1-4]"));
    std::fs::remove_file(lab.path(TOPOLOGY)).unwrap();
    add_workers(&cluster);
    let mut berth = lab.berth(transport);
    berth.args(["--kubernetes", "--topology-file", &lab.path(TOPOLOGY)]).args(SIZES);
    let daemon = Daemon::start(berth.env("KUBECONFIG", cluster.kubeconfig()));
    let has_block = |line: &str| lab.show(&["topology"]).contains(line);
    wait_until("the racks", || has_block("BlockName=domain_d1_b02 BlockIndex=1 Nodes=n[3-4]"));

    // Slinky's nodes are dynamic, and register after their pods are scheduled.
    cluster.apply(&list(worker("slinky-0", "d2", "r1")));
    cluster.kubectl(&["annotate", "node", "host-slinky-0", &format!("{FEATURES}=nn-0f3a")]);
    wait_until("the new rack", || has_block("Nodes=slinky-0"));
    lab.script("slurmd", &["slinky-0", "Features=slinky,GPU"]).exits(0);
    wait_for_features(&lab, "slinky-0", "GPU,k8s/nn-0f3a,slinky", "GPU,k8s/nn-0f3a,slinky");
    assert_eq!(start_job(&lab, &["--constraint=k8s/nn-0f3a"]).1, "slinky-0");

    wait_until("slinky-0 to join its block", || lab.show(&["topology", "node=slinky-0"]).contains("AggregatedBlock"));
    passes(&daemon, 2);
    let by_hand = ["AvailableFeatures=GPU,k8s/nn-0f3a,slinky,burn-in", "ActiveFeatures=GPU,k8s/nn-0f3a,slinky"];
    lab.scontrol(&[&["update", "NodeName=slinky-0"], &by_hand[..]].concat());
    cluster.kubectl(&["annotate", "node", "host-slinky-0", &format!("{FEATURES}-")]);
    wait_for_features(&lab, "slinky-0", "GPU,burn-in,slinky", "GPU,slinky");

    passes(&daemon, 2);
    let writes = || (lab.read(TOPOLOGY), lab.reconfigures(), lab.node_updates());
    let settled = writes();
    for change in ["accelerator.topograph.run/sub-domain-", "unrelated=1", "accelerator.topograph.run/sub-domain=r2"] {
        cluster.kubectl(&["label", "node", "host-n3", "host-n4", change]);
        passes(&daemon, 2);
        assert_eq!(writes(), settled, "{change}");
    }
}

fn the_controllers_layout_is_followed(transport: Transport) {
    let (cluster, lab) = (Cluster::with_berth(), SlurmLab::up("n[1-6]"));
    let _controller = cluster.controller(&[]);
    add_workers(&cluster);
    let slinky = json!({"namespace": SLURM_NAMESPACE, "configMap": "extra", "slurmVersion": "26.05"});
    let spec = json!({"nodesPerBlock": 2, "blocksPerDomain": 2, "slinky": slinky});
    let fabric = json!({"apiVersion": "berth.dev/v1alpha1", "kind": "BlockTopology", "metadata": {"name": "fabric"}, "spec": spec});
    cluster.apply(&fabric.to_string());
    let published = |line: &str| {
        wait_for(&format!("{line} in the ConfigMap"), || {
            let config_map = cluster.get(&["-n", SLURM_NAMESPACE, "configmap", "extra"]);
            config_map["data"]["topology.conf"].as_str().filter(|text| text.contains(line)).map(String::from)
        })
    };
    let following = |flags: &[&str]| {
        let mut berth = lab.berth(transport);
        berth
            .args(["--kubernetes", "--follow", "fabric", "--slurm-conf", &lab.path("conf/slurm.conf")])
            .args(flags)
            .env("KUBECONFIG", cluster.kubeconfig());
        berth
    };

    let first = published("domain_d1_b02 Nodes=n[3-4]");
    lab.scontrol(&["update", "NodeName=n[5-6]", "State=DRAIN", "Reason=not yet in Kubernetes"]);
    let to_file = ["--once", "--topology-file", &lab.path(TOPOLOGY)];
    run(&mut following(&to_file), "").exits(1).reports("--adopt");
    run(following(&to_file).arg("--adopt"), "").exits(0);
    assert_eq!(lab.read(TOPOLOGY), first);
    assert!(lab.show(&["topology"]).contains("BlockName=domain_d1_b02 BlockIndex=1 Nodes=n[3-4]"));

    // From here on the test is the kubelet, and the daemon writes no file. Times are compared to the second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    cluster.apply(&list(["n5", "n6"].into_iter().flat_map(|name| worker(name, "d0", "r1"))));
    let second = published("domain_d0_b01 Nodes=n[5-6]");
    run(&mut following(&["--once", "--reload-delay", "1h"]), "").prints("not loaded").reports("waiting");
    assert_eq!(lab.reconfigures(), 1);
    lab.write(TOPOLOGY, &second);
    for _ in 0..2 {
        run(&mut following(&["--once", "--reload-delay", "0s"]), "").exits(0);
        assert_eq!(lab.reconfigures(), 2);
    }
    assert!(lab.show(&["topology"]).contains("BlockName=domain_d0_b01 BlockIndex=2 Nodes=n[5-6]"));
    let label = || cluster.get(&["node", "host-n5"])["metadata"]["labels"]["topology.berth.dev/block"].clone();
    wait_until("the label to agree", || label() == "domain_d0_b01");
}
