//! Checks the calls that are macros: `has`, `cel.bind`, `sortBy`, the loops and the optional maps.
//!
//! They become nodes of their own. Expanding them would lose the user's terms, and `optMap` doubles its receiver.

use cel::common::ast::{CallExpr, Expr, IdedExpr};

use super::{Checked, Checker};
use crate::diagnostic::Diagnostic;
use crate::library::SORT_BY_KEYS;
use crate::tree::{Access, Loop, LoopKind, Node, Op, Slot};
use crate::types::{BOOL, INT, Type};

pub(super) const NAMES: [&str; 13] = [
    "has",
    "bind",
    "all",
    "exists",
    "exists_one",
    "existsOne",
    "map",
    "filter",
    "transformList",
    "transformMap",
    "transformMapEntry",
    "optMap",
    "optFlatMap",
];

/// The kind of a loop, and how many of its arguments are variables.
fn loop_shape(name: &str, args: usize) -> Option<(LoopKind, usize)> {
    Some(match (name, args) {
        ("all", 2 | 3) => (LoopKind::All, args - 1),
        ("exists", 2 | 3) => (LoopKind::Exists, args - 1),
        ("exists_one", 2 | 3) | ("existsOne", 3) => (LoopKind::ExistsOne, args - 1),
        ("map", 2 | 3) | ("filter", 2) => (LoopKind::List, 1),
        ("transformList", 3 | 4) => (LoopKind::List, 2),
        ("transformMap", 3 | 4) => (LoopKind::Map, 2),
        ("transformMapEntry", 3 | 4) => (LoopKind::Entries, 2),
        _ => return None,
    })
}

impl<'s> Checker<'s> {
    /// Gives nothing if the call is not a macro.
    pub(super) fn expand(&mut self, expr: &IdedExpr, call: &'s CallExpr) -> Option<Checked> {
        let outer_scope = self.scope.len();
        let is_cel = |target: &IdedExpr| matches!(&target.expr, Expr::Ident(name) if name == "cel");
        let checked = match (call.target.as_deref(), call.func_name.as_str(), call.args.as_slice()) {
            (None, "has", [arg]) => self.has(expr, arg),
            (Some(target), "bind", [name, value, body]) if is_cel(target) => self.bind(expr, name, value, body),
            (Some(target), "optMap", [name, body]) => self.optional_map(expr, target, name, body, true),
            (Some(target), "optFlatMap", [name, body]) => self.optional_map(expr, target, name, body, false),
            (Some(list), "sortBy", [name, key]) if self.environment.has_list_functions() => {
                self.sort_by(expr, list, name, key)
            }
            (Some(range), name, args) => {
                let (kind, variables) = loop_shape(name, args.len())?;
                let (variables, mut steps): (_, Vec<_>) = (&args[..variables], args[variables..].iter().collect());
                if name == "filter" {
                    steps.extend(variables);
                }
                self.check(range).and_then(|range| self.iterate(expr, kind, range, variables, &steps))
            }
            _ => return None,
        };
        self.scope.truncate(outer_scope);
        Some(checked)
    }

    fn has(&mut self, expr: &IdedExpr, arg: &'s IdedExpr) -> Checked {
        let Expr::Select(select) = &arg.expr else {
            return Err(Diagnostic::new("invalid-macro", "`has` takes a field selection, such as `has(a.b)`")
                .at(&self.syntax.span(arg))
                .help("to test for any other key, write `\"key\" in map`".to_owned()));
        };
        let node = self.select(arg, &select.operand, &select.field, Access::Test)?;
        Ok(Node { span: self.syntax.span(expr), ..node })
    }

    fn bind(&mut self, expr: &IdedExpr, name: &'s IdedExpr, value: &'s IdedExpr, body: &'s IdedExpr) -> Checked {
        let value = self.check(value)?;
        let slot = self.declare(name, value.ty.clone())?;
        let body = self.check(body)?;
        let ty = self.types.known(&body.ty);
        Ok(self.node(expr, Op::Bind(slot), vec![value, body], ty))
    }

    fn optional_map(
        &mut self,
        expr: &IdedExpr,
        target: &'s IdedExpr,
        name: &'s IdedExpr,
        body: &'s IdedExpr,
        wrap: bool,
    ) -> Checked {
        let target = self.check(target)?;
        let content = self.typed_as("(optional<A>) -> A", &target, "an optional")?;
        let slot = self.declare(name, content)?;
        let body = self.check(body)?;
        let mut ty = wrap.then(|| Type::optional(self.types.known(&body.ty)));
        let branches = [self.types.known(&body.ty), Type::optional(self.types.fresh())];
        if !wrap {
            self.try_forms("(A, A) -> A", false, &branches, &mut ty);
        }
        let ty = ty.ok_or_else(|| self.mismatch(&body, "an optional"))?;
        Ok(self.node(expr, Op::OptionalMap { slot, wrap }, vec![target, body], ty))
    }

