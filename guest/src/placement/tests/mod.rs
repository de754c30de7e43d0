//! Placement, natively, with the builders that its tests share.

mod earlier;
mod gangs;
mod live;
mod matching;
mod properties;
mod room;

use super::*;
use crate::Standard;
use crate::dra::{Capacity, Demand, DeviceClaim, Property, PropertyValue, Request, Selector};

const GPU: &str = "gpu.nvidia.com";
const NIC: &str = "nic.nvidia.com";
const ANY_GPU: &str = r#"device.driver == "gpu.nvidia.com""#;
const ANY_NIC: &str = r#"device.driver == "nic.nvidia.com""#;
const L4: &str = "23034Mi";
const H100: &str = "81559Mi";

fn at_least(memory: &str) -> String {
    format!(r#"device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("{memory}")) >= 0"#)
}

fn gpus(count: u32, memory: &str) -> ClassDevice {
    let memory = PropertyValue::Capacity(Capacity { value: memory.into(), request_policy: None });
    let properties = vec![Property { name: "memory".into(), value: memory }];
    let (driver, device_class_name) = (GPU.into(), GPU.into());
    ClassDevice { name: "gpu".into(), claim: ClaimKind::Dra, driver, device_class_name, count, properties }
}

fn nics(count: u32) -> ClassDevice {
    let (driver, device_class_name) = (NIC.into(), NIC.into());
    ClassDevice {
        name: "ib".into(),
        claim: ClaimKind::Synthetic,
        driver,
        device_class_name,
        count,
        properties: Vec::new(),
    }
}

impl ClassDevice {
    fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.properties.push(Property { name: name.into(), value: PropertyValue::String(value.into()) });
        self
    }
}

fn demand(count: u32, cel: &str) -> Demand {
    Demand {
        device_class_name: String::new(),
        selectors: vec![Selector { cel: Some(cel.into()) }],
        allocation_mode: String::new(),
        count: count.into(),
        admin_access: None,
        tolerations: Vec::new(),
        capacity: Vec::new(),
    }
}

fn request(name: &str, count: u32, cel: &str) -> Request {
    Request { name: name.into(), exactly: Some(demand(count, cel)), first_available: Vec::new() }
}

fn member(role: Role, pods: u32, requests: &[Request]) -> Member {
    let claim = DeviceClaim { requests: requests.into(), constraints: Vec::new(), config: Vec::new() };
    Member {
        path: "spec".into(),
        role,
        pods,
        node_selector: (!requests.is_empty()).then_some(claim),
        ..Member::default()
    }
}

fn engine(name: &str, members: Vec<Member>) -> Engine {
    Engine { name: name.into(), members, ..Engine::default() }
}

fn deployment(name: &str, replicas: u32, requests: &[Request]) -> Deployment {
    Deployment {
        namespace: "team".into(),
        name: name.into(),
        replicas,
        engines: vec![engine("main", vec![member(Role::Standalone, 1, requests)])],
        ..Deployment::default()
    }
}

/// Replicas of one pod with some GPUs.
fn wanting(name: &str, replicas: u32, gpus: u32) -> Deployment {
    deployment(name, replicas, &[request("gpu", gpus, ANY_GPU)])
}

/// Pools, each with a class of its own, named `pool` or `cluster/pool`.
fn fleet(pools: &[(&str, u32, &[ClassDevice])]) -> PlacementInput {
    let mut input = PlacementInput::default();
    for &(full_name, size, devices) in pools {
        let (cluster, name) = full_name.split_once('/').unwrap_or(("here", full_name));
        if !input.clusters.iter().any(|known| known.name == cluster) {
            input.clusters.push(Cluster { name: cluster.into(), ..Cluster::default() });
        }
        let cluster = input.clusters.iter().position(|known| known.name == cluster).unwrap() as u32;
        input.classes.push(InferenceClass { name: full_name.into(), devices: devices.into() });
        let (name, class_name) = (name.into(), full_name.into());
        input.pools.push(Pool { cluster, name, class_name, size: Some(size), floor: size, ..Pool::default() });
    }
    input
}

/// A plan whose pools go by their full names.
struct Answer {
    input: PlacementInput,
    plan: Plan,
}

impl PlacementInput {
    fn answer(&self, deployments: &[Deployment]) -> Answer {
        self.answer_of(&Standard {}, deployments)
    }

    fn answer_of(&self, policy: &impl Policy, deployments: &[Deployment]) -> Answer {
        let input = Self { deployments: deployments.into(), ..self.clone() };
        let mut plan = policy.place(input.clone()).unwrap();
        plan.outcomes.sort_by_key(|outcome| outcome.deployment);
        Answer { input, plan }
    }
}

impl Answer {
    fn name(&self, pool: u32) -> &str {
        &self.input.pools[pool as usize].class_name
    }

    /// Each replica's pools, joined by `+`.
    fn pools(&self, deployment: usize) -> Vec<String> {
        let names = |replica: &Replica| replica.pools.iter().map(|&pool| self.name(pool)).collect::<Vec<_>>().join("+");
        self.plan.outcomes[deployment].replicas.iter().map(names).collect()
    }

    /// Each deployment's replicas that are placed, and those that are spared.
    fn counts(&self) -> Vec<(usize, usize)> {
        self.plan.outcomes.iter().map(|outcome| (outcome.replicas.len(), outcome.spared.len())).collect()
    }

    #[track_caller]
    fn miss(&self, deployment: usize, pool: &str) -> &Miss {
        let mut misses = self.plan.outcomes[deployment].misses.iter();
        misses.find(|miss| miss.pools.iter().any(|&it| self.name(it) == pool)).unwrap()
    }

    /// The first deployment's first claim.
    fn claim(&self) -> &DeviceClaim {
        &self.plan.outcomes[0].claims[0].claim
    }
}

impl Miss {
    fn reason(&self) -> String {
        self.causes.iter().map(|cause| cause.message.as_str()).collect::<Vec<_>>().join("; ")
    }
}

#[track_caller]
fn says(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
