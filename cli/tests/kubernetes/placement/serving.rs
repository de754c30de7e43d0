//! Placed means serving: packing, moves, rollouts and failover, on the real scheduler.

use super::*;
use crate::support::modelplane::{object, request};
use crate::support::{command, policies, run};

/// Has the new pods become ready one at a time until `is_done`, and returns the fewest that were ready meanwhile.
fn fewest_ready_until(cluster: &Cluster, name: &str, is_done: impl Fn(&Value) -> bool) -> usize {
    let mut fewest = usize::MAX;
    wait_until("the rollout", || {
        // The controller gets time to remove what it must not, before any replacement is ready.
        std::thread::sleep(Duration::from_millis(700));
        let pods = made_for(cluster, "pods", name);
        fewest = fewest.min(pods.iter().filter(|pod| is_running(pod)).count());
        start(cluster, pods.iter().filter(|pod| is_bound(pod) && !is_running(pod)).take(1));
        pods.iter().all(|pod| is_running(pod) && is_done(pod))
    });
    fewest
}

fn with_pod(mut deployment: Value, field: &str, value: Value) -> Value {
    deployment["spec"]["template"]["spec"]["engines"][0]["members"][0]["template"]["spec"][field] = value;
    deployment
}

#[test]
fn a_model_keeps_serving_through_rollouts_moves_and_a_lost_node() {
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("m", 3)]);
    let controller = cluster.controller(&[]);
    let chat = |image: &str| {
        with_pod(
            deployment("chat", 3, node_selector(8, "70Gi")),
            "containers",
            json!([{ "name": "engine", "image": image }]),
        )
    };
    let runs = |image: &'static str| move |pod: &Value| pod["spec"]["containers"][0]["image"] == image;
    cluster.apply(&chat("one").to_string());
    assert_eq!(wait_until_ready(&cluster, "chat")["status"]["service"], "chat");

    cluster.apply(&chat("two").to_string());
    assert_eq!(fewest_ready_until(&cluster, "chat", runs("two")), 2, "with no spare room");
    wait_until_ready(&cluster, "chat");
    add_pools(&cluster, &[("m", 4)]);
    cluster.apply(&chat("three").to_string());
    assert_eq!(fewest_ready_until(&cluster, "chat", runs("three")), 3, "with one spare node");

    let uids = || Vec::from_iter(made_for(&cluster, "pods", "chat").iter().map(|pod| pod["metadata"]["uid"].clone()));
    let before = uids();
    cluster.kubectl(&["delete", "ic", "here"]);
    cluster.apply(&modelplane::cluster("renamed", &[("m", "h100", 4), ("z", "h100", 3)]).to_string());
    wait_until("the new name", || cluster.get(&["md", "chat"])["status"]["placements"][0]["cluster"] == "renamed");
    cluster.apply(&with_pod(chat("three"), "nodeSelector", json!({ "modelplane.ai/pool": "z" })).to_string());
    assert_eq!(cluster.wait_for_reason(&["md", "chat"], "Placed", "NoRoom")["status"]["replicas"]["ready"], 3);
    assert_eq!(uids(), before, "neither a rename nor a pool with no nodes restarts a pod");
    cluster.apply(&list((0..3).flat_map(|at| gpu_node(&format!("z-{at}"), "z"))));
    assert_eq!(
        fewest_ready_until(&cluster, "chat", |pod| text(&pod["spec"]["nodeName"]).starts_with("z-")),
        3,
        "in a move"
    );

    cluster.apply(&chat("four").to_string());
    fewest_ready_until(&cluster, "chat", runs("four"));
    wait_until_ready(&cluster, "chat");
    let lost = made_for(&cluster, "pods", "chat").remove(0)["spec"]["nodeName"].take();
    lose(&cluster, text(&lost));
    fewest_ready_until(&cluster, "chat", |pod| pod["spec"]["nodeName"] != lost);
    assert_eq!(made_for(&cluster, "pods", "chat").len(), 3);
    wait_until_ready(&cluster, "chat");
    assert_eq!(controller.metric(r#"berth_replicas{namespace="default",deployment="chat",state="ready"}"#), 3.0);
    assert_eq!(controller.metric("berth_pool_free_devices"), 24.0);
}

#[test]
fn placed_means_bound_and_room_is_shared_fairly() {
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("m", 4)]);
    let controller = cluster.controller(&["--pending-timeout", "3s"]);
    cluster.apply(&deployment("small", 8, node_selector(1, "1Gi")).to_string());
    wait_until_ready(&cluster, "small");
    cluster.apply(&deployment("large", 3, node_selector(8, "1Gi")).to_string());
    wait_until_ready(&cluster, "large");
    let scale: Value = serde_json::from_str(&cluster.kubectl(&[
        "get",
        "--raw",
        "/apis/modelplane.ai/v1alpha1/namespaces/default/modeldeployments/large/scale",
    ]))
    .unwrap();
    assert_eq!(items(&cluster, &["pods", "-l", text(&scale["status"]["selector"])]).len(), 3);

    a_full_pool_is_explained_and_left_in_peace(&cluster, &controller);
    cluster.kubectl(&["delete", "md", "--all"]);
    replicas_without_pods_leave_the_room_to_others(&cluster);

    cluster.kubectl(&["create", "rolebinding", "edit", "--clusterrole=edit", "--user=tenant"]);
    cluster.kubectl(&["auth", "can-i", "create", "modeldeployments", "--as=tenant"]);
    let long = "n".repeat(250);
    cluster.apply(&deployment(&long, 1, node_selector(1, "999Gi")).to_string());
    wait_until("an Event", || {
        items(&cluster, &["events"]).iter().any(|event| event["involvedObject"]["name"] == *long)
    });
}

