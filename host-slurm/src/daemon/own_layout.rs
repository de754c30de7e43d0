//! A layout whose ledger the daemon keeps itself.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use berth_decider::Decider;
use berth_engine::features::{FeatureNode, LaidOutBlock};
use berth_engine::topology::Shape;
use berth_engine::types::Finding;
use berth_host_k8s::inventory::{Purpose, Sources};
use berth_layout::{Basis, Choices, LedgerFile, LedgerStore, Pass, Plan, Stop, Stored};
use berth_topology::features::declared;
use berth_topology::{Inventory, Output, Plugin, Topology, laid_out};

use super::desired::DesiredTopology;
use super::file::TopologyFile;
use super::pass::PassContext;
use super::source::Snapshot;

pub struct OwnLayout {
    /// Its name in a `topology.yaml`.
    pub name: String,
    pub shape: Shape,
    pub sources: Sources,
    /// Empty for the daemon's.
    pub inventory: Vec<PathBuf>,
    pub ledger: PathBuf,
    pub grace: Duration,
    /// The command and the source, for the ledger's history.
    pub by: String,
}

pub(super) struct LayoutKeeper {
    layout: OwnLayout,
    decider: Decider,
    /// The last layout that passed the guards.
    pub accepted: Option<(DesiredTopology, Vec<LaidOutBlock>)>,
    decided: Option<Decided>,
}

/// The last decision, if it held nothing. Most passes would only repeat it.
struct Decided {
    /// The inventory, the ledger, and the text of the topology file.
    input: (Inventory, Option<Stored>, String),
    expires: Option<Instant>,
    findings: Vec<Finding>,
    nodes_left_out: usize,
}

impl LayoutKeeper {
    pub fn new(layout: OwnLayout, decider: Decider) -> Self {
        Self { layout, decider, accepted: None, decided: None }
    }

    pub fn forget_answer(&mut self) {
        self.decided = None;
    }

    /// The features that the inventory declares, unless it is held.
    pub async fn update(
        &mut self,
        snapshot: &Snapshot,
        purpose: Purpose,
        file: &TopologyFile,
        pass: &mut PassContext<'_>,
    ) -> Result<Option<Vec<FeatureNode>>> {
        let lock = (!pass.dry_run).then(|| LedgerFile::lock(&self.layout.ledger)).transpose()?;
        let stored =
            LedgerFile::read(&self.layout.ledger).inspect_err(|_| (self.accepted, self.decided) = (None, None))?;
        let mut inventory = snapshot.inventory(&self.layout.sources, stored.as_ref(), purpose)?;
        if inventory.is_from_hardware {
            pass.cluster.controller().await?;
            inventory.keep_slurm_nodes(pass.cluster.nodes.keys());
        }
        let features = declared(&inventory);
        // Labels do not bear on the layout, and are the bulk of an inventory.
        inventory.entries.iter_mut().for_each(|entry| (entry.labels, entry.features) = Default::default());
        let output = file.read(&self.layout.name, if self.layout.shape.tree { Plugin::Tree } else { Plugin::Block })?;
        let input = (inventory, stored, output.current.text.clone());
        let is_current = |last: &Decided| last.input == input && last.expires.is_none_or(|end| Instant::now() < end);
        let holds = pass.report.tokens.len();
        let decided = match self.decided.take().filter(is_current) {
            Some(decided) => Some(decided),
            None => self.decide(input, &output, lock, pass).await?,
        };
        let Some(decided) = decided else { return Ok(None) };
        pass.report.findings.extend_from_slice(&decided.findings);
        pass.report.nodes_left_out += decided.nodes_left_out;
        self.decided = Some(decided).filter(|_| pass.report.tokens.len() == holds);
        Ok(Some(features))
    }

    /// Asks the policy through the guards, and saves the ledger before anything is written from it.
    async fn decide(
        &mut self,
        mut input: (Inventory, Option<Stored>, String),
        output: &Output,
        lock: Option<LedgerFile>,
        pass: &mut PassContext<'_>,
    ) -> Result<Option<Decided>> {
        let (OwnLayout { name, shape, grace, by, .. }, (inventory, stored, _)) = (&self.layout, &mut input);
        let approvals = pass.approvals;
        let layout_pass = Pass {
            decider: &self.decider,
            topic: &format!("Slurm topology {name}"),
            by,
            inventory,
            shape: shape.clone(),
            basis: Basis::Ledger(stored.as_ref()),
            output: Some(output),
            grace: *grace,
            allows: &|hold| approvals.allows(hold),
        };
        let Plan { layout, save, recheck, held, .. } = match layout_pass.plan(pass.cluster).await {
            Ok(plan) => plan,
            Err(Stop::Held(hold)) => {
                pass.report.hold(hold, None);
                return Ok(None);
            }
            Err(stop) => {
                self.accepted.take_if(|_| matches!(stop, Stop::LedgerLost(_)));
                return Err(stop.into_cause());
            }
        };
        if let Some((mut lock, next)) = lock.zip(save) {
            lock.save(&next).await?;
            *stored = Some(next);
        }
        held.into_iter().for_each(|hold| pass.report.hold(hold, None));
        let topology = Topology::of(&layout.ledger, output.plugin);
        let desired = DesiredTopology { name: name.clone(), topology, replaces: Some(output.checksum()) };
        self.accepted = Some((desired, laid_out(&layout.ledger)));
        Ok(Some(Decided {
            input,
            expires: recheck.and_then(|wait| Instant::now().checked_add(wait)),
            nodes_left_out: layout.left_out.iter().flat_map(|left| left.nodes.split_ascii_whitespace()).count(),
            findings: layout.findings,
        }))
    }

    pub async fn confirm_adoption(&mut self) -> Result<()> {
        self.accepted.iter_mut().for_each(|(desired, _)| desired.replaces = None);
        let mut file = LedgerFile::lock(&self.layout.ledger)?;
        let Some(stored) = file.load().await? else { return Ok(()) };
        let choices = Choices { adopted: Default::default(), ..stored.choices.clone() };
        if let Some(next) = Stored::next(Some(&stored), &stored.ledger, choices, &self.layout.by, Vec::new()) {
            file.save(&next).await?;
        }
        Ok(())
    }
}
