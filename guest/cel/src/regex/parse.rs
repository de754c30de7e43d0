//! Reads RE2's syntax, which differs from that of Rust's own parser in many small ways.

use std::mem::take;

use regex_syntax::hir::{Class, Dot, Hir, Look, Repetition};

use crate::meter::Cause::{self, Regex};
use crate::meter::Meter;

/// RE2's limit on a count, on the product of nested counts, and on nesting.
const LIMIT: u32 = 1000;

/// The tree, and the most copies that counts make of any part of it.
pub(super) fn parse(pattern: &str, meter: &mut Meter) -> Result<(Hir, u32), Cause> {
    meter.work(pattern.len().saturating_mul(16))?;
    let mut parser =
        Parser { rest: pattern, flags: Flags::default(), group: Group::default(), outer: Vec::new(), meter };
    let mut follows_repetition = false;
    while !parser.rest.is_empty() {
        let counts = parser.counts()?;
        match counts {
            Some(_) if follows_repetition => return Err(Regex("a repetition is itself repeated")),
            Some((min, max)) => parser.repeat(min, max)?,
            None => parser.element()?,
        }
        follows_repetition = counts.is_some();
    }
    let Item { tree, copies, .. } = parser.group.finish();
    if parser.outer.is_empty() { Ok((tree, copies)) } else { Err(Regex("a `(` is not closed")) }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub(super) ignore_case: bool,
    multi_line: bool,
    dot_takes_newline: bool,
    swap_greed: bool,
}

struct Item {
    tree: Hir,
    /// The largest product of nested counts in it.
    copies: u32,
    height: u32,
}

impl Item {
    fn join(items: Vec<Self>, combine: fn(Vec<Hir>) -> Hir) -> Self {
        let copies = items.iter().map(|item| item.copies).max().unwrap_or(1);
        let height = items.iter().map(|item| item.height).max().unwrap_or(1) + u32::from(items.len() > 1);
        Self { tree: combine(items.into_iter().map(|item| item.tree).collect()), copies, height }
    }
}

/// What has been read since the last open `(`.
#[derive(Default)]
struct Group {
    alternatives: Vec<Item>,
    sequence: Vec<Item>,
    captures: bool,
}

impl Group {
    fn end_alternative(&mut self) {
        self.alternatives.push(Item::join(take(&mut self.sequence), Hir::concat));
    }

    fn finish(mut self) -> Item {
        self.end_alternative();
        let item = Item::join(self.alternatives, Hir::alternation);
        Item { height: item.height + u32::from(self.captures), ..item }
    }
}

pub(super) struct Parser<'p> {
    pub(super) rest: &'p str,
    pub(super) flags: Flags,
    pub(super) meter: &'p mut Meter,
    group: Group,
    outer: Vec<(Group, Flags)>,
}

