//! `berth ledger`: the record of where each block is, in a file or in a cluster.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use berth_engine::topology::Ledger;
use berth_engine::types::Finding;
use berth_host_k8s::block_topology::ClusterLedger;
use berth_input::report::{Problem, printable};
use berth_layout::{LedgerFile, LedgerStore, RebuildInput, Revision, Stored};
use berth_topology::{Output, hostlist, slots};
use comfy_table::{Table, presets};
use serde_json::json;

use super::Format;
use super::layout::{LayoutArgs, Reading, ledger_json, state};
use crate::context::{Context, Outcome};
use crate::daemon::block_on;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List every block with its rack
    Show {
        #[command(flatten)]
        location: Location,
        /// How to print it
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Format,
    },
    /// List what changed, when, and by which command or source
    History {
        #[command(flatten)]
        location: Location,
        /// How to print it
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Format,
    },
    /// Free the place of a rack or a parent that is gone for good; no line shifts
    Release {
        /// A rack as PARENT/RACK, by its id or by its block's name; or a parent or a wider unit
        name: String,
        #[command(flatten)]
        location: Location,
    },
    /// Hand the place of a rack or a parent to its replacement
    Replace {
        /// A rack as PARENT/RACK, by its id or by its block's name; or a parent or a wider unit
        old: String,
        /// The replacement's id
        new: String,
        #[command(flatten)]
        location: Location,
    },
    /// Make a lost ledger again, from the topology in use and the inventory
    Rebuild(Box<RebuildArgs>),
}

#[derive(clap::Args)]
struct Location {
    /// The ledger's file
    #[arg(long, env = "BERTH_LEDGER", value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(clap::Args)]
struct InCluster {
    /// Use the ledger of this BlockTopology; if it is deleted, `-n` names the controller's namespace
    #[arg(long, value_name = "NAME")]
    block_topology: Option<String>,
}

#[derive(clap::Args)]
struct RebuildArgs {
    /// The inventory
    #[arg(required_unless_present = "block_topology", conflicts_with = "block_topology")]
    files: Vec<PathBuf>,
    /// The topology.conf or topology.yaml that Slurm uses
    #[arg(long, value_name = "PATH", required_unless_present = "block_topology", conflicts_with = "block_topology")]
    topology_file: Option<PathBuf>,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    cluster: InCluster,
    /// Show what would be renamed or moved, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    block_on(async {
        match args.command {
            Command::Show { location, output } => match (location.read(context).await?.ledger, output) {
                (ledger, Format::Text) => context.print(&table(&ledger))?,
                (ledger, Format::Json) => context.print_json(&ledger_json(&ledger))?,
            },
            Command::History { location, output } => match (location.read(context).await?.history, output) {
                (history, Format::Text) => context.print(&String::from_iter(history.iter().map(revision)))?,
                (history, Format::Json) => context.print_json(&json!({"history": history}))?,
            },
            Command::Release { name, location } => {
                location.edit("release", context, |ledger| berth_layout::release(ledger, &name)).await?;
            }
            Command::Replace { old, new, location } => {
                location.edit("replace", context, |ledger| berth_layout::replace(ledger, &old, &new)).await?;
            }
            Command::Rebuild(args) => rebuild(&args, context).await?,
        }
        Ok(Outcome::Yes)
    })
}

impl InCluster {
    async fn open(&self, context: &Context) -> anyhow::Result<Option<ClusterLedger>> {
        let Some(name) = &self.block_topology else { return Ok(None) };
        let client = context.cluster.connect().await?;
        ClusterLedger::open(&client, name, context.cluster.namespace.as_deref()).await.map(Some)
    }
}

fn named(path: Option<&Path>) -> anyhow::Result<&Path> {
    path.context("no ledger is named; give `--ledger FILE` or `--block-topology NAME`")
}

impl Location {
    async fn read(&self, context: &Context) -> anyhow::Result<Stored> {
        if let Some(mut ledger) = self.cluster.open(context).await? {
            return ledger.load().await?.with_context(|| ledger.absence());
        }
        let path = named(self.ledger.as_deref())?;
        LedgerFile::read(path)?.with_context(|| format!("there is no ledger `{}`", path.display()))
    }

    async fn edit(
        &self,
        command: &str,
        context: &Context,
        change: impl Fn(&mut Ledger) -> Result<Finding, Problem>,
    ) -> anyhow::Result<()> {
        let by = format!("berth ledger {command}");
        context.report([match self.cluster.open(context).await? {
            Some(mut ledger) => ledger.edit(&by, change).await?,
            None => LedgerFile::lock(named(self.ledger.as_deref())?)?.edit(&by, change).await?,
        }]);
        Ok(())
    }
}

async fn rebuild(args: &RebuildArgs, context: &Context) -> anyhow::Result<()> {
    const EXISTS: &str = "the ledger exists; to rebuild it, move it aside first";
    let layout = if let Some(mut ledger) = args.cluster.open(context).await? {
        ensure!(ledger.load().await?.is_none(), EXISTS);
        ledger.rebuild_input().await?.rebuild(context.decider()?, &mut ledger, args.dry_run).await?
    } else {
        let mut file = LedgerFile::lock(named(args.layout.ledger.as_deref())?)?;
        ensure!(file.load().await?.is_none(), EXISTS);
        rebuild_input(args, context)?.rebuild(context.decider()?, &mut file, args.dry_run).await?
    };
    context.print(&table(&layout.ledger))?;
    context.report(layout.findings);
    Ok(())
}

fn rebuild_input(
    RebuildArgs { files, topology_file, layout, .. }: &RebuildArgs,
    context: &Context,
) -> anyhow::Result<RebuildInput> {
    let path = std::path::absolute(topology_file.as_ref().context("give `--topology-file`")?)?;
    let output = Output::read(&path, (&layout.topology_name, layout.plugin))?;
    let seed = match output.topology()? {
        Some(topology) => topology.seed(),
        None if !output.exists => bail!("there is no `{}`", path.display()),
        None => bail!("`{}` has no topology named `{}`", path.display(), output.dialect.slurm_name()),
    };
    let inventory = Reading::new(context.read(files)?, layout, None)?.inventory;
    Ok(RebuildInput { inventory, shape: layout.shape(), seed, output: Some(output) })
}

fn revision(Revision { revision, time, by, changes }: &Revision) -> String {
    let lines = [format!("{time}  revision {revision}, by {by}")]
        .into_iter()
        .chain(changes.iter().map(|change| format!("  {change}")));
    lines.map(|line| format!("{}\n", printable(&line))).collect()
}

fn table(ledger: &Ledger) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["BLOCK", "PARENT", "RACK", "STATE", "NODES"]);
    for slot in slots(ledger) {
        let free = if slot.domain.name.starts_with("pos") { "(reserved)" } else { "(released)" };
        let units = slot.units().filter_map(|(_, unit)| unit.id.as_ref());
        let parent = &*units.fold(slot.domain.id.clone().unwrap_or(free.into()), |path, unit| format!("{unit}/{path}"));
        let (rack, nodes) = (slot.rack().map_or("", |rack| &rack.id), hostlist::compress(slot.members()));
        table.add_row([&slot.block.name, parent, rack, state(ledger, slot), &nodes].map(printable));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}
