//! `berth policy build`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use berth_engine::Digest;

use crate::component;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Crate,
    /// Where to write the component
    #[arg(short, long, value_name = "FILE", default_value = "policy.wasm")]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct Crate {
    /// The folder of the policy's crate
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Build sooner, and get a larger and slower component
    #[arg(long)]
    debug: bool,
}

impl Crate {
    pub fn build(&self, output: &Path) -> anyhow::Result<Digest> {
        let folder = self.folder.display();
        ensure!(
            self.folder.join("Cargo.toml").is_file(),
            "`{folder}` has no Cargo.toml; `berth policy new` makes a crate"
        );
        let (profile, parent) = if self.debug { ("guest-dev", "dev") } else { ("guest", "release") };
        // A crate that was not scaffolded has no such profile.
        let inherits = format!("profile.{profile}.inherits=\"{parent}\"");
        let bytes = component::build(&self.folder, &["--profile", profile, "--config", &inherits])
            .map_err(anyhow::Error::msg)?;
        berth_files::replace(output, &bytes).with_context(|| format!("cannot write `{}`", output.display()))?;
        Ok(Digest::of(&bytes))
    }
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<()> {
    let digest = args.source.build(&args.output)?;
    Ok(context.print(&format!("{digest}\n"))?)
}
