//! The BlockTopology resource and its ledger, for the controller, `berth ledger` and the Slurm daemon.

pub(crate) mod ledger;
pub(crate) mod nodes;
mod remains;
pub(crate) mod resource;

use std::time::SystemTime;

use anyhow::Context;
use berth_layout::{Output, Stored};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt};

pub use self::ledger::ClusterLedger;
pub use self::remains::Remains;
use self::resource::BlockTopology;
use crate::controller::MANAGER;

/// The layout that the controller keeps for a BlockTopology. It has passed all the controller's guards.
pub async fn followed(client: &kube::Client, name: &str) -> anyhow::Result<Stored> {
    let ledger = ClusterLedger::open(client, name, None).await?;
    ledger.topology()?;
    ledger.load()?.with_context(|| format!("the BlockTopology `{name}` has no layout yet"))
}

/// The topology that the controller has put in Slinky's ConfigMap, and when it did.
pub async fn published(client: &kube::Client, name: &str) -> anyhow::Result<(Output, SystemTime)> {
    let topology = Api::<BlockTopology>::all(client.clone()).get(name).await;
    let slinky = topology.with_context(|| format!("cannot read the BlockTopology `{name}`"))?.spec.slinky;
    let unnamed = || format!("the BlockTopology `{name}` names no `slinky.configMap`");
    let slinky = slinky.with_context(unnamed)?;
    let map = slinky.config_map.as_deref().with_context(unnamed)?;
    let config_map = Api::<ConfigMap>::namespaced(client.clone(), &slinky.namespace).get(map).await;
    let config_map = config_map.with_context(|| format!("cannot read the ConfigMap `{}/{map}`", slinky.namespace))?;
    let ours = config_map.managed_fields().iter().filter(|entry| entry.manager.as_deref() == Some(MANAGER));
    let written = ours.filter_map(|entry| Some(SystemTime::from(entry.time.as_ref()?.0))).max();
    Ok((slinky.output(Some(&config_map)).with_context(unnamed)?, written.unwrap_or(SystemTime::UNIX_EPOCH)))
}
