//! Which counter sets each device draws on.

use std::cmp::Reverse;
use std::rc::Rc;

use super::slices::Published;
use super::{Fleet, Usage};
use crate::allocation::Gate;
use crate::allocation::interner::{Interner, Map};
use crate::allocation::read::{Consumption, CounterSetSpec};
use crate::allocation::solver::{CounterSet, Draw};

/// Counter sets that are judged together: those of a pool, or in Kubernetes 1.34 of a slice.
pub(crate) struct Scope {
    pub sets: Rc<[CounterSetSpec]>,
    /// Equal for scopes with equal sets.
    pub shape: u32,
    /// Each device that draws on them, on whatever node, with a position in the fleet's `draws`. In ascending order.
    pub members: Vec<(usize, u32)>,
}

impl Scope {
    pub fn draws_of(&self, device: usize) -> Option<u32> {
        self.members.binary_search_by_key(&device, |&(member, _)| member).ok().map(|at| self.members[at].1)
    }

    /// The sets with nothing taken.
    pub fn unused(&self) -> Vec<CounterSet> {
        let left = |set: &CounterSetSpec| set.counters.iter().map(|(_, size)| size.nanos()).collect();
        self.sets.iter().map(|set| CounterSet { left: left(set), groups: None }).collect()
    }
}

/// Works each distinct thing out once.
pub(super) struct Resolver<'a> {
    published: &'a Published,
    /// By their slices.
    scopes: Map<Vec<usize>, Result<Option<usize>, String>>,
    /// By the parts that they come from.
    shapes: Map<Vec<u32>, (u32, Rc<[CounterSetSpec]>)>,
    /// By shape and part.
    draws: Map<(u32, u32), u32>,
    groups: Interner<&'a str>,
}

impl<'a> Resolver<'a> {
    pub fn new(published: &'a Published) -> Self {
        let (scopes, shapes, draws, groups) = Default::default();
        Self { published, scopes, shapes, draws, groups }
    }

    /// The scope of each of a pool's `visible` slices, or what makes the pool invalid. `whole` has all its slices.
    pub fn scopes(
        &mut self,
        fleet: &mut Fleet,
        visible: &[usize],
        whole: &[usize],
    ) -> Result<Vec<Option<usize>>, String> {
        if !fleet.release.has(Gate::PartitionableDevices) {
            return Ok(vec![None; visible.len()]);
        }
        // Only 1.34 lets a slice have both, and there the counters are the slice's own.
        let published = self.published;
        let has_both =
            |&slice: &usize| published.slices[slice].counters.is_some() && !fleet.slices[slice].devices.is_empty();
        let (own, pooled): (Vec<usize>, Vec<usize>) = whole.iter().copied().partition(has_both);
        let shared = self.scope(fleet, pooled)?;
        visible
            .iter()
            .map(|&slice| if own.contains(&slice) { self.scope(fleet, vec![slice]) } else { Ok(shared) })
            .collect()
    }

    fn scope(&mut self, fleet: &mut Fleet, slices: Vec<usize>) -> Result<Option<usize>, String> {
        if let Some(known) = self.scopes.get(&slices) {
            return known.clone();
        }
        let scope = self.new_scope(fleet, &slices);
        self.scopes.entry(slices).or_insert(scope).clone()
    }

