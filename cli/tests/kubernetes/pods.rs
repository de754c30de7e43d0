//! `berth explain` foretells the real scheduler on seeded pods, in clusters that fill up.
//!
//! The cluster has many cells of three nodes, and a pod keeps to one cell, so that each step tries a pod in every cell.
//! `BERTH_CELLS=FIRST..END` names other seeds, one for each cell.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::cells::{self, GATES};
use crate::support::dra::{claim, list, node, pod, request, slice};
use crate::support::kubernetes::{Cluster, condition};
use crate::support::{Scratch, berth, wait_for, wait_until};

const PATIENCE: Duration = Duration::from_secs(60);
const STEPS: usize = 8;
const KINDS: &str = "deviceclasses,resourceslices,devicetaintrules,resourceclaims,resourceclaimtemplates,nodes,pods";

#[test]
fn the_scheduler_does_with_whole_pods_as_foretold() {
    let seeds = std::env::var("BERTH_CELLS").unwrap_or_else(|_| "0..6".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut cells: Vec<_> =
        (first.parse().unwrap()..end.parse().unwrap()).map(|seed| (seed, Rng::with_seed(seed))).collect();
    let cluster = Cluster::with_gates(GATES);
    let hardware = cells.iter_mut().flat_map(|(cell, random)| cells::hardware(*cell, random));
    // Watches are ordered, so once a last claim has got a last device, the scheduler has seen the rest.
    let last = [
        node("last", json!({})),
        slice("last", "last.example.com", [json!({ "name": "only" })]),
        claim("last", json!({ "requests": [request("only", "last", 1, &[])] })),
        pod("last"),
    ];
    cluster.create(cells::classes().into_iter().chain(hardware).chain(last));
    wait_until("the scheduler to catch up", || cluster.get(&["pod", "last"])["spec"]["nodeName"].is_string());

    let (scratch, mut verdicts) = (Scratch::new(), BTreeMap::<String, usize>::new());
    for step in 0..STEPS {
        let objects: Vec<_> =
            cells.iter_mut().flat_map(|(cell, random)| cells::workload(*cell, step, random)).collect();
        let dump = scratch.write("dump.json", cluster.kubectl(&["get", KINDS, "-o", "json"]));
        let new = scratch.write("new.json", list(objects.clone()));
        let names = cells.iter().map(|(cell, _)| format!("--pod=pod-{cell}-{step}"));
        let args: Vec<_> = ["explain", &dump, &new, "-o", "json", "--kubernetes-version=1.34"]
            .map(String::from)
            .into_iter()
            .chain(names)
            .collect();
        let foretold = berth(&args.iter().map(String::as_str).collect::<Vec<_>>()).json()["pods"].take();
        cluster.create(objects);
        compare(&cluster, step, foretold.as_array().unwrap());
        foretold
            .as_array()
            .unwrap()
            .iter()
            .for_each(|pod| *verdicts.entry(pod["verdict"].to_string()).or_default() += 1);
        cluster.kubectl(&["delete", "pods", "--field-selector=spec.nodeName=", "--force", "--wait=false"]);
    }
    println!("{verdicts:?}");
    assert_eq!((verdicts.len(), verdicts.values().sum::<usize>()), (2, cells.len() * STEPS), "{verdicts:?}");
}

/// Every pod must get the verdict that was foretold, and a bound one a node and devices that were.
fn compare(cluster: &Cluster, step: usize, foretold: &[Value]) {
    let by_name = |list: &Value| -> BTreeMap<String, Value> {
        let items = list["items"].as_array().unwrap().iter();
        items.map(|item| (item["metadata"]["name"].as_str().unwrap().into(), item.clone())).collect()
    };
    let start = Instant::now();
    let pods = wait_for("the scheduler's verdicts", || {
        let pods = by_name(&cluster.get(&["pods", "-l", &format!("step={step}")]));
        let is_settled = |it: &Value| {
            let scheduled = condition(&pods[it["name"].as_str().unwrap()], "PodScheduled");
            // The scheduler may try a pod before it has seen its claim, and then tries again.
            scheduled["status"] == "True" || scheduled.is_object() && it["verdict"] != "allocated"
        };
        (foretold.iter().all(is_settled) || start.elapsed() > PATIENCE).then_some(pods)
    });
    let claims = by_name(&cluster.get(&["resourceclaims"]));
    let wrong = foretold.iter().filter_map(|foretold| {
        let pod = &pods[foretold["name"].as_str().unwrap()];
        let is_right = match &pod["spec"]["nodeName"] {
            Value::Null => {
                foretold["verdict"] == "unallocatable" && condition(pod, "PodScheduled")["reason"] == "Unschedulable"
            }
            node => {
                let fit = foretold["fits"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|it| it["nodes"].as_array().unwrap().contains(node));
                foretold["verdict"] == "allocated" && fit.is_some_and(|fit| is_as_chosen(pod, &claims, &fit["chosen"]))
            }
        };
        (!is_right).then(|| format!("{}\n{}\n{foretold}", pod["spec"], pod["status"]))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n\n"));
}

fn is_as_chosen(pod: &Value, claims: &BTreeMap<String, Value>, chosen: &Value) -> bool {
    chosen.as_object().unwrap().iter().all(|(name, choice)| {
        let (claim, request) = name.split_once('/').unwrap();
        let entries = [&pod["status"]["resourceClaimStatuses"], &pod["spec"]["resourceClaims"]];
        let entry = entries.into_iter().filter_map(Value::as_array).flatten().find(|entry| entry["name"] == claim);
        let stored = &entry.unwrap_or(&pod["status"]["extendedResourceClaimStatus"])["resourceClaimName"];
        let results =
            claims[stored.as_str().unwrap()]["status"]["allocation"]["devices"]["results"].as_array().unwrap();
        let request =
            choice["subrequest"].as_str().map_or(request.into(), |subrequest| format!("{request}/{subrequest}"));
        results.iter().filter(|result| entry.is_none() || result["request"] == request).count() == choice["count"]
    })
}
