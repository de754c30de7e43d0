//! How new replicas share nodes, pools and clusters.

use serde::Deserialize;

use super::*;
use crate::dra::{Taint, Toleration};
use crate::types::Entry;

pub(super) fn gang(name: &str, workers: u32, gpus: u32) -> Deployment {
    let requests = [request("gpu", gpus, ANY_GPU)];
    let members = vec![member(Role::Leader, 1, &requests), member(Role::Worker, workers, &requests)];
    Deployment { engines: vec![engine("main", members)], ..wanting(name, 1, gpus) }
}

#[test]
fn small_pods_share_a_node_and_no_pod_spans_two() {
    let fleet = fleet(&[("pool", 2, &[gpus(8, L4)])]);
    assert_eq!(fleet.answer(&[wanting("small", 17, 1)]).pools(0).len(), 16);
    let answer = fleet.answer(&[wanting("odd", 3, 5)]);
    assert_eq!(answer.pools(0).len(), 2);
    says(&answer.miss(0, "pool").reason(), "a pod needs 5 of a node's devices, and at most 3 are free");
}

#[test]
fn synthetic_devices_run_out_too() {
    let wants = deployment("wired", 8, &[request("gpu", 1, ANY_GPU), request("nic", 1, ANY_NIC)]);
    assert_eq!(fleet(&[("pool", 1, &[gpus(8, L4), nics(2)])]).answer(&[wants]).pools(0).len(), 2);
}

#[test]
fn a_gangs_pods_may_share_a_node_and_one_that_rides_along_takes_none() {
    let fleet = fleet(&[("pool", 3, &[gpus(8, L4)])]);
    assert_eq!(fleet.answer(&[gang("halves", 5, 4)]).pools(0), ["pool"]);
    let mut wide = gang("wide", 3, 8);
    says(&fleet.answer(&[wide.clone()]).miss(0, "pool").reason(), "the pool has 3 nodes, and the engine needs 4");
    wide.engines[0].members[0].node_selector = None;
    assert_eq!(fleet.answer(&[wide]).pools(0), ["pool"]);
}

#[test]
fn a_replica_of_too_many_pods_is_refused_even_when_none_is_wanted() {
    let mut huge = Deployment { replicas: 0, ..gang("huge", 4095, 8) };
    huge.engines[0].copies = 25;
    let answer = fleet(&[("pool", 1, &[gpus(8, L4)])]).answer(&[huge, wanting("fine", 1, 1)]);
    let messages: Vec<_> = answer.plan.findings.iter().map(|finding| &finding.message).collect();
    assert_eq!(messages, ["the number of pods is 102400, and must be from 0 to 100000"]);
    assert_eq!(answer.pools(1), ["pool"]);
}

#[test]
fn every_copy_of_an_engine_goes_to_one_pool() {
    let mut wants = wanting("copied", 2, 8);
    wants.engines[0].copies = 3;
    assert_eq!(fleet(&[("a", 2, &[gpus(8, L4)]), ("b", 4, &[gpus(8, L4)])]).answer(&[wants]).pools(0), ["b"]);
}

#[test]
fn an_engine_leaves_its_best_pool_to_one_that_has_no_other() {
    let mut wants = wanting("pair", 2, 1);
    wants.engines.push(engine("big", vec![member(Role::Standalone, 1, &[request("gpu", 1, &at_least("70Gi"))])]));
    let fleet = fleet(&[("x/h100", 1, &[gpus(1, H100)]), ("x/l4", 1, &[gpus(8, L4)]), ("y/h100", 1, &[gpus(1, H100)])]);
    let answer = fleet.answer(&[wants]);
    assert_eq!(answer.pools(0), ["x/l4+x/h100"]);
    says(&answer.miss(0, "y/h100").reason(), "not for all of a replica's");
}

#[test]
fn a_search_that_runs_out_of_steps_says_so() {
    let (node, names): (&[_], Vec<_>) = (&[gpus(64, L4)], (0..11).map(|pool| format!("p{pool}")).collect());
    let mut wants = wanting("pigeons", 1, 1);
    let most_of_a_node = Engine { copies: 40, ..wants.engines[0].clone() };
    wants.engines = (0..12).map(|at| Engine { name: format!("e{at}"), ..most_of_a_node.clone() }).collect();
    let answer = fleet(&Vec::from_iter(names.iter().map(|name| (name.as_str(), 1, node)))).answer(&[wants]);
    assert_eq!(answer.miss(0, "p0").code, "out-of-budget");
}

#[test]
fn the_deployment_with_the_least_choice_goes_first() {
    let fleet = fleet(&[("h100", 1, &[gpus(8, H100)]), ("l4", 1, &[gpus(8, L4)])]);
    let answer = fleet.answer(&[wanting("any", 1, 8), deployment("big", 1, &[request("gpu", 8, &at_least("70Gi"))])]);
    assert_eq!([answer.pools(0), answer.pools(1)], [["l4"], ["h100"]]);
}

#[test]
fn replicas_spread_over_clusters_and_strand_the_least() {
    let fleet = fleet(&[("x/eight", 9, &[gpus(8, L4)]), ("x/two", 9, &[gpus(2, L4)]), ("y/eight", 9, &[gpus(8, L4)])]);
    assert_eq!(fleet.answer(&[wanting("spread", 4, 2)]).pools(0), ["x/two", "y/eight", "x/two", "y/eight"]);
}

#[test]
fn a_policy_can_rank_and_refuse_pools() {
    #[derive(Deserialize)]
    struct Packing;
    impl Policy for Packing {
        fn rank_pool(&self, candidate: &Candidate) -> Vec<i64> {
            vec![-candidate.devices_in_use]
        }

        fn refuse_pool(&self, _: &Deployment, cluster: &Cluster, _: &Pool) -> Option<String> {
            (cluster.name == "w").then(|| "it is kept".into())
        }
    }
    let node: &[_] = &[gpus(8, L4)];
    let answer =
        fleet(&[("w/a", 1, node), ("x/a", 1, node), ("y/a", 1, node)]).answer_of(&Packing, &[wanting("packed", 3, 4)]);
    assert_eq!(answer.pools(0), ["x/a", "x/a", "y/a"]);
    assert_eq!(answer.miss(0, "w/a").reason(), "it is kept");
}

#[test]
fn labels_and_taints_choose_the_clusters() {
    let node: &[_] = &[gpus(8, L4)];
    let mut fleet = fleet(&[("x/a", 1, node), ("y/a", 1, node)]);
    let region = |value: &str| vec![Entry { key: "region".into(), value: value.into() }];
    (fleet.clusters[0].labels, fleet.clusters[1].labels) = (region("eu"), region("us"));
    fleet.clusters[1].taints.push(Taint { key: "spot".into(), value: String::new(), effect: "NoSchedule".into() });
    let mut wants = Deployment { cluster_selector: region("us"), ..wanting("picky", 1, 1) };
    let answer = fleet.answer(&[wants.clone()]);
    says(&answer.miss(0, "x/a").reason(), "wants `region=us`, and the cluster has `eu`");
    says(&answer.miss(0, "y/a").reason(), "`spot:NoSchedule`");
    let (key, operator) = ("spot".into(), "Exists".into());
    wants.tolerations.push(Toleration { key, operator, value: String::new(), effect: String::new(), seconds: None });
    assert_eq!(fleet.answer(&[wants]).pools(0), ["y/a"]);
}
