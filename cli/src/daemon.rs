//! The flags and the start-up that the controller and the Slurm daemon share.

use std::net::SocketAddr;
use std::time::Duration;

use berth_host_core::policy::Decider;
use berth_host_core::service::{Options, Service};

use crate::context::{Context, Outcome};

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
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl DaemonArgs {
    /// Starts the service and its policy, and runs `work` with them.
    pub fn run(
        &self,
        context: &Context,
        work: impl AsyncFnOnce(Service, Decider) -> anyhow::Result<Outcome>,
    ) -> anyhow::Result<Outcome> {
        block_on(async {
            let json_logs = self.log_format == LogFormat::Json;
            let service =
                Service::start(Options { listen: self.listen, json_logs, batch_delay: self.batch_delay }).await?;
            work(service, context.decider()?.clone()).await
        })
    }
}

/// Runs a command's asynchronous part.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    berth_host_core::install_tls();
    // The work is waiting on other servers, and the policy has threads of its own.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}
