//! The checks that classes, clusters and deployments share.

use std::collections::BTreeSet;

use crate::names::{self, Form};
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

    /// Checks a name that is required, even in a form that may be empty.
    pub fn name(&mut self, name: &str, form: Form, what: &str, path: String) {
        let error = if name.is_empty() { Some(names::missing(what)) } else { form.refusal(name, what) };
        if let Some(error) = error {
            self.add(error.at(path));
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
