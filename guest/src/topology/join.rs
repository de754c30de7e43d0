//! Joins the inventory with what NVLink and the InfiniBand fabric say of its nodes.
//!
//! Racks come from the first of the three that names any, and parents from the inventory or else the fabric. A node on
//! whose rack two sources disagree loses its ids, so it stays where the ledger has it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use super::cabling::Cabling;
use super::report::Report;
use super::{Group, History, LayoutInput, Ledger, ids};

const NVLINK: &str = "NVLink";
const FABRIC: &str = "the InfiniBand fabric";

/// One node of one group.
struct Row<'a> {
    name: &'a str,
    ready: bool,
    group: &'a Group,
    clique: Option<&'a str>,
    rack: Option<&'a str>,
    /// The ids that the fabric gives it: its parent's, then each level's.
    above: Vec<Option<String>>,
}

impl<'a> Row<'a> {
    /// A rack's id is unique only within its parent.
    fn rack_key(&self) -> Option<(&'a Option<String>, &'a [String], &'a str)> {
        Some((&self.group.parent, &self.group.levels, self.rack?))
    }
}

pub(super) fn join(input: &mut LayoutInput, report: &mut Report) {
    if !input.cliques.is_empty() || !input.switches.is_empty() {
        input.groups = joined(input, report);
    }
}

fn joined(input: &LayoutInput, report: &mut Report) -> Vec<Group> {
    let cliques = input.cliques.iter().filter(|clique| ids::id(&clique.id).is_some());
    let cliques = cliques.flat_map(|it| it.nodes.split_ascii_whitespace().map(|node| (node, it.id.as_str())));
    let cliques: HashMap<_, _> = cliques.collect();
    let mut rows = Vec::new();
    for group in &input.groups {
        let rack = group.rack_id();
        let row =
            |(name, ready)| Row { name, ready, group, clique: cliques.get(name).copied(), rack, above: Vec::new() };
        rows.extend(group.nodes().map(row));
    }
    let names: HashSet<_> = rows.iter().map(|row| row.name).collect();
    let cabling = Cabling::new(&input.switches, |host| names.contains(host));
    let is_listed = rows.iter().any(|row| row.rack.is_some());
    let from_fabric = !is_listed && input.cliques.is_empty();
    let racks_source = if is_listed { "the inventory" } else { NVLINK };

    let mut disputed = HashSet::new();
    let mut dispute = |nodes: Vec<&str>, first: &str, second: &str| {
        report.dispute(&nodes, first, second);
        disputed.extend(nodes.into_iter().map(String::from));
    };
    if is_listed {
        dispute(
            minority(&rows, Row::rack_key, |row| row.clique, |of_rack, of_clique| of_rack && of_clique),
            racks_source,
            NVLINK,
        );
        let racks = majorities(rows.iter().filter_map(|row| row.clique.zip(row.rack)));
        for row in rows.iter_mut().filter(|row| row.rack.is_none()) {
            row.rack = row.clique.map(|clique| racks.get(clique).copied().unwrap_or(clique));
        }
    } else {
        for row in &mut rows {
            row.rack = if from_fabric { cabling.group(row.name, 0) } else { row.clique };
        }
        let source = if from_fabric { FABRIC } else { NVLINK };
        dispute(
            minority(&rows, |row| row.rack, |row| row.group.parent_id(), |of_rack, _| of_rack),
            "the inventory",
            source,
        );
    }
    if !from_fabric {
        // Leaves may serve several racks, or a part of one.
        let leaves = |row: &Row| cabling.group(row.name, 0);
        dispute(
            minority(&rows, Row::rack_key, leaves, |of_rack, of_leaves| of_rack || of_leaves),
            racks_source,
            FABRIC,
        );
    }
    rows.iter_mut().filter(|row| disputed.contains(row.name)).for_each(|row| row.rack = None);
    add_fabric_parents(&mut rows, &cabling, input);
    regroup(&rows, input.shape.levels.len())
}

