//! The list functions that Kubernetes added after 1.34.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::Overload;
use crate::cost::Cost::{Fixed, Includes, NewList};
use crate::cost::ListWork::{Flatten, Pairwise, Range, Reverse, Slice};
use crate::meter::Cause::{self, Invalid};
use crate::meter::Meter;
use crate::value::Value::{self, Bool, Int, List};

/// What the macro `sortBy` calls, with the list and its keys.
pub(crate) const SORT_BY_KEYS: &str = "@sortBy";
/// The most values that a device can have.
const MOST_VALUES: usize = 48;

const SORT: &str = "list<int>.() -> list<int> | list<uint>.() -> list<uint> | list<double>.() -> list<double> | \
                    list<bool>.() -> list<bool> | list<duration>.() -> list<duration> | \
                    list<timestamp>.() -> list<timestamp>";
const SORT_TEXT: &str = "list<string>.() -> list<string> | list<bytes>.() -> list<bytes>";
const KEYED: &str = "list<A>.(list<int>) -> list<A> | list<A>.(list<uint>) -> list<A> | \
                     list<A>.(list<double>) -> list<A> | list<A>.(list<bool>) -> list<A> | \
                     list<A>.(list<duration>) -> list<A> | list<A>.(list<timestamp>) -> list<A>";
const KEYED_BY_TEXT: &str = "list<A>.(list<string>) -> list<A> | list<A>.(list<bytes>) -> list<A>";
const SAME_TYPE: &str = "list<A>.() -> list<A>";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("slice", "list<A>.(int, int) -> list<A>", NewList(Slice), meter, [List(items), Int(start), Int(end)] => {
        slice(items, *start, *end, meter)?
    }),
    overload!("flatten", "list<list<A>>.() -> list<A>", NewList(Flatten), meter, [List(items)] => {
        flattened(items, 1, meter)?
    }),
    overload!("flatten", "list<dyn>.(int) -> list<dyn>", NewList(Flatten), meter, [List(items), Int(depth)] => {
        flattened(items, *depth, meter)?
    }),
    overload!("reverse", SAME_TYPE, NewList(Reverse), meter, [List(items)] => {
        meter.work(items.len())?;
        List(items.iter().rev().cloned().collect())
    }),
    overload!("distinct", SAME_TYPE, NewList(Pairwise(2.0)), meter, [List(items)] => distinct(items, meter)?),
    overload!("sort", SORT, NewList(Pairwise(2.0)), meter, [List(items)] => sorted(items, items, meter)?),
    overload!("sort", SORT_TEXT, NewList(Pairwise(2.1)), meter, [List(items)] => sorted(items, items, meter)?),
    overload!(SORT_BY_KEYS, KEYED, NewList(Pairwise(2.0)), meter, [List(items), List(keys)] => {
        sorted(items, keys, meter)?
    }),
    overload!(SORT_BY_KEYS, KEYED_BY_TEXT, NewList(Pairwise(2.1)), meter, [List(items), List(keys)] => {
        sorted(items, keys, meter)?
    }),
];

pub(super) static RANGE_UNTIL_1_36: &[Overload] =
    &[overload!("lists.range", "(int) -> list<int>", NewList(Range), meter, [Int(end)] => range(0.max(*end), meter)?)];

pub(super) static RANGE: &[Overload] =
    &[overload!("lists.range", "(int) -> list<int>", NewList(Range), meter, [Int(end)] => range(*end, meter)?)];

pub(super) static INCLUDES_IN_1_36: &[Overload] =
    &[overload!("includes", "dyn.(dyn) -> bool", Fixed(MOST_VALUES as u64), meter, [target, wanted] => {
        Bool(includes(target, wanted, MOST_VALUES, meter)?)
    })];

pub(super) static INCLUDES: &[Overload] =
    &[overload!("includes", "dyn.(dyn) -> bool", Includes, meter, [target, wanted] => {
        Bool(includes(target, wanted, usize::MAX, meter)?)
    })];

fn range(end: i64, meter: &mut Meter) -> Result<Value, Cause> {
    if end < 0 {
        return Err(Invalid("the size is negative"));
    }
    meter.work(usize::try_from(end).unwrap_or(usize::MAX))?;
    Ok(List((0..end).map(Int).collect()))
}

fn slice(items: &[Value], start: i64, end: i64, meter: &mut Meter) -> Result<Value, Cause> {
    let bounds = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let part = bounds.and_then(|(start, end)| items.get(start..end));
    let part = part.ok_or(Invalid("the start and the end must lie within the list, in that order"))?;
    meter.work(part.len())?;
    Ok(List(part.into()))
}

fn flattened(items: &[Value], depth: i64, meter: &mut Meter) -> Result<Value, Cause> {
    let depth = u64::try_from(depth).map_err(|_| Invalid("the depth is negative"))?;
    let (mut flat, mut open) = (Vec::new(), vec![items.iter()]);
    while let Some(innermost) = open.last_mut() {
        meter.work(1)?;
        match innermost.next() {
            Some(List(inner)) if open.len() as u64 <= depth => open.push(inner.iter()),
            Some(item) => flat.push(item.clone()),
            None => drop(open.pop()),
        }
    }
    Ok(List(flat.into()))
}

fn distinct(items: &[Value], meter: &mut Meter) -> Result<Value, Cause> {
    let mut kept = Vec::new();
    for item in items {
        if !item.is_in(&kept, meter)? {
            kept.push(item.clone());
        }
    }
    Ok(List(kept.into()))
}

/// Items with equal keys keep their order. In Kubernetes that holds only up to 12 items.
fn sorted(items: &[Value], keys: &[Value], meter: &mut Meter) -> Result<Value, Cause> {
    if keys.first().is_some_and(|first| first.compare(first) == Err(Cause::Types)) {
        return Err(Invalid("values of this type have no order"));
    }
    if keys.iter().any(|key| discriminant(key) != discriminant(&keys[0])) {
        return Err(Invalid("the values to sort by must have one type"));
    }
    let pass: usize = keys.iter().map(|key| 1 + key.bytes_held() / 32).sum();
    meter.work(pass.saturating_mul(keys.len().max(2).ilog2() as usize))?;
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    // Sorting needs a total order, so NaN goes last.
    let is_nan = |key: &Value| matches!(key, Value::Double(number) if number.is_nan());
    pairs.sort_by(|(a, _), (b, _)| is_nan(a).cmp(&is_nan(b)).then_with(|| a.compare(b).unwrap_or(Ordering::Equal)));
    Ok(List(pairs.into_iter().map(|(_, item)| item.clone()).collect()))
}

fn includes(target: &Value, wanted: &Value, most_items: usize, meter: &mut Meter) -> Result<bool, Cause> {
    let items = if let List(items) = target { items } else { std::slice::from_ref(target) };
    for item in items.iter().take(most_items) {
        if item.equals(wanted, meter)? == Some(true) {
            return Ok(true);
        }
    }
    if items.len() > most_items { Err(Invalid("Kubernetes 1.36 searches at most 48 values")) } else { Ok(false) }
}
