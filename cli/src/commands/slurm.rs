//! `berth slurm`: the daemon that keeps Slurm's topology and features in step with an inventory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use berth_checks::Failure;
use berth_engine::types::Finding;
use berth_host_slurm::client::{Rest, Scontrol, Slurm, Token};
use berth_host_slurm::commands::shell_command;
use berth_host_slurm::daemon::{Consent, Daemon, Layouts, Mode, Origin, Report, Settings, Timing, TopologyFile};
use berth_input::report::printable;
use berth_topology::some_nodes;
use humantime::parse_duration;

use super::features::PrefixArg;
use super::layout::LayoutArgs;
use crate::component::cache_folder;
use crate::context::{Context, Outcome};
use crate::daemon::{DaemonArgs, Run};

const TOKEN_VARIABLE: &str = "SLURM_JWT";
const DEFAULT_LEDGER: &str = "berth-ledger.json";

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file of settings, named as the flags are; flags and the environment outrank it
    #[arg(long, env = "BERTH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Make one pass and exit, for cron and strigger
    #[arg(long, env = "BERTH_ONCE")]
    once: bool,
    /// Print what one pass would change, and change nothing
    #[arg(long, env = "BERTH_DRY_RUN")]
    dry_run: bool,
    #[command(flatten)]
    daemon: DaemonArgs,
    #[command(flatten, next_help_heading = "Source")]
    source: SourceArgs,
    #[command(flatten, next_help_heading = "Slurm")]
    slurm: SlurmArgs,
    #[command(flatten, next_help_heading = "Topology")]
    topology: TopologyArgs,
    #[command(flatten, next_help_heading = "Features")]
    prefix: PrefixArg,
    /// Leave features alone
    #[arg(long, env = "BERTH_NO_FEATURES", help_heading = "Features")]
    no_features: bool,
}

#[derive(clap::Args)]
struct SourceArgs {
    /// Watch this inventory: a CSV, or Kubernetes Nodes with any Slinky Pods
    #[arg(long, env = "BERTH_INVENTORY", value_name = "FILE")]
    inventory: Option<PathBuf>,
    /// Watch the Nodes and NodeSet pods of the Kubernetes cluster
    #[arg(long, env = "BERTH_KUBERNETES")]
    kubernetes: bool,
    /// The namespace of this Slurm's NodeSet pods [default: all]
    #[arg(short, long, env = "BERTH_NAMESPACE", value_name = "NAME")]
    namespace: Option<String>,
}

#[derive(clap::Args)]
struct SlurmArgs {
    /// Reach Slurm through slurmrestd, with the token in SLURM_JWT or --token-file, and not through scontrol
    #[arg(long, env = "BERTH_REST_URL", value_name = "URL")]
    rest_url: Option<String>,
    /// A file with the token for slurmrestd; it is read for every request
    #[arg(long, env = "BERTH_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust for slurmrestd, in place of the system's
    #[arg(long, env = "BERTH_REST_CA_FILE", value_name = "FILE")]
    rest_ca_file: Option<PathBuf>,
    /// The scontrol to run
    #[arg(long, env = "BERTH_SCONTROL", value_name = "PROGRAM", default_value = "scontrol")]
    scontrol: PathBuf,
    /// How long one request may take
    #[arg(long, env = "BERTH_TIMEOUT", value_name = "TIME", default_value = "1m", value_parser = interval)]
    timeout: Duration,
    /// How often to look for a restart of slurmctld and for new nodes
    #[arg(long, env = "BERTH_POLL_INTERVAL", value_name = "TIME", default_value = "5s", value_parser = interval)]
    poll_interval: Duration,
    /// How often to read every node, which finds what others have changed
    #[arg(long, env = "BERTH_RESYNC_INTERVAL", value_name = "TIME", default_value = "1m", value_parser = interval)]
    resync_interval: Duration,
}

