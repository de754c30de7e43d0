//! Runs a checked tree on one device.

use std::rc::Rc;

use self::overwritten::Overwritten;
use crate::cost::{Cost, ListWork};
use crate::estimate::{LIST_COST, MAP_COST};
use crate::map::Map;
use crate::meter::{Cause, Meter};
use crate::tree::{Access, Call, Node, Op, Slot};
use crate::value::Value;
use crate::{Device, Key};

mod loops;
mod overwritten;
mod paths;

/// A runtime error: what is needed to describe it later, and no text yet.
#[derive(Debug)]
pub(crate) struct Fault<'n> {
    pub(crate) cause: Cause,
    pub(crate) node: &'n Node,
    /// What the node was given.
    pub(crate) values: Vec<Value>,
    /// Whether it ends the whole evaluation, so that `||` and `&&` cannot absorb it.
    pub(crate) is_fatal: bool,
}

pub(crate) type Outcome<'n, T = Value> = Result<T, Rc<Fault<'n>>>;

#[cold]
pub(crate) fn fault<'n>(cause: Cause, node: &'n Node, values: &[Value]) -> Rc<Fault<'n>> {
    Rc::new(Fault { cause, node, values: values.to_vec(), is_fatal: cause.is_fatal() })
}

/// Places a cause at a node.
fn at<'n, T>(node: &'n Node, result: Result<T, Cause>) -> Outcome<'n, T> {
    result.map_err(|cause| fault(cause, node, &[]))
}

/// Kubernetes aborts while it counts the cost of sorting, or of `distinct`, on an error or on what is not a list.
#[cold]
fn escalate<'n>(call: &Call, node: &'n Node, fault: Rc<Fault<'n>>) -> Rc<Fault<'n>> {
    let is_pairwise = matches!(call.overloads[..], [only] if matches!(only.cost, Cost::NewList(ListWork::Pairwise(_))));
    let had_list = std::ptr::eq(fault.node, node) && fault.cause != Cause::Types;
    if is_pairwise && !had_list {
        Rc::new(Fault { is_fatal: true, values: fault.values.clone(), ..*fault })
    } else {
        fault
    }
}

#[derive(Clone)]
enum Local<'n> {
    /// `cel.bind` evaluates its value on first use.
    Pending(&'n Node),
    Ready(Outcome<'n>),
}

pub(crate) struct Run<'n> {
    device: &'n Device,
    /// The variable `device`, made on first use.
    device_map: Option<Value>,
    locals: Vec<Local<'n>>,
    overwritten: Overwritten,
    pub(crate) meter: Meter,
}

impl<'n> Run<'n> {
    pub(crate) fn new(device: &'n Device, slots: usize) -> Self {
        let locals = vec![Local::Ready(Ok(Value::Null)); slots];
        Self { device, device_map: None, locals, overwritten: Overwritten::default(), meter: Meter::default() }
    }

    pub(crate) fn bind(&mut self, slot: Slot, value: &'n Node) {
        self.locals[slot] = Local::Pending(value);
    }

    pub(crate) fn set(&mut self, slot: Slot, value: Outcome<'n>) {
        self.locals[slot] = Local::Ready(value);
    }

