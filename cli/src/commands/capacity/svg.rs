//! Each node's use as a picture. It has its own background, so it suits light and dark pages.

use berth_engine::capacity::NodeUse;

use super::tally::{Rack, Row, State, Tally, rows};
use crate::commands::layout::escape;

const MARGIN: usize = 24;
const TOP: usize = 84;
const WIDEST: usize = 1180;
const PADDING: usize = 8;
/// The height of a line of text, and the width of one of its characters.
const TEXT: usize = 18;
const CHARACTER: usize = 7;
/// With more racks than this, a node's square is small and a rack has no caption.
const FEW_RACKS: usize = 32;

const STYLE: &str = "\
text{font:11.5px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1f2328}\
.title{font-size:14px;font-weight:bold}.name{font-weight:bold}.soft{fill:#656d76}.parent{fill:#f6f8fa;stroke:#d0d7de}\
.full{fill:#8c9bb0}.partial{fill:#e3a008}.rest{fill:#fbe8b8}.idle{fill:#2da44e}.unavailable{fill:#cf222e}";

/// The sizes that every rack is drawn with.
struct Scale {
    /// From one node's square to the next.
    pitch: usize,
    nodes_across: usize,
    rack: (usize, usize),
    has_captions: bool,
}

pub(super) fn render(nodes: &[NodeUse]) -> String {
    let (rows, summary) = (rows(nodes), Tally::of(nodes).summary());
    let scale = Scale::new(&rows);
    let (mut body, mut x, mut y, mut bottom, mut right) = (String::new(), MARGIN, TOP, TOP, 0);
    for (picture, (width, height)) in rows.iter().map(|row| parent(row, &scale)) {
        if x > MARGIN && x + width > WIDEST {
            (x, y) = (MARGIN, bottom + PADDING);
        }
        body += &format!("<g transform=\"translate({x} {y})\">{picture}</g>\n");
        (x, bottom, right) = (x + width + PADDING, bottom.max(y + height), right.max(x + width));
    }
    x = MARGIN;
    for (state, name) in State::LEGEND {
        body += &format!(
            "{}<text class=\"soft\" x=\"{}\" y=\"63\">{name}</text>\n",
            square(class(state), (x, 53), 12, 12),
            x + 18
        );
        x += 38 + name.len() * CHARACTER;
    }
    let (width, height) = (right.max(x).max(MARGIN + summary.len() * 9) + MARGIN, bottom + MARGIN);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         role=\"img\">\n<title>{summary}</title>\n<style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" rx=\"8\" \
         fill=\"#fff\"/>\n<text class=\"title\" x=\"{MARGIN}\" y=\"36\">{summary}</text>\n{body}</svg>\n"
    )
}

impl Scale {
    fn new(rows: &[Row]) -> Self {
        let racks = || rows.iter().flat_map(|row| &row.racks);
        let (largest, has_captions) =
            (racks().map(|it| it.nodes.len()).max().unwrap_or(1), racks().count() <= FEW_RACKS);
        let (pitch, nodes_across) =
            if has_captions { (17, (largest * 9 / 2).isqrt()) } else { (9, (largest / 2).isqrt()) };
        let nodes_across = nodes_across.clamp(1, largest);
        let caption = racks().map(|rack| (rack.name.chars().count() + 9) * CHARACTER).max().filter(|_| has_captions);
        let height = largest.div_ceil(nodes_across) * pitch + if has_captions { TEXT } else { 0 };
        Self { pitch, nodes_across, rack: ((nodes_across * pitch).max(caption.unwrap_or(0)), height), has_captions }
    }
}

/// A parent's box, with its width and height.
fn parent(row: &Row, scale: &Scale) -> (String, (usize, usize)) {
    let gap = if scale.has_captions { 2 * PADDING } else { PADDING / 2 };
    let (step, rise) = (scale.rack.0 + gap, scale.rack.1 + PADDING);
    let across = ((WIDEST - MARGIN - 2 * PADDING) / step).clamp(1, row.racks.len().max(1));
    let idle = format!("{} idle", row.tally.idle_nodes);
    let width = (across * step - gap).max((row.name.chars().count() + idle.len() + 1) * CHARACTER) + 2 * PADDING;
    let height = TEXT + PADDING + row.racks.len().div_ceil(across) * rise;
    let mut picture = format!(
        r#"<rect class="parent" width="{width}" height="{height}" rx="6"/><text class="name" x="{PADDING}" y="{TEXT}">{}</text><text class="soft" x="{}" y="{TEXT}" text-anchor="end">{idle}</text>"#,
        escape(&row.name),
        width - PADDING,
    );
    for (index, it) in row.racks.iter().enumerate() {
        picture += &rack(it, (PADDING + index % across * step, TEXT + PADDING + index / across * rise), scale);
    }
    (picture, (width, height))
}

fn rack(rack: &Rack, (left, mut top): (usize, usize), scale: &Scale) -> String {
    let caption = format!("{}{}{} idle", escape(&rack.name), if rack.name.is_empty() { "" } else { ": " }, rack.idle);
    let mut picture = format!("<g><title>{caption}</title>");
    if scale.has_captions {
        picture += &format!(r#"<text x="{left}" y="{}">{caption}</text>"#, top + 12);
        top += TEXT;
    }
    let side = scale.pitch - scale.pitch / 6;
    for (index, node) in rack.nodes.iter().enumerate() {
        let (x, y) = (left + index % scale.nodes_across * scale.pitch, top + index / scale.nodes_across * scale.pitch);
        picture += &match State::of(node) {
            State::Partial => {
                let used =
                    (side * (node.devices - node.free) as usize / node.devices.max(1) as usize).clamp(2, side - 1);
                square("rest", (x, y), side, side) + &square("partial", (x, y + side - used), side, used)
            }
            state => square(class(state), (x, y), side, side),
        };
    }
    picture + "</g>"
}

fn square(class: &str, (x, y): (usize, usize), width: usize, height: usize) -> String {
    format!(r#"<rect class="{class}" x="{x}" y="{y}" width="{width}" height="{height}" rx="2"/>"#)
}

fn class(state: State) -> &'static str {
    match state {
        State::Full => "full",
        State::Partial => "partial",
        State::Idle => "idle",
        State::Unavailable => "unavailable",
    }
}
