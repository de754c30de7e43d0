//! What a claim that does not fit is told.

use super::*;

/// Nodes of four 81559Mi devices, two on each `bus/root`. A claim `old` holds the first few that `held` gives.
fn cluster(held: &[usize]) -> Vec<Value> {
    let gpu = |(at, gpu): (usize, Value)| {
        let attributes = json!({ "bus/root": { "int": at / 2 }, "productName": { "string": "NVIDIA H100" }, "compute": { "version": "9.0.0" } });
        with(gpu, "", json!({ "attributes": attributes, "capacity": { "memory": { "value": "81559Mi" } } }))
    };
    let slices = (0..held.len()).map(|node| slice(&format!("n{node}"), gpus(4).enumerate().map(gpu)));
    let holders = held.iter().enumerate().map(|(node, &count)| {
        holder("old", &format!("n{node}"), &(0..count).map(|at| format!("gpu-{at}")).collect::<Vec<_>>())
    });
    slices.chain(holders).collect()
}

/// Explains a claim with a request for each of `counts`, whose devices must agree on the attribute `same`.
fn counting(cluster: Vec<Value>, counts: &[i64], same: Option<&str>) -> Explanation {
    let requests = counts.iter().enumerate().map(|(at, count)| request(&format!("r{at}"), json!({ "count": count })));
    let constraints = same.map(|name| json!([{ "matchAttribute": name }]));
    let devices = json!({ "requests": Value::from_iter(requests), "constraints": constraints });
    explain(cluster, object("ResourceClaim", "new", json!({ "devices": devices })))
}

#[test]
fn a_claim_larger_than_any_node_blames_no_holder() {
    let one = counting(cluster(&[1, 3]), &[8], None);
    assert_eq!(summaries(&one), ["too few devices for request `r0`: need 8, have 4"]);
    assert_eq!(messages(&one), ["request `r0` needs 8 devices, and no node has more than 4 that match"]);
    let two = counting(cluster(&[1, 3]), &[3, 3], None);
    assert_eq!(summaries(&two), ["too few devices for requests `r0` and `r1` together: need 6, have 4"]);
    assert_eq!(messages(&two), ["the claim needs 6 devices, and no node has more than 4 that match"]);
}

#[test]
fn a_small_node_blames_no_holder_when_another_fits() {
    let mut objects = cluster(&[1, 0]);
    objects[0]["spec"]["devices"].as_array_mut().unwrap().truncate(2);
    assert_eq!(summaries(&counting(objects, &[4], None)), ["too few devices for request `r0`: need 4, have 2"]);
}

#[test]
fn a_constraint_that_free_devices_would_break_blames_no_holder() {
    let explanation = counting(cluster(&[1, 3]), &[3], Some("bus/root"));
    assert_eq!(summaries(&explanation), ["too few devices with the same `bus/root` for request `r0`"]);
    assert_eq!(
        explanation.misses[0].reasons[0].details[0].message,
        "`r0` needs 3 and has 2 with root 0 and 2 with root 1"
    );
    assert!(explanation.findings.is_empty());
}

#[test]
fn holders_are_named_where_freeing_would_help() {
    let explanation = counting(cluster(&[3]), &[2], Some("bus/root"));
    assert_eq!(summaries(&explanation), ["request `r0` needs 2, 1 free, 3 held by claim `old`"]);
    assert!(explanation.findings.is_empty());
}

fn selecting(cluster: Vec<Value>, text: &str) -> Explanation {
    explain(cluster, claim("new", json!({ "selectors": selectors(text) })))
}

#[test]
fn a_selector_that_matches_under_another_class_names_it() {
    let mut objects = cluster(&[0, 0]);
    for device in objects[1]["spec"]["devices"].as_array_mut().unwrap() {
        device["attributes"]["profile"] = json!({ "string": "1g" });
    }
    let class = |name, selector| object("DeviceClass", name, json!({ "selectors": selectors(selector) }));
    objects.extend([class(DRIVER, "!has($A.profile)"), class("mig", "has($A.profile)")]);
    let note =
        "request `gpu` matches no device of the class `gpu.example.com`, but 4 devices match under the class `mig`";
    assert_eq!(messages(&selecting(objects.clone(), "$A.profile == '1g'"))[1..], [note]);
    assert_eq!(messages(&selecting(objects.clone(), "has($A.profile) && $A.profile == '1g'")), [note]);
    assert!(selecting(objects, "has($A.profile) && $A.profile == '2g'").findings.is_empty());
}

