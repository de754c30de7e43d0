//! One selector on every device.

use std::rc::Rc;

use berth_cel::Selector;

use super::profiles::{Judgement, Profiles};
use super::{DeviceGroup, Evaluation, Fleet, Selection};
use crate::types::Finding;
use crate::words;

impl Fleet {
    /// Runs a selector on every current device, and groups the devices by what it does.
    pub(crate) fn evaluate(&self, expression: &str) -> Evaluation {
        let selector = match Selector::compile(expression) {
            Ok(selector) => Rc::new(selector),
            Err(error) => {
                let findings = vec![words::finding(Finding::error, &error, expression)];
                return Evaluation { rejected: true, groups: Vec::new(), findings };
            }
        };
        let warnings = selector.warnings().iter().map(|warning| words::finding(Finding::warning, warning, expression));
        let mut findings: Vec<_> = warnings.collect();
        let Ok(profiles) = Profiles::new(self, &[vec![selector.clone()]], []) else {
            findings.push(Finding::error("out-of-budget", "the selector costs too much to run on this many devices"));
            return Evaluation { rejected: false, groups: Vec::new(), findings };
        };

        let mut groups: Vec<DeviceGroup> = Vec::new();
        let mut group_of_profile = vec![None; profiles.all.len()];
        for (_, position) in self.devices.iter().zip(0u32..).filter(|(device, _)| self.is_current(device)) {
            let profile = profiles.of_device[position as usize] as usize;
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
        Evaluation { rejected: false, groups, findings }
    }
}
