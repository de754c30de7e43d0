//! Gives the devices of one node to the requests of a pod's claims.
//!
//! The answer is the first solution or error that Kubernetes' exhaustive search would meet. It is reached without that
//! search: devices that no request can tell apart count as one supply, and branches that cannot succeed are pruned.

mod counters;
mod flow;
mod packing;
mod partitions;
mod prune;
mod search;
mod shortfall;
mod state;
mod supply;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use self::counters::{CounterSet, Draw};
use self::search::Search;

/// The most devices that Kubernetes allocates to one claim.
pub(crate) const MAX_DEVICES: u64 = 32;

/// A quantity in billionths.
pub(crate) type Amount = i128;

/// An attribute's values, as any numbers that are equal where the values are. Empty where it is missing.
pub(crate) type Values = Vec<u32>;

/// One node and one pod's claims, with every selector already evaluated.
#[derive(Clone, Debug, Default)]
pub(crate) struct Problem {
    /// In the order that they are tried.
    pub kinds: Vec<Kind>,
    /// Each request's alternatives, best first, claim after claim. A request without `firstAvailable` has one.
    pub requests: Vec<Vec<Ask>>,
    pub constraints: Vec<Constraint>,
    pub counter_sets: Vec<CounterSet>,
    /// Whether one request may take a shared device more than once.
    pub repeats_shared: bool,
}

/// A run of equal devices.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kind {
    pub count: u32,
    /// For devices that serve several requests at once, what each has left of each of its capacities.
    pub shared: Option<Vec<Amount>>,
    /// What each takes of the counters. A shared device takes it with its first share.
    pub draws: Vec<Draw>,
}

/// What a request or a subrequest wants.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ask {
    /// The number of its claim.
    pub claim: usize,
    pub count: Count,
    /// One for each kind.
    pub fits: Vec<Fit>,
    /// The constraints that cover it, by index.
    pub constraints: Vec<usize>,
    /// Whether its devices count towards [`MAX_DEVICES`]. Those that never reach a ResourceClaim do not.
    pub limited: bool,
    /// Whether it may take the devices that the pod's other claims have taken.
    pub admin_access: bool,
    /// The constraints for which it derives values of its own, each with one for each kind.
    pub derived: Vec<(usize, Rc<[Values]>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Count {
    Exactly(u64),
    #[default]
    All,
}

/// How one kind of device suits one ask.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// It matches but cannot be had, being held or tainted. That defeats [`Count::All`].
    Barred,
    /// Looking at it aborts the allocation.
    Error,
    /// It serves. From a shared device this takes the given amounts, in the order of [`Kind::shared`].
    Yes(Vec<Amount>),
}

#[derive(Clone, Debug)]
pub(crate) struct Constraint {
    /// Whether no two devices may have a value in common, rather than all having one.
    pub distinct: bool,
    /// The attribute of each kind.
    pub values: Vec<Values>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// One grant for each request.
    Allocated(Vec<Grant>),
    /// At least one reason.
    Unallocatable(Vec<Shortfall>),
    /// The search came to a [`Fit::Error`].
    Error(Spot),
    /// An ask for all devices came to one that breaks this constraint, which Kubernetes treats as an error.
    Conflict(Spot, usize),
    /// The claim of this request needs at least this many devices, which is over [`MAX_DEVICES`] and an error too.
    TooMany(usize, u64),
    OutOfBudget,
}

/// Where the search was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spot {
    pub request: usize,
    pub alternative: usize,
    pub kind: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Grant {
    pub alternative: usize,
    /// Each device as its kind and its number within that kind. A shared device may appear more than once.
    pub devices: Vec<(usize, u32)>,
}

/// Some requests and constraints that cannot be met together, even with the rest of the claim left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shortfall {
    pub requests: Vec<usize>,
    pub constraints: Vec<usize>,
    /// The fewest devices that the requests would settle for.
    pub need: u64,
    /// The devices that could serve any of them. Where this covers `need`, the cause is not a plain count.
    pub have: u64,
}