/// The nodes whose pair of classes is not `enough`, which is told whether most of the first class have that pair, and
/// whether most of the second do.
fn minority<'a, A: Copy + Eq + Hash, B: Copy + Eq + Hash>(
    rows: &[Row<'a>],
    first: impl Fn(&Row<'a>) -> Option<A>,
    second: impl Fn(&Row<'a>) -> Option<B>,
    enough: fn(bool, bool) -> bool,
) -> Vec<&'a str> {
    let pairs: Vec<_> = rows.iter().filter_map(|row| Some((row.name, first(row)?, second(row)?))).collect();
    let (mut firsts, mut seconds, mut both) = (HashMap::new(), HashMap::new(), HashMap::new());
    for &(_, a, b) in &pairs {
        *firsts.entry(a).or_insert(0) += 1;
        *seconds.entry(b).or_insert(0) += 1;
        *both.entry((a, b)).or_insert(0) += 2;
    }
    let is_odd = |(_, a, b): &(_, A, B)| !enough(both[&(*a, *b)] > firsts[a], both[&(*a, *b)] > seconds[b]);
    pairs.into_iter().filter(is_odd).map(|(name, ..)| name).collect()
}

/// The commonest value for each key. Of two as common, the lower wins.
fn majorities<K: Copy + Eq + Hash, V: Copy + Ord + Hash>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, V> {
    let mut counts = HashMap::<_, usize>::new();
    pairs.for_each(|pair| *counts.entry(pair).or_default() += 1);
    let mut best = HashMap::new();
    for ((key, value), count) in counts {
        let best = best.entry(key).or_insert((Reverse(count), value));
        *best = (Reverse(count), value).min(*best);
    }
    best.into_iter().map(|(key, (_, value))| (key, value)).collect()
}

/// Parents are the groups of the lowest tier that joins racks, and each further level is the next tier.
fn add_fabric_parents(rows: &mut [Row], cabling: &Cabling, input: &LayoutInput) {
    if cabling.tiers() == 0 || rows.iter().any(|row| row.group.parent_id().is_some()) {
        return;
    }
    let by_rack = |tier| majorities(rows.iter().filter_map(|row| row.rack_key().zip(cabling.group(row.name, tier))));
    let count = |racks: &HashMap<_, &str>| HashSet::<_>::from_iter(racks.values()).len();
    let joins_racks = |tier: &usize| Some(by_rack(*tier)).is_some_and(|racks| count(&racks) < racks.len());
    let lowest = (0..cabling.tiers()).find(joins_racks).unwrap_or(cabling.tiers());
    let tiers: Vec<_> = (0..=input.shape.levels.len()).map(|depth| by_rack(lowest + depth)).collect();
    let ledger = if let History::Ledger(ledger) = &input.history { Some(ledger) } else { None };
    let is_nested =
        input.shape.tree || input.shape.blocks_per_domain.or(ledger.and_then(|it| it.blocks_per_domain)).is_some();
    if count(&tiers[0]) < 2 && !is_nested {
        return;
    }
    for (depth, racks) in tiers.iter().enumerate() {
        let group = |row: &Row<'_>| racks.get(&row.rack_key()?).copied();
        let groups: Vec<_> = rows.iter().map(group).collect();
        let ids =
            lasting_ids(rows.iter().zip(&groups).filter_map(|(row, &group)| Some((row.name, group?))), ledger, depth);
        for (row, group) in rows.iter_mut().zip(groups) {
            row.above.push(group.map(|group| ids[group].clone()));
        }
    }
}

/// A group is named after one of its switches, which may fail. So it keeps the id that the ledger has for most of its nodes.
fn lasting_ids<'a>(
    nodes: impl Iterator<Item = (&'a str, &'a str)>,
    ledger: Option<&Ledger>,
    depth: usize,
) -> HashMap<&'a str, String> {
    let mut recorded = HashMap::new();
    for (ledger, domain) in ledger.into_iter().flat_map(|ledger| ledger.domains.iter().map(move |it| (ledger, it))) {
        let Some(&id) = ledger.path(domain).get(depth) else { continue };
        recorded.extend(domain.racks().flat_map(|(_, rack)| rack.nodes()).map(|node| (node, id)));
    }
    let nodes: Vec<_> = nodes.map(|(node, group)| (group, recorded.get(node).copied())).collect();
    let ids = majorities(nodes.iter().filter_map(|&(group, id)| Some((group, id?))));
    let heirs = majorities(nodes.iter().filter_map(|&(group, id)| Some((id?, group))));
    let lasting = |group| match ids.get(group) {
        Some(&id) if heirs[id] == group => id.into(),
        _ if heirs.contains_key(group) => format!("{group}-2"),
        _ => String::from(group),
    };
    HashSet::<_>::from_iter(nodes.iter().map(|(group, _)| *group)).into_iter().map(|it| (it, lasting(it))).collect()
}

fn regroup(rows: &[Row], levels: usize) -> Vec<Group> {
    let mut grouped = BTreeMap::<_, [Vec<&str>; 2]>::new();
    for row @ Row { group, .. } in rows {
        let fabric = |depth: usize| row.above.get(depth).and_then(Option::as_deref);
        let parent = fabric(0).or(group.parent.as_deref());
        let levels: Vec<_> =
            (0..levels).map(|level| group.level_id(level).or(fabric(level + 1)).unwrap_or("")).collect();
        // A node without a rack is reported for that, and not for the parent that would follow from it.
        let parent = parent.or(row.rack.is_none().then_some("-"));
        let key = (parent, levels, row.rack, &group.name, &group.position);
        grouped.entry(key).or_default()[usize::from(row.ready)].push(row.name);
    }
    let groups = grouped.into_iter().map(|((parent, levels, rack, name, position), [not_ready, ready])| Group {
        parent: parent.map(String::from),
        base: rack.map(String::from),
        levels: levels.into_iter().map(String::from).collect(),
        name: name.clone(),
        position: position.clone(),
        ready: ready.join(" "),
        not_ready: not_ready.join(" "),
    });
    groups.collect()
}
