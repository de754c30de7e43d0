//! A device's properties, parsed: what selectors read, and what requests for capacity draw on.

use std::rc::Rc;

use berth_cel::{self as cel, Attribute, Diagnostic, Quantity, Version};

use super::solver::Amount;
use crate::dra::{self, PropertyValue, RequestPolicy};

const WHOLE: Amount = 1_000_000_000;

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
}

impl Property {
    /// Fails on a version or a quantity that the API server would refuse.
    pub fn parse(property: &dra::Property) -> Result<Self, Diagnostic> {
        let attribute = match &property.value {
            PropertyValue::Int(value) => Attribute::Int(*value),
            PropertyValue::Bool(value) => Attribute::Bool(*value),
            PropertyValue::String(value) => Attribute::String(value.as_str().into()),
            PropertyValue::Version(value) => Attribute::Version(Rc::new(Version::parse(value)?)),
            PropertyValue::Capacity(capacity) => {
                let size = Quantity::parse(&capacity.value)?;
                let cel = Rc::new(cel::Property::capacity(&property.name, size.clone()));
                let capacity = Capacity::new(&property.name, size, capacity.request_policy.as_ref())?;
                return Ok(Self { cel, capacity: Some(Rc::new(capacity)) });
            }
        };
        Ok(Self { cel: Rc::new(cel::Property::attribute(&property.name, attribute)), capacity: None })
    }
}

impl Capacity {
    fn new(name: &str, size: Quantity, policy: Option<&RequestPolicy>) -> Result<Self, Diagnostic> {
        let amount = |text: &String| Quantity::parse(text).map(|quantity| quantity.nanos());
        let optional = |text: &Option<String>| text.as_ref().map(amount).transpose();
        let mut capacity = Self { name: name.into(), size, default: None, valid_values: Vec::new(), range: None };
        let Some(policy) = policy else { return Ok(capacity) };
        capacity.default = optional(&policy.default)?;
        capacity.valid_values = policy.valid_values.iter().map(amount).collect::<Result<_, _>>()?;
        if let Some(range) = &policy.valid_range {
            let step = optional(&range.step)?.filter(|&step| step > 0);
            capacity.range = Some(Range { min: optional(&range.min)?.unwrap_or(0), max: optional(&range.max)?, step });
        }
        Ok(capacity)
    }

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
    pub fn show(&self, amount: Amount) -> Quantity {
        self.size.with_nanos(amount)
    }
}

impl Range {
    /// Kubernetes counts steps in whole units.
    fn round_up(&self, wanted: Amount) -> Amount {
        match self.step {
            Some(step) if wanted >= self.min => {
                let min = multiple_above(self.min, WHOLE);
                min.saturating_add(multiple_above(wanted.saturating_sub(min), multiple_above(step, WHOLE)))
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
    use crate::dra::RequestRange;

    fn taken(policy: RequestPolicy, wanted: Option<&str>) -> Result<String, String> {
        let capacity = Capacity::new("memory", Quantity::parse("80Gi").unwrap(), Some(&policy)).unwrap();
        let show = |amount| capacity.show(amount).to_string();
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
