//! What every node has left, with an undo log so that a placement can be tried and taken back.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::pods::Pods;
use super::tree::{ROOT, Tree};
use crate::allocation::{Fleet, Grant, Usage};
use crate::placement::catalog::Class;
use crate::placement::matching::Stock;

pub(super) struct Node {
    pub pool: usize,
    pub unit: usize,
    /// Its position in the usage. None for a node that only its class describes.
    pub real: Option<usize>,
    /// A real node's accelerators.
    pub accelerators: Rc<[usize]>,
    /// Of a real node, only the Synthetic entries are counted here.
    pub stock: Rc<Stock>,
    pub devices: u32,
    pub free: u32,
    pub is_usable: bool,
    /// Whether the pool has yet to add it.
    pub is_added: bool,
    /// Changes with what it has left, and never to a number that meant something else.
    pub version: u32,
}

impl Node {
    pub fn is_idle(&self) -> bool {
        self.is_usable && !self.is_added && self.devices > 0 && self.free == self.devices
    }
}

#[derive(Default)]
pub(in crate::placement) struct PoolRoom<'a> {
    pub(super) cluster: usize,
    pub(super) class: Option<&'a Class<'a>>,
    pub(super) empty: Rc<Stock>,
    pub(super) tree: Tree<'a>,
    pub(super) spare_nodes: u32,
    /// Empty nodes that are only counted until a pod needs one.
    pub(super) unopened: u64,
    /// The node that added ones are taken to be like. Without one, the class describes them.
    pub(super) sample: Option<usize>,
    /// Nodes of the usage that were added and taken back, to be used again.
    pub(super) closed: Vec<usize>,
    /// Changes as a node's version does.
    pub version: u32,
    pub is_live: bool,
    /// The nodes that can take pods, counting those that could be added.
    pub usable: u64,
    /// The nodes that are cordoned or lost.
    pub down: u64,
}

/// What a pod that exists holds.
#[derive(Default)]
pub(super) struct Holding {
    pub grant: Option<Grant>,
    /// Its Synthetic devices, by entry.
    pub synthetic: Vec<u32>,
}

enum Change {
    Took(Option<Grant>),
    /// With the pod's position in the fleet.
    Released(usize, Holding),
}

enum Step {
    /// The pod that was just seated on this node is kept to no rack.
    Unpinned(usize),
    Opened {
        pool_version: u32,
    },
    Changed {
        node: usize,
        change: Change,
        stock: Rc<Stock>,
        versions: [u32; 2],
    },
}

/// What seating an engine would leave behind.
#[derive(Clone, Copy, Default)]
pub(in crate::placement) struct Footprint {
    pub stranded: i64,
    pub idle: i64,
    pub new_nodes: i64,
    /// Whether any of its nodes has yet to be added.
    pub waits_for_nodes: bool,
}

pub(in crate::placement) struct Room<'a> {
    pub pools: Vec<PoolRoom<'a>>,
    /// By cluster.
    pub devices_in_use: Vec<i64>,
    pub fleet: &'a Fleet,
    pub usage: Usage,
    pub(super) nodes: Vec<Node>,
    /// For each of the fleet's nodes, its position in `nodes` if it is in a pool.
    pub(super) by_real: Vec<Option<usize>>,
    /// For each of the fleet's devices, the node that counts it among its accelerators.
    pub(super) by_device: Vec<Option<u32>>,
    /// What pods hold, where that is not simply what the fleet says.
    pub(super) holdings: BTreeMap<usize, Holding>,
    log: Vec<Step>,
    last_version: u32,
}

/// A pod's devices and resources on a node, and the stock that is left.
pub(super) type Fitted = (Option<Grant>, Rc<Stock>);

impl<'a> Room<'a> {
    pub(super) fn empty(fleet: &'a Fleet, clusters: usize) -> Self {
        Self {
            pools: Vec::new(),
            devices_in_use: vec![0; clusters],
            fleet,
            usage: fleet.usage.clone(),
            nodes: Vec::new(),
            by_real: vec![None; fleet.nodes.len()],
            by_device: vec![None; fleet.devices.len()],
            holdings: BTreeMap::new(),
            log: Vec::new(),
            last_version: 0,
        }
    }

