//! A layout as the map and the picture show it: a row for each parent, and a cell for each position.

use berth_engine::topology::{Ledger, RackState};
use berth_input::report::printable;
use berth_topology::{Slot, domain_slots, sizes, slots};

pub struct Grid {
    pub nodes_per_block: usize,
    pub rows: Vec<Row>,
    /// The totals, in one line.
    pub summary: String,
}

pub struct Row {
    pub name: String,
    pub cells: Vec<Cell>,
    /// As in `53/72`.
    pub total: String,
}

pub struct Cell {
    pub block: String,
    /// The rack's id, or what stands in for one.
    pub caption: String,
    pub nodes: usize,
    pub fill: Fill,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Full,
    Short,
    /// Its rack is known, and has no node in Slurm.
    Away,
    Free,
}

impl Fill {
    pub const LEGEND: [(Self, &str); 4] =
        [(Self::Full, "full"), (Self::Short, "short"), (Self::Away, "rack away"), (Self::Free, "empty")];
}

/// A block's state in one word.
pub fn state(ledger: &Ledger, slot: Slot) -> &'static str {
    match slot.rack().map(|rack| rack.state) {
        Some(RackState::Available) => "available",
        Some(RackState::Waiting(_)) => "waiting",
        Some(RackState::Unavailable) => "unavailable",
        None if ledger.blocks_per_domain.is_some_and(|racks| slot.position > racks as usize) => "padding",
        None => "free",
    }
}

impl Grid {
    pub fn of(ledger: &Ledger) -> Self {
        let largest = || slots(ledger).map(|slot| slot.slurm_nodes().len()).max().unwrap_or(0).max(1);
        let full = ledger.block_sizes.first().map_or_else(largest, |&size| size as usize);
        let rows = ledger.domains.iter().map(|domain| {
            let cells: Vec<_> = domain_slots(ledger, domain).map(|slot| Cell::new(ledger, slot, full)).collect();
            let room = full * ledger.blocks_per_domain.map_or(cells.len(), |racks| racks as usize);
            let total = format!("{}/{room}", cells.iter().map(|cell| cell.nodes).sum::<usize>());
            let units = domain_slots(ledger, domain).take(1).flat_map(Slot::units).map(|(_, unit)| &unit.name);
            let name = units.fold(domain.name.clone(), |path, unit| format!("{unit}/{path}"));
            Row { name, cells, total }
        });
        let rows: Vec<_> = rows.collect();
        let cells = || rows.iter().flat_map(|row| &row.cells);
        let summary = format!(
            "{}: {} nodes in {} of {} blocks",
            if ledger.block_sizes.is_empty() {
                "Tree".into()
            } else {
                format!("BlockSizes={}", sizes(&ledger.block_sizes))
            },
            cells().map(|cell| cell.nodes).sum::<usize>(),
            cells().filter(|cell| cell.nodes > 0).count(),
            cells().count(),
        );
        Self { nodes_per_block: full, rows, summary }
    }

    pub fn columns(&self) -> usize {
        self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)
    }

    /// The characters in the longest name of a row.
    pub fn name_width(&self) -> usize {
        self.rows.iter().map(|row| row.name.len()).max().unwrap_or(0)
    }

    /// The kinds of cell that occur, with their names.
    pub fn legend(&self) -> impl Iterator<Item = (Fill, &'static str)> {
        let occurs = |fill| self.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.fill == fill);
        Fill::LEGEND.into_iter().filter(move |&(fill, _)| occurs(fill))
    }
}

impl Cell {
    fn new(ledger: &Ledger, slot: Slot, full: usize) -> Self {
        let nodes = slot.slurm_nodes().len();
        let fill = match nodes {
            0 if slot.rack().is_none() => Fill::Free,
            0 => Fill::Away,
            _ if nodes < full => Fill::Short,
            _ => Fill::Full,
        };
        let nobody = if state(ledger, slot) == "padding" { "padding" } else { "empty" };
        let caption = printable(slot.rack().map_or(nobody, |rack| &rack.id)).into_owned();
        Self { block: slot.block.name.clone(), caption, nodes, fill }
    }

    /// The caption in at most `width` characters. Ids mostly differ at the end, so that is what stays.
    pub fn caption_within(&self, width: usize) -> String {
        match self.caption.chars().count() {
            length if length <= width => self.caption.clone(),
            length => ['…'].into_iter().chain(self.caption.chars().skip(length + 1 - width)).collect(),
        }
    }
}
