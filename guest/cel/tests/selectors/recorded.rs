//! Verdicts that were recorded from Kubernetes.

use std::path::{Path, PathBuf};

use berth_cel::{Device, Environment, Explanation, Selector};
use serde_json::Value;

use crate::support::{device, verdict_in, with_large_stack};

#[test]
fn the_written_cases_get_kubernetes_verdict() {
    check_file(kept("dra-selectors.jsonl"));
}

#[test]
fn the_generated_cases_get_kubernetes_verdict() {
    check_file(kept("generated-selectors.jsonl"));
}

#[test]
fn the_cases_of_1_36_get_its_verdict() {
    check_file(kept("selectors-1.36.jsonl"));
}

#[test]
fn the_cases_of_1_36_get_the_verdict_that_the_source_of_1_37_implies() {
    for line in std::fs::read_to_string(kept("selectors-1.36.jsonl")).unwrap().lines() {
        let mut case: Value = serde_json::from_str(line).unwrap();
        case["kubernetes"] = "1.37".into();
        case["verdict"] = case.get("expectedIn137").unwrap_or(&case["verdict"]).clone();
        assert_eq!(disagreement(&case), None);
    }
}

#[test]
fn a_sum_overwrites_a_big_decimal_until_1_37() {
    let (big, one) = (r#"quantity("1.5Gi")"#, r#"quantity("1Gi")"#);
    for (expression, in_1_36) in [
        (format!("cel.bind(q, {big}, q.sub({one}).isLessThan(q))"), "no-match"),
        (format!("[{big}].all(q, q.add(1).add(1).isGreaterThan(q))"), "no-match"),
        (format!("cel.bind(q, {one}, q.add({big}).isGreaterThan(q))"), "match"),
        (format!(r#"[1, 2].all(i, cel.bind(q, {big}, q.add({one}).isLessThan(quantity("3Gi"))))"#), "match"),
    ] {
        for (release, verdict) in [("1.36", in_1_36), ("1.37", "match")] {
            let device = serde_json::json!({"driver": "d.example.com", "attributes": {}, "capacity": {}});
            let case = serde_json::json!({"kubernetes": release, "expression": expression, "device": device, "verdict": verdict});
            assert_eq!(disagreement(&case), None);
        }
    }
}

#[test]
#[ignore = "checks the file of recorded cases that SELECTOR_CASES names"]
fn a_fresh_batch_gets_kubernetes_verdict() {
    check_file(std::env::var_os("SELECTOR_CASES").expect("set SELECTOR_CASES").into());
}

fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cli/tests/cases").join(name)
}

fn check_file(path: PathBuf) {
    with_large_stack(move || {
        let text = std::fs::read_to_string(path).unwrap();
        let wrong: Vec<_> =
            text.lines().filter_map(|line| disagreement(&serde_json::from_str(line).unwrap())).collect();
        let total = text.lines().count();
        println!("{} of {total} agree", total - wrong.len());
        assert!(total > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
    });
}

fn environment(case: &Value) -> Environment {
    let minor = case["kubernetes"].as_str().map_or(34, |release| release[2..].parse().unwrap());
    let has = |gate: &str| case["featureGates"].as_array().is_some_and(|gates| gates.contains(&gate.into()));
    let consumable_capacity = minor >= 36 || has("DRAConsumableCapacity");
    Environment { minor, consumable_capacity, list_attributes: has("DRAListTypeAttributes") }
}

fn disagreement(case: &Value) -> Option<String> {
    let (expression, device) = (case["expression"].as_str().unwrap(), device(&case["device"]));
    let wanted = case["upstreamBug"].get("documented").unwrap_or(&case["verdict"]);
    let environment = environment(case);
    let ours = verdict_in(environment, expression, &device);
    let why = Selector::new(expression, environment).map(|selector| check_promises(&selector, &device));
    (wanted != ours).then(|| format!("{}: {wanted}, not {ours}: {expression:.700}\n    {why:?}", case["id"]))
}

/// The explanation agrees with the verdict and points into the text, and nothing outside `reads` matters.
fn check_promises(selector: &Selector, device: &Device) -> Explanation {
    let (source, explanation) = (selector.source(), selector.explain(device));
    let (explained, span) = match &explanation {
        Explanation::Match => (Some(true), Some(0..0)),
        Explanation::Miss(miss) => (Some(false), Some(miss.span.clone())),
        Explanation::Error(error) => (None, error.span.clone()),
    };
    assert_eq!(selector.matches(device).ok(), explained, "{source}");
    assert!(span.and_then(|span| source.get(span)).is_some(), "{source}");
    if !selector.reads().anything {
        let properties = selector.reads().keys.iter().filter_map(|key| device.get(key).cloned()).collect();
        assert_eq!(selector.matches(&Device { properties, ..device.clone() }).ok(), explained, "{source}");
    }
    explanation
}
