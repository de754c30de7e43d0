//! Says why a selector is false: which clause, the value seen, and how near it came.

use std::cmp::Ordering;

use super::error::{type_advice, typed, version_comparison};
use super::{lacks, suggest_key};
use crate::diagnostic::{excerpt, on_one_line};
use crate::eval::Run;
use crate::library::symbol;
use crate::meter::Meter;
use crate::syntax::quote;
use crate::tree::{Access, Loop, LoopKind, Node, Op};
use crate::value::Value;
use crate::{Device, Miss};

/// How many alternatives or values one reason mentions.
const MOST_PARTS: usize = 3;

pub(crate) fn find_miss(root: &Node, slots: usize, source: &str, device: &Device) -> Miss {
    let mut judge = Judge { run: Run::new(device, slots), source, device, closeness: 0 };
    let mut clauses = Vec::new();
    judge.split(root, &mut clauses);
    let results: Vec<_> = clauses.iter().map(|clause| judge.truth(clause)).collect();
    let failed = clauses.iter().zip(&results).find(|(_, truth)| **truth == Some(false)).map_or(root, |(node, _)| node);
    judge.run.meter = Meter::default();
    let Reason { text, help } = judge.reason(failed, true);
    let passed = results.iter().filter(|truth| **truth == Some(true)).count();
    let clause = on_one_line(source.get(failed.span.clone()).unwrap_or(source));
    Miss { clause, span: failed.span.clone(), passed, closeness: judge.closeness, reason: text, help }
}

struct Reason {
    text: String,
    help: Option<String>,
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self { text, help: None }
    }
}

/// A comparison, as the outcomes that satisfy it: the subject being less than, equal to or greater than the bound.
struct Comparison<'n> {
    subject: &'n Node,
    bound: &'n Node,
    accepts: [bool; 3],
}

impl<'n> Comparison<'n> {
    fn of(node: &'n Node) -> Option<Self> {
        let [mut subject, mut bound] = node.args.as_array::<2>()?.each_ref();
        let mut accepts = match symbol(node.function()) {
            "<" | "isLessThan" => [true, false, false],
            "<=" => [true, true, false],
            "==" => [false, true, false],
            "!=" => [true, false, true],
            ">=" => [false, true, true],
            ">" | "isGreaterThan" => [false, false, true],
            _ => return None,
        };
        loop {
            if subject.value().is_some() && bound.value().is_none() {
                (subject, bound) = (bound, subject);
                accepts.reverse();
            }
            let ("compareTo", [left, right], Some(Value::Int(n))) =
                (subject.function(), &subject.args[..], bound.value())
            else {
                return Some(Self { subject, bound, accepts });
            };
            accepts = [-1, 0, 1].map(|result: i64| accepts[(result.cmp(n) as i8 + 1) as usize]);
            (subject, bound) = (left, right);
        }
    }
}

struct Judge<'n> {
    run: Run<'n>,
    source: &'n str,
    device: &'n Device,
    /// The best so far among the comparisons that were put into words.
    closeness: u32,
}

impl<'n> Judge<'n> {
    /// Gathers the clauses that must all hold, looking through `cel.bind`.
    fn split(&mut self, node: &'n Node, clauses: &mut Vec<&'n Node>) {
        match (&node.op, &node.args[..]) {
            (Op::Logic { decisive: false }, terms) => terms.iter().for_each(|term| self.split(term, clauses)),
            (Op::Bind(slot), [value, body]) => {
                self.run.bind(*slot, value);
                self.split(body, clauses);
            }
            _ => clauses.push(node),
        }
    }

    fn truth(&mut self, node: &'n Node) -> Option<bool> {
        self.run.condition(node).ok()
    }

    /// Why a node is not what is `wanted`.
    fn reason(&mut self, node: &'n Node, wanted: bool) -> Reason {
        self.specific_reason(node, wanted).unwrap_or_else(|| self.general_reason(node, wanted).into())
    }

