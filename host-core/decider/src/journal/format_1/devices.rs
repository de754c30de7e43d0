//! The questions about real devices. Their closed records are written back as the objects that they were read from.

use berth_engine::objects::Objects;
use berth_input::{Document, objects};
use serde_json::{Map, Value, json};

use super::{add, at, edit, items, kubernetes, text};

pub fn explanation(question: &mut Value, answer: &mut Value) {
    let (inventory, claims) = (&question["inventory"], items(&question["claims"]));
    let objects = objects(inventory, claims);
    let position = |claim: &Value| objects.items.iter().position(|item| json!(item.subject) == claim["subject"]);
    add(answer, "", json!({"nodes": node_names(inventory), "release": "1.34"}));
    let mut held = claims.iter().map(|claim| !claim["holder"].is_null());
    edit(answer, "explanations.*", &mut |explanation| {
        add(explanation, "", json!({"settled": held.next(), "malformed": false, "uses": [], "removals": []}));
    });
    add(answer, "explanations.*.fits.*.choices.*", json!({"claim": ""}));
    add(answer, "explanations.*.misses.*", json!({"holders": []}));
    *question =
        json!({"kubernetes": kubernetes(), "targets": Vec::from_iter(claims.iter().map(position)), "objects": objects});
}

pub fn evaluation(question: &mut Value, answer: &mut Value) {
    let cases = items(&question["cases"]);
    let mut inventories = cases.iter().map(|case| &case[1]);
    edit(answer, "*", &mut |evaluation| {
        let slices = inventories.next().into_iter().flat_map(|inventory| items(&inventory["slices"]));
        let devices = slices.flat_map(|slice| {
            let name =
                |device: &Value| json!({"driver": slice["driver"], "pool": slice["pool"], "name": device["name"]});
            items(&slice["devices"]).iter().map(name)
        });
        add(evaluation, "", json!({"devices": Value::from_iter(devices)}));
    });
    let cases = Value::from_iter(cases.iter().map(|case| json!([case[0], objects(&case[1], &[])])));
    *question = json!({"kubernetes": kubernetes(), "cases": cases});
}

pub fn discovery(question: &mut Value, answer: &mut Value) {
    let names = node_names(&question["inventory"]);
    edit(answer, "classes.*.nodes.*", &mut |node| *node = at(&names, node).clone());
    *question = json!({"kubernetes": kubernetes(), "objects": objects(&question["inventory"], &[])});
}

fn node_names(inventory: &Value) -> Value {
    each(&inventory["nodes"], |node| node["name"].clone())
}

/// An inventory, with the claims that were asked about.
pub fn objects(inventory: &Value, claims: &[Value]) -> Objects {
    let named = |kind: &str, of: &Value| json!({"kind": kind, "name": of["name"]});
    let classes = items(&inventory["classes"]).iter();
    let classes = classes.map(|it| object(&named("DeviceClass", it), json!({"spec": {"selectors": selectors(it)}})));
    let nodes = items(&inventory["nodes"]).iter().map(|node| {
        let metadata = json!({"name": node["name"], "labels": mapping(&node["labels"])});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"unschedulable": node["cordoned"]}})
    });
    let slices = items(&inventory["slices"]).iter();
    let slices =
        slices.map(|it| object(&named("ResourceSlice", it), json!({"spec": slice(it, &inventory["properties"])})));
    let asked = claims.iter().map(|it| {
        let spec = json!({"devices": device_claim(&it["devices"])});
        let spec = if it["subject"]["kind"] == "ResourceClaimTemplate" { json!({"spec": spec}) } else { spec };
        let status = Some(at(&inventory["holders"], &it["holder"])).filter(|holder| !holder.is_null()).map(allocation);
        object(&it["subject"], json!({"spec": spec, "status": status}))
    });
    let holders =
        items(&inventory["holders"]).iter().filter(|it| claims.iter().all(|claim| claim["subject"] != it["subject"]));
    let holders = holders.map(|it| object(&it["subject"], json!({"spec": {}, "status": allocation(it)})));
    let all = classes.chain(nodes).chain(slices).chain(asked).chain(holders).map(without_nulls);
    objects::join(&Vec::from_iter(all.filter_map(|object| objects::of(&Document::from_object(&object)).ok())))
}

fn object(subject: &Value, mut body: Value) -> Value {
    let metadata = json!({"name": subject["name"], "namespace": unless_empty(&subject["namespace"])});
    add(&mut body, "", json!({"apiVersion": "resource.k8s.io/v1", "kind": subject["kind"], "metadata": metadata}));
    body
}

