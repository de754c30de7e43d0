//! `berth explain -o json`.

use std::collections::BTreeMap;

use berth_checks::allocation::verdict_name;
use berth_engine::allocation::{self, Choice, Detail, Node, Reason};
use berth_input::or_default_namespace;
use serde::Serialize;
use serde_json::Value;

use super::Judged;

#[derive(Serialize)]
pub struct Report<'a> {
    claims: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Claim(Claim<'a>),
    Deployment(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Claim<'a> {
    name: &'a str,
    namespace: &'a str,
    kind: &'a str,
    verdict: &'static str,
    already_allocated: bool,
    fits: Vec<Fit<'a>>,
    misses: Vec<Miss<'a>>,
    findings: Value,
}

#[derive(Serialize)]
struct Fit<'a> {
    nodes: Vec<&'a str>,
    chosen: BTreeMap<&'a str, Chosen<'a>>,
}

#[derive(Serialize)]
struct Chosen<'a> {
    subrequest: Option<&'a str>,
    count: u32,
}

#[derive(Serialize)]
struct Miss<'a> {
    nodes: Vec<&'a str>,
    reason: String,
}

impl<'a> Report<'a> {
    pub(super) fn new(judged: &[Judged<'a>], nodes: &'a [Node], deployments: &'a [Value]) -> Self {
        let names = |positions: &[u32]| positions.iter().map(|&node| nodes[node as usize].name.as_str()).collect();
        let chosen = |Choice { request, subrequest, count }: &'a Choice| {
            (request.as_str(), Chosen { subrequest: subrequest.as_deref(), count: *count })
        };
        let fit = |fit: &'a allocation::Fit| Fit {
            nodes: names(&fit.nodes),
            chosen: fit.choices.iter().map(chosen).collect(),
        };
        let miss = |miss: &allocation::Miss| Miss { nodes: names(&miss.nodes), reason: one_line(&miss.reasons) };
        let claims = judged.iter().map(|&Judged { subject, explanation, is_held }| Claim {
            name: &subject.name,
            namespace: or_default_namespace(&subject.namespace),
            kind: &subject.kind,
            verdict: verdict_name(explanation.verdict),
            already_allocated: is_held,
            fits: explanation.fits.iter().map(fit).collect(),
            misses: explanation.misses.iter().map(miss).collect(),
            findings: crate::json::findings(&explanation.findings),
        });
        Self { claims: claims.map(Entry::Claim).chain(deployments.iter().map(Entry::Deployment)).collect() }
    }
}

fn one_line(reasons: &[Reason]) -> String {
    let detail = |Detail { clause, message, help }: &Detail| {
        let clause = clause.as_ref().map(|clause| format!(", in `{clause}`")).unwrap_or_default();
        format!("{message}{clause}{}", help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default())
    };
    let parts =
        reasons.iter().flat_map(|reason| [reason.summary.clone()].into_iter().chain(reason.details.iter().map(detail)));
    parts.collect::<Vec<_>>().join("; ")
}
