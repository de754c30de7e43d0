//! YAML rewritten as JSON text, with a map back to the file. Scalars keep their spelling, so `9.10` can still be read
//! as text.

pub(super) mod block;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use berth_engine::types::Finding;
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Source;
use super::locate::Entries;
use crate::report::Problem;

const MAX_DEPTH: usize = 100;
const MAX_ALIAS_BYTES: usize = 64 << 20;

/// One JSON value for each of a file's documents.
#[derive(Debug, Default)]
pub(super) struct Converted {
    pub json: String,
    /// Where each key and value starts in `json`, with its bytes in the file.
    origins: Vec<(usize, Range<usize>)>,
}

impl Converted {
    /// The file's bytes for what stands at `offset` of the JSON.
    pub fn origin(&self, offset: usize) -> Range<usize> {
        let following = self.origins.partition_point(|(start, _)| *start <= offset);
        self.origins.get(following.saturating_sub(1)).map_or(0..0, |(_, bytes)| bytes.clone())
    }
}

pub(super) fn convert(source: &Arc<Source>) -> Result<Converted, Problem> {
    convert_part(source, &source.text)
}

/// Places count from the start of `text`.
pub(super) fn convert_part(source: &Arc<Source>, text: &str) -> Result<Converted, Problem> {
    let parser = Parser::new_from_str(text);
    let mut writer = Writer { source, parser, out: Converted::default(), anchors: HashMap::new(), alias_bytes: 0 };
    loop {
        match writer.next()? {
            (Event::StreamEnd, _) => return Ok(writer.out),
            (event, bytes) if event.is_node() => {
                writer.value(event, bytes, 0)?;
                writer.out.json.push('\n');
            }
            _ => {}
        }
    }
}

struct Writer<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    out: Converted,
    anchors: HashMap<usize, String>,
    alias_bytes: usize,
}

