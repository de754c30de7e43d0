//! A cluster with an inventory file, as most scenarios need it.

use std::collections::BTreeMap;
use std::process::Command;

use berth_topology::hostlist;

use crate::support::process::Daemon;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{Ran, Scratch, berth, run, wait_for, wait_until};

pub const TOPOLOGY: &str = "conf/topology.conf";
pub const HEADER: &str = "node,parent,base,position,features\n";
/// Two parents of two racks of two nodes.
pub const FULL: &str = "n[1-2],d1,r1,1,a\nn[3-4],d1,r2,2,\nn[5-6],d2,r1,1,\nn[7-8],d2,r2,2,\n";
pub const SIZES: [&str; 4] = ["--nodes-per-block", "2", "--blocks-per-domain", "2"];

pub struct Site {
    pub lab: SlurmLab,
    pub transport: Transport,
    pub scratch: Scratch,
}

impl Site {
    /// Eight nodes, `n1` to `n8`, with no topology file in Berth's way.
    pub fn new(transport: Transport, rows: &str) -> Self {
        let site = Self::on(SlurmLab::up("n[1-8]"), transport, rows);
        std::fs::remove_file(site.lab.path(TOPOLOGY)).unwrap();
        site
    }

    pub fn on(lab: SlurmLab, transport: Transport, rows: &str) -> Self {
        let site = Self { lab, transport, scratch: Scratch::new() };
        site.list(rows);
        site
    }

    /// Replaces the inventory.
    pub fn list(&self, rows: &str) {
        self.scratch.write("racks.csv", format!("{HEADER}{rows}"));
    }

    /// `berth slurm` for features alone.
    pub fn features_command(&self) -> Command {
        let mut command = self.lab.berth(self.transport);
        command.args(["--inventory", &self.scratch.path("racks.csv")]);
        command
    }

