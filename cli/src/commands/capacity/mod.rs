//! `berth capacity`: what room is left in a Kubernetes or a Slurm cluster.

mod json;
mod map;
mod svg;
mod tally;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context as _;
use berth_checks::placement::subject;
use berth_engine::capacity::{CapacityInput, CapacityReport, NodeUse, SlurmCluster, Source, Unit};
use berth_engine::topology::Ledger;
use berth_engine::types::{Finding, Severity, Subject};
use berth_host_k8s::modelplane::units_of;
use berth_topology::{slots, some_nodes};

use super::explain::Objects;
use super::place::Fleet;
use super::release::Release;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: Objects,
    #[command(flatten)]
    release: Release,
    /// Take the racks from this ledger, as is needed for the output of `scontrol show nodes`; it is only read
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    /// Answer as if this node, block or domain were drained; may be repeated
    #[arg(long, value_name = "NAME")]
    without: Vec<String>,
    /// The InferenceCluster that the Nodes are of [default: the only one]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Tables by pool, parent and rack, and what fits
    Text,
    /// Each node's use, by rack
    Map,
    /// The same as a picture
    Svg,
    /// The figures of the tables
    Json,
}

/// A report with what it was asked about.
struct Capacity {
    report: CapacityReport,
    /// The deployments that are shown, each with how many more replicas fit.
    more: Vec<(Subject, u32)>,
    is_slurm: bool,
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    let gathered = args.objects.read(context)?;
    let fleet = Fleet::new(&gathered, &args.release, args.ledger.as_deref(), context)?;
    let (source, mut findings) = match berth_host_slurm::usage::read(&gathered.all)? {
        Some(nodes) => slurm(nodes, fleet.ledger.as_ref())?,
        None => kubernetes(&fleet, args.cluster.as_deref())?,
    };
    let question = CapacityInput { source, without: args.without.clone() };
    let mut report = context.decide(&question)?;
    findings.append(&mut report.findings);
    findings.retain(|it| it.subject.kind != "ModelDeployment" || fleet.is_asked_about(&it.subject));
    if matches!(args.output, Format::Map | Format::Svg) && report.nodes.iter().all(|node| node.units.is_empty()) {
        let note = Finding::note("no-racks", "no node is in a rack, so the nodes are shown by pool");
        findings.push(note.with_help("a BlockTopology labels them some seconds after it is made; or give `--ledger`"));
    }
    let is_bad = findings.iter().any(|finding| finding.severity == Severity::Error);
    context.report(findings.iter().cloned());
    anyhow::ensure!(!report.nodes.is_empty(), "no node has devices, a pool or a rack");
    let deployments = match &question.source {
        Source::Kubernetes(input) => &input.deployments[..],
        Source::Slurm(_) => &[],
    };
    let more = deployments.iter().zip(&report.more).filter_map(|(it, more)| Some((subject(it), (*more)?)));
    let more = more.filter(|(subject, _)| fleet.is_asked_about(subject)).collect();
    let capacity = Capacity { report, more, is_slurm: matches!(question.source, Source::Slurm(_)) };
    match args.output {
        Format::Text => context.print(&text::render(&capacity, &args.without))?,
        Format::Map => context.print(&map::render(&capacity.report.nodes))?,
        Format::Svg => context.print(&svg::render(&capacity.report.nodes))?,
        Format::Json => context.print_json(&json::report(&capacity, &findings))?,
    }
    let all_fit = capacity.report.displaced.iter().all(|it| it.fits >= it.count);
    Ok(if is_bad { Outcome::BadInput } else { Outcome::yes_if(all_fit) })
}

fn kubernetes(fleet: &Fleet, cluster: Option<&str>) -> anyhow::Result<(Source, Vec<Finding>)> {
    let dump = fleet.dump()?.context(
        "there are no Nodes with ResourceSlices; give `--live`, the output of `kubectl get \
         nodes,pods,deviceclasses,resourceslices,resourceclaims -A -o yaml`, or that of `scontrol show nodes`",
    )?;
    let mut declared = fleet.read()?;
    if !declared.keep_local(&fleet.input, cluster)? {
        if let Some(name) = cluster {
            anyhow::bail!("there is no InferenceCluster `{name}`");
        }
        let message = "no ModelDeployment is tried, since no one InferenceCluster stands for the Nodes' cluster";
        let warning = Finding::warning("no-cluster", message)
            .with_help("`berth discover` writes one, and `--cluster` picks among several");
        declared.findings = Vec::from_iter((!declared.input.deployments.is_empty()).then_some(warning));
        declared.forget_pools();
    }
    fleet.go_live(&dump, &mut declared)?;
    Ok((Source::Kubernetes(declared.input), declared.findings))
}

fn slurm(mut nodes: Vec<NodeUse>, ledger: Option<&Ledger>) -> anyhow::Result<(Source, Vec<Finding>)> {
    let ledger = ledger.context("Slurm's nodes need `--ledger`, which says which rack each is in")?;
    let mut racks: BTreeMap<_, _> =
        slots(ledger).flat_map(|slot| slot.slurm_nodes().into_iter().map(move |it| (it, slot))).collect();
    for node in &mut nodes {
        let units = racks.remove(node.name.as_str()).into_iter().flat_map(units_of);
        node.units = units.map(|(level, name)| Unit { level: level.into(), name: name.into() }).collect();
    }
    let blocks = slots(ledger).map(|slot| slot.block.name.clone()).collect();
    let unlisted = (!racks.is_empty()).then(|| {
        let message = format!("the listing lacks {}, which the ledger has", some_nodes(racks.into_keys()));
        Finding::warning("missing-node", message).with_help("give the whole output of `scontrol show nodes`")
    });
    let cluster = SlurmCluster { nodes, block_sizes: ledger.block_sizes.clone(), blocks };
    Ok((Source::Slurm(cluster), Vec::from_iter(unlisted)))
}
