//! Gangs in racks: the demand that is turned away under churn, and what one more gang costs in a large cluster.

use std::collections::BTreeMap;

use berth_engine::objects::Objects;
use berth_engine::placement::{Deployment, Live, PlacementInput};
use berth_host_k8s::modelplane::{self, usual_hierarchy};
use berth_input::{Document, Input, Source, objects};
use serde_json::{Value, json};

use crate::measure::{STANDARD, heading, median, milliseconds, ms, row, scaled};
use crate::support::dra::{self, NVIDIA, list};
use crate::support::modelplane::{H100, class, cluster, deployment, gpu_node, node_selector, runnable_gang};

const RACKS: usize = 32;
const RACK: usize = 18;
/// Each size of gang, with its weight.
const SIZES: [(usize, usize); 5] = [(1, 40), (2, 25), (4, 15), (8, 12), (16, 8)];
const LOAD: f64 = 0.85;
const ARRIVALS: usize = 3000;
/// These fill the cluster, and are not counted.
const WARM_UP: usize = 400;
/// One run's share swings by more than the good choosers differ.
const SEEDS: u64 = 6;

fn cut(object: &Value) -> Objects {
    objects::of(&Document::from_object(object)).unwrap()
}

/// An idle cluster whose nodes can be held, with a deployment for each size of gang.
struct Site {
    input: PlacementInput,
    hardware: Vec<Objects>,
    /// For each node, a claim on all its GPUs.
    claims: Vec<Objects>,
    gangs: BTreeMap<usize, Deployment>,
}

impl Site {
    fn new(nodes: usize) -> Self {
        let hardware = (0..nodes).flat_map(|at| {
            let [mut node, slice] = gpu_node(&format!("n{at}"), "m");
            node["metadata"]["labels"]["topology.berth.dev/block"] = format!("{:03}", at / RACK).into();
            node["metadata"]["labels"]["topology.berth.dev/domain"] = format!("d{}", at / RACK / 4).into();
            [node, slice]
        });
        let claim = |at: usize| {
            let node = format!("n{at}");
            let result =
                |gpu| json!({ "request": "gpu", "driver": NVIDIA, "pool": node, "device": format!("gpu-{gpu}") });
            let mut claim = dra::claim(&node, json!({ "requests": [dra::request("gpu", NVIDIA, 8, &[])] }));
            claim["status"] =
                json!({ "allocation": { "devices": { "results": Value::from_iter((0..8).map(result)) } } });
            cut(&claim)
        };
        let gangs = SIZES.map(|(size, _)| match size {
            1 => deployment("01", 1, node_selector(8, "70Gi")),
            _ => runnable_gang(&format!("{size:02}"), size - 1),
        });
        let declared = list([class("h100", H100), cluster("here", &[("m", "h100", nodes)])].into_iter().chain(gangs));
        let declared = Input::from_sources([Source::decode("input.json", declared.into()).unwrap()]).unwrap();
        let mut input = modelplane::read(&declared).unwrap().input;
        Self {
            gangs: SIZES.iter().map(|(size, _)| *size).zip(std::mem::take(&mut input.deployments)).collect(),
            hardware: hardware.chain([dra::class(NVIDIA, &[])]).map(|object| cut(&object)).collect(),
            claims: (0..nodes).map(claim).collect(),
            input,
        }
    }

    /// With all but `free` nodes of each rack held.
    fn question(&self, free: &[usize], size: Option<usize>) -> PlacementInput {
        let held = self.claims.iter().enumerate().filter(|(at, _)| at % RACK >= free[at / RACK]).map(|it| it.1);
        let (objects, hierarchies) = (objects::join(self.hardware.iter().chain(held)), vec![usual_hierarchy()]);
        let live = Live { cluster: 0, objects, hierarchies, departing: Vec::new(), now: 0, pending_timeout: 120 };
        let deployments = Vec::from_iter(size.map(|size| self.gangs[&size].clone()));
        PlacementInput { live: Some(live), deployments, ..self.input.clone() }
    }

