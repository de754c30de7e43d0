//! `berth explain`: why each claim fits or not.

mod json;
mod text;

use std::collections::BTreeSet;
use std::path::PathBuf;

use berth_engine::allocation::{Explanation, Node, Verdict};
use berth_engine::types::{Finding, Subject};
use berth_engine::{Explain, Explained};
use berth_host_k8s::dra::{self, Published};
use berth_host_k8s::modelplane;
use berth_input::report::{Problem, nearest};
use berth_input::{Document, Input};

pub use self::text::{some_of, write_detail};
use super::{Format, place};
use crate::context::{Context, Outcome};
use crate::daemon::block_on;

const DUMP_HELP: &str = "use `--live`, or give the output of \
    `kubectl get deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates,nodes -A -o yaml`";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    /// Explain only this claim, as NAME or NAMESPACE/NAME; may be repeated
    #[arg(long = "claim", value_name = "NAME")]
    claims: Vec<String>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Where a command's Kubernetes objects come from.
#[derive(clap::Args)]
pub struct Objects {
    /// Files, folders or `-`, such as the output of `kubectl get deviceclasses,resourceslices,resourceclaims,nodes -A -o yaml`
    #[arg(required_unless_present = "live")]
    files: Vec<PathBuf>,
    /// Also read the current cluster, without changing it; an object in FILES takes the place of its namesake there
    #[arg(long)]
    live: bool,
}

impl Objects {
    /// The objects of the files, and those together with the cluster's.
    pub fn read<'a>(&self, context: &'a Context) -> anyhow::Result<(&'a Input, Input)> {
        let written = context.read(&self.files)?;
        let live = async { dra::list_cluster(&context.cluster.connect().await?).await };
        let mut documents = if self.live { block_on(live)? } else { Vec::new() };
        let identity = |it: &Document| (it.subject.kind.clone(), it.namespace().to_owned(), it.subject.name.clone());
        let replaced: BTreeSet<_> = written.documents.iter().filter(|_| self.live).map(identity).collect();
        documents.retain(|document| !replaced.contains(&identity(document)));
        documents.extend(written.documents.iter().cloned());
        Ok((written, Input { documents, texts: Vec::new() }))
    }
}

/// One claim with its explanation.
struct Judged<'a> {
    subject: &'a Subject,
    explanation: &'a Explanation,
    /// Whether Kubernetes has allocated it already.
    is_held: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let (written, all) = args.objects.read(context)?;
    let documents = chosen(&args.claims, written, &all)?;
    if documents.is_empty() {
        let message = "there is no ResourceClaim, ResourceClaimTemplate or ModelDeployment to explain";
        return Err(Problem::from(Finding::error("", message).with_help(DUMP_HELP)).into());
    }
    let (deployments, documents): (Vec<_>, Vec<_>) =
        documents.into_iter().partition(|document| document.subject.kind == "ModelDeployment");
    let deployments = place::explain(&all, &deployments, context)?;
    if documents.is_empty() {
        show(&[], &[], &deployments, args.output, context)?;
        return Ok(deployments.outcome);
    }
    let Published { inventory, mut warnings } = read_while_loading(&all, context)?;
    if inventory.slices.is_empty() {
        let help = if args.objects.live { "check that a DRA driver is running" } else { DUMP_HELP };
        warnings.push(Finding::warning("no-slices", "there is no ResourceSlice, so no device").with_help(help));
    }

    // A claim that cannot be read is bad input, and the others still get their answers.
    let mut question = Explain { inventory, claims: Vec::new() };
    let mut unreadable = Vec::new();
    for document in documents {
        match dra::read_claim(document, &question.inventory.holders) {
            Ok(claim) => question.claims.push(claim),
            Err(problem) => unreadable.push((&document.subject, rejection(*problem.finding))),
        }
    }
    let Explained { findings, explanations } = context.decide(&question)?;
    let answered = question.claims.iter().zip(&explanations);
    let judged = answered
        .map(|(claim, explanation)| Judged { subject: &claim.subject, explanation, is_held: claim.holder.is_some() })
        .chain(unreadable.iter().map(|(subject, explanation)| Judged { subject, explanation, is_held: false }));
    let judged: Vec<_> = judged.collect();

    let own = judged.iter().flat_map(|claim| claim.explanation.findings.iter().cloned());
    context.report(warnings.into_iter().chain(findings).chain(own));
    show(&judged, &question.inventory.nodes, &deployments, args.output, context)?;
    let all_fit = judged.iter().all(|claim| claim.explanation.verdict == Verdict::Allocated);
    Ok(if unreadable.is_empty() { Outcome::yes_if(all_fit) } else { Outcome::BadInput }.max(deployments.outcome))
}

/// Parsing a large fleet and loading the policy each take a while, and neither needs the other.
fn read_while_loading(input: &Input, context: &Context) -> anyhow::Result<Published> {
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| Published::read(input));
        let loaded = context.decider();
        let published = reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        loaded.map(|_| published)
    })
}

/// The named claims, or else those of the files, or else the cluster's.
fn chosen<'a>(names: &[String], written: &'a Input, all: &'a Input) -> anyhow::Result<Vec<&'a Document>> {
    let explainable =
        |input| anyhow::Ok([dra::claim_documents(input)?, modelplane::deployment_documents(input)?].concat());
    let mut documents = explainable(written)?;
    if documents.is_empty() || !names.is_empty() {
        documents = explainable(all)?;
    }
    let is_named = |document: &Document, name: &String| match name.split_once('/') {
        Some((namespace, name)) => document.namespace() == namespace && document.subject.name == name,
        None => document.subject.name == *name,
    };
    if let Some(name) = names.iter().find(|name| !documents.iter().any(|document| is_named(document, name))) {
        let help = match nearest(name, documents.iter().map(|document| document.subject.name.as_str())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "without `--claim`, every claim is explained".into(),
        };
        return Err(Problem::from(Finding::error("", format!("there is no claim `{name}`")).with_help(help)).into());
    }
    documents.retain(|document| names.is_empty() || names.iter().any(|name| is_named(document, name)));
    Ok(documents)
}

fn rejection(finding: Finding) -> Explanation {
    Explanation { verdict: Verdict::Rejected, fits: Vec::new(), misses: Vec::new(), findings: vec![finding] }
}

fn show(
    judged: &[Judged],
    nodes: &[Node],
    deployments: &place::Explained,
    format: Format,
    context: &Context,
) -> anyhow::Result<()> {
    match format {
        Format::Text => {
            let parts = [text::render(judged, nodes), deployments.text.clone()];
            Ok(context.print(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"))?)
        }
        Format::Json => context.print_json(&json::Report::new(judged, nodes, &deployments.json)),
    }
}
