//! `topology.conf` and `topology.yaml`, written and read.

use std::sync::Arc;

use berth_engine::types::Finding;
use serde::Deserialize;
use serde_json::json;

use super::{Line, Topology, sizes};
use crate::hostlist;
use berth_input::report::Problem;
use berth_input::{Document, Source, Text};

pub const DEFAULT_TOPOLOGY_NAME: &str = "berth";

/// Tells a lost ledger from a first run.
const MARK: &str = "# Kept by Berth. Edits are undone.";

#[derive(Clone, Debug, PartialEq)]
pub enum Dialect {
    Conf,
    /// One named topology, among any others in the file.
    Yaml(String),
}

impl Dialect {
    pub fn for_file(file_name: &str, topology_name: &str) -> Self {
        let is_yaml = file_name.ends_with(".yaml") || file_name.ends_with(".yml");
        if is_yaml { Self::Yaml(topology_name.into()) } else { Self::Conf }
    }

    /// A whole file with this topology alone.
    pub fn render(&self, topology: &Topology) -> String {
        match self {
            Self::Conf => conf(topology),
            Self::Yaml(name) => format!("---\n{}", yaml_entry(name, topology, true, "")),
        }
    }

    /// The file that a daemon writes in place of `current`. Other topologies stay as they are.
    pub fn rewrite(&self, current: &Arc<Source>, topology: &Topology) -> Result<String, Problem> {
        let Self::Yaml(name) = self else { return Ok(format!("{MARK}\n{}", conf(topology))) };
        let documents = documents(current)?;
        let entries = documents.iter().map(Document::parse).collect::<Result<Vec<YamlEntry>, _>>()?;
        let own = entries.iter().position(|entry| *entry.topology == **name);
        let is_default = own.map_or(!entries.iter().any(YamlEntry::is_default), |own| entries[own].is_default());
        let (head, mut items) = items(&current.text, &documents);
        let written = yaml_entry(name, topology, is_default, &format!("  {MARK}\n"));
        match own {
            Some(own) => items[own] = written,
            None => items.push(written),
        }
        Ok(head + &items.concat())
    }

    /// The topology in a file. None if the file has none, or none of this name.
    pub fn parse(&self, source: &Arc<Source>) -> Result<Option<Topology>, Problem> {
        let Self::Yaml(name) = self else { return parse_conf(source) };
        for document in documents(source)? {
            let entry: YamlEntry = document.parse()?;
            if *entry.topology == **name {
                return entry.block.unwrap_or_default().topology(&document).map(Some);
            }
        }
        Ok(None)
    }

    /// The name of another topology that Slurm uses unless a partition names this one.
    pub fn other_default(&self, source: &Arc<Source>) -> Option<String> {
        let Self::Yaml(name) = self else { return None };
        let documents = documents(source).ok()?;
        let default = documents.iter().filter_map(|document| document.parse().ok()).find(YamlEntry::is_default)?;
        Some(default.topology.0).filter(|default| default != name)
    }

    /// Whether a daemon of Berth's wrote this topology of the file.
    pub fn is_marked(&self, source: &Source) -> bool {
        source.text.contains(&match self {
            Self::Conf => MARK.into(),
            Self::Yaml(name) => format!("- topology: {}\n  {MARK}", scalar(name)),
        })
    }
}

fn conf(topology: &Topology) -> String {
    let lines = topology.blocks.iter().map(|line| match line.hostlist() {
        // A bare `Nodes=` is a parse error.
        nodes if nodes.is_empty() => format!("BlockName={}\n", line.name),
        nodes => format!("BlockName={} Nodes={nodes}\n", line.name),
    });
    lines.chain([format!("BlockSizes={}\n", sizes(&topology.block_sizes))]).collect()
}

fn parse_conf(source: &Arc<Source>) -> Result<Option<Topology>, Problem> {
    let (mut topology, mut allowance, mut start) = (Topology::default(), hostlist::MAX_NAMES, 0);
    for line in source.text.split_inclusive('\n') {
        let code = line.split('#').next().unwrap_or_default().trim_end().trim_end_matches('\\');
        for word in code.split_whitespace() {
            read_word(word, &mut topology, &mut allowance).map_err(|message| {
                Problem::at(Finding::error("invalid-topology", message), source, start..start + code.len())
            })?;
        }
        start += line.len();
    }
    Ok(Some(topology).filter(|topology| !topology.blocks.is_empty()))
}

