//! What is known of each node, from whichever source, and the question that it puts to the policy.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::topology::{Alias, Group, History, LayoutInput, Shape};

/// One row of a CSV, or one Kubernetes Node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub names: Vec<String>,
    /// None where the column or the label is missing.
    pub parent: Option<String>,
    pub base: Option<String>,
    /// Empty for none.
    pub position: String,
    pub ready: bool,
    /// The cell or the annotation as written. None for a CSV without the column.
    pub features: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub entries: Vec<Entry>,
    /// The Slurm names on each node. None where Slurm uses the nodes' own names.
    pub slurm_names: Option<BTreeMap<String, BTreeSet<String>>>,
    /// What holds the parent's and the rack's id, as in "column `parent`".
    pub sources: [String; 2],
}

impl Inventory {
    /// The question with no history and no grace period. The order of the entries does not show in it.
    pub fn question(&self, shape: Shape) -> LayoutInput {
        let mut grouped = BTreeMap::<_, [Vec<&str>; 2]>::new();
        for Entry { names, parent, base, position, ready, .. } in &self.entries {
            let lists = grouped.entry((parent, base, position)).or_default();
            lists[usize::from(*ready)].extend(names.iter().map(String::as_str));
        }
        let groups = grouped.into_iter().map(|((parent, base, position), lists)| {
            let [not_ready, ready] = lists.map(|mut names| {
                names.sort_unstable();
                names.join(" ")
            });
            Group { parent: parent.clone(), base: base.clone(), position: position.clone(), ready, not_ready }
        });
        let alias = |(node, names): (&String, &BTreeSet<String>)| Alias {
            node: node.clone(),
            slurm_names: Vec::from_iter(names.iter().map(String::as_str)).join(" "),
        };
        let [parent_source, base_source] = self.sources.clone();
        LayoutInput {
            shape,
            history: History::Unrecorded,
            groups: groups.collect(),
            aliases: self.slurm_names.as_ref().map(|names| names.iter().map(alias).collect()),
            parent_source,
            base_source,
            now: 0,
            grace: 0,
        }
    }
}