    fn specific_reason(&mut self, node: &'n Node, wanted: bool) -> Option<Reason> {
        match (&node.op, node.function(), &node.args[..]) {
            (_, "!_", [inner]) => Some(self.reason(inner, !wanted)),
            (Op::Logic { decisive }, _, terms) if *decisive == wanted => Some(self.alternatives(terms, wanted)),
            (Op::Logic { .. }, _, terms) => {
                let term = terms.iter().find(|term| self.truth(term) == Some(!wanted))?;
                Some(self.reason(term, wanted))
            }
            (Op::Bind(slot), _, [value, body]) => {
                self.run.bind(*slot, value);
                Some(self.reason(body, wanted))
            }
            (Op::Conditional, _, [condition, yes, no]) => {
                let branch = if self.truth(condition)? { yes } else { no };
                branch.value().is_none().then(|| self.reason(branch, wanted))
            }
            (Op::Property(_, Access::Plain, _), ..) => Some(format!("{} is {}", self.name(node), !wanted).into()),
            (Op::Property(key, ..), ..) => self
                .absence(node)
                .or_else(|| Some(format!("the device has the {} `{}`", key.kind, excerpt(&key.to_string())).into())),
            (Op::Loop(Loop { search: Some(search), kind, .. }), _, [list, body]) => {
                self.predicate("@in", &body.args[search.operand], list, wanted == (*kind == LoopKind::Exists))
            }
            (_, "hasValue", [inner]) | (Op::Fallback { .. }, _, [inner, _]) => self.absence(inner),
            (
                _,
                function @ ("@in" | "includes" | "startsWith" | "endsWith" | "contains" | "matches"),
                [subject, other],
            ) => self.predicate(function, subject, other, wanted),
            _ => {
                let mut comparison = Comparison::of(node)?;
                comparison.accepts = comparison.accepts.map(|accepted| accepted == wanted);
                self.absence(comparison.subject).or_else(|| self.shortfall(&comparison))
            }
        }
    }

    fn alternatives(&mut self, terms: &'n [Node], wanted: bool) -> Reason {
        let reasons: Vec<_> = terms.iter().take(MOST_PARTS).map(|term| self.reason(term, wanted)).collect();
        let mut texts: Vec<_> = reasons.iter().map(|reason| reason.text.clone()).collect();
        texts.dedup();
        if terms.len() > MOST_PARTS {
            texts.push("the other alternatives fail too".to_owned());
        }
        Reason { text: texts.join(", and "), help: reasons.into_iter().find_map(|reason| reason.help) }
    }

    /// The reason, if the node reads a property that the device lacks.
    fn absence(&self, node: &Node) -> Option<Reason> {
        match (&node.op, node.args.first()) {
            (Op::Property(key, ..), _) if self.device.get(key).is_none() => {
                Some(Reason { text: lacks(key), help: suggest_key(key, self.device) })
            }
            (Op::Fallback { .. }, Some(optional)) => self.absence(optional),
            _ => None,
        }
    }

    fn predicate(&mut self, function: &str, subject: &'n Node, other: &'n Node, wanted: bool) -> Option<Reason> {
        if let Some(absence) = self.absence(subject) {
            return Some(absence);
        }
        let (seen, expected) = (self.run.eval(subject).ok()?, self.run.eval(other).ok()?);
        let verb = match (function, &expected) {
            ("@in", Value::List(_)) if subject.value().is_some() => {
                let verb = if wanted { "lacks" } else { "holds" };
                return Some(format!("{} is {expected}, which {verb} {seen}", self.name(other)).into());
            }
            ("@in", Value::List(_)) => ["is one of", "is not one of"],
            ("includes", _) => ["includes", "does not include"],
            ("startsWith", _) => ["starts with", "does not start with"],
            ("endsWith", _) => ["ends with", "does not end with"],
            ("contains", _) => ["contains", "does not contain"],
            ("matches", _) => ["matches", "does not match"],
            _ => return None,
        };
        Some(format!("{} is {seen}, which {} {expected}", self.name(subject), verb[usize::from(wanted)]).into())
    }

    fn shortfall(&mut self, comparison: &Comparison<'n>) -> Option<Reason> {
        let (seen, bound) = (self.run.eval(comparison.subject).ok()?, self.run.eval(comparison.bound).ok()?);
        let name = self.name(comparison.subject);
        self.closeness = self.closeness.max(closeness(&seen, &bound));
        let order = match (&seen, &bound) {
            (Value::Amount(seen, _), Value::Amount(bound, _)) => Some(seen.cmp(bound)),
            (Value::Semver(seen), Value::Semver(bound)) => Some(seen.precedence(bound)),
            _ => seen.compare(&bound).ok(),
        };
        let rest = match (comparison.accepts, order, gap(&seen, &bound)) {
            _ if matches!(seen, Value::Map(_) | Value::Url(_)) => return None,
            ([true, false, true], ..) => "which the selector rules out".to_owned(),
            ([false, true, false], None, _) if seen.type_name() != bound.type_name() => {
                let text = format!("{name} is {}, not {}", typed(&seen), typed(&bound));
                let values = [seen, bound];
                let rewritten = version_comparison(self.source, "==", &[comparison.subject, comparison.bound], &values);
                return Some(Reason { text, help: rewritten.or_else(|| type_advice(&values)) });
            }
            ([false, true, false], _, None) => format!("not {bound}"),
            ([false, true, false], ..) if matches!(seen, Value::Int(_)) => format!("not {bound}"),
            ([false, false, false], ..) | (_, None, _) => return None,
            (_, Some(Ordering::Less), Some(gap)) => format!("{gap} short of {bound}"),
            (_, Some(Ordering::Greater), Some(gap)) => format!("{gap} over {bound}"),
            ([_, false, true], ..) => format!("which is not greater than {bound}"),
            ([true, false, _], ..) => format!("which is not less than {bound}"),
            ([false, ..], ..) => format!("which is less than {bound}"),
            _ => format!("which is greater than {bound}"),
        };
        Some(Reason { text: format!("{name} is {seen}, {rest}"), help: self.remedy(comparison, order, &seen, &bound) })
    }

