//! One module for each command, with its arguments and its output.

mod policy;

use crate::context::{Context, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write, test, publish and compare policies
    Policy(policy::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<Outcome> {
        match self {
            Self::Policy(args) => policy::run(args, context),
        }
    }
}
