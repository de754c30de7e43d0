//! An expression in a policy's settings, over variables that the caller declares.

use std::rc::Rc;

use crate::check::{check, shown};
use crate::estimate::cost_assuming;
use crate::eval::{Outcome, Run, fault};
use crate::explain::describe;
use crate::meter::{Cause, Meter};
use crate::optimize::optimize;
use crate::syntax::Syntax;
use crate::tree::{Node, Op};
use crate::types::Type;
use crate::value::Value;
use crate::{Device, Diagnostic, Environment, Record, RuntimeError};

/// Rules have every function, whatever the cluster's release.
const ENVIRONMENT: Environment = Environment { minor: u32::MAX, consumable_capacity: false, list_attributes: false };
/// The most that a rule may cost as estimated, and the most work that one run of it may do.
const COST_LIMIT: u64 = 100_000;
/// The size that the estimate takes each name, map and list to have.
const ASSUMED_SIZE: u64 = 64;

/// The kind of value that a rule has to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    /// A bool.
    Condition,
    /// A bool or a number.
    Rank,
    /// A string, which may be optional.
    Name,
    /// A string or a list of them, which may be optional.
    Names,
}

/// What a rule gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Bool(bool),
    /// An int as it is. Any other number becomes one that sorts as it does.
    Number(i64),
    /// Without the empty ones.
    Names(Vec<Rc<str>>),
}

/// A checked and costed expression.
#[derive(Debug)]
pub struct Rule {
    source: String,
    root: Node,
    slots: usize,
    /// For each variable, whether the expression names it.
    reads: Vec<bool>,
    /// The evaluator runs on a device, which a rule cannot name.
    no_device: Device,
}

impl Rule {
    /// Checks an expression. The `variables` give the names and types; their values are not used.
    pub fn new(source: &str, variables: &[Record], gives: Gives) -> Result<Self, Diagnostic> {
        let (mut root, slots) = check(&Syntax::parse(source)?, ENVIRONMENT, variables)?;
        check_result(&root, gives)?;
        let cost = cost_assuming(&root, slots, ASSUMED_SIZE);
        if cost > COST_LIMIT {
            let cost = if cost > u32::MAX.into() { "has no bound".into() } else { format!("may be {cost}") };
            let message = format!("the rule is too complex: its cost {cost}, and the limit is {COST_LIMIT}");
            let help = format!("a loop over labels counts as {ASSUMED_SIZE} rounds: nest fewer loops");
            return Err(Diagnostic::new("too-complex", message).at(&root.span).help(help));
        }
        // A constant that fails, such as `quantity("80GB")`, would fail on every object.
        if let Some(failure) = optimize(&mut root, slots, source)?.into_iter().next() {
            return Err(failure);
        }
        let mut reads = vec![false; variables.len()];
        root.walk(&mut |node| {
            if let Op::Local(slot) = node.op
                && let Some(is_read) = reads.get_mut(slot)
            {
                *is_read = true;
            }
        });
        Ok(Self { source: source.into(), root, slots, reads, no_device: Device::default() })
    }

    /// The expression as written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it names the variable that was declared at this position.
    pub fn reads(&self, variable: usize) -> bool {
        self.reads.get(variable) == Some(&true)
    }

    /// Runs it on values in the order of the declaration. Reading a variable that is None is an error, which `&&` and
    /// `||` pass over where the other side decides. So an answer holds for every value of the variables left out.
    pub fn evaluate(&self, values: &[Option<&Record>]) -> Result<Answer, RuntimeError> {
        self.run(values).map_err(|_| RuntimeError)
    }

    /// The error that it raises on these values, in words.
    pub fn error(&self, values: &[Option<&Record>]) -> Option<Diagnostic> {
        Some(describe(&*self.run(values).err()?, &self.source, Some(&self.no_device)))
    }

    /// The constant texts that it compares a variable's field with, by `==`, `!=` or `in`.
    pub fn compared_with(&self, variable: usize, field: &str) -> Vec<&str> {
        let is_field = |node: &Node| match (&node.op, &node.args[..]) {
            (Op::Select(name, _), [Node { op: Op::Local(slot), .. }]) => (*slot, &**name) == (variable, field),
            _ => false,
        };
        let mut texts = Vec::new();
        self.root.walk(&mut |node| {
            if ["_==_", "_!=_", "@in"].contains(&node.function()) && node.args.iter().any(is_field) {
                for value in node.args.iter().filter_map(Node::value) {
                    let items = if let Value::List(items) = value { &items[..] } else { std::slice::from_ref(value) };
                    texts
                        .extend(items.iter().filter_map(|it| if let Value::Str(it) = it { Some(&**it) } else { None }));
                }
            }
        });
        texts
    }

