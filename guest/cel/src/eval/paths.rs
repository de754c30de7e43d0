//! Chains of field selections and indexes, such as `a.b[c].?d.e`.

use super::{Outcome, Run, at, fault};
use crate::map::Map;
use crate::meter::Cause;
use crate::tree::{Access, Node, Op};
use crate::value::Value;

/// How far a chain has got. Once one of its steps is optional, all later ones are.
pub(super) enum Reached {
    Plain(Value),
    Optional(Option<Value>),
}

/// Starts a chain. Kubernetes takes an optional's content out as a native value here, which loses some of it.
impl From<Value> for Reached {
    fn from(value: Value) -> Self {
        match value {
            Value::Optional(content) => Self::Optional(content.as_deref().map(as_native)),
            other => Self::Plain(other),
        }
    }
}

impl From<Reached> for Value {
    fn from(reached: Reached) -> Self {
        match reached {
            Reached::Plain(value) => value,
            Reached::Optional(content) => Self::optional(content),
        }
    }
}

fn as_native(value: &Value) -> Value {
    match value {
        Value::Amount(..) | Value::Semver(_) | Value::Url(_) | Value::Ip(_) | Value::Cidr(_) => Value::Lost,
        Value::Optional(content) => content.as_deref().map_or(Value::Null, as_native),
        Value::Type(name) => Value::text(name),
        Value::Map(map) => map.without_default().unwrap_or_else(|| value.clone()),
        other => other.clone(),
    }
}

impl<'n> Run<'n> {
    pub(super) fn read_path(&mut self, node: &'n Node) -> Outcome<'n> {
        let reached = self.follow(node)?;
        match (&node.op, reached) {
            // As a branch of `?:`, a `has` on an optional chain misses this step and stays an optional.
            (Op::Select(_, Access::Test), Reached::Optional(found)) => Ok(Value::Bool(found.is_some())),
            (Op::Select(_, Access::Test) | Op::Conditional, reached) => Ok(reached.into()),
            (_, reached) => self.charge(node, 1).map(|()| reached.into()),
        }
    }

    fn follow(&mut self, node: &'n Node) -> Outcome<'n, Reached> {
        let (operand, access) = match (&node.op, node.args.as_slice()) {
            (Op::Local(slot), _) => return self.local(*slot).map(Reached::from),
            (Op::Device, _) => return self.device_map(node).map(Reached::Plain),
            (Op::Conditional, [condition, yes, no]) => {
                let branch = if self.condition(condition)? { yes } else { no };
                return self.start(branch);
            }
            (Op::Select(_, access) | Op::Index(access), [operand, ..]) => (operand, *access),
            _ => return at(node, Err(Cause::Types)),
        };
        let (container, is_optional) = match self.start(operand)? {
            Reached::Plain(container) => (container, access == Access::Optional),
            Reached::Optional(Some(container)) => (container, true),
            absent => return Ok(absent),
        };
        let key = match (&node.op, node.args.last()) {
            (Op::Select(field, _), _) => Value::Str(field.clone()),
            (_, key) => self.eval(key.unwrap_or(operand))?,
        };
        self.charge(node, 1)?;
        match self.meter.work(1 + key.bytes_held() / 16).and_then(|()| look_up(&container, &key)) {
            Ok(found) if is_optional => Ok(Reached::Optional(found)),
            Ok(found) if access == Access::Test => Ok(Reached::Plain(Value::Bool(found.is_some()))),
            Ok(Some(found)) => at(node, found.usable()).map(Reached::Plain),
            Ok(None) => Err(fault(Cause::MissingKey, node, &[container, key])),
            Err(cause) => Err(fault(cause, node, &[container, key])),
        }
    }

    /// Continues the chain that a node ends, or starts one from its value.
    fn start(&mut self, node: &'n Node) -> Outcome<'n, Reached> {
        match &node.op {
            Op::Local(_) | Op::Device | Op::Conditional | Op::Select(..) | Op::Index(_) => self.follow(node),
            Op::Property(..) => Ok(match self.eval(node)? {
                Value::Optional(content) => Reached::Optional(content.as_deref().cloned()),
                other => Reached::Plain(other),
            }),
            _ => self.eval(node).map(Reached::from),
        }
    }

    fn device_map(&mut self, node: &'n Node) -> Outcome<'n> {
        if self.device_map.is_none() {
            at(node, self.meter.work(4 * self.device.properties.len()))?;
        }
        Ok(self.device_map.get_or_insert_with(|| Map::of_device(self.device)).clone())
    }
}

/// Whether a value can follow `[`.
fn is_key(value: &Value) -> bool {
    matches!(value, Value::Str(_) | Value::Int(_) | Value::Uint(_) | Value::Double(_) | Value::Bool(_))
}

impl Node {
    /// Kubernetes refuses a constant index of such a type when it plans the program.
    pub(crate) fn has_unusable_index(&self) -> bool {
        matches!((&self.op, &self.args[..]), (Op::Index(_), [_, Node { op: Op::Constant(key), .. }]) if !is_key(key))
    }
}

fn look_up(container: &Value, key: &Value) -> Result<Option<Value>, Cause> {
    match container {
        _ if !is_key(key) => Err(Cause::Types),
        Value::Map(map) => map.get(key),
        Value::List(items) => {
            let index = key.whole_number().and_then(|n| i64::try_from(n).ok()).ok_or(Cause::Types)?;
            Ok(usize::try_from(index).ok().and_then(|index| items.get(index)).cloned())
        }
        Value::Lost => Err(Cause::Lost),
        _ => Ok(None),
    }
}
