//! Changes that wait for the operator.

use std::collections::HashSet;

use berth_engine::Digest;
use berth_engine::topology::{Ledger, RackState};
use berth_topology::{Author, Output, Slot, Topology, slots, some_nodes};

#[derive(Clone, Debug)]
pub struct Hold {
    pub kind: HoldKind,
    /// Names this change in this state, so that it allows nothing else, and nothing twice.
    pub token: String,
    pub message: String,
    /// What would change, a line each.
    pub preview: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldKind {
    Adoption,
    Drop,
    Reshape,
    LiveNodes,
    Features,
    Reconfigure,
}

impl Hold {
    /// A hold that has no token yet.
    pub(crate) fn new(kind: HoldKind, message: String, preview: Vec<String>) -> Self {
        Self { kind, token: String::new(), message, preview }
    }

    /// A hold with a token of its own. `state` is whatever changes once the change is made.
    pub fn in_state(kind: HoldKind, message: String, preview: Vec<String>, state: &str) -> Self {
        Self::new(kind, message, preview).for_state(state)
    }

    pub fn for_state(self, state: &str) -> Self {
        Self { token: token(state, std::slice::from_ref(&self)), ..self }
    }
}

pub fn token(state: &str, holds: &[Hold]) -> String {
    let lines = holds.iter().flat_map(|hold| hold.preview.iter().chain([&hold.message]));
    let text = String::from_iter([state].into_iter().chain(lines.map(String::as_str)));
    // The letter keeps YAML from reading it as a number.
    format!("t{}", &Digest::of(text.as_bytes()).hex()[..8])
}

/// The hold on replacing a topology that Berth did not write. A first take-over that loses nothing needs none, as with
/// a file that `berth layout` printed.
pub fn adoption(output: &Output, wanted: &Topology, is_first: bool) -> Option<Hold> {
    let name = &output.current.name;
    let message = match output.author() {
        Author::Nobody | Author::Berth => return None,
        Author::EditedSince => format!("`{name}` has been edited since Berth wrote it"),
        Author::Other => format!("`{name}` holds a topology that Berth did not write"),
    };
    let preview = match output.topology() {
        Ok(None) => return None,
        Ok(Some(old)) if old == wanted => return None,
        Ok(Some(old)) if is_first && output.author() == Author::Other && old.losses(wanted).is_empty() => return None,
        Ok(Some(old)) => old.preview(wanted),
        Err(problem) => vec![format!("all of it goes, since it cannot be read: {problem}")],
    };
    Some(Hold::new(HoldKind::Adoption, message, preview))
}

/// A rack counts as dropped when its grace period starts, so that half an inventory changes nothing at all.
pub(crate) fn mass_drop(before: &Ledger, after: &Ledger, is_empty: bool) -> Option<Hold> {
    fn available(ledger: &Ledger) -> impl Iterator<Item = Slot<'_>> {
        slots(ledger).filter(|slot| slot.rack().is_some_and(|rack| rack.state == RackState::Available))
    }
    let staying: HashSet<_> = available(after).flat_map(Slot::members).collect();
    let (mut total, mut dropped, mut whole_racks, mut preview) = (0, 0, 0, Vec::new());
    for slot in available(before) {
        let had = slot.members().count();
        let lost: Vec<_> = slot.members().filter(|node| !staying.contains(node)).collect();
        total += had;
        dropped += lost.len();
        if !lost.is_empty() {
            whole_racks += usize::from(lost.len() == had);
            preview.push(format!("`{}` loses {}", slot.block.name, some_nodes(lost)));
        }
    }
    let largest = || available(before).map(|slot| slot.members().count()).max().unwrap_or(0);
    let rack_size = before.block_sizes.first().map_or_else(largest, |&size| size as usize);
    let exceeds_a_rack = whole_racks > 1 || (preview.len() > 1 && dropped > rack_size);
    let message = match dropped {
        1.. if is_empty => format!("the inventory is empty, and had {total} nodes"),
        _ if 4 * dropped > total && exceeds_a_rack => format!("{dropped} of {total} nodes would be dropped at once"),
        _ => return None,
    };
    Some(Hold::new(HoldKind::Drop, message, preview))
}
