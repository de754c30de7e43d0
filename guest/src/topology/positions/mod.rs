//! Gives each parent its domain and each rack its block, without moving any that the ledger has.

mod block_names;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use regex_lite::Regex;

use super::graph::{Graph, Vertex, path};
use super::report::Report;
use super::tree::{Full, Tree};
use super::{Clock, Domain, NewBlock, Position, Rack, Shape};
use crate::Refusal;
use crate::types::Finding;
use crate::words;

pub(super) struct Positions {
    /// By vertex: the block that a rack has now, and the one that a node had before.
    blocks: Vec<Option<Position>>,
    /// How many racks took a position that nobody gave them.
    pub guessed: usize,
}

impl Positions {
    pub fn of(&self, vertex: Vertex) -> Option<Position> {
        self.blocks[vertex.index()]
    }
}

type NameBlock<'a> = &'a dyn Fn(&NewBlock) -> Result<Option<String>, String>;

pub(super) struct Placer<'a, 'b> {
    graph: &'a Graph<'a>,
    tree: &'a mut Tree<'b>,
    pattern: Option<Regex>,
    name_block: NameBlock<'a>,
    /// The domain whose racks are being placed.
    index: usize,
    positions: Positions,
    report: &'a mut Report,
}

fn position_pattern(pattern: &str) -> Result<Regex, Refusal> {
    let cause = match Regex::new(pattern) {
        Ok(regex) if regex.captures_len() > 1 => return Ok(regex),
        Ok(_) => "it captures nothing".into(),
        Err(error) => error.to_string(),
    };
    let finding = Finding::error("invalid-pattern", format!("invalid position pattern `{pattern}`: {cause}"));
    Err(vec![finding.with_help(r"put the position in parentheses, as in `rack(\d+)$`")])
}

fn former_positions(graph: &Graph, domains: &[Domain]) -> Vec<Option<Position>> {
    let mut positions = vec![None; graph.size()];
    for (index, domain) in domains.iter().enumerate() {
        for (block, rack) in domain.racks() {
            for node in rack.nodes().filter_map(|name| graph.node(name)) {
                positions[node.index()] = Some((index, block));
            }
        }
    }
    positions
}

impl<'a, 'b> Placer<'a, 'b> {
    pub fn new(
        graph: &'a Graph,
        tree: &'a mut Tree<'b>,
        shape: &Shape,
        name_block: NameBlock<'a>,
        report: &'a mut Report,
    ) -> Result<Self, Refusal> {
        let pattern = shape.position_pattern.as_deref().map(position_pattern).transpose()?;
        let positions = Positions { blocks: former_positions(graph, &tree.domains), guessed: 0 };
        Ok(Self { graph, tree, pattern, name_block, index: 0, positions, report })
    }

    pub fn place_all(mut self, clock: &mut Clock) -> Result<Positions, Refusal> {
        let mut present = HashMap::new();
        for parent in self.graph.parents() {
            let racks = self.graph.racks(parent);
            if racks.is_empty() {
                continue;
            }
            match self.tree.place(self.graph.path(parent), None, &[])? {
                Ok(index) => _ = present.insert(index, racks),
                Err(Full(depth)) => {
                    let (level, unit) = (&self.tree.sizes.levels[depth].name, self.graph.path(parent)[depth + 1]);
                    let cause = format!("every position of the {level} `{unit}` is taken");
                    let help = "raise the level's size, or free a position with `berth ledger release`";
                    racks.into_iter().for_each(|rack| self.leave_out(rack, "level-full", &cause, help));
                }
            }
        }
        for index in 0..self.tree.domains.len() {
            self.index = index;
            self.place_racks(&present.remove(&index).unwrap_or_default(), clock);
        }
        Ok(self.positions)
    }

    fn domain(&self) -> &Domain {
        &self.tree.domains[self.index]
    }

