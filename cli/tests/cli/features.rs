//! `berth features`.

use serde_json::json;

use crate::support::policies::faulty;
use crate::support::{Ran, Scratch, berth, command, run};

fn node(name: &str, features: &str) -> String {
    json!({"kind": "Node", "metadata": {"name": name, "annotations": {"features.slinky.slurm.net/spec": features}}})
        .to_string()
}

/// Runs the command on one inventory file, with Slurm's nodes piped in.
fn features(file: &str, inventory: &str, slurm: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    run(command().args(["features", &scratch.write(file, inventory), "-"]).args(flags), slurm)
}

#[test]
fn the_example_adds_replaces_and_clears() {
    assert_eq!(
        berth(&["features", "examples/features"]).exits(0).stdout.lines().collect::<Vec<_>>(),
        [
            "scontrol update NodeName=h100-0 AvailableFeatures=GPU,h100,k8s/leaf-12,k8s/nvme \
             ActiveFeatures=GPU,h100,k8s/leaf-12,k8s/nvme",
            "scontrol update NodeName=h100-1 AvailableFeatures=GPU,h100,k8s/leaf-14,mig=off,mig=on \
             ActiveFeatures=GPU,h100,k8s/leaf-14,mig=off",
            "scontrol update NodeName=h100-2 AvailableFeatures=GPU,burn-in,h100 ActiveFeatures=GPU,burn-in,h100",
        ]
    );
}

#[test]
fn a_switch_id_reaches_the_pod_on_the_annotated_node_from_every_form_of_listing() {
    let pod = json!({
        "kind": "Pod",
        "metadata": {"name": "workers-0", "labels": {"app.kubernetes.io/name": "slurmd"}},
        "spec": {"nodeName": "host-a"},
    });
    let inventory = format!("{}\n{}\n{pod}", node("host-a", "nn-0f3a"), node("host-without-pod", "x"));
    let both = ["GPU", "k8s/nn-0f3a", "workers"];
    for slurm in [
        "NodeName=workers-0\n   AvailableFeatures=workers,GPU\n   ActiveFeatures=workers,GPU\n",
        "NodeName=workers-0 Arch=x86_64 AvailableFeatures=workers,GPU ActiveFeatures=workers,GPU Gres=(null)\n\
         NodeName=host-without-pod AvailableFeatures=(null) ActiveFeatures=(null) Gres=(null)\n",
        r#"{"nodes": [{"name": "workers-0", "features": ["workers", "GPU"], "active_features": ["workers", "GPU"]}]}"#,
    ] {
        let plan = features("k8s.json", &inventory, slurm, &["-o", "json"]).exits(0).json();
        assert_eq!(plan["updates"], json!([{"node": "workers-0", "available": both, "active": both}]), "{slurm}");
    }
}

#[test]
fn a_foreign_feature_is_quoted_and_a_bad_token_is_shown_at_its_line() {
    let slurm = "NodeName=n1\n   AvailableFeatures=$(a) b,k8s/x\n   ActiveFeatures=(null)\n";
    features("k8s.json", &node("n1", "ok,a&b"), slurm, &["--feature-prefix", "site/"])
        .exits(0)
        .prints("scontrol update NodeName=n1 'AvailableFeatures=$(a) b,k8s/x,site/ok' ActiveFeatures=site/ok\n")
        .reports("`a&b` is not a valid feature")
        .reports("k8s.json:1");
}

#[test]
fn missing_and_cut_off_input_is_bad_input() {
    let inventory = node("n1", "a");
    features("k8s.json", &inventory, "", &[]).exits(2).reports("no file lists Slurm's nodes");
    features("k8s.json", &inventory, "NodeName=n1\n   AvailableFeatures=a", &[])
        .exits(2)
        .reports("no `ActiveFeatures`");
    features("k8s.json", &inventory, "", &["--feature-prefix", ""]).exits(2).reports("a prefix is one or more");
}

#[test]
fn a_csv_declares_features_only_if_it_has_the_column() {
    let slurm = "$ scontrol -o show nodes\nNodeName=n1 AvailableFeatures=k8s/old ActiveFeatures=k8s/old\n\
        NodeName=n2 AvailableFeatures=k8s/old ActiveFeatures=k8s/old\n";
    let updates = |csv: &str| features("racks.csv", csv, slurm, &["-o", "json"]).exits(0).json()["updates"].clone();
    assert_eq!(
        updates("node,features\nn1,\"007, b\"\nn[2-3],\n"),
        json!([
            {"node": "n1", "available": ["k8s/007", "k8s/b"], "active": ["k8s/007", "k8s/b"]},
            {"node": "n2", "available": [], "active": []},
        ])
    );
    assert_eq!(updates("node,parent,base\nn[1-2],d1,r1\n"), json!([]));
    features("racks.csv", "node,features\nn[1-2],a\nn2,b\n", slurm, &[])
        .exits(1)
        .prints("NodeName=n1")
        .reports("racks.csv:3");
}

#[test]
fn a_plan_that_leaves_the_prefix_is_a_policy_fault() {
    let policy = ["--policy", &faulty(), "--policy-settings", r#"{"fault": "foreign-feature"}"#];
    let ran = berth(&[&["features", "examples/features"], &policy[..]].concat()).exits(3).reports("outside the prefix");
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_pod_whose_node_is_not_given_is_reported() {
    let scratch = Scratch::new();
    let nodes = scratch.write("nodes.json", node("ip-10-0-1-17.ec2.internal", "a"));
    berth(&["features", &nodes, "examples/features/pods.yaml", "examples/features/scontrol-show-nodes.txt"])
        .exits(0)
        .prints("NodeName=h100-0")
        .reports("no Node is given for the pods on `ip-10-0-1-42.ec2.internal,");
}
