//! A cluster that is in use: nothing that is not Berth's may change.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::site::{FULL, Site, TOPOLOGY, passes, running_on, start_job, token};
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{run, wait_until};

over_both_transports!(
    a_rack_drops_and_returns_and_a_new_parent_waits_until_partitions_are_kept,
    a_live_node_keeps_its_block_until_it_is_drained_or_the_operator_allows_it,
    whatever_a_reconfigure_would_undo_holds_it,
);

const THIRD_PARENT: &str = "n9,d3,r1,1,\n";

fn nine_nodes(transport: Transport) -> Site {
    let site = Site::on(SlurmLab::up("n[1-9]"), transport, FULL);
    std::fs::remove_file(site.lab.path(TOPOLOGY)).unwrap();
    site
}

fn a_rack_drops_and_returns_and_a_new_parent_waits_until_partitions_are_kept(transport: Transport) {
    let site = nine_nodes(transport);
    let daemon = site.daemon(&["--grace-period", "0s"]);
    site.by_hand("create PartitionName=urgent Nodes=n[1-2]");
    site.by_hand("create PartitionName=closed Nodes=n[3-4] State=DOWN");
    site.by_hand("update NodeName=n3 AvailableFeatures=burn-in,spare ActiveFeatures=burn-in Weight=7");
    let (job, _) = start_job(&site.lab, &["--partition=urgent", "--nodelist=n1"]);
    let (before, is_done) = (site.others_settings(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let changes = scope.spawn(|| {
            site.by_hand("update NodeName=n[7-8] State=DRAIN Reason=service");
            site.list(&FULL.replace("n[7-8],d2,r2,2,\n", ""));
            daemon.wait_for_log("`n[7-8]` left `domain_d2_b02`");
            assert_eq!((site.effective("default").len(), site.effective("default")), (6, site.recorded()));
            site.list(FULL);
            daemon.wait_for_log("`n[7-8]` joined `domain_d2_b02`");
            site.by_hand("update NodeName=n[7-8] State=RESUME");
            is_done.store(true, Ordering::Relaxed);
        });
        while !is_done.load(Ordering::Relaxed) && !changes.is_finished() {
            site.lab.exec(&["sbatch", "--test-only", "--constraint=k8s/a", "--nodelist=n2", "--wrap=true"]).exits(0);
        }
    });
    assert_eq!(start_job(&site.lab, &["--nodes=4"]).1, "n[5-8]");
    assert_eq!((site.lab.reconfigures(), site.others_settings()), (1, before.clone()));

    site.list(&format!("{FULL}{THIRD_PARENT}"));
    daemon.wait_for_log("ReconfigFlags=KeepPartInfo");
    run(&mut site.command(&["--status"]), "").exits(1).prints("not loaded").prints("`urgent` is not in `slurm.conf`");
    // A tray still leaves while the parent waits.
    site.by_hand("update NodeName=n4 State=DRAIN Reason=service");
    site.list(&format!("{}{THIRD_PARENT}", FULL.replace("n[3-4]", "n3")));
    site.wait_for_block("domain_d1_b02", "n3");
    assert!(daemon.metric("berth_slurm_problems") > 0.0 && site.lab.reconfigures() == 1);

    site.add_to_slurm_conf("ReconfigFlags=KeepPartInfo");
    site.wait_for_block("domain_d3_b01", "n9");
    site.settle(&daemon);
    assert_eq!((site.others_settings(), running_on(&site.lab, &job).as_deref()), (before, Some("n1")));
    run(&mut site.command(&["--status"]), "").exits(0).prints("nothing is held");
}

fn a_live_node_keeps_its_block_until_it_is_drained_or_the_operator_allows_it(transport: Transport) {
    let site = Site::new(transport, FULL);
    site.once(&[]).exits(0);
    let before = (site.writes(), site.effective("default"));
    for typo in [("d1,r2,2", "d1,r1,1"), ("n[3-4]", "n[03-04]"), ("n[3-4],d1", "n[3-4],d 1"), ("n[3-4],d1,r2,2,\n", "")]
    {
        site.list(&FULL.replace(typo.0, typo.1));
        site.once(&[]).exits(1).reports("Slurm can still start jobs on `n[3-4]`");
        assert_eq!((site.writes(), site.effective("default")), before, "{typo:?}");
    }
    site.list(&FULL.replace("n[3-4]", "n3"));
    let daemon = crate::support::process::Daemon::start(&mut site.command(&[]));
    daemon.wait_for_log("--allow");
    run(&mut site.command(&["--allow", "t00000000"]), "").exits(1).reports("holds no change");
    run(&mut site.command(&["--allow", token(&daemon.log())]), "").exits(0).prints("nothing is held");
    assert!(!site.effective("default").contains_key("n4"));

    // Into a known rack with room a node moves at once.
    site.list(&FULL.replace("n[3-4]", "n[2-3]").replace("n[1-2]", "n1"));
    site.wait_for_block("domain_d1_b02", "n[2-3]");
    site.list(&FULL.replace("n[3-4]", "n3").replace("n[1-2]", "n1"));
    wait_until("the hold", || daemon.metric("berth_slurm_problems") > 0.0);
    site.by_hand("update NodeName=n2 State=DRAIN Reason=service");
    site.wait_for_block("domain_d1_b02", "n3");
    passes(&daemon, 2);
    assert_eq!((daemon.metric("berth_slurm_problems"), site.lab.reconfigures()), (0.0, 1));
}

