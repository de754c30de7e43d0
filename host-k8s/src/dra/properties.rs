//! A device's attributes, capacities and taints as they are written.

use std::collections::BTreeMap;

use berth_engine::dra::{self, Property, PropertyValue};
use berth_input::Text;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::converted;

/// An amount such as `80Gi`, or a plain number.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Quantity(Text);

impl JsonSchema for Quantity {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "x-kubernetes-int-or-string": true })
    }
}

impl From<Quantity> for String {
    fn from(quantity: Quantity) -> Self {
        quantity.0.into()
    }
}

/// A typed value.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "AttributeFields", into = "AttributeFields")]
pub struct Attribute(#[schemars(skip)] pub(super) PropertyValue);

/// Exactly one field must be set.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a typed value such as `{string: Hopper}` or `{int: 8}`")]
struct AttributeFields {
    /// A whole number.
    #[serde(skip_serializing_if = "Option::is_none")]
    int: Option<i64>,
    /// True or false.
    #[serde(skip_serializing_if = "Option::is_none")]
    bool: Option<bool>,
    /// Text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    string: Option<Text>,
    /// A semantic version with all three parts, such as `9.0.0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    version: Option<Text>,
}

impl TryFrom<AttributeFields> for Attribute {
    type Error = &'static str;

    fn try_from(AttributeFields { int, bool, string, version }: AttributeFields) -> Result<Self, Self::Error> {
        match (int, bool, string, version) {
            (Some(int), None, None, None) => Ok(Self(PropertyValue::Int(int))),
            (None, Some(bool), None, None) => Ok(Self(PropertyValue::Bool(bool))),
            (None, None, Some(string), None) => Ok(Self(PropertyValue::String(string.0))),
            (None, None, None, Some(version)) => Ok(Self(PropertyValue::Version(version.0))),
            _ => Err("an attribute needs exactly one of `int`, `bool`, `string` and `version`"),
        }
    }
}

impl From<Attribute> for AttributeFields {
    fn from(attribute: Attribute) -> Self {
        match attribute.0 {
            PropertyValue::Int(int) => Self { int: Some(int), ..Self::default() },
            PropertyValue::Bool(bool) => Self { bool: Some(bool), ..Self::default() },
            PropertyValue::String(string) => Self { string: Some(Text(string)), ..Self::default() },
            PropertyValue::Version(version) => Self { version: Some(Text(version)), ..Self::default() },
            PropertyValue::Capacity(_) => Self::default(),
        }
    }
}

/// How much a device has of something.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a capacity such as `{value: 80Gi}`")]
pub struct Capacity {
    /// The amount, such as `80Gi`.
    value: Quantity,
    /// How much one request may take, if the device is shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    request_policy: Option<RequestPolicy>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RequestPolicy {
    /// What a request that names no amount takes.
    default: Option<Quantity>,
    /// The amounts that a request is rounded up to, smallest first.
    valid_values: Option<Vec<Quantity>>,
    /// The range that a request must be in.
    valid_range: Option<RequestRange>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestRange {
    /// The least that a request takes.
    min: Option<Quantity>,
    /// The most that a request may take.
    max: Option<Quantity>,
    /// A request is rounded up to `min` plus a multiple of this.
    step: Option<Quantity>,
}

impl From<Capacity> for PropertyValue {
    fn from(capacity: Capacity) -> Self {
        let text = |quantity: Option<Quantity>| quantity.map(String::from);
        let range = |range: RequestRange| dra::RequestRange {
            min: text(range.min),
            max: text(range.max),
            step: text(range.step),
        };
        let request_policy = capacity.request_policy.map(|policy| dra::RequestPolicy {
            default: text(policy.default),
            valid_values: converted(policy.valid_values),
            valid_range: policy.valid_range.map(range),
        });
        Self::Capacity(dra::Capacity { value: capacity.value.into(), request_policy })
    }
}

/// A device's `attributes` and `capacity` as one list.
pub fn properties(attributes: BTreeMap<String, Attribute>, capacity: BTreeMap<String, Capacity>) -> Vec<Property> {
    let attributes = attributes.into_iter().map(|(name, attribute)| Property { name, value: attribute.0 });
    attributes.chain(capacity.into_iter().map(|(name, capacity)| Property { name, value: capacity.into() })).collect()
}

/// The `attributes` and the `capacity` of a device with these properties, leaving out request policies.
pub fn properties_json(properties: &[Property]) -> (BTreeMap<&str, Value>, BTreeMap<&str, Value>) {
    let (mut attributes, mut capacities) = (BTreeMap::new(), BTreeMap::new());
    for Property { name, value } in properties {
        match value {
            PropertyValue::Capacity(capacity) => capacities.insert(name.as_str(), json!({ "value": capacity.value })),
            attribute => attributes.insert(name.as_str(), json!(Attribute(attribute.clone()))),
        };
    }
    (attributes, capacities)
}

/// Keeps away whatever does not tolerate it.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Taint {
    /// What a toleration names.
    #[schemars(with = "String")]
    key: Text,
    /// What a toleration with the operator `Equal` must also give.
    #[serde(default)]
    #[schemars(with = "String")]
    value: Text,
    /// `NoSchedule` or `NoExecute`.
    effect: String,
    #[serde(default, skip_serializing, rename = "timeAdded")]
    #[schemars(skip)]
    _time_added: IgnoredAny,
}

impl From<Taint> for dra::Taint {
    fn from(taint: Taint) -> Self {
        Self { key: taint.key.0, value: taint.value.0, effect: taint.effect }
    }
}
