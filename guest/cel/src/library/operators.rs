//! Arithmetic, comparison and `in`.

use super::{OVERFLOW, Overload};
use crate::cost::Cost::{Append, Compare, Concatenate, Equal, Fixed, Search};
use crate::cost::UNIT;
use crate::meter::{Cause, Meter};
use crate::value::Value::{self, Bool, Bytes, Double, Duration, Int, List, Map, Str, Time, Uint};

const NUMBERS: &str = "(double, double) -> double | (int, int) -> int | (uint, uint) -> uint";
const ORDERED: &str = "(bool, bool) -> bool | (int, int) -> bool | (int, double) -> bool | (int, uint) -> bool | \
                       (uint, uint) -> bool | (uint, double) -> bool | (uint, int) -> bool | \
                       (double, double) -> bool | (double, int) -> bool | (double, uint) -> bool | \
                       (timestamp, timestamp) -> bool | (duration, duration) -> bool";
const TEXTS: &str = "(string, string) -> bool | (bytes, bytes) -> bool";
const SUMS: &str = "(double, double) -> double | (duration, duration) -> duration | (duration, timestamp) -> timestamp \
                    | (timestamp, duration) -> timestamp | (int, int) -> int | (uint, uint) -> uint";
const DIFFERENCES: &str = "(double, double) -> double | (duration, duration) -> duration | (int, int) -> int | \
                           (timestamp, duration) -> timestamp | (timestamp, timestamp) -> duration | \
                           (uint, uint) -> uint";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("!_", "(bool) -> bool", UNIT, [Bool(truth)] => Bool(!truth)),
    overload!("_==_", "(A, A) -> bool", Equal, meter, [a, b] => Bool(a.equals(b, meter)?.ok_or(Cause::Types)?)),
    overload!("_!=_", "(A, A) -> bool", Compare, meter, [a, b] => Bool(a.equals(b, meter)? != Some(true))),
    overload!("_<_", ORDERED, UNIT, [a, b] => Bool(a.compare(b)?.is_lt())),
    overload!("_<_", TEXTS, Compare, [a, b] => Bool(a.compare(b)?.is_lt())),
    overload!("_<=_", ORDERED, UNIT, [a, b] => Bool(a.compare(b)?.is_le())),
    overload!("_<=_", TEXTS, Compare, [a, b] => Bool(a.compare(b)?.is_le())),
    overload!("_>_", ORDERED, UNIT, [a, b] => Bool(a.compare(b)?.is_gt())),
    overload!("_>_", TEXTS, Compare, [a, b] => Bool(a.compare(b)?.is_gt())),
    overload!("_>=_", ORDERED, UNIT, [a, b] => Bool(a.compare(b)?.is_ge())),
    overload!("_>=_", TEXTS, Compare, [a, b] => Bool(a.compare(b)?.is_ge())),
    overload!("_+_", "(bytes, bytes) -> bytes", Concatenate, meter, [a, b] => add(a, b, meter)?),
    overload!("_+_", SUMS, UNIT, meter, [a, b] => add(a, b, meter)?),
    overload!("_+_", "(list<A>, list<A>) -> list<A>", Append, meter, [a, b] => add(a, b, meter)?),
    overload!("_+_", "(string, string) -> string", Concatenate, meter, [a, b] => add(a, b, meter)?),
    overload!("_-_", DIFFERENCES, UNIT, [a, b] => subtract(a, b)?),
    overload!("_*_", NUMBERS, UNIT, [a, b] => arithmetic(a, b, i128::checked_mul, |a, b| a * b)?),
    overload!("_/_", NUMBERS, UNIT, [a, b] => arithmetic(a, divisor(b)?, i128::checked_div, |a, b| a / b)?),
    overload!("_%_", "(int, int) -> int | (uint, uint) -> uint", UNIT, [a, b] => remainder(a, divisor(b)?)?),
    overload!("-_", "(double) -> double | (int) -> int", UNIT, [a] => negate(a)?),
    overload!("@in", "(A, list<A>) -> bool", Search, meter, [a, List(items)] => Bool(a.is_in(items, meter)?)),
    overload!("@in", "(A, map<A, B>) -> bool", UNIT, [key, Map(map)] => Bool(map.stored(key)?.is_some())),
];

/// `in` on a list of constant scalars, which the optimiser puts in place of the general one.
pub(crate) static IN_CONSTANTS: Overload = overload!("@in", "(A, list<A>) -> bool", Fixed(0), meter, [a, List(all)] => {
    if !a.is_hashable() {
        return Err(Cause::Unhashable);
    }
    Bool(a.is_in(all, meter)?)
});

fn arithmetic(
    left: &Value,
    right: &Value,
    whole: fn(i128, i128) -> Option<i128>,
    real: fn(f64, f64) -> f64,
) -> Result<Value, Cause> {
    let result = match (left, right) {
        (Int(a), Int(b)) => whole((*a).into(), (*b).into()).and_then(|n| n.try_into().ok()).map(Int),
        (Uint(a), Uint(b)) => whole((*a).into(), (*b).into()).and_then(|n| n.try_into().ok()).map(Uint),
        (Double(a), Double(b)) => Some(Double(real(*a, *b))),
        _ => return Err(Cause::Types),
    };
    result.ok_or(OVERFLOW)
}

pub(super) fn add(left: &Value, right: &Value, meter: &mut Meter) -> Result<Value, Cause> {
    meter.allocate(1, left.bytes_held() + right.bytes_held())?;
    match (left, right) {
        (Str(a), Str(b)) => Ok(Value::text([&**a, &**b].concat())),
        (Bytes(a), Bytes(b)) => Ok(Bytes([&**a, &**b].concat().into())),
        (List(a), List(b)) => {
            meter.work(2 * (a.len() + b.len()))?;
            Ok(List(a.iter().chain(b.iter()).cloned().collect()))
        }
        (Duration(a), Duration(b)) => a.checked_add(*b).map(Duration).ok_or(OVERFLOW),
        (Time(time), Duration(span)) | (Duration(span), Time(time)) => time.plus(*span),
        _ => arithmetic(left, right, i128::checked_add, |a, b| a + b),
    }
}

fn subtract(left: &Value, right: &Value) -> Result<Value, Cause> {
    match (left, right) {
        (Duration(a), Duration(b)) => a.checked_sub(*b).map(Duration).ok_or(OVERFLOW),
        (Time(time), Duration(span)) => time.plus(span.checked_neg().ok_or(OVERFLOW)?),
        (Time(a), Time(b)) => (a.unix_nanos() - b.unix_nanos()).try_into().map(Duration).map_err(|_| OVERFLOW),
        _ => arithmetic(left, right, i128::checked_sub, |a, b| a - b),
    }
}

fn divisor(value: &Value) -> Result<&Value, Cause> {
    if matches!(value, Int(0) | Uint(0)) { Err(Cause::Invalid("it divides by zero")) } else { Ok(value) }
}

fn remainder(left: &Value, right: &Value) -> Result<Value, Cause> {
    match (left, right) {
        (Int(a), Int(b)) => a.checked_rem(*b).map(Int).ok_or(OVERFLOW),
        (Uint(a), Uint(b)) => a.checked_rem(*b).map(Uint).ok_or(OVERFLOW),
        _ => Err(Cause::Types),
    }
}

fn negate(value: &Value) -> Result<Value, Cause> {
    match value {
        Int(n) => n.checked_neg().map(Int).ok_or(OVERFLOW),
        Duration(n) => n.checked_neg().map(Duration).ok_or(OVERFLOW),
        Double(n) => Ok(Double(-n)),
        _ => Err(Cause::Types),
    }
}
