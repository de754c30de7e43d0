//! Slurm's nodes, read from what `scontrol show nodes` or slurmrestd prints.

use std::ops::Range;

use serde::Deserialize;

/// What Berth needs to know of a Slurm node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Node {
    pub name: String,
    #[serde(rename = "features", deserialize_with = "list")]
    pub available: Vec<String>,
    #[serde(rename = "active_features", deserialize_with = "list")]
    pub active: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    pub(crate) state: Vec<String>,
    /// Its `Topology=`, which outranks the file.
    #[serde(default)]
    pub(crate) topology: String,
    /// Of its slurmd. Empty until that has registered.
    #[serde(default)]
    pub(crate) version: String,
    #[serde(default)]
    pub(crate) weight: u32,
    #[serde(default)]
    pub(crate) address: String,
    #[serde(default)]
    pub(crate) hostname: String,
    #[serde(default)]
    pub(crate) cpu_binding: u32,
    #[serde(default)]
    pub(crate) gres: String,
    #[serde(default)]
    pub(crate) slurmd_start_time: Seconds,
    #[serde(default)]
    pub(crate) last_busy: Seconds,
}

impl Node {
    /// The available and the active features.
    pub fn features(&self) -> [&[String]; 2] {
        [&self.available, &self.active]
    }

    /// Whether the node registered itself (`slurmd -Z`) and is not listed in `slurm.conf`.
    pub(crate) fn is_dynamic(&self) -> bool {
        self.is(&["DYNAMIC_NORM"])
    }

    /// Whether Slurm can start jobs on it.
    pub(crate) fn is_live(&self) -> bool {
        !self.is(&["DOWN", "DRAIN", "FAIL", "FUTURE", "INVALID_REG"])
    }

    /// Whether it has one of these states.
    pub(crate) fn is(&self, states: &[&str]) -> bool {
        self.state.iter().any(|state| states.contains(&state.as_str()))
    }
}

/// A Unix time, which Slurm prints bare or wrapped, depending on the field and the release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WireSeconds")]
pub(crate) struct Seconds(pub u64);

#[derive(Deserialize)]
#[serde(untagged)]
enum WireSeconds {
    Bare(u64),
    Wrapped { number: u64 },
}

impl From<WireSeconds> for Seconds {
    fn from((WireSeconds::Bare(number) | WireSeconds::Wrapped { number }): WireSeconds) -> Self {
        Self(number)
    }
}

/// Older releases print a list as one comma-separated string.
fn list<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of strings")]
    enum Wire {
        Items(Vec<String>),
        Joined(String),
    }
    Ok(match Option::deserialize(deserializer)? {
        Some(Wire::Items(items)) => items.iter().flat_map(|item| split(item)).collect(),
        Some(Wire::Joined(text)) => split(&text).collect(),
        None => Vec::new(),
    })
}

fn split(text: &str) -> impl Iterator<Item = String> {
    text.split(',').filter(move |item| !item.is_empty() && text != "(null)").map(String::from)
}

/// The JSON that `scontrol --json show nodes` and slurmrestd's `nodes` print.
#[derive(Debug, Deserialize)]
pub struct NodeList {
    pub nodes: Vec<Node>,
}

/// A node in `scontrol`'s text that cannot be updated safely.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("node `{node}` has no `{field}`, so the text may be cut off")]
pub struct MissingField {
    /// Where the node is named in the text.
    pub bytes: Range<usize>,
    node: String,
    field: &'static str,
}

const NAME: &str = "NodeName=";
const AVAILABLE: &str = "AvailableFeatures=";
const ACTIVE: &str = "ActiveFeatures=";
/// Fields that can follow the features on a line. A feature may hold a space and an `=`, so only these end one.
const LATER_FIELDS: [&str; 10] = [
    AVAILABLE,
    ACTIVE,
    "Gres=",
    "NodeAddr=",
    "RealMemory=",
    "State=",
    "Partitions=",
    "Reason=",
    "Comment=",
    "Topology=",
];

