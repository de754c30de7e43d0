//! Turns the policy's answer for one ModelDeployment into its next status.

use berth_checks::placement::{causes, pool_names, reasons};
use berth_engine::Digest;
use berth_engine::placement::{Deployment, Outcome, Replica};

use super::cached::Custom;
use super::drift::{self, Findings};
use super::progress::Progress;
use super::question::each_replica;
use super::status::{Claim, Counts, DeploymentStatus, Miss, Placement};
use super::world::World;
use crate::controller::conditions::{Conditions, clipped};
use crate::modelplane::{Declared, NoDeployment, Objects, demand};

/// An object has a size limit, and `berth explain` has none.
const MOST_MISSES: usize = 64;
const MOST_POOLS: usize = 64;
const REASON_BYTES: usize = 2048;

/// How far the writes that change a deployment's pods have come.
pub(super) enum Writes {
    Unneeded,
    Due,
    Made,
    Failed(String),
}

/// A condition without its type.
#[derive(Clone)]
pub(super) struct Verdict {
    pub holds: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Verdict {
    pub fn yes(reason: &'static str, message: impl Into<String>) -> Self {
        Self { holds: true, reason, message: message.into() }
    }

    pub fn no(reason: &'static str, message: impl Into<String>) -> Self {
        Self { holds: false, reason, message: message.into() }
    }

    pub fn set(&self, kind: &str, conditions: &mut Conditions) {
        conditions.set(kind, self.holds, self.reason, &self.message);
    }
}

/// A status but for its conditions, one of which depends on how the writes go.
pub(super) struct Report<'a> {
    pub object: &'a Custom<DeploymentStatus>,
    pub status: DeploymentStatus,
    /// None leaves whatever exists alone.
    pub objects: Option<Objects<'a>>,
    placed: Verdict,
    /// Assuming that the writes succeed.
    deployed: Verdict,
    progress: Progress,
}

impl<'a> Report<'a> {
    /// For a deployment that the policy has not judged. Its replicas stay as they are.
    pub fn undecided(world: &World, object: &'a Custom<DeploymentStatus>, cause: Verdict) -> Self {
        let spec: serde_json::Value = serde_json::from_str(object.document.json()).unwrap_or_default();
        let wanted = spec["spec"]["replicas"].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(1);
        let mut status = DeploymentStatus { misses: Vec::new(), ..object.status.clone() };
        status.replicas = Counts { wanted, ..Counts::default() };
        status.placements.iter_mut().for_each(|placement| placement.spared = true);
        Self::new(world, object, status, None, cause, Verdict::no("NotPlaced", "nothing is written until it is placed"))
    }

    pub fn decided(
        world: &World,
        object: &'a Custom<DeploymentStatus>,
        (declared, policy): (&Declared, &Digest),
        outcome: &'a Outcome,
    ) -> Self {
        let (input, objects) = (&declared.input, declared.objects(outcome));
        let deployment = &input.deployments[outcome.deployment as usize];
        let names =
            |pools: &[u32]| pools.iter().take(MOST_POOLS).map(|&it| input.pools[it as usize].name.clone()).collect();
        let claims = objects.templates.iter().map(|template| {
            let (engine, member) = (&deployment.engines[template.claim.engine as usize], template.claim.member);
            Claim {
                engine: engine.name.clone(),
                member,
                pods: engine.copies.saturating_mul(engine.members[member as usize].pods),
                pools: names(&template.claim.pools),
                template: template.name.clone(),
            }
        });
        let misses = outcome.misses.iter().take(MOST_MISSES).map(|miss| Miss {
            engine: deployment.engines[miss.engine as usize].name.clone(),
            pools: names(&miss.pools),
            code: miss.code.clone(),
            reason: clipped(&causes(miss), REASON_BYTES),
            help: miss.help.as_ref().map(|help| clipped(help, REASON_BYTES)),
        });
        let only_spared = outcome.replicas.is_empty() && !outcome.spared.is_empty();
        let status = DeploymentStatus {
            policy: Some(policy.to_string()),
            replicas: Counts { wanted: deployment.replicas, placed: outcome.replicas.len() as u32, bound: 0, ready: 0 },
            placements: placements(declared, deployment, outcome, &object.status),
            claims: if only_spared { object.status.claims.clone() } else { claims.collect() },
            misses: misses.collect(),
            ..DeploymentStatus::default()
        };
        let (placed, deployed) = (placed(declared, deployment, outcome), deployed(declared, deployment, outcome));
        Self::new(world, object, status, Some(objects), placed, deployed)
    }

    fn new(
        world: &World,
        object: &'a Custom<DeploymentStatus>,
        mut status: DeploymentStatus,
        objects: Option<Objects<'a>>,
        placed: Verdict,
        deployed: Verdict,
    ) -> Self {
        let progress = Progress::new(world, object, &status.claims);
        status.observed_generation = object.generation;
        status.replicas.bound = progress.bound.min(status.replicas.wanted);
        status.replicas.ready = progress.ready.min(status.replicas.wanted);
        // Only its pods' claims keep others out of a spared replica's room. Without them, it must fit anew.
        for placement in status.placements.iter_mut().filter(|it| it.spared && !progress.holds_devices) {
            placement.demand = None;
        }
        Self { object, status, objects, placed, deployed, progress }
    }

