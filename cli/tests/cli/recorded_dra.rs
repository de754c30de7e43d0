//! The verdicts that a real Kubernetes gave, asked again through the component. Each file takes one run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::dra::{claim, class, list, slice};
use crate::support::{command, root, run};

fn cases(file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(root().join("cli/tests/cases").join(file)).unwrap();
    text.split_terminator('\n').map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Where Kubernetes has a known bug, what its documentation promises.
fn right_verdict(case: &Value) -> &Value {
    case.pointer("/upstreamBug/documented").unwrap_or(&case["verdict"])
}

#[test]
fn every_selector_gets_kubernetes_verdict() {
    let cases = cases("dra-selectors.jsonl");
    let question =
        |case: &Value| json!({ "id": case["id"], "expression": case["expression"], "device": case["device"] });
    let questions: String = cases.iter().map(|case| format!("{}\n", question(case))).collect();
    let ran = run(command().args(["eval", "--cases", "-"]), &questions).exits(0);

    let answers: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.len(), cases.len());
    let pairs = cases.iter().zip(answers);
    let wrong = pairs.filter(|(case, answer)| *answer != json!({ "id": case["id"], "verdict": right_verdict(case) }));
    assert_eq!(wrong.map(|(case, answer)| format!("{}: {answer}", case["expression"])).collect::<Vec<_>>(), [""; 0]);
}

/// A case on a node of its own. Its class selects only that node's devices, so that cases cannot see each other.
fn isolated(case: &Value, name: &str) -> Vec<Value> {
    let mut by_driver: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for mut device in case["devices"].as_array().unwrap().clone() {
        let driver = device.as_object_mut().unwrap().remove("driver").unwrap();
        device["attributes"]["test.example.com/case"] = json!({ "string": name });
        by_driver.entry(driver.as_str().unwrap().into()).or_default().push(device);
    }
    let devices =
        case["claim"].to_string().replace(r#""deviceClassName":"any""#, &format!(r#""deviceClassName":"{name}""#));
    let class = class(name, &[&format!(r#"device.attributes["test.example.com"].case == "{name}""#)]);
    let slices = by_driver.into_iter().map(|(driver, devices)| slice(name, &driver, devices));
    slices.chain([class, claim(name, serde_json::from_str(&devices).unwrap())]).collect()
}

#[test]
fn every_claim_gets_kubernetes_verdict_and_choice() {
    for cases in ["dra-allocations.jsonl", "dra-allocations-generated.jsonl"].map(cases) {
        let objects = cases.iter().enumerate().flat_map(|(index, case)| isolated(case, &format!("case-{index:04}")));
        let answers = run(command().args(["explain", "-", "-o", "json"]), &list(objects)).exits(1).json();

        let answers = answers["claims"].as_array().unwrap();
        assert_eq!(answers.len(), cases.len());
        let agrees = |case: &Value, answer: &Value| {
            let chosen = case.get("chosen").filter(|_| case.get("upstreamBug").is_none());
            answer["verdict"] == *right_verdict(case) && chosen.is_none_or(|it| answer["fits"][0]["chosen"] == *it)
        };
        let wrong = cases.iter().zip(answers).filter(|(case, answer)| !agrees(case, answer));
        assert_eq!(
            wrong.map(|(case, answer)| format!("{}: {}", case["id"], answer["verdict"])).collect::<Vec<_>>(),
            [""; 0]
        );
    }
}
