//! The fields of a pod's spec that the scheduler reads.

use std::collections::BTreeMap;

use super::resources::{Requests, raise};
use super::unmodelled::{AntiAffinity, unmodelled};
use super::{Field, NodeSelector, Requirement, Resources, read_resources};
use crate::dra::Toleration;
use crate::types::Finding;
use crate::words;

/// The fields of a spec that are read here or in `unmodelled`.
#[rustfmt::skip]
const READ: &[&str] = &[
    "affinity", "containers", "hostNetwork", "initContainers", "nodeName", "nodeSelector", "overhead", "preemptionPolicy",
    "priority", "resourceClaims", "resources", "schedulerName", "schedulingGates", "schedulingGroup", "tolerations",
    "topologySpreadConstraints", "volumes", "workloadRef",
];
/// Those that do not bear on where it fits.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "activeDeadlineSeconds", "automountServiceAccountToken", "dnsConfig", "dnsPolicy", "enableServiceLinks",
    "ephemeralContainers", "evictionResponders", "hostAliases", "hostIPC", "hostPID", "hostUsers", "hostname",
    "hostnameOverride", "imagePullSecrets", "os", "priorityClassName", "readinessGates", "restartPolicy",
    "runtimeClassName", "securityContext", "serviceAccount", "serviceAccountName", "setHostnameAsFQDN",
    "shareProcessNamespace", "subdomain", "terminationGracePeriodSeconds",
];
#[rustfmt::skip]
const OF_CONTAINERS: &[&str] = &[
    "args", "command", "env", "envFrom", "image", "imagePullPolicy", "lifecycle", "livenessProbe", "name", "ports",
    "readinessProbe", "resizePolicy", "resources", "restartPolicy", "restartPolicyRules", "securityContext",
    "startupProbe", "stdin", "stdinOnce", "terminationMessagePath", "terminationMessagePolicy", "tty", "volumeDevices",
    "volumeMounts", "workingDir",
];

#[derive(Default)]
pub(crate) struct PodSpec {
    pub node_selector: Vec<Requirement>,
    /// The required node affinity.
    pub affinity: Option<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    pub requests: Requests,
    pub claims: Vec<PodClaim>,
    pub scheduling_gates: Vec<String>,
    pub priority: i64,
    pub may_preempt: bool,
    pub anti_affinity: Vec<AntiAffinity>,
    /// A doubt for each thing that it requires and that Berth does not model. These have no subject yet.
    pub unmodelled: Vec<Finding>,
}

pub(crate) struct PodClaim {
    pub name: String,
    pub source: ClaimSource,
    /// How many containers use it.
    pub containers: usize,
}

pub(crate) enum ClaimSource {
    Claim(String),
    Template(String),
}

impl PodSpec {
    /// `statuses` is the pod's `containerStatuses`, or absent.
    pub fn read(spec: &Field, statuses: &Field) -> Self {
        spec.only(&[READ, HARMLESS]);
        let affinity = spec.get("affinity");
        let [of_nodes, _, against] = affinity.fields(["nodeAffinity", "podAffinity", "podAntiAffinity"]);
        let [required, _] = of_nodes.fields([REQUIRED, PREFERRED]);
        let labels = spec.get("nodeSelector");
        Self {
            node_selector: labels.entries().map(|(key, value)| Requirement::equal(key, value.text())).collect(),
            affinity: required.set().map(NodeSelector::read),
            tolerations: spec.get("tolerations").items().map(|it| toleration(&it)).collect(),
            requests: Requests::read(spec, &statuses.items().map(|status| given(&status)).collect()),
            claims: claims(spec),
            scheduling_gates: spec.get("schedulingGates").items().map(|gate| gate.get("name").text()).collect(),
            priority: spec.get("priority").integer().unwrap_or(0),
            may_preempt: spec.get("preemptionPolicy").value != "Never",
            anti_affinity: against.get(REQUIRED).items().map(|term| AntiAffinity::read(&term)).collect(),
            unmodelled: unmodelled(spec),
        }
    }
}

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// A container's name, with what the kubelet has given it.
fn given(status: &Field) -> (String, Resources) {
    let mut amounts = read_resources(&status.get("allocatedResources"));
    raise(&mut amounts, &read_resources(&status.get("resources").get("requests")));
    (status.get("name").text(), amounts)
}

fn toleration(field: &Field) -> Toleration {
    let [key, operator, value, effect, seconds] =
        field.fields(["key", "operator", "value", "effect", "tolerationSeconds"]);
    let read = Toleration {
        key: key.text(),
        operator: operator.one_of(&["Equal", "Exists", "Gt", "Lt"]),
        value: value.text(),
        effect: effect.one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]),
        seconds: seconds.integer(),
    };
    if read.operator == "Exists" && !read.value.is_empty() {
        value.refuse("invalid-toleration", "`value` cannot be given with `operator: Exists`");
    } else if read.operator != "Exists" && read.key.is_empty() {
        operator.refuse("invalid-toleration", "a toleration without a `key` needs `operator: Exists`");
    }
    read
}

fn claims(spec: &Field) -> Vec<PodClaim> {
    let mut claims: Vec<PodClaim> = Vec::new();
    for claim in spec.get("resourceClaims").items() {
        let [name, direct, template] = claim.fields(["name", "resourceClaimName", "resourceClaimTemplateName"]);
        if direct.is_set() == template.is_set() {
            claim.refuse("invalid-claim", "give exactly one of `resourceClaimName` and `resourceClaimTemplateName`");
        }
        let source =
            direct.set().map_or_else(|| ClaimSource::Template(template.text()), |it| ClaimSource::Claim(it.text()));
        claims.push(PodClaim { name: name.required().text(), source, containers: 0 });
    }
    let mut positions = BTreeMap::new();
    for (position, (claim, field)) in claims.iter().zip(spec.get("resourceClaims").items()).enumerate() {
        if positions.insert(claim.name.clone(), position).is_some() {
            field.get("name").refuse("duplicate-name", format!("`{}` is listed twice", claim.name));
        }
    }
    for list in ["initContainers", "containers"].map(|list| spec.get(list)) {
        for container in list.items() {
            container.only(&[OF_CONTAINERS]);
            for used in container.get("resources").get("claims").items() {
                let [field, _] = used.fields(["name", "request"]);
                let name = field.text();
                match positions.get(&name) {
                    Some(&position) => claims[position].containers += 1,
                    None => {
                        let help = words::suggestion(&name, positions.keys().map(String::as_str));
                        let message = format!("`spec.resourceClaims` has no claim `{name}`");
                        field.report(Finding { help, ..Finding::error("unknown-claim", message) });
                    }
                }
            }
        }
    }
    claims
}
