//! A node on which Slurm can still start jobs keeps its block, unless it moves to a known rack that has room.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use berth_engine::topology::{Domain, LayoutInput, Ledger, RackState};
use berth_topology::{Plugin, Slot, Topology, hostlist, slots, some_nodes};

use crate::edit::drop_free_tail;
use crate::holds::{Hold, HoldKind};

/// Tells on which nodes Slurm can still start jobs.
pub trait Liveness: Send {
    /// Those of `nodes` that are live now.
    fn live(&mut self, nodes: &BTreeSet<String>) -> impl Future<Output = anyhow::Result<BTreeSet<String>>> + Send;
}

/// For a host that has no Slurm to ask.
pub struct NoSlurm;

impl Liveness for NoSlurm {
    async fn live(&mut self, _: &BTreeSet<String>) -> anyhow::Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }
}

/// A node that leaves its block.
#[derive(Clone, Debug, PartialEq)]
pub struct Departure {
    pub node: String,
    pub from: String,
    pub to: Option<String>,
}

/// The nodes that `after` has on no line, or on one of another name.
pub fn departures(before: &Topology, after: &Topology) -> Vec<Departure> {
    let mut changed =
        before.blocks.iter().enumerate().filter(|(at, line)| after.blocks.get(*at) != Some(line)).peekable();
    let homes = if changed.peek().is_some() { after.homes() } else { HashMap::new() };
    let nodes = changed.flat_map(|(_, line)| line.nodes.iter().map(|node| (node, &line.name, homes.get(&**node))));
    let leaving = nodes.filter(|(_, from, to)| to.is_none_or(|to| to != from));
    leaving
        .map(|(node, from, to)| Departure { node: node.clone(), from: from.clone(), to: to.map(|&to| to.into()) })
        .collect()
}

pub fn names(departures: &[Departure]) -> BTreeSet<String> {
    departures.iter().map(|departure| departure.node.clone()).collect()
}

/// The departures that the rule forbids. A live node that is leaving a rack still takes up room there, so a swap
/// between two full racks is held.
pub fn forbidden(
    before: &Topology,
    after: &Topology,
    live: &BTreeSet<String>,
    is_known: impl Fn(&str) -> bool,
) -> Vec<Departure> {
    let mut leaving = departures(before, after);
    leaving.retain(|departure| live.contains(&departure.node));
    let mut counts: HashMap<_, _> = after.blocks.iter().map(|line| (line.name.clone(), line.nodes.len())).collect();
    leaving.iter().for_each(|departure| *counts.entry(departure.from.clone()).or_default() += 1);
    // A leaf has no size, but one that is twice as large as any was is two racks under one id.
    let largest = before.blocks.iter().map(|line| line.nodes.len()).max().unwrap_or(0);
    let full = if after.block_sizes.is_empty() { (2 * largest).saturating_sub(1) } else { after.nodes_per_block() };
    leaving.retain(|departure| !departure.to.as_ref().is_some_and(|to| is_known(to) && counts[to] <= full));
    leaving
}

/// None if there is no departure. It has no token yet.
pub fn hold(departures: &[Departure]) -> Option<Hold> {
    let mut grouped = BTreeMap::<_, Vec<&str>>::new();
    for Departure { node, from, to } in departures {
        grouped.entry((from, to)).or_default().push(node);
    }
    let line = |((from, to), nodes): ((&String, &Option<String>), Vec<&str>)| {
        let target = to.as_ref().map_or("no block".into(), |to| format!("`{to}`"));
        format!("`{}` would go from `{from}` to {target}", hostlist::compress(nodes))
    };
    let nodes = some_nodes(departures.iter().map(|departure| departure.node.as_str()));
    let message = format!("Slurm can still start jobs on {nodes}, which would lose their blocks");
    (!departures.is_empty()).then(|| Hold::new(HoldKind::LiveNodes, message, grouped.into_iter().map(line).collect()))
}

/// The nodes that the inventory lacks and that are listed only until a grace period ends.
pub(crate) fn in_grace(question: &LayoutInput, ledger: &Ledger) -> Vec<Departure> {
    let is_waiting = |slot: &Slot| slot.rack().is_some_and(|rack| matches!(rack.state, RackState::Waiting(_)));
    let waiting: Vec<_> = slots(ledger).filter(is_waiting).collect();
    let lists = question.groups.iter().filter(|_| !waiting.is_empty()).map(|group| &group.not_ready);
    let present: HashSet<_> = lists.flat_map(|names| names.split_ascii_whitespace()).collect();
    let absent = waiting.into_iter().filter(|slot| !slot.members().any(|node| present.contains(node)));
    let departure = |slot: Slot, node: &str| Departure { node: node.into(), from: slot.block.name.clone(), to: None };
    absent.flat_map(|slot| slot.slurm_nodes().into_iter().map(move |node| departure(slot, node))).collect()
}

