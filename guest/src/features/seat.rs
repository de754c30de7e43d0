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
    /// Its parent's id in the inventory, which may be any text.
    pub parent_id: &'a str,
    /// Its rack's id in the inventory, which may be any text.
    pub rack_id: &'a str,
}

pub(super) fn by_node(layout: &[LaidOutBlock]) -> BTreeMap<&str, Seat<'_>> {
    let mut seats = BTreeMap::new();
    for LaidOutBlock { domain, name, position, parent_id, rack_id, nodes } in layout {
        let seat = Seat { domain, block: name, position: *position, parent_id, rack_id };
        seats.extend(nodes.iter().map(|node| (node.as_str(), seat)));
    }
    seats
}
