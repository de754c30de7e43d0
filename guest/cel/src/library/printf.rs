//! `string.format`, which in this dialect writes numbers as American English does.

use super::conversions::text_of;
use crate::meter::Cause::{self, Invalid};
use crate::meter::Meter;
use crate::value::Value::{self, Bool, Bytes, Double, Duration, Int, List, Map, Null, Str, Time, Type, Uint};

const UNFIT: Cause = Invalid("a value does not fit its clause");
const DEFAULT_PRECISION: usize = 6;

pub(crate) enum Piece<'t> {
    Text(&'t str),
    /// The verb and the precision.
    Clause(char, Option<usize>),
}

/// The pieces of a template, or what is wrong with the next one.
pub(crate) fn pieces(template: &str) -> impl Iterator<Item = Result<Piece<'_>, &'static str>> {
    let mut rest = template;
    std::iter::from_fn(move || {
        if let Some(clause) = rest.strip_prefix('%') {
            let read = read_clause(clause);
            rest = read.as_ref().map_or("", |(_, after)| after);
            return Some(read.map(|(piece, _)| piece).ok_or("a `%` is not followed by one of `% s d f e b x X o`"));
        }
        let (text, after) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
        rest = after;
        (!text.is_empty()).then_some(Ok(Piece::Text(text)))
    })
}

fn read_clause(text: &str) -> Option<(Piece<'_>, &str)> {
    if let Some(rest) = text.strip_prefix('%') {
        return Some((Piece::Text("%"), rest));
    }
    let (precision, rest) = match text.strip_prefix('.') {
        Some(text) => {
            let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            (Some(digits.parse::<i64>().ok()?.try_into().unwrap_or(usize::MAX)), rest)
        }
        None => (None, text),
    };
    let after = rest.strip_prefix(['s', 'd', 'f', 'e', 'b', 'x', 'X', 'o'])?;
    Some((Piece::Clause(rest.chars().next()?, precision), after))
}

pub(super) fn format(template: &str, args: &[Value], meter: &mut Meter) -> Result<String, Cause> {
    let (mut out, mut args) = (String::new(), args.iter());
    for piece in pieces(template) {
        let text = match piece.map_err(Invalid)? {
            Piece::Text(text) => text.to_owned(),
            Piece::Clause(verb, precision) => {
                let arg = args.next().ok_or(Invalid("the format has more clauses than values"))?;
                clause(verb, precision.unwrap_or(DEFAULT_PRECISION), arg, meter)?
            }
        };
        meter.allocate(1, 64 + text.len())?;
        out.push_str(&text);
    }
    Ok(out)
}

fn clause(verb: char, precision: usize, arg: &Value, meter: &mut Meter) -> Result<String, Cause> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    Ok(match (verb, arg) {
        ('s', _) => plain(arg, meter)?,
        ('X', _) => clause('x', precision, arg, meter)?.to_ascii_uppercase(),
        ('b', Bool(truth)) => u8::from(*truth).to_string(),
        ('x', Str(text)) => meter.work(text.len()).map(|()| hex(text.as_bytes()))?,
        ('x', Bytes(bytes)) => meter.work(bytes.len()).map(|()| hex(bytes))?,
        ('f' | 'e', _) => {
            meter.work(precision)?;
            real(verb, precision, arg)?
        }
        (_, Int(n)) => whole(verb, if *n < 0 { "-" } else { "" }, n.unsigned_abs()),
        (_, Uint(n)) => whole(verb, "", *n),
        _ => return Err(UNFIT),
    })
}

fn whole(verb: char, sign: &str, n: u64) -> String {
    match verb {
        'b' => format!("{sign}{n:b}"),
        'o' => format!("{sign}{n:o}"),
        'x' => format!("{sign}{n:x}"),
        _ => format!("{sign}{n}"),
    }
}

