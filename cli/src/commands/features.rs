//! `berth features`: the updates that give Slurm's nodes the features of their inventory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use berth_engine::features::{FeatureNode, FeaturesInput};
use berth_engine::types::{Finding, Severity};
use berth_host_core::features::{DEFAULT_PREFIX, question};
use berth_host_core::input::{Input, Text};
use berth_host_core::report::Problem;
use berth_host_k8s::slinky::{FEATURES_ANNOTATION, WorkerPod, slurm_names};
use berth_host_slurm::{commands, listing};
use serde::Deserialize;

use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// An inventory (Kubernetes Nodes with any Slinky Pods, or a CSV), and the output of `scontrol show nodes`
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    prefix: PrefixArg,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "scontrol")]
    output: Format,
}

#[derive(clap::Args)]
pub struct PrefixArg {
    /// Berth owns the Slurm features that begin with this, and no others
    #[arg(long, env = "BERTH_FEATURE_PREFIX", value_name = "PREFIX", default_value = DEFAULT_PREFIX, value_parser = parse_prefix)]
    pub feature_prefix: String,
}

fn parse_prefix(text: &str) -> Result<String, &'static str> {
    let valid = berth_host_core::features::is_safe_feature(text);
    valid.then(|| text.into()).ok_or("a prefix is one or more letters, digits and `_.:/+@=-`")
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Commands to paste into a shell
    Scontrol,
    Json,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let plan = context.decide(&read_question(context.read(&args.files)?, &args.prefix.feature_prefix)?)?;
    match args.output {
        Format::Json => context.print_json(&plan)?,
        Format::Scontrol if plan.updates.is_empty() => context.report([Finding::note("", "no node needs an update")]),
        Format::Scontrol => {
            context
                .print(&String::from_iter(plan.updates.iter().map(|update| commands::shell_command(update) + "\n")))?;
        }
    }
    let complete = plan.findings.iter().all(|finding| finding.severity != Severity::Error);
    context.report(plan.findings.into_iter().map(|finding| match finding.path.as_str() {
        "features" => finding.at(format!("metadata.annotations[\"{FEATURES_ANNOTATION}\"]")),
        _ => finding,
    }));
    Ok(Outcome::yes_if(complete))
}

/// The question that `input` puts.
pub fn read_question(input: &Input, prefix: &str) -> Result<FeaturesInput, Problem> {
    let slurm = listing::read(input)?;
    let held = |name: &str| slurm.get(name).map(|node| [&node.available[..], &node.active[..]]);
    Ok(question(prefix, declared(input)?, held, Vec::new()))
}

fn declared(input: &Input) -> Result<Vec<FeatureNode>, Problem> {
    #[derive(Deserialize)]
    struct Node {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        annotations: Option<BTreeMap<String, Text>>,
    }
    let pods = input.of_kind("", "Pod")?.into_iter().map(|pod| pod.parse()).collect::<Result<Vec<WorkerPod>, _>>()?;
    let names = slurm_names(&Vec::from_iter(pods.iter().filter_map(WorkerPod::worker)));
    let has_pods = pods.iter().any(WorkerPod::is_from_nodeset);
    let mut nodes = Vec::new();
    for document in input.of_kind("", "Node")? {
        let origin = &document.subject.name;
        let mut annotations = document.parse::<Node>()?.metadata.annotations.unwrap_or_default();
        let declared = annotations.remove(FEATURES_ANNOTATION).unwrap_or_default().0;
        for name in names.get(origin).into_iter().flatten().chain((!has_pods).then_some(origin)) {
            nodes.push(FeatureNode {
                name: name.clone(),
                origin: Some(origin.clone()),
                declared: declared.clone(),
                held: None,
            });
        }
    }
    Ok(nodes)
}