/// The first help among the findings, or else in the nearest miss.
fn help(explanation: &Explanation) -> String {
    let details = explanation.misses.iter().flat_map(|miss| &miss.reasons).flat_map(|reason| &reason.details);
    let helps = explanation.findings.iter().map(|it| &it.help).chain(details.map(|it| &it.help));
    helps.flatten().next().unwrap().replace(&format!(r#"device.attributes["{DRIVER}"]"#), "$A")
}

#[test]
fn the_help_for_comparing_a_version_works_when_pasted() {
    for (wrong, right) in [
        ("$A.compute >= 8.0", r#"$A.compute.compareTo(semver("8.0.0")) >= 0"#),
        ("$A.compute > 8.10", r#"$A.compute.compareTo(semver("8.10.0")) > 0"#),
        ("$A.compute >= '8.0.0'", r#"$A.compute.compareTo(semver("8.0.0")) >= 0"#),
        ("$A.compute >= semver('8.0.0')", "$A.compute.compareTo(semver('8.0.0')) >= 0"),
        ("8 < $A.compute", r#"semver("8.0.0").compareTo($A.compute) < 0"#),
        ("$A.compute == '9.0'", r#"$A.compute.compareTo(semver("9.0.0")) == 0"#),
        ("9 == $A.compute", r#"$A.compute.compareTo(semver("9.0.0")) == 0"#),
        ("semver('9.0.0') > 8.0", r#"semver('9.0.0').compareTo(semver("8.0.0")) > 0"#),
    ] {
        assert_eq!(help(&selecting(cluster(&[0]), wrong)), format!("write `{right}`"), "{wrong}");
        assert_eq!(selecting(cluster(&[0]), right).verdict, Verdict::Allocated, "{right}");
    }
}

#[test]
fn a_misspelt_attribute_gets_no_guard() {
    let help = |text| help(&selecting(cluster(&[0]), text));
    assert_eq!(help("$A.productname == ''"), "did you mean `productName`? it has `compute` and `productName`");
    assert!(help("$A.profile == ''").ends_with("put `has($A.profile) &&` in front"));
}

#[test]
fn a_refused_name_gets_the_one_that_the_fleet_has() {
    assert_eq!(help(&counting(cluster(&[0]), &[1], Some("root"))), "did you mean `bus/root`?");
    let class = |name: &str| help(&explain(cluster(&[0]), claim("new", json!({ "deviceClassName": name }))));
    assert_eq!(class("example.com/gpu"), "did you mean `gpu.example.com`?");
    assert_eq!(class("Big GPU"), "there is only `gpu.example.com`");
}

#[test]
fn an_error_is_told_once_whichever_device_raises_it() {
    let explanation = selecting(cluster(&[0, 1, 3]), "quantity('80GB').isInteger()");
    let [miss] = &explanation.misses[..] else { panic!("{:?}", explanation.misses) };
    assert_eq!(miss.nodes, [0, 1, 2]);
    assert_eq!(
        messages(&explanation),
        ["selector 0 of request `gpu` raises an error on device `gpu-0` of `n0`: `80GB` is not a quantity"]
    );
}

#[test]
fn a_part_of_a_value_gets_contains() {
    let right = r#"$A.productName.contains("H100")"#;
    for wrong in ["$A.productName == 'H100'", "'h100' == $A.productName"] {
        assert_eq!(help(&selecting(cluster(&[0]), wrong)), format!("to match a part of it, write `{right}`"));
    }
    assert_eq!(selecting(cluster(&[0]), right).verdict, Verdict::Allocated);
}

#[test]
fn a_request_for_capacity_is_told_when_the_decimal_amount_would_fit() {
    let help = |amount: &str| {
        let claim = claim("new", json!({ "capacity": { "requests": { "memory": amount } } }));
        explain(cluster(&[0]), claim).misses[0].reasons[0].details[0].help.clone()
    };
    assert_eq!(help("80Gi").unwrap(), "`80G` would match: `80Gi` counts in powers of 1024, and `80G` of 1000");
    assert_eq!(help("90Gi"), None);
}
