//! The room in a Kubernetes cluster, found by placing replicas as the controller would.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{CapacityReport, Displaced, NodeUse, Unit, by_pool, drain, roomiest};
use crate::allocation::{Fleet, Matcher};
use crate::placement::catalog::Catalog;
use crate::placement::job::Job;
use crate::placement::planner::Planner;
use crate::placement::room::{Room, accelerators, free_devices, takes_pods};
use crate::placement::shapes::Shapes;
use crate::placement::workload::{MAX_REPLICAS, Workload};
use crate::placement::{ClaimKind, POOL_LABEL, PlacementInput, PodState};
use crate::rules::Ruled;
use crate::types::{Finding, Subject};
use crate::{Policy, Refusal, words};

/// The taints that Berth's pods tolerate.
const GPU_TAINTS: [&str; 3] = ["nvidia.com/gpu", "amd.com/gpu", "modelplane.ai/cpu"];

pub(super) fn measure(
    policy: &impl Policy,
    mut input: PlacementInput,
    without: &[String],
) -> Result<CapacityReport, Refusal> {
    let (fleet, mut findings) = (input.take_fleet(policy)?, Vec::new());
    let (reals, mut nodes): (Vec<_>, Vec<_>) = count_nodes(&input, &fleet, &mut findings).into_iter().unzip();
    let drained: BTreeSet<_> = drain(&mut nodes, without)?.into_iter().map(|node| reals[node]).collect();
    let (hit, own_pods) = displace(&mut input, &fleet, &drained);

    let policy = Ruled::new(policy, &input);
    let catalog = Catalog::new(&input, &mut findings)?;
    let (workloads, _) = Workload::all(&catalog, &mut findings);
    let shapes = Shapes::new(&catalog, &fleet);
    let mut jobs: Vec<_> = workloads.iter().map(|workload| Job::new(&policy, &shapes, workload)).collect();
    jobs.iter_mut().for_each(|job| job.wanted = job.wanted.min(job.workload.spec.earlier.len()));
    let mut planner = Planner::new(&policy, Room::new(&catalog, &fleet, &drained), input.now());
    planner.room.stop_growth();
    planner.plan(&mut jobs);
    jobs.sort_by_key(|job| job.workload.position);

    let moved = jobs.iter().filter_map(|job| {
        let hit = Some(&hit[job.workload.position as usize]).filter(|hit| !hit.is_empty())?;
        let placed = job.replicas.iter().filter(|it| it.earlier.is_none_or(|earlier| hit.contains(&earlier))).count();
        Some(Displaced {
            subject: job.workload.spec.subject(),
            count: hit.len() as u32,
            fits: placed.min(hit.len()) as u32,
        })
    });
    let mut displaced: Vec<_> = moved.collect();
    displaced.extend(move_other_pods(&mut planner.room, &drained, &own_pods));

    let mut more = vec![None; input.deployments.len()];
    for job in &mut jobs {
        let (start, count) = (planner.room.mark(), if job.is_stalled { 0 } else { MAX_REPLICAS as usize });
        more[job.workload.position as usize] = Some(planner.search(job).fill(count) as u32);
        planner.room.undo(start);
    }
    let spare = |name: &str| input.pools.iter().find(|pool| pool.name == name).map_or(0, |pool| pool.spare_nodes);
    let largest = by_pool(&nodes).into_iter().flat_map(|(pool, nodes)| roomiest(pool, &nodes, spare(pool))).collect();
    findings.extend(policy.findings());
    Ok(CapacityReport { nodes, largest, more, displaced, findings })
}

/// The nodes that have accelerators, a pool or a rack, by name and with their positions in the fleet.
fn count_nodes(input: &PlacementInput, fleet: &Fleet, findings: &mut Vec<Finding>) -> Vec<(usize, NodeUse)> {
    let driver = |pool: &str| {
        let pool = input.pools.iter().find(|it| it.name == pool)?;
        let class = input.classes.iter().find(|class| class.name == pool.class_name)?;
        class.devices.iter().find(|it| it.claim == ClaimKind::Dra).map(|it| it.driver.as_str())
    };
    let count = |real: usize| {
        let (node, mut hierarchies) = (&fleet.nodes[real], input.live.iter().flat_map(|live| &live.hierarchies));
        let hierarchy = hierarchies.find(|it| it.levels.first().is_some_and(|rack| node.label(&rack.label).is_some()));
        let levels = hierarchy.iter().flat_map(|it| &it.levels);
        let units = levels.filter_map(|it| Some(Unit { level: it.name.clone(), name: node.label(&it.label)?.into() }));
        let pool = node.label(POOL_LABEL).unwrap_or_default();
        let devices = accelerators(fleet, real, driver(pool));
        let counted = NodeUse {
            name: node.name.clone(),
            pool: pool.into(),
            units: units.collect(),
            devices: devices.len() as u32,
            free: free_devices(fleet, &fleet.usage, real, &devices),
            usable: takes_pods(fleet, real) && !devices.is_empty(),
            busy: devices.iter().any(|&device| !fleet.usage.is_untouched(fleet, real, device)),
        };
        (counted.devices > 0 || !counted.pool.is_empty() || !counted.units.is_empty()).then_some((real, counted))
    };
    let mut nodes: Vec<_> = (0..fleet.nodes.len()).filter_map(count).collect();
    nodes.sort_by(|a, b| a.1.name.cmp(&b.1.name));

    // A taint that a whole pool has is one that its users tolerate. Any other keeps them off the node.
    let taints = |real: usize| fleet.nodes[real].taints.iter().filter(|it| !GPU_TAINTS.contains(&it.key.as_str()));
    let mut common = BTreeMap::<String, Vec<_>>::new();
    for (real, node) in nodes.iter().filter(|(_, node)| node.usable) {
        let shared = common.entry(node.pool.clone()).or_insert_with(|| taints(*real).collect());
        shared.retain(|taint| fleet.nodes[*real].taints.contains(taint));
    }
    for (real, node) in nodes.iter_mut().filter(|(_, node)| node.usable) {
        node.usable = taints(*real).all(|taint| common[&node.pool].contains(&taint));
    }
    for (pool, taints) in common.into_iter().filter(|(_, taints)| !taints.is_empty()) {
        let taints = words::names(taints.into_iter().map(words::taint), 3);
        findings.push(Finding::note(
            "pool-tainted",
            format!("the room in `{pool}` is only for pods that tolerate {taints}"),
        ));
    }
    nodes
}

