//! Why an evaluation can fail, and the counters that stop one that runs away.

use std::rc::Rc;

use crate::Quantity;

/// Kubernetes' limit on the estimated and on the actual cost of one expression.
pub(crate) const COST_LIMIT: u64 = 1_000_000;
/// Our own limit, for what Kubernetes' cost leaves out. A unit is one node evaluated, or one item or 16 bytes made.
const WORK_LIMIT: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// The operation does not take values of these types.
    Types,
    /// It does not take these values, for the reason given.
    Invalid(&'static str),
    Quantity,
    Version,
    Regex(&'static str),
    MissingKey,
    /// See `Value::Lost`.
    Lost,
    /// A value of this type was looked up in a map or in a list of constants.
    Unhashable,
    CostLimit,
    WorkLimit,
}

impl Cause {
    /// Whether it ends the whole evaluation, so that `||` and `&&` cannot absorb it.
    pub(crate) fn is_fatal(self) -> bool {
        matches!(self, Self::Unhashable | Self::CostLimit | Self::WorkLimit)
    }
}

/// The state of one evaluation that functions may change.
#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) cost: u64,
    pub(crate) work: u64,
    /// Comparing a compact quantity with one that is not converts it in place, for the rest of the evaluation.
    pub(crate) widened: Vec<Rc<Quantity>>,
}

impl Meter {
    /// A meter with only this much work left.
    pub(crate) fn allowing(work: u64) -> Self {
        Self { work: WORK_LIMIT.saturating_sub(work), ..Self::default() }
    }

    /// The larger of the two counts, held to its limit.
    pub(crate) fn spent(&self) -> u64 {
        self.cost.min(COST_LIMIT).max(self.work.min(WORK_LIMIT))
    }

    pub(crate) fn charge(&mut self, cost: u64) -> Result<(), Cause> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > COST_LIMIT { Err(Cause::CostLimit) } else { Ok(()) }
    }

    pub(crate) fn work(&mut self, units: usize) -> Result<(), Cause> {
        self.work = self.work.saturating_add(units as u64);
        if self.work > WORK_LIMIT { Err(Cause::WorkLimit) } else { Ok(()) }
    }

    /// Counts a text of `times` runs of `bytes`, before it is made.
    pub(crate) fn allocate(&mut self, times: usize, bytes: usize) -> Result<(), Cause> {
        self.work(times.saturating_mul(bytes) / 16)
    }
}
