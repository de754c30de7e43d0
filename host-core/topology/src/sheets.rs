//! The inventory in CSV files and workbooks.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use berth_engine::types::{Finding, Subject};
use berth_input::report::Problem;
use berth_input::{Header, Row, Source, Table};

use crate::alike::Spellings;
use crate::cells::{as_range, names, position};
use crate::columns::{Column, Filter, ROLES};
use crate::features::is_node_listing;
use crate::hardware::Hardware;
use crate::hostlist;
use crate::inventory::{Entry, Inventory};

const SHOWN_VALUES: usize = 12;

/// What is wanted of a sheet.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    pub columns: &'a [Column],
    pub filters: &'a [Filter],
    /// The columns of the further levels.
    pub levels: &'a [&'a str],
    /// The sheets of a workbook. With none, it is the one that has the columns.
    pub sheets: &'a [String],
    pub needs_racks: bool,
    /// Whether an entry gets all its cells, for rules that give features.
    pub with_labels: bool,
}

/// Some tables, kept so that findings can point at their rows.
#[derive(Default)]
pub struct Sheets {
    tables: Vec<Table>,
    /// The header of each of [`ROLES`], empty if it is turned off, and then of each level.
    headers: Vec<String>,
    with_labels: bool,
    /// The table and the row of each node.
    rows: OnceCell<HashMap<String, (usize, usize)>>,
}

impl Sheets {
    /// Reads each text as a table, apart from what `scontrol` and the hardware's tools print.
    pub fn read(texts: &[Arc<Source>], selection: Selection) -> Result<Self, Problem> {
        let given = |role| selection.columns.iter().rfind(|column| column.role == role).map(|it| it.header.clone());
        let levels = selection.levels.iter().map(|level| level.to_lowercase());
        let named: Vec<_> = ROLES.into_iter().filter_map(given).chain(levels.clone()).collect();
        let header = |role: &'static str| given(role).or(named.iter().all(|it| it != role).then(|| role.into()));
        let headers = ROLES.into_iter().map(|role| header(role).unwrap_or_default()).chain(levels).collect();
        let mut sheets = Self { headers, with_labels: selection.with_labels, ..Self::default() };

        let (outputs, texts): (Vec<_>, Vec<_>) = texts.iter().partition(|source| Hardware::describes(&source.text));
        let keys: Vec<_> = selection.filters.iter().map(|filter| filter.key.to_lowercase()).collect();
        let needed = [0, 2].into_iter().take(1 + usize::from(selection.needs_racks && outputs.is_empty()));
        // A level's ids may come from the fabric.
        let named = named.iter().filter(|name| outputs.is_empty() || !sheets.headers[ROLES.len()..].contains(name));
        let required = needed.map(|role| &sheets.headers[role]).chain(named).chain(&keys).map(String::as_str);
        let required: Vec<_> = required.filter(|header| !header.is_empty()).collect();
        // Too many headers are nearly `name` for that to be a misspelling.
        let optional: Vec<_> =
            sheets.headers.iter().map(String::as_str).filter(|it| !["", "name"].contains(it)).collect();
        let read =
            |source| sheets.table(source, Header { required: &required, optional: &optional }, selection.filters);

        let (mut tables, mut workbooks) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for source in texts.into_iter().filter(|source| !is_node_listing(&source.text)) {
            match source.sheet() {
                Some((workbook, sheet)) => workbooks.entry(workbook).or_default().push((sheet, read(source))),
                None => tables.push(read(source)?),
            }
        }
        for (workbook, found) in workbooks {
            tables.extend(choose(workbook, found, selection.sheets)?);
        }
        sheets.tables = tables;
        Ok(sheets)
    }

    fn table(&self, source: &Arc<Source>, header: Header, filters: &[Filter]) -> Result<Table, Problem> {
        let mut seen = BTreeSet::new();
        let keep = |table: &Table, row: &Row| {
            let value_of = |key: &str| table.column(&key.to_lowercase()).map(|column| row.cell(column));
            let is_kept = Filter::all_match(filters, value_of);
            if !is_kept && seen.len() < SHOWN_VALUES {
                seen.extend(filters.iter().map(|it| format!("`{}={}`", it.key, value_of(&it.key).unwrap_or_default())));
            }
            is_kept
        };
        let table = Table::read(source, header, keep)
            .map_err(|problem| topology_as_inventory(source).unwrap_or_else(|| self.explained(problem)))?;
        if table.rows.is_empty() && !seen.is_empty() {
            let finding = Finding::error("no-rows", format!("no row of `{}` matches `--where`", source.name));
            return Err(finding.with_help(format!("its rows have {}", Vec::from_iter(seen).join(", "))).into());
        }
        Ok(table)
    }

    /// Shows the flag for a column that is not found.
    fn explained(&self, mut problem: Problem) -> Problem {
        let finding = &mut problem.finding;
        let role =
            ROLES.into_iter().zip(&self.headers).find(|(_, header)| **header == finding.path).map(|(role, _)| role);
        match (&*finding.code, role) {
            ("missing-column", Some(role)) if finding.path != role => {
                finding.help = Some(format!("`--column {role}=` names it; correct that, or the sheet's header"));
            }
            ("missing-column", Some(role)) => {
                let roles = "`node` is a name or a hostlist, `base` (the rack) and `parent` (the hall or pod) are ids";
                finding.help = Some(format!("say which it is with `--column {role}=HEADER`; {roles}"));
            }
            ("unknown-column", Some(role)) => {
                finding.help.iter_mut().for_each(|help| *help += &format!(" If not, add `--column {role}=`"));
            }
            _ => {}
        }
        if finding.code.ends_with("-column") {
            finding.path.clear();
        }
        problem
    }

