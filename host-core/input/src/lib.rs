//! Reading what people hand to Berth: files, folders and standard input, as they really save them.

mod document;
mod file;
mod locate;
mod mistake;
pub mod objects;
pub mod report;
mod source;
mod table;
mod text;
mod workbook;
mod yaml;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use berth_engine::types::Finding;

pub use self::document::{Document, or_default_namespace};
use self::report::{Problem, nearest};
pub use self::source::Source;
pub use self::table::{Header, Row, Table};
pub use self::text::Text;

/// Everything in a command's `FILES`.
#[derive(Debug, Default)]
pub struct Input {
    /// The objects of the YAML and JSON files, with lists opened.
    pub documents: Vec<Document>,
    /// The files that are neither, such as a CSV or what `scontrol` prints.
    pub texts: Vec<Arc<Source>>,
}

impl Input {
    /// Reads files, folders and `-`.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Problem> {
        Self::from_sources(Source::read_all(paths)?)
    }

    pub fn from_sources(sources: impl IntoIterator<Item = Arc<Source>>) -> Result<Self, Problem> {
        let mut input = Self::default();
        for source in sources {
            if !source.holds_documents() {
                input.texts.push(source);
            } else if source.is_cut_off_list() {
                let finding = Finding::error("cut-off", "the file ends before its list's `kind`, so it is cut off");
                let finding = finding.with_help("save it again; a list that is written by hand needs `kind: List`");
                return Err(Problem::at(finding, &source, source.text.trim_end().len()..source.text.trim_end().len()));
            } else {
                input.documents.extend(Document::read_all(&source)?);
            }
        }
        Ok(input)
    }

    /// The objects of one kind, by namespace and name. `group` is empty for the core API. An object given twice counts
    /// once, and two different objects with one name are an error.
    pub fn of_kind(&self, group: &str, kind: &str) -> Result<Vec<&Document>, Problem> {
        let mut found = BTreeMap::new();
        for document in &self.documents {
            let subject = &document.subject;
            if let Some(other) = document.group().filter(|&own| own != group) {
                if subject.kind == kind && is_wrong_group(other, group) {
                    return Err(wrong_group(document, group));
                }
                continue;
            }
            if subject.kind != kind {
                if is_misspelling(&subject.kind, kind) {
                    let finding = Finding::error("unknown-kind", format!("unknown kind `{}`", subject.kind));
                    return Err(document.problem(finding.at("kind").with_help(format!("did you mean `{kind}`?"))));
                }
                continue;
            }
            if subject.name.is_empty() {
                let finding = Finding::error("missing-field", format!("this {kind} has no name"));
                return Err(document.problem(finding.at("metadata.name")));
            }
            if let Some(first) = found.insert((document.namespace(), &subject.name), document)
                && !first.same_content(document)
            {
                return Err(duplicate(first, document));
            }
        }
        Ok(found.into_values().collect())
    }

    /// Gives a finding the place of its subject's field, if the subject came from these files.
    pub fn locate(&self, finding: Finding) -> Problem {
        match self.documents.iter().find(|document| document.is(&finding.subject)) {
            Some(document) => document.problem(finding),
            None => finding.into(),
        }
    }
}

/// Short kinds are one letter apart by right, as `Role` and `Rule` are.
fn is_misspelling(written: &str, kind: &str) -> bool {
    written.eq_ignore_ascii_case(kind)
        || (kind.len() > 8 && written.len().abs_diff(kind.len()) <= 1 && strsim::osa_distance(written, kind) == 1)
}

/// Whether a group is more likely a slip than someone else's, with a kind of the same name.
fn is_wrong_group(written: &str, group: &str) -> bool {
    matches!(written, "" | "core") || (!group.is_empty() && nearest(written, [group]).is_some())
}

fn wrong_group(document: &Document, group: &str) -> Problem {
    let Document { api_version, subject, .. } = document;
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let meant = if group.is_empty() { version.into() } else { format!("{group}/{version}") };
    let finding = Finding::error("unknown-kind", format!("`{api_version}` has no kind `{}`", subject.kind));
    document.problem(finding.at("apiVersion").with_help(format!("did you mean `{meant}`?")))
}

fn duplicate(first: &Document, second: &Document) -> Problem {
    let message = format!("two different objects are the {} `{}`", second.subject.kind, second.subject.name);
    let help = match first.place("metadata.name") {
        Some(place) => format!("the other is at {place}; rename one, or leave one out"),
        None => "rename one, or leave one out".into(),
    };
    second.problem(Finding::error("duplicate-object", message).at("metadata.name").with_help(help))
}
