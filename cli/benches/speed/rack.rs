//! A rack that returns to the sheet, on its way through `berth slurm` into its block in a real slurmctld.

use std::time::Duration;

use crate::measure::{heading, median, milliseconds, ms, row};
use crate::support::process::Daemon;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{Scratch, wait_until};

const RACKS: usize = 223;
const NODES_PER_RACK: usize = 18;
const CHANGES: usize = 5;

fn nodes(rack: usize) -> String {
    format!("n[{:04}-{:04}]", rack * NODES_PER_RACK, (rack + 1) * NODES_PER_RACK - 1)
}

pub fn run() {
    println!("{} nodes, and a batching delay of 100ms, which the latencies include\n", RACKS * NODES_PER_RACK);
    heading(&["Through", "Median latency", "Worst latency", "Reconfigures after the first", "Peak memory"]);
    for transport in [Transport::Rest, Transport::Scontrol] {
        measure(transport);
    }
}

fn measure(transport: Transport) {
    let lab = SlurmLab::up_with(&["--nodes", &format!("n[0000-{:04}]", RACKS * NODES_PER_RACK - 1), "--no-slurmd"]);
    std::fs::remove_file(lab.path("conf/topology.conf")).unwrap();
    let scratch = Scratch::new();
    let list = |away: usize| {
        let rows =
            (0..RACKS).filter(|&rack| rack != away).map(|rack| format!("{},p{},r{rack},a\n", nodes(rack), rack / 8));
        scratch.write("racks.csv", format!("node,parent,base,features\n{}", String::from_iter(rows)))
    };
    let mut berth = lab.berth(transport);
    berth.args(["--inventory", &list(RACKS), "--topology-file", &lab.path("conf/topology.conf"), "--grace-period=0s"]);
    let daemon =
        Daemon::start(berth.args(["--nodes-per-block=18", "--blocks-per-domain=8"]).env_remove("BERTH_POLL_INTERVAL"));
    daemon.wait_for_log("set the features of");

    let latencies = Vec::from_iter((1..=CHANGES).map(|change| {
        let rack = change * 40;
        let is_in_block = || lab.show(&["topology", "default"]).contains(&format!("Nodes={} ", nodes(rack)));
        lab.scontrol(&["update", &format!("NodeName={}", nodes(rack)), "State=DRAIN", "Reason=service"]);
        list(rack);
        wait_until("the rack to leave", || !is_in_block());
        std::thread::sleep(Duration::from_millis(2300));
        milliseconds(|| {
            list(RACKS);
            wait_until("the rack to return", is_in_block);
        })
    }));
    let (worst, memory) = (latencies.iter().copied().fold(0.0, f64::max), daemon.peak_memory() as f64 / 1e6);
    row(&[
        format!("{transport:?}"),
        ms(median(latencies)),
        ms(worst),
        (lab.reconfigures() - 1).to_string(),
        format!("{memory:.0} MB"),
    ]);
}
