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
    berth_service::install_tls();
    // `kube` gives the cause three times over, and with it why this is not a pod.
    let error = match kube::Client::try_default().await {
        Err(kube::Error::InferConfig(error)) if std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() => {
            let of_file = kube::Config::from_kubeconfig(&Default::default()).await.err();
            of_file.map_or_else(|| error.to_string(), |error| error.to_string())
        }
        Err(error) => error.to_string(),
        Ok(client) => return Ok(client),
    };
    anyhow::bail!("cannot find a Kubernetes cluster through KUBECONFIG or ~/.kube/config: {error}")
}
