//! A BlockTopology on a real control plane.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::dra::list;
use crate::support::kubernetes::{Cluster, NAMESPACE, SLURM_NAMESPACE, condition};
use crate::support::process::Daemon;
use crate::support::topology::{BASE, PARENT, node, worker};
use crate::support::{policies, wait_for, wait_until};

const FABRIC: &[&str] = &["blocktopology", "fabric"];
const BLOCK: &str = "topology.berth.dev/block";
const WRITES: &str = "berth_kubernetes_writes";
const PASSES: &str = r#"berth_passes_total{reconciler="topology""#;

struct Site(Cluster);

impl Site {
    /// With two nodes in each of the racks `r1` to `r3` of `d1` and `d2`.
    fn new() -> Self {
        let site = Self(Cluster::with_berth());
        site.add_racks(&["d1/r1", "d1/r2", "d1/r3", "d2/r1", "d2/r2", "d2/r3"]);
        site.0.kubectl(&[
            "-n",
            SLURM_NAMESPACE,
            "create",
            "configmap",
            "config",
            "--from-literal=gres.conf=AutoDetect=nvml",
        ]);
        site
    }

    fn add_racks(&self, racks: &[&str]) {
        let ids = racks.iter().map(|rack| rack.split_once('/').unwrap());
        self.0.apply(&list(
            ids.flat_map(|(parent, rack)| [1, 2].map(|n| node(&format!("{parent}{rack}n{n}"), parent, rack))),
        ));
    }

    fn delete_nodes(&self, selector: &str) {
        self.0.kubectl(&["delete", "nodes", "--wait=false", "-l", selector]);
    }

    /// Creates the BlockTopology, with `extra` merged into its spec.
    fn declare(&self, extra: Value) {
        let slinky = json!({"namespace": SLURM_NAMESPACE, "configMap": "config", "slurmVersion": "25.11"});
        let mut spec = json!({"nodesPerBlock": 2, "blocksPerDomain": 4, "gracePeriodSeconds": 0, "slinky": slinky});
        spec.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        spec.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let metadata = json!({"name": "fabric"});
        let object =
            json!({"apiVersion": "berth.dev/v1alpha1", "kind": "BlockTopology", "metadata": metadata, "spec": spec});
        self.0.try_kubectl(&["create", "-f", "-"], &object.to_string()).exits(0);
    }

    fn change(&self, spec: Value) {
        self.0.kubectl(&["patch", "blocktopology", "fabric", "--type=merge", "-p", &json!({"spec": spec}).to_string()]);
    }

    #[track_caller]
    fn reaches(&self, reason: &str) -> Value {
        self.0.wait_for_reason(FABRIC, "Ready", reason)["status"].clone()
    }

    fn data(&self) -> Value {
        self.0.get(&["-n", SLURM_NAMESPACE, "configmap", "config"])["data"].clone()
    }

    fn conf(&self) -> String {
        self.data()["topology.conf"].as_str().unwrap_or_default().into()
    }

    fn set_key(&self, key: &str, text: Option<&str>) {
        let patch = json!({"data": {key: text}}).to_string();
        self.0.kubectl(&["-n", SLURM_NAMESPACE, "patch", "configmap", "config", "--type=merge", "-p", &patch]);
    }

    #[track_caller]
    fn wait_for_conf(&self, conf: &str) {
        wait_until(&format!("the ConfigMap to hold\n{conf}"), || lines(&self.conf()) == lines(conf));
    }

    /// A field of each Node's metadata, by name.
    fn nodes(&self, field: &str) -> Value {
        let nodes = self.0.get(&["nodes"]);
        let metadata = nodes["items"].as_array().unwrap().iter().map(|node| &node["metadata"]);
        metadata.map(|metadata| (metadata["name"].as_str().unwrap(), metadata[field].clone())).collect()
    }

    fn ledger(&self, args: &[&str]) -> crate::support::Ran {
        self.0.berth(&[&["ledger"], args, &["--block-topology", "fabric"]].concat())
    }

