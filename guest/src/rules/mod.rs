//! A site's rules in CEL: `refuse`, `prefer`, `features` and `blockName`.

mod nodes;
mod placement;
mod settings;
#[cfg(test)]
mod tests;
mod variables;

use berth_cel::{Diagnostic, Rule};
use serde::{Deserialize, Deserializer};

pub(crate) use self::nodes::{NodeRules, block_name};
pub(crate) use self::placement::Ruled;
use crate::Policy;
use crate::types::Finding;

/// The standard rules, checked and ready to run.
///
/// A policy takes them beside its own settings with a field `#[serde(flatten)] rules: Rules`, which it returns from
/// [`Policy::rules`]. By themselves they are the policy that Berth ships with.
#[derive(Debug, Default)]
pub struct Rules {
    refuse: Vec<Refuse>,
    prefer: Vec<Rule>,
    features: Vec<Rule>,
    block_name: Option<Rule>,
    problems: Vec<Finding>,
}

#[derive(Debug)]
struct Refuse {
    when: Rule,
    reason: String,
    evict: bool,
}

impl Rules {
    /// What is wrong with the rules as written. With any such error, the policy is not used.
    pub fn problems(&self) -> &[Finding] {
        &self.problems
    }
}

impl<'de> Deserialize<'de> for Rules {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        settings::Written::deserialize(deserializer).map(settings::compile)
    }
}

impl Policy for Rules {
    fn rules(&self) -> Option<&Rules> {
        Some(self)
    }
}

/// A warning that the rule `name` raised an error `on` some object. It is no error, since the object is not at fault.
fn failure(name: &str, on: &str, error: Option<Diagnostic>, consequence: &str) -> Finding {
    let (cause, help) = error.map(|error| (error.message, error.help)).unwrap_or_default();
    let message = format!("the rule `{name}` raised an error on {on}, so {consequence}: {cause}");
    Finding { help, ..Finding::warning("rule-error", message) }
}
