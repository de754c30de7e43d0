//! The statuses of the three kinds. The comments on the types are the CRDs' descriptions.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A status with conditions.
pub(super) trait Status: PartialEq + Serialize + Send + Sync + 'static {
    fn conditions(&self) -> &[Condition];
}

impl Status for ClassStatus {
    fn conditions(&self) -> &[Condition] {
        &self.conditions
    }
}

impl Status for ClusterStatus {
    fn conditions(&self) -> &[Condition] {
        &self.conditions
    }
}

impl Status for DeploymentStatus {
    fn conditions(&self) -> &[Condition] {
        &self.conditions
    }
}

/// Whether the class can be used.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(super) struct ClassStatus {
    /// `Valid`, and `AsDeclared`, which is false where the class differs from its pools' ResourceSlices.
    pub conditions: Vec<Condition>,
}

/// Whether the controller places on the cluster.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(super) struct ClusterStatus {
    /// `Local` is true for the InferenceCluster that stands for this cluster, which alone has `Valid`.
    pub conditions: Vec<Condition>,
    /// The nodes that each pool has now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<PoolStatus>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(super) struct PoolStatus {
    /// The pool's name.
    pub name: String,
    /// The Nodes with its label.
    pub nodes: u32,
    /// Those that are neither cordoned nor lost.
    pub usable: u32,
}

/// Where the replicas are and how far they have come.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct DeploymentStatus {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The digest of the policy that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// How many replicas have come how far.
    pub replicas: Counts,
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
pub(super) struct Counts {
    /// The spec's `replicas`.
    pub wanted: u32,
    /// Replicas with a pool for each engine.
    pub placed: u32,
    /// Replicas whose claiming pods all have a node and their devices.
    pub bound: u32,
    /// Replicas whose claiming pods are all ready.
    pub ready: u32,
}

/// Some replicas on the same pools.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(super) struct Placement {
    /// The InferenceCluster.
    pub cluster: String,
    /// Each engine's pool.
    pub pools: BTreeMap<String, String>,
    /// How many.
    pub replicas: u32,
    /// A digest of what the engines asked for when room was set aside for them. Absent while none is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demand: Option<String>,
    /// True for replicas that no longer fit, and are left running because they have nowhere to go.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spared: bool,
}

/// The claim of one member's pods.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(super) struct Claim {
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
pub(super) struct Miss {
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