    fn lose_ledger(&self) {
        self.0.kubectl(&["-n", NAMESPACE, "delete", "configmap", "berth-ledger-fabric"]);
    }
}

/// Without the comment at the top, which has a checksum.
fn lines(conf: &str) -> String {
    conf.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect()
}

/// The controller's writes, once it has gone quiet.
fn settled_writes(controller: &Daemon) -> f64 {
    wait_for("the controller to settle", || {
        let counts = || [WRITES, PASSES].map(|metric| controller.metric(metric));
        let before = counts();
        std::thread::sleep(Duration::from_millis(1500));
        // The first pass comes before anything is listed.
        (before[1] > 1.0 && counts() == before).then_some(before[0])
    })
}

#[test]
fn only_what_differs_is_written() {
    let site = Site::new();
    site.declare(json!({}));
    let dry = site.0.controller(&["--dry-run"]);
    dry.wait_for_log("the status of BlockTopology fabric");
    assert_eq!((site.conf(), site.0.get(FABRIC)["status"].is_null()), (String::new(), true));
    drop(dry);

    let mut controller = site.0.controller(&[]);
    let status = site.reaches("LaidOut");
    assert_eq!([&status["blockSizes"], &status["racks"], &status["nodes"]], [&json!("2,8"), &json!(6), &json!(12)]);
    let (whole, labels) = (site.conf(), site.nodes("labels"));
    assert!(whole.contains("BlockName=domain_d2_b03 Nodes=d2r3n[1-2]\nBlockName=domain_d2_b04\nBlockSizes=2,8\n"));
    let own = json!({PARENT: "d2", BASE: "r3", "topology.berth.dev/domain": "d2", BLOCK: "domain_d2_b03"});
    assert_eq!(labels["d2r3n1"], own);

    // A label that blinks, one that does not matter, and one node that is not ready.
    let writes = settled_writes(&controller);
    site.0.kubectl(&["label", "nodes", "d1r2n1", "d1r2n2", &format!("{BASE}-"), "unrelated=1"]);
    let not_ready = r#"{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}"#;
    site.0.kubectl(&["patch", "node", "d1r1n1", "--subresource=status", "-p", not_ready]);
    assert_eq!(settled_writes(&controller), writes);
    site.0.kubectl(&["label", "nodes", "d1r2n1", "d1r2n2", &format!("{BASE}=r2")]);
    assert_eq!(settled_writes(&controller), writes);
    assert!(controller.stop().success());
    let controller = site.0.controller(&[]);
    assert_eq!(settled_writes(&controller), 0.0);

    let mut versions = site.nodes("resourceVersion");
    site.delete_nodes(&format!("{PARENT}=d1,{BASE}=r2"));
    site.wait_for_conf(&whole.replace(" Nodes=d1r2n[1-2]", ""));
    settled_writes(&controller);
    versions.as_object_mut().unwrap().retain(|name, _| !name.starts_with("d1r2"));
    assert_eq!((site.nodes("resourceVersion"), &site.data()["gres.conf"]), (versions, &json!("AutoDetect=nvml")));
    assert!(site.0.kubectl(&["get", "events", "-A"]).contains("`d1/r2` is away, so `domain_d1_b02` is a placeholder"));
    site.add_racks(&["d1/r2"]);
    site.wait_for_conf(&whole);

    // The grace period is kept in the ledger, and ends with nothing else happening.
    site.change(json!({"gracePeriodSeconds": 3600}));
    site.reaches("LaidOut");
    site.0.kubectl(&["patch", "node", "d1r1n2", "--subresource=status", "-p", not_ready]);
    wait_until("the rack to wait", || site.ledger(&["show"]).stdout.contains("waiting"));
    assert_eq!(site.conf(), whole);
    site.change(json!({"gracePeriodSeconds": 6}));
    site.wait_for_conf(&whole.replace(" Nodes=d1r1n[1-2]", ""));
    assert_eq!(site.nodes("labels")["d1r1n1"][BLOCK], "domain_d1_b01");
}

