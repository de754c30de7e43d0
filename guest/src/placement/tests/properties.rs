//! What holds for any fleet and any deployments.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::types::Entry;

/// Up to four pools of up to three nodes, in two clusters.
fn fleets() -> impl Strategy<Value = PlacementInput> {
    prop::collection::vec((0..2, 0..4u32, 1..9u32, any::<bool>(), 0..3u32), 1..5).prop_map(|pools| {
        let pool = |(index, (cluster, size, count, is_big, wired))| {
            let devices = [Some(gpus(count, if is_big { H100 } else { L4 })), (wired > 0).then(|| nics(wired))];
            (format!("c{cluster}/p{index}"), size, Vec::from_iter(devices.into_iter().flatten()))
        };
        let pools: Vec<_> = pools.into_iter().enumerate().map(pool).collect();
        fleet(&Vec::from_iter(pools.iter().map(|(name, size, devices)| (name.as_str(), *size, &devices[..]))))
    })
}

fn deployments() -> impl Strategy<Value = Vec<Deployment>> {
    let engines = prop::collection::vec((1..6u32, any::<bool>(), 0..2u32, 0..3u32, 1..3u32), 1..3);
    let one_engine = |(index, (count, is_big, wired, workers, copies))| {
        let gpu = request("gpu", count, &at_least(if is_big { "70Gi" } else { "1Gi" }));
        let requests = Vec::from_iter([gpu].into_iter().chain((wired > 0).then(|| request("nic", wired, ANY_NIC))));
        let members = match workers {
            0 => vec![member(Role::Standalone, 1, &requests)],
            _ => vec![member(Role::Leader, 1, &requests), member(Role::Worker, workers, &requests)],
        };
        Engine { copies, ..engine(&format!("e{index}"), members) }
    };
    prop::collection::vec((0..4u32, engines), 1..5).prop_map(move |deployments| {
        let one = |(index, (replicas, engines)): (usize, (u32, Vec<_>))| Deployment {
            engines: engines.into_iter().enumerate().map(one_engine).collect(),
            ..wanting(&format!("d{index}"), replicas, 1)
        };
        deployments.into_iter().enumerate().map(one).collect()
    })
}

/// Some pods, and the GPUs and NICs of one.
type Gang = (u32, [u32; 2]);

/// Whether the gangs fit the nodes in any way at all. The first gang may still use the nodes from `from` on.
fn packs(gangs: &mut [Gang], nodes: &mut [[u32; 2]], from: usize) -> bool {
    let Some(&(pods, needs)) = gangs.first() else { return true };
    if pods == 0 {
        return packs(&mut gangs[1..], nodes, 0);
    }
    (from..nodes.len()).any(|node| {
        let free = nodes[node];
        let (Some(gpus), Some(nics)) = (free[0].checked_sub(needs[0]), free[1].checked_sub(needs[1])) else {
            return false;
        };
        (nodes[node], gangs[0].0) = ([gpus, nics], pods - 1);
        let fits = packs(gangs, nodes, node);
        (nodes[node], gangs[0].0) = (free, pods);
        fits
    })
}

/// By deployment, its pools and then each pool's reasons.
fn summary(answer: &Answer) -> BTreeMap<String, (Vec<String>, Vec<String>)> {
    let one = |(position, outcome): (usize, &Outcome)| {
        let reasons = outcome.misses.iter().flat_map(|miss| miss.pools.iter().map(move |&pool| (pool, miss.reason())));
        let mut reasons: Vec<_> = reasons.map(|(pool, reason)| format!("{}: {reason}", answer.name(pool))).collect();
        reasons.sort();
        (answer.input.deployments[position].name.clone(), (answer.pools(position), reasons))
    };
    answer.plan.outcomes.iter().enumerate().map(one).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(200) })]

    #[test]
    fn what_is_placed_fits_and_what_is_not_has_a_reason_for_every_pool(fleet in fleets(), deployments in deployments()) {
        let answer = fleet.answer(&deployments);
        prop_assert_eq!(&answer.plan.findings, &[]);
        let mut loads = vec![Vec::new(); fleet.pools.len()];
        for (deployment, outcome) in deployments.iter().zip(&answer.plan.outcomes) {
            for (engine, &pool) in outcome.replicas.iter().flat_map(|it| deployment.engines.iter().zip(&it.pools)) {
                let requests = &engine.members[0].node_selector.as_ref().unwrap().requests;
                let needs = [0, 1].map(|at| requests.get(at).map_or(0, |it| it.exactly.as_ref().unwrap().count as u32));
                let pods = engine.members.iter().map(|member| member.pods).sum();
                loads[pool as usize].extend(vec![(pods, needs); engine.copies as usize]);
            }
            let reasons: usize = outcome.misses.iter().map(|miss| miss.pools.len()).sum();
            let is_complete = outcome.replicas.len() == deployment.replicas as usize;
            prop_assert!(is_complete || reasons == fleet.pools.len() * deployment.engines.len());
        }
        for ((pool, class), mut gangs) in fleet.pools.iter().zip(&fleet.classes).zip(loads) {
            let node = [0, 1].map(|at| class.devices.get(at).map_or(0, |device| device.count));
            gangs.sort_by_key(|&(_, needs)| std::cmp::Reverse(needs));
            prop_assert!(packs(&mut gangs, &mut vec![node; pool.size.unwrap() as usize], 0), "{} is overcommitted", pool.name);
        }
    }

    #[test]
    fn the_order_of_the_input_changes_nothing(
        (fleet, classes, pools) in fleets().prop_flat_map(|it| (Just(it.clone()), Just(it.classes).prop_shuffle(), Just(it.pools).prop_shuffle())),
        (deployments, shuffled) in deployments().prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle())),
    ) {
        let last = fleet.clusters.len() as u32 - 1;
        let pools = pools.into_iter().map(|pool| Pool { cluster: last - pool.cluster, ..pool }).collect();
        let clusters = fleet.clusters.iter().rev().cloned().collect();
        let other = PlacementInput { classes, clusters, pools, ..PlacementInput::default() };
        prop_assert_eq!(summary(&fleet.answer(&deployments)), summary(&other.answer(&shuffled)));
    }

    #[test]
    fn asking_again_moves_nothing(fleet in fleets(), mut deployments in deployments()) {
        let first = fleet.answer(&deployments);
        for (deployment, outcome) in deployments.iter_mut().zip(&first.plan.outcomes) {
            for replica in &outcome.replicas {
                let pools = deployment.engines.iter().zip(replica.pools.iter().map(|&pool| &fleet.pools[pool as usize]));
                let cluster = fleet.clusters[fleet.pools[replica.pools[0] as usize].cluster as usize].name.clone();
                let pools = pools.map(|(engine, pool)| Entry { key: engine.name.clone(), value: pool.name.clone() }).collect();
                deployment.earlier.push(EarlierReplica { cluster, pools, unchanged: true, gangs: replica.gangs.clone(), ..EarlierReplica::default() });
            }
        }
        let second = fleet.answer(&deployments);
        for position in 0..deployments.len() {
            prop_assert!(second.pools(position).starts_with(&first.pools(position)));
        }
    }
}
