//! `berth policy build`.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use berth_engine::Digest;
use berth_engine::types::Finding;

use super::library::{Dependency, Library};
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
    /// The policy's folder
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Build sooner, and get a larger and slower component
    #[arg(long)]
    debug: bool,
}

impl Crate {
    pub fn has_manifest(&self) -> bool {
        self.folder.join("Cargo.toml").is_file()
    }

    pub fn build(&self, output: &Path, context: &Context) -> anyhow::Result<Digest> {
        let folder = self.folder.display();
        ensure!(self.has_manifest(), "`{folder}` has no Cargo.toml; `berth policy new` makes a crate");
        let (library, profile) = (Library::unpack(&cache()?)?, if self.debug { "guest-dev" } else { "guest" });
        let profiles = library.profiles().display().to_string();
        let flags = ["--profile", profile, "--config", &profiles];
        let bytes = match library.link(&self.folder)? {
            Dependency::Other => component::build(&self.folder, &flags).map_err(anyhow::Error::msg)?,
            dependency => {
                if dependency == Dependency::Upgraded {
                    let message =
                        format!("`{folder}` now takes the library from this program, so its `berth/` can be deleted");
                    context.report([Finding::note("", message)]);
                }
                self.build_in_shared_folder(profile, &flags)?
            }
        };
        berth_files::replace(output, &bytes).with_context(|| format!("cannot write `{}`", output.display()))?;
        Ok(Digest::of(&bytes))
    }

    /// All policies share one target folder, so the library is compiled once. Cargo would take two crates of one name
    /// for the same there, so a crate's own output is dropped unless it was the last to be built.
    fn build_in_shared_folder(&self, profile: &str, flags: &[&str]) -> anyhow::Result<Vec<u8>> {
        let target =
            env::var_os("CARGO_TARGET_DIR").map_or_else(|| Ok(cache()?.join("target")), |it| anyhow::Ok(it.into()))?;
        fs::create_dir_all(&target)?;
        let marker = target.join(format!("last-policy-{profile}"));
        let lock = File::options().create(true).append(true).open(&marker)?;
        lock.lock()?;
        let (own, target) = (fs::canonicalize(&self.folder)?, target.display().to_string());
        let flags = [flags, &["--target-dir", &target]].concat();
        if fs::read(&marker)? != own.as_os_str().as_encoded_bytes() {
            let mut clean = component::cargo("clean", &self.folder).map_err(anyhow::Error::msg)?;
            let status = clean.args(["--quiet", "--workspace"]).args(&flags).status().context("cannot run `cargo`")?;
            ensure!(status.success(), "cargo could not build `{}`", self.folder.display());
            fs::write(&marker, own.as_os_str().as_encoded_bytes())?;
        }
        component::build(&self.folder, &flags).map_err(anyhow::Error::msg)
    }
}

pub fn cache() -> anyhow::Result<PathBuf> {
    component::cache_folder().context("there is no folder for the policy library; set HOME or XDG_CACHE_HOME")
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<()> {
    let digest = args.source.build(&args.output, context)?;
    Ok(context.print(&format!("{digest}\n"))?)
}
