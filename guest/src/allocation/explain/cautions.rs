//! What a verdict rests on, or hides, that its reader should know.

use super::errors::selector_error;
use crate::allocation::matcher::{Candidate, Standing, Trial};
use crate::allocation::{Explanation, Matcher, Verdict};
use crate::types::Finding;

impl Matcher<'_> {
    /// Adds warnings and advice.
    pub(super) fn add_remarks(&self, explanation: &mut Explanation) {
        let mut remarks = Vec::new();
        for trial in &self.trials {
            remarks.extend(trial.unpublished_attributes());
            if explanation.verdict != Verdict::RuntimeError {
                remarks.extend(trial.options.iter().filter_map(|option| trial.latent_error(option)));
            }
            if explanation.verdict == Verdict::Unallocatable {
                remarks.extend(trial.without_devices());
                // Where others are in the way, some node is large enough.
                remarks.extend(explanation.removals.is_empty().then(|| trial.larger_than_any_node()).flatten());
            }
            if explanation.fits.is_empty() {
                remarks.extend(trial.other_classes());
            }
            remarks.extend(trial.claims.iter().flat_map(|claim| &claim.admitted.warnings).cloned());
        }
        remarks.extend(self.allocated.iter().filter_map(|claim| claim.warning.clone()));
        let mut fitting = explanation.fits.iter().flat_map(|fit| &fit.nodes);
        if !self.is_pod && !explanation.fits.is_empty() && fitting.all(|&it| self.fleet.nodes[it as usize].cordoned) {
            remarks.push(Finding::warning("cordoned", "every node that the claim fits on is cordoned"));
        }
        for remark in remarks {
            if !explanation.findings.iter().any(|found| is_repeat(&remark, found)) {
                explanation.findings.push(remark);
            }
        }
    }
}

/// Whether two findings are about the same fault.
fn is_repeat(one: &Finding, other: &Finding) -> bool {
    (&one.code, &one.subject, &one.path, &one.excerpt) == (&other.code, &other.subject, &other.path, &other.excerpt)
}

impl Trial<'_> {
    /// A selector error that the search does not come to today.
    fn latent_error(&self, option: &Candidate) -> Option<Finding> {
        let errs = |&device: &usize| matches!(self.standing(option, device), Standing::Error(_));
        let first = self.profiles.all.iter().map(|profile| profile.first).find(errs)?;
        // No node may be able to use the first, and one may still come to a later device of its profile.
        let (_, mut finding) = (first..self.fleet.devices.len()).filter(errs).find_map(|device| {
            let node = self.fleet.slices[self.fleet.devices[device].slice].first_node?;
            selector_error(self, Finding::warning, option, node, device)
        })?;
        finding.message += "; the scheduler does not come to that device now, and will give up on the pod once it does";
        Some(finding)
    }

    fn unpublished_attributes(&self) -> impl Iterator<Item = Finding> {
        let rules =
            self.claims.iter().flat_map(|claim| claim.admitted.constraints.iter().map(|it| (&claim.subject, it)));
        let is_known = |key| {
            self.fleet.properties.by_key.contains_key(key)
                || self.options.iter().any(|it| it.derivation_of(key).is_some())
        };
        rules.filter(move |(_, rule)| !is_known(&rule.key)).map(|(claim, rule)| {
            let help = self.fleet.suggest_attribute(&rule.key.to_string(), &rule.key.name);
            let warning = Finding::warning("unknown-attribute", format!("no device has the attribute `{}`", rule.key));
            Finding { help, ..warning.about(claim.clone()).at(&rule.path) }
        })
    }
}
