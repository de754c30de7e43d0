//! The flags of `berth slurm`.

use std::path::PathBuf;
use std::time::Duration;

use humantime::parse_duration;

use crate::commands::features::PrefixArg;
use crate::commands::layout::LayoutArgs;
use crate::daemon::DaemonArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file of settings, named as the flags are; flags and the environment outrank it
    #[arg(long, env = "BERTH_CONFIG", value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// Make one pass and exit, for cron and strigger
    #[arg(long, env = "BERTH_ONCE")]
    pub(super) once: bool,
    /// Print what one pass would change, and change nothing
    #[arg(long, env = "BERTH_DRY_RUN")]
    pub(super) dry_run: bool,
    /// Print what is written, loaded and held; a running daemon is asked
    #[arg(long)]
    pub(super) status: bool,
    #[command(flatten)]
    pub(super) daemon: DaemonArgs,
    #[command(flatten, next_help_heading = "Source")]
    pub(super) source: SourceArgs,
    #[command(flatten, next_help_heading = "Slurm")]
    pub(super) slurm: SlurmArgs,
    #[command(flatten, next_help_heading = "Topology")]
    pub(super) topology: TopologyArgs,
    #[command(flatten, next_help_heading = "Features")]
    pub(super) prefix: PrefixArg,
    /// Leave features alone
    #[arg(long, env = "BERTH_NO_FEATURES", help_heading = "Features")]
    pub(super) no_features: bool,
}

#[derive(clap::Args)]
pub(super) struct SourceArgs {
    /// Watch this inventory: a sheet, Kubernetes Nodes with any Slinky Pods, or saved fabric output; may be repeated
    #[arg(long, env = "BERTH_INVENTORY", value_name = "FILE")]
    pub(super) inventory: Vec<PathBuf>,
    /// Watch the Nodes and NodeSet pods of the Kubernetes cluster
    #[arg(long, env = "BERTH_KUBERNETES")]
    pub(super) kubernetes: bool,
    /// The namespace of this Slurm's NodeSet pods [default: all]
    #[arg(short, long, env = "BERTH_NAMESPACE", value_name = "NAME")]
    pub(super) namespace: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct SlurmArgs {
    /// Reach Slurm through slurmrestd, with the token in SLURM_JWT or --token-file, and not through scontrol
    #[arg(long, env = "BERTH_REST_URL", value_name = "URL")]
    pub(super) rest_url: Option<String>,
    /// A file with the token for slurmrestd; it is read for every request
    #[arg(long, env = "BERTH_TOKEN_FILE", value_name = "FILE")]
    pub(super) token_file: Option<PathBuf>,
    /// PEM certificates to trust for slurmrestd, in place of the system's
    #[arg(long, env = "BERTH_REST_CA_FILE", value_name = "FILE")]
    pub(super) rest_ca_file: Option<PathBuf>,
    /// The scontrol to run
    #[arg(long, env = "BERTH_SCONTROL", value_name = "PROGRAM", default_value = "scontrol")]
    pub(super) scontrol: PathBuf,
    /// slurmctld's slurm.conf, which tells what a reconfigure would change [default: beside the topology file]
    #[arg(long, env = "BERTH_SLURM_CONF", value_name = "FILE")]
    pub(super) slurm_conf: Option<PathBuf>,
    /// How long one request may take
    #[arg(long, env = "BERTH_TIMEOUT", value_name = "TIME", default_value = "1m", value_parser = interval)]
    pub(super) timeout: Duration,
    /// How often to look for a restart of slurmctld and for new nodes
    #[arg(long, env = "BERTH_POLL_INTERVAL", value_name = "TIME", default_value = "5s", value_parser = interval)]
    pub(super) poll_interval: Duration,
    /// How often to read every node, which finds what others have changed
    #[arg(long, env = "BERTH_RESYNC_INTERVAL", value_name = "TIME", default_value = "1m", value_parser = interval)]
    pub(super) resync_interval: Duration,
}

#[derive(clap::Args)]
pub(super) struct TopologyArgs {
    /// The topology.conf or topology.yaml to keep; without this or --follow, topology is left alone
    #[arg(long, env = "BERTH_TOPOLOGY_FILE", value_name = "PATH")]
    pub(super) topology_file: Option<PathBuf>,
    /// Use the controller's layout for this BlockTopology; with no --topology-file, only reconfigure and verify
    #[arg(long, env = "BERTH_FOLLOW", value_name = "NAME")]
    pub(super) follow: Option<String>,
    /// With --follow and no file, how long a changed ConfigMap takes to reach slurmctld's pod
    #[arg(long, env = "BERTH_RELOAD_DELAY", value_name = "TIME", default_value = "90s", value_parser = parse_duration)]
    pub(super) reload_delay: Duration,
    #[command(flatten)]
    pub(super) layout: LayoutArgs,
    /// Keep one more topology in a topology.yaml, as in '{topology-name: ib, plugin: tree, where: Type=H100}'
    #[arg(long, value_name = "SETTINGS")]
    pub(super) topology: Vec<String>,
    /// Say that backup slurmctlds get the topology file, although it is on a local disk
    #[arg(long, env = "BERTH_FILE_REACHES_BACKUPS")]
    pub(super) file_reaches_backups: bool,
    /// How long a rack may be away before it becomes a placeholder
    #[arg(long, env = "BERTH_GRACE_PERIOD", value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    pub(super) grace_period: Duration,
    /// Take over a topology file that Berth did not write, and seed the ledger from it
    #[arg(long, env = "BERTH_ADOPT")]
    pub(super) adopt: bool,
    /// Allow the one held change that was reported with this token; a running daemon is told
    #[arg(long, env = "BERTH_ALLOW", value_name = "TOKEN")]
    pub(super) allow: Option<String>,
    // The daemon writes no label, but takes every flag of `berth layout` so that one set serves both.
    #[arg(long = "domain-label", alias = "block-label", hide = true)]
    _labels: Vec<String>,
}

/// The keys of a `--topology`.
#[derive(clap::Args)]
pub(super) struct FurtherTopology {
    #[arg(long)]
    pub(super) inventory: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) layout: LayoutArgs,
}

fn interval(text: &str) -> Result<Duration, String> {
    let time = parse_duration(text).map_err(|error| error.to_string())?;
    let sensible = Duration::from_millis(10)..=Duration::from_secs(86_400);
    sensible.contains(&time).then_some(time).ok_or("it must be from 10ms to 1d".into())
}
