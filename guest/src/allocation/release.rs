//! The Kubernetes release that verdicts follow: its feature gates, and the rules that changed between releases.

use berth_cel::Environment;

use crate::Refusal;
use crate::objects::{Object, Objects, Part};
use crate::types::{Finding, Kubernetes};
use crate::words;

const OLDEST: u32 = 34;
const NEWEST: u32 = 37;
const NEVER: u32 = u32::MAX;

/// A feature gate that bears on a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gate {
    AdminAccess,
    PrioritizedList,
    DeviceTaints,
    DeviceTaintRules,
    ExtendedResource,
    PartitionableDevices,
    ConsumableCapacity,
    DeviceBindingConditions,
    ListTypeAttributes,
    NodeAllocatableResources,
    DerivedAttributes,
    DeviceCompatibilityGroups,
    FractionalCapacityRange,
}

/// Each gate, the release from which it is on by default, and fields that an API server stores only while it is on.
const GATES: [(Gate, u32, &[&str]); 13] = [
    (Gate::AdminAccess, 34, &[]),
    (Gate::PrioritizedList, 34, &[]),
    (Gate::DeviceTaints, 36, &["taints", "taint"]),
    (Gate::DeviceTaintRules, 37, &["taint"]),
    (Gate::ExtendedResource, 36, &["extendedResourceName"]),
    (Gate::PartitionableDevices, 36, &["sharedCounters", "consumesCounters", "perDeviceNodeSelection"]),
    (Gate::ConsumableCapacity, 36, &["allowMultipleAllocations", "requestPolicy", "capacity", "shareID"]),
    (Gate::DeviceBindingConditions, 36, &["bindingConditions"]),
    (Gate::ListTypeAttributes, NEVER, &["ints", "bools", "strings", "versions"]),
    (Gate::NodeAllocatableResources, NEVER, &["nodeAllocatableResources", "nodeAllocatableResourceMappings"]),
    (Gate::DerivedAttributes, NEVER, &["derivedAttributes"]),
    (Gate::DeviceCompatibilityGroups, NEVER, &["compatibilityGroups"]),
    (Gate::FractionalCapacityRange, NEVER, &[]),
];

impl Gate {
    pub fn name(self) -> String {
        format!("DRA{self:?}")
    }

    fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Release {
    /// 36 for Kubernetes 1.36.
    minor: u32,
    gates: u32,
}

impl Release {
    /// The release of the current call, where there are no objects to learn from.
    pub fn given() -> Self {
        let found = Self::find(&crate::kubernetes(), &Objects::default(), &mut Vec::new());
        found.unwrap_or(Self { minor: NEWEST, gates: defaults(NEWEST) })
    }

    /// The release that the host names, else that of the newest kubelet, else the newest known.
    pub(super) fn find(given: &Kubernetes, objects: &Objects, notes: &mut Vec<Finding>) -> Result<Self, Refusal> {
        let invalid = || {
            let error = Finding::error("invalid-version", format!("`{}` is not a Kubernetes version", given.version));
            vec![error.with_help("write it as in `1.36`")]
        };
        let known = match given.version.as_str() {
            "" => newest_kubelet(objects),
            version => Some(minor_of(version).ok_or_else(invalid)?),
        };
        let minor = known.unwrap_or(NEWEST).clamp(OLDEST, NEWEST);
        if let Some(other) = known.filter(|&known| known != minor) {
            let message = format!("Kubernetes 1.{other} is judged as 1.{minor}, the nearest release that Berth knows");
            notes.push(Finding::note("unknown-release", message));
        }
        let mut gates = with_evidence(defaults(minor), objects, known.is_some());
        for named in &given.gates {
            match GATES.iter().find(|(gate, ..)| gate.name() == named.name) {
                Some((gate, ..)) if named.enabled => gates |= gate.bit(),
                Some((gate, ..)) => gates &= !gate.bit(),
                None => refuse_misspelling(&named.name)?,
            }
        }
        Ok(Self { minor, gates })
    }

    pub fn has(self, gate: Gate) -> bool {
        let is_on = |gate: Gate| self.gates & gate.bit() != 0;
        match gate {
            Gate::DeviceTaintRules => is_on(Gate::DeviceTaints) && (self.minor == 34 || is_on(gate)),
            _ => is_on(gate),
        }
    }

    pub fn environment(self) -> Environment {
        Environment {
            minor: self.minor,
            consumable_capacity: self.has(Gate::ConsumableCapacity),
            list_attributes: self.has(Gate::ListTypeAttributes),
        }
    }

    /// The scheduler runs a stored expression with every library of its release, including those that new ones lack.
    pub fn stored_environment(self) -> Environment {
        Environment { minor: self.minor.max(35), consumable_capacity: true, list_attributes: true }
    }

