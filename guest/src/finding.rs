//! Building findings.

use std::ops::Range;

use crate::types::{Excerpt, Finding, Severity, Subject};

impl Subject {
    /// An object outside any namespace.
    pub fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: String::new(), name: name.into() }
    }
}

impl Finding {
    /// Something asked for was not done.
    pub fn error(code: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message.into())
    }

    /// Something was done, and may not be what the user meant.
    pub fn warning(code: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message.into())
    }

    /// Something worth knowing.
    pub fn note(code: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, message.into())
    }

    fn new(severity: Severity, code: &str, message: String) -> Self {
        let subject = Subject::new("", "");
        Self { code: code.into(), severity, subject, path: String::new(), message, help: None, excerpt: None }
    }

    /// Names the object concerned.
    pub fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    /// Names the subject's field, as in `spec.devices[0].count`.
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Says what to do.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Underlines some bytes of the field's text.
    pub fn marking(self, text: &str, bytes: Range<usize>) -> Self {
        let offset = |byte| u32::try_from(byte).unwrap_or(u32::MAX);
        Self {
            excerpt: Some(Excerpt { text: text.into(), start: offset(bytes.start), end: offset(bytes.end) }),
            ..self
        }
    }
}
