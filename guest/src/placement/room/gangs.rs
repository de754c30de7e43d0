//! Chooses the racks of a gang, and seats it there.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::pods::Pods;
use super::seat::Scope;
use super::state::Room;
use super::tree::ROOT;
use crate::placement::reason::Reason;
use crate::placement::{Rack, Segment};
use crate::words;

/// One gang that is looking for racks.
pub(in crate::placement) struct GangAsk<'g, 'a> {
    pub pool: usize,
    /// Largest first.
    pub members: &'g [Pods<'a>],
    /// As in [`crate::placement::Engine::within`].
    pub within: Option<&'g str>,
    /// The racks that it may not take.
    pub avoided: Vec<&'g str>,
}

pub(in crate::placement) struct Seated<'a> {
    pub segments: Vec<Segment>,
    /// The unit that it took and the runner-up, if there was a choice.
    pub choice: Option<[Rack<'a>; 2]>,
}

/// What a unit has room for.
#[derive(Clone, Copy, Default)]
pub(super) struct Space {
    /// Pods of the gang's main member.
    pub pods: u64,
    /// The nodes with room for at least one.
    pub nodes: u64,
    /// Further such nodes, which are kept spare.
    pub spare: u64,
}

impl<'a> GangAsk<'_, 'a> {
    /// The member that takes the most devices, by whose pods room is counted.
    pub(super) fn main(&self) -> Option<&Pods<'a>> {
        self.members.iter().max_by_key(|pods| u64::from(pods.size()) * u64::from(pods.count))
    }

    /// Its pods that are as large as the main member's.
    fn main_pods(&self) -> u64 {
        let size = self.main().map_or(0, Pods::size);
        self.members.iter().filter(|pods| pods.size() >= size).map(|pods| u64::from(pods.count)).sum()
    }
}

impl<'a> Room<'a> {
    /// The levels whose units a gang of `nodes` may take, narrowest first. None where the pool has no racks.
    pub(super) fn levels(&self, ask: &GangAsk, nodes: u64) -> Result<Option<RangeInclusive<usize>>, Reason> {
        let (pool, within) = (&self.pools[ask.pool], ask.within);
        let (tree, top) = (&pool.tree, pool.tree.levels.len());
        if top == 0 {
            let Some(level) = within.filter(|&level| pool.is_live && level != "pool") else { return Ok(None) };
            let reason = Reason::new("no-topology", format!("it is to stay in one {level}, and no node has a rack"));
            return Err(reason.with_help("add a BlockTopology, or set `topology.within: pool`"));
        }
        let lowest = (0..top).find(|&level| tree.holds(level) >= nodes).unwrap_or(top);
        let widest = match within {
            // The racks of a layout of one level all have the same parent.
            None | Some("domain") if top == 1 => {
                if within.is_some() {
                    top
                } else {
                    lowest
                }
            }
            None => lowest.min(top - 1),
            Some(name) => (0..=top).find(|&level| tree.level_name(level) == name).ok_or_else(|| Reason {
                help: words::suggestion(name, (0..=top).map(|level| tree.level_name(level))),
                ..Reason::new("no-topology", format!("`topology.within` is `{name}`, and there is no such level"))
            })?,
        };
        if lowest > widest {
            let (level, most) = (tree.level_name(widest), tree.holds(widest));
            let reason = Reason::new("too-wide", format!("needs {nodes} nodes, and a {level} holds {most}"));
            return Err(reason.with_help(format!("set `topology.within: {}` to spread it", tree.level_name(lowest))));
        }
        Ok(Some(lowest..=widest))
    }

