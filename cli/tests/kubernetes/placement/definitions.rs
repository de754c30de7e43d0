//! What the API server makes of the CRDs and of `berth place`'s objects.

use super::*;
use crate::support::{berth, command, run};

const DEPLOYMENTS: &str = "modeldeployments.modelplane.ai";

#[test]
fn the_api_server_takes_the_examples_and_every_field_of_a_claim() {
    let cluster = Cluster::with_gates("DRAConsumableCapacity=true,DRADeviceTaints=true");
    cluster.apply(&berth(&["crds"]).exits(0).stdout);
    cluster.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]);
    cluster.kubectl(&["apply", "-f", "examples/fleet"]);
    let stored = cluster.kubectl(&["get", "icl,ic,md", "-o", "yaml"]);
    let place = |input: &str| run(command().args(["place", "-", "-o", "yaml"]), input).exits(0).stdout;
    cluster.apply(&place(&stored));
    assert_eq!(items(&cluster, &["deployments"]).len(), 3);
    let none = deployment("none", 1, node_selector(0, "1Gi"));
    cluster.try_kubectl(&["apply", "-f", "-"], &none.to_string()).exits(1).reports("greater than or equal to 1");

    let selectors = json!([{ "cel": r#"device.driver == "gpu.nvidia.com""# }]);
    let tolerations = json!([{ "key": "degraded", "operator": "Exists", "effect": "NoSchedule" }]);
    let capacity = json!({ "requests": { "memory": "10Gi" } });
    let alternatives = json!([
        { "name": "all", "allocationMode": "All", "selectors": selectors },
        { "name": "two", "count": 2, "selectors": selectors, "tolerations": tolerations, "capacity": capacity },
    ]);
    let constraints = json!([{ "requests": ["gpu/two"], "matchAttribute": "example.com/root" }, { "distinctAttribute": "example.com/id" }]);
    let config =
        json!([{ "requests": ["gpu"], "opaque": { "driver": NVIDIA, "parameters": { "sharing": { "slices": 2 } } } }]);
    let devices = json!([{ "name": "gpu", "firstAvailable": alternatives }]);
    let every = deployment("every", 1, json!({ "devices": devices, "constraints": constraints, "config": config }));
    cluster.apply(&every.to_string());
    cluster.apply(&place(&list([class("h100", H100), cluster.get(&["md", "every"])])));
    let claim = made_for(&cluster, "resourceclaimtemplates", "every")[0]["spec"]["spec"]["devices"].clone();
    let stored = &claim["requests"][0]["firstAvailable"];
    assert_eq!((&claim["constraints"], &claim["config"]), (&constraints, &config));
    assert_eq!(
        (&stored[0]["allocationMode"], &stored[1]["tolerations"], &stored[1]["capacity"]),
        (&json!("All"), &tolerations, &capacity)
    );
}

#[test]
fn modelplanes_own_definitions_and_objects_are_left_alone() {
    let cluster = Cluster::start();
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let versions = json!([{ "name": "v1alpha1", "served": true, "storage": true, "schema": schema }]);
    let names = json!({ "kind": "ModelDeployment", "plural": "modeldeployments", "shortNames": ["md"] });
    let theirs = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": DEPLOYMENTS },
        "spec": { "group": "modelplane.ai", "scope": "Namespaced", "names": names, "versions": versions },
    });
    cluster.try_kubectl(&["create", "-f", "-"], &theirs.to_string()).exits(0);
    let generation = || cluster.get(&["crd", DEPLOYMENTS])["metadata"]["generation"].clone();
    let before = generation();

    cluster.install_chart();
    cluster.helm(&["upgrade", "berth", "deploy/chart", "--reuse-values"]);
    let manifest = cluster.helm(&["get", "manifest", "berth"]).prints("blocktopologies.berth.dev").stdout;
    assert_eq!(manifest.matches("\"kind\":\"CustomResourceDefinition\"").count(), 4);
    cluster.try_kubectl(&["apply", "--server-side", "-f", "-"], &berth(&["crds"]).stdout).exits(1).reports("conflict");
    cluster.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]);
    assert_eq!(generation(), before);
    add_pools(&cluster, &[("m", 1)]);
    cluster.apply(&deployment("theirs", 1, node_selector(1, "1Gi")).to_string());
    let controller = cluster.controller(&[]);
    controller.wait_for_log("Modelplane's own, so its objects are left alone");
    wait_until("the controller to be ready", || controller.get("/readyz").contains("200 OK"));
    assert_eq!(controller.metric(WRITES), 0.0);
    assert!(items(&cluster, &["resourceclaimtemplates"]).is_empty());
}
