//! Slurm's folder of files, on a disk or in a ConfigMap.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use berth_engine::types::Finding;
use berth_input::Source;
use berth_input::report::Problem;

use crate::conf_syntax::Conf;

/// Where Slurm usually sees the folder. Berth may have it mounted elsewhere.
const USUAL_PLACE: &str = "/etc/slurm/";

#[derive(Clone)]
pub enum Folder {
    Disk(PathBuf),
    ConfigMap(Arc<BTreeMap<String, String>>),
}

impl Folder {
    /// Where a file is, if this is a disk.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let Self::Disk(folder) = self else { return None };
        let mounted = name.strip_prefix(USUAL_PLACE).map(|rest| folder.join(rest));
        Some(mounted.filter(|path| path.exists()).unwrap_or_else(|| folder.join(name)))
    }

    /// None if there is no such file.
    pub(crate) fn read(&self, name: &str) -> Result<Option<String>, String> {
        match self {
            Self::ConfigMap(keys) => Ok(keys.get(name.trim_start_matches(USUAL_PLACE)).cloned()),
            Self::Disk(_) => read_text(&self.path(name).unwrap_or_default()),
        }
    }

    /// A file such as `slurm.conf`, with all that it includes. None if it does not exist.
    pub fn read_conf(&self, name: &str) -> Result<Option<Conf>, Problem> {
        let text = self.read(name).map_err(|cause| Finding::error("unreadable-file", cause))?;
        let source = text.map(|text| Arc::new(Source { name: name.into(), text }));
        source.map(|source| Conf::read(&source, &|name| self.include(name))).transpose()
    }

    /// The file that an `Include` line names.
    pub(crate) fn include(&self, name: &str) -> Result<Arc<Source>, String> {
        let text = self.read(name)?.ok_or_else(|| format!("the included file `{name}` does not exist"))?;
        Ok(Arc::new(Source { name: name.into(), text }))
    }
}

/// Slurm takes a comment in any encoding, so each byte of a file that is not UTF-8 is one character.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, String> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(
            String::from_utf8(bytes).unwrap_or_else(|it| it.as_bytes().iter().map(|&b| char::from(b)).collect()),
        )),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read `{}`: {error}", path.display())),
    }
}
