//! `topology.yaml`: its topologies as Slurm reads them, and Berth's entry.

use std::sync::Arc;

use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Document, Source, Text};
use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use crate::hostlist;
use crate::lines::{Line, Named, Plugin, Shape, Topology};

/// The topologies of a file, in its order.
pub(crate) fn parse(source: &Arc<Source>) -> Result<Vec<Named>, Problem> {
    let documents = Document::read_all(source)?;
    let is_filler = |line: &str| matches!(line.trim(), "" | "---" | "..." | "[]") || line.trim().starts_with('#');
    if documents.is_empty() && !source.text.lines().all(is_filler) {
        let message = format!("`{}` is not a list of topologies", source.name);
        return Err(Finding::error("invalid-topology", message).into());
    }
    let mut allowance = hostlist::MAX_NAMES;
    documents.iter().map(|document| document.parse::<Entry>()?.named(document, &mut allowance)).collect()
}

/// Berth's entry as a block mapping. Slurm wants `topology` first, so this is written by hand.
pub(crate) fn block_entry(name: &str, topology: &Topology, is_default: bool, mark: Option<&str>) -> Vec<String> {
    let mut lines = vec![format!("topology: {}", scalar(name))];
    lines.extend(mark.map(String::from));
    lines.extend([format!("cluster_default: {is_default}"), format!("{}:", topology.plugin.name())]);
    lines.extend((topology.plugin == Plugin::Block).then(|| "  block_sizes:".into()));
    lines.extend(topology.block_sizes.iter().map(|size| format!("    - {size}")));
    let [list, unit] = keys(topology);
    lines.push(format!("  {list}:"));
    for (line, members) in units(topology) {
        lines.push(format!("    - {unit}: {}", scalar(&line.name)));
        lines.extend((!line.nodes.is_empty()).then(|| format!("      {members}: {}", scalar(&line.hostlist()))));
    }
    lines
}

/// The key of the list of units, and that of a unit's name.
fn keys(topology: &Topology) -> [&'static str; 2] {
    if topology.plugin == Plugin::Tree { ["switches", "switch"] } else { ["blocks", "block"] }
}

/// Each unit with the key of its members.
fn units(topology: &Topology) -> impl Iterator<Item = (&Line, &'static str)> {
    topology.blocks.iter().map(|line| (line, "nodes")).chain(topology.switches.iter().map(|line| (line, "children")))
}

/// The same for a list in brackets.
pub(crate) fn flow_entry(name: &str, topology: &Topology, is_default: bool, mark: &str) -> Vec<String> {
    let [list, unit] = keys(topology);
    let item = |(line, members): (&Line, &str)| match line.hostlist() {
        nodes if nodes.is_empty() => json!({unit: line.name}),
        nodes => json!({unit: line.name, members: nodes}),
    };
    let mut body = json!({list: Vec::from_iter(units(topology).map(item))});
    if topology.plugin == Plugin::Block {
        body["block_sizes"] = json!(topology.block_sizes);
    }
    let rest = format!("\"cluster_default\": {is_default}, \"{}\": {body}}}", topology.plugin.name());
    vec![format!("{{\"topology\": {},", json!(name)), mark.into(), rest]
}

/// Quotes whatever YAML could take for anything but text.
fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-/[],".contains(c))
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if plain { text.into() } else { json!(text).to_string() }
}

#[derive(Deserialize)]
struct Entry {
    topology: Text,
    #[serde(default)]
    cluster_default: Text,
    block: Option<Blocks>,
    tree: Option<Tree>,
    flat: Option<IgnoredAny>,
    ring: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Blocks {
    #[serde(deserialize_with = "one_or_many")]
    block_sizes: Vec<Text>,
    #[serde(deserialize_with = "one_or_many")]
    blocks: Vec<Unit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tree {
    #[serde(deserialize_with = "one_or_many")]
    switches: Vec<Unit>,
}

#[derive(Deserialize)]
struct Unit {
    #[serde(alias = "switch")]
    block: Text,
    #[serde(default, deserialize_with = "one_or_many")]
    nodes: Vec<Text>,
    #[serde(default, deserialize_with = "one_or_many")]
    children: Vec<Text>,
}

/// Slurm takes a single value for a list of one.
fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let json = Box::<RawValue>::deserialize(deserializer)?;
    let list = if json.get().starts_with('[') { json.get().into() } else { format!("[{}]", json.get()) };
    let items: Vec<Option<T>> = serde_json::from_str(&list).map_err(D::Error::custom)?;
    Ok(items.into_iter().flatten().collect())
}

impl Entry {
    fn named(self, document: &Document, allowance: &mut usize) -> Result<Named, Problem> {
        let invalid = |path: String, message| document.problem(Finding::error("invalid-topology", message).at(path));
        let mut lines = |units: &[Unit], path: &str| {
            let line = |(index, unit): (usize, &Unit)| {
                let members = if unit.nodes.is_empty() { &unit.children } else { &unit.nodes };
                let nodes = Vec::from_iter(members.iter().map(|nodes| &**nodes)).join(",");
                Line::parse(&unit.block, &nodes, allowance)
                    .map_err(|cause| invalid(format!("{path}[{index}].nodes"), cause))
            };
            units.iter().enumerate().map(line).collect::<Result<Vec<_>, _>>()
        };
        let shape = if let Some(Blocks { block_sizes, blocks }) = &self.block {
            let size = |text: &str| {
                text.trim().parse().map_err(|_| invalid("block.block_sizes".into(), format!("`{text}` is not a size")))
            };
            let block_sizes =
                block_sizes.iter().flat_map(|text| text.split(',')).map(size).collect::<Result<_, _>>()?;
            Shape::Lines(Topology::of_blocks(block_sizes, lines(blocks, "block.blocks")?))
        } else if let Some(tree) = &self.tree {
            let (mut leaves, mut switches) = (Vec::new(), Vec::new());
            for (line, unit) in lines(&tree.switches, "tree.switches")?.into_iter().zip(&tree.switches) {
                if unit.nodes.is_empty() && !line.nodes.is_empty() { switches.push(line) } else { leaves.push(line) }
            }
            Shape::Lines(Topology::tree(leaves, switches))
        } else if self.flat.is_some() {
            Shape::Flat
        } else {
            Shape::Other(if self.ring.is_some() { "ring" } else { "non-block" })
        };
        let flag = &self.cluster_default;
        let asks_for_default = ["y", "yes", "t", "true", "on"].iter().any(|word| flag.eq_ignore_ascii_case(word))
            || flag.parse::<i64>().is_ok_and(|number| number != 0);
        Ok(Named { name: self.topology.0, asks_for_default, shape })
    }
}
