//! What `berth capacity` says of a Slurm cluster, against what that Slurm does.

use crate::site::{FULL, SIZES, Site, start_job};
use crate::support::berth;
use crate::support::slurm::Transport;

#[test]
fn the_largest_job_that_capacity_names_starts_and_a_larger_one_does_not() {
    let site = Site::new(Transport::Scontrol, FULL);
    site.once(&[]).exits(0);
    let ledger = site.scratch.path("ledger.json");
    berth(&[&["layout", &site.scratch.path("racks.csv"), "--ledger", &ledger], &SIZES[..]].concat()).exits(0);
    start_job(&site.lab, &["--nodelist=n1"]);
    site.lab.scontrol(&["update", "NodeName=n5,n7", "State=DRAIN", "Reason=repair"]);

    let listing = site.scratch.write("nodes.txt", site.lab.scontrol(&["show", "nodes"]));
    let report = berth(&["capacity", &listing, "--ledger", &ledger, "-o", "json"]).exits(0).json();
    let idle = Vec::from_iter(report["blocks"].as_array().unwrap().iter().map(|block| &block["idleNodes"]));
    assert_eq!(idle, [1, 2, 1, 1]);
    let largest = report["largest"].as_array().unwrap().iter().filter_map(|it| it["nodes"].as_u64()).max().unwrap();
    let at_once = |nodes: u64| {
        site.lab.exec(&["salloc", "--immediate=3", "--exclusive", &format!("--nodes={nodes}"), "true"]).code
    };
    assert_eq!((largest, at_once(largest + 1), at_once(largest)), (3, Some(1), Some(0)));
    berth(&["capacity", &listing, "--ledger", &ledger, "--without", "n1"]).exits(0).prints("1 busy nodes");
}
