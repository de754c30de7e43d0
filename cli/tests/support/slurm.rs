//! A real Slurm, started by `scripts/lab/slurm-lab`. It needs root.

use std::collections::BTreeSet;
use std::process::Command;

use super::{Ran, Scratch, command, root, run, wait_for};

/// How `berth slurm` reaches the cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Rest,
    Scontrol,
}

/// A cluster that is stopped when dropped. It starts with a `topology.conf` of one block, which Berth did not write.
pub struct SlurmLab {
    scratch: Scratch,
}

impl SlurmLab {
    /// Starts slurmctld, slurmrestd and a slurmd for each node of a hostlist, so that jobs can run.
    pub fn up(nodes: &str) -> Self {
        Self::up_with(&["--nodes", nodes])
    }

    /// Takes the options of `slurm-lab up`, such as `--no-slurmd` and `--topology FILE`.
    #[track_caller]
    pub fn up_with(options: &[&str]) -> Self {
        let lab = Self { scratch: Scratch::new() };
        lab.script("up", options).exits(0);
        lab.issue_token(86_400);
        lab
    }

    /// Runs a command of `slurm-lab` on this cluster: `ctld` restarts slurmctld, and `slurmd NAME` starts a node.
    pub fn script(&self, command: &str, args: &[&str]) -> Ran {
        run(Command::new(root().join("scripts/lab/slurm-lab")).arg(command).arg(self.path("")).args(args), "")
    }

    /// Runs a program such as `sbatch` inside the cluster.
    pub fn exec(&self, args: &[&str]) -> Ran {
        self.script("exec", args)
    }

    /// What a successful `scontrol` prints.
    #[track_caller]
    pub fn scontrol(&self, args: &[&str]) -> String {
        self.exec(&[&["scontrol"], args].concat()).exits(0).stdout
    }

    /// A file of the cluster, such as `conf/topology.conf` or `log/slurmctld.log`.
    pub fn path(&self, name: &str) -> String {
        self.scratch.path(&format!("lab/{name}"))
    }

    pub fn read(&self, name: &str) -> String {
        self.scratch.read(&format!("lab/{name}"))
    }

    pub fn write(&self, name: &str, contents: &str) -> String {
        self.scratch.write(&format!("lab/{name}"), contents)
    }

    /// Replaces the token in [`SlurmLab::token_file`] with one that lasts for `seconds`.
    pub fn issue_token(&self, seconds: u32) {
        self.scratch.write("token", self.scontrol(&["token", &format!("lifespan={seconds}")]));
    }

    pub fn token_file(&self) -> String {
        self.scratch.path("token")
    }

    pub fn rest_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.read("run/rest.port").trim())
    }

    /// `berth slurm`, set to reach this cluster and to react quickly.
    pub fn berth(&self, transport: Transport) -> Command {
        let mut berth = command();
        berth.arg("slurm").env("BERTH_BATCH_DELAY", "100ms").env("BERTH_POLL_INTERVAL", "1s");
        match transport {
            Transport::Rest => berth.args(["--rest-url", &self.rest_url(), "--token-file", &self.token_file()]),
            Transport::Scontrol => berth.args(["--scontrol", &self.path("bin/scontrol")]),
        };
        berth
    }

    /// A node's available and its active features, each sorted and joined with commas.
    pub fn features(&self, node: &str) -> [String; 2] {
        let shown = self.show(&["node", node]);
        ["AvailableFeatures=", "ActiveFeatures="].map(|field| {
            let list = shown.lines().find_map(|line| line.trim().strip_prefix(field)).unwrap();
            let features: BTreeSet<_> = list.split(',').filter(|feature| !["", "(null)"].contains(feature)).collect();
            Vec::from_iter(features).join(",")
        })
    }

    /// `scontrol show`, which waits out a reconfigure or a restart.
    pub fn show(&self, args: &[&str]) -> String {
        wait_for(&format!("scontrol to show {args:?}"), || {
            let shown = self.exec(&[&["scontrol", "show"], args].concat());
            (shown.code == Some(0) && shown.stderr.is_empty()).then_some(shown.stdout)
        })
    }

    /// How often slurmctld has been asked to reconfigure.
    pub fn reconfigures(&self) -> usize {
        self.read("log/slurmctld.log").matches("Processing Reconfiguration Request").count()
    }

    /// How many node updates slurmctld has served since it last started or reconfigured.
    pub fn node_updates(&self) -> usize {
        let statistics = self.exec(&["sdiag"]).exits(0).stdout;
        let line = statistics.lines().find(|line| line.trim().starts_with("REQUEST_UPDATE_NODE "));
        line.map_or(0, |line| line.split_once("count:").unwrap().1.split(' ').next().unwrap().parse().unwrap())
    }
}

impl Drop for SlurmLab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "slurmctld's log:\n{}",
                std::fs::read_to_string(self.path("log/slurmctld.log")).unwrap_or_default()
            );
        }
        self.script("down", &[]);
    }
}
