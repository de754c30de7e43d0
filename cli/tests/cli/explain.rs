//! `berth explain` and `berth eval` on ResourceClaims and ResourceSlices.

use serde_json::{Value, json};

use crate::support::dra::{NVIDIA, claim, class, gpus, list, memory_at_least, node, request, slice};
use crate::support::{Ran, berth, command, run};

const EXAMPLE: &str = "examples/stuck-claim/cluster.yaml";

fn on(objects: impl IntoIterator<Item = Value>, args: &[&str]) -> Ran {
    run(command().args(args).arg("-"), &list(objects.into_iter().chain([class("any", &[])])))
}

fn explain(objects: impl IntoIterator<Item = Value>) -> Ran {
    on(objects, &["explain"])
}

/// The JSON of the claim `wanted`.
fn explained(objects: impl IntoIterator<Item = Value>) -> Value {
    let claims = on(objects, &["explain", "--claim", "wanted", "-o", "json"]).json();
    claims["claims"][0].clone()
}

fn wanting(requests: impl IntoIterator<Item = Value>) -> Value {
    claim("wanted", json!({ "requests": Value::from_iter(requests) }))
}

fn wanting_gpus(count: usize, expressions: &[&str]) -> Value {
    wanting([request("gpu", "any", count, expressions)])
}