/// Reads the text of `scontrol show nodes`, with or without `--oneliner`.
pub fn parse_text(text: &str) -> Result<Vec<Node>, MissingField> {
    let mut lines = text.lines().map(str::trim).peekable();
    let mut nodes = Vec::new();
    while let Some(first) = lines.next() {
        let Some(rest) = first.strip_prefix(NAME) else { continue };
        let name = rest.split_whitespace().next().unwrap_or_default();
        let start = first.as_ptr().addr() - text.as_ptr().addr();
        let bytes = start..start + first.find(char::is_whitespace).unwrap_or(first.len());
        let mut record = vec![first];
        while let Some(line) = lines.next_if(|line| !line.starts_with(NAME)) {
            record.push(line);
        }
        let features = |field: &'static str| match record.iter().find_map(|line| value_of(field, line)) {
            Some(value) => Ok(split(value).collect()),
            None => Err(MissingField { bytes: bytes.clone(), node: name.into(), field: field.trim_end_matches('=') }),
        };
        let (available, active) = (features(AVAILABLE)?, features(ACTIVE)?);
        let is_last = |list: &str| list.as_ptr().addr() + list.len() == text.as_ptr().addr() + text.len();
        if record.iter().find_map(|line| value_of(ACTIVE, line)).is_some_and(is_last) {
            return Err(MissingField { bytes, node: name.into(), field: "Gres" });
        }
        nodes.push(Node { name: name.into(), available, active, ..Node::default() });
    }
    Ok(nodes)
}

fn value_of<'a>(field: &str, line: &'a str) -> Option<&'a str> {
    let rest = line.get(find_field(field, line)?..)?.strip_prefix(field)?;
    let end = LATER_FIELDS.iter().filter_map(|later| rest.find(&format!(" {later}"))).min();
    Some(rest.get(..end.unwrap_or(rest.len()))?.trim_end())
}

fn find_field(field: &str, line: &str) -> Option<usize> {
    let starts_a_word = |at: &usize| line.get(..*at).is_some_and(|before| before.is_empty() || before.ends_with(' '));
    line.match_indices(field).map(|(at, _)| at).find(starts_a_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "NodeName=n1 Arch=x86_64 CoresPerSocket=1 \n   CPUAlloc=0\n   AvailableFeatures=a B=1,GPU\n   \
        ActiveFeatures=GPU\n   Gres=(null)\n   Comment=was AvailableFeatures=old\n\nNode n9 not found\n\
        NodeName=n2 CoresPerSocket=1\n   AvailableFeatures=(null)\n   ActiveFeatures=\n   Gres=(null)\n";

    fn expected() -> Vec<Node> {
        let (available, active) = (vec!["a B=1".into(), "GPU".into()], vec!["GPU".into()]);
        vec![
            Node { name: "n1".into(), available, active, ..Node::default() },
            Node { name: "n2".into(), ..Node::default() },
        ]
    }

    #[test]
    fn both_text_forms_give_the_same_nodes() {
        for text in [TEXT.into(), TEXT.replace("\n   ", " "), TEXT.replace('\n', "\r\n"), TEXT.replace("   ", "\t")] {
            assert_eq!(parse_text(&text), Ok(expected()), "{text}");
        }
    }

    #[test]
    fn json_lists_may_be_arrays_or_joined_strings() {
        let json = r#"{"nodes": [{"name": "n1", "features": "a B=1,GPU", "active_features": ["GPU"]},
            {"name": "n2", "features": [""], "active_features": null}]}"#;
        assert_eq!(serde_json::from_str::<NodeList>(json).unwrap().nodes, expected());
    }

    #[test]
    fn a_node_cut_off_before_its_active_features_is_refused() {
        let error = parse_text("\nNodeName=n1\n   AvailableFeatures=GPU\n").unwrap_err();
        assert_eq!(error.bytes, 1..12);
        assert!(error.to_string().starts_with("node `n1` has no `ActiveFeatures`"));
        parse_text("NodeName=n1\n   AvailableFeatures=GPU,nvme\n   ActiveFeatures=GPU,nv").unwrap_err();
    }
}
