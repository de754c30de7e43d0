//! The room that there is before anything is placed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::pods::Pods;
use super::state::{Holding, Node, PoolRoom, Room, accelerators_in};
use super::tree::{ROOT, Tree};
use crate::allocation::{Fleet, Grant};
use crate::placement::catalog::Catalog;
use crate::placement::matching::Stock;
use crate::placement::{Live, POOL_LABEL, Pool, PoolUse};

/// A report of more nodes than this in one pool is cut short.
const MOST_REPORTED: usize = 100_000;
const MOST_PREFERRED: usize = 32;
const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

/// A node's whole devices of one driver: the one named, or else a GPU's, or else the one that it has most of.
pub(in crate::placement) fn accelerators(fleet: &Fleet, node: usize, named: Option<&str>) -> Vec<usize> {
    let mut devices = fleet.whole_devices(node);
    let driver = |device: usize| &**fleet.driver(device);
    let count = |name: &str| devices.iter().filter(|&&device| driver(device) == name).count();
    let likeliest = || devices.iter().map(|&it| driver(it)).max_by_key(|name| (name.starts_with("gpu."), count(name)));
    let chosen = named.or_else(likeliest);
    devices.retain(|&device| Some(driver(device)) == chosen);
    devices
}

/// Whether a node is ready, and neither cordoned nor being deleted.
pub(in crate::placement) fn takes_pods(fleet: &Fleet, node: usize) -> bool {
    let node = &fleet.nodes[node];
    let is_lost = |key: &str| matches!(key, "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable");
    node.is_ready && !node.cordoned && !node.is_deleted && !node.taints.iter().any(|taint| is_lost(&taint.key))
}

impl<'a> Room<'a> {
    /// `drained` has the fleet's nodes that are to take no pods, whatever their state.
    pub fn new(catalog: &'a Catalog<'a>, fleet: &'a Fleet, drained: &BTreeSet<usize>) -> Self {
        let (input, mut labelled) = (catalog.input, BTreeMap::<_, Vec<_>>::new());
        let mut room = Self::empty(fleet, input.clusters.len());
        for (position, node) in fleet.nodes.iter().enumerate() {
            labelled.entry(node.label(POOL_LABEL)).or_default().push(position);
        }
        input.live.iter().for_each(|live| room.free_departing_claims(live));
        for (position, spec) in input.pools.iter().enumerate() {
            let class = catalog.class_of(position);
            let (cluster, empty) = (spec.cluster as usize, Rc::new(class.map(Stock::of).unwrap_or_default()));
            room.pools.push(PoolRoom { cluster, class, empty, spare_nodes: spec.spare_nodes, ..PoolRoom::default() });
            match input.live.as_ref().filter(|live| live.cluster == spec.cluster) {
                Some(live) => {
                    let mut nodes = labelled.remove(&Some(spec.name.as_str())).unwrap_or_default();
                    nodes.sort_by_key(|&node| &fleet.nodes[node].name);
                    room.add_live(position, spec, live, &nodes, drained);
                }
                None => room.add_declared(position, spec),
            }
        }
        let departing = input.live.iter().flat_map(|live| &live.departing);
        departing.filter(|it| it.kind == "Pod").for_each(|pod| room.release(&pod.namespace, &pod.name));
        room
    }

    fn free_departing_claims(&mut self, live: &Live) {
        for claim in live.departing.iter().filter(|subject| subject.kind == "ResourceClaim") {
            if let Some(claim) = self.fleet.position("ResourceClaim", &claim.namespace, &claim.name) {
                self.usage.give_back(&self.fleet.grant_of_claim(claim));
            }
        }
    }

