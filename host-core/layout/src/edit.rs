//! The operator's word: freeing a place in the ledger, or handing it over.

use berth_engine::topology::{Ledger, Rack, RackState};
use berth_engine::types::Finding;

use berth_input::report::{Problem, nearest};
use berth_topology::{domain_slots, slots};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Parent(usize),
    Rack(usize, usize),
}

/// Frees the place of a rack or a parent, and says what was done. No line shifts.
pub fn release(ledger: &mut Ledger, name: &str) -> Result<Finding, Problem> {
    let (freed, message): (Vec<Rack>, _) = match find(ledger, name)? {
        Target::Parent(domain) => {
            let domain = &mut ledger.domains[domain];
            domain.id = None;
            let racks = domain.blocks.iter_mut().filter_map(|block| block.rack.take()).collect();
            (racks, format!("released `{name}`; its {} lines are free for the next new parent", domain.blocks.len()))
        }
        Target::Rack(domain, block) => {
            let block = &mut ledger.domains[domain].blocks[block];
            (block.rack.take().into_iter().collect(), format!("released `{name}`; `{}` is free", block.name))
        }
    };
    if freed.iter().all(|rack| rack.state != RackState::Available) {
        return Ok(Finding::note("released", message));
    }
    let help = "it was available at the last layout; if it still is, the next layout places it anew, and it may move";
    Ok(Finding::warning("released", message).with_help(help))
}

/// Hands the place of a rack or a parent to the id `new`, and says what was done. Names stay.
pub fn replace(ledger: &mut Ledger, old: &str, new: &str) -> Result<Finding, Problem> {
    let refuse = |message: String| Problem::from(Finding::error("invalid-replacement", message));
    if new.is_empty() {
        return Err(refuse("the new id is empty".into()));
    }
    let place = match find(ledger, old)? {
        Target::Parent(index) => {
            if ledger.domains.iter().any(|domain| domain.id.as_deref() == Some(new)) {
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
            let seated = domain.blocks.iter_mut().find_map(|block| block.rack.take_if(|rack| rack.id == id));
            let state = RackState::Unavailable;
            let unseen = Rack { id: id.into(), state, members: String::new(), aliases: None, changing_since: None };
            domain.blocks[block].rack = Some(seated.unwrap_or(unseen));
            &domain.blocks[block].name
        }
    };
    Ok(Finding::note("replaced", format!("`{new}` now has the place of `{old}`, `{place}`")))
}

/// Finds a parent by its id or name, or a rack by `parent/rack`, its id or its block's name.
fn find(ledger: &Ledger, name: &str) -> Result<Target, Problem> {
    let mut found = Vec::new();
    for (index, domain) in ledger.domains.iter().enumerate() {
        if !name.is_empty() && domain.id.as_ref().is_some_and(|id| id == name || domain.name == name) {
            found.push((Target::Parent(index), domain.name.clone()));
        }
        for slot in domain_slots(domain) {
            let Some((rack, path)) = slot.rack().zip(slot.path()) else { continue };
            if [&path, &rack.id, &slot.block.name].iter().any(|own| *own == name) {
                found.push((Target::Rack(index, slot.position - 1), path));
            }
        }
    }
    // A rack can always be told by its path, and a parent has no longer name.
    found.sort_by_key(|(target, _)| matches!(target, Target::Rack(..)));
    let finding = match &found[..] {
        [(target, _)] | [(target @ Target::Parent(_), _), (Target::Rack(..), _), ..] => return Ok(*target),
        [] => {
            let paths: Vec<_> = slots(ledger).filter_map(|slot| slot.path()).collect();
            let help = match nearest(name, paths.iter().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "`berth ledger show` lists them".into(),
            };
            Finding::error("unknown-rack", format!("the ledger has no rack or parent `{name}`")).with_help(help)
        }
        [(_, first), (_, second), ..] => Finding::error("ambiguous-rack", format!("several racks are called `{name}`"))
            .with_help(format!("name its parent too, as in `{first}` or `{second}`")),
    };
    Err(finding.into())
}
