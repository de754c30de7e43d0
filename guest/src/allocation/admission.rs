//! The API server's rules and limits for claims.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use berth_cel::{Diagnostic, Key, Kind, Quantity, Selector};
use serde::de::IgnoredAny;

use super::Fleet;
use super::claim::{Admitted, Alternative, Rule};
use super::solver::Count;
use crate::dra::{self, Config, Constraint, Demand, DeviceClaim, Request, Toleration};
use crate::names::Form;
use crate::types::{Finding, Severity};
use crate::words::{finding, suggestion};

/// The most requests, constraints or configs in a claim, and the most selectors in a request.
const MAX_ITEMS: usize = 32;
const MAX_SUBREQUESTS: usize = 8;
const MAX_PARAMETER_BYTES: usize = 10 * 1024;

/// Accepts the claim at the field `path` as the API server would, or says why not. The findings have no subject yet.
pub(crate) fn admit(claim: &DeviceClaim, path: &str) -> Result<Admitted, Vec<Finding>> {
    admit_to(None, claim, path)
}

/// Like [`admit`], and the help for a bad name draws on those that `fleet` has.
pub(super) fn admit_to(fleet: Option<&Fleet>, claim: &DeviceClaim, path: &str) -> Result<Admitted, Vec<Finding>> {
    let mut review = Review { fleet, ..Review::default() };
    let mut requests = review.each(&claim.requests, MAX_ITEMS, &format!("{path}.requests"), Review::request);
    let names = claim.requests.iter().map(|request| request.name.as_str());
    review.unique(names, |index| format!("{path}.requests[{index}].name"));

    let subrequests = claim.requests.iter().flat_map(|request| {
        request.first_available.iter().map(|subrequest| format!("{}/{}", request.name, subrequest.name))
    });
    review.names = claim.requests.iter().map(|request| request.name.clone()).chain(subrequests).collect();
    let rules = review.each(&claim.constraints, MAX_ITEMS, &format!("{path}.constraints"), Review::constraint);
    review.each(&claim.config, MAX_ITEMS, &format!("{path}.config"), Review::config);
    if review.findings.iter().any(|finding| finding.severity == Severity::Error) {
        return Err(review.findings);
    }

    for alternative in requests.iter_mut().flatten() {
        let name = alternative.name();
        let covers =
            |names: &[String]| names.is_empty() || names.contains(&name) || names.contains(&alternative.request);
        let covering = claim.constraints.iter().enumerate().filter(|(_, constraint)| covers(&constraint.requests));
        alternative.constraints = covering.map(|(index, _)| index).collect();
    }
    Ok(Admitted { requests, constraints: rules.into_iter().flatten().collect(), warnings: review.findings })
}

/// Compiles the selectors at the field `path`, leaving out those that have an error among the findings.
pub(super) fn admit_selectors(selectors: &[dra::Selector], path: &str) -> (Vec<Rc<Selector>>, Vec<Finding>) {
    let mut review = Review::default();
    (review.selectors(selectors, path), review.findings)
}

#[derive(Default)]
struct Review<'f> {
    fleet: Option<&'f Fleet>,
    findings: Vec<Finding>,
    /// Every `request` and `request/subrequest`.
    names: BTreeSet<String>,
    /// Requests often repeat a selector, and sharing it lets them share its results too.
    compiled: BTreeMap<String, Result<Rc<Selector>, Diagnostic>>,
}

