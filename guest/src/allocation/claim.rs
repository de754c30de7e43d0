//! A claim that the API server accepts, with its defaults filled in and its selectors compiled.

use std::rc::Rc;

use berth_cel::{Derivation, Key, Quantity, Selector};

use super::device::Capacity;
use super::solver::{Amount, Count};
use crate::dra::{Taint, Toleration};
use crate::types::Finding;
use crate::words;

/// Made by [`super::admit`].
#[derive(Default)]
pub(crate) struct Admitted {
    /// Each request's alternatives, best first. A request without `firstAvailable` has one.
    pub requests: Vec<Vec<Alternative>>,
    pub constraints: Vec<Rule>,
    /// What is accepted but will go wrong.
    pub warnings: Vec<Finding>,
    /// Its fields that Berth does not know.
    pub doubts: Vec<Finding>,
}

/// A request's `exactly`, or one of its subrequests.
#[derive(Clone, Default)]
pub(crate) struct Alternative {
    pub request: String,
    pub subrequest: Option<String>,
    /// Its field, for findings.
    pub path: String,
    pub device_class: String,
    pub selectors: Vec<Rc<Selector>>,
    pub count: Count,
    pub admin_access: bool,
    pub tolerations: Vec<Toleration>,
    pub capacity: Vec<(String, Quantity)>,
    pub derived: Vec<Derived>,
    /// The constraints that cover it, by index.
    pub constraints: Vec<usize>,
}

/// An attribute that a request works out for the constraints to see.
#[derive(Clone)]
pub(crate) struct Derived {
    pub key: Key,
    /// Its expression's field, for findings.
    pub path: String,
    pub expression: Rc<Derivation>,
}

/// A `matchAttribute` or `distinctAttribute` constraint.
#[derive(Clone)]
pub(crate) struct Rule {
    pub distinct: bool,
    pub key: Key,
    /// Its attribute's field, for findings.
    pub path: String,
}

impl Alternative {
    /// `request` or `request/subrequest`, as constraints and results name it.
    pub fn name(&self) -> String {
        match &self.subrequest {
            Some(subrequest) => format!("{}/{subrequest}", self.request),
            None => self.request.clone(),
        }
    }

    /// What it takes of each of a device's capacities, given with what is left of them, or why it cannot have that.
    pub fn draw(&self, capacities: &[(&Capacity, Amount)]) -> Result<Vec<Amount>, String> {
        let published = |name: &str| capacities.iter().any(|(capacity, _)| capacity.name == name);
        if let Some((name, _)) = self.capacity.iter().find(|(name, _)| !published(name)) {
            let names = capacities.iter().map(|(capacity, _)| capacity.name.as_str());
            return Err(match capacities {
                [] => format!("there is no capacity `{name}`"),
                _ => format!("there is no capacity `{name}`, only {}", words::names(names, 5)),
            });
        }
        capacities.iter().map(|&(capacity, left)| self.draw_one(capacity, left)).collect()
    }

    /// Says so if all that keeps it from a device is that one amount has a binary suffix, as in `80Gi` for `80G`.
    pub fn decimal_advice(&self, capacities: &[(&Capacity, Amount)]) -> Option<String> {
        let mut short = capacities.iter().filter(|&&(capacity, left)| self.draw_one(capacity, left).is_err());
        let (&(capacity, left), None) = (short.next()?, short.next()) else { return None };
        let (_, wanted) = self.capacity.iter().find(|(name, _)| *name == capacity.name)?;
        let decimal = Quantity::parse(&wanted.to_string().strip_suffix('i')?.replace('K', "k")).ok()?;
        let published = self.capacity.iter().all(|(name, _)| capacities.iter().any(|(it, _)| it.name == *name));
        (published && capacity.consumption(Some(decimal.nanos())).ok()? <= left)
            .then(|| format!("`{decimal}` would match: `{wanted}` counts in powers of 1024, and `{decimal}` of 1000"))
    }

    fn draw_one(&self, capacity: &Capacity, left: Amount) -> Result<Amount, String> {
        let (name, show) = (&capacity.name, |amount| capacity.show(amount));
        let wanted = self.capacity.iter().find(|(wanted, _)| wanted == name).map(|(_, quantity)| quantity);
        let taken = capacity.consumption(wanted.map(Quantity::nanos));
        let taken = taken.map_err(|most| format!("{name} is limited to {} for one request", show(most)))?;
        if taken <= left {
            return Ok(taken);
        }
        let seen = match left == capacity.size.nanos() {
            true => format!("is {}", capacity.size),
            false => format!("has {} of {} left", show(left.max(0)), capacity.size),
        };
        let wanted = match wanted {
            Some(wanted) if wanted.nanos() == taken => wanted.to_string(),
            Some(wanted) => format!("{} ({wanted} rounded up)", show(taken)),
            None => format!("{} (what a request that names no amount takes)", show(taken)),
        };
        Err(format!("{name} {seen}, {} short of {wanted}", show(taken.saturating_sub(left))))
    }
}

/// Whether one of `tolerations` covers `taint`.
pub(crate) fn tolerates(tolerations: &[Toleration], taint: &Taint) -> bool {
    tolerations.iter().any(|toleration| {
        let order = || Some(taint.value.parse::<i64>().ok()?.cmp(&toleration.value.parse().ok()?));
        (toleration.effect.is_empty() || toleration.effect == taint.effect)
            && (toleration.key.is_empty() || toleration.key == taint.key)
            && match toleration.operator.as_str() {
                "Exists" => true,
                "Gt" => order().is_some_and(|order| order.is_gt()),
                "Lt" => order().is_some_and(|order| order.is_lt()),
                _ => toleration.value == taint.value,
            }
    })
}
