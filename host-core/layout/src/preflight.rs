//! Ways in which a topology that is valid by itself would still stop a particular Slurm, or miss its jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use berth_checks::topology::is_label_value;
use berth_engine::types::Finding;
use berth_topology::{Author, Dialect, Line, Output, Plugin, Topology, some_nodes};

/// The first release with empty and short blocks, unknown nodes in blocks, `topology.yaml` and `Topology=`.
pub const DYNAMIC_RELEASE: Release = Release(25, 5);

/// A Slurm release, such as 25.05.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u32, u32);

impl FromStr for Release {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let mut numbers = text.split(['.', '-']).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(year)), Some(Ok(month))) => Ok(Self(year, month)),
            _ => anyhow::bail!("cannot read the Slurm version `{text}`"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:02}", self.0, self.1)
    }
}

/// One part of a node's `Topology=`, which outranks the file.
#[derive(Clone, Copy)]
pub struct Override<'a> {
    pub node: &'a str,
    pub topology: &'a str,
    pub unit: &'a str,
}

impl<'a> Override<'a> {
    /// The parts of a value such as `tree:s1,berth:b2`.
    pub fn parse(node: &'a str, value: &'a str) -> impl Iterator<Item = Self> {
        let parts = value.split(',').map(str::trim).filter(|part| !part.is_empty());
        parts.map(|part| part.split_once(':').unwrap_or((part, ""))).map(move |(topology, unit)| Self {
            node,
            topology,
            unit,
        })
    }

    /// The block, or the last switch of `root:mid:leaf`.
    pub fn leaf(&self) -> &'a str {
        self.unit.rsplit(':').next().unwrap_or_default()
    }
}

/// What a host knows of the Slurm that will read an output.
pub struct Target<'a> {
    /// The oldest daemon's release, and how that is known. None counts as too old.
    pub oldest: (Option<Release>, String),
    /// Whether Slurm has a node of this name.
    pub knows: &'a dyn Fn(&str) -> bool,
    /// `TopologyPlugin`, if it is known. Empty if it is not set.
    pub plugin: Option<&'a str>,
    /// Those that would outlast a reconfigure.
    pub overrides: Vec<Override<'a>>,
    /// Each partition with the topology that it names, which is empty for the default. None if they are not known.
    pub partitions: Option<BTreeSet<(&'a str, &'a str)>>,
}

/// An error means that `wanted` must not be written.
pub fn check(output: &Output, wanted: &Topology, target: &Target) -> Vec<Finding> {
    let name = output.dialect.slurm_name();
    let pinned = pinned_blocks(wanted, name, &target.overrides).into_iter().map(|(block, nodes)| {
        let message = format!("{}, and slurmctld would not start on a topology without it", pinning(block, &nodes));
        Finding::error("block-in-use", message).with_help(UNPIN)
    });
    let findings = [
        too_old(output, wanted, target),
        shadowed(output),
        wrong_plugin(output, target),
        missing_topology(output, target),
        unused(output, target),
    ];
    findings.into_iter().flatten().chain(pinned).collect()
}

fn too_old(
    output: &Output,
    wanted: &Topology,
    Target { oldest: (release, evidence), knows, .. }: &Target,
) -> Option<Finding> {
    let least = if wanted.plugin == Plugin::Tree { 1 } else { wanted.nodes_per_block() };
    let is_whole = |line: &&Line| line.nodes.len() >= least && line.nodes.iter().all(|node| knows(node));
    let cause = match wanted.blocks.iter().find(|line| !is_whole(line)) {
        _ if release.is_some_and(|release| release >= DYNAMIC_RELEASE) => return None,
        _ if output.dialect != Dialect::Conf => "does not read `topology.yaml`".into(),
        Some(line) => format!("would exit on `{}`, which is empty or short of nodes that it knows", line.name),
        None => return None,
    };
    let finding =
        Finding::error("slurm-too-old", format!("{evidence}, and a daemon older than {DYNAMIC_RELEASE} {cause}"));
    Some(finding.with_help(format!("every slurmctld and slurmd needs Slurm {DYNAMIC_RELEASE} or later")))
}

/// Slurm ignores `topology.conf` where there is a `topology.yaml`, whichever of the two is Berth's.
fn shadowed(output: &Output) -> Option<Finding> {
    let (message, help) = match output.file_name() {
        "topology.conf" => (
            format!("Slurm reads `{}` and ignores `topology.conf`", output.sibling("topology.yaml")?.current.name),
            "have Berth write that one, or remove it",
        ),
        "topology.yaml" if !output.exists => {
            let conf = output.sibling("topology.conf").filter(|conf| conf.author() == Author::Other)?;
            (
                format!("a new `topology.yaml` would hide `{}`, which Berth did not write", conf.current.name),
                "move that one aside, or have Berth adopt it",
            )
        }
        _ => return None,
    };
    Some(Finding::error("shadowed", message).with_help(help))
}

