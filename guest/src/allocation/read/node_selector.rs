//! Selectors of nodes and labels, and taints.

use super::Field;
use crate::dra::Taint;
use crate::words;

/// Matches a node that meets any of its terms.
#[derive(Clone, Default)]
pub(crate) struct NodeSelector(pub Vec<Term>);

/// Matches a node that meets all its requirements, of which there must be one.
#[derive(Clone)]
pub(crate) struct Term(pub Vec<Requirement>);

#[derive(Clone)]
pub(crate) struct Requirement {
    pub key: String,
    /// Whether the key is that of a field, which is always the node's name, rather than a label.
    pub is_field: bool,
    operator: String,
    pub values: Vec<String>,
}

impl NodeSelector {
    pub fn read(field: &Field) -> Self {
        let term = |term: Field| {
            let [labels, fields] = term.fields(["matchExpressions", "matchFields"]);
            let labels = labels.items().map(|it| Requirement::read(&it, false));
            Term(labels.chain(fields.items().map(|it| Requirement::read(&it, true))).collect())
        };
        let [terms] = field.fields(["nodeSelectorTerms"]);
        Self(terms.required().items().map(term).collect())
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter().flat_map(|term| &term.0)
    }

    /// `meets` says whether the node meets one requirement.
    pub fn matches(&self, meets: impl Fn(&Requirement) -> bool) -> bool {
        self.0.iter().any(|Term(requirements)| !requirements.is_empty() && requirements.iter().all(&meets))
    }
}

impl Requirement {
    pub fn read(field: &Field, is_field: bool) -> Self {
        let [key, operator, values] = field.fields(["key", "operator", "values"]);
        let operator = operator.required().one_of(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
        let read = Self { key: key.required().text(), is_field, operator, values: values.texts() };
        let wanted = match (read.operator.as_str(), read.values.len()) {
            ("In" | "NotIn", 0) => "at least one value",
            ("Exists" | "DoesNotExist", 1..) => "no values",
            ("Gt" | "Lt", 0 | 2..) => "one value",
            _ => return read,
        };
        values.refuse("invalid-requirement", format!("the operator `{}` takes {wanted}", read.operator));
        read
    }

    /// That a label has this value.
    pub fn equal(key: &str, value: String) -> Self {
        Self { key: key.into(), is_field: false, operator: "In".into(), values: vec![value] }
    }

    /// That the node has this name.
    pub fn named(name: &str) -> Self {
        Self { is_field: true, ..Self::equal("metadata.name", name.into()) }
    }

    pub fn holds(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator.as_str() {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order().is_some_and(|order| order.is_gt()),
            "Lt" => order().is_some_and(|order| order.is_lt()),
            _ => false,
        }
    }
}

/// As `kubectl --selector` takes it.
impl std::fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { key, operator, values, .. } = self;
        match (operator.as_str(), &values[..]) {
            ("In", [value]) => write!(formatter, "{key}={value}"),
            ("NotIn", [value]) => write!(formatter, "{key}!={value}"),
            ("Gt", [value]) => write!(formatter, "{key}>{value}"),
            ("Lt", [value]) => write!(formatter, "{key}<{value}"),
            ("Exists", _) => write!(formatter, "{key}"),
            ("DoesNotExist", _) => write!(formatter, "!{key}"),
            _ => write!(formatter, "{key} {} ({})", operator.to_lowercase(), words::listed(values.iter().cloned(), 4)),
        }
    }
}

/// A node's or a device's taint, if it keeps anything away.
pub(crate) fn taint(field: &Field) -> Option<Taint> {
    let [key, value, effect, _] = field.fields(["key", "value", "effect", "timeAdded"]);
    let taint = Taint { key: key.required().text(), value: value.text(), effect: effect.required().text() };
    matches!(taint.effect.as_str(), "NoSchedule" | "NoExecute").then_some(taint)
}
