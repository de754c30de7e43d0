//! A policy may answer anything that the WIT can spell, and the host's checks have to cope with all of it.

use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};

use berth_checks::Decision;
use berth_engine::capacity::CapacityInput;
use berth_engine::features::FeaturesInput;
use berth_engine::placement::PlacementInput;
use berth_engine::survey::DriftInput;
use berth_engine::topology::LayoutInput;
use berth_engine::{Discover, Evaluate, Explain};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::root;

/// `guarded-fields.txt` lists each field in which some damage is refused, so a check that is lost shows here.
#[test]
fn no_damage_to_an_answer_makes_a_host_panic_and_each_guarded_field_is_checked() {
    let guarded = [
        try_damages::<CapacityInput>(),
        try_damages::<Discover>(),
        try_damages::<DriftInput>(),
        try_damages::<Evaluate>(),
        try_damages::<Explain>(),
        try_damages::<FeaturesInput>(),
        try_damages::<LayoutInput>(),
        try_damages::<PlacementInput>(),
    ];
    let found = String::from_iter(guarded.into_iter().flatten());
    let listed = std::fs::read_to_string(root().join("cli/tests/cases/guarded-fields.txt")).unwrap();
    assert!(found == listed, "the guarded fields are now:\n{found}");
}

/// A line for each field in which a damage is refused.
fn try_damages<D: Decision>() -> BTreeSet<String> {
    let (question, sound) = recorded(D::NAME);
    let (question, answer) = (D::deserialize(&question).unwrap(), D::Answer::deserialize(&sound).unwrap());
    assert_eq!(question.check(&answer), []);
    let mut guarded = BTreeSet::new();
    for (pointer, replacement) in damages(&sound, "") {
        let mut damaged = sound.clone();
        *damaged.pointer_mut(&pointer).unwrap() = replacement.clone();
        let Ok(damaged) = D::Answer::deserialize(&damaged) else { continue };
        let judge = || {
            let passes = question.check(&damaged).is_empty();
            passes.then(|| (question.changes(&answer, &damaged), question.changes(&damaged, &answer)))
        };
        match catch_unwind(AssertUnwindSafe(judge)) {
            Ok(Some(_)) => {}
            Ok(None) => {
                let steps = pointer.split('/').map(|step| if step.parse::<usize>().is_ok() { "*" } else { step });
                guarded.insert(format!("{} {}\n", D::NAME, Vec::from_iter(steps).join("/")).replace(" \n", " /\n"));
            }
            Err(_) => panic!("{}: with {replacement} at {pointer}", D::NAME),
        }
    }
    guarded
}

/// Each place within `value`, with each thing that could wrongly stand there.
fn damages(value: &Value, pointer: &str) -> Vec<(String, Value)> {
    let (mut wrong, mut parts) = (vec![Value::Null], Vec::new());
    match value {
        Value::Null => wrong = vec![json!(0), json!(""), json!([])],
        Value::Bool(flag) => wrong.push(json!(!flag)),
        Value::Number(number) => wrong.extend([0, number.as_u64().unwrap_or(0) + 1, u32::MAX.into()].map(Value::from)),
        Value::String(text) => wrong.extend(["", " ", "é\n[1-9]", &format!("{text} {text}")].map(Value::from)),
        Value::Array(items) => {
            let reversed: Vec<_> = items.iter().rev().collect();
            wrong.extend([json!([]), json!(items.get(1..)), json!([&items[..], items].concat()), json!(reversed)]);
            parts.extend(items.iter().enumerate().map(|(index, item)| (index.to_string(), item)));
        }
        Value::Object(fields) => parts.extend(fields.iter().map(|(name, field)| (name.clone(), field))),
    }
    let within = parts.into_iter().flat_map(|(step, part)| damages(part, &format!("{pointer}/{step}")));
    wrong.into_iter().map(|replacement| (pointer.into(), replacement)).chain(within).collect()
}

/// The question and the answer of this kind in the frozen journal.
fn recorded(kind: &str) -> (Value, Value) {
    let text = std::fs::read_to_string(root().join("cli/tests/frozen/journal-2/000001/decisions.journal")).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let parts: HashMap<_, _> = lines.iter().map(|line| (&line["part"]["digest"], &line["part"]["value"])).collect();
    let whole = |stored: &Value| stored.get("value").unwrap_or_else(|| parts[&stored["part"]]).clone();
    let decision = lines.iter().map(|line| &line["decision"]).find(|decision| decision["kind"] == kind).unwrap();
    let fields = decision["input"].as_object().unwrap().iter().map(|(name, stored)| (name.clone(), whole(stored)));
    (Value::Object(fields.collect()), whole(&decision["outcome"]["answer"]))
}
