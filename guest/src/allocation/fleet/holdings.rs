//! The devices that claims have already.

use std::collections::BTreeMap;

use berth_cel::Quantity;

use super::Fleet;
use crate::Refusal;
use crate::allocation::{self, HeldDevice};
use crate::types::{Finding, Subject};
use crate::words;

pub(crate) struct Holder {
    pub subject: Subject,
    /// Each result of its allocation, with the device if that is still published.
    pub devices: Vec<(HeldDevice, Option<usize>)>,
}

impl Holder {
    /// `namespace/name`
    pub fn name(&self) -> String {
        match self.subject.namespace.as_str() {
            "" => self.subject.name.clone(),
            namespace => format!("{namespace}/{}", self.subject.name),
        }
    }
}

impl Fleet {
    pub(super) fn hand_out(&mut self, holders: Vec<allocation::Holder>) -> Result<(), Refusal> {
        let mut pools: BTreeMap<(&str, &str), Vec<_>> = BTreeMap::new();
        for slice in self.slices.iter().filter(|slice| !slice.outdated && !holders.is_empty()) {
            pools.entry((&slice.pool, &slice.driver)).or_default().extend(slice.devices.clone());
        }
        for allocation::Holder { subject, devices: results } in holders {
            let mut devices = Vec::new();
            for (index, held) in results.into_iter().enumerate() {
                let pool = pools.get(&(held.pool.as_str(), held.driver.as_str())).into_iter().flatten();
                let found = pool.copied().find(|&device| self.devices[device].name == held.device);
                let device = found.filter(|_| !held.admin_access).map(|device| &mut self.devices[device]);
                match (device, &held.share) {
                    (None, _) => {}
                    (Some(device), None) => device.holder = Some(self.holders.len()),
                    (Some(device), Some(share)) => {
                        for entry in share {
                            let amount = Quantity::parse(&entry.value).map_err(|error| {
                                let path = format!("status.allocation.devices.results[{index}].consumedCapacity");
                                vec![words::finding(Finding::error, &error, "").about(subject.clone()).at(path)]
                            })?;
                            let consumed = device.consumed.entry(entry.key.clone()).or_default();
                            *consumed = consumed.saturating_add(amount.nanos());
                        }
                    }
                }
                devices.push((held, found));
            }
            self.holders.push(Holder { subject, devices });
        }
        Ok(())
    }
}
