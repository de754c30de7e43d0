//! Changing the running controller's policy through a PolicyModule.

use serde_json::json;

use super::{WRITES, add_pools, made_for, pools, settle, text};
use crate::support::kubernetes::Cluster;
use crate::support::modelplane::{deployment, node_selector};
use crate::support::policies::built;
use crate::support::{Scratch, wait_until};

const MODULE: [&str; 2] = ["policymodule", "site"];

#[test]
fn a_swap_changes_what_is_applied_and_a_rollback_undoes_it() {
    let (cluster, scratch) = (Cluster::with_berth(), Scratch::new());
    let source = scratch.write("site.wasm", std::fs::read(built("policies/site")).unwrap());
    let offer = |mode: &str, reserved: serde_json::Value| {
        let spec = json!({"source": source, "mode": mode, "settings": {"reservedPools": reserved}});
        let metadata = json!({"name": "site"});
        let module =
            json!({"apiVersion": "berth.dev/v1alpha1", "kind": "PolicyModule", "metadata": metadata, "spec": spec});
        cluster.apply(&module.to_string());
    };
    let runs = |count: usize| {
        wait_until("the Deployments to follow the policy", || {
            pools(&cluster.get(&["md", "chat"])).len() == count
                && made_for(&cluster, "deployments", "chat").len() == count
        });
    };
    add_pools(&cluster, &[("main", 1)]);
    cluster.apply(&deployment("chat", 1, node_selector(8, "70Gi")).to_string());
    let flags = ["--state-dir", &scratch.path("state")];
    let controller = cluster.controller(&flags);
    runs(1);

    offer("Shadow", json!({"main": ["research"]}));
    let shadowed = cluster.wait_for_reason(&MODULE, "Ready", "Shadowing");
    let standard = text(&shadowed["status"]["active"]["digest"]);
    assert!(text(&shadowed["status"]["shadow"]["changes"][0]).contains("chat"), "{shadowed}");
    assert_eq!(controller.metric("berth_policy_shadow_differences"), 1.0);

    offer("Enforce", json!({"main": []}));
    let refused = cluster.wait_for_reason(&MODULE, "Ready", "Refused");
    assert!(text(&refused["status"]["candidate"]["message"]).contains("reserved for no namespace"), "{refused}");
    assert_eq!(refused["status"]["active"]["digest"], standard);

    offer("Enforce", json!({"main": ["research"]}));
    let waiting = cluster.wait_for_reason(&MODULE, "Ready", "AwaitingApproval");
    runs(1);
    cluster.berth(&["policy", "approve", text(&waiting["status"]["candidate"]["revision"])]).exits(0);
    let active = cluster.wait_for_reason(&MODULE, "Ready", "Active");
    runs(0);
    assert_eq!(cluster.get(&["md", "chat"])["status"]["policy"], active["status"]["active"]["digest"]);

    cluster.berth(&["policy", "rollback"]).exits(0);
    cluster.wait_for_reason(&MODULE, "Ready", "RolledBack");
    runs(1);
    cluster.berth(&["policy", "status"]).exits(0).prints(standard);
    assert_eq!(controller.metric("berth_policy_swaps"), 2.0);

    // A successor with an empty state folder resumes from the status, and has nothing to say or to change.
    settle(&controller);
    drop(controller);
    let successor = cluster.controller(&[]);
    settle(&successor);
    assert_eq!(successor.metric(WRITES), 0.0);
    drop(successor);

    // With the source gone, only a controller that has the stored copy decides.
    let controller = cluster.controller(&flags);
    cluster.berth(&["policy", "approve", text(&active["status"]["active"]["revision"])]).exits(0);
    cluster.wait_for_reason(&MODULE, "Ready", "Active");
    runs(0);
    drop(controller);
    std::fs::remove_file(&source).unwrap();
    let without_copy = cluster.controller(&[]);
    without_copy.wait_for_log("nothing is decided");
    wait_until("it to say that it has no policy", || without_copy.get("/readyz").contains("not ready: the policy"));
    drop(without_copy);
    let controller = cluster.controller(&flags);
    settle(&controller);
    let status = &cluster.wait_for_reason(&MODULE, "Ready", "SourceUnreachable")["status"];
    assert_eq!(status["active"], active["status"]["active"]);
    runs(0);
}
