//! Writes a class for each kind of node that has devices.

use std::collections::{BTreeMap, BTreeSet};

use berth_cel::Attribute;

use super::{DiscoveredClass, Discovery};
use crate::allocation::Fleet;
use crate::allocation::profiles::selected;
use crate::dra::{Property, PropertyValue};
use crate::placement::{ClaimKind, ClassDevice, InferenceClass};
use crate::types::{Finding, Subject};
use crate::words;

/// The attributes by which drivers name a model, the most telling first.
const MODEL: [&str; 8] = ["productName", "model", "pciDevice", "deviceID", "architecture", "family", "profile", "type"];
/// Those that name one device or its place, which no class should promise even if it has only one such device.
const IDENTITY: [&str; 12] = [
    "uuid",
    "parentUUID",
    "index",
    "minor",
    "pciBusID",
    "pciAddress",
    "pcieRoot",
    "mac",
    "ipv4",
    "ipv6",
    "ifName",
    "rdmaDevice",
];

/// What makes devices one kind: the driver, the names of their properties, and the values of those that tell a model.
type Shape<'a> = (&'a str, Vec<(&'a str, Option<u32>)>);
/// How many devices of each kind a node has.
type Hardware<'a> = Vec<(Shape<'a>, usize)>;

/// Describes each kind of node that has devices as a class. A class declares only what all its devices agree on.
pub(crate) fn discover(fleet: &Fleet) -> Discovery {
    let mut partitions = 0;
    let mut by_name: Vec<_> = (0..fleet.nodes.len()).collect();
    by_name.sort_by_key(|&node| &fleet.nodes[node].name);

    let mut groups: BTreeMap<Hardware, (Vec<usize>, Vec<Vec<usize>>)> = BTreeMap::new();
    for node in by_name {
        let mut kinds: BTreeMap<Shape, Vec<usize>> = BTreeMap::new();
        let whole = fleet.whole_devices(node);
        partitions +=
            fleet.nodes[node].devices().filter(|&device| fleet.devices[device].is_local).count() - whole.len();
        for device in whole {
            kinds.entry(shape(fleet, device)).or_default().push(device);
        }
        let hardware = kinds.iter().map(|(shape, devices)| (shape.clone(), devices.len())).collect();
        let (nodes, devices) = groups.entry(hardware).or_insert_with(|| (Vec::new(), vec![Vec::new(); kinds.len()]));
        nodes.push(node);
        devices.iter_mut().zip(kinds.into_values()).for_each(|(all, own)| all.extend(own));
    }
    groups.remove(&Vec::new());
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(nodes, _)| &fleet.nodes[nodes[0]].name);

    let mut writer = Writer::new(fleet, partitions as u64);
    let classes = groups.into_iter().map(|(nodes, kinds)| writer.class(&nodes, &kinds)).collect();
    Discovery { classes, findings: writer.findings }
}

fn shape(fleet: &Fleet, device: usize) -> Shape<'_> {
    let traits = fleet.devices[device].properties.iter().map(|&index| {
        let name = fleet.property_name(index);
        let tells = matches!(fleet.properties[index].cel.as_attribute(), None | Some(Attribute::Bool(_)));
        (name, (tells || MODEL.contains(&bare_name(name))).then_some(index))
    });
    let mut traits: Vec<_> = traits.collect();
    traits.sort_unstable();
    (fleet.driver(device), traits)
}

fn bare_name(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, name)| name)
}

struct Writer<'a> {
    fleet: &'a Fleet,
    /// Each device class with the devices that it selects, and how many those are.
    device_classes: Vec<(&'a str, Vec<bool>, usize)>,
    class_names: Names,
    findings: Vec<Finding>,
}

impl<'a> Writer<'a> {
    /// `partitions` is the number of devices that were left out as parts of others.
    fn new(fleet: &'a Fleet, partitions: u64) -> Self {
        let device_classes = fleet.classes.iter().filter_map(|(name, class)| {
            let selects = selected(fleet, class.selectors.clone().ok()?).ok()?;
            let size = selects.iter().filter(|&&yes| yes).count();
            Some((name.as_str(), selects, size))
        });
        let mut findings = fleet.findings.clone();
        let shared = (0..fleet.devices.len()).filter(|&at| fleet.is_current(at) && !fleet.devices[at].is_local);
        let drivers: BTreeSet<_> = shared.map(|device| fleet.driver(device)).collect();
        if !drivers.is_empty() {
            let message = format!("devices of {} that belong to no one node are left out", words::names(drivers, 3));
            findings.push(Finding::note("not-node-local", message));
        }
        if partitions > 0 {
            let message =
                format!("left out, as they overlap larger devices: {}", words::counted(partitions, "partition"));
            findings.push(Finding::note("partitions", message));
        }
        Self { fleet, device_classes: device_classes.collect(), class_names: Names::default(), findings }
    }

