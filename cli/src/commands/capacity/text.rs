//! Capacity as tables, with what fits.

use anstyle::Style;
use berth_engine::capacity::{Displaced, Largest, NodeUse};
use berth_input::report::{printable, subject_name};
use comfy_table::{CellAlignment, Table, presets};

use super::Capacity;
use super::tally::{Tally, group, unit};

const BOLD: Style = Style::new().bold();

pub(super) fn render(Capacity { report, more, is_slurm }: &Capacity, without: &[String]) -> String {
    let (nodes, pool) = (&report.nodes, if *is_slurm { "PARTITION" } else { "POOL" });
    let drained = (!without.is_empty()).then(|| format!("Without {}: ", printable(&without.join(", "))));
    let mut sections = vec![format!("{BOLD}{}{}{BOLD:#}\n", drained.unwrap_or_default(), Tally::of(nodes).summary())];
    sections.push(table(pool, group(nodes, |node| &node.pool)));
    let deepest = nodes.iter().map(|node| &node.units).max_by_key(|units| units.len());
    for level in deepest.into_iter().flatten().rev().map(|unit| &unit.level) {
        let units = group(nodes, |node| unit(node, level)).into_iter().filter(|(name, _)| !name.is_empty());
        sections.push(table(&printable(level).to_uppercase(), units.collect()));
    }

    let title =
        if *is_slurm { "The largest job that starts now" } else { "The largest gang of whole nodes that fits now" };
    let pools = report.largest.chunk_by(|a, b| a.pool == b.pool).map(|largest| {
        format!(
            "{}: {}",
            named(&largest[0].pool),
            largest.iter().map(|it| size(it, largest.len())).collect::<Vec<_>>().join(", ")
        )
    });
    sections.extend(list(title, pools));
    let more = more.iter().map(|(subject, more)| format!("{}/{}: {more}", subject.namespace, subject.name));
    sections.extend(list("More replicas that fit, of each by itself", more));
    match list("Displaced", report.displaced.iter().map(displaced)) {
        None if !without.is_empty() => sections.push("Nothing would be displaced.\n".into()),
        list => sections.extend(list),
    }
    sections.join("\n")
}

fn named(name: &str) -> &str {
    if name.is_empty() { "(none)" } else { name }
}

fn table(heading: &str, groups: Vec<(&str, Vec<&NodeUse>)>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header([heading, "NODES", "IDLE", "DOWN", "DEVICES", "FREE", "STRANDED"]);
    for (name, nodes) in groups {
        let it = Tally::of(nodes);
        let counts = [it.nodes, it.idle_nodes, it.unavailable_nodes, it.devices, it.free_devices, it.stranded_devices];
        table.add_row([printable(named(name)).into_owned()].into_iter().chain(counts.map(|count| count.to_string())));
    }
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2)).set_cell_alignment(if position == 0 {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt() + "\n"
}

fn list(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines = String::from_iter(lines.map(|line| format!("  {}\n", printable(&line))));
    (!lines.is_empty()).then(|| format!("{BOLD}{title}{BOLD:#}\n{lines}"))
}

fn size(Largest { unit, nodes, .. }: &Largest, levels: usize) -> String {
    match (unit.name.as_str(), levels) {
        ("", 1) => format!("{nodes} node{}", if *nodes == 1 { "" } else { "s" }),
        ("", _) => format!("{nodes} across all"),
        (_, _) if *nodes == 0 => format!("none in one {}", unit.level),
        (name, _) => format!("{nodes} in {} {name}", unit.level),
    }
}

fn displaced(Displaced { subject, count, fits }: &Displaced) -> String {
    let outcome = match (subject.kind.as_str(), fits) {
        ("Partition", _) => format!("{count} busy nodes, for which {fits} others are idle"),
        ("Pod" | "ResourceClaim", 0) => "fits nowhere else".into(),
        ("Pod" | "ResourceClaim", _) => "fits elsewhere".into(),
        _ => format!("{count} of its replicas, of which {fits} would fit elsewhere"),
    };
    format!("{}: {outcome}", subject_name(subject))
}
