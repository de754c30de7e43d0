//! `berth place -o json`.

use berth_checks::placement::{blocks, causes};
use berth_engine::placement::{self, Outcome};
use serde::Serialize;

use super::Placed;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    deployments: Vec<Deployment<'a>>,
    findings: serde_json::Value,
}

#[derive(Serialize)]
struct Deployment<'a> {
    name: &'a str,
    namespace: &'a str,
    wanted: u32,
    placed: usize,
    replicas: Vec<Replica<'a>>,
    templates: Vec<Template<'a>>,
    misses: Vec<Miss<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Replica<'a> {
    cluster: &'a str,
    /// One for each engine.
    pools: Vec<&'a str>,
    /// The racks of its gangs.
    blocks: Vec<&'a str>,
}

#[derive(Serialize)]
struct Template<'a> {
    name: String,
    engine: &'a str,
    member: u32,
    pools: Vec<Pool<'a>>,
}

#[derive(Serialize)]
struct Miss<'a> {
    engine: &'a str,
    pools: Vec<Pool<'a>>,
    code: &'a str,
    reason: String,
    help: Option<&'a str>,
}

#[derive(Serialize)]
struct Pool<'a> {
    cluster: &'a str,
    name: &'a str,
}

impl<'a> Report<'a> {
    pub fn new(placed: &'a Placed) -> Self {
        Self {
            deployments: placed.each().map(|(spec, outcome)| Deployment::new(placed, spec, outcome)).collect(),
            findings: crate::json::findings(&placed.findings),
        }
    }
}

impl<'a> Deployment<'a> {
    fn new(placed: &'a Placed, spec: &'a placement::Deployment, outcome: &'a Outcome) -> Self {
        let input = &placed.declared.input;
        let pool = |&position: &u32| {
            let pool = &input.pools[position as usize];
            Pool { cluster: &input.clusters[pool.cluster as usize].name, name: &pool.name }
        };
        let engine = |position: u32| spec.engines[position as usize].name.as_str();
        let replicas = outcome.replicas.iter().map(|replica| Replica {
            cluster: replica.pools.first().map_or("", |first| pool(first).cluster),
            pools: replica.pools.iter().map(|position| pool(position).name).collect(),
            blocks: blocks(&replica.gangs).into_iter().collect(),
        });
        let templates = placed.model(outcome).templates.into_iter().map(|template| Template {
            name: template.name,
            engine: engine(template.claim.engine),
            member: template.claim.member,
            pools: template.claim.pools.iter().map(pool).collect(),
        });
        let misses = outcome.misses.iter().map(|miss| Miss {
            engine: engine(miss.engine),
            pools: miss.pools.iter().map(pool).collect(),
            code: &miss.code,
            reason: causes(miss),
            help: miss.help.as_deref(),
        });
        Self {
            name: &spec.name,
            namespace: &spec.namespace,
            wanted: spec.replicas,
            placed: outcome.replicas.len(),
            replicas: replicas.collect(),
            templates: templates.collect(),
            misses: misses.collect(),
            notes: &outcome.notes,
        }
    }
}
