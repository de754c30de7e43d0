//! Keeping the nodes' features as the policy wants them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use berth_decider::Decider;
use berth_engine::features::{FeaturePlan, FeatureUpdate, FeaturesInput};
use berth_engine::types::Finding;
use berth_layout::ConflictBackoff;
use berth_topology::features::question;
use berth_topology::some_nodes;

use super::cluster::Cluster;
use super::desired::DesiredState;
use super::report::Report;
use crate::client::BATCH_NODES;
use crate::setting::Setting;

/// Slurm has no compare-and-swap, so what was read is written over for only this long before it is read again.
const FRESH_FOR: Duration = Duration::from_secs(2);

pub(super) struct FeatureSync {
    prefix: String,
    decider: Decider,
    /// The last question and its answer. Most passes find nothing changed.
    decided: Option<(Arc<FeaturesInput>, Arc<FeaturePlan>)>,
    /// Backs off from a node whose features are refused or undone again and again.
    conflicts: ConflictBackoff,
    /// What Slurm said to each node's last update, if it refused.
    refusals: BTreeMap<String, String>,
    /// A failed batch can leave a node that shows a feature which jobs cannot ask for, until it is written again.
    in_doubt: BTreeSet<String>,
    /// Whether a policy has given features to nodes that declare none, so that the next policy can take them away.
    pub owns_undeclared: bool,
}

impl FeatureSync {
    pub fn new(prefix: String, decider: Decider, owns_undeclared: bool) -> Self {
        let (conflicts, refusals, in_doubt) = Default::default();
        Self { prefix, decider, decided: None, conflicts, refusals, in_doubt, owns_undeclared }
    }

    pub fn forget_answer(&mut self) {
        self.decided = None;
    }

    pub async fn preview(&mut self, desired: &DesiredState, cluster: &Cluster, report: &mut Report) -> Result<()> {
        let plan = self.plan(desired, cluster).await?;
        report.updates.clone_from(&plan.updates);
        report.findings.extend(plan.findings.iter().cloned());
        Ok(())
    }

    /// Reads the nodes that differ, writes them, and reads them back. Each node is tried once.
    pub async fn sync(&mut self, desired: &DesiredState, cluster: &mut Cluster, report: &mut Report) -> Result<()> {
        let mut tried = BTreeSet::new();
        loop {
            let due = self.due(desired, cluster).await?.into_iter().map(|update| update.node);
            let names: BTreeSet<String> = due.filter(|node| !tried.contains(node)).collect();
            if names.is_empty() {
                break;
            }
            cluster.read(&names).await?;
            let mut updates = self.due(desired, cluster).await?;
            updates.retain(|update| names.contains(&update.node));
            let put_off = self.write(&updates, cluster, report).await?;
            tried.extend(names.into_iter().filter(|node| !put_off.contains(node.as_str())));
        }
        cluster.read(&report.updates.iter().map(|update| update.node.clone()).collect()).await?;

        let plan = self.plan(desired, cluster).await?;
        report.features_behind = plan.updates.len();
        report.findings.extend(plan.findings.iter().cloned().chain(self.explain(&plan.updates, cluster)));
        Ok(())
    }

    async fn plan(&mut self, desired: &DesiredState, cluster: &Cluster) -> Result<Arc<FeaturePlan>> {
        let held = |name: &str| cluster.nodes.get(name).map(|node| node.features());
        let mut nodes = desired.declared.clone();
        self.owns_undeclared &= nodes.iter().any(|node| node.undeclared);
        nodes.iter_mut().for_each(|node| node.undeclared &= !self.owns_undeclared);
        let question = Arc::new(question(&self.prefix, nodes, held, desired.layout.clone()));
        if let Some((_, plan)) = self.decided.as_ref().filter(|(asked, _)| *asked == question) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(self.decider.decide_on("Slurm features", question.clone()).await?.answer);
        self.owns_undeclared |= plan.takes_undeclared;
        self.decided = Some((question, plan.clone()));
        Ok(plan)
    }

