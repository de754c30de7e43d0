//! Other people's files, topologies and overrides, and ways in which a Slurm may be set up.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::site::{FULL, Site, TOPOLOGY, start_job, token};
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{Ran, root, run};

over_both_transports!(
    a_file_that_comes_back_or_is_edited_is_held_and_kept,
    an_override_is_a_problem_and_is_repaired_once_cleared,
    a_node_keeps_its_place_in_the_sites_other_topologies,
    what_would_stop_slurm_is_known_beforehand,
);

const YAML: &str = "conf/topology.yaml";

fn case(name: &str) -> String {
    root().join("cli/tests/cases/slurm").join(name).to_str().unwrap().into()
}

/// A Slurm without slurmds that has loaded a site's own file, and one pass of the daemon over it.
fn with_file(nodes: &str, file: &str) -> (SlurmLab, impl Fn(&SlurmLab, &str, &[&str]) -> Ran + use<>) {
    let once = |lab: &SlurmLab, inventory: &str, flags: &[&str]| {
        let mut berth = lab.berth(Transport::Scontrol);
        run(berth.args(["--once", "--inventory", &case(inventory), "--topology-file", &lab.path(YAML)]).args(flags), "")
    };
    (SlurmLab::up_with(&["--nodes", nodes, "--no-slurmd", "--topology", &case(file)]), once)
}

fn a_file_that_comes_back_or_is_edited_is_held_and_kept(transport: Transport) {
    let site = Site::on(SlurmLab::up("n[1-8]"), transport, FULL);
    let theirs = site.lab.read(TOPOLOGY);
    site.once(&["--adopt"]).exits(0);
    let ours = site.lab.read(TOPOLOGY);
    for text in [theirs.clone(), theirs.replace("all", "every"), ours.replace("n[7-8]", "n7")] {
        site.lab.write(TOPOLOGY, &text);
        site.once(&[]).exits(1).reports("--adopt");
        assert_eq!(site.lab.read(TOPOLOGY), text);
    }
    let held = site.once(&[]).exits(1).reports("has been edited since");
    site.once(&["--allow", token(&held.stderr)]).exits(0);
    let copies = ["", ".before-berth", ".before-berth.2"].map(|suffix| site.lab.read(&format!("{TOPOLOGY}{suffix}")));
    assert_eq!((copies, site.lab.reconfigures()), ([ours.clone(), theirs, ours.replace("n[7-8]", "n7")], 1));
}

fn an_override_is_a_problem_and_is_repaired_once_cleared(transport: Transport) {
    let site = Site::new(transport, FULL);
    site.once(&[]).exits(0);
    site.by_hand("update NodeName=n1 Topology=default:domain_d2_b01");
    site.once(&[]).exits(1).prints("not loaded").reports("`scontrol update NodeName=n1 Topology=`");
    site.list(&format!("{FULL}x1,d3,r1,1,\n"));
    site.once(&[]).exits(1).prints("asked Slurm to reconfigure");
    assert_eq!(site.effective("default")["n1"], "domain_d2_b01");
    site.by_hand("update NodeName=n1 Topology=");
    site.once(&[]).exits(0);
    assert_eq!(
        (start_job(&site.lab, &["--nodes=4", "--nodelist=n1"]).1.as_str(), site.lab.reconfigures()),
        ("n[1-4]", 2)
    );
}

fn a_node_keeps_its_place_in_the_sites_other_topologies(transport: Transport) {
    let scratch = crate::support::Scratch::new();
    let tree = "- topology: site\n  tree: {switches: [{switch: top, children: 's[1-2]'}, {switch: s1, nodes: 'n[1-4]'}, {switch: s2, nodes: 'n[5-8]'}]}\n";
    let lab = SlurmLab::up_with(&["--nodes", "n[1-8]", "--topology", &scratch.write("topology.yaml", tree)]);
    let site = Site::on(lab, transport, FULL);
    let (theirs, flags) = (site.effective("site"), ["--topology-file", &site.lab.path(YAML)]);
    site.once(&flags).exits(0);
    site.by_hand("update NodeName=n[3-4] State=DRAIN Reason=service");
    for rows in [&FULL.replace("n[3-4]", "n3"), FULL] {
        site.list(rows);
        site.once(&flags).exits(0);
        assert_eq!(
            (site.effective("berth"), &site.effective("site"), site.lab.reconfigures()),
            (site.recorded(), &theirs, 1)
        );
    }
    site.by_hand("update NodeName=n5 Topology=site:s2");
    site.once(&flags).exits(1).reports("`n5` has `site:s2`");
    site.by_hand("update NodeName=n5 Topology=");
    site.once(&flags).exits(0);
    assert_eq!((site.effective("berth"), &site.effective("site")), (site.recorded(), &theirs));

    site.lab.write(YAML, &site.lab.read(YAML).replace("'n[1-4]'", "'n[1-3]'").replace("'n[5-8]'", "'n[4-8]'"));
    site.list(&format!("{FULL}x1,d3,r1,1,\n"));
    site.once(&flags).exits(1).reports("the topology `site` has an edit");
}

