//! Slurm's partitions, read from what `scontrol --json show partitions` or slurmrestd prints.

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Partition(Value);

#[derive(Deserialize)]
pub(crate) struct PartitionList {
    pub partitions: Vec<Partition>,
}

impl Partition {
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    /// Empty for the cluster's default.
    pub fn topology(&self) -> &str {
        self.0["topology"].as_str().unwrap_or_default()
    }

    /// A field as text: a list joined with commas, `INFINITE`, or nothing for a number that is not set. None if this
    /// release does not show it.
    pub fn field(&self, path: &str) -> Option<String> {
        self.0.pointer(path).map(text)
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
        Value::Object(number) if number.get("infinite") == Some(&true.into()) => "INFINITE".into(),
        Value::Object(number) if number.get("set") == Some(&true.into()) => {
            number.get("number").map(text).unwrap_or_default()
        }
        Value::Object(_) | Value::Null => String::new(),
        other => other.to_string(),
    }
}
