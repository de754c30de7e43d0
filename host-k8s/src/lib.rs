//! Kubernetes objects to and from policy types, and the controller.

pub mod block_topology;
pub mod controller;
pub mod dra;
pub mod inventory;
pub mod modelplane;
pub mod slinky;
pub mod watch;

/// A client for the current kubeconfig context, or for the cluster that this pod runs in.
pub async fn connect() -> anyhow::Result<kube::Client> {
    use anyhow::Context;
    berth_host_core::install_tls();
    kube::Client::try_default().await.context("cannot find a Kubernetes cluster; set KUBECONFIG")
}
