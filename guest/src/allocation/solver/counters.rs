//! Shared counters, by which the partitions of one piece of hardware exclude each other.

use std::rc::Rc;

use super::{Amount, Values};

/// What is left of one counter set.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CounterSet {
    pub left: Vec<Amount>,
    /// The compatibility groups that all its devices in use have in common. None while none is in use.
    pub groups: Option<Values>,
}

/// What a device takes of one counter set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Draw {
    pub set: usize,
    /// One for each of the set's counters.
    pub amounts: Rc<[Amount]>,
    /// Its compatibility groups. Devices that name none share a group of their own.
    pub groups: Rc<[u32]>,
}

impl CounterSet {
    pub fn admits(&self, draw: &Draw) -> bool {
        self.left.iter().zip(&*draw.amounts).all(|(left, amount)| amount <= left) && self.is_compatible(draw)
    }

    pub fn is_compatible(&self, draw: &Draw) -> bool {
        self.groups.as_ref().is_none_or(|groups| groups.iter().any(|group| draw.groups.contains(group)))
    }

    pub fn is_overdrawn(&self) -> bool {
        self.left.iter().any(|&left| left < 0)
    }

    /// How many such devices it admits, up to `most`.
    pub fn times(&self, draw: &Draw, most: u64) -> u64 {
        match self.admits(draw) {
            true if most > 1 => times(&self.left, &draw.amounts).min(most),
            admitted => most.min(admitted.into()),
        }
    }

    pub fn take(&mut self, draw: &Draw) {
        self.left.iter_mut().zip(&*draw.amounts).for_each(|(left, &amount)| *left = left.saturating_sub(amount));
        self.groups.get_or_insert_with(|| draw.groups.to_vec()).retain(|group| draw.groups.contains(group));
    }
}

/// How often `amounts` go into `left`.
pub(super) fn times(left: &[Amount], amounts: &[Amount]) -> u64 {
    let times = |(&left, &amount): (&Amount, &Amount)| match amount {
        _ if amount > left => 0,
        1.. => u32::try_from(left / amount).unwrap_or(u32::MAX),
        _ => u32::MAX,
    };
    left.iter().zip(amounts).map(times).min().unwrap_or(u32::MAX).into()
}
