//! The groups that an InfiniBand fabric's cables make: hosts on the same leaves, then leaves on the same spines, and so on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::unionfind::UnionFind;

use super::Switch;
use super::names::natural;

/// No host has more rails. It bounds the pairs of leaves that are counted.
const MOST_LEAVES: usize = 64;

pub(super) struct Cabling<'a> {
    /// The leaf that stands for each host's leaves.
    leaves: HashMap<&'a str, usize>,
    /// From the leaves upwards: for each leaf that stands for others, the name of a switch that stands for its group.
    tiers: Vec<HashMap<usize, &'a str>>,
}

impl<'a> Cabling<'a> {
    pub fn new(switches: &'a [Switch], is_wanted: impl Fn(&str) -> bool) -> Self {
        let wanted =
            |switch: &'a Switch| switch.hosts.split_ascii_whitespace().filter(|host| is_wanted(host)).collect();
        let hosts: Vec<BTreeSet<&str>> = switches.iter().map(wanted).collect();
        let links = |switch: usize| switches[switch].links.iter().map(|&it| it as usize).filter(|&it| it < hosts.len());
        // A management host may be cabled to a spine.
        let is_leaf = |&switch: &usize| {
            let fuller = links(switch).filter(|&other| hosts[other].len() > hosts[switch].len()).count();
            !hosts[switch].is_empty() && (fuller < 2 || links(switch).count() <= hosts[switch].len())
        };
        let leaves: Vec<_> = (0..switches.len()).filter(is_leaf).collect();
        let mut groups = UnionFind::new(switches.len());
        let of_hosts = group_leaves(&leaves, &hosts, &mut groups);

        let (mut tiers, mut tier) = (Vec::new(), leaves.clone());
        let mut is_seen = vec![false; switches.len()];
        while !tier.is_empty() {
            let mut names = HashMap::<usize, &str>::new();
            for &switch in &tier {
                is_seen[switch] = true;
                let (name, first) = (switches[switch].name.as_str(), names.entry(groups.find_mut(switch)));
                first.and_modify(|first| *first = std::cmp::min_by(*first, name, |a, b| natural(a, b))).or_insert(name);
            }
            tiers.push(leaves.iter().filter_map(|&leaf| Some((leaf, *names.get(&groups.find_mut(leaf))?))).collect());
            let mut above = BTreeSet::new();
            for (switch, upper) in tier.iter().flat_map(|&switch| links(switch).map(move |upper| (switch, upper))) {
                if !is_seen[upper] {
                    groups.union(switch, upper);
                    above.insert(upper);
                }
            }
            tier = above.into_iter().collect();
        }
        Self { leaves: of_hosts, tiers }
    }

    pub fn tiers(&self) -> usize {
        self.tiers.len()
    }

    /// The id of a host's group in a tier. Where its switches have none above them, the highest one counts.
    pub fn group(&self, host: &str, tier: usize) -> Option<&'a str> {
        let leaf = self.leaves.get(host)?;
        self.tiers.iter().take(tier + 1).rev().find_map(|groups| groups.get(leaf).copied())
    }
}

/// Joins two leaves if most hosts of the smaller are on both, so that neither a dead link nor a stray cable matters.
/// Each host then goes with most of its links.
fn group_leaves<'a>(
    leaves: &[usize],
    hosts: &[BTreeSet<&'a str>],
    groups: &mut UnionFind<usize>,
) -> HashMap<&'a str, usize> {
    let mut by_host = HashMap::<&str, Vec<usize>>::new();
    for &leaf in leaves {
        hosts[leaf].iter().for_each(|host| by_host.entry(host).or_default().push(leaf));
    }
    by_host.retain(|_, leaves| leaves.len() <= MOST_LEAVES);
    let mut sets = BTreeMap::<&[usize], usize>::new();
    by_host.values().for_each(|leaves| *sets.entry(leaves).or_default() += 1);
    let mut shared = BTreeMap::<_, usize>::new();
    for (set, count) in &sets {
        for (at, &first) in set.iter().enumerate() {
            set[at + 1..].iter().for_each(|&second| *shared.entry((first, second)).or_default() += count);
        }
    }
    for ((first, second), count) in shared {
        if 2 * count > hosts[first].len().min(hosts[second].len()) {
            groups.union(first, second);
        }
    }
    let home = |set: &[usize]| {
        let links_into = |leaf: usize| set.iter().filter(|&&other| groups.equiv(leaf, other)).count();
        set.iter().copied().find(|&leaf| 2 * links_into(leaf) > set.len())
    };
    let homes: HashMap<_, _> = sets.into_keys().map(|set| (set, home(set))).collect();
    by_host.iter().filter_map(|(&host, set)| Some((host, homes[&set[..]]?))).collect()
}
