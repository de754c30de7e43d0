//! A live cluster to test on, with a clock that stands still.

use serde_json::{Value, json};

use super::*;
use crate::objects::Objects;
use crate::types::Entry;

pub(super) const NOW: u64 = 1_000_000;
pub(super) const TIMEOUT: u64 = 120;
const BLOCK: &str = "topology.berth.dev/block";

/// Nodes of 8 GPUs and 64 CPUs. One is named `POOL-N`, or `POOL-DOMAIN-RACK-N` where it is in a rack.
pub(super) struct Site {
    pub input: PlacementInput,
    objects: Vec<Value>,
    /// The node of each GPU that is held.
    held: Vec<String>,
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let api_version = if matches!(kind, "Node" | "Pod") { "v1" } else { "resource.k8s.io/v1" };
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

impl Site {
    pub fn new(pools: &[(&str, u32)]) -> Self {
        let devices = [gpus(8, H100)];
        let input = fleet(&Vec::from_iter(pools.iter().map(|&(name, size)| (name, size, &devices[..]))));
        let mut site = Self { input, objects: vec![object("DeviceClass", GPU, json!({}))], held: Vec::new() };
        for &(pool, size) in pools {
            (0..size).for_each(|number| site.add_node(&format!("{pool}-{number}"), json!({ POOL_LABEL: pool })));
        }
        site
    }

    /// One pool `p` of racks named `DOMAIN-RACK`, each with its nodes.
    pub fn racks(racks: &[(&str, u32)]) -> Self {
        let mut site = Self::new(&[("p", 0)]);
        for &(rack, size) in racks {
            let labels = json!({ POOL_LABEL: "p", BLOCK: rack, "domain": rack.split('-').next(), "hall": &rack[..1] });
            (0..size).for_each(|number| site.add_node(&format!("p-{rack}-{number}"), labels.clone()));
        }
        site
    }

    fn add_node(&mut self, name: &str, labels: Value) {
        let mut node = object("Node", name, json!({}));
        (node["metadata"]["labels"], node["status"]) =
            (labels, json!({ "allocatable": { "cpu": "64", "pods": "110" } }));
        let devices =
            (0..8).map(|at| json!({ "name": format!("gpu-{at}"), "capacity": { "memory": { "value": H100 } } }));
        let pool = json!({ "name": name, "generation": 1, "resourceSliceCount": 1 });
        let spec = json!({ "driver": GPU, "nodeName": name, "pool": pool, "devices": Value::from_iter(devices) });
        self.objects.extend([node, object("ResourceSlice", name, spec)]);
    }

    pub fn edit(&mut self, kind: &str, name: &str) -> &mut Value {
        self.objects.iter_mut().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap()
    }

    pub fn cordon(&mut self, node: &str) {
        self.edit("Node", node)["spec"]["unschedulable"] = true.into();
    }

    /// A pod of the namespace `team` that holds some GPUs of a node.
    pub fn run(&mut self, name: &str, node: &str, gpus: usize) {
        let first = self.held.iter().filter(|held| *held == node).count();
        self.held.extend(vec![node.to_owned(); gpus]);
        let result = |at| json!({ "request": "gpu", "driver": GPU, "pool": node, "device": format!("gpu-{at}") });
        let request = json!({ "name": "gpu", "exactly": { "deviceClassName": GPU, "count": gpus } });
        let mut claim = object("ResourceClaim", name, json!({ "devices": { "requests": [request] } }));
        claim["status"] =
            json!({ "allocation": { "devices": { "results": Value::from_iter((first..first + gpus).map(result)) } } });
        let claims = json!([{ "name": "devices", "resourceClaimName": name }]);
        let pod =
            object("Pod", name, json!({ "nodeName": node, "containers": [{ "name": "c" }], "resourceClaims": claims }));
        for mut object in [claim, pod] {
            object["metadata"]["namespace"] = "team".into();
            self.objects.push(object);
        }
    }

    /// A replica whose one pod is ready on a node.
    pub fn serving(&mut self, node: &str, gpus: usize) -> EarlierReplica {
        let name = format!("pod-{}", self.objects.len());
        self.run(&name, node, gpus);
        let mut replica = waiting(node.split('-').next().unwrap(), PodState::Ready, 0);
        (replica.pods[0].name, replica.ready, replica.waiting_since) = (name, true, None);
        replica
    }

