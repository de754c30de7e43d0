//! `berth policy test`: the author's case files, and the host's safety checks on inputs of our own. Each case runs this
//! program again, so it sees just what a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context as _, ensure};
use berth_engine::types::Finding;
use berth_input::report::printable;
use berth_input::{Document, Source};
use berth_rollout::{PolicySource, Settings, Spec};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::build::Crate;
use crate::context::{Context, Outcome};

const CASE_SUFFIXES: [&str; 2] = [".case.yaml", ".case.yml"];
const SETTINGS_FILES: [&str; 3] = ["settings.yaml", "settings.yml", "settings.json"];
/// A failed case shows this many lines of each stream.
const LINES_SHOWN: usize = 30;
const SAFETY_INPUTS: [(&str, &str); 4] = [
    ("fleet.yaml", include_str!("../../../scaffold/fleet.yaml")),
    ("before.csv", "node,parent,base,features\nn[1-2],p2,r1,fast\nn[3-4],p2,r2,\nn[5-6],p3,r1,a b\n"),
    ("after.csv", "node,parent,base\nn[3-4],p2,r2\nn[5-6],p3,r1\nn[7-8],p1,r1\nn9,p2,r0\n"),
    ("slurm.txt", "NodeName=n1 AvailableFeatures=GPU,k8s/old,mig=on ActiveFeatures=GPU,k8s/old\n"),
];
const LAYOUT: &str = "layout --nodes-per-block 2 --blocks-per-domain 4 --ledger ledger.json";
const SAFETY_CHECKS: [(&str, &str, &str); 4] = [
    ("places only on the pools given", "place", "fleet.yaml"),
    ("writes a topology that Slurm can load", LAYOUT, "before.csv"),
    ("moves no block when racks come and go", LAYOUT, "after.csv"),
    ("touches no feature outside its prefix", "features", "before.csv slurm.txt"),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Crate,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    /// The arguments of `berth`. Paths start at the case file's folder.
    command: Vec<berth_input::Text>,
    /// In place of those of the folder, or of `--policy-settings`.
    settings: Option<Map<String, Value>>,
    expect: Expected,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    #[serde(default)]
    exit: i32,
    /// What standard output holds at least: a mapping may have more keys, and a list has just these items.
    json: Option<Value>,
    /// Texts that standard output or standard error holds.
    #[serde(default)]
    contains: Vec<String>,
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Outcome> {
    let scratch = tempfile::tempdir()?;
    let home = &args.source.folder;
    ensure!(home.is_dir(), "`{}` is not a folder", home.display());
    // A folder of settings may have its cases beside them.
    let folder = Some(home.join("cases")).filter(|cases| cases.is_dir()).unwrap_or_else(|| home.clone());
    let cases = read_cases(&folder)?;
    if cases.is_empty() {
        let message = format!("there is no case in `{}/cases/*{}`", home.display(), CASE_SUFFIXES[0]);
        context.report([Finding::warning("no-cases", message)]);
    }
    let file = SETTINGS_FILES.iter().map(|name| home.join(name)).find(|file| file.is_file());
    let given = context.policy.policy_settings.as_deref().map(Settings::from_argument).transpose()?;
    let given = given.or(file.map(Settings::File));
    let mut module = scratch.path().join("policy.wasm");
    match &context.policy.source {
        Some(source) => {
            context.report([Finding::note("", format!("testing `{source}` as it is; nothing is built"))]);
            fs::write(&module, super::publish::load(source, context)?.module.bytes())?;
        }
        None if args.source.has_manifest() => drop(args.source.build(&module, context)?),
        None => {
            let has_settings = given.is_some() || cases.iter().any(|case| case.settings.is_some());
            ensure!(has_settings, "`{}` has no Cargo.toml and no {}", home.display(), SETTINGS_FILES[0]);
            module = PolicySource::Builtin.to_string().into();
        }
    }
    let source = module.to_string_lossy().parse().map_err(anyhow::Error::msg)?;
    let usual = Spec { source, settings: given.clone().unwrap_or_default(), ..Spec::default() };
    let usual_text = usual.settings.text()?;
    let settings = |case: &Case| case.settings.clone().map_or(usual_text.clone(), |own| Value::from(own).to_string());
    // Settings that the cases use are settings that have to be safe.
    let mut all_settings: Vec<_> = cases.iter().filter(|case| case.expect.exit < 2).map(settings).collect();
    match context.load(&usual) {
        Ok(_) => all_settings.push(usual_text.clone()),
        Err(error) if given.is_some() || all_settings.is_empty() => return Err(error),
        Err(_) => {}
    }
    all_settings.sort();
    all_settings.dedup();

    let mut results = Vec::new();
    for case in &cases {
        let output = berth(&module, &settings(case), &folder, case.command.iter().map(|word| &**word))?;
        results.push((case.name.clone(), unmet(&case.expect, &output).map(|unmet| (unmet, output))));
    }
    for settings in &all_settings {
        results.extend(safety_checks(&module, settings)?);
    }
    report(&results, context)
}

/// A case's name, and if it failed, why and with what output.
type CaseResult = (String, Option<(String, Output)>);

fn read_cases(folder: &Path) -> anyhow::Result<Vec<Case>> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_case = |path: &PathBuf| CASE_SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix));
    let mut files: Vec<_> = entries.filter(is_case).collect();
    files.sort();
    let mut cases = Vec::new();
    for file in files {
        for document in Document::read_all(&Source::read(&file)?)? {
            cases.push(document.parse()?);
        }
    }
    Ok(cases)
}

