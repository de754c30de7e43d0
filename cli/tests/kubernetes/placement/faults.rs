//! What the status says when something is wrong, and what keeps running meanwhile.

use super::*;
use crate::support::modelplane::{gang, object, request};
use crate::support::policies;

fn patch(cluster: &Cluster, kind: &str, name: &str, patch: &Value) {
    cluster.kubectl(&["patch", kind, name, "--type=merge", "-p", &patch.to_string()]);
}

#[test]
fn the_status_tells_the_truth() {
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("m", 2)]);
    let controller = cluster.controller(&[]);
    cluster.apply(&deployment("chat", 1, node_selector(8, "70Gi")).to_string());
    let first = wait_until_ready(&cluster, "chat");
    let pod = || made_for(&cluster, "pods", "chat")[0].clone();
    let first_pod = pod();

    // An equal pool appears, and then the pod's node is cordoned.
    add_pools(&cluster, &[("a", 2), ("b", 2), ("m", 2)]);
    cluster.kubectl(&["cordon", text(&first_pod["spec"]["nodeName"]), "a-1"]);
    declared_capacity_is_not_live_capacity(&cluster);
    assert_eq!(cluster.get(&["md", "chat"])["status"]["placements"], first["status"]["placements"]);
    assert_eq!(cluster.get(&["md", "chat"])["status"]["claims"], first["status"]["claims"]);

    a_bad_object_blocks_no_other(&cluster);
    a_class_drifts_from_its_slices(&cluster);

    cluster.apply(&class("h100", "23034Mi").to_string());
    let stranded = cluster.wait_for_reason(&["md", "chat"], "Placed", "NoMatchingPool");
    assert_eq!(
        [condition(&stranded, "Placed")["status"].clone(), condition(&stranded, "Ready")["status"].clone()],
        ["False"; 2]
    );
    says(&stranded, "Placed", "memory is 23034Mi");
    cluster.apply(&class("h100", H100).to_string());
    assert_eq!(pools(&wait_until_ready(&cluster, "chat")), ["m"]);

    cluster.apply(&modelplane::cluster("elsewhere", &[]).to_string());
    says(&cluster.wait_for_reason(&["md", "chat"], "Placed", "NoCluster"), "Placed", "--cluster");
    drop(controller);
    let _controller = cluster.controller(&["--cluster", "here"]);
    cluster.wait_for_reason(&["ic", "elsewhere"], "Local", "OtherCluster");
    wait_until_ready(&cluster, "chat");
    assert_eq!(pod()["metadata"]["uid"], first_pod["metadata"]["uid"]);

    patch(&cluster, "ic", "here", &json!({ "spec": { "taints": [{ "key": "repair", "effect": "NoExecute" }] } }));
    wait_until("the cluster to be drained", || {
        made_for(&cluster, "deployments,resourceclaimtemplates", "chat").is_empty()
    });
}

fn declared_capacity_is_not_live_capacity(cluster: &Cluster) {
    cluster.apply(&gang("pair", 1).to_string());
    let pair = cluster.wait_for_reason(&["md", "pair"], "Deployed", "NoPodTemplate");
    assert_eq!(pools(&pair), ["b"]);
    assert_eq!(pair["status"]["misses"][0]["pools"], json!(["a", "m"]));
    assert!(text(&pair["status"]["misses"][0]["reason"]).contains("the hardware matches, with 1 of 2 nodes usable"));
    assert_eq!(made_for(cluster, "resourceclaimtemplates", "pair").len(), 2);
    assert!(made_for(cluster, "deployments", "pair").is_empty());

    // Of the two nodes that are left, one is lost and someone else holds a GPU of the other.
    lose(cluster, "a-0");
    let mut pod = dra::pod("other");
    pod["spec"]["nodeSelector"] = json!({ "modelplane.ai/pool": "m" });
    cluster.apply(&list([dra::claim("other", json!({ "requests": [dra::request("gpu", NVIDIA, 1, &[])] })), pod]));
    wait_until("the other pod to be bound", || cluster.get(&["pod", "other"])["spec"]["nodeName"].is_string());
    cluster.apply(&deployment("late", 1, node_selector(8, "70Gi")).to_string());
    says(&cluster.wait_for_reason(&["md", "late"], "Placed", "NoRoom"), "Placed", "with 0 of 2 nodes usable");
    cluster.kubectl(&["delete", "pod,resourceclaim", "other", "--force"]);
    assert_eq!(pools(&wait_until_ready(cluster, "late")), ["m"]);
    cluster.kubectl(&["delete", "md", "pair", "late"]);
}