#[derive(clap::Args)]
struct TopologyArgs {
    /// The topology.conf or topology.yaml to keep; without this or --follow, topology is left alone
    #[arg(long, env = "BERTH_TOPOLOGY_FILE", value_name = "PATH")]
    topology_file: Option<PathBuf>,
    /// Use the controller's layout for this BlockTopology; with no --topology-file, only reconfigure and verify
    #[arg(long, env = "BERTH_FOLLOW", value_name = "NAME")]
    follow: Option<String>,
    /// With --follow and no file, how long a changed ConfigMap takes to reach slurmctld's pod
    #[arg(long, env = "BERTH_RELOAD_DELAY", value_name = "TIME", default_value = "90s", value_parser = parse_duration)]
    reload_delay: Duration,
    #[command(flatten)]
    layout: LayoutArgs,
    /// How long a rack may be away before it becomes a placeholder
    #[arg(long, env = "BERTH_GRACE_PERIOD", value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    grace_period: Duration,
    /// Take over a topology file that Berth did not write, and seed the ledger from it
    #[arg(long, env = "BERTH_ADOPT")]
    adopt: bool,
    /// Allow the one held change that was reported with this token
    #[arg(long, env = "BERTH_ALLOW", value_name = "TOKEN")]
    allow: Option<String>,
    // The daemon writes no label, but takes every flag of `berth layout` so that one set serves both.
    #[arg(long = "domain-label", alias = "block-label", hide = true)]
    _labels: Vec<String>,
}

fn interval(text: &str) -> Result<Duration, String> {
    let time = parse_duration(text).map_err(|error| error.to_string())?;
    let sensible = Duration::from_millis(10)..=Duration::from_secs(86_400);
    sensible.contains(&time).then_some(time).ok_or("it must be from 10ms to 1d".into())
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    args.check()?;
    let slurm = args.slurm.connect()?;
    args.daemon.run(context, Run::of(args.dry_run, args.once), async |service, decider| {
        let settings = args.settings(context).await?;
        let mode = settings.mode;
        let mut daemon = Daemon::new(settings, slurm, decider)?;
        if mode == Mode::Continuous {
            daemon.run(&service).await;
            return Ok(Outcome::Yes);
        }
        let report = daemon.pass().await;
        context.print(&if mode == Mode::DryRun { preview(&report) } else { summary(&report) })?;
        Ok(conclude(report, context))
    })
}

impl Args {
    /// Settings can come from three places, so clap's own rules between flags would mislead.
    fn check(&self) -> anyhow::Result<()> {
        let (source, topology) = (&self.source, &self.topology);
        ensure!(source.inventory.is_some() != source.kubernetes, "give either `--inventory FILE` or `--kubernetes`");
        ensure!(source.kubernetes || topology.follow.is_none(), "`--follow` needs `--kubernetes`");
        ensure!(
            source.inventory.as_ref().is_none_or(|path| path != "-"),
            "the inventory must be a file, to be watched"
        );
        ensure!(
            !self.no_features || topology.topology_file.is_some() || topology.follow.is_some(),
            "with `--no-features` and no `--topology-file` or `--follow`, there is nothing to do"
        );
        Ok(())
    }

    async fn settings(&self, context: &Context) -> anyhow::Result<Settings> {
        let Self { source, slurm, topology, .. } = self;
        let origin = match &source.inventory {
            Some(path) => Origin::File(path.clone()),
            None => {
                Origin::Kubernetes { client: context.cluster.connect().await?, namespace: source.namespace.clone() }
            }
        };
        let path = topology.topology_file.as_ref().map(std::path::absolute).transpose()?;
        let layouts = match (&topology.follow, &origin, &path) {
            (Some(name), Origin::Kubernetes { client, .. }, _) => {
                Layouts::Followed { client: client.clone(), name: name.clone() }
            }
            (_, _, Some(path)) => Layouts::Own {
                shape: topology.layout.shape(),
                ledger: topology.layout.ledger.clone().unwrap_or_else(|| path.with_file_name(DEFAULT_LEDGER)),
                grace: topology.grace_period,
            },
            _ => Layouts::None,
        };
        Ok(Settings {
            origin,
            labels: topology.layout.labels(),
            layouts,
            lock_file: path
                .as_ref()
                .map_or_else(|| self.lock_without_file(context), |path| path.with_added_extension("berth-lock")),
            topology_file: path.map(|path| TopologyFile { path, topology_name: topology.layout.topology_name.clone() }),
            consent: Consent { adopt: topology.adopt, token: topology.allow.clone() },
            feature_prefix: (!self.no_features).then(|| self.prefix.feature_prefix.clone()),
            mode: match (self.dry_run, self.once) {
                (true, _) => Mode::DryRun,
                (false, true) => Mode::Once,
                (false, false) => Mode::Continuous,
            },
            timing: Timing {
                poll_interval: slurm.poll_interval,
                resync_interval: slurm.resync_interval,
                reload_delay: topology.reload_delay,
                timeout: slurm.timeout,
            },
        })
    }