/// `after`, with each rack that a forbidden departure leaves as it is in `before`, and those departures.
pub(crate) fn keep_racks(before: &Ledger, after: &Ledger, live: &BTreeSet<String>) -> (Ledger, Vec<Departure>) {
    let known: HashSet<_> = slots(before).filter(|slot| slot.rack().is_some()).map(|slot| &*slot.block.name).collect();
    let [old, asked] = [before, after].map(|ledger| Topology::of(ledger, Plugin::Block));
    let (mut kept, mut held, homes) = (after.clone(), Vec::<Departure>::new(), asked.homes());
    // A rack that is kept takes no newcomer, which can hold that node's own rack in turn.
    loop {
        let (found, waiting) =
            (forbidden(&old, &Topology::of(&kept, Plugin::Block), live, |it| known.contains(it)), names(&held));
        if found.iter().all(|departure| waiting.contains(&departure.node)) {
            return (kept, held);
        }
        held.extend(found.into_iter().map(|it| Departure { to: homes.get(&*it.node).map(|&to| to.into()), ..it }));
        kept = restore(before, after, &held.iter().map(|departure| &*departure.from).collect());
    }
}

/// Copies some blocks from `before`, and takes back the places that only their nodes would have been given.
fn restore(before: &Ledger, after: &Ledger, blocks: &HashSet<&str>) -> Ledger {
    let restored = || slots(before).filter(|slot| blocks.contains(&*slot.block.name));
    let members: HashSet<_> = restored().flat_map(|slot| slot.members()).collect();
    let slurm_names: HashSet<_> = restored().flat_map(|slot| slot.slurm_nodes()).collect();
    let without = |names: &str, taken: &HashSet<&str>| {
        Vec::from_iter(names.split_ascii_whitespace().filter(|name| !taken.contains(name))).join(" ")
    };
    let mut ledger = after.clone();
    for (index, domain) in ledger.domains.iter_mut().enumerate() {
        let earlier = before.domains.get(index);
        for (position, block) in domain.blocks.iter_mut().enumerate() {
            let old = earlier.filter(|earlier| earlier.id.is_some()).and_then(|earlier| earlier.blocks.get(position));
            if let Some(old) = old.filter(|old| blocks.contains(&*old.name)) {
                block.clone_from(old);
            } else if let Some(rack) = &mut block.rack {
                rack.members = without(&rack.members, &members);
                if let Some(aliases) = &mut rack.aliases {
                    aliases.iter_mut().for_each(|alias| alias.slurm_names = without(&alias.slurm_names, &slurm_names));
                    aliases.retain(|alias| !alias.slurm_names.is_empty() && !members.contains(alias.node.as_str()));
                }
                match old {
                    _ if !rack.members.is_empty() => {}
                    Some(old) if old.rack.is_some() => rack.state = RackState::Unavailable,
                    Some(old) => block.clone_from(old),
                    None => block.rack = None,
                }
            }
        }
        // Without R, a domain grows by a line for each new rack.
        let lines = earlier.map_or(0, |earlier| earlier.blocks.len());
        let has_grown = |domain: &Domain| after.blocks_per_domain.is_none() && domain.blocks.len() > lines;
        while has_grown(domain) && domain.blocks.pop_if(|last| last.rack.is_none()).is_some() {}
        match earlier {
            _ if domain.blocks.iter().any(|block| block.rack.is_some()) => {}
            Some(earlier) if earlier.id.is_none() => domain.clone_from(earlier),
            Some(_) => {}
            None => domain.id = None,
        }
    }
    ledger.spare.iter_mut().for_each(|spare| spare.nodes = without(&spare.nodes, &slurm_names));
    ledger.spare.take_if(|spare| spare.nodes.is_empty());
    free_new_units(before, &mut ledger);
    ledger
}

/// Takes back the units of the levels that were made for parents which are not placed after all.
fn free_new_units(before: &Ledger, ledger: &mut Ledger) {
    let mut in_use: HashSet<_> =
        ledger.domains.iter().filter(|it| it.id.is_some()).filter_map(|it| it.within).collect();
    for (level, earlier) in ledger.levels.iter_mut().zip(&before.levels) {
        for (unit, index) in level.units.iter_mut().zip(0..).filter(|(_, index)| !in_use.contains(index)) {
            match earlier.units.get(index as usize) {
                Some(earlier) => unit.clone_from(earlier),
                None => unit.id = None,
            }
        }
        in_use = level.units.iter().filter(|unit| unit.id.is_some()).filter_map(|unit| unit.within).collect();
    }
    drop_free_tail(ledger, before.levels.last().map_or(before.domains.len(), |level| level.units.len()));
}
