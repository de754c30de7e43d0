//! A device's properties, parsed: what selectors read, and what requests for capacity draw on.

use std::rc::Rc;

use berth_cel::{self as cel, Attribute, Diagnostic, Quantity, Version};
use serde_json::json;

use super::read::{Field, read};
use super::solver::Amount;
use super::{Gate, Release};
use crate::dra::{self, PropertyValue};
use crate::types::Finding;
use crate::words;

const WHOLE: Amount = 1_000_000_000;
const THOUSANDTH: Amount = 1_000_000;
/// The fields of an attribute's value: the scalars, then the lists of each.
const TYPES: [&str; 8] = ["int", "bool", "string", "version", "ints", "bools", "strings", "versions"];

/// An attribute or a capacity, which many devices can share.
#[derive(Clone)]
pub(crate) struct Property {
    pub cel: Rc<cel::Property>,
    pub capacity: Option<Rc<Capacity>>,
}

/// A capacity, with its driver's rules on how much one request takes.
pub(crate) struct Capacity {
    /// As published. A request must spell it the same way.
    pub name: String,
    pub size: Quantity,
    default: Option<Amount>,
    valid_values: Vec<Amount>,
    range: Option<Range>,
}

struct Range {
    min: Amount,
    max: Option<Amount>,
    step: Option<Amount>,
    /// What Kubernetes counts steps in.
    unit: Amount,
}

impl Property {
    pub fn attribute(name: &str, value: Attribute) -> Self {
        Self { cel: Rc::new(cel::Property::attribute(name, value)), capacity: None }
    }

    /// None for a value of a type that Berth does not know, or a wrong one.
    pub(super) fn read_attribute(name: &str, field: &Field) -> Option<Self> {
        if !field.value.is_object() {
            field.refuse("invalid-field", "expected a typed value such as `{string: Hopper}` or `{int: 8}`");
            return None;
        }
        let values = field.fields(TYPES);
        let mut given = values.iter().enumerate().filter(|(_, value)| value.is_set());
        let (Some((position, value)), None) = (given.next(), given.next()) else {
            if field.entries().all(|(name, _)| TYPES.contains(&name)) {
                field
                    .refuse("invalid-field", "an attribute needs exactly one of `int`, `bool`, `string` and `version`");
            }
            return None;
        };
        let scalar = |value: &Field| match TYPES[position % 4] {
            "int" => value.integer().map(Attribute::Int),
            "bool" => Some(Attribute::Bool(value.is_true())),
            "string" => Some(Attribute::String(value.text().into())),
            _ => {
                let version = Version::parse(&value.text()).map(|version| Attribute::Version(version.into()));
                version.map_err(|error| value.report(words::finding(Finding::error, &error, ""))).ok()
            }
        };
        let list = || value.items().map(|item| scalar(&item)).collect::<Option<_>>().map(Attribute::List);
        Some(Self::attribute(name, if position < 4 { scalar(value) } else { list() }?))
    }

    pub(super) fn read_capacity(name: &str, field: &Field, release: Release) -> Option<Self> {
        if !field.value.is_object() {
            field.refuse("invalid-field", "expected a capacity such as `{value: 80Gi}`");
            return None;
        }
        let amount = |field: &Field| field.quantity().map(|quantity| quantity.nanos());
        let [value, policy] = field.fields(["value", "requestPolicy"]);
        let [default, valid_values, range] = policy.fields(["default", "validValues", "validRange"]);
        let range = range.set().map(|range| {
            let [min, max, step] = range.fields(["min", "max", "step"]).map(|it| amount(&it));
            let is_fractional = [min, max, step].into_iter().flatten().any(|amount| amount % WHOLE != 0);
            let unit = if is_fractional && release.has(Gate::FractionalCapacityRange) { THOUSANDTH } else { WHOLE };
            Range { min: min.unwrap_or(0), max, step: step.filter(|&step| step > 0), unit }
        });
        let (size, valid_values) =
            (value.required().quantity()?, valid_values.items().filter_map(|it| amount(&it)).collect());
        let cel = Rc::new(cel::Property::capacity(name, size.clone()));
        let capacity = Capacity { name: name.into(), size, default: amount(&default), valid_values, range };
        Some(Self { cel, capacity: Some(Rc::new(capacity)) })
    }

