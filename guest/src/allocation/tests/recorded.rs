//! The answers of Kubernetes 1.36's own allocator for whole pods.

use super::*;

/// The choices on each node where the pod fits, or else the verdict.
fn answer(case: &Value) -> Value {
    let gates: Vec<_> =
        case["featureGates"].as_array().unwrap().iter().map(|gate| (gate.as_str().unwrap(), true)).collect();
    release(case["kubernetes"].as_str().unwrap(), &gates);
    let claims =
        case["claims"].as_array().unwrap().iter().map(|name| json!({ "name": name, "resourceClaimName": name }));
    let pod = object("Pod", "case", json!({ "resourceClaims": Value::from_iter(claims) }));
    let pod = with(pod, "/metadata", json!({ "namespace": "ml" }));
    let fleet = load([pod].into_iter().chain(case["objects"].as_array().unwrap().iter().cloned()));
    let explanation = fleet.explain(0);
    let on_nodes = explanation.fits.iter().flat_map(|fit| {
        let choices = fit.choices.iter().map(|it| {
            (format!("{}/{}", it.claim, it.request), json!({ "subrequest": it.subrequest, "count": it.count }))
        });
        let choices = Value::from_iter(choices);
        fit.nodes.iter().map(|&node| (fleet.nodes[node as usize].name.clone(), choices.clone())).collect::<Vec<_>>()
    });
    match explanation.verdict {
        Verdict::Allocated => Value::from_iter(on_nodes),
        Verdict::Unallocatable => json!("unallocatable"),
        Verdict::RuntimeError => json!("runtime-error"),
        Verdict::Rejected => json!("rejected"),
        other => json!(format!("{other:?}")),
    }
}

#[test]
fn every_pod_gets_the_allocators_verdict_nodes_and_choices() {
    let text =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/tests/cases/pods-1.36.jsonl")).unwrap();
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 900);
    let wrong = cases.iter().filter_map(|case| {
        // Where the release has a bug, what the API promises.
        let (record, verdict) =
            case.get("upstreamBug").map_or((case, &case["verdict"]), |bug| (bug, &bug["documented"]));
        let (right, got) = (if verdict == "allocated" { &record["chosen"] } else { verdict }, answer(case));
        (got != *right).then(|| format!("{}: {got}, not {right}", case["id"]))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}
