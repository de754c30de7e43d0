//! The controller and the real scheduler together: how tightly pods are packed, and how a newcomer fares in a burst.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::measure::{heading, ms, row, scaled};
use crate::support::dra::{self, NVIDIA};
use crate::support::kubernetes::Cluster;
use crate::support::modelplane::{self, H100, class, deployment, gpu_node, node_selector};
use crate::support::wait_until;

const NODES: usize = 141;
const GPUS: usize = 570;

pub fn run() {
    let cluster = Cluster::with_berth();
    let declared = [dra::class(NVIDIA, &[]), class("h100", H100), modelplane::cluster("here", &[("m", "h100", NODES)])];
    cluster.create((0..NODES).flat_map(|at| gpu_node(&format!("m-{at}"), "m")).chain(declared));
    let controller = cluster.controller(&[]);
    controller.wait_for_log("wrote");
    heading(&["Work", "Result"]);

    let (mut random, mut models, mut left, mut pods) = (fastrand::Rng::with_seed(1), Vec::new(), GPUS, 0);
    while left > 0 {
        let size = [1, 1, 2, 4, 8][random.usize(..5)].min(1 << left.ilog2());
        let replicas = random.usize(1..=6).min(left / size);
        models.push(deployment(&format!("model-{}", models.len()), replicas, node_selector(size, "1Gi")));
        (left, pods) = (left - size * replicas, pods + replicas);
    }
    cluster.create(models);
    let nodes = || cluster.kubectl(&["get", "pods", "-o", "jsonpath={.items[*].spec.nodeName}"]);
    wait_until("every pod to be bound", || nodes().split_whitespace().count() == pods);
    let touched = nodes().split_whitespace().collect::<BTreeSet<_>>().len();
    row(&[
        format!("{GPUS} GPUs in {pods} pods on {NODES} nodes"),
        format!("{touched} nodes touched, of {} at best", GPUS.div_ceil(8)),
    ]);

    cluster.kubectl(&["create", "namespace", "other"]);
    let burst = scaled(2000);
    let mut waits = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            cluster.create((0..burst).map(|at| deployment(&format!("burst-{at}"), 1, node_selector(1, "1Gi"))))
        });
        for number in 0..5 {
            std::thread::sleep(Duration::from_secs(4));
            let name = format!("newcomer-{number}");
            let mut newcomer = deployment(&name, 1, node_selector(1, "1Gi"));
            newcomer["metadata"]["namespace"] = Value::from("other");
            cluster.create([newcomer]);
            let start = Instant::now();
            wait_until("its status", || controller.log().contains(&format!("status of ModelDeployment other/{name}")));
            waits.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    });
    row(&[
        format!("Slowest of 5 newcomers' statuses among {burst} arrivals"),
        ms(waits.into_iter().fold(0.0, f64::max)),
    ]);
}
