//! Placement in 0.1, which saw nodes only as counts of held devices.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{add, at, edit, items, kubernetes, text};

pub fn upgrade(question: &mut Value, answer: &mut Value) {
    let old = question.clone();
    add(question, "", json!({"kubernetes": kubernetes()}));
    edit(question, "pools.*", &mut |pool| add(pool, "", report(pool, &old["classes"])));
    let new = json!({"priority": 0, "template_tolerations": 0, "setbacks": [], "next_gang": 0});
    add(question, "deployments.*", new);
    // Berth made no pods for a gang, and kept it to no rack.
    edit(question, "deployments.*.engines.*", &mut |engine| {
        let is_gang = items(&engine["members"]).iter().any(|member| member["role"] == "Leader");
        add(engine, "", json!({"compute_domain": false, "external": is_gang}));
    });
    add(question, "deployments.*.earlier.*", json!({"ready": true, "gangs": [], "disrupted": [], "pods": []}));

    add(answer, "", json!({"pools": []}));
    add(answer, "outcomes.*", json!({"stopped": [], "setbacks": [], "notes": []}));
    add(answer, "outcomes.*.claims.*", json!({"full": []}));
    edit(answer, "outcomes.*", &mut |outcome| identify_replicas(outcome, &old));
}

/// A pool's nodes as a cluster's status would report them. What Berth's own replicas held is left free, since those
/// are counted from `earlier`.
fn report(pool: &Value, classes: &Value) -> Value {
    let class = items(classes).iter().find(|class| class["name"] == pool["class_name"]).unwrap_or(&Value::Null);
    let nodes = items(&pool["nodes"]);
    let mut kinds = BTreeMap::<_, u64>::new();
    for node in nodes.iter().filter(|node| node["usable"] == true) {
        let mut free = BTreeMap::<&str, u64>::new();
        let count = |devices: &Value| devices["count"].as_u64().unwrap_or_default().min(u32::MAX.into());
        for device in items(&class["devices"]).iter().filter(|device| device["claim"] == "Dra") {
            *free.entry(text(&device["device_class_name"])).or_default() += count(device);
        }
        let foreign = items(&node["held"]).iter().filter(|holding| holding["owner"].is_null());
        for held in foreign.flat_map(|holding| items(&holding["devices"])) {
            free.entry(text(&held["device_class_name"])).and_modify(|free| *free = free.saturating_sub(count(held)));
        }
        *kinds.entry(free).or_default() += 1;
    }
    let expected =
        if pool["nodes"].is_null() { 0 } else { pool["floor"].as_u64().unwrap_or_default().max(nodes.len() as u64) };
    let unusable = expected - kinds.values().sum::<u64>();
    let reported = kinds.into_iter().map(|(free, nodes)| {
        let free = free.into_iter().map(|(class, count)| json!({"device_class_name": class, "count": count}));
        json!({"nodes": nodes, "free": Value::from_iter(free)})
    });
    let size = pool["size"].as_u64().map(|size| size.saturating_sub(unusable));
    let floor = pool["floor"].as_u64().unwrap_or_default().saturating_sub(unusable);
    json!({"reported": Value::from_iter(reported), "size": size, "floor": floor, "spare_nodes": 0})
}

/// Replicas had no identity, so each is taken to be the first earlier one that was on the same pools.
fn identify_replicas(outcome: &mut Value, question: &Value) {
    let deployment = at(&question["deployments"], &outcome["deployment"]);
    let mut taken = items(&outcome["spared"]).to_vec();
    edit(outcome, "replicas.*", &mut |replica| {
        let is_same = |earlier: &Value| {
            items(&deployment["engines"]).iter().zip(items(&replica["pools"])).all(|(engine, pool)| {
                let pool = at(&question["pools"], pool);
                at(&question["clusters"], &pool["cluster"])["name"] == earlier["cluster"]
                    && items(&earlier["pools"]).contains(&json!({"key": engine["name"], "value": pool["name"]}))
            })
        };
        let mut earlier = items(&deployment["earlier"]).iter().enumerate();
        let same =
            earlier.find(|(position, it)| is_same(it) && !taken.contains(&json!(position))).map(|it| json!(it.0));
        taken.extend(same.clone());
        add(replica, "", json!({"gangs": [], "earlier": same}));
    });
}