    /// The updates to make now: the policy's, less those that are backed off, plus rewrites of the nodes in doubt.
    async fn due(&mut self, desired: &DesiredState, cluster: &Cluster) -> Result<Vec<FeatureUpdate>> {
        let mut updates = self.plan(desired, cluster).await?.updates.clone();
        let planned: BTreeSet<String> = updates.iter().map(|update| update.node.clone()).collect();
        updates.extend(self.in_doubt.difference(&planned).filter_map(|name| {
            let [available, active] = cluster.nodes.get(name)?.features().map(<[String]>::to_vec);
            Some(FeatureUpdate { node: name.clone(), available, active })
        }));
        updates.retain(|update| !self.is_backed_off(update, cluster));
        Ok(updates)
    }

    fn is_backed_off(&self, update: &FeatureUpdate, cluster: &Cluster) -> bool {
        self.conflicts.wait(&update.node, &occasion(update, cluster)).is_some()
    }

    /// Writes equal updates together. Returns the nodes that were put off because their reading grew stale.
    async fn write<'a>(
        &mut self,
        updates: &'a [FeatureUpdate],
        cluster: &Cluster,
        report: &mut Report,
    ) -> Result<BTreeSet<&'a str>> {
        let mut equal = BTreeMap::<_, Vec<&FeatureUpdate>>::new();
        for update in updates {
            equal.entry((&update.available, &update.active)).or_default().push(update);
        }
        let mut batches: Vec<&[&FeatureUpdate]> = equal.values().flat_map(|group| group.chunks(BATCH_NODES)).collect();
        let stale = Instant::now() + FRESH_FOR;
        let mut progress = false;
        while let Some(batch) = batches.pop_if(|_| !progress || Instant::now() < stale) {
            let Some(first) = batch.first() else { continue };
            let names: Vec<&str> = batch.iter().map(|update| update.node.as_str()).collect();
            self.in_doubt.extend(names.iter().map(|&name| name.into()));
            let setting = Setting::Features { available: first.available.clone(), active: first.active.clone() };
            let refusal = cluster.slurm.set(&names, &setting).await.err();
            if refusal.is_some() {
                // If Slurm itself is gone, no node is to blame.
                cluster.slurm.controller().await?;
            }
            if refusal.is_some() && batch.len() > 1 {
                batches.extend(<[_; 2]>::from(batch.split_at(batch.len() / 2)));
                continue;
            }
            progress = true;
            for &update in batch {
                self.conflicts.wrote(&update.node, &occasion(update, cluster));
                if let Some(refusal) = &refusal {
                    self.refusals.insert(update.node.clone(), format!("{refusal:#}"));
                } else {
                    self.refusals.remove(&update.node);
                    self.in_doubt.remove(&update.node);
                    report.updates.push(update.clone());
                }
            }
        }
        Ok(batches.into_iter().flatten().map(|update| update.node.as_str()).collect())
    }

    /// Why nodes still differ after a sync, once for each cause.
    fn explain(&self, behind: &[FeatureUpdate], cluster: &Cluster) -> Vec<Finding> {
        let (refused, undone): (Vec<_>, Vec<_>) =
            behind.iter().partition(|update| self.refusals.contains_key(&update.node));
        let (contested, lost): (Vec<_>, Vec<_>) =
            undone.into_iter().partition(|update| self.is_backed_off(update, cluster));
        let nodes = |updates: &[&FeatureUpdate]| some_nodes(updates.iter().map(|update| update.node.as_str()));
        let mut findings = Vec::new();
        if let Some(reason) = refused.first().and_then(|update| self.refusals.get(&update.node)) {
            let message = format!("Slurm refused the features of {}: {reason}", nodes(&refused));
            findings.push(Finding::error("features-refused", message));
        }
        if !contested.is_empty() {
            let message =
                format!("another writer keeps undoing the `{}` features of {}", self.prefix, nodes(&contested));
            let help = "Berth is backing off; if Slinky's operator syncs this prefix, set another `--feature-prefix`";
            findings.push(Finding::error("features-contested", message).with_help(help));
        }
        if !lost.is_empty() {
            findings.push(Finding::error(
                "features-undone",
                format!("the features of {} did not stay as written", nodes(&lost)),
            ));
        }
        findings
    }
}

/// A write repeats the last one only if nothing here differs, since a restart is a good reason to write again.
fn occasion<'a>(update: &'a FeatureUpdate, cluster: &Cluster) -> impl Hash + use<'a> {
    let slurmd_start = cluster.nodes.get(&update.node).map(|node| node.slurmd_start_time.0);
    (&update.available, &update.active, cluster.starts, slurmd_start)
}
