//! The layout of a large fleet, and of one a tenth its size.

use berth_engine::topology::{History, LayoutInput, Shape};
use berth_input::Source;
use berth_topology::{Sheets, ledger_shape};

use crate::measure::{STANDARD, heading, median, milliseconds, ms, process, row};
use crate::support::Scratch;

const NODES_PER_BLOCK: u32 = 18;
const BLOCKS_PER_DOMAIN: u32 = 16;

pub fn run() {
    heading(&["Nodes", "Guest, first layout", "Guest, with its ledger", "`berth layout`", "Peak memory"]);
    let sizes = [10_080, 100_800].map(|nodes| (nodes, figures(nodes)));
    for (nodes, [first, again, whole, memory]) in sizes {
        row(&[nodes.to_string(), ms(first), ms(again), ms(whole), format!("{memory:.0} MB")]);
    }
    let growth = sizes[1].1.iter().zip(sizes[0].1).map(|(large, small)| format!("{:.1}x", large / small));
    row(&Vec::from_iter(["Growth".into()].into_iter().chain(growth)));
}

fn figures(nodes: u32) -> [f64; 4] {
    // A row for each node, in an order that follows neither racks nor names.
    let mut numbers: Vec<_> = (0..nodes).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    let rows = numbers.iter().map(|node| {
        let rack = node / NODES_PER_BLOCK;
        format!("node{node:06},pod-{},rack-{rack}\n", rack / BLOCKS_PER_DOMAIN)
    });
    let csv: String = ["node,parent,base\n".into()].into_iter().chain(rows).collect();
    let (nodes_per_block, blocks_per_domain) = (Some(NODES_PER_BLOCK), Some(BLOCKS_PER_DOMAIN));
    let shape = Shape { nodes_per_block, blocks_per_domain, ..ledger_shape() };
    let sheets = Sheets::read(&[Source::decode("racks.csv", csv.clone().into()).unwrap()], Default::default()).unwrap();
    let first = sheets.inventory().unwrap().question(shape);
    let layout = STANDARD.ask(&first).unwrap();
    assert!(layout.left_out.is_empty());
    let again = LayoutInput { history: History::Ledger(layout.ledger), ..first.clone() };
    let time = |question: &LayoutInput| median((0..9).map(|_| milliseconds(|| drop(STANDARD.ask(question).unwrap()))));

    let scratch = Scratch::new();
    let sizes = [format!("--nodes-per-block={NODES_PER_BLOCK}"), format!("--blocks-per-domain={BLOCKS_PER_DOMAIN}")];
    let (inventory, ledger) = (scratch.write("racks.csv", csv), scratch.path("ledger"));
    let whole = process(&["layout", &inventory, &sizes[0], &sizes[1], "--ledger", &ledger], 0);
    [time(&first), time(&again), whole.milliseconds, whole.peak_megabytes]
}
