//! The devices that claims have already.

use std::collections::BTreeMap;

use berth_cel::{Diagnostic, Quantity};

use super::{Device, Fleet, Source};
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

/// The devices of some slices, by pool and driver.
type Pools<'a> = BTreeMap<(&'a str, &'a str), Vec<usize>>;

impl Fleet {
    pub(super) fn hand_out(&mut self, holders: Vec<allocation::Holder>) -> Result<(), Refusal> {
        if holders.is_empty() {
            return Ok(());
        }
        let current = by_pool(self.slices.iter().filter(|slice| !slice.outdated));
        // A node goes on using an earlier generation until a slice of the later one reaches it.
        let lingering = by_pool(self.slices.iter().filter(|slice| slice.outdated && !slice.nodes.is_empty()));
        for allocation::Holder { subject, devices: results } in holders {
            let mut devices = Vec::new();
            for (index, held) in results.into_iter().enumerate() {
                let pool = (held.pool.as_str(), held.driver.as_str());
                let is_named = |&device: &usize| self.devices[device].name == held.device;
                let found = current.get(&pool).into_iter().flatten().copied().find(is_named);
                let earlier: Vec<_> = lingering.get(&pool).into_iter().flatten().copied().filter(is_named).collect();
                for device in found.into_iter().chain(earlier) {
                    self.devices[device].give(&held, self.holders.len()).map_err(|error| {
                        let path = format!("status.allocation.devices.results[{index}].consumedCapacity");
                        vec![words::finding(Finding::error, &error, "").about(subject.clone()).at(path)]
                    })?;
                }
                devices.push((held, found));
            }
            self.holders.push(Holder { subject, devices });
        }
        Ok(())
    }
}

impl Device {
    /// Fails on a share that is not a quantity.
    fn give(&mut self, held: &HeldDevice, holder: usize) -> Result<(), Diagnostic> {
        match &held.share {
            _ if held.admin_access => {}
            None => self.holder = Some(holder),
            Some(share) => {
                for entry in share {
                    let consumed = self.consumed.entry(entry.key.clone()).or_default();
                    *consumed = consumed.saturating_add(Quantity::parse(&entry.value)?.nanos());
                }
            }
        }
        Ok(())
    }
}

fn by_pool<'a>(slices: impl Iterator<Item = &'a Source>) -> Pools<'a> {
    let mut pools = Pools::new();
    for slice in slices {
        pools.entry((&slice.pool, &slice.driver)).or_default().extend(slice.devices.clone());
    }
    pools
}
