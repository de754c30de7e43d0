//! What the controller and the Slurm daemon share as processes: logs, health, metrics, shutdown and the loop that
//! batches changes and retries failures.

mod http;
mod reconcile;
mod wake;

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use prometheus_client::registry::{Metric, Registry};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use self::reconcile::PassMetrics;
pub use self::reconcile::Progress;
pub use self::reconcile::{Backoff, Reconciler};
pub use self::wake::{FILE_POLL, Fingerprint, fingerprint};
pub use self::wake::{Loading, Subscribers, Wake};

/// How a daemon is run.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub listen: Option<SocketAddr>,
    pub json_logs: bool,
    /// How long a change waits for others to join it.
    pub batch_delay: std::time::Duration,
}

/// A running daemon. Clones share it.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    options: Options,
    registry: Mutex<Registry>,
    passes: PassMetrics,
    progress: Mutex<BTreeMap<&'static str, Progress>>,
    not_ready: Mutex<BTreeSet<String>>,
    shutdown: CancellationToken,
}

const STARTING: &str = "starting";

impl Service {
    /// Sets up logs, signals and the HTTP endpoints. The service is not ready until [`Service::started`].
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        start_logs(options.json_logs);
        crate::install_tls();
        let mut registry = Registry::with_prefix("berth");
        let service = Self(Arc::new(Shared {
            passes: PassMetrics::register(&mut registry),
            registry: Mutex::new(registry),
            progress: Mutex::default(),
            not_ready: Mutex::new([STARTING.into()].into()),
            shutdown: CancellationToken::new(),
            options,
        }));
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signals, shutdown) = (signal(kind)?, service.0.shutdown.clone());
            tokio::spawn(async move {
                signals.recv().await;
                tracing::info!("shutting down");
                shutdown.cancel();
            });
        }
        if let Some(address) = service.0.options.listen {
            http::serve(address, service.clone()).await.with_context(|| format!("cannot listen on {address}"))?;
        }
        Ok(service)
    }

    pub fn started(&self) {
        self.set_ready(STARTING, true);
    }

    /// `/readyz` fails, and names the part, while any part is not ready.
    pub fn set_ready(&self, part: &str, ready: bool) {
        let mut not_ready = locked(&self.0.not_ready);
        if ready {
            not_ready.remove(part)
        } else {
            not_ready.insert(part.into())
        };
    }

    /// Publishes a metric as `berth_<name>` and hands it back. Call it once for each name.
    pub fn metric<M: Metric + Clone + Default>(&self, name: &str, help: &str) -> M {
        let metric = M::default();
        locked(&self.0.registry).register(name, help, metric.clone());
        metric
    }

    /// Cancelled on SIGTERM or SIGINT.
    pub fn shutdown(&self) -> &CancellationToken {
        &self.0.shutdown
    }
}

fn start_logs(json: bool) {
    let filter = EnvFilter::try_from_env("BERTH_LOG").unwrap_or_else(|_| "berth=info,warn,kube=off".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    // This fails only where logs are set up already.
    let _ = if json {
        logs.json().flatten_event(true).try_init()
    } else {
        logs.with_ansi(std::io::stderr().is_terminal()).try_init()
    };
}

/// Locks a mutex whose value is whole at every moment, so that a panic elsewhere does not spread.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Chooses the cryptography behind TLS. Call it before making any HTTP client; calling it again does nothing.
#[expect(deprecated, reason = "`ring` lacks post-quantum key exchange, but kube uses it and it builds without CMake")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
