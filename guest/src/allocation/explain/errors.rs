//! The errors on which the scheduler gives up on a pod.

use berth_cel::{Diagnostic, Explanation};

use super::reasons::{Draft, Line};
use super::trial::{Candidate, Site, Standing, Trial};
use crate::allocation::Fleet;
use crate::allocation::claim::Alternative;
use crate::allocation::profiles::UNEXPLAINED;
use crate::allocation::solver::{MAX_DEVICES, Outcome, Spot};
use crate::types::{Finding, Subject};
use crate::words;

pub(super) fn missing_class(fleet: &Fleet, alternative: &Alternative) -> Finding {
    let name = &alternative.device_class;
    let help = fleet.suggest_class(name);
    Finding::error("unknown-device-class", format!("there is no DeviceClass `{name}`"))
        .at(format!("{}.deviceClassName", alternative.path))
        .with_help(help.unwrap_or_else(|| "add the output of `kubectl get deviceclasses -o yaml` to the input".into()))
}

impl<'a> Trial<'a> {
    /// The reason and the finding for an outcome that is an error.
    pub fn error(&self, site: &Site, outcome: &Outcome) -> Option<(Draft, Finding)> {
        let node = site.nodes[0] as usize;
        let locate = |spot: &Spot| (&self.options_of(spot.request)[spot.alternative], site.devices[spot.kind]);
        match outcome {
            Outcome::Error(spot) => {
                let (option, device) = locate(spot);
                match self.standing(option, device) {
                    Standing::Flawed(flaw) => {
                        let (name, driver) =
                            (option.alternative.name(), self.fleet.driver(&self.fleet.devices[device]));
                        let summary =
                            format!("request `{name}` comes to a pool of `{driver}` that {}", flaw.describe());
                        let error = Finding::error("flawed-pool", &summary).at(&option.alternative.path);
                        Some((Draft::new(summary), error.with_help("check the driver on those nodes")))
                    }
                    _ => self.selector_error(Finding::error, option, node, device),
                }
            }
            Outcome::Conflict(spot, constraint) => {
                let (option, device) = locate(spot);
                let (name, key) = (option.alternative.name(), &self.claim.constraints[*constraint].key);
                let summary = |which| {
                    format!("request `{name}` takes all matching devices, but {which} breaks the constraint on `{key}`")
                };
                let named = format!("`{}` of `{}`", self.fleet.devices[device].name, self.fleet.nodes[node].name);
                let error = Finding::error("constraint-conflict", summary(named.as_str())).at(&option.alternative.path);
                Some((Draft::new(summary("one")), error.with_help("narrow its selectors, or give it a `count`")))
            }
            Outcome::TooMany(count) => {
                let summary = format!("the claim needs {count} devices, and one claim can have {MAX_DEVICES}");
                let error = Finding::error("too-many-devices", &summary).at(&self.options[0].alternative.path);
                Some((Draft::new(summary), error.with_help("ask for fewer, or split it into several claims")))
            }
            Outcome::Allocated(_) | Outcome::Unallocatable(_) | Outcome::OutOfBudget => None,
        }
    }

    /// Describes the error that one of an alternative's selectors raises on a device, if one does.
    pub fn selector_error(
        &self,
        new: fn(&str, String) -> Finding,
        option: &Candidate<'a>,
        node: usize,
        device: usize,
    ) -> Option<(Draft, Finding)> {
        let Standing::Error(index) = *self.standing(option, device) else { return None };
        let (alternative, selector) = (option.alternative, &option.selectors[index]);
        let error = match self.profiles.explain(self.fleet, device, selector) {
            Some(Explanation::Error(error)) => error,
            _ => Diagnostic { code: "runtime-error", message: UNEXPLAINED.into(), help: None, span: None },
        };
        let finding = words::finding(new, &error, selector.source());
        let (which, mut finding) = match index.checked_sub(option.selectors.len() - alternative.selectors.len()) {
            Some(own) => {
                let path = format!("{}.selectors[{own}].cel.expression", alternative.path);
                (format!("selector {own} of request `{}`", alternative.name()), finding.at(path))
            }
            None => {
                let finding = finding.about(Subject::new("DeviceClass", &alternative.device_class));
                let which = format!("selector {index} of the class `{}`", alternative.device_class);
                (which, finding.at(format!("spec.selectors[{index}].cel.expression")))
            }
        };
        let (node, device) = (&self.fleet.nodes[node].name, &self.fleet.devices[device].name);
        finding.message = format!("{which} raises an error on device `{device}` of `{node}`: {}", error.message);
        let mut draft = Draft::new(format!("{which} raises an error"));
        let clause = error.span.and_then(|span| selector.source().get(span)).map(words::on_one_line);
        // Only the finding names the device, so that nodes with the same error are listed together.
        draft.lines.push(Line { clause, message: error.message, help: error.help });
        Some((draft, finding))
    }
}
