//! Compiles, runs and explains arbitrary text as a selector, and reads it as a quantity and as a version.

#![no_main]

use std::rc::Rc;

use berth_cel::{Attribute, Device, Diagnostic, Environment, Explanation, Property, Quantity, Selector, Version};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(quantity) = Quantity::parse(text) {
        assert!(quantity.checked_sub(&quantity).is_some_and(|difference| difference == Quantity::from(0)));
    }
    if let Ok(version) = Version::parse(text) {
        assert_eq!(version.to_string(), text);
    }
    match Selector::new(text, environment(text)) {
        Ok(selector) => run(&selector, &device()),
        Err(refusal) => {
            check(&refusal, text);
            berth_cel::rewrite_flat_dialect(text);
        }
    }
});

fn run(selector: &Selector, device: &Device) {
    selector.warnings().iter().for_each(|warning| check(warning, selector.source()));
    let verdict = selector.matches(device);
    match selector.explain(device) {
        Explanation::Match => assert_eq!(verdict, Ok(true)),
        Explanation::Miss(miss) => {
            assert_eq!(verdict, Ok(false));
            assert!(selector.source().get(miss.span).is_some() && !miss.reason.contains('\n'));
        }
        Explanation::Error(error) => {
            assert!(verdict.is_err());
            check(&error, selector.source());
        }
    }
    if !selector.reads().anything {
        let properties = selector.reads().keys.iter().filter_map(|key| device.get(key).cloned()).collect();
        assert_eq!(selector.matches(&Device { properties, ..device.clone() }), verdict);
    }
}

/// A message is one short line, and its span can be underlined.
fn check(diagnostic: &Diagnostic, source: &str) {
    assert!(!diagnostic.message.contains('\n') && diagnostic.message.len() < 8192, "{diagnostic:?}");
    assert!(diagnostic.span.clone().is_none_or(|span| source.get(span).is_some()), "{diagnostic:?}");
}

/// It has the names that the generated cases use, since they are the seeds.
fn device() -> Device {
    let version = Version::parse("9.0.0").expect("a valid version");
    let properties = [
        Property::attribute("model", Attribute::String("Hopper".into())),
        Property::attribute("features", Attribute::String("fp8,bf16,é".into())),
        Property::attribute("index", Attribute::Int(3)),
        Property::attribute("roots", Attribute::List([3, 1, 3].map(Attribute::Int).into())),
        Property::attribute("ecc", Attribute::Bool(true)),
        Property::attribute("compute", Attribute::Version(Rc::new(version))),
        Property::attribute("other.example.org/model", Attribute::Int(i64::MIN)),
        Property::capacity("memory", Quantity::parse("143771Mi").expect("a valid quantity")),
        Property::capacity("cache", Quantity::parse("100Ti").expect("a valid quantity")),
    ];
    Device {
        driver: "gpu.example.com".into(),
        allow_multiple_allocations: false,
        properties: properties.map(Rc::new).into(),
    }
}

/// Varies with the text's length, so that the fuzzer reaches every release and gate.
fn environment(text: &str) -> Environment {
    let bits = text.len() as u32;
    Environment { minor: 34 + bits % 4, consumable_capacity: bits & 4 == 0, list_attributes: bits & 8 == 0 }
}
