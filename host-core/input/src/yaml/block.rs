//! A short cut for the block style that `kubectl` writes, about ten times as fast as the general parser.
//!
//! It takes only plain lines itself, and hands every other entry to that parser. Where it is not sure to get the same
//! JSON, it gives up, and the whole file goes the general way.

use std::ops::Range;
use std::sync::Arc;

use super::{MAX_DEPTH, convert_part, literal};
use crate::Source;

/// The parts of a large file that can each be converted by themselves.
pub(crate) struct Pieces {
    /// Its documents, or the items of its one list.
    pub objects: Vec<Range<usize>>,
    /// For a list, the lines before and after its items.
    pub list: Option<String>,
}

pub(crate) fn pieces(text: &str) -> Option<Pieces> {
    let starts = |opening: &'static str| memchr::memmem::find_iter(text.as_bytes(), opening).map(|at| at + 1);
    let between =
        |starts: Vec<usize>, end| starts.iter().zip(starts.iter().skip(1).chain([&end])).map(|(&a, &b)| a..b).collect();
    let Some(items) = starts("\nitems:\n- ").next() else {
        let documents = [0].into_iter().chain(starts("\n---\n")).collect();
        return Some(Pieces { objects: between(documents, text.len()), list: None });
    };
    // A line of the list's own that stands between two items fails the item before it.
    let items: Vec<_> = starts("\n- ").filter(|&start| start > items).collect();
    let (first, last) = (*items.first()?, *items.last()?);
    let lines = text[last..].split_inclusive('\n').enumerate();
    let end = last
        + lines.take_while(|(at, line)| *at == 0 || line.starts_with([' ', '\n'])).map(|it| it.1.len()).sum::<usize>();
    Some(Pieces { list: Some([&text[..first], &text[end..]].concat()), objects: between(items, end) })
}

/// The JSON of one document, or of a list with one item.
pub(crate) fn convert(source: &Arc<Source>, text: &str) -> Option<String> {
    let text = text.strip_prefix("---\n").unwrap_or(text);
    let mut reader =
        Reader { source, text, line: "", start: 0, indent: None, next: 0, keys: Vec::new(), json: String::new() };
    reader.json.reserve(text.len());
    reader.advance();
    reader.collection(reader.indent?, 0)?;
    reader.indent.is_none().then_some(reader.json)
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    text: &'a str,
    /// What is left of the current line, and where that starts in the text.
    line: &'a str,
    start: usize,
    /// Its column. None at the end of the text.
    indent: Option<usize>,
    /// Where the line after it starts.
    next: usize,
    /// Those of all open mappings.
    keys: Vec<&'a str>,
    json: String,
}

impl<'a> Reader<'a> {
    /// Goes to the next line that is not blank.
    fn advance(&mut self) {
        self.indent = None;
        while self.indent.is_none() && self.next < self.text.len() {
            let rest = &self.text.as_bytes()[self.next..];
            let indent = rest.iter().take_while(|&&byte| byte == b' ').count();
            let length = indent + memchr::memchr(b'\n', &rest[indent..]).unwrap_or(rest.len() - indent);
            (self.start, self.line) = (self.next + indent, &self.text[self.next + indent..self.next + length]);
            self.indent = Some(indent).filter(|_| !self.line.is_empty());
            self.next += length + 1;
        }
        if self.indent.is_none() {
            (self.start, self.line) = (self.text.len(), "");
        }
    }

    fn collection(&mut self, indent: usize, depth: usize) -> Option<()> {
        // An entry that is handed over may be as deep again.
        if depth > MAX_DEPTH / 4 {
            return None;
        }
        let (is_list, outer_keys) = (self.line.starts_with("- "), self.keys.len());
        self.json.push(if is_list { '[' } else { '{' });
        while self.indent == Some(indent) && self.line.starts_with("- ") == is_list {
            if is_list { self.item(indent, depth) } else { self.entry(indent, outer_keys, depth) }?;
        }
        self.keys.truncate(outer_keys);
        self.json.push(if is_list { ']' } else { '}' });
        (self.indent <= Some(indent)).then_some(())
    }

    fn item(&mut self, indent: usize, depth: usize) -> Option<()> {
        let (start, rest) = (self.start, &self.line[2..]);
        self.separate();
        if split_entry(rest).is_some() {
            (self.line, self.start, self.indent) = (rest, start + 2, Some(indent + 2));
            return self.collection(indent + 2, depth + 1);
        }
        self.advance();
        if self.indent <= Some(indent) && self.scalar(rest) { Some(()) } else { self.hand_over(start, indent) }
    }

