//! The pods that `berth place` writes, and placing on a dump.

use serde_json::{Value, json};

use crate::place::{objects, place};
use crate::support::dra::{self, NVIDIA, list};
use crate::support::modelplane::{
    H100, class, cluster, deployment, gpu_node, node_selector, object, request, runnable_gang,
};
use crate::support::{Ran, Scratch, berth, command, run};

fn case(name: &str, format: &str) -> Ran {
    berth(&["place", &format!("cli/tests/cases/placement/{name}.yaml"), "-o", format])
}

fn of_kind(ran: &Ran, kind: &str) -> Vec<Value> {
    objects(ran).into_iter().filter(|object| object["kind"] == kind).collect()
}

fn pod(ran: &Ran) -> Value {
    of_kind(ran, "Deployment")[0]["spec"]["template"]["spec"].clone()
}

#[test]
fn the_long_shape_gets_what_modelplane_adds() {
    let served = case("served-name", "yaml").exits(0);
    let engine = &pod(&served)["containers"][0];
    assert_eq!(engine["env"], json!([{ "name": "MODELPLANE_SERVED_MODEL_NAME", "value": "default/m" }]));
    assert_eq!(engine["readinessProbe"]["httpGet"], json!({ "path": "/health", "port": 8000 }));
    assert_eq!(engine["volumeMounts"], json!([{ "name": "dshm", "mountPath": "/dev/shm" }]));
    assert_eq!(pod(&served)["volumes"], json!([{ "name": "dshm", "emptyDir": { "medium": "Memory" } }]));
    assert_eq!(
        of_kind(&served, "Service")[0]["spec"]["ports"],
        json!([{ "name": "http", "port": 8000, "targetPort": "http" }])
    );

    let tolerations = pod(&case("amd-pool", "yaml").exits(0))["tolerations"].take();
    let keys = Vec::from_iter(tolerations.as_array().unwrap().iter().map(|toleration| &toleration["key"]));
    assert_eq!(keys, ["nvidia.com/gpu", "amd.com/gpu", "modelplane.ai/cpu"]);
    let claim = of_kind(&case("cpu-pool", "yaml").exits(0), "ResourceClaimTemplate").remove(0);
    assert_eq!(
        claim["spec"]["spec"]["devices"]["requests"][0]["exactly"]["capacity"],
        json!({ "requests": { "dra.cpu/cpu": "5" } })
    );
    let cached = pod(&case("cache-footprint", "yaml").exits(0));
    assert_eq!(cached["volumes"][1]["persistentVolumeClaim"], json!({ "claimName": "weights" }));
    assert_eq!(cached["containers"][0]["args"], json!(["--model=/mnt/models"]));
    assert_eq!(of_kind(&case("serving-unified", "yaml").exits(0), "Deployment").len(), 1);
}

#[test]
fn the_short_shape_stays_the_users_own_and_so_does_a_spread() {
    let spread = json!([{ "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway" }]);
    let template =
        json!({ "spec": { "containers": [{ "name": "app", "image": "x" }], "topologySpreadConstraints": spread } });
    let spec = json!({ "nodeSelector": node_selector(1, "1Gi"), "template": template, "priority": 5 });
    let ran = place(&list([class("h100", H100), object("ModelDeployment", "m", spec)]), &["-o", "yaml"]);
    let ran = ran.exits(0).reports("`priority` has no effect");
    let container = json!({ "name": "app", "image": "x", "resources": { "claims": [{ "name": "devices" }] } });
    assert_eq!((&pod(&ran)["containers"][0], &pod(&ran)["topologySpreadConstraints"]), (&container, &spread));
    assert!(pod(&ran)["affinity"].is_null() && of_kind(&ran, "Service").is_empty());
}

#[test]
fn modelplanes_own_reports_and_rules_are_followed() {
    let clusters = |name| {
        Value::from_iter(
            case(name, "json").json()["deployments"][0]["replicas"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["cluster"].clone()),
        )
    };
    assert_eq!(clusters("cache-footprint"), json!(["west"]));
    assert_eq!(clusters("cluster-not-ready"), json!(["b-up"]));
    assert_eq!(clusters("pool-full"), json!([]));
    assert_eq!(clusters("shared-capacity"), json!(["c", "c", "c", "c"]));
    case("new-fields", "json").exits(0);
    let sets = of_kind(&case("gang-on-one-node", "yaml").exits(0), "StatefulSet");
    assert_eq!(Vec::from_iter(sets.iter().map(|set| &set["spec"]["ordinals"]["start"])), [0, 1]);
}

