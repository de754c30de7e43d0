//! The topology that slurmctld holds, read from `scontrol show topology`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use berth_topology::{Line, Topology, hostlist};

#[derive(Debug, Default)]
pub struct Loaded {
    /// Blocks echo the file, nodes that Slurm does not know included, until an override rewrites one.
    pub(crate) topology: Topology,
    /// The nodes that are really in a line. Of blocks only aggregates show them, so a topology of one level does not.
    pub(crate) members: Option<BTreeSet<String>>,
}

impl Loaded {
    /// Lines of any other kind of topology are passed over.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut blocks, mut leaves, mut switches) = (Vec::new(), Vec::new(), Vec::new());
        let (mut sizes, mut members) = (BTreeSet::new(), None::<BTreeSet<_>>);
        for line in text.lines() {
            // A block's nodes are shown as they were written, which may be with spaces.
            let mut fields = BTreeMap::<_, String>::new();
            let mut key = "";
            for word in line.split_whitespace() {
                let value;
                (key, value) = word.split_once('=').unwrap_or((key, word));
                fields.entry(key).and_modify(|all| all.extend([" ", value])).or_insert(value.into());
            }
            let list = |key| {
                let list = fields.get(key).map_or("", String::as_str).trim_start_matches("(null)");
                hostlist::expand(list).context("cannot read the topology that Slurm shows")
            };
            match (fields.get("BlockName"), fields.get("SwitchName")) {
                (Some(name), _) => blocks.push(Line::new(name, list("Nodes")?)),
                (_, Some(name)) if fields.contains_key("Switches") => switches.push(Line::new(name, list("Switches")?)),
                (_, Some(name)) => leaves.push(Line::new(name, list("Nodes")?)),
                _ if fields.contains_key("AggregatedBlock") => members.get_or_insert_default().extend(list("Nodes")?),
                _ => {}
            }
            sizes.extend(fields.get("BlockSize").and_then(|size| size.parse::<u32>().ok()));
        }
        if leaves.is_empty() {
            return Ok(Self { topology: Topology::of_blocks(sizes.into_iter().collect(), blocks), members });
        }
        let members = leaves.iter().flat_map(|leaf| leaf.nodes.clone()).collect();
        Ok(Self { topology: Topology::tree(leaves, switches), members: Some(members) })
    }

    /// Takes the sizes of a file if Slurm would show these for it. It drops those above the first that covers every line,
    /// and shows none before 25.05.
    pub(crate) fn complete_sizes(&mut self, file: &Topology) {
        let covered = file.nodes_per_block().saturating_mul(self.topology.blocks.len());
        let last = file.block_sizes.iter().position(|&size| size as usize >= covered).unwrap_or(usize::MAX - 1);
        let mut expected: Vec<_> = file.block_sizes.iter().take(last + 1).copied().collect();
        expected.dedup();
        if [&expected, &file.block_sizes, &Vec::new()].contains(&&self.topology.block_sizes)
            || file.block_sizes.is_empty()
        {
            self.topology.block_sizes.clone_from(&file.block_sizes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_that_slurm_drops_are_no_difference() {
        let shown = "BlockName=a BlockIndex=0 Nodes=n1 n2 BlockSize=2\nBlockName=b BlockIndex=1 Nodes= BlockSize=2\n\
                     AggregatedBlock=a,b BlockIndex=2 Nodes=n1 BlockSize=4\n";
        for (sizes, is_same) in [(&[2, 4][..], true), (&[2, 4, 16], true), (&[2, 8], false), (&[2], false)] {
            let file = Topology::of_blocks(sizes.into(), vec![Line::new("a", ["n1", "n2"]), Line::new("b", [""; 0])]);
            let mut loaded = Loaded::parse(shown).unwrap();
            loaded.complete_sizes(&file);
            assert_eq!((loaded.topology == file, loaded.members), (is_same, Some(["n1".into()].into())), "{sizes:?}");
        }
    }
}
