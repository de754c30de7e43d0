//! Features from an inventory file.

use crate::site::{FULL, Site, passes, token, wait_for_features};
use crate::support::process::Daemon;
use crate::support::rollout::STANDARD;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{berth, policies, run, wait_until};

over_both_transports!(
    a_swap_changes_the_features_and_a_rollback_undoes_it,
    only_the_prefix_changes_and_equal_updates_go_together,
    a_rival_writer_is_reported_and_not_fought
);

fn site(transport: Transport, csv: &str) -> Site {
    let site = Site::on(SlurmLab::up_with(&["--nodes", "n[1-8]", "--no-slurmd"]), transport, "");
    site.scratch.write("racks.csv", csv);
    site
}

fn only_the_prefix_changes_and_equal_updates_go_together(transport: Transport) {
    let site = site(transport, "node,features\nn1,\"sw-9,sw-9,fast\"\nn[2-8],\"b,not valid\"\nghost,b\n");
    let once = |flags: &[&str]| run(site.features_command().arg("--once").args(flags), "");
    let by_hand = ["AvailableFeatures=GPU,a b,k8s/old,mig=on,mig=off", "ActiveFeatures=GPU,k8s/old,mig=on"];
    site.lab.scontrol(&[&["update", "NodeName=n1"], &by_hand[..]].concat());

    once(&["--dry-run"]).exits(0).prints("scontrol update NodeName=n2 AvailableFeatures=k8s/b ActiveFeatures=k8s/b");
    assert_eq!(site.lab.node_updates(), 1);
    once(&[]).exits(0).reports("`not valid`").reports("ghost");
    assert_eq!(site.lab.features("n1"), ["GPU,a b,k8s/fast,k8s/sw-9,mig=off,mig=on", "GPU,k8s/fast,k8s/sw-9,mig=on"]);
    assert_eq!(site.lab.features("n8"), ["k8s/b", "k8s/b"]);
    once(&[]).exits(0);
    assert_eq!(site.lab.node_updates(), 3);

    site.scratch.write("racks.csv", "node,notes\nn[1-8],no features column\n");
    once(&[]).exits(0);
    assert_eq!(site.lab.node_updates(), 3);

    site.scratch.write("racks.csv", "node,features\nn[1-8],\n");
    let held = once(&[]).exits(1).reports("8 of 9 nodes would lose all their features");
    assert_eq!(site.lab.node_updates(), 3);
    once(&["--allow", token(&held.stderr)]).exits(0);
    assert_eq!(site.lab.features("n1"), ["GPU,a b,mig=off,mig=on", "GPU,mig=on"]);
    assert_eq!(site.lab.features("n8"), ["", ""]);
    assert_eq!(site.lab.reconfigures(), 0);
}

fn a_rival_writer_is_reported_and_not_fought(transport: Transport) {
    let site = site(transport, "node,features\nn1,a\n");
    let daemon = Daemon::start(site.features_command().args(["--resync-interval", "1s"]));
    wait_until("the daemon to back off", || {
        if site.lab.features("n1")[0] == "k8s/a" {
            site.lab.scontrol(&["update", "NodeName=n1", "AvailableFeatures=k8s/theirs", "ActiveFeatures=k8s/theirs"]);
        }
        daemon.log().contains("another writer keeps undoing")
    });
    let updates = site.lab.node_updates();
    passes(&daemon, 2);
    assert_eq!(site.lab.node_updates(), updates);

    site.scratch.write("racks.csv", "node,features\nn1,a\nn2,b\n");
    wait_for_features(&site.lab, "n2", "k8s/b", "k8s/b");
    drop(daemon);
    run(site.features_command().args(["--once", "--feature-prefix", "site/"]), "").exits(0);
    assert_eq!(site.lab.features("n2")[0], "k8s/b,site/b");
}

fn a_swap_changes_the_features_and_a_rollback_undoes_it(transport: Transport) {
    let variant = std::fs::read(policies::built("policies/site")).unwrap();
    let site = Site::new(transport, FULL);
    let state = site.scratch.path("state");
    let mut daemon = site.daemon(&["--policy", &site.scratch.write("policy.wasm", STANDARD), "--state-dir", &state]);
    assert_eq!(site.lab.features("n1")[0], "k8s/a");

    site.scratch.write("policy.wasm", variant);
    let seated = "k8s/a,k8s/block=domain_d1_b01,k8s/domain=d1";
    wait_for_features(&site.lab, "n1", seated, seated);
    berth(&["policy", "rollback", "--state-dir", &state]).exits(0);
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");
    assert!(daemon.is_running());
    assert_eq!(site.lab.reconfigures(), 1);
}

/// A node that vanishes between the read and the write stops a batch part of the way, and the nodes before it then show
/// a feature that jobs cannot ask for. The wrapper stands in for that timing by adding an unknown name.
#[test]
fn one_bad_node_neither_holds_up_nor_spoils_the_others() {
    let site = site(Transport::Scontrol, "node,features\nn[1-8],a\n");
    site.wrap_scontrol(r#"[[ $1 != update ]] || set -- "${@/n6/vanished}"; exec "$real" "$@""#);
    run(site.features_command().arg("--once"), "").exits(1).reports("Slurm refused the features").reports("n6");
    assert_eq!(site.lab.features("n6"), ["", ""]);
    let asking = ["sbatch", "--hold", "--constraint=k8s/a", "--nodes=7", "--wrap=true"];
    site.lab.exec(&asking).exits(0);
}
