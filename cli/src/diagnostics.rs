//! Findings on standard error, with the input's own lines underlined.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use berth_engine::types::{Excerpt, Finding, Severity};
use berth_input::report::{Place, Problem, is_unprintable, printable, subject_name};

/// Further findings with one code are only counted.
const SHOWN_OF_A_KIND: usize = 20;

pub fn show_all(findings: impl IntoIterator<Item = Finding>, locate: impl Fn(Finding) -> Problem) {
    let mut counts = BTreeMap::<String, usize>::new();
    for finding in findings {
        let count = counts.entry(finding.code.clone()).or_default();
        *count += 1;
        if *count <= SHOWN_OF_A_KIND {
            show(&locate(finding));
        }
    }
    for (code, count) in counts.into_iter().filter(|(_, count)| *count > SHOWN_OF_A_KIND) {
        show(
            &Finding::note(&code, format!("{count} of this kind in all; the first {SHOWN_OF_A_KIND} are shown")).into(),
        );
    }
}

pub fn show(problem: &Problem) {
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group(problem)]));
}

fn group(problem: &Problem) -> Group<'_> {
    let Finding { code, severity, subject, path, message, help, excerpt } = &*problem.finding;
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(printable(message));
    let mut group = Group::with_title(if code.is_empty() { title } else { title.id(printable(code)) });
    let mut about = vec![subject_name(subject), path.clone()];
    match (&problem.place, excerpt) {
        (Some(place), None) => group = group.element(in_file(place)),
        (Some(place), Some(excerpt)) if let Some(exact) = marked_in_file(place, excerpt) => {
            group = group.element(in_file(&exact));
        }
        (place, Some(Excerpt { text, start, end })) => {
            about.splice(..0, place.iter().map(Place::to_string));
            group = group.element(snippet(text, *start as usize..*end as usize).line_numbering(false));
        }
        (None, None) => {}
    }
    about.retain(|part| !part.is_empty());
    if !about.is_empty() {
        group = group.element(Level::NOTE.with_name("in").message(printable(&about.join(", ")).into_owned()));
    }
    let help = help.iter().map(|help| help.lines().map(printable).collect::<Vec<_>>().join("\n"));
    group.elements(help.map(|help| Level::HELP.message(help)))
}

/// The place's first line alone, since a file may be far too large to hand to the renderer.
fn in_file<'a>(place: &Place) -> Snippet<'a, Annotation<'a>> {
    let text = &place.source.text;
    let start = text.floor_char_boundary(place.bytes.start);
    let line_start = text[..start].rfind('\n').map_or(0, |end| end + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |length| start + length);
    // Compact JSON is all one line.
    let shown = text.floor_char_boundary(line_start.max(start.saturating_sub(400)))
        ..text.floor_char_boundary(line_end.min(start + 800));
    let marked = start - shown.start..place.bytes.end.saturating_sub(shown.start);
    snippet(&text[shown], marked).path(printable(&place.source.name).into_owned()).line_start(place.line())
}

fn snippet<'a>(text: &str, marked: Range<usize>) -> Snippet<'a, Annotation<'a>> {
    let mut shown = String::new();
    for character in text.chars() {
        if is_unprintable(character) && !matches!(character, '\n' | '\t') {
            // As many bytes as before, so that the marks stay in place.
            shown.extend(std::iter::repeat_n('?', character.len_utf8()));
        } else {
            shown.push(character);
        }
    }
    let start = shown.floor_char_boundary(marked.start);
    let end = shown.floor_char_boundary(marked.end).max(start);
    Snippet::source(shown).annotation(AnnotationKind::Primary.span(start..end))
}

/// Finds an excerpt's mark in the file itself. That fails where quoting or folding has changed the line.
fn marked_in_file(place: &Place, excerpt: &Excerpt) -> Option<Place> {
    let (start, end) = (excerpt.start as usize, excerpt.end as usize);
    let line_start = excerpt.text.get(..start)?.rfind('\n').map_or(0, |end| end + 1);
    let line = excerpt.text[line_start..].lines().next().filter(|line| !line.trim().is_empty())?;
    let scalar = place.source.text.get(place.bytes.clone())?;
    let found = place.bytes.start + scalar.find(line).filter(|_| scalar.matches(line).count() == 1)?;
    Some(Place { source: place.source.clone(), bytes: found + start - line_start..found + end.max(start) - line_start })
}
