//! The API server's estimate of the most that an expression can cost, which refuses it as too complex.

mod culprit;

use std::cell::Cell;
use std::rc::Rc;

use self::culprit::Culprit;
use crate::Kind;
use crate::cost::{Cost, Operand, Size};
use crate::diagnostic::Diagnostic;
use crate::meter::COST_LIMIT;
use crate::tree::{Access, Call, Loop, LoopKind, Node, Op, Slot};
use crate::types::Type;
use crate::value::Value;

pub(crate) const LIST_COST: u64 = 10;
pub(crate) const MAP_COST: u64 = 30;

/// Gives the estimate, if it is within the limit.
pub(crate) fn check_cost(root: &Node, slots: usize, source: &str) -> Result<u64, Diagnostic> {
    let estimate = Estimator { locals: vec![Facts::default(); slots], assumed: None }.estimate(root);
    estimate.culprit.map_or(Ok(estimate.cost), |culprit| Err(culprit.report(source)))
}

/// The estimate for an expression that no API server judges, taking any size that is not known to be `assumed`.
pub(crate) fn cost_assuming(root: &Node, slots: usize, assumed: u64) -> u64 {
    Estimator { locals: vec![Facts::default(); slots], assumed: Some(assumed) }.estimate(root).cost
}

/// Where in `device` a value comes from, which bounds its size.
#[derive(Clone, Default)]
enum Place {
    /// Not reached from a variable. Kubernetes takes its field `device` for the variable.
    #[default]
    Unnamed,
    Elsewhere,
    Device,
    Domains(Kind),
    /// All places below one domain share a cell for their size, and the last one reached sets it. Kubernetes does the
    /// same by accident, so in `m.all(name, value, ...)` the name has the size of the value.
    Domain(Kind, Rc<Cell<Option<u64>>>),
    Leaf(Rc<Cell<Option<u64>>>),
}

enum Step<'n> {
    Field(&'n str),
    Keys,
    Values,
}

impl Place {
    const ENTRIES: u64 = 32;
    const NAME: u64 = 32;
    const DOMAIN: u64 = 63;
    const ATTRIBUTE: u64 = 64;

    fn then(&self, step: Step) -> Self {
        let leaf = |size| Self::Leaf(Rc::new(Cell::new(Some(size))));
        match (self, step) {
            (Self::Device, Step::Field("driver")) | (Self::Domains(_), Step::Keys) => leaf(Self::DOMAIN),
            (Self::Unnamed, Step::Field("device")) => Self::Device,
            (Self::Device, Step::Field("attributes")) => Self::Domains(Kind::Attribute),
            (Self::Device, Step::Field("capacity")) => Self::Domains(Kind::Capacity),
            (Self::Domains(kind), Step::Values) => Self::Domain(*kind, Rc::default()),
            (Self::Domain(kind, cell), step) => {
                cell.set(match (kind, step) {
                    (_, Step::Keys) => Some(Self::NAME),
                    (Kind::Attribute, _) => Some(Self::ATTRIBUTE),
                    (Kind::Capacity, Step::Values) => Some(0),
                    (Kind::Capacity, Step::Field(_)) => None,
                });
                Self::Leaf(cell.clone())
            }
            _ => Self::Elsewhere,
        }
    }

    fn size(&self) -> Option<Size> {
        match self {
            Self::Unnamed | Self::Elsewhere => None,
            Self::Device => Some(Size::up_to(0)),
            Self::Domains(_) | Self::Domain(..) => Some(Size::up_to(Self::ENTRIES)),
            Self::Leaf(cell) => cell.get().map(Size::up_to),
        }
    }
}

/// The sizes of a container's keys and values.
#[derive(Clone, Copy)]
struct Members {
    is_list: bool,
    key: Size,
    value: Size,
}

impl Members {
    fn of_list(value: Size) -> Self {
        Self { is_list: true, key: Size::exactly(1), value }
    }

    fn union(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let (first, second) = (first?, second?);
        Some(Self { key: first.key.union(second.key), value: first.value.union(second.value), ..first })
    }
}

#[derive(Clone, Default)]
struct Facts {
    size: Option<Size>,
    members: Option<Members>,
    place: Place,
}

impl Facts {
    fn sized(size: Option<Size>, members: Option<Members>) -> Self {
        Self { size, members, place: Place::Unnamed }
    }

    fn bound(&self) -> Size {
        self.size.unwrap_or(Size::UNKNOWN)
    }
}

struct Estimate<'n> {
    cost: u64,
    facts: Facts,
    /// Present exactly when the cost is over the limit.
    culprit: Option<Culprit<'n>>,
}

