//! `berth layout`: an inventory as nested blocks.

mod args;
mod grid;
mod map;
mod svg;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::ensure;
use berth_checks::Failure;
use berth_engine::topology::{History, Layout, LayoutInput, Ledger, Shape};
use berth_engine::types::{Finding, Severity};
use berth_host_k8s::inventory::{DEFAULT_BLOCK_LABEL, DEFAULT_DOMAIN_LABEL, OutputLabels};
use berth_input::Input;
use berth_layout::{LedgerFile, Stored, drop_warning};
use berth_topology::{Columns, Dialect, Sheets, Topology, slots};
use serde_json::{Value, json};

pub use self::args::LayoutArgs;
pub(super) use self::grid::state;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// An inventory: a CSV with the columns node, parent and base, or Kubernetes Nodes with any Slinky Pods
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    layout: LayoutArgs,
    /// The label to write for a node's parent
    #[arg(long, value_name = "KEY", default_value = DEFAULT_DOMAIN_LABEL, value_parser = args::label_key)]
    domain_label: String,
    /// The label to write for a node's block
    #[arg(long, value_name = "KEY", default_value = DEFAULT_BLOCK_LABEL, value_parser = args::label_key)]
    block_label: String,
    /// Confirm an N or R that differs from the ledger's
    #[arg(long)]
    reshape: bool,
    /// Leave the ledger as it is
    #[arg(long)]
    dry_run: bool,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "conf")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Slurm's topology.conf
    Conf,
    /// Slurm's topology.yaml
    Yaml,
    Json,
    /// A line for each node, as `kubectl label node` takes it
    Labels,
    /// A grid of parents by positions
    Map,
    /// The same grid as a picture
    Svg,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    ensure!(args.domain_label != args.block_label, "`--domain-label` and `--block-label` are the same key");
    let mut reading = Reading::new(context.read(&args.files)?, &args.layout)?;
    let path = args.layout.ledger.as_deref();
    let file = path.filter(|_| !args.dry_run).map(LedgerFile::lock).transpose()?;
    let stored = path.map(LedgerFile::read).transpose()?.flatten();
    reading.question.shape = Shape { reshape: args.reshape, ..args.layout.shape() };
    reading.question.history = match (&stored, path) {
        (Some(stored), _) => History::Ledger(stored.ledger.clone()),
        (None, Some(_)) => History::Fresh,
        (None, None) => History::Unrecorded,
    };
    let Some(mut layout) = reading.decide(context)? else { return Ok(Outcome::BadInput) };
    layout.findings.append(&mut reading.doubts);
    layout.findings.extend(match &stored {
        Some(stored) => drop_warning(&stored.ledger, &layout.ledger),
        None => path.map(|path| {
            Finding::note("new-ledger", format!("there is no ledger `{}`, so this starts a new one", path.display()))
        }),
    });
    let text = render(&args, &reading.question, &layout)?;
    if let Some(file) = file
        && let Some(next) = Stored::next(stored.as_ref(), &layout.ledger, None)
    {
        file.save(&next)?;
    }
    context.print(&text)?;
    let complete = layout.findings.iter().all(|finding| finding.severity != Severity::Error);
    reading.report(context, layout.findings);
    Ok(Outcome::yes_if(complete))
}

/// The question that some files put, and the way from a finding back to them.
pub struct Reading<'a> {
    input: &'a Input,
    sheets: Sheets,
    doubts: Vec<Finding>,
    pub question: LayoutInput,
}

impl<'a> Reading<'a> {
    pub fn new(input: &'a Input, args: &LayoutArgs) -> anyhow::Result<Self> {
        let (inventory, sheets) = args.labels().read_any(input, Columns::Layout)?;
        ensure!(!inventory.entries.is_empty(), "the inventory has no node; give a CSV, or `kubectl get nodes -o yaml`");
        let doubts = if input.texts.is_empty() { Vec::new() } else { Sheets::doubts(&inventory) };
        Ok(Self { input, sheets, doubts, question: inventory.question(args.shape()) })
    }

    /// None if the policy refused the input, which has then been reported.
    pub fn decide(&self, context: &Context) -> anyhow::Result<Option<Layout>> {
        match context.decider()?.decide(&self.question) {
            Err(Failure::Refused(findings)) if !findings.is_empty() => self.report(context, findings),
            decided => return Ok(Some(decided?.answer)),
        }
        Ok(None)
    }

    pub fn report(&self, context: &Context, findings: Vec<Finding>) {
        context.report_placed(findings, |finding| {
            let field = if finding.subject.kind == "Node" { "metadata.name" } else { &finding.path }.to_owned();
            self.sheets.locate(&finding).unwrap_or_else(|| self.input.locate(finding.at(field)))
        });
    }
}

fn render(args: &Args, question: &LayoutInput, layout: &Layout) -> anyhow::Result<String> {
    let ledger = &layout.ledger;
    let keys = OutputLabels { domain: args.domain_label.clone(), block: args.block_label.clone() };
    Ok(match args.output {
        Format::Conf => Dialect::Conf.render(&Topology::of(ledger)),
        Format::Yaml => Dialect::Yaml(args.layout.topology_name.clone()).render(&Topology::of(ledger)),
        Format::Json => crate::json::pretty(&as_json(layout, labels(&keys, question, ledger)))?,
        Format::Labels => String::from_iter(labels(&keys, question, ledger).iter().map(|(node, labels)| {
            format!("{node}{}\n", String::from_iter(labels.iter().map(|(key, value)| format!(" {key}={value}"))))
        })),
        Format::Map => map::render(&grid::Grid::of(ledger)),
        Format::Svg => svg::render(&grid::Grid::of(ledger)),
    })
}

type Labels<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a str>>;

/// The ledger also remembers nodes that are gone, and those get no labels.
fn labels<'a>(keys: &'a OutputLabels, question: &LayoutInput, ledger: &'a Ledger) -> Labels<'a> {
    let lists = question.groups.iter().flat_map(|group| [&group.ready, &group.not_ready]);
    let present: HashSet<_> = lists.flat_map(|names| names.split(' ')).collect();
    let members = slots(ledger).flat_map(|slot| slot.members().map(move |node| (node, slot)));
    members.filter(|(node, _)| present.contains(node)).map(|(node, slot)| (node, keys.of(slot))).collect()
}

fn as_json(layout: &Layout, labels: Labels) -> Value {
    let left_out = layout.left_out.iter().flat_map(|left_out| {
        left_out.nodes.split_ascii_whitespace().map(|node| json!({"node": node, "code": left_out.code}))
    });
    let mut json = ledger_json(&layout.ledger);
    json["labels"] = json!(labels);
    json["leftOut"] = left_out.collect();
    json["findings"] = crate::json::findings(&layout.findings);
    json
}

pub(super) fn ledger_json(ledger: &Ledger) -> Value {
    let blocks = slots(ledger).map(|slot| {
        json!({
            "name": slot.block.name,
            "domain": Some(&slot.domain.name).filter(|name| !name.is_empty()),
            "position": slot.position,
            "parent": slot.domain.id.as_ref().filter(|id| !id.is_empty()),
            "base": slot.rack().map(|rack| &rack.id),
            "state": state(ledger, slot),
            "nodes": slot.slurm_nodes(),
        })
    });
    json!({"blockSizes": ledger.block_sizes, "blocks": Value::from_iter(blocks)})
}
