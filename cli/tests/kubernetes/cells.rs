//! Seeded nodes and pods. They stay clear of the bugs of Kubernetes 1.34 that `docs/claims.md` lists.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::dra::{claim, class, node, request, slice};

pub const GATES: &str = "DRADeviceTaints=true,DRAPartitionableDevices=true,DRAExtendedResource=true,\
    DRAConsumableCapacity=true,DRADeviceBindingConditions=true";
const EXTENDED: &str = "example.com/gpu";
/// Each profile of a GPU with four memory slices: its size, and where it can start.
const PROFILES: [(u32, &[u32]); 3] = [(4, &[0]), (2, &[0, 2]), (1, &[0, 1, 2, 3])];

fn one_in(random: &mut Rng, times: u8) -> bool {
    random.u8(..times) == 0
}

pub fn classes() -> Vec<Value> {
    let class = |name: &str| class(name, &[&format!("device.driver == '{name}.example.com'")]);
    let mut classes = ["gpu", "mig", "nic", "channel", "last"].map(class);
    classes[0]["spec"]["extendedResourceName"] = EXTENDED.into();
    classes.into()
}

/// Three nodes with their devices, a channel that one zone shares, and maybe a rule that taints a GPU.
pub fn hardware(cell: u64, random: &mut Rng) -> Vec<Value> {
    let mut objects = Vec::new();
    for number in 0..3 {
        let name = format!("n-{cell}-{number}");
        let labels =
            json!({ "cell": cell.to_string(), "zone": random.choice(["a", "b"]), "rank": random.u8(..4).to_string() });
        let mut node = node(&name, labels);
        node["status"]["capacity"] =
            json!({ "cpu": random.choice([4, 8, 16]), "memory": "16Gi", "pods": random.choice([2, 110, 110]) });
        if one_in(random, 4) {
            node["status"]["capacity"][EXTENDED] = random.u8(..4).into();
        }
        let taint = json!({ "key": "team", "value": random.choice(["x", "y"]), "effect": random.choice(["NoSchedule", "NoExecute", "PreferNoSchedule"]) });
        node["spec"] = json!({ "taints": Vec::from_iter(one_in(random, 3).then_some(taint)), "unschedulable": one_in(random, 10) });
        objects.push(node);
        if one_in(random, 5) {
            let spec = json!({ "deviceSelector": { "driver": "gpu.example.com", "pool": name, "device": "gpu-0" }, "taint": { "key": "worn", "effect": "NoSchedule" } });
            objects.push(json!({ "apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule", "metadata": { "name": name }, "spec": spec }));
        }
        let gpus = (0..random.usize(1..=5)).map(|index| {
            let attributes = json!({ "model": { "int": random.u8(..2) }, "numa": { "int": random.u8(..2) } });
            let taints = Vec::from_iter(one_in(random, 8).then(|| json!({ "key": "worn", "effect": "NoSchedule" })));
            json!({ "name": format!("gpu-{index}"), "attributes": attributes, "taints": taints })
        });
        objects.push(slice(&name, "gpu.example.com", gpus));
        objects.extend((!one_in(random, 3)).then(|| partitions(&name, random.usize(1..=2))));
        let nic =
            json!({ "name": "nic", "allowMultipleAllocations": true, "capacity": { "bandwidth": { "value": "10G" } } });
        objects.extend((!one_in(random, 3)).then(|| slice(&name, "nic.example.com", [nic])));
    }
    let mut channel = slice(&format!("cell-{cell}"), "channel.example.com", [json!({ "name": "channel-0" })]);
    let here = [("cell", cell.to_string()), ("zone", "a".into())]
        .map(|(key, value)| json!({ "key": key, "operator": "In", "values": [value] }));
    (channel["spec"]["nodeName"], channel["spec"]["nodeSelector"]) =
        (Value::Null, json!({ "nodeSelectorTerms": [{ "matchExpressions": here }] }));
    objects.push(channel);
    objects
}

fn partitions(node: &str, gpus: usize) -> Value {
    let counters = |slices: std::ops::Range<u32>| {
        Value::from_iter(slices.map(|at| (format!("slice-{at}"), json!({ "value": "1" }))))
    };
    let devices = (0..gpus).flat_map(|gpu| {
        PROFILES.into_iter().flat_map(move |(size, starts)| {
            starts.iter().map(move |&start| {
                let consumes = [json!({ "counterSet": format!("gpu-{gpu}"), "counters": counters(start..start + size) })];
                json!({ "name": format!("gpu-{gpu}-{size}-{start}"), "attributes": { "size": { "int": size } }, "consumesCounters": consumes })
            })
        })
    });
    let mut slice = slice(node, "mig.example.com", devices);
    slice["spec"]["sharedCounters"] =
        (0..gpus).map(|gpu| json!({ "name": format!("gpu-{gpu}"), "counters": counters(0..4) })).collect();
    slice
}