    fn remedy(&self, comparison: &Comparison, order: Option<Ordering>, seen: &Value, bound: &Value) -> Option<String> {
        let [subject, limit] = [comparison.subject, comparison.bound].map(|node| quote(self.source, &node.span));
        match (comparison.accepts, order?, seen, bound) {
            ([less, false, greater], Ordering::Equal, ..) if less != greater => {
                let operator = if greater { ">=" } else { "<=" };
                Some(match seen {
                    Value::Amount(..) | Value::Semver(_) => {
                        format!("to accept {seen} too, write `{subject}.compareTo({limit}) {operator} 0`")
                    }
                    _ => format!("to accept {seen} too, write `{subject} {operator} {limit}`"),
                })
            }
            ([false, _, true], _, Value::Amount(seen, _), Value::Amount(bound, _)) => {
                let decimal = bound.decimal_namesake().filter(|decimal| **seen > *decimal)?;
                Some(format!("`{decimal}` would match: `{bound}` counts in powers of 1024, and `{decimal}` of 1000"))
            }
            ([false, true, false], _, Value::Str(seen), Value::Str(bound)) if seen.eq_ignore_ascii_case(bound) => {
                Some(format!("case matters: write `\"{}\"`", excerpt(seen)))
            }
            ([false, true, false], _, Value::Str(seen), Value::Str(bound)) if takes_method(comparison.subject) => {
                let start = seen.to_ascii_lowercase().find(&bound.to_ascii_lowercase())?;
                let part = seen.get(start..start + bound.len()).filter(|part| !part.is_empty())?;
                Some(format!("to match a part of it, write `{subject}.contains({})`", excerpt(&format!("{part:?}"))))
            }
            _ => None,
        }
    }

    /// The clause itself, with the values that it names.
    fn general_reason(&self, node: &Node, wanted: bool) -> String {
        let mut values = Vec::new();
        node.walk(&mut |inner| {
            let value = match &inner.op {
                Op::Driver => Value::Str(self.device.driver.clone()),
                Op::Property(key, ..) => self.device.get(key).map_or(Value::Optional(None), |p| (&p.content).into()),
                _ => return,
            };
            let text = format!("{} is {value}", self.name(inner));
            if values.len() < MOST_PARTS && !values.contains(&text) {
                values.push(text);
            }
        });
        let context = if values.is_empty() { String::new() } else { format!(" where {}", values.join(" and ")) };
        format!("`{}` is {}{context}", quote(self.source, &node.span), !wanted)
    }

    /// The node's text, with only the name of the property that it starts with: `uuid.size()`.
    fn abridged(&self, node: &Node) -> String {
        match std::iter::successors(Some(node), |node| node.args.first()).last() {
            Some(first @ Node { op: Op::Property(..), span, .. }) if span.start == node.span.start => {
                excerpt(&(self.name(first) + self.source.get(span.end..node.span.end).unwrap_or_default()))
            }
            _ => quote(self.source, &node.span),
        }
    }

    fn name(&self, node: &Node) -> String {
        match (&node.op, node.args.first()) {
            (Op::Driver, _) => "driver".to_owned(),
            (Op::Property(key, ..), _) => excerpt(&key.name),
            (Op::Fallback { .. }, Some(optional @ Node { op: Op::Property(..), .. })) => self.name(optional),
            _ => format!("`{}`", self.abridged(node)),
        }
    }
}

/// Whether a method can follow the node's text without brackets.
fn takes_method(node: &Node) -> bool {
    match &node.op {
        Op::Call(call) => call.is_method,
        op => matches!(op, Op::Property(..) | Op::Driver | Op::Fallback { .. }),
    }
}

fn closeness(seen: &Value, bound: &Value) -> u32 {
    let (Value::Amount(seen, _), Value::Amount(bound, _)) = (seen, bound) else { return 0 };
    let (seen, bound) = (seen.as_float(), bound.as_float());
    (seen.min(bound) / seen.max(bound) * 1e6) as u32
}

/// The distance between two amounts.
fn gap(seen: &Value, bound: &Value) -> Option<String> {
    match (seen, bound) {
        (Value::Int(seen), Value::Int(bound)) => Some(seen.abs_diff(*bound).to_string()),
        (Value::Amount(seen, _), Value::Amount(bound, _)) => {
            Some(excerpt(&seen.max(bound).checked_sub(seen.min(bound))?.readable_like(bound)))
        }
        _ => None,
    }
}
