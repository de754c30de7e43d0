//! A claim's requests, constraints and configuration as they are written. What is missing or wrong in them is for the
//! policy to say.

use std::collections::BTreeMap;

use berth_engine::dra;
use berth_engine::types::Entry;
use berth_input::Text;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Quantity, converted};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DeviceClaim {
    requests: Option<Vec<Request>>,
    constraints: Option<Vec<Constraint>>,
    config: Option<Vec<Config>>,
}

impl From<DeviceClaim> for dra::DeviceClaim {
    fn from(DeviceClaim { requests, constraints, config }: DeviceClaim) -> Self {
        Self { requests: converted(requests), constraints: converted(constraints), config: converted(config) }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Request {
    name: Text,
    #[serde(deserialize_with = "nameless")]
    exactly: Option<Demand>,
    first_available: Option<Vec<Demand>>,
}

fn nameless<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Demand>, D::Error> {
    match Option::<Demand>::deserialize(deserializer)? {
        Some(Demand { name: Some(_), .. }) => Err(D::Error::custom("`name` belongs beside `exactly`, not inside it")),
        demand => Ok(demand),
    }
}

impl From<Request> for dra::Request {
    fn from(request: Request) -> Self {
        let subrequest = |mut demand: Demand| dra::Subrequest {
            name: demand.name.take().unwrap_or_default().0,
            demand: demand.into(),
        };
        Self {
            name: request.name.0,
            exactly: request.exactly.map(Into::into),
            first_available: request.first_available.into_iter().flatten().map(subrequest).collect(),
        }
    }
}

/// A request's `exactly`, or a subrequest.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Demand {
    name: Option<Text>,
    device_class_name: Text,
    selectors: Option<Vec<Selector>>,
    allocation_mode: Text,
    count: Option<i64>,
    admin_access: Option<bool>,
    tolerations: Option<Vec<Toleration>>,
    capacity: Option<CapacityRequirements>,
}

impl From<Demand> for dra::Demand {
    fn from(demand: Demand) -> Self {
        Self {
            device_class_name: demand.device_class_name.0,
            selectors: converted(demand.selectors),
            allocation_mode: demand.allocation_mode.0,
            count: demand.count.unwrap_or(0),
            admin_access: demand.admin_access,
            tolerations: converted(demand.tolerations),
            capacity: demand.capacity.map(Into::into).unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a selector such as `cel: {expression: ...}`")]
pub(super) struct Selector {
    cel: Option<Cel>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with the field `expression`")]
struct Cel {
    #[serde(default)]
    expression: Text,
}

impl From<Selector> for dra::Selector {
    fn from(selector: Selector) -> Self {
        Self { cel: selector.cel.map(|cel| cel.expression.0) }
    }
}

/// Puts up with a taint.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's key. Without one, any key is tolerated.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    key: Option<Text>,
    /// `Equal`, the default, or `Exists` for any value.
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<String>,
    /// The taint's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    value: Option<Text>,
    /// `NoSchedule` or `NoExecute`. Without one, both are tolerated.
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
    /// How long a `NoExecute` taint is tolerated.
    #[serde(skip_serializing_if = "Option::is_none")]
    toleration_seconds: Option<i64>,
}

impl From<Toleration> for dra::Toleration {
    fn from(toleration: Toleration) -> Self {
        Self {
            key: toleration.key.unwrap_or_default().0,
            operator: toleration.operator.unwrap_or_default(),
            value: toleration.value.unwrap_or_default().0,
            effect: toleration.effect.unwrap_or_default(),
            seconds: toleration.toleration_seconds,
        }
    }
}

/// What a request needs of each device's capacities.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CapacityRequirements {
    /// The amount of each capacity, by name.
    requests: Option<BTreeMap<String, Quantity>>,
}

impl From<CapacityRequirements> for Vec<Entry> {
    fn from(capacity: CapacityRequirements) -> Self {
        entries(capacity.requests)
    }
}

pub(super) fn entries(amounts: Option<BTreeMap<String, Quantity>>) -> Vec<Entry> {
    amounts.into_iter().flatten().map(|(key, value)| Entry { key, value: value.into() }).collect()
}

/// Relates the devices of several requests.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Constraint {
    /// The requests that it covers, as `request` or `request/subrequest`. Without any, it covers all.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    requests: Option<Vec<Text>>,
    /// An attribute, as `domain/name`, that the devices must agree on.
    #[serde(skip_serializing_if = "Option::is_none")]
    match_attribute: Option<String>,
    /// An attribute, as `domain/name`, in which the devices must all differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    distinct_attribute: Option<String>,
}

impl From<Constraint> for dra::Constraint {
    fn from(Constraint { requests, match_attribute, distinct_attribute }: Constraint) -> Self {
        Self { requests: converted(requests), match_attribute, distinct_attribute }
    }
}

/// Settings for a driver.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The requests that it applies to. Without any, it applies to all.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    requests: Option<Vec<Text>>,
    /// Settings that only the driver understands.
    #[serde(skip_serializing_if = "Option::is_none")]
    opaque: Option<Opaque>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Opaque {
    /// The driver that the parameters are for.
    #[serde(default)]
    driver: String,
    /// Any object.
    #[serde(default)]
    #[schemars(schema_with = "any_object", !default)]
    parameters: Value,
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}

impl From<Config> for dra::Config {
    fn from(config: Config) -> Self {
        let opaque =
            |opaque: Opaque| dra::OpaqueConfig { driver: opaque.driver, parameters: opaque.parameters.to_string() };
        Self { requests: converted(config.requests), opaque: config.opaque.map(opaque) }
    }
}
