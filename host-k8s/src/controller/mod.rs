//! The controller: while it holds the Lease, it watches the cluster, asks the policy and writes what differs.

pub mod conditions;
mod lease;
mod placement;
pub mod policy_module;
mod topology;
mod write;

use std::sync::Arc;
use std::time::Duration;

use berth_decider::Decider;
use berth_rollout::{RolloutSpec, Supervisor};
use berth_service::Service;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Client, CustomResourceExt};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use self::lease::Election;
use crate::block_topology::resource::BlockTopology;

/// The field manager of everything that the controller applies.
pub const MANAGER: &str = "berth";

#[derive(Clone, Debug)]
pub struct Options {
    /// The InferenceCluster that stands for this cluster. By default, the only one.
    pub cluster: Option<String>,
    /// Log the writes and make none. No Lease is taken.
    pub dry_run: bool,
    /// How long a standby waits for a leader that has gone silent.
    pub lease_duration: Duration,
    /// How long a replica may wait for its pods to bind.
    pub pending_timeout: Duration,
}

/// What the reconcilers share.
pub(crate) struct Controller {
    pub client: Client,
    pub decider: Decider,
    pub service: Service,
    pub options: Options,
    supervisor: Supervisor,
    /// The policy to run where no PolicyModule names one.
    by_flags: RolloutSpec,
    placement_metrics: placement::Metrics,
    topology_metrics: topology::Metrics,
    writes: Family<[(&'static str, &'static str); 1], Counter>,
}

/// The definitions of the custom resources that the controller reads.
pub fn crds() -> serde_json::Result<Vec<CustomResourceDefinition>> {
    Ok(placement::crds()?.into_iter().chain([BlockTopology::crd(), policy_module::PolicyModule::crd()]).collect())
}

/// Runs until the service shuts down.
pub async fn run(
    client: Client,
    service: Service,
    supervisor: Supervisor,
    by_flags: RolloutSpec,
    options: Options,
) -> anyhow::Result<()> {
    let leading: Gauge = service.metric("leader", "1 while this process holds the Lease");
    let writes = service.metric("kubernetes_writes", "Writes to the API server, by verb, apart from the Lease");
    let decider = supervisor.decider().clone();
    let placement_metrics = placement::Metrics::register(&service);
    let topology_metrics = topology::Metrics::register(&service);
    let controller = Arc::new(Controller {
        client,
        decider,
        service,
        options,
        supervisor,
        by_flags,
        placement_metrics,
        topology_metrics,
        writes,
    });
    let service = &controller.service;
    if controller.options.dry_run {
        controller.supervisor.take_over();
        service.started();
        lead(&controller).await;
        return Ok(());
    }
    let mut election = Election::new(controller.client.clone(), controller.options.lease_duration);
    while service.shutdown().run_until_cancelled(election.win(service)).await.is_some() {
        controller.supervisor.take_over();
        service.started();
        tracing::info!("leading");
        leading.set(1);
        // Losing drops the reconcilers with their caches, so a later term starts from what the cluster holds.
        let has_ended;
        (election, has_ended) = election.hold_during(lead(&controller)).await?;
        if has_ended {
            break;
        }
        tracing::warn!("lost the lease");
        controller.supervisor.stand_by();
        controller.placement_metrics.clear();
        leading.set(0);
    }
    election.resign().await;
    Ok(())
}

/// Runs each reconciler until shutdown.
async fn lead(controller: &Arc<Controller>) {
    tokio::join!(policy_module::run(controller), placement::run(controller), topology::run(controller));
}
