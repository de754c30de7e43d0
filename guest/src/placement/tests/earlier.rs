//! Live nodes, and replicas that were placed before.

use super::*;
use crate::dra::Taint;
use crate::types::Entry;

/// A node with claims on some GPUs, each with the deployment that owns it.
pub(super) fn node(usable: bool, claims: &[(Option<u32>, u32)]) -> PoolNode {
    let holding = |&(owner, count): &(Option<u32>, u32)| Holding {
        owner: owner.map(|deployment| MemberId { deployment, engine: 0, member: 0 }),
        devices: vec![HeldDevices { driver: GPU.into(), device_class_name: GPU.into(), count }],
    };
    PoolNode { usable, held: claims.iter().map(holding).collect() }
}

/// Pools of 8-GPU nodes that cannot grow.
fn live(pools: &[(&str, &[PoolNode])]) -> PlacementInput {
    let devices = [gpus(8, H100)];
    let mut input = fleet(&Vec::from_iter(pools.iter().map(|(name, nodes)| (*name, nodes.len() as u32, &devices[..]))));
    input.pools.iter_mut().zip(pools).for_each(|(pool, (_, nodes))| pool.nodes = Some(nodes.to_vec()));
    input
}

fn placed_on(pool: &str, unchanged: bool, deployment: Deployment) -> Deployment {
    let pools = vec![Entry { key: "main".into(), value: pool.into() }];
    let replica = EarlierReplica { cluster: "here".into(), pools, unchanged };
    Deployment { earlier: vec![replica; deployment.replicas as usize], ..deployment }
}

fn empty() -> PoolNode {
    node(true, &[])
}

#[test]
fn declared_capacity_is_not_live_capacity() {
    let fleet = live(&[("a", &[empty(), node(false, &[])]), ("b", &[empty(), empty()])]);
    for wants in [room::gang("gang", 1, 8), wanting("pair", 2, 8)] {
        let answer = fleet.answer(&[wants]);
        assert!(!answer.pools(0).is_empty() && answer.pools(0).iter().all(|pool| pool == "b"));
        says(&answer.miss(0, "a").reason(), "the hardware matches, with 1 of 2 nodes usable");
    }
}

#[test]
fn room_to_grow_counts_and_a_lost_node_or_anothers_claim_does_not() {
    let mut fleet = live(&[("a", &[empty(), node(true, &[(None, 1)])])]);
    (fleet.pools[0].floor, fleet.pools[0].size) = (3, Some(5));
    assert_eq!(fleet.answer(&[wanting("whole", 9, 8)]).pools(0).len(), 3);
}

#[test]
fn a_replica_stays_when_an_equal_pool_appears_and_through_an_outage() {
    let stays = [placed_on("m", true, wanting("old", 1, 8))];
    for nodes in [vec![empty()], vec![node(false, &[(Some(0), 8)])], vec![node(true, &[(None, 8)])], Vec::new()] {
        assert_eq!(live(&[("a", &[empty()]), ("m", &nodes)]).answer(&stays).pools(0), ["m"]);
    }
}

#[test]
fn a_replica_counts_once_whether_or_not_its_pod_is_bound() {
    let deployments = [placed_on("m", true, wanting("old", 1, 5)), wanting("new", 8, 1)];
    for node in [empty(), node(true, &[(Some(0), 5)])] {
        assert_eq!(live(&[("m", &[node])]).answer(&deployments).pools(1).len(), 3);
    }
}

#[test]
fn a_pod_that_waits_for_room_has_first_call_on_it() {
    let answer = live(&[("m", &[node(true, &[(None, 4)])])])
        .answer(&[placed_on("m", true, wanting("old", 1, 8)), wanting("new", 1, 1)]);
    says(&answer.miss(1, "m").reason(), "placed earlier are waiting");
}

#[test]
fn a_changed_replica_may_use_its_own_devices_and_keeps_its_pool() {
    let fleet = live(&[("a", &[empty()]), ("m", &[node(true, &[(Some(0), 4)])])]);
    let answer = fleet.answer(&[placed_on("m", false, wanting("old", 1, 8)), wanting("new", 2, 8)]);
    assert_eq!([answer.pools(0), answer.pools(1)], [["m"], ["a"]]);
}

#[test]
fn a_replica_that_no_longer_fits_moves_or_else_runs_on_with_its_devices() {
    let grown = placed_on("m", false, wanting("old", 1, 8));
    let busy = [node(true, &[(Some(0), 4), (None, 2)])];
    assert_eq!(live(&[("a", &[empty()]), ("m", &busy)]).answer(std::slice::from_ref(&grown)).pools(0), ["a"]);
    let answer = live(&[("m", &busy)]).answer(&[grown, wanting("new", 8, 1)]);
    assert_eq!((answer.pools(0).len(), &answer.plan.outcomes[0].spared[..], answer.pools(1).len()), (0, &[0][..], 2));
}

#[test]
fn a_replica_leaves_a_removed_pool_and_waits_for_a_broken_class() {
    let old = [placed_on("m", true, wanting("old", 1, 8))];
    assert_eq!(live(&[("a", &[empty()])]).answer(&old).pools(0), ["a"]);
    let mut fleet = live(&[("a", &[empty()]), ("m", &[empty()])]);
    fleet.classes.pop();
    let Outcome { replicas, spared, .. } = &fleet.answer(&old).plan.outcomes[0];
    assert_eq!((replicas.len(), spared.len()), (0, 1));
}

#[test]
fn only_a_no_execute_taint_drains() {
    for (effect, placed) in [("NoSchedule", 1), ("NoExecute", 0)] {
        let mut fleet = live(&[("m", &[empty()])]);
        fleet.clusters[0].taints.push(Taint { key: "repair".into(), value: String::new(), effect: effect.into() });
        let wants = Deployment { replicas: 2, ..placed_on("m", true, wanting("old", 1, 1)) };
        let Outcome { replicas, spared, .. } = &fleet.answer(&[wants]).plan.outcomes[0];
        assert_eq!((replicas.len(), spared.len()), (placed, 0));
    }
}
