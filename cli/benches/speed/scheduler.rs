//! Berth beside a real kube-scheduler, on the same fleet and the same claims. The scheduler finds no node for any.

use berth_engine::allocation::Verdict;
use serde_json::{Value, json};

use crate::measure::{self, Process, heading, median, milliseconds, ms, row};
use crate::support::dra::{NVIDIA, claim, class, list, memory_at_least, node, pod, request, slice};
use crate::support::kubernetes::Cluster;
use crate::support::{Scratch, wait_for};

/// The first is there to show how the cost grows to the last.
const SIZES: [usize; 3] = [500, 1000, 5000];
const ATTEMPTS: usize = 9;
const KINDS: &str = "deviceclasses,resourceslices,nodes";
const CLAIMS: usize = 51;
const GPU: &str = r#"device.attributes["gpu.nvidia.com"]"#;

/// Selectors that differ for each number.
type Selector = fn(usize) -> String;
const SELECTORS: [(&str, Selector); 2] = [("Four clauses", four_clauses), ("`uuid`", by_uuid)];

/// It fails on its third clause.
fn four_clauses(number: usize) -> String {
    let capability = format!(r#"{GPU}.cudaComputeCapability.isGreaterThan(semver("9.0.{number}"))"#);
    let memory = memory_at_least(&format!("{}Mi", 80_000 + number));
    format!(r#"device.driver == "{NVIDIA}" && {GPU}.architecture == "Hopper" && {capability} && {memory}"#)
}

fn by_uuid(number: usize) -> String {
    format!(r#"{GPU}.uuid == "GPU-00000000-0000-0000-0000-{number:012}""#)
}

pub fn stuck_claim(name: &str, selector: &str) -> Value {
    claim(name, json!({ "requests": [request("gpu", NVIDIA, 1, &[selector])] }))
}

/// A node and its slice of 8 GPUs, each with the attributes that NVIDIA's driver publishes and its own `uuid`.
pub fn gpu_node(number: usize) -> [Value; 2] {
    let name = format!("node-{number:04}");
    let (product, memory) = [("NVIDIA H100 80GB HBM3", "81559Mi"), ("NVIDIA H200", "143771Mi")][number % 2];
    let mut random = fastrand::Rng::with_seed(number as u64);
    let gpus = (0..8).map(|index| {
        let [a, b, c, d] = [(); 4].map(|()| random.u16(..));
        let attributes = json!({
            "type": { "string": "gpu" },
            "uuid": { "string": format!("GPU-{:08x}-{a:04x}-{b:04x}-{c:04x}-{d:04x}{number:07x}{index}", random.u32(..)) },
            "productName": { "string": product },
            "brand": { "string": "Nvidia" },
            "architecture": { "string": "Hopper" },
            "addressingMode": { "string": "HMM" },
            "cudaComputeCapability": { "version": "9.0.0" },
            "driverVersion": { "version": "580.105.8" },
            "cudaDriverVersion": { "version": "13.0.0" },
            "resource.kubernetes.io/pciBusID": { "string": format!("0000:{index}b:00.0") },
            "resource.kubernetes.io/pcieRoot": { "string": format!("pci0000:{index}7") },
            "resource.kubernetes.io/numaNode": { "int": index / 4 },
        });
        json!({ "name": format!("gpu-{index}"), "attributes": attributes, "capacity": { "memory": { "value": memory } } })
    });
    [node(&name, json!({ "kubernetes.io/hostname": name })), slice(&name, NVIDIA, gpus)]
}

/// The figures for one size of fleet. The arrays go by `SELECTORS`.
struct Figures {
    attempts: [f64; 2],
    claims: [f64; 2],
    process: Process,
    megabytes: usize,
    dump: String,
}

pub fn run() {
    let cluster = Cluster::start();
    let version: Value = serde_json::from_str(&cluster.kubectl(&["version", "-o", "json"])).unwrap();
    println!("kube-scheduler {}\n", version["serverVersion"]["gitVersion"].as_str().unwrap());
    cluster.create([class(NVIDIA, &[&format!(r#"device.driver == "{NVIDIA}" && {GPU}.type == "gpu""#)])]);

    heading(&["Nodes", "Work", "Scheduler's attempt", "Berth", "Times faster"]);
    let mut existing = 0;
    let [small, _, large] = SIZES.map(|nodes| {
        cluster.create((std::mem::replace(&mut existing, nodes)..nodes).flat_map(gpu_node));
        let figures = measure(&cluster, nodes);
        let line = |work: String, theirs: f64, ours: f64| {
            row(&[nodes.to_string(), work, ms(theirs), ms(ours), format!("{:.1}", theirs / ours)]);
        };
        for (index, (title, _)) in SELECTORS.iter().enumerate() {
            line(format!("{title}, on a loaded fleet"), figures.attempts[index], figures.claims[index]);
        }
        let Process { milliseconds, cpu_milliseconds, peak_megabytes } = figures.process;
        let usage = format!("{} of CPU, {peak_megabytes:.0} MiB", ms(cpu_milliseconds));
        line(format!("A process on {} MB of JSON ({usage})", figures.megabytes), figures.attempts[0], milliseconds);
        if nodes == SIZES[1] {
            let yaml = cluster.kubectl(&["get", KINDS, "-o", "yaml"]);
            let Process { milliseconds, cpu_milliseconds, .. } = explain_file("fleet.yaml", &yaml);
            let work = format!("A process on {} MB of YAML ({} of CPU)", yaml.len() / 1_000_000, ms(cpu_milliseconds));
            line(work, figures.attempts[0], milliseconds);
        }
        figures
    });
    println!();
    busy(&cluster, &large.dump);

    println!();
    heading(&[&format!("From {} to {} nodes", SIZES[0], SIZES[2]), "Growth"]);
    let growth = |title: &str, figure: &dyn Fn(&Figures) -> f64| {
        row(&[title, &format!("{:.1}x", figure(&large) / figure(&small))])
    };
    for (index, (title, _)) in SELECTORS.iter().enumerate() {
        growth(title, &|figures| figures.claims[index]);
    }
    growth("A process's time", &|figures| figures.process.milliseconds);
    growth("A process's memory", &|figures| figures.process.peak_megabytes);
}

fn measure(cluster: &Cluster, nodes: usize) -> Figures {
    let attempts = SELECTORS.map(|(_, selector)| {
        // The first attempt fills the scheduler's caches.
        let times: Vec<_> = (0..=ATTEMPTS)
            .map(|number| attempt(cluster, |name| stuck_claim(name, &selector(nodes + number))))
            .collect();
        median(times[1..].iter().copied())
    });
    let dump = cluster.kubectl(&["get", KINDS, "-o", "json"]);
    let claims = SELECTORS.map(|(_, selector)| {
        let claims = (0..CLAIMS).map(|number| stuck_claim(&format!("claim-{number}"), &selector(nodes + number)));
        let (mut fleet, claims) = measure::fleet(&[&dump, &list(claims)], "claim-");
        median(claims.into_iter().map(|claim| {
            milliseconds(|| {
                let explanation = fleet.explain(&[claim]).unwrap().remove(0);
                let explained: usize = explanation.misses.iter().map(|miss| miss.nodes.len()).sum();
                assert_eq!((explanation.verdict, explained), (Verdict::Unallocatable, nodes));
            })
        }))
    });
    let process = explain_file("fleet.json", &dump);
    Figures { attempts, claims, process, megabytes: dump.len() / 1_000_000, dump }
}

fn explain_file(name: &str, dump: &str) -> Process {
    let scratch = Scratch::new();
    let claim = scratch.write("claim.json", stuck_claim("claim", &four_clauses(1)).to_string());
    measure::process(&["explain", &scratch.write(name, dump), &claim], 1)
}

/// One more pod that wants 4 GPUs, where claims hold from 5 to 8 of each node's. `idle` is a dump from before.
fn busy(cluster: &Cluster, idle: &str) {
    let holders = (0..SIZES[2]).map(|number| {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let (count, pool) = (random.usize(5..=8), format!("node-{number:04}"));
        let held = random.choose_multiple(0..8, count).into_iter();
        let results =
            held.map(|gpu| json!({ "request": "gpu", "driver": NVIDIA, "pool": pool, "device": format!("gpu-{gpu}") }));
        let mut holder =
            claim(&format!("holder-{number}"), json!({ "requests": [request("gpu", NVIDIA, count, &[])] }));
        holder["status"] = json!({ "allocation": { "devices": { "results": Value::from_iter(results) } } });
        holder
    });
    let holders: Vec<_> = holders.collect();
    cluster.create(holders.clone());
    let holders = list(holders);
    cluster
        .try_kubectl(&["apply", "--server-side", "--subresource=status", "--validate=false", "-f", "-"], &holders)
        .exits(0);

    let wanting = |name: &str, number: usize| {
        let selector = four_clauses(number).replace("isGreaterThan(semver(\"9.", "isGreaterThan(semver(\"8.");
        claim(name, json!({ "requests": [request("gpu", NVIDIA, 4, &[&selector])] }))
    };
    let theirs = median((0..=ATTEMPTS).map(|number| attempt(cluster, |name| wanting(name, number))).skip(1));
    let pods = (0..CLAIMS).flat_map(|number| {
        let mut pod = pod(&format!("claim-{number}"));
        pod["metadata"]["name"] = format!("pod-{number}").into();
        [pod, wanting(&format!("claim-{number}"), number)]
    });
    let pods = list(pods);
    let [on_idle, on_busy] = [("", Verdict::Allocated), (&*holders, Verdict::Unallocatable)].map(|(held, verdict)| {
        let (mut fleet, pods) = measure::fleet(&[idle, held, &pods], "pod-");
        median(
            pods.into_iter().map(|pod| milliseconds(|| assert_eq!(fleet.explain(&[pod]).unwrap()[0].verdict, verdict))),
        )
    });
    heading(&[
        "One more pod",
        "Scheduler's attempt",
        "Berth",
        "Times faster",
        "Berth on the idle fleet",
        "Busy over idle",
    ]);
    let (faster, dearer) = (format!("{:.0}", theirs / on_busy), format!("{:.1}x", on_busy / on_idle));
    row(&[format!("{} busy nodes", SIZES[2]), ms(theirs), ms(on_busy), faster, ms(on_idle), dearer]);
}

/// How long the scheduler takes, by its own clock, to find that a new claim fits nowhere.
fn attempt(cluster: &Cluster, claim: impl Fn(&str) -> Value) -> f64 {
    let name = format!("claim-{}", fastrand::u64(..));
    cluster.create([claim(&name)]);
    // The claim has to reach the scheduler's cache before its pod does.
    std::thread::sleep(std::time::Duration::from_millis(200));
    let before = failed_attempts(cluster);
    cluster.create([pod(&name)]);
    let after =
        wait_for("the scheduler's attempt", || Some(failed_attempts(cluster)).filter(|after| after.0 > before.0));
    wait_for("the scheduler's verdict", || {
        cluster.get(&["pod", &name]).to_string().contains("cannot allocate all claims").then_some(())
    });
    cluster.kubectl(&["delete", "pod,resourceclaim", &name]);
    (after.1 - before.1) / (after.0 - before.0) * 1000.0
}

/// The number of attempts that found no node, and their total time in seconds.
fn failed_attempts(cluster: &Cluster) -> (f64, f64) {
    let metrics = cluster.scheduler_metrics();
    let [count, seconds] = ["count", "sum"].map(|part| {
        let name = format!("scheduler_scheduling_attempt_duration_seconds_{part}{{");
        let line = metrics.lines().find(|line| line.starts_with(&name) && line.contains(r#"result="unschedulable""#));
        line.map_or(0.0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
    });
    (count, seconds)
}