#[test]
fn a_risky_change_waits_for_the_operator() {
    let site = Site::new();
    let theirs = "BlockName=east Nodes=d2r3n[1-2]\nBlockName=west Nodes=d2r1n[1-2]\nBlockSizes=2\n";
    site.set_key("topology.conf", Some(theirs));
    site.declare(json!({}));
    let _controller = site.0.controller(&[]);
    let allow = |held: &Value| {
        site.change(json!({"allow": held["token"]}));
        site.reaches("LaidOut");
    };
    let held = site.reaches("AwaitingAdoption")["held"].clone();
    assert_eq!(held["preview"][1], "`east` (line 1) becomes `domain_d2_b01` (line 1)");
    assert_eq!((site.conf(), site.nodes("labels")["d1r1n1"][BLOCK].is_null()), (theirs.into(), true));
    allow(&held);
    assert_eq!(site.0.get(&["-n", NAMESPACE, "configmap", "berth-ledger-fabric"])["data"]["before-berth"], theirs);
    let whole = site.conf();
    assert!(whole.contains("domain_d2_b01 Nodes=d2r3n[1-2]\nBlockName=domain_d2_b02 Nodes=d2r1n[1-2]\n"));

    // The second time, the first token is still in the spec.
    for is_allowed in [true, false] {
        site.0.try_kubectl(&["delete", "--raw", &format!("/api/v1/nodes?labelSelector={PARENT}%3Dd1")], "").exits(0);
        let held = site.reaches("DropHeld")["held"].clone();
        assert_eq!(site.conf(), whole);
        if is_allowed {
            allow(&held);
            assert!(!site.conf().contains("d1r"));
        }
        site.add_racks(&["d1/r1", "d1/r2", "d1/r3"]);
        site.wait_for_conf(&whole);
        site.reaches("LaidOut");
    }
    site.change(json!({"nodeSelector": {"no": "such"}}));
    assert!(
        condition(&json!({"status": site.reaches("DropHeld")}), "Ready").to_string().contains("inventory is empty")
    );
    site.change(json!({"nodeSelector": null, "blocksPerDomain": 6}));
    site.reaches("Refused");
    site.change(json!({"blocksPerDomain": 8}));
    let held = site.reaches("ReshapeHeld")["held"].clone();
    assert_eq!(site.conf(), whole);
    allow(&held);
    let whole = site.conf();
    assert!(whole.ends_with("BlockName=domain_d1_b08\nBlockSizes=2,16\n"));

    site.lose_ledger();
    site.reaches("LedgerLost");
    site.add_racks(&["d0/r1"]);
    site.ledger(&["rebuild"]).exits(0);
    site.reaches("LaidOut");
    assert!(
        lines(&site.conf())
            .starts_with(&lines(&whole).replace("BlockSizes=2,16\n", "BlockName=domain_d0_b01 Nodes=d0r1n[1-2]\n"))
    );

    site.delete_nodes(&format!("{PARENT}=d2,{BASE}=r3"));
    site.add_racks(&["d2/r9"]);
    wait_until("the new rack", || site.conf().contains("domain_d2_b04 Nodes=d2r9n[1-2]"));
    site.ledger(&["replace", "d2/r3", "r9"]).exits(0);
    wait_until("the hand-over", || site.nodes("labels")["d2r9n1"][BLOCK] == "domain_d2_b01");

    // The ledger outlives its BlockTopology, and labels alone can rebuild it.
    let labels = site.nodes("labels");
    site.0.kubectl(&["delete", "blocktopology", "fabric"]);
    site.ledger(&["show", "-n", NAMESPACE]).exits(0).prints("d2r9n[1-2]");
    site.lose_ledger();
    site.declare(json!({"blocksPerDomain": 8, "slinky": null}));
    site.reaches("LedgerLost");
    site.ledger(&["rebuild"]).exits(0);
    site.reaches("LaidOut");
    assert_eq!(site.nodes("labels")["d2r9n1"], labels["d2r9n1"]);

    let damage = r#"{"binaryData": {"ledger.json.gz": "AAAA"}}"#;
    site.0.kubectl(&["-n", NAMESPACE, "patch", "configmap", "berth-ledger-fabric", "-p", damage]);
    site.reaches("LedgerUnreadable");
    assert_eq!(
        site.0.get(&["-n", NAMESPACE, "configmap", "berth-ledger-fabric"])["binaryData"]["ledger.json.gz"],
        "AAAA"
    );
}

