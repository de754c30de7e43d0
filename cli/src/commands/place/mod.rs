//! `berth place`: which pool each ModelDeployment goes to, and the objects that put it there.

mod explain;
mod json;
mod text;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::bail;
use berth_checks::placement::subject;
use berth_engine::placement::{self, Deployment};
use berth_engine::types::{Finding, Severity};
use berth_files::yaml;
use berth_host_k8s::modelplane::{self, Declared};
use berth_input::{Input, or_default_namespace};

pub use self::explain::explain;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or `-`, with InferenceClasses, InferenceClusters and ModelDeployments
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// With `-o yaml`, print only the objects to apply in this InferenceCluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Where each replica goes, and why the other pools do not fit
    Text,
    /// The ResourceClaimTemplates and Deployments to apply
    Yaml,
    /// The placements and the reasons
    Json,
}

/// The policy's answer to some files.
struct Placed {
    declared: Declared,
    /// In the order of the deployments.
    outcomes: Vec<placement::Outcome>,
    /// The host's and the policy's.
    findings: Vec<Finding>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    if args.cluster.is_some() && args.output != Format::Yaml {
        bail!("`--cluster` chooses among the objects to apply, so it needs `-o yaml`");
    }
    let input = context.read(&args.files)?;
    let placed = Placed::decide(input, context)?;
    context.report(placed.findings.iter().cloned());
    if modelplane::deployment_documents(input)?.is_empty() {
        bail!("there is no ModelDeployment to place; `berth explain` takes a ResourceClaim");
    }
    match args.output {
        Format::Text => context.print(&text::render(&placed, placed.each(), false))?,
        Format::Json => context.print_json(&json::Report::new(&placed))?,
        Format::Yaml => {
            context.report(placed.omissions());
            context.print(&yaml::documents(&placed.objects(args.cluster.as_deref(), context)?)?)?;
        }
    }
    let is_bad = placed.findings.iter().any(is_error);
    Ok(if is_bad { Outcome::BadInput } else { Outcome::yes_if(placed.each().all(is_complete)) })
}

fn is_error(finding: &Finding) -> bool {
    finding.severity == Severity::Error
}

fn is_complete((deployment, outcome): (&Deployment, &placement::Outcome)) -> bool {
    outcome.replicas.len() == deployment.replicas as usize
}

impl Placed {
    fn decide(input: &Input, context: &Context) -> anyhow::Result<Self> {
        let mut declared = modelplane::read(input)?;
        let mut plan = context.decide(&declared.input)?;
        plan.outcomes.sort_by_key(|outcome| outcome.deployment);
        let unused_slices =
            input.documents.iter().any(|document| document.subject.kind == "ResourceSlice").then(|| {
                Finding::note(
                    "as-declared",
                    "deployments are judged on the InferenceClasses, and not on the ResourceSlices",
                )
                .with_help("`berth drift` checks the classes and the deployments against the slices")
            });
        let findings = declared.findings.drain(..).chain(plan.findings).chain(unused_slices).collect();
        Ok(Self { declared, outcomes: plan.outcomes, findings })
    }

    fn each(&self) -> impl Iterator<Item = (&Deployment, &placement::Outcome)> {
        self.declared.input.deployments.iter().zip(&self.outcomes)
    }

    /// The namespaces and names of the ModelDeployments that have errors.
    fn invalid(&self) -> BTreeSet<(&str, &str)> {
        let subjects = self.findings.iter().filter(|it| is_error(it)).map(|it| &it.subject);
        let deployments = subjects.filter(|subject| subject.kind == "ModelDeployment");
        deployments.map(|subject| (or_default_namespace(&subject.namespace), subject.name.as_str())).collect()
    }

    /// The objects for one cluster or for all, with the templates first.
    fn objects(&self, cluster: Option<&str>, context: &Context) -> anyhow::Result<Vec<serde_json::Value>> {
        let input = &self.declared.input;
        if let Some(name) = cluster.filter(|name| !input.clusters.iter().any(|cluster| cluster.name == *name)) {
            bail!("there is no InferenceCluster `{name}`");
        }
        let cluster_of = |pool: u32| input.clusters[input.pools[pool as usize].cluster as usize].name.as_str();
        let is_wanted = |pool: u32| cluster.is_none_or(|name| cluster_of(pool) == name);
        let (mut templates, mut deployments) = (Vec::new(), Vec::new());
        for outcome in &self.outcomes {
            let (objects, mut names) = (self.declared.objects(outcome), BTreeSet::new());
            let wanted = objects.templates.into_iter().filter(|it| it.claim.pools.iter().any(|&pool| is_wanted(pool)));
            templates.extend(wanted.filter(|it| names.insert(it.name.clone())).map(|it| it.object));
            deployments.extend(objects.deployments.into_iter().filter(|(pool, _)| is_wanted(*pool)).map(|(_, it)| it));
        }
        let pools = self.outcomes.iter().flat_map(|outcome| &outcome.replicas).flat_map(|replica| &replica.pools);
        let clusters: BTreeSet<_> = pools.map(|&pool| cluster_of(pool)).collect();
        if cluster.is_none() && clusters.len() > 1 {
            let note = Finding::note("several-clusters", format!("these objects are for {} clusters", clusters.len()));
            context.report([note.with_help("`--cluster NAME` prints those to apply in one")]);
        }
        templates.extend(deployments);
        Ok(templates)
    }

    /// What the objects alone do not show: missing replicas with the reasons, and engines without a Deployment.
    fn omissions(&self) -> Vec<Finding> {
        let (invalid, mut findings) = (self.invalid(), Vec::new());
        for ((deployment, outcome), workload) in self.each().zip(&self.declared.workloads) {
            let name = &deployment.name;
            if !is_complete((deployment, outcome)) && !invalid.contains(&(&deployment.namespace, name)) {
                let reasons = berth_checks::placement::reasons(&self.declared.input, deployment, outcome);
                let message = format!("`{name}` has {} placed: {reasons}", text::share(deployment, outcome));
                findings.push(Finding::warning("not-placed", message).about(subject(deployment)).at("metadata.name"));
            }
            for (engine, cause) in workload.left_to_others().filter(|_| !outcome.replicas.is_empty()) {
                let engine = &deployment.engines[engine].name;
                findings.push(Finding::note("no-deployment", format!("`{name}/{engine}` gets no Deployment: {cause}")));
            }
        }
        findings
    }
}