    /// A single pod's rack is the scheduler's choice. Its affinity takes it to the fullest one with room.
    fn choose(&self, free: &[usize], size: usize) -> Option<usize> {
        let plan = STANDARD.ask(&self.question(free, Some(size))).unwrap();
        match plan.outcomes[0].replicas.first()?.gangs.first() {
            Some(gang) => gang.segments[0].block.as_ref()?.parse().ok(),
            None => best_fit(free, size),
        }
    }
}

fn best_fit(free: &[usize], size: usize) -> Option<usize> {
    (0..free.len()).filter(|&rack| free[rack] >= size).min_by_key(|&rack| free[rack])
}

/// The share of the nodes asked for that is turned away. The arrivals depend on the seed alone.
fn rejected(seed: u64, mut free: Vec<usize>, choose: impl Fn(&[usize], usize) -> Option<usize>) -> f64 {
    let sizes: Vec<_> = SIZES.iter().flat_map(|&(size, weight)| vec![size; weight]).collect();
    let rate = LOAD * (RACKS * RACK * sizes.len()) as f64 / sizes.iter().sum::<usize>() as f64;
    let (mut random, mut now, mut asked, mut refused) = (fastrand::Rng::with_seed(seed), 0.0, 0, 0);
    let mut running: Vec<(f64, usize, usize)> = Vec::new();
    for arrival in 0..WARM_UP + scaled(ARRIVALS) {
        let ([gap, life], size) = ([(); 2].map(|()| -(1.0 - random.f64()).ln()), sizes[random.usize(..sizes.len())]);
        now += gap / rate;
        running.extract_if(.., |(end, ..)| *end < now).for_each(|(_, rack, size)| free[rack] += size);
        let counted = if arrival < WARM_UP { 0 } else { size };
        asked += counted;
        match choose(&free, size) {
            Some(rack) => {
                free[rack] -= size;
                running.push((now + life, rack, size));
            }
            None => refused += counted,
        }
    }
    refused as f64 / asked as f64
}

pub fn run() {
    let site = Site::new(RACKS * RACK);
    let in_racks = |choose: &dyn Fn(&[usize], usize) -> Option<usize>| {
        Vec::from_iter((1..=SEEDS).map(|seed| rejected(seed, vec![RACK; RACKS], choose)))
    };
    heading(&["Racks chosen by", "Demand turned away", "With each seed"]);
    let shares = [
        ("First fit", in_racks(&|free, size| free.iter().position(|&free| free >= size))),
        ("Best fit", in_racks(&best_fit)),
        ("Berth", in_racks(&|free, size| site.choose(free, size))),
        ("No racks at all", Vec::from_iter((1..=SEEDS).map(|seed| rejected(seed, vec![RACKS * RACK], best_fit)))),
    ];
    for (name, shares) in shares {
        let each = Vec::from_iter(shares.iter().map(|share| format!("{:.1}", 100.0 * share))).join(", ");
        row(&[name.into(), format!("{:.1}%", 100.0 * shares.iter().sum::<f64>() / SEEDS as f64), each]);
    }

    let nodes = scaled(5000);
    let (site, free) = (Site::new(nodes), Vec::from_iter((0..nodes.div_ceil(RACK)).map(|rack| rack % (RACK + 1))));
    let questions = [None, Some(16)].map(|size| site.question(&free, size));
    let runs: Vec<_> =
        (0..15).map(|_| questions.each_ref().map(|it| milliseconds(|| drop(STANDARD.ask(it).unwrap())))).collect();
    println!();
    heading(&[&format!("One call on {nodes} nodes, half of them held"), "Time"]);
    row(&["With no deployment".into(), ms(median(runs.iter().map(|run| run[0])))]);
    row(&["More for a gang of 16".into(), ms(median(runs.iter().map(|run| run[1] - run[0])))]);
}
