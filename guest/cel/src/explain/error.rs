//! Describes a runtime error.

use std::collections::BTreeSet;

use super::{domain_path, lacks, path, suggest_key};
use crate::check::field_advice;
use crate::diagnostic::{Diagnostic, did_you_mean, excerpt, listed};
use crate::eval::Fault;
use crate::library::symbol;
use crate::meter::{COST_LIMIT, Cause};
use crate::syntax::{is_field_name, quote};
use crate::tree::{Node, Op};
use crate::value::{Origin, Value};
use crate::{Device, Key, Quantity, Version};

/// There is no device when a constant fails.
pub(crate) fn describe(fault: &Fault, source: &str, device: Option<&Device>) -> Diagnostic {
    let text = quote(source, &fault.node.span);
    let failure = |reason: &str| match (&fault.values[..], device) {
        ([], _) | (_, None) => format!("`{text}` fails: {reason}"),
        (values, _) => format!("`{text}` fails on {}: {reason}", joined(values.iter().map(Value::to_string))),
    };
    let diagnostic = match (fault.cause, &fault.node.op, &fault.values[..], device) {
        (Cause::MissingKey, Op::Property(key, ..), _, Some(device)) => missing_property(key, device),
        (Cause::MissingKey, _, [container, key], _) => missing_key(container, key, &text),
        (Cause::Quantity, _, [Value::Str(written)], _) => Quantity::refusal(written),
        (Cause::Version, _, [Value::Str(written), ..], _) => Version::refusal(written),
        (Cause::Regex(reason), _, values, _) => {
            let pattern = values.get(1).or(values.first()).map(Value::to_string).unwrap_or_default();
            Diagnostic::new("invalid-regex", format!("{pattern} is not a regular expression: {reason}"))
        }
        (Cause::Invalid(reason), ..) => Diagnostic::new("invalid-value", failure(reason)),
        (Cause::Lost, ..) => Diagnostic::new(
            "lost-optional",
            failure(
                "Kubernetes loses an optional quantity or version that passes through a variable, `?:` or `optMap`",
            ),
        )
        .help("test with `has(a.b)`, and then read `a.b` directly".to_owned()),
        (Cause::Unhashable, _, values, _) => {
            let key = values.iter().find(|value| !value.is_hashable()).map(typed).unwrap_or_default();
            Diagnostic::new("wrong-type", format!("`{text}` fails: {key} cannot be a key or be sought among constants"))
                .help(type_advice(values))
        }
        (Cause::CostLimit, ..) => Diagnostic::new("cost-limit", format!("the cost passes {COST_LIMIT} at `{text}`")),
        (Cause::WorkLimit, ..) => Diagnostic::new("work-limit", format!("`{text}` takes too much time or memory")),
        (_, op, values, _) => {
            let operation = if matches!(op, Op::Call(_)) { symbol(fault.node.function()) } else { "[]" };
            let message = format!("`{operation}` does not apply to {}", joined(values.iter().map(typed)));
            let rewritten = version_comparison(source, operation, &fault.node.args.iter().collect::<Vec<_>>(), values);
            Diagnostic::new("wrong-type", message).help(rewritten.or_else(|| type_advice(values)))
        }
    };
    diagnostic.at(&fault.node.span)
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(" and ")
}

/// `the string "9.0"`
pub(super) fn typed(value: &Value) -> String {
    match value {
        Value::Semver(_) => format!("the version {value}"),
        Value::Amount(..) => format!("the quantity {value}"),
        Value::Bool(_) | Value::Int(_) | Value::Uint(_) | Value::Double(_) | Value::Str(_) | Value::Pattern(_) => {
            format!("the {} {value}", value.type_name())
        }
        Value::List(_) => format!("the list {value}"),
        other => format!("a value of type {}", other.type_name()),
    }
}

