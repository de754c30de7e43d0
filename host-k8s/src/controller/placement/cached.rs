//! The few fields of each watched kind that placement needs.

use std::collections::BTreeMap;

use berth_engine::placement::HeldDevices;
use berth_input::Document;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::resource::v1::{ResourceClaim, ResourceClaimTemplate};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::api::{DynamicObject, ObjectMeta};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::crds::Kind;
use crate::controller::MANAGER;
use crate::dra::POOL_LABEL;
use crate::modelplane::{DEPLOYMENT_LABEL, ENGINE_LABEL, MEMBER_LABEL};

/// A digest of everything that was applied to a Deployment.
pub(super) const CONTENT_ANNOTATION: &str = "berth.dev/content";
const LOST_TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/// A class, cluster or deployment.
pub(super) struct Custom<S> {
    /// Its name, labels and spec.
    pub document: Document,
    pub reference: core::ObjectReference,
    pub generation: Option<i64>,
    pub status: S,
}

impl<S: PartialEq> PartialEq for Custom<S> {
    fn eq(&self, other: &Self) -> bool {
        (self.document.json(), &self.reference, self.generation, &self.status)
            == (other.document.json(), &other.reference, other.generation, &other.status)
    }
}

impl<S: DeserializeOwned + Default> Custom<S> {
    /// One that is being deleted is left to the garbage collector.
    pub fn new(kind: &Kind, object: DynamicObject) -> Option<Self> {
        let (resource, ObjectMeta { name, namespace, labels, generation, .. }) = (kind.resource(), &object.metadata);
        let metadata = json!({ "name": name, "namespace": namespace, "labels": labels });
        object.metadata.deletion_timestamp.is_none().then(|| Self {
            document: Document::from_object(
                &json!({ "kind": kind.name, "metadata": metadata, "spec": object.data["spec"] }),
            ),
            reference: core::ObjectReference { resource_version: None, ..object.object_ref(&resource) },
            generation: *generation,
            status: S::deserialize(&object.data["status"]).unwrap_or_default(),
        })
    }
}

impl<S> Custom<S> {
    pub fn name(&self) -> &str {
        &self.document.subject.name
    }

    pub fn uid(&self) -> &str {
        self.reference.uid.as_deref().unwrap_or_default()
    }
}

#[derive(PartialEq)]
pub(super) struct Node {
    pub name: String,
    pub pool: String,
    pub usable: bool,
}

impl Node {
    pub fn new(node: core::Node) -> Option<Self> {
        let (name, pool) = (node.name_any(), node.labels().get(POOL_LABEL)?.clone());
        let spec = node.spec.unwrap_or_default();
        let mut conditions = node.status.into_iter().flat_map(|status| status.conditions).flatten();
        let is_lost = conditions.any(|condition| condition.type_ == "Ready" && condition.status != "True")
            || spec.taints.iter().flatten().any(|taint| LOST_TAINTS.contains(&taint.key.as_str()))
            || node.metadata.deletion_timestamp.is_some();
        Some(Self { name, pool, usable: !is_lost && spec.unschedulable != Some(true) })
    }
}

/// A member, as the labels of its templates and of their claims name it.
#[derive(PartialEq)]
pub(super) struct MemberLabels {
    pub deployment: String,
    pub engine: String,
    pub member: u32,
}

impl MemberLabels {
    fn new(labels: &BTreeMap<String, String>) -> Option<Self> {
        Some(Self {
            deployment: labels.get(DEPLOYMENT_LABEL)?.clone(),
            engine: labels.get(ENGINE_LABEL)?.clone(),
            member: labels.get(MEMBER_LABEL)?.parse().ok()?,
        })
    }
}

/// A ResourceClaim that has its devices.
#[derive(PartialEq)]
pub(super) struct Claim {
    pub namespace: String,
    pub owner: Option<MemberLabels>,
    pub node: String,
    pub devices: Vec<HeldDevices>,
}

impl Claim {
    pub fn new(claim: ResourceClaim) -> Option<Self> {
        let allocation = claim.status.as_ref()?.allocation.as_ref()?;
        let results = allocation.devices.as_ref()?.results.as_ref()?;
        let terms = allocation.node_selector.iter().flat_map(|selector| &selector.node_selector_terms);
        let named =
            terms.flat_map(|term| &term.match_fields).flatten().find_map(|field| field.values.as_ref()?.first());
        let mut counts = BTreeMap::<_, u32>::new();
        for result in results.iter().filter(|result| result.admin_access != Some(true)) {
            *counts.entry((&result.driver, device_class(&claim, &result.request))).or_default() += 1;
        }
        let held = |((driver, class), count): ((&String, Option<&String>), u32)| HeldDevices {
            driver: driver.clone(),
            device_class_name: class.cloned().unwrap_or_default(),
            count,
        };
        Some(Self {
            namespace: claim.namespace()?,
            owner: MemberLabels::new(claim.labels()),
            // Drivers name the pool of a node's own devices after the node.
            node: named.or(results.first().map(|result| &result.pool))?.clone(),
            devices: counts.into_iter().map(held).collect(),
        })
    }
}

