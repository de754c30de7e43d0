//! `berth features`: the updates that give Slurm's nodes the features of their inventory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use berth_engine::features::FeaturesInput;
use berth_engine::topology::Ledger;
use berth_engine::types::{Finding, Severity};
use berth_host_k8s::inventory::{Purpose, Sources};
use berth_host_k8s::slinky::FEATURES_ANNOTATION;
use berth_host_slurm::commands::shell_command;
use berth_host_slurm::listing;
use berth_host_slurm::nodes::Node;
use berth_input::Input;
use berth_layout::LedgerFile;
use berth_topology::features::{DEFAULT_PREFIX, declared, is_safe_feature, question};
use berth_topology::{Inventory, laid_out, some_nodes};
use serde_json::json;

use super::layout::InventoryArgs;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// An inventory (Kubernetes Nodes with any Slinky Pods, or a CSV), and the output of `scontrol show nodes`
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    prefix: PrefixArg,
    #[command(flatten)]
    inventory: InventoryArgs,
    /// Tell the policy where each node is, from this ledger; it is only read
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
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
    is_safe_feature(text).then(|| text.into()).ok_or("a prefix is one or more letters, digits and `_.:/+@=-`")
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Commands to paste into a shell
    Scontrol,
    Json,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let read_ledger =
        |path: &PathBuf| LedgerFile::read(path)?.with_context(|| format!("there is no ledger `{}`", path.display()));
    let ledger = args.ledger.as_ref().map(read_ledger).transpose()?.map(|stored| stored.ledger);
    let input = context.read(&args.files)?;
    let Some(slurm) = listing::read(input)? else {
        let finding = Finding::error("no-slurm-nodes", "no file lists Slurm's nodes");
        context.report([finding.with_help("add the output of `scontrol show nodes`; `-` reads it from a pipe")]);
        return Ok(Outcome::BadInput);
    };
    let (inventory, sheets) = args.inventory.sources().read(input, None, Purpose::Features)?;
    let question = ask_about(&inventory, &slurm, &args.prefix.feature_prefix, ledger.as_ref())?;
    context.report(absent_hosts(&inventory));
    if inventory.entries.iter().all(|entry| entry.features.is_none()) {
        context.report([Finding::note(
            "no-features",
            "the inventory has no column `features`, so its nodes are left alone unless the policy adds some",
        )]);
    }
    let plan = context.decide(&question)?;
    match args.output {
        Format::Json => context
            .print_json(&json!({ "updates": plan.updates, "findings": crate::json::findings(&plan.findings) }))?,
        Format::Scontrol if plan.updates.is_empty() => context.report([Finding::note("", "no node needs an update")]),
        Format::Scontrol => {
            context.print(&String::from_iter(plan.updates.iter().map(|update| shell_command(update) + "\n")))?
        }
    }
    let complete = plan.findings.iter().all(|finding| finding.severity != Severity::Error);
    context.report_placed(plan.findings, |finding| match sheets.locate(&finding) {
        Some(row) => row,
        None if finding.path.is_empty() => input.locate(finding),
        None => input.locate(finding.at(format!("metadata.annotations[\"{FEATURES_ANNOTATION}\"]"))),
    });
    Ok(Outcome::yes_if(complete))
}

/// The question that `input` puts. None if it does not list Slurm's nodes.
pub fn read_question(
    input: &Input,
    sources: &Sources,
    prefix: &str,
    ledger: Option<&Ledger>,
) -> anyhow::Result<Option<FeaturesInput>> {
    let Some(slurm) = listing::read(input)? else { return Ok(None) };
    let (inventory, _) = sources.read(input, None, Purpose::Features)?;
    ask_about(&inventory, &slurm, prefix, ledger).map(Some)
}

fn ask_about(
    inventory: &Inventory,
    slurm: &BTreeMap<String, Node>,
    prefix: &str,
    ledger: Option<&Ledger>,
) -> anyhow::Result<FeaturesInput> {
    ensure!(!inventory.entries.is_empty(), "the inventory has no node; give a CSV, or `kubectl get nodes -o yaml`");
    let layout = ledger.map(laid_out).unwrap_or_default();
    Ok(question(prefix, declared(inventory), |name| slurm.get(name).map(Node::features), layout))
}

fn absent_hosts(inventory: &Inventory) -> Option<Finding> {
    let given: BTreeSet<_> = inventory.entries.iter().flat_map(|entry| &entry.names).collect();
    let absent = Vec::from_iter(inventory.slurm_names.as_ref()?.keys().filter(|host| !given.contains(host)));
    let hosts = some_nodes(absent.iter().map(|host| host.as_str()));
    (!absent.is_empty()).then(|| {
        Finding::warning("missing-node", format!("no Node is given for the pods on {hosts}, so they are left alone"))
    })
}