fn what_would_stop_slurm_is_known_beforehand(transport: Transport) {
    let site = Site::on(SlurmLab::up_with(&["--nodes", "n[1-8]", "--no-slurmd"]), transport, FULL);
    let (conf, theirs) = (site.lab.read("conf/slurm.conf"), site.lab.read(TOPOLOGY));
    for plugin in ["TopologyPlugin=topology/tree\n", ""] {
        site.lab.write("conf/slurm.conf", &conf.replace("TopologyPlugin=topology/block\n", plugin));
        site.once(&["--adopt"]).exits(1).reports("`TopologyPlugin` is");
    }
    site.lab.write(
        "conf/slurm.conf",
        &conf.replace("SlurmctldHost=localhost\n", "SlurmctldHost=localhost\nSlurmctldHost=spare(127.0.0.2)\n"),
    );
    site.add_to_slurm_conf("DataParserParameters=v0.0.42\nNodeName=later CPUs=1 State=FUTURE Topology=default:all\nPartitionName=p Nodes=n1 Topology=default");
    site.lab.script("ctld", &[]).exits(0);
    site.once(&[]).exits(1).reports("--file-reaches-backups");
    assert_eq!((site.lab.read(TOPOLOGY), site.lab.reconfigures()), (theirs, 0));
    site.once(&["--file-reaches-backups"]).reports("the `Topology=` of `later` names the block `all`, so it is kept");
    assert_eq!(site.effective("default")["n8"], "domain_d2_b02");
    site.once(&["--file-reaches-backups", "--topology-file", &site.lab.path(YAML)])
        .exits(1)
        .reports("the partition `p`");
}

#[test]
fn the_sites_topology_stays_the_default_and_stays_as_written() {
    for (file, name) in [
        ("implicit-default.yaml", "berth"),
        ("default-y.yaml", "default"),
        ("indented.yaml", "berth"),
        ("mapping.yaml", "berth"),
    ] {
        let (lab, once) = with_file("n[01-32]", file);
        let theirs = lab.read(YAML);
        let flags = ["--nodes-per-block=4", "--blocks-per-domain=2", "--topology-name", name];
        once(&lab, "racks.csv", &flags).exits(0).prints("Slurm has loaded it").reports("and not Berth's");
        assert!(lab.show(&["topology"]).starts_with("SwitchName="), "{file}");
        let text = lab.read(YAML);
        assert!(theirs.lines().all(|line| text.contains(line)), "{text}");
    }
}

#[test]
fn a_tree_is_never_replaced_and_a_partition_may_use_the_blocks() {
    let (lab, once) = with_file("gb[01-12],cpu[1-2]", "tree-is-default/topology.yaml");
    let racks = "tree-is-default/racks.csv";
    once(&lab, racks, &["--topology-name=tree", "--adopt"]).exits(2).reports("is a tree topology");
    let warned = once(&lab, racks, &["--topology-name=block", "--adopt"]).exits(0).reports("`Topology=block`");
    assert!(!warned.stderr.contains("--topology-name"));
    lab.scontrol(&["update", "PartitionName=main", "Topology=block"]);
    assert!(!once(&lab, racks, &["--topology-name=block"]).exits(0).stderr.contains("default topology"));
}

#[test]
fn an_adoption_takes_no_block_from_a_live_node() {
    let (lab, once) = with_file("gb[01-06]", "catch-all-block/topology.yaml");
    once(&lab, "catch-all-block/nodes.yaml", &["--topology-name=block", "--adopt"])
        .exits(1)
        .reports("`gb[05-06]` would go from `none`");
    assert_eq!(lab.reconfigures(), 0);

    let (lab, once) = with_file("gb[01-06],cpu[1-2]", "slash-in-name/cloud_topology.yaml");
    lab.scontrol(&["update", "NodeName=cpu[1-2]", "State=DRAIN", "Reason=service"]);
    once(&lab, "slash-in-name/racks.csv", &["--topology-name=topology/block", "--adopt"])
        .exits(0)
        .prints("Slurm has loaded it");
}

#[test]
fn a_topology_that_slurm_shows_wrongly_is_taken_back_from_slurm_too() {
    let site = Site::new(Transport::Scontrol, FULL);
    site.once(&[]).exits(0);
    site.wrap_scontrol(r#"set -o pipefail; "$real" "$@" | sed /domain_d3/d"#);
    site.list(&format!("{FULL}x1,d3,r1,1,\n"));
    site.once(&[]).exits(1).reports("restored");
    let shown = run(Command::new(site.lab.path("bin/scontrol-real")).args(["show", "topology"]), "").exits(0).stdout;
    assert!(shown.contains("domain_d2_b02") && !shown.contains("domain_d3"), "{shown}");
}

#[test]
fn the_service_user_carries_on_after_a_run_as_root() {
    const SLURM: u32 = 64030;
    let site = Site::new(Transport::Rest, FULL);
    let (program, home) = (site.scratch.path("berth"), site.scratch.path("home"));
    std::fs::hard_link(env!("CARGO_BIN_EXE_berth"), &program)
        .or_else(|_| std::fs::copy(env!("CARGO_BIN_EXE_berth"), &program).map(drop))
        .unwrap();
    std::fs::create_dir(&home).unwrap();
    for folder in [site.scratch.path(""), site.lab.path(".."), site.lab.path("conf")] {
        std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    [&home, &site.lab.path("conf")].into_iter().for_each(|folder| chown(folder, Some(SLURM), Some(SLURM)).unwrap());
    let flags = ["--once", "--state-dir", &format!("{home}/state"), "--journal", &format!("{home}/journal")];
    run(&mut site.command(&flags), "").exits(0);
    // As an editor run with sudo leaves it.
    chown(site.lab.path(TOPOLOGY), Some(0), Some(0)).unwrap();
    site.list(&format!("{FULL}x1,d3,r1,1,\n"));
    let mut as_slurm = Command::new(program);
    as_slurm
        .args(site.command(&flags).get_args())
        .uid(SLURM)
        .gid(SLURM)
        .env("XDG_CACHE_HOME", &home)
        .current_dir(&home);
    let complaints = run(&mut as_slurm, "").exits(0).stderr;
    assert!(!complaints.contains("WARN") && !complaints.contains("ERROR"), "{complaints}");
    site.wait_for_block("domain_d3_b01", "x1");
}
