//! Where a node is in the layout.

use std::collections::BTreeMap;

use super::LaidOutBlock;

/// A node's place in the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat<'a> {
    /// The name of its parent domain, as in the domain label.
    pub domain: &'a str,
    /// The name of its block.
    pub block: &'a str,
    /// The block's position in its parent, from 1.
    pub position: u32,
}

pub(super) fn by_node(layout: &[LaidOutBlock]) -> BTreeMap<&str, Seat<'_>> {
    let mut seats = BTreeMap::new();
    for block in layout {
        let seat = Seat { domain: &block.domain, block: &block.name, position: block.position };
        seats.extend(block.nodes.iter().map(|node| (node.as_str(), seat)));
    }
    seats
}
