//! Claims on fleets whose devices look alike and are not.

use super::*;
use crate::component::exports::berth::policy::allocation::Device;
use crate::dra::{Capacity, Demand, DeviceClaim, Property, PropertyValue, Request};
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
