//! Conditions before they have a type.

use std::collections::BTreeMap;

use berth_engine::types::{Finding, Severity, Subject};
use berth_input::report::without_subject;

use crate::controller::conditions::Conditions;

/// A condition without its type.
#[derive(Clone)]
pub(super) struct Verdict {
    pub holds: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Verdict {
    pub fn yes(reason: &'static str, message: impl Into<String>) -> Self {
        Self { holds: true, reason, message: message.into() }
    }

    pub fn no(reason: &'static str, message: impl Into<String>) -> Self {
        Self { holds: false, reason, message: message.into() }
    }

    pub fn set(&self, kind: &str, conditions: &mut Conditions) {
        conditions.set(kind, self.holds, self.reason, &self.message);
    }
}

/// The errors about each object as one message, by kind, namespace and name.
pub(super) struct Errors<'a>(pub BTreeMap<(&'a str, &'a str, &'a str), String>);

fn key(subject: &Subject) -> (&str, &str, &str) {
    (&subject.kind, &subject.namespace, &subject.name)
}

impl<'a> Errors<'a> {
    pub fn new(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut messages = BTreeMap::<_, Vec<_>>::new();
        for finding in findings.into_iter().filter(|it| it.severity == Severity::Error) {
            messages.entry(key(&finding.subject)).or_default().push(without_subject(finding));
        }
        Self(messages.into_iter().map(|(subject, messages)| (subject, messages.join("; "))).collect())
    }

    pub fn about(&self, subject: &Subject) -> Option<Verdict> {
        let errors: &BTreeMap<(&str, &str, &str), String> = &self.0;
        errors.get(&key(subject)).map(|message| Verdict::no("Invalid", message))
    }
}
