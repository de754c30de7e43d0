//! The findings of a layout. Nodes left out for one reason share one finding, however many they are.

use std::collections::{BTreeMap, HashSet};

use super::names::natural;
use super::{LayoutInput, LeftOut};
use crate::types::{Finding, Subject};
use crate::words;

/// How many nodes one message names.
const NAMED: usize = 8;
const DISPUTED: &str = "sources-disagree";

/// Why a node is in none of Slurm's blocks, where its rack is not to blame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    NoParent,
    EmptyParent,
    NoBase,
    EmptyBase,
    /// With the index of the level.
    NoLevel(usize),
    UnsafeName,
    NoSlurmName,
    SharedSlurmName,
}

pub(super) struct Report {
    /// Where the parents', the racks' and each level's ids come from.
    sources: Vec<String>,
    disputed: HashSet<String>,
    by_reason: BTreeMap<Reason, Vec<String>>,
    by_code: BTreeMap<String, Vec<String>>,
    findings: Vec<Finding>,
}

impl Report {
    pub fn new(input: &LayoutInput) -> Self {
        let levels = input.shape.levels.iter().map(|level| &level.source);
        let sources = [&input.parent_source, &input.base_source].into_iter().chain(levels).cloned().collect();
        let (disputed, by_reason, by_code, findings) = Default::default();
        Self { sources, disputed, by_reason, by_code, findings }
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings);
    }

    /// Adds a finding at the place of the first of some nodes.
    pub fn add<'n>(&mut self, finding: Finding, nodes: impl IntoIterator<Item = &'n str>) {
        let first = nodes.into_iter().min_by(|left, right| natural(left, right));
        self.findings.push(finding.about(first.map_or(Subject::new("", ""), |node| Subject::new("Node", node))));
    }

    pub fn leave_out(&mut self, reason: Reason, node: &str) {
        if self.disputed.contains(node) {
            self.by_code.entry(DISPUTED.into()).or_default().push(node.into());
        } else {
            self.by_reason.entry(reason).or_default().push(node.into());
        }
    }

    /// Reports nodes on whose rack two sources disagree.
    pub fn dispute(&mut self, nodes: &[&str], first: &str, second: &str) {
        let nodes = in_order(nodes.to_vec());
        if !nodes.is_empty() {
            let message = format!("{first} and {second} disagree about the rack of {}", words::names(&nodes, NAMED));
            let help = "until they agree, such a node stays in the block that it has, or gets none";
            self.add(Finding::error(DISPUTED, message).with_help(help), nodes.iter().copied());
            self.disputed.extend(nodes.into_iter().map(String::from));
        }
    }

    pub fn is_disputed(&self, node: &str) -> bool {
        self.disputed.contains(node)
    }

    /// Adds a finding that keeps `nodes` out of the blocks.
    pub fn leave_out_for(&mut self, finding: Finding, nodes: &[&str]) {
        self.by_code.entry(finding.code.clone()).or_default().extend(nodes.iter().map(|&node| node.into()));
        self.add(finding, nodes.iter().copied());
    }

    /// The findings, errors first, and who is left out.
    pub fn finish(mut self) -> (Vec<Finding>, Vec<LeftOut>) {
        for (reason, nodes) in std::mem::take(&mut self.by_reason) {
            let nodes = in_order(nodes.iter().map(String::as_str).collect());
            self.leave_out_for(self.explain(reason, &nodes), &nodes);
        }
        self.findings.sort_by_key(|finding| finding.severity as u8);
        let left_out = self.by_code.into_iter().map(|(code, nodes)| LeftOut {
            code,
            nodes: in_order(nodes.iter().map(String::as_str).collect()).join(" "),
        });
        (self.findings, left_out.collect())
    }

    fn explain(&self, reason: Reason, nodes: &[&str]) -> Finding {
        const GIVE_IDS: &str = "Slurm still runs jobs on a node in no block, so give it both ids or drain it";
        const FILL_IDS: &str = "Slurm still runs jobs on a node in no block, so give it both ids or drain it; \
                                a spreadsheet saves merged cells as empty, so fill those down";
        let (parent, base) = (&self.sources[0], &self.sources[1]);
        let (code, cause, help) = match reason {
            Reason::NoParent => ("missing-parent", format!("no {parent}"), GIVE_IDS),
            Reason::EmptyParent => ("empty-parent", format!("no id in the {parent}"), FILL_IDS),
            Reason::NoBase => ("missing-base", format!("no {base}"), GIVE_IDS),
            Reason::EmptyBase => ("empty-base", format!("no id in the {base}"), FILL_IDS),
            Reason::NoLevel(level) => ("missing-level", format!("no id in `{}`", self.sources[level + 2]), FILL_IDS),
            Reason::UnsafeName => (
                "unsafe-name",
                "a name that Slurm would misread".into(),
                "use letters, digits, `_`, `.` and `-`, and not `ALL`",
            ),
            Reason::NoSlurmName => (
                "no-slurm-name",
                "no Slurm name, which comes from a pod labelled `app.kubernetes.io/name=slurmd`".into(),
                "the node has its labels, and joins its Slurm block when a NodeSet pod is scheduled on it",
            ),
            Reason::SharedSlurmName => {
                ("shared-slurm-name", "the Slurm name of another node".into(), "give each pod a hostname of its own")
            }
        };
        let count = words::counted(nodes.len() as u64, "node");
        Finding::error(code, format!("left out {count} with {cause}: {}", words::names(nodes, NAMED))).with_help(help)
    }
}

fn in_order(mut nodes: Vec<&str>) -> Vec<&str> {
    nodes.sort_unstable_by(|left, right| natural(left, right));
    nodes.dedup();
    nodes
}
