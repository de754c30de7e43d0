//! `berth explain` on pods, on each release, and on dumps that it once got wrong.

use serde_json::{Value, json};

use crate::support::dra::{NVIDIA, claim, class, gpus, list, node, pod, request, slice};
use crate::support::{Ran, berth, command, run};

const EXAMPLE: &str = "examples/pending-pod.yaml";

fn fault(name: &str, flags: &str) -> Ran {
    let file = format!("cli/tests/cases/faults/dra/{name}.yaml");
    berth(&["explain", &file].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>())
}

#[test]
fn each_dump_gets_the_verdicts_of_its_release() {
    const V34: &str = "--kubernetes-version 1.34";
    const V35: &str = "--kubernetes-version 1.35";
    const V36: &str = "--kubernetes-version 1.36";
    // The verdicts are those of the pods, then of the claims that have no devices yet, by name.
    for (name, flags, expected) in [
        ("admin-shared", "", "unallocatable"),
        ("binding-1.34", V34, "allocated"),
        ("binding-1.34", "--feature-gates DRADeviceBindingConditions=false", "unallocatable"),
        ("counters-1.34", V34, "unallocatable"),
        ("counters-all", "", "unallocatable allocated"),
        ("counters-overdrawn", "", "unallocatable"),
        ("counters-split", "", "unallocatable unallocatable"),
        ("cpu-list-attribute", V36, "allocated"),
        ("distinct-one-request", "", "unallocatable"),
        ("duplicate-on-other-node", V34, "runtime-error"),
        ("duplicate-on-other-node", V35, "allocated"),
        ("fractional-range", "", "unallocatable"),
        ("fractional-range", "--feature-gates DRAFractionalCapacityRange=true", "allocated"),
        ("incomplete-pool", V34, "allocated"),
        ("incomplete-pool", V35, "unallocatable"),
        ("list-attribute", V36, "allocated allocated"),
        ("lists-v3", V34, "rejected"),
        ("lists-v3", V35, "allocated"),
        ("lists-v3-in-class", V35, "allocated"),
        ("multi-node-pool-all", V34, "runtime-error"),
        ("multi-node-pool-all", V35, "allocated"),
        ("per-device-nodes", V35, "allocated"),
        ("per-device-nodes", "--feature-gates DRAPartitionableDevices=false", "unallocatable"),
        ("shared-count-2", V35, "allocated"),
        ("shared-count-2", V36, "unallocatable"),
        ("shared-qualified-name", "", "unallocatable"),
        ("stale-generation", V34, "allocated"),
        ("stale-generation", V35, "unallocatable"),
        ("taint-rule", "", "unallocatable"),
        ("taint-rule-1.34", V34, "unallocatable"),
        ("tolerated", "", "allocated"),
        ("toleration-none", V34, "rejected"),
        ("toleration-none", V35, "allocated"),
        ("two-claims-one-pod", "", "unallocatable allocated allocated"),
        ("v137-derived", "", "allocated allocated"),
        ("v137-node-allocatable", "", "allocated"),
        ("v137-partition-type", "", "allocated"),
        ("v137-skip-node-operations", "", "allocated"),
        ("v1beta1-dump", "", "allocated allocated"),
    ] {
        let answer = fault(name, &format!("{flags} -o json")).json();
        let all = ["pods", "claims"].iter().flat_map(|kind| answer[kind].as_array().unwrap());
        let verdicts: Vec<_> =
            all.filter(|it| it["alreadyAllocated"] != true).map(|it| it["verdict"].as_str().unwrap()).collect();
        assert_eq!(verdicts.join(" "), expected, "{name} {flags}");
    }
}

#[test]
fn a_claim_that_no_pod_can_start_with_says_why() {
    for (name, claim, cause) in [
        ("being-deleted", "going", "the claim `going` is being deleted"),
        ("binding-failed", "attach", "the device `gpu-0` reports `AttachFailed`"),
        ("held-noexecute", "held", "the taint `example.com/xid:NoExecute`, which evicts"),
        ("reserved-full", "shared", "is reserved for 256 pods"),
    ] {
        fault(name, "").exits(1).prints(cause);
        let file = format!("cli/tests/cases/faults/dra/{name}.yaml");
        let with_pod = run(command().args(["explain", &file, "-", "--pod", claim]), &pod(claim).to_string());
        with_pod.exits(1).prints(&format!("Pod {claim}: unallocatable")).prints(cause);
    }
    let ran =
        fault("driver-not-running", "").exits(1).reports("check that the DRA driver for `gpu.nvidia.com` is running");
    assert!(!ran.stderr.contains("kubectl get"), "{}", ran.stderr);
}