/// A comparison of a version with a number, a string or a version, in the form that works.
pub(super) fn version_comparison(source: &str, operator: &str, nodes: &[&Node], values: &[Value]) -> Option<String> {
    let ([left, right], [left_value, right_value]) = (nodes, values) else { return None };
    let has_version = values.iter().any(|value| matches!(value, Value::Semver(_)));
    if !has_version || !["==", "!=", "<", "<=", ">", ">="].contains(&operator) {
        return None;
    }
    let side = |node: &Node, value: &Value| {
        let written = quote(source, &node.span);
        let version = match value {
            Value::Semver(_) => return Some(written),
            _ if node.value().is_none() => None,
            Value::Str(text) => Version::lenient(text),
            // As written, since 8.10 and 8.1 are one number and two versions.
            _ => Version::lenient(&written),
        };
        Some(format!("semver(\"{}\")", excerpt(&version?.to_string())))
    };
    Some(format!("write `{}.compareTo({}) {operator} 0`", side(left, left_value)?, side(right, right_value)?))
}

pub(super) fn type_advice(values: &[Value]) -> Option<String> {
    let advice = match values {
        [Value::Str(_), Value::Semver(_)] | [Value::Semver(_), Value::Str(_)] => {
            "parse a string with `semver(text, true)` to compare it with a version"
        }
        [Value::List(_), _] => "to test a list's items, use `includes`, `exists` or `all`",
        [Value::Semver(_), _] => "a version compares only with a version; to get a number, read its `.major()`",
        [Value::Amount(..), Value::Amount(_, Origin::Computed)] => "swap the two sides, or use `compareTo`",
        [Value::Str(_), Value::Amount(..)] => "parse a string with `quantity(text)` to compare it with a quantity",
        [Value::Str(_), Value::Int(_)] | [Value::Int(_), Value::Str(_)] => "convert one with `int()` or `string()`",
        _ => return None,
    };
    Some(advice.to_owned())
}

fn missing_property(key: &Key, device: &Device) -> Diagnostic {
    let keys = device.properties.iter().map(|property| property.key(&device.driver));
    let keys: BTreeSet<_> = keys.filter(|known| known.kind == key.kind).collect();
    let names: Vec<_> = keys.iter().filter(|known| known.domain == key.domain).map(|known| &*known.name).collect();
    let mut domains: Vec<_> = keys.iter().map(|known| &*known.domain).collect();
    domains.dedup();
    let present = match (names.is_empty(), domains.is_empty()) {
        (false, _) => Some(format!("it has {}", some_of(&names))),
        (true, false) => Some(format!("it has nothing in that domain, only in {}", some_of(&domains))),
        (true, true) => None,
    };
    let guard = if is_field_name(&key.name) {
        format!("has({})", path(key))
    } else {
        format!("{:?} in {}", key.name, domain_path(key.kind, &key.domain))
    };
    let guard = format!("to pass over such devices, put `{} &&` in front", excerpt(&guard));
    Diagnostic::new("missing-key", lacks(key)).help(key_advice(suggest_key(key, device), present, guard))
}

/// A guard around a misspelt key would only turn the error into a selector that never matches.
fn key_advice(suggestion: Option<String>, present: Option<String>, guard: String) -> String {
    match suggestion {
        Some(suggestion) => [suggestion].into_iter().chain(present).collect::<Vec<_>>().join(" "),
        None => present.into_iter().chain([guard]).collect::<Vec<_>>().join("; "),
    }
}

fn missing_key(container: &Value, key: &Value, text: &str) -> Diagnostic {
    let problem = |reason: String| Diagnostic::new("missing-key", format!("`{text}` fails: {reason}"));
    let Value::Map(map) = container else {
        return match container {
            Value::List(items) => problem(format!("there is no item {key} in a list of {}", items.len())),
            other => problem(format!("{} has no fields", typed(other))).help(match key {
                Value::Str(field) => field_advice(field),
                _ => None,
            }),
        };
    };
    let names = map.entries().iter().take(100).filter_map(|(known, _)| match known {
        Value::Str(name) if name.len() <= 128 => Some(&**name),
        _ => None,
    });
    let names: Vec<_> = names.collect();
    let suggestion = if let Value::Str(wrong) = key { did_you_mean(wrong, names.iter().copied()) } else { None };
    let present = (!names.is_empty()).then(|| format!("it has {}", some_of(&names)));
    let guard = format!("test for the key first, with `{key} in ...`");
    problem(format!("the map has no key {key}")).help(key_advice(suggestion, present, guard))
}

/// The first few names, and a count of the rest.
fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 16;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{}, and {} more", listed(shown, "and"), rest.len()),
        _ => listed(names, "and"),
    }
}
