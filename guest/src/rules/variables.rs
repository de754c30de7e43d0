//! What rules can read. Each variable's fields stand here once, and a rule is checked against empty ones.

use berth_cel::{Field, Record};

use crate::features::{Node, Seat};
use crate::placement::{Candidate, Cluster, Deployment, Engine, Pool, Rack};
use crate::topology::NewBlock;
use crate::types::Entry;

/// The positions of some variables of `refuse` and `prefer`.
pub(super) const POOL: usize = 2;
pub(super) const CLASS: usize = 3;
pub(super) const CANDIDATE: usize = 4;
pub(super) const RACK: usize = 5;
/// The position of `rack` among the variables of `features`.
pub(super) const NODE_RACK: usize = 1;

pub(super) fn of_refuse() -> Vec<Record> {
    let mut variables = vec![deployment(&Deployment::default())];
    variables.extend(pool(&Cluster::default(), &Pool::default()));
    variables
}

pub(super) fn of_prefer() -> Vec<Record> {
    let empty = (Deployment::default(), Engine::default(), Cluster::default(), Pool::default());
    let mut variables = of_refuse();
    variables.extend([candidate(&Candidate::new(&empty.0, &empty.1, &empty.2, &empty.3)), gang_rack(&Rack::default())]);
    variables
}

pub(super) fn of_features() -> Vec<Record> {
    vec![node(&Node::default()), node_rack(&Seat::default(), &[])]
}

pub(super) fn of_block_name() -> Vec<Record> {
    vec![new_rack(&NewBlock::default())]
}

fn labels(entries: &[Entry]) -> Field {
    Field::map(entries.iter().map(|entry| (entry.key.as_str(), entry.value.as_str())))
}

pub(super) fn deployment(deployment: &Deployment) -> Record {
    let fields = [
        ("name", Field::text(&deployment.name)),
        ("namespace", Field::text(&deployment.namespace)),
        ("labels", labels(&deployment.labels)),
        ("priority", Field::int(deployment.priority)),
        ("replicas", Field::int(deployment.replicas)),
    ];
    Record::new("deployment", fields)
}

/// `cluster`, `pool` and `class`.
pub(super) fn pool(cluster: &Cluster, pool: &Pool) -> [Record; 3] {
    [
        Record::new("cluster", [("name", Field::text(&cluster.name)), ("labels", labels(&cluster.labels))]),
        Record::new("pool", [("name", Field::text(&pool.name))]),
        Record::new("class", [("name", Field::text(&pool.class_name))]),
    ]
}

pub(super) fn candidate(candidate: &Candidate) -> Record {
    let figures = [
        ("replicasInCluster", candidate.replicas_in_cluster),
        ("devicesInUse", candidate.devices_in_use),
        ("stranded", candidate.stranded),
        ("idle", candidate.idle),
        ("newNodes", candidate.new_nodes),
        ("unusableNodes", candidate.unusable_nodes),
    ];
    let figures = figures.into_iter().map(|(name, figure)| (name, Field::int(figure)));
    Record::new("candidate", figures.chain([("engine", Field::text(&candidate.engine.name))]))
}

pub(super) fn gang_rack(rack: &Rack) -> Record {
    let fields = [
        ("name", Field::text(rack.name)),
        ("level", Field::text(rack.level)),
        ("parents", Field::map(rack.parents.iter().copied())),
        ("nodes", Field::int(rack.nodes)),
        ("idleNodes", Field::int(rack.idle_nodes)),
        ("nodesLeft", Field::int(rack.nodes_left)),
        ("parentIdleNodes", Field::int(rack.parent_idle_nodes)),
    ];
    Record::new("rack", fields)
}

pub(super) fn node(node: &Node) -> Record {
    let labels = Field::map(node.labels().iter().map(|(key, value)| (key.as_str(), value.as_str())));
    Record::new("node", [("name", Field::text(node.name)), ("labels", labels)])
}

pub(super) fn node_rack(seat: &Seat, parents: &[(&str, &str)]) -> Record {
    let fields = [
        ("name", Field::text(seat.block)),
        ("id", Field::text(seat.rack_id)),
        ("position", Field::int(seat.position)),
        ("parentId", Field::text(seat.parent_id)),
        ("parents", Field::map(parents.iter().copied())),
    ];
    Record::new("rack", fields)
}

pub(super) fn new_rack(block: &NewBlock) -> Record {
    let domain = (!block.domain.is_empty()).then_some(("domain", block.domain));
    let fields = [
        ("id", Field::text(block.rack_id)),
        ("position", Field::int(block.position)),
        ("parentId", Field::text(block.parent_id)),
        ("parents", Field::map(domain.into_iter().chain(block.levels.iter().copied()))),
    ];
    Record::new("rack", fields)
}
