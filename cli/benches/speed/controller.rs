//! The controller on a large cluster: its memory, and what one change costs.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{heading, median, ms, row, scaled};
use crate::scheduler::gpu_node;
use crate::support::berth;
use crate::support::dra::{self, NVIDIA};
use crate::support::kubernetes::Cluster;
use crate::support::modelplane::{self, H100, class, deployment, node_selector};
use crate::support::process::Daemon;

const POOLS: usize = 10;
const BATCH_DELAY: &str = "200ms";
const CHANGES: usize = 5;
/// With no write for this long, the controller has settled.
const QUIET: Duration = Duration::from_secs(10);

pub fn run() {
    let (nodes, deployments) = (scaled(5000), scaled(500));
    let cluster = Cluster::with_berth();
    populate(&cluster, nodes, deployments);
    // This fills the module cache, so that the peak is not the compiler's.
    berth(&["place", "examples/fleet"]).exits(0);
    let controller = cluster.controller(&["--batch-delay", BATCH_DELAY]);
    while !cluster
        .kubectl(&["get", "md", "-o", "jsonpath={.items[*].status.replicas.bound}"])
        .split(' ')
        .eq(vec!["2"; deployments])
    {
        std::thread::sleep(QUIET);
    }
    settle(&controller);

    println!("{nodes} Nodes and {deployments} ModelDeployments, with a batching delay of {BATCH_DELAY}\n");
    heading(&["Change", "Until it is written", "Writes until settled", "Objects written"]);
    measure(&controller, "One deployment's selector", "Deployment", |at| {
        cluster.apply(&deployment(&format!("model-{at}"), 2, node_selector(1 << (at % 4), "1Gi")).to_string());
    });
    measure(&controller, "One node is cordoned", "InferenceCluster", |at| {
        cluster.kubectl(&["cordon", &format!("node-{at:04}")]);
    });
    println!("\nPeak resident memory: {} MB", controller.peak_memory() / 1_000_000);
}

fn populate(cluster: &Cluster, nodes: usize, deployments: usize) {
    let names: Vec<_> = (0..POOLS).map(|pool| format!("pool-{pool}")).collect();
    let pools = names.iter().enumerate().map(|(at, name)| (name.as_str(), ["h100", "h200"][at % 2], nodes / POOLS));
    let device_class = dra::class(NVIDIA, &[&format!(r#"device.driver == "{NVIDIA}""#)]);
    cluster.create([
        device_class,
        class("h100", H100),
        class("h200", "143771Mi"),
        modelplane::cluster("here", &Vec::from_iter(pools)),
    ]);
    let labelled = |number: usize| {
        let [mut node, slice] = gpu_node(number);
        node["metadata"]["labels"]["modelplane.ai/pool"] = json!(names[number % POOLS]);
        [node, slice]
    };
    cluster.create((0..nodes).flat_map(labelled));
    let wants = |at: usize| {
        deployment(&format!("model-{at}"), 2, node_selector(1 << (at % 4), &format!("{}Mi", 40_000 + 200 * at)))
    };
    cluster.apply(&dra::list((0..deployments).map(wants)));
}

/// What the controller has written so far, as its log names it.
fn writes(controller: &Daemon) -> Vec<String> {
    let object = |line: &str| Some(line.split_once("object=\"")?.1.split_once('"')?.0.to_owned());
    controller.log().lines().filter(|line| line.contains("wrote")).filter_map(object).collect()
}

fn settle(controller: &Daemon) {
    let mut seen = None;
    while seen.replace(writes(controller).len()) != seen {
        std::thread::sleep(QUIET);
    }
}

/// Times each change from its acceptance to the first write of an object of `kind`.
fn measure(controller: &Daemon, title: &str, kind: &str, change: impl Fn(usize)) {
    let once = |at| {
        let before = writes(controller).len();
        change(at);
        let start = Instant::now();
        while !writes(controller)[before..].iter().any(|object| object.split(' ').any(|word| word == kind)) {
            assert!(start.elapsed() < 10 * QUIET, "no {kind} was written");
            std::thread::sleep(Duration::from_millis(10));
        }
        let latency = start.elapsed().as_secs_f64() * 1000.0;
        settle(controller);
        let written = writes(controller).split_off(before);
        [latency, written.len() as f64, BTreeSet::from_iter(written).len() as f64]
    };
    let runs: Vec<_> = (0..CHANGES).map(once).collect();
    let [latency, writes, objects] = [0, 1, 2].map(|column| median(runs.iter().map(|run| run[column])));
    row(&[title.into(), ms(latency), writes.to_string(), objects.to_string()]);
}
