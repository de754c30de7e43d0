//! Semantic versions, as strict as Kubernetes reads them.

use std::cmp::Ordering;
use std::fmt;

use crate::diagnostic::{Diagnostic, excerpt};

/// A version such as `9.0.0`. Two are equal when their text is, which is how `matchAttribute` compares them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) semver::Version);

impl Version {
    /// Reads a version. `9.0`, `v1.2.3` and `535.104.05` are refused, with the form to write.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Self::strict(text).ok_or_else(|| Self::refusal(text))
    }

    pub(crate) fn refusal(text: &str) -> Diagnostic {
        let help = match Self::lenient(text) {
            Some(version) => format!("write `{}`", excerpt(&version.to_string())),
            None => "a version is three numbers with no leading zeros, such as `9.0.0`".to_owned(),
        };
        Diagnostic::new("invalid-version", format!("`{}` is not a semantic version", excerpt(text))).help(help)
    }

    pub(crate) fn strict(text: &str) -> Option<Self> {
        let version = semver::Version::parse(text).ok()?;
        let overflows = |part: &str| is_number(part) && part.parse::<u64>().is_err();
        (!version.pre.split('.').any(overflows)).then_some(Self(version))
    }

    /// Also takes a leading `v`, leading zeros and a missing minor or patch number.
    pub(crate) fn lenient(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let mut parts: Vec<_> = text.splitn(3, '.').map(without_leading_zeros).collect();
        if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
            return None;
        }
        parts.resize(3, "0".to_owned());
        Self::strict(&parts.join("."))
    }

    /// The work of comparing it, which is nothing for a real version.
    pub(crate) fn effort(&self) -> usize {
        self.0.pre.len() / 16
    }

    /// The order that selectors see, in which build metadata plays no part.
    pub(crate) fn precedence(&self, other: &Self) -> Ordering {
        self.0.cmp_precedence(&other.0)
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_leading_zeros(part: &str) -> String {
    let rest = part.trim_start_matches('0');
    if part.len() <= 1 {
        part.to_owned()
    } else if rest.starts_with(|c: char| c.is_ascii_digit()) {
        rest.to_owned()
    } else {
        format!("0{rest}")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