fn slice(slice: &Value, properties: &Value) -> Value {
    let requirements = |term: &Value| json!({"matchExpressions": term["labels"], "matchFields": term["fields"]});
    let (reach, pool) = (&slice["reach"], &slice["pool"]);
    json!({
        "driver": slice["driver"],
        "pool": {"name": pool, "generation": slice["generation"], "resourceSliceCount": slice["slice_count"]},
        "nodeName": reach["Node"],
        "allNodes": (reach == "AllNodes").then_some(true),
        "nodeSelector": reach.get("Selected").map(|terms| json!({"nodeSelectorTerms": each(terms, requirements)})),
        "devices": each(&slice["devices"], |it| device(it, properties)),
    })
}

fn device(device: &Value, properties: &Value) -> Value {
    let (mut attributes, mut capacities) = (Map::new(), Map::new());
    for property in items(&device["properties"]).iter().map(|position| at(properties, position)) {
        let name = text(&property["name"]).to_owned();
        match property["value"].as_object().and_then(|variant| variant.iter().next()) {
            Some((kind, value)) if kind == "Capacity" => capacities.insert(name, capacity(value)),
            Some((kind, value)) => attributes.insert(name, json!({kind.to_lowercase(): value})),
            None => None,
        };
    }
    json!({
        "name": device["name"],
        "attributes": attributes,
        "capacity": capacities,
        "taints": unless_empty(&device["taints"]),
        "allowMultipleAllocations": (device["allow_multiple_allocations"] == true).then_some(true),
    })
}

fn capacity(capacity: &Value) -> Value {
    let policy = Some(&capacity["request_policy"]).filter(|policy| !policy.is_null()).map(|it| {
        json!({"default": it["default"], "validValues": unless_empty(&it["valid_values"]), "validRange": it["valid_range"]})
    });
    json!({"value": capacity["value"], "requestPolicy": policy})
}

fn device_claim(claim: &Value) -> Value {
    let requests = each(&claim["requests"], |request| {
        let exactly = Some(&request["exactly"]).filter(|it| !it.is_null()).map(|it| demand(it, &Value::Null));
        let alternatives = each(&request["first_available"], |it| demand(&it["demand"], &it["name"]));
        json!({"name": request["name"], "exactly": exactly, "firstAvailable": unless_empty(&alternatives)})
    });
    let constraints = each(
        &claim["constraints"],
        |it| json!({"requests": it["requests"], "matchAttribute": it["match_attribute"], "distinctAttribute": it["distinct_attribute"]}),
    );
    let config = each(&claim["config"], |config| {
        let parameters = serde_json::from_str::<Value>(text(&config["opaque"]["parameters"])).ok();
        let opaque = config["opaque"].get("driver").map(|driver| json!({"driver": driver, "parameters": parameters}));
        json!({"requests": config["requests"], "opaque": opaque})
    });
    json!({"requests": requests, "constraints": constraints, "config": config})
}

fn demand(demand: &Value, name: &Value) -> Value {
    let tolerations = each(&demand["tolerations"], |it| {
        let [key, operator, value, effect] =
            ["key", "operator", "value", "effect"].map(|field| unless_empty(&it[field]));
        json!({"key": key, "operator": operator, "value": value, "effect": effect, "tolerationSeconds": it["seconds"]})
    });
    json!({
        "name": name,
        "deviceClassName": demand["device_class_name"],
        "selectors": selectors(demand),
        "allocationMode": unless_empty(&demand["allocation_mode"]),
        "count": Some(&demand["count"]).filter(|count| **count != 0),
        "adminAccess": demand["admin_access"],
        "tolerations": unless_empty(&tolerations),
        "capacity": unless_empty(&demand["capacity"]).map(|wanted| json!({"requests": mapping(wanted)})),
    })
}

fn selectors(owner: &Value) -> Value {
    each(&owner["selectors"], |it| json!({"cel": it["cel"].as_str().map(|text| json!({"expression": text}))}))
}

fn allocation(holder: &Value) -> Value {
    let results = each(&holder["devices"], |held| {
        let share = Some(&held["share"]).filter(|share| !share.is_null());
        json!({
            "request": held["request"],
            "driver": held["driver"],
            "pool": held["pool"],
            "device": held["device"],
            "adminAccess": (held["admin_access"] == true).then_some(true),
            "shareID": share.map(|_| "00000000-0000-0000-0000-000000000000"),
            "consumedCapacity": share.map(mapping),
        })
    });
    json!({"allocation": {"devices": {"results": results}}})
}

fn each(list: &Value, convert: impl Fn(&Value) -> Value) -> Value {
    items(list).iter().map(convert).collect()
}

fn mapping(entries: &Value) -> Value {
    items(entries).iter().map(|entry| (text(&entry["key"]), entry["value"].clone())).collect()
}

/// In 0.1 a field that was left out was empty.
fn unless_empty(value: &Value) -> Option<&Value> {
    Some(value).filter(|value| *value != "" && value.as_array().is_none_or(|items| !items.is_empty()))
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name, without_nulls(it))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
