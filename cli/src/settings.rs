//! The settings file of `berth slurm`. Its keys become flags, so that there is one list of settings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use berth_engine::types::Finding;
use berth_input::report::{Problem, nearest};
use berth_input::{Document, Source, Text};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, Command};
use serde_json::value::RawValue;

const COMMAND: &str = "slurm";
const FLAG: &str = "config";

/// The command line, with a flag added for each setting that only the file gives.
pub fn arguments(cli: impl Fn() -> Command) -> Result<Vec<OsString>, Problem> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    // Mistakes are left for the real parse to report.
    let lenient = || cli().ignore_errors(true).try_get_matches_from(&arguments).ok();
    let matches = arguments.iter().any(|argument| argument == COMMAND).then(lenient).flatten();
    let Some(given) = matches.as_ref().and_then(|matches| matches.subcommand_matches(COMMAND)) else {
        return Ok(arguments);
    };
    let Some(path) = given.get_one::<PathBuf>(FLAG) else { return Ok(arguments) };

    let mut root = cli();
    root.build();
    let all = root.find_subcommand(COMMAND).into_iter().flat_map(Command::get_arguments);
    let settings: BTreeMap<&str, &Arg> =
        all.filter_map(|arg| Some((arg.get_long().filter(|long| ![FLAG, "help"].contains(long))?, arg))).collect();
    for document in Document::read_all(&Source::read(path)?)? {
        for (key, value) in document.parse::<BTreeMap<String, &RawValue>>()? {
            let Some(arg) = settings.get(key.as_str()) else {
                return Err(document.problem(unknown(&key, settings.into_keys())));
            };
            let invalid = |reason| document.problem(Finding::error("invalid-field", reason).at(&key));
            let flags = flags(&key, arg, value).map_err(invalid)?;
            flags.iter().try_for_each(|flag| check(cli(), flag)).map_err(invalid)?;
            if given.value_source(arg.get_id().as_str()).is_none_or(|source| source == ValueSource::DefaultValue) {
                arguments.extend(flags.into_iter().map(OsString::from));
            }
        }
    }
    Ok(arguments)
}

fn unknown<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Finding {
    let help = match nearest(key, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "a setting is the long name of a flag in `berth slurm --help`".into(),
    };
    Finding::error("unknown-field", format!("unknown setting `{key}`")).at(key).with_help(help)
}

/// A list repeats its flag, and a mapping is passed as JSON.
fn flags(key: &str, arg: &Arg, value: &RawValue) -> Result<Vec<String>, String> {
    let json = value.get();
    if !arg.get_action().takes_values() {
        let on: bool = serde_json::from_str(json).map_err(|_| "expected `true` or `false`")?;
        return Ok(Vec::from_iter(on.then(|| format!("--{key}"))));
    }
    let flag = |value: &RawValue| {
        let text =
            if value.get().starts_with('{') { Ok(Text(value.get().into())) } else { serde_json::from_str(value.get()) };
        text.map(|Text(text)| format!("--{key}={text}")).map_err(|_| "expected a value or a list of them".into())
    };
    serde_json::from_str(json).unwrap_or_else(|_| vec![value]).into_iter().map(flag).collect()
}

/// Reads the value of the flag `name`, a mapping whose keys are the flags of `T`. The environment plays no part.
pub fn parse_mapping<T: clap::Args>(name: &str, text: &str) -> Result<T, Problem> {
    let command = T::augment_args(Command::new("berth").no_binary_name(true)).mut_args(|arg| arg.env(None));
    let invalid = |message: String| Finding::error("invalid-field", message);
    let mut arguments = Vec::new();
    for document in Document::read_all(&Source::decode(name, text.into())?)? {
        for (key, value) in document.parse::<BTreeMap<String, &RawValue>>()? {
            let Some(arg) = command.get_arguments().find(|arg| arg.get_long() == Some(&key)) else {
                return Err(document.problem(unknown(&key, command.get_arguments().filter_map(Arg::get_long))));
            };
            arguments.extend(flags(&key, arg, value).map_err(|reason| document.problem(invalid(reason).at(&key)))?);
        }
    }
    let parsed = command.try_get_matches_from(arguments).and_then(|matches| T::from_arg_matches(&matches));
    parsed.map_err(|error| invalid(format!("in `{name}`, {}", first_line(&error))).into())
}

fn first_line(error: &clap::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into()
}

/// Tries a flag alone, so that a bad value is reported at its line of the file.
fn check(cli: Command, flag: &str) -> Result<(), String> {
    match cli.try_get_matches_from(["berth", COMMAND, flag]) {
        Err(error) if matches!(error.kind(), ErrorKind::ValueValidation | ErrorKind::InvalidValue) => {
            Err(first_line(&error))
        }
        _ => Ok(()),
    }
}