/// The class of `request` or `request/subrequest`.
fn device_class<'a>(claim: &'a ResourceClaim, name: &str) -> Option<&'a String> {
    let (name, subrequest) = name.split_once('/').unwrap_or((name, ""));
    let request = claim.spec.devices.as_ref()?.requests.as_ref()?.iter().find(|request| request.name == name)?;
    match &request.exactly {
        Some(exactly) => Some(&exactly.device_class_name),
        None => Some(&request.first_available.as_ref()?.iter().find(|it| it.name == subrequest)?.device_class_name),
    }
}

/// A pod that claims from templates.
#[derive(PartialEq)]
pub(super) struct Pod {
    pub namespace: String,
    pub name: String,
    pub templates: Vec<String>,
    pub stage: Stage,
}

#[derive(PartialEq)]
pub(super) enum Stage {
    /// With the scheduler's reason, once it has one.
    Unbound(Option<String>),
    /// With what keeps a container from running, if anything does.
    Bound(Option<String>),
    Ready,
    Leaving,
}

impl Pod {
    pub fn new(pod: core::Pod) -> Option<Self> {
        let (namespace, name, spec) = (pod.namespace()?, pod.name_any(), pod.spec?);
        let (templates, status) = (templates(&spec), pod.status.unwrap_or_default());
        let condition = |kind: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == kind);
        let waits = status.container_statuses.iter().flatten().filter_map(|it| it.state.as_ref()?.waiting.as_ref());
        let mut faults = waits.filter_map(|it| it.reason.clone().filter(|_| it.message.is_some()));
        let stage = match () {
            () if pod.metadata.deletion_timestamp.is_some() => Stage::Leaving,
            () if spec.node_name.is_none() => {
                Stage::Unbound(condition("PodScheduled").and_then(|it| it.message.clone()))
            }
            () if condition("Ready").is_some_and(|ready| ready.status == "True") => Stage::Ready,
            () => Stage::Bound(faults.next()),
        };
        (!templates.is_empty()).then_some(Self { namespace, name, templates, stage })
    }
}

fn templates(spec: &core::PodSpec) -> Vec<String> {
    spec.resource_claims.iter().flatten().filter_map(|claim| claim.resource_claim_template_name.clone()).collect()
}

/// The uid of the ModelDeployment that controls an object.
fn owner(object: &impl Resource) -> Option<String> {
    let owner = object.owner_references().iter().find(|owner| owner.controller == Some(true))?;
    (owner.kind == super::crds::DEPLOYMENT.name).then(|| owner.uid.clone())
}

/// A ResourceClaimTemplate that the controller made.
#[derive(PartialEq)]
pub(super) struct Template {
    pub owner: String,
    pub name: String,
    pub member: MemberLabels,
}

impl Template {
    pub fn new(template: ResourceClaimTemplate) -> Option<Self> {
        Some(Self {
            owner: owner(&template)?,
            name: template.name_any(),
            member: MemberLabels::new(template.labels())?,
        })
    }
}

/// A Deployment that the controller made.
#[derive(PartialEq)]
pub(super) struct Workload {
    pub owner: String,
    pub name: String,
    pub engine: Option<String>,
    pub gist: Gist,
    pub is_rolling: bool,
    /// Why its pods cannot be made, such as a quota.
    pub failure: Option<String>,
}

/// What shows that a Deployment is out of date or has been edited. Its whole spec would differ by the server's defaults.
#[derive(PartialEq)]
pub(super) struct Gist {
    content: Option<String>,
    pub replicas: Option<i32>,
    /// How many images are as Berth applied them. An edit takes one over, and a webhook's rewrite or a sidecar does not.
    own_images: usize,
    pub pool: Option<String>,
    pub templates: Vec<String>,
}

impl Workload {
    pub fn new(deployment: Deployment) -> Option<Self> {
        let status = deployment.status.clone().unwrap_or_default();
        let mut conditions = status.conditions.into_iter().flatten();
        Some(Self {
            owner: owner(&deployment)?,
            name: deployment.name_any(),
            engine: deployment.labels().get(ENGINE_LABEL).cloned(),
            gist: Gist::new(&deployment)?,
            is_rolling: status.observed_generation < deployment.metadata.generation
                || status.updated_replicas.unwrap_or(0) < status.replicas.unwrap_or(0),
            failure: conditions
                .find(|it| it.type_ == "ReplicaFailure" && it.status == "True")
                .and_then(|it| it.message),
        })
    }
}

impl Gist {
    pub fn new(deployment: &Deployment) -> Option<Self> {
        let spec = deployment.spec.as_ref()?;
        let pod = spec.template.spec.as_ref()?;
        Some(Self {
            content: deployment.annotations().get(CONTENT_ANNOTATION).cloned(),
            replicas: spec.replicas,
            own_images: match &deployment.metadata.managed_fields {
                Some(entries) => entries.iter().filter_map(applied_images).sum(),
                None => pod.containers.iter().filter(|container| container.image.is_some()).count(),
            },
            pool: pod.node_selector.as_ref().and_then(|selector| selector.get(POOL_LABEL).cloned()),
            templates: templates(pod),
        })
    }
}

fn applied_images(entry: &ManagedFieldsEntry) -> Option<usize> {
    let fields = entry.fields_v1.as_ref().filter(|_| entry.manager.as_deref() == Some(MANAGER))?;
    let containers = fields.0.pointer("/f:spec/f:template/f:spec/f:containers")?.as_object()?;
    Some(containers.values().filter(|container| container.get("f:image").is_some()).count())
}
