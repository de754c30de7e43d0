//! An inventory, parsed and indexed so that a claim costs little more than its distinct kinds of node.

mod columns;
mod holdings;
mod pools;
mod suggestions;

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use berth_cel::{self as cel, Selector};

pub(crate) use self::columns::{Column, Columns, Partition};
pub(crate) use self::holdings::Holder;
use super::admission::admit_selectors;
use super::device::{Capacity, Property};
use super::solver::Amount;
use super::{Inventory, Reach, Slice};
use crate::Refusal;
use crate::dra::{self, PropertyValue, Taint};
use crate::types::{Entry, Finding, Severity, Subject};
use crate::words;

/// A cluster's devices, ready for many claims. It is `pub` only because the component's exports name it.
pub struct Fleet {
    /// Each device class's selectors, or why the API server would refuse them.
    pub(crate) classes: BTreeMap<String, Result<Vec<Rc<Selector>>, Vec<Finding>>>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) slices: Vec<Source>,
    /// The devices of all slices in order, then one stand-in for each flawed pool.
    pub(crate) devices: Vec<Device>,
    pub(crate) properties: Vec<Property>,
    pub(crate) columns: Columns,
    pub(crate) holders: Vec<Holder>,
    /// Devices by all that a selector can see besides properties.
    pub(crate) by_driver: Partition,
    /// The devices that are held, tainted, shared or flawed, by what an allocation sees of that.
    pub(crate) conditions: Column,
    /// What is odd about the inventory itself.
    pub(crate) findings: Vec<Finding>,
}

pub(crate) struct Node {
    pub name: String,
    pub labels: Vec<Entry>,
    pub cordoned: bool,
    /// The devices that it can use, in the order that the scheduler tries them.
    ranges: Vec<Range<usize>>,
}

/// What is kept of a slice.
pub(crate) struct Source {
    pub driver: Rc<str>,
    pub pool: String,
    /// Whether its pool has a later generation.
    pub outdated: bool,
    is_local: bool,
    /// The nodes that can use it, in order.
    pub nodes: Vec<usize>,
    devices: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Device {
    pub name: String,
    pub slice: usize,
    pub properties: Vec<u32>,
    /// Only those that keep requests away.
    pub taints: Vec<Taint>,
    pub shared: bool,
    /// The claim that has it all to itself.
    pub holder: Option<usize>,
    /// What claims have taken of each capacity, if it is shared.
    consumed: BTreeMap<String, Amount>,
    /// Set if this is no device, but marks where the scheduler comes to a flawed pool.
    pub flaw: Option<Flaw>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flaw {
    /// Only an error for a request for all devices.
    Incomplete {
        slices: usize,
        expected: i64,
    },
    RepeatedName(String),
}

impl Node {
    pub fn devices(&self) -> impl Iterator<Item = usize> {
        self.ranges().flatten()
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.ranges.iter().cloned()
    }
}

impl Fleet {
    /// Refuses an inventory with a value that the API server would not have stored.
    pub(crate) fn load(inventory: Inventory) -> Result<Self, Refusal> {
        let Inventory { classes, nodes, properties, mut slices, holders } = inventory;
        let properties = parse_properties(&properties, &slices)?;
        let mut fleet = Self {
            classes: classes.iter().map(|class| (class.name.clone(), compile_class(class))).collect(),
            nodes: nodes.into_iter().map(Node::from).collect(),
            slices: Vec::with_capacity(slices.len()),
            devices: Vec::with_capacity(slices.iter().map(|slice| slice.devices.len()).sum()),
            properties,
            columns: Columns::default(),
            holders: Vec::new(),
            by_driver: Partition::default(),
            conditions: Column::default(),
            findings: Vec::new(),
        };
        slices.iter_mut().for_each(|slice| fleet.add_devices(slice));
        fleet.attach_pools(&slices);
        fleet.hand_out(holders)?;
        fleet.columns = Columns::new(&fleet);
        fleet.by_driver = Partition::by(fleet.devices.iter().map(|device| (fleet.driver(device), device.shared)));
        fleet.conditions = Column::by(fleet.devices.iter().map(|device| fleet.condition(device)));
        Ok(fleet)
    }

    fn add_devices(&mut self, slice: &mut Slice) {
        let start = self.devices.len();
        self.devices.extend(std::mem::take(&mut slice.devices).into_iter().map(|mut device| {
            device.taints.retain(|taint| matches!(taint.effect.as_str(), "NoSchedule" | "NoExecute"));
            Device {
                name: device.name,
                slice: self.slices.len(),
                properties: device.properties,
                taints: device.taints,
                shared: device.allow_multiple_allocations,
                ..Device::default()
            }
        }));
        self.slices.push(Source {
            driver: slice.driver.as_str().into(),
            pool: slice.pool.clone(),
            outdated: false,
            is_local: matches!(slice.reach, Reach::Node(_)),
            nodes: Vec::new(),
            devices: start..self.devices.len(),
        });
    }

    fn condition<'a>(&'a self, device: &'a Device) -> Option<impl Ord + 'a> {
        if device.holder.is_none() && device.taints.is_empty() && !device.shared && device.flaw.is_none() {
            return None;
        }
        let taints: Vec<_> = device.taints.iter().map(|taint| (&taint.key, &taint.value, &taint.effect)).collect();
        let is_capacity = |&&property: &&u32| self.properties[property as usize].capacity.is_some();
        let shares =
            device.shared.then(|| (device.properties.iter().filter(is_capacity).collect::<Vec<_>>(), &device.consumed));
        Some((device.holder.is_some(), taints, shares, &device.flaw))
    }

    pub(crate) fn driver(&self, device: &Device) -> &Rc<str> {
        &self.slices[device.slice].driver
    }

    /// Whether it is a device that its driver still publishes.
    pub(crate) fn is_current(&self, device: &Device) -> bool {
        device.flaw.is_none() && !self.slices[device.slice].outdated
    }

    /// Whether it is a device in one node, rather than one that nodes reach over a network.
    pub(crate) fn is_local(&self, device: usize) -> bool {
        self.devices[device].flaw.is_none() && self.slices[self.devices[device].slice].is_local
    }

    /// A device as selectors see it.
    pub(crate) fn view(&self, device: usize) -> cel::Device {
        let device = &self.devices[device];
        cel::Device {
            driver: self.driver(device).clone(),
            allow_multiple_allocations: device.shared,
            properties: self.properties_of(device).map(|property| property.cel.clone()).collect(),
        }
    }

    /// A device's capacities, each with what other claims have left of it.
    pub(crate) fn capacities(&self, device: &Device) -> Vec<(&Capacity, Amount)> {
        let consumed = |capacity: &Capacity| device.consumed.get(&capacity.name).copied().unwrap_or(0);
        let capacities = self.properties_of(device).filter_map(|property| property.capacity.as_deref());
        capacities.map(|capacity| (capacity, capacity.size.nanos().saturating_sub(consumed(capacity)))).collect()
    }

    fn properties_of<'a>(&'a self, device: &Device) -> impl Iterator<Item = &'a Property> {
        device.properties.iter().map(|&property| &self.properties[property as usize])
    }
}

