//! What keeps a pod off a node besides its devices, and what Berth cannot know.

use super::*;

fn node(name: &str, labels: Value, spec: Value) -> Value {
    let status = json!({ "status": { "allocatable": { "cpu": 8, "memory": "32Gi", "pods": 3 } } });
    with(with(object("Node", name, spec), "/metadata", json!({ "labels": labels })), "", status)
}

fn plain(name: &str) -> Value {
    node(name, json!({}), json!({}))
}

fn container(requests: Value) -> Value {
    json!({ "name": "c", "resources": { "limits": requests } })
}

fn pod(name: &str, spec: Value) -> Value {
    object("Pod", name, with(json!({ "containers": [{ "name": "c" }] }), "", spec))
}

fn running(name: &str, node: &str, cpu: u32) -> Value {
    let pod = pod(name, json!({ "nodeName": node, "containers": [container(json!({ "cpu": cpu }))] }));
    with(pod, "", json!({ "status": { "phase": "Running" } }))
}

fn using(claims: &[&str]) -> Value {
    json!({ "resourceClaims": Value::from_iter(claims.iter().map(|name| json!({ "name": name, "resourceClaimName": name }))) })
}

fn removed(explanation: &Explanation) -> Vec<String> {
    explanation.removals[0].holders.iter().map(|it| format!("{} {}", it.subject.kind, it.subject.name)).collect()
}

#[test]
fn each_group_of_nodes_gets_its_cause_and_the_value_seen() {
    let taint = json!({ "taints": [{ "key": "team", "value": "a", "effect": "NoSchedule" }] });
    let zone = |zone| json!({ "zone": zone });
    let cluster = [
        node("busy", zone("a"), json!({})),
        node("cordoned", zone("a"), json!({ "unschedulable": true })),
        node("tainted", zone("a"), taint),
        node("b1", zone("b"), json!({})),
        node("c1", zone("c"), json!({})),
        running("small", "busy", 1),
        running("large", "busy", 5),
    ];
    let spec = json!({ "nodeSelector": zone("a"), "containers": [container(json!({ "cpu": "4500m" }))] });
    let explanation = explain(cluster, pod("new", spec));
    let expected = [
        "too little `cpu`: the pod requests 4.5",
        "the node is cordoned; all else fits",
        "the node's taint `team=a:NoSchedule` is not tolerated; all else fits",
        "`nodeSelector` wants `zone=a`; all else fits",
    ];
    assert_eq!(summaries(&explanation), expected);
    assert_eq!(details(&explanation), ["2 of 8 is left"]);
    assert_eq!(explanation.misses[3].reasons[0].details[0].message, "`zone` is `b` or `c`");
    assert_eq!(removed(&explanation), ["Pod large"]);
}

#[test]
fn a_closed_node_says_if_opening_it_would_not_help() {
    let cordoned = node("cordoned", json!({}), json!({ "unschedulable": true }));
    let large = pod("new", json!({ "containers": [container(json!({ "cpu": "100" }))] }));
    assert_eq!(summaries(&explain([cordoned], large)), ["the node is cordoned; it also has too little `cpu`"]);
}

#[test]
fn requests_add_up_as_in_the_scheduler() {
    let cpu = |amount: u32| container(json!({ "cpu": amount }));
    let sidecar = |amount| with(cpu(amount), "", json!({ "restartPolicy": "Always" }));
    for (spec, fits) in [
        (json!({ "containers": [cpu(4), cpu(4)], "initContainers": [cpu(8)] }), true),
        (json!({ "containers": [cpu(4), cpu(4)], "overhead": { "cpu": "1m" } }), false),
        (json!({ "containers": [cpu(6)], "initContainers": [sidecar(3)] }), false),
        (json!({ "initContainers": [sidecar(3), cpu(6)] }), false),
        (json!({ "initContainers": [cpu(6), sidecar(3)] }), true),
        (json!({ "containers": [cpu(1)], "resources": { "requests": { "cpu": 9 } } }), false),
    ] {
        assert_eq!(explain([plain("n")], pod("new", spec.clone())).verdict == Verdict::Allocated, fits, "{spec}");
    }
    let full = |phase| {
        [
            plain("n"),
            running("a", "n", 0),
            running("b", "n", 0),
            with(running("c", "n", 0), "/status", json!({ "phase": phase })),
        ]
    };
    assert_eq!(
        summaries(&explain(full("Running"), pod("new", json!({})))),
        ["the node has as many pods as it can run"]
    );
    assert_eq!(explain(full("Succeeded"), pod("new", json!({}))).verdict, Verdict::Allocated);
}

#[test]
fn claims_compete_and_the_fewest_holders_are_named() {
    let mut old = with(running("old", "n", 1), "/spec", using(&["old"]));
    old["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    let cluster = [
        plain("n"),
        slice("n", gpus(5)),
        holder("old", "n", &["gpu-0"]),
        holder("other", "n", &["gpu-1"]),
        claim("a", json!({ "count": 2 })),
        claim("b", json!({ "count": 2 })),
        old,
    ];
    let explanation = explain(cluster, pod("new", using(&["a", "b"])));
    let summary = "too few devices for requests `a/gpu` and `b/gpu` together: need 4, have 3, with 2 more held by claims `old` and `other`";
    assert_eq!(summaries(&explanation), [summary]);
    assert_eq!(removed(&explanation), ["ResourceClaim old", "Pod old"]);
    assert!(explanation.removals[0].holders[1].being_deleted);
}

