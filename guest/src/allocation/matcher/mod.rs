//! Whether one pod fits a node, and what it would take there.

mod allocated;
mod claims;
mod filter;
mod problem;
mod site;
mod trial;

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

pub(super) use self::allocated::Allocated;
use self::claims::Claims;
pub(super) use self::filter::{Obstacle, Request};
pub(super) use self::site::{Released, Site, Slot};
pub(super) use self::trial::{Candidate, Solution, Standing, Trial};
use super::claim::{Admitted, Alternative};
use super::fleet::{Hold, Pod};
use super::read::{Origin, PodSpec, Requirement, Resources, admit_claim, doubt, read};
use super::solver::{Count, Outcome};
use super::{Fleet, Grant, Usage, Verdict};
use crate::Refusal;
use crate::objects::Object;
use crate::types::{Finding, Subject};

/// What stands for a pod's name for the claim that the scheduler makes for its extended resources.
const EXTENDED_RESOURCES: &str = "extended-resources";

/// A pod, or a claim by itself, ready to be tried on many nodes.
pub(crate) struct Matcher<'a> {
    pub(super) fleet: &'a Fleet,
    /// False for a claim by itself, which only devices can keep off a node.
    pub(super) is_pod: bool,
    pub(super) spec: Rc<PodSpec>,
    pub(super) node_name: Option<Requirement>,
    pub(super) requests: Vec<Request>,
    pub(super) allocated: Vec<Allocated>,
    /// One for each set of extended resources that devices have to serve on some node.
    pub(super) trials: Vec<Trial<'a>>,
    /// Each node's position in `trials`. Empty where there is one for all.
    trial_of_node: Vec<usize>,
}

/// A claim that is still to be allocated.
pub(crate) struct Wanted {
    /// The pod's name for it.
    pub name: String,
    pub subject: Subject,
    pub admitted: Admitted,
    /// How many containers use it.
    containers: usize,
}

/// A verdict that is reached without looking at any node.
pub(crate) struct Stop {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

impl Stop {
    pub fn new(verdict: Verdict, findings: Vec<Finding>) -> Self {
        Self { verdict, findings }
    }

    pub fn waits(cause: Finding) -> Self {
        Self::new(Verdict::Unallocatable, vec![cause])
    }

    fn missing_class(fleet: &Fleet, claim: &Wanted, alternative: &Alternative) -> Self {
        if fleet.is_unlisted("DeviceClass") {
            return Self::new(Verdict::Undetermined, vec![unlisted("DeviceClass")]);
        }
        let name = &alternative.device_class;
        let none =
            "install its DRA driver; if this is a dump that left it out, add `kubectl get deviceclasses -o yaml`";
        let error = Finding::error("unknown-device-class", format!("there is no DeviceClass `{name}`"));
        let error = error.about(claim.subject.clone()).at(format!("{}.deviceClassName", alternative.path));
        Self::waits(error.with_help(fleet.suggest_class(name).unwrap_or_else(|| none.into())))
    }
}

/// The doubt that comes of not being allowed to list a kind.
pub(super) fn unlisted(kind: &str) -> Finding {
    doubt(format!("it depends on the cluster's {kind} objects, which this user may not list"))
}

impl<'a> Matcher<'a> {
    /// For a pod that does not exist yet: its spec, and the name and `spec.devices` of each claim that it gets besides.
    pub(crate) fn for_template(
        fleet: &'a Fleet,
        namespace: &str,
        spec: &Value,
        more: &[(&str, &Value)],
    ) -> Result<Self, Refusal> {
        let subject = Subject::new("", "");
        let spec = Rc::new(PodSpec::parse(spec, &Value::Null, &subject, false)?);
        let mut claims = Claims::default();
        claims.add_all(fleet, namespace, &spec, None).map_err(|stop| stop.findings)?;
        for &(name, devices) in more {
            let origin = Origin {
                compiler: &fleet.compiler,
                fleet: Some(fleet),
                subject: &subject,
                is_stored: false,
                is_flat: false,
            };
            let admitted = admit_claim(origin, read(devices, "spec.devices", |devices| origin.devices(devices)))?;
            claims.wanted.push(Rc::new(Wanted {
                name: name.into(),
                subject: subject.clone(),
                admitted,
                containers: 1,
            }));
        }
        Self::new(fleet, Some(spec), claims).map_err(|stop| stop.findings)
    }

    /// For a pod of the fleet. The claims and templates that it uses are added to `uses`.
    pub(super) fn for_pod(fleet: &'a Fleet, pod: &Pod, uses: &mut Vec<Subject>) -> Result<Self, Stop> {
        let spec = pod.spec.clone().map_err(|errors| Stop::new(Verdict::Rejected, errors))?;
        let mut claims = Claims::default();
        let added = claims.add_all(fleet, pod.subject.namespace_or_default(), &spec, Some(pod));
        uses.append(&mut claims.uses);
        added?;
        let node = fleet.objects.field(&fleet.objects.items[pod.item], "spec", "nodeName");
        let node_name = node.as_str().filter(|name| !name.is_empty()).map(Requirement::named);
        Ok(Self { node_name, ..Self::new(fleet, Some(spec), claims)? })
    }

    /// For a claim of the fleet, or else a template, by itself.
    pub(super) fn for_claim(fleet: &'a Fleet, object: &Object, claim: Option<usize>) -> Result<Self, Stop> {
        let mut claims = Claims::default();
        match claim {
            Some(claim) => claims.add_claim(fleet, claim, "", 1, None)?,
            None => claims.add_spec(fleet, object, "", 1)?,
        }
        Self::new(fleet, None, claims)
    }

