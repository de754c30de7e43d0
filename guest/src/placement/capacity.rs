//! The free devices of every node, with an undo log so that a placement can be tried and taken back.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::{Catalog, Class};
use super::matching::{Counts, Match};
use super::selector::NodeSelector;
use super::{ClaimKind, HeldDevices, Holding, Pool};

/// Some pods of one member, on one class.
#[derive(Clone, Copy)]
pub(super) struct Pods<'a> {
    pub member: u32,
    pub count: u32,
    pub selector: &'a NodeSelector<'a>,
    pub matched: &'a Match,
}

impl Pods<'_> {
    /// The devices that are idle on a node: of the drivers that these pods ask for, and of all.
    fn idle(&self, free: &[u32]) -> (u32, u32) {
        let own = free.iter().zip(&self.matched.own_drivers).filter(|(_, own)| **own).map(|(free, _)| free);
        (own.sum(), free.iter().sum())
    }
}

/// Devices that a member's running pod holds.
pub(super) struct Tenancy {
    pub engine: u32,
    pub member: u32,
    pub pool: usize,
    pub node: usize,
    taken: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Usable,
    /// Cordoned or lost.
    Down,
}

struct Node {
    free: Counts,
    health: Health,
}

/// The nodes of one health.
#[derive(Default)]
struct Shelf {
    /// Nodes with the same free devices are tried once, so a pod's cost does not grow with the pool.
    by_free: BTreeMap<Counts, BTreeSet<usize>>,
    /// Empty nodes that are only counted until a pod needs one.
    unopened: u64,
}

#[derive(Default)]
pub(super) struct Nodes {
    cluster: usize,
    empty: Counts,
    nodes: Vec<Node>,
    shelves: [Shelf; 2],
    /// The nodes that can take pods, counting those that could be added.
    pub usable: u64,
    pub down: u64,
    /// Whether a pod that was placed earlier has no room here. It has first call on whatever comes free.
    pub is_overfull: bool,
}

enum Step {
    Opened { pool: usize },
    Changed { pool: usize, node: usize, from: Counts },
}

pub(super) struct Capacity {
    pub pools: Vec<Nodes>,
    /// By cluster.
    pub devices_in_use: Vec<i64>,
    log: Vec<Step>,
}

/// What seating an engine would leave behind.
pub(super) struct Footprint {
    pub stranded: i64,
    pub idle: i64,
    pub new_nodes: i64,
}

impl Capacity {
    /// The pools with every allocated claim taken off, and which of those claims are each deployment's own.
    pub fn new(catalog: &Catalog) -> (Self, BTreeMap<u32, Vec<Tenancy>>) {
        let devices_in_use = vec![0; catalog.input.clusters.len()];
        let (mut capacity, mut own) = (Self { pools: Vec::new(), devices_in_use, log: Vec::new() }, BTreeMap::new());
        for (pool, spec) in catalog.input.pools.iter().enumerate() {
            let Some(class) = catalog.class_of(pool) else {
                capacity.pools.push(Nodes::default());
                continue;
            };
            capacity.pools.push(Nodes::new(spec, class));
            for (node, live) in spec.nodes.iter().flatten().enumerate() {
                for Holding { owner, devices } in &live.held {
                    let free = &capacity.pools[pool].nodes[node].free;
                    let (engine, member) = owner.as_ref().map_or((0, 0), |owner| (owner.engine, owner.member));
                    let tenancy = Tenancy { engine, member, pool, node, taken: apportion(class, free, devices) };
                    capacity.hold(&tenancy);
                    if let Some(owner) = owner {
                        own.entry(owner.deployment).or_insert_with(Vec::new).push(tenancy);
                    }
                }
            }
        }
        (capacity, own)
    }

    /// The nodes that some copies of a gang fill when they have a pool to themselves.
    pub fn nodes_needed(class: &Class, gang: &[Pods], copies: u32) -> u64 {
        let mut nodes = Nodes { empty: class.counts(), ..Nodes::default() };
        nodes.shelf(Health::Usable).unopened = u64::MAX;
        let mut alone = Self { pools: vec![nodes], devices_in_use: vec![0], log: Vec::new() };
        alone.seat_engine(0, gang, copies);
        alone.pools[0].nodes.len() as u64
    }

