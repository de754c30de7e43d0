//! Converging after crashes, restarts, failed reconfigures and a full disk.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use crate::site::{FULL, Site, TOPOLOGY, wait_for_features};
use crate::support::process::Daemon;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::wait_until;

over_both_transports!(
    no_position_is_lost_to_a_kill_at_any_moment,
    a_failed_reconfigure_is_undone_and_retried,
    a_restart_of_slurmctld_and_a_reset_file_are_repaired,
    a_full_disk_delays_a_change_and_damages_nothing,
);

const THIRD_PARENT: &str = "x[1-2],d3,r1,1,\n";

fn no_position_is_lost_to_a_kill_at_any_moment(transport: Transport) {
    let site = Site::new(transport, FULL);
    let (mut rows, mut random) = (FULL.to_owned(), fastrand::Rng::with_seed(9));
    let mut seen = BTreeMap::new();
    let mut check_lines = || {
        for (index, line) in site.lines().into_iter().filter(|line| line.starts_with("BlockName=")).enumerate() {
            assert_eq!(seen.entry(index).or_insert(line.clone()), &line, "line {index} changed");
        }
    };
    // Each new parent sorts before the others, so only the ledger keeps it last.
    for round in (0..10).rev() {
        rows += &format!("x{round}n[1-2],c{round},r1,,\n");
        site.list(&rows);
        let ledger = || fs::read(site.lab.path("conf/berth-ledger.json")).ok();
        let (before, daemon) = (ledger(), Daemon::start(&mut site.command(&[])));
        wait_until("the first write", || ledger() != before);
        std::thread::sleep(Duration::from_millis(random.u64(0..20).pow(2)));
        drop(daemon);
        check_lines();
    }
    let _daemon = site.daemon(&[]);
    check_lines();
    assert_eq!(seen[&22], "BlockName=domain_c0_b01 Nodes=x0n[1-2]");
    site.wait_for_block("domain_c0_b01", "x0n[1-2]");
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");
}

fn a_failed_reconfigure_is_undone_and_retried(transport: Transport) {
    let site = Site::new(transport, FULL);
    site.once(&[]).exits(0);
    let (good, conf) = (site.lab.read(TOPOLOGY), site.lab.read("conf/cgroup.conf"));
    site.lab.write("conf/cgroup.conf", "Broken\n");
    site.list(&format!("{FULL}{THIRD_PARENT}"));
    site.once(&[]).exits(1).reports("restored").prints("not loaded");
    assert_eq!(site.lab.read(TOPOLOGY), good);

    let repaired = format!("{good}# repaired by hand\n");
    site.lab.write(TOPOLOGY, &repaired);
    site.once(&[]).exits(1);
    assert_eq!(site.lab.read(TOPOLOGY), repaired);

    let daemon = Daemon::start(&mut site.command(&[]));
    daemon.wait_for_log("restored");
    site.lab.write("conf/cgroup.conf", &conf);
    site.wait_for_block("domain_d3_b01", "x[1-2]");
    site.settle(&daemon);
}

fn a_restart_of_slurmctld_and_a_reset_file_are_repaired(transport: Transport) {
    let site = Site::new(transport, FULL);
    let daemon = site.daemon(&["--resync-interval", "1h"]);
    let older = site.lab.read(TOPOLOGY);
    site.lab.script("ctld", &[]).exits(0);
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");
    site.lab.scontrol(&["reconfigure"]);
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");
    assert_eq!(site.lab.reconfigures(), 2);

    site.list(&format!("{FULL}{THIRD_PARENT}"));
    site.wait_for_block("domain_d3_b01", "x[1-2]");
    site.settle(&daemon);
    let newer = site.lab.read(TOPOLOGY);
    site.lab.write(TOPOLOGY, &older);
    wait_until("the file to be put back", || site.lab.read(TOPOLOGY) == newer);
}

fn a_full_disk_delays_a_change_and_damages_nothing(transport: Transport) {
    let site = Site::on(SlurmLab::up_with(&["--nodes", "n[1-8]", "--conf-size", "256k"]), transport, FULL);
    fs::remove_file(site.lab.path(TOPOLOGY)).unwrap();
    site.once(&[]).exits(0);
    let (beside, elsewhere) = (site.lab.path("conf/berth-ledger.json"), site.scratch.path("ledger.json"));
    let mut rows = FULL.to_owned();
    // The ledger is on the full disk at first. Then it is not, and runs ahead of the file.
    for (parent, ledger) in [("c2", &beside), ("c1", &elsewhere)] {
        let (daemon, filler) = (site.daemon(&["--ledger", ledger]), site.lab.path("conf/filler"));
        let before = site.writes();
        fs::write(&filler, vec![0; 1 << 20]).unwrap_err();
        rows += &format!("{parent}n[1-2],{parent},r1,,\n");
        site.list(&rows);
        daemon.wait_for_log("No space left");
        assert_eq!(site.writes(), before);

        fs::remove_file(filler).unwrap();
        site.wait_for_block(&format!("domain_{parent}_b01"), &format!("{parent}n[1-2]"));
        site.settle(&daemon);
        fs::copy(&beside, &elsewhere).unwrap();
    }
    let order = site
        .lines()
        .into_iter()
        .filter_map(|line| Some(line.strip_prefix("BlockName=domain_")?.split_once("_b01")?.0.to_owned()));
    assert_eq!(Vec::from_iter(order), ["d1", "d2", "c2", "c1"]);
}
