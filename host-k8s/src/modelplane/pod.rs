//! A member's pod template. Only the fields that Berth adds to are read, and the rest pass through.

use std::collections::BTreeMap;

use berth_input::Text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Ignored;
use crate::dra::POOL_LABEL;

/// What the pod and its container call the claim.
const CLAIM: &str = "devices";
/// The container that gets the devices, if there is one of this name. Otherwise the first does.
const ENGINE_CONTAINER: &str = "engine";
/// Clouds put this taint on GPU nodes, and tolerate it by themselves only for pods that do not use DRA.
const GPU_TAINT: &str = "nvidia.com/gpu";

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct PodTemplate {
    metadata: Option<Metadata>,
    spec: Option<Spec>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Metadata {
    labels: Option<BTreeMap<String, Text>>,
    #[serde(flatten)]
    rest: Ignored,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[serde(default)]
    containers: Vec<Container>,
    node_selector: Option<BTreeMap<String, Text>>,
    resource_claims: Option<Vec<Value>>,
    tolerations: Option<Vec<Value>>,
    #[serde(flatten)]
    rest: Ignored,
}

#[derive(Clone, Deserialize, Serialize)]
struct Container {
    #[serde(default)]
    name: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<Resources>,
    #[serde(flatten)]
    rest: Ignored,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Resources {
    #[serde(skip_serializing_if = "Option::is_none")]
    claims: Option<Vec<Value>>,
    #[serde(flatten)]
    rest: Ignored,
}

impl PodTemplate {
    pub fn has_containers(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| !spec.containers.is_empty())
    }

    /// The template with Berth's labels, pinned to a pool and claiming from a ResourceClaimTemplate.
    pub fn wired(mut self, labels: &BTreeMap<&str, String>, pool: &str, claim_template: &str) -> Self {
        let own = labels.iter().map(|(&key, value)| (key.into(), Text(value.clone())));
        self.metadata.get_or_insert_default().labels.get_or_insert_default().extend(own);
        let spec = self.spec.get_or_insert_default();
        spec.rest.remove("clusterSelector");
        spec.node_selector.get_or_insert_default().insert(POOL_LABEL.into(), Text(pool.into()));
        let tolerations = spec.tolerations.get_or_insert_default();
        if !tolerations.iter().any(|toleration| toleration["key"] == GPU_TAINT) {
            tolerations.push(json!({ "key": GPU_TAINT, "operator": "Exists", "effect": "NoSchedule" }));
        }
        let claims = spec.resource_claims.get_or_insert_default();
        let mut name = CLAIM.to_owned();
        while claims.iter().any(|claim| claim["name"] == name) {
            name.insert_str(0, "berth-");
        }
        claims.push(json!({ "name": name, "resourceClaimTemplateName": claim_template }));
        let engine = spec.containers.iter().position(|container| *container.name == *ENGINE_CONTAINER).unwrap_or(0);
        if let Some(container) = spec.containers.get_mut(engine) {
            container.resources.get_or_insert_default().claims.get_or_insert_default().push(json!({ "name": name }));
        }
        self
    }
}
