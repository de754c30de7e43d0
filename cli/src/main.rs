//! The `berth` command: arguments, reading files and printing.

mod commands;
mod component;
mod context;
mod daemon;
mod diagnostics;
mod json;
mod loading;
mod settings;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::commands::cluster::{self, ClusterArgs};
use crate::context::{Context, Outcome};
use crate::loading::PolicyArgs;

/// A large question is hundreds of thousands of small strings, which are made and freed on changing threads. With
/// glibc's allocator, that is a third of a controller's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Decides where GPU work and GPU nodes belong, under Kubernetes and Slurm, with one sandboxed WebAssembly policy.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Cluster")]
    cluster: ClusterArgs,
    #[command(flatten, next_help_heading = "Policy")]
    policy: PolicyArgs,
}

const EXIT_CODES: &str = "Exit codes: 0 yes, 1 a negative answer, 2 bad input or usage, 3 a policy fault.";

fn main() -> ExitCode {
    // SAFETY: no thread has been started yet.
    #[expect(unsafe_code, reason = "it changes the environment")]
    let () = unsafe { cluster::adapt_no_proxy() };
    let Ok(arguments) = settings::arguments(Cli::command).inspect_err(diagnostics::show) else {
        return ExitCode::from(Outcome::BadInput as u8);
    };
    let Cli { command, cluster, policy } = Cli::parse_from(arguments);
    let context = Context::new(cluster, policy);
    let outcome = command.run(&context).unwrap_or_else(|error| context.report_failure(&error));
    // Freeing a large input piece by piece takes longer than deciding on it.
    std::mem::forget(context);
    ExitCode::from(outcome as u8)
}