fn real(verb: char, precision: usize, arg: &Value) -> Result<String, Cause> {
    let n = match arg {
        Double(n) => *n,
        Str(text) if ["NaN", "Infinity", "-Infinity"].contains(&&**text) => text.parse().map_err(|_| UNFIT)?,
        _ => return Err(UNFIT),
    };
    let digits = match verb {
        _ if n.is_nan() => "NaN".to_owned(),
        _ if n.is_infinite() => "\u{221e}".to_owned(),
        'f' => grouped(n.abs(), precision),
        _ => scientific(n.abs()),
    };
    let text = if n < 0.0 { format!("-{digits}") } else { digits };
    // Kubernetes takes the precision of `%e` for a width.
    let padding = if verb == 'e' { precision.saturating_sub(text.chars().count()) } else { 0 };
    Ok(" ".repeat(padding) + &text)
}

/// `1,234.50`
fn grouped(n: f64, precision: usize) -> String {
    let mut text = format!("{n:.*}", precision.min(u8::MAX.into()));
    let whole_digits = text.find('.').unwrap_or(text.len());
    for at in (1..whole_digits).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1.234500×10⁰³`
fn scientific(n: f64) -> String {
    let text = format!("{n:.DEFAULT_PRECISION$e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    let (sign, power) = power.strip_prefix('-').map_or(("", power), |power| ("⁻", power));
    let raised = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    let power: String = format!("{power:0>2}").chars().filter_map(raised).collect();
    format!("{digits}×10{sign}{power}")
}

/// `%s`
fn plain(value: &Value, meter: &mut Meter) -> Result<String, Cause> {
    let text = match value {
        List(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(|item| nested(item, meter)).collect();
            format!("[{}]", items?.join(", "))
        }
        Map(map) => {
            let entries = map.entries().iter().map(|(key, value)| match key {
                Str(_) | Bool(_) | Int(_) | Uint(_) => Ok((nested(key, meter)?, nested(value, meter)?)),
                _ => Err(UNFIT),
            });
            let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
            entries.sort_unstable();
            format!(
                "{{{}}}",
                entries.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(", ")
            )
        }
        Null | Type(_) => value.to_string(),
        Value::Ip(_) | Value::Cidr(_) => return Err(UNFIT),
        _ => text_of(value)?,
    };
    meter.allocate(1, 64 + text.len())?;
    Ok(text)
}

/// A member of a list or a map, written much like a literal.
fn nested(value: &Value, meter: &mut Meter) -> Result<String, Cause> {
    let text = plain(value, meter)?;
    Ok(match value {
        Str(_) => quoted(&text, true),
        Bytes(_) => format!("b{}", quoted(&text, true)),
        Time(_) => format!("timestamp(\"{text}\")"),
        Duration(_) => format!("duration(\"{text}\")"),
        Double(n) if n.is_finite() => format!("{n:.DEFAULT_PRECISION$}"),
        Double(_) => quoted(&text, true),
        _ => text,
    })
}

/// The standard library's table is reached through `escape_debug`, which spares a combining mark only after a letter.
fn is_printable(c: char) -> bool {
    if c.is_ascii() { !c.is_control() } else { String::from_iter(['a', c]).escape_debug().count() == 2 }
}

/// In double quotes. Characters that do not print and have no short escape are kept, or written as numbers.
pub(super) fn quoted(text: &str, numbers: bool) -> String {
    const SHORT: [(char, char); 9] = [
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\x0c', 'f'),
        ('\n', 'n'),
        ('\r', 'r'),
        ('\t', 't'),
        ('\x0b', 'v'),
        ('\\', '\\'),
        ('"', '"'),
    ];
    let mut out = String::from('"');
    for c in text.chars() {
        match SHORT.iter().find(|(plain, _)| *plain == c) {
            Some((_, letter)) => out.extend(['\\', *letter]),
            None if !numbers || is_printable(c) => out.push(c),
            None if c.is_ascii() => out.push_str(&format!("\\x{:02x}", u32::from(c))),
            None if c.len_utf16() == 1 => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            None => out.push_str(&format!("\\U{:08x}", u32::from(c))),
        }
    }
    out + "\""
}
