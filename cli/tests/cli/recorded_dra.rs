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

/// The flags that name the Kubernetes which answered a case.
fn release(case: &Value) -> Vec<String> {
    let gates = case["featureGates"].as_array().into_iter().flatten();
    let gates = gates.map(|gate| format!("--feature-gates={}=true", gate.as_str().unwrap()));
    gates.chain([format!("--kubernetes-version={}", case["kubernetes"].as_str().unwrap_or("1.34"))]).collect()
}

fn by_release(files: &[&str]) -> BTreeMap<Vec<String>, Vec<Value>> {
    let mut batches: BTreeMap<_, Vec<_>> = BTreeMap::new();
    files.iter().flat_map(|file| cases(file)).for_each(|case| batches.entry(release(&case)).or_default().push(case));
    batches
}

#[test]
fn every_selector_gets_kubernetes_verdict() {
    for (flags, cases) in by_release(&["dra-selectors.jsonl", "selectors-1.36.jsonl"]) {
        let question =
            |case: &Value| json!({ "id": case["id"], "expression": case["expression"], "device": case["device"] });
        let questions: String = cases.iter().map(|case| format!("{}\n", question(case))).collect();
        let ran = run(command().args(["eval", "--cases", "-"]).args(flags), &questions).exits(0);

        let answers: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(answers.len(), cases.len());
        let pairs = cases.iter().zip(answers);
        let wrong =
            pairs.filter(|(case, answer)| *answer != json!({ "id": case["id"], "verdict": right_verdict(case) }));
        assert_eq!(
            wrong.map(|(case, answer)| format!("{}: {answer}", case["expression"])).collect::<Vec<_>>(),
            [""; 0]
        );
    }
}

/// The guest library's own tests take all of these cases.
#[test]
fn a_sample_of_the_pods_gets_kubernetes_verdict_and_choices() {
    for case in cases("pods-1.36.jsonl").iter().step_by(20).filter(|case| case.get("upstreamBug").is_none()) {
        let claims =
            case["claims"].as_array().unwrap().iter().map(|name| json!({ "name": name, "resourceClaimName": name }));
        let pod = json!({ "kind": "Pod", "metadata": { "name": "case", "namespace": "ml" }, "spec": { "resourceClaims": Value::from_iter(claims) } });
        let objects = list(case["objects"].as_array().unwrap().iter().cloned().chain([pod]));
        let answer =
            run(command().args(["explain", "-", "--pod", "ml/case", "-o", "json"]).args(release(case)), &objects)
                .json();
        let pod = &answer["pods"][0];
        assert_eq!(pod["verdict"], case["verdict"], "{}", case["id"]);
        let fits = pod["fits"].as_array().unwrap().iter().filter(|_| case["verdict"] == "allocated");
        let chosen = fits.flat_map(|fit| {
            fit["nodes"].as_array().unwrap().iter().map(|it| (it.as_str().unwrap(), fit["chosen"].clone()))
        });
        assert!(case["verdict"] != "allocated" || Value::from_iter(chosen) == case["chosen"], "{}", case["id"]);
    }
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
    for (flags, cases) in by_release(&["dra-allocations.jsonl", "dra-allocations-generated.jsonl"]) {
        let objects = cases.iter().enumerate().flat_map(|(index, case)| isolated(case, &format!("case-{index:04}")));
        let answers = run(command().args(["explain", "-", "-o", "json"]).args(flags), &list(objects)).json();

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