fn a_full_pool_is_explained_and_left_in_peace(cluster: &Cluster, controller: &Daemon) {
    let class = |name, value| json!({ "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": { "name": name }, "value": value });
    cluster.apply(&list([class("low", -10), class("high", 100_000)]));
    let with =
        |name, class: &str| with_pod(deployment(name, 1, node_selector(8, "1Gi")), "priorityClassName", class.into());
    for command_name in ["explain", "place"] {
        let mut live = command();
        live.args([command_name, "--live", "-"]).env("KUBECONFIG", cluster.kubeconfig());
        run(&mut live, &with("new", "low").to_string())
            .exits(1)
            .prints("0 of 1 replica placed")
            .prints("`default/large`");
    }
    cluster.berth(&["place", "--live"]).exits(0).prints("8 of 8 replicas placed");

    cluster.apply(&list([with("a-low", "low"), with("z-high", "high")]));
    cluster.wait_for_reason(&["md", "a-low"], "Placed", "NoRoom");
    let message =
        condition(&cluster.wait_for_reason(&["md", "z-high"], "Placed", "NoRoom"), "Placed")["message"].take();
    assert!(text(&message).starts_with("it is full") && text(&message).len() < 250, "{message}");
    assert!(text(&message).contains("`default/large` and `default/small`"), "{message}");
    settle(controller);
    let writes = controller.metric(WRITES);
    cluster.kubectl(&["cordon", text(&made_for(cluster, "pods", "small")[0]["spec"]["nodeName"])]);
    settle(controller);
    assert_eq!(controller.metric(WRITES), writes + 1.0, "only the InferenceCluster's count changes");
    a_policy_that_decides_the_same_rewrites_no_status(cluster, controller);
    cluster.kubectl(&["uncordon", "-l", "modelplane.ai/pool"]);
    cluster.kubectl(&["scale", "md", "large", "--replicas=2"]);
    wait_until_ready(cluster, "z-high");
}

fn a_policy_that_decides_the_same_rewrites_no_status(cluster: &Cluster, controller: &Daemon) {
    let versions = || cluster.kubectl(&["get", "md", "-o", "jsonpath={.items[*].metadata.resourceVersion}"]);
    let (before, spec) = (versions(), json!({ "source": policies::faulty(), "mode": "Enforce" }));
    let metadata = json!({ "name": "site" });
    cluster.create([
        json!({ "apiVersion": "berth.dev/v1alpha1", "kind": "PolicyModule", "metadata": metadata, "spec": spec }),
    ]);
    cluster.wait_for_reason(&["policymodule", "site"], "Ready", "Active");
    settle(controller);
    assert_eq!(versions(), before);
}

fn replicas_without_pods_leave_the_room_to_others(cluster: &Cluster) {
    cluster.kubectl(&["create", "namespace", "tenant"]);
    cluster.kubectl(&["-n", "tenant", "create", "quota", "pods", "--hard=pods=2"]);
    wait_until("the quota and the free devices", || {
        cluster.get(&["-n", "tenant", "quota", "pods"])["status"]["used"].is_object()
            && items(cluster, &["resourceclaims"]).is_empty()
    });
    let mut greedy = deployment("greedy", 10_000, node_selector(1, "1Gi"));
    greedy["metadata"]["namespace"] = "tenant".into();
    cluster.apply(&greedy.to_string());
    says(&cluster.wait_for_reason(&["-n", "tenant", "md", "greedy"], "Placed", "NoPods"), "Ready", "exceeded quota");
    let any = json!({ "devices": [request("gpu", 1, r#"device.driver == "gpu.nvidia.com""#)] });
    cluster.apply(&object("ModelDeployment", "bare", json!({ "replicas": 10_000, "nodeSelector": any })).to_string());
    cluster.wait_for_reason(&["md", "bare"], "Placed", "NoPods");
    cluster.apply(&deployment("other", 3, node_selector(8, "1Gi")).to_string());
    wait_until_ready(cluster, "other");
}

#[test]
fn three_commands_lead_from_a_cluster_to_a_running_model() {
    let cluster = Cluster::with_gates("DRADeviceTaints=true,DRAConsumableCapacity=true");
    cluster.install_chart();
    cluster.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]);
    let node = |name: &str| [dra::node(name, json!({})), dra::slice(name, NVIDIA, dra::gpus(2, H100))];
    let mut objects = [node("n-0"), node("n-1")].concat();
    objects[1]["spec"]["devices"][1]["taints"] = json!([{ "key": "example.com/xid", "effect": "NoSchedule" }]);
    cluster.apply(&list(objects.into_iter().chain([dra::class(NVIDIA, &[])])));
    cluster.kubectl(&["create", "service", "clusterip", "pair", "--tcp=80"]);
    let _controller = cluster.controller(&[]);

    cluster.apply(&cluster.berth(&["discover", "--live"]).exits(0).stdout);
    for line in cluster.berth(&["discover", "--live", "-o", "labels"]).exits(0).stdout.lines() {
        cluster.kubectl(&Vec::from_iter(line.split(' ').skip(1)));
    }
    cluster.apply(&deployment("pair", 2, json!({ "devices": [request("gpu", 2, "true")] })).to_string());
    let pair = wait_for("one replica to be bound", || {
        Some(cluster.get(&["md", "pair"])).filter(|it| it["status"]["replicas"]["bound"] == 1)
    });
    assert_eq!(pair["status"]["replicas"]["placed"], 1, "the node with a tainted GPU has no room");
    assert!(
        cluster.get(&["service", "pair"])["metadata"]["ownerReferences"].is_null(),
        "a user's Service is left alone"
    );
    assert_eq!(made_for(&cluster, "services", "pair").len(), 1);
}
