//! The library that policies are built from. This program carries its sources, and lends them to a policy's crate
//! through the link `.berth`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use berth_engine::Digest;
use toml_edit::{DocumentMut, Item, value};

const FILES: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/library.rs"));
const LINK: &str = ".berth";
const GUEST: &str = ".berth/guest";
/// Where release 0.1.0 put a copy of the library into each crate.
const COPIED_GUEST: &str = "berth/guest";
/// The settings of the Wasm build, in the form of cargo's configuration.
const PROFILES: &str = "profiles.toml";

/// The library's sources, unpacked in the user's cache.
pub struct Library {
    folder: PathBuf,
}

/// What a crate's manifest says about the library.
#[derive(PartialEq, Eq)]
pub enum Dependency {
    /// It takes the library from this program.
    Linked,
    /// It had a copy in `berth/`, and is linked now.
    Upgraded,
    /// It has the library from elsewhere, as the policies in Berth's own repository do.
    Other,
}

impl Library {
    pub fn unpack(cache: &Path) -> anyhow::Result<Self> {
        let all: Vec<_> = FILES.iter().flat_map(|&(path, contents)| [path.as_bytes(), contents]).collect();
        let id = format!("{:.16}", Digest::of(&all.concat()).hex());
        let (parent, folder) = (cache.join("library"), cache.join("library").join(&id));
        let write = || {
            fs::create_dir_all(&parent)?;
            let staging = tempfile::tempdir_in(&parent)?;
            for (path, contents) in FILES {
                super::new::write(staging.path(), path, contents)?;
            }
            let mut manifest = read_manifest(staging.path())?;
            manifest["workspace"]["members"] = value(toml_edit::Array::from_iter(["guest", "guest/cel"]));
            // Cargo tells builds of a path apart by time, and each library's must be kept apart in a shared folder.
            manifest["workspace"]["package"]["version"] = value(format!("{}+{id}", env!("CARGO_PKG_VERSION")));
            let mut profiles = DocumentMut::new();
            profiles["profile"] = manifest.remove("profile").unwrap_or_default();
            fs::write(staging.path().join("Cargo.toml"), manifest.to_string())?;
            fs::write(staging.path().join(PROFILES), profiles.to_string())?;
            // Another process may have been quicker.
            fs::rename(staging.path(), &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
            anyhow::Ok(())
        };
        if !folder.is_dir() {
            write().with_context(|| format!("cannot unpack the policy library into `{}`", parent.display()))?;
        }
        Ok(Self { folder: std::path::absolute(folder)? })
    }

    pub fn profiles(&self) -> PathBuf {
        self.folder.join(PROFILES)
    }

    /// Points the crate in `folder` at this library, if it is a crate that `berth policy new` made.
    pub fn link(&self, folder: &Path) -> anyhow::Result<Dependency> {
        let mut manifest = read_manifest(folder)?;
        let path_in =
            |table: &Item| Some(table.get("dependencies")?.get("berth-guest")?.get("path")?.as_str()?.to_owned());
        let dependency = match path_in(manifest.as_item()).or_else(|| path_in(manifest.get("workspace")?)).as_deref() {
            Some(GUEST) => Dependency::Linked,
            Some(COPIED_GUEST) if manifest.contains_key("workspace") => Dependency::Upgraded,
            _ => return Ok(Dependency::Other),
        };
        let link = folder.join(LINK);
        if fs::read_link(&link).ok().as_ref() != Some(&self.folder) {
            let _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(&self.folder, &link)
                .with_context(|| format!("cannot make `{}`", link.display()))?;
        }
        if dependency == Dependency::Upgraded {
            upgrade(&mut manifest);
            berth_files::replace(&folder.join("Cargo.toml"), manifest.to_string().as_bytes())?;
            let ignored = fs::read_to_string(folder.join(".gitignore")).unwrap_or_default();
            fs::write(folder.join(".gitignore"), format!("/{LINK}\n{ignored}"))?;
        }
        // It fixes the versions that this release was tested with, and cargo drops the entries that are not needed.
        if !folder.join("Cargo.lock").exists() {
            fs::copy(self.folder.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        }
        Ok(dependency)
    }
}

/// Moves every dependency on the copied library over to the link, and leaves the rest as the author wrote it.
fn upgrade(manifest: &mut DocumentMut) {
    let relink = |table: &mut Item| {
        let dependencies =
            table.as_table_like_mut().and_then(|table| table.get_mut("dependencies")?.as_table_like_mut());
        for (_, dependency) in dependencies.into_iter().flat_map(|table| table.iter_mut()) {
            if let Some(rest) = dependency.get("path").and_then(|path| path.as_str()?.strip_prefix(COPIED_GUEST)) {
                dependency["path"] = value(format!("{GUEST}{rest}"));
            }
        }
    };
    relink(manifest.as_item_mut());
    relink(&mut manifest["workspace"]);
    let excluded = manifest["workspace"]["exclude"].or_insert(value(toml_edit::Array::new()));
    excluded.as_array_mut().into_iter().for_each(|excluded| excluded.push(LINK));
}

fn read_manifest(folder: &Path) -> anyhow::Result<DocumentMut> {
    let path = folder.join("Cargo.toml");
    let read = || anyhow::Ok(fs::read_to_string(&path)?.parse()?);
    read().with_context(|| format!("cannot read `{}`", path.display()))
}
