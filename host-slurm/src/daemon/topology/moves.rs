//! Changing the members of blocks in the running Slurm, through each node's `Topology=`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use berth_engine::types::Finding;
use berth_layout::preflight::DYNAMIC_RELEASE;
use berth_topology::{Plugin, Shape, Topology, some_nodes};

use super::effective::effective;
use super::gap::Gap;
use crate::daemon::pass::PassContext;
use crate::daemon::state::State;
use crate::nodes::Node;
use crate::setting::Setting;

/// The misplaced nodes, by what it takes to place them.
#[derive(Default)]
pub(super) struct Moves {
    /// Each node's `Topology=` while it is out of the lines that change, and afterwards.
    pub live: BTreeMap<String, [String; 2]>,
    pub need_reconfigure: BTreeSet<String>,
    /// Dynamic nodes that are in no line yet. They need a reconfigure too, but more may be coming.
    pub late: BTreeSet<String>,
    /// Those that someone else's `Topology=` places.
    overridden: BTreeSet<String>,
}

/// One topology of the file: the line that each node is on, and the one that it should be on.
struct Membership<'a> {
    name: &'a str,
    plugin: Plugin,
    now: HashMap<&'a str, &'a str>,
    wanted: HashMap<&'a str, &'a str>,
    is_berths: bool,
    /// The nodes on several lines, of which a `Topology=` can name only one.
    repeated: BTreeSet<&'a str>,
}

pub(super) fn has_foreign_override(node: &Node, state: &State) -> bool {
    !node.topology.is_empty() && state.overrides.get(&node.name) != Some(&node.topology)
}

impl Moves {
    pub async fn plan(gap: &Gap, pass: &mut PassContext<'_>) -> Result<Self> {
        let mut moves = Self::default();
        let is_foreign = |name: &String| has_foreign_override(&pass.cluster.nodes[name], pass.store.get());
        let movable: BTreeSet<_>;
        (moves.overridden, movable) = gap.misplaced(pass).into_iter().partition(is_foreign);
        let Some(output) = gap.parts.first().map(|part| &part.output).filter(|_| !movable.is_empty()) else {
            return Ok(moves);
        };

        let mut is_possible =
            pass.cluster.controller().await?.release >= DYNAMIC_RELEASE && pass.cluster.slurm.has_overrides();
        let mut others = Vec::new();
        for named in
            output.others().filter(|named| gap.parts.iter().all(|part| part.output.dialect.slurm_name() != named.name))
        {
            match &named.shape {
                Shape::Flat => {}
                Shape::Other(_) => is_possible = false,
                Shape::Lines(written) => match effective(&named.name, written, output, pass).await? {
                    Some(now) => others.push((&*named.name, now, written)),
                    None => is_possible = false,
                },
            }
        }
        let own = gap.parts.iter().filter_map(|it| {
            Some(Membership::new(it.output.dialect.slurm_name(), it.effective.as_ref()?, &it.wanted, true))
        });
        let all: Vec<_> =
            own.chain(others.iter().map(|(name, now, written)| Membership::new(name, now, written, false))).collect();
        for name in movable {
            let node = &pass.cluster.nodes[&name];
            // A dynamic node's `Topology=` outlasts a reconfigure, and so does that of a cloud node until it powers down.
            let lasts = |[_, after]: &[String; 2]| node.is(&["CLOUD"]) || (node.is_dynamic() && !after.is_empty());
            match overrides(&name, &all).filter(|steps| is_possible && !lasts(steps)) {
                Some(steps) => _ = moves.live.insert(name, steps),
                None if node.is_dynamic() && all.iter().all(|it| !it.is_berths || !it.now.contains_key(&*name)) => {
                    _ = moves.late.insert(name)
                }
                None => _ = moves.need_reconfigure.insert(name),
            }
        }
        Ok(moves)
    }

    /// A node first leaves its blocks: giving one the block that it has already takes it out of block scheduling.
    pub async fn apply(&self, pass: &mut PassContext<'_>) -> Result<()> {
        for step in 0..2 {
            let mut equal = BTreeMap::<_, Vec<&str>>::new();
            for (node, steps) in self.live.iter().filter(|(_, steps)| step == 0 || steps[0] != steps[1]) {
                equal.entry(&steps[step]).or_default().push(node);
            }
            // Noted first, so that after a crash the value is known to be Berth's.
            pass.store.update(|state| {
                state.pending = equal
                    .iter()
                    .flat_map(|(value, nodes)| nodes.iter().map(|node| ((*node).into(), (*value).clone())))
                    .collect();
                state.read.iter_mut().for_each(|read| read.overridden.extend(self.live.keys().cloned()));
            })?;
            for (value, nodes) in equal {
                pass.set(&nodes, &Setting::Topology(value.clone())).await?;
            }
            pass.store.update(|state| state.overrides.append(&mut state.pending))?;
        }
        pass.report.moved.extend(self.live.keys().cloned());
        Ok(())
    }

    pub fn overridden_finding(&self, pass: &PassContext) -> Option<Finding> {
        let first = &pass.cluster.nodes.get(self.overridden.first()?)?;
        let nodes = some_nodes(self.overridden.iter().map(String::as_str));
        let message = format!(
            "the `Topology=` of {nodes} outranks the file, and is not the ledger's: `{}` has `{}`",
            first.name, first.topology
        );
        let help = format!(
            "remove it from `slurm.conf`, slurmd's `--conf` or Slinky's annotation if it is set there, and run `scontrol update \
             NodeName={} Topology=`; Berth then puts the node where the ledger has it",
            first.name
        );
        Some(Finding::error("overridden", message).with_help(help))
    }
}

impl<'a> Membership<'a> {
    /// Someone else's topology keeps what it has now. A node that has fallen out of it gets its line in the file back.
    fn new(name: &'a str, now: &'a Topology, file: &'a Topology, is_berths: bool) -> Self {
        let (homes, mut wanted) = (now.homes(), file.homes());
        if !is_berths {
            let lines: BTreeSet<_> = now.blocks.iter().map(|line| &*line.name).collect();
            wanted.retain(|_, line| lines.contains(line));
            wanted.extend(&homes);
        }
        let mut seen = BTreeSet::new();
        let repeated =
            now.blocks.iter().flat_map(|line| &line.nodes).map(String::as_str).filter(|node| !seen.insert(*node));
        Self { name, plugin: now.plugin, repeated: repeated.collect(), now: homes, wanted, is_berths }
    }
}

/// A `Topology=` takes its node out of every topology that it does not name. None where that cannot be avoided safely.
fn overrides(node: &str, all: &[Membership]) -> Option<[String; 2]> {
    let mut steps = [Vec::new(), Vec::new()];
    for topology in all {
        let (now, wanted) = (topology.now.get(node), topology.wanted.get(node));
        let stays = wanted.is_some() && now == wanted && !(topology.is_berths && topology.repeated.contains(node));
        if stays && (topology.plugin == Plugin::Block || topology.repeated.contains(node)) {
            return None;
        }
        let part = wanted.map(|line| format!("{}:{line}", topology.name));
        steps[0].extend(part.clone().filter(|_| stays));
        steps[1].extend(part);
    }
    Some(steps.map(|parts| parts.join(",")))
}