/// Four racks of four nodes in two parents, as Berth labels them.
fn racks() -> Vec<Value> {
    let nodes = (0..16).flat_map(|at| {
        let [mut node, slice] = gpu_node(&format!("n{at:02}"), "m");
        node["metadata"]["labels"]["topology.berth.dev/block"] = format!("b{}", at / 4).into();
        node["metadata"]["labels"]["topology.berth.dev/domain"] = format!("d{}", at / 8).into();
        [node, slice]
    });
    nodes.chain([dra::class(NVIDIA, &[]), class("h100", H100), cluster("here", &[("m", "h100", 16)])]).collect()
}

/// A bound pod and its claim on a node's first GPUs.
fn holder(name: &str, node: &str, gpus: usize) -> [Value; 2] {
    let results =
        (0..gpus).map(|at| json!({ "request": "gpu", "driver": NVIDIA, "pool": node, "device": format!("gpu-{at}") }));
    let (mut claim, mut pod) =
        (dra::claim(name, json!({ "requests": [dra::request("gpu", NVIDIA, gpus, &[])] })), dra::pod(name));
    claim["status"] = json!({ "allocation": { "devices": { "results": Value::from_iter(results) } } });
    pod["spec"]["nodeName"] = node.into();
    [claim, pod]
}

#[test]
fn a_dump_gives_gangs_their_racks_and_capacity_its_figures() {
    let input = list(
        [racks(), holder("other", "n05", 3).into(), vec![runnable_gang("three", 2), runnable_gang("six", 5)]].concat(),
    );
    let report = place(&input, &["-o", "json"]).exits(0).json();
    assert_eq!(
        [0, 1].map(|at| &report["deployments"][at]["replicas"][0]["blocks"]),
        [&json!(["b0", "b1"]), &json!(["b2"])]
    );
    let sets = of_kind(&place(&input, &["-o", "yaml"]), "StatefulSet");
    let segment = |set: &Value| {
        json!([
            set["spec"]["ordinals"]["start"],
            set["spec"]["replicas"],
            set["spec"]["template"]["spec"]["nodeSelector"]["topology.berth.dev/block"]
        ])
    };
    assert_eq!(Value::from_iter(sets[..3].iter().map(segment)), json!([[0, 1, "b0"], [1, 3, "b0"], [4, 2, "b1"]]));

    let capacity = |flags: &[&str]| run(command().args(["capacity", "-"]).args(flags), &input);
    let report = capacity(&["-o", "json"]).exits(0).json();
    let pick = |entry: &Value, fields: &[&str]| Value::from_iter(fields.iter().map(|field| entry[field].clone()));
    assert_eq!(
        pick(&report["blocks"][1], &["name", "domain", "nodes", "idleNodes", "strandedDevices"]),
        json!(["b1", "d0", 4, 3, 5])
    );
    assert_eq!(pick(&report["pools"][0], &["name", "devices", "freeDevices", "idleNodes"]), json!(["m", 128, 125, 15]));
    assert_eq!(
        [0, 1].map(|at| pick(&report["deployments"][at], &["name", "more"])),
        [json!(["six", 2]), json!(["three", 4])]
    );
    capacity(&["--without", "b1"]).exits(0).prints("Pod other: fits elsewhere");
    capacity(&["--without", "d0", "--without", "d1"]).exits(1).prints("fits nowhere else");
    berth(&["capacity", "examples/racks-in-use.yaml", "--without", "d2_b02"])
        .exits(0)
        .prints("ResourceClaim ml/notebook-4: fits elsewhere");
    capacity(&["--without", "b9"]).exits(2).reports("there is no node, block or domain `b9`");
    capacity(&["-o", "map"]).exits(0).prints("d0  b0 ···· 4  b1 ▄··· 3");
    assert_eq!(capacity(&["-o", "svg"]).exits(0).stdout.matches(r#"<rect class="idle""#).count(), 15 + 1);
    let loose = list(gpu_node("n", "m"));
    run(command().args(["capacity", "-", "-o", "map"]), &loose).exits(0).reports("no node is in a rack");
}

#[test]
fn every_pod_that_place_writes_is_allocated_in_explain() {
    let (mut random, mut pods_written) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..8 {
        let mut objects =
            vec![dra::class(NVIDIA, &[]), class("h100", H100), cluster("here", &[("p", "h100", 2), ("q", "h100", 2)])];
        for name in ["p0", "p1", "q0", "q1"] {
            let [mut node, mut slice] = gpu_node(name, &name[..1]);
            node["status"]["capacity"]["cpu"] = ["4", "64"][random.usize(..2)].into();
            node["metadata"]["labels"]["arch"] = ["x86", "arm"][random.usize(..2)].into();
            node["spec"] = json!({ "taints": Vec::from_iter((random.u8(..3) == 0).then(|| json!({ "key": "team", "effect": "NoSchedule" }))) });
            slice["spec"]["devices"].as_array_mut().unwrap().truncate(random.usize(6..12));
            objects.extend([node, slice].into_iter().chain(holder(name, name, random.usize(1..6))));
        }
        let models = (0..6).map(|number| {
            let mut model = deployment(
                &format!("m{number}"),
                random.usize(1..3),
                json!({ "devices": [request("gpu", random.usize(1..5), "true")] }),
            );
            let pod = &mut model["spec"]["template"]["spec"]["engines"][0]["members"][0]["template"]["spec"];
            pod["containers"][0]["resources"] = json!({ "requests": { "cpu": random.usize(1..9) } });
            pod["nodeSelector"] = if random.bool() { json!({ "arch": "arm" }) } else { json!({}) };
            pod["tolerations"] = if random.bool() { json!([{ "operator": "Exists" }]) } else { json!([]) };
            model
        });
        let written = place(&list(objects.iter().cloned().chain(models)), &["-o", "yaml"]);
        let pods = of_kind(&written, "Deployment").into_iter().map(|it| {
            json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": it["metadata"]["name"] }, "spec": it["spec"]["template"]["spec"] })
        });
        let pods: Vec<_> = pods.collect();
        let input = list([objects, of_kind(&written, "ResourceClaimTemplate"), pods.clone()].concat());
        let report = run(command().args(["explain", "-", "-o", "json"]), &input).json();
        let verdicts = Vec::from_iter(report["pods"].as_array().unwrap().iter().map(|pod| &pod["verdict"]));
        assert_eq!(verdicts, vec!["allocated"; pods.len()], "{report}");
        pods_written += pods.len();
    }
    assert!(pods_written > 16, "only {pods_written} pods were written");
}

#[test]
fn a_ledger_gives_the_racks_to_kubernetes_and_to_slurm() {
    let scratch = Scratch::new();
    let (sheet, ledger) = (scratch.write("racks.csv", "node,base\nn[00-02],x\nn[03-04],y\n"), scratch.path("ledger"));
    berth(&["layout", &sheet, "--nodes-per-block", "3", "--ledger", &ledger]).exits(0);
    let input = list([racks(), vec![runnable_gang("pair", 1)]].concat());
    let report = place(&input, &["--ledger", &ledger, "-o", "json"]).exits(0).json();
    let block = report["deployments"][0]["replicas"][0]["blocks"][0].clone();

    let node = |name, state| json!({ "name": name, "state": [state], "partitions": ["batch"], "gres": "gpu:4" });
    let listing = json!({ "nodes": [node("n00", "ALLOCATED"), node("n03", "IDLE"), node("n04", "IDLE")] });
    let ran = run(command().args(["capacity", "-", "--ledger", &ledger, "-o", "json"]), &listing.to_string());
    let report = ran.exits(0).reports("the listing lacks `n[01-02]`").json();
    assert_eq!(report["largest"], json!([{ "pool": "batch", "level": "block", "name": block, "nodes": 2 }]));
}
