//! What a pass found and did, in words.

use std::sync::Arc;

use berth_engine::features::FeatureUpdate;
use berth_engine::types::{Finding, Severity};
use berth_input::Source;
use berth_input::report::{one_line, printable};
use berth_layout::{Hold, HoldKind};
use berth_topology::{hostlist, some_nodes};

use crate::commands::shell_command;

/// One pass. In a dry run, the writes are those that would have been made.
#[derive(Default)]
pub struct Report {
    /// Why the current input has no answer. The last one that had, if any, was applied in its place.
    pub undecided: Option<anyhow::Error>,
    /// What went wrong in applying it.
    pub failures: Vec<anyhow::Error>,
    pub findings: Vec<Finding>,
    /// The topology file before, and its text after.
    pub edit: Option<(Arc<Source>, String)>,
    /// The nodes that the edit adds to a block or takes from one, a line for each block.
    pub(super) member_changes: Vec<String>,
    /// The nodes that were moved in the running Slurm.
    pub(super) moved: Vec<String>,
    /// The nodes that got back what a reconfigure took.
    pub(super) restored: Vec<String>,
    /// The `scontrol` commands that stand for the topology's writes.
    pub(super) commands: Vec<String>,
    /// The tokens of the changes that are held.
    pub(super) tokens: Vec<String>,
    pub reconfigured: bool,
    pub updates: Vec<FeatureUpdate>,
    /// Whether the file holds the wanted topology. None if that is not known, or the file is someone else's.
    pub written: Option<bool>,
    pub loading: Option<Loading>,
    pub(super) reached_slurm: bool,
    pub(super) features_behind: usize,
    pub(super) nodes_left_out: usize,
}

/// Whether slurmctld holds the wanted topology.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loading {
    Yes,
    No,
    /// It has been given all of it, but slurmrestd cannot show what it made of that.
    Unknown,
}

pub(super) fn is_error(finding: &Finding) -> bool {
    finding.severity == Severity::Error
}

impl Report {
    pub const NOTHING_DIFFERS: &str = "nothing differs\n";

    /// Whether everything that was asked for is done.
    pub fn is_complete(&self) -> bool {
        self.undecided.is_none() && self.failures.is_empty() && !self.findings.iter().any(is_error)
    }

    /// `instead` says what makes the change safe, if anything does.
    pub(super) fn hold(&mut self, Hold { kind, token, message, preview }: Hold, instead: Option<&str>) {
        const MOST_LINES: usize = 200;
        let flag = if kind == HoldKind::Adoption {
            format!("`--adopt` or `--allow {token}`")
        } else {
            format!("`--allow {token}`")
        };
        let help = match (instead, kind) {
            (Some(instead), _) => format!("{instead}; or to go ahead as it is, run with {flag}"),
            (None, HoldKind::LiveNodes) => {
                format!("correct the inventory or drain them; or to go ahead as it is, run with {flag}")
            }
            (None, _) => format!("nothing is changed; to go ahead, run with {flag}"),
        };
        let rest = preview.len().checked_sub(MOST_LINES + 1).map(|rest| format!("and {} more", rest + 1));
        self.findings
            .extend(preview.into_iter().take(MOST_LINES).chain(rest).map(|line| Finding::note("held-change", line)));
        self.findings.push(Finding::error("held", message).with_help(help));
        self.tokens.push(token);
    }

    /// For a dry run: the file's diff, and then the commands that stand for the other writes.
    pub fn preview(&self) -> String {
        let diff = |(old, new): &(Arc<Source>, String)| {
            similar::TextDiff::from_lines(&old.text, new).unified_diff().header(&old.name, &old.name).to_string()
        };
        let diff = self.edit.as_ref().map(diff).unwrap_or_default();
        let lines = diff.lines().map(|line| printable(line).into_owned()).chain(self.commands.iter().cloned());
        let text = String::from_iter(lines.chain(self.updates.iter().map(shell_command)).map(|line| line + "\n"));
        if text.is_empty() && self.is_complete() { Self::NOTHING_DIFFERS.into() } else { text }
    }

    /// What was written, a line each.
    pub fn actions(&self) -> Vec<String> {
        let about = |what: &str, nodes: &[String]| {
            (!nodes.is_empty()).then(|| what.replace("NODES", &hostlist::compress(nodes.iter().map(|it| &**it))))
        };
        let featured = self.updates.iter().map(|update| &*update.node);
        let mut lines =
            Vec::from_iter(self.edit.as_ref().map(|(file, _)| format!("wrote `{}`", printable(&file.name))));
        lines.extend(self.member_changes.iter().map(|change| printable(change).into_owned()));
        lines.extend(about("applied the topology to `NODES` in the running Slurm", &self.moved));
        lines.extend(self.reconfigured.then(|| "asked Slurm to reconfigure".into()));
        lines.extend(about("put back what was set on `NODES` before the reconfigure", &self.restored));
        lines.extend((!self.updates.is_empty()).then(|| format!("set the features of {}", some_nodes(featured))));
        lines
    }

    /// What is written, loaded and held. In a dry run, the updates are still to be made.
    pub fn status(&self, is_dry_run: bool) -> String {
        let behind = if is_dry_run { self.updates.len() } else { self.features_behind };
        let mut lines = vec![format!("slurmctld: {}", if self.reached_slurm { "answers" } else { "does not answer" })];
        lines.extend(self.topology_status());
        lines.extend((behind > 0).then(|| format!("features: those of {behind} nodes differ")));
        lines.extend(
            self.undecided
                .iter()
                .chain(&self.failures)
                .map(|error| printable(&format!("problem: {error:#}")).into_owned()),
        );
        lines.extend(self.findings.iter().filter_map(|finding| match &*finding.code {
            "held" => Some(format!("held: {}", one_line(finding))),
            "held-change" => Some(format!("  {}", one_line(finding))),
            "rack-waiting" | "rack-changing" => Some(format!("waiting: {}", one_line(finding))),
            _ if finding.severity == Severity::Note => None,
            _ => Some(format!("{}: {}", if is_error(finding) { "problem" } else { "warning" }, one_line(finding))),
        }));
        lines.extend(self.tokens.is_empty().then(|| "nothing is held".into()));
        lines.join("\n") + "\n"
    }

    /// Where the topology stands, with written and loaded apart.
    pub fn topology_status(&self) -> Option<String> {
        let written = match self.written {
            Some(true) => "the file is up to date; ",
            Some(false) => "the file is out of date; ",
            None => "",
        };
        let loaded = match self.loading? {
            Loading::Yes => "Slurm has loaded it",
            Loading::No => "not loaded",
            Loading::Unknown => "it is applied, but slurmrestd cannot show what Slurm has loaded",
        };
        Some(format!("topology: {written}{loaded}"))
    }
}
