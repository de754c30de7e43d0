//! A ledger from a topology that is in use: to rebuild a lost one, or to adopt someone else's file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::fabric::{Claim, Fabric, Vertex};
use super::names::{block_name, domain_name, domain_of_first_block};
use super::sizes::Sizes;
use super::{Alias, Domain, Rack, RackState, Seed};
use crate::Refusal;
use crate::names::is_node_name;

/// A line of the seed, in the inventory's terms.
struct Line<'a> {
    name: &'a str,
    members: Vec<&'a str>,
    /// The rack that most of its nodes are in.
    rack: Option<Vertex>,
}

/// A run of lines that Slurm takes for one parent keeps its positions if it is one. Otherwise only the order is kept.
pub(super) fn domains(
    seed: &Seed,
    fabric: &Fabric,
    sizes: &Sizes,
    aliases: Option<&[Alias]>,
) -> Result<Vec<Domain>, Refusal> {
    let lines = read(seed, fabric, aliases);
    let mut domains = Vec::<Domain>::new();
    let (mut by_id, mut names) = (HashMap::new(), HashSet::new());
    for run in lines.chunks(if sizes.is_nested() { sizes.lines() } else { lines.len().max(1) }) {
        let own_name = own_name(run, sizes).filter(|&name| !names.contains(name));
        let mut parents = run.iter().filter_map(|line| Some(fabric.parent_id(line.rack?)));
        let first = parents.next();
        let aligned = own_name.is_some() || parents.all(|parent| Some(parent) == first);
        // A parent that is away has only its name to be known by.
        let run_id = first.or(own_name);
        for (index, line) in run.iter().enumerate() {
            let Some(id) = line.rack.map(|rack| fabric.parent_id(rack)).or(run_id) else { continue };
            let domain = *by_id.entry(id).or_insert_with(|| {
                let name = match own_name {
                    Some(name) if Some(id) == run_id && !names.contains(name) => name.into(),
                    _ if id.is_empty() => String::new(),
                    _ => domain_name(id, |name| names.contains(name)),
                };
                names.insert(name.clone());
                domains.push(Domain::new(id, name, sizes.lines()));
                domains.len() - 1
            });
            sizes.check_domains(domains.len())?;
            let rack_id = match line.rack {
                Some(rack) => Some(fabric.name(rack)),
                // Its id is unknown, and its nodes will tell when it returns.
                None => Some(line.name).filter(|_| own_name.is_some() && !line.members.is_empty()),
            };
            add(&mut domains[domain], aligned.then_some(index), rack_id, line, sizes);
        }
    }
    Ok(domains)
}

fn add(domain: &mut Domain, wanted: Option<usize>, id: Option<&str>, line: &Line, sizes: &Sizes) {
    let is_free = |&index: &usize| domain.blocks.get(index).is_none_or(|block| block.rack.is_none());
    let wanted = wanted.filter(|&index| index < sizes.positions());
    let Some(index) = wanted.into_iter().chain(0..sizes.positions()).find(is_free) else { return };
    domain.grow(index + 1);
    let rack = |id| Rack { state: RackState::Available, members: line.members.join(" "), ..Rack::new(id) };
    domain.blocks[index].rack = id.map(rack);
}

/// The domain's name, if Berth named these lines.
fn own_name<'a>(run: &[Line<'a>], sizes: &Sizes) -> Option<&'a str> {
    let name = if sizes.is_nested() { domain_of_first_block(run.first()?.name)? } else { "" };
    run.iter().enumerate().all(|(index, line)| line.name == block_name(name, index)).then_some(name)
}

/// A node or a rack that is on several lines counts on the first.
fn read<'a>(seed: &'a Seed, fabric: &Fabric, aliases: Option<&'a [Alias]>) -> Vec<Line<'a>> {
    let pairs = |alias: &'a Alias| alias.slurm_names.split_ascii_whitespace().map(|name| (name, alias.node.as_str()));
    let by_slurm_name: HashMap<_, _> = aliases.into_iter().flatten().flat_map(pairs).collect();
    let (mut seen_nodes, mut seen_racks) = (HashSet::new(), HashSet::new());
    let lines = seed.blocks.iter().map(|block| {
        let names = block.nodes.split_ascii_whitespace().map(|name| by_slurm_name.get(name).copied().unwrap_or(name));
        let members: Vec<_> = names.filter(|&name| is_node_name(name) && seen_nodes.insert(name)).collect();
        let mut votes = BTreeMap::<_, usize>::new();
        for node in members.iter().filter_map(|name| fabric.node(name)) {
            if let Claim::One(rack) = fabric.claim(node) {
                *votes.entry(rack).or_default() += 1;
            }
        }
        let rack = votes.into_iter().min_by_key(|&(_, count)| Reverse(count)).map(|(rack, _)| rack);
        Line { name: &block.name, members, rack: rack.filter(|&rack| seen_racks.insert(rack)) }
    });
    lines.collect()
}
