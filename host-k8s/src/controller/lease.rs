//! Leader election by Lease.
//!
//! It is our own because two properties matter here: every change of the Lease is a compare-and-swap, and a leader that
//! cannot reach the API server stops before a standby may start. Only local clocks are read, so skew does no harm.

use std::time::Duration;

use berth_service::Service;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};

const NAME: &str = "berth-controller";

#[derive(PartialEq)]
enum Claim {
    Won,
    /// It is someone else's.
    Taken,
    /// It changed between reading and writing, which need not mean that its holder did.
    Raced,
}

pub(super) struct Election {
    leases: Api<Lease>,
    identity: String,
    duration: Duration,
    /// The version of the Lease last seen, and since when it has been that.
    seen: (Option<String>, Instant),
    /// When the request that last won or renewed the Lease was sent.
    renewed: Instant,
}

impl Election {
    pub fn new(client: Client, duration: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "berth".into());
        let identity = format!("{host}_{}_{}", std::process::id(), jiff::Timestamp::now().subsec_nanosecond());
        let now = Instant::now();
        Self { leases: Api::default_namespaced(client), identity, duration, seen: (None, now), renewed: now }
    }

    fn interval(&self) -> Duration {
        self.duration / 8
    }

    /// Returns once this process leads. A standby that can read the Lease counts as ready.
    pub async fn win(&mut self, service: &Service) {
        let mut last_error = None;
        loop {
            let attempt = timeout(self.duration / 2, self.claim()).await;
            let attempt =
                attempt.map_err(|_| "no answer".into()).and_then(|won| won.map_err(|error| error.to_string()));
            service.set_ready("the API server", attempt.is_ok());
            if attempt != Ok(Claim::Won) {
                service.started();
            }
            match &attempt {
                Ok(Claim::Won) => return,
                Err(error) if last_error.as_ref() != Some(error) => tracing::warn!(error, "cannot take the lease"),
                _ => {}
            }
            last_error = attempt.err();
            sleep(self.interval()).await;
        }
    }

    /// Runs `work` until it ends, which gives true, or until the Lease is lost.
    pub async fn hold_during(mut self, work: impl Future<Output = ()>) -> anyhow::Result<(Self, bool)> {
        let (stop, stopped) = oneshot::channel::<()>();
        // Renewal has a task of its own, since a pass over a large cluster computes for long without yielding.
        let mut renewal = tokio::spawn(async move {
            tokio::select! {
                () = self.hold() => {}
                _ = stopped => {}
            }
            self
        });
        tokio::select! {
            biased;
            election = &mut renewal => Ok((election?, false)),
            () = work => {
                drop(stop);
                Ok((renewal.await?, true))
            }
        }
    }

    /// Renews the Lease, and returns once this process can no longer be sure that it leads.
    async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + self.duration * 2 / 3;
            let renewal = async {
                sleep(self.interval()).await;
                self.claim().await
            };
            if let Err(_) | Ok(Ok(Claim::Taken)) = timeout_at(deadline, renewal).await {
                return;
            }
        }
    }

    /// Frees the Lease if it is ours, so that a standby need not wait it out.
    pub async fn resign(&self) {
        let release = async {
            let mut lease = self.leases.get(NAME).await?;
            let spec = lease.spec.get_or_insert_default();
            if spec.holder_identity.take_if(|holder| *holder == self.identity).is_some() {
                self.leases.replace(NAME, &PostParams::default(), &lease).await?;
            }
            kube::Result::<()>::Ok(())
        };
        let _ = timeout(Duration::from_secs(5), release).await;
    }

    /// Takes or renews the Lease, unless it is someone else's.
    async fn claim(&mut self) -> kube::Result<Claim> {
        let sent = Instant::now();
        let mut lease = self.leases.get_opt(NAME).await?.unwrap_or_default();
        let version = lease.metadata.resource_version.clone();
        if self.seen.0 != version {
            self.seen = (version.clone(), Instant::now());
        }
        let spec = lease.spec.get_or_insert_default();
        let now = MicroTime(jiff::Timestamp::now());
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            let term = Duration::from_secs(spec.lease_duration_seconds.unwrap_or(0).unsigned_abs().into());
            if spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty()) && self.seen.1.elapsed() < term {
                return Ok(Claim::Taken);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(self.duration.as_secs_f64().ceil() as i32);
        lease.metadata.name = Some(NAME.into());
        let written = match version {
            Some(_) => self.leases.replace(NAME, &PostParams::default(), &lease).await,
            None => self.leases.create(&PostParams::default(), &lease).await,
        };
        match written {
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(Claim::Raced),
            written => written.map(|_| self.renewed = sent).map(|()| Claim::Won),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpListener;

    use super::*;

    /// A server that answers every request with a Lease that nobody holds.
    fn obliging_server() -> Client {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(BufReader::new) {
                let head = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
                let mut body = vec![0; length.sum()];
                let answer = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"metadata\":{\"resourceVersion\":\"1\"}}";
                let _ = stream.read_exact(&mut body).and_then(|()| stream.get_mut().write_all(answer.as_bytes()));
            }
        });
        berth_service::install_tls();
        Client::try_from(kube::Config::new(address.parse().unwrap())).unwrap()
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn work_that_does_not_yield_keeps_the_lease() {
        let duration = Duration::from_secs(6);
        let election = Election::new(obliging_server(), duration);
        let work = async {
            std::thread::sleep(duration);
            sleep(Duration::from_millis(10)).await;
        };
        let (election, has_ended) = election.hold_during(work).await.unwrap();
        assert!(has_ended && election.renewed.elapsed() < duration);
    }
}