impl From<super::Node> for Node {
    fn from(super::Node { name, labels, cordoned }: super::Node) -> Self {
        Self { name, labels, cordoned, ranges: Vec::new() }
    }
}

fn compile_class(class: &super::DeviceClass) -> Result<Vec<Rc<Selector>>, Vec<Finding>> {
    let (selectors, mut findings) = admit_selectors(&class.selectors, "spec.selectors");
    findings.retain(|finding| finding.severity == Severity::Error);
    match findings.is_empty() {
        true => Ok(selectors),
        false => Err(findings.into_iter().map(|error| error.about(Subject::new("DeviceClass", &class.name))).collect()),
    }
}

/// Reports each bad property once, on the first device that has it.
fn parse_properties(properties: &[dra::Property], slices: &[Slice]) -> Result<Vec<Property>, Refusal> {
    let mut parsed: Vec<_> = properties.iter().map(|property| Property::parse(property).map_err(Some)).collect();
    let mut errors = Vec::new();
    for slice in slices {
        for (index, device) in slice.devices.iter().enumerate() {
            for &property in &device.properties {
                let error = match parsed.get_mut(property as usize) {
                    Some(Ok(_)) => continue,
                    Some(Err(error)) => error.take().map(|error| {
                        let path = format!("spec.devices[{index}].{}", property_path(&properties[property as usize]));
                        words::finding(Finding::error, &error, "").at(path)
                    }),
                    None => Some(Finding::error("invalid-input", format!("there is no property {property}"))),
                };
                errors.extend(error.map(|error| error.about(Subject::new("ResourceSlice", &slice.name))));
            }
        }
    }
    let parsed = parsed.into_iter().collect::<Result<Vec<_>, _>>();
    match parsed {
        _ if !errors.is_empty() => Err(errors),
        Ok(parsed) => Ok(parsed),
        Err(error) => Err(error.iter().map(|error| words::finding(Finding::error, error, "")).collect()),
    }
}

/// Where a property is within its device.
pub(crate) fn property_path(property: &dra::Property) -> String {
    let field = if matches!(property.value, PropertyValue::Capacity(_)) { "capacity" } else { "attributes" };
    format!("{field}.{}", property.name)
}
