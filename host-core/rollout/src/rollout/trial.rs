//! Judging a policy by what it does on the current inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_engine::Policy;

use crate::status::count;
use crate::{Offer, State};
use berth_checks::Impact;
use berth_decider::Asked;

type Inputs = BTreeMap<String, Arc<Asked>>;

/// The state that a candidate earns. `Active` means that it may be swapped in.
pub(super) fn judge(inputs: &Inputs, active: &Policy, candidate: &Policy, approved: bool) -> Offer {
    let mut changes = Vec::new();
    for (topic, asked) in inputs {
        match asked.case.compare(active, candidate) {
            Ok(found) => changes.extend(found),
            Err(failure) => return Offer::new(State::Refused, format!("it fails on {topic}: {failure}")),
        }
    }
    let offer = match (count(&changes, Impact::MovesBlock), count(&changes, Impact::TakesAway)) {
        (1.., _) => Offer::new(State::Refused, "it would move or rename a block"),
        (0, 1..) if !approved => {
            let approve = format!("`berth policy approve {}`", candidate.revision());
            Offer::new(
                State::AwaitingApproval,
                format!("it would take away nodes, features or replicas; {approve} allows that"),
            )
        }
        _ => Offer::new(State::Active, "it passed its trial"),
    };
    offer.listing(&changes)
}

/// Why the active policy has to go, if it is to blame for one of these faults. It is not where the previous one does no
/// better, nor where a few objects are the cause: whoever can write an object must not be able to change the policy.
pub(super) fn blame(faults: &Inputs, active: &Policy, previous: &Policy) -> Option<String> {
    faults.iter().find_map(|(topic, asked)| {
        let (_, failure) = asked.fault.as_ref()?;
        let excused = asked.case.answer(previous).is_err() || asked.case.has_culprit(active);
        (!excused).then(|| format!("it was rolled back when it failed on {topic}: {failure}"))
    })
}