    fn entry(&mut self, indent: usize, outer_keys: usize, depth: usize) -> Option<()> {
        let (start, (key, value)) = (self.start, split_entry(self.line)?);
        // Keys are nearly always sorted, so the greatest is kept last, and a greater one needs no search.
        let own = &self.keys[outer_keys..];
        match own.last().is_none_or(|&last| last < key) {
            true => self.keys.push(key),
            false if own.len() > 1000 || own.contains(&key) => return None,
            false => self.keys.insert(self.keys.len() - 1, key),
        }
        self.advance();
        let is_nested = self.indent > Some(indent) || self.indent == Some(indent) && self.line.starts_with("- ");
        if value.is_empty() && !is_nested {
            return Some(());
        }
        self.separate();
        let before = self.json.len();
        self.json.extend(["\"", key, "\":"]);
        if value.is_empty() {
            return self.collection(self.indent?, depth + 1);
        }
        let is_octal = value.starts_with('0') && matches!(key, "mode" | "defaultMode");
        if self.indent <= Some(indent) && !is_octal && self.scalar(value) {
            return Some(());
        }
        self.json.truncate(before);
        self.hand_over(start, indent)
    }

    fn separate(&mut self) {
        if !self.json.ends_with(['[', '{']) {
            self.json.push(',');
        }
    }

    /// Writes a value that is all on one line and needs no escapes. False if it is any other.
    fn scalar(&mut self, value: &str) -> bool {
        let is_safe =
            |text: &str| text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\'' | b'\\'));
        match value.as_bytes() {
            b"{}" | b"[]" => self.json.push_str(value),
            [b'"', .., b'"'] | [b'\'', .., b'\''] if is_safe(&value[1..value.len() - 1]) => {
                self.json.extend(["\"", &value[1..value.len() - 1], "\""]);
            }
            [first, ..] if (first.is_ascii_alphanumeric() || *first == b'/') && is_safe(value) && is_plain(value) => {
                match literal(value) {
                    Some(literal) => self.json.push_str(literal),
                    None => self.json.extend(["\"", value, "\""]),
                }
            }
            _ => return false,
        }
        true
    }

    /// Has the general parser convert the entry or item at `start`, which ends where the indentation does.
    fn hand_over(&mut self, start: usize, indent: usize) -> Option<()> {
        while self.indent > Some(indent) {
            self.advance();
        }
        let end = self.start - self.indent.unwrap_or(0);
        let text = " ".repeat(indent) + &self.text[start..end];
        let json = convert_part(self.source, &text).ok()?.json;
        let inner = json.get(1..json.len().checked_sub(2)?).filter(|inner| !inner.is_empty())?;
        self.json.push_str(inner);
        Some(())
    }
}

/// Whether no part of an unquoted value is a key or a comment.
fn is_plain(value: &str) -> bool {
    !value.ends_with([':', ' ']) && !value.as_bytes().windows(2).any(|pair| matches!(pair, b": " | b" #"))
}

/// The key and the value of a line whose key is a plain word. A quoted word counts too.
fn split_entry(line: &str) -> Option<(&str, &str)> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'/' | b'-' | b'_' | b'+');
    let (is_quoted, bytes) = (line.starts_with('"'), line.as_bytes());
    let start = usize::from(is_quoted);
    let end = start + bytes[start..].iter().take_while(|byte| is_word(byte)).count();
    let rest = line[end..].strip_prefix(if is_quoted { "\":" } else { ":" })?;
    let value = if rest.is_empty() { rest } else { rest.strip_prefix(' ').filter(|value| !value.is_empty())? };
    (end > start && end < 1000 && bytes[start].is_ascii_alphanumeric()).then_some((&line[start..end], value))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ITEM: &str = r#"- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      last-applied: |
        {"a": 1}

        # b
      "1": 'it''s'
    labels: {}
    name: "007"
  spec:
    containers:
    - args:
      - --flag=a
      - 9.10
      - a long line that
        goes on
      image: example.com/a:1
      empty:
      mode: 0644
    - name: b # why
      ready: true
    when: null
"#;

    #[test]
    fn whatever_it_converts_is_as_the_general_parser_has_it() {
        let source = Arc::new(Source { name: String::new(), text: String::new() });
        let general = |text: &str| convert_part(&source, text).ok().map(|it| it.json.trim_end().to_owned());
        assert_eq!(convert(&source, ITEM), Some(general(ITEM).unwrap()));
        let mut converted = 0;
        for at in 0..ITEM.len() {
            let changes =
                [" ", "\n", "- ", ": ", ":", "#", " #", "\"", "'", "\t", "&a ", "*a", "é", "\n  kind: a\n", "\n- "];
            let texts = changes.map(|change| format!("{}{change}{}", &ITEM[..at], &ITEM[at..]));
            for text in texts.into_iter().chain([format!("{}{}", &ITEM[..at], &ITEM[at + 1..]), ITEM[..at].into()]) {
                if let Some(json) = convert(&source, &text) {
                    assert_eq!(Some(json), general(&text), "{text}");
                    converted += 1;
                }
            }
        }
        assert!(converted > 1000, "{converted}");
    }
}
