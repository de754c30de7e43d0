//! One node's devices as a pod sees them, in a form that is equal for nodes that must get the same answer.

use crate::allocation::fleet::{Fleet, Hold, Usage};
use crate::allocation::interner::Interner;
use crate::allocation::solver::{Amount, CounterSet};

/// The holds that are imagined away.
#[derive(Clone, Copy)]
pub(crate) enum Released<'a> {
    None,
    All,
    Claims(&'a [usize]),
}

pub(crate) struct Site<'a> {
    pub fleet: &'a Fleet,
    usage: &'a Usage,
    node: usize,
    /// The fleet's node that it is, or is like.
    pub like: usize,
    pub released: Released<'a>,
    /// The devices that matter, in the order in which they are tried.
    pub slots: Vec<Slot>,
    /// The fleet's scopes that they draw on.
    pub scopes: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub device: usize,
    pub profile: u32,
    /// Whether a claim has it all to itself.
    pub is_held: bool,
    /// Whether only other nodes can use it.
    pub is_foreign: bool,
    /// A position in the site's `scopes`, and one in the fleet's `draws`.
    pub draws: Option<(usize, u32)>,
}

impl<'a> Site<'a> {
    /// `profile` is None for a device that does not matter.
    pub fn new(
        fleet: &'a Fleet,
        usage: &'a Usage,
        node: usize,
        released: Released<'a>,
        profile: impl Fn(usize) -> Option<u32>,
    ) -> Self {
        let like = usage.original(node);
        let mut site = Self { fleet, usage, node, like, released, slots: Vec::with_capacity(16), scopes: Vec::new() };
        let own = &fleet.nodes[like];
        for (devices, scope) in &own.spans {
            for (device, profile) in devices.clone().filter_map(|device| Some((device, profile(device)?))) {
                let draws = scope.and_then(|scope| Some((scope, fleet.scopes[scope].draws_of(device)?)));
                let draws = draws.map(|(scope, draws)| (site.number_of(scope), draws));
                let is_held = site.holds(device).any(|hold| hold.share.is_none() || !fleet.traits(device).shared);
                site.slots.push(Slot { device, profile, is_held, is_foreign: own.is_foreign(device), draws });
            }
        }
        site
    }

    fn number_of(&mut self, scope: usize) -> usize {
        self.scopes.iter().position(|&known| known == scope).unwrap_or_else(|| {
            self.scopes.push(scope);
            self.scopes.len() - 1
        })
    }

    /// Moves the held devices to the end, where the search never comes to them. Nodes that differ only in which of some
    /// equal devices are held then look the same.
    pub fn set_held_aside(&mut self) {
        self.slots.sort_by_key(|slot| slot.is_held.then_some((slot.profile, slot.draws)));
    }

    pub fn holds(&self, device: usize) -> impl Iterator<Item = &'a Hold> + use<'a> {
        let released = self.released;
        self.usage.holds(self.node, device).iter().filter(move |hold| match released {
            Released::None => true,
            Released::All => false,
            Released::Claims(claims) => hold.claim.is_none_or(|claim| !claims.contains(&claim)),
        })
    }

    pub fn is_in_use(&self, device: usize) -> bool {
        self.holds(device).next().is_some()
    }

    /// What the shares of a device have left of each of its capacities.
    pub fn capacity_left(&self, device: usize) -> Vec<Amount> {
        let mut left: Vec<_> = self.fleet.capacities(device).map(|capacity| capacity.size.nanos()).collect();
        for share in self.holds(device).filter_map(|hold| hold.share.as_ref()) {
            left.iter_mut().zip(share.iter()).for_each(|(left, &taken)| *left = left.saturating_sub(taken));
        }
        left
    }

    /// The devices in use that draw on one of the site's scopes, each with its position in the fleet's `draws`.
    pub fn members_in_use(&self, scope: usize) -> impl Iterator<Item = (usize, u32)> {
        self.fleet.scopes[self.scopes[scope]].members.iter().copied().filter(|&(device, _)| self.is_in_use(device))
    }

    /// What is left of the counter sets of one of the site's scopes.
    pub fn counter_sets(&self, scope: usize) -> Vec<CounterSet> {
        let mut sets = self.fleet.scopes[self.scopes[scope]].unused();
        let draws = self.members_in_use(scope).flat_map(|(_, draws)| &self.fleet.draws[draws as usize]);
        draws.for_each(|draw| sets[draw.set].take(draw));
        // While any counter is overdrawn, the scheduler takes no device that consumes any.
        if sets.iter().any(CounterSet::is_overdrawn) {
            sets.iter_mut().for_each(|set| set.groups = Some(Vec::new()));
        }
        sets
    }

    /// Equal for two sites exactly where the solver is given the same, apart from attributes like `uuid`.
    pub fn signature(&self) -> Vec<u32> {
        let mut signature = Vec::with_capacity(1 + 2 * self.slots.len());
        signature.push(self.slots.len() as u32);
        for &Slot { device, profile, is_held, is_foreign, draws } in &self.slots {
            let has_shares = self.fleet.traits(device).shared && self.is_in_use(device);
            let flags = [is_held, is_foreign, has_shares, draws.is_some()];
            signature.extend([profile, flags.into_iter().fold(0, |bits, flag| 2 * bits + u32::from(flag))]);
            signature.extend(draws.into_iter().flat_map(|(scope, draws)| [scope as u32, draws]));
            if has_shares {
                signature.extend(self.capacity_left(device).into_iter().flat_map(words_of));
            }
        }
        for (number, &scope) in self.scopes.iter().enumerate() {
            signature.extend([u32::MAX, self.fleet.scopes[scope].shape]);
            signature.extend(self.members_in_use(number).map(|(_, draws)| draws));
        }
        signature
    }
}

fn words_of(amount: Amount) -> [u32; 4] {
    [0, 32, 64, 96].map(|shift| (amount >> shift) as u32)
}

impl Usage {
    fn device_state(&self, fleet: &Fleet, node: usize) -> Vec<u32> {
        Site::new(fleet, self, node, Released::None, |device| Some(fleet.devices[device].model)).signature()
    }
}

impl Fleet {
    /// A number for each node, equal where the devices and what the cluster holds of them are.
    pub(crate) fn device_states(&self) -> &[u32] {
        self.device_states.get_or_init(|| {
            let mut states = Interner::default();
            (0..self.nodes.len()).map(|node| states.number(self.usage.device_state(self, node))).collect()
        })
    }
}
