//! One module for each command, with its arguments and its output.

mod capacity;
pub mod cluster;
mod controller;
mod discover;
mod drift;
mod eval;
mod explain;
mod features;
mod layout;
mod ledger;
mod manual;
mod place;
mod policy;
mod release;
mod replay;
mod slurm;

use crate::context::{Context, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Place ModelDeployments on pools and racks, and write their claims and workloads
    Place(place::Args),
    /// Say why each pod, claim or deployment fits or not
    Explain(explain::Args),
    /// Show what room is left, and what a drain would displace
    Capacity(capacity::Args),
    /// Run one selector on every device
    Eval(eval::Args),
    /// Write InferenceClasses from real ResourceSlices
    Discover(discover::Args),
    /// Check hand-written InferenceClasses against the ResourceSlices of their pools
    Drift(drift::Args),
    /// Lay nodes out in nested blocks, for Slurm and for Kubernetes labels
    Layout(layout::Args),
    /// Show or edit the record that keeps blocks in their places
    Ledger(ledger::Args),
    /// Print the CustomResourceDefinitions that the controller reads
    Crds,
    /// Run the Kubernetes controller
    Controller(controller::Args),
    /// Print the scontrol commands that give Slurm nodes the features of their inventory
    Features(features::Args),
    /// Keep a Slurm cluster's topology and features in step with an inventory
    Slurm(Box<slurm::Args>),
    /// Write, test, publish and compare policies
    Policy(policy::Args),
    /// Make a journal's decisions again, and check that each answer is the same
    Replay(replay::Args),
    /// Print the completion script for a shell
    Completions(manual::CompletionArgs),
    /// Print the command reference, or write man pages
    #[command(hide = true)]
    Manual(manual::ManualArgs),
}

/// The choices of `--output`, for a command that has no others.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<Outcome> {
        match self {
            Self::Place(args) => place::run(args, context),
            Self::Explain(args) => explain::run(args, context),
            Self::Capacity(args) => capacity::run(&args, context),
            Self::Eval(args) => eval::run(args, context),
            Self::Drift(args) => drift::run(args, context),
            Self::Discover(args) => discover::run(args, context),
            Self::Layout(args) => layout::run(args, context),
            Self::Ledger(args) => ledger::run(args, context),
            Self::Crds => controller::print_crds(context),
            Self::Controller(args) => controller::run(args, context),
            Self::Features(args) => features::run(args, context),
            Self::Slurm(args) => slurm::run(&args, context),
            Self::Policy(args) => policy::run(args, context),
            Self::Replay(args) => replay::run(&args, context),
            Self::Completions(args) => manual::print_completions(&args, context),
            Self::Manual(args) => manual::write_manual(&args, context),
        }
    }
}
