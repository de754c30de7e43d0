//! `berth capacity -o json`.

use berth_engine::capacity::NodeUse;
use berth_engine::types::{Finding, Subject};
use serde_json::{Value, json};

use super::Capacity;
use super::tally::{Tally, group, unit};

pub(super) fn report(Capacity { report, more, .. }: &Capacity, findings: &[Finding]) -> Value {
    let entry = |(name, nodes): &(&str, Vec<&NodeUse>)| {
        let mut entry = json!(Tally::of(nodes.iter().copied()));
        entry["name"] = json!(name);
        entry
    };
    let level = |level: &'static str| {
        group(&report.nodes, move |node| unit(node, level)).into_iter().filter(|it| !it.0.is_empty())
    };
    let blocks = level("block").map(|block| {
        let mut entry = entry(&block);
        entry["domain"] = json!(unit(block.1[0], "domain"));
        entry
    });
    let largest = report
        .largest
        .iter()
        .map(|it| json!({ "pool": it.pool, "level": it.unit.level, "name": it.unit.name, "nodes": it.nodes }));
    let more = more
        .iter()
        .map(|(subject, more)| json!({ "name": subject.name, "namespace": subject.namespace, "more": more }));
    let displaced = report.displaced.iter().map(|it| {
        let Subject { kind, namespace, name } = &it.subject;
        json!({ "kind": kind, "namespace": namespace, "name": name, "count": it.count, "fits": it.fits })
    });
    json!({
        "pools": Value::from_iter(group(&report.nodes, |node| &node.pool).iter().map(entry)),
        "domains": Value::from_iter(level("domain").map(|domain| entry(&domain))),
        "blocks": Value::from_iter(blocks),
        "largest": Value::from_iter(largest),
        "deployments": Value::from_iter(more),
        "displaced": Value::from_iter(displaced),
        "findings": crate::json::findings(findings),
    })
}
