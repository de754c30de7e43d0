//! `berth controller` and `berth crds`.

use std::time::Duration;

use berth_host_k8s::controller::{self, Options};
use berth_rollout::Supervisor;

use crate::context::{Context, Outcome};
use crate::daemon::{DaemonArgs, block_on};

#[derive(clap::Args)]
pub struct Args {
    /// The InferenceCluster that stands for this cluster [default: the only one]
    #[arg(long, env = "BERTH_CLUSTER", value_name = "NAME")]
    cluster: Option<String>,
    /// Log each write and make none; no Lease is taken
    #[arg(long)]
    dry_run: bool,
    /// How long a standby waits for a leader that has gone silent
    #[arg(long, env = "BERTH_LEASE_DURATION", value_name = "TIME", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,
    /// How long a replica's pods may stay unbound or missing before it is tried elsewhere or gives up its room
    #[arg(long, env = "BERTH_PENDING_TIMEOUT", value_name = "TIME", default_value = "2m", value_parser = pending_timeout)]
    pending_timeout: Duration,
    #[command(flatten)]
    daemon: DaemonArgs,
}

fn lease_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    anyhow::ensure!((1..=3600).contains(&duration.as_secs()), "it must be between 1s and 1h");
    Ok(duration)
}

fn pending_timeout(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    anyhow::ensure!((1..=86_400).contains(&duration.as_secs()), "it must be between 1s and 24h");
    Ok(duration)
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    let options = Options {
        cluster: args.cluster,
        dry_run: args.dry_run,
        lease_duration: args.lease_duration,
        pending_timeout: args.pending_timeout,
    };
    block_on(async {
        let (service, rollout, by_flags) = args.daemon.prepare(context, args.dry_run).await?;
        let supervisor = Supervisor::spawn(rollout, None, &service)?;
        controller::run(context.cluster.connect().await?, service, supervisor, by_flags, options).await?;
        Ok(Outcome::Yes)
    })
}

pub fn print_crds(context: &Context) -> anyhow::Result<Outcome> {
    context.print(&berth_files::yaml::documents(&controller::crds()?)?)?;
    Ok(Outcome::Yes)
}