/// Marks the replicas' pods on drained nodes as gone.
/// Gives each deployment's replicas that had one, and all their pods.
fn displace(
    input: &mut PlacementInput,
    fleet: &Fleet,
    drained: &BTreeSet<usize>,
) -> (Vec<BTreeSet<u32>>, BTreeSet<usize>) {
    let (mut hit, mut own) = (vec![BTreeSet::new(); input.deployments.len()], BTreeSet::new());
    for (deployment, hit) in input.deployments.iter_mut().zip(&mut hit) {
        for (replica, position) in deployment.earlier.iter_mut().zip(0..) {
            for pod in &mut replica.pods {
                let Some(known) = fleet.position("Pod", &deployment.namespace, &pod.name) else { continue };
                own.insert(known);
                if fleet.pods[known].node.is_some_and(|node| drained.contains(&node)) {
                    (pod.state, replica.ready) = (PodState::Gone, false);
                    hit.insert(position);
                }
            }
        }
    }
    (hit, own)
}

/// Looks for another node for each other pod that holds devices on a drained node, largest first. A claim whose pod is
/// not known stands for one that asks for nothing else.
fn move_other_pods(room: &mut Room, drained: &BTreeSet<usize>, own: &BTreeSet<usize>) -> Vec<Displaced> {
    let fleet = room.fleet;
    let lost: BTreeSet<_> =
        drained.iter().flat_map(|&node| fleet.nodes[node].devices()).filter(|&it| fleet.devices[it].is_local).collect();
    let held = |claim: usize| fleet.grant_of_claim(claim).devices().filter(|device| lost.contains(device)).count();
    let pods = drained.iter().flat_map(|&node| &fleet.nodes[node].pods);
    let pods = pods.filter(|pod| !own.contains(pod) && !fleet.is_daemon(**pod)).map(|&pod| {
        let pod = &fleet.pods[pod];
        let mut spec = fleet.objects.spec(&fleet.objects.items[pod.item]);
        if let Some(spec) = spec.as_object_mut() {
            spec.retain(|field, _| field != "resourceClaims" && field != "nodeName");
        }
        (&pod.subject, spec, pod.claims.clone())
    });
    let tolerations = GPU_TAINTS.map(|key| json!({ "key": key, "operator": "Exists" }));
    let bare = json!({ "containers": [{ "name": "main" }], "tolerations": tolerations });
    let claims = (0..fleet.claims.len()).filter(|&claim| fleet.claims[claim].pods.is_empty() && held(claim) > 0);
    let claims = claims.map(|claim| (&fleet.claims[claim].subject, bare.clone(), vec![claim]));
    let devices = |claims: &[usize]| claims.iter().map(|&claim| held(claim)).sum::<usize>();
    let mut users: Vec<_> = pods.chain(claims).filter(|(.., claims)| devices(claims) > 0).collect();
    users.sort_by_cached_key(|(subject, _, claims)| (std::cmp::Reverse(devices(claims)), subject.name.clone()));

    let others = || (0..fleet.nodes.len()).filter(|node| !drained.contains(node) && takes_pods(fleet, *node));
    let relocate = |(subject, spec, claims): (&Subject, Value, Vec<usize>)| {
        let claim = |&it: &usize| fleet.objects.field(&fleet.objects.items[fleet.claims[it].item], "spec", "devices");
        let claims: Vec<Value> = claims.iter().map(claim).collect();
        let claims: Vec<_> = claims.iter().map(|claim| ("devices", claim)).collect();
        let matcher = Matcher::for_template(fleet, &subject.namespace, &spec, &claims).ok();
        let free = |node: usize| fleet.nodes[node].devices().filter(|&it| room.usage.is_free(node, it)).count();
        let grants = others().filter_map(|node| Some((free(node), matcher.as_ref()?.fit(&room.usage, node)?)));
        let grant = grants.min_by_key(|(free, _)| *free);
        grant.iter().for_each(|(_, grant)| room.take_elsewhere(grant));
        Displaced { subject: subject.clone(), count: 1, fits: grant.is_some().into() }
    };
    users.into_iter().map(relocate).collect()
}
