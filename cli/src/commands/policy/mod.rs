//! `berth policy`: one module for each stage of a policy's life.

mod build;
mod diff;
mod library;
mod new;
mod operate;
mod publish;
mod test;

use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a policy crate, for what rules in settings cannot do
    New(new::Args),
    /// Build a policy crate into a component
    Build(build::Args),
    /// Run the case files of a policy crate, or of a folder of settings, and the host's safety checks
    Test(test::Args),
    /// Show what a candidate would decide differently, on files or on a journal
    Diff(Box<diff::Args>),
    /// Upload a policy to an OCI registry
    Push(publish::PushArgs),
    /// Download a policy, checking its digest and signature if asked to
    Pull(publish::PullArgs),
    /// Show a policy's digest and the interfaces that it exports, and check any settings
    Inspect(publish::InspectArgs),
    /// Show which policy a daemon runs, and what became of the one on offer
    Status(operate::StatusArgs),
    /// Let a candidate become active although it takes something away
    Approve(operate::ApproveArgs),
    /// Return a daemon to the policy that it ran before
    Rollback(operate::Target),
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<Outcome> {
    match args.command {
        Command::Test(args) => return test::run(&args, context),
        Command::Diff(args) => return diff::run(&args, context),
        Command::New(args) => new::run(&args, context)?,
        Command::Build(args) => build::run(&args, context)?,
        Command::Push(args) => publish::push(&args, context)?,
        Command::Pull(args) => publish::pull(&args, context)?,
        Command::Inspect(args) => publish::inspect(&args, context)?,
        Command::Status(args) => operate::status(&args, context)?,
        Command::Approve(args) => operate::approve(args, context)?,
        Command::Rollback(target) => operate::roll_back(&target, context)?,
    }
    Ok(Outcome::Yes)
}
