//! The CSV inventory.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use berth_engine::types::Finding;

use super::{Entry, Inventory};
use crate::features::{is_node_listing, is_safe_node_name};
use crate::hostlist;
use crate::input::{Row, Source, Table};
use crate::report::Problem;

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
        let (required, optional): (&[_], &[_]) = match columns {
            Columns::Layout => (&["node", "base"], &["parent", "position", "features"]),
            Columns::Features => (&["node"], &["parent", "base", "position", "features"]),
        };
        let texts = texts.iter().filter(|source| !is_node_listing(&source.text));
        let tables = texts.map(|source| Table::read(source, required, optional)).collect::<Result<_, _>>()?;
        Ok(Self { tables, rows: OnceCell::new() })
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
        None => return Ok(names),
    }))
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
