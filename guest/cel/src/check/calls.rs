//! Checks operators and function calls, and chooses their overloads.

use cel::common::ast::{CallExpr, IdedExpr, operators};

use super::names::dotted_name;
use super::{Checked, Checker, macros, shown};
use crate::diagnostic::{Diagnostic, did_you_mean, excerpt, listed};
use crate::library::{self, Overload};
use crate::syntax::{quote, string_literal};
use crate::tree::{Access, Call, Node, Op};
use crate::types::{BOOL, Type};
use crate::{Environment, Version};

const INDEX: &str = "(list<A>, int) -> A | (map<A, B>, A) -> B | \
                     (optional<list<A>>, int) -> optional<A> | (optional<map<A, B>>, A) -> optional<B>";
const OPTIONAL_INDEX: &str = "(list<A>, int) -> optional<A> | (optional<list<A>>, int) -> optional<A> | \
                              (map<A, B>, A) -> optional<B> | (optional<map<A, B>>, A) -> optional<B>";

/// The operations that do not simply evaluate all their operands, each with its forms.
fn construct(name: &str) -> Option<(Op, &'static str)> {
    Some(match name {
        operators::CONDITIONAL => (Op::Conditional, "(bool, A, A) -> A"),
        operators::INDEX => (Op::Index(Access::Plain), INDEX),
        operators::OPT_INDEX => (Op::Index(Access::Optional), OPTIONAL_INDEX),
        "or" => (Op::Fallback { unwrap: false }, "optional<A>.(optional<A>) -> optional<A>"),
        "orValue" => (Op::Fallback { unwrap: true }, "optional<A>.(A) -> A"),
        _ => return None,
    })
}

impl<'s> Checker<'s> {
    pub(super) fn call(&mut self, expr: &'s IdedExpr, call: &'s CallExpr) -> Checked {
        if let Some(expanded) = self.expand(expr, call) {
            return expanded;
        }
        match (call.func_name.as_str(), call.args.as_slice()) {
            (operators::LOGICAL_AND, _) => self.logic(expr, call, false),
            (operators::LOGICAL_OR, _) => self.logic(expr, call, true),
            (operators::OPT_SELECT, [operand, field]) => {
                self.select(expr, operand, string_literal(field).unwrap_or_default(), Access::Optional)
            }
            _ => self.function(expr, call),
        }
    }

    fn logic(&mut self, expr: &IdedExpr, call: &'s CallExpr, decisive: bool) -> Checked {
        let mut terms = Vec::new();
        for arg in &call.args {
            let term = self.condition(arg)?;
            match term.op {
                Op::Logic { decisive: inner } if inner == decisive => terms.extend(term.args),
                _ => terms.push(term),
            }
        }
        Ok(self.node(expr, Op::Logic { decisive }, terms, BOOL))
    }

    fn function(&mut self, expr: &IdedExpr, call: &'s CallExpr) -> Checked {
        let bare = call.func_name.trim_start_matches('.');
        let qualified = call.target.as_deref().and_then(dotted_name).map(|prefix| format!("{prefix}.{bare}"));
        let (name, receiver) = match &qualified {
            Some(name) if library::overloads(name, self.environment).next().is_some() => (name.as_str(), None),
            _ => (bare, call.target.as_deref()),
        };
        if construct(name).is_none() && library::overloads(name, self.environment).next().is_none() {
            return Err(unknown_function(name, qualified.as_deref(), self.environment).at(&self.syntax.name_span(expr)));
        }
        let mut args = self.check_all(&call.args)?;
        if let Some(receiver) = receiver {
            args.insert(0, self.check(receiver)?);
        }
        match self.choose(name, receiver.is_some(), &args) {
            Some((op, ty)) => Ok(self.node(expr, op, args, ty)),
            None => Err(self.no_overload(expr, name, receiver.is_some(), &args)),
        }
    }

    pub(super) fn choose(&mut self, name: &str, is_method: bool, args: &[Node]) -> Option<(Op, Type)> {
        let given: Vec<_> = args.iter().map(|arg| arg.ty.clone()).collect();
        let mut result = None;
        if let Some((op, forms)) = construct(name) {
            self.try_forms(forms, is_method, &given, &mut result);
            return Some((op, result?));
        }
        let candidates = library::overloads(name, self.environment);
        let fits = |overload: &&Overload| self.try_forms(overload.forms, is_method, &given, &mut result);
        let overloads: Vec<_> = candidates.filter(fits).collect();
        let overwrites_receiver = matches!(name, "add" | "sub") && self.environment.overwrites_quantities();
        Some((Op::Call(Call { name: overloads.first()?.name, is_method, overwrites_receiver, overloads }), result?))
    }

    /// Whether any of the forms takes these types. `result` becomes `dyn` once two that do disagree on it.
    pub(super) fn try_forms(
        &mut self,
        forms: &'static str,
        is_method: bool,
        given: &[Type],
        result: &mut Option<Type>,
    ) -> bool {
        let mut any = false;
        for form in forms.split('|') {
            let form = self.types.instantiate(form);
            if form.is_method == is_method && self.types.accepts(given, &form.params) {
                any = true;
                let ty = self.types.known(&form.result);
                *result = Some(match result.take() {
                    Some(earlier) if earlier.is_dynamic() || self.types.same(&earlier, &ty) => earlier,
                    Some(_) => Type::Dyn,
                    None => ty,
                });
            }
        }
        any
    }

