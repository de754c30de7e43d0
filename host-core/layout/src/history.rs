//! What each revision of a ledger changed, when, and by which command or source.

use std::collections::HashMap;
use std::time::SystemTime;

use berth_engine::topology::{Ledger, RackState};
use berth_topology::{Plugin, Topology, sizes, slots};
use serde::{Deserialize, Serialize};

// Together these keep a history well inside a ConfigMap.
const MOST_REVISIONS: usize = 200;
const MOST_CHANGES: usize = 20;
const LONGEST_CHANGE: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub revision: u64,
    /// In RFC 3339.
    pub time: String,
    pub by: String,
    pub changes: Vec<String>,
}

/// A revision with nothing to tell gets no entry.
pub(crate) fn append(history: &mut Vec<Revision>, revision: u64, by: &str, mut changes: Vec<String>) {
    if changes.is_empty() {
        return;
    }
    if changes.len() > MOST_CHANGES {
        let rest = changes.split_off(MOST_CHANGES - 1).len();
        changes.push(format!("and {rest} more"));
    }
    for change in changes.iter_mut().filter(|change| change.len() > LONGEST_CHANGE) {
        change.replace_range(change.floor_char_boundary(LONGEST_CHANGE).., "...");
    }
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    history.push(Revision { revision, time, by: by.into(), changes });
    history.drain(..history.len().saturating_sub(MOST_REVISIONS));
}

pub(crate) fn changes(before: Option<&Ledger>, after: &Ledger) -> Vec<String> {
    let Some(before) = before else {
        let (blocks, nodes) = (slots(after).count(), slots(after).flat_map(|slot| slot.members()).count());
        return vec![format!("started with {nodes} nodes in {blocks} blocks")];
    };
    let mut changes = Vec::new();
    if before.block_sizes != after.block_sizes {
        changes.push(format!("the sizes `{}` became `{}`", sizes(&before.block_sizes), sizes(&after.block_sizes)));
    }
    for (index, domain) in after.domains.iter().enumerate() {
        let is_new = before.domains.get(index).is_none_or(|old| old.name != domain.name);
        if let Some(id) = domain.id.as_ref().filter(|id| is_new && !id.is_empty()) {
            changes.push(format!("the parent `{id}` got {} lines", domain.blocks.len()));
        }
    }
    let earlier: HashMap<_, _> = slots(before).filter_map(|slot| Some((&slot.block.name, slot.rack()?))).collect();
    for new in slots(after) {
        let (Some(is), Some(path)) = (new.rack(), new.path()) else { continue };
        match earlier.get(&new.block.name) {
            Some(was) if was.id == is.id && was.state != is.state && matches!(is.state, RackState::Waiting(_)) => {
                changes.push(format!("the rack `{path}` went away, and its grace period began"));
            }
            Some(was) if was.id == is.id => {}
            _ => changes.push(format!("the rack `{path}` got `{}`", new.block.name)),
        }
    }
    changes.extend(Topology::of(before, Plugin::Block).member_changes(&Topology::of(after, Plugin::Block)));
    changes
}