#[test]
fn what_would_make_room_is_data_too() {
    let answer = berth(&["explain", EXAMPLE, "pod/train", "-n", "ml", "-o", "json"]).exits(1).json();
    let holder = |kind, name| json!({ "kind": kind, "namespace": "ml", "name": name, "beingDeleted": false });
    let remove = [holder("ResourceClaim", "notebook-gpu"), holder("Pod", "notebook")];
    assert_eq!(answer["pods"][0]["makeRoom"], json!([{ "node": "h200-1", "remove": remove }]));
    assert_eq!(
        (&answer["pods"][0]["misses"][0]["holders"], &answer["kubernetesVersion"]),
        (&json!(remove[..1]), &json!("1.36"))
    );
    berth(&["explain", EXAMPLE, "--pod", "notebook"]).exits(0).prints("Pod ml/notebook: bound already on h200-1");
    berth(&["explain", EXAMPLE, "--pod", "train", "-n", "other"]).exits(2).reports("did you mean `ml/train`?");
}

#[test]
fn a_dozen_pending_pods_fit_two_screens_with_the_stuck_ones_first() {
    let nodes = (1..=6).map(|size| format!("n{size}")).zip(1..);
    let nodes = nodes.flat_map(|(name, size)| [node(&name, json!({})), slice(&name, NVIDIA, gpus(size, "1Gi"))]);
    let pods = (6..18).flat_map(|count| {
        let name = format!("wants-{count:02}");
        [pod(&name), claim(&name, json!({ "requests": [request("gpu", NVIDIA, count, &[])] }))]
    });
    let ran = run(command().args(["explain", "-"]), &list(nodes.chain(pods).chain([class(NVIDIA, &[])]))).exits(1);
    let titles: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("Pod ")).collect();
    assert_eq!((titles.len(), titles[11]), (12, "Pod wants-06: allocated, it fits on 1 of 6 nodes"));
    assert!(ran.stdout.lines().count() + ran.stderr.lines().count() <= 60, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_pod_is_named_as_to_kubectl() {
    let objects = list([node("n", json!({})), pod("a"), pod("b")]);
    for words in [&["pod/a"][..], &["pod", "a"]] {
        let ran = run(command().args(["explain", "-"]).args(words), &objects).exits(1).prints("Pod a: ");
        assert!(!ran.stdout.contains("Pod b"), "{}", ran.stdout);
    }
    let bare = run(command().args(["explain", "--live", "a"]).env("KUBECONFIG", "no-such-config"), "").exits(2);
    assert!(bare.stderr.contains("write `pod/a`"), "{}", bare.stderr);
}

#[test]
fn an_undetermined_pod_has_its_field_named_and_the_scheduler_quoted() {
    let mut pod = pod("spread");
    pod["spec"] = json!({ "topologySpreadConstraints": [{ "whenUnsatisfiable": "DoNotSchedule" }] });
    pod["status"] =
        json!({ "conditions": [{ "type": "PodScheduled", "status": "False", "message": "0/1 nodes are available" }] });
    let objects: [Value; 2] = [node("n", json!({})), pod];
    run(command().args(["explain", "-"]), &list(objects))
        .exits(1)
        .prints("Pod spread: undetermined, all that Berth can check fits on 1 of 1 node")
        .prints("spec.topologySpreadConstraints[0]: Berth does not model required topology spread")
        .prints("the scheduler last said: 0/1 nodes are available");
}

#[test]
fn a_long_deny_list_on_a_large_fleet_is_answered_or_gets_its_cheaper_form() {
    let gpu = |number| json!({ "name": format!("gpu-{number}"), "attributes": { "uuid": { "string": format!("GPU-{number}") } } });
    let slices = (0..200).map(|node| slice(&format!("n{node}"), NVIDIA, (node * 100..node * 100 + 100).map(gpu)));
    let (denied, uuid) =
        (json!((0..100).map(|it| format!("GPU-{it}")).collect::<Vec<_>>()), "device.attributes['gpu.nvidia.com'].uuid");
    let wanting = |name, test: String| {
        claim(name, json!({ "requests": [request("gpu", NVIDIA, 1, &[&format!("!{denied}.exists(it, {test})")])] }))
    };
    let claims = [
        wanting("equal", format!("{uuid} == it")),
        wanting("pattern", format!("({uuid} + {uuid}).endsWith(it + it + it)")),
    ];
    let ran = run(command().args(["explain", "-"]), &list(slices.chain(claims).chain([class(NVIDIA, &[])]))).exits(1);
    ran.prints("equal: allocated, it fits on 199 of 200 nodes")
        .prints("pattern: out-of-budget")
        .prints("write `value in [...]`");
}
