//! Pods, and what the bound ones take of their nodes.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use super::nodes::{Labels, Parts};
use super::{Fleet, Grant};
use crate::Refusal;
use crate::allocation::Holder;
use crate::allocation::interner::Map;
use crate::allocation::read::{ClaimSource, PodSpec, read};
use crate::objects::{Object, Objects};
use crate::types::{Finding, Subject};

pub(crate) struct Pod {
    pub subject: Subject,
    /// Its position in the objects.
    pub(crate) item: usize,
    labels: Labels,
    /// None until it is bound, and where its node is not in the fleet.
    pub node: Option<usize>,
    pub is_deleted: bool,
    /// Whether it has succeeded or failed, so that it takes nothing of its node.
    pub is_finished: bool,
    /// The claims of the fleet that it uses.
    pub claims: Vec<usize>,
    /// Its spec, or why the API server would refuse it.
    pub(crate) spec: Result<Rc<PodSpec>, Refusal>,
}

impl Pod {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
    }

    pub(crate) fn holder(&self) -> Holder {
        Holder { subject: self.subject.clone(), being_deleted: self.is_deleted }
    }
}

impl PodSpec {
    /// Reads a spec with the statuses of its containers. Its unknown fields count among what is not modelled.
    pub(crate) fn parse(spec: &Value, statuses: &Value, subject: &Subject, is_stored: bool) -> Result<Self, Refusal> {
        // What the kubelet has written needs no checking.
        let mut read = read(statuses, "", |statuses| read(spec, "spec", |spec| Self::read(spec, statuses))).value;
        // An API server has judged a stored pod already, by rules that may be newer.
        read.findings.retain(|finding| !is_stored || finding.is_malformed());
        let (mut spec, doubts) = read.finish(subject, is_stored)?;
        spec.unmodelled.extend(doubts);
        Ok(spec)
    }
}

impl Fleet {
    pub(super) fn add_pods(&mut self, objects: &Objects) -> Result<(), Refusal> {
        let (mut labels, mut specs) = (Parts::default(), Map::<Vec<u32>, Rc<PodSpec>>::default());
        for (position, item) in objects.of_kind("Pod") {
            let statuses = objects.find(item, "status", "containerStatuses").map(|(part, _)| part);
            let own = || objects.within(&item.parts, "spec").filter(|(_, part)| part.name != "nodeName").map(|it| it.0);
            let key: Vec<_> = own().chain(statuses).chain([item.stored.into()]).collect();
            let spec = specs.get(&key).cloned().map_or_else(
                || {
                    let statuses = objects.field(item, "status", "containerStatuses");
                    let spec = PodSpec::parse(&objects.mapping(own()), &statuses, &item.subject, item.stored)?;
                    Ok(specs.entry(key).or_insert(spec.into()).clone())
                },
                Ok::<_, Vec<Finding>>,
            );
            let phase = objects.find(item, "status", "phase").map(|(_, part)| part.json.trim_matches('"'));
            let node =
                objects.find(item, "spec", "nodeName").and_then(|(_, it)| self.node_named(it.json.trim_matches('"')));
            if let (Err(errors), Some(_)) = (&spec, node) {
                return Err(errors.clone());
            }
            let namespace = item.subject.namespace_or_default();
            let names = spec.iter().flat_map(|spec| claim_names(objects, item, spec));
            let mut claims: Vec<_> =
                names.filter_map(|name| self.position("ResourceClaim", namespace, &name)).collect();
            claims.sort_unstable();
            claims.dedup();
            let is_finished = matches!(phase, Some("Succeeded" | "Failed"));
            claims.iter().filter(|_| !is_finished).for_each(|&claim| self.claims[claim].pods.push(self.pods.len()));
            self.positions.insert(("Pod", namespace.into(), item.subject.name.clone()), self.pods.len());
            self.pods.push(Pod {
                subject: item.subject.clone(),
                item: position,
                labels: Labels::read(objects, item, &mut labels)?,
                node,
                is_deleted: objects.find(item, "metadata", "deletionTimestamp").is_some(),
                is_finished,
                claims,
                spec,
            });
        }
        for position in 0..self.pods.len() {
            let Pod { node: Some(node), is_finished: false, spec: Ok(spec), .. } = &self.pods[position] else {
                continue;
            };
            self.lowest_priority = self.lowest_priority.min(spec.priority);
            self.pods_with_anti_affinity.extend((!spec.anti_affinity.is_empty()).then_some(position));
            self.nodes[*node].pods.push(position);
            self.usage.take(&Grant { holds: Vec::new(), ..self.grant_of(position).unwrap_or_default() });
        }
        Ok(())
    }

    /// Whether the objects have no bound pod, though the cluster's claims are reserved for some.
    pub(crate) fn lacks_pods(&self) -> bool {
        let is_reserved = |item: &Object| item.stored && self.objects.find(item, "status", "reservedFor").is_some();
        self.pods.iter().all(|pod| pod.node.is_none())
            && self.claims.iter().any(|claim| claim.pods.is_empty() && is_reserved(&self.objects.items[claim.item]))
    }

    /// Whether a pod is a DaemonSet's or a static one, which comes back if it is removed.
    pub(crate) fn is_daemon(&self, pod: usize) -> bool {
        let owners = self.objects.field(&self.objects.items[self.pods[pod].item], "metadata", "ownerReferences");
        owners.as_array().into_iter().flatten().any(|owner| owner["kind"] == "DaemonSet" || owner["kind"] == "Node")
    }

    /// What a pod takes of its node, and the devices of the claims that only it uses.
    pub(crate) fn grant_of(&self, position: usize) -> Option<Grant> {
        let pod = Some(&self.pods[position]).filter(|pod| !pod.is_finished)?;
        let spec = pod.spec.as_ref().ok()?;
        let own = pod.claims.iter().filter(|&&claim| self.claims[claim].pods == [position]);
        let holds: Vec<_> = own.flat_map(|&claim| self.claims[claim].allocation.iter().flatten().cloned()).collect();
        let mut of_devices = BTreeMap::new();
        holds.iter().for_each(|(device, hold)| self.add_node_resources(&mut of_devices, *device, hold, 1));
        let mut resources = [self.by_position(&spec.requests.effective), self.by_position(&of_devices)].concat();
        resources.retain(|_| pod.node.is_some());
        Some(Grant { node: pod.node, resources, holds })
    }
}

/// The names of the claims that a pod uses, including those that were made for it.
fn claim_names(objects: &Objects, item: &Object, spec: &PodSpec) -> Vec<String> {
    let named = spec.claims.iter().filter_map(|claim| match &claim.source {
        ClaimSource::Claim(name) => Some(name.clone()),
        ClaimSource::Template(_) => None,
    });
    let [generated, extended] =
        ["resourceClaimStatuses", "extendedResourceClaimStatus"].map(|it| objects.field(item, "status", it));
    let made = generated.as_array().into_iter().flatten().chain([&extended]);
    named.chain(made.filter_map(|status| status["resourceClaimName"].as_str().map(String::from))).collect()
}
