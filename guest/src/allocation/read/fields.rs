//! Reading JSON field by field. A wrong value is an error with its path, and a field that nobody asks for is noted, since
//! it may be a misspelling or come from a newer Kubernetes.

use std::cell::RefCell;

use berth_cel::Quantity;
use serde_json::Value;

use crate::Refusal;
use crate::types::{Finding, Severity, Subject};
use crate::words;

/// A value that may be absent, and where it is.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub value: &'a Value,
    parent: Option<&'a Field<'a>>,
    step: Step<'a>,
    log: &'a RefCell<Read<()>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Name(&'a str),
    Index(usize),
}

/// What was read, with all that was odd about it.
#[derive(Default)]
pub(crate) struct Read<T> {
    pub value: T,
    pub findings: Vec<Finding>,
    pub unknown: Vec<Unknown>,
}

pub(crate) struct Unknown {
    pub path: String,
    pub value: Value,
    name: String,
    /// The known field that it is a likely misspelling of.
    meant: Option<&'static str>,
}

/// Reads `value`, which stands at `path`.
pub(crate) fn read<T>(value: &Value, path: &str, reader: impl FnOnce(&Field) -> T) -> Read<T> {
    let log = RefCell::default();
    let value = reader(&Field { value, parent: None, step: Step::Name(path), log: &log });
    let Read { findings, unknown, .. } = log.into_inner();
    Read { value, findings, unknown }
}

/// A reason why Berth cannot know.
pub(crate) fn doubt(message: impl Into<String>) -> Finding {
    Finding::warning("undetermined", message)
}

impl<T> Read<T> {
    /// The value with a [`doubt`] for each unknown field, or else the errors. Only a person misspells a field.
    pub fn finish(mut self, subject: &Subject, is_stored: bool) -> Result<(T, Vec<Finding>), Refusal> {
        let is_wrong = self.findings.iter().any(|finding| finding.severity == Severity::Error);
        let (mut errors, mut doubts) = (Vec::new(), Vec::new());
        for Unknown { path, name, meant, .. } in self.unknown {
            if !is_stored && (is_wrong || meant.is_some()) {
                let help = meant.map(|meant| format!("did you mean `{meant}`?"));
                errors.push(Finding {
                    help,
                    ..Finding::error("unknown-field", format!("unknown field `{name}`")).at(path)
                });
            } else {
                doubts.push(doubt(format!("the field `{name}` is not known to Berth")).at(path));
            }
        }
        errors.append(&mut self.findings);
        errors.retain(|finding| finding.severity == Severity::Error);
        errors.iter_mut().chain(&mut doubts).for_each(|finding| finding.subject = subject.clone());
        if errors.is_empty() { Ok((self.value, doubts)) } else { Err(errors) }
    }
}

impl<'a> Field<'a> {
    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Itself, unless it is absent.
    pub fn set(&self) -> Option<&Self> {
        Some(self).filter(|field| field.is_set())
    }

    pub fn path(&self) -> String {
        let parent = self.parent.map(Field::path).unwrap_or_default();
        match self.step {
            Step::Name(name) if self.parent.is_none() => name.into(),
            Step::Name(name) => format!("{parent}.{name}"),
            Step::Index(index) => format!("{parent}[{index}]"),
        }
    }

    fn child<'b>(&'b self, step: Step<'b>, value: &'b Value) -> Field<'b> {
        Field { value, parent: Some(self), step, log: self.log }
    }

    /// One field of a mapping whose other fields do not matter.
    pub fn get<'b>(&'b self, name: &'b str) -> Field<'b> {
        self.child(Step::Name(name), &self.value[name])
    }

    /// These fields of a mapping. Any other is unknown.
    pub fn fields<const N: usize>(&self, names: [&'static str; N]) -> [Field<'_>; N] {
        self.only(&[&names]);
        names.map(|name| self.get(name))
    }

    /// Notes each field that is in none of the lists as unknown.
    pub fn only(&self, known: &[&[&'static str]]) {
        let known = || known.iter().copied().flatten().copied();
        for (name, field) in self.entries().filter(|(name, _)| !known().any(|it| it == *name)) {
            let meant = words::nearest(name, known());
            let unknown = Unknown { path: field.path(), value: field.value.clone(), name: name.into(), meant };
            self.log.borrow_mut().unknown.push(unknown);
        }
    }

    /// The fields of a mapping that are not null.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Field<'_>)> {
        let entries = self.expect("a mapping", Value::as_object).into_iter().flatten();
        let entries = entries.filter(|(_, value)| !value.is_null());
        entries.map(|(name, value)| (name.as_str(), self.child(Step::Name(name), value)))
    }

    pub fn items(&self) -> impl ExactSizeIterator<Item = Field<'_>> {
        let items = self.expect("a list", Value::as_array).map_or(&[][..], Vec::as_slice);
        items.iter().enumerate().map(|(index, value)| self.child(Step::Index(index), value))
    }

    /// A scalar as it was written, or the empty text.
    pub fn text(&self) -> String {
        let text = |value: &Value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
            _ => None,
        };
        self.expect("text", text).unwrap_or_default()
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().map(|item| item.text()).collect()
    }

    pub fn integer(&self) -> Option<i64> {
        self.expect("a whole number", Value::as_i64)
    }

    pub fn is_true(&self) -> bool {
        self.expect("`true` or `false`", Value::as_bool) == Some(true)
    }

    pub fn quantity(&self) -> Option<Quantity> {
        let text = self.set()?.text();
        Quantity::parse(&text).map_err(|error| self.report(words::finding(Finding::error, &error, &text))).ok()
    }

    /// Itself, with an error if it is absent.
    pub fn required(&self) -> &Self {
        if let (false, Step::Name(name)) = (self.is_set(), self.step) {
            self.refuse("missing-field", format!("missing field `{name}`"));
        }
        self
    }

    /// Text that is empty or one of `allowed`.
    pub fn one_of(&self, allowed: &[&str]) -> String {
        let text = self.text();
        if !text.is_empty() && !allowed.contains(&text.as_str()) {
            let message = match allowed {
                [first, second] => format!("`{text}` is neither `{first}` nor `{second}`"),
                _ => format!("`{text}` is none of {}", words::names(allowed, allowed.len())),
            };
            self.refuse("unsupported-value", message);
        }
        text
    }

    pub fn refuse(&self, code: &str, message: impl Into<String>) {
        self.report(Finding::error(code, message));
    }

    /// Makes a finding one about this field.
    pub fn report(&self, finding: Finding) {
        self.log.borrow_mut().findings.push(finding.at(self.path()));
    }

    fn expect<T>(&self, expected: &str, convert: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let converted = convert(self.set()?.value);
        if converted.is_none() {
            self.mismatch(expected);
        }
        converted
    }

    fn mismatch(&self, expected: &str) {
        let found = match self.value {
            Value::Object(_) => "a mapping".into(),
            Value::Array(_) => "a list".into(),
            Value::String(text) => format!("the text `{text}`"),
            other => format!("`{other}`"),
        };
        let error = Finding::error("invalid-field", format!("expected {expected}, found {found}")).at(self.path());
        let findings = &mut self.log.borrow_mut().findings;
        if !findings.contains(&error) {
            findings.push(error);
        }
    }
}
