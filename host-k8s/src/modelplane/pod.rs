//! A member's pod template. Only the fields that Berth adds to are read, and the rest pass through.

use std::collections::BTreeMap;

use berth_input::Text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Ignored;
use super::names::{Labels, MANAGED_BY};
use crate::dra::POOL_LABEL;

/// The container that gets the devices, if there is one of this name. Otherwise the first does.
const ENGINE_CONTAINER: &str = "engine";
/// Clouds put these taints on accelerator nodes, and tolerate them by themselves only for pods that do not use DRA.
const TAINTS: [&str; 3] = ["nvidia.com/gpu", "amd.com/gpu", "modelplane.ai/cpu"];
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub(super) const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
const HTTP: &str = "http";
const DEFAULT_PORT: u16 = 8000;
const MODELS: &str = "/mnt/models";

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct PodTemplate {
    #[serde(default, deserialize_with = "or_default")]
    metadata: Metadata,
    #[serde(default, deserialize_with = "or_default")]
    spec: Spec,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Metadata {
    #[serde(default, deserialize_with = "or_default")]
    labels: BTreeMap<String, Text>,
    #[serde(flatten)]
    rest: Ignored,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    containers: Vec<Container>,
    #[serde(deserialize_with = "or_default")]
    node_selector: BTreeMap<String, Text>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    resource_claims: Vec<Value>,
    #[serde(deserialize_with = "or_default")]
    tolerations: Vec<Value>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    volumes: Vec<Value>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    affinity: BTreeMap<String, Option<Ignored>>,
    #[serde(flatten)]
    rest: Ignored,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<Resources>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    env: Vec<Value>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    args: Vec<Text>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    ports: Vec<Value>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    volume_mounts: Vec<Value>,
    #[serde(flatten)]
    rest: Ignored,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Resources {
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    claims: Vec<Value>,
    #[serde(flatten)]
    rest: Ignored,
}

fn or_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(field: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or_default())
}

/// A port that a model serves on.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Port {
    pub number: u64,
    pub name: Option<String>,
}

/// What the long shape's pods get besides, as under Modelplane.
pub(super) struct Serving {
    /// `namespace/name`
    pub model: String,
    /// Whether the pod takes requests. A gang's workers do not.
    pub serves: bool,
    /// The address of its gang's leader, if it is in a gang.
    pub leader: Option<String>,
}

impl PodTemplate {
    pub fn has_containers(&self) -> bool {
        !self.spec.containers.is_empty()
    }

    pub fn images(&self) -> usize {
        self.spec.containers.iter().filter(|container| container.rest.contains_key("image")).count()
    }

    fn engine_position(&self) -> usize {
        self.spec.containers.iter().position(|container| *container.name == *ENGINE_CONTAINER).unwrap_or(0)
    }

    fn engine(&mut self) -> &mut Container {
        if self.spec.containers.is_empty() {
            self.spec.containers.push(Container { name: Text(ENGINE_CONTAINER.into()), ..Container::default() });
        }
        let position = self.engine_position();
        &mut self.spec.containers[position]
    }

    /// The engine's port named `http`. Without one it is its first, and in the long shape else 8000.
    pub fn port(&self, is_long: bool) -> Option<Port> {
        let ports = &self.spec.containers.get(self.engine_position())?.ports;
        let with = |field: &str, value: Value| ports.iter().find(|port| port[field] == value);
        let written = with("name", HTTP.into()).or(with("containerPort", DEFAULT_PORT.into()).filter(|_| is_long));
        let written = written.or(ports.first().filter(|_| !is_long));
        let port = |it: &Value| {
            Some(Port { number: it["containerPort"].as_u64()?, name: it["name"].as_str().map(Into::into) })
        };
        written.and_then(port).or(is_long.then(|| Port { number: DEFAULT_PORT.into(), name: Some(HTTP.into()) }))
    }

