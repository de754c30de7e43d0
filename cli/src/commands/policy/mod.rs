//! `berth policy`.

use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, context: &Context) -> anyhow::Result<Outcome> {
    context.print(&format!("{}\n", context.decider()?.active().digest()))?;
    Ok(Outcome::Yes)
}
