//! Gangs in racks, and the room that is left for them.

use serde::Deserialize;

use super::live::{NOW, Site, TIMEOUT};
use super::room::gang;
use super::*;
use crate::placement::capacity::{self, CapacityInput, CapacityReport, NodeUse, SlurmCluster, Source, Unit};

fn of(nodes: u32) -> Deployment {
    gang("gang", nodes - 1, 8)
}

fn within(level: &str, mut deployment: Deployment) -> Deployment {
    deployment.engines[0].within = Some(level.into());
    deployment
}

impl Answer {
    /// The first deployment's first gang, as the pods in each rack in the order of their ranks.
    fn racks(&self) -> Vec<(&str, u32)> {
        let gangs = self.plan.outcomes[0].replicas.iter().flat_map(|replica| &replica.gangs).take(1);
        let runs = gangs.flat_map(|gang| gang.segments.chunk_by(|a, b| a.block == b.block));
        runs.map(|run| (run[0].block.as_deref().unwrap_or("anywhere"), run.iter().map(|it| it.pods).sum())).collect()
    }
}

#[test]
fn a_gang_takes_the_tightest_unit_of_the_narrowest_level_that_could_hold_it() {
    let mut site = Site::racks(&[("a1-x", 4), ("a1-y", 4), ("a1-z", 3), ("a2-x", 4), ("a2-y", 4), ("b1-x", 4)]);
    site.run("other", "p-a2-y-0", 1);
    assert_eq!(site.answer(&[of(3)]).racks(), [("a2-y", 3)]);
    assert_eq!(site.answer(&[of(7)]).racks(), [("a2-x", 4), ("a2-y", 3)]);
    assert_eq!(site.answer(&[of(8)]).racks(), [("a1-x", 4), ("a1-y", 4)]);
    assert_eq!(site.answer(&[of(14)]).racks(), [("a1-x", 4), ("a1-y", 4), ("a1-z", 3), ("a2-y", 3)]);
    assert_eq!(site.answer(&[of(21)]).miss(0, "p").code, "too-wide");
    assert_eq!(site.answer(&[within("pool", of(21))]).racks().len(), 6);
    assert_eq!(Site::new(&[("p", 3)]).answer(&[of(3)]).racks(), [("anywhere", 3)]);
}

#[test]
fn a_gang_never_spreads_silently_and_is_told_why_by_rack() {
    let mut site = Site::racks(&[("a1-b01", 16), ("a1-b02", 16)]);
    site.cordon("p-a1-b02-3");
    ["p-a1-b01-0", "p-a1-b01-1"].into_iter().for_each(|node| site.run(node, node, 1));
    let answer = site.answer(&[of(16)]);
    assert_eq!(answer.miss(0, "p").causes[0].message, "needs 16 nodes; a1-b02 has 15, and 1 more is cordoned");
    says(answer.miss(0, "p").help.as_ref().unwrap(), "within: domain");
    assert_eq!(site.answer(&[within("domain", of(16))]).racks(), [("a1-b02", 15), ("a1-b01", 1)]);
    assert_eq!(site.answer(&[within("block", of(17))]).miss(0, "p").reason(), "needs 17 nodes, and a block holds 16");
    says(site.answer(&[within("blok", of(2))]).miss(0, "p").help.as_ref().unwrap(), "did you mean `block`?");
    assert_eq!(Site::new(&[("p", 3)]).answer(&[within("block", of(2))]).miss(0, "p").code, "no-topology");
}

#[test]
fn single_pods_leave_whole_racks_whole_and_a_policy_can_rank_racks() {
    #[derive(Deserialize)]
    struct Roomiest;
    impl Policy for Roomiest {
        fn rank_rack(&self, candidate: &Candidate) -> Vec<i64> {
            candidate.rack.iter().map(|rack| -rack.nodes_left).collect()
        }
    }
    let mut site = Site::racks(&[("a1-x", 4), ("a1-y", 4)]);
    site.run("other", "p-a1-y-0", 8);
    assert_eq!(site.answer(&[of(4), Deployment { priority: 1, ..wanting("first", 3, 8) }]).racks(), [("a1-x", 4)]);
    assert_eq!(site.live().answer_of(&Roomiest, &[of(2)]).racks(), [("a1-x", 2)]);
}

#[test]
fn one_odd_node_does_not_keep_a_gang_off_the_others() {
    let mut site = Site::racks(&[("a1-x", 3)]);
    site.edit("Node", "p-a1-x-0")["status"]["allocatable"]["cpu"] = "1".into();
    let cpus = serde_json::json!({ "containers": [{ "name": "c", "resources": { "requests": { "cpu": "2" } } }] });
    assert_eq!(site.answer(&[of(2).with_pod(cpus)]).racks(), [("a1-x", 2)]);
}

#[test]
fn a_spare_node_is_kept_from_new_replicas_and_stands_in_for_a_lost_one() {
    let mut site = Site::racks(&[("a1-x", 4), ("a1-y", 4)]);
    site.input.pools[0].spare_nodes = 1;
    assert_eq!(
        site.answer(&[of(4)]).miss(0, "p").causes[0].message,
        "needs 4 nodes; a1-x has 3, and 1 more is kept spare"
    );
    assert_eq!(site.answer(&[wanting("single", 8, 8)]).pools(0).len(), 6);

    let mut replica = site.running_gang("a1-y", 3);
    (replica.pods[2].state, replica.ready, replica.waiting_since) = (PodState::Lost, false, Some(NOW));
    let hurt = [of(3).after([replica])];
    site.cordon("p-a1-y-2");
    assert_eq!(site.answer(&hurt).racks(), [("a1-y", 3)]);
    assert_eq!(site.answer(&hurt).plan.outcomes[0].replicas[0].gangs[0].id, 8);
    site.cordon("p-a1-y-3");
    assert_eq!(site.answer(&hurt).racks(), [("a1-x", 3)]);
}

