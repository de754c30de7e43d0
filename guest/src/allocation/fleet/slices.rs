//! ResourceSlices and their devices. They are most of a large cluster, so each distinct part is read once.

use std::ops::Range;
use std::rc::Rc;

use berth_cel::{Attribute, Key, Kind};
use serde_json::Value;

use super::{Flaw, Fleet};
use crate::Refusal;
use crate::allocation::device::Property;
use crate::allocation::interner::{Interner, Map};
use crate::allocation::read::{Consumption, CounterSetSpec, Field, Reach, SliceSpec, Traits, read};
use crate::allocation::{FieldEffect, Gate, SliceField};
use crate::objects::{Object, Objects};
use crate::types::{Finding, Subject};

pub(crate) struct Slice {
    pub driver: Rc<str>,
    pub driver_number: u32,
    pub pool: String,
    /// Whether its pool has a later generation.
    pub is_outdated: bool,
    /// The first node that can use it.
    pub first_node: Option<usize>,
    pub devices: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Device {
    pub name: String,
    pub slice: usize,
    pub properties: Vec<u32>,
    pub traits: usize,
    pub model: u32,
    /// Whether it is in one node, rather than reached over a network.
    pub is_local: bool,
    /// Set if this is no device, but marks where the scheduler comes to a flawed pool.
    pub flaw: Option<Rc<Flaw>>,
}

/// What is needed of the slices only until their pools are known.
#[derive(Default)]
pub(super) struct Published {
    pub slices: Vec<PublishedSlice>,
    /// By part.
    pub counter_sets: Map<u32, Vec<CounterSetSpec>>,
    pub consumptions: Map<u32, Vec<Consumption>>,
    /// For each device, the part of its `consumesCounters`.
    pub consumes: Vec<Option<u32>>,
    /// The nodes of each device that names its own.
    pub reaches: Map<usize, Reach>,
}

pub(super) struct PublishedSlice {
    pub subject: Subject,
    pub spec: SliceSpec,
    /// The part of its `sharedCounters`.
    pub counters: Option<u32>,
    /// The gate without which the scheduler does not see it.
    pub lacks: Option<Gate>,
}

/// What the policy and Berth make of some fields that Berth does not know.
#[derive(Clone, Default)]
struct Effects {
    unusable: Option<String>,
    doubt: Option<Finding>,
}

struct Reader<'a> {
    fleet: &'a mut Fleet,
    objects: &'a Objects,
    judge: &'a dyn Fn(&SliceField) -> FieldEffect,
    published: Published,
    drivers: Interner<Rc<str>>,
    /// By driver and part. None for one that cannot be read.
    properties: Map<(u32, u32), Option<u32>>,
    /// By the parts that they come from.
    traits: Map<Vec<u32>, usize>,
    /// Of the unknown fields within each part of counters.
    effects: Map<u32, Effects>,
}

impl Fleet {
    pub(super) fn add_slices(
        &mut self,
        objects: &Objects,
        judge: &dyn Fn(&SliceField) -> FieldEffect,
    ) -> Result<Published, Refusal> {
        let (published, drivers, properties, traits, effects) = Default::default();
        let mut reader = Reader { fleet: self, objects, judge, published, drivers, properties, traits, effects };
        objects.of_kind("ResourceSlice").try_for_each(|(_, item)| reader.slice(item))?;
        Ok(reader.published)
    }
}

