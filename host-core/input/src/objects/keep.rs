//! What a policy is shown of each kind of object. It sees all that Kubernetes' DRA owns, and of Pods and Nodes only what
//! bears on scheduling: the rest may hold secrets, or change every few seconds.

use super::cursor::{Cursor, unquoted};

/// Values that lie deeper are cut off. No parser in a policy would take them.
const MAX_DEPTH: usize = 100;

/// Each applies to a mapping, or to each mapping of a list.
#[derive(Clone, Copy)]
pub(super) enum Keep {
    All,
    /// These fields.
    Only(Fields),
    /// These fields, and the names of the others, so that a policy can tell that it does not know one.
    Naming(Fields),
}

type Fields = &'static [(&'static str, Keep)];

use Keep::{All, Naming, Only};

const CONDITIONS: Keep = Only(&[("type", All), ("status", All)]);
const OWNERS: Keep = Only(&[("kind", All), ("name", All), ("uid", All), ("controller", All)]);
const CONTAINERS: Keep = Naming(&[
    ("name", All),
    ("resources", All),
    ("restartPolicy", All),
    ("ports", Only(&[("containerPort", All), ("hostPort", All)])),
]);
const CONTAINER_STATUSES: Keep = Only(&[
    ("name", All),
    ("allocatedResources", All),
    ("resources", Only(&[("requests", All)])),
    ("state", Only(&[("waiting", Only(&[("reason", All)]))])),
]);

pub(super) const POD_SPEC: Keep = Naming(&[
    ("affinity", All),
    ("containers", CONTAINERS),
    ("hostNetwork", All),
    ("initContainers", CONTAINERS),
    ("nodeName", All),
    ("nodeSelector", All),
    ("overhead", All),
    ("preemptionPolicy", All),
    ("priority", All),
    ("priorityClassName", All),
    ("resourceClaims", All),
    ("resources", All),
    ("schedulerName", All),
    ("schedulingGates", All),
    ("tolerations", All),
    ("topologySpreadConstraints", All),
    ("volumes", Naming(&[])),
]);
const POD_STATUS: Keep = Only(&[
    ("conditions", Only(&[("type", All), ("status", All), ("reason", All), ("message", All)])),
    ("containerStatuses", CONTAINER_STATUSES),
    ("extendedResourceClaimStatus", All),
    ("initContainerStatuses", CONTAINER_STATUSES),
    ("nominatedNodeName", All),
    ("phase", All),
    ("resourceClaimStatuses", All),
]);
const NODE_STATUS: Keep = Only(&[
    ("allocatable", All),
    ("capacity", All),
    ("conditions", CONDITIONS),
    ("nodeInfo", Only(&[("kubeletVersion", All)])),
]);
const CLAIM_STATUS: Keep = Only(&[
    ("allocation", Only(&[("devices", Only(&[("results", All)])), ("nodeSelector", All)])),
    ("devices", Only(&[("driver", All), ("pool", All), ("device", All), ("conditions", CONDITIONS)])),
    ("reservedFor", All),
]);
const NOTHING: Keep = Only(&[]);

/// What is kept of a kind's `metadata`, `spec` and `status`.
pub(super) fn of_kind(kind: &str) -> [Keep; 3] {
    match kind {
        "Pod" => [
            Only(&[("labels", All), ("deletionTimestamp", All), ("ownerReferences", OWNERS), ("uid", All)]),
            POD_SPEC,
            POD_STATUS,
        ],
        "Node" => [
            Only(&[("labels", All), ("deletionTimestamp", All)]),
            Only(&[("taints", All), ("unschedulable", All)]),
            NODE_STATUS,
        ],
        "Namespace" => [Only(&[("labels", All)]), NOTHING, NOTHING],
        "ResourceClaim" => {
            [Only(&[("labels", All), ("deletionTimestamp", All), ("ownerReferences", OWNERS)]), All, CLAIM_STATUS]
        }
        "DeviceClass" => [Only(&[("creationTimestamp", All)]), All, NOTHING],
        _ => [NOTHING, All, NOTHING],
    }
}

impl Keep {
    /// Writes the field `name`, whose value comes next. False if it is left out.
    pub fn field(self, name: &str, cursor: &mut Cursor, json: &mut String, depth: usize) -> bool {
        let (Only(fields) | Naming(fields)) = self else {
            All.value(cursor, json, depth);
            return true;
        };
        match fields.iter().find(|(own, _)| *own == name) {
            Some((_, keep)) => keep.value(cursor, json, depth),
            None => {
                cursor.skip();
                json.push_str("true");
                return matches!(self, Naming(_));
            }
        }
        true
    }

    /// Writes the next value as compact JSON.
    pub fn value(self, cursor: &mut Cursor, json: &mut String, depth: usize) {
        match cursor.peek() {
            b'{' | b'[' if depth > MAX_DEPTH => {
                cursor.skip();
                json.push_str("true");
            }
            b'{' => {
                cursor.enter();
                json.push('{');
                while let Some(key) = cursor.key() {
                    let start = json.len();
                    json.extend([if json.ends_with('{') { "" } else { "," }, key, ":"]);
                    let name = if matches!(self, All) { "".into() } else { unquoted(key) };
                    if !self.field(&name, cursor, json, depth + 1) {
                        json.truncate(start);
                    }
                }
                json.push('}');
            }
            b'[' => {
                cursor.enter();
                json.push('[');
                while cursor.has_more() {
                    json.push_str(if json.ends_with('[') { "" } else { "," });
                    self.value(cursor, json, depth + 1);
                }
                json.push(']');
            }
            b'-' | b'0'..=b'9' => match cursor.scalar() {
                integer if integer.parse::<i64>().is_ok() && integer != "-0" => json.push_str(integer),
                other => json.extend(["\"", other, "\""]),
            },
            _ => json.push_str(cursor.scalar()),
        }
    }
}
