//! One pod or claim on every node: the verdict, where it fits, and why it misses elsewhere.

mod advice;
mod cautions;
mod classes;
mod devices;
mod doubts;
mod draft;
mod errors;
mod nodes;
mod partitions;
mod removal;
mod tally;

use serde_json::Value;

use super::fleet::Pod;
use super::matcher::{Allocated, Stop};
use super::{Detail, Explanation, Fit, Fleet, Matcher, Miss, Reason, Verdict};
use crate::objects::Object;
use crate::types::Finding;

impl Fleet {
    /// Gives the verdict that Kubernetes would give on the object at `position` if it were the next to be scheduled.
    pub(crate) fn explain(&self, position: usize) -> Explanation {
        let Some(item @ Object { subject, .. }) = self.objects.items.get(position) else {
            let error = Finding::error("invalid-input", format!("there is no object {position}"));
            return Explanation::new(Verdict::Rejected, vec![error]);
        };
        let find =
            |kind| self.position(kind, subject.namespace_or_default(), &subject.name).filter(|_| subject.kind == kind);
        let mut explanation = match (find("Pod"), find("ResourceClaim")) {
            (Some(pod), _) => self.explain_pod(&self.pods[pod]),
            (_, Some(claim)) if self.claims[claim].allocation.is_some() => self.explain_allocation(claim),
            (_, claim) => Matcher::for_claim(self, item, claim).map_or_else(|it| self.stopped(it), |it| it.judge(None)),
        };
        for finding in explanation.findings.iter_mut().filter(|finding| finding.subject.kind.is_empty()) {
            finding.subject = subject.clone();
        }
        explanation
    }

    fn explain_pod(&self, pod: &Pod) -> Explanation {
        let field = |parent, name| self.objects.field(&self.objects.items[pod.item], parent, name);
        let mut uses = Vec::new();
        let matcher = Matcher::for_pod(self, pod, &mut uses);
        let (phase, is_bound) =
            (field("status", "phase"), field("spec", "nodeName").as_str().is_some_and(|it| !it.is_empty()));
        let has_started = is_bound && phase.is_string() && phase != "Pending";
        let explanation = match matcher.and_then(|matcher| self.check_pod(pod, matcher)) {
            Err(_) if has_started => self.bound(pod, &[]),
            Ok(matcher) if is_bound && phase.is_string() => self.bound(pod, &matcher.allocated),
            Ok(matcher) => matcher.judge(Some(pod)),
            Err(stop) => self.stopped(stop),
        };
        let conditions = field("status", "conditions");
        let scheduled = conditions.as_array().into_iter().flatten().find(|it| it["type"] == "PodScheduled");
        let scheduler_message = scheduled.and_then(|it| it["message"].as_str()).map(String::from);
        Explanation { uses, scheduler_message, ..explanation }
    }