struct Estimator {
    locals: Vec<Facts>,
    assumed: Option<u64>,
}

impl Estimator {
    fn estimate<'n>(&mut self, node: &'n Node) -> Estimate<'n> {
        let parts = self.parts(node);
        let (mut cost, mut facts) = self.combine(node, &parts);
        facts.size = facts.size.or_else(|| implied_size(&facts.place, &node.ty));
        if let Some(assumed) = self.assumed {
            facts.size = facts.size.filter(|size| size.max <= u32::MAX.into()).or(Some(Size::up_to(assumed)));
            // Kubernetes bounds no pass over a list of strings.
            if let (Op::Call(call), [list, ..]) = (&node.op, &parts[..])
                && call.overloads.iter().any(|it| matches!(it.cost, Cost::Traverse | Cost::Includes | Cost::Join))
            {
                let pass = list.facts.bound().max.saturating_mul(assumed);
                cost = cost.min(parts.iter().fold(pass, |sum, part| sum.saturating_add(part.cost)));
            }
        }
        let culprit = (cost > COST_LIMIT).then(|| {
            parts.iter().find_map(|part| part.culprit).unwrap_or_else(|| {
                let mut operands =
                    node.args.iter().zip(&parts).take(if matches!(node.op, Op::Loop(_)) { 1 } else { 4 });
                let unsized_operand = operands.find(|(_, part)| part.facts.bound().max > u32::MAX.into());
                Culprit { node, cost, unsized_operand: unsized_operand.map(|(arg, _)| arg) }
            })
        });
        Estimate { cost, facts, culprit }
    }

    /// Estimates the node's operands, declaring its variables on the way.
    fn parts<'n>(&mut self, node: &'n Node) -> Vec<Estimate<'n>> {
        let Some((first, rest)) = node.args.split_first() else { return Vec::new() };
        let receiver_comes_last = matches!(&node.op, Op::Call(call) if call.is_method);
        let head = (!receiver_comes_last).then(|| self.estimate(first));
        match (&node.op, &head) {
            (Op::Bind(slot), Some(value)) => self.locals[*slot] = value.facts.clone(),
            (Op::Loop(shape), Some(range)) => self.declare(shape, &range.facts, &first.ty),
            _ => {}
        }
        let mut parts: Vec<_> = rest.iter().map(|arg| self.estimate(arg)).collect();
        parts.insert(0, head.unwrap_or_else(|| self.estimate(first)));
        parts
    }

    fn declare(&mut self, shape: &Loop, range: &Facts, ty: &Type) {
        let variable = |step, size| Facts { size, members: None, place: range.place.then(step) };
        let key = || variable(Step::Keys, range.members.map(|members| members.key));
        let value = || variable(Step::Values, range.members.map(|members| members.value));
        let is_list = range.members.map_or(ty.name() == "list", |members| members.is_list);
        self.locals[shape.first] = if is_list && shape.second.is_none() { value() } else { key() };
        if let Some(second) = shape.second {
            self.locals[second] = value();
        }
    }

    fn combine(&self, node: &Node, parts: &[Estimate]) -> (u64, Facts) {
        let total = |own: u64| parts.iter().fold(own, |sum, part| sum.saturating_add(part.cost));
        let at = |place: Place| Facts { place, ..Facts::default() };
        match (&node.op, parts) {
            (Op::Constant(Value::Type(_)), _) => (1, Facts::default()),
            (Op::Constant(value), _) => (0, Facts::sized(Some(Size::exactly(value.size())), None)),
            (Op::Device, _) => (1, at(Place::Device)),
            (Op::Local(slot), _) => (1, self.local(*slot, &node.ty)),
            (Op::Select(_, Access::Test) | Op::Logic { .. }, _) => (total(0), Facts::default()),
            (Op::Select(field, Access::Plain), [operand]) => {
                let is_counted = node.args.iter().any(|arg| ["map", "device"].contains(&arg.ty.name()));
                (total(is_counted.into()), at(operand.facts.place.then(Step::Field(field))))
            }
            (Op::Index(Access::Plain), [operand, _]) if node.args[0].ty.optional_content().is_none() => {
                let size = operand.facts.members.map(|members| members.value);
                (total(1), Facts { size, ..at(operand.facts.place.then(Step::Values)) })
            }
            (Op::Call(call), _) => {
                let (cost, facts) = call_estimate(call, node, parts);
                (total(cost), facts)
            }
            (Op::Conditional, [condition, yes, no]) => {
                let size = yes.facts.bound().union(no.facts.bound());
                let members = Members::union(yes.facts.members, no.facts.members);
                (condition.cost.saturating_add(yes.cost.max(no.cost)), Facts::sized(Some(size), members))
            }
            (Op::List(marks), _) => {
                let members = Members::of_list(common_size(parts.iter()));
                (total(LIST_COST), Facts::sized(Some(Size::exactly(marks.len() as u64)), Some(members)))
            }
            (Op::Map(marks), _) => {
                let [key, value] = [0, 1].map(|first| common_size(parts.iter().skip(first).step_by(2)));
                let members = Members { is_list: false, key, value };
                (total(MAP_COST), Facts::sized(Some(Size::exactly(marks.len() as u64)), Some(members)))
            }
            // A body that is only the variable is sized after the variable has gone out of scope.
            (Op::Bind(slot), [_, body]) if matches!(node.args[1].op, Op::Local(own) if own == *slot) => {
                (total(LIST_COST), Facts::sized(body.facts.place.size(), None))
            }
            (Op::Bind(_), [_, body]) => (total(LIST_COST), Facts::sized(body.facts.size, body.facts.members)),
            (Op::OptionalMap { wrap, .. }, [target, _]) => {
                (total(LIST_COST + 2 + u64::from(*wrap)).saturating_add(target.cost), Facts::default())
            }
            (Op::Loop(shape), [range, steps @ ..]) => loop_estimate(shape.kind, range, steps),
            _ => (total(1), Facts::default()),
        }
    }

    fn local(&self, slot: Slot, ty: &Type) -> Facts {
        let facts = &self.locals[slot];
        Facts { size: implied_size(&facts.place, ty).or(facts.size), ..facts.clone() }
    }
}

