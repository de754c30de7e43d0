//! A block topology as Slurm sees it: sizes, and lines of nodes.

use std::collections::{BTreeMap, HashMap};

use berth_engine::topology::{Ledger, Seed, SeedBlock};

use super::{slots, some_nodes};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub block_sizes: Vec<u32>,
    pub blocks: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub name: String,
    /// In byte order, each once.
    pub nodes: Vec<String>,
}

impl Line {
    pub fn new(name: &str, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut nodes: Vec<_> = nodes.into_iter().map(Into::into).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self { name: name.into(), nodes }
    }

    pub fn hostlist(&self) -> String {
        crate::hostlist::compress(self.nodes.iter().map(String::as_str))
    }
}

impl Topology {
    pub fn of(ledger: &Ledger) -> Self {
        let blocks = slots(ledger).map(|slot| Line::new(&slot.block.name, slot.slurm_nodes())).collect();
        Self { block_sizes: ledger.block_sizes.clone(), blocks }
    }

    /// Whether a line is empty or short of nodes, either of which is fatal to Slurm before 25.05.
    pub fn has_placeholders(&self) -> bool {
        let full = self.block_sizes.first().map_or(1, |&size| size as usize);
        self.blocks.iter().any(|line| line.nodes.len() < full)
    }

    pub fn seed(&self) -> Seed {
        let block = |line: &Line| SeedBlock { name: line.name.clone(), nodes: line.nodes.join(" ") };
        Seed { block_sizes: self.block_sizes.clone(), blocks: self.blocks.iter().map(block).collect() }
    }

    /// Every rename, move and loss that replacing this topology with `next` would bring, one to a line.
    pub fn preview(&self, next: &Self) -> Vec<String> {
        let mut preview = Vec::new();
        if self.block_sizes != next.block_sizes && !self.block_sizes.is_empty() {
            preview.push(format!(
                "the block sizes `{}` become `{}`",
                sizes(&self.block_sizes),
                sizes(&next.block_sizes)
            ));
        }
        let lines = next.blocks.iter().enumerate();
        let homes: HashMap<_, _> = lines.flat_map(|(at, line)| line.nodes.iter().map(move |node| (node, at))).collect();
        for (index, line) in self.blocks.iter().enumerate() {
            let mut fates = BTreeMap::<_, Vec<&str>>::new();
            line.nodes.iter().for_each(|node| fates.entry(homes.get(node)).or_default().push(node));
            let old = format!("`{}` (line {})", line.name, index + 1);
            if line.nodes.is_empty() && next.blocks.get(index).is_none_or(|new| new.name != line.name) {
                preview.push(format!("the empty {old} goes"));
            }
            for (home, nodes) in fates {
                let whole = nodes.len() == line.nodes.len();
                preview.push(match home.map(|&at| (at, &next.blocks[at].name)) {
                    Some(new) if new == (index, &line.name) => continue,
                    Some((at, name)) if whole => format!("{old} becomes `{name}` (line {})", at + 1),
                    Some((_, name)) => format!("{old} gives {} to `{name}`", some_nodes(nodes)),
                    None => format!("{old} loses {} to no block", some_nodes(nodes)),
                });
            }
        }
        preview
    }
}

/// Block sizes as `BlockSizes` has them.
pub fn sizes(block_sizes: &[u32]) -> String {
    Vec::from_iter(block_sizes.iter().map(u32::to_string)).join(",")
}
