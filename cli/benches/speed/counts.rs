//! Claims that cannot fit, on which an exhaustive search takes factorial time, beside a trivial one.

use berth_engine::allocation::Verdict;
use serde_json::json;

use crate::measure::{fleet, heading, median, milliseconds, ms, row};
use crate::support::dra::{NVIDIA, claim, class, gpus, list, memory_at_least, request, slice};

pub fn run() {
    heading(&["Claim", "Time", "Against the first"]);
    let mut trivial = None;
    for (title, counts, devices, verdict) in [
        ("1 of 10", vec![1], 10, Verdict::Allocated),
        ("11 of 10", vec![11], 10, Verdict::Unallocatable),
        ("twice 16 of 31", vec![16, 16], 31, Verdict::Unallocatable),
        ("31 single requests on 30", vec![1; 31], 30, Verdict::Unallocatable),
    ] {
        let time = time(&counts, devices, verdict);
        row(&[title.into(), ms(time), format!("{:.1}x", time / *trivial.get_or_insert(time))]);
    }
}

fn time(counts: &[usize], devices: usize, verdict: Verdict) -> f64 {
    let selector = memory_at_least("70Gi");
    let requests =
        counts.iter().enumerate().map(|(index, &count)| request(&format!("r{index}"), "any", count, &[&selector]));
    let claim = claim("claim", json!({ "requests": requests.collect::<Vec<_>>() }));
    let objects = list([class("any", &[]), slice("node", NVIDIA, gpus(devices, "81559Mi")), claim]);
    let (mut fleet, claim) = fleet(&[&objects], "claim");
    median((0..201).map(|_| milliseconds(|| assert_eq!(fleet.explain(&claim).unwrap()[0].verdict, verdict))))
}