    /// Adds a node to the pool for one pod, if that fits on it.
    pub(super) fn seat_on_new(&mut self, position: usize, pods: &Pods) -> Option<usize> {
        let (start, version) = (self.mark(), self.next_version());
        let pool = &mut self.pools[position];
        let sample = pool.sample.filter(|_| pods.shape.is_some()).map(|sample| &self.nodes[sample]);
        let like = sample.and_then(|sample| sample.real);
        let real = like.map(|like| pool.closed.pop().unwrap_or_else(|| self.usage.add_node(self.fleet, like)));
        let devices = sample.map_or_else(|| accelerators_in(pool, &pool.empty), |sample| sample.devices);
        let accelerators = sample.map(|sample| sample.accelerators.clone()).unwrap_or_default();
        let (stock, node) = (pool.empty.clone(), self.nodes.len());
        // Counting nodes for an empty pool goes on past its size.
        pool.unopened = pool.unopened.wrapping_sub(1);
        self.log.push(Step::Opened { pool_version: pool.version });
        let (unit, free, is_usable, is_added) = (ROOT, devices, true, true);
        self.nodes.push(Node {
            pool: position,
            unit,
            real,
            accelerators,
            stock,
            devices,
            free,
            is_usable,
            is_added,
            version,
        });
        self.index(node);
        let Some(fitted) = self.fit(node, pods) else {
            self.undo(start);
            return None;
        };
        self.take(node, fitted);
        Some(node)
    }

    pub(super) fn take(&mut self, node: usize, (grant, stock): Fitted) {
        grant.iter().for_each(|grant| self.usage.take(grant));
        self.change(node, Change::Took(grant), stock);
    }

    pub(super) fn note_unpinned(&mut self, node: usize) {
        self.log.push(Step::Unpinned(node));
    }

    /// The nodes that pods which are kept to no rack were seated on, in that order.
    pub(super) fn unpinned(&self) -> impl Iterator<Item = &Node> {
        self.log.iter().filter_map(|step| if let Step::Unpinned(node) = step { self.nodes.get(*node) } else { None })
    }

    /// Counts the room of a pod that exists as free.
    pub fn release(&mut self, namespace: &str, name: &str) {
        let Some(pod) = self.fleet.position("Pod", namespace, name) else { return };
        let holding = self.holdings.insert(pod, Holding::default());
        let holding = holding.unwrap_or_else(|| Holding { grant: self.fleet.grant_of(pod), synthetic: Vec::new() });
        let Some((grant, node)) = holding.grant.as_ref().and_then(|grant| Some((grant, self.node_of_grant(grant)?)))
        else {
            return;
        };
        self.usage.give_back(grant);
        let mut stock = Stock::clone(&self.nodes[node].stock);
        stock.whole.iter_mut().zip(&holding.synthetic).for_each(|(left, held)| *left += held);
        self.change(node, Change::Released(pod, holding), Rc::new(stock));
    }

    pub(super) fn node_of_grant(&self, grant: &Grant) -> Option<usize> {
        let by_devices = || grant.devices().find_map(|device| self.by_device[device]).map(|node| node as usize);
        grant.node.map_or_else(by_devices, |real| self.by_real[real])
    }

    fn change(&mut self, node: usize, change: Change, stock: Rc<Stock>) {
        let (version, before) = (self.next_version(), &self.nodes[node]);
        let versions = [before.version, self.pools[before.pool].version];
        let stock = self.restock(node, stock, [version; 2]);
        self.log.push(Step::Changed { node, change, stock, versions });
    }

    pub(super) fn next_version(&mut self) -> u32 {
        self.last_version = self.last_version.wrapping_add(1);
        self.last_version
    }

    /// Takes in a change to a node's usage or stock, with its version and its pool's. Returns the stock that it had.
    pub(super) fn restock(&mut self, position: usize, stock: Rc<Stock>, versions: [u32; 2]) -> Rc<Stock> {
        self.unindex(position);
        let node = &mut self.nodes[position];
        let pool = &mut self.pools[node.pool];
        let free = match node.real {
            Some(real) => free_devices(self.fleet, &self.usage, real, &node.accelerators),
            None => accelerators_in(pool, &stock),
        };
        self.devices_in_use[pool.cluster] += i64::from(node.free) - i64::from(free);
        (node.free, [node.version, pool.version]) = (free, versions);
        let before = std::mem::replace(&mut node.stock, stock);
        self.index(position);
        before
    }