fn read_word(word: &str, topology: &mut Topology, allowance: &mut usize) -> Result<(), String> {
    let (key, value) = word.split_once('=').unwrap_or_default();
    let value = value.trim_matches('"');
    match (key.to_ascii_lowercase().as_str(), topology.blocks.last_mut()) {
        ("blockname", _) => topology.blocks.push(Line { name: value.into(), nodes: Vec::new() }),
        ("nodes", Some(line)) => *line = Line::new(&line.name, nodes(value, allowance)?),
        ("blocksizes", _) => {
            let sizes = value.split(',').map(str::parse).collect::<Result<_, _>>();
            topology.block_sizes = sizes.map_err(|_| format!("`{value}` is not a list of sizes"))?;
        }
        _ => return Err(format!("`{word}` has no place in a block topology")),
    }
    Ok(())
}

fn nodes(hostlist: &str, allowance: &mut usize) -> Result<Vec<String>, String> {
    hostlist::expand_within(hostlist, allowance).map_err(|cause| format!("invalid hostlist: {cause}"))
}

/// Slurm wants `topology` first, so this is written by hand.
fn yaml_entry(name: &str, topology: &Topology, is_default: bool, comment: &str) -> String {
    let mut text = format!("- topology: {}\n{comment}  cluster_default: {is_default}\n  block:\n", scalar(name));
    text += "    block_sizes:\n";
    text.extend(topology.block_sizes.iter().map(|size| format!("      - {size}\n")));
    text += "    blocks:\n";
    for line in &topology.blocks {
        text += &format!("      - block: {}\n", scalar(&line.name));
        if !line.nodes.is_empty() {
            text += &format!("        nodes: {}\n", scalar(&line.hostlist()));
        }
    }
    text
}

/// Quotes whatever YAML could take for anything but text.
fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-[],".contains(c))
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if plain { text.into() } else { json!(text).to_string() }
}