    pub fn hold(&mut self, tenancy: &Tenancy) {
        self.adjust(tenancy, u32::saturating_sub);
    }

    pub fn release(&mut self, tenancy: &Tenancy) {
        self.adjust(tenancy, u32::saturating_add);
    }

    fn adjust(&mut self, Tenancy { pool, node, taken, .. }: &Tenancy, by: fn(u32, u32) -> u32) {
        let nodes = &self.pools[*pool];
        let counts = nodes.nodes[*node].free.iter().zip(taken).zip(nodes.empty.iter());
        self.set(*pool, *node, counts.map(|((&free, &taken), &most)| by(free, taken).min(most)).collect());
    }

    /// Seats one pod on a given node, whatever its health.
    pub fn seat_on(&mut self, pool: usize, node: usize, pods: &Pods) -> bool {
        let left = pods.matched.take(pods.selector, &self.pools[pool].nodes[node].free);
        left.map(|left| self.set(pool, node, left)).is_some()
    }

    /// Seats pods that need a node each, all or none. Each takes the node that it leaves fullest.
    pub fn seat(&mut self, pool: usize, gang: &[Pods], health: Health) -> bool {
        let (start, mut seats) = (self.mark(), Vec::new());
        let is_complete = gang.iter().flat_map(|pods| (0..pods.count).map(move |_| pods)).all(|pods| {
            let seat = self.pools[pool].best_seat(pods, health).or_else(|| self.open(pool, pods, health));
            // Off its shelf, the node is out of reach of the gang's other pods.
            seat.inspect(|(node, _)| self.pools[pool].unshelve(*node)).map(|seat| seats.push(seat)).is_some()
        });
        seats.into_iter().for_each(|(node, left)| self.set(pool, node, left));
        if !is_complete {
            self.undo(start);
        }
        is_complete
    }

    /// Seats every copy of an engine for a new placement. After a failure, the caller undoes what was seated.
    pub fn seat_engine(&mut self, pool: usize, gang: &[Pods], copies: u32) -> bool {
        !self.pools[pool].is_overfull && (0..copies).all(|_| self.seat(pool, gang, Health::Usable))
    }

    fn open(&mut self, pool: usize, pods: &Pods, health: Health) -> Option<(usize, Counts)> {
        let nodes = &mut self.pools[pool];
        let left = pods.matched.take(pods.selector, &nodes.empty)?;
        nodes.shelf(health).unopened = nodes.shelf(health).unopened.checked_sub(1)?;
        nodes.nodes.push(Node { free: nodes.empty.clone(), health });
        self.log.push(Step::Opened { pool });
        Some((nodes.nodes.len() - 1, left))
    }

    fn set(&mut self, pool: usize, node: usize, free: Counts) {
        let from = self.replace(pool, node, free);
        self.log.push(Step::Changed { pool, node, from });
    }

    fn replace(&mut self, pool: usize, node: usize, free: Counts) -> Counts {
        let total = |counts: &[u32]| i64::from(counts.iter().sum::<u32>());
        let nodes = &mut self.pools[pool];
        self.devices_in_use[nodes.cluster] += total(&nodes.nodes[node].free) - total(&free);
        nodes.unshelve(node);
        let from = std::mem::replace(&mut nodes.nodes[node].free, free);
        nodes.shelve(node);
        from
    }