    fn no_overload(&self, expr: &IdedExpr, name: &str, is_method: bool, args: &[Node]) -> Diagnostic {
        let types: Vec<_> = args.iter().map(|arg| shown(&self.types.settled(&arg.ty))).collect();
        let symbol = library::symbol(name);
        let message = match types.split_first() {
            Some((receiver, rest)) if is_method => {
                format!("`{receiver}` has no method `{name}({})`", excerpt(&rest.join(", ")))
            }
            _ if symbol == name => format!("there is no function `{name}({})`", excerpt(&types.join(", "))),
            _ => format!("`{symbol}` does not apply to {}", listed(&types, "and")),
        };
        let help =
            if symbol == name { usage(name, self.environment) } else { self.operator_advice(symbol, args, &types) };
        Diagnostic::new("type-mismatch", message).at(&self.syntax.span(expr)).help(help)
    }

    fn operator_advice(&self, symbol: &str, args: &[Node], types: &[String]) -> Option<String> {
        let ([left, right], [left_type, right_type]) = (args, types) else { return None };
        let (left, right) = (quote(self.syntax.source, &left.span), quote(self.syntax.source, &right.span));
        let is_comparison = ["==", "!=", "<", "<=", ">", ">="].contains(&symbol);
        if left_type.starts_with("optional") {
            return Some("unwrap the optional first, with `.orValue(...)`".to_owned());
        }
        if left_type.starts_with("map<string, ") && is_comparison {
            return Some("name the domain and then the property: `device.attributes[\"<domain>\"].<name>`".to_owned());
        }
        let kind = [left_type, right_type].into_iter().find(|ty| ["quantity", "semver"].contains(&ty.as_str()))?;
        let converted = |text: String, ty: &str| match ty {
            "string" | "int" | "double" if kind == "semver" => match Version::lenient(text.trim_matches(['"', '\''])) {
                Some(version) => format!("semver(\"{version}\")"),
                None if ty == "string" => format!("semver({text})"),
                None => format!("semver(string({text}), true)"),
            },
            "string" => format!("{kind}({text})"),
            "int" | "double" => format!("{kind}(\"{text}\")"),
            _ => text,
        };
        let (left, right) = (converted(left, left_type), converted(right, right_type));
        match symbol {
            _ if is_comparison => Some(format!("write `{left}.compareTo({right}) {symbol} 0`")),
            "+" if kind == "quantity" => Some(format!("write `{left}.add({right})`")),
            "-" if kind == "quantity" => Some(format!("write `{left}.sub({right})`")),
            _ => None,
        }
    }
}

/// The ways in which a function can be called.
fn usage(name: &str, environment: Environment) -> Option<String> {
    let forms = library::overloads(name, environment).map(|overload| overload.forms);
    let forms = forms.chain(construct(name).map(|(_, forms)| forms));
    let calls = forms.flat_map(|forms| forms.split('|')).filter_map(|form| {
        let (receiver, params) = form.split("->").next()?.trim().split_once('(')?;
        Some(format!("{receiver}{name}({params}"))
    });
    Some(format!("it is called as {}", listed(&calls.collect::<Vec<_>>(), "or")))
}

fn unknown_function(name: &str, qualified: Option<&str>, environment: Environment) -> Diagnostic {
    const LATER: [&str; 7] = ["sort", "sortBy", "distinct", "flatten", "slice", "reverse", "range"];
    let known = || library::names(environment).chain(macros::NAMES).chain(["or", "orValue"]);
    let help = match name {
        _ if LATER.contains(&name) && !environment.has_list_functions() => {
            Some("Kubernetes accepts it from 1.35".to_owned())
        }
        "includes" => Some("it needs Kubernetes 1.36 or later, with the feature gate DRAListTypeAttributes".to_owned()),
        "sortBy" => Some("it is written `list.sortBy(x, key)`".to_owned()),
        "range" => Some("did you mean `lists.range`?".to_owned()),
        _ if macros::NAMES.contains(&name) => {
            Some("macros are written `has(a.b)`, `list.all(x, condition)` or `cel.bind(x, value, body)`".to_owned())
        }
        "toLower" | "toLowerCase" | "lower" => Some("did you mean `lowerAscii`?".to_owned()),
        "toUpper" | "toUpperCase" | "upper" => Some("did you mean `upperAscii`?".to_owned()),
        "len" | "length" => Some("did you mean `size`?".to_owned()),
        "isGreaterThanOrEqual" | "isGreaterThanOrEqualTo" => Some("write `a.compareTo(b) >= 0`".to_owned()),
        "isLessThanOrEqual" | "isLessThanOrEqualTo" => Some("write `a.compareTo(b) <= 0`".to_owned()),
        _ => did_you_mean(name, known().filter(|known| !known.contains('.')))
            .or_else(|| did_you_mean(qualified?, known().filter(|known| known.contains('.')))),
    };
    let message = match name {
        _ if macros::NAMES.contains(&name) => format!("`{name}` does not take these arguments"),
        _ => format!("there is no function `{}`", excerpt(name)),
    };
    Diagnostic::new("unknown-function", message).help(help)
}
