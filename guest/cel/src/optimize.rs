//! Prepares a checked tree to run on many devices, and reports what that shows to be wrong.
//!
//! Kubernetes folds some constants too, and refuses an expression in which one of those fails. Any other constant that
//! fails is only a warning, since the API server accepts it.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::diagnostic::Diagnostic;
use crate::eval::{Run, fault};
use crate::explain::describe;
use crate::library::IN_CONSTANTS;
use crate::meter::{Cause, Meter};
use crate::regex::Regex;
use crate::tree::{Access, LoopKind, Node, Op, Search, Slot};
use crate::value::{Origin, Value};
use crate::{Device, Key, Kind, Reads};

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

/// What a selector may keep in folded values, and again in compiled patterns. The rest is redone on each device.
const KEPT_BYTES: usize = 512 << 10;

/// Gives the warnings.
pub(crate) fn optimize(root: &mut Node, slots: usize, source: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
    let (folding, compiling) = (Meter::allowing(KEPT_BYTES as u64 / 16), Meter::default());
    let mut optimizer = Optimizer {
        source,
        aliases: vec![None; slots],
        folding,
        compiling,
        pattern_room: KEPT_BYTES,
        warnings: Vec::new(),
    };
    optimizer.visit(root)?;
    Ok(optimizer.warnings)
}

/// A part of `device` that is named outright.
#[derive(Clone)]
enum Part {
    Device,
    Domains(Kind),
    Domain { kind: Kind, name: Rc<str>, is_optional: bool },
}

struct Optimizer<'s> {
    source: &'s str,
    /// The variables that `cel.bind` sets to a part of `device`.
    aliases: Vec<Option<Part>>,
    /// One budget for all the folding that Kubernetes does not do, and one for all regular expressions.
    folding: Meter,
    compiling: Meter,
    pattern_room: usize,
    warnings: Vec<Diagnostic>,
}

impl Optimizer<'_> {
    fn visit(&mut self, node: &mut Node) -> Result<(), Diagnostic> {
        // The API server checks the first literal of `matches`, which in the global form is not the pattern.
        if let (Op::Call(call), [subject, _]) = (&node.op, &node.args[..])
            && (call.name, call.is_method) == ("matches", false)
        {
            self.compile_pattern(subject)?;
        }
        for index in 0..node.args.len() {
            self.visit(&mut node.args[index])?;
            if let (Op::Bind(slot), 0) = (&node.op, index) {
                self.aliases[*slot] = self.part(&node.args[0]).map(|(part, _)| part);
            }
        }
        if node.has_unusable_index() {
            let message = "an index must be a string, a number or a bool";
            return Err(Diagnostic::new("type-mismatch", message).at(&node.span));
        }
        if let ("matches" | "find" | "findAll", [_, pattern, ..]) = (node.function(), &mut node.args[..])
            && let Some(regex) = self.compile_pattern(pattern)?
        {
            pattern.op = Op::Constant(Value::Pattern(Rc::new(regex)));
        }
        self.warn_of_traps(node);
        search_constants(node);
        search_strings(node);
        if let Some(op) = self.fold(node)?.or_else(|| self.direct_read(node)) {
            (node.op, node.args) = (op, Vec::new());
        }
        Ok(())
    }

    fn compile_pattern(&mut self, node: &Node) -> Result<Option<Regex>, Diagnostic> {
        let Op::Constant(value @ Value::Str(pattern)) = &node.op else { return Ok(None) };
        match Regex::new(pattern, self.pattern_room, &mut self.compiling) {
            Ok(regex) => {
                self.pattern_room = self.pattern_room.saturating_sub(regex.bytes_held());
                Ok(Some(regex))
            }
            Err(Cause::WorkLimit) => Ok(None),
            Err(cause) => Err(describe(&fault(cause, node, std::slice::from_ref(value)), self.source, None)),
        }
    }

    fn fold(&mut self, node: &Node) -> Result<Option<Op>, Diagnostic> {
        let is_literal = matches!(node.op, Op::List(_) | Op::Map(_));
        if !(is_literal || matches!(node.op, Op::Call(_))) || node.args.iter().any(|arg| arg.value().is_none()) {
            return Ok(None);
        }
        let kubernetes_folds = (is_literal || CONVERSIONS.contains(&node.function()))
            && node.args.iter().all(|arg| matches!(arg.op, Op::Constant(_)));
        let device = Device::default();
        let mut run = Run::new(&device, 0);
        run.meter.work = if kubernetes_folds { 0 } else { self.folding.work };
        let outcome = run.eval(node);
        self.folding.work = self.folding.work.max(run.meter.work);
        match outcome {
            Ok(value) if kubernetes_folds => Ok(Some(Op::Constant(value))),
            Ok(value) => Ok(Some(Op::Folded(value, run.meter.cost))),
            Err(fault) if kubernetes_folds => Err(describe(&fault, self.source, None)),
            Err(fault) => {
                self.warnings.extend((!fault.cause.is_fatal()).then(|| describe(&fault, self.source, None)));
                Ok(None)
            }
        }
    }

    /// The part of `device` that a node names, and what Kubernetes spends on reaching it.
    fn part(&self, node: &Node) -> Option<(Part, u64)> {
        let (outer, name, access, cost) = match &node.op {
            Op::Device => return Some((Part::Device, 1)),
            Op::Local(slot) => return Some((self.aliases[*slot].clone()?, 1)),
            _ => self.step(node)?,
        };
        let part = match (outer, &*name, access) {
            (Part::Device, "attributes", Access::Plain) => Part::Domains(Kind::Attribute),
            (Part::Device, "capacity", Access::Plain) => Part::Domains(Kind::Capacity),
            (Part::Domains(kind), _, Access::Plain | Access::Optional) => {
                Part::Domain { kind, name, is_optional: access == Access::Optional }
            }
            _ => return None,
        };
        Some((part, cost))
    }

    /// A node that reads a constant name from a part of `device`: the part, the name, how, and at what cost.
    fn step(&self, node: &Node) -> Option<(Part, Rc<str>, Access, u64)> {
        let (operand, name, access) = match (&node.op, &node.args[..]) {
            (Op::Select(field, access), [operand]) => (operand, field, *access),
            (Op::Index(access), [operand, Node { op: Op::Constant(Value::Str(name)), .. }]) => (operand, name, *access),
            (Op::Call(call), [Node { op: Op::Constant(Value::Str(name)), .. }, operand]) if call.name == "@in" => {
                (operand, name, Access::Test)
            }
            _ => return None,
        };
        let (part, cost) = self.part(operand)?;
        Some((part, name.clone(), access, cost + u64::from(!matches!(node.op, Op::Select(_, Access::Test)))))
    }

    fn direct_read(&self, node: &Node) -> Option<Op> {
        match self.step(node)? {
            (Part::Device, name, Access::Plain, _) if &*name == "driver" => Some(Op::Driver),
            (Part::Domain { is_optional: true, .. }, _, Access::Test, _) => None,
            (Part::Domain { kind, name: domain, is_optional }, name, access, cost) => {
                let access = if is_optional { Access::Optional } else { access };
                Some(Op::Property(Box::new(Key { kind, domain: (*domain).into(), name: (*name).into() }), access, cost))
            }
            _ => None,
        }
    }

    fn warn_of_traps(&mut self, node: &Node) {
        let (code, message, help) = match (self.step(node), &node.args[..]) {
            (Some((Part::Domains(_), name, ..)), _) if name.contains('/') => (
                "flat-dialect",
                "a domain never holds a `/`, so this finds nothing",
                "name the domain and then the property: `device.attributes[\"<domain>\"].<name>`",
            ),
            (Some((Part::Domains(_), ..)), _) if matches!(node.op, Op::Select(_, Access::Test)) => (
                "always-true",
                "`has` is true of every domain, even one that the device lacks",
                "write `\"<domain>\" in device.attributes`, or test for a property of the domain",
            ),
            (_, [_, right]) if ["_==_", "_!=_"].contains(&node.function()) && is_arithmetic(right) => (
                "computed-quantity",
                "Kubernetes cannot test equality with the result of `add` or `sub` on the right",
                "swap the two sides, or use `compareTo`",
            ),
            _ => return,
        };
        self.warnings.push(Diagnostic::new(code, message).at(&node.span).help(help.to_owned()));
    }
}

