//! The trait that a policy implements.

use serde::Deserialize;

use crate::Rules;
use crate::features::{self, FeaturePlan, FeaturesInput};
use crate::placement::{self, Candidate, Cluster, Deployment, PlacementInput, Plan, Pool, Restriction, Target};
use crate::topology::{self, Layout, LayoutInput};
use crate::types::Finding;
use crate::{FieldEffect, SliceField};

/// Why an input cannot be decided at all.
pub type Refusal = Vec<Finding>;

/// A policy. Its fields are its settings, read from the operator's JSON, and every method has the standard behaviour
/// as its default.
pub trait Policy: Sized {
    /// The standard rules, if the policy takes them in its settings. They apply together with the methods below:
    /// either may refuse a pool, `prefer` comes ahead of the policy's ranks, and a node gets the features of both.
    fn rules(&self) -> Option<&Rules> {
        None
    }

    /// Says what is wrong with the settings beyond their shape. An error keeps the policy from being used.
    fn validate(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// Places workloads on pools. The default asks [`Self::restrict_pool`], [`Self::rank_pool`] and [`Self::rank_rack`].
    fn place(&self, input: PlacementInput) -> Result<Plan, Refusal> {
        placement::place(self, input)
    }

    /// Ranks a pool that has room for one more replica's engine. The lowest rank wins, among the pools of a cluster and
    /// then among the clusters, and names break ties.
    ///
    /// The default spreads a deployment over clusters, then prefers the pool that strands the least.
    fn rank_pool(&self, candidate: &Candidate) -> Vec<i64> {
        let Candidate { replicas_in_cluster, stranded, idle, new_nodes, unusable_nodes, .. } = *candidate;
        vec![replicas_in_cluster, stranded, idle, new_nodes, unusable_nodes]
    }

    /// Ranks a rack that has room for a gang, or a wider unit for a gang that spans racks. The lowest rank wins, and
    /// names break ties.
    ///
    /// The default takes the tightest one, and among equals the one in the fullest parent.
    fn rank_rack(&self, candidate: &Candidate) -> Vec<i64> {
        candidate.rack.iter().flat_map(|rack| [rack.nodes_left, rack.parent_idle_nodes]).collect()
    }

    /// Says why a pool or a rack was ranked ahead of the runner-up, if that is worth showing.
    fn explain_choice(&self, _chosen: &Candidate, _other: &Candidate) -> Option<String> {
        None
    }

    /// Keeps a deployment's new replicas off a pool, and may take running ones off too. The default asks
    /// [`Self::refuse_pool`].
    fn restrict_pool(&self, target: &Target) -> Option<Restriction> {
        let reason = self.refuse_pool(target.deployment, target.cluster, target.pool)?;
        Some(Restriction { reason, evict: true })
    }

    /// Says why a deployment may not use a pool, if it may not. Replicas that are there already are taken off it.
    fn refuse_pool(&self, _deployment: &Deployment, _cluster: &Cluster, _pool: &Pool) -> Option<String> {
        None
    }

    /// Judges a field of a ResourceSlice that this library does not know, such as one of a newer Kubernetes.
    fn judge_slice_field(&self, _field: &SliceField) -> FieldEffect {
        FieldEffect::Unknown
    }

    /// Lays nodes out in blocks. The default asks [`Self::block_name`].
    fn lay_out(&self, input: LayoutInput) -> Result<Layout, Refusal> {
        topology::lay_out(self, input)
    }

    /// Names a block when a rack first takes it, unless the inventory does. None leaves the usual name. So does an error,
    /// which is reported.
    fn block_name(&self, _block: &topology::NewBlock) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// Works out which Slurm nodes need other features. The default asks [`Self::node_features`].
    fn plan_features(&self, input: FeaturesInput) -> Result<FeaturePlan, Refusal> {
        features::plan(self, input)
    }

    /// Features, without the prefix, that a Slurm node gets besides those it declares. The default asks
    /// [`Self::extra_features`].
    fn node_features(&self, node: &features::Node) -> Vec<String> {
        self.extra_features(node.name, node.seat)
    }

    /// The same from a node's name and its place in the layout alone.
    fn extra_features(&self, _node: &str, _seat: Option<&features::Seat>) -> Vec<String> {
        Vec::new()
    }
}

/// The policy that overrides nothing and takes no settings. Another policy calls it for the usual answer.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standard {}

impl Policy for Standard {}