fn a_bad_object_blocks_no_other(cluster: &Cluster) {
    let small = |name, field: &str, value: Value| {
        let mut wants = deployment(name, 1, node_selector(1, "1Gi"));
        wants["spec"]["template"]["spec"]["engines"][0]["members"][0]["template"]["spec"][field] = value;
        wants
    };
    let mut cached = deployment("cached", 1, node_selector(1, "1Gi"));
    cached["spec"]["template"]["spec"]["modelCacheRef"] = json!({ "name": "weights" });
    let mut ignored = deployment("ignored", 1, node_selector(1, "1Gi"));
    ignored["spec"]["strategy"] = json!({ "type": "Recreate" });
    cluster.apply(&list([
        deployment("broken", 1, json!({ "devices": [request("gpu", 1, "device.drivr == 'a'")] })),
        object("ModelDeployment", "flat", json!({ "nodeSelector": { "cel": r#"attributes["a.b/c"] == 1"# } })),
        object("ModelDeployment", "misspelt", json!({ "nodeSelecter": {} })),
        small("refused", "restartPolicy", "Never".into()),
        small("stuck", "nodeSelector", json!({ "no": "such-node" })),
        small("typo", "containers", json!([{ "name": "engine", "image": "x", "imagePullPolcy": "Always" }])),
        small("deep-typo", "securityContext", json!({ "runAsUsr": 1 })),
        cached,
        ignored,
    ]));
    for (name, kind, reason, part) in [
        ("broken", "Placed", "Invalid", "selectors[0].cel: "),
        ("flat", "Placed", "Invalid", r#"device.attributes["a.b"].c"#),
        ("misspelt", "Placed", "Invalid", "did you mean `nodeSelector`?"),
        ("refused", "Deployed", "WriteFailed", "restartPolicy"),
        ("typo", "Placed", "PodCannotStart", "imagePullPolcy"),
        ("deep-typo", "Deployed", "WriteFailed", "runAsUsr"),
        ("stuck", "Placed", "NoRoom", "such-node"),
        ("cached", "Placed", "Waiting", "the PersistentVolumeClaim `weights`"),
        ("ignored", "Understood", "IgnoredField", "`strategy` has no effect"),
    ] {
        says(&cluster.wait_for_reason(&["md", name], kind, reason), kind, part);
    }
    let spec = json!({ "accessModes": ["ReadWriteMany"], "resources": { "requests": { "storage": "1Gi" } } });
    cluster.create([
        json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": "weights" }, "spec": spec }),
    ]);
    says(&cluster.wait_for_reason(&["md", "cached"], "Ready", "PodPending"), "Ready", "PersistentVolumeClaims");
    cluster.kubectl(&[
        "delete",
        "md",
        "broken",
        "flat",
        "misspelt",
        "refused",
        "typo",
        "deep-typo",
        "stuck",
        "cached",
        "ignored",
    ]);
}

fn a_class_drifts_from_its_slices(cluster: &Cluster) {
    cluster.wait_for_reason(&["icl", "h100"], "AsDeclared", "AsDeclared");
    let mut hopeful = class("h100", H100);
    hopeful["spec"]["devices"][0]["attributes"] = json!({ "index": { "int": 1 } });
    let by_index = json!({ "devices": [request("gpu", 1, r#"device.attributes["gpu.nvidia.com"].index == 1"#)] });
    cluster.apply(&list([hopeful, deployment("indexed", 1, by_index)]));
    says(&cluster.wait_for_reason(&["icl", "h100"], "AsDeclared", "Drift"), "AsDeclared", "index");
    says(&cluster.wait_for_reason(&["md", "indexed"], "AsDeclared", "Drift"), "AsDeclared", "index");
    cluster.kubectl(&["delete", "md", "indexed"]);
}

#[test]
fn a_deployment_that_makes_the_policy_fault_blocks_no_other() {
    let policy = policies::faulty();
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("m", 1)]);
    let _controller =
        cluster.controller(&["--policy", &policy, "--policy-settings", r#"{"fault":"trap","when":"poison"}"#]);
    let names = ["a-poison", "before", "labelled", "poison", "queued"];
    let mut deployments = names.map(|name| deployment(name, 1, node_selector(1, "1Gi")));
    deployments[2]["metadata"]["labels"] = json!({ "tier": "poison" });
    cluster.apply(&list(deployments));
    for name in ["a-poison", "labelled", "poison"] {
        cluster.wait_for_reason(&["md", name], "Placed", "PolicyFault");
    }
    cluster.kubectl(&["label", "md", "labelled", "tier=gold", "--overwrite"]);
    wait_until_ready(&cluster, "labelled");
    wait_until_ready(&cluster, "before");
    wait_until_ready(&cluster, "queued");
}

#[test]
fn a_sidecar_stays_an_edited_image_does_not_and_spared_replicas_can_be_scaled_down() {
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("m", 1)]);
    let controller = cluster.controller(&[]);
    cluster.apply(&deployment("chat", 3, node_selector(1, "70Gi")).to_string());
    wait_until_ready(&cluster, "chat");
    let workload = || made_for(&cluster, "deployments", "chat").remove(0);
    let name = text(&workload()["metadata"]["name"]).to_owned();

    let sidecar = json!({ "spec": { "template": { "spec": { "containers": [{ "name": "log", "image": "log" }] } } } });
    cluster.kubectl(&["patch", "deployment", &name, "-p", &sidecar.to_string()]);
    cluster.kubectl(&["set", "image", "deployment", &name, "engine=edited"]);
    wait_until("the edit to be undone", || !workload()["spec"].to_string().contains("edited"));
    wait_until("the rollout", || {
        start_pods(&cluster);
        let pods = made_for(&cluster, "pods", "chat");
        let is_final =
            |pod: &Value| pod["spec"]["containers"][1].is_object() && !pod["spec"].to_string().contains("edited");
        pods.len() == 3 && pods.iter().all(is_final)
    });
    wait_until_ready(&cluster, "chat");
    settle(&controller);

    cluster.apply(&class("h100", "23034Mi").to_string());
    cluster.wait_for_reason(&["md", "chat"], "Placed", "NoMatchingPool");
    assert_eq!(workload()["spec"]["replicas"], 3);
    cluster.kubectl(&["scale", "md", "chat", "--replicas=1"]);
    wait_until("the spared replicas to be fewer", || workload()["spec"]["replicas"] == 1);
}
