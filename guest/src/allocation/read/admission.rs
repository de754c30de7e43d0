//! The API server's rules and limits for claims.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use berth_cel::{Diagnostic, Key, Kind, Selector};
use serde_json::Value;

use super::{Field, Read, read};
use crate::Refusal;
use crate::allocation::claim::{Admitted, Rule};
use crate::allocation::interner::Map;
use crate::allocation::{Fleet, Gate, Release};
use crate::dra::DeviceClaim;
use crate::names::Form;
use crate::types::{Finding, Severity, Subject};
use crate::words::{finding, suggestion};

/// The most requests, constraints or configs in a claim, and the most selectors or derived attributes in a request.
pub(super) const MAX_ITEMS: usize = 32;
const MAX_PARAMETER_BYTES: usize = 10 * 1024;
/// Of all a claim's derived attributes together.
const MAX_DERIVED_COST: u64 = 1_000_000;

const MOST_COMPILED: usize = 256;

/// Compiles selectors for one release. Claims often repeat one, and sharing it lets them share its results too.
pub(crate) struct Compiler {
    pub release: Release,
    compiled: RefCell<Map<(String, bool), Compiled>>,
}

type Compiled = Result<Rc<Selector>, Diagnostic>;

/// Where a claim comes from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub compiler: &'a Compiler,
    /// The help for a bad name draws on those that it has.
    pub fleet: Option<&'a Fleet>,
    pub subject: &'a Subject,
    /// Whether an API server has accepted it already.
    pub is_stored: bool,
    /// Whether a request has what it asks for beside its name, as in `v1beta1`.
    pub is_flat: bool,
}

/// Accepts the claim at the field `path` as the API server would, or says why not. The findings have no subject yet.
pub(crate) fn admit(claim: &DeviceClaim, path: &str) -> Result<Admitted, Refusal> {
    let (compiler, subject) = (Compiler::new(Release::given()), Subject::new("", ""));
    let origin = Origin { compiler: &compiler, fleet: None, subject: &subject, is_stored: false, is_flat: false };
    admit_claim(origin, read(&claim.to_json(), path, |devices| origin.devices(devices)))
}

/// Turns what [`Origin::devices`] has read into a verdict.
pub(crate) fn admit_claim(origin: Origin, mut read: Read<Admitted>) -> Result<Admitted, Refusal> {
    let warnings = read.findings.extract_if(.., |finding| finding.severity != Severity::Error);
    let warnings = warnings.map(|warning| warning.about(origin.subject.clone())).collect();
    let (admitted, doubts) = read.finish(origin.subject, origin.is_stored)?;
    Ok(Admitted { warnings, doubts, ..admitted })
}

impl Compiler {
    pub fn new(release: Release) -> Self {
        Self { release, compiled: RefCell::default() }
    }

    pub fn compile(&self, source: &str, is_stored: bool) -> Compiled {
        let compile = || match Selector::new(source, self.release.environment()) {
            Err(_) if is_stored => Selector::new(source, self.release.stored_environment()),
            compiled => compiled,
        };
        let mut compiled = self.compiled.borrow_mut();
        if compiled.len() > MOST_COMPILED {
            compiled.clear();
        }
        compiled.entry((source.into(), is_stored)).or_insert_with(|| compile().map(Rc::new)).clone()
    }

    /// Reads a list of selectors, leaving out those that have an error.
    pub fn selectors(&self, list: &Field, is_stored: bool) -> Vec<Rc<Selector>> {
        let selector = |selector: Field| {
            let [cel] = selector.fields(["cel"]);
            if !cel.is_set() {
                cel.refuse("missing-field", "a selector needs `cel`");
            } else if cel.value.is_string() {
                let error = Finding::error("invalid-field", "expected a mapping with the field `expression`");
                cel.report(error.with_help("write `cel: {expression: ...}`"));
                return None;
            }
            let [expression] = cel.set()?.fields(["expression"]);
            let source = expression.text();
            let compiled = self.compile(&source, is_stored);
            let compiled =
                compiled.map_err(|error| expression.report(finding(Finding::error, &error, &source))).ok()?;
            compiled.warnings().iter().for_each(|it| expression.report(finding(Finding::warning, it, &source)));
            Some(compiled)
        };
        at_most(list, MAX_ITEMS).filter_map(selector).collect()
    }
}

