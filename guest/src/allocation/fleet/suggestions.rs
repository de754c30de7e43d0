//! What a fleet has that a wrong name may have been meant for.

use berth_cel::Kind;

use super::Fleet;
use crate::words;

impl Fleet {
    pub(crate) fn suggest_class(&self, wrong: &str) -> Option<String> {
        // The class that replaces the extended resource `nvidia.com/gpu` is `gpu.nvidia.com`.
        let turned = wrong.split_once('/').map(|(domain, name)| format!("{name}.{domain}"));
        words::suggestion(turned.as_deref().unwrap_or(wrong), self.classes.keys().map(String::as_str))
    }

    /// `name` is the part of `wrong` after its domain, if it has one.
    pub(crate) fn suggest_attribute(&self, wrong: &str, name: &str) -> Option<String> {
        let mut keys = self.columns.by_key.keys().filter(|key| key.kind == Kind::Attribute);
        let known: Vec<_> = keys.clone().map(ToString::to_string).collect();
        match keys.find(|key| key.name.eq_ignore_ascii_case(name)) {
            Some(key) => Some(format!("did you mean `{key}`?")),
            None => words::suggestion(wrong, known.iter().map(String::as_str)),
        }
    }
}
