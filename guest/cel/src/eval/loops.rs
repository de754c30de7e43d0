//! The macros that loop over a list or a map.

use std::rc::Rc;

use super::{Local, Outcome, Run, at, fault};
use crate::estimate::LIST_COST;
use crate::map::Map;
use crate::meter::Cause;
use crate::tree::{Loop, LoopKind, Node, Op};
use crate::value::Value;

impl<'n> Run<'n> {
    pub(super) fn iterate(&mut self, node: &'n Node, shape: &Loop) -> Outcome<'n> {
        let [range_node, filter @ .., body] = node.args.as_slice() else { return at(node, Err(Cause::Types)) };
        let range = self.eval(range_node)?;
        if !matches!(range, Value::List(_) | Value::Map(_)) {
            return Err(fault(Cause::Invalid("a list or a map is needed here"), range_node, &[range]));
        }
        let decisive = shape.kind == LoopKind::Exists;
        if let Some(search) = &shape.search
            && let Ok(Value::Str(sought)) = self.eval(&body.args[search.operand])
        {
            return Ok(Value::Bool(search.among.contains(&sought) == decisive));
        }
        let (mut aside, mut hits, mut items, mut map) = (None, 0, Vec::new(), Map::default());
        // Kubernetes makes each item of a new list into a list of one, which is free if the item is a constant.
        let is_free = shape.kind == LoopKind::List && matches!(body.op, Op::Constant(_));
        let round = shape.kind.overhead().1 - if is_free { LIST_COST } else { 0 };
        for (key, value) in (0..).map_while(|index| entry(&range, index)) {
            self.enter(node, shape, &range, &key, value);
            if let [filter] = filter
                && !self.condition(filter)?
            {
                continue;
            }
            if shape.kind == LoopKind::ExistsOne && !self.condition(body)? {
                continue;
            }
            self.charge(node, round)?;
            match shape.kind {
                LoopKind::All | LoopKind::Exists => {
                    if self.decides(body, decisive, &mut aside)? {
                        return self.charge(node, round - 1).map(|()| Value::Bool(decisive));
                    }
                }
                LoopKind::ExistsOne => hits += 1,
                LoopKind::List => items.push(self.eval(body)?),
                LoopKind::Map => {
                    let value = self.eval(body)?;
                    at(node, map.insert(key, value, &mut self.meter))?;
                }
                LoopKind::Entries => self.merge(body, &mut map)?,
            }
        }
        match shape.kind {
            LoopKind::All | LoopKind::Exists => aside.map_or(Ok(Value::Bool(!decisive)), Err),
            LoopKind::ExistsOne => Ok(Value::Bool(hits == 1)),
            LoopKind::List => Ok(Value::List(items.into())),
            LoopKind::Map | LoopKind::Entries => Ok(Value::Map(Rc::new(map))),
        }
    }

    /// Starts a round.
    fn enter(&mut self, node: &'n Node, shape: &Loop, range: &Value, key: &Value, value: &Value) {
        let mut set = |slot: usize, value: &Value| self.locals[slot] = Local::Ready(at(node, value.clone().usable()));
        set(shape.first, if shape.second.is_none() && matches!(range, Value::List(_)) { value } else { key });
        if let Some(second) = shape.second {
            set(second, value);
        }
    }

    fn merge(&mut self, body: &'n Node, into: &mut Map) -> Outcome<'n, ()> {
        let Value::Map(entries) = self.eval(body)? else {
            return at(body, Err(Cause::Invalid("a map is needed here")));
        };
        let mut entries = entries.entries().iter().cloned();
        at(body, entries.try_for_each(|(key, value)| into.insert(key, value, &mut self.meter)))
    }
}

/// A map's key or a list's index, with its value.
fn entry(range: &Value, index: usize) -> Option<(Value, &Value)> {
    match range {
        Value::List(items) => items.get(index).map(|item| (Value::Int(index as i64), item)),
        Value::Map(map) => map.entries().get(index).map(|(key, value)| (key.clone(), value)),
        _ => None,
    }
}
