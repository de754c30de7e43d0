//! A fleet is solved once for each kind of node. That must give every node the answer that it gets by itself.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::dra::{Constraint, Taint};

/// Enough devices for a property to have more values than are told apart one by one.
const NODES: usize = 200;

#[derive(Clone, Debug)]
struct Gpu {
    memory: u32,
    /// Which of its node's switches it hangs on.
    switch: Option<u32>,
    shared: bool,
    tainted: bool,
    held: bool,
}

fn nodes() -> impl Strategy<Value = Vec<Vec<Gpu>>> {
    let rarely = || prop::bool::weighted(0.1);
    prop_oneof![Just(3u32), Just(5000)].prop_flat_map(move |sizes| {
        let gpu = (0..sizes, option::weighted(0.95, 0..2u32), rarely(), rarely(), rarely());
        let gpu = gpu.prop_map(move |(size, switch, shared, tainted, held)| Gpu {
            memory: 1 + size * (15_000 / sizes),
            switch,
            shared,
            tainted,
            held,
        });
        vec(vec(gpu, 1..5), NODES)
    })
}

fn claims() -> impl Strategy<Value = DeviceClaim> {
    let selector = prop::sample::select(vec![
        format!(r#"device.capacity["{DRIVER}"].memory.isGreaterThan(quantity("4000"))"#),
        format!(r#"device.attributes["{DRIVER}"].?switch.orValue(0) % 2 == 0"#),
    ]);
    let demand = (0..3i64, option::of(selector), option::of(1..15_000u32)).prop_map(|(count, cel, memory)| Demand {
        count,
        allocation_mode: if count == 0 { "All".into() } else { String::new() },
        selectors: cel.into_iter().map(|cel| Selector { cel: Some(cel) }).collect(),
        capacity: memory.into_iter().map(|size| Entry { key: "memory".into(), value: size.to_string() }).collect(),
        ..any_device()
    });
    (vec(demand, 1..3), option::of(any::<bool>())).prop_map(|(demands, distinct)| {
        let request = |(at, demand)| Request { name: format!("r{at}"), exactly: Some(demand), first_available: vec![] };
        let constraint = |distinct: bool| Constraint {
            requests: Vec::new(),
            match_attribute: (!distinct).then(|| format!("{DRIVER}/switch")),
            distinct_attribute: distinct.then(|| format!("{DRIVER}/switch")),
        };
        DeviceClaim {
            requests: demands.into_iter().enumerate().map(request).collect(),
            constraints: distinct.into_iter().map(constraint).collect(),
            config: Vec::new(),
        }
    })
}

/// The inventory of `nodes`, which are numbered from `first`.
fn fleet(nodes: &[Vec<Gpu>], first: usize) -> Fleet {
    let mut inventory = inventory(&vec![String::new(); nodes.len()]);
    let (mut properties, mut held) = (Vec::new(), Vec::new());
    let mut position = |name: &str, value| {
        let property = Property { name: name.into(), value };
        let known = properties.iter().position(|other| *other == property);
        known.unwrap_or_else(|| (properties.len(), properties.push(property)).0) as u32
    };
    for (number, (slice, gpus)) in (first as u32..).zip(inventory.slices.iter_mut().zip(nodes)) {
        slice.devices.clear();
        for (at, gpu) in gpus.iter().enumerate() {
            let memory = PropertyValue::Capacity(Capacity { value: gpu.memory.to_string(), request_policy: None });
            let switch = gpu.switch.map(|switch| position("switch", PropertyValue::Int((2 * number + switch).into())));
            let taint = Taint { key: "broken".into(), value: String::new(), effect: "NoSchedule".into() };
            slice.devices.push(Device {
                name: format!("gpu-{at}"),
                properties: switch.into_iter().chain([position("memory", memory)]).collect(),
                taints: gpu.tainted.then_some(taint).into_iter().collect(),
                allow_multiple_allocations: gpu.shared,
            });
            held.extend(gpu.held.then(|| HeldDevice {
                request: "gpu".into(),
                driver: DRIVER.into(),
                pool: slice.pool.clone(),
                device: format!("gpu-{at}"),
                admin_access: false,
                share: gpu.shared.then(|| vec![Entry { key: "memory".into(), value: (gpu.memory / 2).to_string() }]),
            }));
        }
    }
    let holders = vec![Holder { subject: Subject::new("ResourceClaim", "old"), devices: held }];
    Fleet::load(Inventory { properties, holders, ..inventory }).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_node_fits_in_a_fleet_exactly_if_it_fits_alone(nodes in nodes(), devices in claims()) {
        let claim = Claim { subject: Subject::new("ResourceClaim", "new"), path: String::new(), devices, holder: None };
        let together = fleet(&nodes, 0).explain(&claim);
        prop_assert_ne!(together.verdict, Verdict::Rejected);
        let fits = fitting(&together);
        for at in (0..NODES).step_by(8) {
            let alone = fleet(&nodes[at..=at], at).explain(&claim);
            prop_assert_eq!(fits.contains(&(at as u32)), !alone.fits.is_empty(), "on {:?}", nodes[at]);
        }
    }
}
