//! `berth explain -o json`.

use std::collections::BTreeMap;

use berth_checks::allocation::verdict_name;
use berth_engine::Explained;
use berth_engine::allocation::{self, Choice, Detail, Reason};
use berth_input::or_default_namespace;
use serde::Serialize;
use serde_json::Value;

use super::Judged;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    kubernetes_version: &'a str,
    pods: Vec<Object<'a>>,
    claims: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Claim(Box<Object<'a>>),
    Deployment(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Object<'a> {
    name: &'a str,
    namespace: &'a str,
    kind: &'a str,
    verdict: &'static str,
    #[serde(flatten)]
    state: State<'a>,
    fits: Vec<Fit<'a>>,
    misses: Vec<Miss<'a>>,
    make_room: Vec<Removal<'a>>,
    findings: Value,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum State<'a> {
    Pod { already_bound: bool, scheduler_message: Option<&'a str> },
    Claim { already_allocated: bool },
}

#[derive(Serialize)]
struct Fit<'a> {
    nodes: Vec<&'a str>,
    chosen: BTreeMap<String, Chosen<'a>>,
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
    holders: Vec<Holder<'a>>,
}

#[derive(Serialize)]
struct Removal<'a> {
    node: &'a str,
    remove: Vec<Holder<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Holder<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    being_deleted: bool,
}

impl<'a> Report<'a> {
    pub(super) fn new(judged: &[Judged<'a>], answer: &'a Explained, deployments: &'a [Value]) -> Self {
        let objects =
            |are_pods| judged.iter().filter(move |it| it.is_pod() == are_pods).map(|it| Object::new(it, &answer.nodes));
        let claims =
            objects(false).map(|claim| Entry::Claim(claim.into())).chain(deployments.iter().map(Entry::Deployment));
        Self { kubernetes_version: &answer.release, pods: objects(true).collect(), claims: claims.collect() }
    }
}

impl<'a> Object<'a> {
    fn new(judged @ &Judged { subject, explanation }: &Judged<'a>, nodes: &'a [String]) -> Self {
        let names = |positions: &[u32]| positions.iter().map(|&node| nodes[node as usize].as_str()).collect();
        let chosen = |Choice { claim, request, subrequest, count }: &'a Choice| {
            let name = if claim.is_empty() { request.clone() } else { format!("{claim}/{request}") };
            (name, Chosen { subrequest: subrequest.as_deref(), count: *count })
        };
        let fits = explanation
            .fits
            .iter()
            .map(|it| Fit { nodes: names(&it.nodes), chosen: it.choices.iter().map(chosen).collect() });
        let misses = explanation.misses.iter();
        let misses = misses.map(|it| Miss {
            nodes: names(&it.nodes),
            reason: one_line(&it.reasons),
            holders: holders(&it.holders),
        });
        let removals = explanation
            .removals
            .iter()
            .map(|it| Removal { node: &nodes[it.node as usize], remove: holders(&it.holders) });
        Self {
            name: &subject.name,
            namespace: or_default_namespace(&subject.namespace),
            kind: &subject.kind,
            verdict: verdict_name(explanation.verdict),
            state: match judged.is_pod() {
                true => State::Pod {
                    already_bound: explanation.settled,
                    scheduler_message: explanation.scheduler_message.as_deref(),
                },
                false => State::Claim { already_allocated: explanation.settled },
            },
            fits: fits.collect(),
            misses: misses.collect(),
            make_room: removals.collect(),
            findings: crate::json::findings(&explanation.findings),
        }
    }
}

fn holders(holders: &[allocation::Holder]) -> Vec<Holder<'_>> {
    let each = holders.iter().map(|allocation::Holder { subject, being_deleted }| Holder {
        kind: &subject.kind,
        namespace: or_default_namespace(&subject.namespace),
        name: &subject.name,
        being_deleted: *being_deleted,
    });
    each.collect()
}

fn one_line(reasons: &[Reason]) -> String {
    let reason = |Reason { summary, details }: &Reason| {
        details.iter().fold(summary.clone(), |line, Detail { clause, message, help }| {
            let separator = if message.is_empty() { "" } else { "; " };
            let clause = clause.as_ref().map(|clause| format!(", in `{clause}`")).unwrap_or_default();
            format!(
                "{line}{separator}{message}{clause}{}",
                help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default()
            )
        })
    };
    reasons.iter().map(reason).collect::<Vec<_>>().join("; ")
}
