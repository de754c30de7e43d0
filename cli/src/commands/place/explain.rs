//! The ModelDeployments of `berth explain`, where pools stand in for nodes.

use std::collections::BTreeMap;

use berth_checks::allocation::verdict_name;
use berth_checks::placement::{pool_name, reason};
use berth_engine::allocation::Verdict;
use berth_engine::placement::{self, Deployment, Served};
use berth_engine::types::Finding;
use berth_input::Document;
use serde_json::{Value, json};

use super::{Fleet, Placed, is_complete, is_error, text};
use crate::commands::explain::Gathered;
use crate::commands::release::Release;
use crate::context::{Context, Outcome};

pub struct Explained {
    pub text: String,
    /// Entries of `claims`.
    pub json: Vec<Value>,
    pub outcome: Outcome,
}

/// Places every deployment that was gathered, since they compete for room, and explains the `chosen` ones.
pub fn explain(
    gathered: &Gathered,
    release: &Release,
    chosen: &[&Document],
    context: &Context,
) -> anyhow::Result<Explained> {
    if chosen.is_empty() {
        return Ok(Explained { text: String::new(), json: Vec::new(), outcome: Outcome::Yes });
    }
    let fleet = Fleet::new(gathered, release, None, context)?;
    let (declared, _) = fleet.declare(fleet.dump()?.as_ref(), None)?;
    let placed = Placed::decide(declared, context)?;
    context.report(placed.findings.iter().cloned());
    let invalid = placed.invalid();
    let answers: BTreeMap<_, _> = placed.each().map(|it| ((it.0.namespace.as_str(), it.0.name.as_str()), it)).collect();
    let (mut shown, mut json, mut all_fit) = (Vec::new(), Vec::new(), true);
    for document @ Document { subject, .. } in chosen {
        let key = (document.namespace(), subject.name.as_str());
        let answer = answers.get(&key).copied();
        let valid = answer.filter(|_| !invalid.contains(&key));
        all_fit &= valid.is_some_and(is_complete);
        shown.extend(answer);
        json.push(entry(&placed, document, valid));
    }
    // An expression that the API server would refuse is a verdict here, as it is for a claim.
    let is_expression = |it: &Finding| it.path.contains(".selectors[") && it.path.ends_with(".cel");
    let is_bad = placed.findings.iter().any(|it| is_error(it) && !is_expression(it));
    let outcome = if is_bad { Outcome::BadInput } else { Outcome::yes_if(all_fit) };
    Ok(Explained { text: text::render(&placed, shown.into_iter(), true), json, outcome })
}

fn entry(placed: &Placed, document: &Document, answer: Option<(&Deployment, &placement::Outcome)>) -> Value {
    let names = |pools: &[u32]| pools.iter().map(|&pool| pool_name(&placed.declared.input, pool)).collect::<Vec<_>>();
    let (mut fits, mut misses) = (Vec::new(), Vec::new());
    if let Some((deployment, outcome)) = answer {
        let chosen = |Served { request, subrequest, count, .. }: &Served| {
            (request.clone(), json!({ "subrequest": subrequest, "count": count }))
        };
        fits.extend(outcome.claims.iter().filter(|_| !outcome.replicas.is_empty()).map(|claim| {
            json!({ "nodes": names(&claim.pools), "chosen": Value::from_iter(claim.served.iter().map(chosen)) })
        }));
        misses.extend(
            outcome.misses.iter().map(|it| json!({ "nodes": names(&it.pools), "reason": reason(deployment, it) })),
        );
    }
    let verdict = match answer {
        None => Verdict::Rejected,
        Some(answer) if is_complete(answer) => Verdict::Allocated,
        Some((_, outcome)) if outcome.misses.iter().any(|miss| miss.code == "out-of-budget") => Verdict::OutOfBudget,
        Some(_) => Verdict::Unallocatable,
    };
    json!({
        "name": document.subject.name,
        "namespace": document.namespace(),
        "kind": document.subject.kind,
        "verdict": verdict_name(verdict),
        "alreadyAllocated": false,
        "fits": fits,
        "misses": misses,
        "findings": crate::json::findings(placed.findings.iter().filter(|it| document.is(&it.subject))),
    })
}
