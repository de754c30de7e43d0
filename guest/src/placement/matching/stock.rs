//! A node's devices counted by its class's entries, and what one pod takes of them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::allocation::solver::{Amount, Budget, Fit, Kind, Outcome, Problem};
use crate::placement::catalog::Class;
use crate::placement::reason::Reason;
use crate::placement::{ClaimKind, Served};
use crate::types::Entry;

pub(super) const STEPS_PER_SOLVE: u64 = 20_000;

/// What a node has left.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::placement) struct Stock {
    /// The devices of each entry that nobody uses.
    pub whole: Vec<u32>,
    /// Each shared device in use, as its entry and what is left of its capacities.
    shared: Vec<(usize, Vec<Amount>)>,
}

impl Stock {
    pub fn of(class: &Class) -> Self {
        Self { whole: class.devices.iter().map(|device| device.spec.count).collect(), shared: Vec::new() }
    }
}

/// How many of some pod fit on each node, for as long as the node stays at one version.
#[derive(Default)]
pub(in crate::placement) struct Slots(RefCell<Vec<(u32, u32)>>);

impl Slots {
    pub fn get(&self, node: usize, version: u32) -> Option<u32> {
        self.0.borrow().get(node).filter(|known| known.0 == version).map(|known| known.1)
    }

    pub fn set(&self, node: usize, version: u32, slots: u32) {
        let mut known = self.0.borrow_mut();
        let length = known.len().max(node + 1);
        known.resize(length, (0, 0));
        known[node] = (version, slots);
    }
}

/// What the claim says for one alternative, besides what was written.
#[derive(Clone)]
pub(super) struct Binding {
    pub device_class: String,
    /// The amounts to ask for, where the request names none and the driver would not give the right ones.
    pub capacity: Vec<Entry>,
    /// A selector that keeps partitions out, where the device class holds both kinds.
    pub guard: Option<String>,
}

/// A node selector that an empty node of some class satisfies.
pub(in crate::placement) struct Match {
    pub id: u32,
    /// For each request, a binding for each of its alternatives. None for a request that is not claimed.
    pub(super) bindings: Vec<Option<Vec<Binding>>>,
    pub served: Vec<Served>,
    /// The constraints on an attribute that the class does not declare.
    pub unchecked: BTreeSet<usize>,
    /// The entries of the drivers that the requests draw on.
    pub own_drivers: Vec<bool>,
    /// Whether a pod takes only whole devices, and how many of the class's accelerators.
    pub whole_accelerators: Option<u32>,
    /// Why no new replica may use it.
    pub bar: Option<Reason>,
    /// What the scheduler will be asked, on an empty node.
    pub(super) problem: Problem,
    pub(super) left: RefCell<BTreeMap<Rc<Stock>, Option<Rc<Stock>>>>,
    pub(super) budget: Cell<Budget>,
    pub ran_out_of_budget: Cell<bool>,
    pub slots: Slots,
}

impl Match {
    pub(super) fn barred(self, reason: Reason) -> Self {
        Self { bar: Some(reason), ..self }
    }

    pub fn claims_anything(&self) -> bool {
        self.bindings.iter().any(Option::is_some)
    }

    pub fn takes_synthetic(&self) -> bool {
        self.served.iter().any(|served| served.claim == ClaimKind::Synthetic)
    }

    /// The devices that a pod takes of an empty node.
    pub fn size(&self) -> u32 {
        self.served.iter().map(|served| served.count).sum()
    }

    /// What a node has left once it has one more pod, if the pod fits.
    pub fn take(&self, stock: &Rc<Stock>) -> Option<Rc<Stock>> {
        if let Some(left) = self.left.borrow().get(stock) {
            return left.clone();
        }
        let left = self.solve(stock).map(Rc::new);
        self.left.borrow_mut().insert(stock.clone(), left.clone());
        left
    }

    fn solve(&self, stock: &Stock) -> Option<Stock> {
        let (problem, entries) = self.on_node(stock);
        let mut budget = self.budget.get().plus(STEPS_PER_SOLVE);
        let outcome = problem.solve(&mut budget);
        self.budget.set(budget);
        self.ran_out_of_budget.set(self.ran_out_of_budget.get() || outcome == Outcome::OutOfBudget);
        let Outcome::Allocated(grants) = outcome else { return None };
        let (mut left, mut opened) = (stock.clone(), BTreeMap::new());
        for (grant, asks) in grants.iter().zip(&problem.requests) {
            for &(kind, number) in &grant.devices {
                let (Some(sizes), Fit::Yes(amounts)) =
                    (&problem.kinds[kind].shared, &asks[grant.alternative].fits[kind])
                else {
                    left.whole[entries[kind]] -= 1;
                    continue;
                };
                let position = match kind < stock.shared.len() {
                    true => kind,
                    false => *opened.entry((kind, number)).or_insert_with(|| {
                        left.whole[entries[kind]] -= 1;
                        left.shared.push((entries[kind], sizes.clone()));
                        left.shared.len() - 1
                    }),
                };
                left.shared[position].1.iter_mut().zip(amounts).for_each(|(left, taken)| *left -= taken);
            }
        }
        Some(left)
    }

    /// The problem on a node that is in use, with the entry of each of its kinds. Shared devices in use come first, so
    /// that they fill up. Devices that are taken come last as barred ones, since they defeat a request for all.
    fn on_node(&self, stock: &Stock) -> (Problem, Vec<usize>) {
        let empty = &self.problem.kinds;
        let kind = |entry: usize, count| Kind { count, ..empty[entry].clone() };
        let shared = stock.shared.iter().map(|(at, left)| (*at, Kind { shared: Some(left.clone()), ..kind(*at, 1) }));
        let whole = stock.whole.iter().enumerate().map(|(entry, &count)| (entry, kind(entry, count)));
        let mut kinds: Vec<_> = shared.chain(whole).collect();
        let available = kinds.len();
        for (entry, &free) in stock.whole.iter().enumerate() {
            let in_part = stock.shared.iter().filter(|(at, _)| *at == entry).count() as u32;
            let taken = empty[entry].count.saturating_sub(free + in_part);
            kinds.extend((taken > 0).then(|| (entry, kind(entry, taken))));
        }
        let (entries, kinds): (Vec<_>, _) = kinds.into_iter().unzip();
        let mut problem = Problem { kinds, ..self.problem.clone() };
        for constraint in &mut problem.constraints {
            constraint.values = entries.iter().map(|&entry| constraint.values[entry].clone()).collect();
        }
        for ask in problem.requests.iter_mut().flatten() {
            let fit = |(position, &entry): (usize, &usize)| match &ask.fits[entry] {
                Fit::Yes(_) if position >= available => Fit::Barred,
                fit => fit.clone(),
            };
            ask.fits = entries.iter().enumerate().map(fit).collect();
        }
        (problem, entries)
    }
}