    /// Kubernetes binds the list, maps it to its keys and sorts by those. Its types and costs follow from that.
    fn sort_by(&mut self, expr: &IdedExpr, list: &'s IdedExpr, name: &'s IdedExpr, key: &'s IdedExpr) -> Checked {
        let (list, slot) = (self.check(list)?, self.slots);
        self.slots += 1;
        let items = || Node { op: Op::Local(slot), args: Vec::new(), span: list.span.clone(), ty: list.ty.clone() };
        let keys = self.iterate(expr, LoopKind::List, items(), std::slice::from_ref(name), &[key])?;
        let args = vec![items(), keys];
        let Some((op, ty)) = self.choose(SORT_BY_KEYS, true, &args) else {
            return Err(match args[1].args.last() {
                Some(key) if self.types.known(&list.ty).name() != "map" => self.mismatch(key, "a type with an order"),
                _ => self.mismatch(&list, "a list"),
            });
        };
        let sorted = self.node(expr, op, args, ty.clone());
        Ok(self.node(expr, Op::Bind(slot), vec![list, sorted], ty))
    }

    /// `steps` is the body, with or without a filter before it.
    fn iterate(
        &mut self,
        expr: &IdedExpr,
        kind: LoopKind,
        range: Node,
        variables: &'s [IdedExpr],
        steps: &[&'s IdedExpr],
    ) -> Checked {
        let (key, slots) = self.declare_loop_variables(&range, variables)?;
        let mut args = vec![range];
        let mut ty = BOOL;
        for (index, step) in steps.iter().enumerate() {
            let is_condition =
                index + 1 < steps.len() || matches!(kind, LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne);
            let node = if is_condition { self.condition(step)? } else { self.check(step)? };
            ty = match kind {
                _ if is_condition => BOOL,
                LoopKind::List => Type::list(node.ty.clone()),
                LoopKind::Map => Type::map(key.clone(), node.ty.clone()),
                _ => self.typed_as("(map<A, B>) -> map<A, B>", &node, "a map")?,
            };
            args.push(node);
        }
        let op = Op::Loop(Loop { kind, first: slots[0], second: slots.get(1).copied(), search: None });
        Ok(self.node(expr, op, args, self.types.known(&ty)))
    }

    /// Gives the first variable's type, and the one or two slots.
    fn declare_loop_variables(&mut self, range: &Node, names: &'s [IdedExpr]) -> Result<(Type, Vec<Slot>), Diagnostic> {
        let ty = self.types.known(&range.ty);
        let types = match (&ty, ty.params()) {
            (Type::Generic("list", _), [item]) if names.len() == 1 => [item.clone(), Type::Dyn],
            (Type::Generic("list", _), [item]) => [INT, item.clone()],
            (Type::Generic("map", _), [key, value]) => [key.clone(), value.clone()],
            (Type::Dyn | Type::Var(_), _) => {
                self.types.accepts_one(&Type::Dyn, &ty);
                [Type::Dyn, Type::Dyn]
            }
            _ => return Err(self.mismatch(range, "a list or a map")),
        };
        let mut slots = Vec::new();
        for (name, ty) in names.iter().zip(&types) {
            let is_repeated = !slots.is_empty() && name.expr == names[0].expr;
            if is_repeated || matches!(&name.expr, Expr::Ident(name) if name == "__result__") {
                return Err(Diagnostic::new("invalid-macro", "this name is taken").at(&self.syntax.span(name)));
            }
            slots.push(self.declare(name, ty.clone())?);
        }
        let [first, _] = types;
        Ok((first, slots))
    }

    fn declare(&mut self, name: &'s IdedExpr, ty: Type) -> Result<Slot, Diagnostic> {
        let Expr::Ident(text) = &name.expr else {
            return Err(
                Diagnostic::new("invalid-macro", "a variable's name is needed here").at(&self.syntax.span(name))
            );
        };
        self.scope.push((text, self.slots, ty));
        self.slots += 1;
        Ok(self.slots - 1)
    }

    /// The result of a form that takes only this node.
    fn typed_as(&mut self, form: &'static str, node: &Node, wanted: &str) -> Result<Type, Diagnostic> {
        let mut result = None;
        self.try_forms(form, false, std::slice::from_ref(&node.ty), &mut result);
        result.ok_or_else(|| self.mismatch(node, wanted))
    }
}