    fn place_racks(&mut self, racks: &[Vertex], clock: &mut Clock) {
        let known: HashMap<_, _> = self.domain().racks().map(|(block, rack)| (rack.id.clone(), block)).collect();
        let (mut new, mut claimed) = (Vec::new(), HashSet::new());
        for &rack in racks {
            match known.get(self.graph.name(rack)) {
                Some(&block) => _ = claimed.insert(self.keep(rack, block)),
                None => new.push(rack),
            }
        }
        new.retain(|&rack| !self.recognise(rack, &mut claimed));
        let mut changing = HashMap::new();
        new.retain(|&rack| !self.wait_for_the_rest(rack, &mut changing, clock));
        for (index, block) in self.tree.domains[self.index].blocks.iter_mut().enumerate() {
            block.rack.iter_mut().for_each(|rack| rack.changing_since = changing.get(&index).copied());
        }
        new.retain(|&rack| self.has_usable_name(rack));
        // Racks that were given a position choose before those that take any.
        new.retain(|&rack| !self.place_as_given(rack));
        let vanished = known.iter().filter(|(_, block)| !claimed.contains(block)).min_by_key(|(_, block)| **block);
        self.place_anywhere(&new, vanished.map(|(id, _)| id.as_str()));
    }

    fn keep(&mut self, rack: Vertex, block: usize) -> usize {
        self.positions.blocks[rack.index()] = Some((self.index, block));
        self.keep_name(rack, block);
        if self.given_position(rack).is_ok_and(|given| given.is_none_or(|given| given == block + 1)) {
            return block;
        }
        let (path, given) = (self.graph.rack_path(rack), words::names(self.position_texts(rack), 3));
        let message = format!("rack `{path}` is given position {given}, and stays at {}", block + 1);
        let help = format!("nothing moves by itself; `berth ledger release {path}` lets it move");
        self.note(Finding::warning("position-kept", message).with_help(help), rack);
        block
    }

    /// The block of this domain that had the most of a rack's nodes, and how many.
    fn origin(&self, rack: Vertex) -> Option<(usize, usize)> {
        let mut counts = BTreeMap::<usize, usize>::new();
        for (domain, block) in self.graph.nodes_of(rack).filter_map(|node| self.positions.of(node)) {
            *counts.entry(block).or_default() += usize::from(domain == self.index);
        }
        counts.into_iter().filter(|&(_, count)| count > 0).min_by_key(|&(_, count)| Reverse(count))
    }

    /// Gives a new id the block of a vanished rack, if it has most of that rack's nodes.
    fn recognise(&mut self, rack: Vertex, claimed: &mut HashSet<usize>) -> bool {
        let Some((block, shared)) = self.origin(rack) else { return false };
        let Some(old) = &mut self.tree.domains[self.index].blocks[block].rack else { return false };
        let had = old.nodes().count();
        if 2 * shared <= had || !claimed.insert(block) {
            return false;
        }
        let old_id = std::mem::replace(&mut old.id, self.graph.name(rack).into());
        let (path, name) = (self.graph.rack_path(rack), &self.domain().blocks[block].name);
        let message = format!("rack `{path}` has {shared} of the {had} nodes of `{old_id}`, so it keeps `{name}`");
        self.note(Finding::note("rack-returned", message), rack);
        self.keep(rack, block);
        true
    }

    /// A new id reaches a rack's nodes one at a time. Were the first of them placed as a new rack, the others would
    /// follow and the rack would have moved, so they stay where they are for the grace period.
    fn wait_for_the_rest(&mut self, rack: Vertex, changing: &mut HashMap<usize, u64>, clock: &mut Clock) -> bool {
        let Some((block, shared)) = self.origin(rack) else { return false };
        let since = self.domain().rack(block).and_then(|old| old.changing_since).unwrap_or(clock.now);
        if shared < self.graph.nodes_of(rack).count() || !clock.waits(since) {
            return false;
        }
        changing.insert(block, since);
        self.positions.blocks[rack.index()] = Some((self.index, block));
        let (path, name) = (self.graph.rack_path(rack), &self.domain().blocks[block].name);
        let message = format!("the nodes of the new rack `{path}` stay in `{name}` for the grace period");
        let help = "if the block's other nodes get the same id by then, the rack keeps that block";
        self.note(Finding::note("rack-changing", message).with_help(help), rack);
        true
    }

