//! Slurm through slurmrestd.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use berth_service::locked;
use reqwest::header::HeaderValue;
use reqwest::{Certificate, Client, RequestBuilder, StatusCode, Url, redirect};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::start_time::{StartTime, Statistics};
use super::{Config, Controller, SUSPEND_EXCLUSIONS};
use crate::nodes::{Node, Seconds};
use crate::partitions::Partition;
use crate::setting::Setting;

/// The `v0.0.N` versions whose nodes, updates and statistics are known to have the shape used here.
const KNOWN_VERSIONS: RangeInclusive<u32> = 41..=45;
/// The first that is sure to take one update for many nodes.
const BATCH_VERSION: u32 = 42;
const TOPOLOGY_VERSION: u32 = 43;
const CONF_VERSION: u32 = 45;
const NOT_NEGOTIATED: u32 = 0;
const AUTHENTICATION_ERROR: i64 = 1007;

/// Where the JWT comes from. It has no `Debug`, so that it cannot reach a log.
pub enum Token {
    Fixed(String),
    /// Read for every request, so a rotated token is used at once.
    File(PathBuf),
}

impl Token {
    async fn header(&self) -> Result<HeaderValue> {
        let text = match self {
            Self::Fixed(text) => text.clone(),
            Self::File(path) => tokio::fs::read_to_string(path)
                .await
                .with_context(|| format!("cannot read the token file `{}`", path.display()))?,
        };
        // `scontrol token` prints an assignment.
        let token = text.trim().trim_start_matches("SLURM_JWT=");
        ensure!(!token.is_empty(), "the Slurm token is empty");
        let mut header = HeaderValue::from_str(token).context("the Slurm token is not one line of text")?;
        header.set_sensitive(true);
        Ok(header)
    }
}

/// A slurmrestd.
pub struct Rest {
    client: Client,
    base: String,
    token: Token,
    version: AtomicU32,
    start: Mutex<StartTime>,
}

/// The parts of slurmrestd's replies that are read. Each endpoint fills its own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    errors: Vec<Problem>,
    meta: Value,
    slurm_conf: Value,
    slurm_conf_meta: Value,
    partitions: Option<Vec<Partition>>,
    nodes: Option<Vec<Node>>,
    statistics: Statistics,
    paths: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Problem {
    error_number: i64,
    error: String,
    description: String,
}

impl Rest {
    /// `authorities` is a PEM file to trust in place of the system's certificates.
    pub fn new(url: &str, token: Token, authorities: Option<&Path>, timeout: Duration) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = parsed.context("the slurmrestd URL must begin with `http://` or `https://` and name a host")?;
        ensure!(url.username().is_empty() && url.password().is_none(), "the slurmrestd URL must hold no credentials");
        berth_service::install_tls();
        // A redirect or a proxy would be handed the token.
        let builder = Client::builder().timeout(timeout).redirect(redirect::Policy::none()).no_proxy();
        let builder = match authorities {
            Some(path) => builder.tls_certs_only(read_certificates(path)?),
            None if url.scheme() == "http" => builder.tls_certs_only([]),
            None => builder,
        };
        // slurmrestd drops idle connections without notice, and a failed update is not retried for us.
        let client = builder.pool_max_idle_per_host(0).build().context("cannot set up TLS for slurmrestd")?;
        let base = url.as_str().trim_end_matches('/').into();
        Ok(Self { client, base, token, version: AtomicU32::new(NOT_NEGOTIATED), start: Mutex::default() })
    }

    pub(super) async fn controller(&self) -> Result<Controller> {
        let has_conf = self.version().await? >= CONF_VERSION;
        let Reply { meta, statistics, slurm_conf: conf, slurm_conf_meta: about, .. } =
            self.get(if has_conf { "conf" } else { "diag/" }).await?;
        let release = meta.pointer("/slurm/release").and_then(Value::as_str).unwrap_or_default().parse()?;
        if !has_conf {
            return Ok(Controller { release, started: locked(&self.start).update(&statistics), config: None });
        }
        let list =
            |key: &str| Vec::from_iter(conf[key].as_array().into_iter().flatten().filter_map(Value::as_str)).join(",");
        let config = Config {
            path: about["SLURM_CONF"].as_str().unwrap_or_default().into(),
            hash: Some(
                serde_json::from_value(about["HashValue"].clone()).context("slurmrestd did not show `HashValue`")?,
            ),
            reconfig_flags: list("ReconfigFlags"),
            plugin: conf["TopologyPlugin"].as_str().unwrap_or_default().into(),
            controllers: conf["controllers"].as_array().map_or(1, Vec::len),
            suspend_exclusions: SUSPEND_EXCLUSIONS.map(list),
        };
        let Seconds(started) =
            serde_json::from_value(about["BOOT_TIME"].clone()).context("slurmrestd did not show `BOOT_TIME`")?;
        Ok(Controller { release, started, config: Some(config) })
    }

    pub(super) async fn all_nodes(&self) -> Result<Vec<Node>> {
        let Reply { nodes, errors, .. } = self.get("nodes/?flags=ALL&flags=FUTURE").await?;
        nodes.filter(|_| errors.is_empty()).context("slurmrestd did not list the nodes")
    }

    pub(super) async fn partitions(&self) -> Result<Vec<Partition>> {
        let Reply { partitions, errors, .. } = self.get("partitions/?flags=ALL").await?;
        partitions.filter(|_| errors.is_empty()).context("slurmrestd did not list the partitions")
    }

    /// It does not show a node that is FUTURE.
    pub(super) async fn nodes(&self, names: &[&str]) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for name in names {
            // An unknown node is a success without `nodes`.
            nodes.extend(self.get(&format!("node/{name}")).await?.nodes.unwrap_or_default());
        }
        Ok(nodes)
    }

    pub(super) async fn set(&self, nodes: &[&str], setting: &Setting) -> Result<()> {
        let mut update = setting.json();
        if self.version().await? < BATCH_VERSION {
            for node in nodes {
                self.send(self.client.post(self.url(&format!("node/{node}")).await?).json(&update)).await?;
            }
            return Ok(());
        }
        update["name"] = nodes.into();
        self.send(self.client.post(self.url("nodes/").await?).json(&update)).await.map(drop)
    }

    pub(super) fn has_overrides(&self) -> bool {
        self.version.load(Ordering::Relaxed) >= TOPOLOGY_VERSION
    }

    pub(super) async fn reconfigure(&self) -> Result<()> {
        self.get("reconfigure/").await.map(drop)
    }

    async fn get(&self, endpoint: &str) -> Result<Reply> {
        self.send(self.client.get(self.url(endpoint).await?)).await
    }

    async fn url(&self, endpoint: &str) -> Result<String> {
        Ok(format!("{}/slurm/v0.0.{}/{endpoint}", self.base, self.version().await?))
    }

    async fn version(&self) -> Result<u32> {
        let mut version = self.version.load(Ordering::Relaxed);
        if version == NOT_NEGOTIATED {
            let specification = self.send(self.client.get(format!("{}/openapi/v3", self.base))).await?;
            version = choose_version(specification.paths.keys())?;
            self.version.store(version, Ordering::Relaxed);
            tracing::debug!(version, "chose the slurmrestd API version");
        }
        Ok(version)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let unreachable = |error: reqwest::Error| {
            anyhow!(error.without_url()).context(format!("cannot reach slurmrestd at `{}`", self.base))
        };
        let request = request.header("X-SLURM-USER-TOKEN", self.token.header().await?);
        let response = request.header("Accept", "application/json").send().await.map_err(unreachable)?;
        let status = response.status();
        if status == StatusCode::NOT_FOUND {
            // An upgrade may have retired our version.
            self.version.store(NOT_NEGOTIATED, Ordering::Relaxed);
        }
        interpret(status, &response.bytes().await.map_err(unreachable)?)
    }
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate>> {
    let pem = std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
    let certificates = Certificate::from_pem_bundle(&pem).ok().filter(|certificates| !certificates.is_empty());
    certificates.with_context(|| format!("`{}` holds no PEM certificate", path.display()))
}

