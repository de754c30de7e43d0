//! Says which part of an expression is too complex, and what to write in its place.

use crate::cost::Cost;
use crate::diagnostic::Diagnostic;
use crate::library::SORT_BY_KEYS;
use crate::meter::COST_LIMIT;
use crate::syntax::quote;
use crate::tree::{Node, Op};

/// The innermost node that is over the limit by itself.
#[derive(Clone, Copy)]
pub(super) struct Culprit<'n> {
    pub node: &'n Node,
    pub cost: u64,
    pub unsized_operand: Option<&'n Node>,
}

impl Culprit<'_> {
    pub fn report(&self, source: &str) -> Diagnostic {
        let text = quote(source, &self.node.span);
        let reason = match self.unsized_operand {
            Some(operand) => format!("Kubernetes cannot bound the size of `{}`", quote(source, &operand.span)),
            None if self.cost > u32::MAX.into() && self.makes_list() => {
                format!("Kubernetes cannot bound the size of `{text}`")
            }
            None if self.cost > u32::MAX.into() && matches!(self.node.op, Op::Call(_)) => {
                format!("Kubernetes cannot bound the size of the strings in `{text}`")
            }
            None => format!("`{text}` may cost {}, and the limit is {COST_LIMIT}", self.cost),
        };
        Diagnostic::new("too-complex", format!("the expression is too complex: {reason}"))
            .at(&self.node.span)
            .help(self.advice(source))
    }

    fn makes_list(&self) -> bool {
        matches!(&self.node.op, Op::Call(call) if call.overloads.iter().any(|it| matches!(it.cost, Cost::NewList(_))))
    }

    fn advice(&self, source: &str) -> String {
        let mut uses_optional = false;
        if let Some(operand) = self.unsized_operand {
            operand.walk(&mut |node| uses_optional |= node.ty.optional_content().is_some());
        }
        let advice = match (self.node.function(), &self.node.args[..]) {
            ("_==_" | "_!=_", [left, _]) if left.ty.name() == "type" => "test for the type with `type(x) in [string]`",
            ("_!=_", [left, right]) if ["quantity", "semver", "ip", "cidr", "url"].contains(&left.ty.name()) => {
                return format!("write `!({} == {})`", quote(source, &left.span), quote(source, &right.span));
            }
            ("_==_" | "_!=_", [left, _]) if left.ty.name() == "optional" => "test an optional with `.hasValue()`",
            ("lists.range" | "slice" | "flatten", [_, ..]) if self.unsized_operand.is_none() => {
                "give it small, constant numbers, and a start that is not past the end"
            }
            ("sort" | "distinct" | SORT_BY_KEYS, _) => {
                "`sort`, `sortBy` and `distinct` each square a list's size: use fewer"
            }
            _ if uses_optional => "an optional hides the size: guard with `has(a.b) &&` and read `a.b` directly",
            ("join", _) => "join the parts with `+`",
            _ if self.unsized_operand.is_some() => "`startsWith`, `endsWith` and `==` with a literal work on any size",
            ("", _) => "each loop multiplies the cost, and a device's maps count as 32 entries: nest fewer loops",
            _ => "work on shorter values, or split the selector into several",
        };
        advice.to_owned()
    }
}