#[test]
fn slurm_and_other_writers_are_respected() {
    let site = Site::new();
    site.0.kubectl(&["label", "node", "d1r1n1", "example.com/rack=theirs"]);
    site.declare(
        json!({"blockLabel": "example.com/rack", "slinky": {"namespace": SLURM_NAMESPACE, "configMap": "config"}}),
    );
    let faulty = ["--policy", &policies::faulty(), "--policy-settings", r#"{"fault": "illegal-sizes"}"#];
    let mut controller = site.0.controller(&faulty);
    site.reaches("PolicyFault");
    controller.stop();
    let _controller = site.0.controller(&[]);
    site.reaches("SlurmTooOld");
    assert_eq!(site.conf(), "");
    site.change(json!({"slinky": {"slurmVersion": "25.05"}}));
    site.reaches("LabelsTaken");
    assert_eq!(site.nodes("labels")["d1r1n1"]["example.com/rack"], "theirs");
    site.change(json!({"blockLabel": BLOCK}));
    site.reaches("LaidOut");
    let labels = site.nodes("labels");
    assert_eq!(
        [&labels["d1r1n1"]["example.com/rack"], &labels["d1r1n2"]["example.com/rack"]],
        [&json!("theirs"), &Value::Null]
    );
    site.0.kubectl(&["label", "--overwrite", "node", "d1r1n1", &format!("{BLOCK}=wrong")]);
    wait_until("the label to be restored", || site.nodes("labels") == labels);

    // Once there are pods, Slurm's names are theirs, and they outlast a restart of the pod.
    site.0.apply(&list([worker("gpu-0", "d1r2n1"), worker("gpu-1", "d1r2n2")]));
    wait_until("the pods' names", || site.conf().contains("b01\nBlockName=domain_d1_b02 Nodes=gpu-[0-1]\n"));
    wait_until("the others to be reported", || site.reaches("NodesLeftOut")["leftOut"] == 10);
    let whole = site.conf();
    site.0.kubectl(&["-n", SLURM_NAMESPACE, "delete", "pods", "--all", "--force"]);
    site.0.kubectl(&["annotate", "node", "d1r2n1", "topology.slinky.slurm.net/spec=default:domain_d2_b04"]);
    site.reaches("Overridden");
    assert_eq!(site.conf(), whole);
    site.change(json!({"blocksPerDomain": 2}));
    site.change(json!({"allow": site.reaches("ReshapeHeld")["held"]["token"]}));
    site.reaches("BlockInUse");
    assert_eq!(site.conf(), whole);
    site.0.kubectl(&["annotate", "node", "d1r2n1", "topology.slinky.slurm.net/spec-"]);
    wait_until("the new sizes", || site.conf().ends_with("BlockSizes=2,4\n"));

    let whole = site.conf();
    for _ in 0..2 {
        site.set_key("topology.conf", None);
        site.wait_for_conf(&whole);
    }
    site.set_key("topology.conf", None);
    site.reaches("Undone");
    site.set_key("topology.conf", Some("BlockName=reset\n"));
    site.reaches("AwaitingAdoption");
    site.set_key("topology.conf", Some(&whole));

    let theirs = "- topology: tree # theirs\n  cluster_default: true\n  flat: true\n";
    site.set_key("topology.yaml", Some(theirs));
    site.reaches("Shadowed");
    site.change(json!({"slinky": {"key": "topology.yaml"}}));
    assert!(site.reaches("NodesLeftOut")["findings"].to_string().contains("is `tree`, and not Berth's"));
    let yaml = site.data()["topology.yaml"].as_str().unwrap().to_owned();
    assert!(yaml.starts_with(theirs) && yaml.contains("nodes: gpu-[0-1]\n"), "{yaml}");
}

/// Slinky's stock chart sets no plugin, and mounts its ConfigMap only if `configFiles` is not empty.
#[test]
fn written_means_that_slinky_mounts_it_and_slurm_can_read_it() {
    let site = Site(Cluster::with_berth());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": "slinky.slurm.net", "scope": "Namespaced", "names": {"kind": "Controller", "plural": "controllers"},
        "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": schema}],
    });
    let metadata = json!({"name": "controllers.slinky.slurm.net"});
    site.0.apply(&json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec}).to_string());
    site.0.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]);
    let slinky = |spec: Value| {
        let metadata = json!({"name": "slurm", "namespace": SLURM_NAMESPACE});
        site.0.apply(&json!({"apiVersion": "slinky.slurm.net/v1beta1", "kind": "Controller", "metadata": metadata, "spec": spec}).to_string());
    };
    let labels = |rack| json!({"cloud.google.com/gce-topology-block": "p", "cloud.google.com/gce-topology-subblock": rack, "example.com/hall": "H"});
    site.0.apply(&list(["a", "b"].map(|rack| crate::support::dra::node(&format!("n{rack}"), labels(rack)))));
    slinky(json!({}));
    site.declare(json!({"plugin": "tree", "nodesPerBlock": null, "levels": [{"label": "example.com/hall"}]}));
    let _controller = site.0.controller(&[]);
    site.reaches("NotMounted");
    slinky(json!({"configFileRefs": [{"name": "config"}]}));
    site.reaches("NoPlugin");
    site.set_key("topology.conf", None);
    site.change(json!({"slinky": {"key": "topology.yaml"}}));
    site.reaches("LaidOut");
    assert!(site.data()["topology.yaml"].as_str().unwrap().contains("- switch: hall-H\n        children: domain-p\n"));
    assert_eq!(site.nodes("labels")["nb"]["topology.berth.dev/hall"], "H");
}

