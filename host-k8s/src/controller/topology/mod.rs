//! Keeps each BlockTopology's ledger, Slinky's ConfigMap and the Nodes' labels in step with the Nodes.

mod labels;
mod slurm_config;
mod status;
mod watches;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use berth_engine::topology::RackState;
use berth_layout::{Hold, Output, Pass, Plan, Rivalry, Stop, Stored};
use berth_service::{Reconciler, Wake};
use berth_topology::slots;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::events::EventType;
use kube::runtime::watcher;
use kube::{Api, Resource, ResourceExt};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use self::status::{Applied, Halt, Verdict};
use self::watches::{Snapshot, Watches};
use super::Controller;
use crate::block_topology::resource::BlockTopology;
use crate::block_topology::{ledger, nodes};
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
    states: BTreeMap<String, (Watches, Rivalry)>,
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

fn topic(name: &str) -> String {
    format!("BlockTopology {name}")
}

impl Topologies<'_> {
    async fn reconcile(
        &mut self,
        topology: &BlockTopology,
        all: &[Arc<BlockTopology>],
    ) -> anyhow::Result<Option<Duration>> {
        let (controller, name) = (self.controller, topology.name_any());
        let state = self.states.remove(&name).filter(|(watches, _)| watches.serve(topology));
        let state =
            state.unwrap_or_else(|| (Watches::start(&controller.client, topology, &self.wake), Rivalry::default()));
        let (watches, rivalry) = self.states.entry(name).or_insert(state);
        let outcome = match (admit(topology, all), watches.snapshot()) {
            (Err(halt), _) => Err(halt),
            (_, Err(_)) if let Some(patience) = watches.patience() => return Ok(Some(patience)),
            (_, Err(what)) => Err(Halt::new("CannotWatch", format!("cannot list {what}; see the controller's rights"))),
            (_, Ok(seen)) => Turn { controller, topology, watches, rivalry, seen }.apply().await,
        };
        self.report(topology, &outcome).await?;
        match outcome {
            Ok(applied) => applied.into_recheck(),
            Err(Halt { retry: true, message, .. }) => Err(anyhow::anyhow!(message)),
            Err(_) => Ok(None),
        }
    }

    async fn report(&self, topology: &BlockTopology, outcome: &Result<Applied, Halt>) -> anyhow::Result<()> {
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

/// Refuses a bad spec, and one that names the same ConfigMap as an older BlockTopology.
fn admit(topology: &BlockTopology, all: &[Arc<BlockTopology>]) -> Result<(), Halt> {
    topology.validate().map_err(|error| Halt::new("InvalidSpec", error))?;
    let target = |topology: &BlockTopology| {
        let Output { dialect, current } = topology.spec.slinky.as_ref()?.output(None)?;
        Some((dialect, current.name.clone()))
    };
    let age = |topology: &BlockTopology| (topology.creation_timestamp(), topology.name_any());
    match all
        .iter()
        .find(|other| age(other) < age(topology) && target(other).is_some() && target(other) == target(topology))
    {
        Some(older) => Err(Halt::new("InvalidSpec", format!("`{}` writes the same topology", older.name_any()))),
        None => Ok(()),
    }
}

/// One BlockTopology's part of a pass.
struct Turn<'a> {
    controller: &'a Controller,
    topology: &'a BlockTopology,
    watches: &'a Watches,
    rivalry: &'a mut Rivalry,
    seen: Snapshot,
}

impl Turn<'_> {
    /// The ledger is written first, so that a crash at any point leaves outputs that the next pass can finish.
    async fn apply(mut self) -> Result<Applied, Halt> {
        let stored = self.seen.ledger.as_deref().map(ledger::unpack).transpose();
        let stored = stored.map_err(|problem| Halt::new("LedgerUnreadable", problem))?;
        let slinky = self.topology.spec.slinky.as_ref();
        let output = slinky.and_then(|slinky| slinky.output(self.seen.slurm_config.as_deref()));
        let plan = self.plan(stored.as_ref(), output.as_ref()).await?;
        if let Some(next) = &plan.save {
            self.save(next).await?;
            self.announce_racks(stored.as_ref(), &plan).await;
        }
        let mut verdicts = Vec::<Verdict>::new();
        if let Some((slinky, output)) = slinky.zip(output.as_ref()) {
            verdicts.push(self.write_slurm_config(slinky, output, &plan).await);
            verdicts.push(self.overrides(output, &plan.layout.ledger));
        }
        verdicts.push(self.label_nodes(&plan.layout.ledger).await);
        Ok(Applied { plan, verdicts })
    }

    async fn plan(&self, stored: Option<&Stored>, output: Option<&Output>) -> Result<Plan, Stop> {
        let (spec, Snapshot { nodes, workers, .. }) = (&self.topology.spec, &self.seen);
        if stored.is_none() && nodes.iter().any(|node| !node.owned.is_empty()) {
            return Err(Stop::LedgerLost(spec.block_label.clone()));
        }
        let workers: Vec<_> = workers.iter().map(Arc::as_ref).collect();
        let pass = Pass {
            decider: &self.controller.decider,
            topic: &topic(&self.topology.name_any()),
            question: nodes::question(spec, nodes.iter().map(Arc::as_ref), &workers, stored),
            stored,
            output,
            grace: spec.grace(),
            allows: &|hold: &Hold| spec.allow.as_ref() == Some(&hold.token),
        };
        pass.plan().await
    }

    async fn save(&self, next: &Stored) -> Result<(), Halt> {
        let packed = ledger::pack(&self.topology.name_any(), self.seen.ledger.as_deref(), next);
        let packed = packed.map_err(|error| Halt::new("LedgerTooLarge", error))?;
        let written = self.watches.ledger.write(self.controller, &packed).await;
        written.map_err(|error| Halt { retry: true, ..Halt::new("LedgerNotSaved", format!("{error:#}")) })
    }

    /// An Event for each rack that has become a placeholder or has returned under a new id.
    async fn announce_racks(&self, before: Option<&Stored>, plan: &Plan) {
        const MOST: usize = 10;
        let pairs = before.into_iter().flat_map(|before| slots(&before.ledger)).zip(slots(&plan.layout.ledger));
        let events = pairs.filter(|(old, new)| old.block.name == new.block.name).filter_map(|(old, new)| {
            let (was, is, path, block) = (old.rack()?, new.rack()?, new.path()?, &new.block.name);
            Some(match [was.state, is.state].map(|state| state == RackState::Unavailable) {
                _ if was.id != is.id => {
                    (EventType::Normal, "RackRenamed", format!("`{}` is now `{path}`, and keeps `{block}`", was.id))
                }
                [false, true] => {
                    (EventType::Warning, "RackUnavailable", format!("`{path}` is away, so `{block}` is a placeholder"))
                }
                [true, false] => (EventType::Normal, "RackAvailable", format!("`{path}` is available in `{block}`")),
                _ => return None,
            })
        });
        let events: Vec<_> = events.take(MOST).collect();
        for (kind, reason, note) in events {
            self.controller.event(&self.topology.object_ref(&()), kind, reason, &note).await;
        }
    }
}