/// A pod, after the claims and templates that it uses.
pub fn workload(cell: u64, step: usize, random: &mut Rng) -> Vec<Value> {
    let name = format!("pod-{cell}-{step}");
    let (mut objects, mut claims) = (Vec::new(), Vec::new());
    for number in 0..random.choice([0, 1, 1, 1, 2, 2, 3]).unwrap() {
        let (own, mut object) = (format!("c{number}"), claim(&format!("{name}-{number}"), devices(random)));
        let field = if random.bool() { "resourceClaimName" } else { "resourceClaimTemplateName" };
        if field == "resourceClaimTemplateName" {
            (object["kind"], object["spec"]) = ("ResourceClaimTemplate".into(), json!({ "spec": object["spec"] }));
        }
        claims.push(json!({ "name": own, field: object["metadata"]["name"] }));
        objects.push(object);
    }
    let containers = |random: &mut Rng, prefix: &str, count: usize| -> Vec<Value> {
        (0..count).map(|number| container(random, &format!("{prefix}{number}"))).collect()
    };
    let counts = [1 + usize::from(one_in(random, 4)), random.choice([0, 0, 0, 1, 2]).unwrap()];
    let mut spec = json!({
        "containers": containers(random, "main", counts[0]),
        "initContainers": containers(random, "init", counts[1]),
        "resourceClaims": claims,
        "nodeSelector": { "cell": cell.to_string() },
        "tolerations": tolerations(random),
        "affinity": one_in(random, 3).then(|| affinity(cell, random)),
    });
    if one_in(random, 5) {
        spec["nodeSelector"]["zone"] = json!(random.choice(["a", "b"]));
    }
    let metadata = json!({ "name": name, "labels": { "step": step.to_string() } });
    objects.push(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec }));
    objects
}

fn container(random: &mut Rng, name: &str) -> Value {
    let amounts = json!({ "cpu": random.choice(["100m", "500m", "1", "2500m", "4"]), "memory": random.choice(["1Gi", "1Gi", "3G", "6Gi"]) });
    let mut resources = json!({ random.choice(["requests", "limits"]).unwrap(): amounts });
    if one_in(random, 7) {
        resources["limits"][EXTENDED] = random.u8(1..=2).into();
    }
    let is_sidecar = name.starts_with("init") && random.bool();
    json!({ "name": name, "image": "unused", "resources": resources, "restartPolicy": is_sidecar.then_some("Always") })
}

fn tolerations(random: &mut Rng) -> Value {
    let all = [
        json!([]),
        json!([{ "key": "team", "value": "x" }]),
        json!([{ "key": "team", "operator": "Exists", "effect": "NoSchedule" }]),
        json!([{ "key": "team", "operator": "Exists" }]),
        json!([{ "operator": "Exists" }]),
    ];
    random.choice(all).unwrap()
}

fn affinity(cell: u64, random: &mut Rng) -> Value {
    let terms = (0..random.usize(1..=2)).map(|_| {
        let (key, operator, values) = random
            .choice([("zone", "In", &["a"][..]), ("zone", "NotIn", &["a"]), ("rank", "Gt", &["1"]), ("rank", "Lt", &["3"]), ("spot", "DoesNotExist", &[])])
            .unwrap();
        match one_in(random, 3) {
            true => json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [format!("n-{cell}-{}", random.u8(..3))] }] }),
            false => json!({ "matchExpressions": [{ "key": key, "operator": operator, "values": values }] }),
        }
    });
    json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": Value::from_iter(terms) } } })
}

/// One claim's `spec.devices`.
fn devices(random: &mut Rng) -> Value {
    let demand = |random: &mut Rng, class: &str| {
        let selector = match class {
            "gpu" => format!("device.attributes['gpu.example.com'].model == {}", random.u8(..2)),
            _ => format!("device.attributes['mig.example.com'].size == {}", random.choice([1, 2, 4]).unwrap()),
        };
        let selectors = &[&*selector][..usize::from(class == "mig" || random.bool())];
        let mut demand = request("", class, random.choice([1, 1, 2]).unwrap(), selectors)["exactly"].take();
        if class == "gpu" && one_in(random, 4) {
            demand["tolerations"] = json!([{ "key": "worn", "operator": "Exists" }]);
        }
        demand
    };
    let exactly = |name: &str, demand: Value| json!({ "name": name, "exactly": demand });
    match random.u8(..10) {
        0..3 => json!({ "requests": [exactly("gpu", demand(random, "gpu"))] }),
        3 => {
            let requests = ["a", "b"].map(|name| exactly(name, demand(random, "gpu")));
            json!({ "requests": requests, "constraints": [{ "matchAttribute": "gpu.example.com/numa" }] })
        }
        4..7 => json!({ "requests": [exactly("mig", demand(random, "mig"))] }),
        7 => {
            let subrequests = [("whole", "gpu"), ("part", "mig")].map(|(name, class)| {
                let mut subrequest = demand(random, class);
                subrequest["name"] = name.into();
                subrequest
            });
            json!({ "requests": [{ "name": "either", "firstAvailable": subrequests }] })
        }
        8 => {
            let capacity = json!({ "requests": { "bandwidth": random.choice(["3G", "6G"]) } });
            json!({ "requests": [exactly("nic", json!({ "deviceClassName": "nic", "capacity": capacity }))] })
        }
        _ => json!({ "requests": [request("channel", "channel", 1, &[])] }),
    }
}
