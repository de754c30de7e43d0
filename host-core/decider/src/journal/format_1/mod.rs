//! Decisions of format 1, which are in the terms of `berth:policy@0.1.0`, rewritten in today's.

mod devices;
mod placement;

use serde_json::{Value, json};

/// Rewrites a question and its answer in place. The answer is null where there was none.
pub fn upgrade(kind: &str, question: &mut Value, answer: &mut Value) {
    match kind {
        "features" => features(question, answer),
        "layout" => layout(question, answer),
        "placement" => placement::upgrade(question, answer),
        "explanation" => devices::explanation(question, answer),
        "evaluation" => devices::evaluation(question, answer),
        "discovery" => devices::discovery(question, answer),
        "drift" => {
            let mut declared = question["declared"].clone();
            placement::upgrade(&mut declared, &mut Value::Null);
            *question = json!({"published": devices::objects(&question["published"], &[]), "declared": declared});
        }
        _ => {}
    }
}

/// The one Kubernetes that 0.1 answered for.
fn kubernetes() -> Value {
    let gates = ["DRAConsumableCapacity", "DRADeviceTaints"].map(|name| json!({"name": name, "enabled": true}));
    json!({"version": "1.34", "gates": gates})
}

fn features(question: &mut Value, answer: &mut Value) {
    add(question, "nodes.*", json!({"undeclared": false, "labels": ""}));
    add(question, "layout.*", json!({"levels": []}));
    add(answer, "", json!({"takes_undeclared": false}));
}

fn layout(question: &mut Value, answer: &mut Value) {
    add(question, "", json!({"cliques": [], "switches": []}));
    add(question, "shape", json!({"levels": [], "tree": false, "keep_names": false}));
    add(question, "groups.*", json!({"levels": [], "name": ""}));
    add(question, "history.Ledger", json!({"levels": []}));
    add(question, "history.Seed", json!({"form": "Blocks"}));
    add(question, "history.Seed.blocks.*", json!({"above": []}));
    add(answer, "ledger", json!({"levels": []}));
}

/// Gives new `fields` to each object at `path`, in which `*` stands for every item of a list. A new field that is
/// optional needs no entry.
fn add(value: &mut Value, path: &str, fields: Value) {
    edit(value, path, &mut |object| {
        if let (Some(object), Some(fields)) = (object.as_object_mut(), fields.as_object()) {
            object.extend(fields.clone());
        }
    });
}

fn edit(value: &mut Value, path: &str, change: &mut dyn FnMut(&mut Value)) {
    match (path.split_once('.').unwrap_or((path, "")), value) {
        (("", _), value) => change(value),
        (("*", rest), Value::Array(items)) => items.iter_mut().for_each(|item| edit(item, rest, change)),
        ((key, rest), Value::Object(fields)) => fields.get_mut(key).into_iter().for_each(|it| edit(it, rest, change)),
        _ => {}
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The item of `list` at a position that the journal gives.
fn at<'a>(list: &'a Value, position: &Value) -> &'a Value {
    &list[position.as_u64().map_or(usize::MAX, |position| position as usize)]
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
