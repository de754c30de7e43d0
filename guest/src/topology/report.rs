//! The findings of a layout. Nodes left out for one reason share one finding, however many they are.

use std::collections::BTreeMap;

use super::names::natural;
use super::{LayoutInput, LeftOut};
use crate::types::{Finding, Subject};
use crate::words;

/// How many nodes one message names.
const NAMED: usize = 8;

/// Why a node is in none of Slurm's blocks, where its rack is not to blame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    NoParent,
    EmptyParent,
    NoBase,
    EmptyBase,
    UnsafeName,
    NoSlurmName,
    SharedSlurmName,
}

pub(super) struct Report<'a> {
    input: &'a LayoutInput,
    by_reason: BTreeMap<Reason, Vec<String>>,
    by_code: BTreeMap<String, Vec<String>>,
    findings: Vec<Finding>,
}

impl<'a> Report<'a> {
    pub fn new(input: &'a LayoutInput) -> Self {
        Self { input, by_reason: BTreeMap::new(), by_code: BTreeMap::new(), findings: Vec::new() }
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
        self.by_reason.entry(reason).or_default().push(node.into());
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
        let LayoutInput { parent_source: parent, base_source: base, .. } = self.input;
        let (code, cause, help) = match reason {
            Reason::NoParent => ("missing-parent", format!("no {parent}"), GIVE_IDS),
            Reason::EmptyParent => ("empty-parent", format!("no id in the {parent}"), FILL_IDS),
            Reason::NoBase => ("missing-base", format!("no {base}"), GIVE_IDS),
            Reason::EmptyBase => ("empty-base", format!("no id in the {base}"), FILL_IDS),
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
