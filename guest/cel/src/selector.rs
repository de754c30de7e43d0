//! A compiled selector, and the questions that it answers.

use std::ops::Range;

use crate::check::{attribute_type, shown};
use crate::eval::Run;
use crate::explain::{describe, find_miss};
use crate::program::Program;
use crate::tree::{Loop, Node, Op};
use crate::types::Type;
use crate::value::Value;
use crate::{Device, Diagnostic, Environment, Key};

/// From this many items, a loop over constants is worth a hint.
const LONG_LIST: usize = 16;

/// An expression that the API server accepts.
#[derive(Debug)]
pub struct Selector(Program);

/// The selector raised an error on the device. [`Selector::explain`] says which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the selector raised an error")]
pub struct RuntimeError;

/// One run of a selector on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluation {
    /// Whether the device matches.
    pub result: Result<bool, RuntimeError>,
    /// The work done, in units of Kubernetes' runtime cost: about 20 for an ordinary selector, and from 1 to 5 million.
    pub cost: u64,
}

/// What a selector's result can depend on, besides the driver and `allowMultipleAllocations`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    /// The properties that it names, sorted and distinct.
    pub keys: Vec<Key>,
    /// Whether it can also read others, for example by looping over a domain.
    pub anything: bool,
}

/// Why a device matches or not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Explanation {
    /// The device matches.
    Match,
    /// The selector is false.
    Miss(Miss),
    /// The selector raised an error.
    Error(Diagnostic),
}

/// The first of a selector's `&&` clauses that is false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    /// The clause as written, on one line.
    pub clause: String,
    /// Its bytes in the expression.
    pub span: Range<usize>,
    /// How many of the selector's clauses are true. The device with the most is the nearest.
    pub passed: usize,
    /// Of two amounts that the clause compares, the smaller in millionths of the larger. Otherwise 0.
    pub closeness: u32,
    /// The value seen and how far off it is: "memory is 143771Mi, 613Mi short of 141Gi".
    pub reason: String,
    /// A change to the selector that would match.
    pub help: Option<String>,
}

impl Selector {
    /// Checks an expression. It fails exactly when the API server would refuse it.
    pub fn new(source: &str, environment: Environment) -> Result<Self, Diagnostic> {
        Program::compile(source, environment, |root| check_result(root, environment)).map(Self)
    }

    /// Checks an expression for Kubernetes 1.34 with DRAConsumableCapacity.
    pub fn compile(source: &str) -> Result<Self, Diagnostic> {
        Self::new(source, Environment { minor: 34, consumable_capacity: true, list_attributes: false })
    }

    /// The expression as written.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// What the API server accepts but will go wrong, such as `quantity("80GB")`.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The properties that the result can depend on.
    pub fn reads(&self) -> &Reads {
        &self.0.reads
    }

    /// Advice for a selector that is too slow on a large fleet, if it loops over a long list of constants.
    pub fn cheaper_form(&self) -> Option<Diagnostic> {
        let mut advice = None;
        self.0.root.walk(&mut |node| {
            if let Op::Loop(Loop { search: None, .. }) = node.op
                && let Some(Value::List(items)) = node.args.first().and_then(Node::value)
                && items.len() >= LONG_LIST
            {
                let message = format!("this loop runs {} times on each device", items.len());
                let help = "to look for a value in a list, write `value in [...]`".to_owned();
                advice.get_or_insert(Diagnostic::new("long-loop", message).at(&node.span).help(help));
            }
        });
        advice
    }

    /// The scheduler's verdict on a device.
    pub fn matches(&self, device: &Device) -> Result<bool, RuntimeError> {
        self.evaluate(device).result
    }

    /// The verdict and its cost, for callers that keep a budget.
    pub fn evaluate(&self, device: &Device) -> Evaluation {
        let mut run = Run::new(device, self.0.slots);
        let result = run.condition(&self.0.root).map_err(|_| RuntimeError);
        Evaluation { result, cost: run.meter.spent() + self.0.slots as u64 }
    }

    /// The verdict in words. This is much slower than [`Self::matches`].
    pub fn explain(&self, device: &Device) -> Explanation {
        match Run::new(device, self.0.slots).condition(&self.0.root) {
            Ok(true) => Explanation::Match,
            Ok(false) => Explanation::Miss(find_miss(&self.0.root, self.0.slots, &self.0.source, device)),
            Err(fault) => Explanation::Error(describe(&fault, &self.0.source, Some(device))),
        }
    }
}

fn check_result(root: &Node, environment: Environment) -> Result<(), Diagnostic> {
    if matches!(root.ty, Type::Plain("bool")) || root.ty.name() == attribute_type(environment).name() {
        return Ok(());
    }
    let message = format!("a selector must give a bool, and this gives `{}`", shown(&root.ty));
    let help = (root.function() == "compareTo").then(|| "compare the result with zero: `... >= 0`".to_owned());
    Err(Diagnostic::new("not-a-condition", message).at(&root.span).help(help))
}
