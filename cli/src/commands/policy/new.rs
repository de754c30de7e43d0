//! `berth policy new`: a crate that builds anywhere, since it carries the library's sources.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use crate::context::Context;

const LIBRARY: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/library.rs"));
const LIBRARY_FOLDER: &str = "berth";
const MANIFEST: &str = include_str!("../../../scaffold/manifest.toml");
const STARTER: [(&str, &str); 4] = [
    (".gitignore", "/target\n/*.wasm\n"),
    ("src/lib.rs", include_str!("../../../scaffold/lib.rs")),
    ("cases/fleet.yaml", include_str!("../../../scaffold/fleet.yaml")),
    ("cases/closed.case.yaml", include_str!("../../../scaffold/closed.case.yaml")),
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
    for (path, contents) in LIBRARY {
        match *path {
            "Cargo.toml" => write(folder, path, manifest(folder, &String::from_utf8_lossy(contents)).as_bytes())?,
            // It fixes the versions that this release was tested with, and cargo drops the entries that are not needed.
            "Cargo.lock" => write(folder, path, contents)?,
            _ => write(&folder.join(LIBRARY_FOLDER), path, contents)?,
        }
    }
    STARTER.iter().try_for_each(|(path, contents)| write(folder, path, contents.as_bytes()))?;
    let folder = folder.display();
    Ok(context.print(&format!("Edit {folder}/src/lib.rs, then run `berth policy test {folder}`.\n"))?)
}

fn write(folder: &Path, path: &str, contents: &[u8]) -> anyhow::Result<()> {
    let path = folder.join(path);
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents));
    written.with_context(|| format!("cannot write `{}`", path.display()))
}

/// The starter's manifest, followed by the tables of Berth's own that the library inherits from.
fn manifest(folder: &Path, workspace: &str) -> String {
    let inherited = |name: &str| {
        let manifests = LIBRARY.iter().filter(|(path, _)| path.ends_with("/Cargo.toml"));
        let line = format!("\n{name}.workspace");
        name == "berth-guest" || manifests.into_iter().any(|(_, text)| String::from_utf8_lossy(text).contains(&line))
    };
    let (mut manifest, mut table) = (MANIFEST.replace("NAME", &crate_name(folder)), "");
    for line in workspace.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let is_heading = line.starts_with('[');
        table = if is_heading { line } else { table };
        let wanted = match table {
            "[workspace.dependencies]" => is_heading || line.split(' ').next().is_some_and(inherited),
            _ => {
                table.starts_with("[workspace.")
                    || table.starts_with("[profile.guest")
                    || table == "[profile.dev.package.\"*\"]"
            }
        };
        if wanted {
            let line = line.replace("path = \"", &format!("path = \"{LIBRARY_FOLDER}/"));
            manifest.extend([if is_heading { "\n" } else { "" }, &line, "\n"]);
        }
    }
    manifest
}

fn crate_name(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    // The prefix keeps it from starting with a digit, or being a keyword or a dependency's name.
    ["policy"].into_iter().chain(words.filter(|word| !["", "policy"].contains(word))).collect::<Vec<_>>().join("-")
}