    fn new_scope(&mut self, fleet: &mut Fleet, slices: &[usize]) -> Result<Option<usize>, String> {
        let (published, next) = (self.published, self.shapes.len() as u32);
        let parts = slices.iter().filter_map(|&slice| published.slices[slice].counters).collect();
        let (shape, sets) = self.shapes.entry(parts).or_insert_with_key(|parts| {
            (next, parts.iter().flat_map(|part| &published.counter_sets[part]).cloned().collect())
        });
        let mut scope = Scope { sets: sets.clone(), shape: *shape, members: Vec::new() };
        let mut names: Vec<_> = scope.sets.iter().map(|set| &set.name).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("lists the counter set `{}` twice", pair[0]));
        }
        for device in slices.iter().flat_map(|&slice| fleet.slices[slice].devices.clone()) {
            let Some(part) = published.consumes[device] else { continue };
            if !self.draws.contains_key(&(scope.shape, part)) {
                let draws = published.consumptions[&part].iter().map(|it| self.draw(&scope.sets, it));
                fleet.draws.push(draws.collect::<Result<_, _>>()?);
                self.draws.insert((scope.shape, part), fleet.draws.len() as u32 - 1);
            }
            scope.members.push((device, self.draws[&(scope.shape, part)]));
        }
        if scope.members.is_empty() {
            return Ok(None);
        }
        scope.members.sort_unstable();
        fleet.scopes.push(scope);
        Ok(Some(fleet.scopes.len() - 1))
    }

    fn draw(
        &mut self,
        sets: &[CounterSetSpec],
        Consumption { set: wanted, groups }: &'a Consumption,
    ) -> Result<Draw, String> {
        let missing = || format!("has no counter set `{}`, which a device consumes", wanted.name);
        let set = sets.iter().position(|set| set.name == wanted.name).ok_or_else(missing)?;
        let mut amounts = vec![0; sets[set].counters.len()];
        for (name, amount) in &wanted.counters {
            let missing = || format!("has no counter `{name}` in `{}`, which a device consumes", wanted.name);
            let counter = sets[set].counters.iter().position(|(own, _)| own == name).ok_or_else(missing)?;
            amounts[counter] = amount.nanos().max(0);
        }
        let named = groups.iter().map(|group| 1 + self.groups.number(group));
        Ok(Draw { set, amounts: amounts.into(), groups: named.chain(groups.is_empty().then_some(0)).collect() })
    }
}

impl Fleet {
    /// What a device draws on, as a node sees it.
    pub(crate) fn draws_on(&self, node: usize, device: usize) -> Option<(usize, &[Draw])> {
        let scope = self.nodes[node].spans.iter().find(|(devices, _)| devices.contains(&device))?.1?;
        Some((scope, &self.draws[self.scopes[scope].draws_of(device)? as usize]))
    }

    /// Those of a node's `devices` that can be in use together, where each has the right of way over those after it.
    pub(crate) fn disjoint(&self, node: usize, devices: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut scopes: Map<usize, Vec<CounterSet>> = Map::default();
        let takes = |&device: &usize| {
            let Some((scope, draws)) = self.draws_on(node, device) else { return true };
            let sets = scopes.entry(scope).or_insert_with(|| self.scopes[scope].unused());
            let fits = draws.iter().all(|draw| sets[draw.set].admits(draw));
            draws.iter().filter(|_| fits).for_each(|draw| sets[draw.set].take(draw));
            fits
        };
        devices.into_iter().filter(takes).collect()
    }

    /// A node's own devices, without the partitions of those that it also publishes whole.
    pub(crate) fn whole_devices(&self, node: usize) -> Vec<usize> {
        let mut devices: Vec<_> = self.nodes[node].devices().filter(|&device| self.devices[device].is_local).collect();
        if self.nodes[node].spans.iter().all(|(_, scope)| scope.is_none()) {
            return devices;
        }
        devices.sort_by_cached_key(|&device| {
            let amounts =
                || self.draws_on(node, device).into_iter().flat_map(|it| it.1).flat_map(|it| it.amounts.iter());
            // Of a GPU and the partition that fills it, the GPU has the shorter name.
            let size = (amounts().filter(|&&it| it > 0).count(), amounts().copied().fold(0, i128::saturating_add));
            (Reverse(size), self.devices[device].name.len())
        });
        let mut whole = self.disjoint(node, devices);
        whole.sort_unstable();
        whole
    }
}

impl Usage {
    /// Whether nothing of a device is in use, nor of any partition that overlaps it.
    pub(crate) fn is_untouched(&self, fleet: &Fleet, node: usize, device: usize) -> bool {
        let Some((scope, own)) = fleet.draws_on(self.original(node), device) else { return self.is_free(node, device) };
        let mut sets = fleet.scopes[scope].unused();
        let held = fleet.scopes[scope].members.iter().filter(|&&(member, _)| !self.is_free(node, member));
        held.flat_map(|&(_, draws)| &fleet.draws[draws as usize]).for_each(|draw| sets[draw.set].take(draw));
        self.is_free(node, device) && own.iter().all(|draw| sets[draw.set].admits(draw))
    }
}
