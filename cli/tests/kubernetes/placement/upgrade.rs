//! Today's controller on the objects that the first release's controller wrote.

use std::collections::BTreeSet;

use super::*;
use crate::support::root;

const FIXTURES: &str = "cli/tests/frozen/placement-1";

/// Puts the stored objects back as that controller applied them, and returns the ModelDeployments' statuses.
fn restore(cluster: &Cluster) -> Vec<Value> {
    cluster.kubectl(&["apply", "-f", &format!("{FIXTURES}/fleet.yaml"), "-f", &format!("{FIXTURES}/deployments.yaml")]);
    let written = std::fs::read_to_string(root().join(FIXTURES).join("written.jsonl")).unwrap();
    let written = written.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (statuses, mut owned): (Vec<_>, Vec<_>) = written.partition(|object| object["kind"] == "ModelDeployment");
    let owners = items(cluster, &["md"]);
    for reference in owned.iter_mut().map(|object| &mut object["metadata"]["ownerReferences"][0]) {
        let owner = owners.iter().find(|owner| owner["metadata"]["name"] == reference["name"]).unwrap();
        reference["uid"] = owner["metadata"]["uid"].clone();
    }
    let apply = ["apply", "--server-side", "--field-manager=berth", "--validate=false", "-f", "-"];
    cluster.try_kubectl(&apply, &list(owned)).exits(0);
    cluster.try_kubectl(&[&apply[..], &["--subresource=status"]].concat(), &list(statuses.clone())).exits(0);
    statuses
}

/// A pod of the user's own workload, as the manual shows it.
fn attach_pod(cluster: &Cluster, owner: &Value) {
    let claim = &owner["status"]["claims"][0];
    let spec = json!({
        "nodeSelector": { "modelplane.ai/pool": claim["pools"][0] },
        "resourceClaims": [{ "name": "devices", "resourceClaimTemplateName": claim["template"] }],
        "containers": [{ "name": "engine", "image": "own" }],
    });
    cluster.create([json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "own" }, "spec": spec })]);
}

fn uids(cluster: &Cluster) -> BTreeSet<String> {
    let objects = items(cluster, &["pods,replicasets,deployments,resourceclaimtemplates"]);
    objects.iter().map(|it| format!("{} {} {}", it["kind"], it["metadata"]["name"], it["metadata"]["uid"])).collect()
}

#[test]
fn upgrading_restarts_no_pod() {
    let cluster = Cluster::with_berth();
    let stored = restore(&cluster);
    attach_pod(&cluster, stored.iter().find(|it| it["metadata"]["name"] == "cached").unwrap());
    wait_until("every pod to run", || {
        start_pods(&cluster);
        items(&cluster, &["pods", "--field-selector", "status.phase=Running"]).len() == 6
    });
    let before = uids(&cluster);

    let controller = cluster.controller(&[]);
    for name in ["cached", "chat", "on-cpu", "short", "sliced"] {
        wait_until_ready(&cluster, name);
    }
    settle(&controller);
    assert_eq!(uids(&cluster), before);
    for then in &stored {
        let now = cluster.get(&["md", text(&then["metadata"]["name"])]);
        for field in ["cluster", "pools", "replicas", "demand", "spared"] {
            assert_eq!(now["status"]["placements"][0][field], then["status"]["placements"][0][field], "{now}");
        }
        assert_eq!(now["status"]["claims"], then["status"]["claims"]);
    }

    // Scaling restarts none either, and the next edit brings the new wiring.
    cluster.kubectl(&["scale", "md", "chat", "--replicas=1"]);
    wait_until("one pod to go", || made_for(&cluster, "pods", "chat").len() == 1);
    assert!(uids(&cluster).is_subset(&before));
    let image = json!([{ "op": "replace", "path": "/spec/template/spec/engines/0/members/0/template/spec/containers/0/image", "value": "new" }]);
    cluster.kubectl(&["patch", "md", "chat", "--type=json", "-p", &image.to_string()]);
    wait_until("only a wired pod to run", || {
        start_pods(&cluster);
        made_for(&cluster, "pods", "chat").iter().all(|pod| pod["spec"]["containers"][0]["readinessProbe"].is_object())
    });
    assert!(made_for(&cluster, "deployments", "cached").is_empty());
}
