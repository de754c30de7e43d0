//! The BlockTopology resource and its ledger, for the controller, `berth ledger` and the Slurm daemon.

pub(crate) mod ledger;
pub(crate) mod nodes;
mod rebuild;
pub(crate) mod resource;

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Context;
use berth_engine::topology::Ledger;
use berth_layout::LedgerStore;
use berth_topology::{Folder, Output, Plugin};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, ResourceExt};

pub use self::ledger::ClusterLedger;
use self::resource::BlockTopology;
use crate::controller::MANAGER;

/// The layout that the controller keeps for a BlockTopology. It has passed all the controller's guards.
pub async fn followed(client: &Client, name: &str) -> anyhow::Result<(Ledger, Plugin)> {
    let mut ledger = ClusterLedger::open(client, name, None).await?;
    let plugin = ledger.topology()?.spec.plugin();
    Ok((ledger.load().await?.with_context(|| format!("the BlockTopology `{name}` has no layout yet"))?.ledger, plugin))
}

/// The topology that the controller has put in Slinky's ConfigMap, and when it did.
pub async fn published(client: &Client, name: &str) -> anyhow::Result<(Output, SystemTime)> {
    let topology = Api::<BlockTopology>::all(client.clone()).get(name).await;
    let spec = topology.with_context(|| format!("cannot read the BlockTopology `{name}`"))?.spec;
    let unnamed = || format!("the BlockTopology `{name}` names no `slinky.configMap`");
    let slinky = spec.slinky.as_ref().with_context(unnamed)?;
    let config_map = get(client, &slinky.namespace, slinky.config_map.as_deref().with_context(unnamed)?).await?;
    let ours = config_map.managed_fields().iter().filter(|entry| entry.manager.as_deref() == Some(MANAGER));
    let written = ours.filter_map(|entry| Some(SystemTime::from(entry.time.as_ref()?.0))).max();
    Ok((spec.output(Some(&config_map)).with_context(unnamed)?, written.unwrap_or(SystemTime::UNIX_EPOCH)))
}

/// The files that Slinky makes for a Controller, `slurm.conf` among them.
pub async fn slinky_files(client: &Client, namespace: &str, controller: &str) -> anyhow::Result<Folder> {
    let config_map = get(client, namespace, &format!("{controller}-config")).await?;
    Ok(Folder::ConfigMap(Arc::new(config_map.data.unwrap_or_default())))
}

async fn get(client: &Client, namespace: &str, name: &str) -> anyhow::Result<ConfigMap> {
    let config_map = Api::<ConfigMap>::namespaced(client.clone(), namespace).get(name).await;
    config_map.with_context(|| format!("cannot read the ConfigMap `{namespace}/{name}`"))
}
