//! What one cell of a sheet holds.

use berth_engine::types::Finding;

use crate::features::is_safe_node_name;
use crate::hostlist;

/// What a sheet has in a row that is not about a node.
const NOT_NODES: [&str; 3] = ["total", "totals", "tbd"];

pub(crate) fn names(cell: &str, allowance: &mut usize) -> Result<Vec<String>, Box<Finding>> {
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
        None => match stray_word(cell, &names) {
            Some(word) => Finding::error("not-a-range", format!("`{word}` does not look like a node"))
                .with_help("write a range as `n[1-18]`, and put commas between names"),
            None => return Ok(names),
        },
    }))
}

/// The `to` of `n1 to n18`, or all of `n1..n18`.
fn stray_word<'a>(cell: &'a str, names: &'a [String]) -> Option<&'a str> {
    let has_digit = |word: &str| word.contains(|character: char| character.is_ascii_digit());
    let words = if names.len() > 1 { cell.split_whitespace().collect() } else { Vec::new() };
    let is_stray = |at: usize| {
        let is_apart =
            !words[at].contains(',') && !at.checked_sub(1).is_some_and(|before| words[before].ends_with(','));
        words.len() > 1 && is_apart && !has_digit(words[at]) && has_digit(cell)
    };
    let between = (0..words.len()).find(|&at| is_stray(at)).map(|at| words[at]);
    between.or_else(|| names.iter().map(String::as_str).find(|name| name.contains("..")))
}

/// The hostlist that `gpu01-04` or `gpu01-gpu04` may have been meant as.
pub(crate) fn as_range(name: &str) -> Option<String> {
    name.match_indices('-').find_map(|(dash, _)| {
        let (left, right) = (&name[..dash], &name[dash + 1..]);
        let prefix = left.trim_end_matches(|character: char| character.is_ascii_digit());
        let (first, last) = (&left[prefix.len()..], right.strip_prefix(prefix).unwrap_or(right));
        (first.parse::<u32>().ok()? < last.parse().ok()?).then(|| format!("{prefix}[{first}-{last}]"))
    })
}

/// A spreadsheet may save 1 as `1.0`, `1,00` or `1.00E+00`.
pub(crate) fn position(cell: &str) -> Result<String, Box<Finding>> {
    let may_be_thousands = cell.ends_with(".000") || cell.ends_with(",000");
    match cell.replace(',', ".").parse::<f64>() {
        _ if cell.is_empty() => Ok(String::new()),
        Ok(position @ 1.0..1e9) if position.fract() == 0.0 && !may_be_thousands => Ok(position.to_string()),
        _ => Err(Box::new(
            Finding::error("invalid-position", format!("`{cell}` is not a position")).at("position").with_help(
                "count a parent's racks from 1, leave the cell empty, or ignore the column with `--column position=`",
            ),
        )),
    }
}
