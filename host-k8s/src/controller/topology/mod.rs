//! Keeps each BlockTopology's ledger, Slinky's ConfigMap and the Nodes' labels in step with the Nodes.

mod labels;
mod pass;
mod slurm_config;
mod status;
mod watches;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use berth_layout::ConflictBackoff;
use berth_service::{Reconciler, Wake};
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher;
use kube::{Api, Resource, ResourceExt};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use self::pass::{TopologyPass, topic};
use self::status::{Applied, Blocked};
use self::watches::Watches;
use super::Controller;
use crate::block_topology::resource::BlockTopology;
use crate::watch::Cache;

/// The alarms, by BlockTopology.
pub(super) struct Metrics {
    ready: Family<[(&'static str, String); 1], Gauge>,
    left_out: Family<[(&'static str, String); 1], Gauge>,
}

impl Metrics {
    pub(super) fn register(service: &berth_service::Service) -> Self {
        Self {
            ready: service.metric("block_topology_ready", "1 while a BlockTopology's whole layout is applied"),
            left_out: service.metric("block_topology_left_out", "The nodes that a BlockTopology leaves in no block"),
        }
    }
}

pub(super) async fn run(controller: &Controller) {
    let wake = Wake::default();
    controller.decider.on_swap(&wake);
    let api = Api::all_with(controller.client.clone(), &ApiResource::erase::<BlockTopology>(&()));
    let parse = |object: DynamicObject| object.try_parse().ok();
    let cache = Cache::start(api.clone(), watcher::Config::default(), &wake, parse);
    let topologies = Topologies { controller, api, cache, wake: wake.clone(), states: BTreeMap::new() };
    controller.service.reconcile(topologies, &wake).await;
}

struct Topologies<'a> {
    controller: &'a Controller,
    api: Api<DynamicObject>,
    cache: Cache<DynamicObject, BlockTopology>,
    wake: Wake,
    states: BTreeMap<String, (Watches, ConflictBackoff)>,
}

impl Reconciler for Topologies<'_> {
    const NAME: &'static str = "topology";

    async fn pass(&mut self) -> anyhow::Result<Option<Duration>> {
        let Some(topologies) = self.cache.snapshot() else { return Ok(None) };
        let is_gone = |name: &String, _: &mut _| topologies.iter().all(|topology| topology.name_any() != *name);
        for (name, _) in self.states.extract_if(.., is_gone) {
            self.controller.decider.forget(&topic(&name));
            let (Metrics { ready, left_out }, label) = (&self.controller.topology_metrics, [("name", name)]);
            ready.remove(&label);
            left_out.remove(&label);
        }
        let mut outcomes = Vec::new();
        for topology in &topologies {
            let outcome = self.reconcile(topology, &topologies).await;
            outcomes.push(outcome.map_err(|error| error.context(topic(&topology.name_any()))));
        }
        Ok(outcomes.into_iter().collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().min())
    }
}

impl Topologies<'_> {
    async fn reconcile(
        &mut self,
        topology: &BlockTopology,
        all: &[Arc<BlockTopology>],
    ) -> anyhow::Result<Option<Duration>> {
        let (controller, name) = (self.controller, topology.name_any());
        let state = self.states.remove(&name).filter(|(watches, _)| watches.serve(topology));
        let state = state
            .unwrap_or_else(|| (Watches::start(&controller.client, topology, &self.wake), ConflictBackoff::default()));
        let (watches, conflicts) = self.states.entry(name).or_insert(state);
        let outcome = match (admit(topology, all), watches.snapshot()) {
            (Err(blocked), _) => Err(blocked),
            (_, Err(_)) if let Some(patience) = watches.patience() => return Ok(Some(patience)),
            (_, Err(what)) => {
                Err(Blocked::new("CannotWatch", format!("cannot list {what}; see the controller's rights")))
            }
            (_, Ok(seen)) => apply(TopologyPass { controller, topology, watches, conflicts, seen }).await,
        };
        self.report(topology, &outcome).await?;
        match outcome {
            Ok(applied) => applied.into_recheck(),
            Err(Blocked { retry: true, message, .. }) => Err(anyhow::anyhow!(message)),
            Err(_) => Ok(None),
        }
    }

    async fn report(&self, topology: &BlockTopology, outcome: &Result<Applied, Blocked>) -> anyhow::Result<()> {
        let controller = self.controller;
        let before = topology.status.clone().unwrap_or_default();
        let after = status::next(&before, topology.metadata.generation, controller.client.default_namespace(), outcome);
        let label = [("name", topology.name_any())];
        let is_ready = after.conditions.first().is_some_and(|ready| ready.status == "True");
        controller.topology_metrics.ready.get_or_create(&label).set(is_ready.into());
        controller.topology_metrics.left_out.get_or_create(&label).set(after.left_out);
        if after != before {
            let reference = topology.object_ref(&());
            if let Some(written) = controller.write_status(&self.api, &reference, &after).await? {
                self.cache.observe(written);
            }
            controller.announce(&reference, &before.conditions, &after.conditions).await;
        }
        Ok(())
    }
}

/// The ledger is written first, so that a crash at any point leaves outputs that the next pass can finish.
async fn apply(mut pass: TopologyPass<'_>) -> Result<Applied, Blocked> {
    let output = pass.topology.spec.output(pass.seen.slurm_config.as_deref());
    let (mut plan, mut checks) = (pass.plan_and_save(output.as_ref()).await?, Vec::new());
    if let Some((slinky, output)) = pass.topology.spec.slinky.as_ref().zip(output.as_ref()) {
        checks.push(pass.write_slurm_config(slinky, output, &mut plan).await);
        checks.push(pass.overrides(output, &plan.layout.ledger));
    }
    checks.push(pass.label_nodes(&plan.layout.ledger).await);
    Ok(Applied { plan, checks })
}

/// Refuses a bad spec, and one that names the same ConfigMap as an older BlockTopology.
fn admit(topology: &BlockTopology, all: &[Arc<BlockTopology>]) -> Result<(), Blocked> {
    topology.validate().map_err(|error| Blocked::new("InvalidSpec", error))?;
    let target = |topology: &BlockTopology| Some(topology.spec.output(None)?.id());
    let age = |topology: &BlockTopology| (topology.creation_timestamp(), topology.name_any());
    match all
        .iter()
        .find(|other| age(other) < age(topology) && target(other).is_some() && target(other) == target(topology))
    {
        Some(older) => Err(Blocked::new("InvalidSpec", format!("`{}` writes the same topology", older.name_any()))),
        None => Ok(()),
    }
}
