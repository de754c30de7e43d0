//! What a host verifies before it believes a layout.

mod changes;
mod levels;

use berth_engine::topology::{Alias, Block, Domain, History, Layout, LayoutInput, Ledger, Rack};
use berth_engine::types::Finding;
use foldhash::{HashMap, HashSet, HashSetExt};

use crate::{Change, Decision, Impact};
use berth_topology::features::is_safe_node_name;
use berth_topology::slots;

/// Slurm's sizes are the first times 2^0 to 2^15.
const MAX_RATIO: u32 = 1 << 15;

impl Decision for LayoutInput {
    fn check(&self, answer: &Layout) -> Vec<Finding> {
        let mut dangers = flaws(&answer.ledger);
        if answer.ledger.block_sizes.is_empty() && !self.shape.tree {
            dangers.push(Finding::error("invalid-block-sizes", "the blocks have no sizes"));
        }
        dangers.extend(strangers(self, &answer.ledger));
        if let History::Ledger(before) = &self.history {
            dangers.extend(moves(self, before, &answer.ledger));
        }
        dangers
    }

    fn changes(&self, before: &Layout, after: &Layout) -> Vec<Change> {
        changes::between(&before.ledger, &after.ledger)
    }

    fn after(&self, answer: &Layout) -> Option<Self> {
        let is_settled = match &self.history {
            History::Unrecorded => true,
            History::Ledger(before) => *before == answer.ledger,
            History::Fresh | History::Seed(_) => false,
        };
        (!is_settled).then(|| Self { history: History::Ledger(answer.ledger.clone()), ..self.clone() })
    }