    fn add_live(&mut self, position: usize, spec: &Pool, live: &'a Live, nodes: &[usize], drained: &BTreeSet<usize>) {
        let (fleet, size) = (self.fleet, u64::from(spec.size.unwrap_or(u32::MAX)));
        let driver = self.pools[position].class.and_then(|class| class.accelerator);
        self.pools[position].tree = Tree::new(&live.hierarchies, fleet, nodes);
        let (first, mut starting) = (self.nodes.len(), 0);
        for &real in nodes {
            let accelerators: Rc<[usize]> = accelerators(fleet, real, driver).into();
            // A node that has just joined publishes its devices a little later, and until then it is still to come.
            starting += u64::from(accelerators.is_empty() && !fleet.nodes[real].cordoned && size > spec.floor.into());
            let (node, pool) = (self.nodes.len(), &mut self.pools[position]);
            let (unit, stock) = (pool.tree.add(node, |key| fleet.nodes[real].label(key)), pool.empty.clone());
            let (devices, is_usable) = (accelerators.len() as u32, takes_pods(fleet, real) && !drained.contains(&real));
            self.by_real[real] = Some(node);
            accelerators.iter().for_each(|&device| self.by_device[device] = Some(node as u32));
            let (pool, real, free, is_added) = (position, Some(real), devices, false);
            self.add(Node { pool, unit, real, accelerators, stock, devices, free, is_usable, is_added, version: 0 });
        }
        let usable = (first..self.nodes.len()).filter(|&node| self.nodes[node].is_usable);
        let taints = |node: usize| self.nodes[node].real.map(|real| fleet.nodes[real].taints.len());
        let equipped = usable.clone().filter(|&node| self.nodes[node].devices > 0);
        let sample = equipped.min_by_key(|&node| (taints(node), std::cmp::Reverse(self.nodes[node].devices)));
        let (up, expected) =
            (usable.count() as u64, u64::from(spec.floor).min(size).max(nodes.len() as u64 - starting));
        let pool = &mut self.pools[position];
        (pool.is_live, pool.sample, pool.unopened) = (true, sample, size.saturating_sub(expected));
        (pool.usable, pool.down) = (up + pool.unopened, expected.saturating_sub(up));
    }

    fn add_declared(&mut self, position: usize, spec: &Pool) {
        let pool = &self.pools[position];
        let (first, devices, mut stocks) = (self.nodes.len(), accelerators_in(pool, &pool.empty), Vec::new());
        for group in &spec.reported {
            let mut stock = Stock::clone(&pool.empty);
            for reported in &group.free {
                let mut rest = reported.count;
                let entries = pool.class.iter().flat_map(|class| &class.devices).zip(&mut stock.whole);
                for (_, left) in entries.filter(|(it, _)| it.spec.device_class_name == reported.device_class_name) {
                    *left = rest.min(*left);
                    rest -= *left;
                }
            }
            stocks.push(std::iter::repeat_n(Rc::new(stock), group.nodes as usize));
        }
        for stock in stocks.into_iter().flatten().take(MOST_REPORTED) {
            let (pool, real, accelerators, free, is_usable, is_added) =
                (position, None, Rc::default(), devices, true, false);
            self.add(Node {
                pool,
                unit: ROOT,
                real,
                accelerators,
                stock,
                devices,
                free,
                is_usable,
                is_added,
                version: 0,
            });
        }
        let (pool, present) = (&mut self.pools[position], (self.nodes.len() - first) as u64);
        pool.unopened = u64::from(spec.size.unwrap_or(u32::MAX)).saturating_sub(present);
        pool.usable = present + pool.unopened;
    }

    fn add(&mut self, node: Node) {
        let (position, stock) = (self.nodes.len(), node.stock.clone());
        self.nodes.push(node);
        self.index(position);
        self.recount(position, stock);
    }

    /// Takes in a change that is never undone.
    fn recount(&mut self, node: usize, stock: Rc<Stock>) {
        let version = self.next_version();
        self.restock(node, stock, [version; 2]);
    }

    pub fn pool_use(&self) -> Vec<PoolUse> {
        let live = self.pools.iter().zip(0..).filter(|(pool, _)| pool.is_live);
        let count = |(room, pool): (&PoolRoom, u32)| {
            let nodes = room.tree.units.iter().flat_map(|unit| &unit.nodes).map(|&node| &self.nodes[node]);
            let usable = nodes.clone().filter(|node| node.is_usable);
            PoolUse {
                pool,
                nodes: room.tree.units[ROOT].size,
                usable: usable.clone().count() as u32,
                devices: nodes.map(|node| node.devices).sum(),
                free: usable.map(|node| node.free).sum(),
                preferred_nodes: Vec::new(),
                preferred_racks: Vec::new(),
            }
        };
        live.map(count).collect()
    }

