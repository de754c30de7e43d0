//! The BlockTopology resource and its ledger, for the controller, `berth ledger` and the Slurm daemon.

pub(crate) mod ledger;
pub(crate) mod nodes;
mod remains;
pub(crate) mod resource;

use anyhow::Context;
use berth_host_core::topology::Stored;

pub use self::ledger::ClusterLedger;
pub use self::remains::Remains;

/// The layout that the controller keeps for a BlockTopology. It has passed all the controller's guards.
pub async fn followed(client: &kube::Client, name: &str) -> anyhow::Result<Stored> {
    let ledger = ClusterLedger::open(client, name, None).await?;
    ledger.topology()?;
    ledger.load()?.with_context(|| format!("the BlockTopology `{name}` has no layout yet"))
}
