//! `berth explain` for people. What is stuck comes first.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use berth_checks::allocation::verdict_name;
use berth_engine::allocation::{Choice, Detail, Explanation, Holder, Miss, Removal, Verdict};
use berth_engine::types::{Severity, Subject};
use berth_input::report::{printable, subject_name};

use super::Judged;

const BOLD: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const CODE: Style = AnsiColor::Cyan.on_default();

const MOST_NAMES: usize = 4;
const MOST_GROUPS: usize = 12;
const MOST_GROUPS_IN_BRIEF: usize = 2;
/// More claims than this that have their devices are only counted.
const MOST_SETTLED: usize = 10;

/// Objects with the same answer, such as the pods of one Deployment, are told together.
pub(super) fn render(judged: &[Judged], nodes: &[String], is_brief: bool) -> String {
    let (done, mut open): (Vec<&Judged>, Vec<_>) = judged.iter().partition(|it| it.is_done());
    open.sort_by_key(|it| (it.explanation.verdict == Verdict::Allocated, !it.is_pod()));
    let (mut answers, mut positions) = (Vec::<(String, Vec<&Subject>)>::new(), BTreeMap::new());
    for judged in open {
        let answer = (&judged.subject.kind, answer(judged, nodes, is_brief));
        let position = *positions.entry(answer).or_insert_with_key(|(_, answer)| {
            answers.push((answer.clone(), Vec::new()));
            answers.len() - 1
        });
        answers[position].1.push(judged.subject);
    }
    let mut parts: Vec<_> = answers.iter().map(|(answer, subjects)| format!("{}: {answer}", title(subjects))).collect();
    parts.push(match done.len() {
        count if count > MOST_SETTLED || is_brief && count > 1 => {
            format!("{count} claims have their devices already; `--claim NAME` shows one\n")
        }
        _ => done.into_iter().map(|it| settled(it, nodes)).collect(),
    });
    parts.extend(is_brief.then(|| "`--pod NAME` or `--claim NAME` shows every node for one\n".into()));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn settled(judged: &Judged, nodes: &[String]) -> String {
    let places = judged.explanation.fits.iter().map(|fit| match &fit.nodes[..] {
        [] => format!(" ({})", choices(&fit.choices)),
        on => format!(" on {} ({})", node_names(on, nodes), choices(&fit.choices)),
    });
    let state = if judged.is_pod() { "bound" } else { "allocated" };
    format!("{}: {GOOD}{state}{GOOD:#} already{}\n", title(&[judged.subject]), places.collect::<String>())
}

fn answer(judged: &Judged, nodes: &[String], is_brief: bool) -> String {
    let Explanation { verdict, fits, misses, removals, findings, scheduler_message, .. } = judged.explanation;
    let mut text = headline(judged.explanation, nodes.len());
    // Where Berth cannot say no, the scheduler's own words are the best lead.
    if let Some(message) =
        scheduler_message.as_ref().filter(|_| !matches!(verdict, Verdict::Unallocatable | Verdict::RuntimeError))
    {
        text += &format!("  the scheduler last said: {}\n", printable(message));
    }
    let causes = findings.iter().filter(|finding| match verdict {
        Verdict::Rejected => finding.severity == Severity::Error,
        Verdict::Undetermined => finding.code == "undetermined" && !fits.is_empty() || finding.path == "spec.priority",
        _ => false,
    });
    for cause in causes {
        let separator = if cause.path.is_empty() { "" } else { ": " };
        text += &format!("  {}{separator}{}\n", printable(&cause.path), printable(&cause.message));
    }
    for fit in fits.iter().filter(|_| !is_brief) {
        text += &format!("  {GOOD}fits on {}:{GOOD:#}\n    {}\n", node_group(&fit.nodes, nodes), choices(&fit.choices));
    }
    let shown = match is_brief {
        true if *verdict == Verdict::RuntimeError || fits.is_empty() => MOST_GROUPS_IN_BRIEF,
        true => 0,
        false => MOST_GROUPS,
    };
    misses.iter().take(shown).for_each(|miss| write_miss(&mut text, miss, nodes, is_brief));
    let hidden: usize = misses.iter().skip(shown).map(|miss| miss.nodes.len()).sum();
    if hidden > 0 && !is_brief {
        text += &format!("  and {} that miss by more; `-o json` lists them\n", counted(hidden, "node"));
    }
    text.extend(removals.first().map(|removal| removal_line(removal, nodes)));
    if *verdict == Verdict::Allocated && judged.subject.kind == "ResourceClaim" && !is_brief {
        let help =
            "it has no devices yet, and gets them when a pod that names it is scheduled; `--pod NAME` explains one";
        text += &format!("  {BOLD}help{BOLD:#}: {help}\n");
    }
    text
}

fn headline(Explanation { verdict, fits, settled, .. }: &Explanation, nodes: usize) -> String {
    let fitting: usize = fits.iter().map(|fit| fit.nodes.len()).sum();
    let share = format!("{fitting} of {}", counted(nodes, "node"));
    let meaning = match verdict {
        Verdict::Unallocatable if *settled => "it has its devices, and no pod can start with it".into(),
        Verdict::Allocated | Verdict::Unallocatable => format!("it fits on {share}"),
        Verdict::RuntimeError if fitting > 0 => format!("the scheduler gives up, though it would fit on {share}"),
        Verdict::RuntimeError => "the scheduler gives up on the pod".into(),
        Verdict::Rejected => "the API server would refuse it".into(),
        Verdict::Undetermined if fitting > 0 => format!("all that Berth can check fits on {share}"),
        Verdict::Undetermined | Verdict::OutOfBudget => "it may or may not fit".into(),
    };
    let style = if *verdict == Verdict::Allocated { GOOD } else { BAD };
    format!("{style}{}{style:#}, {meaning}\n", verdict_name(*verdict))
}

/// In brief, a group's first reason shares its line, and each reason has only its nearest detail.
fn write_miss(text: &mut String, miss: &Miss, nodes: &[String], is_brief: bool) {
    let group = match miss.nodes.len() {
        count if count == nodes.len() && count != 1 => "any node".into(),
        2.. if is_brief => node_names(&miss.nodes, nodes),
        _ => node_group(&miss.nodes, nodes),
    };
    *text += &format!("  {BOLD}not on {group}:{BOLD:#}{}", if is_brief { "" } else { "\n" });
    for (position, reason) in miss.reasons.iter().enumerate() {
        *text += &format!("{}{}\n", if is_brief && position == 0 { " " } else { "    " }, printable(&reason.summary));
        let mut previous = None;
        for detail in reason.details.iter().take(if is_brief { 1 } else { usize::MAX }) {
            write_detail(text, 6, detail, previous == Some(&detail.clause));
            previous = Some(&detail.clause);
        }
    }
}

fn removal_line(Removal { node, holders }: &Removal, nodes: &[String]) -> String {
    let of_kind = |kind: &str, noun: &str| {
        let names: Vec<_> = holders.iter().filter(|holder| holder.subject.kind == kind).map(holder_name).collect();
        let plural = if names.len() == 1 { "" } else { "s" };
        (!names.is_empty()).then(|| format!("{noun}{plural} {}", some_of(names.into_iter())))
    };
    let who: Vec<_> = [of_kind("Pod", "pod"), of_kind("ResourceClaim", "claim")].into_iter().flatten().collect();
    format!("  {BOLD}it would fit on {}{BOLD:#} without {}\n", node_names(&[*node], nodes), who.join(" and "))
}

fn holder_name(Holder { subject, being_deleted }: &Holder) -> String {
    format!("`{}`{}", short_name(subject), if *being_deleted { " (being deleted)" } else { "" })
}

fn short_name(subject: &Subject) -> String {
    subject_name(&Subject { kind: String::new(), ..subject.clone() })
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
    if !message.is_empty() {
        *text += &format!("{margin}{}\n", printable(message));
    }
    if let Some(help) = help {
        *text += &format!("{margin}{BOLD}help{BOLD:#}: {}\n", printable(help));
    }
}

/// Of objects of one kind.
fn title(subjects: &[&Subject]) -> String {
    let plural = if subjects.len() == 1 { "" } else { "s" };
    format!("{BOLD}{}{plural} {}{BOLD:#}", subjects[0].kind, some_of(subjects.iter().map(|it| short_name(it))))
}

fn choices(choices: &[Choice]) -> String {
    let has_several_claims = choices.iter().any(|choice| choice.claim != choices[0].claim);
    let choice = |Choice { claim, request, subrequest, count }: &Choice| {
        let parts = [has_several_claims.then_some(claim), Some(request), subrequest.as_ref()];
        let name = parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/");
        format!("{} for `{name}`", counted(*count as usize, "device"))
    };
    match choices {
        [] => "no devices".into(),
        _ => printable(&choices.iter().map(choice).collect::<Vec<_>>().join(", ")).into_owned(),
    }
}

fn node_group(positions: &[u32], nodes: &[String]) -> String {
    match positions.len() {
        1 => node_names(positions, nodes),
        count => format!("{count} nodes ({}), on each", node_names(positions, nodes)),
    }
}

fn node_names(positions: &[u32], nodes: &[String]) -> String {
    some_of(positions.iter().map(|&node| &nodes[node as usize]))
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
