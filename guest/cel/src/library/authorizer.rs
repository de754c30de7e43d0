//! The authorizer's functions. A selector has no authorizer, but they pass the checker when called on an attribute.

use super::Overload;
use crate::cost::Cost;
use crate::meter::Cause;

const fn unusable(name: &'static str, forms: &'static str, cost: u64) -> Overload {
    Overload { name, forms, cost: Cost::Fixed(cost), body: |_, _| Err(Cause::Types) }
}

const NARROW: &str = "resourceCheck.(string) -> resourceCheck";

pub(super) static OVERLOADS: &[Overload] = &[
    unusable("path", "authorizer.(string) -> pathCheck", 1),
    unusable("group", "authorizer.(string) -> groupCheck", 1),
    unusable("serviceAccount", "authorizer.(string, string) -> authorizer", 1),
    unusable("resource", "groupCheck.(string) -> resourceCheck", 1),
    unusable("subresource", NARROW, 1),
    unusable("namespace", NARROW, 1),
    unusable("name", NARROW, 1),
    unusable("fieldSelector", NARROW, 1),
    unusable("labelSelector", NARROW, 1),
    unusable("check", "pathCheck.(string) -> decision | resourceCheck.(string) -> decision", 350_000),
    unusable("allowed", "decision.() -> bool", 1),
    unusable("errored", "decision.() -> bool", 1),
    unusable("error", "decision.() -> string", 1),
    unusable("reason", "decision.() -> string", 1),
];
