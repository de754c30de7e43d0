//! Turns a node selector into the claim that a pod makes on one class.

use super::stock::{Binding, Match};
use crate::dra::{Config, Constraint, DeviceClaim, Request, Selector};

/// Everything stays as written, except that Synthetic requests go and the others get their bindings.
pub(in crate::placement) fn claim(written: &DeviceClaim, matched: &Match) -> DeviceClaim {
    let requests = written.requests.iter().zip(&matched.bindings);
    let requests: Vec<_> = requests.filter_map(|(request, it)| Some(bound(request, it.as_ref()?))).collect();
    // An empty list means every request, so one that has lost all its names cannot stay.
    let narrowed = |names: &[String]| {
        let is_claimed = |name: &&String| requests.iter().any(|it| name.split('/').next() == Some(it.name.as_str()));
        let kept: Vec<_> = names.iter().filter(is_claimed).cloned().collect();
        (!requests.is_empty() && kept.is_empty() == names.is_empty()).then_some(kept)
    };
    let constraint = |it: &Constraint| Some(Constraint { requests: narrowed(&it.requests)?, ..it.clone() });
    let config = |it: &Config| Some(Config { requests: narrowed(&it.requests)?, ..it.clone() });
    DeviceClaim {
        constraints: written.constraints.iter().filter_map(constraint).collect(),
        config: written.config.iter().filter_map(config).collect(),
        requests,
    }
}

fn bound(request: &Request, bindings: &[Binding]) -> Request {
    let mut request = request.clone();
    let subrequests = request.first_available.iter_mut().map(|subrequest| &mut subrequest.demand);
    for (demand, binding) in request.exactly.iter_mut().chain(subrequests).zip(bindings) {
        demand.device_class_name.clone_from(&binding.device_class);
        demand.capacity.extend(binding.capacity.iter().cloned());
        demand.selectors.extend(binding.guard.iter().map(|guard| Selector { cel: Some(guard.clone()) }));
    }
    request
}
