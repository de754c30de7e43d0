//! Making a lost ledger again.

use std::time::Duration;

use anyhow::ensure;
use berth_decider::Decider;
use berth_engine::topology::{Layout, Seed, Shape};
use berth_engine::types::Finding;
use berth_topology::{Inventory, Output, Topology};

use crate::live_nodes::NoSlurm;
use crate::pass::{Basis, Pass, Plan};
use crate::store::LedgerStore;

/// What a ledger is rebuilt from.
pub struct RebuildInput {
    pub inventory: Inventory,
    pub shape: Shape,
    pub seed: Seed,
    /// The file or the ConfigMap key that the seed is from.
    pub output: Option<Output>,
}

impl RebuildInput {
    /// The layout has a warning for whatever the next one would change in the output.
    pub async fn rebuild(
        self,
        decider: &Decider,
        store: &mut impl LedgerStore,
        dry_run: bool,
    ) -> anyhow::Result<Layout> {
        let pass = Pass {
            decider,
            topic: "rebuild",
            by: "berth ledger rebuild",
            inventory: &self.inventory,
            shape: self.shape,
            basis: Basis::Rebuild(&self.seed),
            output: self.output.as_ref(),
            grace: Duration::ZERO,
            allows: &|_| true,
        };
        let Plan { mut layout, save, .. } = pass.plan(&mut NoSlurm).await.map_err(crate::Stop::into_cause)?;
        if let Some(stored) = save.filter(|_| !dry_run) {
            ensure!(store.save(&stored).await?, "another writer has made the ledger meanwhile");
        }
        let current = self.output.iter().filter_map(|output| output.topology().ok()?);
        let changes: Vec<_> = current.flat_map(|it| it.preview(&Topology::of(&layout.ledger, it.plugin))).collect();
        layout
            .findings
            .extend(changes.iter().map(|it| Finding::warning("differs", format!("in the next layout, {it}"))));
        Ok(layout)
    }
}
