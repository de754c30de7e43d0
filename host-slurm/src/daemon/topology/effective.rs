//! The topologies that jobs get now: what slurmctld shows, or over slurmrestd what follows from the file that it read.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::Result;
use berth_layout::preflight::Override;
use berth_topology::{Line, Named, Output, Shape, Topology};

use super::late_nodes;
use crate::client::Slurm;
use crate::daemon::pass::PassContext;
use crate::daemon::state::Read;

/// A topology with only the nodes that are really in it. None if Slurm does not have it, or that cannot be told.
/// `file` gives the sizes that Slurm does not show.
pub(super) async fn effective(
    name: &str,
    file: &Topology,
    output: &Output,
    pass: &mut PassContext<'_>,
) -> Result<Option<Topology>> {
    let controller = pass.cluster.controller().await?;
    let (mut topology, shown) = match pass.cluster.slurm.topology(name, controller.release).await? {
        Some(mut loaded) => {
            loaded.complete_sizes(file);
            (loaded.topology, loaded.members)
        }
        None => match believed(name, output, pass) {
            Some(topology) => (topology, None),
            None => return Ok(None),
        },
    };
    let late =
        late_nodes::find(&topology, pass.cluster, &controller, shown.as_ref(), pass.store.get().dynamic_nodes.as_ref());
    for line in &mut topology.blocks {
        line.nodes.retain(|node| pass.cluster.nodes.contains_key(node) && !late.contains(node));
    }
    Ok(Some(topology).filter(|topology| !topology.blocks.is_empty()))
}

fn believed(name: &str, output: &Output, pass: &PassContext) -> Option<Topology> {
    let read = pass.store.get().read.as_ref()?;
    let file = output.holding(Some(read.text.clone()));
    let Named { shape: Shape::Lines(topology), .. } = file.all().iter().find(|named| named.name == name)? else {
        return None;
    };
    let mut joined = BTreeMap::<_, Vec<_>>::new();
    for node in pass.cluster.nodes.values() {
        let own = Override::parse(&node.name, &node.topology).filter(|part| part.topology == name);
        own.for_each(|part| joined.entry(part.leaf()).or_default().push(&node.name));
    }
    let is_placed_by_file = |node: &&String| !read.overridden.contains(*node);
    let line = |line: &Line| {
        Line::new(
            &line.name,
            line.nodes.iter().filter(is_placed_by_file).chain(joined.get(&*line.name).into_iter().flatten().copied()),
        )
    };
    Some(Topology { blocks: topology.blocks.iter().map(line).collect(), ..topology.clone() })
}

/// Brings the state up to date with slurmctld. `readable` is when the output's text came within its reach.
pub(super) async fn observe(output: &Output, readable: Option<SystemTime>, pass: &mut PassContext<'_>) -> Result<()> {
    let started = pass.cluster.controller().await?.started;
    let readable = readable.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    let (nodes, is_asked) = (&pass.cluster.nodes, matches!(pass.cluster.slurm, Slurm::Scontrol(_)));
    let registered = late_nodes::dynamic_nodes(pass.cluster);
    pass.store.update(|state| {
        let own = [std::mem::take(&mut state.overrides), std::mem::take(&mut state.pending)].into_iter().flatten();
        let is_set = |(name, own): &(String, String)| {
            !own.is_empty() && nodes.get(name).is_some_and(|node| node.topology == *own)
        };
        state.overrides = own.filter(is_set).collect();
        let has_restarted = state.read.take_if(|read| read.started != started).is_some();
        if is_asked {
            state.read = None;
        } else if state.read.is_none() && readable.is_some_and(|time| time.as_secs() <= started) {
            state.read = Some(Read { started, text: output.current.text.clone(), overridden: BTreeSet::new() });
        }
        if let Some(read) = &mut state.read {
            read.overridden
                .extend(nodes.values().filter(|node| !node.topology.is_empty()).map(|node| node.name.clone()));
        }
        // Those that were there before a restart have been read from its state.
        let known = state.dynamic_nodes.take().filter(|_| !has_restarted || registered.is_empty());
        state.dynamic_nodes = Some(known.map_or(registered.clone(), |known| &known & &registered));
    })
}
