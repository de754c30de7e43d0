//! Which devices each node can use, in the scheduler's order.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::counters::Resolver;
use super::slices::{Published, PublishedSlice};
use super::{Device, Fleet};
use crate::allocation::Gate;
use crate::allocation::interner::Map;
use crate::allocation::read::{Reach, Traits};
use crate::types::Finding;
use crate::words;

/// Why the scheduler cannot trust a pool.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    Incomplete {
        slices: usize,
        expected: i64,
    },
    /// What is wrong, as the rest of a sentence.
    Invalid(String),
}

/// A pool as some nodes see it.
#[derive(Default)]
struct View {
    spans: Vec<(Range<usize>, Option<usize>)>,
    has_binding_conditions: bool,
}

struct Pools<'a> {
    published: &'a Published,
    /// The slices of each pool in order, and the pool of each slice.
    members: Vec<&'a [usize]>,
    pool_of: Vec<usize>,
    counters: Resolver<'a>,
    /// The traits of the stand-ins for each flaw, which keep unlike ones apart.
    flaws: Map<Flaw, usize>,
}

impl Fleet {
    pub(super) fn attach_pools(&mut self, published: &Published) {
        let slices = &published.slices;
        let id = |index: usize| (&slices[index].spec.driver, &slices[index].spec.pool);
        let mut order: Vec<_> = (0..slices.len()).collect();
        order.sort_by_key(|&index| (id(index), &slices[index].subject.name));
        let members: Vec<_> = order.chunk_by(|&one, &other| id(one) == id(other)).collect();
        let mut pool_of = vec![0; slices.len()];
        for (number, pool) in members.iter().enumerate() {
            let latest = pool.iter().map(|&index| slices[index].spec.generation).max();
            for &index in *pool {
                (pool_of[index], self.slices[index].is_outdated) =
                    (number, Some(slices[index].spec.generation) != latest);
            }
        }

        let mut pools =
            Pools { published, members, pool_of, counters: Resolver::new(published), flaws: Map::default() };
        let mut views: Map<Vec<usize>, Rc<View>> = Map::default();
        for (node, visible) in self.visible_slices(published, &order).iter().enumerate() {
            let mut own = Vec::new();
            for pool in visible.chunk_by(|&one, &other| id(one) == id(other)) {
                let latest = pool.iter().map(|&index| slices[index].spec.generation).max();
                let current = pool.iter().copied().filter(|&index| Some(slices[index].spec.generation) == latest);
                let view = views.entry(current.collect()).or_insert_with_key(|it| pools.view(self, it, node).into());
                own.push(view.clone());
            }
            own.sort_by_key(|view| view.has_binding_conditions);
            self.nodes[node].spans = own.iter().flat_map(|view| view.spans.iter().cloned()).collect();
            if !published.reaches.is_empty() {
                let is_foreign =
                    |device: &usize| published.reaches.get(device).is_some_and(|it| !self.reaches(it, node));
                let foreign: BTreeSet<_> = self.nodes[node].devices().filter(is_foreign).collect();
                self.nodes[node].foreign = foreign.into_iter().collect();
            }
        }
    }

    fn reaches(&self, reach: &Reach, node: usize) -> bool {
        match reach {
            Reach::Node(name) => self.nodes[node].name == *name,
            Reach::Selected(selector) => self.nodes[node].matches(selector),
            Reach::AllNodes | Reach::PerDevice => true,
        }
    }

    /// For each node, the slices that reach it, in the given order.
    fn visible_slices(&mut self, published: &Published, order: &[usize]) -> Vec<Vec<usize>> {
        let mut visible = vec![Vec::new(); self.nodes.len()];
        let (mut absent, mut unseen) = (BTreeSet::new(), BTreeSet::new());
        for &index in order {
            let PublishedSlice { spec, lacks, .. } = &published.slices[index];
            if let Some(gate) = lacks {
                unseen.insert(gate.name());
                continue;
            }
            let of_devices = self.slices[index].devices.clone().filter_map(|device| published.reaches.get(&device));
            let own = Some(&spec.reach).filter(|reach| !matches!(reach, Reach::PerDevice));
            let mut nodes = Vec::new();
            for reach in own.into_iter().chain(of_devices.take(if own.is_some() { 0 } else { usize::MAX })) {
                match reach {
                    Reach::Node(name) => match self.node_named(name) {
                        Some(node) => nodes.push(node),
                        None => drop(absent.insert(name)),
                    },
                    _ => nodes.extend(self.nodes_in(reach)),
                }
            }
            for node in nodes {
                if visible[node].last() != Some(&index) {
                    visible[node].push(index);
                }
            }
        }
        if !absent.is_empty() {
            let message = format!("there is no Node for the ResourceSlices of {}", words::names(absent, 3));
            let help = "their devices are left out; add the Nodes if they exist, or give no Nodes at all";
            self.findings.push(Finding::warning("unknown-node", message).with_help(help));
        }
        self.findings.extend(unseen.into_iter().map(|gate| {
            Finding::warning(
                "ignored-slices",
                format!("the scheduler ignores some slices, since the gate `{gate}` is off"),
            )
        }));
        visible
    }

