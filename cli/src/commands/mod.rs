//! One module for each command, with its arguments and its output.

mod controller;
mod policy;

use crate::context::{Context, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the CustomResourceDefinitions that the controller reads
    Crds,
    /// Run the Kubernetes controller
    Controller(controller::Args),
    /// Write, test, publish and compare policies
    Policy(policy::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<Outcome> {
        match self {
            Self::Crds => controller::print_crds(context),
            Self::Controller(args) => controller::run(args, context),
            Self::Policy(args) => policy::run(args, context),
        }
    }
}
