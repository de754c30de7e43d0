//! `topology.conf`, written and read.

use std::collections::HashMap;

use berth_input::report::Problem;

use crate::conf_syntax::{Conf, Statement};
use crate::hostlist;
use crate::lines::{Line, Plugin, Shape, Topology, sizes};

/// A line of `earlier` keeps the comments above it, and its own text if that is right already.
pub(crate) fn render(topology: &Topology, earlier: Option<&Conf>) -> String {
    let (mut written, mut end) = (HashMap::new(), 0);
    for (index, statement) in earlier.iter().flat_map(|conf| &conf.statements).enumerate() {
        let text = earlier.map_or("", |conf| &conf.text);
        let comments = text[end..statement.span.start].split_inclusive('\n');
        let comments =
            String::from_iter(comments.filter(|line| line.trim_start().starts_with('#') || line.trim().is_empty()));
        let name = statement.get("blockname").or(statement.get("switchname")).unwrap_or_default();
        written.insert(name, (index, comments, statement, text[statement.span.clone()].trim_end()));
        end = statement.span.end;
    }
    let unit = if topology.plugin == Plugin::Tree { "SwitchName" } else { "BlockName" };
    let lines = topology
        .blocks
        .iter()
        .map(|line| (line, "Nodes"))
        .chain(topology.switches.iter().map(|line| (line, "Switches")));
    let mut lines: Vec<_> = lines.collect();
    if topology.plugin == Plugin::Tree {
        lines.sort_by_key(|(line, _)| written.get(&*line.name).map_or(usize::MAX, |(index, ..)| *index));
    }
    let keep = |name: &str, is_right: &dyn Fn(&Statement) -> bool, new: String| match written.get(name) {
        Some((_, comments, statement, text)) => {
            format!("{comments}{}\n", if is_right(statement) { text } else { &*new })
        }
        None => new + "\n",
    };
    let mut text = String::from_iter(lines.into_iter().map(|(line, members)| {
        let is_right = |old: &Statement| {
            old.get("blocksizes").is_none()
                && member_line(old, &mut { hostlist::MAX_NAMES }).is_ok_and(|old| old == *line)
        };
        // A bare `Nodes=` is a parse error.
        let members = if line.nodes.is_empty() { String::new() } else { format!(" {members}={}", line.hostlist()) };
        keep(&line.name, &is_right, format!("{unit}={}{members}", line.name))
    }));
    if topology.plugin == Plugin::Block {
        let sizes = sizes(&topology.block_sizes);
        text += &keep("", &|old| old.get("blocksizes") == Some(&sizes), format!("BlockSizes={sizes}"));
    }
    text
}

fn member_line(statement: &Statement, allowance: &mut usize) -> Result<Line, Problem> {
    let members = statement.get("nodes").or(statement.get("switches")).unwrap_or_default();
    Line::parse(&statement.pairs[0].1, members, allowance).map_err(|cause| statement.problem(cause))
}

/// None if it has no block and is no other kind of topology.
pub(crate) fn parse(conf: &Conf) -> Result<Option<Shape>, Problem> {
    let (mut lines, mut switches, mut block_sizes, mut allowance) =
        (Vec::new(), Vec::new(), Vec::new(), hostlist::MAX_NAMES);
    let is_tree = conf.headed("switchname").next().is_some();
    if conf.headed("ringname").next().is_some() {
        return Ok(Some(Shape::Other("ring")));
    }
    let (plugin, unit, others) = match is_tree {
        true => (Plugin::Tree, "switchname", &["nodes", "switches", "linkspeed"][..]),
        false => (Plugin::Block, "blockname", &["nodes", "blocksizes"][..]),
    };
    for statement in &conf.statements {
        let is_unit = statement.pairs[0].0 == unit;
        let fits = |key: &str| others.contains(&key) && (is_unit || key == "blocksizes");
        if let Some((key, _)) = statement.pairs.iter().skip(is_unit.into()).find(|(key, _)| !fits(key)) {
            return Err(statement.problem(format!("`{key}` has no place here in a {} topology", plugin.name())));
        }
        if let Some(value) = statement.get("blocksizes") {
            let sizes = value.split(',').map(str::parse).collect::<Result<_, _>>();
            block_sizes = sizes.map_err(|_| statement.problem(format!("`{value}` is not a list of sizes")))?;
        }
        if is_unit {
            let list = if statement.get("switches").is_some() { &mut switches } else { &mut lines };
            list.push(member_line(statement, &mut allowance)?);
        }
    }
    let topology = if is_tree { Topology::tree(lines, switches) } else { Topology::of_blocks(block_sizes, lines) };
    Ok((is_tree || !topology.blocks.is_empty()).then_some(Shape::Lines(topology)))
}
