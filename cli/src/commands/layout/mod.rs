//! `berth layout`: an inventory as nested blocks.

mod args;
mod grid;
mod map;
mod svg;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use berth_checks::Failure;
use berth_engine::topology::{Layout, Ledger};
use berth_engine::types::{Finding, Severity};
use berth_host_k8s::inventory::{DEFAULT_BLOCK_LABEL, DEFAULT_DOMAIN_LABEL, OutputLabels, Purpose};
use berth_host_slurm::listing;
use berth_input::Input;
use berth_layout::{Basis, Hold, HoldKind, LedgerFile, LedgerStore, NoSlurm, Pass, Plan, Stop, Stored};
use berth_topology::{Dialect, Inventory, Sheets, Topology, slots};
use serde_json::{Value, json};

pub use self::args::{InventoryArgs, LayoutArgs};
pub(super) use self::grid::state;
pub use self::svg::escape;
use crate::context::{Context, Outcome};
use crate::daemon::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// An inventory: a sheet, Kubernetes Nodes with any Slinky Pods, or saved nvidia-smi or ibnetdiscover output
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
    /// Confirm sizes or levels that differ from the ledger's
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
    let (input, path) = (context.read(&args.files)?, args.layout.ledger.as_deref());
    let mut file = path.filter(|_| !args.dry_run).map(LedgerFile::lock).transpose()?;
    let stored = path.map(LedgerFile::read).transpose()?.flatten();
    let reading = Reading::new(input, &args.layout, stored.as_ref())?;
    let files = Vec::from_iter(args.files.iter().map(|file| file.display().to_string())).join(", ");
    let pass = Pass {
        decider: context.decider()?,
        topic: "layout",
        by: &format!("berth layout, from {files}"),
        inventory: &reading.inventory,
        shape: args.layout.shape(),
        basis: if path.is_some() { Basis::Ledger(stored.as_ref()) } else { Basis::Unrecorded },
        output: None,
        grace: Duration::ZERO,
        // This command only prints, so all that it holds is what would move the ledger's blocks.
        allows: &|hold| hold.kind != HoldKind::Reshape || args.reshape,
    };
    let Plan { mut layout, save, allowed, .. } = match block_on(async { Ok(pass.plan(&mut NoSlurm).await) })? {
        Ok(plan) => plan,
        Err(stop) => return reading.refuse(stop, context),
    };
    layout.findings.extend(allowed.into_iter().flat_map(|hold| shown(hold, Finding::warning)));
    layout.findings.extend(path.filter(|_| stored.is_none()).map(|path| {
        Finding::note("new-ledger", format!("there is no ledger `{}`, so this starts a new one", path.display()))
    }));
    let text = render(&args, &reading.inventory, &layout)?;
    if let Some((file, next)) = file.as_mut().zip(save) {
        block_on(file.save(&next))?;
    }
    context.print(&text)?;
    let complete = layout.findings.iter().all(|finding| finding.severity != Severity::Error);
    reading.report(context, layout.findings);
    // The process ends next, so freeing each row would only take time.
    std::mem::forget(reading);
    Ok(Outcome::yes_if(complete))
}

/// A hold as a warning or an error. A reshape comes with its preview.
fn shown(Hold { kind, message, preview, .. }: Hold, finding: fn(&str, String) -> Finding) -> Vec<Finding> {
    if kind != HoldKind::Reshape {
        return vec![
            finding("mass-drop", message).with_help("their blocks become placeholders; is the inventory whole?"),
        ];
    }
    let mut reshape = finding("reshape", message);
    if reshape.severity == Severity::Error {
        reshape = reshape.with_help("keep the ledger's sizes, or confirm the new ones with `--reshape`");
    }
    preview.into_iter().map(|line| Finding::note("reshape-change", line)).chain([reshape]).collect()
}

/// The inventory in some files, and the way from a finding back to them.
pub struct Reading<'a> {
    input: &'a Input,
    sheets: Sheets,
    pub inventory: Inventory,
}

impl<'a> Reading<'a> {
    pub fn new(input: &'a Input, args: &LayoutArgs, stored: Option<&Stored>) -> anyhow::Result<Self> {
        let (mut inventory, sheets) = args.sources().read(input, stored, Purpose::Layout)?;
        if inventory.is_from_hardware
            && let Some(nodes) = listing::read(input)?
        {
            inventory.keep_slurm_nodes(nodes.keys());
        }
        ensure!(!inventory.entries.is_empty(), "the inventory has no node; give a CSV, or `kubectl get nodes -o yaml`");
        Ok(Self { input, sheets, inventory })
    }

    fn refuse(&self, stop: Stop, context: &Context) -> anyhow::Result<Outcome> {
        match stop {
            Stop::Failed(Failure::Refused(findings)) if !findings.is_empty() => self.report(context, findings),
            Stop::Held(hold) => context.report(shown(hold, Finding::error)),
            other => return Err(other.into_cause()),
        }
        Ok(Outcome::BadInput)
    }

    pub fn report(&self, context: &Context, findings: Vec<Finding>) {
        context.report_placed(findings, |finding| {
            let field = if finding.subject.kind == "Node" { "metadata.name" } else { &finding.path }.to_owned();
            self.sheets.locate(&finding).unwrap_or_else(|| self.input.locate(finding.at(field)))
        });
    }
}

fn render(args: &Args, inventory: &Inventory, layout: &Layout) -> anyhow::Result<String> {
    let ledger = &layout.ledger;
    let keys = OutputLabels { domain: args.domain_label.clone(), block: args.block_label.clone() };
    Ok(match args.output {
        Format::Conf => Dialect::Conf.render(&Topology::of(ledger, args.layout.plugin)),
        Format::Yaml => {
            Dialect::Yaml(args.layout.topology_name.clone()).render(&Topology::of(ledger, args.layout.plugin))
        }
        Format::Json => crate::json::pretty(&as_json(layout, labels(&keys, inventory, ledger)))?,
        Format::Labels => String::from_iter(labels(&keys, inventory, ledger).iter().map(|(node, labels)| {
            format!("{node}{}\n", String::from_iter(labels.iter().map(|(key, value)| format!(" {key}={value}"))))
        })),
        Format::Map => map::render(&grid::Grid::of(ledger)),
        Format::Svg => svg::render(&grid::Grid::of(ledger)),
    })
}

type Labels<'a> = BTreeMap<&'a str, BTreeMap<Cow<'a, str>, &'a str>>;

/// The ledger also remembers nodes that are gone, and those get no labels.
fn labels<'a>(keys: &'a OutputLabels, inventory: &Inventory, ledger: &'a Ledger) -> Labels<'a> {
    let present: HashSet<_> = inventory.entries.iter().flat_map(|entry| &entry.names).map(String::as_str).collect();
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
        let mut block = json!({
            "name": slot.block.name,
            "domain": Some(&slot.domain.name).filter(|name| !name.is_empty()),
            "position": slot.position,
            "parent": slot.domain.id.as_ref().filter(|id| !id.is_empty()),
            "base": slot.rack().map(|rack| &rack.id),
            "state": state(ledger, slot),
            "nodes": slot.slurm_nodes(),
        });
        for (level, unit) in slot.units() {
            block["levels"][&level.shape.name] = json!({"name": unit.name, "id": unit.id});
        }
        block
    });
    json!({"blockSizes": ledger.block_sizes, "blocks": Value::from_iter(blocks)})
}
