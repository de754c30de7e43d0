//! The manual says what the program does.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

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
            for piece in shown.lines().flat_map(|line| line.split("...")).map(str::trim) {
                assert!(ran.stdout.contains(piece), "no {piece:?} from {context}");
            }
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
