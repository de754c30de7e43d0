//! One BlockTopology's part of a pass.

use std::sync::Arc;

use berth_engine::topology::RackState;
use berth_layout::{Basis, ConflictBackoff, Hold, NoSlurm, Pass, Plan, Stop, Stored};
use berth_topology::{Author, Output, slots};
use kube::runtime::events::EventType;
use kube::{Resource, ResourceExt};

use super::status::Blocked;
use super::watches::{Snapshot, Watches};
use crate::block_topology::resource::BlockTopology;
use crate::block_topology::{ledger, nodes};
use crate::controller::Controller;

pub(super) fn topic(name: &str) -> String {
    format!("BlockTopology {name}")
}

pub(super) struct TopologyPass<'a> {
    pub controller: &'a Controller,
    pub topology: &'a BlockTopology,
    pub watches: &'a Watches,
    pub conflicts: &'a mut ConflictBackoff,
    pub seen: Snapshot,
}

impl TopologyPass<'_> {
    pub async fn plan_and_save(&self, output: Option<&Output>) -> Result<Plan, Blocked> {
        let stored = self.seen.ledger.as_deref().map(ledger::unpack).transpose();
        let stored = stored.map_err(|problem| Blocked::new("LedgerUnreadable", problem))?;
        let plan = self.plan(stored.as_ref(), output).await?;
        if let Some(next) = &plan.save {
            let is_replaced = |output: &&Output| {
                plan.text.is_some() && matches!(output.author(), Author::Other | Author::EditedSince)
            };
            self.save(next, output.filter(is_replaced)).await?;
            self.announce_racks(stored.as_ref(), &plan).await;
        }
        Ok(plan)
    }

    async fn plan(&self, stored: Option<&Stored>, output: Option<&Output>) -> Result<Plan, Blocked> {
        let (spec, Snapshot { nodes, workers, .. }) = (&self.topology.spec, &self.seen);
        if stored.is_none() && nodes.iter().any(|node| !node.owned.is_empty()) {
            return Err(Stop::LedgerLost(spec.block_label.clone()).into());
        }
        let workers: Vec<_> = workers.iter().map(Arc::as_ref).collect();
        let inventory = nodes::inventory(spec, nodes.iter().map(Arc::as_ref), &workers, stored);
        let pass = Pass {
            decider: &self.controller.decider,
            topic: &topic(&self.topology.name_any()),
            by: "the controller",
            inventory: &inventory.map_err(|problem| Blocked::new("Refused", problem))?,
            shape: spec.shape(),
            basis: Basis::Ledger(stored),
            output,
            grace: spec.grace(),
            allows: &|hold: &Hold| spec.allow.as_ref() == Some(&hold.token),
        };
        Ok(pass.plan(&mut NoSlurm).await?)
    }

    async fn save(&self, next: &Stored, replaced: Option<&Output>) -> Result<(), Blocked> {
        let packed = ledger::pack(&self.topology.name_any(), self.seen.ledger.as_deref(), next);
        let mut packed = packed.map_err(|error| Blocked::new("LedgerTooLarge", error))?;
        replaced.into_iter().for_each(|output| ledger::keep_copy(&mut packed, &output.current.text));
        let written = self.watches.ledger.write(self.controller, &packed).await;
        written.map_err(|error| Blocked { retry: true, ..Blocked::new("LedgerNotSaved", format!("{error:#}")) })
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
