//! A ModelDeployment's status, which is also where its placements are stored. The comments on the types are the CRD's
//! descriptions.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::placement::{self, Deployment, Gang};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::observed::Tags;
use super::workload::Maker;

/// Where the replicas are and how far they have come.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DeploymentStatus {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The digest of the policy that last changed this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// How many replicas have come how far.
    pub replicas: Counts,
    /// The labels of the pods that take requests, for a HorizontalPodAutoscaler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// The Service over those pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    /// `External` once the pods are taken to be your own, unless `spec.workload` says whose they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<Maker>,
    /// Where pods were lately not bound in time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setbacks: Vec<Setback>,
    /// Where the replicas are. The controller reads this back, so that they stay there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub placements: Vec<Placement>,
    /// The ResourceClaimTemplates for the pods, including those of a workload of your own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Claim>,
    /// Why the other pools do not fit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub misses: Vec<Miss>,
    /// `Placed`, `Deployed` and `Ready`, and `AsDeclared` while the real devices differ from a class.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Counts {
    /// The spec's `replicas`.
    pub wanted: u32,
    /// Replicas with a pool for each engine.
    pub placed: u32,
    /// Replicas whose pods all have a node and their devices.
    pub bound: u32,
    /// Replicas whose pods are all ready.
    pub ready: u32,
}

/// Some replicas that run the same on the same pools. A replica with a gang has an entry to itself.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Placement {
    /// The InferenceCluster.
    pub cluster: String,
    /// Each engine's pool.
    pub pools: BTreeMap<String, String>,
    /// The racks of its gangs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<String>,
    /// How many.
    pub replicas: u32,
    /// A digest of the devices that the engines asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demand: Option<String>,
    /// A digest of the spec that they run, and after a `-` one of their claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The copies of each engine that has more than one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub copies: BTreeMap<String, u32>,
    /// The engines whose pods are your own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub external: BTreeSet<String>,
    /// Each copy of an engine that has a leader.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gangs: Vec<GangStatus>,
    /// True for replicas that are left as they are and do not count as placed, such as those that await a replacement.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spared: bool,
    /// True for replicas whose pods have not appeared. They hold no room.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stalled: bool,
    /// True for replicas that are to be replaced although the spec is the same, as when their claim would now differ.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

/// A leader and its workers.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GangStatus {
    /// Its pods' `berth.dev/gang` label. A gang that starts anew gets a new one.
    pub id: u32,
    /// The engine's name.
    pub engine: String,
    /// The Node label that names its racks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_label: Option<String>,
    /// Its pods, in the order of their ranks.
    pub segments: Vec<Segment>,
    /// How often it has been restarted in quick succession.
    pub restarts: u32,
    /// When it was placed, in seconds since 1970.
    pub started: i64,
    /// A digest of its pods' uids, from when they were first all bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods: Option<String>,
}

/// Some of one member's pods.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Segment {
    /// The member's position in the engine, from 0.
    pub member: u32,
    /// Their rack, unless they may be anywhere in the pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    /// How many.
    pub pods: u32,
}

/// A pool or a rack that is avoided for a while.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Setback {
    /// The pool.
    pub pool: String,
    /// The rack, unless it is the whole pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    /// When it is tried again, in seconds since 1970.
    pub until: i64,
    /// A digest of the spec that it is about.
    pub revision: String,
}

/// The claim of one member's pods.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Claim {
    /// The engine's name.
    pub engine: String,
    /// The member's position in the engine, from 0.
    pub member: u32,
    /// The member's pods in one replica.
    pub pods: u32,
    /// The pools on which they use this template.
    pub pools: Vec<String>,
    /// The ResourceClaimTemplate's name.
    pub template: String,
}

/// Some pools that cannot take an engine.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Miss {
    /// The engine's name.
    pub engine: String,
    /// The pools.
    pub pools: Vec<String>,
    /// A stable name for the kind of reason.
    pub code: String,
    /// The reason, with the value seen.
    pub reason: String,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl DeploymentStatus {
    pub fn has_failed_write(&self) -> bool {
        self.conditions.iter().any(|condition| condition.reason == "WriteFailed")
    }
}

impl Placement {
    pub(super) fn copies(deployment: &Deployment) -> BTreeMap<String, u32> {
        deployment.engines.iter().filter(|it| it.copies != 1).map(|it| (it.name.clone(), it.copies)).collect()
    }

    pub(super) fn copies_of(&self, engine: &str) -> u32 {
        self.copies.get(engine).copied().unwrap_or(1)
    }

    /// The label of its pods. Those of the first release have none, and their revision has only its first part.
    pub fn pod_revision(&self) -> Option<&str> {
        self.revision.as_deref().filter(|revision| revision.contains('-'))
    }

    /// Whether it runs the spec that has this digest.
    pub(super) fn runs(&self, digest: &str) -> bool {
        !self.outdated && self.revision.as_ref().is_some_and(|revision| revision.starts_with(digest))
    }

    /// Whether an object or a pod with these tags is one of those that run it.
    pub fn is_run_by(&self, tags: &Tags) -> bool {
        tags.pool.is_some()
            && self.pools.get(&tags.engine) == tags.pool.as_ref()
            && self.pod_revision() == tags.revision.as_deref()
            && tags.gang.is_none_or(|id| self.gangs.iter().any(|gang| gang.id == id))
    }

    /// Whether their pods are the same ones.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.gangs == other.gangs && self.revision == other.revision && self.pools == other.pools
    }

    pub(super) fn with_gangs(self, gangs: Vec<GangStatus>) -> Self {
        let blocks: BTreeSet<_> = gangs.iter().flat_map(|it| &it.segments).filter_map(|it| it.block.clone()).collect();
        Self { blocks: blocks.into_iter().collect(), gangs, ..self }
    }

    pub(super) fn add_to(self, placements: &mut Vec<Self>) {
        let flags = |it: &Self| (it.spared, it.stalled, it.outdated);
        let is_same = |it: &&mut Self| it.is_like(&self) && it.cluster == self.cluster && flags(it) == flags(&self);
        match self.gangs.is_empty().then(|| placements.iter_mut().find(is_same)).flatten() {
            Some(same) => same.replicas += self.replicas,
            None => placements.push(self),
        }
    }
}

impl GangStatus {
    pub(super) fn new(gang: &Gang, pods: Option<String>) -> Self {
        let Gang { id, engine, block_label, segments, restarts, started } = gang.clone();
        let segments = segments.into_iter().map(|it| Segment { member: it.member, block: it.block, pods: it.pods });
        Self { id, engine, block_label, segments: segments.collect(), restarts, started: started.cast_signed(), pods }
    }
}

impl From<&GangStatus> for Gang {
    fn from(gang: &GangStatus) -> Self {
        let GangStatus { id, engine, block_label, segments, restarts, started, .. } = gang.clone();
        let segments =
            segments.into_iter().map(|it| placement::Segment { member: it.member, block: it.block, pods: it.pods });
        Self { id, engine, block_label, segments: segments.collect(), restarts, started: started.unsigned_abs() }
    }
}

impl From<&Setback> for placement::Setback {
    fn from(Setback { pool, block, until, .. }: &Setback) -> Self {
        Self { pool: pool.clone(), block: block.clone(), until: until.unsigned_abs() }
    }
}
