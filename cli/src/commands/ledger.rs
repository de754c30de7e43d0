//! `berth ledger`: the record of where each block is, in a file or in a cluster.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use berth_engine::topology::{History, Ledger};
use berth_engine::types::Finding;
use berth_host_k8s::block_topology::{ClusterLedger, Remains};
use berth_input::Source;
use berth_input::report::{Problem, printable};
use berth_layout::{LedgerFile, Output, Stored};
use berth_topology::hostlist;
use berth_topology::{Dialect, Topology, slots};
use comfy_table::{Table, presets};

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
    /// Free the place of a rack or a parent that is gone for good; no line shifts
    Release {
        /// A rack as PARENT/RACK, by its id or by its block's name; or a parent
        name: String,
        #[command(flatten)]
        location: Location,
    },
    /// Hand the place of a rack or a parent to its replacement
    Replace {
        /// A rack as PARENT/RACK, by its id or by its block's name; or a parent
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
    match args.command {
        Command::Show { location, output } => {
            let stored = match (&location.cluster.block_topology, &location.ledger) {
                (None, Some(path)) => LedgerFile::read(path)?,
                _ => block_on(async { location.open(context).await?.load() })?,
            };
            let ledger = stored.with_context(|| location.absent())?.ledger;
            match output {
                Format::Text => context.print(&table(&ledger))?,
                Format::Json => context.print_json(&ledger_json(&ledger))?,
            }
        }
        Command::Release { name, location } => location.edit(context, |ledger| berth_layout::release(ledger, &name))?,
        Command::Replace { old, new, location } => {
            location.edit(context, |ledger| berth_layout::replace(ledger, &old, &new))?;
        }
        Command::Rebuild(args) => return block_on(rebuild(&args, context)),
    }
    Ok(Outcome::Yes)
}

/// A ledger that may be written: a file under its lock, or a ConfigMap by compare-and-swap.
enum Store {
    File(LedgerFile),
    Cluster(Box<ClusterLedger>),
}

impl Store {
    async fn open(path: Option<&Path>, cluster: &InCluster, context: &Context) -> anyhow::Result<Self> {
        Ok(match (&cluster.block_topology, path) {
            (Some(name), _) => {
                let client = context.cluster.connect().await?;
                Self::Cluster(Box::new(ClusterLedger::open(&client, name, context.cluster.namespace.as_deref()).await?))
            }
            (None, Some(path)) => Self::File(LedgerFile::lock(path)?),
            (None, None) => bail!("no ledger is named; give `--ledger FILE` or `--block-topology NAME`"),
        })
    }

    fn load(&self) -> anyhow::Result<Option<Stored>> {
        match self {
            Self::File(file) => file.load(),
            Self::Cluster(ledger) => Ok(ledger.load()?),
        }
    }

    /// False if another writer came first.
    async fn save(&self, stored: &Stored) -> anyhow::Result<bool> {
        match self {
            Self::File(file) => file.save(stored).map(|()| true),
            Self::Cluster(ledger) => ledger.swap(stored).await,
        }
    }
}

impl Location {
    async fn open(&self, context: &Context) -> anyhow::Result<Store> {
        Store::open(self.ledger.as_deref(), &self.cluster, context).await
    }

    fn absent(&self) -> String {
        match (&self.cluster.block_topology, &self.ledger) {
            (None, Some(path)) => format!("there is no ledger `{}`", path.display()),
            (name, _) => format!("the BlockTopology `{}` has no ledger", name.as_deref().unwrap_or_default()),
        }
    }

    fn edit(&self, context: &Context, change: impl Fn(&mut Ledger) -> Result<Finding, Problem>) -> anyhow::Result<()> {
        const ATTEMPTS: usize = 5;
        block_on(async {
            for _ in 0..ATTEMPTS {
                let store = self.open(context).await?;
                let stored = store.load()?.with_context(|| self.absent())?;
                let mut ledger = stored.ledger.clone();
                let done = change(&mut ledger)?;
                if let Some(next) = Stored::next(Some(&stored), &ledger, None)
                    && !store.save(&next).await?
                {
                    continue;
                }
                context.report([done]);
                return Ok(());
            }
            bail!("the ledger keeps changing; try again")
        })
    }
}

async fn rebuild(args: &RebuildArgs, context: &Context) -> anyhow::Result<Outcome> {
    let store = Store::open(args.layout.ledger.as_deref(), &args.cluster, context).await?;
    ensure!(store.load()?.is_none(), "the ledger exists; to rebuild it, move it aside first");
    let Remains { mut question, topology, output } = match (&store, &args.topology_file) {
        (Store::Cluster(ledger), _) => ledger.remains().await?,
        (Store::File(_), path) => remains_in_files(path.as_deref().context("give `--topology-file`")?, args, context)?,
    };
    question.history = History::Seed(topology.seed());
    let layout = context.decide(&question)?;
    let preview = topology.preview(&Topology::of(&layout.ledger));
    if let Some(stored) = Stored::next(None, &layout.ledger, output.as_deref()).filter(|_| !args.dry_run) {
        ensure!(store.save(&stored).await?, "another writer has made the ledger meanwhile");
    }
    context.print(&table(&layout.ledger))?;
    context.report(layout.findings);
    context
        .report(preview.into_iter().map(|change| Finding::warning("differs", format!("in the next layout, {change}"))));
    Ok(Outcome::Yes)
}

fn remains_in_files(path: &Path, args: &RebuildArgs, context: &Context) -> anyhow::Result<Remains> {
    let (source, name) = (Source::read(path)?, &args.layout.topology_name);
    let topology = match Dialect::for_file(&source.name, name) {
        Dialect::Conf => Dialect::Conf.parse(&source)?.with_context(|| format!("`{}` has no block", source.name)),
        yaml => yaml.parse(&source)?.with_context(|| format!("`{}` has no topology named `{name}`", source.name)),
    };
    Ok(Remains {
        topology: topology?,
        question: Reading::new(context.read(&args.files)?, &args.layout)?.question,
        output: Some(Output::new(std::path::absolute(path)?.display().to_string(), name, String::new()).id()),
    })
}

fn table(ledger: &Ledger) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["BLOCK", "PARENT", "RACK", "STATE", "NODES"]);
    for slot in slots(ledger) {
        let parent = slot.domain.id.as_deref().unwrap_or("(released)");
        let (rack, nodes) = (slot.rack().map_or("", |rack| &rack.id), hostlist::compress(slot.members()));
        table.add_row([&slot.block.name, parent, rack, state(ledger, slot), &nodes].map(printable));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}