/// The steps that a search may still take. A step is one device looked at for one request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget(u64);

struct Exhausted;

impl Budget {
    /// Enough for any claim whose alternatives and constraints are not a puzzle in themselves.
    pub const CLAIM: Self = Self(3_000_000);

    /// A budget with `steps` more. Savings are capped, since a search's memory grows with its steps.
    pub fn plus(self, steps: u64) -> Self {
        Self(self.0.min(Self::CLAIM.0).saturating_add(steps))
    }

    fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        let left = self.0.checked_sub(steps as u64);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(Exhausted)
    }
}

impl Problem {
    /// Finds what Kubernetes would, and where that is nothing, why.
    pub fn solve(&self, budget: &mut Budget) -> Outcome {
        if let Some(outcome) = self.early_error() {
            return outcome;
        }
        Search::run(self, budget).unwrap_or_else(|| Outcome::Unallocatable(shortfall::find(self, budget)))
    }

    /// Whether the search could end in an error.
    pub fn may_err(&self) -> bool {
        self.requests.iter().flatten().any(|ask| ask.fits.contains(&Fit::Error) || ask.may_conflict())
    }

    /// The number of devices that `ask` stands for on this node.
    pub fn need(&self, ask: &Ask) -> u64 {
        match ask.count {
            Count::Exactly(count) => count,
            Count::All => {
                let matching = self.kinds.iter().zip(&ask.fits).filter(|(_, fit)| fit.matches());
                matching.map(|(kind, _)| u64::from(kind.count)).sum()
            }
        }
    }

    /// The values that a constraint sees when `ask` takes a device of this kind.
    fn values<'a>(&'a self, ask: &'a Ask, constraint: usize, kind: usize) -> &'a Values {
        &ask.derives(constraint).unwrap_or(&self.constraints[constraint].values)[kind]
    }

    fn claim_of(&self, request: usize) -> Option<usize> {
        Some(self.requests.get(request)?.first()?.claim)
    }

    /// Before it searches, Kubernetes goes through the claims. It counts the devices of every ask for all, and then the
    /// claim's.
    fn early_error(&self) -> Option<Outcome> {
        let mut least: u64 = 0;
        for (request, asks) in self.requests.iter().enumerate() {
            for (alternative, ask) in asks.iter().enumerate().filter(|(_, ask)| ask.count == Count::All) {
                let erring = |(fit, kind): (&Fit, &Kind)| *fit == Fit::Error && kind.count > 0;
                if let Some(kind) = ask.fits.iter().zip(&self.kinds).position(erring) {
                    return Some(Outcome::Error(Spot { request, alternative, kind }));
                }
            }
            let counted = asks.iter().map(|ask| if ask.limited { self.need(ask) } else { 0 });
            least = least.saturating_add(counted.min().unwrap_or(0));
            if self.claim_of(request + 1) != self.claim_of(request) {
                if least > MAX_DEVICES {
                    return Some(Outcome::TooMany(request, least));
                }
                least = 0;
            }
        }
        None
    }
}

impl Ask {
    fn derives(&self, constraint: usize) -> Option<&[Values]> {
        self.derived.iter().find(|(own, _)| *own == constraint).map(|(_, values)| &**values)
    }

    fn may_conflict(&self) -> bool {
        self.count == Count::All && !self.constraints.is_empty()
    }
}

impl Fit {
    fn matches(&self) -> bool {
        matches!(self, Self::Yes(_) | Self::Barred)
    }
}

/// Numbers values in the order that they first appear, as [`Constraint::values`] wants them.
pub(crate) fn numbered<T: Ord>(attributes: impl Iterator<Item = impl IntoIterator<Item = T>>) -> Vec<Values> {
    let mut numbers = BTreeMap::new();
    let mut number = |value: T| {
        let next = numbers.len() as u32;
        *numbers.entry(value).or_insert(next)
    };
    attributes.map(|values| values.into_iter().map(&mut number).collect()).collect()
}