    /// The whole status. `drift` is None while it is not known.
    pub fn status(&self, before: &DeploymentStatus, writes: Writes, drift: Option<&Findings>) -> DeploymentStatus {
        let (deployed, ready) = match writes {
            Writes::Unneeded => (self.deployed.clone(), self.ready(false)),
            Writes::Due => (Verdict::no("Applying", "its objects are being written"), self.ready(true)),
            Writes::Made => (self.deployed.clone(), self.ready(true)),
            Writes::Failed(cause) => (Verdict::no("WriteFailed", cause), Verdict::no("NotDeployed", self.counts())),
        };
        let mut conditions = Conditions::new(&before.conditions, self.object.generation);
        self.placed.set("Placed", &mut conditions);
        deployed.set("Deployed", &mut conditions);
        ready.set("Ready", &mut conditions);
        drift::set(drift, &self.object.document.subject, &before.conditions, &mut conditions);
        DeploymentStatus { conditions: conditions.list, ..self.status.clone() }
    }

    fn counts(&self) -> String {
        let Counts { wanted, placed, bound, ready } = self.status.replicas;
        format!("of {wanted} wanted, {placed} placed, {bound} bound and {ready} ready")
    }

    fn ready(&self, is_changing: bool) -> Verdict {
        let (Counts { wanted, bound, ready, .. }, counts) = (self.status.replicas, self.counts());
        match &self.progress.obstacle {
            _ if !self.placed.holds => Verdict::no("NotPlaced", counts),
            Some((reason, cause)) => Verdict::no(reason, format!("{counts}; {cause}")),
            None if bound > 0 && (is_changing || self.progress.is_rolling) => Verdict::no("RollingOut", counts),
            None if ready == wanted => Verdict::yes("Ready", counts),
            None if bound == 0 && !self.deployed.holds => Verdict::no("NoWorkload", counts),
            None => Verdict::no("Starting", counts),
        }
    }
}

/// Replicas on the same pools are one entry, in the order in which they were placed.
fn placements(declared: &Declared, spec: &Deployment, outcome: &Outcome, before: &DeploymentStatus) -> Vec<Placement> {
    let (input, demand) = (&declared.input, demand(spec));
    let placed = outcome.replicas.iter().filter_map(|Replica { pools }| {
        let pools: Vec<_> = pools.iter().map(|&pool| &input.pools[pool as usize]).collect();
        Some(Placement {
            cluster: input.clusters[pools.first()?.cluster as usize].name.clone(),
            pools: spec
                .engines
                .iter()
                .zip(pools)
                .map(|(engine, pool)| (engine.name.clone(), pool.name.clone()))
                .collect(),
            replicas: 1,
            demand: Some(demand.clone()),
            spared: false,
        })
    });
    let earlier: Vec<_> = each_replica(before).collect();
    let spared = outcome.spared.iter().filter_map(|&position| earlier.get(position as usize));
    let mut placements = Vec::<Placement>::new();
    for next in placed.chain(spared.map(|&placement| Placement { spared: true, ..placement.clone() })) {
        match placements
            .iter_mut()
            .find(|it| (&it.pools, &it.cluster, it.spared) == (&next.pools, &next.cluster, next.spared))
        {
            Some(same) => same.replicas += 1,
            None => placements.push(Placement { replicas: 1, ..next }),
        }
    }
    placements
}

fn placed(declared: &Declared, deployment: &Deployment, outcome: &Outcome) -> Verdict {
    let share = format!("{} of {} replicas are placed", outcome.replicas.len(), deployment.replicas);
    let mut pools: Vec<_> = outcome.replicas.iter().flat_map(|replica| replica.pools.iter().copied()).collect();
    pools.sort_unstable();
    pools.dedup();
    let share = if pools.is_empty() { share } else { format!("{share}, on {}", pool_names(&declared.input, &pools)) };
    if outcome.replicas.len() == deployment.replicas as usize {
        return Verdict::yes("Placed", share);
    }
    let spared = match outcome.spared.len() {
        0 => String::new(),
        count => format!(", and {count} that no longer fit are left running"),
    };
    let lacks_room = outcome.misses.iter().any(|miss| matches!(miss.code.as_str(), "no-room" | "too-few-nodes"));
    let message = format!("{share}{spared}; {}", reasons(&declared.input, deployment, outcome));
    Verdict::no(if lacks_room { "NoRoom" } else { "NoMatchingPool" }, message)
}

fn deployed(declared: &Declared, deployment: &Deployment, outcome: &Outcome) -> Verdict {
    match declared.workloads[outcome.deployment as usize].left_to_others().next() {
        Some((engine, cause)) => {
            let reason = match cause {
                NoDeployment::NeedsServingStack(_) => "NeedsServingStack",
                NoDeployment::Gang => "Gang",
                NoDeployment::NoPodTemplate => "NoPodTemplate",
            };
            let engine = &deployment.engines[engine].name;
            Verdict::no(
                reason,
                format!("no Deployment is made for `{engine}`: {cause}; attach your own to `status.claims`"),
            )
        }
        None if outcome.replicas.is_empty() && deployment.replicas > 0 => {
            Verdict::no("NotPlaced", "nothing is written until it is placed")
        }
        None => Verdict::yes("Deployed", "each placed engine has its Deployment"),
    }
}
