//! What the JSON of every command has in common.

use berth_engine::types::{Finding, Severity};
use berth_input::report::is_unprintable;
use serde::Serialize;
use serde_json::{Value, json};

/// A whole output.
pub fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(escaped(serde_json::to_string_pretty(value)? + "\n"))
}

/// JSON may hold characters that a terminal would act on. As escapes they read back the same.
pub fn escaped(json: String) -> String {
    let is_harmful = |character| character != '\n' && is_unprintable(character);
    if !json.contains(is_harmful) {
        return json;
    }
    json.chars().map(|c| if is_harmful(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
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