impl Review<'_> {
    fn request(&mut self, request: &Request, path: &str) -> Vec<Alternative> {
        self.name(&request.name, Form::DnsLabel, "request name", &format!("{path}.name"));
        match (&request.exactly, request.first_available.as_slice()) {
            (Some(demand), []) => vec![self.demand(demand, &request.name, None, &format!("{path}.exactly"))],
            (None, subrequests @ [_, ..]) => {
                let path = format!("{path}.firstAvailable");
                let names = subrequests.iter().map(|subrequest| subrequest.name.as_str());
                self.unique(names, |index| format!("{path}[{index}].name"));
                self.each(subrequests, MAX_SUBREQUESTS, &path, |review, subrequest, path| {
                    review.name(&subrequest.name, Form::DnsLabel, "subrequest name", &format!("{path}.name"));
                    review.demand(&subrequest.demand, &request.name, Some(&subrequest.name), path)
                })
            }
            _ => {
                self.refuse("invalid-request", path, "a request needs exactly one of `exactly` and `firstAvailable`");
                Vec::new()
            }
        }
    }

    fn demand(&mut self, demand: &Demand, request: &str, subrequest: Option<&str>, path: &str) -> Alternative {
        if let Some(mut error) = Form::Subdomain.refusal(&demand.device_class_name, "device class name") {
            error.help = self.fleet.and_then(|fleet| fleet.suggest_class(&demand.device_class_name)).or(error.help);
            self.findings.push(error.at(format!("{path}.deviceClassName")));
        }
        for (index, toleration) in demand.tolerations.iter().enumerate() {
            self.toleration(toleration, &format!("{path}.tolerations[{index}]"));
        }
        if subrequest.is_some() && demand.admin_access.is_some() {
            self.refuse("invalid-request", &format!("{path}.adminAccess"), "a subrequest cannot have `adminAccess`");
        }
        let mut capacity = Vec::new();
        for entry in &demand.capacity {
            match Quantity::parse(&entry.value) {
                Ok(quantity) => capacity.push((entry.key.clone(), quantity)),
                Err(error) => {
                    let path = format!("{path}.capacity.requests.{}", entry.key);
                    self.findings.push(finding(Finding::error, &error, &entry.value).at(path));
                }
            }
        }
        Alternative {
            request: request.into(),
            subrequest: subrequest.map(String::from),
            path: path.into(),
            device_class: demand.device_class_name.clone(),
            selectors: self.selectors(&demand.selectors, &format!("{path}.selectors")),
            count: self.count(demand, path),
            admin_access: demand.admin_access == Some(true),
            tolerations: demand.tolerations.clone(),
            capacity,
            constraints: Vec::new(),
        }
    }

    fn count(&mut self, demand: &Demand, path: &str) -> Count {
        let mode = demand.allocation_mode.as_str();
        self.one_of(mode, &["ExactCount", "All"], &format!("{path}.allocationMode"));
        let path = format!("{path}.count");
        if mode == "All" && demand.count != 0 {
            self.refuse("invalid-count", &path, "`count` cannot be given with `allocationMode: All`");
        } else if demand.count < 0 {
            self.refuse("invalid-count", &path, format!("the count `{}` is negative", demand.count));
        }
        if mode == "All" { Count::All } else { Count::Exactly(demand.count.unsigned_abs().max(1)) }
    }

    fn selectors(&mut self, selectors: &[dra::Selector], path: &str) -> Vec<Rc<Selector>> {
        self.each(selectors, MAX_ITEMS, path, Self::selector).into_iter().flatten().collect()
    }

    fn selector(&mut self, selector: &dra::Selector, path: &str) -> Option<Rc<Selector>> {
        let Some(source) = &selector.cel else {
            self.refuse("missing-field", &format!("{path}.cel"), "a selector needs `cel`");
            return None;
        };
        let path = format!("{path}.cel.expression");
        match self.compiled.entry(source.clone()).or_insert_with(|| Selector::compile(source).map(Rc::new)) {
            Ok(selector) => {
                let warnings = selector.warnings().iter();
                self.findings.extend(warnings.map(|warning| finding(Finding::warning, warning, source).at(&path)));
                Some(selector.clone())
            }
            Err(error) => {
                self.findings.push(finding(Finding::error, error, source).at(path));
                None
            }
        }
    }

    fn toleration(&mut self, toleration: &Toleration, path: &str) {
        if !toleration.key.is_empty() {
            self.name(&toleration.key, Form::LabelKey, "taint key", &format!("{path}.key"));
        }
        self.one_of(&toleration.operator, &["Equal", "Exists"], &format!("{path}.operator"));
        self.one_of(&toleration.effect, &["NoSchedule", "NoExecute"], &format!("{path}.effect"));
        let path = format!("{path}.value");
        if toleration.operator == "Exists" && !toleration.value.is_empty() {
            self.refuse("invalid-toleration", &path, "`value` cannot be given with `operator: Exists`");
        } else {
            self.name(&toleration.value, Form::LabelValue, "taint value", &path);
        }
    }

    fn constraint(&mut self, constraint: &Constraint, path: &str) -> Option<Rule> {
        self.references(&constraint.requests, path);
        let (attribute, distinct, path) = match (&constraint.match_attribute, &constraint.distinct_attribute) {
            (Some(attribute), ignored) => {
                if ignored.is_some() {
                    let message = "Kubernetes ignores `distinctAttribute` in a constraint that has `matchAttribute`";
                    let warning = Finding::warning("ignored-field", message).at(format!("{path}.distinctAttribute"));
                    self.findings.push(warning.with_help("make it a constraint of its own"));
                }
                (attribute, false, format!("{path}.matchAttribute"))
            }
            (None, Some(attribute)) => (attribute, true, format!("{path}.distinctAttribute")),
            (None, None) => {
                self.refuse("missing-field", path, "a constraint needs `matchAttribute` or `distinctAttribute`");
                return None;
            }
        };
        let Some((domain, name)) = attribute.split_once('/') else {
            let error = Finding::error("invalid-name", format!("the attribute `{attribute}` has no domain")).at(path);
            let help = self.fleet.and_then(|fleet| fleet.suggest_attribute(attribute, attribute));
            self.findings.push(error.with_help(help.unwrap_or_else(|| format!("write it as `<driver>/{attribute}`"))));
            return None;
        };
        // The API server does not look inside a name with a second slash, which no device can have.
        if !name.contains('/') {
            self.name(domain, Form::Driver, "attribute domain", &path);
            self.name(name, Form::Identifier, "attribute name", &path);
        }
        Some(Rule { distinct, key: Key { kind: Kind::Attribute, domain: domain.into(), name: name.into() }, path })
    }

    fn config(&mut self, config: &Config, path: &str) {
        self.references(&config.requests, path);
        let Some(opaque) = &config.opaque else {
            return self.refuse("missing-field", &format!("{path}.opaque"), "a config needs `opaque`");
        };
        self.name(&opaque.driver, Form::Driver, "driver name", &format!("{path}.opaque.driver"));
        let path = format!("{path}.opaque.parameters");
        if opaque.parameters.len() > MAX_PARAMETER_BYTES {
            let message = format!("the parameters take {} bytes, over {MAX_PARAMETER_BYTES}", opaque.parameters.len());
            self.refuse("too-long", &path, message);
        } else if serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&opaque.parameters).is_err() {
            self.refuse("invalid-parameters", &path, "`parameters` must be an object");
        }
    }

    /// Checks the `requests` of a constraint or a config.
    fn references(&mut self, requests: &[String], path: &str) {
        let path = format!("{path}.requests");
        self.unique(requests.iter().map(String::as_str), |index| format!("{path}[{index}]"));
        self.each(requests, MAX_ITEMS, &path, |review, name, path| {
            if !review.names.contains(name) {
                let help = suggestion(name, review.names.iter().map(String::as_str));
                let error = Finding::error("unknown-request", format!("the claim has no request `{name}`")).at(path);
                review.findings.push(Finding { help, ..error });
            }
        });
    }

    /// Checks each item of a list, unless there are too many.
    fn each<T, U>(&mut self, items: &[T], most: usize, path: &str, check: impl Fn(&mut Self, &T, &str) -> U) -> Vec<U> {
        if items.len() > most {
            self.refuse("too-many", path, format!("there are {} entries, over the limit of {most}", items.len()));
            return Vec::new();
        }
        items.iter().enumerate().map(|(index, item)| check(self, item, &format!("{path}[{index}]"))).collect()
    }

    fn unique<'a>(&mut self, names: impl Iterator<Item = &'a str>, path: impl Fn(usize) -> String) {
        let mut seen = BTreeSet::new();
        for (index, name) in names.enumerate().take(MAX_ITEMS).filter(|&(_, name)| !seen.insert(name)) {
            self.refuse("duplicate-name", &path(index), format!("`{name}` is listed twice"));
        }
    }

    fn name(&mut self, name: &str, form: Form, what: &str, path: &str) {
        self.findings.extend(form.refusal(name, what).map(|error| error.at(path)));
    }

    /// Checks a field that may also be left out.
    fn one_of(&mut self, value: &str, allowed: &[&str; 2], path: &str) {
        if !value.is_empty() && !allowed.contains(&value) {
            let [first, second] = allowed;
            self.refuse("unsupported-value", path, format!("`{value}` is neither `{first}` nor `{second}`"));
        }
    }

    fn refuse(&mut self, code: &str, path: &str, message: impl Into<String>) {
        self.findings.push(Finding::error(code, message).at(path));
    }
}
