//! Writing a claim.

use berth_engine::dra;
use serde_json::{Map, Value, json};

/// A claim's `spec.devices`, with only the fields that are set.
pub fn claim_json(claim: &dra::DeviceClaim) -> Value {
    let requests = claim.requests.iter().map(|request| {
        let subrequests = request.first_available.iter().map(|it| demand_json(Some(&it.name), &it.demand));
        let exactly = request.exactly.as_ref().map(|demand| demand_json(None, demand));
        set_fields(json!({ "name": request.name, "exactly": exactly, "firstAvailable": Value::from_iter(subrequests) }))
    });
    let constraints = claim.constraints.iter().map(|dra::Constraint { requests, match_attribute, distinct_attribute }| {
        set_fields(json!({ "requests": requests, "matchAttribute": match_attribute, "distinctAttribute": distinct_attribute }))
    });
    let config = claim.config.iter().map(|config| {
        let opaque = config.opaque.as_ref().map(|opaque| {
            json!({ "driver": opaque.driver, "parameters": serde_json::from_str::<Value>(&opaque.parameters).ok() })
        });
        set_fields(json!({ "requests": config.requests, "opaque": opaque }))
    });
    set_fields(json!({
        "requests": Value::from_iter(requests),
        "constraints": Value::from_iter(constraints),
        "config": Value::from_iter(config),
    }))
}

fn demand_json(name: Option<&str>, demand: &dra::Demand) -> Value {
    let selectors = demand.selectors.iter().map(|selector| json!({ "cel": { "expression": selector.cel } }));
    let tolerations = demand.tolerations.iter().map(|dra::Toleration { key, operator, value, effect, seconds }| {
        set_fields(
            json!({ "key": key, "operator": operator, "value": value, "effect": effect, "tolerationSeconds": seconds }),
        )
    });
    let capacity: Map<_, _> = demand.capacity.iter().map(|entry| (entry.key.clone(), json!(entry.value))).collect();
    set_fields(json!({
        "name": name,
        "deviceClassName": demand.device_class_name,
        "selectors": Value::from_iter(selectors),
        "allocationMode": demand.allocation_mode,
        "count": (demand.count != 0).then_some(demand.count),
        "adminAccess": demand.admin_access,
        "tolerations": Value::from_iter(tolerations),
        "capacity": (!capacity.is_empty()).then(|| json!({ "requests": capacity })),
    }))
}

fn set_fields(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !(value.is_null() || *value == "" || *value == json!([])));
    }
    object
}
