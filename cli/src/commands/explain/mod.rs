//! `berth explain`: why each pod and claim fits or not.

mod choice;
mod json;
mod objects;
mod text;

use std::collections::BTreeSet;

use berth_engine::allocation::{Explanation, Verdict};
use berth_engine::types::{Finding, Severity, Subject};
use berth_engine::{Explain, Explained};
use berth_input::report::Problem;

pub use self::choice::is_waiting;
use self::choice::{Choice, Names, key};
pub use self::objects::{Gathered, Objects};
pub use self::text::{some_of, write_detail};
use super::release::Release;
use super::{Format, place};
use crate::context::{Context, Outcome};

/// With more open questions than these, the text gives only the nearest misses of each.
const MOST_IN_FULL: usize = 4;
const POD_KINDS: [&str; 3] = ["pod", "pods", "po"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    release: Release,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// One pod, claim or template with its explanation.
#[derive(Clone, Copy)]
struct Judged<'a> {
    subject: &'a Subject,
    explanation: &'a Explanation,
}

impl Judged<'_> {
    fn is_pod(&self) -> bool {
        self.subject.kind == "Pod"
    }

    /// Whether Kubernetes has decided on it, and all is well.
    fn is_done(&self) -> bool {
        self.explanation.settled && self.explanation.verdict == Verdict::Allocated
    }
}

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<Outcome> {
    args.take_pods_from_files()?;
    let gathered = args.objects.read(context)?;
    let objects = gathered.objects(context)?;
    let Choice { targets, deployments } =
        args.names.choose(&gathered, &objects, context.cluster.namespace.as_deref())?;
    let placed = place::explain(&gathered, &args.release, &deployments, context)?;
    let question = Explain { kubernetes: args.release.kubernetes(&gathered.server_version), objects, targets };
    let answer = match question.targets.is_empty() && !deployments.is_empty() {
        true => Explained { nodes: Vec::new(), release: String::new(), findings: Vec::new(), explanations: Vec::new() },
        false => context.decide(&question)?,
    };
    let subjects = question.targets.iter().map(|&target| &question.objects.items[target as usize].subject);
    let judged: Vec<_> =
        subjects.zip(&answer.explanations).map(|(subject, explanation)| Judged { subject, explanation }).collect();

    // What is said of a pod covers its claims, unless they were asked for.
    let used: BTreeSet<_> = judged.iter().flat_map(|it| &it.explanation.uses).map(key).collect();
    let shown = judged.iter().copied().filter(|it| !args.names.is_empty() || !used.contains(&key(it.subject)));
    // A cluster's template that fits is no news, and beside a stuck pod it would read as a success.
    let is_whole_cluster = args.names.is_empty() && args.objects.files.is_empty();
    let is_news =
        |it: &Judged| it.subject.kind != "ResourceClaimTemplate" || it.explanation.verdict != Verdict::Allocated;
    let shown: Vec<_> = shown.filter(|it| !is_whole_cluster || is_news(it)).collect();
    let is_brief = args.names.is_empty() && shown.iter().filter(|it| !it.is_done()).count() > MOST_IN_FULL;
    let findings = findings(&answer, &shown, is_brief && matches!(args.output, Format::Text));
    context.report_placed(findings, |finding| gathered.all.locate(finding));
    match args.output {
        Format::Text => {
            let mut parts = vec![text::render(&shown, &answer.nodes, is_brief), placed.text];
            parts.retain(|part| !part.is_empty());
            let sees_pods = !gathered.unlisted.iter().any(|kind| kind == "Pod");
            if parts.is_empty() || is_whole_cluster && sees_pods && !shown.iter().any(Judged::is_pod) {
                parts.push("no pod is waiting for a node\n".into());
            }
            context.print(&parts.join("\n"))?;
        }
        Format::Json => context.print_json(&json::Report::new(&judged, &answer, &placed.json))?,
    }
    let outcome = |it: &Judged| match it.explanation {
        Explanation { malformed: true, .. } => Outcome::BadInput,
        Explanation { verdict, .. } => Outcome::yes_if(*verdict == Verdict::Allocated),
    };
    let outcome = judged.iter().map(outcome).fold(placed.outcome, Outcome::max);
    // Freeing a large cluster piece by piece takes longer than deciding on it.
    std::mem::forget((question, gathered));
    Ok(outcome)
}

impl Args {
    /// `pod/NAME` and `pod NAME` are pods, as they are to `kubectl`, unless there is such a file.
    fn take_pods_from_files(&mut self) -> Result<(), Problem> {
        let mut follows_kind = false;
        for path in std::mem::take(&mut self.objects.files) {
            let word = path.to_str().filter(|word| *word != "-" && !path.exists()).unwrap_or_default();
            match word.split_once('/') {
                Some((kind, name)) if POD_KINDS.contains(&kind) => self.names.pods.push(name.into()),
                None if follows_kind && !word.is_empty() => self.names.pods.push(word.into()),
                None if POD_KINDS.contains(&word) => follows_kind = true,
                None if self.objects.live && !word.is_empty() && path.extension().is_none() => {
                    let error = Finding::error("unreadable-file", format!("there is no file `{word}`"));
                    return Err(error.with_help(format!("for a pod of that name, write `pod/{word}`")).into());
                }
                _ => self.objects.files.push(path),
            }
        }
        Ok(())
    }
}

/// Each finding once. Brief text leaves out the notes, and what it says itself.
fn findings(answer: &Explained, shown: &[Judged], is_brief: bool) -> Vec<Finding> {
    let own = shown.iter().flat_map(|Judged { explanation, .. }| {
        let is_told = |finding: &Finding| {
            finding.severity == Severity::Note
                || explanation.verdict == Verdict::Undetermined && finding.code == "undetermined"
                || explanation.misses.iter().flat_map(|miss| &miss.reasons).any(|it| it.summary == finding.message)
        };
        explanation.findings.iter().filter(move |finding| !(is_brief && is_told(finding)))
    });
    let mut seen = BTreeSet::new();
    let all = answer.findings.iter().chain(own);
    all.filter(|it| seen.insert((&it.code, key(&it.subject), &it.path, &it.message))).cloned().collect()
}
