//! A daemon's state folder: the last good modules, its status, and the operator's orders.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use berth_engine::{Digest, Module};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Status;

const FORMAT: u32 = 1;
const STATUS: &str = "policy.json";
const ORDERS: &str = "orders.json";

/// The operator's word on particular revisions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Orders {
    /// May become active although it takes something away.
    pub approved: Option<Digest>,
    /// Gives way to the previous policy if it is active, and is not taken up again.
    pub rolled_back: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    read_only: bool,
}

impl Store {
    /// A `read_only` store, as a dry run has, drops what it is given to save.
    pub fn new(folder: &Path, read_only: bool) -> Self {
        Self { folder: folder.into(), read_only }
    }

    pub fn status(&self) -> anyhow::Result<Status> {
        self.read(STATUS)
    }

    pub fn orders(&self) -> anyhow::Result<Orders> {
        self.read(ORDERS)
    }

    pub fn save_orders(&self, orders: &Orders) -> anyhow::Result<()> {
        self.write_json(ORDERS, orders)
    }

    pub(super) fn module_file(&self, digest: &Digest) -> PathBuf {
        self.folder.join(module_name(digest))
    }

    pub(super) fn save_module(&self, module: &Module) -> anyhow::Result<()> {
        let whole = fs::read(self.module_file(module.digest())).is_ok_and(|stored| stored == module.bytes());
        if whole { Ok(()) } else { self.write(&module_name(module.digest()), module.bytes()) }
    }

    /// Saves the status, and drops the modules that it no longer names.
    pub(super) fn save_status(&self, status: &Status) -> anyhow::Result<()> {
        self.write_json(STATUS, status)?;
        let named = [&status.record.active, &status.record.previous];
        for path in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let hex = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".wasm"));
            if let Some(Ok(digest)) = hex.map(str::parse::<Digest>)
                && !self.read_only
                && !named.into_iter().flatten().any(|version| version.digest == digest.to_string())
            {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn read<T: DeserializeOwned + Default>(&self, name: &str) -> anyhow::Result<T> {
        let path = self.folder.join(name);
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
            text => {
                let Versioned { format, content } = serde_json::from_slice(&text?)?;
                ensure!(format == FORMAT, "it has format {format}, and this release reads {FORMAT}");
                Ok(content)
            }
        };
        read().with_context(|| format!("cannot read `{}`", path.display()))
    }

    fn write_json(&self, name: &str, content: &impl Serialize) -> anyhow::Result<()> {
        self.write(name, (serde_json::to_string_pretty(&Versioned { format: FORMAT, content })? + "\n").as_bytes())
    }

    fn write(&self, name: &str, contents: &[u8]) -> anyhow::Result<()> {
        if self.read_only {
            return Ok(());
        }
        let path = self.folder.join(name);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        made.and_then(|()| berth_files::replace(&path, contents))
            .with_context(|| format!("cannot write `{}`", path.display()))
    }
}

fn module_name(digest: &Digest) -> String {
    format!("{}.wasm", digest.hex())
}