    /// A replica of [`room::gang`] that is ready on the first nodes of a rack.
    pub fn running_gang(&mut self, rack: &str, nodes: u32) -> EarlierReplica {
        let segments =
            [(0, 1), (1, nodes - 1)].map(|(member, pods)| Segment { member, block: Some(rack.into()), pods });
        let gang = Gang {
            id: 7,
            engine: "main".into(),
            block_label: Some(BLOCK.into()),
            segments: segments.into(),
            restarts: 0,
            started: 0,
        };
        let pod = |number: u32| {
            let (pod, member) = (self.serving(&format!("p-{rack}-{number}"), 8).pods.remove(0), number.min(1));
            EarlierPod { member, segment: Some((7, member)), ..pod }
        };
        EarlierReplica {
            pods: (0..nodes).map(pod).collect(),
            gangs: vec![gang],
            ready: true,
            waiting_since: None,
            ..waiting("p", PodState::Ready, 0)
        }
    }

    pub fn live(&self) -> PlacementInput {
        let mut objects = Objects::default();
        self.objects.iter().for_each(|object| objects.add(object));
        let levels = [("block", BLOCK), ("domain", "domain"), ("hall", "hall")];
        let levels = levels.map(|(name, label)| Level { name: name.into(), label: label.into() }).into();
        let hierarchies = vec![Hierarchy { levels, nodes_per_block: 0 }];
        let live = Live { cluster: 0, objects, hierarchies, departing: Vec::new(), now: NOW, pending_timeout: TIMEOUT };
        PlacementInput { live: Some(live), ..self.input.clone() }
    }

    pub fn answer(&self, deployments: &[Deployment]) -> Answer {
        self.live().answer(deployments)
    }
}

/// A replica on a pool whose one pod has been in a state for some seconds.
pub(super) fn waiting(pool: &str, state: PodState, seconds: u64) -> EarlierReplica {
    EarlierReplica {
        cluster: "here".into(),
        pools: vec![Entry { key: "main".into(), value: pool.into() }],
        unchanged: true,
        pods: vec![EarlierPod { name: "waiting".into(), engine: "main".into(), member: 0, segment: None, state }],
        waiting_since: Some(NOW - seconds),
        ..EarlierReplica::default()
    }
}

impl Deployment {
    pub(super) fn after(self, earlier: impl IntoIterator<Item = EarlierReplica>) -> Self {
        Self { earlier: earlier.into_iter().collect(), next_gang: 8, ..self }
    }

