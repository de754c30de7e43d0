//! One request of a claim.

use std::rc::Rc;

use berth_cel::Derivation;
use serde_json::{Map, Value, json};

use super::admission::{MAX_ITEMS, at_most, name, unique};
use super::{Field, Origin};
use crate::allocation::Gate;
use crate::allocation::claim::{Alternative, Derived};
use crate::allocation::solver::Count;
use crate::dra::{self, Toleration};
use crate::names::Form;
use crate::types::Finding;
use crate::words::finding;

const MAX_SUBREQUESTS: usize = 8;
/// What a request's `exactly`, or a subrequest, asks for.
const DEMAND: [&str; 8] = [
    "deviceClassName",
    "selectors",
    "allocationMode",
    "count",
    "adminAccess",
    "tolerations",
    "capacity",
    "derivedAttributes",
];

impl Origin<'_> {
    /// A request's alternatives, best first.
    pub(super) fn request(self, request: &Field) -> Vec<Alternative> {
        let [own, exactly, subrequests] = ["name", "exactly", "firstAvailable"].map(|name| request.get(name));
        let request_name = name(&own, Form::DnsLabel, "request name");
        let has_subrequests = subrequests.items().len() > 0;
        request.only(&[&["name", "firstAvailable"], if self.is_flat { &[] } else { &["exactly"] }, &DEMAND]);
        if self.is_flat && !has_subrequests {
            return vec![self.demand(request, request_name, None)];
        }
        if let Some(misplaced) = DEMAND.into_iter().find(|name| !self.is_flat && request.get(name).is_set()) {
            let error = Finding::error("unknown-field", format!("unknown field `{misplaced}`"));
            request.get(misplaced).report(error.with_help("move all of the request but its `name` under `exactly:`"));
            return Vec::new();
        }
        if exactly.is_set() == has_subrequests {
            request.refuse("invalid-request", "a request needs exactly one of `exactly` and `firstAvailable`");
            return Vec::new();
        }
        if exactly.is_set() {
            exactly.only(&[&DEMAND, &["name"]]);
            if let Some(name) = exactly.get("name").set() {
                name.refuse("invalid-field", "`name` belongs beside `exactly`, not inside it");
            }
            return vec![self.demand(&exactly, request_name, None)];
        }
        if !self.compiler.release.has(Gate::PrioritizedList) {
            self.refuse_gated(&subrequests, Gate::PrioritizedList);
        }
        unique(subrequests.items(), Some("name"));
        let subrequest = |subrequest: Field| {
            subrequest.only(&[&DEMAND, &["name"]]);
            if let Some(admin) = subrequest.get("adminAccess").set() {
                admin.refuse("invalid-request", "a subrequest cannot have `adminAccess`");
            }
            let own = name(&subrequest.get("name"), Form::DnsLabel, "subrequest name");
            self.demand(&subrequest, request_name.clone(), Some(own))
        };
        at_most(&subrequests, MAX_SUBREQUESTS).map(subrequest).collect()
    }

    fn demand(self, demand: &Field, request: String, subrequest: Option<String>) -> Alternative {
        let [class, selectors, mode, count, admin, tolerations, capacity, derived] = DEMAND.map(|it| demand.get(it));
        let device_class = class.text();
        if let Some(mut error) = Form::Subdomain.refusal(&device_class, "device class name") {
            error.help = self.fleet.and_then(|fleet| fleet.suggest_class(&device_class)).or(error.help);
            class.report(error);
        }
        let capacity = self.gated(&capacity, Gate::ConsumableCapacity).map(|capacity| {
            let [amounts] = capacity.fields(["requests"]);
            amounts.entries().filter_map(|(name, amount)| Some((name.into(), amount.quantity()?))).collect()
        });
        let derived = self.gated(&derived, Gate::DerivedAttributes).map(|list| {
            unique(list.items(), Some("name"));
            at_most(list, MAX_ITEMS).filter_map(|attribute| self.derived(&attribute)).collect()
        });
        Alternative {
            request,
            subrequest,
            path: demand.path(),
            device_class,
            tolerations: tolerations.items().map(|toleration| self.toleration(&toleration)).collect(),
            selectors: self.compiler.selectors(&selectors, self.is_stored),
            count: read_count(&mode, &count),
            admin_access: self.gated(&admin, Gate::AdminAccess).is_some_and(Field::is_true),
            capacity: capacity.unwrap_or_default(),
            derived: derived.unwrap_or_default(),
            constraints: Vec::new(),
        }
    }

    fn derived(self, attribute: &Field) -> Option<Derived> {
        let [name, expression] = attribute.fields(["name", "expression"]);
        let (key, source) = (self.attribute(&name), expression.text());
        let compiled = Derivation::new(&source, self.compiler.release.environment());
        let compiled = compiled.map_err(|error| expression.report(finding(Finding::error, &error, &source))).ok()?;
        compiled.warnings().iter().for_each(|it| expression.report(finding(Finding::warning, it, &source)));
        Some(Derived { key: key?, path: expression.path(), expression: Rc::new(compiled) })
    }

    fn toleration(self, field: &Field) -> Toleration {
        let [key, operator, value, effect, seconds] =
            field.fields(["key", "operator", "value", "effect", "tolerationSeconds"]);
        let effects = &["NoSchedule", "NoExecute", "None"][..2 + usize::from(self.compiler.release.has_effect_none())];
        let read = Toleration {
            key: key.text(),
            operator: operator.one_of(&["Equal", "Exists"]),
            value: value.text(),
            effect: effect.one_of(effects),
            seconds: seconds.integer(),
        };
        if !read.key.is_empty() {
            name(&key, Form::LabelKey, "taint key");
        }
        if read.operator == "Exists" && !read.value.is_empty() {
            value.refuse("invalid-toleration", "`value` cannot be given with `operator: Exists`");
        } else {
            name(&value, Form::LabelValue, "taint value");
        }
        read
    }
}

