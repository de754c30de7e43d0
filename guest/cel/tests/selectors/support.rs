//! Devices written as JSON, and verdicts in the words of the recorded cases.

use std::rc::Rc;

use berth_cel::{Attribute, Device, Property, Quantity, Selector, Version};
use serde_json::Value;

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
    let version = || Attribute::Version(Rc::new(Version::parse(json["version"].as_str().unwrap()).unwrap()));
    (json["int"].as_i64().map(Attribute::Int))
        .or(json["bool"].as_bool().map(Attribute::Bool))
        .or(json["string"].as_str().map(|text| Attribute::String(text.into())))
        .unwrap_or_else(version)
}

pub fn verdict(expression: &str, device: &Device) -> &'static str {
    match Selector::compile(expression).map(|selector| selector.matches(device)) {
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
