//! Why a node selector does not match a class, in words.

use std::cmp::Reverse;

use berth_cel::{Explanation, Miss};

use super::matcher::{Failure, Matcher};
use super::selector::{NodeSelector, Place};
use super::verdict::{Verdict, draw, judge};
use crate::allocation::claim::Alternative;
use crate::allocation::solver::{Count, MAX_DEVICES, Outcome, Shortfall};
use crate::placement::catalog::{Class, Hardware};
use crate::placement::reason::Reason;
use crate::words;

/// A class with more entries than this has only its nearest ones described.
const MOST_DEVICES: usize = 3;

pub(super) fn of_failure(matcher: &Matcher, failure: &Failure) -> Reason {
    let outcome = match *failure {
        Failure::Raises { place, selector, entry } => {
            return raises(matcher.selector.alternative(place), selector, &matcher.class.devices[entry]);
        }
        Failure::Unsolved(ref outcome) => outcome,
    };
    let reason = match outcome {
        Outcome::Unallocatable(shortfalls) => Reason::all(shortfalls.iter().map(|it| of_shortfall(matcher, it))),
        Outcome::TooMany(_, count) => Some(Reason::new(
            "too-many-devices",
            format!("the claim needs {count} devices, and may hold {MAX_DEVICES}"),
        )),
        Outcome::Conflict(spot, constraint) => Some(unmet(matcher, &[spot.request], &[*constraint])),
        Outcome::OutOfBudget | Outcome::Error(_) | Outcome::Allocated(_) => None,
    };
    reason.unwrap_or_else(Reason::out_of_budget)
}

fn of_shortfall(matcher: &Matcher, Shortfall { requests, constraints, need, have }: &Shortfall) -> Reason {
    let names = request_names(matcher, requests);
    match requests[..] {
        _ if !constraints.is_empty() => unmet(matcher, requests, constraints),
        [request] => {
            Reason::all((0..matcher.verdicts[request].len()).map(|alternative| alone(matcher, (request, alternative))))
                .unwrap_or_else(Reason::out_of_budget)
        }
        _ if need > have => {
            Reason::new("too-few-devices", format!("{names} compete for devices: need {need}, have {have}"))
        }
        _ => Reason::new("too-few-devices", format!("{names} cannot all have devices of their own on one node")),
    }
}

fn request_names(matcher: &Matcher, requests: &[usize]) -> String {
    words::names(requests.iter().map(|&request| &matcher.selector.written.requests[request].name), 6)
}

fn unmet(matcher: &Matcher, requests: &[usize], constraints: &[usize]) -> Reason {
    let described = constraints.iter().map(|&constraint| {
        let rule = &matcher.selector.admitted.constraints[constraint];
        let values = matcher.class.devices.iter().filter_map(|device| {
            Some(format!("`{}` has {}", device.spec.name, device.cel.get(&rule.key)?.as_attribute()?))
        });
        format!("{} `{}` ({})", if rule.distinct { "distinct" } else { "one" }, rule.key, words::listed(values, 4))
    });
    let names = request_names(matcher, requests);
    Reason::new("constraint-unmet", format!("{names} cannot have devices with {}", words::listed(described, 4)))
}

/// Why an alternative fails even with the node to itself.
fn alone(matcher: &Matcher, place: Place) -> Reason {
    let (class, alternative) = (matcher.class, matcher.selector.alternative(place));
    let (name, entries) = (alternative.name(), || matcher.entries(place));
    let matching: Vec<_> = entries().filter(|(_, it)| *it == Verdict::Match).map(|(device, _)| device.spec).collect();
    let have: u64 = matching.iter().map(|device| u64::from(device.count)).sum();
    let is_relevant = |device: &Hardware| have == 0 || matching.iter().any(|it| it.driver == device.spec.driver);
    let relevant = entries().filter(|(device, _)| is_relevant(device));
    let mut misses: Vec<_> =
        relevant.filter_map(|(device, it)| Some((miss(matcher.selector, place, device, it)?, device))).collect();
    misses.sort_by_key(|((nearness, _), _)| Reverse(*nearness));
    // Only the nearest device's help counts, since a GPU's selector meets the NIC all the time.
    misses.iter_mut().skip(1).for_each(|((_, reason), _)| reason.help = None);
    let seen = misses.into_iter().take(MOST_DEVICES).map(|((_, reason), device)| match class.devices.len() {
        1 => reason,
        _ => reason.prefixed(&format!("on the device `{}`, ", device.spec.name)),
    });
    let count = match alternative.count {
        _ if have == 0 => {
            return Reason::all(seen)
                .unwrap_or_else(Reason::out_of_budget)
                .prefixed(&format!("no device for `{name}`: "));
        }
        Count::Exactly(need) if have < need => format!("a node has {have} of {need} devices for `{name}`"),
        _ => format!("`{name}` needs devices of one device class, and the {have} that match are of several"),
    };
    Reason::all([Reason::new("too-few-devices", count)].into_iter().chain(seen)).unwrap_or_else(Reason::out_of_budget)
}

