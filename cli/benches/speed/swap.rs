//! Swaps under continuous calls, and ever new selectors: neither may make memory grow without end.

use std::sync::atomic::{AtomicU64, Ordering};

use berth_rollout::State;
use serde_json::json;

use crate::measure::{heading, median, milliseconds, ms, row};
use crate::support::Scratch;
use crate::support::dra::{NVIDIA, claim, class, gpus, list, memory_at_least, request, slice};
use crate::support::rollout::{self, Host, STANDARD_FEATURES, features_of};

const SWAPS: usize = 500;
const SELECTORS: usize = 100_000;

pub fn run() {
    heading(&["Work", "Median", "Slowest", "Resident after each fifth, MB"]);
    swaps();
    selectors();
}

fn swaps() {
    let scratch = Scratch::new();
    // A custom section changes the digest, so each swap loads a module from the compile cache.
    let modules = ["a", "b"].map(|name| scratch.write(name, [rollout::STANDARD, &[0, 2, 1], name.as_bytes()].concat()));
    Host::start(&modules[0], None).unwrap();
    let mut host = Host::start(&modules[1], Some(&scratch.path("state"))).unwrap();
    host.decide(features_of("n1")).unwrap();
    let (decider, calls) = (host.decider.clone(), AtomicU64::new(0));
    std::thread::scope(|scope| {
        let swap = |index: usize| assert_eq!(host.offer(&modules[index % 2], "{}").state, State::Active);
        let swapping = scope.spawn(|| measure(SWAPS, swap));
        while !swapping.is_finished() {
            assert_eq!(decider.decide(&features_of("n1")).unwrap().answer.updates[0].active, STANDARD_FEATURES);
            calls.fetch_add(1, Ordering::Relaxed);
        }
        let title = format!("{SWAPS} swaps during {calls:?} calls, none lost");
        row(&[&[title], &swapping.join().unwrap()[..]].concat());
    });
}

fn selectors() {
    let claims = (0..SELECTORS).map(|index| {
        let requests = [request("gpu", "any", 1, &[&memory_at_least(&format!("{index}Mi"))])];
        claim(&format!("claim-{index}"), json!({ "requests": requests }))
    });
    let objects = list(claims.chain([class("any", &[]), slice("node", NVIDIA, gpus(8, "81559Mi"))]));
    let (mut fleet, claims) = crate::measure::fleet(&[&objects], "claim");
    let figures = measure(SELECTORS, |index| drop(fleet.explain(&[claims[index % SELECTORS]]).unwrap()));
    row(&[&[format!("{SELECTORS} distinct selectors on one loaded fleet")], &figures[..]].concat());
}

fn measure(count: usize, mut work: impl FnMut(usize)) -> [String; 3] {
    let (mut times, mut resident) = (Vec::with_capacity(count), Vec::new());
    for index in 0..count {
        times.push(milliseconds(|| work(index)));
        if (index + 1) % (count / 5) == 0 {
            resident.push(resident_megabytes().to_string());
        }
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    [ms(median(times)), ms(slowest), resident.join(", ")]
}

fn resident_megabytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    kilobytes.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}
