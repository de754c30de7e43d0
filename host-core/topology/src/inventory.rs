//! What is known of each node, from whichever source, and the question that it puts to the policy.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::topology::{Alias, Clique, Group, History, LayoutInput, LevelShape, Shape, Switch};
use berth_engine::types::Finding;
use foldhash::HashMap;

use crate::hardware::shortened;

/// One row of a sheet, one Kubernetes Node, or one host of a fabric.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub names: Vec<String>,
    /// None where the column or the label is missing.
    pub parent: Option<String>,
    pub base: Option<String>,
    /// Its id in each further level. These, the name and the position are empty for none.
    pub levels: Vec<String>,
    /// The site's own name for its block.
    pub name: String,
    pub position: String,
    pub ready: bool,
    /// The cell or the annotation as written. None for a sheet without the column.
    pub features: Option<String>,
    /// A Node's labels or all of a row's cells, as a JSON object. Empty where features are not wanted.
    pub labels: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub entries: Vec<Entry>,
    /// The Slurm names on each node. None where Slurm uses the nodes' own names.
    pub slurm_names: Option<BTreeMap<String, BTreeSet<String>>>,
    /// Whether Slurm's names could be those of pods.
    pub may_have_pods: bool,
    /// What holds the parent's and the rack's id, as in "column `parent`".
    pub sources: [String; 2],
    /// The keys of those two labels, if Berth has chosen them.
    pub chosen_labels: Option<[String; 2]>,
    /// The levels whose ids the entries have.
    pub levels: Vec<LevelShape>,
    pub cliques: Vec<Clique>,
    pub switches: Vec<Switch>,
    /// Whether the entries are just the hosts that the hardware lists.
    pub is_from_hardware: bool,
    /// What was noticed in reading it.
    pub findings: Vec<Finding>,
}

/// The settings that leave every size to the ledger.
pub fn ledger_shape() -> Shape {
    let (nodes_per_block, blocks_per_domain, levels, position_pattern) = Default::default();
    Shape {
        nodes_per_block,
        blocks_per_domain,
        levels,
        tree: false,
        keep_names: false,
        pad: false,
        position_pattern,
        reshape: false,
    }
}

impl Inventory {
    /// The hardware also lists hosts that are not Slurm's, such as storage servers, and may add their domain.
    pub fn keep_slurm_nodes<'a>(&mut self, nodes: impl IntoIterator<Item = &'a String>) {
        if !self.is_from_hardware {
            return;
        }
        let nodes: HashMap<_, _> =
            nodes.into_iter().flat_map(|node| [(shortened(node), node), (node.clone(), node)]).collect();
        let node = |host: &str| nodes.get(host).or_else(|| nodes.get(&shortened(host))).map(|&node| node.clone());
        let rename = |hosts: &mut String| *hosts = Vec::from_iter(hosts.split(' ').filter_map(node)).join(" ");
        self.cliques.iter_mut().for_each(|clique| rename(&mut clique.nodes));
        self.switches.iter_mut().for_each(|switch| rename(&mut switch.hosts));
        self.entries.retain_mut(|entry| {
            entry.names = entry.names.iter().filter_map(|host| node(host)).collect();
            !entry.names.is_empty()
        });
    }

    /// The question with no history and no grace period. The order of the entries does not show in it.
    pub fn question(&self, shape: Shape) -> LayoutInput {
        let mut grouped = HashMap::<_, [String; 2]>::default();
        for Entry { names, parent, base, levels, name, position, ready, .. } in &self.entries {
            // Most are empty, and glibc takes many times longer to compare two empty strings than two short ones.
            let [position, name] = [position, name].map(|text| Some(text).filter(|text| !text.is_empty()));
            let lists = grouped.entry((parent, base, position, levels, name)).or_default();
            // Copied, so that a rack's names lie together in memory when they are sorted.
            lists[usize::from(*ready)].extend(names.iter().flat_map(|name| [name, " "]));
        }
        let grouped = BTreeMap::from_iter(grouped);
        let groups = grouped.into_iter().map(|((parent, base, position, levels, name), lists)| {
            let [not_ready, ready] = lists.map(|names| {
                let mut names = Vec::from_iter(names.split_terminator(' '));
                names.sort_unstable();
                names.join(" ")
            });
            let [name, position] = [name, position].map(|text| text.cloned().unwrap_or_default());
            Group {
                parent: parent.clone(),
                base: base.clone(),
                levels: levels.clone(),
                name,
                position,
                ready,
                not_ready,
            }
        });
        let alias = |(node, names): (&String, &BTreeSet<String>)| Alias {
            node: node.clone(),
            slurm_names: Vec::from_iter(names.iter().map(String::as_str)).join(" "),
        };
        let [parent_source, base_source] = self.sources.clone();
        LayoutInput {
            shape: Shape { levels: self.levels.clone(), ..shape },
            history: History::Unrecorded,
            groups: groups.collect(),
            cliques: self.cliques.clone(),
            switches: self.switches.clone(),
            aliases: self.slurm_names.as_ref().map(|names| names.iter().map(alias).collect()),
            parent_source,
            base_source,
            now: 0,
            grace: 0,
        }
    }
}