impl Origin<'_> {
    /// Reads a claim's `spec.devices`.
    pub fn devices(self, devices: &Field) -> Admitted {
        let [requests, constraints, config] = devices.fields(["requests", "constraints", "config"]);
        let mut alternatives: Vec<_> = at_most(&requests, MAX_ITEMS).map(|request| self.request(&request)).collect();
        unique(requests.items(), Some("name"));
        let own = requests.items().map(|request| request.get("name").text());
        let names: BTreeSet<_> = own.chain(alternatives.iter().flatten().map(|it| it.name())).collect();

        let mut rules = Vec::new();
        for constraint in at_most(&constraints, MAX_ITEMS) {
            let covered = references(&constraint.get("requests"), &names);
            let Some(rule) = self.constraint(&constraint) else { continue };
            for alternative in alternatives.iter_mut().flatten() {
                if covered.is_empty() || covered.contains(&alternative.name()) || covered.contains(&alternative.request)
                {
                    alternative.constraints.push(rules.len());
                }
            }
            rules.push(rule);
        }
        at_most(&config, MAX_ITEMS).for_each(|config| check_config(&config, &names));

        let derived = || alternatives.iter().flatten().flat_map(|alternative| &alternative.derived);
        for unused in derived().filter(|derived| !rules.iter().any(|rule| rule.key == derived.key)) {
            requests.refuse("unused-attribute", format!("no constraint uses the derived attribute `{}`", unused.key));
        }
        if derived().map(|it| it.expression.estimated_cost()).fold(0, u64::saturating_add) > MAX_DERIVED_COST {
            requests.refuse("too-complex", "the derived attributes cost too much together");
        }
        Admitted { requests: alternatives, constraints: rules, ..Admitted::default() }
    }

    /// The field, unless the API server would drop it because its gate is off.
    pub(super) fn gated<'f>(self, field: &'f Field<'f>, gate: Gate) -> Option<&'f Field<'f>> {
        let release = self.compiler.release;
        if field.is_set() && !release.has(gate) {
            let message =
                format!("Kubernetes {release} drops this field, since the feature gate `{}` is off", gate.name());
            let help = format!("if it is on in your cluster, give `--feature-gates {}=true`", gate.name());
            field.report(Finding::warning("ignored-field", message).with_help(help));
        }
        field.set().filter(|_| release.has(gate))
    }

    fn constraint(self, constraint: &Field) -> Option<Rule> {
        let [_, matching, distinct] = constraint.fields(["requests", "matchAttribute", "distinctAttribute"]);
        if matching.is_set() && distinct.is_set() {
            let message = "Kubernetes ignores `distinctAttribute` in a constraint that has `matchAttribute`";
            distinct.report(Finding::warning("ignored-field", message).with_help("make it a constraint of its own"));
        } else if distinct.is_set() && !self.compiler.release.has(Gate::ConsumableCapacity) {
            self.refuse_gated(&distinct, Gate::ConsumableCapacity);
        }
        let Some(attribute) = matching.set().or(distinct.set()) else {
            constraint.refuse("missing-field", "a constraint needs `matchAttribute` or `distinctAttribute`");
            return None;
        };
        Some(Rule { distinct: !matching.is_set(), key: self.attribute(attribute)?, path: attribute.path() })
    }

    pub(super) fn refuse_gated(self, field: &Field, gate: Gate) {
        let message = format!("this needs the feature gate `{}`, which is off", gate.name());
        let help = format!("if it is on in your cluster, give `--feature-gates {}=true`", gate.name());
        field.report(Finding::error("disabled-feature", message).with_help(help));
    }

    /// Reads an attribute's full name.
    pub(super) fn attribute(self, field: &Field) -> Option<Key> {
        let attribute = field.text();
        let Some((domain, name)) = attribute.split_once('/') else {
            let error = Finding::error("invalid-name", format!("the attribute `{attribute}` has no domain"));
            let help = self.fleet.and_then(|fleet| fleet.suggest_attribute(&attribute, &attribute));
            field.report(error.with_help(help.unwrap_or_else(|| format!("write it as `<driver>/{attribute}`"))));
            return None;
        };
        // The API server does not look inside a name with a second slash, which no device can have.
        if !name.contains('/') {
            let errors =
                [Form::Driver.refusal(domain, "attribute domain"), Form::Identifier.refusal(name, "attribute name")];
            errors.into_iter().flatten().for_each(|error| field.report(error));
        }
        Some(Key { kind: Kind::Attribute, domain: domain.into(), name: name.into() })
    }
}

fn check_config(config: &Field, names: &BTreeSet<String>) {
    let [requests, opaque] = config.fields(["requests", "opaque"]);
    references(&requests, names);
    if !opaque.is_set() {
        return opaque.refuse("missing-field", "a config needs `opaque`");
    }
    let [driver, parameters] = opaque.fields(["driver", "parameters"]);
    name(&driver, Form::Driver, "driver name");
    let bytes = parameters.value.to_string().len();
    if bytes > MAX_PARAMETER_BYTES {
        parameters.refuse("too-long", format!("the parameters take {bytes} bytes, over {MAX_PARAMETER_BYTES}"));
    } else if !matches!(parameters.value, Value::Object(_)) {
        parameters.refuse("invalid-parameters", "`parameters` must be an object");
    }
}

/// Reads the `requests` of a constraint or a config. `names` has every `request` and `request/subrequest`.
fn references(requests: &Field, names: &BTreeSet<String>) -> Vec<String> {
    unique(requests.items(), None);
    let reference = |field: Field| {
        let name = field.text();
        if !names.contains(&name) {
            let help = suggestion(&name, names.iter().map(String::as_str));
            field.report(Finding {
                help,
                ..Finding::error("unknown-request", format!("the claim has no request `{name}`"))
            });
        }
        name
    };
    at_most(requests, MAX_ITEMS).map(reference).collect()
}

/// A list's items, unless there are too many.
pub(super) fn at_most<'f>(list: &'f Field, most: usize) -> impl Iterator<Item = Field<'f>> {
    let count = list.items().len();
    if count > most {
        list.refuse("too-many", format!("there are {count} entries, over the limit of {most}"));
    }
    list.items().take(if count > most { 0 } else { most })
}

/// Refuses an item, or the field `key` of one, that comes twice.
pub(super) fn unique<'f>(items: impl Iterator<Item = Field<'f>>, key: Option<&str>) {
    let mut seen = BTreeSet::new();
    for item in items.take(MAX_ITEMS) {
        let field = key.map_or(item, |key| item.get(key));
        if !seen.insert(field.text()) {
            field.refuse("duplicate-name", format!("`{}` is listed twice", field.text()));
        }
    }
}

pub(super) fn name(field: &Field, form: Form, what: &str) -> String {
    let name = field.text();
    form.refusal(&name, what).into_iter().for_each(|error| field.report(error));
    name
}
