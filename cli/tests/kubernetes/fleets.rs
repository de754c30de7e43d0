//! `berth explain` foretells the scheduler on seeded fleets that fill up, share pools and are published anew.
//!
//! `BERTH_FLEETS=FIRST..END` names other seeds, for a longer run.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::dra::{NVIDIA, claim, class, list, node, pod, request, slice};
use crate::support::kubernetes::{Cluster, condition};
use crate::support::{Scratch, berth, wait_for, wait_until};

const NODES: [(&str, &str); 3] = [("n0", "east"), ("n1", "east"), ("n2", "west")];
const CLAIMS_PER_FLEET: usize = 8;
const BARRIER: &str = "barrier.example.com";

#[test]
fn the_scheduler_does_as_foretold_on_fleets_in_use() {
    let seeds = std::env::var("BERTH_FLEETS").unwrap_or_else(|_| "0..2".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let cluster = Cluster::start();
    let classes = [NVIDIA, BARRIER].map(|driver| class(driver, &[&format!("device.driver == '{driver}'")]));
    cluster.apply(&list(NODES.map(|(name, zone)| node(name, json!({ "zone": zone }))).into_iter().chain(classes)));

    let mut verdicts = BTreeMap::<_, usize>::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut random = Rng::with_seed(seed);
        for step in 0..CLAIMS_PER_FLEET {
            let name = format!("claim-{seed}-{step}");
            let pools = ["n0", "n1", "n2", "shared"].into_iter().filter(|_| step == 0 || random.u8(..8) == 0);
            let slices = Vec::from_iter(pools).into_iter().flat_map(|pool| generation(&mut random, pool, step));
            let objects = Vec::from_iter(slices).into_iter().chain([claim(&name, demands(&mut random))]);
            publish(&cluster, &name, objects);
            let pinned = NODES.get(random.usize(..2 * NODES.len())).map(|(name, _)| *name);
            *verdicts.entry(compare(&cluster, &name, pinned)).or_default() += 1;
        }
        cluster.kubectl(&["delete", "pods,resourceclaims,resourceslices", "--all", "--force"]);
    }
    println!("{verdicts:?}");
    assert!(verdicts.contains_key("allocated") && verdicts.contains_key("unallocatable"), "{verdicts:?}");
}

/// A pool's next slices, one of which may be missing. The earlier ones stay, as they do while a driver updates them.
fn generation(random: &mut Rng, pool: &str, generation: usize) -> Vec<Value> {
    let count = random.usize(1..=2);
    let published = count - usize::from(count > 1 && random.u8(..4) == 0);
    let part = |part: usize| {
        let devices = (0..random.usize(1..=3)).map(|index| {
            let attributes = json!({ "model": { "int": random.u8(..2) }, "numa": { "int": random.u8(..2) } });
            json!({ "name": format!("gpu-{part}-{index}"), "attributes": attributes })
        });
        let mut slice = slice(pool, NVIDIA, devices);
        slice["metadata"]["name"] = format!("{pool}-{generation}-{part}").into();
        slice["spec"]["pool"] = json!({ "name": pool, "generation": generation, "resourceSliceCount": count });
        if pool == "shared" {
            let (name, zone) = random.choice(NODES).unwrap();
            let in_zone = json!({ "matchExpressions": [{ "key": "zone", "operator": "In", "values": [zone] }] });
            let reaches = [
                ("nodeName", json!(name)),
                ("allNodes", json!(true)),
                ("nodeSelector", json!({ "nodeSelectorTerms": [in_zone] })),
            ];
            let (field, reach) = random.choice(reaches).unwrap();
            slice["spec"].as_object_mut().unwrap().remove("nodeName");
            slice["spec"][field] = reach;
        }
        slice
    };
    (0..published).map(part).collect()
}

/// No selector raises an error, since whether the scheduler comes to one depends on its random order of pools.
fn demands(random: &mut Rng) -> Value {
    let demand = |random: &mut Rng, name: &str| {
        let model = format!("device.attributes['{NVIDIA}'].model == {}", random.u8(..2));
        let mut demand = request(name, NVIDIA, random.usize(1..=2), &[&*model][..random.usize(..2)])["exactly"].take();
        if name == "a" && random.u8(..5) == 0 {
            (demand["allocationMode"], demand["count"]) = (json!("All"), Value::Null);
        }
        demand
    };
    let mut requests = vec![json!({ "name": "a", "exactly": demand(random, "a") })];
    if random.u8(..3) == 0 {
        let subrequests = ["x", "y"].map(|name| {
            let mut subrequest = demand(random, name);
            subrequest["name"] = name.into();
            subrequest
        });
        requests.push(json!({ "name": "b", "firstAvailable": subrequests }));
    }
    let is_exact = requests[0]["exactly"]["count"].is_number();
    let same_numa = (is_exact && random.u8(..3) == 0).then(|| json!({ "matchAttribute": format!("{NVIDIA}/numa") }));
    json!({ "requests": requests, "constraints": Vec::from_iter(same_numa) })
}

/// Watches are ordered, so once a later claim has got a later device, the scheduler has seen `objects` too.
fn publish(cluster: &Cluster, name: &str, objects: impl Iterator<Item = Value>) {
    let name = format!("after-{name}");
    let mut device = slice("n0", BARRIER, [json!({ "name": "only" })]);
    (device["metadata"]["name"], device["spec"]["pool"]["name"]) = (json!(name), json!(name));
    let barrier = [device, claim(&name, json!({ "requests": [request("only", BARRIER, 1, &[])] })), pod(&name)];
    cluster.create(objects.chain(barrier));
    wait_until("the scheduler to catch up", || cluster.get(&["pod", &name])["spec"]["nodeName"].is_string());
}

/// Has the scheduler try the claim, on one node or on all, and returns the verdict that both gave.
fn compare(cluster: &Cluster, name: &str, pinned: Option<&str>) -> &'static str {
    let mut dump = cluster.get(&["deviceclasses,resourceslices,resourceclaims,nodes"]);
    let mut pod = pod(name);
    if let Some(pinned) = pinned {
        dump["items"].as_array_mut().unwrap().retain(|it| it["kind"] != "Node" || it["metadata"]["name"] == pinned);
        let term = json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [pinned] }] });
        let affinity = json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [term] } });
        pod["spec"]["affinity"] = json!({ "nodeAffinity": affinity });
    }
    let scratch = Scratch::new();
    let explained = berth(&[
        "explain",
        &scratch.write("dump.json", dump.to_string()),
        "--claim",
        name,
        "-o",
        "json",
        "--kubernetes-version=1.34",
    ]);
    let foretold = explained.json()["claims"][0].take();

    cluster.apply(&pod.to_string());
    let (pod, scheduled) = wait_for("the scheduler's verdict", || {
        let pod = cluster.get(&["pod", name]);
        let scheduled = condition(&pod, "PodScheduled");
        scheduled.is_object().then_some((pod, scheduled))
    });
    let verdict = match scheduled["reason"].as_str() {
        None => "allocated",
        Some("Unschedulable") => "unallocatable",
        Some(_) => "runtime-error",
    };
    assert_eq!(foretold["verdict"], verdict, "{name}: {scheduled}\n{foretold}\n{dump}");
    if verdict == "allocated" {
        let mut fits = foretold["fits"].as_array().unwrap().iter().flat_map(|fit| fit["nodes"].as_array().unwrap());
        assert!(fits.any(|node| *node == pod["spec"]["nodeName"]), "{name}: {}\n{foretold}\n{dump}", pod["spec"]);
    } else {
        cluster.kubectl(&["delete", "pod,resourceclaim", name]);
    }
    verdict
}
