//! ResourceSlices. They are most of a large input, so each distinct property is parsed once and the rest is borrowed.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use berth_engine::allocation::{self, Inventory, NodeRequirement, NodeTerm, Reach};
use berth_engine::dra::Property;
use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Document, Text};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Attribute, Capacity, Taint, converted, properties};

const USUAL_PROPERTIES: usize = 16;

#[derive(Deserialize)]
struct Object<'a, A, C> {
    #[serde(borrow)]
    spec: Spec<'a, A, C>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Spec<'a, A, C> {
    driver: Text,
    pool: Pool,
    node_name: Option<Text>,
    all_nodes: Option<bool>,
    node_selector: Option<NodeSelector>,
    #[serde(borrow)]
    devices: Option<Vec<Device<'a, A, C>>>,
    per_device_node_selection: Option<bool>,
    shared_counters: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Pool {
    name: Text,
    #[serde(default)]
    generation: i64,
    resource_slice_count: Option<i64>,
}

#[derive(Deserialize, PartialEq, Eq, Hash, Clone)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// A mapping as a list, which is much quicker to build.
struct Entries<'a, T>(Vec<(Name<'a>, T)>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Entries<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(USUAL_PROPERTIES)))
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for Entries<'a, T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a mapping")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Device<'a, A, C> {
    name: Text,
    #[serde(borrow)]
    attributes: Option<Entries<'a, A>>,
    capacity: Option<Entries<'a, C>>,
    taints: Option<Vec<Taint>>,
    allow_multiple_allocations: Option<bool>,
    consumes_counters: Option<IgnoredAny>,
    binding_conditions: Option<IgnoredAny>,
    node_allocatable_resource_mappings: Option<IgnoredAny>,
    // These matter only together with `perDeviceNodeSelection` or `bindingConditions`, or after allocation.
    #[serde(default, rename = "nodeName", alias = "nodeSelector", alias = "allNodes")]
    _nodes: IgnoredAny,
    #[serde(default, rename = "bindsToNode")]
    _binds_to_node: IgnoredAny,
    #[serde(default, rename = "bindingFailureConditions")]
    _binding_failure_conditions: IgnoredAny,
}

