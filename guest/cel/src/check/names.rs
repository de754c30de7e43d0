//! Resolves the names of variables and types.

use cel::common::ast::{EntryExpr, Expr, IdedExpr, StructExpr};

use super::{Checked, Checker};
use crate::diagnostic::{Diagnostic, did_you_mean, excerpt, listed};
use crate::library;
use crate::tree::{Call, Node, Op};
use crate::types::{INT, Type};
use crate::value::Value;

const TYPE_NAMES: [&str; 16] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
    "net.IP",
    "net.CIDR",
    "google.protobuf.Duration",
    "google.protobuf.Empty",
    "google.protobuf.Timestamp",
];

/// The dotted name that an expression spells, if it is only names.
pub(super) fn dotted_name(expr: &IdedExpr) -> Option<String> {
    match &expr.expr {
        Expr::Ident(name) => Some(name.trim_start_matches('.').to_owned()),
        Expr::Select(select) => Some(dotted_name(&select.operand)? + "." + &select.field),
        _ => None,
    }
}

impl<'s> Checker<'s> {
    pub(super) fn identifier(&self, expr: &IdedExpr, name: &str) -> Checked {
        let name = name.trim_start_matches('.');
        if let Some((_, slot, ty)) = self.scope.iter().rfind(|(local, ..)| *local == name) {
            return Ok(self.node(expr, Op::Local(*slot), Vec::new(), ty.clone()));
        }
        if name == "device" && self.records.is_empty() {
            return Ok(self.node(expr, Op::Device, Vec::new(), Type::Plain("device")));
        }
        self.qualified_constant(expr).ok_or_else(|| {
            let variables: Vec<_> = self.records.iter().map(|record| record.name).collect();
            let device = variables.is_empty().then_some("device");
            let known = self.scope.iter().map(|(local, ..)| *local).chain(device).chain(["true", "false", "null"]);
            let help = did_you_mean(name, known).unwrap_or_else(|| match device {
                Some(_) => "the only variable is `device`; text needs quotes, and an attribute is \
                    `device.attributes[\"<domain>\"].<name>`"
                    .to_owned(),
                None => format!("text needs quotes, and this rule can read {}", listed(&variables, "and")),
            });
            let message = format!("`{}` is not defined", excerpt(name));
            Diagnostic::new("unknown-name", message).at(&self.syntax.span(expr)).help(help)
        })
    }

    /// A type such as `int` or `net.IP`, or protobuf's one enum constant.
    pub(super) fn qualified_constant(&self, expr: &IdedExpr) -> Option<Node> {
        let name = dotted_name(expr)?;
        let (value, ty) = match TYPE_NAMES.iter().find(|known| **known == name) {
            Some(name) => (Value::Type(name), Type::Generic("type", [Type::Plain(name)].into())),
            None if name == "google.protobuf.NullValue.NULL_VALUE" => (Value::Int(0), INT),
            None => return None,
        };
        Some(self.node(expr, Op::Constant(value), Vec::new(), ty))
    }

    /// A protobuf well-known type, `Name{field: value}`, becomes a call of its constructor on a map of the fields.
    pub(super) fn message(&mut self, expr: &IdedExpr, message: &'s StructExpr) -> Checked {
        let name = message.type_name.trim_start_matches('.');
        let Some(known) = library::message(name) else {
            let message = format!("`{}` is not a type that can be built", excerpt(name));
            return Err(Diagnostic::new("unknown-name", message).at(&self.syntax.name_span(expr)));
        };
        let (mut args, mut marks) = (Vec::new(), Vec::new());
        for entry in &message.entries {
            let EntryExpr::StructField(field) = &entry.expr else { continue };
            let mut given = None;
            let value = self.member(&field.value, field.optional, &mut given)?;
            let Some((_, form)) = known.fields.iter().find(|(known, _)| *known == field.field) else {
                let message = format!("`{name}` has no field `{}`", excerpt(&field.field));
                return Err(Diagnostic::new("unknown-field", message).at(&self.syntax.span(expr)));
            };
            let wanted = self.types.instantiate(form).result;
            if !self.types.accepts_one(&wanted, &given.unwrap_or(Type::Dyn)) {
                return Err(self.mismatch(&value, &format!("`{wanted}`")));
            }
            args.extend([self.node(expr, Op::Constant(Value::text(&field.field)), Vec::new(), Type::Dyn), value]);
            marks.push(field.optional);
        }
        let fields = self.node(expr, Op::Map(marks), args, Type::Dyn);
        let ty = match self.types.instantiate(known.constructor.forms).result {
            Type::Plain(name) if known.constructor.name.ends_with("Value") => Type::Nullable(name),
            ty => ty,
        };
        let call = Call {
            name: known.constructor.name,
            is_method: false,
            overwrites_receiver: false,
            overloads: vec![&known.constructor],
        };
        Ok(self.node(expr, Op::Call(call), vec![fields], ty))
    }
}