    fn losses(&self, answer: &Layout) -> Vec<Change> {
        let History::Ledger(before) = &self.history else { return Vec::new() };
        changes::between(before, &answer.ledger).into_iter().filter(|it| it.impact == Impact::TakesAway).collect()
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
pub fn flaws(ledger: &Ledger) -> Vec<Finding> {
    let mut flaws = Vec::from_iter(size_flaw(ledger).map(|message| Finding::error("invalid-block-sizes", message)));
    flaws.extend(levels::flaws(ledger));
    let mut flaw = |code, message: String| flaws.push(Finding::error(code, message));
    if slots(ledger).next().is_none() {
        flaw("no-blocks", "the topology has no block".into());
    }
    let (mut ids, mut names) = (HashSet::default(), HashSet::default());
    for Domain { id, name, within, .. } in &ledger.domains {
        if !is_label_value(name) && (!name.is_empty() || ledger.blocks_per_domain.is_some()) {
            flaw("unsafe-name", format!("`{name}` cannot be the name of a domain"));
        }
        if !names.insert(name) || id.as_ref().is_some_and(|id| !ids.insert((within, id))) {
            flaw("repeated-domain", format!("the domain `{name}` comes twice"));
        }
    }
    let (mut blocks, mut racks, mut listed) = Default::default();
    let mut members = HashSet::with_capacity(slots(ledger).flat_map(|slot| slot.members()).count());
    // Without these, Slurm's names are among the members, and need no check of their own.
    let has_other_names =
        ledger.spare.is_some() || slots(ledger).filter_map(|slot| slot.rack()).any(|rack| rack.aliases.is_some());
    let is_new = |seen: &mut HashSet<_>, name| seen.insert(name);
    for slot in slots(ledger) {
        let name = slot.block.name.as_str();
        if !is_unit_name(name) {
            flaw("unsafe-name", format!("`{name}` cannot be the name of a block"));
        }
        if !is_new(&mut blocks, name) {
            flaw("repeated-block", format!("two blocks are named `{name}`"));
        }
        let Some(rack) = slot.rack() else { continue };
        if !HashSet::<_>::insert(&mut racks, (&slot.domain.name, &rack.id)) {
            flaw("repeated-rack", format!("the rack `{}` has two blocks", rack.id));
        }
        let slurm_nodes = if has_other_names { slot.slurm_nodes() } else { Vec::new() };
        if let Some(node) = slot.members().chain(slurm_nodes.iter().copied()).find(|node| !is_safe_node_name(node)) {
            flaw("unsafe-name", format!("`{node}` cannot be the name of a node"));
        }
        let twice = slot.members().find(|node| !is_new(&mut members, node));
        if let Some(node) = twice.or_else(|| slurm_nodes.into_iter().find(|node| !is_new(&mut listed, node))) {
            flaw("repeated-node", format!("the node `{node}` is listed twice"));
        }
    }
    for node in ledger.spare.iter().flat_map(|spare| spare.nodes.split_ascii_whitespace()) {
        if !is_safe_node_name(node) || !is_new(&mut listed, node) {
            flaw("repeated-node", format!("the node `{node}` cannot be on the spare leaf"));
        }
    }
    flaws
}

/// Slurm reads the name of a block or a switch as a hostlist, and mangles a long number at its end.
fn is_unit_name(name: &str) -> bool {
    is_label_value(name) && name.bytes().rev().take_while(u8::is_ascii_digit).count() <= 9
}

fn size_flaw(ledger: &Ledger) -> Option<String> {
    let sizes = &ledger.block_sizes;
    if sizes.is_empty() && ledger.blocks_per_domain.is_none() {
        return None;
    }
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
        racks
            .flat_map(|rack| slurm_names(&rack.aliases).chain([&rack.members]))
            .chain(ledger.spare.iter().map(|it| &it.nodes))
    }
    let mut known: Vec<_> = question.groups.iter().flat_map(|group| [&group.ready, &group.not_ready]).collect();
    known.extend(slurm_names(&question.aliases));
    match &question.history {
        History::Unrecorded | History::Fresh => {}
        History::Ledger(before) => known.extend(lists(before)),
        History::Seed(seed) => known.extend(seed.blocks.iter().map(|block| &block.nodes)),
    }
    // Most racks' lists come back as they went in.
    let known: HashSet<_> = known.into_iter().collect();
    let new: Vec<_> = lists(after).filter(|names| !known.contains(names)).collect();
    let known = known.into_iter().filter(|_| !new.is_empty());
    let known: HashSet<_> = known.flat_map(|names| names.split_ascii_whitespace()).collect();
    let strangers = new.iter().filter_map(|names| names.split_ascii_whitespace().find(|name| !known.contains(name)));
    strangers.map(|node| Finding::error("unknown-node", format!("the node `{node}` is not in the inventory"))).collect()
}

/// Entries that were dropped, moved or renamed without the operator's word.
fn moves(question: &LayoutInput, before: &Ledger, after: &Ledger) -> Vec<Finding> {
    let shape = &question.shape;
    let asks_for_other_sizes = shape.nodes_per_block.is_some_and(|nodes| Some(&nodes) != before.block_sizes.first())
        || shape.blocks_per_domain.is_some_and(|racks| Some(racks) != before.blocks_per_domain)
        || !shape.levels.iter().eq(before.levels.iter().map(|level| &level.shape))
        || (before.block_sizes.is_empty() && before.domains.iter().all(|domain| domain.name.is_empty()));
    if shape.reshape && asks_for_other_sizes {
        return Vec::new();
    }
    let mut messages = levels::moves(before, after);
    if before.block_sizes != after.block_sizes {
        messages.push("the block sizes differ from the ledger's".into());
    }
    for (index, old) in before.domains.iter().enumerate() {
        match after.domains.get(index) {
            Some(_) if old.id.is_none() => {}
            Some(new) if (&new.id, &new.name, new.within) == (&old.id, &old.name, old.within) => {
                messages.extend(moved_blocks(old, new))
            }
            _ => messages.push(format!("the domain `{}` is dropped, moved or renamed", old.name)),
        }
    }
    messages.into_iter().map(|message: String| Finding::error("block-moved", message)).collect()
}

/// A free block may be renamed for the rack that takes it.
fn moved_blocks(old: &Domain, new: &Domain) -> Vec<String> {
    let racks = new.blocks.iter().enumerate().filter_map(|(index, block)| Some((&block.rack.as_ref()?.id, index)));
    let indexes: HashMap<_, _> = racks.collect();
    let moved = old.blocks.iter().enumerate().filter_map(|(index, was)| {
        let is_same = |is: &&Block| is.name == was.name || (was.rack.is_none() && is.rack.is_some());
        let Some(block) = new.blocks.get(index).filter(is_same) else {
            return Some(format!("the block `{}` is dropped, moved or renamed", was.name));
        };
        let rack = was.rack.as_ref()?;
        let stays = match indexes.get(&rack.id) {
            Some(&now) => now == index,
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

#[cfg(test)]
mod tests {
    use berth_engine::topology::{Level, RackState, Shape, Unit};

    use super::*;
    use crate::Impact;
    use berth_topology::Inventory;

    fn sample() -> Ledger {
        let domain = |name: &str| {
            let block = |position| {
                let (id, members) = (format!("r{position}"), format!("{name}{position}a {name}{position}b"));
                let rack = Rack { id, state: RackState::Available, members, aliases: None, changing_since: None };
                Block { name: format!("{name}_b{position}"), rack: Some(rack) }
            };
            Domain {
                id: Some(name.into()),
                name: name.into(),
                switch: None,
                within: None,
                blocks: vec![block(1), block(2)],
            }
        };
        Ledger {
            block_sizes: vec![2, 4],
            blocks_per_domain: Some(2),
            domains: vec![domain("x"), domain("y")],
            levels: Vec::new(),
            root: None,
            spare: None,
        }
    }

    fn rack(ledger: &mut Ledger, block: usize) -> &mut Rack {
        ledger.domains[0].blocks[block].rack.as_mut().unwrap()
    }

    fn swap_racks(ledger: &mut Ledger) {
        let [first, second] = &mut ledger.domains[0].blocks[..] else { panic!() };
        std::mem::swap(&mut first.rack, &mut second.rack);
    }

    fn add_short_hall(ledger: &mut Ledger) {
        let units = vec![Unit { id: Some("h".into()), name: "h".into(), switch: None, within: None }];
        ledger.levels.push(Level { shape: berth_topology::level("hall", Some(4)), units });
        ledger.domains.iter_mut().for_each(|domain| domain.within = Some(0));
        ledger.block_sizes.push(16);
    }

    type Edit = fn(&mut Ledger);

    fn edited(edit: Edit) -> Ledger {
        let mut ledger = sample();
        edit(&mut ledger);
        ledger
    }

    #[test]
    fn each_danger_has_its_own_reason() {
        let shape = Shape { reshape: true, ..berth_topology::ledger_shape() };
        let question = LayoutInput { history: History::Ledger(sample()), ..Inventory::default().question(shape) };
        let cases: [(Option<&str>, Edit); 20] = [
            (None, |ledger| rack(ledger, 0).state = RackState::Unavailable),
            (None, |ledger| rack(ledger, 0).id = "repartitioned".into()),
            (Some("repeated-switch"), |ledger| ledger.root = Some("x_b1".into())),
            (Some("unsafe-name"), |ledger| ledger.domains[0].switch = Some("a Nodes=b".into())),
            (Some("invalid-levels"), |ledger| ledger.domains[0].within = Some(0)),
            (Some("invalid-levels"), add_short_hall),
            (Some("no-blocks"), |ledger| ledger.domains.clear()),
            (Some("invalid-block-sizes"), |ledger| ledger.block_sizes = vec![18, 54]),
            (Some("invalid-block-sizes"), |ledger| ledger.block_sizes = vec![0, 0]),
            (Some("invalid-block-sizes"), |ledger| ledger.block_sizes = vec![2, 8]),
            (Some("invalid-block-sizes"), |ledger| _ = ledger.domains[0].blocks.pop()),
            (Some("repeated-block"), |ledger| ledger.domains[1].blocks[0].name = "x_b1".into()),
            (Some("unsafe-name"), |ledger| ledger.domains[1].blocks[0].name = "a Nodes=b".into()),
            (Some("unsafe-name"), |ledger| rack(ledger, 0).members = "x[1-9]".into()),
            (Some("repeated-node"), |ledger| rack(ledger, 0).members = "y1a".into()),
            (Some("unknown-node"), |ledger| rack(ledger, 0).members = "stranger".into()),
            (Some("block-moved"), |ledger| ledger.domains.reverse()),
            (Some("block-moved"), |ledger| ledger.domains[0].blocks[0].name = "other".into()),
            (Some("block-moved"), |ledger| ledger.domains[0].blocks[0].rack = None),
            (Some("block-moved"), swap_racks),
        ];
        for (index, (code, edit)) in cases.into_iter().enumerate() {
            let answer = Layout { ledger: edited(edit), left_out: Vec::new(), expires: None, findings: Vec::new() };
            assert_eq!(question.check(&answer).first().map(|finding| &*finding.code), code, "case {index}");
        }
    }

    #[test]
    fn a_difference_is_as_serious_as_its_worst_part() {
        let worst = |before: &Ledger, after| changes::between(before, after).iter().map(|change| change.impact).max();
        let (whole, short) = (sample(), edited(|ledger| rack(ledger, 0).members = "x1a".into()));
        let (swapped, reordered) = (edited(swap_racks), edited(|ledger| ledger.domains.reverse()));
        assert_eq!(worst(&whole, &whole), None);
        assert_eq!(worst(&short, &whole), Some(Impact::Harmless));
        assert_eq!(worst(&whole, &short), Some(Impact::TakesAway));
        assert_eq!(worst(&whole, &swapped), Some(Impact::MovesBlock));
        assert_eq!(worst(&whole, &reordered), Some(Impact::MovesBlock));
    }
}
