//! A seeded mix of sheet edits, typos, hand edits of Slurm, restarts and `kill -9`.

use crate::site::{Site, TOPOLOGY, passes, running_on, start_job};
use crate::support::process::Daemon;
use crate::support::slurm::{SlurmLab, Transport};

over_both_transports!(nothing_else_changes_and_a_difference_is_reported);

const STEPS: usize = 30;
const ROWS: [&str; 5] =
    ["n[1-2],d1,r1,1,a\n", "n[3-4],d1,r2,2,\n", "n[5-6],d2,r1,1,b\n", "n[7-8],d2,r2,2,\n", "n9,d3,r1,1,\n"];

fn nothing_else_changes_and_a_difference_is_reported(transport: Transport) {
    let site = Site::on(SlurmLab::up("n[1-9]"), transport, &ROWS[..4].concat());
    std::fs::remove_file(site.lab.path(TOPOLOGY)).unwrap();
    let flags = ["--grace-period=0s", "--poll-interval=200ms", "--resync-interval=100ms"];
    let mut daemon = site.daemon(&flags);
    let (job, _) = start_job(&site.lab, &["--nodelist=n1"]);
    let (mut expected, mut random) = (site.others_settings(), fastrand::Rng::with_seed(10 + transport as u64));
    let (mut agreed, mut reported) = (0, 0);
    for step in 0..STEPS {
        let (node, kind) = (random.usize(2..=8), random.usize(..10));
        match kind {
            0..=2 => site
                .list(&String::from_iter(ROWS.into_iter().filter(|row| row.contains("n[1") || random.usize(..5) > 0))),
            3 => {
                let (right, wrong) = [("r2,2", "r1,1"), ("n[5-6]", "n[05-06]"), ("d2,r1", "d 2,r1")][random.usize(..3)];
                site.list(&ROWS.concat().replacen(right, wrong, 1));
            }
            4 => site.by_hand("update NodeName=n[3-9] State=DRAIN Reason=service"),
            5 => site.by_hand(&format!(
                "update NodeName=n{node} AvailableFeatures=hand{step} ActiveFeatures=hand{step} Weight={step}"
            )),
            6 => site.by_hand(&format!("update PartitionName=main MaxTime={}", 600 + step)),
            7 => {
                let is_set = site.lab.show(&["node", "n2"]).contains("Topology=default:domain_d2_b01");
                site.by_hand(if is_set {
                    "update NodeName=n2 Topology="
                } else {
                    "update NodeName=n2 Topology=default:domain_d2_b01"
                });
            }
            8 => _ = site.lab.script("ctld", &[]).exits(0),
            _ => {
                site.list(&ROWS.concat());
                std::thread::sleep(std::time::Duration::from_millis(random.u64(300..1200)));
                drop(daemon);
                daemon = Daemon::start(&mut site.command(&flags));
            }
        }
        if [5, 6, 8].contains(&kind) {
            expected = site.others_settings();
        }
        passes(&daemon, 3);
        assert_eq!((&site.others_settings(), running_on(&site.lab, &job).is_some()), (&expected, true), "step {step}");
        // A mistyped name is in the ledger, and is no node of Slurm's.
        let [effective, recorded] = [site.effective("default"), site.recorded()].map(|mut blocks| {
            blocks.retain(|node, _| !node.starts_with("n0"));
            blocks
        });
        if effective == recorded {
            agreed += 1;
        } else {
            assert!(
                daemon.metric("berth_slurm_problems") > 0.0,
                "step {step}: Slurm differs, and no problem is reported"
            );
            reported += 1;
        }
    }
    assert!(agreed > STEPS / 3 && reported > 0, "{agreed} steps agreed and {reported} were reported");
}
