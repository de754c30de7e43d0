//! The topology that slurmctld holds, read from `scontrol show topology`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use berth_topology::hostlist;
use berth_topology::{Line, Topology};

use crate::nodes::Node;

/// What Slurm calls the topology that it reads from `topology.conf`.
pub(crate) const CONF_TOPOLOGY: &str = "default";

#[derive(Debug, Default)]
pub struct Loaded {
    /// These echo the file, nodes that Slurm does not know included, until an override rewrites one.
    blocks: Vec<Line>,
    sizes: BTreeSet<u32>,
    /// The nodes that are really in a block. Only aggregates show them, so a topology of one level does not.
    pub(crate) members: Option<BTreeSet<String>>,
}

/// How a loaded topology compares with the one that is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Likeness {
    Same,
    /// It differs only in nodes that a reconfigure would not move: those with an override, and those Slurm lacks.
    Equivalent,
    Different,
}

impl Loaded {
    /// Lines of any other kind of topology are passed over.
    pub fn parse(text: &str) -> Result<Self> {
        let mut loaded = Self::default();
        for line in text.lines() {
            let fields: BTreeMap<_, _> = line.split_whitespace().filter_map(|word| word.split_once('=')).collect();
            let nodes = || {
                hostlist::expand(fields.get("Nodes").unwrap_or(&""))
                    .context("cannot read the topology that Slurm shows")
            };
            if let Some(name) = fields.get("BlockName") {
                loaded.blocks.push(Line::new(name, nodes()?));
            } else if fields.contains_key("AggregatedBlock") {
                loaded.members.get_or_insert_default().extend(nodes()?);
            }
            loaded.sizes.extend(fields.get("BlockSize").and_then(|size| size.parse::<u32>().ok()));
        }
        Ok(loaded)
    }

    pub(crate) fn compare(&self, wanted: &Topology, nodes: &BTreeMap<String, Node>) -> Likeness {
        let names = |blocks: &[Line]| Vec::from_iter(blocks.iter().map(|line| line.name.clone()));
        // Releases before 25.05 show no sizes.
        let other_sizes = !self.sizes.is_empty() && self.sizes != wanted.block_sizes.iter().copied().collect();
        if other_sizes || names(&self.blocks) != names(&wanted.blocks) {
            return Likeness::Different;
        }
        if self.blocks == wanted.blocks {
            return Likeness::Same;
        }
        let overridden = |name: &String| nodes.get(name).is_some_and(|node| !node.overrides.is_empty());
        let agree = |(loaded, wanted): (&Line, &Line)| {
            let mut extra = loaded.nodes.iter().filter(|name| wanted.nodes.binary_search(name).is_err());
            let mut missing = wanted.nodes.iter().filter(|name| loaded.nodes.binary_search(name).is_err());
            extra.all(overridden) && missing.all(|name| overridden(name) || !nodes.contains_key(name))
        };
        if self.blocks.iter().zip(&wanted.blocks).all(agree) { Likeness::Equivalent } else { Likeness::Different }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHOWN: &str = "BlockName=a BlockIndex=0 Nodes=n[1-2] BlockSize=2\nBlockName=b BlockIndex=1 Nodes= BlockSize=2\n\
        AggregatedBlock=a,b BlockIndex=2 Nodes=n1 BlockSize=4\n";

    #[test]
    fn only_what_a_reconfigure_would_change_is_a_difference() {
        let node = |name: &str, overrides: &[&str]| {
            let overrides = overrides.iter().map(|&text| text.into()).collect();
            (name.to_owned(), Node { name: name.into(), overrides, ..Node::default() })
        };
        let nodes = BTreeMap::from([node("n1", &[]), node("n2", &["default:a"]), node("n3", &[])]);
        let loaded = Loaded::parse(SHOWN).unwrap();
        let compare = |sizes: [u32; 2], a: &[&str], b: &[&str]| {
            let blocks = vec![Line::new("a", a.iter().copied()), Line::new("b", b.iter().copied())];
            loaded.compare(&Topology { block_sizes: sizes.into(), blocks }, &nodes)
        };
        assert_eq!(compare([2, 4], &["n1", "n2"], &[]), Likeness::Same);
        assert_eq!(compare([2, 4], &["n1"], &["n2", "ghost"]), Likeness::Equivalent);
        assert_eq!(compare([2, 4], &["n1", "n2"], &["n3"]), Likeness::Different);
        assert_eq!(compare([2, 4], &["n2"], &[]), Likeness::Different);
        assert_eq!(compare([1, 2], &["n1", "n2"], &[]), Likeness::Different);
        assert_eq!(loaded.members, Some(["n1".into()].into()));
    }
}
