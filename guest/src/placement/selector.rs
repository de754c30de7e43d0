//! A member's `nodeSelector`: checked and compiled once, and matched once against each class.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::catalog::Class;
use super::matching::{self, Match};
use super::reason::Reason;
use crate::allocation::admit;
use crate::allocation::claim::Admitted;
use crate::allocation::solver::{Budget, Outcome, Problem};
use crate::dra::{Demand, DeviceClaim};
use crate::types::Finding;

/// In units of Kubernetes' runtime cost: two of the dearest legal runs, and plenty for each ordinary one.
const FIRST_COST_ALLOWANCE: u64 = 2_000_000;
const COST_PER_RUN: u64 = 2_000;
const STEPS_PER_SOLVE: u64 = 20_000;

pub(super) struct NodeSelector<'a> {
    pub written: &'a DeviceClaim,
    pub admitted: Admitted,
    by_class: Vec<OnceCell<Result<Box<Match>, Reason>>>,
    cost_left: Cell<u64>,
    steps_left: Cell<Budget>,
}

/// Deployments often repeat a node selector, and sharing it lets them share its results too.
pub(super) struct NodeSelectors<'a> {
    classes: usize,
    known: BTreeMap<String, Result<Rc<NodeSelector<'a>>, Vec<Finding>>>,
}

impl<'a> NodeSelectors<'a> {
    pub fn new(classes: usize) -> Self {
        Self { classes, known: BTreeMap::new() }
    }

    /// The selector at the field `path`, unless it is bad input, and the findings about it.
    pub fn get(&mut self, written: &'a DeviceClaim, path: &str) -> (Option<Rc<NodeSelector<'a>>>, Vec<Finding>) {
        let classes = self.classes;
        let known = self.known.entry(format!("{written:?}")).or_insert_with(|| NodeSelector::new(written, classes));
        let (selector, findings) = match &*known {
            Ok(selector) => (Some(selector.clone()), &selector.admitted.warnings),
            Err(errors) => (None, errors),
        };
        (selector, findings.iter().map(|finding| finding.clone().at(field(path, &finding.path))).collect())
    }
}

/// The field of the node selector at `path` that a ResourceClaim's field comes from.
pub(super) fn field(path: &str, in_claim: &str) -> String {
    let own = in_claim.replacen(".exactly", "", 1).replacen(".cel.expression", ".cel", 1);
    match own.strip_prefix(".requests") {
        Some(rest) => format!("{path}.devices{rest}"),
        None => format!("{path}{own}"),
    }
}

impl<'a> NodeSelector<'a> {
    fn new(written: &'a DeviceClaim, classes: usize) -> Result<Rc<Self>, Vec<Finding>> {
        let omissions = omissions(written);
        if !omissions.is_empty() {
            return Err(omissions);
        }
        // The API server wants a device class, and the real one is known only once the pool is.
        let mut claim = written.clone();
        for request in &mut claim.requests {
            let subrequests = request.first_available.iter_mut().map(|subrequest| &mut subrequest.demand);
            request.exactly.iter_mut().chain(subrequests).for_each(|demand| demand.device_class_name = "any".into());
        }
        Ok(Rc::new(Self {
            written,
            admitted: admit(&claim, "")?,
            by_class: std::iter::repeat_with(OnceCell::new).take(classes).collect(),
            cost_left: Cell::new(FIRST_COST_ALLOWANCE),
            steps_left: Cell::new(Budget::CLAIM),
        }))
    }

    pub fn on(&self, class: &Class) -> Result<&Match, &Reason> {
        self.by_class[class.position].get_or_init(|| matching::find(self, class).map(Box::new)).as_deref()
    }

    /// Runs a selector within this node selector's budget. None once that is spent.
    pub fn evaluate(
        &self,
        selector: &berth_cel::Selector,
        device: &berth_cel::Device,
    ) -> Option<berth_cel::Evaluation> {
        let left = Some(self.cost_left.get()).filter(|&left| left > 0)?;
        let evaluation = selector.evaluate(device);
        self.cost_left.set((left + COST_PER_RUN).saturating_sub(evaluation.cost));
        Some(evaluation)
    }

    /// Solves within this node selector's budget.
    pub fn solve(&self, problem: &Problem) -> Outcome {
        let mut budget = self.steps_left.get().plus(STEPS_PER_SOLVE);
        let outcome = problem.solve(&mut budget);
        self.steps_left.set(budget);
        outcome
    }
}

/// What Kubernetes would let a claim leave out, and a node selector may not, since nothing is inferred.
fn omissions(claim: &DeviceClaim) -> Vec<Finding> {
    let mut findings = Vec::new();
    if claim.requests.is_empty() {
        let error = Finding::error("missing-field", "`nodeSelector` needs at least one request in `devices`");
        findings.push(error.at(".requests"));
    }
    for (index, request) in claim.requests.iter().enumerate() {
        let path = format!(".requests[{index}]");
        match (&request.exactly, request.first_available.as_slice()) {
            (Some(demand), []) => findings.extend(no_selector(demand, &request.name, &path)),
            (Some(_), _) => {
                let message = "a request with `firstAvailable` has no selectors, count or other demands of its own";
                findings
                    .push(Finding::error("invalid-request", message).at(path).with_help("move them into its entries"));
            }
            (None, subrequests) => findings.extend(subrequests.iter().enumerate().filter_map(|(index, subrequest)| {
                no_selector(&subrequest.demand, &subrequest.name, &format!("{path}.firstAvailable[{index}]"))
            })),
        }
    }
    findings
}

fn no_selector(demand: &Demand, name: &str, path: &str) -> Option<Finding> {
    demand.selectors.is_empty().then(|| {
        Finding::error("missing-field", format!("the request `{name}` needs at least one of `selectors`"))
            .at(format!("{path}.selectors"))
            .with_help("say what the device must be, as in `- cel: device.driver == \"gpu.nvidia.com\"`")
    })
}
