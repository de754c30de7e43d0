//! An operator's edits of the ledger: freeing a place, or handing it over.

use berth_engine::topology::{Domain, Ledger, Rack, RackState};
use berth_engine::types::Finding;

use berth_input::report::{Problem, nearest};
use berth_topology::{domain_slots, slots};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// A level, and one of its units.
    Unit(usize, usize),
    Parent(usize),
    Rack(usize, usize),
}

/// Frees the place of a rack, a parent or a wider unit, and says what was done. No line shifts.
pub fn release(ledger: &mut Ledger, name: &str) -> Result<Finding, Problem> {
    let (freed, message): (Vec<Rack>, _) = match find(ledger, name)? {
        Target::Rack(domain, block) => {
            let block = &mut ledger.domains[domain].blocks[block];
            (block.rack.take().into_iter().collect(), format!("released `{name}`; `{}` is free", block.name))
        }
        target => {
            let (mut racks, indexes) = (Vec::new(), domains_of(ledger, target));
            for Domain { id, blocks, .. } in
                ledger.domains.iter_mut().enumerate().filter(|(at, _)| indexes.contains(at)).map(|(_, it)| it)
            {
                *id = None;
                racks.extend(blocks.iter_mut().filter_map(|block| block.rack.take()));
            }
            if let Target::Unit(level, index) = target {
                free_units(ledger, level, index);
            }
            drop_free_tail(ledger, 1);
            let is_gone = indexes.iter().all(|&index| index >= ledger.domains.len());
            let fate = if is_gone { "were the last, and are gone" } else { "are free for the next new one" };
            (racks, format!("released `{name}`; its lines {fate}"))
        }
    };
    if freed.iter().all(|rack| rack.state != RackState::Available) {
        return Ok(Finding::note("released", message));
    }
    let help = "it was available at the last layout; if it still is, the next layout places it anew, and it may move";
    Ok(Finding::warning("released", message).with_help(help))
}

fn domains_of(ledger: &Ledger, target: Target) -> Vec<usize> {
    let is_inside = |index: &usize| match target {
        Target::Unit(level, unit) => unit_at(ledger, ledger.domains[*index].within, 0..level) == Some(unit),
        _ => target == Target::Parent(*index),
    };
    (0..ledger.domains.len()).filter(is_inside).collect()
}

/// Follows `within` up through some levels.
fn unit_at(ledger: &Ledger, within: Option<u32>, levels: std::ops::Range<usize>) -> Option<usize> {
    ledger.levels[levels]
        .iter()
        .try_fold(within? as usize, |index, level| Some(level.units.get(index)?.within? as usize))
}

/// Frees a unit and those in it.
fn free_units(ledger: &mut Ledger, level: usize, index: usize) {
    for lower in 0..=level {
        for unit in 0..ledger.levels[lower].units.len() {
            if unit_at(ledger, Some(unit as u32), lower..level) == Some(index) {
                ledger.levels[lower].units[unit].id = None;
            }
        }
    }
}

/// Removes the free units at the end of the widest level, down to `kept` of them. No line comes after these to be shifted.
pub(crate) fn drop_free_tail(ledger: &mut Ledger, kept: usize) {
    let ids: Vec<_> = match ledger.levels.last() {
        Some(level) => level.units.iter().map(|unit| unit.id.is_some()).collect(),
        None => ledger.domains.iter().map(|domain| domain.id.is_some()).collect(),
    };
    let mut count = ids.iter().rposition(|&has_id| has_id).map_or(0, |last| last + 1).max(kept);
    // Without sizes a unit's members may be anywhere, and free places are not in the tree.
    if ledger.block_sizes.is_empty() && !ledger.levels.is_empty() {
        return;
    }
    for level in ledger.levels.iter_mut().rev() {
        level.units.truncate(count);
        count = level.units.len() * level.shape.holds.unwrap_or(1).next_power_of_two() as usize;
    }
    ledger.domains.truncate(count);
}

