//! What the daemon refuses to do.

use crate::site::{FULL, HEADER, Site, TOPOLOGY, passes, token, wait_for_features};
use crate::support::policies::faulty;
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{Scratch, command, run};

over_both_transports!(
    a_fatal_topology_never_reaches_the_disk,
    a_damaged_inventory_changes_nothing,
    a_foreign_file_waits_for_adoption_and_keeps_a_block_that_a_node_names,
);

fn a_fatal_topology_never_reaches_the_disk(transport: Transport) {
    let (site, policy) = (Site::new(transport, FULL), faulty());
    site.once(&[]).exits(0);
    site.lab.script("ctld", &["-D"]).exits(0);
    site.list(&format!("{FULL}x[1-2],d3,r1,1,\n"));
    let before = site.writes();
    for (fault, reason) in [("illegal-sizes", "power of two"), ("repeated-block", "two blocks"), ("trap", "trapped")] {
        site.once(&["--policy", &policy, "--policy-settings", &format!(r#"{{"fault": "{fault}"}}"#)])
            .exits(3)
            .reports(reason);
        assert_eq!(site.writes(), before, "{fault}");
    }
    site.once(&[]).exits(0);
    site.wait_for_block("domain_d3_b01", "x[1-2]");
}

fn a_damaged_inventory_changes_nothing(transport: Transport) {
    let site = Site::new(transport, "n[1-4],,,,\n");
    assert_ne!(site.once(&[]).code, Some(0));
    assert_eq!(site.lines(), [""; 0]);

    site.list(FULL);
    let daemon = site.daemon(&["--grace-period", "0s"]);
    site.once(&[]).exits(2).reports("another `berth slurm`");
    let before = site.writes();
    let whole = format!("{HEADER}{FULL}");
    for (text, reason) in [
        (&whole[..whole.len() - "2,2,\n".len()], "half written"),
        ("", "is empty"),
        (&format!("{HEADER}n[1-2],d1,r1,1,\n"), "--allow"),
    ] {
        site.scratch.write("racks.csv", text);
        daemon.wait_for_log(reason);
        passes(&daemon, 1);
        assert_eq!(site.writes(), before, "{text}");
    }
    // Meanwhile the last good inventory still counts.
    site.lab.script("ctld", &[]).exits(0);
    wait_for_features(&site.lab, "n1", "k8s/a", "k8s/a");

    let log = daemon.log();
    drop(daemon);
    site.once(&["--grace-period", "0s", "--allow", token(&log)]).exits(0);
    assert!(site.lines().contains(&"BlockName=domain_d2_b01".into()));

    std::fs::remove_file(site.lab.path("conf/berth-ledger.json")).unwrap();
    site.list(FULL);
    let before = site.writes();
    site.once(&[]).exits(2).reports("ledger");
    assert_eq!(site.writes(), before);
}

fn a_foreign_file_waits_for_adoption_and_keeps_a_block_that_a_node_names(transport: Transport) {
    let theirs = "BlockName=w Nodes=n[7-8]\nBlockName=x Nodes=n[5-6]\nBlockName=y Nodes=n[1-2]\nBlockName=z Nodes=n[3-4]\nBlockSizes=2,4\n";
    let scratch = Scratch::new();
    let lab = SlurmLab::up_with(&["--nodes", "n[1-8]", "--topology", &scratch.write("topology.conf", theirs)]);
    let site = Site::on(lab, transport, "n[1-2],d1,r1,,\nn[3-4],d1,r2,,\nn[5-6],d2,r1,,\nn[7-8],d2,r2,,\n");
    site.lab.script("slurmd", &["pinned", "Topology=default:z"]).exits(0);
    site.lab.show(&["node", "pinned"]);

    site.once(&[]).exits(1).reports("--adopt").reports("domain_d2_b01");
    site.once(&["--adopt", "--dry-run"])
        .exits(0)
        .prints("-BlockName=w Nodes=n[7-8]")
        .prints("+BlockName=domain_d2_b01 Nodes=n[7-8]");
    assert_eq!((site.lab.read(TOPOLOGY).as_str(), site.lab.reconfigures()), (theirs, 0));
    assert!(!std::fs::exists(site.lab.path("conf/berth-ledger.json")).unwrap());

    site.once(&["--adopt"]).exits(1).reports("the `Topology=` of `pinned` outranks the file");
    assert_eq!(site.lab.read(&format!("{TOPOLOGY}.before-berth")), theirs);
    let blocks = || {
        Vec::from_iter(site.lines().into_iter().filter_map(|line| Some(line.strip_prefix("BlockName=")?.to_owned())))
    };
    let ours = [
        "domain_d2_b01 Nodes=n[7-8]",
        "domain_d2_b02 Nodes=n[5-6]",
        "domain_d1_b01 Nodes=n[1-2]",
        "domain_d1_b02 Nodes=n[3-4]",
    ];
    assert_eq!(blocks(), [&ours[..], &["z", "kept_b02"]].concat());
    site.lab.script("ctld", &[]).exits(0);
    site.once(&[]).exits(1);
    assert_eq!(site.lab.reconfigures(), 1);

    site.lab.scontrol(&["update", "NodeName=pinned", "Topology=default:domain_d1_b02"]);
    site.once(&[]).exits(1);
    assert_eq!(blocks(), ours);

    let yaml = site.lab.path("conf/topology.yaml");
    site.once(&["--topology-file", &yaml]).exits(1).reports("--topology-name default");
    site.lab.scontrol(&["update", "NodeName=pinned", "Topology="]);
    site.once(&["--topology-file", &yaml, "--topology-name", "default"]).exits(0);
}

#[test]
fn placeholders_are_refused_on_a_slurm_that_would_die_of_them() {
    let site = Site::new(Transport::Scontrol, &FULL.replace("n[3-4],d1,r2,2,\n", ""));
    site.wrap_scontrol(r#"set -o pipefail; "$real" "$@" | sed '/^SLURM_VERSION/s/=.*/= 24.11.5/'"#);
    site.once(&[]).exits(1).reports("Slurm 24.11").reports("domain_d1_b02");
    site.list(&FULL.replace("n[3-4]", "n3"));
    site.once(&[]).exits(1).reports("Slurm 24.11");
    assert_eq!(site.lab.reconfigures(), 0);
    site.list(FULL);
    site.once(&[]).exits(0);

    site.wrap_scontrol(r#"set -o pipefail; "$real" "$@" | sed 's/"version": "26[.0-9]*"/"version": "24.11.5"/'"#);
    site.list(&format!("{FULL}x1,d3,r1,1,\n"));
    site.once(&[]).exits(1).reports("the slurmd of `n1` is Slurm 24.11");
}

#[test]
fn a_file_that_slurm_does_not_read_is_not_called_loaded() {
    let site = Site::on(SlurmLab::up("n[1-8]"), Transport::Scontrol, FULL);
    let elsewhere = site.scratch.path("topology.conf");
    site.once(&["--topology-file", &elsewhere]).exits(1).reports("without `slurm.conf`").prints("not loaded");
    let named = ["--topology-file", &elsewhere, "--slurm-conf", &site.lab.path("conf/slurm.conf")];
    site.once(&named).exits(1).reports("another topology").prints("not loaded");
}

#[test]
fn flags_outrank_the_environment_which_outranks_the_settings_file() {
    let site = Site::on(SlurmLab::up_with(&["--nodes", "n[1-8]", "--no-slurmd"]), Transport::Scontrol, FULL);
    let settings = format!(
        "inventory: {}\nscontrol: {}\nfeature-prefix: file/\ndry-run: true\npolicy-settings: {{}}\n",
        site.scratch.path("racks.csv"),
        site.lab.path("bin/scontrol")
    );
    let berth = || {
        let mut berth = command();
        berth.args(["slurm", "--config", &site.scratch.write("slurm.yaml", &settings)]);
        berth
    };
    run(&mut berth(), "").exits(0).prints("=file/a");
    run(berth().env("BERTH_FEATURE_PREFIX", "env/"), "").exits(0).prints("=env/a");
    run(berth().env("BERTH_FEATURE_PREFIX", "env/").arg("--feature-prefix=flag/"), "").exits(0).prints("=flag/a");

    for (line, reason) in
        [("inventry: x", "did you mean `inventory`?"), ("timeout: soon", "soon"), ("once: 3", "`true` or `false`")]
    {
        let file = site.scratch.write("bad.yaml", format!("adopt: false\n{line}\n"));
        run(command().args(["slurm", "--config", &file]), "").exits(2).reports("bad.yaml:2").reports(reason);
    }
}

#[test]
fn nodes_that_the_inventory_forgets_are_named() {
    let lab = SlurmLab::up_with(&["--nodes", "n[1-4]", "--no-slurmd"]);
    let site = Site::on(lab, Transport::Scontrol, "n1-2,d1,r1,,\n");
    std::fs::remove_file(site.lab.path(TOPOLOGY)).unwrap();
    site.once(&["--dry-run"]).exits(0).reports("it knows none of the inventory's names");
    site.list("n[1-2],d1,r1,,\n");
    site.once(&[]).exits(0).reports("Slurm has nodes that are in no block: `n[3-4]`").prints("the file is up to date");
}