    /// Whether the rule could give this name, judging by the constant text that its names start with.
    pub fn could_give(&self, name: &str) -> bool {
        could_start(&self.root, name)
    }

    fn run(&self, values: &[Option<&Record>]) -> Outcome<'_, Answer> {
        let mut run = Run::new(&self.no_device, self.slots);
        run.meter = Meter::allowing(COST_LIMIT);
        for slot in (0..self.reads.len()).filter(|&slot| self.reads[slot]) {
            let absent = || fault(Cause::Invalid("a variable has no value here"), &self.root, &[]);
            run.set(slot, values.get(slot).copied().flatten().map(|record| record.value.clone()).ok_or_else(absent));
        }
        let value = run.eval(&self.root)?;
        let is_expected = |answer: &Answer| match answer {
            Answer::Bool(_) => self.root.ty.name() == "bool",
            Answer::Number(_) => self.root.ty.name() == value.type_name(),
            Answer::Names(_) => ["string", "list", "optional"].contains(&self.root.ty.name()),
        };
        let unusable = || fault(Cause::Invalid("the result cannot be used"), &self.root, std::slice::from_ref(&value));
        answer(&value).filter(is_expected).ok_or_else(unusable)
    }
}

fn check_result(root: &Node, gives: Gives) -> Result<(), Diagnostic> {
    let content = root.ty.optional_content().unwrap_or(&root.ty);
    let is_names =
        |ty: &Type| ty.name() == "list" && ty.params().iter().all(|it| it.name() == "string" || it.is_dynamic());
    let (fits, wanted) = match gives {
        Gives::Condition => (root.ty.name() == "bool", "a bool"),
        Gives::Rank => (["bool", "int", "uint", "double"].contains(&root.ty.name()), "a bool or a number"),
        Gives::Name => (content.name() == "string", "a string"),
        Gives::Names => (content.name() == "string" || is_names(content), "a string or a list of strings"),
    };
    let help = match (gives, root.ty.name()) {
        _ if fits => return Ok(()),
        (Gives::Condition | Gives::Rank, "optional") => Some("give it a default with `.orValue(...)`"),
        (Gives::Condition, "string") => Some("compare it, as in `... == \"text\"`"),
        (Gives::Rank, "string") => Some("compare it with `==`, or read it as a number with `double(...)`"),
        (Gives::Name | Gives::Names, "int") => Some("turn it into text with `string(...)`"),
        _ => None,
    };
    let message = format!("this rule must give {wanted}, and it gives `{}`", shown(&root.ty));
    Err(Diagnostic::new("type-mismatch", message).at(&root.span).help(help.map(String::from)))
}

fn answer(value: &Value) -> Option<Answer> {
    let names = |items: &[Value]| {
        let names = items.iter().map(|item| if let Value::Str(name) = item { Some(name.clone()) } else { None });
        names.filter(|name| name.as_deref() != Some("")).collect::<Option<_>>().map(Answer::Names)
    };
    match value {
        Value::Bool(truth) => Some(Answer::Bool(*truth)),
        Value::Int(number) => Some(Answer::Number(*number)),
        Value::Uint(number) => Some(Answer::Number(i64::MIN.wrapping_add_unsigned(*number))),
        // The bits of a double that is not negative sort as it does.
        Value::Double(number) if !number.is_nan() => {
            Some(Answer::Number(number.abs().to_bits().cast_signed() * if *number < 0.0 { -1 } else { 1 }))
        }
        Value::Str(_) => names(std::slice::from_ref(value)),
        Value::List(items) => names(items),
        Value::Optional(content) => content.as_deref().map_or(names(&[]), answer),
        _ => None,
    }
}

fn could_start(node: &Node, name: &str) -> bool {
    let starts = |value: &Value| matches!(value, Value::Str(start) if !start.is_empty() && name.starts_with(&**start));
    match (node.value(), &node.op, &node.args[..]) {
        (Some(Value::List(items)), ..) => items.iter().any(starts),
        (Some(value), ..) => starts(value) || matches!(value, Value::Optional(Some(_))),
        (_, Op::Call(call), [left, right]) if call.name == "_+_" => match left.value() {
            _ if node.ty.name() == "list" => could_start(left, name) || could_start(right, name),
            Some(Value::Str(start)) => name.starts_with(&**start),
            _ => left.function() != "_+_" || could_start(left, name),
        },
        (_, Op::List(_), parts) | (_, Op::Conditional, [_, parts @ ..]) => parts.iter().any(|it| could_start(it, name)),
        (_, Op::Bind(_) | Op::OptionalMap { .. }, [_, body]) => could_start(body, name),
        _ => true,
    }
}
