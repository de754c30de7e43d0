//! `berth place`: which pool each ModelDeployment goes to, and the objects that put it there.

mod explain;
mod fleet;
mod json;
mod text;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::bail;
use berth_checks::placement::subject;
use berth_engine::placement::{self, Deployment};
use berth_engine::types::{Finding, Severity};
use berth_files::yaml;
use berth_host_k8s::modelplane::{Declared, Histories, Model};
use berth_input::or_default_namespace;

pub use self::explain::explain;
pub use self::fleet::Fleet;
use super::explain::Objects;
use super::release::Release;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    #[command(flatten)]
    release: Release,
    /// Take the racks from this ledger, and not from the Nodes' labels; it is only read
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    /// The InferenceCluster that the Nodes are of; with `-o yaml`, print only the objects to apply there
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
    /// The ResourceClaimTemplates, workloads and Services to apply
    Yaml,
    /// The placements and the reasons
    Json,
}

/// The policy's answer to some files.
struct Placed {
    declared: Declared,
    /// In the order of the deployments.
    outcomes: Vec<placement::Outcome>,
    pools: Vec<placement::PoolUse>,
    /// The host's and the policy's.
    findings: Vec<Finding>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let gathered = args.objects.read(context)?;
    let fleet = Fleet::new(&gathered, &args.release, args.ledger.as_deref(), context)?;
    let dump = fleet.dump()?;
    let (declared, histories) = fleet.declare(dump.as_ref(), args.cluster.as_deref())?;
    if args.cluster.is_some() && args.output != Format::Yaml && declared.input.live.is_none() {
        bail!("`--cluster` chooses among the objects to apply, so it needs `-o yaml`");
    }
    let mut placed = Placed::decide(declared, context)?;
    placed
        .outcomes
        .retain(|it| fleet.is_asked_about(&subject(&placed.declared.input.deployments[it.deployment as usize])));
    placed.findings.retain(|it| it.subject.kind != "ModelDeployment" || fleet.is_asked_about(&it.subject));
    context.report(placed.findings.iter().cloned());
    if placed.outcomes.is_empty() && placed.invalid().is_empty() {
        bail!("there is no ModelDeployment to place; `berth explain` takes a ResourceClaim");
    }
    match args.output {
        Format::Text => context.print(&text::render(&placed, placed.each(), false))?,
        Format::Json => context.print_json(&json::Report::new(&placed))?,
        Format::Yaml => {
            context.report(placed.omissions());
            context.print(&yaml::documents(&placed.objects(&histories, args.cluster.as_deref(), context)?)?)?;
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
    fn decide(mut declared: Declared, context: &Context) -> anyhow::Result<Self> {
        let mut plan = context.decide(&declared.input)?;
        plan.outcomes.sort_by_key(|outcome| outcome.deployment);
        let findings = declared.findings.drain(..).chain(plan.findings).collect();
        Ok(Self { declared, outcomes: plan.outcomes, pools: plan.pools, findings })
    }

    fn model<'a>(&'a self, outcome: &'a placement::Outcome) -> Model<'a> {
        self.declared.model(outcome, &self.pools)
    }

    fn each(&self) -> impl Iterator<Item = (&Deployment, &placement::Outcome)> {
        self.outcomes.iter().map(|outcome| (&self.declared.input.deployments[outcome.deployment as usize], outcome))
    }

    /// The namespaces and names of the ModelDeployments that have errors.
    fn invalid(&self) -> BTreeSet<(&str, &str)> {
        let subjects = self.findings.iter().filter(|it| is_error(it)).map(|it| &it.subject);
        let deployments = subjects.filter(|subject| subject.kind == "ModelDeployment");
        deployments.map(|subject| (or_default_namespace(&subject.namespace), subject.name.as_str())).collect()
    }

    /// The objects for one cluster or for all, with the templates first.
    fn objects(
        &self,
        histories: &Histories,
        cluster: Option<&str>,
        context: &Context,
    ) -> anyhow::Result<Vec<serde_json::Value>> {
        let input = &self.declared.input;
        if let Some(name) = cluster.filter(|name| !input.clusters.iter().any(|cluster| cluster.name == *name)) {
            bail!("there is no InferenceCluster `{name}`");
        }
        let cluster_of = |pool: u32| input.clusters[input.pools[pool as usize].cluster as usize].name.as_str();
        let objects =
            self.outcomes.iter().flat_map(|outcome| self.declared.manifests(&self.model(outcome), histories, cluster));
        let mut objects: Vec<_> = objects.collect();
        objects.sort_by_key(|object| object["kind"] != "ResourceClaimTemplate");
        let pools = self.outcomes.iter().flat_map(|outcome| &outcome.replicas).flat_map(|replica| &replica.pools);
        let clusters: BTreeSet<_> = pools.map(|&pool| cluster_of(pool)).collect();
        if cluster.is_none() && clusters.len() > 1 {
            let note = Finding::note("several-clusters", format!("these objects are for {} clusters", clusters.len()));
            context.report([note.with_help("`--cluster NAME` prints those to apply in one")]);
        }
        Ok(objects)
    }

    /// What the objects alone do not show: missing replicas with the reasons, and engines without a workload.
    fn omissions(&self) -> Vec<Finding> {
        let (invalid, mut findings) = (self.invalid(), Vec::new());
        for (deployment, outcome) in self.each() {
            let name = &deployment.name;
            if !is_complete((deployment, outcome)) && !invalid.contains(&(&deployment.namespace, name)) {
                let reasons = berth_checks::placement::reasons(&self.declared.input, deployment, outcome);
                let message = format!("`{name}` has {} placed: {reasons}", text::share(deployment, outcome));
                findings.push(Finding::warning("not-placed", message).about(subject(deployment)).at("metadata.name"));
            }
            for (engine, cause) in self.model(outcome).left_to_others().filter(|_| !outcome.replicas.is_empty()) {
                findings.push(Finding::note("no-deployment", format!("`{name}/{engine}` gets no workload: {cause}")));
            }
        }
        findings
    }
}
