//! Devices written as JSON, and verdicts in the words of the recorded cases.

use std::rc::Rc;

use berth_cel::{Attribute, Device, Environment, Property, Quantity, Selector, Version};
use serde_json::{Value, json};

pub const V1_34: Environment = Environment { minor: 34, consumable_capacity: true, list_attributes: false };
pub const WITH_LISTS: Environment = Environment { minor: 37, consumable_capacity: true, list_attributes: true };

/// Reads `driver`, `attributes` and `capacity` as a ResourceSlice has them.
pub fn device(json: &Value) -> Device {
    let entries = |field: &str| json[field].as_object().into_iter().flatten();
    let attributes = entries("attributes").map(|(name, value)| Property::attribute(name, attribute(value)));
    let capacities = entries("capacity")
        .map(|(name, value)| Property::capacity(name, Quantity::parse(value["value"].as_str().unwrap()).unwrap()));
    Device {
        driver: json["driver"].as_str().unwrap().into(),
        allow_multiple_allocations: json["allowMultipleAllocations"] == true,
        properties: attributes.chain(capacities).map(Rc::new).collect(),
    }
}

fn attribute(json: &Value) -> Attribute {
    for kind in ["int", "bool", "string", "version"] {
        if let Some(items) = json[format!("{kind}s")].as_array() {
            return Attribute::List(items.iter().map(|item| attribute(&json!({ kind: item }))).collect());
        }
    }
    let version = || Attribute::Version(Rc::new(Version::parse(json["version"].as_str().unwrap()).unwrap()));
    (json["int"].as_i64().map(Attribute::Int))
        .or(json["bool"].as_bool().map(Attribute::Bool))
        .or(json["string"].as_str().map(|text| Attribute::String(text.into())))
        .unwrap_or_else(version)
}

pub fn verdict(expression: &str, device: &Device) -> &'static str {
    verdict_in(V1_34, expression, device)
}

pub fn verdict_in(environment: Environment, expression: &str, device: &Device) -> &'static str {
    match Selector::new(expression, environment).map(|selector| selector.matches(device)) {
        Ok(Ok(true)) => "match",
        Ok(Ok(false)) => "no-match",
        Ok(Err(_)) => "runtime-error",
        Err(_) => "rejected",
    }
}

/// Unoptimised code needs far more stack for the deepest expressions than a test's thread has.
pub fn with_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}