    /// Parses what an InferenceClass declares. Fails on a version or a quantity that the API server would refuse.
    pub fn parse(dra::Property { name, value }: &dra::Property) -> Result<Self, Diagnostic> {
        let attribute = match value {
            PropertyValue::Int(value) => Attribute::Int(*value),
            PropertyValue::Bool(value) => Attribute::Bool(*value),
            PropertyValue::String(value) => Attribute::String(value.as_str().into()),
            PropertyValue::Version(value) => Attribute::Version(Rc::new(Version::parse(value)?)),
            PropertyValue::Capacity(dra::Capacity { value, request_policy }) => {
                let policy = request_policy.as_ref().map(|policy| {
                    let range =
                        policy.valid_range.as_ref().map(|it| json!({ "min": it.min, "max": it.max, "step": it.step }));
                    json!({ "default": policy.default, "validValues": policy.valid_values, "validRange": range })
                });
                let capacity = json!({ "value": value, "requestPolicy": policy });
                let read = read(&capacity, "", |it| Self::read_capacity(name, it, Release::given()));
                return read.value.filter(|_| read.findings.is_empty()).ok_or_else(|| {
                    let (message, help) =
                        read.findings.into_iter().next().map(|it| (it.message, it.help)).unwrap_or_default();
                    Diagnostic { code: "invalid-quantity", message, help, span: None }
                });
            }
        };
        Ok(Self::attribute(name, attribute))
    }

    /// The value as an InferenceClass would declare it, which a list cannot be.
    pub fn declared(&self) -> Option<PropertyValue> {
        let capacity = |it: &Rc<Capacity>| dra::Capacity { value: it.size.to_string(), request_policy: None };
        match self.cel.as_attribute() {
            None => self.capacity.as_ref().map(capacity).map(PropertyValue::Capacity),
            Some(Attribute::Int(value)) => Some(PropertyValue::Int(*value)),
            Some(Attribute::Bool(value)) => Some(PropertyValue::Bool(*value)),
            Some(Attribute::String(value)) => Some(PropertyValue::String(value.to_string())),
            Some(Attribute::Version(value)) => Some(PropertyValue::Version(value.to_string())),
            Some(Attribute::List(_)) => None,
        }
    }
}

impl Capacity {
    /// What a request for `wanted` takes once it is rounded up. The error is the most that the driver allows.
    pub fn consumption(&self, wanted: Option<Amount>) -> Result<Amount, Amount> {
        let Some(wanted) = wanted else { return Ok(self.default.unwrap_or_else(|| self.size.nanos())) };
        if let Some(range) = &self.range {
            let rounded = range.round_up(wanted);
            return range.max.filter(|&max| rounded > max).map_or(Ok(rounded), Err);
        }
        match self.valid_values.last() {
            Some(&most) => self.valid_values.iter().copied().find(|&value| value >= wanted).ok_or(most),
            None => Ok(wanted),
        }
    }

    /// An amount of this capacity, with the same kind of suffix.
    pub fn show(&self, amount: Amount) -> String {
        self.size.with_nanos(amount).rounded()
    }
}

impl Range {
    fn round_up(&self, wanted: Amount) -> Amount {
        match self.step {
            Some(step) if wanted >= self.min => {
                let min = multiple_above(self.min, self.unit);
                min.saturating_add(multiple_above(wanted.saturating_sub(min), multiple_above(step, self.unit)))
            }
            _ => wanted.max(self.min),
        }
    }
}

fn multiple_above(amount: Amount, unit: Amount) -> Amount {
    amount.saturating_add((unit - amount.rem_euclid(unit)) % unit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dra::{RequestPolicy, RequestRange};

    fn taken(policy: RequestPolicy, wanted: Option<&str>) -> Result<String, String> {
        let capacity = PropertyValue::Capacity(dra::Capacity { value: "80Gi".into(), request_policy: Some(policy) });
        let capacity =
            Property::parse(&dra::Property { name: "memory".into(), value: capacity }).unwrap().capacity.unwrap();
        let show = |amount| capacity.show(amount);
        capacity.consumption(wanted.map(|text| Quantity::parse(text).unwrap().nanos())).map(show).map_err(show)
    }

    #[test]
    fn a_request_is_rounded_up_to_the_next_step() {
        let range = RequestRange { min: Some("4Gi".into()), max: Some("24Gi".into()), step: Some("10Gi".into()) };
        let policy = RequestPolicy { default: Some("14Gi".into()), valid_values: Vec::new(), valid_range: Some(range) };
        assert_eq!(taken(policy.clone(), None), Ok("14Gi".into()));
        assert_eq!(taken(policy.clone(), Some("1Gi")), Ok("4Gi".into()));
        assert_eq!(taken(policy.clone(), Some("15G")), Ok("14Gi".into()));
        assert_eq!(taken(policy, Some("25Gi")), Err("24Gi".into()));
    }

    #[test]
    fn a_request_is_rounded_up_to_the_next_valid_value() {
        let policy = RequestPolicy { default: None, valid_values: vec!["1Gi".into(), "8Gi".into()], valid_range: None };
        assert_eq!(taken(policy.clone(), Some("2Gi")), Ok("8Gi".into()));
        assert_eq!(taken(policy, Some("9Gi")), Err("8Gi".into()));
    }
}