fn implied_size(place: &Place, ty: &Type) -> Option<Size> {
    let content = std::iter::successors(Some(ty), |ty| ty.optional_content()).last()?;
    let is_scalar = ["bool", "int", "uint", "double", "duration", "timestamp"].contains(&content.name());
    place.size().or(is_scalar.then(|| Size::exactly(1)))
}

fn common_size<'e, 'n: 'e>(parts: impl Iterator<Item = &'e Estimate<'n>>) -> Size {
    parts.map(|part| part.facts.bound()).reduce(Size::union).unwrap_or(Size::up_to(0))
}

/// The dearest of the call's overloads, and a size that covers all their results.
fn call_estimate(call: &Call, node: &Node, parts: &[Estimate]) -> (u64, Facts) {
    if let ("dyn", [arg]) = (call.name, parts) {
        return (1, Facts::sized(arg.facts.size, arg.facts.members));
    }
    let operands = node.args.iter().zip(parts);
    let operands: Vec<_> =
        operands.map(|(arg, part)| Operand { size: part.facts.size, ty: &arg.ty, literal: arg.value() }).collect();
    let (mut dearest, mut facts) = (0, Facts::default());
    for overload in &call.overloads {
        let (cost, size) = overload.cost.estimate(&operands);
        dearest = dearest.max(cost);
        facts.size = facts.size.into_iter().chain(size).reduce(Size::union);
        if let (Cost::Append, [left, right]) = (overload.cost, parts) {
            facts.members = Members::union(left.facts.members, right.facts.members);
        }
    }
    (dearest, facts)
}

impl LoopKind {
    /// What Kubernetes spends on the loop's hidden accumulator: once, and on each round.
    pub(crate) fn overhead(self) -> (u64, u64) {
        match self {
            Self::All => (1, 3),
            Self::Exists => (1, 4),
            Self::ExistsOne => (2, 2),
            Self::List => (LIST_COST + 1, LIST_COST + 2),
            Self::Map => (MAP_COST + 1, 3),
            Self::Entries => (MAP_COST + 1, 2),
        }
    }
}

fn loop_estimate(kind: LoopKind, range: &Estimate, steps: &[Estimate]) -> (u64, Facts) {
    let (once, each) = kind.overhead();
    let round = steps.iter().fold(each, |sum, step| sum.saturating_add(step.cost));
    let rounds = range.facts.bound();
    let facts = match (kind, steps.last()) {
        (LoopKind::List, Some(body)) => {
            Facts::sized(Some(rounds), Some(Members::of_list(Size::up_to(body.facts.bound().max))))
        }
        (LoopKind::Map | LoopKind::Entries, _) => Facts::sized(Some(rounds), None),
        _ => Facts::default(),
    };
    (rounds.max.saturating_mul(round).saturating_add(range.cost).saturating_add(once), facts)
}
