//! Reads RE2's character classes and escapes. `\d`, `\s` and `\w` are ASCII only.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::parse::Parser;
use crate::meter::Cause::{self, Regex};

const BAD_ESCAPE: Cause = Regex("it has an escape that RE2 does not know");
const BAD_CLASS: Cause = Regex("it names an unknown class");

/// Each class as the first and last characters of its ranges.
const POSIX_CLASSES: [(&str, &str); 14] = [
    ("alnum", "09AZaz"),
    ("alpha", "AZaz"),
    ("ascii", "\0\x7f"),
    ("blank", "\t\t  "),
    ("cntrl", "\0\x1f\x7f\x7f"),
    ("digit", "09"),
    ("graph", "!~"),
    ("lower", "az"),
    ("print", " ~"),
    ("punct", "!/:@[`{~"),
    ("space", "\t\r  "),
    ("upper", "AZ"),
    ("word", "09AZ__az"),
    ("xdigit", "09AFaf"),
];

fn from_ranges(ends: &str) -> ClassUnicode {
    let pairs = ends.as_bytes().as_chunks().0.iter();
    ClassUnicode::new(pairs.map(|&[first, last]| ClassUnicodeRange::new(first.into(), last.into())))
}

/// A general category or a script.
fn unicode_class(name: &str) -> Option<ClassUnicode> {
    const FOUR_LETTER_SCRIPTS: [&str; 9] = ["ahom", "cham", "kawi", "lisu", "miao", "modi", "newa", "thai", "toto"];
    let name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    let look_up = |property: &str| match regex_syntax::parse(&format!("\\p{{{property}={name}}}")).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(only) => {
            Some(ClassUnicode::new(str::from_utf8(&only.0).ok()?.chars().map(|c| ClassUnicodeRange::new(c, c))))
        }
        _ => None,
    };
    match name.as_str() {
        _ if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_alphabetic()) => None,
        "cs" | "surrogate" => Some(ClassUnicode::empty()),
        // RE2 does not know the four-letter codes of scripts, such as `Latn`.
        _ if name.len() == 4 && !FOUR_LETTER_SCRIPTS.contains(&name.as_str()) => look_up("gc"),
        _ => look_up("gc").or_else(|| look_up("sc")),
    }
}

impl Parser<'_> {
    /// Adds the other cases if they are ignored, and only then negates.
    fn finish_class(&mut self, mut class: ClassUnicode, negated: bool) -> Result<ClassUnicode, Cause> {
        self.meter.work(class.ranges().len())?;
        if self.flags.ignore_case {
            self.meter.work(class.iter().map(ClassUnicodeRange::len).sum::<usize>() / 8)?;
            class.try_case_fold_simple().map_err(|_| BAD_CLASS)?;
        }
        if negated {
            class.negate();
        }
        Ok(class)
    }

    /// A range of code points, less the surrogates, which no string holds.
    pub(super) fn range(&mut self, first: u32, last: u32) -> Result<ClassUnicode, Cause> {
        let (first, last) = (char::from_u32(first).unwrap_or('\u{e000}'), char::from_u32(last).unwrap_or('\u{d7ff}'));
        self.finish_class(ClassUnicode::new((first <= last).then(|| ClassUnicodeRange::new(first, last))), false)
    }

    /// Reads a class such as `\d` or `\p{Greek}`, if one is next.
    pub(super) fn named_class(&mut self) -> Result<Option<ClassUnicode>, Cause> {
        let Some((letter, rest)) = self.rest.strip_prefix('\\').and_then(|rest| rest.split_at_checked(1)) else {
            return Ok(None);
        };
        let mut negated = letter.starts_with(|c: char| c.is_ascii_uppercase());
        let class;
        (class, self.rest) = match letter {
            "d" | "D" => (from_ranges("09"), rest),
            "s" | "S" => (from_ranges("\t\n\x0c\r  "), rest),
            "w" | "W" => (from_ranges("09AZ__az"), rest),
            "p" | "P" => {
                let braced = rest.strip_prefix('{').map(|rest| rest.split_once('}'));
                let (name, rest) = braced.unwrap_or(rest.split_at_checked(1)).ok_or(BAD_CLASS)?;
                negated ^= name.starts_with('^');
                self.meter.work(200)?;
                (unicode_class(name.strip_prefix('^').unwrap_or(name)).ok_or(BAD_CLASS)?, rest)
            }
            _ => return Ok(None),
        };
        self.finish_class(class, negated).map(Some)
    }

    /// Reads a class such as `[:alpha:]`, if one is next.
    fn posix_class(&mut self) -> Result<Option<ClassUnicode>, Cause> {
        let Some(inside) = self.rest.strip_prefix("[:") else { return Ok(None) };
        self.meter.work(inside.len() / 16)?;
        let Some((name, rest)) = inside.split_once(":]") else { return Ok(None) };
        self.rest = rest;
        let bare = name.strip_prefix('^').unwrap_or(name);
        let (_, ranges) = POSIX_CLASSES.iter().find(|(known, _)| *known == bare).ok_or(BAD_CLASS)?;
        self.finish_class(from_ranges(ranges), bare != name).map(Some)
    }

    /// Reads what follows a `[`. A `]` that comes first is a member.
    pub(super) fn bracketed_class(&mut self) -> Result<ClassUnicode, Cause> {
        let negated = self.eat("^");
        let mut class = self.class_member()?;
        while !self.eat("]") {
            self.meter.work(class.ranges().len())?;
            class.union(&self.class_member()?);
        }
        if negated {
            class.negate();
        }
        Ok(class)
    }

    fn class_member(&mut self) -> Result<ClassUnicode, Cause> {
        if let Some(class) = self.posix_class()? {
            return Ok(class);
        }
        if let Some(class) = self.named_class()? {
            return Ok(class);
        }
        let first = self.class_character()?;
        let last = if !self.rest.starts_with("-]") && self.eat("-") { self.class_character()? } else { first };
        if first <= last { self.range(first, last) } else { Err(Regex("a range of characters is backwards")) }
    }

    fn class_character(&mut self) -> Result<u32, Cause> {
        match self.next().ok_or(Regex("a `[` is not closed"))? {
            '\\' => self.escaped_character(),
            other => Ok(other.into()),
        }
    }

    /// Reads what follows a backslash that stands for one character.
    pub(super) fn escaped_character(&mut self) -> Result<u32, Cause> {
        let octal_digits = self.rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        // A lone digit other than 0 would be a back-reference.
        if octal_digits > 1 || self.rest.starts_with('0') {
            return self.code_point(self.rest.split_at_checked(octal_digits).map(|(digits, _)| digits), 8, "");
        }
        match self.next().ok_or(BAD_ESCAPE)? {
            'x' if self.eat("{") => self.code_point(self.rest.split_once('}').map(|(digits, _)| digits), 16, "}"),
            'x' => self.code_point(self.rest.get(..2), 16, ""),
            'a' => Ok(7),
            't' => Ok(9),
            'n' => Ok(10),
            'v' => Ok(11),
            'f' => Ok(12),
            'r' => Ok(13),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c.into()),
            _ => Err(BAD_ESCAPE),
        }
    }

    /// Takes the digits that are next, and their closer.
    fn code_point(&mut self, digits: Option<&str>, radix: u32, closer: &str) -> Result<u32, Cause> {
        let digits = digits.filter(|digits| !digits.starts_with('+')).ok_or(BAD_ESCAPE)?;
        self.eat(digits);
        self.eat(closer);
        u32::from_str_radix(digits, radix).ok().filter(|code| *code <= char::MAX.into()).ok_or(BAD_ESCAPE)
    }
}