/// An attribute that is a list, as Kubernetes 1.36 can have.
#[derive(Deserialize)]
struct ListAttribute {
    #[serde(rename = "ints", alias = "bools", alias = "strings", alias = "versions")]
    _items: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct NodeSelector {
    node_selector_terms: Vec<Term>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Term {
    match_expressions: Option<Vec<Requirement>>,
    match_fields: Option<Vec<Requirement>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: String,
    operator: Operator,
    values: Option<Vec<Text>>,
}

#[derive(Debug, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

impl From<Term> for NodeTerm {
    fn from(term: Term) -> Self {
        Self { labels: converted(term.match_expressions), fields: converted(term.match_fields) }
    }
}

impl From<Requirement> for NodeRequirement {
    fn from(Requirement { key, operator, values }: Requirement) -> Self {
        Self { key, operator: format!("{operator:?}"), values: converted(values) }
    }
}

/// A property's name, its JSON, and whether it is a capacity.
type Written<'a> = (Name<'a>, &'a str, bool);

/// Reads slices, and collects what they have in common.
#[derive(Default)]
pub(super) struct SliceReader<'a> {
    pub properties: Vec<Property>,
    /// None for a property that is not modelled.
    positions: HashMap<Written<'a>, Option<u32>>,
    /// The properties of the last device. The next has mostly the same, and comparing is quicker than hashing.
    previous: Vec<(Written<'a>, Option<u32>)>,
    /// For each thing that is not modelled, the first place that has it and the number of places.
    unmodelled: BTreeMap<&'static str, (Finding, usize)>,
}

impl<'a> SliceReader<'a> {
    /// None for a slice that cannot be used.
    pub fn read(&mut self, document: &'a Document) -> Result<Option<allocation::Slice>, Problem> {
        let spec = document.parse::<Object<&RawValue, &RawValue>>()?.spec;
        if spec.shared_counters.is_some() {
            self.note(document, "`sharedCounters`", "partitions that overlap count as separate devices", || {
                "spec.sharedCounters".into()
            });
        }
        let node_name = spec.node_name.filter(|name| !name.is_empty());
        let reach = match (node_name, spec.all_nodes == Some(true), spec.node_selector) {
            (Some(name), false, None) => Reach::Node(name.0),
            (None, true, None) => Reach::AllNodes,
            (None, false, Some(selector)) => Reach::Selected(converted(Some(selector.node_selector_terms))),
            (None, false, None) if spec.per_device_node_selection == Some(true) => {
                self.note(document, "`perDeviceNodeSelection`", "the slice is left out", || {
                    "spec.perDeviceNodeSelection".into()
                });
                return Ok(None);
            }
            _ => {
                let message = "a slice needs exactly one of `nodeName`, `nodeSelector` and `allNodes`";
                return Err(document.problem(Finding::error("invalid-field", message).at("spec")));
            }
        };
        let devices = spec.devices.into_iter().flatten().enumerate();
        Ok(Some(allocation::Slice {
            name: document.subject.name.clone(),
            driver: spec.driver.0,
            pool: spec.pool.name.0,
            generation: spec.pool.generation,
            slice_count: spec.pool.resource_slice_count.unwrap_or(1),
            reach,
            devices: devices.map(|(index, device)| self.device(document, index, device)).collect::<Result<_, _>>()?,
        }))
    }

    fn device(
        &mut self,
        document: &Document,
        index: usize,
        device: Device<'a, &'a RawValue, &'a RawValue>,
    ) -> Result<allocation::Device, Problem> {
        let fields = [
            (device.consumes_counters, "`consumesCounters`", "partitions that overlap count as separate devices"),
            (device.binding_conditions, "`bindingConditions`", "the device counts as ready"),
            (
                device.node_allocatable_resource_mappings,
                "`nodeAllocatableResourceMappings`",
                "the node's own resources are not counted",
            ),
        ];
        for (_, field, effect) in fields.into_iter().filter(|(value, ..)| value.is_some()) {
            self.note(document, field, effect, || format!("spec.devices[{index}].{}", field.trim_matches('`')));
        }
        let attributes = device.attributes.into_iter().flat_map(|entries| entries.0).map(|property| (property, false));
        let capacities = device.capacity.into_iter().flat_map(|entries| entries.0).map(|property| (property, true));
        let mut properties = Vec::with_capacity(USUAL_PROPERTIES);
        for (place, ((name, json), is_capacity)) in attributes.chain(capacities).enumerate() {
            match self.position(place, (name.clone(), json.get(), is_capacity)) {
                Ok(Some(position)) => properties.push(position),
                Ok(None) => self.note(document, "an attribute that is a list", "it is left out", || {
                    format!("spec.devices[{index}].attributes.{}", name.0)
                }),
                // Parsing the whole slice by its types finds the mistake's line.
                Err(error) => {
                    document.parse::<Object<Attribute, Capacity>>()?;
                    return Err(document.problem(Finding::error("invalid-field", error.to_string())));
                }
            }
        }
        Ok(allocation::Device {
            name: device.name.0,
            properties,
            taints: converted(device.taints),
            allow_multiple_allocations: device.allow_multiple_allocations == Some(true),
        })
    }

    /// `place` is the property's number within its device.
    fn position(&mut self, place: usize, written: Written<'a>) -> serde_json::Result<Option<u32>> {
        if let Some((_, position)) = self.previous.get(place).filter(|(previous, _)| *previous == written) {
            return Ok(*position);
        }
        let position = match self.positions.get(&written) {
            Some(&position) => position,
            None => self.add(written.clone())?,
        };
        match self.previous.get_mut(place) {
            Some(previous) => *previous = (written, position),
            None => self.previous.push((written, position)),
        }
        Ok(position)
    }

    fn add(&mut self, (name, json, is_capacity): Written<'a>) -> serde_json::Result<Option<u32>> {
        let value = match is_capacity {
            true => Some(serde_json::from_str::<Capacity>(json)?.into()),
            false => match serde_json::from_str::<Attribute>(json) {
                Ok(attribute) => Some(attribute.0),
                Err(_) if serde_json::from_str::<ListAttribute>(json).is_ok() => None,
                Err(error) => return Err(error),
            },
        };
        let position = value.is_some().then_some(self.properties.len() as u32);
        self.properties.extend(value.map(|value| Property { name: name.0.to_string(), value }));
        self.positions.insert((name, json, is_capacity), position);
        Ok(position)
    }

    fn note(&mut self, document: &Document, what: &'static str, effect: &str, path: impl FnOnce() -> String) {
        let first = || {
            let warning = Finding::warning("unmodelled-field", format!("{what} is not modelled, so {effect}"));
            (warning.about(document.subject.clone()).at(path()), 0)
        };
        self.unmodelled.entry(what).or_insert_with(first).1 += 1;
    }

    /// One warning for each thing that was met and is not modelled.
    pub fn warnings(&self) -> impl Iterator<Item = Finding> {
        self.unmodelled.values().map(|(warning, count)| {
            let others = if *count > 1 { format!("it is in {count} places; ") } else { String::new() };
            warning.clone().with_help(format!("{others}the scheduler's verdict may differ"))
        })
    }
}

/// A device that stands alone, with its driver.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct LoneDevice {
    driver: Text,
    #[serde(default)]
    name: Text,
    attributes: Option<BTreeMap<String, Attribute>>,
    capacity: Option<BTreeMap<String, Capacity>>,
    taints: Option<Vec<Taint>>,
    allow_multiple_allocations: Option<bool>,
}

/// Reads a device that also names its `driver`, as an inventory of its own.
pub fn lone_device<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Inventory, D::Error> {
    let lone = LoneDevice::deserialize(deserializer)?;
    let properties = properties(lone.attributes.unwrap_or_default(), lone.capacity.unwrap_or_default());
    let device = allocation::Device {
        name: lone.name.0,
        properties: (0..).take(properties.len()).collect(),
        taints: converted(lone.taints),
        allow_multiple_allocations: lone.allow_multiple_allocations == Some(true),
    };
    let (name, pool, reach, devices) = (String::new(), String::new(), Reach::AllNodes, vec![device]);
    let slice = allocation::Slice { name, driver: lone.driver.0, pool, generation: 0, slice_count: 1, reach, devices };
    Ok(Inventory { classes: Vec::new(), nodes: Vec::new(), properties, slices: vec![slice], holders: Vec::new() })
}
