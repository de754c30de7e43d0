//! What a policy is told when it restricts or ranks a pool or a rack.

use super::{Cluster, Deployment, Engine, InferenceClass, Pool};

/// A pool that a deployment might use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target<'a> {
    pub deployment: &'a Deployment,
    pub cluster: &'a Cluster,
    pub pool: &'a Pool,
    /// None where the pool's class is missing or invalid.
    pub class: Option<&'a InferenceClass>,
}

impl<'a> Target<'a> {
    /// A target without a class, for a test of [`crate::Policy::restrict_pool`].
    pub fn new(deployment: &'a Deployment, cluster: &'a Cluster, pool: &'a Pool) -> Self {
        Self { deployment, cluster, pool, class: None }
    }
}

/// Keeps a deployment's new replicas off a pool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restriction {
    /// Shown as the reason why the pool is not used.
    pub reason: String,
    /// Whether the replicas that run there are taken off too, even with nowhere to go.
    pub evict: bool,
}

/// A pool that has room for an engine of one more replica.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate<'a> {
    pub deployment: &'a Deployment,
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
    pub pool: &'a Pool,
    pub class: Option<&'a InferenceClass>,
    /// The part of the pool that is being ranked for a gang. None while pools are ranked.
    pub rack: Option<Rack<'a>>,
    /// The deployment's replicas that are in the cluster already.
    pub replicas_in_cluster: i64,
    /// The cluster's devices that anyone has taken already.
    pub devices_in_use: i64,
    /// The devices left idle on the nodes that the engine would use, counting only the drivers that it asks for.
    pub stranded: i64,
    /// The devices left idle on those nodes, of any driver.
    pub idle: i64,
    /// The nodes that the pool would have to add.
    pub new_nodes: i64,
    /// The pool's nodes that are cordoned or lost.
    pub unusable_nodes: i64,
}

/// A rack with room for a gang, or a wider unit for a gang that spans racks. Only the pool's own nodes are counted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rack<'a> {
    /// The value of its level's Node label.
    pub name: &'a str,
    /// `block`, `domain` or the name of a higher level.
    pub level: &'a str,
    /// The level and the name of each unit that holds it, nearest first.
    pub parents: Vec<(&'a str, &'a str)>,
    pub nodes: i64,
    /// The nodes that take new pods and have every device free.
    pub idle_nodes: i64,
    /// The nodes that would still have room for one of the gang's pods, once the gang is in.
    pub nodes_left: i64,
    /// The idle nodes of its nearest parent, or else of the pool.
    pub parent_idle_nodes: i64,
}

impl<'a> Candidate<'a> {
    /// A candidate whose counts are all zero, for a test of [`crate::Policy::rank_pool`].
    pub fn new(deployment: &'a Deployment, engine: &'a Engine, cluster: &'a Cluster, pool: &'a Pool) -> Self {
        let [replicas_in_cluster, devices_in_use, stranded, idle, new_nodes, unusable_nodes] = [0; 6];
        Self {
            deployment,
            engine,
            cluster,
            pool,
            class: None,
            rack: None,
            replicas_in_cluster,
            devices_in_use,
            stranded,
            idle,
            new_nodes,
            unusable_nodes,
        }
    }
}