    /// The engine's CPU request, which a limit stands in for. Empty if it has neither.
    pub fn cpu(&self) -> String {
        let resources = self.spec.containers.get(self.engine_position()).and_then(|it| it.resources.as_ref());
        let amount = |kind: &str| resources?.rest.get(kind)?.get("cpu");
        let amount = amount("requests").or(amount("limits"));
        amount.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).unwrap_or_default()
    }

    pub fn priority_class(&self) -> Option<&str> {
        self.spec.rest.get("priorityClassName")?.as_str().filter(|name| !name.is_empty())
    }

    /// The ResourceClaimTemplates that it names itself.
    pub fn claim_templates(&self) -> impl Iterator<Item = &str> {
        self.spec.resource_claims.iter().filter_map(|claim| claim["resourceClaimTemplateName"].as_str())
    }

    /// The fields that decide where its pods can go, as the policy takes them.
    pub fn scheduling_fields(&self, is_long: bool) -> String {
        let mut pod = self.clone();
        pod.tolerate(is_long);
        pod.engine();
        berth_input::objects::pod_spec(&serde_json::to_string(&pod.spec).unwrap_or_default())
    }

    fn tolerate(&mut self, is_long: bool) {
        // In the short shape these stand in the pod's spec.
        self.spec.rest.retain(|field, _| !matches!(field.as_str(), "clusterSelector" | "modelCacheRef" | "serving"));
        for key in &TAINTS[..if is_long { TAINTS.len() } else { 1 }] {
            if !self.spec.tolerations.iter().any(|toleration| toleration["key"] == *key) {
                self.spec.tolerations.push(json!({ "key": key, "operator": "Exists", "effect": "NoSchedule" }));
            }
        }
    }

    /// Gives it Berth's labels, and keeps it to a pool and to a rack, given as a label.
    pub fn pin(&mut self, labels: &Labels, pool: &str, rack: Option<(&str, &str)>, is_long: bool) {
        self.metadata.labels.extend(labels.iter().map(|(&key, value)| (key.into(), Text(value.clone()))));
        for (key, value) in [(POOL_LABEL, pool)].into_iter().chain(rack) {
            self.spec.node_selector.entry(key.into()).or_insert_with(|| Text(value.into()));
        }
        self.tolerate(is_long);
    }

    /// Has the engine claim from a ResourceClaimTemplate.
    pub fn claim(&mut self, name: &str, template: &str) {
        let name = unused(name, &self.spec.resource_claims);
        self.spec.resource_claims.push(json!({ "name": name, "resourceClaimTemplateName": template }));
        self.engine().resources.get_or_insert_default().claims.push(json!({ "name": name }));
    }

    /// Has it prefer the nodes, and then the racks, that Berth's pods use already, and what `node_terms` name. A
    /// template with preferences of its own is left as it is.
    pub fn pack(&mut self, block_label: Option<&str>, node_terms: &[Value]) {
        let mut affinities = self.spec.affinity.values().flatten();
        if self.spec.rest.contains_key("topologySpreadConstraints") || affinities.any(|it| it.contains_key(PREFERRED)) {
            return;
        }
        let berths = json!({ "matchLabels": { MANAGED_BY.0: MANAGED_BY.1 } });
        let term = |(weight, key): (u32, &str)| {
            let term = json!({ "labelSelector": berths, "namespaceSelector": {}, "topologyKey": key });
            json!({ "weight": weight, "podAffinityTerm": term })
        };
        let terms = [(100, HOSTNAME_LABEL)].into_iter().chain(block_label.map(|label| (1, label))).map(term);
        let affinity = self.spec.affinity.entry("podAffinity".into()).or_default().get_or_insert_default();
        affinity.insert(PREFERRED.into(), terms.collect());
        if !node_terms.is_empty() {
            let affinity = self.spec.affinity.entry("nodeAffinity".into()).or_default().get_or_insert_default();
            affinity.insert(PREFERRED.into(), node_terms.into());
        }
        // The scheduler spreads a workload over nodes unless it has a constraint of its own. This one changes nothing,
        // since all its nodes are of one pool.
        let spread = json!([{
            "maxSkew": 1,
            "topologyKey": POOL_LABEL,
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": berths,
        }]);
        self.spec.rest.insert("topologySpreadConstraints".into(), spread);
    }

    /// Adds whatever of Modelplane's wiring the template does not have.
    pub fn serve(&mut self, serving: &Serving) {
        self.mount("dshm", "/dev/shm", ("emptyDir", json!({ "medium": "Memory" })));
        let port = self.port(true).filter(|_| serving.serves);
        let engine = self.engine();
        let rank = json!({ "fieldRef": { "fieldPath": "metadata.labels['apps.kubernetes.io/pod-index']" } });
        let in_gang = serving.leader.iter().flat_map(|leader| {
            [
                json!({ "name": "MODELPLANE_LEADER_ADDRESS", "value": leader }),
                json!({ "name": "MODELPLANE_RANK", "valueFrom": rank }),
            ]
        });
        let variables =
            [json!({ "name": "MODELPLANE_SERVED_MODEL_NAME", "value": serving.model })].into_iter().chain(in_gang);
        let variables: Vec<_> =
            variables.filter(|it| !engine.env.iter().any(|own| own["name"] == it["name"])).collect();
        engine.env.splice(..0, variables);
        let Some(Port { number, name }) = port else { return };
        if !engine.ports.iter().any(|port| port["containerPort"] == number) {
            engine.ports.push(json!({ "name": name, "containerPort": number }));
        }
        engine.rest.entry("readinessProbe".into()).or_insert_with(|| {
            let request = json!({ "path": "/health", "port": number });
            json!({ "httpGet": request, "initialDelaySeconds": 30, "periodSeconds": 10, "timeoutSeconds": 5 })
        });
    }

    /// Mounts a model's weights. An engine that `starts_model` and is told of no other one is pointed at them.
    pub fn mount_cache(&mut self, claim: &str, starts_model: bool) {
        self.mount("model-cache", MODELS, ("persistentVolumeClaim", json!({ "claimName": claim })));
        let engine = self.engine();
        let names_model = engine.args.iter().any(|arg| **arg == *"--model" || arg.starts_with("--model="));
        if starts_model && !names_model && !engine.rest.contains_key("command") {
            engine.args.push(Text(format!("--model={MODELS}")));
        }
    }

    fn mount(&mut self, name: &str, path: &str, (kind, source): (&str, Value)) {
        if !self.engine().volume_mounts.iter().any(|mount| mount["mountPath"] == path) {
            let name = unused(name, &self.spec.volumes);
            self.spec.volumes.push(json!({ "name": name, kind: source }));
            self.engine().volume_mounts.push(json!({ "name": name, "mountPath": path }));
        }
    }
}

fn unused(name: &str, items: &[Value]) -> String {
    let mut name = name.to_owned();
    while items.iter().any(|item| item["name"] == name) {
        name.insert_str(0, "berth-");
    }
    name
}
