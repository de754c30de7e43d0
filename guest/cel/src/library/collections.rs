//! Functions on lists, sets and optionals.

use std::cmp::Ordering;

use super::Overload;
use super::operators::add;
use super::time::Timestamp;
use crate::cost::Cost::{Pairs, Traverse};
use crate::cost::UNIT;
use crate::meter::Cause::{self, Invalid};
use crate::meter::Meter;
use crate::value::Value::{self, Bool, Bytes, Double, Duration, Int, List, Map, Null, Optional, Str, Time, Uint};

const SIZED: &str = "(bytes) -> int | bytes.() -> int | (list<A>) -> int | list<A>.() -> int | (map<A, B>) -> int | \
                     map<A, B>.() -> int | (string) -> int | string.() -> int";
const SORTABLE: &str = "list<int>.() -> bool | list<uint>.() -> bool | list<double>.() -> bool | \
                        list<bool>.() -> bool | list<duration>.() -> bool | list<timestamp>.() -> bool | \
                        list<string>.() -> bool | list<bytes>.() -> bool";
const EXTREMES: &str = "list<int>.() -> int | list<uint>.() -> uint | list<double>.() -> double | \
                        list<bool>.() -> bool | list<duration>.() -> duration | list<timestamp>.() -> timestamp | \
                        list<string>.() -> string | list<bytes>.() -> bytes";
const SETS: &str = "(list<A>, list<A>) -> bool";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("size", SIZED, UNIT, [value @ (Str(_) | Bytes(_) | List(_) | Map(_))] => Int(value.size() as i64)),
    overload!("isSorted", SORTABLE, Traverse, meter, [List(items)] => Bool(is_sorted(items, meter)?)),
    overload!("min", EXTREMES, Traverse, meter, [List(items)] => extreme(items, Ordering::Less, meter)?),
    overload!("max", EXTREMES, Traverse, meter, [List(items)] => extreme(items, Ordering::Greater, meter)?),
    overload!("sum", "list<int>.() -> int", Traverse, meter, [List(items)] => sum(Int(0), items, meter)?),
    overload!("sum", "list<uint>.() -> uint", Traverse, meter, [List(items)] => sum(Uint(0), items, meter)?),
    overload!("sum", "list<double>.() -> double", Traverse, meter, [List(items)] => sum(Double(0.0), items, meter)?),
    overload!("sum", "list<duration>.() -> duration", Traverse, meter, [List(items)] => {
        sum(Duration(0), items, meter)?
    }),
    overload!("indexOf", "list<A>.(A) -> int", Traverse, meter, [List(items), wanted] => {
        position(&mut items.iter().enumerate(), wanted, meter)?
    }),
    overload!("lastIndexOf", "list<A>.(A) -> int", Traverse, meter, [List(items), wanted] => {
        position(&mut items.iter().enumerate().rev(), wanted, meter)?
    }),
    overload!("sets.contains", SETS, Pairs(1), meter, [List(a), List(b)] => Bool(!any_where(b, a, false, meter)?)),
    overload!("sets.intersects", SETS, Pairs(1), meter, [List(a), List(b)] => Bool(any_where(a, b, true, meter)?)),
    overload!("sets.equivalent", SETS, Pairs(2), meter, [List(a), List(b)] => {
        Bool(!any_where(b, a, false, meter)? && !any_where(a, b, false, meter)?)
    }),
    overload!("first", "list<A>.() -> optional<A>", UNIT, [List(items)] => Value::optional(items.first().cloned())),
    overload!("last", "list<A>.() -> optional<A>", UNIT, [List(items)] => Value::optional(items.last().cloned())),
    overload!("optional.none", "() -> optional<A>", UNIT, [] => Optional(None)),
    overload!("optional.of", "(A) -> optional<A>", UNIT, [value] => Value::optional(Some(value.clone()))),
    overload!("optional.ofNonZeroValue", "(A) -> optional<A>", UNIT, [value] => {
        Value::optional((!is_zero(value)).then(|| value.clone()))
    }),
    overload!("hasValue", "optional<A>.() -> bool", UNIT, [Optional(content)] => Bool(content.is_some())),
    overload!("value", "optional<A>.() -> A", UNIT, [Optional(content)] => {
        content.as_deref().ok_or(Invalid("the optional is empty"))?.clone().usable()?
    }),
    overload!("optional.unwrap", "(list<optional<A>>) -> list<A>", UNIT, meter, [List(items)] => {
        present(items, meter)?
    }),
    overload!("unwrapOpt", "list<optional<A>>.() -> list<A>", UNIT, meter, [List(items)] => present(items, meter)?),
];

/// Items of one kind that has an order are needed, but two that cannot be compared count as in order.
fn order(left: &Value, right: &Value, meter: &mut Meter) -> Result<Option<Ordering>, Cause> {
    meter.work(1 + right.bytes_held() / 32)?;
    if right.compare(right) == Err(Cause::Types) { Err(Cause::Types) } else { Ok(left.compare(right).ok()) }
}

fn is_sorted(items: &[Value], meter: &mut Meter) -> Result<bool, Cause> {
    for (previous, item) in items.first().into_iter().chain(items).zip(items) {
        if order(previous, item, meter)? == Some(Ordering::Greater) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn extreme(items: &[Value], wanted: Ordering, meter: &mut Meter) -> Result<Value, Cause> {
    let mut best = items.first().ok_or(Invalid("the list is empty"))?;
    for item in items {
        if order(best, item, meter)? == Some(wanted.reverse()) {
            best = item;
        }
    }
    Ok(best.clone())
}

fn sum(zero: Value, items: &[Value], meter: &mut Meter) -> Result<Value, Cause> {
    if items.first().is_some_and(|first| first.type_name() != zero.type_name()) {
        return Err(Cause::Types);
    }
    meter.work(items.len())?;
    items.iter().try_fold(zero, |total, item| add(&total, item, meter))
}

fn position(
    items: &mut dyn Iterator<Item = (usize, &Value)>,
    wanted: &Value,
    meter: &mut Meter,
) -> Result<Value, Cause> {
    for (index, item) in items {
        if item.equals(wanted, meter)? == Some(true) {
            return Ok(Int(index as i64));
        }
    }
    Ok(Int(-1))
}

/// Whether any of `items` is in `set`, or is not.
fn any_where(items: &[Value], set: &[Value], is_in: bool, meter: &mut Meter) -> Result<bool, Cause> {
    meter.work(items.len())?;
    for item in items {
        if item.is_in(set, meter)? == is_in {
            return Ok(true);
        }
    }
    Ok(false)
}

fn present(items: &[Value], meter: &mut Meter) -> Result<Value, Cause> {
    meter.work(2 * items.len())?;
    let contents = items.iter().filter_map(|item| match item {
        Optional(content) => content.as_deref().cloned().map(Ok),
        _ => Some(Err(Cause::Types)),
    });
    contents.collect::<Result<_, _>>().map(List)
}

fn is_zero(value: &Value) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) | Duration(0) => true,
        Double(n) => *n == 0.0,
        Str(_) | Bytes(_) | List(_) | Map(_) => value.size() == 0,
        Time(time) => time.unix_nanos() == Timestamp::EARLIEST.unix_nanos(),
        _ => false,
    }
}
