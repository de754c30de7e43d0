//! Replicas that were placed before.

use super::live::{NOW, Site, TIMEOUT, waiting};
use super::*;
use crate::dra::Taint;

fn edited(replica: EarlierReplica) -> EarlierReplica {
    EarlierReplica { unchanged: false, ..replica }
}

#[test]
fn a_running_replica_stays_when_an_equal_pool_appears_and_through_a_cordon() {
    let mut site = Site::new(&[("a", 1), ("m", 1)]);
    let old = wanting("old", 1, 8).after([site.serving("m-0", 8)]);
    site.cordon("m-0");
    assert_eq!(site.answer(&[old]).plan.outcomes[0].replicas[0].earlier, Some(0));
}

#[test]
fn a_replica_counts_once_whether_or_not_its_pod_is_bound() {
    for is_bound in [false, true] {
        let mut site = Site::new(&[("m", 1)]);
        let replica = if is_bound { site.serving("m-0", 5) } else { waiting("m", PodState::Pending, 0) };
        assert_eq!(site.answer(&[wanting("old", 1, 5).after([replica]), wanting("new", 8, 1)]).pools(1).len(), 3);
    }
}

#[test]
fn a_pod_without_room_moves_at_once_and_else_gives_up_its_place() {
    let mut site = Site::new(&[("a", 1), ("m", 1)]);
    site.run("other", "m-0", 4);
    let old = [wanting("old", 1, 8).after([waiting("m", PodState::Unschedulable, 1)])];
    assert_eq!(site.answer(&old).pools(0), ["a"]);
    site.cordon("a-0");
    assert_eq!(site.answer(&old).counts(), [(0, 0)]);
}

#[test]
fn a_pod_that_stays_unschedulable_is_tried_elsewhere_and_does_not_come_back() {
    let site = Site::new(&[("a", 1), ("m", 1)]);
    let after = |pool, seconds| wanting("old", 1, 8).after([waiting(pool, PodState::Unschedulable, seconds)]);
    let early = site.answer(&[after("m", TIMEOUT - 1)]);
    assert_eq!((early.pools(0), early.plan.expires), (vec!["m".into()], Some(NOW + 1)));
    let late = site.answer(&[after("m", TIMEOUT)]);
    assert_eq!(late.pools(0), ["a"]);

    let again = Deployment { setbacks: late.plan.outcomes[0].setbacks.clone(), ..after("a", TIMEOUT) };
    let stuck = site.answer(&[again, wanting("others", 2, 8)]);
    assert_eq!(stuck.counts(), [(0, 1), (2, 0)]);
    assert_eq!(stuck.miss(0, "a").code, "timed-out");
}

#[test]
fn the_autoscaler_gets_longer() {
    let mut site = Site::new(&[("a", 1), ("m", 0)]);
    site.input.pools[1].size = Some(1);
    let after = |seconds| [wanting("old", 1, 8).after([waiting("m", PodState::Unschedulable, seconds)])];
    assert_eq!(
        [site.answer(&after(8 * TIMEOUT - 1)).pools(0), site.answer(&after(8 * TIMEOUT)).pools(0)],
        [["m"], ["a"]]
    );
}

#[test]
fn replicas_that_get_no_pods_hold_no_room() {
    let site = Site::new(&[("m", 1)]);
    let podless =
        |seconds, refusal| EarlierReplica { pods: Vec::new(), refusal, ..waiting("m", PodState::Pending, seconds) };
    let counts =
        |replica| site.answer(&[wanting("greedy", 10_000, 1).after(vec![replica; 8]), wanting("other", 8, 1)]).counts();
    assert_eq!(counts(podless(TIMEOUT - 1, None)), [(8, 0), (0, 0)]);
    assert_eq!(counts(podless(TIMEOUT, None)), [(0, 8), (8, 0)]);
    assert_eq!(counts(podless(0, Some(PodRefusal::Quota))), [(0, 8), (8, 0)]);
}

#[test]
fn a_ready_replica_goes_only_once_its_replacement_is_ready() {
    let mut site = Site::new(&[("a", 2), ("m", 2)]);
    let old = [edited(site.serving("m-0", 8)), edited(site.serving("m-1", 8))];
    let first = site.answer(&[wanting("old", 2, 8).after(old.clone())]);
    assert_eq!((first.pools(0), first.counts()), (vec!["a".into(); 2], vec![(2, 2)]));
    let new = [site.serving("a-0", 8), waiting("a", PodState::Pending, 1)];
    assert_eq!(site.answer(&[wanting("old", 2, 8).after([old, new].concat())]).counts(), [(2, 1)]);
}