    /// Whether a pool's slices are counted over all nodes, and an incomplete or invalid pool is passed over.
    pub fn checks_whole_pools(self) -> bool {
        self.minor >= 35
    }

    /// Whether the taint effect `None` exists.
    pub fn has_effect_none(self) -> bool {
        self.minor >= 35
    }

    /// Whether an extended resource's devices go on from init containers to the others, and whether DRA serves it on a
    /// node whose device plugin has left a count of zero behind.
    pub fn reuses_extended_resources(self) -> bool {
        self.minor >= 35
    }

    /// Whether a pod that needs any claim also gets devices for the extended resources that a device plugin serves.
    pub fn serves_extended_resources_twice(self) -> bool {
        self.minor == 34
    }

    /// Whether a pool's slices are tried by name alone, and not those with binding conditions last.
    pub fn sorts_slices(self) -> bool {
        self.minor >= 36
    }

    /// Whether one request may take a shared device more than once.
    pub fn repeats_shared_devices(self) -> bool {
        self.minor < 36
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "1.{}", self.minor)
    }
}

fn defaults(minor: u32) -> u32 {
    GATES.iter().filter(|&&(_, since, _)| since <= minor).map(|(gate, ..)| gate.bit()).sum()
}

/// 34 for `1.34` and `v1.34.3-gke.1`.
fn minor_of(version: &str) -> Option<u32> {
    let rest = version.strip_prefix('v').unwrap_or(version).strip_prefix("1.")?;
    rest.split(['.', '-', '+']).next()?.parse().ok()
}

fn newest_kubelet(objects: &Objects) -> Option<u32> {
    let versions = objects.parts.iter().filter(|part| part.name == "nodeInfo" && part.parent == "status");
    versions.filter_map(|part| minor_of(part.value()["kubeletVersion"].as_str()?)).max()
}

/// A cluster's whole list of gates may be given, so only a near miss of one that matters is an error.
fn refuse_misspelling(name: &str) -> Result<(), Refusal> {
    let known = GATES.map(|(gate, ..)| gate.name());
    let is_meant = |gate: &&String| gate[3..].eq_ignore_ascii_case(name) || words::edits(name, gate) <= 2;
    known.iter().find(is_meant).map_or(Ok(()), |gate| {
        let error = Finding::error("unknown-gate", format!("there is no feature gate `{name}`"));
        Err(vec![error.with_help(format!("did you mean `{gate}`?"))])
    })
}

/// Adds the gates that the objects show to be on. Slices and taint rules always describe the cluster. A hand-written claim
/// or class does so only where nothing else is known of it.
fn with_evidence(mut gates: u32, objects: &Objects, knows_version: bool) -> u32 {
    let knows_cluster = knows_version || objects.items.iter().any(|item| item.stored);
    let mut is_seen = vec![false; objects.parts.len()];
    for item @ Object { subject, .. } in objects.items.iter().filter(|item| item.is_dra()) {
        let counts = item.stored || !knows_cluster || matches!(&*subject.kind, "ResourceSlice" | "DeviceTaintRule");
        for &part in item.parts.iter().chain(item.devices.iter().flatten()) {
            let written = &objects.parts[part as usize];
            if (counts || written.parent == "status") && !std::mem::replace(&mut is_seen[part as usize], true) {
                gates |= if may_show_more(written, gates) { gates_shown_by(written) } else { 0 };
            }
        }
    }
    gates
}

/// A quick look, since a large cluster has many parts that are a name, a plain attribute or an ordinary allocation.
fn may_show_more(Part { parent, name, json }: &Part, gates: u32) -> bool {
    let mut fields = GATES.iter().filter(|(gate, ..)| gates & gate.bit() == 0).flat_map(|(.., fields)| *fields);
    !(json.starts_with(r#"{"string":"#) || parent.starts_with("metadata") || matches!(&**name, "pool" | "reservedFor"))
        && fields.any(|field| name == field || !json.starts_with('"') && json.contains(field))
}

fn gates_shown_by(part: &Part) -> u32 {
    let own = (part.parent.is_empty() || part.parent == "spec").then_some(part.name.as_str());
    // A driver's parameters and counters have names of its own choice.
    let is_open = |name: &str| matches!(name, "parameters" | "counters" | "data" | "metadata" | "consumedCapacity");
    let (value, mut names) = (part.value(), Vec::from_iter(own));
    let mut pending = vec![&value];
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten());
        for (name, inner) in value.as_object().into_iter().flatten().filter(|(name, _)| !is_open(name)) {
            names.push(name);
            pending.push(inner);
        }
    }
    let shown = GATES.iter().filter(|(.., fields)| fields.iter().any(|field| names.contains(field)));
    shown.map(|(gate, ..)| gate.bit()).sum()
}
