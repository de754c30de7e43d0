//! One node selector against one class, and the claim that comes of it.

use super::*;
use crate::dra::{Config, Constraint, OpaqueConfig, Subrequest};

fn on_one_node(devices: &[ClassDevice], deployment: Deployment) -> Answer {
    fleet(&[("pool", 1, devices)]).answer(&[deployment])
}

fn selector(deployment: &mut Deployment) -> &mut DeviceClaim {
    deployment.engines[0].members[0].node_selector.as_mut().unwrap()
}

fn classes(claim: &DeviceClaim) -> Vec<(&str, &str)> {
    let each = claim.requests.iter().flat_map(|request| {
        let subrequests = request.first_available.iter().map(|it| (&it.name, &it.demand));
        request.exactly.iter().map(|demand| (&request.name, demand)).chain(subrequests)
    });
    each.map(|(name, demand)| (name.as_str(), demand.device_class_name.as_str())).collect()
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

fn same(attribute: &str, requests: &[&str]) -> Constraint {
    Constraint { requests: names(requests), match_attribute: Some(attribute.into()), distinct_attribute: None }
}

#[test]
fn each_pool_that_does_not_fit_has_its_own_reason() {
    let fleet =
        fleet(&[("l4", 1, &[gpus(8, L4)]), ("half", 1, &[gpus(4, H100), nics(8)]), ("eth", 1, &[gpus(8, H100)])]);
    let answer =
        fleet.answer(&[deployment("big", 1, &[request("gpu", 8, &at_least("70Gi")), request("nic", 8, ANY_NIC)])]);
    assert!(answer.pools(0).is_empty());
    says(&answer.miss(0, "l4").reason(), "memory is 23034Mi");
    assert_eq!(answer.miss(0, "half").reason(), "a node has 4 of 8 devices for `gpu`");
    assert!(answer.miss(0, "eth").reason().starts_with("no device for `nic`"));
}

#[test]
fn a_near_miss_is_shown_and_never_rounded_away() {
    let answer =
        |has, wants| on_one_node(&[gpus(1, has)], deployment("one", 1, &[request("gpu", 1, &at_least(wants))]));
    says(&answer(H100, "80Gi").miss(0, "pool").reason(), "361Mi short");
    says(&answer("143771Mi", "141Gi").miss(0, "pool").reason(), "613Mi short");
    assert_eq!(answer(H100, "80G").pools(0), ["pool"]);
    assert_eq!(answer("81920Mi", "80Gi").pools(0), ["pool"]);
}

#[test]
fn an_assignment_is_found_where_first_fit_fails() {
    let requests = [request("any", 1, ANY_GPU), request("big", 1, &at_least("70Gi"))];
    assert_eq!(
        on_one_node(&[gpus(1, H100), gpus(1, L4).named("l4")], deployment("both", 1, &requests)).pools(0),
        ["pool"]
    );
}

#[test]
fn requests_never_share_a_device() {
    let requests = [request("a", 16, ANY_GPU), request("b", 16, ANY_GPU)];
    says(&on_one_node(&[gpus(31, L4)], deployment("both", 1, &requests)).miss(0, "pool").reason(), "need 32, have 31");
}

#[test]
fn only_claimed_devices_count_towards_a_claims_limit() {
    let node = [gpus(64, L4), nics(64)];
    assert_eq!(on_one_node(&node, wanting("many", 1, 33)).miss(0, "pool").code, "too-many-devices");
    let requests = [request("gpu", 32, ANY_GPU), request("nic", 64, ANY_NIC)];
    assert_eq!(on_one_node(&node, deployment("many", 1, &requests)).pools(0), ["pool"]);
}

#[test]
fn an_error_refuses_the_pool_only_on_a_device_of_the_claimed_class() {
    const PROFILE: &str = r#"device.attributes["gpu.nvidia.com"].profile"#;
    let slice = gpus(1, "10Gi").named("mig").with("profile", "1g.10gb");
    let wants =
        |guard: &str| deployment("small", 1, &[request("gpu", 1, &format!(r#"{guard}{PROFILE} == "1g.10gb""#))]);

    let answer = on_one_node(&[gpus(1, H100), slice.clone()], wants(""));
    let miss = answer.miss(0, "pool");
    assert_eq!(miss.code, "selector-error");
    says(&miss.reason(), "`selectors[0]` of `gpu` raises an error on the device `gpu`");
    says(&miss.reason(), "profile");
    says(miss.help.as_ref().unwrap(), &format!("has({PROFILE})"));
    assert_eq!(on_one_node(&[gpus(1, H100), slice.clone()], wants(&format!("has({PROFILE}) && "))).pools(0), ["pool"]);

    let answer =
        on_one_node(&[gpus(1, H100), ClassDevice { device_class_name: "mig.nvidia.com".into(), ..slice }], wants(""));
    assert_eq!(classes(answer.claim()), [("gpu", "mig.nvidia.com")]);
    says(&answer.plan.outcomes[0].claims[0].remarks[0], "the device `gpu`, on which a selector raises an error");
}

#[test]
fn a_request_draws_on_one_device_class() {
    let other = ClassDevice { device_class_name: "other".into(), ..gpus(4, L4).named("more") };
    says(&on_one_node(&[gpus(4, L4), other], wanting("all", 1, 8)).miss(0, "pool").reason(), "of one device class");
}

#[test]
fn a_dra_device_is_claimed_before_a_synthetic_one_is_counted() {
    let paper = ClassDevice { claim: ClaimKind::Synthetic, ..gpus(1, H100).named("paper") };
    let requests = [request("any", 1, ANY_GPU), request("big", 1, &at_least("70Gi"))];
    let answer =
        on_one_node(&[paper.clone(), gpus(1, H100), gpus(1, L4).named("l4")], deployment("both", 1, &requests));
    assert_eq!(classes(answer.claim()), [("any", GPU), ("big", GPU)]);
    assert_eq!(on_one_node(&[paper], wanting("none", 1, 1)).miss(0, "pool").code, "nothing-claimed");
}

#[test]
fn synthetic_names_leave_constraints_and_configs_and_an_emptied_one_goes() {
    let mut wants = deployment("wired", 1, &[request("gpu", 2, ANY_GPU), request("nic", 2, ANY_NIC)]);
    let opaque = Some(OpaqueConfig { driver: GPU.into(), parameters: "{}".into() });
    let lists: [&[&str]; 3] = [&["gpu", "nic"], &["nic"], &[]];
    selector(&mut wants).constraints = lists.map(|requests| same("example.com/root", requests)).into();
    selector(&mut wants).config =
        lists.map(|requests| Config { requests: names(requests), opaque: opaque.clone() }).into();
    let answer = on_one_node(&[gpus(8, H100), nics(8)], wants);
    assert_eq!(classes(answer.claim()), [("gpu", GPU)]);
    assert_eq!(answer.claim().constraints, [same("example.com/root", &["gpu"]), same("example.com/root", &[])]);
    assert_eq!(Vec::from_iter(answer.claim().config.iter().map(|it| it.requests.len())), [1, 0]);
    assert_eq!(answer.plan.findings[0].code, "unchecked-constraint");
    assert_eq!(answer.plan.findings[0].path, "spec.nodeSelector.constraints[0].matchAttribute");
}

#[test]
fn a_constraint_on_a_declared_attribute_is_enforced() {
    let node = [gpus(4, H100).with("numa", "0"), gpus(4, H100).named("far").with("numa", "1")];
    let answer = |count| {
        let mut wants = wanting("near", 1, count);
        selector(&mut wants).constraints.push(same("gpu.nvidia.com/numa", &[]));
        on_one_node(&node, wants)
    };
    assert_eq!((answer(4).pools(0).len(), answer(4).plan.findings.len()), (1, 0));
    says(&answer(5).miss(0, "pool").reason(), r#"one `gpu.nvidia.com/numa` (`gpu` has "0" and `far` has "1")"#);
}

#[test]
fn alternatives_all_pass_into_the_claim() {
    let alternative = |name: &str, count, cel: &str| Subrequest { name: name.into(), demand: demand(count, cel) };
    let first_available = vec![alternative("one", 1, &at_least("70Gi")), alternative("four", 4, ANY_GPU)];
    let wants = deployment("either", 3, &[Request { name: "gpu".into(), exactly: None, first_available }]);
    let answer = on_one_node(&[gpus(8, L4)], wants);
    assert_eq!(classes(answer.claim()), [("one", GPU), ("four", GPU)]);
    assert_eq!(answer.plan.outcomes[0].claims[0].served[0].subrequest.as_deref(), Some("four"));
    assert_eq!(answer.pools(0).len(), 2);
}

#[test]
fn a_request_for_all_needs_a_node_that_nobody_uses() {
    let mut all = wanting("all", 2, 0);
    selector(&mut all).requests[0].exactly.as_mut().unwrap().allocation_mode = "All".into();
    let mut site = live::Site::new(&[("pool", 2)]);
    site.run("other", "pool-0", 1);
    assert_eq!(site.answer(&[all.clone()]).pools(0), ["pool"]);
    let first = Deployment { priority: 1, ..wanting("first", 1, 1) };
    assert_eq!(site.input.answer(&[all, first]).pools(0), ["pool"]);
}

#[test]
fn a_request_gets_a_partition_only_if_it_asks_for_one() {
    const NAMED: &str = r#"device.attributes["gpu.nvidia.com"].productName == "H100""#;
    let [whole, slices] = [(8, "gpu"), (56, "mig")]
        .map(|(count, kind)| gpus(count, H100).named(kind).with("type", kind).with("productName", "H100"));
    let separate = ClassDevice { device_class_name: "mig.nvidia.com".into(), ..slices.clone() };
    let pools = fleet(&[("h100", 1, std::slice::from_ref(&whole)), ("mig", 1, &[separate])]);
    let mut wants = deployment("eight", 2, &[request("gpu", 8, NAMED)]);
    let answer = pools.answer(&[wants.clone()]);
    assert_eq!((answer.pools(0), &*answer.miss(0, "mig").code), (vec!["h100".into()], "only-partitions"));

    let answer = on_one_node(&[whole, slices], wants.clone());
    let guard = answer.claim().requests[0].exactly.as_ref().unwrap().selectors[1].cel.as_deref();
    assert_eq!(
        (answer.pools(0).len(), guard),
        (1, Some(r#"device.attributes["gpu.nvidia.com"].?type.orValue("") != "mig""#))
    );

    selector(&mut wants).requests[0].exactly.as_mut().unwrap().device_class_name = "mig.nvidia.com".into();
    assert_eq!(pools.answer(&[wants]).pools(0), ["mig", "mig"]);
}

#[test]
fn a_share_counts_as_a_share_and_a_request_for_none_gets_the_whole_device() {
    let range = crate::dra::RequestRange { min: Some("10Gi".into()), max: None, step: None };
    let policy =
        crate::dra::RequestPolicy { default: Some("10Gi".into()), valid_values: Vec::new(), valid_range: Some(range) };
    let mut shared = gpus(1, "80Gi");
    shared.properties[0].value =
        PropertyValue::Capacity(Capacity { value: "80Gi".into(), request_policy: Some(policy) });
    let memory = |amount: &str| vec![crate::types::Entry { key: "memory".into(), value: amount.into() }];
    let mut wants = wanting("shares", 9, 1);
    let answer = on_one_node(&[shared.clone()], wants.clone());
    assert_eq!(
        (answer.pools(0).len(), &answer.claim().requests[0].exactly.as_ref().unwrap().capacity),
        (1, &memory("80Gi"))
    );
    selector(&mut wants).requests[0].exactly.as_mut().unwrap().capacity = memory("20Gi");
    assert_eq!(on_one_node(&[shared], wants).pools(0).len(), 4);
}

#[test]
fn a_bad_object_is_reported_and_blocks_no_other() {
    let fleet = fleet(&[("good", 1, &[gpus(8, L4)]), ("bad", 1, &[gpus(8, "80GB")])]);
    let answer =
        fleet.answer(&[deployment("typo", 1, &[request("gpu", 1, "device.drivr == 'a'")]), wanting("fine", 1, 1)]);
    let paths: Vec<_> = answer.plan.findings.iter().map(|it| (it.subject.name.as_str(), it.path.as_str())).collect();
    assert_eq!(
        paths,
        [("bad", "spec.devices[0].capacity.memory.value"), ("typo", "spec.nodeSelector.devices[0].selectors[0].cel")]
    );
    assert_eq!((answer.pools(0).len(), answer.pools(1)), (0, vec!["good".into()]));
}
