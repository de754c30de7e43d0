//! The checks that classes, clusters and deployments share.

use std::collections::BTreeSet;

use crate::names::Form;
use crate::types::{Finding, Severity, Subject};

/// Collects the findings about one object.
pub(super) struct Review<'a> {
    subject: Subject,
    findings: &'a mut Vec<Finding>,
    errors: usize,
}

impl<'a> Review<'a> {
    pub fn new(subject: Subject, findings: &'a mut Vec<Finding>) -> Self {
        Self { subject, findings, errors: 0 }
    }

    pub fn passed(&self) -> bool {
        self.errors == 0
    }

    pub fn add(&mut self, finding: Finding) {
        self.errors += usize::from(finding.severity == Severity::Error);
        self.findings.push(finding.about(self.subject.clone()));
    }

    pub fn name(&mut self, name: &str, form: Form, what: &str, path: String) {
        if name.is_empty() {
            self.add(Finding::error("missing-field", format!("the {what} is missing")).at(path));
        } else if !form.admits(name) {
            let error = Finding::error("invalid-name", format!("`{name}` is not a valid {what}"));
            self.add(error.at(path).with_help(form.help()));
        }
    }

    /// Checks the `name` of each item of a list, given each item's path.
    pub fn unique<'n>(&mut self, names: impl Iterator<Item = &'n str>, path: impl Fn(usize) -> String) {
        let mut seen = BTreeSet::new();
        for (index, name) in names.enumerate().filter(|&(_, name)| !seen.insert(name)) {
            self.add(Finding::error("duplicate-name", format!("`{name}` is listed twice")).at(path(index) + ".name"));
        }
    }

    pub fn within<N: PartialOrd + std::fmt::Display>(&mut self, value: N, least: N, most: N, what: &str, path: &str) {
        if value < least || value > most {
            let message = format!("{what} is {value}, and must be from {least} to {most}");
            self.add(Finding::error("out-of-range", message).at(path));
        }
    }

    pub fn effect(&mut self, effect: &str, path: String) {
        if !matches!(effect, "NoSchedule" | "NoExecute") {
            let message = format!("`{effect}` is neither `NoSchedule` nor `NoExecute`");
            self.add(Finding::error("unsupported-value", message).at(path));
        }
    }
}
