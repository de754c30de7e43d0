//! The functions that are named after a type.

use super::time::{Timestamp, duration_text, parse_duration};
use super::{OVERFLOW, Overload};
use crate::cost::Cost::{Decode, Encode};
use crate::cost::UNIT;
use crate::meter::Cause::{self, Invalid};
use crate::value::Value::{self, Bool, Bytes, Cidr, Double, Duration, Int, Ip, Str, Time, Type, Uint};

const NOT_WHOLE: Cause = Invalid("it is not a whole number in range");

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("dyn", "(A) -> dyn", UNIT, [value] => value.clone()),
    overload!("type", "(A) -> type<A>", UNIT, [value] => Type(value.type_name())),
    overload!("bool", "(bool) -> bool", UNIT, [Bool(truth)] => Bool(*truth)),
    overload!("bool", "(string) -> bool", UNIT, [Str(text)] => match &**text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Bool(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Bool(false),
        _ => return Err(Invalid("it is neither true nor false")),
    }),
    overload!("bytes", "(bytes) -> bytes", UNIT, [same @ Bytes(_)] => same.clone()),
    overload!("bytes", "(string) -> bytes", Encode, [Str(text)] => Bytes(text.clone().into())),
    overload!("double", "(double) -> double", UNIT, [Double(n)] => Double(*n)),
    overload!("double", "(int) -> double", UNIT, [Int(n)] => Double(*n as f64)),
    overload!("double", "(uint) -> double", UNIT, [Uint(n)] => Double(*n as f64)),
    overload!("double", "(string) -> double", UNIT, [Str(text)] => {
        Double(parse_double(text).ok_or(Invalid("it is not a number in range"))?)
    }),
    overload!("int", "(int) -> int", UNIT, [Int(n)] => Int(*n)),
    overload!("int", "(uint) -> int", UNIT, [Uint(n)] => Int((*n).try_into().map_err(|_| OVERFLOW)?)),
    overload!("int", "(double) -> int", UNIT, [Double(n)] => Int(truncated(*n)?)),
    overload!("int", "(string) -> int", UNIT, [Str(text)] => Int(text.parse().map_err(|_| NOT_WHOLE)?)),
    overload!("int", "(duration) -> int", UNIT, [Duration(nanos)] => Int(*nanos)),
    overload!("int", "(timestamp) -> int", UNIT, [Time(time)] => Int(time.seconds)),
    overload!("uint", "(uint) -> uint", UNIT, [Uint(n)] => Uint(*n)),
    overload!("uint", "(int) -> uint", UNIT, [Int(n)] => Uint((*n).try_into().map_err(|_| OVERFLOW)?)),
    overload!("uint", "(double) -> uint", UNIT, [Double(n)] => Uint(truncated(if *n < 0.0 { -1.0 } else { *n })?)),
    overload!("uint", "(string) -> uint", UNIT, [Str(text)] => {
        Uint(text.parse().ok().filter(|_| !text.starts_with('+')).ok_or(NOT_WHOLE)?)
    }),
    overload!("string", "(string) -> string", UNIT, [same @ Str(_)] => same.clone()),
    overload!("string", "(bytes) -> string", Decode, [bytes @ Bytes(_)] => Value::text(text_of(bytes)?)),
    overload!(
        "string",
        "(bool) -> string | (double) -> string | (duration) -> string | (int) -> string | (timestamp) -> string | \
         (uint) -> string | (ip) -> string | (cidr) -> string",
        UNIT,
        [value] => Value::text(text_of(value)?)
    ),
    overload!("duration", "(duration) -> duration", UNIT, [Duration(nanos)] => Duration(*nanos)),
    // The checker accepts an int, and the conversion then always fails.
    overload!("duration", "(int) -> duration | (string) -> duration", UNIT, meter, [Str(text)] => {
        meter.work(4 * text.len())?;
        Duration(parse_duration(text).ok_or(Invalid("it is not a duration such as 1h30m"))?)
    }),
    overload!("timestamp", "(timestamp) -> timestamp", UNIT, [same @ Time(_)] => same.clone()),
    overload!("timestamp", "(int) -> timestamp", UNIT, [Int(seconds)] => Timestamp::utc(*seconds, 0).into_value()?),
    overload!("timestamp", "(string) -> timestamp", UNIT, [Str(text)] => {
        Timestamp::parse(text).ok_or(Invalid("it is not a time such as 2025-01-31T12:00:00Z"))?.into_value()?
    }),
];

/// What `string()` gives.
pub(super) fn text_of(value: &Value) -> Result<String, Cause> {
    Ok(match value {
        Str(text) => text.to_string(),
        Bytes(bytes) => str::from_utf8(bytes).map_err(|_| Invalid("it is not UTF-8"))?.to_owned(),
        Uint(n) => n.to_string(),
        Double(n) => double_text(*n),
        Duration(nanos) => duration_text(*nanos),
        Bool(_) | Int(_) | Time(_) | Ip(_) | Cidr(_) => value.to_string(),
        _ => return Err(Cause::Types),
    })
}

fn truncated<T: TryFrom<i128>>(n: f64) -> Result<T, Cause> {
    Double(n.trunc()).whole_number().and_then(|n| n.try_into().ok()).ok_or(OVERFLOW)
}

/// The shortest digits that read back, with an exponent below 0.0001 and from a million up.
fn double_text(n: f64) -> String {
    let scientific = format!("{n:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => n.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None if n.is_nan() => "NaN".to_owned(),
        None => if n > 0.0 { "+Inf" } else { "-Inf" }.to_owned(),
    }
}

fn parse_double(text: &str) -> Option<f64> {
    let lower = without_separators(&text.to_ascii_lowercase())?;
    let unsigned = lower.strip_prefix(['+', '-']).unwrap_or(&lower);
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let n: f64 = match unsigned.strip_prefix("0x") {
        Some(hex) => sign * parse_hex_double(hex)?,
        None => lower.parse().ok()?,
    };
    (n.is_finite() || lower == "nan" || unsigned.starts_with("inf")).then_some(n)
}

/// An underscore may stand between two digits.
fn without_separators(number: &str) -> Option<String> {
    let is_hex = number.contains("0x");
    let is_digit = |c: char| c.is_ascii_digit() || is_hex && (c.is_ascii_hexdigit() || c == 'x');
    let parts: Vec<_> = number.split('_').collect();
    parts.windows(2).all(|pair| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit)).then(|| parts.concat())
}

/// Reads `1.8p3`, the part after `0x`.
fn parse_hex_double(text: &str) -> Option<f64> {
    let (mantissa, power) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(16).map(f64::from));
    let first = digits.next()??;
    let value = digits.try_fold(first, |value, digit| Some(value * 16.0 + digit?))?;
    let power = power.parse::<i32>().ok()?.saturating_sub(i32::try_from(fraction.len() * 4).ok()?);
    Some(value * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2))
}
