//! The controller as a process: its Lease, its endpoints and its end.

use crate::support::kubernetes::{Cluster, NAMESPACE};
use crate::support::{berth, wait_for, wait_until};

#[test]
fn the_charts_pod_meets_the_restricted_standard() {
    let cluster = Cluster::start();
    cluster.kubectl(&["create", "namespace", NAMESPACE]);
    cluster.kubectl(&["label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"]);
    cluster.helm(&["install", "berth", "deploy/chart", "--set", "cluster=here,state.existingClaim=state"]);
    let container = wait_for("the pod to be admitted", || {
        let container = &cluster.get(&["-n", NAMESPACE, "pods"])["items"][0]["spec"]["containers"][0];
        container.is_object().then(|| container.clone())
    });
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
    let args = container["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    berth(&Vec::from_iter(args.chain(["--help"]))).exits(0);
}

#[test]
fn one_controller_leads_and_hands_over() {
    let cluster = Cluster::start();
    cluster.install_chart();
    let holder = || cluster.get(&["-n", NAMESPACE, "lease", "berth-controller"])["spec"]["holderIdentity"].clone();

    // A term this long can end within the test's patience only by being given up.
    let mut first = cluster.controller(&["--lease-duration", "1h", "--log-format", "json"]);
    first.wait_for_log("leading");
    assert!(first.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
    let first_holder = holder();
    let second = cluster.controller(&[]);
    wait_until("the standby to be ready", || second.get("/readyz").contains("200 OK"));
    assert!(second.get("/healthz").contains("200 OK"));
    assert_eq!((first.metric("berth_leader"), second.metric("berth_leader")), (1.0, 0.0));

    assert!(first.stop().success());
    second.wait_for_log("leading");
    assert_ne!(holder(), first_holder);

    let third = cluster.controller(&[]);
    drop(second);
    third.wait_for_log("leading");

    cluster.kubectl(&["-n", NAMESPACE, "delete", "rolebinding", "berth-lease"]);
    third.wait_for_log("lost the lease");
    wait_until("the controller to say that it is cut off", || third.get("/readyz").contains("503"));
}
