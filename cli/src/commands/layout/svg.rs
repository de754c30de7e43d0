//! The layout as a picture, with a square for each node. It has its own background, so it suits light and dark pages.

use super::grid::{Cell, Fill, Grid, Row};

const MARGIN: usize = 24;
const TOP: usize = 80;
const GAP: usize = 10;
const CELL_WIDTH: usize = 152;
const CELL_HEIGHT: usize = 68;
const PADDING: usize = 10;
/// The height that a cell's squares share.
const SQUARES_HEIGHT: usize = 30;
const MAX_ACROSS: usize = 8;
/// A block with room for more nodes than this gets a bar.
const MAX_SQUARES: usize = 144;
/// The width of a character of the text.
const CHARACTER: usize = 8;

const STYLE: &str = "\
text{font:13px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1f2328}\
.title{font-size:15px;font-weight:bold}.name{font-weight:bold}.soft,.free text{fill:#656d76}\
.full{fill:#e9f7ec;stroke:#7cc78f}.short{fill:#fff6dd;stroke:#e0b345}\
.away{fill:#ffefed;stroke:#ee8b86}.free{fill:#f6f8fa;stroke:#b6bec8;stroke-dasharray:4 3}\
g text,.on,.off{stroke:none}.full .on{fill:#2da44e}.short .on{fill:#d4950a}.off{fill:#1f2328;opacity:.1}";

pub fn render(grid: &Grid) -> String {
    let across = grid.columns().clamp(1, MAX_ACROSS);
    let left = MARGIN
        + grid.rows.iter().map(|row| row.name.len().max(row.total.len())).max().unwrap_or(0) * CHARACTER
        + 2 * GAP;
    let mut body = format!(r#"<text class="title" x="{MARGIN}" y="36">{}</text>"#, grid.summary) + "\n";
    for column in 0..across {
        let x = left + column * (CELL_WIDTH + GAP) + PADDING;
        body += &format!("<text class=\"soft\" x=\"{x}\" y=\"{}\">b{:02}</text>\n", TOP - GAP, column + 1);
    }
    let mut y = TOP;
    for row in &grid.rows {
        body += &render_row(row, grid.nodes_per_block, across, (left, y));
        y += row.cells.len().div_ceil(across) * (CELL_HEIGHT + GAP);
    }
    let mut x = left;
    for (fill, name) in grid.legend() {
        body += &format!(r#"<rect class="{}" x="{x}" y="{}" width="22" height="14" rx="3"/>"#, class(fill), y + 6);
        body += &format!("<text class=\"soft\" x=\"{}\" y=\"{}\">{name}</text>\n", x + 30, y + 18);
        x += 54 + name.len() * CHARACTER;
    }
    let right = (left + across * (CELL_WIDTH + GAP) - GAP).max(x).max(MARGIN + grid.summary.len() * (CHARACTER + 1));
    let (width, height) = (right + MARGIN, y + 20 + MARGIN);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\">\n<title>{}</title>\n<style>{STYLE}</style>\n\
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"#fff\"/>\n{body}</svg>\n",
        grid.summary
    )
}

fn render_row(row: &Row, full: usize, across: usize, (left, top): (usize, usize)) -> String {
    let mut text = format!(r#"<text class="name" x="{MARGIN}" y="{}">{}</text>"#, top + 30, escape(&row.name));
    text += &format!("<text class=\"soft\" x=\"{MARGIN}\" y=\"{}\">{}</text>\n", top + 48, row.total);
    for (index, cell) in row.cells.iter().enumerate() {
        let (x, y) = (left + index % across * (CELL_WIDTH + GAP), top + index / across * (CELL_HEIGHT + GAP));
        text += &format!(r#"<g class="{}" transform="translate({x} {y})">"#, class(cell.fill));
        text += &render_cell(cell, full);
        text += "</g>\n";
    }
    text
}

fn render_cell(cell: &Cell, full: usize) -> String {
    let inner = CELL_WIDTH - 2 * PADDING;
    let count = if cell.fill == Fill::Free { String::new() } else { cell.nodes.to_string() };
    let caption = escape(&cell.caption_within(inner / CHARACTER - count.len() - 1));
    let mut text = format!(
        r#"<title>{}</title><rect width="{CELL_WIDTH}" height="{CELL_HEIGHT}" rx="6"/><text x="{PADDING}" y="20">{caption}</text>"#,
        escape(&cell.block)
    );
    if cell.fill != Fill::Free {
        text += &format!(r#"<text x="{}" y="20" text-anchor="end">{count}</text>"#, PADDING + inner);
        text += &squares(cell.nodes, full, inner);
    }
    text
}

fn squares(nodes: usize, full: usize, width: usize) -> String {
    let square = |class, x, y, width, height| {
        format!(
            r#"<rect class="{class}" x="{}" y="{}" width="{width}" height="{height}" rx="2"/>"#,
            PADDING + x,
            29 + y
        )
    };
    if full > MAX_SQUARES {
        return square("off", 0, 0, width, SQUARES_HEIGHT)
            + &square("on", 0, 0, width * nodes.min(full) / full, SQUARES_HEIGHT);
    }
    let fits = |&pitch: &usize| ((width + 3) / pitch) * (SQUARES_HEIGHT / pitch) >= full;
    let pitch = (5..=15).rev().find(fits).unwrap_or(5);
    let (across, side) = ((width + 3) / pitch, pitch - pitch / 5);
    let class = |index| if index < nodes { "on" } else { "off" };
    (0..full).map(|index| square(class(index), index % across * pitch, index / across * pitch, side, side)).collect()
}

fn class(fill: Fill) -> &'static str {
    match fill {
        Fill::Full => "full",
        Fill::Short => "short",
        Fill::Away => "away",
        Fill::Free => "free",
    }
}

/// XML has no way to write the last two characters of the basic plane.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
