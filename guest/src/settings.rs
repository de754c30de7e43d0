//! Reading a policy from its settings.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::types::{Finding, Subject};
use crate::{Policy, Refusal, words};

/// What findings about the settings name as their subject.
pub(crate) fn subject() -> Subject {
    Subject::new("Settings", "")
}

pub(crate) fn read<P: Policy + DeserializeOwned>(json: &str) -> Result<P, Refusal> {
    // By way of a value, so that no error has a position in the JSON that the host made, which the operator never sees.
    let settings: Value = serde_json::from_str(json).map_err(|error| invalid("", &error.to_string()))?;
    let policy: P = serde_path_to_error::deserialize(settings)
        .map_err(|error| invalid(error.path().to_string().trim_start_matches('.'), &error.inner().to_string()))?;
    match policy.rules().map(|rules| rules.problems()) {
        Some(problems @ [_, ..]) => Err(problems.into()),
        _ => Ok(policy),
    }
}

fn invalid(path: &str, cause: &str) -> Refusal {
    // Serde names the unknown field, and then the known ones.
    let mut names =
        cause.strip_prefix("unknown field ").into_iter().flat_map(|rest| rest.split('`').skip(1).step_by(2));
    let help = names.next().and_then(|unknown| words::suggestion(unknown, names)).filter(|help| help.ends_with('?'));
    let cause =
        if path.is_empty() || cause.starts_with("unknown field") { cause.into() } else { format!("{path}: {cause}") };
    vec![Finding {
        help,
        ..Finding::error("invalid-settings", format!("invalid settings: {cause}")).about(subject()).at(path)
    }]
}
