//! Turns a node selector into the claim that a pod makes on one class.

use super::matching::Match;
use crate::dra::{Config, Constraint, DeviceClaim, Request};

/// Everything stays as written, except that Synthetic requests go and the others get their device classes.
pub(super) fn claim(written: &DeviceClaim, matched: &Match) -> DeviceClaim {
    let requests = written.requests.iter().zip(&matched.device_classes);
    let requests: Vec<_> = requests.filter_map(|(request, classes)| Some(named(request, classes.as_ref()?))).collect();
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

fn named(request: &Request, classes: &[String]) -> Request {
    let mut request = request.clone();
    let subrequests = request.first_available.iter_mut().map(|subrequest| &mut subrequest.demand);
    for (demand, class) in request.exactly.iter_mut().chain(subrequests).zip(classes) {
        demand.device_class_name.clone_from(class);
    }
    request
}
