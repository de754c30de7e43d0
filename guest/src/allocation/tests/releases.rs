//! Releases, gates and fields that Berth does not know. The rules of 1.37 are read from its source, not recorded.

use serde::Deserialize;

use super::*;
use crate::Policy;

fn stored(object: Value) -> Value {
    with(object, "/metadata", json!({ "uid": "1" }))
}

#[test]
fn the_release_is_the_hosts_then_the_kubelets_then_the_newest() {
    let node = |name, version| {
        with(object("Node", name, json!({})), "", json!({ "status": { "nodeInfo": { "kubeletVersion": version } } }))
    };
    let nodes = [node("a", "v1.35.2-gke.1"), node("b", "v1.34.0")];
    assert_eq!([load([]), load(nodes.clone())].map(|fleet| fleet.release.to_string()), ["1.37", "1.35"]);
    release("v1.40.1", &[]);
    let fleet = load(nodes);
    assert_eq!((&*fleet.release.to_string(), &*fleet.findings[0].code), ("1.37", "unknown-release"));
    release("1.36", &[("DRADeviceTaint", true)]);
    assert_eq!(Fleet::load(objects([]), &Standard {}).err().unwrap()[0].code, "unknown-gate");
}

#[test]
fn a_stored_field_shows_its_gate_to_be_on_unless_the_operator_says_otherwise() {
    let large = claim("new", json!({ "capacity": { "requests": { "memory": "1Ti" } } }));
    let verdict = |claim| explain([slice("n", gpus(1))], claim).verdict;
    release("1.34", &[]);
    assert_eq!([verdict(large.clone()), verdict(stored(large.clone()))], [Verdict::Allocated, Verdict::Unallocatable]);
    release("1.36", &[("DRAConsumableCapacity", false)]);
    assert_eq!(verdict(stored(large)), Verdict::Allocated);
}

#[test]
fn an_unknown_field_matters_only_on_a_device_that_the_answer_rests_on() {
    let odd = json!({ "name": "odd", "health": "poor", "attributes": { "speed": { "float": "1.5" } } });
    let cluster = [slice("n", [odd].into_iter().chain(gpus(1)))];
    let verdict = |fields| explain(cluster.clone(), claim("new", fields)).verdict;
    assert_eq!([1, 2].map(|count| verdict(json!({ "count": count }))), [Verdict::Allocated, Verdict::Undetermined]);
    assert_eq!(verdict(json!({ "selectors": selectors("false") })), Verdict::Unallocatable);
    assert_eq!(verdict(json!({ "selectors": selectors("has($A.speed)") })), Verdict::Undetermined);
    assert_eq!(verdict(json!({ "preemptible": true })), Verdict::Undetermined);
    assert_eq!(verdict(json!({ "cuont": 1 })), Verdict::Rejected);
    assert_eq!(explain(cluster.clone(), stored(claim("new", json!({ "counts": 1 })))).verdict, Verdict::Undetermined);

    #[derive(Deserialize)]
    struct Health;
    impl Policy for Health {
        fn judge_slice_field(&self, field: &SliceField) -> FieldEffect {
            match field.path {
                "spec.devices[].health" => FieldEffect::Unusable(format!("its health is {}", field.value)),
                _ => FieldEffect::Unknown,
            }
        }
    }
    let all = [claim("new", json!({ "count": 2 })), class()].into_iter().chain(cluster);
    let explanation = Fleet::load(objects(all), &Health).unwrap().explain(0);
    assert_eq!(
        (explanation.verdict, details(&explanation)),
        (Verdict::Unallocatable, vec![r#"1 device: its health is "poor""#])
    );
}

#[test]
fn a_derived_attribute_hides_the_published_one_from_constraints() {
    let gpu = |name, numa: u32| json!({ "name": name, "attributes": { "numa": { "int": numa } } });
    let verdict = |expression: &str| {
        let derived = json!([{ "name": format!("{DRIVER}/numa"), "expression": expression.replace("$A", &format!("device.attributes['{DRIVER}']")) }]);
        let requests = [request("a", json!({})), request("b", json!({ "derivedAttributes": derived }))];
        let devices = json!({ "requests": requests, "constraints": [{ "matchAttribute": format!("{DRIVER}/numa") }] });
        explain([slice("n", [gpu("x", 0), gpu("y", 1)])], object("ResourceClaim", "new", json!({ "devices": devices })))
            .verdict
    };
    release("1.37", &[("DRADerivedAttributes", true)]);
    let verdicts = ["$A.numa / 2", "$A.numa + 5", "$A.missing"].map(verdict);
    assert_eq!(verdicts, [Verdict::Allocated, Verdict::Unallocatable, Verdict::RuntimeError]);
    release("1.37", &[]);
    assert_eq!(verdict("$A.numa / 2"), Verdict::Unallocatable);
}

#[test]
fn devices_on_one_counter_set_need_a_compatibility_group_in_common() {
    let verdict = |groups: [&[&str]; 3]| {
        let devices = groups.iter().enumerate().map(|(at, groups)| {
            let draw =
                json!({ "counterSet": "gpu", "counters": { "sm": { "value": 1 } }, "compatibilityGroups": groups });
            json!({ "name": format!("d{at}"), "consumesCounters": [draw] })
        });
        let sets = json!({ "sharedCounters": [{ "name": "gpu", "counters": { "sm": { "value": 9 } } }] });
        explain(
            [with(slice("n", devices), "/spec", sets), holder("old", "n", &["d0"])],
            claim("new", json!({ "count": 2 })),
        )
        .verdict
    };
    assert_eq!(verdict([&["a", "b"], &["b"], &["b", "c"]]), Verdict::Allocated);
    assert_eq!(verdict([&["a", "b"], &["b", "c"], &["a", "c"]]), Verdict::Unallocatable);
    assert_eq!(verdict([&[], &[], &["a"]]), Verdict::Unallocatable);
    release("1.37", &[("DRADeviceCompatibilityGroups", false)]);
    assert_eq!(verdict([&["a"], &["a"], &["a"]]), Verdict::Unallocatable);
}

#[test]
fn a_device_takes_its_share_of_the_nodes_own_resources() {
    let node = with(object("Node", "n", json!({})), "", json!({ "status": { "allocatable": { "cpu": 10 } } }));
    let cores = gpus(3).map(|it| {
        with(it, "", json!({ "nodeAllocatableResources": { "cpu": { "mapping": { "deviceMultiplier": 4 } } } }))
    });
    let cluster = [node, slice("n", cores)];
    let verdict = |count| {
        let pod = object("Pod", "new", json!({ "resourceClaims": [{ "name": "a", "resourceClaimName": "a" }] }));
        explain(cluster.iter().cloned().chain([claim("a", json!({ "count": count }))]), pod).verdict
    };
    assert_eq!([2, 3].map(verdict), [Verdict::Allocated, Verdict::Unallocatable]);
}
