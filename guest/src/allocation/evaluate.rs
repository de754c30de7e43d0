//! One selector on every device.

use super::profiles::{Judgement, Profiles, too_costly};
use super::{DeviceGroup, DeviceName, Evaluation, Fleet, Selection};
use crate::types::Finding;
use crate::words;

impl Fleet {
    /// Runs a selector on every current device, and groups the devices by what it does.
    pub(crate) fn evaluate(&self, expression: &str) -> Evaluation {
        let current: Vec<_> = (0..self.devices.len()).filter(|&device| self.is_current(device)).collect();
        let name = |&device: &usize| {
            let (device, slice) = (&self.devices[device], &self.slices[self.devices[device].slice]);
            DeviceName { driver: slice.driver.to_string(), pool: slice.pool.clone(), name: device.name.clone() }
        };
        let devices = current.iter().map(name).collect();
        let selector = match self.compiler.compile(expression, false) {
            Ok(selector) => selector,
            Err(error) => {
                let findings = vec![words::finding(Finding::error, &error, expression)];
                return Evaluation { rejected: true, devices, groups: Vec::new(), findings };
            }
        };
        let warnings = selector.warnings().iter().map(|warning| words::finding(Finding::warning, warning, expression));
        let mut findings: Vec<_> = warnings.chain(self.properties.doubt_about(selector.reads()).cloned()).collect();
        let Ok(profiles) = Profiles::new(self, &[vec![selector.clone()]], &[], []) else {
            findings.push(too_costly([&selector]));
            return Evaluation { rejected: false, devices, groups: Vec::new(), findings };
        };

        let mut groups: Vec<DeviceGroup> = Vec::new();
        let mut group_of_profile = vec![None; profiles.all.len()];
        for (&device, position) in current.iter().zip(0u32..) {
            let profile = profiles.number(self, device) as usize;
            let group = *group_of_profile[profile].get_or_insert_with(|| {
                let profile = &profiles.all[profile];
                let selection = match profile.judgements[0] {
                    Judgement::Match => Selection::Match,
                    Judgement::Miss(_) => Selection::NoMatch,
                    Judgement::Error(_) => Selection::RuntimeError,
                };
                let failure = (selection != Selection::Match).then(|| profiles.failure(self, profile.first, &selector));
                let detail = failure.map(|mut failure| {
                    if failure.is_example {
                        failure.detail.message.insert_str(0, "for example, ");
                    }
                    failure.detail
                });
                let same = |group: &DeviceGroup| group.selection == selection && group.detail == detail;
                groups.iter().position(same).unwrap_or_else(|| {
                    groups.push(DeviceGroup { devices: Vec::new(), selection, detail });
                    groups.len() - 1
                })
            });
            groups[group].devices.push(position);
        }
        groups.sort_by_key(|group| group.selection as u8);
        Evaluation { rejected: false, devices, groups, findings }
    }
}