/// Hands the place of a rack or a parent to the id `new`, and says what was done. Names stay.
pub fn replace(ledger: &mut Ledger, old: &str, new: &str) -> Result<Finding, Problem> {
    let refuse = |message: String| Problem::from(Finding::error("invalid-replacement", message));
    if new.is_empty() {
        return Err(refuse("the new id is empty".into()));
    }
    let place = match find(ledger, old)? {
        Target::Unit(level, index) => {
            let units = &mut ledger.levels[level].units;
            if units.iter().any(|unit| unit.id.as_deref() == Some(new) && unit.within == units[index].within) {
                return Err(refuse(format!("`{new}` has a place already; release it first")));
            }
            units[index].id = Some(new.into());
            &units[index].name
        }
        Target::Parent(index) => {
            if ledger
                .domains
                .iter()
                .any(|it| it.id.as_deref() == Some(new) && it.within == ledger.domains[index].within)
            {
                return Err(refuse(format!("the parent `{new}` has a place already; release it first")));
            }
            ledger.domains[index].id = Some(new.into());
            &ledger.domains[index].name
        }
        Target::Rack(index, block) => {
            let own = format!("{}/", ledger.domains[index].id.as_deref().unwrap_or_default());
            let names_parent = |id: &String| new.strip_prefix(id).is_some_and(|rest| rest.starts_with('/'));
            if !new.starts_with(&own) && ledger.domains.iter().filter_map(|domain| domain.id.as_ref()).any(names_parent)
            {
                return Err(refuse(format!("`{new}` is in another parent than `{old}`")));
            }
            let (id, domain) = (new.strip_prefix(&own).unwrap_or(new), &mut ledger.domains[index]);
            if id.is_empty() {
                return Err(refuse("the new id is empty".into()));
            }
            // The replacement may have been given a free position already.
            let placed = domain.blocks.iter_mut().find_map(|block| block.rack.take_if(|rack| rack.id == id));
            let state = RackState::Unavailable;
            let unseen = Rack { id: id.into(), state, members: String::new(), aliases: None, changing_since: None };
            domain.blocks[block].rack = Some(placed.unwrap_or(unseen));
            &domain.blocks[block].name
        }
    };
    Ok(Finding::note("replaced", format!("`{new}` now has the place of `{old}`, `{place}`")))
}

/// Finds a parent by its id or name, or a rack by `parent/rack`, its id or its block's name.
fn find(ledger: &Ledger, name: &str) -> Result<Target, Problem> {
    let mut found = Vec::new();
    for (index, domain) in ledger.domains.iter().enumerate() {
        if !name.is_empty() && (domain.id.as_deref() == Some(name) || domain.name == name) {
            found.push((Target::Parent(index), domain.name.clone()));
        }
        for slot in domain_slots(ledger, domain) {
            let Some((rack, path)) = slot.rack().zip(slot.path()) else { continue };
            let by_name = format!("{}/{}", domain.name, rack.id);
            if [&path, &by_name, &rack.id, &slot.block.name].iter().any(|own| *own == name) {
                found.push((
                    Target::Rack(index, slot.position - 1),
                    if ledger.levels.is_empty() { path } else { by_name },
                ));
            }
        }
    }
    for (level, units) in ledger.levels.iter().map(|level| &level.units).enumerate() {
        let named = units.iter().enumerate().filter(|(_, unit)| unit.id.as_deref() == Some(name) || unit.name == name);
        found.extend(named.map(|(index, unit)| (Target::Unit(level, index), unit.name.clone())));
    }
    // A rack can always be told by its path, and a parent has no longer name.
    let rank = |(target, own): &(Target, String)| match *target {
        Target::Parent(index) => (usize::from(ledger.domains[index].id.is_none()), own != name),
        Target::Unit(..) => (2, own != name),
        Target::Rack(..) => (3, false),
    };
    found.sort_by_key(rank);
    let finding = match &found[..] {
        [(target, _)] => return Ok(*target),
        [first, second, ..] if rank(first) < rank(second) => return Ok(first.0),
        [] => {
            let paths: Vec<_> = slots(ledger).filter_map(|slot| slot.path()).collect();
            let help = match nearest(name, paths.iter().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "`berth ledger show` lists them".into(),
            };
            Finding::error("unknown-rack", format!("the ledger has no rack or parent `{name}`")).with_help(help)
        }
        [(_, first), (_, second), ..] => {
            Finding::error("ambiguous-rack", format!("several racks or parents are called `{name}`"))
                .with_help(format!("name it in full, as in `{first}` or `{second}`"))
        }
    };
    Err(finding.into())
}
