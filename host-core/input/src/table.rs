//! A CSV file as a spreadsheet saves it: any usual separator, titles above the header, empty rows.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use berth_engine::types::Finding;
use csv::{ReaderBuilder, StringRecord};

use crate::report::{Problem, nearest};
use crate::source::Source;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must be within this many rows of the top.
const HEADER_ROWS: usize = 30;
const SHOWN_COLUMNS: usize = 40;
/// What a spreadsheet saves for a formula that failed.
const FORMULA_ERRORS: [&str; 8] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"];

/// The rows below a header. Cells are trimmed text and are never read as numbers.
#[derive(Debug)]
pub struct Table {
    source: Arc<Source>,
    header: Vec<String>,
    pub rows: Vec<Row>,
}

/// The columns that a table is read for, by their names in lower case.
#[derive(Clone, Copy, Default)]
pub struct Header<'a> {
    pub required: &'a [&'a str],
    /// A column whose name is nearly one of these is an error.
    pub optional: &'a [&'a str],
}

#[derive(Debug)]
pub struct Row {
    record: StringRecord,
    bytes: Range<usize>,
}

impl Row {
    /// The cell in a column that [`Table::column`] found. Empty where the row is short.
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default().trim()
    }

    fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    /// A spreadsheet's own `#REF!`, and a number such as `#1`, are data.
    fn is_comment(&self) -> bool {
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        self.cell(0).strip_prefix('#').is_some_and(|rest| !is_number(rest)) && !is_formula_error(self.cell(0))
    }

    /// Whether a cell runs over several lines without a quote that closes it at its end.
    fn has_stray_quote(&self, source: &Source, separator: u8) -> bool {
        if !self.record.as_slice().contains('\n') || !self.cells().any(|cell| cell.contains('\n')) {
            return false;
        }
        let parts: Vec<_> = source.text.get(self.bytes.clone()).unwrap_or_default().split('"').collect();
        let ends_cell =
            |next: &&str| next.bytes().find(|&byte| byte != b' ').is_none_or(|it| it == separator || it == b'\n');
        let mut quoted = parts.iter().enumerate().skip(1).step_by(2);
        quoted.any(|(at, part)| part.contains('\n') && !parts.get(at + 1).is_some_and(ends_cell))
    }

    fn names(&self) -> Vec<String> {
        self.cells().map(|cell| cell.trim_start_matches(['#', '\u{feff}']).trim().to_lowercase()).collect()
    }
}

