//! The expression of a derived attribute, which gives a value for constraints to compare.

use std::mem::discriminant;

use crate::check::shown;
use crate::eval::{Outcome, Run, fault};
use crate::explain::describe;
use crate::meter::Cause;
use crate::program::Program;
use crate::tree::Node;
use crate::value::Value;
use crate::{Attribute, Device, Diagnostic, Environment, Reads, RuntimeError};

const WANTED: &str = "a derived attribute must be a string, an int, a bool, a version, or a list of one of these";

/// An expression that the API server accepts in `derivedAttributes`.
#[derive(Debug)]
pub struct Derivation(Program);

/// One run of a [`Derivation`] on a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Derived {
    /// The attribute's value.
    pub result: Result<Attribute, RuntimeError>,
    /// The work done, in the units of [`crate::Evaluation::cost`].
    pub cost: u64,
}

impl Derivation {
    /// Checks an expression.
    pub fn new(source: &str, environment: Environment) -> Result<Self, Diagnostic> {
        Program::compile(source, environment, check_result).map(Self)
    }

    /// The expression as written.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// What the API server accepts but will go wrong.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The properties that the result can depend on.
    pub fn reads(&self) -> &Reads {
        &self.0.reads
    }

    /// The most that it can cost. The API server limits the sum over a claim's derived attributes.
    pub fn estimated_cost(&self) -> u64 {
        self.0.estimated_cost
    }

    /// The attribute's value on a device.
    pub fn evaluate(&self, device: &Device) -> Derived {
        let mut run = Run::new(device, self.0.slots);
        let result = self.run(&mut run).map_err(|_| RuntimeError);
        Derived { result, cost: run.meter.spent() + self.0.slots as u64 }
    }

    /// The error that it raises on a device, in words.
    pub fn error(&self, device: &Device) -> Option<Diagnostic> {
        let fault = self.run(&mut Run::new(device, self.0.slots)).err()?;
        Some(describe(&fault, &self.0.source, Some(device)))
    }

    fn run<'n>(&'n self, run: &mut Run<'n>) -> Outcome<'n, Attribute> {
        let value = run.eval(&self.0.root)?;
        attribute(&value).ok_or_else(|| fault(Cause::Invalid(WANTED), &self.0.root, &[value]))
    }
}

fn check_result(root: &Node) -> Result<(), Diagnostic> {
    let item = root.ty.params().first().filter(|_| root.ty.name() == "list").unwrap_or(&root.ty);
    if item.is_dynamic() || ["string", "int", "bool", "semver"].contains(&item.name()) {
        return Ok(());
    }
    Err(Diagnostic::new("type-mismatch", format!("{WANTED}, and this gives `{}`", shown(&root.ty))).at(&root.span))
}

fn attribute(value: &Value) -> Option<Attribute> {
    let Value::List(items) = value else { return scalar(value) };
    let is_uniform = items.iter().all(|item| discriminant(item) == discriminant(&items[0]));
    items.iter().map(scalar).collect::<Option<_>>().filter(|_| is_uniform).map(Attribute::List)
}

fn scalar(value: &Value) -> Option<Attribute> {
    Some(match value {
        Value::Int(value) => Attribute::Int(*value),
        Value::Bool(value) => Attribute::Bool(*value),
        Value::Str(value) => Attribute::String(value.clone()),
        Value::Semver(value) => Attribute::Version(value.clone()),
        _ => return None,
    })
}
