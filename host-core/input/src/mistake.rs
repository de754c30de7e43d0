//! serde's errors in the user's words.

use berth_engine::types::Finding;

use crate::report::nearest;

/// The message without its position, which for YAML is in JSON that the user never sees.
pub(super) fn bare(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

/// Puts one of serde's messages in the user's words.
pub(super) fn mistake(path: String, message: &str) -> Finding {
    let path = if path == "." { String::new() } else { path };
    for (what, code, noun) in [("field", "unknown-field", "field"), ("variant", "unknown-value", "value")] {
        if let Some(rest) = message.strip_prefix(&format!("unknown {what} `"))
            && let Some((word, expected)) = rest.rsplit_once("`, expected ").or_else(|| rest.rsplit_once("`, there "))
        {
            let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            let help = match nearest(word, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None if known.is_empty() => "remove it".into(),
                None => format!("the known {noun}s are `{}`", known.join("`, `")),
            };
            return Finding::error(code, format!("unknown {noun} `{word}`")).at(path).with_help(help);
        }
    }
    let code = if message.starts_with("missing field") { "missing-field" } else { "invalid-field" };
    let Some((found, expected)) = message.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected "))
    else {
        return Finding::error(code, message).at(path);
    };
    let found = match found.split_once(": ").map_or(found, |(_, found)| found) {
        "map" => "a mapping",
        "sequence" => "a list",
        other => other.strip_prefix("floating point ").or_else(|| other.strip_prefix("integer ")).unwrap_or(other),
    };
    let expected = match expected {
        "i32" | "i64" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative or too large",
        "a sequence" => "a list",
        "a boolean" => "`true` or `false`",
        other if other == "a map" || other.starts_with("struct ") => "a mapping",
        other => other,
    };
    Finding::error(code, format!("expected {expected}, found {found}")).at(path)
}
