//! `berth explain --live`, beside the scheduler that it predicts.

use serde_json::json;

use crate::support::dra::{NVIDIA, claim, class, gpus, list, memory_at_least, node, pod, request, slice};
use crate::support::kubernetes::Cluster;
use crate::support::{Scratch, berth, wait_until};

#[test]
fn a_live_cluster_is_explained_as_its_scheduler_decides() {
    let cluster = Cluster::start();
    let wanting =
        |name, count| claim(name, json!({ "requests": [request("gpu", NVIDIA, count, &[&memory_at_least("70Gi")])] }));
    let nodes = [("big", "81559Mi"), ("small", "23034Mi")];
    let nodes = nodes.map(|(name, memory)| [node(name, json!({})), slice(name, NVIDIA, gpus(4, memory))]).concat();
    cluster.apply(&list(nodes.into_iter().chain([class(NVIDIA, &[]), wanting("first", 3), pod("first")])));
    wait_until("the first pod to be bound", || cluster.get(&["pod", "first"])["spec"]["nodeName"] == "big");
    cluster.apply(&list([wanting("second", 2), pod("second")]));
    wait_until("the second to be turned down", || {
        cluster.get(&["pod", "second"]).to_string().contains("cannot allocate")
    });

    let objects = || cluster.kubectl(&["get", "deviceclasses,resourceslices,resourceclaims,nodes,pods", "-o", "yaml"]);
    let before = objects();
    let live = cluster
        .berth(&["explain", "--live"])
        .exits(1)
        .prints("Pod default/second: unallocatable")
        .prints("without pod `default/first` and claim `default/first`")
        .prints("default/first: allocated already on big")
        .prints("request `gpu` needs 2, 1 free, 3 held by claim `default/first`")
        .prints("memory is 23034Mi");
    assert_eq!(objects(), before);
    let scratch = Scratch::new();
    assert_eq!(cluster.berth(&["explain", &scratch.write("dump.yaml", before)]).stdout, live.stdout);

    // A claim in a file is tried on the cluster, and the scheduler then does as was foretold.
    let smaller = wanting("third", 1);
    let foretold =
        cluster.berth(&["explain", "--live", "-o", "json", &scratch.write("third.json", smaller.to_string())]);
    assert_eq!(foretold.exits(0).json()["claims"][0]["fits"][0]["nodes"], json!(["big"]));
    cluster.apply(&list([smaller, pod("third")]));
    wait_until("the third pod to be bound", || cluster.get(&["pod", "third"])["spec"]["nodeName"] == "big");

    cluster.berth(&["discover", "--live"]).exits(0).prints("81559Mi").prints("23034Mi");
}

#[test]
fn a_user_who_may_list_only_some_kinds_gets_what_can_be_said() {
    let cluster = Cluster::start();
    let mut config: serde_json::Value =
        serde_json::from_str(&cluster.kubectl(&["config", "view", "-o", "json"])).unwrap();
    config["users"][0]["user"]["token"] = cluster.kubectl(&["create", "token", "default"]).trim().into();
    let scratch = Scratch::new();
    let kubeconfig = scratch.write("kubeconfig", config.to_string());
    let explain = |args: &[&str]| berth(&[&["explain", "--live", "--kubeconfig", &kubeconfig], args].concat());
    explain(&[]).exits(2).reports("cannot list").reports("is forbidden");

    let wanting = |name, count| claim(name, json!({ "requests": [request("gpu", NVIDIA, count, &[])] }));
    cluster.create([
        class(NVIDIA, &[]),
        node("n", json!({})),
        slice("n", NVIDIA, gpus(2, "1Gi")),
        wanting("large", 3),
        pod("large"),
    ]);
    let account = "--serviceaccount=default:default";
    for (scope, resources) in [("role", "pods,resourceclaims"), ("clusterrole", "nodes,resourceslices,deviceclasses")] {
        cluster.kubectl(&["create", scope, "some", "--verb=list", "--resource", resources]);
        cluster.kubectl(&["create", &format!("{scope}binding"), "some", &format!("--{scope}=some"), account]);
    }
    wait_until("the rights to count", || explain(&["pod/large"]).stdout.contains("need 3, have 2"));
    explain(&["pod/large"])
        .exits(1)
        .prints("Pod default/large: unallocatable")
        .reports("`resourceclaims.resource.k8s.io`");
    explain(&[&scratch.write("small.json", list([wanting("small", 1), pod("small")]))])
        .exits(1)
        .prints("Pod small: undetermined")
        .prints("the cluster's ResourceClaim objects, which this user may not list");
}