fn is_arithmetic(node: &Node) -> bool {
    ["add", "sub"].contains(&node.function()) || matches!(node.value(), Some(Value::Amount(_, Origin::Computed)))
}

/// Kubernetes turns `in` on a constant list into a hash lookup, and on an empty one into `false`.
fn search_constants(node: &mut Node) {
    let (Op::Call(call), [_, Node { op: Op::Constant(Value::List(items)), .. }]) = (&mut node.op, &node.args[..])
    else {
        return;
    };
    let is_scalar = |item: &Value| ["bool", "int", "uint", "double", "string"].contains(&item.type_name());
    if call.name != "@in" || call.overloads.len() > 1 {
        return;
    }
    if items.is_empty() {
        (node.op, node.args) = (Op::Constant(Value::Bool(false)), Vec::new());
    } else if items.iter().all(is_scalar) {
        call.overloads = vec![&IN_CONSTANTS];
    }
}

/// Spares an allow list or a deny list its rounds: `[...].exists(x, x == property)` or `[...].all(x, x != property)`.
fn search_strings(node: &mut Node) {
    let (Op::Loop(shape), [Node { op: Op::Constant(Value::List(items)), .. }, body]) = (&mut node.op, &node.args[..])
    else {
        return;
    };
    let is_search = matches!((shape.kind, body.function()), (LoopKind::Exists, "_==_") | (LoopKind::All, "_!=_"));
    let item = shape.second.unwrap_or(shape.first);
    if !is_search || !body.args.iter().any(|arg| matches!(arg.op, Op::Local(slot) if slot == item)) {
        return;
    }
    let operand = body.args.iter().position(|arg| matches!(arg.op, Op::Property(..) | Op::Driver));
    let among = items.iter().map(|item| if let Value::Str(text) = item { Some(text.clone()) } else { None }).collect();
    shape.search = operand.zip(among).map(|(operand, among)| Search { operand, among });
}

/// What an optimised tree reads of a device.
pub(crate) fn reads(root: &Node) -> Reads {
    fn gather(node: &Node, keys: &mut BTreeSet<Key>, used: &mut BTreeSet<Slot>) -> bool {
        match (&node.op, &node.args[..]) {
            (Op::Device, _) => return true,
            (Op::Select(field, _), [Node { op: Op::Device, .. }]) if &**field == "allowMultipleAllocations" => {}
            (Op::Property(key, ..), _) => drop(keys.insert(Key::clone(key))),
            (Op::Local(slot), _) => drop(used.insert(*slot)),
            // A value that is never used is never evaluated.
            (Op::Bind(slot), [value, body]) => {
                return gather(body, keys, used) | (used.contains(slot) && gather(value, keys, used));
            }
            (_, args) => return args.iter().fold(false, |anything, arg| gather(arg, keys, used) | anything),
        }
        false
    }
    let mut keys = BTreeSet::new();
    let anything = gather(root, &mut keys, &mut BTreeSet::new());
    Reads { keys: keys.into_iter().collect(), anything }
}
