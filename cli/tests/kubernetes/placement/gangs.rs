//! Gangs in racks, on the real scheduler.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::support::modelplane::runnable_gang;
use crate::support::{command, run};

/// The pool `m` of racks in parents of two, with nodes named `dP-rR-N`, laid out by a BlockTopology.
fn add_racks(cluster: &Cluster, racks: usize, size: usize) {
    let nodes = (0..racks).flat_map(|rack| (0..size).map(move |at| (rack, at))).flat_map(|(rack, at)| {
        let [mut node, slice] = gpu_node(&format!("d{}-r{rack}-{at}", rack / 2), "m");
        node["metadata"]["labels"]["example.com/parent"] = format!("d{}", rack / 2).into();
        node["metadata"]["labels"]["example.com/rack"] = format!("r{rack}").into();
        [node, slice]
    });
    let spec = json!({
        "nodesPerBlock": size, "blocksPerDomain": 2,
        "parentLabel": "example.com/parent", "baseLabel": "example.com/rack",
    });
    let topology = json!({
        "apiVersion": "berth.dev/v1alpha1", "kind": "BlockTopology", "metadata": { "name": "fabric" }, "spec": spec,
    });
    let device_class = dra::class(NVIDIA, &[&format!(r#"device.driver == "{NVIDIA}""#)]);
    cluster.create(nodes.chain([
        device_class,
        class("h100", H100),
        modelplane::cluster("here", &[("m", "h100", racks * size)]),
        topology,
    ]));
}

/// How many of a model's pods are bound in each rack.
fn racks(cluster: &Cluster, name: &str) -> BTreeMap<String, usize> {
    let mut racks = BTreeMap::new();
    for pod in made_for(cluster, "pods", name) {
        *racks.entry(pod["spec"]["nodeName"].as_str().map_or("none", |node| &node[..5]).to_owned()).or_default() += 1;
    }
    racks
}

/// Waits until a model is ready as one gang in one rack, without any of the pods `gone`. Returns the rack.
#[track_caller]
fn wait_for_gang(cluster: &Cluster, name: &str, size: usize, gone: &[Value]) -> String {
    wait_for(&format!("`{name}` to be whole"), || {
        wait_until_ready(cluster, name);
        let is_new = made_for(cluster, "pods", name)
            .iter()
            .all(|it| gone.iter().all(|old| old["metadata"]["uid"] != it["metadata"]["uid"]));
        racks(cluster, name).pop_first().filter(|(rack, pods)| is_new && *pods == size && rack != "none").map(|it| it.0)
    })
}

#[test]
fn gangs_that_arrive_together_are_each_whole_in_one_rack() {
    let cluster = Cluster::with_berth();
    add_racks(&cluster, 4, 18);
    let names: Vec<_> = (0..8).map(|number| format!("gang-{number}")).collect();
    let gangs = names.iter().map(|name| runnable_gang(name, 7));
    cluster.create(
        [deployment("a-small", 20, node_selector(1, "1Gi")), runnable_gang("nowhere", 39)].into_iter().chain(gangs),
    );
    let _controller = cluster.controller(&[]);
    wait_until_ready(&cluster, "a-small");
    names.iter().for_each(|name| drop(wait_for_gang(&cluster, name, 8, &[])));
    says(
        &cluster.wait_for_reason(&["md", "nowhere"], "Placed", "NoMatchingPool"),
        "Placed",
        "needs 40 nodes, and a domain holds 36",
    );
    assert!(made_for(&cluster, "statefulsets,resourceclaims", "nowhere").is_empty());

    let mut ranks = made_for(&cluster, "pods", "gang-0");
    ranks.sort_by_key(|pod| text(&pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"]).to_owned());
    assert!(
        ranks
            .iter()
            .zip(0..)
            .all(|(pod, rank)| pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"] == *format!("{rank}"))
    );
    let address = format!("{}.{}.default", text(&ranks[0]["spec"]["hostname"]), text(&ranks[0]["spec"]["subdomain"]));
    assert_eq!(
        ranks[7]["spec"]["containers"][0]["env"][1],
        json!({ "name": "MODELPLANE_LEADER_ADDRESS", "value": address })
    );
    let selector = cluster.get(&["service", "gang-0"])["spec"]["selector"].take();
    let selector: Vec<_> =
        selector.as_object().unwrap().iter().map(|(key, value)| format!("{key}={}", text(value))).collect();
    assert_eq!(
        Vec::from_iter(items(&cluster, &["pods", "-l", &selector.join(",")]).iter().map(|it| &it["metadata"]["name"])),
        [&ranks[0]["metadata"]["name"]]
    );

    // Whatever `capacity` says would fit is bound, and one more is not placed.
    let mut pairs = runnable_gang("pairs", 1);
    let mut capacity = command();
    capacity.args(["capacity", "--live", "-", "-o", "json"]).env("KUBECONFIG", cluster.kubeconfig());
    let report = run(&mut capacity, &pairs.to_string()).exits(0).json();
    assert_eq!((&report["pools"][0]["freeDevices"], &report["pools"][0]["idleNodes"]), (&json!(44), &json!(5)));
    let more = report["deployments"][0]["more"].as_u64().unwrap();
    pairs["spec"]["replicas"] = (more + 1).into();
    cluster.apply(&pairs.to_string());
    let counts = wait_for("the pairs", || {
        Some(cluster.get(&["md", "pairs"])["status"]["replicas"].take()).filter(|it| it["bound"] == more)
    });
    assert!(more > 0 && counts["placed"] == more, "{counts}");
}

fn single_pods_join_what_someone_else_has_broken_into(cluster: &Cluster) {
    let mut other = dra::pod("first");
    other["spec"]["nodeSelector"] = json!({ "kubernetes.io/hostname": "d1-r2-1" });
    cluster.create([dra::claim("first", json!({ "requests": [dra::request("gpu", NVIDIA, 1, &[])] })), other]);
    wait_until("the other pod to be bound", || is_bound(&cluster.get(&["pod", "first"])));
    cluster.apply(&list([
        deployment("small", 3, node_selector(2, "1Gi")),
        deployment("whole", 2, node_selector(8, "1Gi")),
    ]));
    ["small", "whole"].into_iter().for_each(|name| drop(wait_until_ready(cluster, name)));
    assert!(made_for(cluster, "pods", "small").iter().all(|pod| pod["spec"]["nodeName"] == "d1-r2-1"));
    assert_eq!(racks(cluster, "whole"), [("d1-r2".into(), 2)].into());
    cluster.kubectl(&["delete", "md/small", "md/whole", "pod/first", "resourceclaim/first", "--force"]);
}

#[test]
fn a_gang_restarts_moves_and_rolls_as_a_whole() {
    let cluster = Cluster::with_berth();
    add_racks(&cluster, 4, 4);
    let mut controller = cluster.controller(&[]);
    single_pods_join_what_someone_else_has_broken_into(&cluster);
    cluster.apply(&runnable_gang("wide", 5).to_string());
    wait_until_ready(&cluster, "wide");
    let spread = racks(&cluster, "wide");
    assert_eq!(
        (spread.len(), spread.keys().map(|rack| &rack[..2]).collect::<BTreeSet<_>>().len()),
        (2, 1),
        "{spread:?}"
    );
    cluster.kubectl(&["delete", "md", "wide"]);
    wait_until("it to go", || items(&cluster, &["pods,resourceclaims"]).is_empty());

    let mut gang = runnable_gang("gang", 2);
    cluster.apply(&gang.to_string());
    let (home, pods) = (wait_for_gang(&cluster, "gang", 3, &[]), || made_for(&cluster, "pods", "gang"));
    let before = pods();
    lose(&cluster, text(&before[1]["spec"]["nodeName"]));
    assert_eq!(wait_for_gang(&cluster, "gang", 3, &before), home, "the rack has a spare node");

    let before = pods();
    let container = json!({ "name": "engine", "image": "x", "imageID": "", "ready": false, "restartCount": 1 });
    let crashed = json!({ "status": { "containerStatuses": [container] } });
    cluster.kubectl(&[
        "patch",
        "pod",
        text(&before[2]["metadata"]["name"]),
        "--subresource=status",
        "-p",
        &crashed.to_string(),
    ]);
    assert_eq!(wait_for_gang(&cluster, "gang", 3, &before), home, "a crash moves nothing");

    // While no controller runs, someone else's pod takes the room of a pod that has gone.
    let before = pods();
    drop(controller);
    let mut other = dra::pod("other");
    other["spec"]["nodeSelector"] = json!({ "kubernetes.io/hostname": before[2]["spec"]["nodeName"] });
    other["spec"]["priorityClassName"] = "system-node-critical".into();
    cluster.create([dra::claim("other", json!({ "requests": [dra::request("gpu", NVIDIA, 1, &[])] })), other]);
    cluster.kubectl(&["scale", "statefulsets", "-l", "berth.dev/segment=1", "--replicas=1"]);
    wait_until("the other pod to be bound", || is_bound(&cluster.get(&["pod", "other"])));
    controller = cluster.controller(&[]);
    assert_ne!(wait_for_gang(&cluster, "gang", 3, &before), home);

    let before = pods();
    gang["spec"]["template"]["spec"]["engines"][0]["members"][1]["template"]["spec"]["containers"][0]["image"] =
        "new".into();
    cluster.apply(&gang.to_string());
    wait_until("the replacement to be bound beside it", || pods().iter().filter(|pod| is_bound(pod)).count() == 6);
    assert_eq!(pods().iter().filter(|pod| is_running(pod)).count(), 3);
    says(&cluster.wait_for_reason(&["md", "gang"], "Ready", "RollingOut"), "Ready", "waits for new pods");
    wait_for_gang(&cluster, "gang", 3, &before);
    settle(&controller);
    assert_eq!(made_for(&cluster, "statefulsets,services", "gang").len(), 4);

    an_own_workload_gets_a_rack_and_a_compute_domain_its_driver(&cluster);
    cluster.kubectl(&["apply", "-f", "examples/model.yaml"]);
    wait_for_gang(&cluster, "assistant", 2, &[]);
}

fn an_own_workload_gets_a_rack_and_a_compute_domain_its_driver(cluster: &Cluster) {
    let (mut own, mut linked) = (runnable_gang("own", 1), runnable_gang("linked", 1));
    own["spec"]["workload"] = "External".into();
    linked["spec"]["template"]["spec"]["engines"][0]["computeDomain"] = true.into();
    cluster.apply(&list([own, linked]));
    assert_eq!(
        cluster.wait_for_reason(&["md", "own"], "Deployed", "External")["status"]["placements"][0]["blocks"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert!(made_for(cluster, "statefulsets,services", "own").is_empty());
    says(&cluster.wait_for_reason(&["md", "linked"], "Placed", "Waiting"), "Placed", "NVIDIA's DRA driver");

    cluster.kubectl(&["delete", "md", "own", "gang"]);
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let spec = json!({
        "group": "resource.nvidia.com",
        "scope": "Namespaced",
        "names": { "kind": "ComputeDomain", "plural": "computedomains" },
        "versions": [{ "name": "v1beta1", "served": true, "storage": true, "schema": schema }],
    });
    let metadata = json!({ "name": "computedomains.resource.nvidia.com" });
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec,
    });
    let (driver, class) = ("compute-domain.nvidia.com", "compute-domain-default-channel.nvidia.com");
    let channels = (0..8)
        .map(|at| dra::slice(&format!("d1-r{}-{}", 2 + at / 4, at % 4), driver, [json!({ "name": "channel-0" })]));
    cluster.create(channels.chain([definition, dra::class(class, &[&format!(r#"device.driver == "{driver}""#)])]));
    // The driver's part is to make the channel's template.
    let domain = wait_for("the ComputeDomain", || {
        let ran = cluster.try_kubectl(&["get", "--raw", "/apis/resource.nvidia.com/v1beta1/computedomains"], "");
        serde_json::from_str::<Value>(&ran.stdout).ok()?["items"].get(0).cloned()
    });
    let mut template = dra::claim(text(&domain["spec"]["channel"]["resourceClaimTemplate"]["name"]), json!({}));
    template["kind"] = "ResourceClaimTemplate".into();
    template["spec"] = json!({ "spec": { "devices": { "requests": [dra::request("channel", class, 1, &[])] } } });
    cluster.create([template]);
    assert!(wait_for_gang(cluster, "linked", 2, &[]).starts_with("d1"));
}