    /// A point to [`Self::undo`] to.
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for step in self.log.split_off(mark).into_iter().rev() {
            match step {
                Step::Changed { pool, node, from } => drop(self.replace(pool, node, from)),
                Step::Opened { pool } => self.pools[pool].close_last(),
            }
        }
    }

    /// What was done since `mark`, which was to seat copies of `gang`.
    pub fn footprint(&self, mark: usize, gang: &[Pods]) -> Footprint {
        let (mut footprint, mut seen) = (Footprint { stranded: 0, idle: 0, new_nodes: 0 }, BTreeSet::new());
        for step in &self.log[mark..] {
            match *step {
                Step::Opened { .. } => footprint.new_nodes += 1,
                Step::Changed { pool, node, .. } if seen.insert(node) => {
                    let free = &self.pools[pool].nodes[node].free;
                    let (stranded, idle) = gang.iter().map(|pods| pods.idle(free)).max().unwrap_or_default();
                    footprint.stranded += i64::from(stranded);
                    footprint.idle += i64::from(idle);
                }
                Step::Changed { .. } => {}
            }
        }
        footprint
    }
}

impl Nodes {
    fn new(pool: &Pool, class: &Class) -> Self {
        let mut nodes = Self { cluster: pool.cluster as usize, empty: class.counts(), ..Self::default() };
        for (position, live) in pool.nodes.iter().flatten().enumerate() {
            let health = if live.usable { Health::Usable } else { Health::Down };
            nodes.nodes.push(Node { free: nodes.empty.clone(), health });
            nodes.shelve(position);
        }
        let (present, size) = (nodes.nodes.len() as u64, u64::from(pool.size.unwrap_or(u32::MAX)));
        let expected = if pool.nodes.is_some() { u64::from(pool.floor).min(size).max(present) } else { 0 };
        let (room, lost) = (size.saturating_sub(expected), expected - present);
        nodes.shelf(Health::Usable).unopened = room;
        nodes.shelf(Health::Down).unopened = lost;
        let up = nodes.nodes.iter().filter(|node| node.health == Health::Usable).count() as u64;
        Self { usable: up + room, down: expected - up, ..nodes }
    }

    /// The most devices that `pods` could use on any one usable node.
    pub fn most_free(&self, pods: &Pods) -> u32 {
        let shelf = &self.shelves[Health::Usable as usize];
        let states = shelf.by_free.keys().chain((shelf.unopened > 0).then_some(&self.empty));
        states.map(|free| pods.matched.usable(free)).max().unwrap_or(0)
    }

    fn best_seat(&self, pods: &Pods, health: Health) -> Option<(usize, Counts)> {
        let states = self.shelves[health as usize].by_free.iter();
        let seats = states.filter_map(|(free, nodes)| Some((*nodes.first()?, pods.matched.take(pods.selector, free)?)));
        seats.min_by_key(|(_, left)| pods.idle(left))
    }

    fn shelf(&mut self, health: Health) -> &mut Shelf {
        &mut self.shelves[health as usize]
    }

    fn shelve(&mut self, node: usize) {
        let Node { free, health } = &self.nodes[node];
        self.shelves[*health as usize].by_free.entry(free.clone()).or_default().insert(node);
    }

    fn unshelve(&mut self, node: usize) {
        let Node { free, health } = &self.nodes[node];
        let by_free = &mut self.shelves[*health as usize].by_free;
        if by_free.get_mut(free).is_some_and(|nodes| nodes.remove(&node) && nodes.is_empty()) {
            by_free.remove(free);
        }
    }

    fn close_last(&mut self) {
        self.unshelve(self.nodes.len() - 1);
        if let Some(node) = self.nodes.pop() {
            self.shelf(node.health).unopened += 1;
        }
    }
}

/// The entries that a claim's devices count against: those of its driver, and first those of its device class.
fn apportion(class: &Class, free: &[u32], held: &[HeldDevices]) -> Vec<u32> {
    let mut taken = vec![0; free.len()];
    for HeldDevices { driver, device_class_name, count } in held {
        let specs = class.devices.iter().map(|device| device.spec).enumerate();
        let mut entries: Vec<_> = specs.filter(|(_, spec)| spec.driver == *driver).collect();
        entries.sort_by_key(|(_, spec)| (spec.claim != ClaimKind::Dra, spec.device_class_name != *device_class_name));
        let mut rest = *count;
        for (entry, _) in entries {
            let share = rest.min(free[entry] - taken[entry]);
            taken[entry] += share;
            rest -= share;
        }
    }
    taken
}
