//! The topologies that jobs get now: what slurmctld shows, or over slurmrestd what follows from the file that it read.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use berth_layout::preflight::Override;
use berth_topology::{Line, Named, Output, Shape, Topology};

use super::late_nodes;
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
    let file = output.holding(Some(read.text.clone()?));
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
    let nodes = &pass.cluster.nodes;
    let registered = late_nodes::dynamic_nodes(pass.cluster);
    pass.store.update(|state| {
        let own = [std::mem::take(&mut state.overrides), std::mem::take(&mut state.pending)].into_iter().flatten();
        let is_set = |(name, own): &(String, String)| {
            !own.is_empty() && nodes.get(name).is_some_and(|node| node.topology == *own)
        };
        state.overrides = own.filter(is_set).collect();
        if let Some(earlier) = state.read.take_if(|read| read.started != started) {
            state.dynamic_nodes = Some(earlier.registered);
        }
        let text = || readable.is_some_and(|time| time.as_secs() <= started).then(|| output.current.text.clone());
        let read = state.read.get_or_insert_with(|| Read { started, text: text(), ..Read::default() });
        read.overridden.extend(nodes.values().filter(|node| !node.topology.is_empty()).map(|node| node.name.clone()));
        state.dynamic_nodes.get_or_insert_with(|| registered.clone()).retain(|node| registered.contains(node));
        read.registered = registered;
    })
}
