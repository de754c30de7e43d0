//! What stands between Slurm and the wanted topologies.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use berth_layout::live_nodes::{self, Departure};
use berth_topology::{Author, Line, Output, Topology};

use super::effective::effective;
use crate::client::Slurm;
use crate::daemon::pass::PassContext;
use crate::daemon::report::Loading;

pub(super) struct Gap {
    pub parts: Vec<Part>,
    /// What the file should hold, if that differs.
    pub text: Option<String>,
    is_shown: bool,
}

/// One of Berth's topologies.
pub(super) struct Part {
    /// The file as it is.
    pub output: Output,
    pub wanted: Topology,
    pub effective: Option<Topology>,
}

impl Gap {
    pub async fn measure(wanted: Vec<(Output, Topology)>, pass: &mut PassContext<'_>) -> Result<Self> {
        let (mut parts, mut text) = (Vec::new(), None::<String>);
        for (output, wanted) in wanted {
            let so_far = text.clone().map(|text| output.holding(Some(text)));
            text = so_far.as_ref().unwrap_or(&output).text_for(&wanted)?.or(text);
            let effective = match effective(output.dialect.slurm_name(), &wanted, &output, pass).await {
                // `scontrol` reads the file too, so a broken one must not prevent its own repair.
                Err(_) if output.is_damaged() || !output.exists => None,
                effective => effective?,
            };
            parts.push(Part { output, wanted, effective });
        }
        Ok(Self { parts, text, is_shown: matches!(pass.cluster.slurm, Slurm::Scontrol(_)) })
    }

    /// Whether Slurm lacks a line, a size or a whole topology, which only a reconfigure gives it.
    pub fn lacks_lines(&self) -> bool {
        self.parts.iter().any(|part| part.effective.as_ref().is_none_or(|it| !it.has_the_lines_of(&part.wanted)))
    }

    /// Slurm's nodes that are on another line than the wanted one, or on several.
    pub fn misplaced(&self, pass: &PassContext) -> BTreeSet<String> {
        let mut nodes = BTreeSet::new();
        for Part { wanted, effective, .. } in &self.parts {
            let Some(effective) = effective else { continue };
            for (has, other) in [(effective, wanted), (wanted, effective)] {
                nodes.extend(live_nodes::departures(has, other).into_iter().map(|Departure { node, .. }| node));
            }
        }
        nodes.retain(|node| pass.cluster.nodes.contains_key(node));
        nodes
    }

    pub fn loading(&self, pass: &PassContext) -> Loading {
        match self.is_shown {
            _ if self.lacks_lines() || !self.misplaced(pass).is_empty() => Loading::No,
            true => Loading::Yes,
            false => Loading::Unknown,
        }
    }

    /// What can be written while a reconfigure is held: the file's own lines, with the wanted members. None if the file
    /// is not Berth's, or a line would mix nodes that stay for want of their own with newcomers.
    pub fn interim(&self) -> Option<Vec<(Output, Topology)>> {
        let parts = self.parts.iter().filter(|part| part.output.author() != Author::Nobody).map(
            |Part { output, wanted, .. }| {
                let written = output.topology().ok()??;
                if written == wanted {
                    return Some((output.clone(), wanted.clone()));
                }
                let (homes, names) =
                    (wanted.homes(), BTreeSet::from_iter(written.blocks.iter().map(|line| &*line.name)));
                let by_name: HashMap<_, _> = wanted.blocks.iter().map(|line| (&line.name, line)).collect();
                let line = |line: &Line| {
                    let waiting = line
                        .nodes
                        .iter()
                        .filter(|node| homes.get(node.as_str()).is_some_and(|home| !names.contains(home)));
                    let (waiting, members) =
                        (Vec::from_iter(waiting), by_name.get(&line.name).map_or(&[][..], |it| &it.nodes));
                    let is_mixed = !waiting.is_empty() && members.iter().any(|node| !line.has(node));
                    (!is_mixed).then(|| Line::new(&line.name, members.iter().chain(waiting)))
                };
                let blocks = written
                    .blocks
                    .iter()
                    .map(line)
                    .collect::<Option<_>>()
                    .filter(|_| output.author() == Author::Berth)?;
                Some((output.clone(), Topology { blocks, ..written.clone() }))
            },
        );
        parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty())
    }
}
