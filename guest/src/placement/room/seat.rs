//! Finds the node for a pod.

use std::rc::Rc;

use super::pods::Pods;
use super::state::{Fitted, Node, PoolRoom, Room};
use super::tree::ROOT;
use crate::placement::matching::Stock;

/// When nodes are counted for an empty pool, a pod tries this many of the last ones before it takes another.
const RECENT_NODES: usize = 8;

/// Where a pod may go.
#[derive(Clone, Copy)]
pub(in crate::placement) struct Scope {
    /// A rack of the pool's tree. None for the whole pool, with the nodes that it could add.
    pub(super) rack: Option<usize>,
    /// Whether the racks' spare nodes are off limits.
    pub(super) keeps_spare: bool,
}

impl Scope {
    /// For a new replica.
    pub const NEW: Self = Self { rack: None, keeps_spare: true };
    /// For a replica that is in the pool already.
    pub const ANY: Self = Self { rack: None, keeps_spare: false };
}

impl Room<'_> {
    /// Seats some pods, each on the node that it leaves fullest. Returns how many found room.
    pub fn seat(&mut self, pool: usize, pods: &Pods, scope: Scope) -> u32 {
        if pods.slots().is_none() {
            return pods.count;
        }
        (0..pods.count).take_while(|_| self.seat_one(pool, pods, scope)).count() as u32
    }

    /// Seats all the pods. After a failure, the caller undoes what was seated.
    pub fn seat_all(&mut self, pool: usize, members: &[Pods], scope: Scope) -> bool {
        members.iter().all(|pods| self.seat(pool, pods, scope) == pods.count)
    }

    fn seat_one(&mut self, pool: usize, pods: &Pods, scope: Scope) -> bool {
        if let Some((node, fitted)) = self.best(pool, pods, scope) {
            self.take(node, fitted);
            if scope.rack.is_none() && self.pools[pool].is_live {
                self.note_unpinned(node);
            }
            return true;
        }
        scope.rack.is_none() && self.pools[pool].unopened > 0 && self.seat_on_new(pool, pods).is_some()
    }

    /// Among nodes with as few devices free, that of the rack with the fewest idle nodes wins.
    fn best(&self, pool: usize, pods: &Pods, scope: Scope) -> Option<(usize, Fitted)> {
        let PoolRoom { tree, spare_nodes, .. } = &self.pools[pool];
        let mut best = None;
        for position in scope.rack.map_or(0..tree.units.len(), |rack| rack..rack + 1) {
            let unit = &tree.units[position];
            let is_at_spare = scope.keeps_spare && position != ROOT && unit.idle <= *spare_nodes;
            for &(is_added, free, node) in &unit.usable {
                let key = (is_added, free, if position == ROOT { 0 } else { unit.idle });
                if best.as_ref().is_some_and(|(least, _)| *least <= key) {
                    break;
                }
                if !(is_at_spare && self.nodes[node].is_idle())
                    && let Some(fitted) = self.fit(node, pods)
                {
                    best = Some((key, (node, fitted)));
                    break;
                }
            }
        }
        best.map(|(_, seat)| seat)
    }

    pub(super) fn fit(&self, position: usize, pods: &Pods) -> Option<Fitted> {
        let (node, slots) = (&self.nodes[position], pods.slots()?);
        if slots.get(position, node.version) == Some(0) {
            return None;
        }
        let fitted = match (node.real, &pods.shape, &pods.matched) {
            (Some(real), Some(shape), _) => {
                let grant = shape.matcher.fit(&self.usage, real);
                grant.and_then(|grant| Some((Some(grant), self.less_synthetic(node, pods)?)))
            }
            (_, _, Some(matched)) => matched.take(&node.stock).map(|left| (None, left)),
            _ => Some((None, node.stock.clone())),
        };
        if fitted.is_none() {
            slots.set(position, node.version, 0);
        }
        fitted
    }

    /// A real node's stock with one more pod. Its DRA entries stay full, since the usage counts those devices.
    pub(super) fn less_synthetic(&self, node: &Node, pods: &Pods) -> Option<Rc<Stock>> {
        let (Some(matched), PoolRoom { class: Some(class), empty, .. }) = (&pods.matched, &self.pools[node.pool])
        else {
            return Some(node.stock.clone());
        };
        if !matched.takes_synthetic() {
            return Some(node.stock.clone());
        }
        let (left, mut stock) = (matched.take(&node.stock)?, Stock::clone(empty));
        class.synthetic_entries().for_each(|entry| stock.whole[entry] = left.whole[entry]);
        Some(Rc::new(stock))
    }

    /// The nodes that some copies of an engine fill when all are empty. None if a pod does not fit an empty node.
    pub fn nodes_needed(&mut self, pool: usize, members: &[Pods], copies: u32) -> Option<u64> {
        // The node that empty ones are taken to be like may not suit these pods, although others of the pool do.
        self.fill_empty_nodes(pool, members, copies).or_else(|| {
            let by_class: Vec<_> = members.iter().map(|pods| Pods { shape: None, ..pods.clone() }).collect();
            self.fill_empty_nodes(pool, &by_class, copies)
        })
    }

    fn fill_empty_nodes(&mut self, pool: usize, members: &[Pods], copies: u32) -> Option<u64> {
        let (start, mut opened) = (self.mark(), Vec::new());
        let claiming = members.iter().filter(|pods| pods.matched.is_some());
        let mut each = (0..copies).flat_map(|_| claiming.clone()).flat_map(|pods| (0..pods.count).map(move |_| pods));
        let fits = each.all(|pods| {
            let recent = opened.iter().rev().take(RECENT_NODES).find_map(|&node| Some((node, self.fit(node, pods)?)));
            match recent {
                Some((node, fitted)) => self.take(node, fitted),
                None => return self.seat_on_new(pool, pods).map(|node| opened.push(node)).is_some(),
            }
            true
        });
        self.undo(start);
        fits.then_some(opened.len() as u64)
    }
}
