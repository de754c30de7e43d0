//! What a host verifies before it believes a layout.

use std::collections::{HashMap, HashSet};

use berth_engine::topology::{Alias, Domain, History, Layout, LayoutInput, Ledger, Rack};
use berth_engine::types::Finding;

use super::{changes, domain_slots, slots};
use crate::features::is_safe_node_name;
use crate::policy::{Change, Decision};

/// Slurm's sizes are the first times 2^0 to 2^15.
const MAX_RATIO: u32 = 1 << 15;

impl Decision for LayoutInput {
    fn check(&self, answer: &Layout) -> Vec<Finding> {
        let mut dangers = flaws(&answer.ledger);
        dangers.extend(strangers(self, &answer.ledger));
        if let History::Ledger(before) = &self.history {
            dangers.extend(moves(self, before, &answer.ledger));
        }
        dangers
    }

    fn changes(&self, before: &Layout, after: &Layout) -> Vec<Change> {
        changes::between(&before.ledger, &after.ledger)
    }
}

/// Whether Kubernetes takes the text as a label's value, and it is not empty. Slurm takes all of these as block names.
pub fn is_label_value(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || "_.-".contains(c))
}

pub fn is_label_key(text: &str) -> bool {
    let is_dns_part = |part: &str| is_label_value(part) && !part.contains(|c: char| c == '_' || c.is_uppercase());
    match text.split_once('/') {
        Some((prefix, name)) => prefix.len() <= 253 && prefix.split('.').all(is_dns_part) && is_label_value(name),
        None => is_label_value(text),
    }
}

/// What is wrong with a ledger by itself: whatever Slurm would die on or silently misread.
pub(super) fn flaws(ledger: &Ledger) -> Vec<Finding> {
    let mut flaws = Vec::from_iter(size_flaw(ledger).map(|message| Finding::error("invalid-block-sizes", message)));
    let mut flaw = |code, message: String| flaws.push(Finding::error(code, message));
    if slots(ledger).next().is_none() {
        flaw("no-blocks", "the topology has no block".into());
    }
    let (mut ids, mut names) = (HashSet::new(), HashSet::new());
    for Domain { id, name, .. } in &ledger.domains {
        if !is_label_value(name) && (!name.is_empty() || ledger.blocks_per_domain.is_some()) {
            flaw("unsafe-name", format!("`{name}` cannot be the name of a domain"));
        }
        if !names.insert(name) || id.as_ref().is_some_and(|id| !ids.insert(id)) {
            flaw("repeated-domain", format!("the domain `{name}` comes twice"));
        }
    }
    let (mut blocks, mut racks, mut members, mut listed) = Default::default();
    let is_new = |seen: &mut HashSet<_>, name| seen.insert(name);
    for slot in slots(ledger) {
        let name = slot.block.name.as_str();
        // Slurm reads a block's name as a hostlist, and mangles a long number at its end.
        if !is_label_value(name) || name.bytes().rev().take_while(u8::is_ascii_digit).count() > 9 {
            flaw("unsafe-name", format!("`{name}` cannot be the name of a block"));
        }
        if !is_new(&mut blocks, name) {
            flaw("repeated-block", format!("two blocks are named `{name}`"));
        }
        let Some(rack) = slot.rack() else { continue };
        if !HashSet::<_>::insert(&mut racks, (&slot.domain.name, &rack.id)) {
            flaw("repeated-rack", format!("the rack `{}` has two blocks", rack.id));
        }
        let slurm_nodes = slot.slurm_nodes();
        if let Some(node) = slot.members().chain(slurm_nodes.iter().copied()).find(|node| !is_safe_node_name(node)) {
            flaw("unsafe-name", format!("`{node}` cannot be the name of a node"));
        }
        let twice = slot.members().find(|node| !is_new(&mut members, node));
        if let Some(node) = twice.or_else(|| slurm_nodes.into_iter().find(|node| !is_new(&mut listed, node))) {
            flaw("repeated-node", format!("the node `{node}` is listed twice"));
        }
    }
    flaws
}

