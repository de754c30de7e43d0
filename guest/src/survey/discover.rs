//! Writes a class for each kind of node that has devices.

use std::collections::{BTreeMap, BTreeSet};

use super::{DiscoveredClass, Discovery};
use crate::Refusal;
use crate::allocation::profiles::selected;
use crate::allocation::{Fleet, Inventory};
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
pub(crate) fn discover(inventory: Inventory) -> Result<Discovery, Refusal> {
    let properties = inventory.properties.clone();
    let fleet = Fleet::load(inventory)?;
    let mut by_name: Vec<_> = (0..fleet.nodes.len()).collect();
    by_name.sort_by_key(|&node| &fleet.nodes[node].name);

    let mut groups: BTreeMap<Hardware, (Vec<u32>, Vec<Vec<usize>>)> = BTreeMap::new();
    for node in by_name {
        let mut kinds: BTreeMap<Shape, Vec<usize>> = BTreeMap::new();
        for device in fleet.nodes[node].devices().filter(|&device| fleet.is_local(device)) {
            kinds.entry(shape(&fleet, &properties, device)).or_default().push(device);
        }
        let hardware = kinds.iter().map(|(shape, devices)| (shape.clone(), devices.len())).collect();
        let (nodes, devices) = groups.entry(hardware).or_insert_with(|| (Vec::new(), vec![Vec::new(); kinds.len()]));
        nodes.push(node as u32);
        devices.iter_mut().zip(kinds.into_values()).for_each(|(all, own)| all.extend(own));
    }
    groups.remove(&Vec::new());
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(nodes, _)| &fleet.nodes[nodes[0] as usize].name);

    let mut writer = Writer::new(&fleet, &properties);
    let classes = groups.into_iter().map(|(nodes, kinds)| writer.class(nodes, &kinds)).collect();
    Ok(Discovery { classes, findings: writer.findings })
}

fn shape<'a>(fleet: &'a Fleet, properties: &'a [Property], device: usize) -> Shape<'a> {
    let device = &fleet.devices[device];
    let traits = device.properties.iter().map(|&index| {
        let property = &properties[index as usize];
        let tells = matches!(property.value, PropertyValue::Capacity(_) | PropertyValue::Bool(_));
        (property.name.as_str(), (tells || MODEL.contains(&bare_name(property))).then_some(index))
    });
    let mut traits: Vec<_> = traits.collect();
    traits.sort_unstable();
    (fleet.driver(device), traits)
}

fn bare_name(property: &Property) -> &str {
    property.name.split_once('/').map_or(&property.name, |(_, name)| name)
}

struct Writer<'a> {
    fleet: &'a Fleet,
    properties: &'a [Property],
    /// Each device class with the devices that it selects.
    device_classes: Vec<(&'a str, Vec<bool>)>,
    class_names: BTreeSet<String>,
    findings: Vec<Finding>,
}

impl<'a> Writer<'a> {
    fn new(fleet: &'a Fleet, properties: &'a [Property]) -> Self {
        let device_classes = fleet
            .classes
            .iter()
            .filter_map(|(name, selectors)| Some((name.as_str(), selected(fleet, selectors.clone().ok()?).ok()?)));
        let mut findings = fleet.findings.clone();
        let shared = (0..fleet.devices.len()).filter(|&at| fleet.is_current(&fleet.devices[at]) && !fleet.is_local(at));
        let drivers: BTreeSet<_> = shared.map(|device| fleet.driver(&fleet.devices[device])).collect();
        if !drivers.is_empty() {
            let message = format!("devices of {} that belong to no one node are left out", words::names(drivers, 3));
            findings.push(Finding::note("not-node-local", message));
        }
        Self { fleet, properties, device_classes: device_classes.collect(), class_names: BTreeSet::new(), findings }
    }

    /// `kinds` has the devices of each kind on all of `nodes`.
    fn class(&mut self, nodes: Vec<u32>, kinds: &[Vec<usize>]) -> DiscoveredClass {
        let mut varying = BTreeSet::new();
        let mut devices: Vec<_> = kinds.iter().map(|kind| self.device(kind, nodes.len(), &mut varying)).collect();
        // Accelerators have capacities and the like of NICs have none, so the class is named after the former.
        let has_capacity = |property: &Property| matches!(property.value, PropertyValue::Capacity(_));
        devices.sort_by_cached_key(|device| {
            let values: Vec<_> = device.properties.iter().map(|property| format!("{:?}", property.value)).collect();
            (!device.properties.iter().any(has_capacity), device.driver.clone(), values)
        });
        let mut device_names = BTreeSet::new();
        devices.iter_mut().for_each(|device| device.name = unused(&device.name, &mut device_names));

        let model = MODEL.iter().find_map(|name| text(&devices[0], name)).unwrap_or(&devices[0].driver);
        let name = unused(&format!("{}-{}x", slug(model), devices[0].count), &mut self.class_names);
        if !varying.is_empty() {
            let message = format!("left out, as they differ between devices: {}", words::names(varying, 8));
            self.findings
                .push(Finding::note("varying-attributes", message).about(Subject::new("InferenceClass", &name)));
        }
        DiscoveredClass { class: InferenceClass { name, devices }, nodes }
    }

    fn device(&self, kind: &[usize], nodes: usize, varying: &mut BTreeSet<&'a str>) -> ClassDevice {
        let first = &self.fleet.devices[kind[0]];
        let mut properties = Vec::new();
        for index in &first.properties {
            let property = &self.properties[*index as usize];
            if IDENTITY.contains(&bare_name(property)) {
                continue;
            }
            if kind.iter().all(|&device| self.fleet.devices[device].properties.contains(index)) {
                properties.push(property.clone());
            } else {
                varying.insert(&property.name);
            }
        }
        let driver = self.fleet.driver(first).to_string();
        let selecting = self.device_classes.iter().filter(|(_, selects)| kind.iter().all(|&device| selects[device]));
        let narrowest =
            selecting.min_by_key(|(name, selects)| (selects.iter().filter(|&&yes| yes).count(), *name != driver));
        let mut device = ClassDevice {
            name: String::new(),
            claim: ClaimKind::Dra,
            device_class_name: narrowest.map_or(driver.as_str(), |(name, _)| name).into(),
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
        PropertyValue::String(text) if bare_name(property) == name => Some(text.as_str()),
        _ => None,
    })
}

/// A DNS label with room left for a count and a number.
fn slug(text: &str) -> String {
    let lower: String = text.to_ascii_lowercase().chars().take(40).collect();
    let words: Vec<_> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "device".into() } else { words.join("-") }
}

fn unused(name: &str, used: &mut BTreeSet<String>) -> String {
    let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
    candidates.find(|candidate| used.insert(candidate.clone())).unwrap_or_default()
}