#[test]
fn crashes_change_nothing() {
    let outcome = |mut chaos: Option<fastrand::Rng>| {
        let site = Site::new();
        site.declare(json!({}));
        let mut controller = site.0.controller(&[]);
        let steps: [(i64, &dyn Fn()); 4] = [
            (12, &|| {}),
            (10, &|| {
                drop(site.0.kubectl(&[
                    "delete",
                    "--raw",
                    &format!("/api/v1/nodes?labelSelector={PARENT}%3Dd1,{BASE}%3Dr2"),
                ]))
            }),
            (12, &|| site.add_racks(&["d0/r5"])),
            (14, &|| site.add_racks(&["d1/r0"])),
        ];
        for (index, (nodes, step)) in steps.into_iter().enumerate() {
            let writes = |controller: &Daemon| controller.log().matches("wrote").count();
            let before = writes(&controller);
            step();
            if let Some(random) = &mut chaos {
                // Timed from the first write, so that the kill lands among the others.
                let start = std::time::Instant::now();
                while writes(&controller) == before && start.elapsed() < Duration::from_secs(60) {
                    std::thread::sleep(Duration::from_millis(2));
                }
                std::thread::sleep(Duration::from_millis(random.u64(..30)));
                drop(controller);
                controller = site.0.controller(&[]);
                if index == 2 {
                    site.0.restart_api_server();
                }
            }
            wait_until("the step to be applied", || site.reaches("LaidOut")["nodes"] == nodes);
            settled_writes(&controller);
        }
        let mut status = site.reaches("LaidOut");
        status["conditions"].as_array_mut().unwrap().iter_mut().for_each(|it| it["lastTransitionTime"] = Value::Null);
        (site.data(), site.nodes("labels"), site.ledger(&["show"]).exits(0).stdout, status)
    };
    assert_eq!(outcome(Some(fastrand::Rng::with_seed(4))), outcome(None));
}
