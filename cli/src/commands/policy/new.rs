//! `berth policy new`: a crate that holds only the policy's own code and cases.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use toml_edit::{DocumentMut, value};

use super::build::cache;
use super::library::Library;
use crate::context::Context;

const MANIFEST: &str = include_str!("../../../scaffold/manifest.toml");
const STARTER: [(&str, &str); 7] = [
    (".gitignore", "/.berth\n/target\n/*.wasm\n"),
    ("src/lib.rs", include_str!("../../../scaffold/lib.rs")),
    ("cases/fleet.yaml", include_str!("../../../scaffold/fleet.yaml")),
    ("cases/closed.case.yaml", include_str!("../../../scaffold/closed.case.yaml")),
    ("cases/racks.csv", include_str!("../../../scaffold/racks.csv")),
    ("cases/slurm-nodes.txt", include_str!("../../../scaffold/slurm-nodes.txt")),
    ("cases/slurm.case.yaml", include_str!("../../../scaffold/slurm.case.yaml")),
];

#[derive(clap::Args)]
pub struct Args {
    /// A folder that is new or empty; its name becomes the crate's
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<()> {
    let folder = &args.folder;
    let is_empty = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty, "`{}` is not empty", folder.display());
    let (library, mut manifest) = (Library::unpack(&cache()?)?, MANIFEST.parse::<DocumentMut>()?);
    manifest["package"]["name"] = value(crate_name(folder));
    write(folder, "Cargo.toml", manifest.to_string().as_bytes())?;
    STARTER.iter().try_for_each(|(path, contents)| write(folder, path, contents.as_bytes()))?;
    library.link(folder)?;
    let folder = folder.display();
    Ok(context.print(&format!("Edit {folder}/src/lib.rs, then run `berth policy test {folder}`.\n"))?)
}

pub fn write(folder: &Path, path: &str, contents: &[u8]) -> anyhow::Result<()> {
    let path = folder.join(path);
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents));
    written.with_context(|| format!("cannot write `{}`", path.display()))
}

fn crate_name(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    // The prefix keeps it from starting with a digit, or being a keyword or a dependency's name.
    ["policy"].into_iter().chain(words.filter(|word| !["", "policy"].contains(word))).collect::<Vec<_>>().join("-")
}
