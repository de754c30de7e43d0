//! The flags and the start-up that the controller and the Slurm daemon share.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use berth_decider::Decider;
use berth_rollout::{PolicySource, Rollout, RolloutSpec, Store, Supervisor, needs_rebuild};
use berth_service::{Options, Service};

use crate::context::{Context, Outcome};
use crate::loading::loader;

#[derive(clap::Args)]
pub struct DaemonArgs {
    /// Serve /healthz, /readyz and /metrics here, as in 127.0.0.1:8080
    #[arg(long, env = "BERTH_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// How to write logs; BERTH_LOG sets their level
    #[arg(long, env = "BERTH_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// How long a change waits for others to join it
    #[arg(long, env = "BERTH_BATCH_DELAY", value_name = "TIME", default_value = "2s", value_parser = humantime::parse_duration)]
    batch_delay: Duration,
    /// Keeps the last good policy here, so that a restart serves it whatever has become of its source
    #[arg(long, env = "BERTH_STATE_DIR", value_name = "FOLDER", help_heading = "Policy")]
    state_dir: Option<PathBuf>,
    /// How often to ask a registry what a tag points to
    #[arg(long, env = "BERTH_POLICY_POLL", value_name = "TIME", default_value = "1m", value_parser = humantime::parse_duration, help_heading = "Policy")]
    policy_poll: Duration,
    /// A policy to run beside the active one; its differences are reported and never applied
    #[arg(long, env = "BERTH_SHADOW_POLICY", value_name = "SOURCE", help_heading = "Policy")]
    shadow_policy: Option<PolicySource>,
    /// The shadow policy's settings; alone, they are tried with the module of --policy
    #[arg(long, env = "BERTH_SHADOW_SETTINGS", value_name = "SETTINGS", help_heading = "Policy")]
    shadow_settings: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// How long a daemon runs, and whether it writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Run {
    Continuous,
    Once,
    Dry,
}

impl Run {
    pub fn of(dry_run: bool, once: bool) -> Self {
        match (dry_run, once) {
            (true, _) => Self::Dry,
            (false, true) => Self::Once,
            (false, false) => Self::Continuous,
        }
    }
}

impl DaemonArgs {
    /// Starts the policy that the flags name, and runs `work` while it is watched for changes.
    pub fn run(
        &self,
        context: &Context,
        run: Run,
        work: impl AsyncFnOnce(Service, Decider) -> anyhow::Result<Outcome>,
    ) -> anyhow::Result<Outcome> {
        block_on(async {
            let (service, mut rollout, wanted) = self.prepare(context, run == Run::Dry).await?;
            match rollout.start(&wanted) {
                // The supervisor reports it, and starts once there is a new module.
                Err(error) if run == Run::Continuous && needs_rebuild(&error) => {}
                started => started?,
            }
            let supervisor = Supervisor::spawn(rollout, Some(wanted), &service)?;
            if service.shutdown().run_until_cancelled(supervisor.decider().wait_for_policy()).await.is_none() {
                return Ok(Outcome::Yes);
            }
            let outcome = work(service.clone(), supervisor.decider().clone()).await;
            if !service.shutdown().is_cancelled() {
                supervisor.finish();
            }
            outcome
        })
    }

    /// The service, a rollout that has not started, and what the flags ask of it.
    pub async fn prepare(&self, context: &Context, dry_run: bool) -> anyhow::Result<(Service, Rollout, RolloutSpec)> {
        let json_logs = self.log_format == LogFormat::Json;
        let service = Service::start(Options { listen: self.listen, json_logs, batch_delay: self.batch_delay }).await?;
        let (source, settings) = (self.shadow_policy.as_ref(), self.shadow_settings.as_deref());
        let shadow =
            (source.is_some() || settings.is_some()).then(|| context.policy.other(source, settings)).transpose()?;
        let flags = context.policy.spec()?;
        let wanted = RolloutSpec { enforced: Some(flags.clone()), flags, shadow, ..RolloutSpec::default() };
        let store = self.state_dir.as_deref().map(|folder| Store::new(folder, dry_run));
        let decider = Decider::new(if dry_run { None } else { context.policy.journal()? });
        Ok((service, Rollout::new(loader()?, decider, store, self.policy_poll), wanted))
    }
}

/// Runs a command's asynchronous part.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    berth_service::install_tls();
    // The work is waiting on other servers, and the policy has threads of its own.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}
