//! Pods and claims on small clusters, written as Kubernetes' own objects.

mod advice;
mod alone;
mod partitions;
mod pods;
mod recorded;
mod releases;

use serde_json::{Value, json};

use super::*;
use crate::Standard;
use crate::objects::Objects;
use crate::types::Kubernetes;

const DRIVER: &str = "gpu.example.com";

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "kind": kind, "metadata": { "name": name }, "spec": spec })
}

/// `object` with more fields in the mapping at `pointer`.
fn with(mut object: Value, pointer: &str, fields: Value) -> Value {
    object.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// `$A` stands for the driver's attributes.
fn selectors(text: &str) -> Value {
    json!([{ "cel": { "expression": text.replace("$A", &format!(r#"device.attributes["{DRIVER}"]"#)) } }])
}

fn class() -> Value {
    object("DeviceClass", DRIVER, json!({}))
}

/// A node's own pool.
fn slice(node: &str, devices: impl IntoIterator<Item = Value>) -> Value {
    let spec =
        json!({ "driver": DRIVER, "nodeName": node, "pool": { "name": node }, "devices": Value::from_iter(devices) });
    object("ResourceSlice", node, spec)
}

fn gpus(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|index| json!({ "name": format!("gpu-{index}") }))
}

fn request(name: &str, fields: Value) -> Value {
    json!({ "name": name, "exactly": with(json!({ "deviceClassName": DRIVER }), "", fields) })
}

/// A claim with the one request `gpu`.
fn claim(name: &str, fields: Value) -> Value {
    object("ResourceClaim", name, json!({ "devices": { "requests": [request("gpu", fields)] } }))
}

/// A claim that has these devices of a pool.
fn holder(name: &str, pool: &str, devices: &[impl AsRef<str>]) -> Value {
    let results =
        devices.iter().map(|it| json!({ "request": "gpu", "driver": DRIVER, "pool": pool, "device": it.as_ref() }));
    let allocation = json!({ "devices": { "results": Value::from_iter(results) } });
    with(claim(name, json!({})), "", json!({ "status": { "allocation": allocation } }))
}

/// Sets the release of the calls that follow on this thread.
fn release(version: &str, gates: &[(&str, bool)]) {
    let gates = gates.iter().map(|&(name, enabled)| crate::types::Gate { name: name.into(), enabled }).collect();
    crate::context::enter(Kubernetes { version: version.into(), gates });
}

fn objects(all: impl IntoIterator<Item = Value>) -> Objects {
    let mut objects = Objects::default();
    all.into_iter().for_each(|object| objects.add(&object));
    // A host sends equal parts once.
    let mut firsts = std::collections::BTreeMap::new();
    for part in objects.items.iter_mut().flat_map(|item| item.parts.iter_mut().chain(item.devices.iter_mut().flatten()))
    {
        let written = &objects.parts[*part as usize];
        *part = *firsts.entry((&written.parent, &written.name, &written.json)).or_insert(*part);
    }
    objects
}

fn load(all: impl IntoIterator<Item = Value>) -> Fleet {
    Fleet::load(objects(all), &Standard {}).unwrap()
}

/// Explains `target` in a cluster of these objects and the driver's class.
fn explain(cluster: impl IntoIterator<Item = Value>, target: Value) -> Explanation {
    load([target, class()].into_iter().chain(cluster)).explain(0)
}

fn fitting(explanation: &Explanation) -> Vec<u32> {
    explanation.fits.iter().flat_map(|fit| fit.nodes.clone()).collect()
}

fn summaries(explanation: &Explanation) -> Vec<&str> {
    explanation.misses.iter().flat_map(|miss| &miss.reasons).map(|reason| reason.summary.as_str()).collect()
}

/// Those of the nearest miss.
fn details(explanation: &Explanation) -> Vec<&str> {
    explanation.misses[0].reasons.iter().flat_map(|reason| &reason.details).map(|it| it.message.as_str()).collect()
}

fn messages(explanation: &Explanation) -> Vec<&str> {
    explanation.findings.iter().map(|finding| finding.message.as_str()).collect()
}

#[test]
fn a_request_for_capacity_sees_each_size_however_many_there_are() {
    let gpu = |size| json!({ "name": "gpu", "capacity": { "memory": { "value": format!("{size}Gi") } } });
    let cluster = (1..=300).map(|size| slice(&format!("n{size:03}"), [gpu(size)]));
    assert_eq!(
        fitting(&explain(cluster, claim("new", json!({ "capacity": { "requests": { "memory": "299Gi" } } })))),
        [298, 299]
    );
}

#[test]
fn a_device_stays_held_while_its_node_sees_only_an_earlier_generation() {
    release("1.34", &[]);
    let part = |node, generation, device| {
        with(
            slice(node, [json!({ "name": device })]),
            "/spec/pool",
            json!({ "name": "rack", "generation": generation }),
        )
    };
    let cluster = [part("n0", 1, "gpu"), part("n1", 2, "other"), holder("old", "rack", &["gpu"])];
    let explanation = explain(cluster, claim("new", json!({})));
    assert_eq!(fitting(&explanation), [1]);
    assert_eq!(summaries(&explanation), ["request `gpu` needs 1, 0 free, 1 held by claim `old`"]);
}

#[test]
fn a_device_that_no_node_can_use_hides_no_error_on_its_like() {
    let sound = json!({ "name": "sound", "attributes": { "ecc": { "bool": true } } });
    let cluster =
        [object("Node", "n1", json!({})), slice("n0", gpus(1)), slice("n1", [sound].into_iter().chain(gpus(1)))];
    let explanation = explain(cluster, claim("new", json!({ "selectors": selectors("$A.ecc") })));
    assert_eq!(explanation.verdict, Verdict::Allocated);
    let [warning] = messages(&explanation)[..] else { panic!("{:?}", explanation.findings) };
    assert!(warning.contains("raises an error on device `gpu-0` of `n1`"), "{warning}");
}
