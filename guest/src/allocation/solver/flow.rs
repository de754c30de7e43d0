//! Whether some needs can all be met from some stocks: a maximum flow.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;

/// A number of devices wanted.
#[derive(Clone)]
pub(super) struct Need {
    pub count: u64,
    /// The most that it could draw from each stock.
    pub draws: Vec<u64>,
}

/// Some needs that together want more than they can get, by index. None if all can be met.
pub(super) fn starved(needs: &[Need], stocks: &[u64]) -> Option<Vec<usize>> {
    if greedy_suffices(needs, stocks) {
        return None;
    }
    let (source, sink) = (NodeIndex::new(0), NodeIndex::new(1));
    let need_node = |need| NodeIndex::new(2 + need);
    let stock_node = |stock| NodeIndex::new(2 + needs.len() + stock);
    let mut network = DiGraph::<(), u64>::new();
    for _ in 0..2 + needs.len() + stocks.len() {
        network.add_node(());
    }
    for (index, need) in needs.iter().enumerate() {
        network.add_edge(source, need_node(index), need.count);
        for (stock, &draw) in need.draws.iter().enumerate().filter(|(_, draw)| **draw > 0) {
            network.add_edge(need_node(index), stock_node(stock), draw);
        }
    }
    for (index, &stock) in stocks.iter().enumerate() {
        network.add_edge(stock_node(index), sink, stock);
    }
    let (total, flows) = dinics(&network, source, sink);
    if total == needs.iter().map(|need| need.count).fold(0, u64::saturating_add) {
        return None;
    }

    // One need that went short, and all that hold something it could use, directly or by trading.
    let mut trades = network.filter_map(|_, ()| Some(()), |_, _| None::<()>);
    let mut short = None;
    for (edge, &flow) in network.raw_edges().iter().zip(&flows) {
        if edge.source() == source {
            short = short.or((flow < edge.weight).then_some(edge.target()));
        } else if edge.target() != sink {
            trades.add_edge(edge.source(), edge.target(), ());
            if flow > 0 {
                trades.add_edge(edge.target(), edge.source(), ());
            }
        }
    }
    let mut walk = Dfs::new(&trades, short?);
    while walk.next(&trades).is_some() {}
    Some((0..needs.len()).filter(|&need| walk.discovered.contains(need_node(need).index())).collect())
}

/// First fit settles most cases, for far less than building a network.
fn greedy_suffices(needs: &[Need], stocks: &[u64]) -> bool {
    let mut stocks = stocks.to_vec();
    needs.iter().all(|need| {
        let mut missing = need.count;
        for (stock, &draw) in stocks.iter_mut().zip(&need.draws) {
            let drawn = missing.min(draw).min(*stock);
            *stock -= drawn;
            missing -= drawn;
        }
        missing == 0
    })
}
