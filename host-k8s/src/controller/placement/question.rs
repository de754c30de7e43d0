//! Puts the cluster as it is to the policy: its own InferenceCluster, the live nodes and the earlier placements.

use std::collections::BTreeMap;

use berth_engine::placement::{Deployment, EarlierReplica, Holding, MemberId, PlacementInput, PoolNode};
use berth_engine::types::Entry;

use super::cached::{Claim, Custom};
use super::status::{ClusterStatus, DeploymentStatus, Placement};
use super::world::World;
use crate::modelplane::{Declared, demand, label_value};

/// A status can be edited, so its counts are not trusted further than a spec's.
const MOST_EARLIER: usize = 10_000;

pub(super) struct Question<'a> {
    pub declared: Declared,
    /// The object behind each of the input's deployments.
    pub objects: Vec<&'a Custom<DeploymentStatus>>,
}

/// The InferenceCluster that stands for this cluster, or why there is none.
pub(super) fn local_cluster<'a>(world: &'a World, named: Option<&str>) -> Result<&'a Custom<ClusterStatus>, String> {
    match (named, &world.clusters[..]) {
        (Some(name), clusters) => (clusters.iter().find(|cluster| cluster.name() == name).map(|cluster| &**cluster))
            .ok_or_else(|| format!("there is no InferenceCluster `{name}`, which `--cluster` names")),
        (None, [only]) => Ok(only),
        (None, []) => Err("there is no InferenceCluster".into()),
        (None, _) => Err("there are several InferenceClusters, and the controller has no `--cluster`".into()),
    }
}

impl<'a> Question<'a> {
    /// The objects as they are written. Those that cannot be read are among the findings.
    pub fn new(
        world: &'a World,
        cluster: Option<&'a Custom<ClusterStatus>>,
        deployments: &[&'a Custom<DeploymentStatus>],
    ) -> Self {
        let classes = world.classes.iter().map(|class| &class.document);
        let declared =
            Declared::new(classes, cluster.map(|it| &it.document), deployments.iter().map(|it| &it.document));
        let mut rest = deployments.iter().copied();
        let object =
            |read: &Deployment| rest.find(|it| (it.document.namespace(), it.name()) == (&read.namespace, &read.name));
        Self { objects: declared.input.deployments.iter().filter_map(object).collect(), declared }
    }

    /// The input with what the cluster holds now.
    pub fn live(&self, world: &World) -> PlacementInput {
        let mut input = self.declared.input.clone();
        for (deployment, object) in input.deployments.iter_mut().zip(&self.objects) {
            let demand = demand(deployment);
            let replica = |placement: &Placement| EarlierReplica {
                cluster: placement.cluster.clone(),
                pools: placement
                    .pools
                    .iter()
                    .map(|(key, value)| Entry { key: key.clone(), value: value.clone() })
                    .collect(),
                unchanged: placement.demand.as_ref() == Some(&demand),
            };
            deployment.earlier = each_replica(&object.status).map(replica).collect();
        }
        let deployments = input.deployments.iter().zip(0..);
        let owners = deployments.map(|it| ((it.0.namespace.as_str(), label_value(&it.0.name)), it)).collect();
        let mut held = BTreeMap::<_, Vec<_>>::new();
        for claim in &world.claims {
            let holding = Holding { owner: owner(claim, &owners), devices: claim.devices.clone() };
            held.entry(&claim.node).or_default().push(holding);
        }
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for node in &world.nodes {
            let live = PoolNode { usable: node.usable, held: held.remove(&node.name).unwrap_or_default() };
            nodes.entry(&node.pool).or_default().push(live);
        }
        input.pools.iter_mut().for_each(|pool| pool.nodes = Some(nodes.remove(&pool.name).unwrap_or_default()));
        input
    }
}

/// The placement of each replica that a status records, in the order of the input's `earlier`.
pub(super) fn each_replica(status: &DeploymentStatus) -> impl Iterator<Item = &Placement> {
    status.placements.iter().flat_map(|it| std::iter::repeat_n(it, it.replicas as usize)).take(MOST_EARLIER)
}

fn owner(claim: &Claim, owners: &BTreeMap<(&str, String), (&Deployment, u32)>) -> Option<MemberId> {
    let labels = claim.owner.as_ref()?;
    let &(spec, deployment) = owners.get(&(claim.namespace.as_str(), labels.deployment.clone()))?;
    // The pods of an engine that has been renamed still make way for their successors.
    let engine = spec.engines.iter().position(|engine| engine.name == labels.engine).unwrap_or(0);
    Some(MemberId { deployment, engine: engine as u32, member: labels.member })
}