#[test]
fn an_extended_resource_is_served_by_a_plugin_or_else_by_devices() {
    let plugin = with(plain("plugin"), "/status/allocatable", json!({ "example.com/gpu": 1 }));
    let named = object("DeviceClass", "named", json!({ "extendedResourceName": "example.com/gpu" }));
    let cluster = [plain("dra"), plain("none"), plugin, slice("dra", gpus(2)), slice("plugin", gpus(2)), named];
    let gpus = |count: u32| container(json!({ "example.com/gpu": count }));
    let fits = |spec| fitting(&explain(cluster.clone(), pod("new", spec)));
    assert_eq!(fits(json!({ "containers": [gpus(1)] })), [0, 2]);
    assert_eq!(fits(json!({ "containers": [gpus(2)], "initContainers": [gpus(1)] })), [0]);
    release("1.34", &[("DRAExtendedResource", true)]);
    assert_eq!(fits(json!({ "containers": [gpus(2)], "initContainers": [gpus(1)] })), [0; 0]);
    let with_claim = pod("new", with(using(&["two"]), "", json!({ "containers": [gpus(1)] })));
    let two = claim("two", json!({ "count": 2 }));
    assert_eq!(fitting(&explain(cluster.iter().cloned().chain([two]), with_claim)), [0; 0]);
    release("1.34", &[]);
    assert_eq!(fits(json!({ "containers": [gpus(1)] })), [2]);
}

#[test]
fn what_keeps_a_pod_from_being_scheduled_at_all_is_its_one_reason() {
    let template = json!({ "resourceClaims": [{ "name": "a", "resourceClaimTemplateName": "gone" }] });
    for (spec, code) in [
        (template, "missing-template"),
        (using(&["gone"]), "missing-claim"),
        (json!({ "schedulingGates": [{ "name": "queue" }] }), "scheduling-gated"),
        (with(using(&["a"]), "", json!({ "nodeName": "n" })), "bypasses-scheduler"),
    ] {
        let explanation = explain([plain("n"), slice("n", gpus(1)), claim("a", json!({}))], pod("new", spec));
        assert_eq!((explanation.verdict, &*explanation.findings[0].code), (Verdict::Unallocatable, code));
    }
    assert_eq!(fitting(&explain([plain("a"), plain("b")], pod("new", json!({ "nodeName": "b" })))), [1]);
}

#[test]
fn what_is_not_modelled_is_undetermined_only_where_all_else_fits() {
    let term = json!([{ "topologyKey": "host", "labelSelector": { "matchLabels": { "app": "a" } } }]);
    let against =
        json!({ "affinity": { "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": term } } });
    for spec in [
        against.clone(),
        json!({ "topologySpreadConstraints": [{ "whenUnsatisfiable": "DoNotSchedule" }] }),
        json!({ "volumes": [{ "name": "v", "persistentVolumeClaim": true }] }),
        json!({ "containers": [{ "name": "c", "ports": [{ "hostPort": 80 }] }] }),
        json!({ "fieldOfTheFuture": true }),
    ] {
        assert_eq!(explain([plain("n")], pod("new", spec.clone())).verdict, Verdict::Undetermined, "{spec}");
        let barred = with(spec, "", json!({ "nodeSelector": { "a": "b" } }));
        assert_eq!(explain([plain("n")], pod("new", barred)).verdict, Verdict::Unallocatable);
    }
    let cluster = [node("n", json!({ "host": "n" }), json!({})), with(running("other", "n", 1), "/spec", against)];
    let labelled = |app| with(pod("new", json!({})), "/metadata", json!({ "labels": { "app": app } }));
    assert_eq!(explain(cluster.clone(), labelled("a")).verdict, Verdict::Undetermined);
    assert_eq!(explain(cluster, labelled("b")).verdict, Verdict::Allocated);

    let urgent = pod("new", json!({ "priority": 10, "containers": [container(json!({ "cpu": 4 }))] }));
    assert_eq!(explain([plain("n"), running("low", "n", 6)], urgent).verdict, Verdict::Undetermined);
    let reserved = with(holder("old", "n", &["gpu-0"]), "/status", json!({ "reservedFor": [{ "name": "absent" }] }));
    let cluster = [plain("n"), with(reserved, "/metadata", json!({ "uid": "1" }))];
    let small = pod("new", json!({ "containers": [container(json!({ "cpu": 1 }))] }));
    assert_eq!(explain(cluster, small).verdict, Verdict::Undetermined);
    let misspelt = explain([plain("n")], pod("new", json!({ "nodeSelecter": {} })));
    assert!(misspelt.malformed && misspelt.findings[0].help.as_deref() == Some("did you mean `nodeSelector`?"));
}

#[test]
fn a_pod_that_is_taken_leaves_less_for_the_next() {
    let fleet = load([class(), plain("n"), slice("n", gpus(3))]);
    let (spec, devices) = (
        json!({ "containers": [container(json!({ "cpu": 1 }))] }),
        json!({ "requests": [request("gpu", json!({ "count": 2 }))] }),
    );
    let matcher = Matcher::for_template(&fleet, "default", &spec, &[("gpu", &devices)]).unwrap();
    let mut usage = fleet.usage.clone();
    let grant = matcher.fit(&usage, 0).unwrap();
    usage.take(&grant);
    assert!(matcher.fit(&usage, 0).is_none() && !usage.is_untouched(&fleet, 0, 0));
    assert_eq!(matcher.why_not(&usage, 0)[0].summary, "request `gpu` needs 2, 1 free, 2 held");
    let added = usage.add_node(&fleet, 0);
    assert_eq!(matcher.fit(&usage, added).unwrap().devices().collect::<Vec<_>>(), [0, 1]);
    usage.give_back(&grant);
    assert!(matcher.fit(&usage, 0).is_some() && usage.is_untouched(&fleet, 0, 0));
}
