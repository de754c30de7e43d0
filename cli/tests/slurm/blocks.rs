//! The topology: where jobs land, what is written, and when Slurm is reconfigured.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::site::{FULL, Site, TOPOLOGY, passes, running_on, start_job, wait_for_features};
use crate::support::process::Daemon;
use crate::support::slurm::Transport;
use crate::support::wait_until;

over_both_transports!(
    a_job_stays_in_one_parent_and_outlives_a_returning_rack,
    blocks_keep_their_place_across_a_restart,
    a_settled_cluster_sees_no_writes_and_a_burst_sees_one,
    a_late_dynamic_node_joins_its_block,
    a_yaml_file_keeps_its_other_topologies,
);

fn a_job_stays_in_one_parent_and_outlives_a_returning_rack(transport: Transport) {
    let site = Site::new(transport, &FULL.replace("n[3-4],d1,r2,2,\n", ""));
    let mut daemon = site.daemon(&[]);
    let (job, nodes) = start_job(&site.lab, &["--nodes=4"]);
    assert_eq!(nodes, "n[5-8]");
    assert!(daemon.get("/readyz").contains("200 OK"));

    let path = site.lab.path(TOPOLOGY);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o664)).unwrap();
    chown(&path, Some(64030), Some(64031)).unwrap();
    let mut expected = site.lines();
    *expected.iter_mut().find(|line| *line == "BlockName=domain_d1_b02").unwrap() += " Nodes=n[3-4]";
    site.list(FULL);
    site.wait_for_block("domain_d1_b02", "n[3-4]");
    assert_eq!(site.lines(), expected);
    let file = fs::metadata(&path).unwrap();
    assert_eq!((file.mode() & 0o777, file.uid(), file.gid()), (0o664, 64030, 64031));

    assert_eq!(start_job(&site.lab, &["--nodes=4"]).1, "n[1-4]");
    assert_eq!(running_on(&site.lab, &job).unwrap(), "n[5-8]");
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");
    assert!(daemon.stop().success());
}

fn blocks_keep_their_place_across_a_restart(transport: Transport) {
    let rows = "n[1-2],d1,a,1,\nn[3-4],d1,b,2,\nn[5-6],d1,c,4,\nn[7-8],d2,a,1,\n";
    let (site, four) = (Site::new(transport, rows), ["--blocks-per-domain", "4"]);
    let said = if transport == Transport::Rest { "slurmrestd cannot show" } else { "Slurm has loaded it" };
    site.once(&four).exits(0).prints(said);
    let mut expected = site.lines();
    let bare: Vec<_> = expected
        .iter()
        .filter_map(|line| line.strip_prefix("BlockName=domain_").filter(|rest| !rest.contains(' ')))
        .collect();
    assert_eq!(bare, ["d1_b03", "d2_b02", "d2_b03", "d2_b04"]);
    assert!(expected.contains(&"BlockSizes=2,8".into()));

    site.list(&format!("x[1-2],d0,a,1,\nx[3-4],d1,z,3,\n{rows}"));
    site.once(&four).exits(0);
    *expected.iter_mut().find(|line| *line == "BlockName=domain_d1_b03").unwrap() += " Nodes=x[3-4]";
    let end = expected.iter().position(|line| line == "BlockName=domain_d2_b04").unwrap() + 1;
    let d0 = ["b01 Nodes=x[1-2]", "b02", "b03", "b04"].map(|rest| format!("BlockName=domain_d0_{rest}"));
    expected.splice(end..end, d0);
    assert_eq!(site.lines(), expected);
    site.wait_for_block("domain_d0_b01", "x[1-2]");
}

fn a_settled_cluster_sees_no_writes_and_a_burst_sees_one(transport: Transport) {
    let site = Site::new(transport, FULL);
    let daemon = site.daemon(&["--resync-interval", "1s"]);
    let settled = site.writes();
    let (mut rows, mut random) = (Vec::from_iter(FULL.split_inclusive('\n')), fastrand::Rng::with_seed(5));
    for _ in 0..10 {
        random.shuffle(&mut rows);
        site.list(&rows.concat());
        passes(&daemon, 1);
    }
    drop(daemon);
    site.once(&[]).exits(0);
    // Neither delay can run out within the burst, however slow the machine.
    let daemon = Daemon::start(&mut site.command(&["--batch-delay", "5s", "--poll-interval", "1h"]));
    wait_until("the first pass", || daemon.metric("berth_passes_total") > 0.0);
    assert_eq!(site.writes(), settled);

    for last in 1..=18 {
        site.list(&format!("{FULL}x[1-{last}],d3,r1,1,\n"));
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    wait_until("the burst to be applied", || daemon.metric("berth_slurm_writes_total{kind=\"reconfigure\"}") > 0.0);
    site.wait_for_block("domain_d3_b01", "x[1-18]");
    assert_eq!(site.lab.reconfigures(), settled.1 + 1);
    assert_eq!(daemon.metric("berth_slurm_writes_total{kind=\"topology\"}"), 1.0);
}

fn a_late_dynamic_node_joins_its_block(transport: Transport) {
    let site = Site::new(transport, &format!("{FULL}late1,d3,r1,1,new\nlate2,d3,r2,2,\n"));
    let is_member = |node: &str| site.lab.show(&["topology", &format!("node={node}")]).contains("AggregatedBlock");
    let register = |node: &str| {
        site.lab.script("slurmd", &[node, "Features=GPU"]).exits(0);
        site.lab.show(&["node", node]);
    };
    site.once(&[]).exits(0);
    register("late1");
    assert!(!is_member("late1"));
    site.once(&[]).exits(0);
    assert!(is_member("late1"));
    assert_eq!(site.lab.features("late1"), ["GPU,k8s/new", "GPU,k8s/new"]);

    let daemon = site.daemon(&[]);
    register("late2");
    wait_until("late2 to join", || is_member("late2"));
    passes(&daemon, 4);
    assert_eq!(site.lab.reconfigures(), 3);
}

fn a_yaml_file_keeps_its_other_topologies(transport: Transport) {
    let site = Site::new(transport, FULL);
    let (conf, yaml) =
        (site.lab.write("conf/topology.conf", "BlockName=all Nodes=n[1-8]\n"), site.lab.path("conf/topology.yaml"));
    site.once(&["--topology-file", &yaml, "--ledger", &site.scratch.path("unused.json")])
        .exits(1)
        .reports("would hide");
    assert!(!std::fs::exists(&yaml).unwrap());
    std::fs::remove_file(conf).unwrap();

    let yaml = site.lab.write("conf/topology.yaml", "- topology: spare\n  cluster_default: false\n  flat: true\n");
    site.once(&[]).exits(1).reports("topology.yaml");
    assert_eq!((site.lines(), site.lab.reconfigures()), (vec![], 0));

    site.once(&["--topology-file", &yaml]).exits(0);
    assert!(site.lab.read("conf/topology.yaml").contains("topology: spare"));
    assert!(site.lab.show(&["topology", "berth"]).contains("BlockName=domain_d2_b02 BlockIndex=3 Nodes=n[7-8]"));
    site.once(&["--topology-file", &yaml]).exits(0);
    assert_eq!(site.lab.reconfigures(), 1);

    // Having one topology of the file is no leave to take another.
    site.once(&["--topology-file", &yaml, "--topology-name", "spare"]).exits(2).reports("is a flat topology");
    let other_ledger = ["--topology-name", "second", "--ledger", &site.scratch.path("second.json"), "--dry-run"];
    site.once(&[&["--topology-file", &yaml][..], &other_ledger].concat()).exits(0).prints("+- topology: second");
}
