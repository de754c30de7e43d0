//! Gives each parent its domain and each rack its block, without moving any that the ledger has.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use regex_lite::Regex;

use super::fabric::{Fabric, Vertex, path};
use super::names::domain_name;
use super::report::Report;
use super::sizes::Sizes;
use super::{Clock, Domain, Rack, Seat, Shape};
use crate::Refusal;
use crate::types::Finding;
use crate::words;

pub(super) struct Seating {
    /// By vertex: the block that a rack has now, and the one that a node had before.
    seats: Vec<Option<Seat>>,
    /// How many racks took a position that nobody gave them.
    pub guessed: usize,
}

impl Seating {
    pub fn of(&self, vertex: Vertex) -> Option<Seat> {
        self.seats[vertex.index()]
    }
}

pub(super) fn seat(
    fabric: &Fabric,
    sizes: &Sizes,
    shape: &Shape,
    domains: &mut Vec<Domain>,
    clock: &mut Clock,
    report: &mut Report,
) -> Result<Seating, Refusal> {
    let pattern = shape.position_pattern.as_deref().map(position_pattern).transpose()?;
    let mut seating = Seating { seats: former_seats(fabric, domains), guessed: 0 };
    let mut present = seat_parents(fabric, sizes, domains)?;
    for (index, domain) in domains.iter_mut().enumerate() {
        let racks = present.remove(&index).unwrap_or_default();
        let pattern = pattern.as_ref();
        Usher { fabric, sizes, pattern, index, domain, seating: &mut seating, report }.seat_racks(&racks, clock);
    }
    Ok(seating)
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

fn former_seats(fabric: &Fabric, domains: &[Domain]) -> Vec<Option<Seat>> {
    let mut seats = vec![None; fabric.size()];
    for (index, domain) in domains.iter().enumerate() {
        for (block, rack) in domain.racks() {
            for node in rack.nodes().filter_map(|name| fabric.node(name)) {
                seats[node.index()] = Some((index, block));
            }
        }
    }
    seats
}

/// The inventory's racks by the index of their domain. A new parent takes a released domain, or else goes last.
fn seat_parents(
    fabric: &Fabric,
    sizes: &Sizes,
    domains: &mut Vec<Domain>,
) -> Result<HashMap<usize, Vec<Vertex>>, Refusal> {
    let indexed = || domains.iter().enumerate();
    let known: HashMap<_, _> = indexed().filter_map(|(index, domain)| Some((domain.id.clone()?, index))).collect();
    let mut released: Vec<_> = indexed().filter(|(_, domain)| domain.id.is_none()).map(|(index, _)| index).collect();
    let mut names: HashSet<_> = domains.iter().map(|domain| domain.name.clone()).collect();
    let mut present = HashMap::new();
    for parent in fabric.parents() {
        let (id, racks) = (fabric.name(parent), fabric.racks(parent));
        if let Some(&index) = known.get(id) {
            present.insert(index, racks);
        } else if !racks.is_empty() {
            let own = released.iter().position(|&index| domains[index].name == id);
            let index = if released.is_empty() { domains.len() } else { released.remove(own.unwrap_or(0)) };
            sizes.check_domains(index + 1)?;
            if let Some(old) = domains.get(index) {
                names.remove(&old.name);
            }
            let name = if id.is_empty() { String::new() } else { domain_name(id, |name| names.contains(name)) };
            names.insert(name.clone());
            let domain = Domain::new(id, name, sizes.lines());
            match domains.get_mut(index) {
                Some(old) => *old = domain,
                None => domains.push(domain),
            }
            present.insert(index, racks);
        }
    }
    Ok(present)
}

impl Domain {
    /// Each rack with the index of its block.
    pub(super) fn racks(&self) -> impl Iterator<Item = (usize, &Rack)> {
        self.blocks.iter().enumerate().filter_map(|(index, block)| Some((index, block.rack.as_ref()?)))
    }

    fn rack(&self, block: usize) -> Option<&Rack> {
        self.blocks.get(block)?.rack.as_ref()
    }
}

impl Rack {
    pub(super) fn nodes(&self) -> impl Iterator<Item = &str> {
        self.members.split_ascii_whitespace()
    }
}

/// Seats the racks of one domain.
struct Usher<'a, 'b> {
    fabric: &'a Fabric<'a>,
    sizes: &'a Sizes,
    pattern: Option<&'a Regex>,
    index: usize,
    domain: &'a mut Domain,
    seating: &'a mut Seating,
    report: &'a mut Report<'b>,
}

impl Usher<'_, '_> {
    fn seat_racks(&mut self, racks: &[Vertex], clock: &mut Clock) {
        let known: HashMap<_, _> = self.domain.racks().map(|(block, rack)| (rack.id.clone(), block)).collect();
        let (mut new, mut claimed) = (Vec::new(), HashSet::new());
        for &rack in racks {
            match known.get(self.fabric.name(rack)) {
                Some(&block) => _ = claimed.insert(self.keep(rack, block)),
                None => new.push(rack),
            }
        }
        new.retain(|&rack| !self.recognise(rack, &mut claimed));
        let mut changing = HashMap::new();
        new.retain(|&rack| !self.wait_for_the_rest(rack, &mut changing, clock));
        for (index, block) in self.domain.blocks.iter_mut().enumerate() {
            block.rack.iter_mut().for_each(|rack| rack.changing_since = changing.get(&index).copied());
        }
        // Racks that were given a position choose before those that take any.
        new.retain(|&rack| !self.seat_as_told(rack));
        let vanished = known.iter().filter(|(_, block)| !claimed.contains(block)).min_by_key(|(_, block)| **block);
        self.seat_anywhere(&new, vanished.map(|(id, _)| id.as_str()));
    }

    fn keep(&mut self, rack: Vertex, block: usize) -> usize {
        self.seating.seats[rack.index()] = Some((self.index, block));
        if self.given_position(rack).is_ok_and(|given| given.is_none_or(|given| given == block + 1)) {
            return block;
        }
        let (path, given) = (self.fabric.path(rack), words::names(self.position_texts(rack), 3));
        let message = format!("rack `{path}` is given position {given}, and stays at {}", block + 1);
        let help = format!("nothing moves by itself; `berth ledger release {path}` lets it move");
        self.note(Finding::warning("position-kept", message).with_help(help), rack);
        block
    }

    /// The block of this domain that had the most of a rack's nodes, and how many.
    fn origin(&self, rack: Vertex) -> Option<(usize, usize)> {
        let mut counts = BTreeMap::<usize, usize>::new();
        for (domain, block) in self.fabric.nodes_of(rack).filter_map(|node| self.seating.of(node)) {
            *counts.entry(block).or_default() += usize::from(domain == self.index);
        }
        counts.into_iter().filter(|&(_, count)| count > 0).min_by_key(|&(_, count)| Reverse(count))
    }

    /// Gives a new id the block of a vanished rack, if it has most of that rack's nodes.
    fn recognise(&mut self, rack: Vertex, claimed: &mut HashSet<usize>) -> bool {
        let Some((block, shared)) = self.origin(rack) else { return false };
        let Some(old) = &mut self.domain.blocks[block].rack else { return false };
        let had = old.nodes().count();
        if 2 * shared <= had || !claimed.insert(block) {
            return false;
        }
        let old_id = std::mem::replace(&mut old.id, self.fabric.name(rack).into());
        let (path, name) = (self.fabric.path(rack), &self.domain.blocks[block].name);
        let message = format!("rack `{path}` has {shared} of the {had} nodes of `{old_id}`, so it keeps `{name}`");
        self.note(Finding::note("rack-returned", message), rack);
        self.keep(rack, block);
        true
    }

    /// A new id reaches a rack's nodes one at a time. Were the first of them seated as a new rack, the others would
    /// follow and the rack would have moved, so they stay where they are for the grace period.
    fn wait_for_the_rest(&mut self, rack: Vertex, changing: &mut HashMap<usize, u64>, clock: &mut Clock) -> bool {
        let Some((block, shared)) = self.origin(rack) else { return false };
        let since = self.domain.rack(block).and_then(|old| old.changing_since).unwrap_or(clock.now);
        if shared < self.fabric.nodes_of(rack).count() || !clock.waits(since) {
            return false;
        }
        changing.insert(block, since);
        self.seating.seats[rack.index()] = Some((self.index, block));
        let (path, name) = (self.fabric.path(rack), &self.domain.blocks[block].name);
        let message = format!("the nodes of the new rack `{path}` stay in `{name}` for the grace period");
        let help = "if the block's other nodes get the same id by then, the rack keeps that block";
        self.note(Finding::note("rack-changing", message).with_help(help), rack);
        true
    }

    /// Seats or turns away a rack that was given a position. False if it was given none.
    fn seat_as_told(&mut self, rack: Vertex) -> bool {
        let (own, last) = (self.fabric.path(rack), self.sizes.positions());
        match self.given_position(rack) {
            Ok(None) => return false,
            Err(cause) => self.turn_away(rack, "invalid-position", &cause, "give it one whole number, from 1"),
            Ok(Some(position)) if position > last => {
                let cause = format!("position {position} is past the last, {last}");
                self.turn_away(rack, "position-out-of-range", &cause, "correct it, or raise the blocks per domain");
            }
            Ok(Some(position)) => match self.domain.rack(position - 1) {
                None => self.take(rack, position - 1),
                Some(holder) => {
                    let holder = path(self.fabric.parent_id(rack), &holder.id);
                    let cause = format!("position {position} belongs to `{holder}`");
                    let help = format!("correct it, or hand the place over with `berth ledger replace {holder} {own}`");
                    self.turn_away(rack, "position-taken", &cause, &help);
                }
            },
        }
        true
    }

    /// `vanished` is the id of a rack that has a place here and is not in the inventory.
    fn seat_anywhere(&mut self, racks: &[Vertex], vanished: Option<&str>) {
        let mut blocks = 0..self.sizes.positions();
        for &rack in racks {
            if let Some(block) = blocks.find(|&block| self.domain.rack(block).is_none()) {
                self.take(rack, block);
                self.seating.guessed += 1;
            } else {
                let cause = format!("all {} positions of its parent are taken", self.sizes.positions());
                let help = match vanished {
                    Some(id) => {
                        let (old, new) = (path(self.fabric.parent_id(rack), id), self.fabric.path(rack));
                        format!("`{old}` is gone; if this replaces it, run `berth ledger replace {old} {new}`")
                    }
                    None => "raise the blocks per domain".into(),
                };
                self.turn_away(rack, "parent-full", &cause, &help);
            }
        }
    }

    fn take(&mut self, rack: Vertex, block: usize) {
        self.domain.grow(block + 1);
        self.domain.blocks[block].rack = Some(Rack::new(self.fabric.name(rack)));
        self.seating.seats[rack.index()] = Some((self.index, block));
        if self.pattern.is_some() && self.position_texts(rack).is_empty() {
            let message = format!("rack `{}` does not match the position pattern", self.fabric.path(rack));
            let help = format!("it takes the lowest free position, {}", block + 1);
            self.note(Finding::warning("pattern-mismatch", message).with_help(help), rack);
        }
    }

    /// What the inventory says, or else what the pattern captures.
    fn position_texts(&self, rack: Vertex) -> Vec<&str> {
        let texts: Vec<_> = self.fabric.positions(rack).collect();
        let captured = || Some(self.pattern?.captures(self.fabric.name(rack))?.get(1)?.as_str());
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
        self.report.add(finding, self.fabric.nodes_of(rack).map(|node| self.fabric.name(node)));
    }

    fn turn_away(&mut self, rack: Vertex, code: &str, cause: &str, help: &str) {
        let nodes: Vec<_> = self.fabric.nodes_of(rack).map(|node| self.fabric.name(node)).collect();
        let count = words::counted(nodes.len() as u64, "node");
        let message = format!("left out rack `{}` with {count}: {cause}", self.fabric.path(rack));
        self.report.leave_out_for(Finding::error(code, message).with_help(help), &nodes);
    }
}

/// A whole number from 1, which may be written as `01` or `1.0`.
fn position(text: &str) -> Option<usize> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let number = whole.parse::<u32>().ok().filter(|&number| number > 0)?;
    fraction.bytes().all(|digit| digit == b'0').then_some(number as usize)
}
