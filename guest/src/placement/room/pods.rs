//! Pods that are looking for room.

use std::rc::Rc;

use crate::allocation::Matcher;
use crate::placement::matching::{Match, Slots};

/// Some pods of one member, on one pool.
#[derive(Clone)]
pub(in crate::placement) struct Pods<'a> {
    pub member: u32,
    pub count: u32,
    /// What each takes of the pool's class. None for a member that rides along.
    pub matched: Option<Rc<Match>>,
    /// The pod that real nodes are asked about. None on a pool that is taken as it is declared.
    pub shape: Option<Rc<Shape<'a>>>,
}

/// A whole pod with its claims, as the scheduler will see it.
pub(in crate::placement) struct Shape<'a> {
    pub matcher: Matcher<'a>,
    pub slots: Slots,
}

impl Pods<'_> {
    /// The devices that one pod takes.
    pub fn size(&self) -> u32 {
        self.matched.as_ref().map_or(0, |matched| matched.size())
    }

    pub fn with_count(&self, count: u32) -> Self {
        Self { count, ..self.clone() }
    }

    pub(super) fn slots(&self) -> Option<&Slots> {
        self.shape.as_ref().map(|shape| &shape.slots).or(self.matched.as_ref().map(|matched| &matched.slots))
    }
}
