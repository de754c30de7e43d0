//! A CSV file as a spreadsheet saves it: any usual separator, titles above the header, empty rows.

use std::ops::Range;
use std::sync::Arc;

use berth_engine::types::Finding;
use csv::{ReaderBuilder, StringRecord, Trim};

use super::Source;
use crate::report::{Problem, nearest};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must be within this many rows of the top.
const HEADER_ROWS: usize = 30;

/// The rows below a header. Cells are trimmed text and are never read as numbers.
#[derive(Debug)]
pub struct Table {
    source: Arc<Source>,
    header: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub struct Row {
    cells: StringRecord,
    bytes: Range<usize>,
}

impl Row {
    /// The cell in a column that [`Table::column`] found. Empty where the row is short.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    fn names(&self) -> Vec<String> {
        self.cells.iter().map(|cell| cell.trim_start_matches(['#', '\u{feff}']).trim().to_lowercase()).collect()
    }
}

impl Table {
    /// Finds the header that has all `required` columns, in any case and order. Unknown columns are ignored, unless one
    /// looks like a misspelling of an `optional` column.
    pub fn read(source: &Arc<Source>, required: &[&str], optional: &[&str]) -> Result<Self, Problem> {
        let present = |row: &Row| required.iter().filter(|&&name| row.names().iter().any(|own| own == name)).count();
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            rows(source, separator).take(HEADER_ROWS).enumerate().map(move |(index, row)| (separator, index, row))
        });
        let Some((separator, index, header)) = candidates.min_by_key(|(_, _, row)| required.len() - present(row))
        else {
            let finding = Finding::error("missing-column", format!("`{}` is empty", source.name));
            return Err(finding.with_help(expected_header(required)).into());
        };
        let mut table = Self { source: source.clone(), header: header.names(), rows: Vec::new() };
        table.check_header(required, optional).map_err(|finding| table.problem(&header, *finding))?;
        for row in rows(source, separator).skip(index + 1) {
            // Files that were joined repeat their header.
            let repeats_header = row.cell(0).eq_ignore_ascii_case(header.cell(0)) && row.names() == table.header;
            if repeats_header || row.cell(0).starts_with('#') {
                continue;
            }
            if row.cells.iter().skip(table.header.len()).any(|cell| !cell.is_empty()) {
                let message = format!("this row has {} cells and the header {}", row.cells.len(), table.header.len());
                let help = format!("put a cell that holds `{}` in double quotes", separator.escape_ascii());
                return Err(table.problem(&row, Finding::error("invalid-row", message).with_help(help)));
            }
            table.rows.push(row);
        }
        Ok(table)
    }

    fn check_header(&self, required: &[&str], optional: &[&str]) -> Result<(), Box<Finding>> {
        let known = || required.iter().chain(optional).copied();
        for name in known() {
            let unknown = self.header.iter().filter(|own| !known().any(|known| known == *own));
            let misspelt = unknown.into_iter().find(|own| nearest(own, [name]).is_some());
            let finding = match (self.header.iter().filter(|own| *own == name).count(), misspelt) {
                (2.., _) => Finding::error("duplicate-column", format!("two columns are named `{name}`")),
                (0, Some(own)) => Finding::error("unknown-column", format!("unknown column `{own}`"))
                    .with_help(format!("did you mean `{name}`?")),
                (0, None) if required.contains(&name) => {
                    Finding::error("missing-column", format!("no column is named `{name}`"))
                        .with_help(expected_header(required))
                }
                _ => continue,
            };
            return Err(Box::new(finding));
        }
        Ok(())
    }

    /// The index of a column, by its lower-case name.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|own| own == name)
    }

    /// Places a finding on a row, and on the cell if the finding's path names a column.
    pub fn problem(&self, row: &Row, finding: Finding) -> Problem {
        let line = self.source.text.get(row.bytes.clone()).unwrap_or_default();
        let cell = self.column(&finding.path).and_then(|column| {
            let end_of = |from: usize, cell: &str| Some(from + line[from..].find(cell)? + cell.len());
            let end = row.cells.iter().take(column + 1).try_fold(0, end_of)?;
            Some(end - row.cell(column).len()..end).filter(|cell| !cell.is_empty())
        });
        let within = cell.unwrap_or(line.len() - line.trim_start().len()..line.trim_end().len());
        Problem::at(finding, &self.source, row.bytes.start + within.start..row.bytes.start + within.end)
    }
}

fn expected_header(required: &[&str]) -> String {
    format!("a header row must name the columns `{}`", required.join("`, `"))
}

/// The rows that are not empty. With rows of any length allowed, no text is invalid CSV.
fn rows(source: &Source, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    let mut reader = builder.from_reader(source.text.as_bytes());
    let all = std::iter::from_fn(move || {
        let (start, mut cells) = (reader.position().byte() as usize, StringRecord::new());
        reader.read_record(&mut cells).ok()?.then(|| Row { cells, bytes: start..reader.position().byte() as usize })
    });
    all.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}