impl<'a> Writer<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Problem> {
        loop {
            match self.parser.next() {
                None => return Ok((Event::StreamEnd, 0..0)),
                Some(Ok((Event::Comment(..), _))) => {}
                Some(Ok((event, Span { start, end, .. }))) => {
                    return Ok((event, start.byte_offset().unwrap_or(0)..end.byte_offset().unwrap_or(0)));
                }
                Some(Err(error)) => {
                    let at = error.marker().byte_offset().unwrap_or(0);
                    return Err(self.error(format!("invalid YAML: {}", error.info()), at..at));
                }
            }
        }
    }

    fn error(&self, message: String, bytes: Range<usize>) -> Problem {
        Problem::at(Finding::error("invalid-yaml", message), self.source, bytes)
    }

    fn mark(&mut self, bytes: &Range<usize>) {
        self.out.origins.push((self.out.json.len(), bytes.clone()));
    }

    fn value(&mut self, event: Event<'a>, bytes: Range<usize>, depth: usize) -> Result<(), Problem> {
        if depth > MAX_DEPTH {
            return Err(self.error(format!("this is nested deeper than the limit of {MAX_DEPTH}"), bytes));
        }
        let (start, anchor) = (self.out.json.len(), event.anchor_id());
        self.mark(&bytes);
        match event {
            Event::Scalar(text, style, _, tag) => {
                let is_text = style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                match literal(&text).filter(|_| !is_text) {
                    Some(literal) => self.out.json.push_str(literal),
                    None => self.out.json.push_str(&quoted(&text)),
                }
            }
            Event::Alias(id) => {
                let Some(json) = self.anchors.get(&id) else {
                    return Err(self.error("this alias is inside its own anchor".into(), bytes));
                };
                self.out.json.push_str(json);
                self.count_copy(start, &bytes)?;
            }
            Event::SequenceStart(..) => self.sequence(depth)?,
            Event::MappingStart(..) => self.mapping(depth)?,
            _ => return Err(self.error("invalid YAML: a value is missing".into(), bytes)),
        }
        if let Some(id) = anchor {
            self.count_copy(start, &bytes)?;
            self.anchors.insert(id, self.out.json[start..].into());
        }
        Ok(())
    }

    fn count_copy(&mut self, start: usize, bytes: &Range<usize>) -> Result<(), Problem> {
        self.alias_bytes += self.out.json.len() - start;
        if self.alias_bytes > MAX_ALIAS_BYTES {
            let message = format!("aliases expand to more than the limit of {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(self.error(message, bytes.clone()));
        }
        Ok(())
    }

    fn separate(&mut self) {
        if !self.out.json.ends_with(['[', '{']) {
            self.out.json.push(',');
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<(), Problem> {
        self.out.json.push('[');
        loop {
            let (event, bytes) = self.next()?;
            if event == Event::SequenceEnd {
                self.out.json.push(']');
                return Ok(());
            }
            self.separate();
            self.value(event, bytes, depth + 1)?;
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<(), Problem> {
        self.out.json.push('{');
        let (mut keys, mut merges) = (HashSet::new(), Vec::new());
        loop {
            let (key, is_merge, key_bytes) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, style, ..), bytes) => {
                    (quoted(&key), key == "<<" && style == ScalarStyle::Plain, bytes)
                }
                (_, bytes) => return Err(self.error("a key must be text; is this an unfilled template?".into(), bytes)),
            };
            let (event, bytes) = self.next()?;
            if is_merge {
                let (start, marks) = (self.out.json.len(), self.out.origins.len());
                self.value(event, bytes.clone(), depth + 1)?;
                self.out.origins.truncate(marks);
                merges.push((self.out.json.split_off(start), bytes));
                continue;
            }
            if !keys.insert(key.clone()) {
                let message =
                    format!("the key `{}` appears twice; is a `---` or a `-` missing?", key.trim_matches('"'));
                return Err(self.error(message, key_bytes));
            }
            self.entry(&key, &key_bytes, event, bytes, depth)?;
        }
        for (json, bytes) in merges {
            self.merge(&json, &bytes, &mut keys)?;
        }
        self.out.json.push('}');
        Ok(())
    }

    fn entry(
        &mut self,
        key: &str,
        key_bytes: &Range<usize>,
        mut value: Event<'a>,
        bytes: Range<usize>,
        depth: usize,
    ) -> Result<(), Problem> {
        if let Event::Scalar(text, ScalarStyle::Plain, 0, None) = &mut value {
            // As in Kubernetes, a key with nothing after it is a key left out.
            if bytes.is_empty() || text.is_empty() {
                return Ok(());
            }
            // Elsewhere a leading zero belongs to an id, but a volume's file mode is octal.
            if matches!(key, "\"mode\"" | "\"defaultMode\"")
                && let Some(Ok(mode)) = text.strip_prefix('0').map(|digits| u32::from_str_radix(digits, 8))
            {
                *text = mode.to_string().into();
            }
        }
        self.separate();
        self.mark(key_bytes);
        self.out.json.extend([key, ":"]);
        self.value(value, bytes, depth + 1)
    }

    /// Adds the entries of a `<<` key that the mapping does not have itself.
    fn merge(&mut self, json: &str, bytes: &Range<usize>, keys: &mut HashSet<String>) -> Result<(), Problem> {
        let mappings = serde_json::from_str::<Vec<Entries>>(json)
            .or_else(|_| serde_json::from_str(json).map(|mapping| vec![mapping]))
            .map_err(|_| self.error("`<<` takes a mapping or a list of mappings".into(), bytes.clone()))?;
        self.mark(bytes);
        for (key, value) in mappings.into_iter().flat_map(|Entries(entries)| entries) {
            if keys.insert(key.get().into()) {
                self.separate();
                self.out.json.extend([RawValue::get(key), ":", value.get()]);
            }
        }
        Ok(())
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The JSON for an unquoted scalar that is not text. `007` and `no` are text.
fn literal(text: &str) -> Option<&str> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some("null"),
        "true" | "True" | "TRUE" => Some("true"),
        "false" | "False" | "FALSE" => Some("false"),
        _ if text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => {
            serde_json::from_str::<IgnoredAny>(text).is_ok().then_some(text)
        }
        _ => None,
    }
}