    pub(super) fn with_pod(mut self, mut spec: Value) -> Self {
        spec.as_object_mut().unwrap().entry("containers").or_insert(json!([{ "name": "c" }]));
        self.engines[0].members[0].pod = Some(spec.to_string());
        self
    }
}

#[test]
fn declared_capacity_is_not_live_capacity() {
    let mut site = Site::new(&[("a", 2), ("b", 2)]);
    site.cordon("a-1");
    for wants in [room::gang("gang", 1, 8), wanting("pair", 2, 8)] {
        let answer = site.answer(&[wants]);
        assert!(!answer.pools(0).is_empty() && answer.pools(0).iter().all(|pool| pool == "b"));
        says(&answer.miss(0, "a").reason(), "the hardware matches, with 1 of 2 nodes usable");
    }
}

#[test]
fn room_to_grow_counts_and_a_lost_node_or_anothers_claim_does_not() {
    let mut site = Site::new(&[("a", 2)]);
    site.run("other", "a-1", 1);
    (site.input.pools[0].floor, site.input.pools[0].size) = (3, Some(5));
    let answer = site.answer(&[wanting("whole", 9, 8)]);
    assert_eq!(answer.pools(0).len(), 3);
    says(&answer.miss(0, "a").reason(), "its devices are held by `team/other`");

    let mut empty = Site::new(&[("a", 0)]);
    empty.input.pools[0].size = Some(2);
    assert_eq!(empty.answer(&[wanting("from-zero", 3, 8)]).pools(0).len(), 2);
}

#[test]
fn a_replica_goes_only_where_its_whole_pod_can_bind() {
    type Spoil = fn(&mut Site);
    let cpus = json!({ "containers": [{ "name": "c", "resources": { "requests": { "cpu": "24" } } }] });
    let cases: [(Spoil, Value, &str); 5] = [
        (
            |it| it.edit("Node", "a-0")["spec"]["taints"] = json!([{ "key": "team", "effect": "NoSchedule" }]),
            json!({}),
            "`team:NoSchedule`",
        ),
        (|it| it.edit("Node", "a-0")["status"]["allocatable"]["cpu"] = "16".into(), cpus.clone(), "cpu"),
        (
            |it| it.edit("Node", "b-0")["metadata"]["labels"]["arch"] = "arm64".into(),
            json!({ "nodeSelector": { "arch": "arm64" } }),
            "arch",
        ),
        (
            |it| drop(it.edit("ResourceSlice", "a-0")["spec"]["devices"].as_array_mut().unwrap().pop()),
            json!({}),
            "request `gpu`",
        ),
        (
            |it| {
                it.edit("ResourceSlice", "a-0")["spec"]["devices"][0]["taints"] =
                    json!([{ "key": "xid", "effect": "NoSchedule" }])
            },
            json!({}),
            "request `gpu`",
        ),
    ];
    for (spoil, pod, cause) in cases {
        let mut site = Site::new(&[("a", 1), ("b", 1)]);
        spoil(&mut site);
        let answer = site.answer(&[wanting("model", 1, 8).with_pod(pod)]);
        assert_eq!((answer.pools(0), &*answer.miss(0, "a").code), (vec!["b".into()], "nodes-unsuitable"));
        says(&answer.miss(0, "a").reason(), cause);
    }
    let mut site = Site::new(&[("a", 1)]);
    site.input.pools[0].size = Some(2);
    assert_eq!(site.answer(&[wanting("hungry", 16, 1).with_pod(cpus)]).pools(0).len(), 4);
}

#[test]
fn a_templates_own_claim_counts_too() {
    let mut site = Site::new(&[("a", 2)]);
    let pool = json!({ "name": "a-1", "generation": 1, "resourceSliceCount": 1 });
    let slice = json!({ "driver": "imex", "nodeName": "a-1", "pool": pool, "devices": [{ "name": "channel-0" }] });
    let class = json!({ "selectors": [{ "cel": { "expression": r#"device.driver == "imex""# } }] });
    let requests = json!([{ "name": "channel", "exactly": { "deviceClassName": "imex" } }]);
    let mut template =
        object("ResourceClaimTemplate", "imex", json!({ "spec": { "devices": { "requests": requests } } }));
    template["metadata"]["namespace"] = "team".into();
    site.objects.extend([object("ResourceSlice", "imex", slice), object("DeviceClass", "imex", class), template]);
    let naming = |template: &str| {
        let claims = json!([{ "name": "channel", "resourceClaimTemplateName": template }]);
        site.answer(&[wanting("linked", 4, 1).with_pod(json!({ "resourceClaims": claims }))])
    };
    assert_eq!(naming("imex").pools(0).len(), 1);
    assert_eq!(naming("missing").miss(0, "a").code, "pod-cannot-start");
}

#[test]
fn other_peoples_shares_of_one_gpu_leave_the_others_free() {
    let mut site = Site::new(&[("a", 1)]);
    site.edit("ResourceSlice", "a-0")["spec"]["devices"][0]["allowMultipleAllocations"] = true.into();
    for number in 0..8 {
        let name = format!("share-{number}");
        site.run(&name, "a-0", 1);
        let result = &mut site.edit("ResourceClaim", &name)["status"]["allocation"]["devices"]["results"][0];
        (result["device"], result["shareID"]) =
            ("gpu-0".into(), format!("00000000-0000-0000-0000-00000000000{number}").into());
        result["consumedCapacity"] = json!({ "memory": "1Gi" });
    }
    assert_eq!(site.answer(&[wanting("whole", 8, 1)]).pools(0).len(), 7);
}

#[test]
fn a_templates_own_pool_is_honoured() {
    let picky = wanting("picky", 1, 1).with_pod(json!({ "nodeSelector": { POOL_LABEL: "b" } }));
    let site = Site::new(&[("a", 1), ("b", 1)]);
    for answer in [site.answer(std::slice::from_ref(&picky)), site.input.answer(&[picky])] {
        assert_eq!((answer.pools(0), &*answer.miss(0, "a").code), (vec!["b".into()], "pool-not-selected"));
    }
}

#[test]
fn room_goes_to_the_higher_priority_and_is_taken_from_nobody() {
    let (mut site, urgent) = (Site::new(&[("a", 1)]), Deployment { priority: 100_000, ..wanting("urgent", 1, 8) });
    let low = Deployment { priority: -10, ..wanting("a-low", 1, 8) };
    assert_eq!(site.answer(&[low.clone(), urgent.clone()]).counts(), [(0, 0), (1, 0)]);
    let low = low.after([site.serving("a-0", 8)]);
    assert_eq!(site.answer(&[low, urgent]).counts(), [(1, 0), (0, 0)]);
}
