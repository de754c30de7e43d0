//! `berth discover` and `berth drift`.

use serde_json::{Value, json};

use crate::support::dra::{NVIDIA, class, gpus, list, memory_at_least, node, slice};
use crate::support::{Ran, Scratch, berth, command, run};

const CLUSTER: &str = "examples/stuck-claim/cluster.yaml";

fn modelplane(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "modelplane.ai/v1alpha1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn declared(devices: Value) -> Value {
    modelplane("InferenceClass", "pool", json!({ "devices": devices }))
}

fn declared_gpus(name: &str, count: usize, memory: &str) -> Value {
    json!({ "name": name, "driver": NVIDIA, "count": count, "capacity": { "memory": { "value": memory } } })
}

fn deployment(expression: &str) -> Value {
    let devices = json!([{ "name": "gpu", "selectors": [{ "cel": expression }] }]);
    modelplane("ModelDeployment", "model", json!({ "nodeSelector": { "devices": devices } }))
}

fn on(subcommand: &str, objects: impl IntoIterator<Item = Value>) -> Ran {
    run(command().args([subcommand, "-", "-o", "json"]), &list(objects))
}

#[test]
fn discovered_classes_have_the_published_figures_and_take_a_deployment() {
    let classes = berth(&["discover", CLUSTER, "-o", "json"]).exits(0).json();
    let names: Vec<_> = classes["items"].as_array().unwrap().iter().map(|class| &class["metadata"]["name"]).collect();
    assert_eq!(names, ["nvidia-h100-80gb-hbm3-8x", "nvidia-h200-8x", "nvidia-l4-1x", "local"]);
    let h200 = &classes["items"][1]["spec"]["devices"][0];
    assert_eq!((&h200["count"], &h200["capacity"]["memory"]["value"]), (&json!(8), &json!("143771Mi")));
    assert!(!classes.to_string().contains("uuid"));

    let scratch = Scratch::new();
    let classes = scratch.write("classes.yaml", berth(&["discover", CLUSTER]).stdout);
    let model = scratch.write("model.json", deployment(&memory_at_least("140Gi")).to_string());
    let placed = berth(&["place", &classes, &model, "-o", "json"]).exits(0).json();
    assert_eq!(placed["deployments"][0]["replicas"][0]["pools"], json!(["h200"]), "the Nodes are in that pool already");
}

#[test]
fn a_class_discovered_on_a_mixed_node_does_not_drift() {
    let mig = json!({ "name": "mig-0", "attributes": { "type": { "string": "mig" } }, "capacity": { "memory": { "value": "4864Mi" } } });
    let nic = |numa| json!({ "name": format!("nic-{numa}"), "attributes": { "dra.net/numaNode": { "int": numa } } });
    let of_type = |name| format!(r#"device.driver == "{NVIDIA}" && device.attributes["{NVIDIA}"].type == "{name}""#);
    let cluster = [
        class(NVIDIA, &[&of_type("gpu")]),
        class("mig.nvidia.com", &[&of_type("mig")]),
        class("dranet", &[r#"device.driver == "dra.net""#]),
        slice("n", NVIDIA, [gpus(2, "40Gi"), gpus(3, "80Gi").split_off(2), vec![mig]].concat()),
        slice("n", "dra.net", [nic(0), nic(1)]),
    ];
    let found = on("discover", cluster.clone()).exits(0).reports("differ between devices: `dra.net/numaNode`").json();
    let devices = found["items"][0]["spec"]["devices"].as_array().unwrap().iter();
    let devices: Vec<_> = devices.map(|it| json!([it["name"], it["deviceClassName"], it["count"]])).collect();
    assert_eq!(
        json!(devices),
        json!([["gpu", NVIDIA, 2], ["gpu-2", NVIDIA, 1], ["mig", "mig.nvidia.com", 1], ["dra", "dranet", 2]])
    );
    assert_eq!(on("drift", cluster.into_iter().chain([found])).exits(0).stderr, "");
}

#[test]
fn a_selector_that_matches_only_on_paper_is_named() {
    berth(&["drift", "examples/stuck-claim"])
        .exits(1)
        .prints("the pool `h200` lacks something")
        .reports("`memory` is declared as 141Gi, and the pool `h200` publishes 143771Mi")
        .reports("would never bind in the pool `h200`: memory is 143771Mi, 613Mi short of 141Gi")
        .reports("declared.yaml:27");
}

#[test]
fn an_attribute_that_a_driver_upgrade_removed_is_named_with_its_selector() {
    let mut gpu = declared_gpus("gpu", 2, "80Gi");
    gpu["attributes"] = json!({ "index": { "int": 1 } });
    let selector = deployment(r#"device.attributes["gpu.nvidia.com"].index == 1"#);
    on("drift", [declared(json!([gpu])), selector, slice("n", NVIDIA, gpus(2, "80Gi"))])
        .exits(1)
        .reports("`index` is declared but not published")
        .reports("the driver publishes `type`")
        .reports("request `gpu` matches the class `pool` on paper and would never bind");
}

#[test]
fn only_the_pools_own_nodes_count_and_a_modest_class_is_no_error() {
    let drift = |count| {
        let nodes = [node("in", json!({ "modelplane.ai/pool": "pool" })), node("out", json!({}))];
        let slices = [slice("in", NVIDIA, gpus(count, "81559Mi")), slice("out", NVIDIA, gpus(1, "1Gi"))];
        let nic = json!({ "name": "ib", "claim": "Synthetic", "driver": "nic.example.com" });
        let paper = [declared(json!([declared_gpus("gpu", 8, "80G"), nic])), deployment(&memory_at_least("80G"))];
        on("drift", [nodes, slices, paper].concat())
    };
    assert_eq!(drift(8).exits(0).reports("warning[value-drift]").json()["pools"][0]["drifted"], false);
    drift(7).exits(1).reports("`gpu` is declared as 8 a node, and the pool `pool` publishes 7 on `in`");
}

#[test]
fn a_check_of_nothing_does_not_pass() {
    let elsewhere = [node("n", json!({ "modelplane.ai/pool": "other" })), slice("n", NVIDIA, gpus(1, "1Gi"))];
    on("drift", elsewhere.into_iter().chain([declared(json!([declared_gpus("gpu", 1, "1Gi")]))]))
        .exits(2)
        .reports("no node has the label `modelplane.ai/pool=pool`");
}