impl Reader<'_> {
    fn slice(&mut self, item: &Object) -> Result<(), Refusal> {
        let objects = self.objects;
        let counters = objects.find(item, "spec", "sharedCounters").map(|(part, _)| part);
        let own = objects.within(&item.parts, "spec").map(|(part, _)| part).filter(|&part| Some(part) != counters);
        let (spec, mut effects) = self.read(item, &objects.mapping(own), "spec", SliceSpec::read)?;
        if let Some(part) = counters {
            if !self.published.counter_sets.contains_key(&part) {
                let sets = self.list(item, part, "spec.sharedCounters", CounterSetSpec::read)?;
                self.published.counter_sets.insert(part, sets);
            }
            effects.add(self.effects.get(&part));
        }
        let counters = counters.filter(|part| !self.published.counter_sets[part].is_empty());
        let driver_number = self.drivers.find(spec.driver.as_str());
        let driver_number = driver_number.unwrap_or_else(|| self.drivers.number(spec.driver.as_str().into()));
        let start = self.fleet.devices.len();
        self.fleet.pools.entry(spec.pool.clone()).or_default().push(self.fleet.slices.len());
        self.fleet.slices.push(Slice {
            driver: self.drivers[driver_number].clone(),
            driver_number,
            pool: spec.pool.clone(),
            is_outdated: false,
            first_node: None,
            devices: start..start + item.devices.len(),
        });
        for index in 0..item.devices.len() {
            self.device(item, index, &spec.reach, &effects)?;
        }

        let release = self.fleet.release;
        let is_partitioned =
            matches!(spec.reach, Reach::PerDevice) || counters.is_some() && release.checks_whole_pools();
        let consumptions = self.published.consumes[start..].iter().flatten();
        let has_groups =
            consumptions.flat_map(|part| &self.published.consumptions[part]).any(|it| !it.groups.is_empty());
        let needs = [(is_partitioned, Gate::PartitionableDevices), (has_groups, Gate::DeviceCompatibilityGroups)];
        let lacks = needs.into_iter().find(|&(is_needed, gate)| is_needed && !release.has(gate)).map(|(_, gate)| gate);
        self.published.slices.push(PublishedSlice { subject: item.subject.clone(), spec, counters, lacks });
        Ok(())
    }

    fn device(&mut self, item: &Object, index: usize, reach: &Reach, of_slice: &Effects) -> Result<(), Refusal> {
        let (objects, path) = (self.objects, || format!("spec.devices[{index}]"));
        let properties = Vec::with_capacity(item.devices[index].len());
        let mut device = Device { slice: self.fleet.slices.len() - 1, properties, ..Device::default() };
        let (mut rest, mut nodes, mut consumes) = (Vec::new(), Vec::new(), None);
        for &position in &item.devices[index] {
            let part = &objects.parts[position as usize];
            match (part.parent.as_str(), part.name.as_str()) {
                ("", "name") => {
                    device.name = match plain(&part.json, "\"", "\"") {
                        Some(name) => name.into(),
                        None => self.read(item, &part.value(), &(path() + ".name"), |name| name.text())?.0,
                    }
                }
                ("", "consumesCounters") => consumes = Some(position),
                ("", name) if Reach::FIELDS.contains(&name) => nodes.push(position),
                ("", _) => rest.push(position),
                _ => device.properties.extend(self.property(item, index, position)?),
            }
        }
        if device.name.is_empty() {
            let error = Finding::error("missing-field", "missing field `name`");
            return Err(vec![error.about(item.subject.clone()).at(path())]);
        }
        device.is_local = matches!(reach, Reach::Node(_));
        if let Reach::PerDevice = reach {
            let (reach, _) = self.read(item, &objects.mapping(nodes), &path(), Reach::read)?;
            device.is_local = matches!(reach, Reach::Node(_));
            self.published.reaches.insert(self.fleet.devices.len(), reach);
        }
        if let Some(part) = consumes.filter(|part| !self.published.consumptions.contains_key(part)) {
            let consumptions = self.list(item, part, &(path() + ".consumesCounters"), Consumption::read)?;
            self.published.consumptions.insert(part, consumptions);
        }
        let consumes = consumes.filter(|part| !self.published.consumptions[part].is_empty());

        let mut effects = of_slice.clone();
        effects.add(consumes.and_then(|part| self.effects.get(&part)));
        if consumes.is_some() && !self.fleet.release.has(Gate::PartitionableDevices) {
            effects.unusable = Some("it is a partition, and the feature gate `DRAPartitionableDevices` is off".into());
        }
        device.traits = self.traits(item, index, rest, effects)?;
        self.published.consumes.push(consumes);
        self.fleet.devices.push(device);
        Ok(())
    }

    fn traits(&mut self, item: &Object, index: usize, parts: Vec<u32>, more: Effects) -> Result<usize, Refusal> {
        let position = match self.traits.get(&parts) {
            Some(&position) => position,
            None => {
                let (fields, release) = (self.objects.mapping(parts.iter().copied()), self.fleet.release);
                let path = format!("spec.devices[{index}]");
                let (traits, Effects { unusable, doubt }) =
                    self.read(item, &fields, &path, |it| Traits::read(it, release))?;
                self.fleet.traits.push(Traits { unusable, doubt, ..traits });
                *self.traits.entry(parts).or_insert(self.fleet.traits.len() - 1)
            }
        };
        if more.unusable.is_none() && more.doubt.is_none() {
            return Ok(position);
        }
        // Devices with the same words share their traits, so that they stay one model.
        let words = [more.unusable.as_ref(), more.doubt.as_ref().map(|doubt| &doubt.message)];
        let words = words.into_iter().flat_map(|it| it.into_iter().flat_map(|it| it.bytes().map(u32::from)).chain([0]));
        let key = [u32::MAX, position as u32].into_iter().chain(words).collect();
        Ok(*self.traits.entry(key).or_insert_with(|| {
            let own = self.fleet.traits[position].clone();
            self.fleet.traits.push(Traits {
                unusable: more.unusable.or(own.unusable),
                doubt: more.doubt.or(own.doubt),
                ..own
            });
            self.fleet.traits.len() - 1
        }))
    }

    fn property(&mut self, item: &Object, index: usize, position: u32) -> Result<Option<u32>, Refusal> {
        let driver = self.fleet.slices.last().map_or(0, |slice| slice.driver_number);
        if let Some(&known) = self.properties.get(&(driver, position)) {
            return Ok(known);
        }
        let part = &self.objects.parts[position as usize];
        let kind = if part.parent == "capacity" { Kind::Capacity } else { Kind::Attribute };
        let (property, doubt) = match plain(&part.json, r#"{"string":""#, r#""}"#).filter(|_| kind == Kind::Attribute) {
            Some(text) => (Some(Property::attribute(&part.name, Attribute::String(text.into()))), None),
            None => {
                let (path, release) =
                    (format!("spec.devices[{index}].{}.{}", part.parent, part.name), self.fleet.release);
                let (property, effects) = self.read(item, &part.value(), &path, |field| match kind {
                    Kind::Attribute => Property::read_attribute(&part.name, field),
                    Kind::Capacity => Property::read_capacity(&part.name, field, release),
                })?;
                (property, effects.doubt)
            }
        };
        let (name, properties) = (&*self.drivers[driver], &mut self.fleet.properties);
        if let Some(doubt) = doubt {
            let (domain, name) = part.name.split_once('/').unwrap_or((name, &part.name));
            properties.unreadable.entry(Key { kind, domain: domain.into(), name: name.into() }).or_insert(doubt);
        }
        let property = property.map(|property| properties.add(property, &part.name, position, (driver, name)));
        self.properties.insert((driver, position), property);
        Ok(property)
    }

    /// Reads a part that is a list, and keeps the effects of its unknown fields.
    fn list<T>(&mut self, item: &Object, part: u32, path: &str, each: fn(&Field) -> T) -> Result<Vec<T>, Refusal> {
        let value = self.objects.parts[part as usize].value();
        let (items, effects) = self.read(item, &value, path, |list| list.items().map(|it| each(&it)).collect())?;
        self.effects.insert(part, effects);
        Ok(items)
    }

    /// Reads a value, and lets the policy judge the fields that Berth does not know.
    fn read<T>(
        &self,
        item: &Object,
        value: &Value,
        path: &str,
        reader: impl FnOnce(&Field) -> T,
    ) -> Result<(T, Effects), Refusal> {
        let (mut read, mut unusable) = (read(value, path, reader), None);
        read.unknown.retain(|field| {
            match (self.judge)(&SliceField { path: &without_positions(&field.path), value: &field.value }) {
                FieldEffect::Unknown => true,
                FieldEffect::Harmless => false,
                FieldEffect::Unusable(reason) => {
                    unusable.get_or_insert(reason);
                    false
                }
            }
        });
        let (value, doubts) = read.finish(&item.subject, item.stored)?;
        Ok((value, Effects { unusable, doubt: doubts.into_iter().next() }))
    }
}

impl Effects {
    fn add(&mut self, other: Option<&Self>) {
        if let Some(Self { unusable, doubt }) = other {
            self.unusable = self.unusable.take().or_else(|| unusable.clone());
            self.doubt = self.doubt.take().or_else(|| doubt.clone());
        }
    }
}

/// The text between `before` and `after`, if that is a whole JSON string without escapes. It saves a parse.
fn plain<'a>(json: &'a str, before: &str, after: &str) -> Option<&'a str> {
    json.strip_prefix(before)?.strip_suffix(after).filter(|text| !text.bytes().any(|byte| matches!(byte, b'"' | b'\\')))
}

/// `spec.devices[].name` for `spec.devices[3].name`.
fn without_positions(path: &str) -> String {
    let pieces = path.split('[').enumerate().map(|(at, piece)| match at {
        0 => piece,
        _ => piece.trim_start_matches(|it: char| it.is_ascii_digit()),
    });
    pieces.collect::<Vec<_>>().join("[")
}
