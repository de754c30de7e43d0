//! Each node's use, for a terminal. Shapes tell the states apart, so it reads without colour too.

use anstyle::{AnsiColor, Style};
use berth_engine::capacity::NodeUse;

use super::tally::{Rack, State, Tally, rows};

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
const LINE: usize = 128;
/// A rack of more nodes than this has a character for several.
const WIDEST_RACK: usize = 36;

pub(super) fn render(nodes: &[NodeUse]) -> String {
    let rows = rows(nodes);
    let racks = || rows.iter().flat_map(|row| &row.racks);
    let margin = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let names = racks().map(|rack| rack.name.chars().count()).max().unwrap_or(0);
    let largest = racks().map(|rack| rack.nodes.len()).max().unwrap_or(1);
    let (step, digits) = (largest.div_ceil(WIDEST_RACK), largest.to_string().len());
    let width = largest.div_ceil(step);
    let cell = |rack: &Rack| {
        let states: Vec<_> = rack.nodes.iter().step_by(step).map(|node| State::of(node)).collect();
        let bar = String::from_iter(states.chunk_by(|a, b| a == b).map(|run| shapes(run[0], run.len())));
        format!(
            "  {DIM}{:>names$}{DIM:#} {bar}{:gap$} {:>digits$}",
            rack.name,
            "",
            rack.idle,
            gap = width - states.len()
        )
    };
    let across = (LINE.saturating_sub(margin) / (names + width + digits + 4)).max(1);
    let mut text = format!("{BOLD}{}{BOLD:#}\n\n", Tally::of(nodes).summary());
    for row in &rows {
        for (line, racks) in row.racks.chunks(across).enumerate() {
            let name = if line == 0 { &row.name } else { "" };
            text += &format!("{BOLD}{name:margin$}{BOLD:#}{}\n", String::from_iter(racks.iter().map(cell)));
        }
    }
    let legend = State::LEGEND.map(|(state, name)| format!("{} {name}", shapes(state, 1)));
    text + &format!("\n{}   (the number is a rack's idle nodes)\n", legend.join("   "))
}

fn shapes(state: State, count: usize) -> String {
    let (color, shape) = match state {
        State::Full => (AnsiColor::Blue, "█"),
        State::Partial => (AnsiColor::Yellow, "▄"),
        State::Idle => (AnsiColor::Green, "·"),
        State::Unavailable => (AnsiColor::Red, "×"),
    };
    let style = color.on_default();
    format!("{style}{}{style:#}", shape.repeat(count))
}