    /// `berth slurm` for topology and features. Flags override the sizes.
    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.features_command();
        for (flag, value) in
            [("--topology-file", &*self.lab.path(TOPOLOGY)), (SIZES[0], SIZES[1]), (SIZES[2], SIZES[3])]
        {
            if !flags.contains(&flag) {
                command.args([flag, value]);
            }
        }
        command.args(flags);
        command
    }

    pub fn once(&self, flags: &[&str]) -> Ran {
        run(self.command(flags).arg("--once"), "")
    }

    /// Starts the daemon and waits until it has nothing left to do.
    pub fn daemon(&self, flags: &[&str]) -> Daemon {
        let daemon = Daemon::start(&mut self.command(flags));
        self.settle(&daemon);
        daemon
    }

    /// Waits for a pass that begins after this call and ends with Slurm in step.
    pub fn settle(&self, daemon: &Daemon) {
        passes(daemon, 2);
        let loaded = if self.transport == Transport::Rest { "unknown" } else { "yes" };
        let wanted = format!("berth_slurm_topology_loaded{{state=\"{loaded}\"}} 1");
        wait_until("Slurm to be in step", || {
            let metrics = daemon.get("/metrics");
            [&wanted, "berth_slurm_topology_written 1", "berth_slurm_features_behind 0"]
                .iter()
                .all(|line| metrics.contains(line))
        });
    }

    /// Puts a line of bash in the place of Berth's `scontrol`, for a fault that the real one cannot be made to show.
    pub fn wrap_scontrol(&self, script: &str) {
        let real = self.lab.path("bin/scontrol-real");
        if !std::fs::exists(&real).unwrap() {
            std::fs::copy(self.lab.path("bin/scontrol"), &real).unwrap();
        }
        self.lab.write("bin/scontrol", &format!("#!/usr/bin/env bash\nreal={real}\n{script}\n"));
    }

    /// The lines of the topology file, without comments.
    pub fn lines(&self) -> Vec<String> {
        let text = std::fs::read_to_string(self.lab.path(TOPOLOGY)).unwrap_or_default();
        text.lines().filter(|line| !line.starts_with('#') && !line.is_empty()).map(String::from).collect()
    }

    /// Waits until the file and slurmctld both have a block's line.
    pub fn wait_for_block(&self, name: &str, nodes: &str) {
        let line = format!("BlockName={name} Nodes={nodes}");
        wait_until(&format!("{line} in the file"), || self.lines().contains(&line));
        wait_until(&format!("{line} in Slurm"), || {
            let shown = self.lab.show(&["topology"]);
            shown.lines().any(|line| {
                line.starts_with(&format!("BlockName={name} ")) && line.contains(&format!("Nodes={nodes} "))
            })
        });
    }

    /// The block or the leaf of each node in slurmctld.
    pub fn effective(&self, topology: &str) -> BTreeMap<String, String> {
        let shown = self.lab.show(&["topology", topology]);
        let lines = shown.lines().filter(|line| !line.starts_with("Aggregated") && !line.contains("Switches="));
        let field = |line: &str, key: &str| line.split(' ').find_map(|word| Some(word.split_once(key)?.1.to_owned()));
        let nodes = |line| hostlist::expand(&field(line, "Nodes=").unwrap_or_default()).unwrap();
        lines.flat_map(|line| nodes(line).into_iter().map(move |node| (node, field(line, "Name=").unwrap()))).collect()
    }

    /// The block of each node in the ledger.
    pub fn recorded(&self) -> BTreeMap<String, String> {
        let ledger =
            berth(&["ledger", "show", "-o", "json", "--ledger", &self.lab.path("conf/berth-ledger.json")]).json();
        let blocks = ledger["blocks"].as_array().unwrap().iter();
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        blocks
            .flat_map(|block| block["nodes"].as_array().unwrap().iter().map(|node| (text(node), text(&block["name"]))))
            .collect()
    }

    /// Runs `scontrol` with these words.
    pub fn by_hand(&self, command: &str) {
        self.lab.scontrol(&Vec::from_iter(command.split(' ')));
    }

    pub fn add_to_slurm_conf(&self, line: &str) {
        self.lab.write("conf/slurm.conf", &format!("{}{line}\n", self.lab.read("conf/slurm.conf")));
    }

    /// What is not Berth's: the partitions, and the nodes' weights and other features.
    pub fn others_settings(&self) -> String {
        let nodes = self.lab.show(&["nodes"]);
        let words = nodes.split_whitespace().filter(|word| word.starts_with("Weight=") || word.contains("Features="));
        let values = words.map(|word| {
            let items = word.split(['=', ',']).filter(|item| !item.starts_with("k8s/") && *item != "(null)");
            Vec::from_iter(std::collections::BTreeSet::from_iter(items)).join(",") + " "
        });
        let partitions = self.lab.scontrol(&["--oneliner", "show", "partitions"]);
        let mut partitions = Vec::from_iter(partitions.lines().map(|line| line.replace(" NodeSets=ALL", "")));
        partitions.sort();
        String::from_iter(values) + &partitions.join("\n")
    }

    /// Everything that shows a write: the file's identity, and slurmctld's own counts.
    pub fn writes(&self) -> (u64, usize, usize) {
        let file = std::fs::metadata(self.lab.path(TOPOLOGY)).unwrap();
        let changed = file.modified().unwrap().duration_since(std::time::UNIX_EPOCH).unwrap();
        (changed.as_nanos() as u64, self.lab.reconfigures(), self.lab.node_updates())
    }
}

/// The last token in a report or a log.
pub fn token(text: &str) -> &str {
    text.rsplit_once("--allow ").unwrap().1.split('`').next().unwrap()
}

/// Waits until the daemon has finished `count` more passes.
pub fn passes(daemon: &Daemon, count: u32) {
    let done = || daemon.metric("berth_passes_total");
    let wanted = done() + f64::from(count);
    wait_until("more passes", || done() >= wanted);
}

pub fn wait_for_features(lab: &SlurmLab, node: &str, available: &str, active: &str) {
    wait_until(&format!("{node} to have {available} and {active}"), || lab.features(node) == [available, active]);
}

/// Starts a long job, and returns its id and the nodes that it got.
pub fn start_job(lab: &SlurmLab, options: &[&str]) -> (String, String) {
    let submit = [&["sbatch", "--parsable", "--output=/dev/null", "--wrap=sleep 3600"], options].concat();
    let id = lab.exec(&submit).exits(0).stdout.trim().to_owned();
    let nodes = wait_for("the job to start", || running_on(lab, &id));
    (id, nodes)
}

pub fn running_on(lab: &SlurmLab, job: &str) -> Option<String> {
    let nodes = lab.exec(&["squeue", "--noheader", "--states=RUNNING", "--format=%N", "--jobs", job]).stdout;
    Some(nodes.trim().to_owned()).filter(|nodes| !nodes.is_empty())
}
