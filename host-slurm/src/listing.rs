//! Finding Slurm's nodes among a command's files.

use std::collections::BTreeMap;

use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Document, Input};
use berth_topology::features::is_node_listing;
use serde::de::IgnoredAny;

use crate::nodes::{self, Node, NodeList};

/// Every node that the files list as `scontrol show nodes` does, by name. None if no file is such a list.
pub fn read(input: &Input) -> Result<Option<BTreeMap<String, Node>>, Problem> {
    let mut listings = Vec::new();
    for source in input.texts.iter().filter(|source| is_node_listing(&source.text)) {
        listings.push(nodes::parse_text(&source.text).map_err(|error| {
            let help = "give the whole output of `scontrol show nodes`, or of `scontrol --json show nodes`";
            Problem::at(Finding::error("missing-field", error.to_string()).with_help(help), source, error.bytes)
        })?);
    }
    for document in input.documents.iter().filter(|document| is_json_listing(document)) {
        listings.push(document.parse::<NodeList>()?.nodes);
    }
    if listings.is_empty() {
        return Ok(None);
    }
    let mut by_name = BTreeMap::new();
    for node in listings.into_iter().flatten() {
        if let Some(other) = by_name.insert(node.name.clone(), node.clone())
            && (other.available, other.active) != (node.available, node.active)
        {
            let message = format!("Slurm's node `{}` is listed twice, with different features", node.name);
            return Err(Finding::error("duplicate-object", message).with_help("leave out the older listing").into());
        }
    }
    Ok(Some(by_name))
}

pub(crate) fn is_json_listing(document: &Document) -> bool {
    document.subject.kind.is_empty()
        && document.parse::<BTreeMap<String, IgnoredAny>>().is_ok_and(|fields| fields.contains_key("nodes"))
}
