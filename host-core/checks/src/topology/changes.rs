//! How two policies' layouts differ.

use std::collections::{BTreeSet, HashMap};

use berth_engine::topology::Ledger;

use crate::{Change, Impact};
use berth_topology::{Slot, sizes, slots, some_nodes};

pub(super) fn between(before: &Ledger, after: &Ledger) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add = |impact, description: String| changes.push(Change::new(impact, description));
    if before.block_sizes != after.block_sizes {
        let [old, new] = [before, after].map(|ledger| sizes(&ledger.block_sizes));
        add(Impact::MovesBlock, format!("the block sizes `{old}` become `{new}`"));
    }
    for message in super::levels::moves(before, after) {
        add(Impact::MovesBlock, message);
    }
    let lines: Vec<_> = slots(after).collect();
    let rack = |slot: &Slot| Some((slot.domain.within, slot.path()?));
    let blocks: HashMap<_, _> = lines.iter().filter_map(|slot| Some((rack(slot)?, &slot.block.name))).collect();
    let homes: HashMap<_, _> = lines.iter().flat_map(|slot| slot.members().map(|node| (node, slot.block))).collect();
    for (index, old) in slots(before).enumerate() {
        let name = &old.block.name;
        let now = rack(&old).and_then(|rack| Some((*blocks.get(&rack)?, rack.1)));
        match (lines.get(index), now) {
            (None, _) => add(Impact::MovesBlock, format!("block `{name}` is dropped")),
            (Some(new), _) if new.block.name != *name => {
                add(Impact::MovesBlock, format!("line {} is `{}` in place of `{name}`", index + 1, new.block.name));
            }
            (Some(new), _) if new.domain.name != old.domain.name => {
                add(Impact::MovesBlock, format!("the domain of block `{name}` is renamed `{}`", new.domain.name));
            }
            (_, Some((block, path))) if block != name => {
                add(Impact::MovesBlock, format!("rack `{path}` moves from `{name}` to `{block}`"));
            }
            (Some(&new), _) => {
                for (had, has, impact, verb) in
                    [(old, new, Impact::TakesAway, "loses"), (new, old, Impact::Harmless, "gains")]
                {
                    let nodes = only_in(had, has);
                    let moved = nodes.iter().any(|node| homes.get(node).is_some_and(|block| block.name != *name));
                    if !nodes.is_empty() {
                        let impact = if moved { Impact::MovesBlock } else { impact };
                        add(impact, format!("block `{name}` {verb} {}", some_nodes(nodes)));
                    }
                }
            }
        }
    }
    for new in lines.iter().skip(slots(before).count()) {
        add(Impact::Harmless, format!("block `{}` is added", new.block.name));
    }
    changes
}

/// The nodes that have labels or a place on the line in `had`, and not in `has`.
fn only_in<'a>(had: Slot<'a>, has: Slot<'a>) -> BTreeSet<&'a str> {
    let sets = |slot: Slot<'a>| [slot.members().collect(), BTreeSet::from_iter(slot.slurm_nodes())];
    sets(had).iter().zip(&sets(has)).flat_map(|(had, has)| had - has).collect()
}