fn size_flaw(ledger: &Ledger) -> Option<String> {
    let sizes = &ledger.block_sizes;
    let Some(&first @ 1..) = sizes.first() else { return Some("the first block size must be at least 1".into()) };
    let is_level = |size: u32| {
        size.is_multiple_of(first) && (size / first).is_power_of_two() && size / first <= MAX_RATIO && size < 1 << 31
    };
    if let Some(size) = sizes.iter().find(|&&size| !is_level(size)) {
        return Some(format!("the block size {size} is not {first} times a power of two"));
    }
    if !sizes.is_sorted() {
        return Some("the block sizes do not rise".into());
    }
    let lines = ledger.blocks_per_domain?.checked_next_power_of_two().unwrap_or(0);
    if !sizes.iter().any(|size| size / first == lines) {
        return Some(format!("no block size spans a domain of {lines} blocks"));
    }
    let Domain { name, blocks, .. } = ledger.domains.iter().find(|domain| domain.blocks.len() != lines as usize)?;
    Some(format!("the domain `{name}` has {} blocks and not {lines}, so parents would interleave", blocks.len()))
}

/// Nodes that are neither in the inventory nor in the history.
fn strangers(question: &LayoutInput, after: &Ledger) -> Vec<Finding> {
    fn slurm_names(aliases: &Option<Vec<Alias>>) -> impl Iterator<Item = &String> {
        aliases.iter().flatten().map(|alias| &alias.slurm_names)
    }
    fn lists(ledger: &Ledger) -> impl Iterator<Item = &String> {
        let racks = slots(ledger).filter_map(|slot| slot.rack());
        racks.flat_map(|rack| slurm_names(&rack.aliases).chain([&rack.members]))
    }
    let mut known: Vec<_> = question.groups.iter().flat_map(|group| [&group.ready, &group.not_ready]).collect();
    known.extend(slurm_names(&question.aliases));
    match &question.history {
        History::Unrecorded | History::Fresh => {}
        History::Ledger(before) => known.extend(lists(before)),
        History::Seed(seed) => known.extend(seed.blocks.iter().map(|block| &block.nodes)),
    }
    let known: HashSet<_> = known.into_iter().flat_map(|names| names.split_ascii_whitespace()).collect();
    let strangers = lists(after).filter_map(|names| names.split_ascii_whitespace().find(|name| !known.contains(name)));
    strangers.map(|node| Finding::error("unknown-node", format!("the node `{node}` is not in the inventory"))).collect()
}

/// Entries that were dropped, moved or renamed without the operator's word.
fn moves(question: &LayoutInput, before: &Ledger, after: &Ledger) -> Vec<Finding> {
    let shape = &question.shape;
    let asks_for_other_sizes = shape.nodes_per_block.is_some_and(|nodes| Some(&nodes) != before.block_sizes.first())
        || shape.blocks_per_domain.is_some_and(|racks| Some(racks) != before.blocks_per_domain);
    if shape.reshape && asks_for_other_sizes {
        return Vec::new();
    }
    let mut messages = Vec::new();
    if before.block_sizes != after.block_sizes {
        messages.push("the block sizes differ from the ledger's".into());
    }
    for (index, old) in before.domains.iter().enumerate() {
        match after.domains.get(index) {
            Some(_) if old.id.is_none() => {}
            Some(new) if (&new.id, &new.name) == (&old.id, &old.name) => messages.extend(moved_blocks(old, new)),
            _ => messages.push(format!("the domain `{}` is dropped, moved or renamed", old.name)),
        }
    }
    messages.into_iter().map(|message: String| Finding::error("block-moved", message)).collect()
}

fn moved_blocks(old: &Domain, new: &Domain) -> Vec<String> {
    let seats: HashMap<_, _> = domain_slots(new).filter_map(|slot| Some((&slot.rack()?.id, slot.position))).collect();
    let moved = domain_slots(old).filter_map(|slot| {
        let Some(block) = new.blocks.get(slot.position - 1).filter(|block| block.name == slot.block.name) else {
            return Some(format!("the block `{}` is dropped, moved or renamed", slot.block.name));
        };
        let rack = slot.rack()?;
        let stays = match seats.get(&rack.id) {
            Some(&position) => position == slot.position,
            None => block.rack.as_ref().is_some_and(|heir| has_most_of(heir, rack)),
        };
        (!stays).then(|| format!("the rack `{}` loses its block `{}`", rack.id, block.name))
    });
    moved.collect()
}

fn has_most_of(heir: &Rack, rack: &Rack) -> bool {
    let members: HashSet<_> = rack.members.split_ascii_whitespace().collect();
    2 * heir.members.split_ascii_whitespace().filter(|node| members.contains(node)).count() > members.len()
}
