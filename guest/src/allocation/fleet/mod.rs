//! A cluster's nodes, devices, claims and pods, parsed and indexed so that a pod costs little more than the distinct kinds
//! of node.

mod claims;
mod classes;
mod counters;
mod groups;
mod nodes;
mod pods;
mod pools;
mod properties;
mod slices;
mod taint_rules;
mod usage;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use berth_cel as cel;

pub(crate) use self::claims::Claim;
pub(crate) use self::classes::{Class, unreadable};
pub(crate) use self::counters::Scope;
pub(crate) use self::groups::Groups;
pub(crate) use self::nodes::Node;
pub(crate) use self::pods::Pod;
pub(crate) use self::pools::Flaw;
pub(crate) use self::properties::Properties;
pub(crate) use self::slices::{Device, Slice};
pub(crate) use self::usage::{Grant, Hold, Usage};
use super::device::Capacity;
use super::interner::{Interner, Map};
use super::read::{Compiler, Traits};
use super::solver::Draw;
use super::{FieldEffect, Release, SliceField};
use crate::objects::Objects;
use crate::types::Finding;
use crate::{Policy, Refusal};

/// A cluster, ready for many questions.
pub(crate) struct Fleet {
    pub(crate) release: Release,
    /// The specs of claims and templates are read from here when they are asked about.
    pub(crate) objects: Objects,
    pub(super) compiler: Compiler,
    pub(crate) classes: BTreeMap<String, Class>,
    pub(crate) nodes: Vec<Node>,
    /// Whether the objects had Nodes. If not, all that is known of a node is its name.
    pub(crate) has_nodes: bool,
    node_names: Map<String, usize>,
    /// By the keys of the nodes' labels. A node may have a hundred, so a column is made only when a selector reads it.
    label_columns: Map<String, OnceCell<Vec<(u32, u32)>>>,
    /// The nodes by their taints and cordons.
    by_taints: Groups,
    /// The names of all that any node has to allocate.
    pub(super) resources: Interner<String>,
    pub(crate) slices: Vec<Slice>,
    /// The slices by the name of their pool.
    pools: Map<String, Vec<usize>>,
    /// The devices of all slices in order, then one stand-in for each flawed pool.
    pub(crate) devices: Vec<Device>,
    pub(crate) properties: Properties,
    traits: Vec<Traits>,
    /// One device of each model. Devices of one model differ only in their counters, and in attributes like `uuid`.
    pub(super) models: Vec<usize>,
    pub(super) scopes: Vec<Scope>,
    /// Every distinct way to draw on the counter sets of a scope.
    pub(super) draws: Vec<Vec<Draw>>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) pods: Vec<Pod>,
    /// The position of each claim in `claims`, each pod in `pods` and each template in the objects.
    positions: Map<(&'static str, String, String), usize>,
    /// What the cluster's pods and claims have.
    pub(crate) usage: Usage,
    /// A number for each node, equal where the devices and what is held of them are.
    pub(super) device_states: OnceCell<Vec<u32>>,
    /// The bound pods that keep other pods away.
    pub(super) pods_with_anti_affinity: Vec<usize>,
    /// That of the bound pods.
    pub(super) lowest_priority: i64,
    /// What is odd about the objects themselves.
    pub(crate) findings: Vec<Finding>,
}

impl Fleet {
    /// Refuses objects with a value that the API server would not have stored.
    pub(crate) fn load(objects: Objects, policy: &impl Policy) -> Result<Self, Refusal> {
        Self::load_with(objects, &|field| policy.judge_slice_field(field))
    }

    fn load_with(objects: Objects, judge: &dyn Fn(&SliceField) -> FieldEffect) -> Result<Self, Refusal> {
        objects.check()?;
        let mut findings = Vec::new();
        let release = Release::find(&crate::kubernetes(), &objects, &mut findings)?;
        let mut fleet = Self::empty(release, findings);
        fleet.add_classes(&objects)?;
        let published = fleet.add_slices(&objects, judge)?;
        fleet.apply_taint_rules(&objects)?;
        fleet.add_nodes(&objects, &published)?;
        fleet.attach_pools(&published);
        fleet.number_models();
        fleet.usage = Usage::idle(&fleet);
        fleet.add_claims(&objects)?;
        fleet.add_pods(&objects)?;
        fleet.objects = objects;
        Ok(fleet)
    }