#[test]
fn a_gang_that_stays_partly_bound_is_taken_down() {
    let mut site = Site::racks(&[("a1-x", 3)]);
    let mut replica = site.running_gang("a1-x", 2);
    replica.gangs[0].segments[1].pods = 2;
    replica.pods.push(EarlierPod { name: "third".into(), state: PodState::Unschedulable, ..replica.pods[1].clone() });
    let after = |seconds| {
        [of(3).after([EarlierReplica { ready: false, waiting_since: Some(NOW - seconds), ..replica.clone() }])]
    };
    assert_eq!(site.answer(&after(1)).counts(), [(1, 0)]);
    let late = site.answer(&after(TIMEOUT));
    assert_eq!(late.counts(), [(0, 0)]);
    assert_eq!(
        Site::racks(&[("a1-x", 3)])
            .answer(&[Deployment { setbacks: late.plan.outcomes[0].setbacks.clone(), ..of(3) }])
            .counts(),
        [(0, 0)]
    );
    site.run("other", "p-a1-x-2", 1);
    assert_eq!(site.answer(&after(1)).counts(), [(0, 0)]);
}

#[test]
fn a_gang_that_crashes_restarts_in_place_and_is_backed_off() {
    let mut site = Site::racks(&[("a1-x", 2), ("a1-y", 3)]);
    let replica = EarlierReplica { disrupted: vec![7], ..site.running_gang("a1-y", 2) };
    let after = |site: &Site, restarts, seconds| {
        let mut replica = replica.clone();
        (replica.gangs[0].restarts, replica.gangs[0].started) = (restarts, NOW - seconds);
        let answer = site.answer(&[of(2).after([replica])]);
        assert_eq!(answer.racks(), [("a1-y", 2)]);
        let gang = &answer.plan.outcomes[0].replicas[0].gangs[0];
        (gang.id, gang.restarts, answer.plan.expires)
    };
    assert_eq!(
        [after(&site, 0, 0), after(&site, 3, 39), after(&site, 3, 40)],
        [(8, 1, None), (7, 3, Some(NOW + 1)), (8, 4, None)]
    );
    assert_eq!([after(&site, 50, 299), after(&site, 50, 1000)], [(7, 50, Some(NOW + 1)), (8, 1, None)]);
    ["p-a1-y-0", "p-a1-y-1"].into_iter().for_each(|node| site.cordon(node));
    assert_eq!(after(&site, 0, 0).0, 7);
}

fn measure(source: Source, without: &[&str]) -> CapacityReport {
    capacity::measure(&Standard {}, CapacityInput { source, without: without.iter().map(|&it| it.into()).collect() })
        .unwrap()
}

fn largest(report: &CapacityReport) -> Vec<(&str, u32)> {
    report.largest.iter().map(|it| (it.unit.name.as_str(), it.nodes)).collect()
}

#[test]
fn capacity_says_what_fits_and_what_a_drain_displaces() {
    let mut site = Site::racks(&[("a1-x", 3), ("a1-y", 3), ("a2-x", 2)]);
    site.run("other", "p-a1-y-0", 2);
    let deployments = vec![of(3).after([site.running_gang("a1-x", 3)]), gang("pair", 1, 8), wanting("small", 1, 2)];
    let source = || Source::Kubernetes(PlacementInput { deployments: deployments.clone(), ..site.live() });
    let report = measure(source(), &[]);
    assert_eq!(report.more, [Some(0), Some(2), Some(19)]);
    assert_eq!(largest(&report), [("a1-y", 2), ("a1", 2), ("a", 4), ("", 4)]);

    let displaced =
        |without| Vec::from_iter(measure(source(), without).displaced.into_iter().map(|it| (it.subject.name, it.fits)));
    assert_eq!(displaced(&["p-a1-y-0"]), [("other".into(), 1)]);
    assert_eq!(displaced(&["a1-x"]), [("gang".into(), 0)]);
    assert_eq!(displaced(&["a1", "a2"]), [("gang".into(), 0), ("other".into(), 0)]);
}

#[test]
fn a_slurm_job_takes_no_more_racks_than_it_would_fill() {
    let jobs = |idle: [u32; 8]| {
        let node = |(rack, number): (usize, u32)| {
            let units = [("block", format!("b{rack}")), ("domain", format!("d{}", rack / 4))];
            let units = units.map(|(level, name)| Unit { level: level.into(), name }).into();
            NodeUse {
                name: format!("n{rack}-{number}"),
                pool: "all".into(),
                units,
                devices: 0,
                free: 0,
                usable: true,
                busy: number >= idle[rack],
            }
        };
        let nodes = (0..8).flat_map(|rack| (0..9).map(move |number| (rack, number))).map(node).collect();
        let blocks = (0..8).map(|rack| format!("b{rack}")).collect();
        Vec::from_iter(
            measure(Source::Slurm(SlurmCluster { nodes, block_sizes: vec![9, 36], blocks }), &[])
                .largest
                .iter()
                .map(|it| it.nodes),
        )
    };
    assert_eq!(jobs([9; 8]), [9, 36, 72]);
    assert_eq!(jobs([4; 8]), [4]);
    assert_eq!(jobs([8, 8, 1, 1, 9, 0, 0, 0]), [9, 16]);
}
