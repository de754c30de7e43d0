//! Replacing or adding one item of a YAML file's list, with every other byte left as it is.

use std::ops::Range;

use granit_parser::{Event, Parser};

/// Where the items of the first document are.
pub(crate) struct List<'a> {
    text: &'a str,
    style: Style,
    items: Vec<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Items begin with `-`, or there are none yet.
    Block,
    /// Items are in brackets, which close at this byte.
    Flow(usize),
    /// One mapping with no list around it.
    Single,
}

impl<'a> List<'a> {
    /// `text` is valid YAML.
    pub fn find(text: &'a str) -> Self {
        let (mut list, mut depth) = (Self { text, style: Style::Block, items: Vec::new() }, 0);
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let bytes = span.start.byte_offset().unwrap_or(0)..span.end.byte_offset().unwrap_or(0);
            let is_bracket = text.get(bytes.clone()).is_some_and(|token| token.starts_with([']', '}']));
            let item_depth = usize::from(list.style != Style::Single);
            match event {
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    if depth == 0 && matches!(event, Event::MappingStart(..)) {
                        list.style = Style::Single;
                    }
                    if depth == item_depth || (depth == 0 && list.style == Style::Single) {
                        list.items.push(bytes.start..bytes.start);
                    }
                    depth += 1;
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => depth -= 1,
                Event::Scalar(..) | Event::Alias(_) if depth > 0 => {}
                _ => continue,
            }
            let has_text =
                if matches!(event, Event::Scalar(..) | Event::Alias(_)) { !bytes.is_empty() } else { is_bracket };
            if depth == 0 && list.style == Style::Block && is_bracket {
                list.style = Style::Flow(bytes.start);
            } else if let Some(item) = list.items.last_mut().filter(|_| has_text) {
                // The span of a bracket takes in the comment after it.
                item.end = if is_bracket && !matches!(event, Event::Scalar(..)) { bytes.start + 1 } else { bytes.end };
            }
            if depth == 0 {
                break;
            }
        }
        list
    }

    pub fn is_flow(&self) -> bool {
        matches!(self.style, Style::Flow(_))
    }

    pub fn item(&self, index: usize) -> &'a str {
        self.items.get(index).and_then(|item| self.text.get(item.clone())).unwrap_or_default()
    }

    /// The text with `lines` in place of an item, or after the last if there is no such item.
    pub fn with(&self, index: Option<usize>, lines: &[String]) -> String {
        let (text, last) = (self.text, self.items.last());
        let joined = |column: usize| lines.join(&format!("\n{:column$}", ""));
        let splice = |bytes: Range<usize>, new: &str| [&text[..bytes.start], new, &text[bytes.end..]].concat();
        if let Some(item) = index.and_then(|index| self.items.get(index)) {
            return match self.style {
                Style::Flow(_) => splice(item.clone(), &joined(2)),
                _ => splice(item.clone(), &joined(item.start - self.line_start(item.start))),
            };
        }
        match (self.style, last) {
            (Style::Flow(_), Some(last)) => splice(last.end..last.end, &format!(",\n  {}", joined(2))),
            (Style::Flow(end), None) => splice(end..end, &joined(2)),
            (Style::Single, Some(only)) => {
                let lines = self.line_start(only.start)..self.line_end(only.end);
                let item = text[lines.clone()].trim_end_matches('\n').replace('\n', "\n  ");
                splice(lines, &format!("- {item}\n- {}\n", joined(2)))
            }
            _ => {
                let dash = self.items.first().and_then(|first| text[..first.start].rfind('-'));
                let indent = dash.map_or(0, |dash| dash - self.line_start(dash));
                let end = self.document_end(last.map(|last| last.end));
                let line_break = if end == 0 || text[..end].ends_with('\n') { "" } else { "\n" };
                splice(end..end, &format!("{line_break}{:indent$}- {}\n", "", joined(indent + 2)))
            }
        }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |line_break| line_break + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |line_break| at + line_break + 1)
    }

    /// Comments after the last item stay with it.
    fn document_end(&self, last_item: Option<usize>) -> usize {
        let markers = ["\n...", "\n---"].into_iter().take(1 + usize::from(last_item.is_some()));
        let from = last_item.unwrap_or(0).saturating_sub(1);
        let after = self.text.get(from..).unwrap_or_default();
        markers.filter_map(|marker| after.find(marker)).min().map_or(self.text.len(), |marker| from + marker + 1)
    }
}
