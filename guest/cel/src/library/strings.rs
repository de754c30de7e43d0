//! Functions on strings. Positions count characters, not bytes.

use std::rc::Rc;

use super::{Overload, printf};
use crate::cost::Cost::{Affix, Contains, Find, Join, Match, Quote, Replace, Scan, Split, Transform, Traverse};
use crate::cost::UNIT;
use crate::meter::Cause::{self, Invalid};
use crate::meter::Meter;
use crate::regex::Regex;
use crate::value::Value::{self, Bool, Int, List, Pattern, Str};

const OUT_OF_RANGE: Cause = Invalid("the position is outside the string");
const LARGEST_AUTOMATON: usize = 20 << 20;
const TEST: &str = "string.(string) -> bool";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("startsWith", TEST, Affix, [Str(text), Str(part)] => Bool(text.starts_with(&**part))),
    overload!("endsWith", TEST, Affix, [Str(text), Str(part)] => Bool(text.ends_with(&**part))),
    overload!("contains", TEST, Contains, [Str(text), Str(part)] => Bool(text.find(&**part).is_some())),
    overload!("matches", TEST, Match, meter, [Str(text), pattern] => matches(text, pattern, meter)?),
    overload!("matches", "(string, string) -> bool", UNIT, meter, [Str(text), pattern] => {
        matches(text, pattern, meter)?
    }),
    overload!("find", "string.(string) -> string", Find, meter, [Str(text), pattern] => {
        Value::text(compiled(pattern, meter)?.find_all(text, 1, meter)?.concat())
    }),
    overload!("findAll", "string.(string) -> list<string>", Find, meter, [Str(text), pattern] => {
        list(&mut compiled(pattern, meter)?.find_all(text, usize::MAX, meter)?.into_iter(), meter)?
    }),
    overload!("findAll", "string.(string, int) -> list<string>", Find, meter, [Str(text), pattern, Int(most)] => {
        list(&mut compiled(pattern, meter)?.find_all(text, limit(*most), meter)?.into_iter(), meter)?
    }),
    overload!("charAt", "string.(int) -> string", UNIT, [Str(text), Int(at)] => {
        Value::text(split_at(text, *at)?.1.chars().take(1).collect::<String>())
    }),
    overload!("indexOf", "string.(string) -> int", Traverse, [Str(text), Str(part)] => index_of(text, part, 0)?),
    overload!("indexOf", "string.(string, int) -> int", Traverse, [Str(text), Str(part), Int(from)] => {
        index_of(text, part, *from)?
    }),
    overload!("lastIndexOf", "string.(string) -> int", Traverse, [Str(text), Str(part)] => {
        position(text, text.rfind(&**part))
    }),
    overload!("lastIndexOf", "string.(string, int) -> int", Traverse, [Str(text), Str(part), Int(from)] => {
        last_index_of(text, part, *from)?
    }),
    overload!("lowerAscii", "string.() -> string", Transform, meter, [Str(text)] => {
        copy(&text.to_ascii_lowercase(), meter)?
    }),
    overload!("upperAscii", "string.() -> string", Transform, meter, [Str(text)] => {
        copy(&text.to_ascii_uppercase(), meter)?
    }),
    overload!("trim", "string.() -> string", Transform, meter, [Str(text)] => copy(text.trim(), meter)?),
    overload!("substring", "string.(int) -> string", Transform, meter, [Str(text), Int(start)] => {
        copy(split_at(text, *start)?.1, meter)?
    }),
    overload!("substring", "string.(int, int) -> string", Transform, meter, [Str(text), Int(start), Int(end)] => {
        copy(split_at(split_at(text, *end)?.0, *start)?.1, meter)?
    }),
    overload!("replace", "string.(string, string) -> string", Replace, meter, [Str(text), Str(old), Str(new)] => {
        replace(text, old, new, usize::MAX, meter)?
    }),
    overload!("replace", "string.(string, string, int) -> string", Replace, meter,
        [Str(text), Str(old), Str(new), Int(most)] => replace(text, old, new, limit(*most), meter)?),
    overload!("split", "string.(string) -> list<string>", Split, meter, [Str(text), Str(separator)] => {
        split(text, separator, usize::MAX, meter)?
    }),
    overload!("split", "string.(string, int) -> list<string>", Split, meter, [Str(text), Str(separator), Int(most)] => {
        split(text, separator, limit(*most), meter)?
    }),
    overload!("join", "list<string>.() -> string", Join, meter, [List(items)] => join(items, "", meter)?),
    overload!("join", "list<string>.(string) -> string", Join, meter, [List(items), Str(separator)] => {
        join(items, separator, meter)?
    }),
    overload!("format", "string.(list<dyn>) -> string", Scan, meter, [Str(template), List(args)] => {
        Value::text(printf::format(template, args, meter)?)
    }),
    overload!("strings.quote", "(string) -> string", Quote, meter, [Str(text)] => {
        copy(&printf::quoted(text, false), meter)?
    }),
];

