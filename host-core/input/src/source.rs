//! The text of an input file, and what kind of text it is.

use std::path::Path;

use crate::workbook::SHEET_SEPARATOR;

pub(crate) const DOCUMENT_EXTENSIONS: [&str; 4] = ["json", "jsonl", "yaml", "yml"];
pub(crate) const TABLE_EXTENSIONS: [&str; 2] = ["csv", "tsv"];

/// The text of one input file, with `\n` line ends.
#[derive(Debug)]
pub struct Source {
    /// What to call it in a message.
    pub name: String,
    pub text: String,
}

impl Source {
    /// The workbook's name and the sheet's, if it is from one.
    pub fn sheet(&self) -> Option<(&str, &str)> {
        let mut splits =
            self.name.match_indices(SHEET_SEPARATOR).map(|(at, _)| (&self.name[..at], &self.name[at + 1..]));
        splits.find(|(workbook, _)| has_extension(workbook, &["xlsx", "xlsm"]) || *workbook == "standard input")
    }

    /// Whether it is YAML or JSON, by its name or else by its first line.
    pub(crate) fn holds_documents(&self) -> bool {
        if has_extension(&self.name, &DOCUMENT_EXTENSIONS) || has_extension(&self.name, &TABLE_EXTENSIONS) {
            return has_extension(&self.name, &DOCUMENT_EXTENSIONS);
        }
        let mut lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let Some(first) = lines.next() else { return true };
        // A longer rule is a heading of `clush -b`.
        let opens_document = ["{", "[", "---", "- ", "%YAML"].iter().any(|start| first.starts_with(start));
        (opens_document && !first.starts_with("----") && self.sheet().is_none())
            || self.text.lines().any(|line| line.starts_with("kind:") || line.starts_with("apiVersion:"))
    }

    /// Whether it is YAML from `kubectl` that ends early. That is still valid, but the list's `kind` comes last.
    pub(crate) fn is_cut_off_list(&self) -> bool {
        let text = self.text.trim_end();
        if text.starts_with('{') && text.ends_with('}') {
            return false;
        }
        let mut kind = None;
        for line in text.lines().rev().take_while(|line| !line.starts_with("---")) {
            kind = kind.or(line.strip_prefix("kind:").map(|kind| kind.trim().trim_matches(['"', '\''])));
            if kind.is_some_and(|kind| kind == "List" || !"List".starts_with(kind)) {
                return false;
            }
        }
        let last = text.rsplit("\n---").next().unwrap_or(text);
        last.starts_with("items:")
            || last.contains("\nitems:")
            || (!text.is_empty() && "apiVersion: v1\nitems".starts_with(text))
    }
}

pub(crate) fn has_extension(path: impl AsRef<Path>, extensions: &[&str]) -> bool {
    path.as_ref().extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