    /// Seats a new gang in the best unit with room. After a failure, nothing is seated.
    pub fn seat_gang(&mut self, ask: &GangAsk<'_, 'a>, rank: impl Fn(Rack<'a>) -> Vec<i64>) -> Option<Seated<'a>> {
        let has_racks = !self.pools[ask.pool].tree.levels.is_empty();
        let nodes = if has_racks { self.nodes_needed(ask.pool, ask.members, 1)? } else { 0 };
        let anywhere = |room: &mut Self| Some(Seated { segments: room.seat_in(ask, &[Scope::NEW])?, choice: None });
        let Some(levels) = self.levels(ask, nodes).ok()? else { return anywhere(self) };
        let (spaces, pods) = (self.spaces(ask), ask.main_pods());
        for level in levels {
            let tree = &self.pools[ask.pool].tree;
            let ranked = tree.at_level(level).filter(|&unit| spaces[unit].pods >= pods).map(|unit| {
                let (racks, enough) = self.fewest_racks(ask.pool, unit, pods, &spaces);
                let rack = tree.describe(unit, spaces[unit].nodes.saturating_sub(nodes));
                ((enough, rank(rack.clone()), rack.name), rack, racks)
            });
            let mut ranked: Vec<_> = ranked.collect();
            ranked.sort_by(|a, b| a.0.cmp(&b.0));
            for (position, (_, rack, racks)) in ranked.iter().enumerate() {
                let scopes: Vec<_> = racks.iter().map(|&rack| Scope { rack: Some(rack), ..Scope::NEW }).collect();
                if let Some(segments) = self.seat_in(ask, &scopes) {
                    let choice = ranked.get(position + 1).map(|other| [rack.clone(), other.1.clone()]);
                    return Some(Seated { segments, choice });
                }
            }
        }
        (ask.within == Some("pool") && ask.avoided.is_empty()).then(|| anywhere(self))?
    }

    /// Seats a gang in the racks of the one that it replaces, spare nodes included.
    pub fn reseat_gang(&mut self, ask: &GangAsk<'_, 'a>, former: &[Segment]) -> Option<Vec<Segment>> {
        let mut seen = BTreeSet::new();
        let blocks = former.iter().map(|segment| segment.block.as_deref()).filter(|&block| seen.insert(block));
        let scopes: Vec<_> = blocks.filter_map(|block| self.scope(ask.pool, block)).collect();
        self.seat_in(ask, &scopes)
    }

    /// Where the pods of a segment that exists may go. None if its rack is gone.
    pub fn scope(&self, pool: usize, block: Option<&str>) -> Option<Scope> {
        block.map_or(Some(Scope::ANY), |block| {
            Some(Scope { rack: Some(self.pools[pool].tree.rack(block)?), ..Scope::ANY })
        })
    }

    /// Fills each scope before it uses the next. After a failure, nothing is seated.
    fn seat_in(&mut self, ask: &GangAsk, scopes: &[Scope]) -> Option<Vec<Segment>> {
        let (start, mut segments) = (self.mark(), Vec::new());
        for pods in ask.members {
            let mut left = pods.count;
            for (order, &scope) in scopes.iter().enumerate() {
                let seated = self.seat(ask.pool, &pods.with_count(left), scope);
                let block = scope.rack.map(|rack| self.pools[ask.pool].tree.units[rack].name.to_owned());
                segments.extend((seated > 0).then_some((order, Segment { member: pods.member, block, pods: seated })));
                left -= seated;
            }
            if left > 0 {
                self.undo(start);
                return None;
            }
        }
        segments.sort_by_key(|(order, segment)| (*order, segment.member));
        Some(segments.into_iter().map(|(_, segment)| segment).collect())
    }

    /// A unit's racks in the order to fill them, and how many of them hold `pods`. At each level the roomiest come
    /// first, and then the tightest that holds the rest.
    fn fewest_racks(&self, pool: usize, unit: usize, pods: u64, spaces: &[Space]) -> (Vec<usize>, usize) {
        let tree = &self.pools[pool].tree;
        if tree.is_rack(unit) {
            return (vec![unit], 1);
        }
        let mut children: Vec<_> =
            tree.units[unit].children.iter().copied().filter(|&it| spaces[it].pods > 0).collect();
        children.sort_by_key(|&child| (Reverse(spaces[child].pods), tree.units[child].name));
        let (mut racks, mut reserve, mut left) = (Vec::new(), Vec::new(), pods);
        while left > 0 && !children.is_empty() {
            let holding = children.iter().enumerate().filter(|(_, child)| spaces[**child].pods >= left);
            let tightest = holding.min_by_key(|(_, child)| spaces[**child].pods).map(|(position, _)| position);
            let child = children.remove(tightest.unwrap_or(0));
            let share = left.min(spaces[child].pods);
            let (mut own, enough) = self.fewest_racks(pool, child, share, spaces);
            reserve.extend(own.split_off(enough));
            racks.extend(own);
            left -= share;
        }
        // A gang's smaller members may need more than its main one was counted for.
        let enough = racks.len();
        let rest = children.into_iter().flat_map(|child| tree.racks_in(child)).filter(|&rack| spaces[rack].pods > 0);
        racks.extend(reserve.into_iter().chain(rest));
        (racks, enough)
    }

    /// The room for a gang in each unit of its pool. Nodes in no rack do not count.
    pub(super) fn spaces(&mut self, ask: &GangAsk) -> Vec<Space> {
        let units = self.pools[ask.pool].tree.units.len();
        let mut spaces = vec![Space::default(); units];
        let Some(main) = ask.main() else { return spaces };
        for rack in self.pools[ask.pool].tree.racks_in(ROOT) {
            let (unit, mut space) = (&self.pools[ask.pool].tree.units[rack], Space::default());
            if ask.avoided.contains(&unit.name) {
                continue;
            }
            let mut may_use = unit.idle.saturating_sub(self.pools[ask.pool].spare_nodes);
            for node in unit.usable.iter().map(|&(.., node)| node).collect::<Vec<_>>() {
                let (slots, is_idle) = (self.slots(node, main), self.nodes[node].is_idle());
                if slots > 0 && is_idle && may_use == 0 {
                    space.spare += 1;
                } else if slots > 0 {
                    may_use -= u32::from(is_idle);
                    (space.pods, space.nodes) = (space.pods + u64::from(slots), space.nodes + 1);
                }
            }
            let tree = &self.pools[ask.pool].tree;
            for unit in std::iter::successors(Some(rack), |&unit| tree.units[unit].parent) {
                let Space { pods, nodes, spare } = spaces[unit];
                spaces[unit] =
                    Space { pods: pods + space.pods, nodes: nodes + space.nodes, spare: spare + space.spare };
            }
        }
        spaces
    }

    /// How many such pods fit on a node.
    fn slots(&mut self, node: usize, pods: &Pods) -> u32 {
        /// No node runs more pods than this.
        const MOST: u32 = 256;
        let (Some(known), version) = (pods.slots(), self.nodes[node].version) else { return 0 };
        if let Some(slots) = known.get(node, version) {
            return slots;
        }
        let (start, mut slots) = (self.mark(), 0);
        let each = pods.matched.as_ref().and_then(|matched| matched.whole_accelerators).unwrap_or(0);
        while let Some(fitted) = self.fit(node, pods).filter(|_| slots < MOST) {
            slots += 1;
            if self.nodes[node].free < 2 * each {
                break;
            }
            self.take(node, fitted);
        }
        self.undo(start);
        known.set(node, version, slots);
        slots
    }
}
