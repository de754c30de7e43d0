//! A whole `berth place` process: a small one, and how the cost grows with the pools and with the deployments.

use serde_json::Value;

use crate::measure::{Process, heading, ms, process, row, scaled};
use crate::support::Scratch;
use crate::support::dra::list;
use crate::support::modelplane::{class, cluster, deployment, node_selector};

const POOLS_IN_A_CLUSTER: usize = 10;

/// Each pool has a class of its own and each deployment a selector of its own, so no result can be shared. About half
/// of the pools suit each deployment, and there is room for all.
pub fn fleet(pools: usize, deployments: usize) -> Vec<Value> {
    let names: Vec<_> = (0..pools).map(|pool| format!("pool-{pool}")).collect();
    let classes =
        names.iter().enumerate().map(|(at, name)| class(name, &format!("{}Mi", [20_000, 80_000][at % 2] + at)));
    let clusters = names.chunks(POOLS_IN_A_CLUSTER).enumerate().map(|(at, names)| {
        let pools: Vec<_> = names.iter().map(|name| (name.as_str(), name.as_str(), 2 * deployments)).collect();
        cluster(&format!("cluster-{at}"), &pools)
    });
    let wants =
        |at: usize| deployment(&format!("model-{at}"), 2, node_selector(1 << (at % 4), &format!("{}Mi", 40_000 + at)));
    classes.chain(clusters).chain((0..deployments).map(wants)).collect()
}

pub fn run() {
    let scratch = Scratch::new();
    let measure = |(pools, deployments)| {
        let figures = process(&["place", &scratch.write("fleet.json", list(fleet(pools, deployments)))], 0);
        line(&format!("{pools} pools, {deployments} deployments"), &figures);
        figures
    };
    heading(&["`berth place` on", "Time", "Memory"]);
    line("`examples/fleet`", &process(&["place", "examples/fleet"], 0));
    let (few, many) = (20, scaled(200));
    for (title, sizes) in [("pools", [(many, few), (10 * many, few)]), ("deployments", [(few, many), (few, 10 * many)])]
    {
        let [small, large] = sizes.map(measure);
        let growth = [large.milliseconds / small.milliseconds, large.peak_megabytes / small.peak_megabytes];
        row(&[format!("Ten times the {title}"), format!("{:.1}x", growth[0]), format!("{:.1}x", growth[1])]);
    }
    measure((10 * many, 10 * many));
}

fn line(title: &str, figures: &Process) {
    row(&[title.into(), ms(figures.milliseconds), format!("{:.0} MiB", figures.peak_megabytes)]);
}