impl Parser<'_> {
    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn push(&mut self, item: Item) -> Result<(), Cause> {
        if item.copies > LIMIT || item.height > LIMIT {
            return Err(Regex("it repeats or nests more than 1000 times"));
        }
        self.group.sequence.push(item);
        Ok(())
    }

    fn push_atom(&mut self, tree: Hir) -> Result<(), Cause> {
        self.push(Item { tree, copies: 1, height: 1 })
    }

    fn push_literal(&mut self, code: u32) -> Result<(), Cause> {
        let class = self.range(code, code)?;
        self.push_atom(Hir::class(Class::Unicode(class)))
    }

    /// Reads a repetition, if one is next. A brace that does not start one is an ordinary character.
    fn counts(&mut self) -> Result<Option<(u32, Option<u32>)>, Cause> {
        for (symbol, counts) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(symbol) {
                return Ok(Some(counts));
            }
        }
        let Some((min, max, rest)) = braced_counts(self.rest) else { return Ok(None) };
        self.rest = rest;
        if min > max.unwrap_or(LIMIT) || max > Some(LIMIT) {
            return Err(Regex("a count is backwards or over 1000"));
        }
        Ok(Some((min, max)))
    }

    fn repeat(&mut self, min: u32, max: Option<u32>) -> Result<(), Cause> {
        let greedy = self.eat("?") == self.flags.swap_greed;
        let item = self.group.sequence.pop().ok_or(Regex("there is nothing to repeat"))?;
        let copies = if max == Some(0) { 1 } else { item.copies * max.unwrap_or(min).max(1) };
        let tree = Hir::repetition(Repetition { min, max, greedy, sub: Box::new(item.tree) });
        self.push(Item { tree, copies, height: item.height + 1 })
    }

    fn element(&mut self) -> Result<(), Cause> {
        let Flags { multi_line, dot_takes_newline, .. } = self.flags;
        if let Some(class) = self.named_class()? {
            return self.push_atom(Hir::class(Class::Unicode(class)));
        }
        match self.next().unwrap_or_default() {
            '(' => self.open(),
            ')' => {
                let (outer, flags) = self.outer.pop().ok_or(Regex("a `)` closes nothing"))?;
                let item = std::mem::replace(&mut self.group, outer).finish();
                self.flags = flags;
                self.push(item)
            }
            '|' => {
                self.group.end_alternative();
                Ok(())
            }
            '^' => self.push_atom(Hir::look(if multi_line { Look::StartLF } else { Look::Start })),
            '$' => self.push_atom(Hir::look(if multi_line { Look::EndLF } else { Look::End })),
            '.' => self.push_atom(Hir::dot(if dot_takes_newline { Dot::AnyChar } else { Dot::AnyCharExceptLF })),
            '[' => self.bracketed_class().and_then(|class| self.push_atom(Hir::class(Class::Unicode(class)))),
            '\\' => self.escape(),
            other => self.push_literal(other.into()),
        }
    }

    fn escape(&mut self) -> Result<(), Cause> {
        let looks = [("A", Look::Start), ("z", Look::End), ("b", Look::WordAscii), ("B", Look::WordAsciiNegate)];
        if let Some((_, look)) = looks.into_iter().find(|(letter, _)| self.eat(letter)) {
            return self.push_atom(Hir::look(look));
        }
        if !self.eat("Q") {
            return self.escaped_character().and_then(|code| self.push_literal(code));
        }
        let quoted;
        (quoted, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
        quoted.chars().try_for_each(|c| self.push_literal(c.into()))
    }

    /// Reads what follows a `(`: a group, or flags for the rest of the current one.
    fn open(&mut self) -> Result<(), Cause> {
        let (outer_flags, mut captures) = (self.flags, true);
        if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let named = self.rest.split_once('>').filter(|(name, _)| is_name(name));
            self.rest = named.ok_or(Regex("RE2 has no look-behind, and a group's name must be a word"))?.1;
        } else if self.eat("?") {
            captures = false;
            self.read_flags()?;
            if self.next() == Some(')') {
                return Ok(());
            }
        }
        let outer = std::mem::replace(&mut self.group, Group { captures, ..Group::default() });
        self.outer.push((outer, outer_flags));
        Ok(())
    }

    fn read_flags(&mut self) -> Result<(), Cause> {
        const UNKNOWN: Cause = Regex("RE2 has no look-ahead, and only the flags i, m, s and U");
        let letters;
        (letters, self.rest) = self.rest.split_at(self.rest.find([':', ')']).ok_or(UNKNOWN)?);
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        for (letter, value) in on.chars().map(|c| (c, true)).chain(off.chars().map(|c| (c, false))) {
            *match letter {
                'i' => &mut self.flags.ignore_case,
                'm' => &mut self.flags.multi_line,
                's' => &mut self.flags.dot_takes_newline,
                'U' => &mut self.flags.swap_greed,
                _ => return Err(UNKNOWN),
            } = value;
        }
        if letters.ends_with('-') { Err(UNKNOWN) } else { Ok(()) }
    }
}

/// `{2}`, `{2,}` or `{2,5}`, and what follows it.
fn braced_counts(text: &str) -> Option<(u32, Option<u32>, &str)> {
    let count = |digits: &str| {
        let is_count = !digits.is_empty() && !digits.contains(',') && (digits == "0" || !digits.starts_with('0'));
        is_count.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let text = text.strip_prefix('{')?;
    let (inside, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ',')?);
    let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
    Some((count(min)?, if max.is_empty() { None } else { Some(count(max)?) }, rest.strip_prefix('}')?))
}
