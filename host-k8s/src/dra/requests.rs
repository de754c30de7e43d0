//! A node selector's tolerations, constraints and configuration, as written. What is missing or wrong in them is for the
//! policy to say.

use std::collections::BTreeMap;

use berth_engine::dra;
use berth_engine::types::Entry;
use berth_input::Text;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Quantity, converted};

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
        capacity.requests.into_iter().flatten().map(|(key, value)| Entry { key, value: value.into() }).collect()
    }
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