    /// Places or leaves out a rack that was given a position. False if it was given none.
    fn place_as_given(&mut self, rack: Vertex) -> bool {
        let (own, last) = (self.graph.rack_path(rack), self.tree.sizes.positions());
        match self.given_position(rack).map(|given| given.or_else(|| Some(self.block_with_name_of(rack)? + 1))) {
            Ok(None) => return false,
            Err(cause) => {
                let help =
                    "give it one whole number, from 1; if the column counts rack units, add `--column position=`";
                self.leave_out(rack, "invalid-position", &cause, help);
            }
            Ok(Some(position)) if position > last => {
                let cause = format!("position {position} is past the last, {last}");
                self.leave_out(
                    rack,
                    "position-out-of-range",
                    &cause,
                    "correct it, or raise the blocks per domain; `--column position=` ignores the column",
                );
            }
            Ok(Some(position)) => match self.domain().rack(position - 1) {
                None => self.take(rack, position - 1),
                Some(holder) => {
                    let holder = path(self.graph.parent_id(rack), &holder.id);
                    let cause = format!("position {position} belongs to `{holder}`");
                    let help = format!("correct it, or hand the place over with `berth ledger replace {holder} {own}`");
                    self.leave_out(rack, "position-taken", &cause, &help);
                }
            },
        }
        true
    }

    /// `vanished` is the id of a rack that has a place here and is not in the inventory.
    fn place_anywhere(&mut self, racks: &[Vertex], vanished: Option<&str>) {
        let mut blocks = 0..self.tree.sizes.positions();
        for &rack in racks {
            if let Some(block) = blocks.find(|&block| self.domain().rack(block).is_none()) {
                self.take(rack, block);
                self.positions.guessed += 1;
            } else {
                let cause = format!("all {} positions of its parent are taken", self.tree.sizes.positions());
                let help = match vanished {
                    Some(id) => {
                        let (old, new) = (path(self.graph.parent_id(rack), id), self.graph.rack_path(rack));
                        format!("`{old}` is gone; if this replaces it, run `berth ledger replace {old} {new}`")
                    }
                    None => "if the rack's id is right, raise the blocks per domain".into(),
                };
                self.leave_out(rack, "parent-full", &cause, &help);
            }
        }
    }

    fn take(&mut self, rack: Vertex, block: usize) {
        self.tree.grow(self.index, block + 1);
        self.tree.domains[self.index].blocks[block].rack = Some(Rack::new(self.graph.name(rack)));
        self.positions.blocks[rack.index()] = Some((self.index, block));
        self.name(rack, block);
        if self.pattern.is_some() && self.position_texts(rack).is_empty() {
            let message = format!("rack `{}` does not match the position pattern", self.graph.rack_path(rack));
            let help = format!("it takes the lowest free position, {}", block + 1);
            self.note(Finding::warning("pattern-mismatch", message).with_help(help), rack);
        }
    }

    /// What the inventory says, or else what the pattern captures.
    fn position_texts(&self, rack: Vertex) -> Vec<&str> {
        let texts: Vec<_> = self.graph.positions(rack).collect();
        let captured = || Some(self.pattern.as_ref()?.captures(self.graph.name(rack))?.get(1)?.as_str());
        if texts.is_empty() { captured().into_iter().collect() } else { texts }
    }

    fn given_position(&self, rack: Vertex) -> Result<Option<usize>, String> {
        let texts = self.position_texts(rack);
        let parse = |text: &&str| position(text).ok_or_else(|| format!("`{text}` is not a position"));
        let positions = texts.iter().map(parse).collect::<Result<BTreeSet<_>, _>>()?;
        if positions.len() > 1 {
            return Err(format!("it has the positions {}", words::names(texts, 3)));
        }
        Ok(positions.first().copied())
    }

    fn note(&mut self, finding: Finding, rack: Vertex) {
        self.report.add(finding, self.graph.nodes_of(rack).map(|node| self.graph.name(node)));
    }

    fn leave_out(&mut self, rack: Vertex, code: &str, cause: &str, help: &str) {
        let nodes: Vec<_> = self.graph.nodes_of(rack).map(|node| self.graph.name(node)).collect();
        let count = words::counted(nodes.len() as u64, "node");
        let message = format!("left out rack `{}` with {count}: {cause}", self.graph.rack_path(rack));
        self.report.leave_out_for(Finding::error(code, message).with_help(help), &nodes);
    }
}

/// A whole number from 1, which may be written as `01` or `1.0`.
fn position(text: &str) -> Option<usize> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let number = whole.parse::<u32>().ok().filter(|&number| number > 0)?;
    fraction.bytes().all(|digit| digit == b'0').then_some(number as usize)
}