/// Why one entry does not match, with how near it came: selectors passed, then clauses. None is an error.
fn miss(
    owner: &NodeSelector,
    place: Place,
    device: &Hardware,
    verdict: Verdict,
) -> Option<(Option<(usize, usize)>, Reason)> {
    let (alternative, nearest) = (owner.alternative(place), Some((usize::MAX, 0)));
    let selector = match verdict {
        Verdict::Match => return None,
        Verdict::LacksCapacity => return Some((nearest, Reason::new("no-device", draw(owner, place, device).err()?))),
        Verdict::Unasked => return Some((nearest, unasked(device))),
        Verdict::OtherClass => {
            let text = format!("it is not of the device class `{}`", owner.demand(place).device_class_name);
            return Some((None, Reason::new("no-device", text)));
        }
        Verdict::Miss(selector) | Verdict::Error(selector) => usize::from(selector),
    };
    match alternative.selectors[selector].explain(&device.cel) {
        Explanation::Match => None,
        Explanation::Miss(Miss { clause, passed, reason, help, .. }) => {
            Some((Some((selector, passed)), Reason { code: "no-device", causes: vec![(reason, Some(clause))], help }))
        }
        Explanation::Error(error) => {
            let reason = Reason::new("selector-error", format!("a selector raises an error: {error}"));
            Some((None, Reason { help: error.help, ..reason }))
        }
    }
}

/// The request matches only a partition or a share, and asks for neither.
pub(super) fn unasked(device: &Hardware) -> Reason {
    let (what, help) = match device.is_partition {
        true => {
            ("are partitions of a GPU", "to get one, select its `type` or `profile`, or name its `deviceClassName`")
        }
        false => ("are only handed out in shares", "to get one, give the request a `capacity`"),
    };
    Reason::new("only-partitions", format!("the devices that match {what}, and the request asks for whole ones"))
        .with_help(help)
}

/// A selector raises an error on a device that kube-scheduler would try it on.
fn raises(alternative: &Alternative, selector: usize, device: &Hardware) -> Reason {
    let Explanation::Error(error) = alternative.selectors[selector].explain(&device.cel) else {
        return Reason::out_of_budget();
    };
    let text = format!(
        "`selectors[{selector}]` of `{}` raises an error on the device `{}`, which is in the claimed class `{}`, so \
         kube-scheduler could give up on the pod: {error}",
        alternative.name(),
        device.spec.name,
        device.spec.device_class_name,
    );
    Reason { help: error.help, ..Reason::new("selector-error", text) }
}

/// The errors that do no harm on a class that matches.
pub(in crate::placement) fn remarks(selector: &NodeSelector, class: &Class) -> Vec<String> {
    let pairs = selector.places().flat_map(|place| class.devices.iter().map(move |device| (place, device)));
    let remark = |(place, device): (Place, &Hardware)| {
        let verdict = judge(selector, place, device).filter(|verdict| matches!(verdict, Verdict::Error(_)))?;
        let (error, _) = miss(selector, place, device, verdict)?.1.causes.pop()?;
        let name = selector.alternative(place).name();
        Some(format!("`{name}` passes over the device `{}`, on which {error}", device.spec.name))
    };
    pairs.filter_map(remark).take(MOST_DEVICES).collect()
}
