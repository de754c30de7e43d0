//! Why a pool is not used, in words.

use super::{Cause, Miss};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reason {
    pub code: &'static str,
    /// Each a message, with the clause that is false if there is one.
    pub causes: Vec<(String, Option<String>)>,
    pub help: Option<String>,
}

impl Reason {
    pub fn new(code: &'static str, text: impl Into<String>) -> Self {
        Self { code, causes: vec![(text.into(), None)], help: None }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Starts each cause with `words`.
    pub fn prefixed(mut self, words: &str) -> Self {
        self.causes.iter_mut().for_each(|(message, _)| message.insert_str(0, words));
        self
    }

    pub fn out_of_budget() -> Self {
        Self::new("out-of-budget", "the search ran out of steps, so it may or may not fit")
            .with_help("use cheaper selectors, or fewer engines, alternatives and constraints")
    }

    /// Several reasons as one, with the first's code and the first help.
    pub fn all(reasons: impl Iterator<Item = Self>) -> Option<Self> {
        reasons.reduce(|first, next| Self {
            code: first.code,
            causes: [first.causes, next.causes].concat(),
            help: first.help.or(next.help),
        })
    }

    pub fn into_miss(self, engine: usize, mut pools: Vec<u32>) -> Miss {
        pools.sort_unstable();
        let causes = self.causes.into_iter().map(|(message, clause)| Cause { message, clause }).collect();
        Miss { engine: engine as u32, pools, code: self.code.into(), causes, help: self.help }
    }
}
