//! `berth completions`, and the man pages and the reference page that are made from the same definitions.

use std::path::PathBuf;

use clap::{Arg, Command, CommandFactory};

use crate::Cli;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct CompletionArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct ManualArgs {
    /// Write man pages into this folder, and print nothing
    #[arg(long, value_name = "FOLDER")]
    man: Option<PathBuf>,
}

pub fn print_completions(args: &CompletionArgs, context: &Context) -> anyhow::Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "berth", &mut script);
    context.print(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Yes)
}

pub fn write_manual(args: &ManualArgs, context: &Context) -> anyhow::Result<Outcome> {
    let mut root = Cli::command().disable_help_subcommand(true);
    match &args.man {
        Some(folder) => clap_mangen::generate_to(root, folder)?,
        None => {
            root.build();
            let head = "# Command reference\n\n<!-- Made by `berth manual > docs/cli.md`. -->\n";
            context.print(&format!("{head}{}", page(&root, true)))?;
        }
    }
    Ok(Outcome::Yes)
}

/// A command and those below it, in Markdown. Flags that all of them take are listed at the root alone.
fn page(command: &Command, is_root: bool) -> String {
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut text = format!("\n## {name}\n\n{}.\n\n```text\n{usage}\n```\n", about.trim_end_matches('.'));
    let is_listed = |arg: &&Arg| arg.get_help().is_some() && arg.is_global_set() == is_root && arg.get_id() != "help";
    let rows: String = command.get_arguments().filter(|arg| !arg.is_hide_set()).filter(is_listed).map(row).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning | Default | Variable |\n|---|---|---|---|\n{rows}");
    }
    text.extend(command.get_after_help().map(|after| format!("\n{after}\n")));
    text.extend(command.get_subcommands().filter(|below| !below.is_hide_set()).map(|below| page(below, false)));
    text
}

fn row(arg: &Arg) -> String {
    let code = |text: &std::ffi::OsStr| format!("`{}`", text.to_string_lossy());
    let takes_value = arg.get_action().takes_values();
    let choices: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    let choices = if takes_value && !choices.is_empty() { format!(": {}", choices.join(", ")) } else { String::new() };
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default().replace('|', "\\|");
    let default = arg.get_default_values().first().filter(|_| takes_value).map(|value| code(value)).unwrap_or_default();
    let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    format!("| {short}`{arg}` | {help}{choices} | {default} | {} |\n", arg.get_env().map(code).unwrap_or_default())
}
