//! Which devices have which value of each property, and the groups of devices that agree on some of them.

use std::collections::BTreeMap;

use berth_cel::{Attribute, Key};

use super::Fleet;
use crate::allocation::solver::numbered;

/// With more values than these, a property names devices rather than describes them.
const MOST_WORDS: usize = 16;
const MOST_NUMBERS: usize = 256;

#[derive(Default)]
pub(crate) struct Columns {
    pub by_key: BTreeMap<Key, Column>,
}

#[derive(Default)]
pub(crate) struct Column {
    /// Each property under this key with each device that has it, sorted.
    cells: Vec<(u32, u32)>,
    /// Whether it is like `uuid`, so that explaining each value apart would drown the answer.
    pub is_identity: bool,
}

/// Devices in numbered groups.
#[derive(Clone, Default)]
pub(crate) struct Partition {
    groups: Vec<u32>,
    /// Above every group's number. Some numbers are unused.
    pub bound: usize,
}

impl Columns {
    pub(super) fn new(fleet: &Fleet) -> Self {
        let mut numbers = BTreeMap::new();
        let mut columns: Vec<Column> = Vec::new();
        // A bare name's key depends on the driver, which is nearly always the same as last time.
        let mut latest: Vec<Option<(&str, usize)>> = vec![None; fleet.properties.len()];
        for (device, position) in fleet.devices.iter().zip(0..) {
            let driver = &**fleet.driver(device);
            for &property in &device.properties {
                let known = latest[property as usize].filter(|&(known, _)| known == driver);
                let number = known.map(|(_, number)| number).unwrap_or_else(|| {
                    *numbers.entry(fleet.properties[property as usize].cel.key(driver)).or_insert_with(|| {
                        columns.push(Column::default());
                        columns.len() - 1
                    })
                });
                latest[property as usize] = Some((driver, number));
                columns[number].cells.push((property, position));
            }
        }
        columns.iter_mut().for_each(|column| column.finish(fleet));
        Self { by_key: numbers.into_iter().map(|(key, number)| (key, std::mem::take(&mut columns[number]))).collect() }
    }
}

impl Column {
    /// A column of something other than a property, given each device's value if it has one.
    pub(super) fn by<T: Ord>(values: impl Iterator<Item = Option<T>>) -> Self {
        let cells = numbered(values).into_iter().zip(0..).filter_map(|(value, device)| Some((value?, device)));
        let mut cells: Vec<_> = cells.collect();
        cells.sort_unstable();
        Self { cells, is_identity: false }
    }

    fn finish(&mut self, fleet: &Fleet) {
        self.cells.sort_by_key(|&(property, _)| property);
        let is_word = |&(property, _): &(u32, u32)| {
            matches!(fleet.properties[property as usize].cel.as_attribute(), Some(Attribute::String(_)))
        };
        let most = if self.cells.first().is_some_and(is_word) { MOST_WORDS } else { MOST_NUMBERS };
        self.is_identity = self.cells.chunk_by(|one, other| one.0 == other.0).count() > most;
    }

    /// The property that each of a fleet's `devices` has under this key, or `u32::MAX`.
    pub fn properties(&self, devices: usize) -> Vec<u32> {
        let mut properties = vec![u32::MAX; devices];
        self.cells.iter().for_each(|&(property, device)| properties[device as usize] = property);
        properties
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }
}

impl Partition {
    /// Puts devices with equal traits together.
    pub(super) fn by<T: Ord>(traits: impl Iterator<Item = T>) -> Self {
        let groups: Vec<_> = numbered(traits.map(Some)).into_iter().flatten().collect();
        Self { bound: groups.iter().max().map_or(0, |&last| last as usize + 1), groups }
    }

    pub fn group(&self, device: usize) -> usize {
        self.groups[device] as usize
    }

    /// Splits the groups until their devices also agree on each of `columns`.
    pub fn split<'a>(mut self, columns: impl IntoIterator<Item = &'a Column>) -> Self {
        // For each group, the property that it was last split by, and the part that has it.
        let mut parts = Vec::new();
        for column in columns {
            parts.clear();
            parts.resize(self.bound, (u32::MAX, 0));
            for &(property, device) in &column.cells {
                let group = &mut self.groups[device as usize];
                // Only a device that has the key under two spellings is in a new group already.
                if *group as usize >= parts.len() {
                    parts.resize(self.bound, (u32::MAX, 0));
                }
                let part = &mut parts[*group as usize];
                if part.0 != property {
                    *part = (property, self.bound as u32);
                    self.bound += 1;
                }
                *group = part.1;
            }
        }
        self
    }
}
