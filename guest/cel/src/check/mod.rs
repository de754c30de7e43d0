//! The type checker: turns a parsed expression into a typed tree, or says why the API server would refuse it.

mod calls;
mod literals;
mod macros;
mod names;

use cel::common::ast::{EntryExpr, Expr, IdedEntryExpr, IdedExpr, ListExpr, LiteralValue};

use crate::diagnostic::{Diagnostic, did_you_mean, excerpt};
use crate::library;
use crate::syntax::{Syntax, quote};
use crate::tree::{Access, Node, Op, Slot};
use crate::types::{BOOL, Inference, STRING, Type};
use crate::value::Value;
use crate::{Environment, Record};

type Checked = Result<Node, Diagnostic>;

/// The typed tree, and how many local variables it has. A rule's `records` take the first slots, in place of `device`.
pub(crate) fn check(
    syntax: &Syntax,
    environment: Environment,
    records: &[Record],
) -> Result<(Node, usize), Diagnostic> {
    let scope =
        records.iter().enumerate().map(|(slot, record)| (record.name, slot, Type::Plain(record.name))).collect();
    let mut checker =
        Checker { syntax, environment, records, types: Inference::default(), scope, slots: records.len() };
    let checked = checker.check(&syntax.root).and_then(|mut root| {
        checker.settle(&mut root);
        literals::validate(&root, &checker.types, false)?;
        Ok(root)
    });
    if checker.types.gave_up() {
        return Err(Diagnostic::new("too-complex", "the expression's types are too large to check"));
    }
    Ok((checked?, checker.slots))
}

struct Checker<'s> {
    syntax: &'s Syntax<'s>,
    environment: Environment,
    records: &'s [Record],
    types: Inference,
    /// The local variables in reach, innermost last.
    scope: Vec<(&'s str, Slot, Type)>,
    slots: usize,
}

impl<'s> Checker<'s> {
    fn check(&mut self, expr: &'s IdedExpr) -> Checked {
        match &expr.expr {
            Expr::Literal(literal) => Ok(self.literal(expr, literal)),
            Expr::Ident(name) => self.identifier(expr, name),
            Expr::Select(select) => match self.qualified_constant(expr) {
                Some(constant) => Ok(constant),
                None => self.select(expr, &select.operand, &select.field, Access::Plain),
            },
            Expr::Call(call) => self.call(expr, call),
            Expr::List(list) => self.list(expr, list),
            Expr::Map(map) => self.map(expr, &map.entries),
            Expr::Struct(message) => self.message(expr, message),
            Expr::Comprehension(_) | Expr::Unspecified => {
                Err(Diagnostic::new("syntax", "the expression is incomplete"))
            }
        }
    }

    fn check_all(&mut self, exprs: impl IntoIterator<Item = &'s IdedExpr>) -> Result<Vec<Node>, Diagnostic> {
        exprs.into_iter().map(|expr| self.check(expr)).collect()
    }

    fn node(&self, expr: &IdedExpr, op: Op, args: Vec<Node>, ty: Type) -> Node {
        Node { op, args, span: self.syntax.span(expr), ty }
    }

    fn settle(&self, node: &mut Node) {
        node.ty = self.types.settled(&node.ty);
        node.args.iter_mut().for_each(|arg| self.settle(arg));
    }

    fn literal(&self, expr: &IdedExpr, literal: &LiteralValue) -> Node {
        let value = match literal {
            LiteralValue::Boolean(value) => Value::Bool(*value.inner()),
            LiteralValue::Bytes(value) => Value::Bytes(value.inner().into()),
            LiteralValue::Double(value) => Value::Double(*value.inner()),
            LiteralValue::Int(value) => Value::Int(*value.inner()),
            LiteralValue::UInt(value) => Value::Uint(*value.inner()),
            LiteralValue::String(value) => Value::text(value.inner()),
            LiteralValue::Null => return self.node(expr, Op::Constant(Value::Null), Vec::new(), Type::Plain("null")),
        };
        let ty = Type::Plain(value.type_name());
        self.node(expr, Op::Constant(value), Vec::new(), ty)
    }

    fn select(&mut self, expr: &IdedExpr, operand: &'s IdedExpr, field: &str, access: Access) -> Checked {
        let operand = self.check(operand)?;
        let outer = self.types.known(&operand.ty);
        let inner = outer.optional_content().unwrap_or(&outer);
        let found = match (inner, inner.params()) {
            (Type::Generic("map", _), [_, value]) => value.clone(),
            (Type::Plain("device"), _) => {
                device_field(field, self.environment).map_err(|e| e.at(&self.syntax.name_span(expr)))?
            }
            (Type::Plain(name), _) if let Some(record) = self.records.iter().find(|record| record.name == *name) => {
                record.field_type(field).map_err(|e| e.at(&self.syntax.name_span(expr)))?
            }
            (Type::Dyn | Type::Any | Type::Var(_), _) => {
                self.types.accepts_one(&Type::Dyn, inner);
                Type::Dyn
            }
            _ => return Err(self.no_fields(expr, &operand, field)),
        };
        let ty = match access {
            Access::Test => BOOL,
            Access::Plain if outer.optional_content().is_none() => found,
            _ => Type::optional(found),
        };
        Ok(self.node(expr, Op::Select(field.into(), access), vec![operand], ty))
    }

