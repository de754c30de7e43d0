//! The inventory among a command's files.

use std::collections::BTreeMap;

use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Input, Text};
use berth_layout::Stored;
use berth_topology::{Hardware, Inventory, Selection, Sheets};
use serde::Deserialize;

use super::{NodeFacts, Purpose, Sources, is_ready};
use crate::slinky::{FEATURES_ANNOTATION, WorkerPod};

impl Sources {
    /// Sheets or Nodes, joined with what the hardware says. It may be empty.
    pub fn read(
        &self,
        input: &Input,
        stored: Option<&Stored>,
        purpose: Purpose,
    ) -> Result<(Inventory, Sheets), Problem> {
        let levels = self.levels(stored);
        let selection = Selection {
            columns: &self.columns,
            filters: &self.filters,
            levels: &Vec::from_iter(levels.iter().map(|level| level.source.as_str())),
            sheets: &self.sheets,
            needs_racks: purpose != Purpose::Features,
            with_labels: purpose != Purpose::Layout,
        };
        let sheets = Sheets::read(&input.texts, selection)?;
        let (rows, nodes) = (sheets.inventory()?, self.read_nodes(input, stored, purpose)?);
        let mut inventory = match (rows.entries.is_empty(), nodes.entries.is_empty()) {
            (false, false) => {
                return Err(Finding::error("", "there are two inventories; give either the CSV or the Nodes").into());
            }
            (_, true) => Inventory { findings: Sheets::doubts(&rows), levels, ..rows },
            (true, false) => nodes,
        };
        let hardware = Hardware::read(&input.texts)?;
        if !hardware.is_empty() {
            inventory.findings.retain(|finding| finding.code != "no-rack-label");
        }
        // Rows that `--where` has left out do not come back as the hardware's hosts.
        if !inventory.entries.is_empty() || self.filters.is_empty() {
            hardware.join(&mut inventory);
        }
        Ok((inventory, sheets))
    }

    /// The Nodes, with the names of Slinky's pods if there are any.
    fn read_nodes(&self, input: &Input, stored: Option<&Stored>, purpose: Purpose) -> Result<Inventory, Problem> {
        let pods = input.of_kind("", "Pod")?.into_iter().map(|pod| pod.parse());
        let pods = pods.collect::<Result<Vec<WorkerPod>, _>>()?;
        let workers: Vec<_> = pods.iter().filter_map(WorkerPod::worker).collect();
        let mut nodes = Vec::new();
        for document in input.of_kind("", "Node")? {
            let name = &document.subject.name;
            if name.contains(char::is_whitespace) {
                let finding = Finding::error("unsafe-name", format!("`{name}` cannot be the name of a Node"));
                return Err(document.problem(finding.at("metadata.name")));
            }
            nodes.push(document.parse::<WrittenNode>()?.facts(name));
        }
        let has_pods = pods.iter().any(WorkerPod::is_from_nodeset);
        self.of_nodes(&nodes, has_pods.then_some(&Vec::from_iter(&workers)), stored, purpose)
    }
}

/// A Node in a file, where a label such as `007` may be unquoted.
#[derive(Deserialize)]
struct WrittenNode {
    metadata: Metadata,
    status: Option<WrittenStatus>,
}

#[derive(Deserialize)]
struct Metadata {
    labels: Option<BTreeMap<String, Text>>,
    annotations: Option<BTreeMap<String, Text>>,
}

#[derive(Deserialize)]
struct WrittenStatus {
    conditions: Option<Vec<Condition>>,
}

impl WrittenStatus {
    fn is_ready(&self) -> bool {
        is_ready(self.conditions.iter().flatten().map(|condition| (&*condition.r#type, &*condition.status)))
    }
}

#[derive(Deserialize)]
struct Condition {
    r#type: Text,
    status: Text,
}

impl WrittenNode {
    fn facts(self, name: &str) -> NodeFacts {
        let Metadata { labels, annotations } = self.metadata;
        NodeFacts {
            name: name.into(),
            labels: labels.into_iter().flatten().map(|(key, value)| (key, value.0)).collect(),
            ready: self.status.is_none_or(|status| status.is_ready()),
            features: annotations.and_then(|mut all| all.remove(FEATURES_ANNOTATION)).unwrap_or_default().0,
        }
    }
}
