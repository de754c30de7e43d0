//! Every distinct attribute and capacity of a fleet, by its full name.

use std::collections::BTreeMap;
use std::ops::Index;

use berth_cel::{Attribute, Key, Kind, Reads};

use super::{Device, Fleet};
use crate::allocation::device::Property;
use crate::allocation::interner::Map;
use crate::types::Finding;
use crate::words;

/// With more values than these, an attribute names devices rather than describes them.
const MOST_WORDS: usize = 16;
const MOST_NUMBERS: usize = 256;

#[derive(Default)]
pub(crate) struct Properties {
    /// Each with its column, and the part that it was read from.
    all: Vec<(Property, usize, u32)>,
    columns: Vec<Column>,
    pub by_key: BTreeMap<Key, usize>,
    /// The column of each name as it is written, by driver and whether it is a capacity.
    by_name: Map<(u32, bool), Map<String, usize>>,
    /// The keys under which some device has a value that Berth cannot read.
    pub unreadable: BTreeMap<Key, Finding>,
}

/// The properties with one full name.
struct Column {
    values: usize,
    most_values: usize,
}

impl Properties {
    /// `driver` is that of the devices that have it, with its number.
    pub(super) fn add(&mut self, property: Property, name: &str, part: u32, driver: (u32, &str)) -> u32 {
        let known = self.by_name.entry((driver.0, property.capacity.is_some())).or_default();
        let column = known.get(name).copied().unwrap_or_else(|| {
            let column = *self.by_key.entry(property.cel.key(driver.1)).or_insert(self.columns.len());
            if column == self.columns.len() {
                let most_values = match property.cel.as_attribute() {
                    Some(Attribute::String(_)) => MOST_WORDS,
                    Some(_) => MOST_NUMBERS,
                    None => usize::MAX,
                };
                self.columns.push(Column { values: 0, most_values });
            }
            *known.entry(name.into()).or_insert(column)
        });
        self.columns[column].values += 1;
        self.all.push((property, column, part));
        self.all.len() as u32 - 1
    }

    pub fn column(&self, property: u32) -> usize {
        self.all[property as usize].1
    }

    /// Whether a column is like `uuid`, so that explaining each value apart would drown the answer.
    pub fn is_identity(&self, column: usize) -> bool {
        self.columns[column].values > self.columns[column].most_values
    }

    pub fn names_devices(&self, property: u32) -> bool {
        self.is_identity(self.column(property))
    }

    /// Why it cannot be known what an expression sees.
    pub fn doubt_about(&self, reads: &Reads) -> Option<&Finding> {
        self.unreadable.iter().find(|(key, _)| reads.anything || reads.keys.contains(key)).map(|(_, doubt)| doubt)
    }

    /// What a device has in a column.
    pub fn of(&self, device: &Device, column: usize) -> Option<u32> {
        device.properties.iter().copied().find(|&property| self.column(property) == column)
    }
}

impl Index<u32> for Properties {
    type Output = Property;

    fn index(&self, property: u32) -> &Property {
        &self.all[property as usize].0
    }
}

impl Fleet {
    /// A property's name as its driver writes it.
    pub(crate) fn property_name(&self, property: u32) -> &str {
        &self.objects.parts[self.properties.all[property as usize].2 as usize].name
    }

    /// `name` is the part of `wrong` after its domain, if it has one.
    pub(crate) fn suggest_attribute(&self, wrong: &str, name: &str) -> Option<String> {
        let mut keys = self.properties.by_key.keys().filter(|key| key.kind == Kind::Attribute);
        let known: Vec<_> = keys.clone().map(ToString::to_string).collect();
        match keys.find(|key| key.name.eq_ignore_ascii_case(name)) {
            Some(key) => Some(format!("did you mean `{key}`?")),
            None => words::suggestion(wrong, known.iter().map(String::as_str)),
        }
    }
}