fn read_count(mode: &Field, field: &Field) -> Count {
    let (wants_all, count) = (mode.one_of(&["ExactCount", "All"]) == "All", field.integer().unwrap_or(0));
    if wants_all && count != 0 {
        field.refuse("invalid-count", "`count` cannot be given with `allocationMode: All`");
    } else if count < 0 {
        field.refuse("invalid-count", format!("the count `{count}` is negative"));
    }
    if wants_all { Count::All } else { Count::Exactly(count.unsigned_abs().max(1)) }
}

impl dra::DeviceClaim {
    /// The claim as a v1 `spec.devices`, in which a field that was left out is null, empty or zero.
    pub(crate) fn to_json(&self) -> Value {
        let requests = self.requests.iter().map(|request| {
            let subrequests = request.first_available.iter().map(|it| demand_json(Some(&it.name), &it.demand));
            let exactly = request.exactly.as_ref().map(|demand| demand_json(None, demand));
            json!({ "name": request.name, "exactly": exactly, "firstAvailable": Value::from_iter(subrequests) })
        });
        let constraints = self.constraints.iter().map(|it| {
            json!({ "requests": it.requests, "matchAttribute": it.match_attribute, "distinctAttribute": it.distinct_attribute })
        });
        let config = self.config.iter().map(|config| {
            let opaque = config.opaque.as_ref().map(|opaque| {
                json!({ "driver": opaque.driver, "parameters": serde_json::from_str::<Value>(&opaque.parameters).ok() })
            });
            json!({ "requests": config.requests, "opaque": opaque })
        });
        let (requests, constraints) = (Value::from_iter(requests), Value::from_iter(constraints));
        json!({ "requests": requests, "constraints": constraints, "config": Value::from_iter(config) })
    }
}

fn demand_json(name: Option<&str>, demand: &dra::Demand) -> Value {
    let selectors =
        demand.selectors.iter().map(|it| json!({ "cel": it.cel.as_ref().map(|it| json!({ "expression": it })) }));
    let tolerations = demand.tolerations.iter().map(|Toleration { key, operator, value, effect, seconds }| {
        json!({ "key": key, "operator": operator, "value": value, "effect": effect, "tolerationSeconds": seconds })
    });
    let capacity: Map<_, _> = demand.capacity.iter().map(|entry| (entry.key.clone(), json!(entry.value))).collect();
    json!({
        "name": name,
        "deviceClassName": demand.device_class_name,
        "selectors": Value::from_iter(selectors),
        "allocationMode": demand.allocation_mode,
        "count": demand.count,
        "adminAccess": demand.admin_access,
        "tolerations": Value::from_iter(tolerations),
        "capacity": (!capacity.is_empty()).then(|| json!({ "requests": capacity })),
    })
}
