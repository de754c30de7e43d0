//! The running controller's policy: rules in its settings, the operator's pins, and modules that cannot serve.

use berth_engine::Digest;
use serde_json::{Value, json};

use crate::support::dra::{self, NVIDIA, list};
use crate::support::kubernetes::{Cluster, condition};
use crate::support::modelplane::{self, H100, class, deployment, gpu_node, node_selector};
use crate::support::policies::{faulty, outdated, tiny};
use crate::support::{Scratch, wait_for, wait_until};

const MODULE: [&str; 2] = ["policymodule", "site"];

fn module(spec: Value) -> String {
    json!({"apiVersion": "berth.dev/v1alpha1", "kind": "PolicyModule", "metadata": {"name": "site"}, "spec": spec})
        .to_string()
}

fn offer(cluster: &Cluster, spec: Value, reason: &str) -> Value {
    cluster.apply(&module(spec));
    cluster.wait_for_reason(&MODULE, "Ready", reason)
}

#[test]
fn rules_change_where_pods_are_bound_and_a_rollback_undoes_it() {
    let cluster = Cluster::with_berth();
    let pools = modelplane::cluster("here", &[("a", "h100", 1), ("b", "h100", 1)]);
    let fleet = [gpu_node("a", "a"), gpu_node("b", "b"), [dra::class(NVIDIA, &[]), class("h100", H100)]];
    cluster.apply(&list(fleet.concat().into_iter().chain([pools])));
    let _controller = cluster.controller(&[]);
    let bound = |name: &str| {
        let pods = cluster.get(&["pods", "-l", &format!("berth.dev/deployment={name}")]);
        Vec::from_iter(pods["items"].as_array().into_iter().flatten().map(|pod| pod["spec"]["nodeName"].clone()))
    };
    let runs_on = |name: &str, node: &str| wait_until(&format!("`{name}` to run on {node}"), || bound(name) == [node]);
    let add = |name: &str| cluster.apply(&deployment(name, 1, node_selector(1, "70Gi")).to_string());
    let closing =
        |evict: bool| json!({"refuse": [{"when": "pool.name == 'a'", "reason": "for repair", "evict": evict}]});
    add("first");
    runs_on("first", "a");

    let shadowed = offer(&cluster, json!({"mode": "Shadow", "settings": closing(true)}), "Shadowing");
    assert!(shadowed["status"]["shadow"]["changes"][0].as_str().unwrap().contains("first"), "{shadowed}");
    let typo = offer(&cluster, json!({"mode": "Enforce", "settings": {"prefer": ["pool.nmae == 'b'"]}}), "Refused");
    assert!(condition(&typo, "Ready")["message"].as_str().unwrap().contains("did you mean `name`?"), "{typo}");

    offer(&cluster, json!({"mode": "Enforce", "settings": closing(false)}), "Active");
    add("second");
    runs_on("second", "b");
    assert_eq!(bound("first"), ["a"]);

    // The command line foretells what the controller does under these rules.
    let scratch = Scratch::new();
    let third = scratch.write("third.json", deployment("third", 2, node_selector(7, "70Gi")).to_string());
    cluster.berth(&["place", "--live", &third]).exits(1).prints("for repair (rule `refuse[0]`)");
    cluster.berth(&["place", "--live", &third, "--policy", "builtin"]).exits(0);

    let waiting = offer(
        &cluster,
        json!({"mode": "Enforce", "settings": {"refuse": [{"when": "true", "evict": true}]}}),
        "AwaitingApproval",
    );
    assert_eq!(bound("first"), ["a"]);
    cluster.berth(&["policy", "approve", waiting["status"]["candidate"]["revision"].as_str().unwrap()]).exits(0);
    wait_until("both to be evicted", || bound("first").is_empty() && bound("second").is_empty());
    cluster.berth(&["policy", "rollback"]).exits(0);
    runs_on("first", "b");
    runs_on("second", "b");
}

#[test]
fn the_controller_s_digest_and_key_bind_a_policy_module() {
    let (cluster, scratch) = (Cluster::with_berth(), Scratch::new());
    let other = tiny("other");
    let (file, digest) = (scratch.write("other.wasm", &other), Digest::of(&other));
    let pinned = Digest::of(crate::support::rollout::STANDARD).to_string();
    let refuses = |spec: Value, cause: &str| {
        offer(&cluster, spec, "Refused");
        wait_for(cause, || condition(&cluster.get(&MODULE), "Ready")["message"].as_str()?.find(cause));
    };
    let mut controller = cluster.controller(&["--policy-digest", &pinned]);
    refuses(json!({"source": file, "digest": digest}), "started with `--policy-digest");
    refuses(json!({"source": file}), "is pinned");
    offer(&cluster, json!({"source": "builtin"}), "Active");
    controller.stop();

    let _controller = cluster.controller(&["--policy-key", "fuzz/seeds/policy_files/key.pub"]);
    refuses(json!({"settings": {"prefer": ["true"]}}), "the built-in policy has no signature");
}

#[test]
fn neither_an_outdated_module_nor_a_faulting_one_costs_a_running_replica() {
    let (cluster, scratch, rebuilt) = (Cluster::with_berth(), Scratch::new(), std::fs::read(faulty()).unwrap());
    let pools = modelplane::cluster("here", &[("a", "h100", 1)]);
    let fleet = [dra::class(NVIDIA, &[]), class("h100", H100), pools, deployment("chat", 1, node_selector(1, "70Gi"))];
    cluster.apply(&list(gpu_node("a", "a").into_iter().chain(fleet)));
    let pod = || cluster.get(&["pods"])["items"][0].clone();
    let mut controller = cluster.controller(&[]);
    let running = wait_for("the pod to be bound", || Some(pod()).filter(|pod| pod["spec"]["nodeName"] == "a"));
    controller.stop();

    // The status is as 0.1.0 wrote it, with no `contract`.
    let (source, settings) = (scratch.write("site.wasm", outdated()), json!({"fault": "trap", "when": "poison"}));
    cluster.apply(&module(json!({"source": source, "settings": settings})));
    let digest = Digest::of(&outdated());
    let active = json!({"source": source, "digest": digest, "revision": digest, "settings": settings.to_string()});
    let status = json!({"status": {"active": active}}).to_string();
    cluster.kubectl(&["patch", MODULE[0], MODULE[1], "--subresource=status", "--type=merge", "-p", &status]);
    let controller = cluster.controller(&[]);
    let refused = cluster.wait_for_reason(&MODULE, "Ready", "Refused");
    assert!(condition(&refused, "Ready")["message"].as_str().unwrap().contains("`berth policy build`"), "{refused}");
    assert!(controller.get("/readyz").contains("not ready: the policy"));
    scratch.write("site.wasm", rebuilt);
    cluster.wait_for_reason(&MODULE, "Ready", "Active");

    std::fs::rename(&source, scratch.path("moved")).unwrap();
    cluster.berth(&["place", "--live"]).exits(2).reports("the cluster's active policy cannot be loaded here");
    cluster.kubectl(&["label", "md", "chat", "flavour=poison"]);
    cluster.wait_for_reason(&["md", "chat"], "Placed", "PolicyFault");
    offer(
        &cluster,
        json!({"source": "builtin", "settings": {"refuse": [{"when": "true", "evict": true}]}}),
        "AwaitingApproval",
    );
    offer(&cluster, json!({"source": "builtin"}), "Active");
    assert_eq!(pod()["metadata"]["uid"], running["metadata"]["uid"]);
}
