//! A member's `nodeSelector`, checked and compiled once.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use berth_cel::Quantity;

use super::stock::STEPS_PER_SOLVE;
use crate::allocation::admit;
use crate::allocation::claim::{Admitted, Alternative};
use crate::allocation::solver::{Budget, Outcome, Problem};
use crate::dra::{Demand, DeviceClaim};
use crate::placement::catalog::{Catalog, Hardware};
use crate::types::Finding;

/// In units of Kubernetes' runtime cost: two of the dearest legal runs, and plenty for each ordinary one.
const FIRST_COST_ALLOWANCE: u64 = 2_000_000;
const COST_PER_RUN: u64 = 2_000;
/// A selector that has one of these words asks for a partition, if it matches one.
const PARTITION_WORDS: [&str; 4] = ["mig", "profile", "partition", "parent"];

/// A request's position, and that of one of its alternatives.
pub(super) type Place = (usize, usize);
/// An expression's result on each distinct device, once it is known. An error has no value.
type Results = Rc<[Cell<Option<Option<bool>>>]>;

pub(in crate::placement) struct NodeSelector<'a> {
    pub written: &'a DeviceClaim,
    /// As in [`crate::placement::Member::cpu`].
    pub(super) cpu: Option<&'a str>,
    pub admitted: Admitted,
    /// Equal for selectors that differ only in their expressions.
    pub(super) form: usize,
    /// Its match on each class, as a position among the matches.
    pub(super) by_class: Vec<Cell<Option<u32>>>,
    /// By request, alternative and selector.
    results: Vec<Vec<Vec<Results>>>,
    cost_left: Cell<u64>,
    steps_left: Cell<Budget>,
}

/// Deployments often repeat a node selector or an expression, and sharing it lets them share its results too.
pub(in crate::placement) struct NodeSelectors<'a> {
    classes: usize,
    devices: usize,
    known: BTreeMap<String, Result<Rc<NodeSelector<'a>>, Vec<Finding>>>,
    forms: BTreeMap<String, usize>,
    results: BTreeMap<String, Results>,
}

impl<'a> NodeSelectors<'a> {
    pub fn new(catalog: &Catalog) -> Self {
        let (classes, devices) = (catalog.input.classes.len(), catalog.distinct_devices);
        Self { classes, devices, known: BTreeMap::new(), forms: BTreeMap::new(), results: BTreeMap::new() }
    }

    /// The selector at the field `path`, unless it is bad input, and the findings about it.
    pub fn get(
        &mut self,
        written: &'a DeviceClaim,
        cpu: Option<&'a str>,
        path: &str,
    ) -> (Option<Rc<NodeSelector<'a>>>, Vec<Finding>) {
        let key = format!("{written:?}{cpu:?}");
        if !self.known.contains_key(&key) {
            let compiled = self.compile(written, cpu);
            self.known.insert(key.clone(), compiled);
        }
        let (selector, findings) = match &self.known[&key] {
            Ok(selector) => (Some(selector.clone()), &selector.admitted.warnings),
            Err(errors) => (None, errors),
        };
        (selector, findings.iter().map(|finding| finding.clone().at(field(path, &finding.path))).collect())
    }

    fn compile(
        &mut self,
        written: &'a DeviceClaim,
        cpu: Option<&'a str>,
    ) -> Result<Rc<NodeSelector<'a>>, Vec<Finding>> {
        let omissions = omissions(written);
        if !omissions.is_empty() {
            return Err(omissions);
        }
        // The API server wants a device class, and the real one is known only once the pool is.
        let mut claim = written.clone();
        let unnamed = demands(&mut claim).filter(|demand| demand.device_class_name.is_empty());
        unnamed.for_each(|demand| demand.device_class_name = "any".into());
        let admitted = admit(&claim, "")?;
        demands(&mut claim).for_each(|demand| demand.selectors.clear());
        let next = self.forms.len();
        let mut results = |alternative: &Alternative| -> Vec<_> {
            let unknown = || vec![Cell::new(None); self.devices].into();
            let sources = alternative.selectors.iter().map(|selector| selector.source().to_owned());
            sources.map(|source| self.results.entry(source).or_insert_with(unknown).clone()).collect()
        };
        Ok(Rc::new(NodeSelector {
            written,
            cpu,
            results: admitted.requests.iter().map(|request| request.iter().map(&mut results).collect()).collect(),
            admitted,
            form: *self.forms.entry(format!("{claim:?}{cpu:?}")).or_insert(next),
            by_class: vec![Cell::new(None); self.classes],
            cost_left: Cell::new(FIRST_COST_ALLOWANCE),
            steps_left: Cell::new(Budget::CLAIM),
        }))
    }
}

fn demands(claim: &mut DeviceClaim) -> impl Iterator<Item = &mut Demand> {
    let requests = claim.requests.iter_mut();
    requests.flat_map(|it| it.exactly.iter_mut().chain(it.first_available.iter_mut().map(|it| &mut it.demand)))
}

/// The field of the node selector at `path` that a ResourceClaim's field comes from.
pub(in crate::placement) fn field(path: &str, in_claim: &str) -> String {
    let own = in_claim.replacen(".exactly", "", 1).replacen(".cel.expression", ".cel", 1);
    match own.strip_prefix(".requests") {
        Some(rest) => format!("{path}.devices{rest}"),
        None => format!("{path}{own}"),
    }
}

impl<'a> NodeSelector<'a> {
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        let requests = self.admitted.requests.iter().enumerate();
        requests.flat_map(|(request, alternatives)| (0..alternatives.len()).map(move |at| (request, at)))
    }

    pub(super) fn alternative(&self, (request, alternative): Place) -> &Alternative {
        &self.admitted.requests[request][alternative]
    }

    pub(super) fn demand(&self, (request, alternative): Place) -> &'a Demand {
        let request = &self.written.requests[request];
        request.exactly.as_ref().unwrap_or_else(|| &request.first_available[alternative].demand)
    }

    pub(super) fn cpu_request(&self) -> Option<Quantity> {
        Quantity::parse(self.cpu.filter(|cpu| !cpu.is_empty())?).ok()
    }

    pub(super) fn asks_for_partition(&self, place: Place) -> bool {
        let demand = self.demand(place);
        let texts = demand.selectors.iter().flat_map(|selector| &selector.cel).chain([&demand.device_class_name]);
        texts.map(|text| text.to_lowercase()).any(|text| PARTITION_WORDS.iter().any(|word| text.contains(word)))
    }

    /// Runs one selector, which gives no value on an error. None once this node selector's budget is spent.
    pub(super) fn evaluate(&self, place: Place, position: usize, device: &Hardware) -> Option<Option<bool>> {
        let known = &self.results[place.0][place.1][position][device.id];
        if known.get().is_none() {
            let left = Some(self.cost_left.get()).filter(|&left| left > 0)?;
            let evaluation = self.alternative(place).selectors[position].evaluate(&device.cel);
            self.cost_left.set((left + COST_PER_RUN).saturating_sub(evaluation.cost));
            known.set(Some(evaluation.result.ok()));
        }
        known.get()
    }

    /// Solves within this node selector's budget.
    pub(super) fn solve(&self, problem: &Problem) -> Outcome {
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
    (demand.selectors.is_empty() && demand.device_class_name.is_empty()).then(|| {
        Finding::error("missing-field", format!("the request `{name}` needs at least one of `selectors`"))
            .at(format!("{path}.selectors"))
            .with_help("say what the device must be, as in `- cel: device.driver == \"gpu.nvidia.com\"`")
    })
}
