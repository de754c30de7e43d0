//! How two topologies differ, in words.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::hostlist::{self, some_nodes};
use crate::lines::{Plugin, Topology, sizes};

impl Topology {
    /// A line for a message. Only a block's place matters.
    fn title(&self, index: usize) -> String {
        let name = &self.blocks[index].name;
        if self.plugin == Plugin::Tree { format!("`{name}`") } else { format!("`{name}` (line {})", index + 1) }
    }

    /// Every rename, move and loss that replacing this topology with `next` would bring, one to a line.
    pub fn losses(&self, next: &Self) -> Vec<String> {
        let mut preview = Vec::new();
        if self.block_sizes != next.block_sizes && !self.block_sizes.is_empty() {
            preview.push(format!(
                "the block sizes `{}` become `{}`",
                sizes(&self.block_sizes),
                sizes(&next.block_sizes)
            ));
        }
        let (homes, is_tree, parents) = (next.lines_by_node(), self.plugin == Plugin::Tree, next.parents());
        for switch in &self.switches {
            let moved =
                switch.nodes.iter().map(String::as_str).filter(|child| parents.get(child) != Some(&&*switch.name));
            let moved: Vec<_> = moved.collect();
            preview.extend(
                (!moved.is_empty()).then(|| format!("the switch `{}` loses {}", switch.name, some_nodes(moved))),
            );
        }
        let by_name: HashMap<_, _> = next.blocks.iter().enumerate().map(|(at, line)| (&line.name, at)).collect();
        for (index, line) in self.blocks.iter().enumerate() {
            let mut fates = BTreeMap::<_, Vec<&str>>::new();
            line.nodes.iter().for_each(|node| fates.entry(homes.get(node.as_str())).or_default().push(node));
            let old = self.title(index);
            match by_name.get(&line.name) {
                _ if !line.nodes.is_empty() => {}
                Some(&at) if at == index || is_tree => {}
                Some(at) => preview.push(format!("the empty {old} moves to line {}", at + 1)),
                None => preview.push(format!("the empty {old} goes")),
            }
            for (home, nodes) in fates {
                let whole = nodes.len() == line.nodes.len();
                preview.push(match home.map(|&at| (at, &next.blocks[at].name)) {
                    Some((at, name)) if *name == line.name && (at == index || is_tree) => continue,
                    Some((at, name)) if *name == line.name => format!("{old} moves to line {}", at + 1),
                    Some((at, _)) if whole => format!("{old} becomes {}", next.title(at)),
                    Some((_, name)) => format!("{old} gives {} to `{name}`", some_nodes(nodes)),
                    None => format!("{old} loses {} to no block", some_nodes(nodes)),
                });
            }
        }
        preview
    }

    /// The losses, and then the lines and the nodes that `next` adds.
    pub fn preview(&self, next: &Self) -> Vec<String> {
        let (mut preview, homes) = (self.losses(next), self.lines_by_node());
        let names: HashSet<_> = self.blocks.iter().map(|line| &line.name).collect();
        for (index, line) in next.blocks.iter().enumerate() {
            let (new, old): (Vec<&str>, Vec<_>) =
                line.nodes.iter().map(String::as_str).partition(|node| !homes.contains_key(node));
            let is_renamed = |node: &&str| self.blocks[homes[node]].nodes.iter().all(|node| line.has(node));
            if !names.contains(&line.name) && !old.first().is_some_and(is_renamed) {
                preview.push(format!("{} is new", next.title(index)));
            }
            if !new.is_empty() {
                preview.push(format!("{} gains {}", next.title(index), some_nodes(new)));
            }
        }
        preview
    }

    /// Every node that leaves or joins a block on the way to `next`, a line for each block.
    pub fn member_changes(&self, next: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for (has, lacks, verb) in [(self, next, "left"), (next, self, "joined")] {
            let by_name: HashMap<_, _> = lacks.blocks.iter().map(|line| (&line.name, line)).collect();
            for line in &has.blocks {
                let other = by_name.get(&line.name);
                let nodes = line.nodes.iter().filter(|node| !other.is_some_and(|other| other.has(node)));
                let nodes = hostlist::compress(nodes.map(String::as_str));
                changes.extend((!nodes.is_empty()).then(|| format!("`{nodes}` {verb} `{}`", line.name)));
            }
        }
        changes
    }
}
