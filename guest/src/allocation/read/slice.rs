//! The fields of a ResourceSlice and of its devices, apart from attributes and capacities.

use berth_cel::Quantity;
use serde_json::Value;

use super::{Field, NodeSelector, taint};
use crate::allocation::solver::Amount;
use crate::allocation::{Gate, Release};
use crate::dra::Taint;
use crate::types::Finding;

/// A field of a ResourceSlice that this library does not know, such as one of a newer Kubernetes.
#[derive(Debug)]
#[non_exhaustive]
pub struct SliceField<'a> {
    /// Where it is, without positions in lists: `spec.newField`, or `spec.devices[].newField` for one of a device.
    pub path: &'a str,
    pub value: &'a Value,
}

/// What such a field means for its device, or for all the devices of its slice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldEffect {
    /// Nobody knows. A verdict that rests on such a device is `undetermined`, and nothing is placed on it.
    Unknown,
    Harmless,
    /// The device cannot be allocated, for this reason.
    Unusable(String),
}

/// The nodes that can use a slice's devices, or one device.
pub(crate) enum Reach {
    Node(String),
    AllNodes,
    Selected(NodeSelector),
    PerDevice,
}

pub(crate) struct SliceSpec {
    pub driver: String,
    pub pool: String,
    pub generation: i64,
    /// How many slices this generation of the pool should have.
    pub slice_count: i64,
    pub reach: Reach,
}

/// All that matters of a device besides its name, properties, counters and nodes. Many devices share it.
#[derive(Clone, Default)]
pub(crate) struct Traits {
    /// Only those that keep requests away.
    pub taints: Vec<Taint>,
    pub shared: bool,
    pub has_binding_conditions: bool,
    pub node_resources: Vec<NodeResource>,
    /// Why it cannot be allocated even where it matches.
    pub unusable: Option<String>,
    /// A field of it that nobody could judge.
    pub doubt: Option<Finding>,
}

/// What a device takes of its node's CPU, memory and the like once it is allocated.
#[derive(Clone)]
pub(crate) struct NodeResource {
    pub name: String,
    /// The capacity whose share is multiplied. Without one, the device counts as 1.
    pub capacity: Option<String>,
    pub multiplier: Amount,
    pub per_pod: Amount,
    pub per_container: Amount,
}

#[derive(Clone)]
pub(crate) struct CounterSetSpec {
    pub name: String,
    pub counters: Vec<(String, Quantity)>,
}

/// What a device takes of one counter set.
pub(crate) struct Consumption {
    pub set: CounterSetSpec,
    pub groups: Vec<String>,
}

impl SliceSpec {
    pub fn read(spec: &Field) -> Self {
        let own = ["driver", "pool", "devices", "sharedCounters", "perDeviceNodeSelection"];
        spec.only(&[&own, &Reach::FIELDS, &["partitionTypeAttribute", "skipNodeOperations"]]);
        let pool = spec.get("pool");
        let [name, generation, count] = pool.required().fields(["name", "generation", "resourceSliceCount"]);
        Self {
            driver: spec.get("driver").required().text(),
            pool: name.required().text(),
            generation: generation.integer().unwrap_or(0),
            slice_count: count.integer().unwrap_or(1),
            reach: Reach::read(spec),
        }
    }
}

impl Reach {
    pub const FIELDS: [&str; 3] = ["nodeName", "allNodes", "nodeSelector"];

    /// Reads the fields of a slice's spec, or of a device in a slice with `perDeviceNodeSelection`.
    pub fn read(owner: &Field) -> Self {
        let [name, all, selector] = Self::FIELDS.map(|name| owner.get(name));
        let mut given = [
            Some(name.text()).filter(|name| !name.is_empty()).map(Self::Node),
            all.is_true().then_some(Self::AllNodes),
            selector.set().map(NodeSelector::read).map(Self::Selected),
            owner.get("perDeviceNodeSelection").is_true().then_some(Self::PerDevice),
        ]
        .into_iter()
        .flatten();
        given.next().filter(|_| given.next().is_none()).unwrap_or_else(|| {
            owner.refuse("invalid-field", "give exactly one of `nodeName`, `nodeSelector` and `allNodes`");
            Self::AllNodes
        })
    }
}

impl Traits {
    pub fn read(device: &Field, release: Release) -> Self {
        let elsewhere = ["name", "attributes", "capacity", "consumesCounters"];
        let own =
            ["taints", "allowMultipleAllocations", "bindingConditions", "bindingFailureConditions", "bindsToNode"];
        let resources = ["nodeAllocatableResources", "nodeAllocatableResourceMappings"];
        device.only(&[&elsewhere, &Reach::FIELDS, &own, &resources]);
        // These come as parts of their own, unless they are no mappings.
        ["attributes", "capacity"].into_iter().for_each(|name| drop(device.get(name).entries()));
        let [taints, shared, conditions, ..] = own.map(|name| device.get(name));
        let resources = resources.map(|name| device.get(name));
        let resources = resources.iter().flat_map(Field::entries).map(|(name, it)| NodeResource::read(name, &it));
        Self {
            taints: taints.items().filter_map(|it| taint(&it)).filter(|_| release.has(Gate::DeviceTaints)).collect(),
            shared: shared.is_true() && release.has(Gate::ConsumableCapacity),
            has_binding_conditions: conditions.items().len() > 0,
            node_resources: resources.filter(|_| release.has(Gate::NodeAllocatableResources)).collect(),
            ..Self::default()
        }
    }
}

impl NodeResource {
    /// Reads the form of 1.37, or the flat one of 1.36.
    fn read(name: &str, field: &Field) -> Self {
        let amount = |field: &Field| field.quantity().map(|quantity| quantity.nanos());
        let [mapping, overhead, flat_key, flat] =
            field.fields(["mapping", "overhead", "capacityKey", "allocationMultiplier"]);
        let [key, of_capacity, of_devices] = mapping.fields(["capacityKey", "capacityMultiplier", "deviceMultiplier"]);
        let [per_pod, per_container] = overhead.fields(["perPod", "perContainer"]);
        let unstated = if overhead.is_set() && !mapping.is_set() { 0 } else { 1_000_000_000 };
        Self {
            name: name.into(),
            capacity: key.set().or(flat_key.set()).map(Field::text),
            multiplier: [of_capacity, of_devices, flat].iter().find_map(amount).unwrap_or(unstated),
            per_pod: amount(&per_pod).unwrap_or(0),
            per_container: amount(&per_container).unwrap_or(0),
        }
    }
}

impl CounterSetSpec {
    pub fn read(set: &Field) -> Self {
        let [name, counters] = set.fields(["name", "counters"]);
        Self::new(&name, &counters)
    }

    fn new(name: &Field, counters: &Field) -> Self {
        let counter = |(name, counter): (&str, Field)| {
            let [value] = counter.fields(["value"]);
            Some((name.into(), value.required().quantity()?))
        };
        Self { name: name.required().text(), counters: counters.entries().filter_map(counter).collect() }
    }
}

impl Consumption {
    pub fn read(field: &Field) -> Self {
        let [name, counters, groups] = field.fields(["counterSet", "counters", "compatibilityGroups"]);
        Self { set: CounterSetSpec::new(&name, &counters), groups: groups.texts() }
    }
}
