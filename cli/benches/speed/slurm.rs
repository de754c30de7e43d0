//! One changed annotation on its way from a real control plane, through `berth slurm`, to a real slurmctld.

use std::time::Duration;

use crate::measure::{heading, median, milliseconds, ms, row};
use crate::support::kubernetes::Cluster;
use crate::support::process::Daemon;
use crate::support::slinky::{FEATURES, prepare, worker};
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::wait_until;

const NODES: usize = 4000;
const NODES_PER_RACK: usize = 18;
const RACKS_PER_PARENT: usize = 8;
const CHANGES: usize = 15;
const BATCH_DELAY: Duration = Duration::from_millis(100);

fn name(number: usize) -> String {
    format!("n{number:04}")
}

pub fn run() {
    let cluster = Cluster::start();
    let objects = (0..NODES).flat_map(|number| {
        let rack = number / NODES_PER_RACK;
        let [mut node, pod] = worker(&name(number), &format!("p{}", rack / RACKS_PER_PARENT), &format!("r{rack}"));
        node["metadata"]["annotations"][FEATURES] = format!("leaf-{rack},nvme").into();
        [node, pod]
    });
    prepare(&cluster);
    cluster.create(objects);
    println!("{NODES} nodes, and a batching delay of {BATCH_DELAY:?}, which the latencies include\n");
    heading(&["Through", "First pass", "Median latency", "Worst latency", "Peak memory"]);
    for transport in [Transport::Rest, Transport::Scontrol] {
        measure(&cluster, transport);
    }
}

fn measure(cluster: &Cluster, transport: Transport) {
    let lab = SlurmLab::up_with(&["--nodes", &format!("n[0000-{:04}]", NODES - 1), "--no-slurmd"]);
    std::fs::remove_file(lab.path("conf/topology.conf")).unwrap();
    let mut berth = lab.berth(transport);
    berth.args(["--kubernetes", "--topology-file", &lab.path("conf/topology.conf")]);
    berth.arg(format!("--nodes-per-block={NODES_PER_RACK}")).arg(format!("--blocks-per-domain={RACKS_PER_PARENT}"));
    berth.arg(format!("--batch-delay={BATCH_DELAY:?}")).env_remove("BERTH_POLL_INTERVAL");
    let daemon = Daemon::start(berth.env("KUBECONFIG", cluster.kubeconfig()));
    wait_until("the first pass", || daemon.metric("berth_slurm_writes_total{kind=\"features\"}") >= NODES as f64);
    let first_pass = daemon.metric("berth_pass_seconds_sum{reconciler=\"slurm\"}") * 1000.0;

    let latencies = Vec::from_iter((0..CHANGES).map(|change| {
        // The pauses spread the changes over a minute, so that the daemon's polls and its read of every node fall in.
        std::thread::sleep(Duration::from_millis(4300));
        let (node, feature) = (name(change * NODES / CHANGES), format!("{transport:?}-{change}"));
        milliseconds(|| {
            cluster.kubectl(&[
                "annotate",
                "--overwrite",
                "node",
                &format!("host-{node}"),
                &format!("{FEATURES}={feature}"),
            ]);
            wait_until("the feature", || lab.features(&node)[1] == format!("k8s/{feature}"));
        })
    }));
    let worst = latencies.iter().copied().fold(0.0, f64::max);
    let memory = format!("{:.0} MB", daemon.peak_memory() as f64 / 1e6);
    row(&[format!("{transport:?}"), ms(first_pass), ms(median(latencies)), ms(worst), memory]);
}
