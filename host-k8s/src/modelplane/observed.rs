//! The few fields that placement reads of the objects in a cluster, whether they come from a watch or from a dump.

use serde_json::Value;

use super::names::{
    CLUSTER_LABEL, DEPLOYMENT_LABEL, ENGINE_LABEL, GANG_LABEL, MANAGED_BY, MEMBER_LABEL, PLACED_ON_LABEL,
    REVISION_LABEL, SEGMENT_LABEL,
};
use super::pod::PREFERRED;
use crate::controller::MANAGER;
use crate::dra::POOL_LABEL;

/// A ReplicaSet that shrinks removes the pod with the lowest cost, among those that have come as far.
pub(crate) const DELETION_COST: (&str, &str) = ("controller.kubernetes.io/pod-deletion-cost", "-1000000");
/// A digest of a Service as it was applied.
pub(crate) const CONTENT_ANNOTATION: &str = "berth.dev/content";

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

fn seconds(value: &Value) -> Option<u64> {
    value.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second().try_into().ok()
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

fn namespace(object: &Value) -> String {
    text(&object["metadata"]["namespace"]).unwrap_or_else(|| "default".into())
}

fn templates(pod: &Value) -> Vec<String> {
    items(&pod["resourceClaims"]).filter_map(|claim| text(&claim["resourceClaimTemplateName"])).collect()
}

/// What Berth's labels say of an object.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Tags {
    /// As a label's value.
    pub deployment: String,
    pub engine: String,
    pub member: u32,
    pub cluster: Option<String>,
    pub pool: Option<String>,
    pub revision: Option<String>,
    pub gang: Option<u32>,
    pub segment: u32,
}

impl Tags {
    fn new(object: &Value) -> Option<Self> {
        let labels = Some(&object["metadata"]["labels"]).filter(|labels| labels[MANAGED_BY.0] == MANAGED_BY.1)?;
        let number = |key: &str| labels[key].as_str()?.parse().ok();
        Some(Self {
            deployment: text(&labels[DEPLOYMENT_LABEL])?,
            engine: text(&labels[ENGINE_LABEL]).unwrap_or_default(),
            member: number(MEMBER_LABEL).unwrap_or(0),
            cluster: text(&labels[CLUSTER_LABEL]),
            pool: text(&labels[PLACED_ON_LABEL]),
            revision: text(&labels[REVISION_LABEL]),
            gang: number(GANG_LABEL),
            segment: number(SEGMENT_LABEL).unwrap_or(0),
        })
    }
}

#[derive(PartialEq)]
pub(crate) struct Node {
    pub name: String,
    pub pool: Option<String>,
    pub is_lost: bool,
}

impl Node {
    pub fn new(node: &Value) -> Self {
        Self {
            name: text(&node["metadata"]["name"]).unwrap_or_default(),
            pool: text(&node["metadata"]["labels"][POOL_LABEL]),
            is_lost: condition(node, "Ready")["status"].as_str().is_some_and(|status| status != "True"),
        }
    }
}

/// A pod that Berth made, or that claims from a template.
#[derive(Default, PartialEq)]
pub(crate) struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// None for someone else's.
    pub tags: Option<Tags>,
    pub templates: Vec<String>,
    /// The pool that it selects.
    pub pool: Option<String>,
    pub node: Option<String>,
    pub created: u64,
    /// When it is to have ended, if it is being deleted.
    pub deleted: Option<u64>,
    pub is_ready: bool,
    pub has_restarted: bool,
    /// Whether it has been chosen to go next.
    pub is_marked: bool,
    /// The scheduler's reason, once it has found no node.
    pub unschedulable: Option<String>,
    /// A template from which no claim has been made for it.
    pub unclaimed: Option<String>,
    /// What keeps a container from running.
    pub failure: Option<String>,
}

impl Pod {
    pub fn new(pod: &Value) -> Option<Self> {
        let (metadata, spec, status) = (&pod["metadata"], &pod["spec"], &pod["status"]);
        let (tags, templates, node) = (Tags::new(pod), templates(spec), text(&spec["nodeName"]));
        if (tags.is_none() && templates.is_empty()) || matches!(status["phase"].as_str(), Some("Succeeded" | "Failed"))
        {
            return None;
        }
        let has_claim = |claim: &&Value| items(&status["resourceClaimStatuses"]).any(|it| it["name"] == claim["name"]);
        let mut unclaimed = items(&spec["resourceClaims"]).filter(|claim| node.is_none() && !has_claim(claim));
        let containers = items(&status["containerStatuses"]);
        let mut waits = containers.clone().map(|it| &it["state"]["waiting"]).filter(|it| it["message"].is_string());
        let scheduled = Some(condition(pod, "PodScheduled"))
            .filter(|it| node.is_none() && it["status"] == "False" && it["reason"] != "SchedulingGated");
        Some(Self {
            namespace: namespace(pod),
            name: text(&metadata["name"])?,
            uid: text(&metadata["uid"]).unwrap_or_default(),
            tags,
            templates,
            pool: text(&spec["nodeSelector"][POOL_LABEL]),
            created: seconds(&metadata["creationTimestamp"]).unwrap_or(u64::MAX),
            deleted: seconds(&metadata["deletionTimestamp"]),
            is_ready: condition(pod, "Ready")["status"] == "True",
            has_restarted: containers.clone().any(|it| it["restartCount"].as_u64().is_some_and(|count| count > 0)),
            is_marked: metadata["annotations"][DELETION_COST.0] == DELETION_COST.1,
            unschedulable: scheduled.map(|it| text(&it["message"]).unwrap_or_default()),
            unclaimed: unclaimed.find_map(|claim| text(&claim["resourceClaimTemplateName"])),
            failure: waits.find_map(|it| text(&it["reason"])),
            node,
        })
    }
}

