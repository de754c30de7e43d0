//! The loop that every reconciler runs in.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Service, Wake, locked};

/// A pass runs this often even if nothing is heard, in case a change was missed.
const RESYNC: Duration = Duration::from_secs(300);
/// How long a pass may go on after a signal. Every write is safe to cut short, but a finished pass reports better.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

/// Something that brings the world in line with the policy's answer.
pub trait Reconciler: Send {
    /// Names it in logs and metrics.
    const NAME: &'static str;
    /// Changes that never pause are still acted on after this many batching delays.
    const LONGEST_BURST: u32 = 10;

    /// Reads, decides and writes what differs. Returns how soon it needs to run again if nothing changes. An error is
    /// logged and retried with backoff.
    fn pass(&mut self) -> impl Future<Output = anyhow::Result<Option<Duration>>> + Send;

    /// Caps the wait after a failed pass.
    fn longest_backoff(&self) -> Duration {
        Duration::MAX
    }
}

/// Waits that double with each failure in a row.
#[derive(Debug, Default)]
pub struct Backoff(Option<ExponentialBackoff>);

impl Backoff {
    const LONGEST: Duration = Duration::from_secs(30);
    const WAITS: ExponentialBuilder = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Self::LONGEST)
        .without_max_times();

    /// Counts a failure and says how long to wait.
    pub fn failed(&mut self) -> Duration {
        self.0.get_or_insert_with(|| Self::WAITS.build()).next().unwrap_or(Self::LONGEST)
    }

    pub fn succeeded(&mut self) {
        self.0 = None;
    }
}

/// How far a reconciler has come with its whole input in view.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Loading,
    Tried,
    Succeeded,
}

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(super) struct PassMetrics {
    count: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
}

impl PassMetrics {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            count: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 3.0, 9))),
        };
        registry.register("passes", "Passes of each reconciler, by result", metrics.count.clone());
        registry.register("pass_seconds", "How long passes take", metrics.seconds.clone());
        metrics
    }
}

impl Service {
    /// Runs a pass now and one after each burst of rings, until shutdown.
    pub async fn reconcile<R: Reconciler>(&self, mut reconciler: R, wake: &Wake) {
        let mut backoff = Backoff::default();
        locked(&self.0.progress).insert(R::NAME, Progress::Loading);
        loop {
            let out_of_time = async {
                self.shutdown().cancelled().await;
                sleep(SHUTDOWN_GRACE).await;
            };
            let pause = tokio::select! {
                pause = self.measured_pass(&mut reconciler, wake, &mut backoff) => pause,
                () = out_of_time => return,
            };
            if self.shutdown().run_until_cancelled(self.next_burst(wake, pause, R::LONGEST_BURST)).await.is_none() {
                return;
            }
        }
    }

    /// The progress of the slowest reconciler.
    pub fn progress(&self) -> Progress {
        locked(&self.0.progress).values().copied().min().unwrap_or(Progress::Loading)
    }

    async fn measured_pass<R: Reconciler>(&self, reconciler: &mut R, wake: &Wake, backoff: &mut Backoff) -> Duration {
        let (start, label) = (Instant::now(), ("reconciler", R::NAME));
        let loaded = !wake.is_loading();
        let outcome = reconciler.pass().await;
        if loaded && !wake.is_loading() {
            let reached = if outcome.is_ok() { Progress::Succeeded } else { Progress::Tried };
            locked(&self.0.progress).entry(R::NAME).and_modify(|progress| *progress = reached.max(*progress));
        }
        self.0.passes.seconds.get_or_create(&[label]).observe(start.elapsed().as_secs_f64());
        self.0.passes.count.get_or_create(&[label, ("result", if outcome.is_ok() { "ok" } else { "error" })]).inc();
        match outcome {
            Ok(wanted) => {
                backoff.succeeded();
                wanted.map_or(RESYNC, |wanted| wanted.min(RESYNC))
            }
            Err(error) => {
                let wait = backoff.failed().min(reconciler.longest_backoff());
                tracing::warn!(reconciler = R::NAME, error = format!("{error:#}"), retry_in = ?wait, "pass failed");
                wait
            }
        }
    }

    /// Waits for a ring and then for quiet, or for `pause` if nothing rings.
    async fn next_burst(&self, wake: &Wake, pause: Duration, longest: u32) {
        if !pause.is_zero() && timeout(pause, wake.rung()).await.is_ok() {
            let quiet = self.0.options.batch_delay;
            let latest = Instant::now() + quiet.min(RESYNC) * longest;
            let _ = timeout_at(latest, async { while timeout(quiet, wake.rung()).await.is_ok() {} }).await;
        }
    }
}
