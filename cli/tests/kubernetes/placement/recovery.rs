//! Deployments that compete for room, with the controller and the API server failing under them.

use std::collections::BTreeMap;

use super::*;

/// Eight replicas of four GPUs, for three nodes.
fn rivals() -> String {
    list(["a", "b", "c", "d"].map(|name| deployment(name, 2, node_selector(4, "70Gi"))))
}

/// The templates and the counts. Which of two equal pools a replica has depends on where a controller died.
fn settled_state(cluster: &Cluster, controller: &Daemon) -> BTreeMap<String, Value> {
    cluster.wait_for_reason(&["md", "d"], "Placed", "NoRoom");
    ["a", "b", "c"].into_iter().for_each(|name| drop(wait_until_ready(cluster, name)));
    settle(controller);
    let pods = items(cluster, &["pods"]);
    assert!(pods.len() == 6 && pods.iter().all(|pod| pod["spec"]["nodeName"].is_string()));
    let objects = items(cluster, &["md,resourceclaimtemplates"]).into_iter().map(|mut object| {
        let name = format!("{} {}", object["kind"], object["metadata"]["name"]);
        if object["kind"] != "ModelDeployment" {
            return (name, object["spec"].take());
        }
        (name, object["status"]["replicas"].take())
    });
    objects.collect()
}

fn start_over(cluster: &Cluster) {
    cluster.kubectl(&["delete", "md,deployments,resourceclaimtemplates", "--all"]);
    wait_until("the devices to be free", || items(cluster, &["pods,resourceclaims"]).is_empty());
}

#[test]
fn rivals_never_overcommit_and_every_disturbance_ends_in_the_same_state() {
    let cluster = Cluster::with_berth();
    add_pools(&cluster, &[("p", 1), ("q", 2)]);
    cluster.apply(&rivals());

    let mut dry = cluster.controller(&["--dry-run"]);
    dry.wait_for_log("ResourceClaimTemplate default/a-main");
    dry.stop();
    assert!(cluster.get(&["md", "a"])["status"].is_null() && items(&cluster, &["resourceclaimtemplates"]).is_empty());

    let mut controller = cluster.controller(&[]);
    let undisturbed = settled_state(&cluster, &controller);
    controller.stop();

    start_over(&cluster);
    cluster.apply(&rivals());
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..4 {
        let doomed = cluster.controller(&[]);
        doomed.wait_for_log("leading");
        // The moment is counted in writes, so that it falls among them on a machine of any speed.
        let (writes, deadline) = (random.usize(1..6), std::time::Instant::now() + Duration::from_secs(20));
        while doomed.log().matches("wrote").count() < writes && std::time::Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    let leader = cluster.controller(&[]);
    leader.wait_for_log("leading");
    let standby = cluster.controller(&[]);
    drop(leader);
    standby.wait_for_log("leading");
    cluster.restart_api_server();
    assert_eq!(settled_state(&cluster, &standby), undisturbed);

    // A newcomer that sorts first takes nothing from those that are placed, and the watches still deliver.
    cluster.apply(&deployment("0-first", 1, node_selector(8, "70Gi")).to_string());
    cluster.wait_for_reason(&["md", "0-first"], "Placed", "NoRoom");
    cluster.kubectl(&["delete", "md", "0-first"]);
    assert_eq!(settled_state(&cluster, &standby), undisturbed);
}