    /// With no topology file to lock, two daemons are the same if they take one source to one prefix of one Slurm.
    fn lock_without_file(&self, context: &Context) -> PathBuf {
        let inventory = self.source.inventory.as_ref().and_then(|path| std::path::absolute(path).ok());
        let environment = ["KUBECONFIG", "SLURM_CONF"].map(std::env::var_os);
        let mut hasher = DefaultHasher::new();
        (inventory, environment, &self.source.namespace, &self.prefix.feature_prefix).hash(&mut hasher);
        (&self.slurm.rest_url, &self.slurm.scontrol, &context.cluster).hash(&mut hasher);
        let folder = cache_folder().filter(|folder| std::fs::create_dir_all(folder).is_ok());
        folder.unwrap_or_else(std::env::temp_dir).join(format!("slurm-{:016x}.berth-lock", hasher.finish()))
    }
}

impl SlurmArgs {
    fn connect(&self) -> anyhow::Result<Slurm> {
        let Some(url) = &self.rest_url else {
            if self.token_file.is_some() || self.rest_ca_file.is_some() {
                bail!("`--token-file` and `--rest-ca-file` need `--rest-url`");
            }
            return Ok(Slurm::Scontrol(Scontrol { program: self.scontrol.clone(), timeout: self.timeout }));
        };
        let token =
            self.token_file.clone().map(Token::File).or_else(|| std::env::var(TOKEN_VARIABLE).ok().map(Token::Fixed));
        let token =
            token.with_context(|| format!("slurmrestd needs a token: set `{TOKEN_VARIABLE}` or `--token-file`"))?;
        Ok(Slurm::Rest(Rest::new(url, token, self.rest_ca_file.as_deref(), self.timeout)?))
    }
}

/// The file's diff, and then the commands that stand for the other writes.
fn preview(report: &Report) -> String {
    let diff = report.diff();
    let lines = diff.lines().map(|line| printable(line).into_owned());
    let lines = lines.chain(report.reconfigured.then(|| "scontrol reconfigure".into()));
    let text = String::from_iter(lines.chain(report.updates.iter().map(shell_command)).map(|line| line + "\n"));
    if text.is_empty() && report.is_complete() { "nothing differs\n".into() } else { text }
}

fn summary(report: &Report) -> String {
    let nodes = report.updates.iter().map(|update| &*update.node);
    let lines = [
        report.edit.as_ref().map(|(file, _)| format!("wrote `{}`", printable(&file.name))),
        report.reconfigured.then(|| "asked Slurm to reconfigure".into()),
        (!report.updates.is_empty()).then(|| format!("set the features of {}", some_nodes(nodes))),
        report.topology_status(),
    ];
    lines.into_iter().flatten().map(|line| line + "\n").collect()
}

/// Trouble with Slurm or the disk is a negative answer. Bad input and policy faults keep their own exit codes.
fn conclude(report: Report, context: &Context) -> Outcome {
    let mut outcome = Outcome::yes_if(report.is_complete());
    context.report(report.findings);
    outcome = report.undecided.iter().map(|error| context.report_failure(error)).fold(outcome, Outcome::max);
    for error in &report.failures {
        if error.is::<Failure>() {
            outcome = outcome.max(context.report_failure(error));
        } else {
            context.report([Finding::error("", format!("{error:#}"))]);
        }
    }
    outcome
}
