//! The statuses of classes and clusters. The comments on the types are the CRDs' descriptions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::modelplane::status::DeploymentStatus;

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