#[derive(Deserialize)]
struct YamlEntry {
    topology: Text,
    #[serde(default)]
    cluster_default: Text,
    block: Option<YamlBlocks>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct YamlBlocks {
    block_sizes: Vec<u32>,
    blocks: Vec<YamlLine>,
}

#[derive(Deserialize)]
struct YamlLine {
    block: Text,
    #[serde(default)]
    nodes: Text,
}

impl YamlEntry {
    fn is_default(&self) -> bool {
        ["true", "yes", "on"].iter().any(|word| self.cluster_default.eq_ignore_ascii_case(word))
    }
}

impl YamlBlocks {
    fn topology(self, document: &Document) -> Result<Topology, Problem> {
        let mut allowance = hostlist::MAX_NAMES;
        let lines = self.blocks.iter().enumerate().map(|(index, line)| {
            let invalid = |message| Finding::error("invalid-topology", message);
            let nodes = nodes(&line.nodes, &mut allowance)
                .map_err(|message| document.problem(invalid(message).at(format!("block.blocks[{index}].nodes"))))?;
            Ok(Line::new(&line.block, nodes))
        });
        Ok(Topology { blocks: lines.collect::<Result<_, Problem>>()?, block_sizes: self.block_sizes })
    }
}

fn documents(source: &Arc<Source>) -> Result<Vec<Document>, Problem> {
    let documents = Document::read_all(source)?;
    if documents.is_empty() && !source.text.lines().all(|line| is_filler(line) || line.trim() == "[]") {
        let message = format!("`{}` is not a list of topologies", source.name);
        return Err(Finding::error("invalid-topology", message).into());
    }
    Ok(documents)
}

fn is_filler(line: &str) -> bool {
    matches!(line.trim(), "" | "---") || line.trim_start().starts_with('#')
}

/// What comes before the list, and the text of each item with the comments above it. Unless the list is in the usual
/// style and its items stand alone, each is written anew, as JSON.
fn items(text: &str, documents: &[Document]) -> (String, Vec<String>) {
    let (mut head, mut items, mut comments) = (String::new(), Vec::<String>::new(), String::new());
    let mut is_usual = true;
    for line in text.lines() {
        if line.starts_with("- ") || line == "-" {
            items.push(String::new());
        } else {
            let is_inner = line.starts_with(' ') || (is_filler(line) && line != "---");
            is_usual &= if items.is_empty() { is_filler(line) } else { is_inner };
            is_usual &= !line.contains('&') || is_filler(line);
        }
        match items.last_mut() {
            None => head.extend([line, "\n"]),
            Some(_) if line.is_empty() || line.starts_with('#') => comments.extend([line, "\n"]),
            Some(item) => item.extend([&std::mem::take(&mut comments), line, "\n"]),
        }
    }
    if is_usual && items.len() == documents.len() {
        items.last_mut().into_iter().for_each(|last| last.push_str(&comments));
        return (head, items);
    }
    let as_json = |document: &Document| format!("- {}\n", document.json().replace(['\n', '\t'], " "));
    (String::new(), documents.iter().map(as_json).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> Arc<Source> {
        Arc::new(Source { name: "topology".into(), text: text.into() })
    }

    fn sample() -> Topology {
        let blocks = vec![Line::new("a", ["1", "2"]), Line::new("no", [""; 0]), Line::new("007", ["n1", "m"])];
        Topology { block_sizes: vec![2, 4], blocks }
    }

    #[test]
    fn what_is_written_reads_back() {
        for dialect in [Dialect::Conf, Dialect::Yaml("1e3".into())] {
            for text in [dialect.render(&sample()), dialect.rewrite(&source(""), &sample()).unwrap()] {
                assert_eq!(dialect.parse(&source(&text)).unwrap(), Some(sample()), "{text}");
            }
        }
    }

    #[test]
    fn a_conf_is_read_as_slurm_reads_it() {
        let text =
            "blocksizes=2,4 # two levels\nBLOCKNAME=a \\\n nodes=\"[1-2]\"\nBlockName=no\nBlockName=007 Nodes=n1,m";
        assert_eq!(Dialect::Conf.parse(&source(text)).unwrap(), Some(sample()));
        let error = Dialect::Conf.parse(&source("# tree\nSwitchName=s0 Nodes=n1\n")).unwrap_err();
        assert_eq!(error.to_string(), "topology:2: `SwitchName=s0` has no place in a block topology");
    }

    #[test]
    fn other_topologies_keep_their_text_and_stay_the_default() {
        let before = "# site\n---\n- topology: tree # ours\n  cluster_default: true\n  flat: true\n";
        let after = "\n# last\n- topology: spare\n  flat: true\n";
        let dialect = Dialect::Yaml("berth".into());
        let current = source(&format!("{before}- topology: berth\n  flat: true\n{after}"));
        let written = dialect.rewrite(&current, &sample()).unwrap();
        assert!(written.starts_with(before) && written.ends_with(after), "{written}");
        assert!(written.contains("cluster_default: false"));
        assert_eq!(dialect.rewrite(&source(&written), &sample()).unwrap(), written);
    }

    #[test]
    fn other_topologies_survive_any_style() {
        let dialect = Dialect::Yaml("berth".into());
        for text in [
            "[{\"topology\": \"x\",\n\t\"block\": {\"blocks\": [{\"block\": \"b\", \"nodes\": \"n1\"}]}}]",
            "  - topology: x\n    block: {blocks: [{block: b, nodes: n1}]}\n...\n",
            "- topology: berth\n  block: &b {blocks: [{block: b, nodes: n1}]}\n- topology: x\n  block: *b\n",
        ] {
            let written = source(&dialect.rewrite(&source(text), &sample()).unwrap());
            assert_eq!(dialect.parse(&written).unwrap(), Some(sample()));
            assert_eq!(Dialect::Yaml("x".into()).parse(&written).unwrap().unwrap().blocks, [Line::new("b", ["n1"])]);
        }
        assert!(dialect.rewrite(&source("BlockName=a\n"), &sample()).is_err());
    }
}
