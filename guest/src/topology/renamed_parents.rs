//! Warns of a new parent that may be an old one under another id, since it takes new lines for good.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Domain;
use super::graph::{Graph, Vertex};
use super::positions::Positions;
use super::report::Report;
use crate::types::Finding;

/// `known` has the parents' ids from before this layout.
pub(super) fn warn(
    graph: &Graph,
    positions: &Positions,
    domains: &[Domain],
    known: &HashSet<String>,
    report: &mut Report,
) {
    let parents = graph.parents();
    let present: HashSet<_> = parents.iter().map(|&parent| graph.name(parent)).collect();
    let mut spellings: HashMap<_, _> =
        domains.iter().filter_map(|it| known.get(it.id.as_ref()?)).map(|id| (id.to_lowercase(), id.as_str())).collect();
    for parent in parents.into_iter().filter(|&parent| !known.contains(graph.name(parent))) {
        let id = graph.name(parent);
        let nodes = || graph.racks(parent).into_iter().flat_map(|rack| graph.nodes_of(rack));
        let alike = *spellings.entry(id.to_lowercase()).or_insert(id);
        let former = (!known.is_empty()).then(|| former_parent(nodes(), positions, domains)).flatten();
        let warning = if let Some(old) = former.filter(|old| !present.contains(old)) {
            let help = format!(
                "if it was renamed, `berth ledger release {id}` and `berth ledger replace {old} {id}` give it its old place"
            );
            Finding::warning("parent-renamed", format!("the new parent `{id}` has most of the nodes of `{old}`"))
                .with_help(help)
        } else if alike != id {
            Finding::warning("ids-alike", format!("`{id}` and `{alike}` count as two parents"))
                .with_help("if they are one, spell them alike")
        } else {
            continue;
        };
        report.add(warning, nodes().map(|node| graph.name(node)));
    }
}

/// The parent that has lost most of its nodes to `nodes`.
fn former_parent<'a>(
    nodes: impl Iterator<Item = Vertex>,
    positions: &Positions,
    domains: &'a [Domain],
) -> Option<&'a str> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (domain, _) in nodes.filter_map(|node| positions.of(node)) {
        *counts.entry(domain).or_default() += 1;
    }
    let size = |domain: &Domain| domain.racks().flat_map(|(_, rack)| rack.nodes()).count();
    let (domain, _) = counts.into_iter().find(|&(domain, count)| 2 * count > size(&domains[domain]))?;
    domains[domain].id.as_deref()
}
