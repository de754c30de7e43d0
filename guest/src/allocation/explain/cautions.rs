//! What a verdict rests on, or hides, that its reader should know.

use std::collections::BTreeSet;

use super::trial::{Candidate, Standing, Trial};
use crate::allocation::{Explanation, Verdict};
use crate::types::Finding;

impl<'a> Trial<'a> {
    pub fn cautions(&self, explanation: &Explanation) -> Vec<Finding> {
        let mut findings: Vec<_> = self.unpublished_attributes().collect();
        if explanation.verdict != Verdict::RuntimeError {
            let mut paths = BTreeSet::new();
            let errors = self.options.iter().filter_map(|option| self.lurking_error(option));
            findings.extend(errors.filter(|finding| paths.insert(finding.path.clone())));
        }
        findings.extend(self.gates());
        for option in self.options.iter().filter(|option| option.alternative.admin_access) {
            let message = "`adminAccess` is modelled only in that devices in use count as free";
            let warning =
                Finding::warning("unmodelled-field", message).at(format!("{}.adminAccess", option.alternative.path));
            findings.push(
                warning.with_help("the namespace also needs the label `resource.kubernetes.io/admin-access=true`"),
            );
        }
        let mut fitting = explanation.fits.iter().flat_map(|fit| &fit.nodes);
        if !explanation.fits.is_empty() && fitting.all(|&node| self.fleet.nodes[node as usize].cordoned) {
            findings.push(Finding::warning("cordoned", "every node that the claim fits on is cordoned"));
        }
        findings
    }

    /// A selector error that the search does not come to today.
    fn lurking_error(&self, option: &Candidate<'a>) -> Option<Finding> {
        let errs = |&device: &usize| matches!(self.standing(option, device), Standing::Error(_));
        let first = self.profiles.all.iter().map(|profile| profile.first).find(errs)?;
        // No node may be able to use the first, and one may still come to a later device of its profile.
        let (_, mut finding) = (first..self.fleet.devices.len()).filter(errs).find_map(|device| {
            let node = self.fleet.slices[self.fleet.devices[device].slice].nodes.first()?;
            self.selector_error(Finding::warning, option, *node, device)
        })?;
        finding.message += "; the scheduler does not come to that device now, and will give up on the pod once it does";
        Some(finding)
    }

    fn unpublished_attributes(&self) -> impl Iterator<Item = Finding> {
        let columns = &self.fleet.columns.by_key;
        self.claim.constraints.iter().filter(|rule| !columns.contains_key(&rule.key)).map(|rule| {
            let help = self.fleet.suggest_attribute(&rule.key.to_string(), &rule.key.name);
            let warning = Finding::warning("unknown-attribute", format!("no device has the attribute `{}`", rule.key));
            Finding { help, ..warning.at(&rule.path) }
        })
    }

    /// The features that the verdict takes to be on, and that Kubernetes 1.34 has off by default.
    fn gates(&self) -> impl Iterator<Item = Finding> {
        let mut taints = false;
        let mut capacity = self.claim.constraints.iter().any(|rule| rule.distinct);
        for option in &self.options {
            taints |= !option.alternative.tolerations.is_empty();
            capacity |= !option.alternative.capacity.is_empty();
            capacity |= option.selectors.iter().any(|selector| selector.source().contains("allowMultipleAllocations"));
            for profile in &self.profiles.all {
                let matches =
                    !matches!(self.standing(option, profile.first), Standing::OtherClass | Standing::Miss(..));
                let device = &self.fleet.devices[profile.first];
                taints |= matches && !device.taints.is_empty();
                capacity |= matches && device.shared;
            }
        }
        let gates =
            [(taints, "device taints", "DRADeviceTaints"), (capacity, "consumable capacity", "DRAConsumableCapacity")];
        gates.into_iter().filter(|(used, ..)| *used).map(|(_, feature, gate)| {
            let message = format!("the verdict relies on {feature}, which Kubernetes 1.34 has off by default");
            Finding::warning("feature-gate", message).with_help(format!("check that the feature gate `{gate}` is on"))
        })
    }
}
