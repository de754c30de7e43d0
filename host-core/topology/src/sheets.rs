//! The CSV inventory.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use berth_engine::types::{Finding, Subject};

use super::{Entry, Inventory};
use crate::features::{is_node_listing, is_safe_node_name};
use crate::hostlist;
use berth_input::report::Problem;
use berth_input::{Row, Source, Table};

const LAYOUT_HEADER: &str = "name the columns `node` (a name or a hostlist), `base` (the rack) and, if racks are \
                             grouped, `parent` (the hall or pod); `position` and `features` are optional";
const FEATURES_HEADER: &str = "name the columns `node` (a name or a hostlist) and `features`";
/// What a sheet has in a row that is not about a node.
const NOT_NODES: [&str; 3] = ["total", "totals", "tbd"];

/// What a CSV is read for, which decides the columns that it must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Columns {
    Layout,
    Features,
}

/// Some CSV files, kept so that findings can point at their rows.
pub struct Sheets {
    tables: Vec<Table>,
    /// The table and the row of each node.
    rows: OnceCell<HashMap<String, (usize, usize)>>,
}

impl Sheets {
    /// Reads each text as a table, apart from what `scontrol show nodes` prints.
    pub fn read(texts: &[Arc<Source>], columns: Columns) -> Result<Self, Problem> {
        let (required, optional, meanings): (&[_], &[_], _) = match columns {
            Columns::Layout => (&["node", "base"], &["parent", "position", "features"], LAYOUT_HEADER),
            Columns::Features => (&["node"], &["parent", "base", "position", "features"], FEATURES_HEADER),
        };
        let explained = |mut problem: Problem| {
            if problem.finding.code == "missing-column" {
                problem.finding.help = Some(meanings.into());
            }
            problem
        };
        let texts = texts.iter().filter(|source| !is_node_listing(&source.text));
        let tables = texts.map(|source| Table::read(source, required, optional).map_err(explained));
        Ok(Self { tables: tables.collect::<Result<_, _>>()?, rows: OnceCell::new() })
    }

    pub fn inventory(&self) -> Result<Inventory, Problem> {
        let (mut entries, mut allowance) = (Vec::new(), hostlist::MAX_NAMES);
        for table in &self.tables {
            for row in &table.rows {
                entries.push(entry(table, row, &mut allowance).map_err(|finding| table.problem(row, *finding))?);
            }
        }
        Ok(Inventory { entries, slurm_names: None, sources: ["column `parent`".into(), "column `base`".into()] })
    }

    /// A warning for each rack whose only node is named like a range, such as `gpu01-04`.
    pub fn doubts(inventory: &Inventory) -> Vec<Finding> {
        let mut rows = HashMap::<_, usize>::new();
        let suspects = inventory.entries.iter().filter_map(|entry| match &entry.names[..] {
            [name] => Some((entry, name, as_range(name)?)),
            _ => None,
        });
        let suspects: Vec<_> = suspects.collect();
        for entry in inventory.entries.iter().filter(|_| !suspects.is_empty()) {
            *rows.entry((&entry.parent, &entry.base)).or_default() += 1;
        }
        let alone = suspects.into_iter().filter(|(entry, ..)| rows.get(&(&entry.parent, &entry.base)) == Some(&1));
        let warning = |(_, name, hostlist): (_, &String, String)| {
            Finding::warning("not-a-range", format!("`{name}` is read as the name of one node"))
                .about(Subject::new("Node", name))
                .with_help(format!("write a range as `{hostlist}`"))
        };
        alone.map(warning).collect()
    }

    /// Places a finding about a node on the last row that lists it.
    pub fn locate(&self, finding: &Finding) -> Option<Problem> {
        let rows = self.rows.get_or_init(|| {
            let mut rows = HashMap::new();
            for (sheet, table) in self.tables.iter().enumerate() {
                for (index, row) in table.rows.iter().enumerate() {
                    let names = hostlist::expand(cell(table, row, "node").unwrap_or_default()).unwrap_or_default();
                    rows.extend(names.into_iter().map(|name| (name, (sheet, index))));
                }
            }
            rows
        });
        let &(sheet, index) = rows.get(&finding.subject.name)?;
        Some(self.tables[sheet].problem(&self.tables[sheet].rows[index], finding.clone()))
    }
}

fn cell<'a>(table: &Table, row: &'a Row, column: &str) -> Option<&'a str> {
    table.column(column).map(|column| row.cell(column))
}

fn entry(table: &Table, row: &Row, allowance: &mut usize) -> Result<Entry, Box<Finding>> {
    let cell = |column| cell(table, row, column);
    Ok(Entry {
        names: names(cell("node").unwrap_or_default(), allowance).map_err(|finding| finding.at("node"))?,
        parent: cell("parent").map(String::from),
        base: cell("base").map(String::from),
        position: position(cell("position").unwrap_or_default())?,
        ready: true,
        features: cell("features").map(String::from),
    })
}

fn names(cell: &str, allowance: &mut usize) -> Result<Vec<String>, Box<Finding>> {
    let names = hostlist::expand_within(cell, allowance)
        .map_err(|cause| Finding::error("invalid-hostlist", format!("invalid hostlist: {cause}")))?;
    Err(Box::new(match names.iter().find(|name| !is_safe_node_name(name)) {
        Some(name) => Finding::error("unsafe-name", format!("`{name}` cannot be the name of a Slurm node"))
            .with_help("use letters, digits, `_`, `.` and `-`, and not `ALL`"),
        None if names.is_empty() => Finding::error("missing-node", "this row names no node")
            .with_help("remove the row; a missing rack needs none"),
        None if NOT_NODES.iter().any(|word| word.eq_ignore_ascii_case(cell)) => {
            Finding::error("missing-node", format!("`{cell}` does not look like a node"))
                .with_help("remove the row, or start it with `#`")
        }
        None => return Ok(names),
    }))
}

/// The hostlist that `gpu01-04` or `gpu01-gpu04` may have been meant as.
fn as_range(name: &str) -> Option<String> {
    name.match_indices('-').find_map(|(dash, _)| {
        let (left, right) = (&name[..dash], &name[dash + 1..]);
        let prefix = left.trim_end_matches(|character: char| character.is_ascii_digit());
        let (first, last) = (&left[prefix.len()..], right.strip_prefix(prefix).unwrap_or(right));
        (first.parse::<u32>().ok()? < last.parse().ok()?).then(|| format!("{prefix}[{first}-{last}]"))
    })
}

/// A spreadsheet may save 1 as `1.0`, `1,00` or `1.00E+00`.
fn position(cell: &str) -> Result<String, Box<Finding>> {
    let may_be_thousands = cell.ends_with(".000") || cell.ends_with(",000");
    match cell.replace(',', ".").parse::<f64>() {
        _ if cell.is_empty() => Ok(String::new()),
        Ok(position @ 1.0..1e9) if position.fract() == 0.0 && !may_be_thousands => Ok(position.to_string()),
        _ => Err(Box::new(
            Finding::error("invalid-position", format!("`{cell}` is not a position"))
                .at("position")
                .with_help("count a parent's racks from 1, or leave the cell empty"),
        )),
    }
}
