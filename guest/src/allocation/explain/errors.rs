//! The errors on which the scheduler gives up on a pod.

use berth_cel::{Diagnostic, Explanation};

use super::draft::{Draft, Line};
use crate::allocation::matcher::{Candidate, Site, Standing, Trial};
use crate::allocation::profiles::UNEXPLAINED;
use crate::allocation::solver::{MAX_DEVICES, Outcome, Spot};
use crate::types::{Finding, Subject};
use crate::words;

impl Trial<'_> {
    /// The reason and the finding for an outcome that is an error.
    pub(super) fn error(&self, site: &Site, outcome: &Outcome) -> Option<(Draft, Finding)> {
        let locate = |spot: &Spot| (&self.options_of(spot.request)[spot.alternative], site.slots[spot.kind].device);
        let plain = |code, option, summary: String, message: Option<String>, help: &str| {
            let error = Finding::error(code, message.unwrap_or_else(|| summary.clone())).with_help(help);
            Some((Draft::new(summary), self.place(error, option, "")))
        };
        match outcome {
            Outcome::Error(spot) => {
                let (option, device) = locate(spot);
                let Standing::Flawed(flaw) = self.standing(option, device) else {
                    return selector_error(self, Finding::error, option, site.like, device);
                };
                let (name, driver) = (self.label(option, &option.alternative.name()), self.fleet.driver(device));
                let summary = format!("request `{name}` comes to a pool of `{driver}` that {}", flaw.describe());
                plain("flawed-pool", option, summary, None, "check the driver on those nodes")
            }
            Outcome::Conflict(spot, constraint) => {
                let (option, device) = locate(spot);
                let (name, key) = (self.label(option, &option.alternative.name()), &self.rules[*constraint].key);
                let summary = |which: &str| {
                    format!("request `{name}` takes all matching devices, but {which} breaks the constraint on `{key}`")
                };
                let named = format!("`{}` of `{}`", self.fleet.devices[device].name, self.fleet.nodes[site.like].name);
                let help = "narrow its selectors, or give it a `count`";
                plain("constraint-conflict", option, summary("one"), Some(summary(&named)), help)
            }
            Outcome::TooMany(request, count) => {
                let claim = self.options_of(*request).first()?.claim;
                let first = self.options.iter().find(|option| option.claim == claim)?;
                let summary = format!("the claim needs {count} devices, and one claim can have {MAX_DEVICES}");
                plain("too-many-devices", first, summary, None, "ask for fewer, or split it into several claims")
            }
            Outcome::Allocated(_) | Outcome::Unallocatable(_) | Outcome::OutOfBudget => None,
        }
    }
}

/// Describes the error that one of an alternative's selectors or derived attributes raises on a device, if one does.
pub(super) fn selector_error(
    trial: &Trial,
    new: fn(&str, String) -> Finding,
    option: &Candidate,
    node: usize,
    device: usize,
) -> Option<(Draft, Finding)> {
    let (fleet, alternative) = (trial.fleet, &option.alternative);
    let (name, claim) = (trial.label(option, &alternative.name()), trial.claims[option.claim].subject.clone());
    let (error, source, which, subject, path) = match *trial.standing(option, device) {
        Standing::Error(index) => {
            let (selector, class) = (&option.selectors[index], &alternative.device_class);
            let (which, subject, owner, index) =
                match index.checked_sub(option.selectors.len() - alternative.selectors.len()) {
                    Some(own) => (format!("request `{name}`"), claim, &*alternative.path, own),
                    None => (format!("the class `{class}`"), Subject::new("DeviceClass", class), "spec", index),
                };
            let error = match trial.profiles.explain(fleet, device, selector) {
                Some(Explanation::Error(error)) => Some(error),
                _ => None,
            };
            let path = format!("{owner}.selectors[{index}].cel.expression");
            (error, selector.source(), format!("selector {index} of {which}"), subject, path)
        }
        Standing::DerivationError(index) => {
            let derived = &alternative.derived[index];
            let which = format!("the derived attribute `{}` of request `{name}`", derived.key);
            (
                derived.expression.error(&fleet.view(device)),
                derived.expression.source(),
                which,
                claim,
                derived.path.clone(),
            )
        }
        _ => return None,
    };
    let error =
        error.unwrap_or(Diagnostic { code: "runtime-error", message: UNEXPLAINED.into(), help: None, span: None });
    let mut finding = words::finding(new, &error, source).about(subject).at(path);
    let (node, device) = (&fleet.nodes[node].name, &fleet.devices[device].name);
    finding.message = format!("{which} raises an error on device `{device}` of `{node}`: {}", error.message);
    let mut draft = Draft::new(format!("{which} raises an error"));
    let clause = error.span.and_then(|span| source.get(span)).map(words::on_one_line);
    // Only the finding names the device, so that nodes with the same error are listed together.
    draft.lines.push(Line { clause, message: error.message, help: error.help });
    Some((draft, finding))
}