#[test]
fn racks_that_share_an_adopted_line_get_their_own_blocks_and_a_wait_is_shown() {
    let site = Site::new(Transport::Scontrol, FULL);
    site.lab.write(TOPOLOGY, "BlockName=all Nodes=n[1-8]\n");
    site.by_hand("reconfigure");
    let grace = ["--grace-period", "1h"];
    site.once(&[&grace[..], &["--adopt"]].concat()).exits(0);
    let blocks = site.effective("default");
    assert_eq!(["n1", "n3", "n7"].map(|node| &blocks[node]), ["domain_d1_b01", "domain_d1_b02", "domain_d2_b02"]);
    site.list(&FULL.replace("n[3-4],d1,r2,2,", "n3,d1,r2,2,\nn4,d1,r9,,"));
    site.once(&grace).exits(0);
    run(site.command(&grace).arg("--status"), "").prints("waiting: Node n4: the nodes of the new rack `d1/r9` stay");
    assert_eq!(site.effective("default"), blocks);
}

fn whatever_a_reconfigure_would_undo_holds_it(transport: Transport) {
    let site = nine_nodes(transport);
    site.add_to_slurm_conf(
        "GresTypes=lic\nNodeName=g1 NodeAddr=127.0.0.1 Port=1 State=DOWN Gres=lic:2K\nNodeSet=pair Nodes=n[1-2]\nPartitionName=DEFAULT MaxTime=1-02:03:04\n\
         PartitionName=p Nodes=pair,n5 AllowGroups=root DefMemPerCPU=1 DefaultTime=30:20 Hidden=YES MaxNodes=2k \
         OverSubscribe=FORCE:2 PreemptMode=off Priority=7 State=DRAIN CpuBind=socket TRESBillingWeights=\"CPU=1.0\"\n\
         PartitionName=q Nodes=\"\" DefCpuPerGPU=2 OverSubscribe=EXCLUSIVE MaxTime=INFINITE",
    );
    site.once(&[]).exits(1).reports("an edit that is not live yet");
    site.lab.write(TOPOLOGY, "BlockName=none\nBlockSizes=2\n");
    site.by_hand("reconfigure");
    site.once(&["--adopt"]).exits(0);
    site.list(&format!("{FULL}{THIRD_PARENT}"));
    for (change, back) in [
        ("main MaxTime=5", "main MaxTime=INFINITE"),
        ("p Hidden=NO", "p Hidden=YES"),
        ("p State=UP", "p State=DRAIN"),
        ("p DefMemPerCPU=2", "p DefMemPerCPU=1"),
        ("main Nodes=n[1-8]", "main Nodes=ALL"),
    ] {
        site.by_hand(&format!("update PartitionName={change}"));
        site.once(&["--dry-run"])
            .exits(1)
            .reports(&format!("would lose `{}", change.split([' ', '=']).nth(1).unwrap()));
        site.by_hand(&format!("update PartitionName={back}"));
    }
    site.by_hand("update NodeName=g1 Gres=lic:3");
    site.once(&[]).exits(1).reports("would lose `Gres=lic:3`");
    site.by_hand("update NodeName=g1 Gres=lic:2048");
    if matches!(transport, Transport::Scontrol) {
        site.by_hand("update PartitionName=q JobDefaults=DefCpuPerGPU=3");
        site.once(&[]).exits(1).reports("would lose `JobDefaults=DefCpuPerGPU=3`");
        site.by_hand("update PartitionName=q JobDefaults=DefCpuPerGPU=2");
    }
    site.by_hand("update NodeName=n3 AvailableFeatures=burn-in ActiveFeatures=burn-in Weight=7");
    let before = site.others_settings();
    site.once(&["--dry-run"])
        .exits(0)
        .prints("scontrol reconfigure\n")
        .prints("scontrol update NodeName=n3 Weight=7\n");
    site.once(&[]).exits(0).prints("put back");
    assert_eq!(site.others_settings(), before);

    site.by_hand("delete PartitionName=q");
    site.list(&format!("{FULL}{THIRD_PARENT}x1,d4,r1,1,\n"));
    let held = site.once(&[]).exits(1).reports("`q` was deleted");
    site.once(&["--allow", token(&held.stderr)]).exits(0);
}

#[test]
fn what_was_set_by_hand_is_put_back_after_a_crash_in_the_reconfigure() {
    let site = nine_nodes(Transport::Scontrol);
    site.by_hand("update NodeName=n[3-4] AvailableFeatures=burn-in ActiveFeatures=burn-in Weight=7");
    site.wrap_scontrol(r#"[[ $1 == reconfigure ]] || exec "$real" "$@"; "$real" "$@"; kill -KILL $PPID"#);
    assert_eq!(site.once(&[]).code, None);
    assert_eq!(site.lab.features("n3")[0], "");
    site.by_hand("update NodeName=n4 Weight=9");
    site.once(&[]).exits(0);
    let [third, fourth] = ["n3", "n4"].map(|node| site.lab.show(&["node", node]));
    assert!(third.contains("ActiveFeatures=burn-in") && third.contains("Weight=7") && fourth.contains("Weight=9"));
}
