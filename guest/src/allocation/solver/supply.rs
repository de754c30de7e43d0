//! Merges the devices that no request, constraint or counter can tell apart.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Ask, Fit, Problem};

/// A device's kind and its number within that kind. Devices are tried in this order.
pub(super) type Position = (usize, u32);

/// Devices that nothing can tell apart, or else one device that can be taken more than once.
pub(super) struct Supply {
    /// One of its kinds, which stands for all.
    pub kind: usize,
    /// Its devices in order, as kinds and numbers within them.
    runs: Vec<(usize, Range<u32>)>,
    /// Supplies that started out equal have the same number here.
    pub family: usize,
    pub size: u64,
    /// Whether it is shared, or open to a later claim's admin access.
    pub is_reusable: bool,
}

impl Supply {
    pub fn device(&self, number: u64) -> Option<Position> {
        let mut devices = self.runs.iter().flat_map(|(kind, numbers)| numbers.clone().map(|number| (*kind, number)));
        devices.nth(number as usize)
    }
}

pub(super) fn supplies(problem: &Problem) -> Vec<Supply> {
    let asks = || problem.requests.iter().flatten();
    let is_late_admin = |ask: &Ask| ask.admin_access && Some(ask.claim) != problem.claim_of(0);
    let mut supplies: Vec<Supply> = Vec::new();
    let mut families = BTreeMap::new();
    // The traits of the latest kind, and how many devices in a row have had them.
    let mut streak = (None, 0);
    for (index, kind) in problem.kinds.iter().enumerate().filter(|(_, kind)| kind.count > 0) {
        if asks().all(|ask| ask.fits[index] == Fit::No) {
            continue;
        }
        let fits: Vec<_> = asks().map(|ask| &ask.fits[index]).collect();
        let values = asks().flat_map(|ask| ask.constraints.iter().map(|&it| problem.values(ask, it, index)));
        let traits = Some((fits, values.collect::<Vec<_>>(), &kind.shared, &kind.draws));
        // An ask for all stops at the first device that is in use or breaks a constraint, and which comes first decides
        // between a dead end and an error. Only neighbours are alike then, and only from the third in a row.
        let ordered = asks().any(|ask| ask.may_conflict() && ask.fits[index].matches());
        if streak.0 != traits {
            streak = (traits.clone(), 0);
        }

        let is_reusable = kind.shared.is_some() || asks().any(|ask| is_late_admin(ask) && ask.fits[index] != Fit::No);
        let mut numbers = 0..kind.count;
        while !numbers.is_empty() {
            let alone = is_reusable || ordered && streak.1 < 2;
            let run = if alone { numbers.start..numbers.start + 1 } else { numbers.clone() };
            let family = match ordered {
                true if alone || streak.1 == 2 => supplies.len(),
                true => supplies.len() - 1,
                false => *families.entry(traits.clone()).or_insert(supplies.len()),
            };
            let supply = if alone { supplies.len() } else { family };
            if supply == supplies.len() {
                supplies.push(Supply { kind: index, runs: Vec::new(), family, size: 0, is_reusable });
            }
            (numbers.start, streak.1) = (run.end, run.len().saturating_add(streak.1));
            supplies[supply].size += run.len() as u64;
            supplies[supply].runs.push((index, run));
        }
    }
    supplies
}
