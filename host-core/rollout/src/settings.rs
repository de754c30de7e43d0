//! A policy's settings, as the operator gives them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{bail, ensure};
use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Document, Source};
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Settings {
    Given(Map<String, Value>),
    File(PathBuf),
}

impl Default for Settings {
    fn default() -> Self {
        Self::Given(Map::new())
    }
}

impl Settings {
    /// A mapping in JSON or YAML if it starts with `{`, and else the path of a file that holds one.
    pub fn from_argument(text: &str) -> anyhow::Result<Self> {
        if !text.trim_start().starts_with('{') {
            ensure!(
                !text.contains(": ") || Path::new(text).exists(),
                "settings that are not a file go in braces: `{{{text}}}`"
            );
            return Ok(Self::File(text.into()));
        }
        Ok(Self::Given(mapping(&Source::decode("the settings", text.into())?)?))
    }

    /// As JSON with sorted keys, so that equal settings are equal text.
    pub fn text(&self) -> anyhow::Result<String> {
        let mut settings = Value::Object(match self {
            Self::Given(settings) => settings.clone(),
            Self::File(path) => mapping(&Source::read(path)?)?,
        });
        settings.sort_all_objects();
        Ok(settings.to_string())
    }

    /// Gives a policy's finding about these settings its line in their file.
    pub fn locate(&self, finding: Finding) -> Problem {
        let Self::File(path) = self else { return finding.into() };
        match Source::read(path).and_then(|source| Document::read_all(&source)).as_deref() {
            Ok([document]) if !finding.path.is_empty() => {
                Problem { place: document.place(&finding.path), finding: Box::new(finding) }
            }
            _ => finding.into(),
        }
    }
}

fn mapping(source: &Arc<Source>) -> anyhow::Result<Map<String, Value>> {
    match &Document::read_all(source)?[..] {
        [only] => Ok(only.parse()?),
        // An empty file may be one that is being written, and would drop every setting.
        _ => bail!("`{}` must hold one mapping; `{{}}` means no settings", source.name),
    }
}