    pub fn inventory(&self) -> Result<Inventory, Problem> {
        let (mut entries, mut allowance) = (Vec::new(), hostlist::MAX_NAMES);
        let mut spellings = Spellings::default();
        for table in &self.tables {
            let columns = self.columns(table);
            for row in &table.rows {
                let labels = self.with_labels.then(|| serde_json::to_string(&BTreeMap::from_iter(table.cells(row))));
                let entry =
                    entry(&columns, row, &mut allowance).and_then(|entry| spellings.add(&entry).map(|()| entry));
                let entry = entry.map_err(|finding| self.problem(table, row, *finding))?;
                entries.push(Entry { labels: labels.and_then(Result::ok).unwrap_or_default(), ..entry });
            }
        }
        let source = |role: usize| {
            format!("column `{}`", self.headers.get(role).filter(|it| !it.is_empty()).map_or(ROLES[role], |it| it))
        };
        Ok(Inventory { entries, sources: [source(1), source(2)], ..Inventory::default() })
    }

    fn columns(&self, table: &Table) -> Vec<Option<usize>> {
        self.headers.iter().map(|header| table.column(header).filter(|_| !header.is_empty())).collect()
    }

    /// The finding's path may name a role.
    fn problem(&self, table: &Table, row: &Row, finding: Finding) -> Problem {
        let header = ROLES.into_iter().zip(&self.headers).find(|(role, _)| *role == finding.path);
        let path = header.map_or(&finding.path, |(_, header)| header).clone();
        table.problem(row, finding.at(path))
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
                let column = self.columns(table)[0].unwrap_or_default();
                for (index, row) in table.rows.iter().enumerate() {
                    let names = hostlist::expand(row.cell(column)).unwrap_or_default();
                    rows.extend(names.into_iter().map(|name| (name, (sheet, index))));
                }
            }
            rows
        });
        let &(sheet, index) = rows.get(&finding.subject.name)?;
        Some(self.problem(&self.tables[sheet], &self.tables[sheet].rows[index], finding.clone()))
    }
}

/// A `topology.conf` has no ids for its racks and parents, so it cannot stand in for an inventory.
fn topology_as_inventory(source: &Source) -> Option<Problem> {
    let mut first_keys = source.text.lines().filter_map(|line| Some(line.split_once('=')?.0.trim()));
    first_keys.find(|key| key.eq_ignore_ascii_case("BlockName") || key.eq_ignore_ascii_case("SwitchName"))?;
    let message = format!("`{}` is a Slurm topology, not an inventory", source.name);
    let help = "to start from it, give it as `--topology-file` to `berth ledger rebuild` or `berth slurm --adopt`, \
                with an inventory that says which rack each node is in";
    Some(Finding::error("not-an-inventory", message).with_help(help).into())
}

/// The sheets that are named, or else the only one that has the columns.
fn choose(workbook: &str, found: Vec<(&str, Result<Table, Problem>)>, named: &[String]) -> Result<Vec<Table>, Problem> {
    let refuse = |message: String, sheets: Vec<&str>| {
        let help = format!("name one or more of `{}` with `--sheet`", sheets.join("`, `"));
        Err(Finding::error("which-sheet", message).with_help(help).into())
    };
    if let Some(name) = named.iter().find(|name| found.iter().all(|(sheet, _)| sheet != name)) {
        return refuse(format!("`{workbook}` has no sheet `{name}`"), found.iter().map(|(sheet, _)| *sheet).collect());
    }
    let is_chosen = |(sheet, table): &(&str, Result<Table, Problem>)| match named {
        [] => !table.as_ref().is_err_and(|problem| ["missing-column", "no-rows"].contains(&&*problem.finding.code)),
        _ => named.iter().any(|name| name == sheet),
    };
    let (chosen, mut others): (Vec<_>, Vec<_>) = found.into_iter().partition(is_chosen);
    if chosen.len() > 1 && named.is_empty() {
        return refuse(
            format!("several sheets of `{workbook}` have the columns"),
            chosen.iter().map(|(it, _)| *it).collect(),
        );
    }
    others.sort_by_key(|(_, table)| table.as_ref().err().map(|it| (it.finding.code != "no-rows", it.place.is_none())));
    let instead = others.into_iter().take(usize::from(chosen.is_empty()));
    chosen.into_iter().chain(instead).map(|(_, table)| table).collect()
}

fn entry(columns: &[Option<usize>], row: &Row, allowance: &mut usize) -> Result<Entry, Box<Finding>> {
    let cell = |column: &Option<usize>| column.map(|column| row.cell(column));
    let (roles, levels) = columns.split_at(ROLES.len());
    let [node, parent, base, at, features, name] = std::array::from_fn(|role| cell(&roles[role]));
    Ok(Entry {
        names: names(node.unwrap_or_default(), allowance).map_err(|finding| finding.at("node"))?,
        parent: parent.map(String::from),
        base: base.map(String::from),
        levels: levels.iter().map(|column| cell(column).unwrap_or_default().into()).collect(),
        name: name.unwrap_or_default().into(),
        position: position(at.unwrap_or_default())?,
        ready: true,
        features: features.map(String::from),
        labels: String::new(),
    })
}
