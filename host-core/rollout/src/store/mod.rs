//! A daemon's state folder: the last good modules, its status, and the operator's approvals.

mod format;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use berth_engine::Digest;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use self::format::{ApprovalsFile, FORMAT, PolicyFile};
use crate::{Candidate, Status};

const STATUS: &str = "policy.json";
const APPROVALS: &str = "orders.json";
/// The files of one module, by what follows its digest: the module, and the fingerprint of the key that signed it.
const MODULE: &str = "wasm";
const SIGNER: &str = "signer";

/// The revisions that the operator has approved and rolled back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Approvals {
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
        self.read::<PolicyFile>(STATUS).map(Into::into)
    }

    pub fn approvals(&self) -> anyhow::Result<Approvals> {
        self.read::<ApprovalsFile>(APPROVALS).map(Into::into)
    }

    pub fn save_approvals(&self, approvals: &Approvals) -> anyhow::Result<()> {
        self.write_json(APPROVALS, &ApprovalsFile::from(approvals.clone()))
    }

    pub(super) fn approvals_file(&self) -> PathBuf {
        self.folder.join(APPROVALS)
    }

    pub(super) fn module_file(&self, digest: &Digest) -> PathBuf {
        self.folder.join(file_name(digest, MODULE))
    }

    /// The key that was seen to have signed a stored module.
    pub(super) fn signer(&self, digest: &Digest) -> Option<Digest> {
        fs::read_to_string(self.folder.join(file_name(digest, SIGNER))).ok()?.parse().ok()
    }

    pub(super) fn save_module(&self, candidate: &Candidate) -> anyhow::Result<()> {
        let (module, signer) = (candidate.policy.module(), candidate.signer.as_ref().map(Digest::to_string));
        let files = [(MODULE, module.bytes())].into_iter().chain(signer.iter().map(|it| (SIGNER, it.as_bytes())));
        for (name, contents) in files.map(|(extension, contents)| (file_name(module.digest(), extension), contents)) {
            if !fs::read(self.folder.join(&name)).is_ok_and(|stored| stored == contents) {
                self.write(&name, contents)?;
            }
        }
        Ok(())
    }

    /// Saves the status, and drops the modules that it no longer names.
    pub(super) fn save_status(&self, status: &Status) -> anyhow::Result<()> {
        self.write_json(STATUS, &PolicyFile::from(status.clone()))?;
        let named = [&status.record.active, &status.record.previous];
        for path in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if let Some((hex, MODULE | SIGNER)) = path.file_name().and_then(|name| name.to_str()?.split_once('.'))
                && let Ok(digest) = hex.parse::<Digest>()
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
                let text = text?;
                let Versioned { format, content: IgnoredAny } = serde_json::from_slice(&text)?;
                ensure!(format == FORMAT, "it has format {format}, and this release reads {FORMAT}");
                Ok(serde_json::from_slice(&text)?)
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
        let made = berth_files::create_private_folder(&self.folder);
        made.and_then(|()| berth_files::replace(&path, contents))
            .with_context(|| format!("cannot write `{}`", path.display()))
    }
}

fn file_name(digest: &Digest, extension: &str) -> String {
    format!("{}.{extension}", digest.hex())
}