    /// `kinds` has the devices of each kind on all of `nodes`.
    fn class(&mut self, nodes: &[usize], kinds: &[Vec<usize>]) -> DiscoveredClass {
        let mut varying = BTreeSet::new();
        let mut devices: Vec<_> = kinds.iter().map(|kind| self.device(kind, nodes.len(), &mut varying)).collect();
        // Accelerators have capacities and the like of NICs have none, so the class is named after the former.
        let has_capacity = |property: &Property| matches!(property.value, PropertyValue::Capacity(_));
        devices.sort_by_cached_key(|device| {
            let values: Vec<_> = device.properties.iter().map(|property| format!("{:?}", property.value)).collect();
            (!device.properties.iter().any(has_capacity), device.driver.clone(), values)
        });
        let mut device_names = Names::default();
        devices.iter_mut().for_each(|device| device.name = device_names.unused(&device.name));

        let model = MODEL.iter().find_map(|name| text(&devices[0], name)).unwrap_or(&devices[0].driver);
        let name = self.class_names.unused(&format!("{}-{}x", slug(model), devices[0].count));
        if !varying.is_empty() {
            let message = format!("left out, as they differ between devices: {}", words::names(varying, 8));
            self.findings
                .push(Finding::note("varying-attributes", message).about(Subject::new("InferenceClass", &name)));
        }
        let nodes = nodes.iter().map(|&node| self.fleet.nodes[node].name.clone()).collect();
        DiscoveredClass { class: InferenceClass { name, devices }, nodes }
    }

    fn device(&self, kind: &[usize], nodes: usize, varying: &mut BTreeSet<&'a str>) -> ClassDevice {
        let first = &self.fleet.devices[kind[0]];
        let mut properties = Vec::new();
        for index in &first.properties {
            let name = self.fleet.property_name(*index);
            let value = self.fleet.properties[*index].declared();
            let Some(value) = value.filter(|_| !IDENTITY.contains(&bare_name(name))) else { continue };
            if kind.iter().all(|&device| self.fleet.devices[device].properties.contains(index)) {
                properties.push(Property { name: name.into(), value });
            } else {
                varying.insert(name);
            }
        }
        let driver = self.fleet.driver(kind[0]).to_string();
        let selecting = self.device_classes.iter().filter(|(_, selects, _)| kind.iter().all(|&device| selects[device]));
        let narrowest = selecting.min_by_key(|(name, _, size)| (*size, *name != driver));
        let mut device = ClassDevice {
            name: String::new(),
            claim: ClaimKind::Dra,
            device_class_name: narrowest.map_or(driver.as_str(), |(name, ..)| name).into(),
            driver,
            count: (kind.len() / nodes) as u32,
            properties,
        };
        let role = text(&device, "type").filter(|role| *role != "device").or(device.driver.split('.').next());
        device.name = slug(role.unwrap_or_default());
        device
    }
}

fn text<'a>(device: &'a ClassDevice, name: &str) -> Option<&'a str> {
    device.properties.iter().find_map(|property| match &property.value {
        PropertyValue::String(text) if bare_name(&property.name) == name => Some(text.as_str()),
        _ => None,
    })
}

/// A DNS label with room left for a count and a number.
fn slug(text: &str) -> String {
    let lower: String = text.to_ascii_lowercase().chars().take(40).collect();
    let words: Vec<_> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "device".into() } else { words.join("-") }
}

/// The names in use, each with the last number that was put after it.
#[derive(Default)]
struct Names(BTreeMap<String, usize>);

impl Names {
    fn unused(&mut self, name: &str) -> String {
        let mut candidate = name.to_owned();
        while self.0.contains_key(&candidate) {
            let number = self.0.entry(name.into()).or_default();
            *number += 1;
            candidate = format!("{name}-{number}");
        }
        self.0.insert(candidate.clone(), 1);
        candidate
    }
}