/// A `topology.yaml` names its own plugins.
fn wrong_plugin(output: &Output, target: &Target) -> Option<Finding> {
    let needed = format!("topology/{}", output.plugin.name());
    let plugin =
        target.plugin.filter(|plugin| output.dialect == Dialect::Conf && !plugin.eq_ignore_ascii_case(&needed))?;
    let plugin = if plugin.is_empty() { "not set".into() } else { format!("`{plugin}`") };
    let message = format!("Slurm's `TopologyPlugin` is {plugin}, so it would not read Berth's `topology.conf`");
    let help = format!("set `TopologyPlugin={needed}`, or have Berth write a `topology.yaml`, which needs no plugin");
    Some(Finding::error("wrong-plugin", message).with_help(help))
}

/// As after a move from `topology.conf`, whose topology is called `default`, to YAML.
fn missing_topology(output: &Output, target: &Target) -> Option<Finding> {
    let is_missing =
        |name: &str| name != output.dialect.slurm_name() && output.others().all(|other| other.name != name);
    let partitions = target.partitions.iter().flatten().filter(|(_, topology)| !topology.is_empty());
    let mut named = partitions.map(|&(name, topology)| ("the partition ", name, topology));
    let mut overrides = target.overrides.iter().map(|entry| ("", entry.node, entry.topology));
    let is_lost = |&(_, _, topology): &(_, _, &str)| is_missing(topology);
    let (kind, name, topology) = named.find(is_lost).or_else(|| overrides.find(is_lost))?;
    let file = &output.current.name;
    let message = format!("the `Topology=` of {kind}`{name}` names the topology `{topology}`, which `{file}` lacks");
    let help = format!("clear it, or give Berth's topology that name, as `--topology-name {topology}` does");
    Some(Finding::error("topology-in-use", message).with_help(help))
}

fn unused(output: &Output, target: &Target) -> Option<Finding> {
    let (name, default) = (output.dialect.slurm_name(), output.default_name());
    if name == default || target.partitions.iter().flatten().any(|(_, topology)| *topology == name) {
        return None;
    }
    let message = format!("Slurm's default topology in `{}` is `{default}`, and not Berth's", output.current.name);
    let help = format!("only the jobs of a partition with `Topology={name}` use Berth's");
    Some(Finding::warning("not-default-topology", message).with_help(help))
}

const UNPIN: &str = "clear the node's `Topology=`, and remove it from wherever it is set";

fn pinning(block: &str, nodes: &[&str]) -> String {
    format!("the `Topology=` of {} names the block `{block}`", some_nodes(nodes.iter().copied()))
}

/// The blocks that overrides name and `wanted` lacks, with those nodes. slurmctld does not start without them.
fn pinned_blocks<'a>(wanted: &Topology, name: &str, overrides: &[Override<'a>]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let present: BTreeSet<&str> = wanted.blocks.iter().chain(&wanted.switches).map(|line| line.name.as_str()).collect();
    let mut pinned = BTreeMap::<_, Vec<_>>::new();
    for entry in overrides.iter().filter(|entry| entry.topology == name) {
        // In a tree, `root:mid:leaf` makes the switches below the first.
        let unit = entry.unit.split(':').next().filter(|unit| !unit.is_empty() && !present.contains(unit));
        unit.into_iter().for_each(|unit| pinned.entry(unit).or_default().push(entry.node));
    }
    pinned
}

/// Adds an empty line after the last parent for each pinned block whose name is safe to write, and pads them to whole
/// parents, since Slurm refuses some job sizes otherwise.
pub fn keep_pinned(wanted: &mut Topology, name: &str, overrides: &[Override]) -> Vec<Finding> {
    let (before, mut findings) = (wanted.blocks.len(), Vec::new());
    if wanted.plugin == Plugin::Tree {
        return findings;
    }
    for (block, nodes) in pinned_blocks(wanted, name, overrides).into_iter().filter(|(block, _)| is_label_value(block))
    {
        wanted.blocks.push(Line { name: block.into(), nodes: Vec::new() });
        let message = format!("{}, so it is kept although the layout lacks it", pinning(block, &nodes));
        findings.push(Finding::warning("block-kept", message).with_help(UNPIN));
    }
    let runs = wanted.block_sizes.iter().map(|&size| size as usize / wanted.nodes_per_block().max(1));
    let run = runs.filter(|&run| run > 0 && before.is_multiple_of(run)).max().unwrap_or(1);
    let mut number = wanted.blocks.len() - before;
    while !(wanted.blocks.len() - before).is_multiple_of(run) {
        number += 1;
        let name = format!("kept_b{number:02}");
        if wanted.blocks.iter().all(|line| line.name != name) {
            wanted.blocks.push(Line { name, nodes: Vec::new() });
        }
    }
    findings
}
