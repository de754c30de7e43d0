//! Where a policy comes from.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::registry::Artifact;

const BUILTIN: &str = "builtin";

/// `builtin`, `oci://REGISTRY/NAME:TAG`, `oci://REGISTRY/NAME@sha256:...` or a path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PolicySource {
    #[default]
    Builtin,
    File(PathBuf),
    Registry(Artifact),
}

impl FromStr for PolicySource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://") {
            None if text == BUILTIN => Ok(Self::Builtin),
            None if !text.is_empty() => Ok(Self::File(text.into())),
            Some(("file", path)) => Ok(Self::File(path.into())),
            Some(("oci" | "oci+http", _)) => text.parse().map(Self::Registry),
            _ => Err(format!("`{text}` is not `{BUILTIN}`, a path or `oci://REGISTRY/NAME:TAG`")),
        }
    }
}

impl fmt::Display for PolicySource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => formatter.write_str(BUILTIN),
            Self::File(path) => path.display().fmt(formatter),
            Self::Registry(artifact) => artifact.fmt(formatter),
        }
    }
}