    /// Runs a selector once for each group of nodes that it cannot tell apart.
    fn nodes_in(&self, reach: &Reach) -> Vec<usize> {
        let Reach::Selected(selector) = reach else { return (0..self.nodes.len()).collect() };
        let groups = self.nodes_by(selector.requirements());
        let mut known = vec![None; groups.bound];
        let matches = |&node: &usize| *known[groups.of(node)].get_or_insert_with(|| self.nodes[node].matches(selector));
        (0..self.nodes.len()).filter(matches).collect()
    }
}

impl Pools<'_> {
    /// The pool of which `node` sees the slices `visible`, all of one generation.
    fn view(&mut self, fleet: &mut Fleet, visible: &[usize], node: usize) -> View {
        let slices = &self.published.slices;
        let (first, is_strict) = (&slices[visible[0]].spec, fleet.release.checks_whole_pools());
        let mut whole = visible.to_vec();
        if is_strict && whole.len() as i64 != first.slice_count {
            let members = self.members[self.pool_of[visible[0]]].iter().copied();
            if members.clone().any(|index| slices[index].spec.generation > first.generation) {
                return View::default();
            }
            let is_seen = |index: usize| slices[index].lacks != Some(Gate::DeviceCompatibilityGroups);
            whole =
                members.filter(|&index| slices[index].spec.generation == first.generation && is_seen(index)).collect();
        }
        let mut view = View::default();
        let is_complete = whole.len() as i64 == first.slice_count;
        let incomplete =
            (!is_complete).then_some(Flaw::Incomplete { slices: whole.len(), expected: first.slice_count });
        let scopes = repeated_name(fleet, visible).map_or_else(|| self.counters.scopes(fleet, visible, &whole), Err);
        let (flaw, scopes) = match scopes {
            _ if is_strict && !is_complete => (incomplete, None),
            Ok(scopes) => (incomplete, Some(scopes)),
            Err(fault) => (Some(Flaw::Invalid(fault)), None),
        };
        view.spans.extend(flaw.map(|flaw| (self.mark(fleet, visible[0], flaw), None)));
        for (&index, scope) in visible.iter().zip(scopes.into_iter().flatten()) {
            fleet.slices[index].first_node.get_or_insert(node);
            view.spans.push((fleet.slices[index].devices.clone(), scope));
        }
        let waits =
            |(devices, _): &(Range<usize>, _)| devices.clone().any(|it| fleet.traits(it).has_binding_conditions);
        view.has_binding_conditions = view.spans.iter().any(waits);
        if !fleet.release.sorts_slices() {
            view.spans.sort_by_key(waits);
        }
        view
    }

    /// Adds a stand-in device for a flawed pool.
    fn mark(&mut self, fleet: &mut Fleet, slice: usize, flaw: Flaw) -> Range<usize> {
        let PublishedSlice { subject, spec, .. } = &self.published.slices[slice];
        let message = format!("the pool `{}` {}", spec.pool, flaw.describe());
        fleet.findings.push(Finding::warning("flawed-pool", message).about(subject.clone()).at("spec.pool"));
        let traits = *self.flaws.entry(flaw.clone()).or_insert_with(|| {
            fleet.traits.push(Traits::default());
            fleet.traits.len() - 1
        });
        fleet.devices.push(Device { slice, traits, flaw: Some(flaw.into()), ..Device::default() });
        fleet.devices.len() - 1..fleet.devices.len()
    }
}

fn repeated_name(fleet: &Fleet, slices: &[usize]) -> Option<String> {
    let devices = slices.iter().flat_map(|&index| &fleet.devices[fleet.slices[index].devices.clone()]);
    let mut names: Vec<_> = devices.map(|device| &device.name).collect();
    names.sort_unstable();
    names.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| format!("lists the device `{}` twice", pair[0]))
}

impl Flaw {
    /// What a pool with this flaw does, as the rest of a sentence.
    pub fn describe(&self) -> String {
        match self {
            Self::Incomplete { slices, expected } => format!("has {slices} of its {expected} slices"),
            Self::Invalid(fault) => fault.clone(),
        }
    }
}
