//! Changing what the running daemon writes by editing only settings, and starting it on what 0.1.0 stored.

use std::fs;

use berth_engine::Digest;

use crate::site::{Site, wait_for_features};
use crate::support::policies::outdated;
use crate::support::process::Daemon;
use crate::support::rollout::STANDARD;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{berth, root, run, wait_until};

#[test]
fn rules_change_features_and_block_names_and_a_rollback_undoes_it() {
    let site = Site::new(Transport::Scontrol, "");
    let sheet = "node,parent,base,Row\nn[1-2],d1,r1,7\nn[3-4],d1,r2,8\n";
    site.scratch.write("racks.csv", sheet);
    let rules = "features: ['\"row-\" + node.labels.row']\nblockName: '\"nvl-\" + rack.parentId + rack.id'\n";
    let (state, active) = (site.scratch.path("state"), site.scratch.write("active.yaml", "{}"));
    let shadow = site.scratch.write("shadow.yaml", rules);
    let daemon = site.daemon(&["--policy-settings", &active, "--shadow-settings", &shadow, "--state-dir", &state]);
    daemon.wait_for_log("node `n1` gains the feature `k8s/row-7`");
    assert_eq!(site.lab.features("n1")[0], "");

    site.scratch.write("active.yaml", rules);
    wait_for_features(&site.lab, "n3", "k8s/row-8", "k8s/row-8");
    site.scratch.write("racks.csv", format!("{sheet}n[5-6],d2,r1,9\n"));
    site.wait_for_block("nvl-d2r1", "n[5-6]");
    site.wait_for_block("domain_d1_b01", "n[1-2]");

    berth(&["policy", "rollback", "--state-dir", &state]).exits(0);
    wait_for_features(&site.lab, "n3", "", "");
    site.wait_for_block("nvl-d2r1", "n[5-6]");
}

#[test]
fn a_later_run_takes_away_the_features_of_a_rule_that_is_gone() {
    let site = Site::new(Transport::Scontrol, "");
    site.scratch.write("racks.csv", "node,parent,base\nn[1-2],d1,r1\n");
    site.once(&["--policy-settings", r#"{features: ['"new"']}"#]).exits(0);
    assert_eq!(site.lab.features("n1")[0], "k8s/new");
    site.once(&[]).exits(0);
    assert_eq!(site.lab.features("n1")[0], "");
}

#[test]
fn a_daemon_with_a_0_1_module_changes_nothing_until_it_gets_a_new_one() {
    let frozen = root().join("cli/tests/frozen");
    let site = Site::on(SlurmLab::up_with(&["--nodes", "gb[001-172]", "--no-slurmd"]), Transport::Scontrol, "");
    let inventory = fs::read_to_string(root().join("examples/racks.csv")).unwrap();
    site.scratch.write("racks.csv", &inventory);
    let ledger = site.scratch.write("ledger.json", fs::read(frozen.join("racks-ledger-1.json")).unwrap());
    let topology = fs::read_to_string(frozen.join("racks-topology.conf")).unwrap();
    site.lab.write(crate::site::TOPOLOGY, &topology);
    site.lab.scontrol(&["reconfigure"]);
    for (nodes, features) in
        [("gb[001-097,099-103,106-108,127-144]", "k8s/gb200,k8s/ib-ndr"), ("gb[145-172]", "k8s/gb300,k8s/ib-xdr")]
    {
        let lists = ["Available", "Active"].map(|list| format!("{list}Features={features}"));
        site.lab.scontrol(&["update", &format!("NodeName={nodes}"), &lists[0], &lists[1]]);
    }
    let sizes = ["--nodes-per-block", "18", "--blocks-per-domain", "4", "--ledger", &ledger];

    let old = outdated();
    let (digest, module) = (Digest::of(&old), site.scratch.write("policy.wasm", &old));
    let stored = fs::read_to_string(frozen.join("state-1/policy.json")).unwrap();
    let first: serde_json::Value = serde_json::from_str(&stored).unwrap();
    site.scratch
        .write("state/policy.json", stored.replace(first["active"]["digest"].as_str().unwrap(), &digest.to_string()));
    site.scratch.write(&format!("state/{}.wasm", digest.hex()), &old);
    let state = site.scratch.path("state");
    let command = |source: &str| site.command(&[&sizes[..], &["--policy", source, "--state-dir", &state]].concat());
    let before = (site.lab.show(&["topology"]), site.writes());

    run(command(&module).arg("--once"), "").exits(3).reports("run `berth policy build`");
    run(command("builtin").arg("--once"), "").exits(3).reports("approve sha256:");
    let mut daemon = Daemon::start(&mut command(&module));
    daemon.wait_for_log("run `berth policy build`");
    berth(&["policy", "status", "--state-dir", &state]).exits(0).prints("run `berth policy build`");
    assert!(daemon.get("/readyz").contains("503") && daemon.is_running());
    assert_eq!(site.writes(), before.1);

    site.scratch.write("policy.wasm", STANDARD);
    wait_until("the daemon to be ready", || daemon.get("/readyz").contains("200 OK"));
    site.settle(&daemon);
    assert_eq!((site.lab.show(&["topology"]), site.writes()), before);
}