    /// Says where single pods were seated. The scheduler packs pods beside Berth's own, but cannot tell which nodes and
    /// racks other people's claims have broken into.
    pub fn add_preferences(&self, pools: &mut [PoolUse]) {
        let add = |names: &mut Vec<String>, name: Option<&str>| {
            let is_new = |name: &&str| names.len() < MOST_PREFERRED && !names.iter().any(|known| known == name);
            let name = name.filter(is_new).map(String::from);
            names.extend(name);
        };
        for node in self.unpinned().filter(|node| !node.is_added) {
            let pool = pools.binary_search_by_key(&node.pool, |it| it.pool as usize);
            let (Ok(pool), Some(real)) = (pool, node.real) else { continue };
            let is_used = node.accelerators.iter().any(|&it| !self.fleet.usage.is_untouched(self.fleet, real, it));
            add(&mut pools[pool].preferred_nodes, self.fleet.nodes[real].label(HOSTNAME_LABEL).filter(|_| is_used));
            let rack = (node.unit != ROOT).then(|| self.pools[node.pool].tree.units[node.unit].name);
            add(&mut pools[pool].preferred_racks, rack);
        }
    }

    /// Leaves the live pools with only the nodes that they have.
    pub fn stop_growth(&mut self) {
        self.pools.iter_mut().filter(|pool| pool.is_live).for_each(|pool| pool.unopened = 0);
    }

    fn node_of(&self, namespace: &str, name: &str) -> Option<(usize, usize)> {
        let pod = self.fleet.position("Pod", namespace, name)?;
        Some((pod, self.by_real[self.fleet.pods[pod].node?]?))
    }

    /// The fleet's node that a pod is bound to.
    pub fn bound_to(&self, namespace: &str, name: &str) -> Option<usize> {
        self.fleet.pods[self.fleet.position("Pod", namespace, name)?].node
    }

    /// The rack that a bound pod is in.
    pub fn rack_of(&self, namespace: &str, name: &str) -> Option<&'a str> {
        let node = &self.nodes[self.node_of(namespace, name)?.1];
        (node.unit != ROOT).then(|| self.pools[node.pool].tree.units[node.unit].name)
    }

    /// The Node label that names a pool's racks.
    pub fn block_label(&self, pool: usize) -> Option<&'a str> {
        self.pools[pool].tree.levels.first().map(|level| level.label.as_str())
    }

    /// Counts what a bound pod holds and the fleet does not show: its Synthetic devices, and its other devices too
    /// while its claim has not been seen. `pods` gives its member, with a shape if that is asked for.
    pub fn count_bound(&mut self, namespace: &str, name: &str, pool: usize, pods: impl Fn(bool) -> Option<Pods<'a>>) {
        let Some((pod, node)) = self.node_of(namespace, name).filter(|&(_, node)| self.nodes[node].pool == pool) else {
            return;
        };
        let (Some(mut grant), false) = (self.fleet.grant_of(pod), self.holdings.contains_key(&pod)) else { return };
        let Some(member) = pods(false).filter(|pods| pods.matched.is_some()) else { return };
        if grant.devices().next().is_none()
            && let Some(shape) = pods(true).and_then(|pods| pods.shape)
        {
            self.usage.give_back(&grant);
            grant = grant.node.and_then(|real| shape.matcher.fit(&self.usage, real)).unwrap_or(grant);
            self.usage.take(&grant);
        }
        let before = self.nodes[node].stock.clone();
        let stock = self.less_synthetic(&self.nodes[node], &member).unwrap_or_else(|| before.clone());
        let synthetic = before.whole.iter().zip(&stock.whole).map(|(before, after)| before - after).collect();
        self.holdings.insert(pod, Holding { grant: Some(grant), synthetic });
        self.recount(node, stock);
    }

    /// Takes room for someone else's pod on any node of the fleet, for good.
    pub fn take_elsewhere(&mut self, grant: &Grant) {
        self.usage.take(grant);
        if let Some(node) = self.node_of_grant(grant) {
            self.recount(node, self.nodes[node].stock.clone());
        }
    }
}