#[test]
fn with_no_spare_room_one_goes_at_a_time_and_only_if_that_makes_room() {
    let mut site = Site::new(&[("m", 3)]);
    let old = ["m-0", "m-1"].map(|node| edited(site.serving(node, 4)));
    site.run("other", "m-1", 1);
    site.cordon("m-2");
    let answer = site.answer(&[wanting("old", 2, 8).after(old.clone())]);
    assert_eq!((answer.counts(), &answer.plan.outcomes[0].spared[..]), (vec![(1, 1)], &[1][..]));
    site.run("another", "m-0", 1);
    assert_eq!(site.answer(&[wanting("old", 2, 8).after(old)]).counts(), [(0, 2)]);

    let mut site = Site::new(&[("m", 2)]);
    let rolling = [edited(site.serving("m-0", 8)), waiting("m", PodState::Pending, 1)];
    assert_eq!(site.answer(&[wanting("old", 2, 8).after(rolling)]).counts(), [(1, 1)]);
}

#[test]
fn the_room_of_a_replaced_replica_is_spare_room_for_the_next() {
    let mut site = Site::new(&[("m", 3)]);
    let replicas = [edited(site.serving("m-0", 8)), edited(site.serving("m-1", 8)), site.serving("m-2", 8)];
    assert_eq!(site.answer(&[wanting("old", 2, 8).after(replicas)]).counts(), [(2, 1)]);
}

#[test]
fn a_quota_that_is_used_up_is_rolled_through_one_at_a_time() {
    let mut site = Site::new(&[("m", 1)]);
    let old = [edited(site.serving("m-0", 1)), edited(site.serving("m-0", 1))];
    let refused =
        |refusal| EarlierReplica { pods: Vec::new(), refusal: Some(refusal), ..waiting("m", PodState::Pending, 1) };
    let old_spared = |old: &[EarlierReplica], refusal| {
        let answer = site.answer(&[wanting("old", 2, 1).after([old, &[refused(refusal), refused(refusal)]].concat())]);
        answer.plan.outcomes[0].spared.iter().filter(|&&position| (position as usize) < old.len()).count()
    };
    assert_eq!([old_spared(&old, PodRefusal::Quota), old_spared(&old[..1], PodRefusal::Quota)], [1, 1]);
    assert_eq!(old_spared(&old, PodRefusal::Admission), 2);
}

#[test]
fn a_lost_nodes_replica_is_replaced_and_scaling_down_takes_the_one_that_is_not_ready() {
    let mut site = Site::new(&[("a", 1), ("m", 1)]);
    let replicas = [waiting("m", PodState::Gone, 1), site.serving("m-0", 8)];
    assert_eq!(site.answer(&[wanting("old", 2, 8).after(replicas.clone())]).pools(0), ["m", "a"]);
    let answer = site.answer(&[wanting("old", 1, 8).after(replicas)]);
    assert_eq!((answer.counts(), answer.plan.outcomes[0].replicas[0].earlier), (vec![(1, 0)], Some(1)));
}

#[test]
fn a_replica_leaves_a_removed_pool_and_waits_for_a_broken_class() {
    let mut site = Site::new(&[("a", 1), ("m", 1)]);
    let old = [wanting("old", 1, 8).after([site.serving("m-0", 8)])];
    site.input.classes.pop();
    assert_eq!(site.answer(&old).counts(), [(0, 1)]);
    site.input.pools.pop();
    assert_eq!((site.answer(&old).pools(0), site.answer(&old).counts()), (vec!["a".into()], vec![(1, 1)]));
}

#[test]
fn only_a_no_execute_taint_drains() {
    for (effect, placed) in [("NoSchedule", 1), ("NoExecute", 0)] {
        let mut site = Site::new(&[("m", 1)]);
        site.input.clusters[0].taints.push(Taint { key: "repair".into(), value: String::new(), effect: effect.into() });
        let wants = wanting("old", 2, 1).after([site.serving("m-0", 1)]);
        assert_eq!(site.answer(&[wants]).counts(), [(placed, 0)]);
    }
}
