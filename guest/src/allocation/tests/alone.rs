//! A fleet is solved once for each kind of node. That must give every node the answer that it gets by itself.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Enough devices for a property to have more values than are told apart one by one.
const NODES: usize = 200;

#[derive(Clone, Debug)]
struct Gpu {
    memory: u32,
    /// Which of its node's switches it hangs on.
    switch: Option<u32>,
    /// Which of its node's two counters it takes, and how much.
    counter: Option<(u32, u32)>,
    shared: bool,
    tainted: bool,
    held: bool,
}

fn nodes() -> impl Strategy<Value = Vec<Vec<Gpu>>> {
    let rarely = || prop::bool::weighted(0.15);
    prop_oneof![Just(1u32), Just(3), Just(5000)].prop_flat_map(move |sizes| {
        let gpu =
            (0..sizes, option::weighted(0.95, 0..2u32), option::of((0..2u32, 1..3u32)), rarely(), rarely(), rarely());
        let gpu = gpu.prop_map(move |(size, switch, counter, shared, tainted, held)| Gpu {
            memory: 15_000 - size * (15_000 / sizes),
            switch,
            counter,
            shared,
            tainted,
            held,
        });
        vec(vec(gpu, 1..5), NODES)
    })
}

fn claims() -> impl Strategy<Value = Value> {
    let selector = prop::sample::select(vec![
        format!(r#"device.capacity["{DRIVER}"].memory.isGreaterThan(quantity("4000"))"#),
        "$A.?switch.orValue(0) % 2 == 0".into(),
    ]);
    let demand = (0..3i64, option::of(selector), option::of(1..15_000u32)).prop_map(|(count, cel, memory)| {
        json!({
            "count": count,
            "allocationMode": (count == 0).then_some("All"),
            "selectors": cel.map(|cel| selectors(&cel)),
            "capacity": memory.map(|size| json!({ "requests": { "memory": size } })),
        })
    });
    let constraint = option::of(prop::sample::select(vec!["matchAttribute", "distinctAttribute"]));
    (vec(demand, 1..3), constraint).prop_map(|(demands, constraint)| {
        let requests = demands.into_iter().enumerate().map(|(at, demand)| request(&format!("r{at}"), demand));
        let constraints = constraint.map(|kind| json!([{ kind: format!("{DRIVER}/switch") }]));
        object(
            "ResourceClaim",
            "new",
            json!({ "devices": { "requests": Value::from_iter(requests), "constraints": constraints } }),
        )
    })
}

/// The objects of `nodes`, which are numbered from `first`.
fn cluster(nodes: &[Vec<Gpu>], first: usize) -> Vec<Value> {
    let mut objects = Vec::new();
    for (number, gpus) in (first as u32..).zip(nodes) {
        let node = format!("n{number:03}");
        let devices = gpus.iter().enumerate().map(|(at, gpu)| {
            json!({
                "name": format!("gpu-{at}"),
                "attributes": { "switch": gpu.switch.map(|switch| json!({ "int": 2 * number + switch })) },
                "capacity": { "memory": { "value": gpu.memory } },
                "taints": gpu.tainted.then(|| json!([{ "key": "broken", "effect": "NoSchedule" }])),
                "allowMultipleAllocations": gpu.shared,
                "consumesCounters": gpu.counter.map(|(name, amount)| {
                    json!([{ "counterSet": "set", "counters": { format!("c{name}"): { "value": amount } } }])
                }),
            })
        });
        let counters = json!([{ "name": "set", "counters": { "c0": { "value": 2 }, "c1": { "value": 3 } } }]);
        objects.push(with(slice(&node, devices), "/spec", json!({ "sharedCounters": counters })));
        objects.extend(gpus.iter().enumerate().filter(|(_, gpu)| gpu.held).map(|(at, gpu)| {
            let share = json!({ "consumedCapacity": gpu.shared.then(|| json!({ "memory": gpu.memory / 2 })) });
            with(
                holder(&format!("{node}-{at}"), &node, &[format!("gpu-{at}")]),
                "/status/allocation/devices/results/0",
                share,
            )
        }));
    }
    objects
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_node_fits_in_a_fleet_exactly_if_it_fits_alone(nodes in nodes(), claim in claims()) {
        let together = explain(cluster(&nodes, 0), claim.clone());
        prop_assert_ne!(together.verdict, Verdict::Rejected);
        let fits = fitting(&together);
        for at in (0..NODES).step_by(4) {
            let alone = explain(cluster(&nodes[at..=at], at), claim.clone());
            prop_assert_eq!(fits.contains(&(at as u32)), !alone.fits.is_empty(), "on {:?}", nodes[at]);
        }
    }
}