fn copy(text: &str, meter: &mut Meter) -> Result<Value, Cause> {
    meter.allocate(1, text.len())?;
    Ok(Value::text(text))
}

fn list(parts: &mut dyn Iterator<Item = &str>, meter: &mut Meter) -> Result<Value, Cause> {
    parts.map(|part| meter.work(4).and_then(|()| copy(part, meter))).collect::<Result<_, _>>().map(List)
}

/// A negative count means no limit.
fn limit(count: i64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

fn compiled(pattern: &Value, meter: &mut Meter) -> Result<Rc<Regex>, Cause> {
    match pattern {
        Pattern(regex) => Ok(regex.clone()),
        Str(source) => Regex::new(source, LARGEST_AUTOMATON, meter).map(Rc::new),
        _ => Err(Cause::Types),
    }
}

fn matches(text: &str, pattern: &Value, meter: &mut Meter) -> Result<Value, Cause> {
    compiled(pattern, meter)?.is_match(text, meter).map(Bool)
}

fn split_at(text: &str, position: i64) -> Result<(&str, &str), Cause> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    usize::try_from(position).ok().and_then(|n| offsets.nth(n)).map(|offset| text.split_at(offset)).ok_or(OUT_OF_RANGE)
}

fn position(text: &str, offset: Option<usize>) -> Value {
    Int(offset.and_then(|offset| text.get(..offset)).map_or(-1, |before| before.chars().count() as i64))
}

fn index_of(text: &str, part: &str, from: i64) -> Result<Value, Cause> {
    match split_at(text, from) {
        _ if part.is_empty() => Ok(Int(from)),
        Ok((before, rest)) => Ok(position(text, rest.find(part).map(|offset| before.len() + offset))),
        Err(cause) if from < 0 => Err(cause),
        Err(_) => Ok(Int(-1)),
    }
}

fn last_index_of(text: &str, part: &str, from: i64) -> Result<Value, Cause> {
    match split_at(text, from) {
        _ if part.is_empty() => Ok(Int(from)),
        Ok((before, rest)) if !rest.is_empty() => {
            let reach = text.get(..text.floor_char_boundary(before.len() + part.len())).unwrap_or(text);
            Ok(position(text, reach.rfind(part)))
        }
        Err(cause) if from < 0 => Err(cause),
        _ => Ok(Int(-1)),
    }
}

fn replace(text: &str, old: &str, new: &str, most: usize, meter: &mut Meter) -> Result<Value, Cause> {
    meter.allocate(text.matches(old).take(most).count(), new.len() + 4)?;
    meter.allocate(1, text.len())?;
    Ok(Value::text(text.replacen(old, new, most)))
}

fn split(text: &str, separator: &str, most: usize, meter: &mut Meter) -> Result<Value, Cause> {
    if !separator.is_empty() {
        return list(&mut text.splitn(most, separator), meter);
    }
    let mut rest = text;
    let mut characters = (1..=most).map_while(|count| {
        let width = rest.chars().next()?.len_utf8();
        rest.split_at_checked(if count == most { rest.len() } else { width }).map(|(part, after)| {
            rest = after;
            part
        })
    });
    list(&mut characters, meter)
}

fn join(items: &[Value], separator: &str, meter: &mut Meter) -> Result<Value, Cause> {
    let parts = items.iter().map(|item| match item {
        Str(text) => meter.allocate(1, 16 + text.len() + separator.len()).map(|()| &**text),
        _ => Err(Cause::Types),
    });
    Ok(Value::text(parts.collect::<Result<Vec<_>, _>>()?.join(separator)))
}
