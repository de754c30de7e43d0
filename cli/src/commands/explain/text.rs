//! `berth explain` for people. What needs attention comes last, where a terminal leaves it in view.

use anstyle::{AnsiColor, Style};
use berth_checks::allocation::verdict_name;
use berth_engine::allocation::{Choice, Detail, Explanation, Miss, Node, Verdict};
use berth_engine::types::Severity;
use berth_input::report::{printable, subject_name};

use super::Judged;

const BOLD: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const CODE: Style = AnsiColor::Cyan.on_default();

const WAITING: &str = "it has no devices yet, and gets them when a pod that names it is scheduled. If one is Pending, \
    look at its node selector, tolerations, CPU, memory and other claims";

const MOST_NAMES: usize = 4;
const MOST_GROUPS: usize = 12;
/// More claims than this that have their devices are only counted.
const MOST_HELD: usize = 10;

pub(super) fn render(judged: &[Judged], nodes: &[Node]) -> String {
    let (held, mut open): (Vec<_>, Vec<_>) = judged.iter().partition(|claim| claim.is_held);
    open.sort_by_key(|claim| claim.explanation.verdict != Verdict::Allocated);
    let held = match held.len() {
        count if count > MOST_HELD => format!("{count} claims have their devices already; `--claim NAME` shows one\n"),
        _ => held.into_iter().map(|claim| held_claim(claim, nodes)).collect(),
    };
    let parts = [held].into_iter().chain(open.into_iter().map(|claim| open_claim(claim, nodes)));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn held_claim(claim: &Judged, nodes: &[Node]) -> String {
    let places = claim.explanation.fits.iter().map(|fit| match &fit.nodes[..] {
        [] => format!(" ({})", choices(&fit.choices)),
        on => format!(" on {} ({})", node_names(on, nodes), choices(&fit.choices)),
    });
    format!("{}: {GOOD}allocated{GOOD:#} already{}\n", title(claim), places.collect::<String>())
}

fn open_claim(claim: &Judged, nodes: &[Node]) -> String {
    let Explanation { verdict, fits, misses, findings } = claim.explanation;
    let fitting: usize = fits.iter().map(|fit| fit.nodes.len()).sum();
    let share = format!("{fitting} of {}", counted(nodes.len(), "node"));
    let (style, meaning) = match verdict {
        Verdict::Allocated => (GOOD, format!("it fits on {share}")),
        Verdict::Unallocatable => (BAD, format!("it fits on {share}")),
        Verdict::RuntimeError if fitting > 0 => {
            (BAD, format!("the scheduler gives up, though it would fit on {share}"))
        }
        Verdict::RuntimeError => (BAD, "the scheduler gives up on the pod".into()),
        Verdict::Rejected => (BAD, "the API server would refuse it".into()),
        Verdict::OutOfBudget => (BAD, "it may or may not fit".into()),
    };
    let mut text = format!("{}: {style}{}{style:#}, {meaning}\n", title(claim), verdict_name(*verdict));
    for error in findings.iter().filter(|it| *verdict == Verdict::Rejected && it.severity == Severity::Error) {
        text += &format!("  {}: {}\n", printable(&error.path), printable(&error.message));
    }
    for fit in fits {
        text += &format!("  {GOOD}fits on {}:{GOOD:#}\n    {}\n", node_group(&fit.nodes, nodes), choices(&fit.choices));
    }
    misses.iter().take(MOST_GROUPS).for_each(|miss| write_miss(&mut text, miss, nodes));
    let hidden: usize = misses.iter().skip(MOST_GROUPS).map(|miss| miss.nodes.len()).sum();
    if hidden > 0 {
        text += &format!("  and {} that miss by more; `-o json` lists them\n", counted(hidden, "node"));
    }
    if *verdict == Verdict::Allocated && claim.subject.kind == "ResourceClaim" {
        text += &format!("  {BOLD}help{BOLD:#}: {WAITING}\n");
    }
    text
}

fn write_miss(text: &mut String, miss: &Miss, nodes: &[Node]) {
    *text += &format!("  {BOLD}not on {}:{BOLD:#}\n", node_group(&miss.nodes, nodes));
    for reason in &miss.reasons {
        *text += &format!("    {}\n", printable(&reason.summary));
        let mut previous = None;
        for detail in &reason.details {
            write_detail(text, 6, detail, previous == Some(&detail.clause));
            previous = Some(&detail.clause);
        }
    }
}

/// Writes the clause, unless it is `repeated`, and below it the value seen and the help.
pub fn write_detail(text: &mut String, indent: usize, Detail { clause, message, help }: &Detail, repeated: bool) {
    let mut margin = " ".repeat(indent);
    if let Some(clause) = clause {
        if !repeated {
            *text += &format!("{margin}{CODE}{}{CODE:#}\n", printable(clause));
        }
        margin += "  ";
    }
    *text += &format!("{margin}{}\n", printable(message));
    if let Some(help) = help {
        *text += &format!("{margin}{BOLD}help{BOLD:#}: {}\n", printable(help));
    }
}

fn title(claim: &Judged) -> String {
    format!("{BOLD}{}{BOLD:#}", printable(&subject_name(claim.subject)))
}

fn choices(choices: &[Choice]) -> String {
    let choice = |Choice { request, subrequest, count }: &Choice| {
        let subrequest = subrequest.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
        format!("{} for `{request}{subrequest}`", counted(*count as usize, "device"))
    };
    match choices {
        [] => "no devices".into(),
        _ => printable(&choices.iter().map(choice).collect::<Vec<_>>().join(", ")).into_owned(),
    }
}

fn node_group(positions: &[u32], nodes: &[Node]) -> String {
    match positions.len() {
        1 => node_names(positions, nodes),
        count => format!("{count} nodes ({}), on each", node_names(positions, nodes)),
    }
}

fn node_names(positions: &[u32], nodes: &[Node]) -> String {
    some_of(positions.iter().map(|&node| &nodes[node as usize].name))
}

/// The first few names, and how many more there are.
pub fn some_of(mut names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    let shown: Vec<_> = names.by_ref().take(MOST_NAMES).map(|name| printable(name.as_ref()).into_owned()).collect();
    match names.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
