//! Allocations that Kubernetes has made, and what keeps a pod from starting with one.

use serde_json::Value;

use super::Stop;
use super::claims::{Claims, refuse_deleted};
use crate::allocation::claim::tolerates;
use crate::allocation::fleet::Pod;
use crate::allocation::read::{Field, NodeSelector, doubt, read};
use crate::allocation::{Choice, Fleet};
use crate::dra::Toleration;
use crate::types::Finding;
use crate::words;

const MAX_RESERVATIONS: usize = 256;

/// A claim that has its devices.
#[derive(Default)]
pub(crate) struct Allocated {
    pub claim: usize,
    /// The nodes that can use them. None for all.
    pub nodes: Option<NodeSelector>,
    pub choices: Vec<Choice>,
    /// Those that are still published.
    pub devices: Vec<usize>,
    /// Why no pod can start with it.
    fault: Option<Finding>,
    /// Why it is not known whether one can.
    pub doubt: Option<Finding>,
    pub warning: Option<Finding>,
}

impl Allocated {
    /// Stops at whatever keeps a pod from starting with the claim. `name` is the pod's name for it.
    pub(crate) fn usable(fleet: &Fleet, position: usize, name: &str, pod: Option<&Pod>) -> Result<Self, Stop> {
        let claim = &fleet.claims[position];
        refuse_deleted(claim)?;
        let reservations = fleet.reservations(position);
        let is_reserved = pod.is_some_and(|pod| reservations.iter().any(|entry| entry["name"] == *pod.subject.name));
        if reservations.len() >= MAX_RESERVATIONS && !is_reserved {
            let message = format!(
                "the claim `{}` is reserved for {MAX_RESERVATIONS} pods, which is the most",
                claim.subject.name
            );
            let error = Finding::error("claim-full", message).about(claim.subject.clone()).at("status.reservedFor");
            return Err(Stop::waits(error.with_help("a further pod waits until one of them ends; use another claim")));
        }
        let mut own = Self::read(fleet, position, name);
        own.fault.take().map_or(Ok(own), |fault| Err(Stop::waits(fault)))
    }

    fn read(fleet: &Fleet, position: usize, name: &str) -> Self {
        let claim = &fleet.claims[position];
        let object = &fleet.objects.items[claim.item];
        let [allocation, statuses] = ["allocation", "devices"].map(|name| fleet.objects.field(object, "status", name));
        let mut own = Self { claim: position, ..Self::default() };
        read(&allocation, "status.allocation", |allocation| {
            own.nodes = allocation.get("nodeSelector").set().map(NodeSelector::read);
            for result in allocation.get("devices").get("results").items() {
                own.add_choice(name, &result.get("request").text());
                own.check_binding(&result, &statuses);
                own.check_device(fleet, &result);
            }
        });
        let findings = own.fault.iter_mut().chain(&mut own.doubt).chain(&mut own.warning);
        findings.for_each(|finding| finding.subject = claim.subject.clone());
        own
    }

    fn add_choice(&mut self, claim: &str, request: &str) {
        let (request, subrequest) =
            request.split_once('/').map_or((request, None), |(own, sub)| (own, Some(sub.into())));
        match self.choices.iter_mut().find(|choice| choice.request == request) {
            Some(choice) => choice.count += 1,
            None => self.choices.push(Choice { claim: claim.into(), request: request.into(), subrequest, count: 1 }),
        }
    }

    fn check_binding(&mut self, result: &Field, statuses: &Value) {
        let is_own = |status: &&Value| ["driver", "pool", "device"].iter().all(|it| status[it] == result.value[it]);
        let conditions = statuses.as_array().into_iter().flatten().filter(is_own);
        let conditions: Vec<_> =
            conditions.flat_map(|status| status["conditions"].as_array().into_iter().flatten()).collect();
        let holds = |kind: &String| {
            conditions.iter().any(|it| it["type"] == **kind && (it["status"] == "True" || it["status"] == true))
        };
        let device = || result.get("device").text();
        if let Some(failed) = result.get("bindingFailureConditions").texts().into_iter().find(holds) {
            let error = Finding::error("binding-failed", format!("the device `{}` reports `{failed}`", device()));
            let help = "the scheduler frees the claim and tries again; see the driver's message in the claim's status";
            self.fault.get_or_insert(error.at("status.devices").with_help(help));
        } else if let Some(open) = result.get("bindingConditions").texts().into_iter().find(|kind| !holds(kind)) {
            let message = format!("the pod waits until the driver reports `{open}` for the device `{}`", device());
            self.doubt.get_or_insert(doubt(message).at(result.get("bindingConditions").path()));
        }
    }

    fn check_device(&mut self, fleet: &Fleet, result: &Field) {
        let [driver, pool, name] = ["driver", "pool", "device"].map(|name| result.get(name).text());
        let Some(device) = fleet.current_device(&driver, &pool, &name) else {
            let message = format!("the claim holds `{pool}/{name}`, which no current ResourceSlice lists");
            self.warning.get_or_insert(Finding::warning("device-gone", message).at(result.path()));
            return;
        };
        self.devices.push(device);
        let mut evicting = fleet.traits(device).taints.iter().filter(|taint| taint.effect == "NoExecute");
        if let Some(taint) = evicting.find(|taint| !tolerates(&self.tolerations(fleet, result), taint)) {
            let message =
                format!("the device `{name}` has the taint `{}`, which evicts the claim's pods", words::taint(taint));
            let help = "delete the claim so that it gets other devices, or remove the taint";
            self.fault.get_or_insert(Finding::error("device-tainted", message).at(result.path()).with_help(help));
        }
    }

    /// Those of the request that a result is for.
    fn tolerations(&self, fleet: &Fleet, result: &Field) -> Vec<Toleration> {
        let mut claims = Claims::default();
        let _ = claims.add_spec(fleet, &fleet.objects.items[fleet.claims[self.claim].item], "", 0);
        let mut requests = claims.wanted.iter().flat_map(|wanted| wanted.admitted.requests.iter().flatten());
        let request = requests.find(|request| request.name() == result.get("request").text());
        request.map(|request| request.tolerations.clone()).unwrap_or_default()
    }
}
