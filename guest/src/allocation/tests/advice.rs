//! What a claim that does not fit is told.

use super::*;
use crate::dra::Constraint;

/// Nodes of four 81559Mi devices, two on each `bus/root`. The claim `old` holds the first few that `held` gives.
fn cluster(held: &[usize]) -> Inventory {
    let mut inventory = inventory(&vec!["81559Mi".into(); held.len()]);
    let property = |name: &str, value| Property { name: name.into(), value };
    inventory.properties.truncate(1);
    inventory.properties.extend([0, 1].map(|root| property("bus/root", PropertyValue::Int(root))));
    inventory.properties.push(property("productName", PropertyValue::String("NVIDIA H100".into())));
    inventory.properties.push(property("compute", PropertyValue::Version("9.0.0".into())));
    let mut devices = Vec::new();
    for (slice, &held) in inventory.slices.iter_mut().zip(held) {
        let model = slice.devices.remove(0);
        let gpu =
            |at: u32| Device { name: format!("gpu-{at}"), properties: vec![0, 1 + at / 2, 3, 4], ..model.clone() };
        slice.devices = (0..4).map(gpu).collect();
        devices.extend(slice.devices[..held].iter().map(|device| HeldDevice {
            request: "gpu".into(),
            driver: DRIVER.into(),
            pool: slice.pool.clone(),
            device: device.name.clone(),
            admin_access: false,
            share: None,
        }));
    }
    Inventory { holders: vec![Holder { subject: Subject::new("ResourceClaim", "old"), devices }], ..inventory }
}

/// Explains a claim with a request for each of `counts`, whose devices must agree on the attribute `same`.
fn counting(inventory: Inventory, counts: &[i64], same: Option<&str>) -> Explanation {
    let request = |(at, &count): (usize, &i64)| Request {
        name: format!("r{at}"),
        exactly: Some(Demand { count, ..any_device() }),
        first_available: Vec::new(),
    };
    let constraint =
        |name: &str| Constraint { requests: Vec::new(), match_attribute: Some(name.into()), distinct_attribute: None };
    let devices = DeviceClaim {
        requests: counts.iter().enumerate().map(request).collect(),
        constraints: same.into_iter().map(constraint).collect(),
        config: Vec::new(),
    };
    let subject = Subject::new("ResourceClaim", "new");
    Fleet::load(inventory).unwrap().explain(&Claim { subject, path: "spec.devices".into(), devices, holder: None })
}

fn summaries(explanation: &Explanation) -> Vec<&str> {
    explanation.misses.iter().flat_map(|miss| &miss.reasons).map(|reason| reason.summary.as_str()).collect()
}

fn messages(explanation: &Explanation) -> Vec<&str> {
    explanation.findings.iter().map(|finding| finding.message.as_str()).collect()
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
    let mut inventory = cluster(&[1, 0]);
    inventory.slices[0].devices.truncate(2);
    assert_eq!(summaries(&counting(inventory, &[4], None)), ["too few devices for request `r0`: need 4, have 2"]);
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

/// `$A` stands for the driver's attributes.
fn selectors(text: &str) -> Vec<Selector> {
    vec![Selector { cel: Some(text.replace("$A", &format!(r#"device.attributes["{DRIVER}"]"#))) }]
}

fn selecting(inventory: Inventory, text: &str) -> Explanation {
    explain(inventory, Demand { selectors: selectors(text), ..any_device() })
}

#[test]
fn a_selector_that_matches_under_another_class_names_it() {
    let mut inventory = cluster(&[0, 0]);
    inventory.properties.push(Property { name: "profile".into(), value: PropertyValue::String("1g".into()) });
    inventory.slices[1].devices.iter_mut().for_each(|device| device.properties.push(5));
    inventory.classes[0].selectors = selectors("!has($A.profile)");
    inventory.classes.push(DeviceClass { name: "mig".into(), selectors: selectors("has($A.profile)") });
    let note =
        "request `gpu` matches no device of the class `gpu.example.com`, but 4 devices match under the class `mig`";
    assert_eq!(messages(&selecting(inventory.clone(), "$A.profile == '1g'"))[1..], [note]);
    assert_eq!(messages(&selecting(inventory.clone(), "has($A.profile) && $A.profile == '1g'")), [note]);
    assert!(selecting(inventory, "has($A.profile) && $A.profile == '2g'").findings.is_empty());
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
    let class = |name: &str| help(&explain(cluster(&[0]), Demand { device_class_name: name.into(), ..any_device() }));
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
        let capacity = vec![Entry { key: "memory".into(), value: amount.into() }];
        explain(cluster(&[0]), Demand { capacity, ..any_device() }).misses[0].reasons[0].details[0].help.clone()
    };
    assert_eq!(help("80Gi").unwrap(), "`80G` would match: `80Gi` counts in powers of 1024, and `80G` of 1000");
    assert_eq!(help("90Gi"), None);
}
