//! The checks on the levels above the parents, and on a tree's switches.

use std::collections::HashSet;

use berth_engine::topology::{Ledger, Level};
use berth_engine::types::Finding;
use berth_topology::slots;

use super::{is_label_value, is_unit_name};

pub(super) fn flaws(ledger: &Ledger) -> Vec<Finding> {
    let mut flaws = Vec::from_iter(nesting_flaw(ledger).map(|message| Finding::error("invalid-levels", message)));
    let units = || ledger.levels.iter().flat_map(|level| &level.units);
    let switches = ledger.domains.iter().flat_map(|it| &it.switch).chain(units().flat_map(|it| &it.switch));
    let mut switches = switches.chain(&ledger.root).chain(ledger.spare.iter().map(|spare| &spare.name)).peekable();
    let mut names = HashSet::new();
    if switches.peek().is_some() {
        names.extend(slots(ledger).map(|slot| &slot.block.name));
    }
    for name in switches {
        if !is_unit_name(name) {
            flaws.push(Finding::error("unsafe-name", format!("`{name}` cannot be the name of a switch")));
        } else if !names.insert(name) {
            flaws.push(Finding::error("repeated-switch", format!("two switches are named `{name}`")));
        }
    }
    flaws
}

/// Slurm tells a level's units by position alone, so each has to be one whole run.
fn nesting_flaw(ledger: &Ledger) -> Option<String> {
    let mut members: Vec<_> = ledger.domains.iter().map(|domain| domain.within).collect();
    let padded = |count: u32| u64::from(count).next_power_of_two();
    let mut size = ledger
        .block_sizes
        .first()
        .zip(ledger.blocks_per_domain)
        .map(|(&nodes, racks)| u64::from(nodes) * padded(racks));
    let mut level_names = HashSet::from(["block", "domain"]);
    for Level { shape, units } in &ledger.levels {
        let (name, mut names) = (&shape.name, HashSet::new());
        if !is_label_value(name)
            || !level_names.insert(name)
            || !units.iter().all(|it| is_label_value(&it.name) && names.insert(&it.name))
        {
            return Some(format!("the level `{name}` or one of its units has an unsafe or a repeated name"));
        }
        if !members.iter().all(|within| within.is_some_and(|unit| (unit as usize) < units.len())) {
            return Some(format!("something is in no unit of the level `{name}`"));
        }
        if !ledger.block_sizes.is_empty() {
            let places = padded(shape.holds.unwrap_or(0));
            size = size.map(|size| size.saturating_mul(places));
            let runs = (0..units.len() as u32).flat_map(|unit| (0..places).map(move |_| Some(unit)));
            if !runs.eq(members.iter().copied()) || !ledger.block_sizes.iter().any(|&own| Some(own.into()) == size) {
                return Some(format!("the units of the level `{name}` are not whole runs of a block size"));
            }
        }
        members = units.iter().map(|unit| unit.within).collect();
    }
    members.iter().any(Option::is_some).then(|| "something is in a level that does not exist".into())
}

/// The units and the switches that are dropped, moved or renamed.
pub(super) fn moves(before: &Ledger, after: &Ledger) -> Vec<String> {
    let is_kept = |old: &Option<String>, new: &Option<String>| old.is_none() || old == new;
    let mut names = Vec::new();
    for (depth, level) in before.levels.iter().enumerate() {
        for (index, old) in level.units.iter().enumerate().filter(|(_, unit)| unit.id.is_some()) {
            let new = after.levels.get(depth).and_then(|level| level.units.get(index));
            let is_same = new.is_some_and(|new| {
                (&new.id, &new.name, new.within) == (&old.id, &old.name, old.within)
                    && is_kept(&old.switch, &new.switch)
            });
            names.extend((!is_same).then_some(&old.name));
        }
    }
    let domains = before.domains.iter().zip(&after.domains).filter(|(old, _)| old.id.is_some());
    let switches = domains.map(|(old, new)| (&old.switch, &new.switch)).chain([(&before.root, &after.root)]);
    names.extend(switches.filter(|(old, new)| !is_kept(old, new)).flat_map(|(old, _)| old));
    names.into_iter().map(|name| format!("`{name}` is dropped, moved or renamed")).collect()
}