/// An allocated claim that was made from a template for one pod.
#[derive(PartialEq)]
pub(crate) struct PodClaim {
    pub namespace: String,
    pub name: String,
    pub pod_uid: String,
}

impl PodClaim {
    pub fn new(claim: &Value) -> Option<Self> {
        let metadata = &claim["metadata"];
        metadata["annotations"].get("resource.kubernetes.io/pod-claim-name").and(claim["status"].get("allocation"))?;
        let pod = items(&metadata["ownerReferences"]).find(|owner| owner["kind"] == "Pod")?;
        Some(Self { namespace: namespace(claim), name: text(&metadata["name"])?, pod_uid: text(&pod["uid"])? })
    }
}

/// An object that Berth made for a ModelDeployment.
#[derive(Default, PartialEq)]
pub(crate) struct Owned {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// The uid of the ModelDeployment. None for what `berth place` printed.
    pub owner: Option<String>,
    pub tags: Tags,
    pub content: Option<String>,
    /// The fields below are a workload's. Its whole spec would differ from what was applied by the server's defaults.
    pub replicas: Option<u64>,
    /// How many images are as Berth applied them. An edit takes one over; a webhook's rewrite or a sidecar does not.
    pub own_images: usize,
    pub selected_pool: Option<String>,
    /// Its pods' preferred node affinity.
    pub node_terms: Vec<Value>,
    pub templates: Vec<String>,
    /// Whether Kubernetes is replacing its pods, as after `kubectl rollout restart`.
    pub is_rolling: bool,
    /// Whether it would make a new pod before it removes an old one.
    pub surges: bool,
    /// Why its pods cannot be made, such as a quota.
    pub failure: Option<String>,
}

impl Owned {
    pub fn new(kind: &str, object: &Value) -> Option<Self> {
        let (metadata, status, pod) = (&object["metadata"], &object["status"], &object["spec"]["template"]["spec"]);
        let owner =
            items(&metadata["ownerReferences"]).find(|it| it["controller"] == true && it["kind"] == "ModelDeployment");
        let applied = items(&metadata["managedFields"]).filter(|entry| entry["manager"] == MANAGER);
        let applied =
            applied.filter_map(|it| it.pointer("/fieldsV1/f:spec/f:template/f:spec/f:containers")?.as_object());
        let count = |field: &str| status[field].as_u64().unwrap_or(0);
        Some(Self {
            kind: kind.into(),
            namespace: namespace(object),
            name: text(&metadata["name"])?,
            owner: owner.and_then(|owner| text(&owner["uid"])),
            tags: Tags::new(object)?,
            content: text(&metadata["annotations"][CONTENT_ANNOTATION]),
            replicas: object["spec"]["replicas"].as_u64(),
            own_images: match metadata.get("managedFields") {
                Some(_) => applied.flat_map(|it| it.values()).filter(|it| it.get("f:image").is_some()).count(),
                None => items(&pod["containers"]).filter(|container| container.get("image").is_some()).count(),
            },
            selected_pool: text(&pod["nodeSelector"][POOL_LABEL]),
            node_terms: items(&pod["affinity"]["nodeAffinity"][PREFERRED]).cloned().collect(),
            templates: templates(pod),
            is_rolling: kind == "Deployment" && count("updatedReplicas") < count("replicas"),
            surges: object["spec"]["strategy"]["rollingUpdate"]["maxSurge"] != 0,
            failure: Some(condition(object, "ReplicaFailure"))
                .filter(|it| it["status"] == "True")
                .and_then(|it| text(&it["message"])),
        })
    }
}

#[derive(PartialEq)]
pub(crate) struct PriorityClass {
    pub name: String,
    pub value: i32,
    pub is_default: bool,
}

impl PriorityClass {
    pub fn new(class: &Value) -> Option<Self> {
        let (name, value) = (text(&class["metadata"]["name"])?, class["value"].as_i64().unwrap_or(0).try_into().ok()?);
        Some(Self { name, value, is_default: class["globalDefault"] == true })
    }
}