fn with(mut object: Value, pointer: &str, fields: Value) -> Value {
    object.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// A claim that has `gpu-0` of a node, with more fields for that result.
fn holding(node: &str, fields: Value) -> Value {
    let result = with(json!({ "request": "gpu", "driver": NVIDIA, "pool": node, "device": "gpu-0" }), "", fields);
    let status = json!({ "status": { "allocation": { "devices": { "results": [result] } } } });
    with(claim("holder", json!({ "requests": [request("gpu", "any", 1, &[])] })), "", status)
}

fn whole_and_mig() -> Vec<Value> {
    let mig = json!({ "name": "mig-0", "attributes": { "profile": { "string": "1g.10gb" } } });
    [gpus(1, "81559Mi"), vec![mig]].concat()
}

const PROFILE: &str = r#"device.attributes["gpu.nvidia.com"].profile"#;

#[test]
fn a_kubectl_dump_shows_the_nearest_miss_and_who_holds_the_devices() {
    berth(&["explain", EXAMPLE])
        .exits(1)
        .prints("ResourceClaim ml/finetune: allocated already on h200-1 (3 devices for `gpu`)")
        .prints("8 devices: memory is 143771Mi, 613Mi short of 141Gi")
        .prints("request `gpu` needs 8, 5 free, 3 held by claim `ml/finetune`")
        .prints("not on 2 nodes (l4-1, l4-2), on each:");
    let serve = berth(&["explain", EXAMPLE, "--claim", "serve", "-o", "json"]).exits(1).json();
    let nearest_first: Vec<_> =
        serve["claims"][0]["misses"].as_array().unwrap().iter().map(|it| &it["nodes"][0]).collect();
    assert_eq!(nearest_first, ["h200-1", "h100-1", "l4-1"]);
    berth(&["explain", EXAMPLE, "--claim", "ml/notebook"]).exits(0);
    berth(&["explain", EXAMPLE, "--claim", "other/notebook"]).exits(2).reports("no claim `other/notebook`");
}

#[test]
fn each_kind_of_node_gets_its_own_reason_whatever_the_order() {
    let nics = |node| slice(node, "dra.net", (0..8).map(|index| json!({ "name": format!("nic-{index}") })));
    let mut objects = vec![
        class("gpu", &[r#"device.driver == "gpu.nvidia.com""#]),
        class("nic", &[r#"device.driver == "dra.net""#]),
        slice("l4", NVIDIA, gpus(8, "23034Mi")),
        slice("half", NVIDIA, gpus(4, "81559Mi")),
        slice("eth", NVIDIA, gpus(8, "81559Mi")),
        nics("l4"),
        nics("half"),
        wanting([request("gpu", "gpu", 8, &[&memory_at_least("70Gi")]), request("nic", "nic", 8, &[])]),
    ];
    let answer = explained(objects.clone());
    let reason = |node: &str| {
        let miss = answer["misses"].as_array().unwrap().iter().find(|miss| miss["nodes"] == json!([node]));
        miss.unwrap()["reason"].as_str().unwrap()
    };
    assert!(reason("l4").contains("memory is 23034Mi"), "{answer}");
    assert_eq!(reason("half"), "too few devices for request `gpu`: need 8, have 4");
    assert_eq!(reason("eth"), "no device of the class `nic` for request `nic`");
    objects.reverse();
    assert_eq!(explained(objects), answer);
}

#[test]
fn one_missing_key_aborts_the_allocation_and_a_guard_cures_it() {
    let fleet = [slice("mixed", NVIDIA, whole_and_mig()), slice("mig", NVIDIA, whole_and_mig().split_off(1))];
    let unguarded = format!(r#"{PROFILE} == "1g.10gb""#);
    explain([&fleet[..], &[wanting_gpus(1, &[&unguarded])]].concat())
        .exits(1)
        .prints("runtime-error, the scheduler gives up, though it would fit on 1 of 2 nodes")
        .reports("selector 0 of request `gpu` raises an error on device `gpu-0` of `mixed`")
        .reports(&format!("has({PROFILE})"));
    explain([&fleet[..], &[wanting_gpus(1, &[&format!("has({PROFILE}) && {unguarded}")])]].concat()).exits(0);
}

#[test]
fn an_error_on_a_device_in_use_is_only_a_warning() {
    let claim = wanting_gpus(1, &[&format!(r#"{PROFILE} == "1g.10gb""#)]);
    explain([slice("n", NVIDIA, whole_and_mig()), holding("n", json!({})), claim])
        .exits(0)
        .reports("the scheduler does not come to that device now");
}

#[test]
fn a_claim_that_cannot_fit_is_counted_and_not_searched() {
    let node = slice("n", NVIDIA, gpus(31, "81559Mi"));
    explain([node.clone(), wanting_gpus(32, &[])]).exits(1).prints("need 32, have 31");
    let twice = wanting([request("a", "any", 16, &[]), request("b", "any", 16, &[])]);
    explain([node, twice]).exits(1).prints("requests `a` and `b` together: need 32, have 31");
}

#[test]
fn an_assignment_is_found_where_first_fit_fails() {
    let devices = [gpus(1, "81559Mi").remove(0), gpus(2, "23034Mi").remove(1)];
    let claim = wanting([request("any", "any", 1, &[]), request("big", "any", 1, &[&memory_at_least("70Gi")])]);
    let chosen = json!({ "any": { "subrequest": null, "count": 1 }, "big": { "subrequest": null, "count": 1 } });
    assert_eq!(explained([slice("n", NVIDIA, devices), claim])["fits"], json!([{ "nodes": ["n"], "chosen": chosen }]));
}

#[test]
fn a_claim_that_runs_out_of_budget_costs_no_other_its_answer() {
    // Together the constraints want 15 different values where there are 14, and no one of them shows that.
    let devices =
        (0..28).map(|index| json!({ "name": format!("d{index}"), "attributes": { "slot": { "int": index / 2 } } }));
    let names = |range: std::ops::Range<usize>| range.map(|index| format!("r{index}")).collect::<Vec<_>>();
    let pairs = [[names(0..5), names(5..10)], [names(0..5), names(10..15)], [names(5..10), names(10..15)]];
    let constraints =
        pairs.map(|pair| json!({ "requests": pair.concat(), "distinctAttribute": "gpu.nvidia.com/slot" }));
    let requests: Vec<_> = names(0..15).iter().map(|name| request(name, "any", 1, &[])).collect();
    let puzzle = claim("puzzle", json!({ "requests": requests, "constraints": constraints }));
    explain([slice("n", NVIDIA, devices), puzzle, wanting_gpus(1, &[])])
        .exits(1)
        .prints("ResourceClaim puzzle: out-of-budget")
        .prints("ResourceClaim wanted: allocated");
}

#[test]
fn selectors_that_cost_too_much_are_out_of_budget() {
    let devices =
        (0..120).map(|index| json!({ "name": format!("d{index}"), "attributes": { "index": { "int": index } } }));
    let numbers = format!("{:?}", (0..30).collect::<Vec<_>>());
    let index = r#"device.attributes["gpu.nvidia.com"].index"#;
    let dear = format!("{numbers}.exists(a, {numbers}.exists(b, {numbers}.exists(c, a + b + c + {index} < 0)))");
    assert_eq!(explained([slice("n", NVIDIA, devices), wanting_gpus(1, &[&dear])])["verdict"], "out-of-budget");
}

#[test]
fn eighty_gigabytes_are_not_80gi() {
    let eval = |wanted, memory| on([slice("n", NVIDIA, gpus(1, memory))], &["eval", &memory_at_least(wanted)]);
    eval("80Gi", "81559Mi").exits(1).prints("361Mi short");
    eval("141Gi", "143771Mi").exits(1).prints("613Mi short");
    eval("80G", "81559Mi").exits(0).prints("match on 1 of 1: n/gpu-0");
    eval("80Gi", "81920Mi").exits(0);
    eval("80GB", "81559Mi").exits(1).prints("runtime-error").reports("write `80Gi`");
}

#[test]
fn a_selector_on_a_unique_attribute_gives_one_reason() {
    let uuid = r#"device.attributes["gpu.nvidia.com"].uuid == "GPU-0""#;
    let ran = berth(&["eval", uuid, EXAMPLE]).exits(1).prints("no-match on 26 of 26").prints("for example, uuid is");
    assert_eq!(ran.stdout.matches("no-match").count(), 1);
}

#[test]
fn what_the_api_server_would_refuse_is_a_verdict() {
    explain([wanting_gpus(1, &["device.driver =="])])
        .exits(1)
        .prints("rejected")
        .reports("selectors[0].cel.expression");
    assert_eq!(berth(&["eval", "1 +", EXAMPLE, "-o", "json"]).exits(1).json()["verdict"], "rejected");
}

#[test]
fn a_misspelt_field_is_bad_input_and_the_other_claims_are_answered() {
    let misspelt = with(wanting_gpus(1, &[]), "/spec/devices/requests/0/exactly", json!({ "cuont": 2 }));
    explain([misspelt, claim("empty", json!({}))]).exits(2).reports("did you mean `count`?").prints("empty: allocated");
}

#[test]
fn a_bad_device_is_bad_input_with_its_place() {
    let device = |value| json!({ "name": "d", "attributes": { "driverVersion": value } });
    let explain = |value| explain([slice("n", NVIDIA, [device(value)]), wanting_gpus(1, &[])]).exits(2);
    explain(json!({ "version": 9.0 })).reports("spec.devices[0].attributes.driverVersion").reports("write `9.0.0`");
    explain(json!({ "verison": "9.0.0" })).reports("did you mean `version`?");
    let case = |version| json!({ "id": 1, "expression": "true", "device": { "driver": "a", "attributes": { "v": { "version": version } } } });
    let cases = format!("{}\n{}\n", case("1.0.0"), case("1.0"));
    run(command().args(["eval", "--cases", "-"]), &cases).exits(2).reports("standard input:2");
}

#[test]
fn a_missing_class_or_attribute_gets_its_near_name() {
    let node = slice("n", NVIDIA, gpus(1, "1Gi"));
    explain([node.clone(), wanting([request("gpu", "anny", 1, &[])])]).exits(1).reports("did you mean `any`?");
    let constraints = json!({ "constraints": [{ "matchAttribute": "nvidia.com/type" }] });
    explain([node, with(wanting_gpus(1, &[]), "/spec/devices", constraints)])
        .exits(1)
        .prints("`gpu` needs 1 and has 1 with no type")
        .reports("did you mean `gpu.nvidia.com/type`?");
}

#[test]
fn only_a_pools_latest_generation_counts() {
    let older = with(slice("n", NVIDIA, gpus(8, "1Gi")), "/metadata", json!({ "name": "older" }));
    let newer = with(slice("n", NVIDIA, gpus(7, "1Gi")), "/spec/pool", json!({ "generation": 2 }));
    explain([older, newer, wanting_gpus(8, &[])]).exits(1).prints("need 8, have 7");
}

#[test]
fn an_incomplete_pool_is_skipped_from_1_35_and_an_error_for_all() {
    let part = with(slice("n", NVIDIA, gpus(2, "1Gi")), "/spec/pool", json!({ "resourceSliceCount": 2 }));
    let objects = [part.clone(), wanting_gpus(2, &[])];
    on(objects.clone(), &["explain", "--kubernetes-version", "1.34"]).exits(0).reports("has 1 of its 2 slices");
    explain(objects).exits(1).prints("the scheduler skips a pool of `gpu.nvidia.com` that has 1 of its 2 slices");
    let all = with(wanting_gpus(0, &[]), "/spec/devices/requests/0/exactly", json!({ "allocationMode": "All" }));
    assert_eq!(explained([part, all])["verdict"], "runtime-error");
}

#[test]
fn a_slice_reaches_the_nodes_that_it_selects() {
    let in_rack = json!({ "nodeSelectorTerms": [{ "matchExpressions": [{ "key": "rack", "operator": "In", "values": ["r1"] }] }] });
    let rack =
        with(slice("rack", NVIDIA, gpus(1, "1Gi")), "/spec", json!({ "nodeName": null, "nodeSelector": in_rack }));
    let global = with(slice("global", NVIDIA, gpus(1, "1Gi")), "/spec", json!({ "nodeName": null, "allNodes": true }));
    let nodes = [node("a", json!({ "rack": "r1" })), node("b", json!({ "rack": "r2" })), node("c", json!({}))];
    let answer =
        explained([&nodes[..], &[rack, global, slice("c", NVIDIA, gpus(1, "1Gi")), wanting_gpus(2, &[])]].concat());
    assert_eq!((&answer["fits"][0]["nodes"], &answer["misses"][0]["nodes"]), (&json!(["a", "c"]), &json!(["b"])));
}

#[test]
fn shares_that_other_claims_have_are_taken_off() {
    let shared = with(gpus(1, "80Gi").remove(0), "", json!({ "allowMultipleAllocations": true }));
    let holder = holding("n", json!({ "shareID": "1", "consumedCapacity": { "memory": "50Gi" } }));
    let explain = |amount| {
        let capacity = json!({ "capacity": { "requests": { "memory": amount } } });
        let claim = with(wanting_gpus(1, &[]), "/spec/devices/requests/0/exactly", capacity);
        explain([slice("n", NVIDIA, [shared.clone()]), holder.clone(), claim])
    };
    explain("30Gi").exits(0);
    explain("40Gi").exits(1).prints("memory has 30Gi of 80Gi left, 10Gi short of 40Gi");
}

#[test]
fn a_taint_is_named() {
    let taints = json!({ "taints": [{ "key": "health", "value": "bad", "effect": "NoSchedule" }] });
    explain([slice("n", NVIDIA, [with(gpus(1, "1Gi").remove(0), "", taints)]), wanting_gpus(1, &[])])
        .exits(1)
        .prints("needs 1, 0 free, 1 tainted")
        .prints("the taint `health=bad:NoSchedule` is not tolerated");
}

#[test]
fn names_and_values_cannot_drive_the_terminal() {
    let device = json!({ "name": "d\u{1b}[2J", "attributes": { "type": { "string": "\u{1b}[2J" } } });
    let objects = [
        slice("n\u{1b}[2J", NVIDIA, [device]),
        wanting_gpus(1, &[r#"device.attributes["gpu.nvidia.com"].type == "a""#]),
    ];
    let ran = run(
        command().args(["explain", "-"]).env("CLICOLOR_FORCE", "1"),
        &list(objects.into_iter().chain([class("any", &[])])),
    );
    assert!(!ran.exits(1).prints(r"n\u{1b}[2J").stdout.contains("\u{1b}[2J"));
}

#[test]
fn what_is_not_about_devices_is_pointed_out() {
    let (claim, devices) = (wanting_gpus(1, &[]), slice("n1", NVIDIA, gpus(1, "1Gi")));
    let down = with(node("n1", json!({})), "/status", json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}));
    let fitting = explain([claim.clone(), devices, down]).exits(0);
    fitting.prints("it has no devices yet").reports("not Ready, whatever fits there: `n1`");
    explain([claim.clone()]).exits(1).reports("there is no ResourceSlice").reports("kubectl get deviceclasses,");
    on([claim], &["explain", "--claim", "wnated"]).exits(2).reports("did you mean `wanted`?");
    explain([wanting([json!({"name": "gpu", "deviceClassName": "any"})])]).exits(2).reports("under `exactly:`");
    berth(&["place", "examples/stuck-claim"]).reports("pools are taken as they are declared");

    let without_cluster = run(command().args(["explain", "--live"]).env("KUBECONFIG", "no-such-config"), "");
    assert_eq!(without_cluster.exits(2).stderr.matches("no-such-config").count(), 1);
}