    pub(super) fn index(&mut self, position: usize) {
        let node = &self.nodes[position];
        let tree = &mut self.pools[node.pool].tree;
        tree.units[node.unit].usable.extend(node.is_usable.then_some((node.is_added, node.free, position)));
        if node.is_idle() {
            tree.upwards(node.unit, |unit| unit.idle += 1);
        }
    }

    fn unindex(&mut self, position: usize) {
        let node = &self.nodes[position];
        let tree = &mut self.pools[node.pool].tree;
        tree.units[node.unit].usable.remove(&(node.is_added, node.free, position));
        if node.is_idle() {
            tree.upwards(node.unit, |unit| unit.idle -= 1);
        }
    }

    /// A point to [`Self::undo`] to.
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn undo(&mut self, mark: usize) {
        while self.log.len() > mark {
            match self.log.pop() {
                Some(Step::Changed { node, change, stock, versions }) => {
                    match change {
                        Change::Took(grant) => grant.iter().for_each(|grant| self.usage.give_back(grant)),
                        Change::Released(pod, holding) => {
                            holding.grant.iter().for_each(|grant| self.usage.take(grant));
                            self.holdings.insert(pod, holding);
                        }
                    }
                    self.restock(node, stock, versions);
                }
                Some(Step::Opened { pool_version }) => self.close_last(pool_version),
                Some(Step::Unpinned(_)) | None => {}
            }
        }
    }

    fn close_last(&mut self, pool_version: u32) {
        self.unindex(self.nodes.len() - 1);
        if let Some(node) = self.nodes.pop() {
            let pool = &mut self.pools[node.pool];
            (pool.unopened, pool.version) = (pool.unopened.wrapping_add(1), pool_version);
            pool.closed.extend(node.real);
        }
    }

    /// What was done since `mark`, which was to seat `members`.
    pub fn footprint(&self, mark: usize, members: &[Pods]) -> Footprint {
        let (mut footprint, mut seen) = (Footprint::default(), BTreeSet::new());
        let is_own = |entry: usize| members.iter().flat_map(|it| &it.matched).any(|it| it.own_drivers[entry]);
        for step in &self.log[mark..] {
            match *step {
                Step::Opened { .. } => footprint.new_nodes += 1,
                Step::Changed { node, change: Change::Took(_), .. } if seen.insert(node) => {
                    let node = &self.nodes[node];
                    let Some(class) = self.pools[node.pool].class else { continue };
                    let others = class.devices.iter().zip(&node.stock.whole).enumerate();
                    for (entry, (_, &left)) in others.filter(|(_, (device, _))| !class.is_accelerator(device)) {
                        footprint.stranded += if is_own(entry) { i64::from(left) } else { 0 };
                        footprint.idle += i64::from(left);
                    }
                    footprint.stranded += i64::from(node.free);
                    footprint.idle += i64::from(node.free);
                    footprint.waits_for_nodes |= node.is_added;
                }
                Step::Changed { .. } | Step::Unpinned(_) => {}
            }
        }
        footprint
    }
}

pub(super) fn accelerators_in(pool: &PoolRoom, stock: &Stock) -> u32 {
    let entries = pool.class.iter().flat_map(|class| class.devices.iter().map(|device| class.is_accelerator(device)));
    entries.zip(&stock.whole).filter(|(counts, _)| *counts).map(|(_, left)| left).sum()
}

/// How many of a node's accelerators have no taint and no user.
pub(in crate::placement) fn free_devices(fleet: &Fleet, usage: &Usage, node: usize, accelerators: &[usize]) -> u32 {
    let is_free = |&&device: &&usize| fleet.traits(device).taints.is_empty() && usage.is_untouched(fleet, node, device);
    accelerators.iter().filter(is_free).count() as u32
}
