//! What one of a request's alternatives makes of one entry of a class.

use super::selector::{NodeSelector, Place};
use crate::allocation::solver::Amount;
use crate::placement::ClaimKind;
use crate::placement::catalog::Hardware;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Match,
    /// The selector at this position is false.
    Miss(u8),
    /// The selector at this position raises an error.
    Error(u8),
    LacksCapacity,
    /// The request names another device class.
    OtherClass,
    /// It would match, but is a partition or a share of a device, and the request asks for neither.
    Unasked,
}

/// Selectors run in order and stop at the first that is not true, as in Kubernetes. None when out of budget.
pub(super) fn judge(owner: &NodeSelector, place: Place, device: &Hardware) -> Option<Verdict> {
    let (alternative, named) = (owner.alternative(place), &owner.demand(place).device_class_name);
    if !named.is_empty() && (device.spec.claim != ClaimKind::Dra || device.spec.device_class_name != *named) {
        return Some(Verdict::OtherClass);
    }
    for position in 0..alternative.selectors.len() {
        match owner.evaluate(place, position, device)? {
            Some(true) => {}
            Some(false) => return Some(Verdict::Miss(position as u8)),
            None => return Some(Verdict::Error(position as u8)),
        }
    }
    let names_amounts = !alternative.capacity.is_empty();
    Some(if (names_amounts || device.is_cpu()) && draw(owner, place, device).is_err() {
        Verdict::LacksCapacity
    } else if (device.is_partition && !owner.asks_for_partition(place)) || (device.is_only_shared && !names_amounts) {
        Verdict::Unasked
    } else {
        Verdict::Match
    })
}

/// What a pod takes of each of a device's capacities, or why it cannot. A request that names no amount takes the whole
/// device, or the engine's own CPU request of a CPU.
pub(super) fn draw(owner: &NodeSelector, place: Place, device: &Hardware) -> Result<Vec<Amount>, String> {
    let alternative = owner.alternative(place);
    if !alternative.capacity.is_empty() || device.is_only_shared {
        let whole: Vec<_> = device.capacities.iter().map(|capacity| (&**capacity, capacity.size.nanos())).collect();
        return alternative.draw(&whole);
    }
    let each = device.capacities.iter().map(|capacity| match owner.cpu_request() {
        Some(cpu) if device.is_cpu() && capacity.name.rsplit('/').next() == Some("cpu") => {
            let taken = capacity.consumption(Some(cpu.nanos())).ok().filter(|&taken| taken <= capacity.size.nanos());
            taken.ok_or_else(|| format!("{} is {}, and the engine requests {cpu}", capacity.name, capacity.size))
        }
        _ => Ok(capacity.size.nanos()),
    });
    each.collect()
}