impl Table {
    /// Finds the header, in any case and order, and reads the rows that `keep` accepts.
    pub fn read(
        source: &Arc<Source>,
        wanted: Header,
        mut keep: impl FnMut(&Self, &Row) -> bool,
    ) -> Result<Self, Problem> {
        let Header { required, optional } = wanted;
        let present = |row: &Row| required.iter().filter(|&&name| row.names().iter().any(|own| own == name)).count();
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            rows(source, separator).take(HEADER_ROWS).enumerate().map(move |(index, row)| (separator, index, row))
        });
        // Where no row has a known name, the fullest is likelier to be the header than a title above it.
        let distance = |(_, _, row): &(u8, usize, Row)| match present(row) {
            0 => (required.len(), Reverse(row.cells().filter(|cell| !cell.is_empty()).count())),
            present => (required.len() - present, Reverse(0)),
        };
        let Some((separator, index, header)) = candidates.min_by_key(distance) else {
            return Err(Finding::error("missing-column", format!("`{}` is empty", source.name)).into());
        };
        let mut table = Self { source: source.clone(), header: header.names(), rows: Vec::new() };
        table.check_header(&header, wanted).map_err(|finding| table.problem(&header, *finding))?;
        let known: Vec<_> = required.iter().chain(optional).filter_map(|&it| Some((it, table.column(it)?))).collect();
        for row in rows(source, separator).skip(index + 1) {
            // Files that were joined repeat their header.
            let repeats_header = row.cell(0).eq_ignore_ascii_case(header.cell(0)) && row.names() == table.header;
            if row.has_stray_quote(source, separator) {
                let finding = Finding::error("invalid-row", "a `\"` in this row is not closed, so it hides later rows");
                return Err(table.problem(&row, finding.with_help("remove it, or close it at the end of its cell")));
            }
            if repeats_header || row.is_comment() {
                continue;
            }
            if (table.header.len()..row.record.len()).any(|column| !row.cell(column).is_empty()) {
                let message = format!("this row has {} cells and the header {}", row.record.len(), table.header.len());
                let help = format!("put a cell that holds `{}` in double quotes", separator.escape_ascii());
                return Err(table.problem(&row, Finding::error("invalid-row", message).with_help(help)));
            }
            if !keep(&table, &row) {
                continue;
            }
            if let Some(&(name, column)) = known.iter().find(|(_, column)| is_formula_error(row.cell(*column))) {
                let message = format!("`{}` is a spreadsheet's error, not a value", row.cell(column));
                return Err(table.problem(&row, Finding::error("invalid-row", message).at(name)));
            }
            table.rows.push(row);
        }
        Ok(table)
    }

    fn check_header(&self, row: &Row, Header { required, optional }: Header) -> Result<(), Box<Finding>> {
        let known = || required.iter().chain(optional).copied();
        for name in known() {
            let unknown = self.header.iter().filter(|own| !known().any(|known| known == *own));
            let misspelt = unknown.into_iter().find(|own| nearest(own, [name]).is_some());
            let finding = match (self.header.iter().filter(|own| *own == name).count(), misspelt) {
                (2.., _) => Finding::error("duplicate-column", format!("two columns are named `{name}`")),
                (0, _) if required.contains(&name) => {
                    let own = Vec::from_iter(row.cells().filter(|cell| !cell.is_empty()).take(SHOWN_COLUMNS));
                    let message = format!("no column is named `{name}`; there are `{}`", own.join("`, `"));
                    Finding::error("missing-column", message).at(name)
                }
                (0, Some(own)) => Finding::error("unknown-column", format!("unknown column `{own}`"))
                    .at(name)
                    .with_help(format!("did you mean `{name}`?")),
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

    /// Each column's lower-case name with the row's cell.
    pub fn cells<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.header.iter().enumerate().map(|(column, name)| (name.as_str(), row.cell(column)))
    }

    /// Places a finding on a row, and on the cell if the finding's path names a column.
    pub fn problem(&self, row: &Row, finding: Finding) -> Problem {
        let line = self.source.text.get(row.bytes.clone()).unwrap_or_default();
        let cell = self.column(&finding.path).and_then(|column| {
            let end_of = |from: usize, cell: &str| Some(from + line[from..].find(cell)? + cell.len());
            let end = row.cells().take(column + 1).try_fold(0, end_of)?;
            Some(end - row.cell(column).len()..end).filter(|cell| !cell.is_empty())
        });
        let within = cell.unwrap_or(line.len() - line.trim_start().len()..line.trim_end().len());
        Problem::at(finding, &self.source, row.bytes.start + within.start..row.bytes.start + within.end)
    }
}

fn is_formula_error(cell: &str) -> bool {
    cell.starts_with('#') && FORMULA_ERRORS.contains(&cell)
}

/// The rows that are not empty. With rows of any length allowed, no text is invalid CSV.
fn rows(source: &Source, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(source.text.as_bytes());
    // A record that starts empty grows several times, so each starts as large as the last.
    let mut size = (0, 0);
    let all = std::iter::from_fn(move || {
        let (start, mut record) = (reader.position().byte() as usize, StringRecord::with_capacity(size.0, size.1));
        let is_read = reader.read_record(&mut record).ok()?;
        size = (record.as_slice().len() + 8, record.len() + 1);
        is_read.then(|| Row { record, bytes: start..reader.position().byte() as usize })
    });
    all.filter(|row| row.cells().any(|cell| !cell.is_empty()))
}
