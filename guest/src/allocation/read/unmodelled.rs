//! What a pod can require that only the scheduler can judge.

use super::pod::{PREFERRED, REQUIRED};
use super::{Field, Requirement, doubt};
use crate::types::Finding;

/// The volumes that every node can provide.
const LOCAL_VOLUMES: [&str; 11] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "gitRepo",
    "hostPath",
    "image",
    "nfs",
    "projected",
    "secret",
];

/// A doubt for each such field of a pod's spec.
pub(super) fn unmodelled(spec: &Field) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut note = |field: &Field, what: &str| {
        let finding = doubt(format!("Berth does not model {what}"));
        if !found.iter().any(|other: &Finding| other.message == finding.message) {
            found.push(finding.at(field.path()));
        }
    };
    let affinity = spec.get("affinity");
    for (name, what) in [("podAffinity", "required pod affinity"), ("podAntiAffinity", "required pod anti-affinity")] {
        let rules = affinity.get(name);
        let [required, _] = rules.fields([REQUIRED, PREFERRED]);
        required.items().for_each(|_| note(&required, what));
    }
    for spread in spec.get("topologySpreadConstraints").items() {
        if spread.get("whenUnsatisfiable").value != "ScheduleAnyway" {
            note(&spread, "required topology spread");
        }
    }
    for volume in spec.get("volumes").items() {
        for (source, field) in volume.entries().filter(|(source, _)| !LOCAL_VOLUMES.contains(source)) {
            note(&field, &format!("where a `{source}` volume can be used"));
        }
    }
    let port = if spec.get("hostNetwork").is_true() { "containerPort" } else { "hostPort" };
    for list in ["initContainers", "containers"].map(|list| spec.get(list)) {
        for container in list.items() {
            let ports = container.get("ports");
            ports.items().filter(|it| it.get(port).integer() > Some(0)).for_each(|it| note(&it, "host ports"));
        }
    }
    let scheduler = spec.get("schedulerName");
    if !matches!(scheduler.text().as_str(), "" | "default-scheduler") {
        note(&scheduler, &format!("the scheduler `{}`", scheduler.text()));
    }
    for group in ["schedulingGroup", "workloadRef"].map(|name| spec.get(name)).iter().filter(|it| it.is_set()) {
        note(group, "pods that are scheduled as a group");
    }
    found
}

/// A required anti-affinity of a running pod, which keeps other pods away too.
pub(crate) struct AntiAffinity {
    pub topology_key: String,
    /// None selects no pod.
    labels: Option<Vec<Requirement>>,
    /// None where a selector picks them. Empty for the pod's own.
    namespaces: Option<Vec<String>>,
}

impl AntiAffinity {
    pub(super) fn read(term: &Field) -> Self {
        let labels = term.get("labelSelector").set().map(|selector| {
            let [labels, expressions] = selector.fields(["matchLabels", "matchExpressions"]);
            let labels = labels.entries().map(|(key, value)| Requirement::equal(key, value.text()));
            labels.chain(expressions.items().map(|it| Requirement::read(&it, false))).collect()
        });
        let namespaces = (!term.get("namespaceSelector").is_set()).then(|| term.get("namespaces").texts());
        Self { topology_key: term.get("topologyKey").text(), labels, namespaces }
    }

    /// Whether it may be aimed at a pod with these labels. `own` is the namespace of the pod that has the rule.
    pub fn may_select<'a>(&self, own: &str, namespace: &str, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let is_listed =
            |listed: &Vec<String>| listed.iter().any(|it| it == namespace) || listed.is_empty() && own == namespace;
        self.namespaces.as_ref().is_none_or(is_listed)
            && self.labels.as_ref().is_some_and(|all| all.iter().all(|it| it.holds(label(&it.key))))
    }
}
