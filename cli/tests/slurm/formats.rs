//! A real Slurm loads what `berth layout` prints.

use crate::support::slurm::SlurmLab;
use crate::support::{Scratch, berth};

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
