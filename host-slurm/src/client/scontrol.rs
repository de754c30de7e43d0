//! Slurm through the `scontrol` program, which is run without a shell.

use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use berth_layout::preflight::{DYNAMIC_RELEASE, Release};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use tokio::process::Command;

use super::{Config, Controller, SUSPEND_EXCLUSIONS};
use crate::loaded::Loaded;
use crate::nodes::{Node, NodeList};
use crate::partitions::{Partition, PartitionList};
use crate::setting::Setting;

/// What `scontrol show topology` says when slurmctld holds no topology of that name, and when it holds one of another
/// kind than the files that `scontrol` itself has just read.
const NOT_LOADED: [&str; 2] = ["topology configuration is not available", "topology_g_topoinfo_unpack"];

/// A site may have chosen an older form, which lacks a node's `Topology=`.
const JSON: &str = "--json=latest";

/// The `scontrol` of a cluster.
pub struct Scontrol {
    pub program: PathBuf,
    pub timeout: Duration,
}

impl Scontrol {
    pub(super) async fn controller(&self) -> Result<Controller> {
        let output = self.run(&["show", "config"]).await?;
        parse_config(&String::from_utf8_lossy(&output))
    }

    /// JSON, because a feature that someone else set can hold anything, and must be written back as it was.
    pub(super) async fn all_nodes(&self) -> Result<Vec<Node>> {
        self.nodes_of(&[]).await
    }

    pub(super) async fn nodes(&self, names: &[&str]) -> Result<Vec<Node>> {
        self.nodes_of(&[&names.join(",")]).await
    }

    async fn nodes_of(&self, names: &[&str]) -> Result<Vec<Node>> {
        let arguments = [&["--all", "--future", JSON, "show", "nodes"], names].concat();
        Ok(super::parse_json::<NodeList>(&self.run(&arguments).await?)?.nodes)
    }

    pub(super) async fn partitions(&self) -> Result<Vec<Partition>> {
        Ok(super::parse_json::<PartitionList>(&self.run(&["--all", JSON, "show", "partitions"]).await?)?.partitions)
    }

    /// The JSON lacks them.
    pub(super) async fn job_defaults(&self) -> Result<Vec<(String, String)>> {
        let text = self.run(&["--all", "--oneliner", "show", "partitions"]).await?;
        let value = |line: &str, key: &str| line.split(' ').find_map(|pair| pair.strip_prefix(key)).map(String::from);
        let text = String::from_utf8_lossy(&text);
        Ok(text.lines().filter_map(|line| value(line, "PartitionName=").zip(value(line, "JobDefaults="))).collect())
    }

    pub(super) async fn set(&self, nodes: &[&str], setting: &Setting) -> Result<()> {
        self.run(&Vec::from_iter(setting.arguments(&nodes.join(",")).iter().map(String::as_str))).await.map(drop)
    }

    pub(super) async fn reconfigure(&self) -> Result<()> {
        self.run(&["reconfigure"]).await.map(drop)
    }

    /// Releases before 25.05 have one topology, and take a name for a block's.
    pub(super) async fn topology(&self, name: &str, release: Release) -> Result<Loaded> {
        let name = (release >= DYNAMIC_RELEASE).then_some(name);
        let arguments: Vec<&str> = ["show", "topology"].into_iter().chain(name).collect();
        let output = self.output(&arguments).await?;
        // Its exit status is 0 even when it could not ask.
        let complaint = String::from_utf8_lossy(&output.stderr);
        if output.stdout.is_empty() && !complaint.is_empty() && !NOT_LOADED.iter().any(|sign| complaint.contains(sign))
        {
            bail!("`scontrol show topology` failed: {}", last_line(&complaint));
        }
        Loaded::parse(&String::from_utf8_lossy(&output.stdout))
    }

    async fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let Output { status, stdout, stderr } = self.output(arguments).await?;
        if !status.success() {
            let complaint = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
            bail!("`scontrol {}` failed: {}", subcommand(arguments), last_line(&complaint));
        }
        Ok(stdout)
    }

    async fn output(&self, arguments: &[&str]) -> Result<Output> {
        let mut command = Command::new(&self.program);
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        // The user's own choices of format would change what is printed.
        command.env("TZ", "UTC").env_remove("SLURM_TIME_FORMAT");
        let Ok(output) = tokio::time::timeout(self.timeout, command.output()).await else {
            bail!("`scontrol {}` did not finish in {:?}", subcommand(arguments), self.timeout);
        };
        output.with_context(|| format!("cannot run `{}`", self.program.display()))
    }
}

fn subcommand<'a>(arguments: &[&'a str]) -> &'a str {
    arguments.iter().find(|argument| !argument.starts_with('-')).copied().unwrap_or_default()
}

fn last_line(complaint: &str) -> &str {
    complaint.trim().lines().last().unwrap_or("it gave no reason")
}

fn parse_config(text: &str) -> Result<Controller> {
    let value = |key: &str| {
        let mut pairs = text.lines().filter_map(|line| line.split_once('='));
        let found = pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim());
        found.with_context(|| format!("`scontrol show config` did not print `{key}`"))
    };
    let boot: DateTime = value("BOOT_TIME")?.parse().context("cannot read slurmctld's `BOOT_TIME`")?;
    let started = boot.to_zoned(TimeZone::UTC)?.timestamp().as_second().unsigned_abs();
    let optional = |key: &str| value(key).unwrap_or_default().trim_start_matches("(null)").to_owned();
    let hash = value("HASH_VAL")?.split_once("Slurmctld=0x").map(|(_, hex)| u32::from_str_radix(hex, 16));
    let config = Config {
        path: optional("SLURM_CONF"),
        hash: hash.transpose().context("cannot read slurmctld's `HASH_VAL`")?,
        reconfig_flags: optional("ReconfigFlags"),
        plugin: optional("TopologyPlugin"),
        controllers: text.lines().filter(|line| line.starts_with("SlurmctldHost[")).count(),
        suspend_exclusions: SUSPEND_EXCLUSIONS.map(optional),
    };
    Ok(Controller { release: value("SLURM_VERSION")?.parse()?, started, config: Some(config) })
}
