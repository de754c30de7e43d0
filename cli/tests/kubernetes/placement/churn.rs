//! A seeded run of everything that happens to a cluster in use.

use std::collections::BTreeMap;

use super::*;

const MODELS: [(&str, usize, usize); 4] = [("a", 1, 24), ("b", 2, 1), ("c", 4, 8), ("d", 8, 4)];
const NODES: [&str; 6] = ["p-0", "p-1", "p-2", "q-0", "q-1", "q-2"];
const FLAGS: [&str; 2] = ["--pending-timeout", "10s"];

/// `gpus` and `cpus` a pod. Only `b` tolerates the taint that nodes get.
fn model((name, gpus, cpus): (&str, usize, usize), replicas: usize, image: usize) -> Value {
    let mut model = deployment(name, replicas, node_selector(gpus, "1Gi"));
    let pod = &mut model["spec"]["template"]["spec"]["engines"][0]["members"][0]["template"]["spec"];
    pod["containers"] = json!([{ "name": "engine", "image": format!("v{image}"), "resources": { "requests": { "cpu": cpus.to_string() } } }]);
    pod["tolerations"] = json!([{ "key": if name == "b" { "team" } else { "none" }, "operator": "Exists" }]);
    model
}

/// What is wrong with the cluster, by the test's own count.
fn flaw(cluster: &Cluster) -> Option<String> {
    let all = items(cluster, &["md,pods,nodes"]);
    let of = |kind: &'static str| all.iter().filter(move |it| it["kind"] == kind);
    let usable =
        of("Node").filter(|it| it["spec"]["unschedulable"] != true && condition(it, "Ready")["status"] != "Unknown");
    let mut free: BTreeMap<_, _> =
        usable.map(|it| (text(&it["metadata"]["name"]), (8, 64, it["spec"]["taints"].is_array()))).collect();
    for pod in of("Pod") {
        let owner = MODELS.into_iter().find(|model| pod["metadata"]["labels"]["berth.dev/deployment"] == model.0);
        let Some(node) = pod["spec"]["nodeName"].as_str() else {
            return Some(format!("{} is not bound", pod["metadata"]["name"]));
        };
        let (_, gpus, cpus) = owner.unwrap_or(("", 3, 0));
        free.entry(node).and_modify(|left| (left.0, left.1) = (left.0 - gpus as i64, left.1 - cpus as i64));
    }
    assert!(free.values().all(|left| left.0 >= 0 && left.1 >= 0), "overcommitted: {free:?}");
    of("ModelDeployment").zip(MODELS).find_map(|(object, (name, gpus, cpus))| {
        let (status, count) = (&object["status"], |field: &str| object["status"]["replicas"][field].as_u64());
        let has_room = free.values().any(|it| it.0 >= gpus as i64 && it.1 >= cpus as i64 && (name == "b" || !it.2));
        let is_replacing = status["placements"].as_array().into_iter().flatten().any(|it| it["spared"] == true);
        let is_right = status["observedGeneration"] == object["metadata"]["generation"]
            && (count("placed") == count("bound") || (is_replacing && count("placed") < count("bound")))
            && count("bound") == count("ready")
            && (count("placed") == count("wanted") || !has_room);
        (!is_right).then(|| format!("{name} has {status} with {free:?} free"))
    })
}

#[test]
fn whenever_it_settles_what_is_placed_is_bound_and_no_room_goes_unused() {
    let seed = std::env::var("BERTH_TEST_SEED").map_or(13, |seed| seed.parse().unwrap());
    let (cluster, mut random) = (Cluster::with_berth(), fastrand::Rng::with_seed(seed));
    add_pools(&cluster, &[("p", 3), ("q", 3)]);
    let (mut controller, mut specs) = (cluster.controller(&FLAGS), [(2, 0); 4]);
    let mut kinds: Vec<_> = (0..18).map(|step| step % 9).collect();
    random.shuffle(&mut kinds);
    for (round, kinds) in kinds.chunks(3).enumerate() {
        for (step, kind) in kinds.iter().enumerate() {
            let (node, spec) = (NODES[random.usize(..NODES.len())], &mut specs[random.usize(..MODELS.len())]);
            match kind {
                0 | 1 => spec.0 = random.usize(0..7),
                2 => spec.1 += 1,
                3 => drop(cluster.kubectl(&["cordon", node])),
                4 => drop(cluster.kubectl(&["taint", "node", node, "team=x:NoSchedule", "--overwrite"])),
                5 => lose(&cluster, node),
                6 => {
                    let name = format!("other-{round}-{step}");
                    let claim = dra::claim(&name, json!({ "requests": [dra::request("gpu", NVIDIA, 3, &[])] }));
                    cluster.create([claim, dra::pod(&name)]);
                }
                7 => drop(cluster.kubectl(&[
                    "delete",
                    "pods",
                    "--field-selector",
                    &format!("spec.nodeName={node}"),
                    "--force",
                ])),
                _ => controller = cluster.controller(&FLAGS),
            }
            cluster
                .apply(&list(MODELS.into_iter().zip(specs).map(|(it, (replicas, image))| model(it, replicas, image))));
        }
        let mut last = None;
        wait_until("the cluster to be right", || {
            start_pods(&cluster);
            cluster.kubectl(&[
                "delete",
                "pods",
                "-l",
                "!berth.dev/deployment",
                "--field-selector",
                "spec.nodeName=",
                "--force",
            ]);
            let flaw = flaw(&cluster);
            if flaw != last {
                eprintln!("seed {seed}, round {round}: {flaw:?}");
            }
            last = flaw;
            last.is_none()
        });
    }
    wait_until("the cluster to be right and at rest", || {
        start_pods(&cluster);
        settle(&controller);
        flaw(&cluster).is_none()
    });
}
