//! A compiled selector, and the questions that it answers.

use std::ops::Range;

use crate::check::check;
use crate::estimate::check_cost;
use crate::eval::Run;
use crate::explain::{describe, find_miss};
use crate::flat::blame_flat_dialect;
use crate::optimize::{optimize, reads};
use crate::syntax::Syntax;
use crate::tree::Node;
use crate::{Device, Diagnostic, Key};

const MOST_WARNINGS: usize = 16;

/// An expression that the API server accepts.
#[derive(Debug)]
pub struct Selector {
    source: String,
    root: Node,
    slots: usize,
    warnings: Vec<Diagnostic>,
    reads: Reads,
}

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
    pub fn compile(source: &str) -> Result<Self, Diagnostic> {
        let syntax = Syntax::parse(source)?;
        let (mut root, slots) = check(&syntax).map_err(|problem| blame_flat_dialect(&syntax, problem))?;
        check_cost(&root, slots, source)?;
        let mut warnings = optimize(&mut root, slots, source)?;
        warnings.truncate(MOST_WARNINGS);
        let warnings = warnings.into_iter().map(|warning| blame_flat_dialect(&syntax, warning)).collect();
        Ok(Self { source: source.to_owned(), reads: reads(&root), root, slots, warnings })
    }

    /// The expression as written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What the API server accepts but will go wrong, such as `quantity("80GB")`.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The properties that the result can depend on.
    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// The scheduler's verdict on a device.
    pub fn matches(&self, device: &Device) -> Result<bool, RuntimeError> {
        self.evaluate(device).result
    }

    /// The verdict and its cost, for callers that keep a budget.
    pub fn evaluate(&self, device: &Device) -> Evaluation {
        let mut run = Run::new(device, self.slots);
        let result = run.condition(&self.root).map_err(|_| RuntimeError);
        Evaluation { result, cost: run.meter.spent() + self.slots as u64 }
    }

    /// The verdict in words. This is much slower than [`Self::matches`].
    pub fn explain(&self, device: &Device) -> Explanation {
        match Run::new(device, self.slots).condition(&self.root) {
            Ok(true) => Explanation::Match,
            Ok(false) => Explanation::Miss(find_miss(&self.root, self.slots, &self.source, device)),
            Err(fault) => Explanation::Error(describe(&fault, &self.source, Some(device))),
        }
    }
}
