//! The manual says what the program does.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use berth_input::{Document, Source};
use serde_json::{Value, json};

use crate::support::{Scratch, berth, root, run};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([root().join("README.md")]).filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace("\\\n", ""))).collect()
}

/// The text of each fenced block in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Whether `output` is the transcript, in which `...` stands for any text. Spaces at the ends of lines do not count.
fn is_shown_by(transcript: &str, output: &str) -> bool {
    let tidy = |text: &str| Vec::from_iter(text.trim_end().lines().map(str::trim_end)).join("\n");
    let (transcript, output) = (tidy(transcript), tidy(output));
    let mut pieces = Vec::from_iter(transcript.split("...").map(str::trim)).into_iter();
    let (Some(rest), last) = (output.trim_start().strip_prefix(pieces.next().unwrap()), pieces.next_back()) else {
        return false;
    };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    // A command that is shown without output may print anything.
    rest.is_some_and(|rest| last.map_or(rest.is_empty() || transcript.is_empty(), |last| rest.ends_with(last)))
}

#[test]
fn a_transcript_has_the_output_s_order_and_marks_each_gap() {
    let verdicts = ["a\nb\nc", "a\n...\nc", "...\nb\n...", "a\nc", "...\nc\n...\na", "a\nb", "b\nc"];
    assert_eq!(verdicts.map(|shown| is_shown_by(shown, "a\nb\nc\n")), [true, true, true, false, false, false, false]);
}

/// Each is the settings of a case in `examples/rules`.
#[test]
fn each_rule_has_a_case() {
    let parse = |text: &str| {
        let documents = Document::read_all(&Source::decode("yaml", text.into()).unwrap()).unwrap();
        Vec::from_iter(documents.iter().map(|document| document.parse::<Value>().unwrap()))
    };
    let read = |name: &str| parse(&fs::read_to_string(root().join("examples/rules").join(name)).unwrap());
    let mut tested = read("settings.yaml");
    tested.extend(read("cases/manual.case.yaml").iter().map(|case| case["settings"].clone()));
    let mut shown = 0;
    for (file, page) in pages() {
        let has_rules =
            |block: &&str| ["refuse:", "prefer:", "blockName:", "features:\n-"].iter().any(|key| block.contains(key));
        for block in blocks(&page, "yaml").filter(has_rules).flat_map(parse) {
            assert!(tested.contains(block.pointer("/spec/settings").unwrap_or(&block)), "{}: {block}", file.display());
            shown += 1;
        }
    }
    assert!(shown >= tested.len());
    berth(&["policy", "test", "examples/rules"]).exits(0).prints(" 0 failed");
}

#[test]
fn each_documented_variable_can_be_read() {
    let page = fs::read_to_string(root().join("docs/rules.md")).unwrap();
    let table = page.split_once("| Field | In |").unwrap().1.lines().skip(2).take_while(|line| !line.is_empty());
    let mut reads = BTreeMap::<&str, Vec<String>>::new();
    for cells in table.map(|row| Vec::from_iter(row.split('|').map(|cell| cell.split('`').skip(1).step_by(2)))) {
        for kind in cells[2].clone() {
            reads.entry(kind).or_default().extend(cells[1].clone().map(|field| format!("has({field})")));
        }
    }
    let [refuse, prefer, features, name] =
        ["refuse", "prefer", "features", "blockName"].map(|kind| reads[kind].join(" && "));
    let text = |condition: String| format!("string({condition})");
    let settings = json!({"refuse": [{"when": refuse}], "prefer": [prefer], "features": [text(features)], "blockName": text(name)});
    berth(&["policy", "inspect", "--policy-settings", &settings.to_string()]).exits(0);
}

#[test]
fn each_transcript_is_what_the_command_prints() {
    let program = PathBuf::from(env!("CARGO_BIN_EXE_berth"));
    let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut commands = 0;
    for (file, page) in pages() {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(root().join("examples"), scratch.path("examples")).unwrap();
        let transcripts: String = blocks(&page, "console").map(|block| format!("\n{block}")).collect();
        for step in transcripts.split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let mut shell = Command::new("bash");
            shell.args(["-c", &format!("exec 2>&1; {command}")]).env("PATH", &path).current_dir(scratch.path(""));
            let ran = run(&mut shell, "");
            let context = format!("{}: {command}\n{}", file.display(), ran.stdout);
            assert!(ran.code < Some(2) || shown.contains("error"), "{context}");
            assert!(is_shown_by(shown, &ran.stdout), "expected:\n{shown}\nfrom {context}");
            commands += 1;
        }
    }
    assert!(commands > 5);
}

/// Those that need a cluster or a registry cannot be run here, but a wrong flag stops `--help` too.
#[test]
fn each_other_command_has_only_flags_that_exist() {
    let mut commands = 0;
    for (_, page) in pages() {
        for line in blocks(&page, "sh").flat_map(str::lines) {
            let Some(rest) = line.strip_prefix("berth ").or_else(|| Some(line.split_once("| berth ")?.1)) else {
                continue;
            };
            let words = rest.split(['|', '#', '>', '<']).next().unwrap();
            let mut shell = Command::new("bash");
            run(shell.args(["-c", &format!("\"$0\" {words} --help"), env!("CARGO_BIN_EXE_berth")]), "").exits(0);
            commands += 1;
        }
    }
    assert!(commands > 5);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    for (file, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (name, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { file.clone() } else { file.with_file_name(name) };
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ',', '\'', '.'], "")
            };
            let has_heading = || fs::read_to_string(&target).unwrap().lines().any(|line| slug(line) == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_heading()), "{}: {link}", file.display());
        }
    }
}

#[test]
fn generated_files_are_current() {
    let map = "layout examples/racks.csv --nodes-per-block 18 --blocks-per-domain 4 -o svg";
    for (file, command) in [("docs/cli.md", "manual"), ("deploy/chart/crds.yaml", "crds"), ("docs/blocks.svg", map)] {
        let made = berth(&Vec::from_iter(command.split(' '))).exits(0).stdout;
        assert!(made == fs::read_to_string(root().join(file)).unwrap(), "{file} is stale; run scripts/regenerate");
    }
}