    fn empty(release: Release, findings: Vec<Finding>) -> Self {
        Self {
            release,
            objects: Objects::default(),
            compiler: Compiler::new(release),
            classes: BTreeMap::new(),
            nodes: Vec::new(),
            has_nodes: false,
            node_names: Map::default(),
            label_columns: Map::default(),
            by_taints: Groups::default(),
            resources: Interner::default(),
            slices: Vec::new(),
            pools: Map::default(),
            devices: Vec::new(),
            properties: Properties::default(),
            traits: Vec::new(),
            models: Vec::new(),
            scopes: Vec::new(),
            draws: Vec::new(),
            claims: Vec::new(),
            pods: Vec::new(),
            positions: Map::default(),
            usage: Usage::default(),
            device_states: OnceCell::new(),
            pods_with_anti_affinity: Vec::new(),
            lowest_priority: i64::MAX,
            findings,
        }
    }

    fn number_models(&mut self) {
        let (mut models, mut key) = (Interner::<Vec<u32>>::default(), Vec::new());
        for (position, device) in self.devices.iter_mut().enumerate() {
            key.clear();
            key.extend([self.slices[device.slice].driver_number, device.traits as u32]);
            key.extend(device.properties.iter().filter(|&&property| !self.properties.names_devices(property)));
            device.model = models.number_of(&key[..]);
            if device.model as usize == self.models.len() {
                self.models.push(position);
            }
        }
    }

    /// Where a ResourceClaim is in `claims`, a Pod in `pods`, or a ResourceClaimTemplate in the objects.
    pub(crate) fn position(&self, kind: &'static str, namespace: &str, name: &str) -> Option<usize> {
        self.positions.get(&(kind, namespace.into(), name.into())).copied()
    }

    /// Whether the host was not allowed to list this kind.
    pub(super) fn is_unlisted(&self, kind: &str) -> bool {
        self.objects.unlisted.iter().any(|unlisted| unlisted == kind)
    }

    pub(crate) fn driver(&self, device: usize) -> &Rc<str> {
        &self.slices[self.devices[device].slice].driver
    }

    pub(crate) fn traits(&self, device: usize) -> &Traits {
        &self.traits[self.devices[device].traits]
    }

    /// Whether it is a device that its driver still publishes.
    pub(crate) fn is_current(&self, device: usize) -> bool {
        self.devices[device].flaw.is_none() && !self.slices[self.devices[device].slice].is_outdated
    }

    /// The devices of this name in all generations of a pool.
    fn devices_named(&self, driver: &str, pool: &str, name: &str) -> impl Iterator<Item = usize> {
        let slices = self.pools.get(pool).into_iter().flatten().map(|&slice| &self.slices[slice]);
        let devices = slices.filter(move |slice| *slice.driver == *driver).flat_map(|slice| slice.devices.clone());
        devices.filter(move |&device| self.devices[device].name == name)
    }

    pub(super) fn current_device(&self, driver: &str, pool: &str, name: &str) -> Option<usize> {
        self.devices_named(driver, pool, name).find(|&device| self.is_current(device))
    }

    /// A device as selectors see it.
    pub(crate) fn view(&self, device: usize) -> cel::Device {
        cel::Device {
            driver: self.driver(device).clone(),
            allow_multiple_allocations: self.traits(device).shared,
            properties: self.devices[device].properties.iter().map(|&it| self.properties[it].cel.clone()).collect(),
        }
    }

    pub(crate) fn capacities(&self, device: usize) -> impl Iterator<Item = &Capacity> {
        self.devices[device].properties.iter().filter_map(|&it| self.properties[it].capacity.as_deref())
    }
}