    fn new(fleet: &'a Fleet, spec: Option<Rc<PodSpec>>, claims: Claims) -> Result<Self, Stop> {
        let (is_pod, spec) = (spec.is_some(), spec.unwrap_or_default());
        let requests = spec.requests.effective.iter().map(|(name, &amount)| Request::new(fleet, name, amount));
        let requests: Vec<_> = requests.collect();
        let extended: Vec<_> = requests.iter().filter(|request| request.class.is_some()).collect();
        let has_claims = !claims.wanted.is_empty() || !claims.allocated.is_empty();
        let (mut variants, mut trial_of_node) = (BTreeMap::new(), Vec::new());
        for node in (0..fleet.nodes.len()).filter(|_| !extended.is_empty()) {
            let mut served: Vec<_> = extended.iter().map(|request| request.is_served_by_devices(fleet, node)).collect();
            if fleet.release.serves_extended_resources_twice() && (has_claims || served.contains(&true)) {
                served.fill(true);
            }
            let next = variants.len();
            trial_of_node.push(*variants.entry(served).or_insert(next));
        }
        let mut variants: Vec<_> = variants.into_iter().collect();
        variants.sort_by_key(|&(_, position)| position);
        if variants.is_empty() {
            variants.push((Vec::new(), 0));
        }
        let trials = variants.into_iter().map(|(served, _)| {
            let served = extended.iter().zip(served).filter(|(_, is_served)| *is_served).map(|(request, _)| *request);
            Trial::new(fleet, claims.wanted.iter().cloned().chain(claim_for(fleet, &spec, served)).collect())
        });
        let trials = trials.collect::<Result<_, _>>()?;
        Ok(Self { fleet, is_pod, spec, node_name: None, requests, allocated: claims.allocated, trials, trial_of_node })
    }

    pub(super) fn trial_number(&self, node: usize) -> usize {
        self.trial_of_node.get(node).copied().unwrap_or(0)
    }

    /// The devices that the scheduler would find on a node.
    pub(super) fn solve<'s>(
        &self,
        usage: &'s Usage,
        node: usize,
        released: Released<'s>,
    ) -> (&Trial<'a>, Site<'s>, Rc<Solution>)
    where
        'a: 's,
    {
        let trial = &self.trials[self.trial_number(usage.original(node))];
        let site = trial.site(usage, node, released);
        let solution = trial.solve(&site);
        (trial, site, solution)
    }

    /// What the pod would take of a node. None unless it is sure to fit, as far as Berth models its spec.
    pub(crate) fn fit(&self, usage: &Usage, node: usize) -> Option<Grant> {
        if self.shortages(usage, node) != 0 || !self.admits(usage.original(node)) {
            return None;
        }
        let (trial, site, solution) = self.solve(usage, node, Released::None);
        trial.choices(&solution).filter(|_| solution.doubt.is_none())?;
        let (holds, of_devices) = trial.takings(&site, &solution);
        if self.shortage_with(usage, node, &of_devices).is_some() {
            return None;
        }
        let resources = [&self.spec.requests.effective, &of_devices].map(|amounts| self.fleet.by_position(amounts));
        Some(Grant { node: Some(node), resources: resources.concat(), holds })
    }

    /// A resource that a node has too little of, once the pod's devices take `more` of it.
    pub(super) fn shortage_with<'m>(&self, usage: &Usage, node: usize, more: &'m Resources) -> Option<&'m String> {
        let is_limited = self.is_pod && self.fleet.nodes[usage.original(node)].allocatable.is_some();
        let is_short = |&(name, &amount): &(&String, &i64)| {
            let own = self.spec.requests.effective.get(name).copied().unwrap_or(0);
            is_limited && Request::new(self.fleet, name, amount).left(usage, node) < own.saturating_add(amount)
        };
        more.iter().find(is_short).map(|(name, _)| name)
    }
}

impl Trial<'_> {
    /// The devices that a solution takes of a site, and what those take of the node's own resources.
    pub(crate) fn takings(&self, site: &Site, solution: &Solution) -> (Vec<(usize, Hold)>, Resources) {
        let (mut holds, mut resources) = (Vec::new(), Resources::new());
        let Outcome::Allocated(grants) = &solution.outcome else { return (holds, resources) };
        for (request, grant) in grants.iter().enumerate() {
            let option = &self.options_of(request)[grant.alternative];
            for slot in
                grant.devices.iter().map(|&(slot, _)| site.slots[slot]).filter(|_| !option.alternative.admin_access)
            {
                let Standing::Match(amounts) = &option.standings[slot.profile as usize] else { continue };
                let hold =
                    Hold { claim: None, share: self.fleet.traits(slot.device).shared.then(|| amounts[..].into()) };
                self.fleet.add_node_resources(&mut resources, slot.device, &hold, self.claims[option.claim].containers);
                holds.push((slot.device, hold));
            }
        }
        (holds, resources)
    }
}

/// The claim that the scheduler makes for the extended resources that devices serve.
fn claim_for<'r>(fleet: &Fleet, spec: &PodSpec, served: impl Iterator<Item = &'r Request>) -> Option<Rc<Wanted>> {
    let alternative = |request: &Request| {
        let total = spec.requests.total.get(&request.name).filter(|_| !fleet.release.reuses_extended_resources());
        vec![Alternative {
            request: request.name.clone(),
            path: "spec.containers".into(),
            device_class: request.class.clone().unwrap_or_default(),
            count: Count::Exactly(total.unwrap_or(&request.amount).unsigned_abs()),
            ..Alternative::default()
        }]
    };
    let admitted = Admitted { requests: served.map(alternative).collect(), ..Admitted::default() };
    let wanted = Wanted { name: EXTENDED_RESOURCES.into(), subject: Subject::new("", ""), admitted, containers: 1 };
    (!wanted.admitted.requests.is_empty()).then(|| Rc::new(wanted))
}