    fn no_fields(&self, expr: &IdedExpr, operand: &Node, field: &str) -> Diagnostic {
        let (text, ty) = (quote(self.syntax.source, &operand.span), self.types.settled(&operand.ty));

        Diagnostic::new("unknown-field", format!("`{text}` has type `{}`, which has no fields", shown(&ty)))
            .at(&self.syntax.name_span(expr))
            .help(field_advice(field))
    }

    fn list(&mut self, expr: &IdedExpr, list: &'s ListExpr) -> Checked {
        let marks: Vec<_> = (0..list.elements.len()).map(|at| list.optional_indices.contains(&at)).collect();
        let (mut items, mut common) = (Vec::new(), None);
        for (item, optional) in list.elements.iter().zip(&marks) {
            items.push(self.member(item, *optional, &mut common)?);
        }
        let ty = Type::list(common.unwrap_or_else(|| self.types.fresh()));
        Ok(self.node(expr, Op::List(marks), items, ty))
    }

    fn map(&mut self, expr: &IdedExpr, entries: &'s [IdedEntryExpr]) -> Checked {
        let (mut args, mut marks, mut keys, mut values) = (Vec::new(), Vec::new(), None, None);
        for entry in entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { continue };
            args.push(self.member(&entry.key, false, &mut keys)?);
            args.push(self.member(&entry.value, entry.optional, &mut values)?);
            marks.push(entry.optional);
        }
        let [key, value] = [keys, values].map(|ty| ty.unwrap_or_else(|| self.types.fresh()));
        Ok(self.node(expr, Op::Map(marks), args, Type::map(key, value)))
    }

    /// Checks an item, key or value of a literal, and widens the type that it has in common with the earlier ones.
    fn member(&mut self, expr: &'s IdedExpr, optional: bool, common: &mut Option<Type>) -> Checked {
        let node = self.check(expr)?;
        let ty = match node.ty.optional_content() {
            Some(content) if optional => content.clone(),
            None if optional && !node.ty.is_dynamic() => return Err(self.mismatch(&node, "an optional")),
            _ => node.ty.clone(),
        };
        *common = Some(match common.take() {
            Some(earlier) if self.types.accepts_one(&earlier, &ty) => self.types.vaguer(&earlier, &ty),
            Some(_) => Type::Dyn,
            None => ty,
        });
        Ok(node)
    }

    fn condition(&mut self, expr: &'s IdedExpr) -> Checked {
        let node = self.check(expr)?;
        if self.types.accepts_one(&node.ty, &BOOL) { Ok(node) } else { Err(self.mismatch(&node, "a bool")) }
    }

    fn mismatch(&self, node: &Node, wanted: &str) -> Diagnostic {
        let (text, ty) = (quote(self.syntax.source, &node.span), shown(&self.types.settled(&node.ty)));
        Diagnostic::new("type-mismatch", format!("`{text}` has type `{ty}`, where {wanted} is needed")).at(&node.span)
    }
}

/// The static type of every attribute.
pub(crate) fn attribute_type(environment: Environment) -> Type {
    if environment.has_list_attributes() { Type::Dyn } else { Type::Any }
}

/// What may have been meant by a field of a value that has none.
pub(crate) fn field_advice(field: &str) -> Option<String> {
    match field {
        "value" | "string" | "int" | "bool" | "version" => {
            Some(format!("a property is its value: leave out `.{field}`"))
        }
        "length" | "len" => Some("use `.size()`".to_owned()),
        _ => library::is_function(field).then(|| format!("to call the function, write `{field}()`")),
    }
}

fn device_field(field: &str, environment: Environment) -> Result<Type, Diagnostic> {
    const FIELDS: [&str; 4] = ["driver", "attributes", "capacity", "allowMultipleAllocations"];
    let by_domain = |value| Type::map(STRING, Type::map(STRING, value));
    match field {
        "driver" => Ok(STRING),
        "attributes" => Ok(by_domain(attribute_type(environment))),
        "capacity" => Ok(by_domain(Type::Plain("quantity"))),
        "allowMultipleAllocations" if environment.consumable_capacity => Ok(BOOL),
        "allowMultipleAllocations" => Err(Diagnostic::new("unknown-field", format!("`device` has no field `{field}`"))
            .help(
                "it needs the feature gate DRAConsumableCapacity, which is on by default from Kubernetes 1.36"
                    .to_owned(),
            )),
        _ => {
            let field = excerpt(field);
            let help = did_you_mean(&field, FIELDS).unwrap_or_else(|| {
                format!("it has `driver`, `attributes` and `capacity`: try `device.attributes[\"<domain>\"].{field}`")
            });
            Err(Diagnostic::new("unknown-field", format!("`device` has no field `{field}`")).help(help))
        }
    }
}

pub(crate) fn shown(ty: &Type) -> String {
    excerpt(&ty.to_string())
}
