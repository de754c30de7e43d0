//! The named formats, such as `format.dns1123Label()`. Each gives as many complaints as Kubernetes, in our own words.

use super::time::{number, parse_date};
use super::{Overload, url};
use crate::cost::Cost::Validate;
use crate::cost::UNIT;
use crate::value::Value::{self, Format, List, Str};

type Complaints = Vec<&'static str>;

#[derive(Debug)]
pub(crate) struct NamedFormat {
    pub(crate) name: &'static str,
    /// The length of a regular expression that Kubernetes takes to be as costly.
    pub(crate) weight: u64,
    check: fn(&str) -> Complaints,
}

macro_rules! formats {
    ($($name:literal, $weight:literal, $check:expr;)*) => {
        static FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, weight: $weight, check: $check }),*];

        pub(super) static OVERLOADS: &[Overload] = &[
            $(overload!(concat!("format.", $name), "() -> format", UNIT, [] => named($name).unwrap_or(Value::Null)),)*
            overload!("format.named", "(string) -> optional<format>", UNIT, [Str(name)] => {
                Value::optional(named(name))
            }),
            overload!("validate", "format.(string) -> optional<list<string>>", Validate,
                [Format(format), Str(text)] => {
                let complaints = (format.check)(text);
                Value::optional((!complaints.is_empty()).then(|| List(complaints.iter().map(Value::text).collect())))
            }),
        ];
    };
}

formats! {
    "dns1123Label", 30, label;
    "dns1123Subdomain", 60, subdomain;
    "dns1035Label", 30, letter_first_label;
    "dns1123LabelPrefix", 30, |text| as_prefix(text, label);
    "dns1123SubdomainPrefix", 60, |text| as_prefix(text, subdomain);
    "dns1035LabelPrefix", 30, |text| as_prefix(text, letter_first_label);
    "qualifiedName", 60, qualified_name;
    "labelValue", 40, |text| if text.is_empty() { Vec::new() } else { name_part(text) };
    "uri", 1103, |text| unless(url::is_url(text), "invalid URI");
    "uuid", 70, |text| unless(is_uuid(text), "invalid UUID");
    "byte", 84, |text| unless(is_base64(text), "invalid base64");
    "date", 71, |text| unless(parse_date(text).is_some(), "invalid date");
    "datetime", 71, |text| unless(check_datetime(text).is_some(), "invalid datetime");
}

fn named(name: &str) -> Option<Value> {
    FORMATS.iter().find(|format| format.name == name).map(Format)
}

fn unless(is_valid: bool, complaint: &'static str) -> Complaints {
    if is_valid { Vec::new() } else { vec![complaint] }
}

/// At most 63 bytes, and of the right shape.
fn short(text: &str, is_shaped: bool, complaint: &'static str) -> Complaints {
    [unless(text.len() <= 63, "must be no more than 63 characters"), unless(is_shaped, complaint)].concat()
}

/// Letters and digits, with any of `inner` between them.
fn is_word(text: &str, inner: &[char]) -> bool {
    !text.is_empty()
        && text.trim_matches(inner) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(&c))
}

fn is_label(text: &str) -> bool {
    is_word(text, &['-']) && !text.contains(|c: char| c.is_ascii_uppercase())
}

fn label(text: &str) -> Complaints {
    short(text, is_label(text), "a lowercase RFC 1123 label must be alphanumeric, with only '-' in between")
}

fn letter_first_label(text: &str) -> Complaints {
    let is_shaped = is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase());
    short(text, is_shaped, "a DNS-1035 label must be a lowercase RFC 1123 label that starts with a letter")
}

fn subdomain(text: &str) -> Complaints {
    let shape = unless(text.split('.').all(is_label), "a lowercase RFC 1123 subdomain must be labels joined by '.'");
    [unless(text.len() <= 253, "must be no more than 253 characters"), shape].concat()
}

fn name_part(text: &str) -> Complaints {
    short(text, is_word(text, &['-', '_', '.']), "a name must be alphanumeric, with only '-', '_' or '.' in between")
}

fn qualified_name(text: &str) -> Complaints {
    let (prefix, name) = match text.split_once('/') {
        Some((_, name)) if name.contains('/') => return vec!["a qualified name must have at most one '/'"],
        Some((prefix, name)) => (subdomain(prefix), name),
        None => (Vec::new(), text),
    };
    [prefix, unless(!name.is_empty(), "the name must not be empty"), name_part(name)].concat()
}

/// A prefix may end in a dash. Kubernetes overlooks the byte before that dash too.
fn as_prefix(text: &str, check: fn(&str) -> Complaints) -> Complaints {
    match text.as_bytes() {
        [stem @ .., _, b'-'] => check(&(String::from_utf8_lossy(stem) + "a")),
        _ => check(text),
    }
}

/// Each of the four dashes may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, width| {
        let rest = if width == 8 { rest } else { rest.strip_prefix('-').unwrap_or(rest) };
        let (group, rest) = rest.split_at_checked(width)?;
        group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

fn is_base64(text: &str) -> bool {
    let digits = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - digits.len() <= 2
        && digits.chars().all(|c| c.is_ascii_alphanumeric() || c == '+' || c == '/')
}

/// Looser than `timestamp()`: either case, any offset, and any character for the decimal point.
fn check_datetime(text: &str) -> Option<()> {
    let text = text.to_ascii_lowercase();
    let mut parts = text.split('t');
    parse_date(parts.next()?)?;
    let (clock, rest) = parts.next()?.split_at_checked(8)?;
    let fits = |text: &str, limits: &[i64]| {
        text.split(':').count() == limits.len()
            && text.split(':').zip(limits).all(|(part, most)| number(part, 2, *most).is_some())
    };
    let fraction = rest.strip_suffix('z').or_else(|| {
        let (fraction, zone) = rest.split_at_checked(rest.len().checked_sub(6)?)?;
        fits(zone.strip_prefix(['+', '-'])?, &[99, 99]).then_some(fraction)
    })?;
    let digits = fraction.strip_prefix(|c| c != '\n').filter(|digits| !digits.is_empty());
    let is_fraction = digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    (fits(clock, &[23, 59, 59]) && (fraction.is_empty() || is_fraction)).then_some(())
}