    pub(crate) fn condition(&mut self, node: &'n Node) -> Outcome<'n, bool> {
        match self.eval(node)? {
            Value::Bool(truth) => Ok(truth),
            other => Err(fault(Cause::Invalid("a bool is needed here"), node, &[other])),
        }
    }

    pub(crate) fn eval(&mut self, node: &'n Node) -> Outcome<'n> {
        at(node, self.meter.work(1))?;
        match (&node.op, node.args.as_slice()) {
            (Op::Constant(value), _) => Ok(value.clone()),
            (Op::Folded(value, cost), _) => {
                self.overwritten.forget(value);
                self.charge(node, *cost).map(|()| value.clone())
            }
            (Op::Driver, _) => self.charge(node, 2).map(|()| Value::Str(self.device.driver.clone())),
            (Op::Property(key, access, cost), _) => {
                self.charge(node, *cost)?;
                self.property(node, key, *access)
            }
            (Op::Call(call), args) => self.call(node, call, args).map_err(|fault| escalate(call, node, fault)),
            (Op::Logic { decisive }, terms) => self.logic(terms, *decisive),
            (Op::Fallback { unwrap }, [optional, fallback]) => match self.eval(optional)? {
                Value::Optional(None) => self.eval(fallback),
                Value::Optional(Some(content)) if *unwrap => at(node, Value::clone(&content).usable()),
                other => Ok(other),
            },
            (Op::List(marks), _) => self.list(node, marks),
            (Op::Map(marks), _) => self.map(node, marks),
            (Op::Bind(slot), [value, body]) => {
                self.bind(*slot, value);
                self.eval(body)
            }
            (Op::OptionalMap { slot, wrap }, [target, body]) => self.optional_map(target, *slot, body, *wrap),
            (Op::Loop(shape), _) => self.iterate(node, shape),
            _ => self.read_path(node),
        }
    }

    fn charge(&mut self, node: &'n Node, cost: u64) -> Outcome<'n, ()> {
        at(node, self.meter.charge(cost))
    }

    fn property(&self, node: &'n Node, key: &Key, access: Access) -> Outcome<'n> {
        let found = self.device.get(key).map(|property| Value::from(&property.content));
        match access {
            Access::Plain => at(node, found.ok_or(Cause::MissingKey)),
            Access::Optional => Ok(Value::optional(found)),
            Access::Test => Ok(Value::Bool(found.is_some())),
        }
    }

    fn local(&mut self, slot: Slot) -> Outcome<'n> {
        let outcome = match &self.locals[slot] {
            Local::Ready(outcome) => return outcome.clone(),
            Local::Pending(value) => self.eval(value),
        };
        self.locals[slot] = Local::Ready(outcome.clone());
        outcome
    }

    fn logic(&mut self, terms: &'n [Node], decisive: bool) -> Outcome<'n> {
        let mut first_fault = None;
        for term in terms {
            if self.decides(term, decisive, &mut first_fault)? {
                return Ok(Value::Bool(decisive));
            }
        }
        first_fault.map_or(Ok(Value::Bool(!decisive)), Err)
    }

    /// Whether a term has the decisive value. An error is put aside, since a later term may still decide.
    fn decides(&mut self, term: &'n Node, decisive: bool, aside: &mut Option<Rc<Fault<'n>>>) -> Outcome<'n, bool> {
        match self.condition(term) {
            Ok(truth) => Ok(truth == decisive),
            Err(fault) if fault.is_fatal => Err(fault),
            Err(fault) => {
                aside.get_or_insert(fault);
                Ok(false)
            }
        }
    }

    fn call(&mut self, node: &'n Node, call: &Call, args: &'n [Node]) -> Outcome<'n> {
        match args {
            [only] => {
                let value = self.eval(only)?;
                self.apply(node, call, &[value])
            }
            // Both operands are evaluated, so a fatal error in the second outranks any in the first.
            [left, right] => match (self.eval(left), self.eval(right)) {
                (Ok(left), Ok(right)) => self.apply(node, call, &[left, right]),
                (Err(first), Err(second)) if second.is_fatal && !first.is_fatal => Err(second),
                (Err(fault), _) | (_, Err(fault)) => Err(fault),
            },
            _ => {
                let values = args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>, _>>()?;
                self.apply(node, call, &values)
            }
        }
    }

    fn apply(&mut self, node: &'n Node, call: &Call, values: &[Value]) -> Outcome<'n> {
        at(node, self.meter.work(values.iter().map(Value::bytes_held).sum::<usize>() / 32))?;
        let values = &*at(node, self.overwritten.current(values, &mut self.meter))?;
        for overload in &call.overloads {
            let result = (overload.body)(&mut self.meter, values);
            if !matches!(result, Err(Cause::Types)) {
                let is_unit = call.overloads.len() > 1 && overload.cost.needs_static_overload();
                self.charge(node, if is_unit { 1 } else { overload.cost.actual(values, result.as_ref().ok()) })?;
                if let (true, [receiver, ..], Ok(result)) = (call.overwrites_receiver, values, &result) {
                    self.overwritten.record(receiver, result, &self.meter);
                }
                return result.map_err(|cause| fault(cause, node, values));
            }
        }
        self.charge(node, 1)?;
        Err(fault(Cause::Types, node, values))
    }

    /// An item of a literal. One that is marked `?` is unwrapped, and may be absent.
    fn member(&mut self, node: &'n Node, optional: bool) -> Outcome<'n, Option<Value>> {
        match self.eval(node)? {
            value if !optional => Ok(Some(value)),
            Value::Optional(content) => Ok(content.as_deref().cloned()),
            other => Err(fault(Cause::Invalid("an optional is needed here"), node, &[other])),
        }
    }

    fn list(&mut self, node: &'n Node, marks: &[bool]) -> Outcome<'n> {
        self.charge(node, LIST_COST)?;
        let mut items = Vec::with_capacity(marks.len());
        for (item, optional) in node.args.iter().zip(marks) {
            items.extend(self.member(item, *optional)?);
        }
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, node: &'n Node, marks: &[bool]) -> Outcome<'n> {
        self.charge(node, MAP_COST)?;
        let mut map = Map::default();
        for ([key, value], optional) in node.args.as_chunks().0.iter().zip(marks) {
            let (key, value) = (self.eval(key)?, self.member(value, *optional)?);
            map.set(key.clone(), value, &mut self.meter).map_err(|cause| fault(cause, node, &[key]))?;
        }
        Ok(Value::Map(Rc::new(map)))
    }

    fn optional_map(&mut self, target: &'n Node, slot: Slot, body: &'n Node, wrap: bool) -> Outcome<'n> {
        self.charge(target, 2)?;
        let Some(content) = self.member(target, true)? else { return Ok(Value::Optional(None)) };
        self.locals[slot] = Local::Ready(at(target, content.usable()));
        let result = self.eval(body)?;
        Ok(paths::Reached::from(if wrap { Value::optional(Some(result)) } else { result }).into())
    }
}