fn safety_checks(module: &Path, settings: &str) -> anyhow::Result<Vec<CaseResult>> {
    let scratch = tempfile::tempdir()?;
    SAFETY_INPUTS.iter().try_for_each(|(name, text)| fs::write(scratch.path().join(name), text))?;
    let check = |(claim, command, files): (&str, &str, &str)| {
        let output = berth(module, settings, scratch.path(), command.split(' ').chain(files.split(' ')))?;
        let answered = matches!(output.status.code(), Some(0 | 1));
        let name =
            format!("safety: {claim}, with settings {settings:.60}{}", if settings.len() > 60 { "..." } else { "" });
        Ok((name, (!answered).then(|| ("there was no answer that could be applied".into(), output))))
    };
    SAFETY_CHECKS.into_iter().map(check).collect()
}

fn berth<'a>(
    module: &Path,
    settings: &str,
    folder: &Path,
    words: impl Iterator<Item = &'a str>,
) -> anyhow::Result<Output> {
    let mut berth = Command::new(std::env::current_exe()?);
    for (variable, _) in std::env::vars_os().filter(|(variable, _)| variable.to_string_lossy().starts_with("BERTH_")) {
        berth.env_remove(variable);
    }
    berth.env("BERTH_POLICY", module).env("BERTH_POLICY_SETTINGS", settings);
    berth.args(words).current_dir(folder).output().context("cannot run a case")
}

/// The first expectation that the output does not meet.
fn unmet(expected: &Expected, output: &Output) -> Option<String> {
    if output.status.code() != Some(expected.exit) {
        return Some(format!("expected exit status: {}, found {}", expected.exit, output.status));
    }
    let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    if let Some(missing) = expected.contains.iter().find(|wanted| !text.contains(*wanted)) {
        return Some(format!("the output does not contain `{missing}`"));
    }
    let wanted = expected.json.as_ref()?;
    match serde_json::from_slice(&output.stdout) {
        Ok(found) => mismatch("json", wanted, &found),
        Err(_) => Some("the output is not JSON; add `-o, json` to the command".into()),
    }
}

fn mismatch(path: &str, wanted: &Value, found: &Value) -> Option<String> {
    match (wanted, found) {
        (Value::Object(wanted), Value::Object(_)) => {
            wanted.iter().find_map(|(key, wanted)| mismatch(&format!("{path}.{key}"), wanted, &found[key]))
        }
        (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => (0..)
            .zip(wanted.iter().zip(found))
            .find_map(|(index, (wanted, found))| mismatch(&format!("{path}[{index}]"), wanted, found)),
        _ => (wanted != found).then(|| format!("{path}: expected {wanted}, found {found}")),
    }
}

fn report(results: &[CaseResult], context: &Context) -> anyhow::Result<Outcome> {
    for (name, failure) in results {
        context.print(&format!("{} {}\n", if failure.is_some() { "FAIL" } else { "ok  " }, printable(name)))?;
        if let Some((reason, output)) = failure {
            let streams = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            let lines = streams.iter().flat_map(|text| text.lines().take(LINES_SHOWN));
            for line in [reason.as_str()].into_iter().chain(lines) {
                context.print(&format!("     {}\n", printable(line)))?;
            }
        }
    }
    let failed = results.iter().filter(|(_, failure)| failure.is_some()).count();
    context.print(&format!("{} passed, {failed} failed\n", results.len() - failed))?;
    Ok(Outcome::yes_if(failed == 0))
}
