//! What the JSON of every command has in common.

use berth_engine::types::{Finding, Severity};
pub use berth_files::escape::json as escaped;
use serde::Serialize;
use serde_json::{Value, json};

/// A whole output.
pub fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(escaped(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Value {
    let each = |Finding { code, severity, subject, path, message, help, .. }: &Finding| {
        let severity = match severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        json!({ "code": code, "severity": severity, "subject": subject, "path": path, "message": message, "help": help })
    };
    findings.into_iter().map(each).collect()
}
