//! What a policy is told of a node when it adds features.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::LaidOutBlock;

/// A Slurm node.
#[derive(Clone, Debug, Default)]
pub struct Node<'a> {
    pub name: &'a str,
    /// None if it is in no block.
    pub seat: Option<&'a Seat<'a>>,
    /// The level and the name of each unit that holds its rack, nearest first. The first level is `domain`.
    pub parents: &'a [(&'a str, &'a str)],
    labels_json: &'a str,
    labels: OnceCell<BTreeMap<String, String>>,
}

impl<'a> Node<'a> {
    /// A node that is in no block. `labels` is a JSON object of strings, or empty.
    pub fn new(name: &'a str, labels: &'a str) -> Self {
        Self { name, labels_json: labels, ..Self::default() }
    }

    /// Its Kubernetes labels, or every column of its row in a sheet by the column's name in lower case.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        self.labels.get_or_init(|| serde_json::from_str(self.labels_json).unwrap_or_default())
    }

    /// One of [`Self::labels`], unless it is missing or empty.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// A node's place in the layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat<'a> {
    /// The name of its parent domain, as in the domain label.
    pub domain: &'a str,
    /// The name of its block.
    pub block: &'a str,
    /// The block's position in its parent, from 1.
    pub position: u32,
    /// Its parent's id in the inventory, which may be any text.
    pub parent_id: &'a str,
    /// Its rack's id in the inventory, which may be any text.
    pub rack_id: &'a str,
}

/// The layout, by node.
pub(super) struct Positions<'a> {
    blocks: Vec<(Seat<'a>, Vec<(&'a str, &'a str)>)>,
    block_of: BTreeMap<&'a str, usize>,
}

impl<'a> Positions<'a> {
    pub fn new(layout: &'a [LaidOutBlock]) -> Self {
        let (mut blocks, mut block_of) = (Vec::new(), BTreeMap::new());
        for LaidOutBlock { domain, name, position, parent_id, rack_id, levels, nodes } in layout {
            block_of.extend(nodes.iter().map(|node| (node.as_str(), blocks.len())));
            let parent = (!domain.is_empty()).then_some(("domain", domain.as_str()));
            let parents = parent.into_iter().chain(levels.iter().map(|level| (&*level.key, &*level.value)));
            blocks.push((Seat { domain, block: name, position: *position, parent_id, rack_id }, parents.collect()));
        }
        Self { blocks, block_of }
    }

    pub fn node<'n>(&'n self, name: &'n str, labels: &'n str) -> Node<'n> {
        let block = self.block_of.get(name).map(|&index| &self.blocks[index]);
        let (seat, parents) = block.map_or((None, &[][..]), |(seat, parents)| (Some(seat), parents));
        Node { seat, parents, ..Node::new(name, labels) }
    }
}
