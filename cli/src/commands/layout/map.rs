//! The layout for a terminal. Shapes tell the kinds of block apart, so it reads without colour too.

use anstyle::{AnsiColor, Style};

use super::grid::{Cell, Fill, Grid, Row};

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();

/// How much room a cell gets.
struct Scale {
    /// Cells on one line.
    across: usize,
    width: usize,
    /// Whether each cell has its rack's id and its count below it.
    captions: bool,
}

pub fn render(grid: &Grid) -> String {
    let scale = match grid.columns() {
        across @ ..=4 => Scale { across, width: 14, captions: true },
        across @ ..=8 => Scale { across, width: 9, captions: true },
        columns => Scale { across: columns.min(16), width: 3, captions: false },
    };
    let margin = grid.name_width();
    let positions = (1..=scale.across).map(|position| format!("  {:<1$}", format!("b{position:02}"), scale.width));
    let mut text = format!("{BOLD}{}{BOLD:#}\n\n", grid.summary);
    text += &format!("{:margin$}{DIM}{}{DIM:#}\n", "", String::from_iter(positions).trim_end());
    text.extend(grid.rows.iter().map(|row| render_row(row, grid, &scale)));
    let legend = grid.legend().map(|(fill, name)| format!("{} {name}", bar(fill, 2, 1)));
    text + &format!("\n{:margin$}  {}\n", "", Vec::from_iter(legend).join("   "))
}

fn render_row(row: &Row, grid: &Grid, scale: &Scale) -> String {
    let (mut text, margin) = (String::new(), grid.name_width());
    for (line, cells) in row.cells.chunks(scale.across.max(1)).enumerate() {
        let filled = |cell: &Cell| (cell.nodes * scale.width / grid.nodes_per_block).max(1);
        let bars =
            String::from_iter(cells.iter().map(|cell| format!("  {}", bar(cell.fill, scale.width, filled(cell)))));
        text += &match line {
            0 => format!("{BOLD}{:margin$}{BOLD:#}{bars}  {}\n", row.name, row.total),
            _ => format!("{:margin$}{bars}\n", ""),
        };
        if scale.captions {
            let captions = String::from_iter(cells.iter().map(|cell| caption(cell, scale.width)));
            text += &format!("{:margin$}{DIM}{}{DIM:#}\n", "", captions.trim_end());
        }
    }
    text
}

fn bar(fill: Fill, width: usize, filled: usize) -> String {
    let (style, shape) = match fill {
        Fill::Full => (AnsiColor::Green.on_default(), "█".repeat(width)),
        Fill::Short => (AnsiColor::Yellow.on_default(), "█".repeat(filled) + &"░".repeat(width - filled)),
        Fill::Away => (AnsiColor::Red.on_default(), "×".repeat(width)),
        Fill::Free => (DIM, "·".repeat(width)),
    };
    format!("{style}{shape}{style:#}")
}

fn caption(cell: &Cell, width: usize) -> String {
    let count = if cell.fill == Fill::Free { String::new() } else { format!(" {}", cell.nodes) };
    let room = width.saturating_sub(count.len()).max(1);
    format!("  {:room$}{count}", cell.caption_within(room))
}