/// The newest known version on offer, or else the oldest of those that came after.
fn choose_version<'a>(paths: impl Iterator<Item = &'a String>) -> Result<u32> {
    let offered: Vec<u32> =
        paths.filter_map(|path| path.strip_prefix("/slurm/v0.0.")?.strip_suffix("/nodes/")?.parse().ok()).collect();
    let known = offered.iter().filter(|version| KNOWN_VERSIONS.contains(version)).max();
    let newer = offered.iter().filter(|version| *version > KNOWN_VERSIONS.end()).min();
    let oldest = KNOWN_VERSIONS.start();
    known.or(newer).copied().with_context(|| format!("slurmrestd offers no node API of version v0.0.{oldest} or later"))
}

/// The status for one fault differs between releases, so the error number decides. Bodies are never quoted whole,
/// since a proxy's error page can echo the token.
fn interpret(status: StatusCode, body: &[u8]) -> Result<Reply> {
    let reply: Result<Reply> = super::parse_json(body);
    let problem = reply.iter().flat_map(|reply| &reply.errors).find(|problem| problem.error_number != 0);
    if status == StatusCode::UNAUTHORIZED || problem.is_some_and(|problem| problem.error_number == AUTHENTICATION_ERROR)
    {
        bail!("slurmrestd refused the token, which is wrong or has expired");
    }
    if let Some(Problem { error_number, error, description }) = problem {
        bail!("slurmrestd: {description}: {error} (error {error_number})");
    }
    ensure!(status.is_success(), "slurmrestd answered with HTTP status {status}");
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_known_version_is_preferred() {
        let choose = |versions: &[u32]| {
            let paths: Vec<_> = versions.iter().map(|version| format!("/slurm/v0.0.{version}/nodes/")).collect();
            choose_version(paths.iter()).ok()
        };
        assert_eq!(choose(&[40, 41, 42]), Some(42));
        assert_eq!(choose(&[44, 45, 46, 47]), Some(45));
        assert_eq!(choose(&[47, 46, 48]), Some(46));
        assert_eq!(choose(&[39, 40]), None);
    }

    #[test]
    fn the_error_number_decides_whatever_the_status() {
        let body =
            |number| format!(r#"{{"errors": [{{"error_number": {number}, "error": "e", "description": "d"}}]}}"#);
        let message = |status, body: &str| interpret(status, body.as_bytes()).err().map(|error| error.to_string());
        assert_eq!(message(StatusCode::OK, &body(0)), None);
        assert_eq!(message(StatusCode::OK, &body(2018)).unwrap(), "slurmrestd: d: e (error 2018)");
        assert!(message(StatusCode::INTERNAL_SERVER_ERROR, &body(1007)).unwrap().contains("token"));
        let echoed = message(StatusCode::BAD_GATEWAY, "X-SLURM-USER-TOKEN: secret").unwrap();
        assert_eq!(echoed, "slurmrestd answered with HTTP status 502 Bad Gateway");
    }
}
