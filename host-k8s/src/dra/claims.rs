//! ResourceClaims and ResourceClaimTemplates.

use std::collections::BTreeMap;

use berth_engine::allocation::{Claim, HeldDevice, Holder};
use berth_engine::dra;
use berth_engine::types::Subject;
use berth_input::report::Problem;
use berth_input::{Document, Input, Text, or_default_namespace};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::requests::{DeviceClaim, entries};
use super::{Quantity, objects};

#[derive(Deserialize)]
struct Object<S> {
    spec: S,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClaimSpec {
    devices: Option<DeviceClaim>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TemplateSpec {
    #[serde(default, rename = "metadata")]
    _metadata: IgnoredAny,
    spec: ClaimSpec,
}

/// The ResourceClaims, then the ResourceClaimTemplates.
pub fn claim_documents(input: &Input) -> Result<Vec<&Document>, Problem> {
    Ok([objects(input, "ResourceClaim")?, objects(input, "ResourceClaimTemplate")?].concat())
}

/// Reads one of [`claim_documents`]. `holders` are those of an inventory read from the same input.
pub fn read_claim(document: &Document, holders: &[Holder]) -> Result<Claim, Problem> {
    let (spec, path) = match document.subject.kind.as_str() {
        "ResourceClaim" => (document.parse::<Object<ClaimSpec>>().map(|it| it.spec), "spec.devices"),
        _ => (document.parse::<Object<TemplateSpec>>().map(|it| it.spec.spec), "spec.spec.devices"),
    };
    let spec = spec.map_err(with_flat_request_help)?;
    let subject = document.subject.clone();
    let found = holders.binary_search_by_key(&sort_key(&subject), |holder| sort_key(&holder.subject));
    let holder = found.ok().filter(|&at| holders[at].subject == subject).map(|at| at as u32);
    Ok(Claim { subject, path: path.into(), devices: spec.devices.unwrap_or_default().into(), holder })
}

/// Up to `v1beta1`, what a request asks for stood beside its name.
fn with_flat_request_help(mut problem: Problem) -> Problem {
    const MOVED: [&str; 6] = ["adminAccess", "allocationMode", "count", "deviceClassName", "selectors", "tolerations"];
    let within_request = problem.finding.path.split_once(".requests[").and_then(|(_, rest)| rest.split_once("]."));
    if within_request.is_some_and(|(_, field)| MOVED.contains(&field)) {
        problem.finding.help = Some("move all of the request but its `name` under `exactly:`".into());
    }
    problem
}

/// The order of an inventory's holders.
fn sort_key(subject: &Subject) -> (&str, &str) {
    (or_default_namespace(&subject.namespace), &subject.name)
}

#[derive(Deserialize)]
struct WithStatus {
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Status {
    allocation: Option<Allocation>,
}

#[derive(Deserialize)]
struct Allocation {
    devices: Option<Results>,
}

#[derive(Deserialize)]
struct Results {
    results: Option<Vec<Allocated>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Allocated {
    request: Text,
    driver: Text,
    pool: Text,
    device: Text,
    admin_access: Option<bool>,
    #[serde(rename = "shareID")]
    share_id: Option<IgnoredAny>,
    consumed_capacity: Option<BTreeMap<String, Quantity>>,
}

/// The claims that have their devices already.
pub(super) fn holders(input: &Input) -> Result<Vec<Holder>, Problem> {
    let mut holders = Vec::new();
    for document in objects(input, "ResourceClaim")? {
        let Some(allocation) = document.parse::<WithStatus>()?.status.and_then(|status| status.allocation) else {
            continue;
        };
        let results = allocation.devices.and_then(|devices| devices.results).into_iter().flatten();
        let devices = results.map(|result| HeldDevice {
            request: result.request.0,
            driver: result.driver.0,
            pool: result.pool.0,
            device: result.device.0,
            admin_access: result.admin_access == Some(true),
            share: (result.share_id.is_some() || result.consumed_capacity.is_some())
                .then(|| entries(result.consumed_capacity)),
        });
        holders.push(Holder { subject: document.subject.clone(), devices: devices.collect() });
    }
    Ok(holders)
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_of_a_claim_comes_back_as_it_was_written() {
        let written = json!({
            "requests": [
                { "name": "gpu", "exactly": {
                    "deviceClassName": "gpu.nvidia.com", "count": 2, "adminAccess": false,
                    "selectors": [{ "cel": { "expression": "true" } }],
                    "tolerations": [{ "key": "k", "operator": "Equal", "value": "v", "effect": "NoExecute", "tolerationSeconds": 0 }],
                    "capacity": { "requests": { "memory": "10Gi" } },
                } },
                { "name": "nic", "firstAvailable": [{ "name": "all", "deviceClassName": "dra.net", "allocationMode": "All" }] },
            ],
            "constraints": [{ "requests": ["gpu", "nic/all"], "matchAttribute": "a.b/c" }, { "distinctAttribute": "a.b/d" }],
            "config": [{ "opaque": { "driver": "dra.net", "parameters": { "empty": "", "list": [], "none": null } } }],
        });
        let claim: DeviceClaim = serde_json::from_str(&written.to_string()).unwrap();
        assert_eq!(claim_json(&claim.into()), written);
    }
}
