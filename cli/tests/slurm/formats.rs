//! A real Slurm loads what `berth layout` prints, at any depth and as a tree.

use crate::site::{Site, start_job};
use crate::support::slurm::{SlurmLab, Transport};
use crate::support::{Scratch, berth, run};

over_both_transports!(one_daemon_keeps_three_levels_for_one_partition_and_a_tree_for_another);

#[test]
fn slurm_loads_both_formats_and_sees_the_parents() {
    let scratch = Scratch::new();
    let rows = "node,parent,base,position\nn[1-2],hall #1,r1,1\nn[3-4],hall #1,r3,3\nn[5-6],z,r1,\nn7,z,r2,\n";
    let inventory = scratch.write("racks.csv", rows);
    for format in ["conf", "yaml"] {
        let printed =
            berth(&["layout", &inventory, "--nodes-per-block=2", "--blocks-per-domain=3", "--pad", "-o", format]);
        let file = scratch.write(&format!("topology.{format}"), printed.exits(0).stdout);
        let shown = SlurmLab::up_with(&["--nodes", "n[1-7]", "--no-slurmd", "--topology", &file]).show(&["topology"]);
        assert_eq!(shown.matches("BlockName=").count(), 8, "{shown}");
        for line in [
            "_b03 BlockIndex=2 Nodes=n[3-4] BlockSize=2",
            "_b[01-04] BlockIndex=8 Nodes=n[1-4] BlockSize=8",
            "AggregatedBlock=domain_z_b[01-04] BlockIndex=9 Nodes=n[5-7] BlockSize=8",
        ] {
            assert!(shown.contains(line), "no {line:?} in:\n{shown}");
        }
    }
}

const HALLS: &str = "node,hall,parent,base,type\nn1,H1,A,r1,gb\nn2,H1,A,r2,gb\nn3,H2,B,r1,gb\nn4,H2,B,r2,gb\nn5,H1,C,r1,gb\n\
    n6,H1,C,r2,gb\nn7,H9,X,l1,ib\nn8,H9,Y,l1,ib\nn9,H9,X,l2,ib\nn10,H9,Y,l1,ib\n";

#[test]
fn jobs_keep_to_the_switches_of_a_tree() {
    let scratch = Scratch::new();
    let printed = berth(&[
        "layout",
        &scratch.write("racks.csv", format!("{HALLS}n11,H9,X,,ib\n")),
        "--plugin=tree",
        "--level=hall",
    ]);
    let site = Site::on(SlurmLab::up("n[1-11]"), Transport::Scontrol, "");
    site.lab.write("conf/topology.conf", &printed.exits(1).stdout);
    site.lab.write("conf/slurm.conf", &site.lab.read("conf/slurm.conf").replace("topology/block", "topology/tree"));
    site.by_hand("reconfigure");
    assert_eq!(start_job(&site.lab, &["--nodes=4", "--nodelist=n1"]).1, "n[1-2,5-6]");
    // A rack of another hall comes before the node that has none, which can still be part of a job.
    assert_eq!(start_job(&site.lab, &["--nodes=2", "--nodelist=n3", "--exclude=n[1-2,4-6,8-10]"]).1, "n[3,7]");
    assert!(start_job(&site.lab, &["--nodes=2", "--nodelist=n11"]).1.contains("11"));
}

fn one_daemon_keeps_three_levels_for_one_partition_and_a_tree_for_another(transport: Transport) {
    let site = Site::on(SlurmLab::up("n[1-10]"), transport, "");
    std::fs::remove_file(site.lab.path("conf/topology.conf")).unwrap();
    let settings = format!(
        "topology-file: {}\nnodes-per-block: 1\nblocks-per-domain: 2\nlevel: hall=2\nwhere: type=gb\n\
         topology:\n- {{topology-name: ib, plugin: tree, where: type=ib}}\n",
        site.lab.path("conf/topology.yaml")
    );
    let once = |sheet: &str| {
        site.scratch.write("racks.csv", sheet);
        run(site.features_command().args(["--once", "--config", &site.scratch.write("slurm.yaml", &settings)]), "")
            .exits(0);
    };
    once(HALLS);
    site.by_hand("create PartitionName=ib Nodes=n[7-10] Topology=ib");
    assert_eq!(start_job(&site.lab, &["--nodes=4", "--exclude=n[7-10]"]).1, "n[1-2,5-6]");
    assert_eq!(start_job(&site.lab, &["--partition=ib", "--nodes=2", "--nodelist=n7"]).1, "n[7,9]");

    // A parent in a hall that has room needs no new line, and so no reconfigure.
    site.by_hand("update NodeName=n[4,10] State=DRAIN Reason=service");
    once(&HALLS.replace("n4,H2,B", "n4,H2,D").replace("n10,H9,Y,l1", "n10,H9,X,l1"));
    assert_eq!((site.effective("berth"), site.lab.reconfigures()), (site.recorded(), 1));
    assert_eq!(site.effective("ib")["n10"], "domain_X_b01");
}
