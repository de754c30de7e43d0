//! Claims on fleets whose devices look alike and are not.

mod advice;
mod alone;

use super::*;
use crate::component::exports::berth::policy::allocation::Device;
use crate::dra::{Capacity, Demand, DeviceClaim, Property, PropertyValue, Request, Selector};
use crate::types::{Entry, Subject};

const DRIVER: &str = "gpu.example.com";

/// Each node has a pool of its own with the one device `gpu`, which has the memory given.
fn inventory(memories: &[String]) -> Inventory {
    let name = |node| format!("n{node}");
    let memory = |size: &String| Property {
        name: "memory".into(),
        value: PropertyValue::Capacity(Capacity { value: size.clone(), request_policy: None }),
    };
    let gpu = |node: usize| Device {
        name: "gpu".into(),
        properties: vec![node as u32],
        taints: Vec::new(),
        allow_multiple_allocations: false,
    };
    let slice = |node| Slice {
        name: name(node),
        driver: DRIVER.into(),
        pool: name(node),
        generation: 1,
        slice_count: 1,
        reach: Reach::Node(name(node)),
        devices: vec![gpu(node)],
    };
    Inventory {
        classes: vec![DeviceClass { name: DRIVER.into(), selectors: Vec::new() }],
        nodes: (0..memories.len()).map(|node| Node { name: name(node), labels: Vec::new(), cordoned: false }).collect(),
        properties: memories.iter().map(memory).collect(),
        slices: (0..memories.len()).map(slice).collect(),
        holders: Vec::new(),
    }
}

fn any_device() -> Demand {
    Demand {
        device_class_name: DRIVER.into(),
        selectors: Vec::new(),
        allocation_mode: String::new(),
        count: 1,
        admin_access: None,
        tolerations: Vec::new(),
        capacity: Vec::new(),
    }
}

fn explain(inventory: Inventory, demand: Demand) -> Explanation {
    let requests = vec![Request { name: "gpu".into(), exactly: Some(demand), first_available: Vec::new() }];
    let devices = DeviceClaim { requests, constraints: Vec::new(), config: Vec::new() };
    let subject = Subject::new("ResourceClaim", "new");
    Fleet::load(inventory).unwrap().explain(&Claim { subject, path: "spec.devices".into(), devices, holder: None })
}

fn fitting(explanation: &Explanation) -> Vec<u32> {
    explanation.fits.iter().flat_map(|fit| fit.nodes.clone()).collect()
}

#[test]
fn a_request_for_capacity_sees_each_size_however_many_there_are() {
    let memories: Vec<_> = (1..=300).map(|size| format!("{size}Gi")).collect();
    let capacity = vec![Entry { key: "memory".into(), value: "299Gi".into() }];
    assert_eq!(fitting(&explain(inventory(&memories), Demand { capacity, ..any_device() })), [298, 299]);
}

#[test]
fn a_device_stays_held_while_its_node_sees_only_an_earlier_generation() {
    let mut inventory = inventory(&["1Gi".into(), "1Gi".into()]);
    inventory.slices.iter_mut().for_each(|slice| (slice.pool, slice.slice_count) = ("rack".into(), 2));
    (inventory.slices[1].generation, inventory.slices[1].devices[0].name) = (2, "other".into());
    let held = HeldDevice {
        request: "gpu".into(),
        driver: DRIVER.into(),
        pool: "rack".into(),
        device: "gpu".into(),
        admin_access: false,
        share: None,
    };
    inventory.holders.push(Holder { subject: Subject::new("ResourceClaim", "old"), devices: vec![held] });
    let explanation = explain(inventory, any_device());
    assert_eq!(fitting(&explanation), [1]);
    assert_eq!(explanation.misses[0].reasons[0].summary, "request `gpu` needs 1, 0 free, 1 held by claim `old`");
}

#[test]
fn a_device_that_no_node_can_use_hides_no_error_on_its_like() {
    let mut inventory = inventory(&["1Gi".into(), "1Gi".into()]);
    inventory.nodes.remove(0);
    let erring = inventory.slices[1].devices[0].clone();
    let sound = Device { name: "sound".into(), properties: vec![2], ..erring.clone() };
    inventory.slices[1].devices = vec![sound, erring];
    inventory.properties.push(Property { name: "ecc".into(), value: PropertyValue::Bool(true) });
    let selectors = vec![Selector { cel: Some(format!(r#"device.attributes["{DRIVER}"].ecc"#)) }];
    let explanation = explain(inventory, Demand { selectors, ..any_device() });
    assert_eq!(explanation.verdict, Verdict::Allocated);
    let [warning] = &explanation.findings[..] else { panic!("{:?}", explanation.findings) };
    assert!(warning.message.contains("raises an error on device `gpu` of `n1`"), "{warning:?}");
}
