//! The operator's approvals of changes that are otherwise held.

use std::collections::BTreeSet;

use berth_layout::{Hold, HoldKind};

#[derive(Clone, Default, PartialEq)]
pub struct Approvals {
    /// Good for the file as the daemon first finds it.
    pub adopt: bool,
    pub tokens: BTreeSet<String>,
}

impl Approvals {
    pub(super) fn allows(&self, hold: &Hold) -> bool {
        (self.adopt && hold.kind == HoldKind::Adoption) || self.tokens.contains(&hold.token)
    }
}