    /// Stops at what keeps a pod from being scheduled at all.
    fn check_pod<'a>(&self, pod: &Pod, matcher: Matcher<'a>) -> Result<Matcher<'a>, Stop> {
        let is_bound = matcher.node_name.is_some();
        let unallocated = || matcher.trials[matcher.trial_number(pod.node.unwrap_or(0))].claims.first();
        let cause = if let Some(claim) = unallocated().filter(|_| is_bound && !self.has_extended_claim(pod)) {
            let message =
                format!("`nodeName` passes the scheduler by, so nothing allocates the claim `{}`", claim.name);
            let help = "use `nodeSelector` with the label `kubernetes.io/hostname` instead";
            Finding::error("bypasses-scheduler", message).at("spec.nodeName").with_help(help)
        } else if !is_bound && (pod.is_deleted || pod.is_finished) {
            Finding::error("pod-ended", "the pod has ended or is being deleted, so it is not scheduled")
        } else if !matcher.spec.scheduling_gates.is_empty() {
            let gates = crate::words::names(&matcher.spec.scheduling_gates, 4);
            let error = Finding::error("scheduling-gated", format!("the pod waits for its scheduling gates: {gates}"));
            error.at("spec.schedulingGates").with_help("whatever added a gate, such as a queue, has to remove it")
        } else {
            return Ok(matcher);
        };
        Err(Stop::waits(cause))
    }

    fn has_extended_claim(&self, pod: &Pod) -> bool {
        self.objects.find(&self.objects.items[pod.item], "status", "extendedResourceClaimStatus").is_some()
    }

    /// Describes a pod that has its node.
    fn bound(&self, pod: &Pod, claims: &[Allocated]) -> Explanation {
        let statuses = ["initContainerStatuses", "containerStatuses"];
        let statuses = statuses.map(|name| self.objects.field(&self.objects.items[pod.item], "status", name));
        let waiting = statuses.iter().flat_map(Value::as_array).flatten().find_map(|status| {
            let (name, reason) = (status["name"].as_str()?, status["state"]["waiting"]["reason"].as_str()?);
            let note = Finding::note("container-waiting", format!("the container `{name}` is waiting: {reason}"));
            Some(note.with_help("this is not about scheduling; `kubectl describe pod` has the kubelet's events"))
        });
        let choices = claims.iter().flat_map(|claim| claim.choices.iter().cloned()).collect();
        let fits = vec![Fit { nodes: pod.node.into_iter().map(|node| node as u32).collect(), choices }];
        let findings = waiting.into_iter().chain(claims.iter().filter_map(|claim| claim.warning.clone())).collect();
        Explanation { settled: true, fits, ..Explanation::new(Verdict::Allocated, findings) }
    }

    /// Describes an allocation that Kubernetes has made.
    fn explain_allocation(&self, claim: usize) -> Explanation {
        let explanation = Allocated::usable(self, claim, "", None).map(|claim| {
            let nodes = self.nodes_of(&claim);
            let verdict = if claim.doubt.is_some() { Verdict::Undetermined } else { Verdict::Allocated };
            let findings = claim.doubt.into_iter().chain(claim.warning).collect();
            Explanation { fits: vec![Fit { nodes, choices: claim.choices }], ..Explanation::new(verdict, findings) }
        });
        Explanation { settled: true, ..explanation.unwrap_or_else(|stop| self.stopped(stop)) }
    }

    /// The nodes that can use an allocated claim.
    fn nodes_of(&self, claim: &Allocated) -> Vec<u32> {
        let serves = |&node: &usize| match &claim.nodes {
            Some(selector) => self.nodes[node].matches(selector),
            None => {
                !claim.devices.is_empty()
                    && claim.devices.iter().all(|&it| self.nodes[node].devices().any(|own| own == it))
            }
        };
        // Nearly every claim has a device of one node's own, which saves trying all the others.
        let local = claim.devices.iter().find(|&&device| self.devices[device].is_local);
        match local.and_then(|&device| self.slices[self.devices[device].slice].first_node).filter(serves) {
            Some(node) => vec![node as u32],
            None => (0..self.nodes.len()).filter(serves).map(|node| node as u32).collect(),
        }
    }

    /// One cause that keeps a pod off every node.
    fn stopped(&self, Stop { verdict, findings }: Stop) -> Explanation {
        let reason = |cause: &Finding| {
            let help =
                cause.help.iter().map(|help| Detail { clause: None, message: String::new(), help: Some(help.clone()) });
            Reason { summary: cause.message.clone(), details: help.collect() }
        };
        let nodes = (0..).take(self.nodes.len()).collect();
        let miss = Miss { nodes, reasons: findings.iter().map(reason).collect(), holders: Vec::new() };
        let is_rejected = verdict == Verdict::Rejected;
        let malformed = is_rejected && findings.iter().any(Finding::is_malformed);
        Explanation {
            malformed,
            misses: Vec::from_iter((!is_rejected).then_some(miss)),
            ..Explanation::new(verdict, findings)
        }
    }
}

impl Explanation {
    fn new(verdict: Verdict, findings: Vec<Finding>) -> Self {
        Self {
            verdict,
            settled: false,
            malformed: false,
            uses: Vec::new(),
            fits: Vec::new(),
            misses: Vec::new(),
            removals: Vec::new(),
            scheduler_message: None,
            findings,
        }
    }
}
