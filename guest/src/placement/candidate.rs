//! What a policy is told when it ranks a pool.

use super::{Cluster, Deployment, Engine, Pool};

/// A pool that has room for an engine of one more replica.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate<'a> {
    pub deployment: &'a Deployment,
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
    pub pool: &'a Pool,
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

impl<'a> Candidate<'a> {
    /// A candidate whose counts are all zero, for a test of [`crate::Policy::rank_pool`].
    pub fn new(deployment: &'a Deployment, engine: &'a Engine, cluster: &'a Cluster, pool: &'a Pool) -> Self {
        let [replicas_in_cluster, devices_in_use, stranded, idle, new_nodes, unusable_nodes] = [0; 6];
        Self {
            deployment,
            engine,
            cluster,
            pool,
            replicas_in_cluster,
            devices_in_use,
            stranded,
            idle,
            new_nodes,
            unusable_nodes,
        }
    }
}
