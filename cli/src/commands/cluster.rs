//! The flags that choose a Kubernetes cluster, as `kubectl` has them.

use std::path::PathBuf;

use berth_host_k8s::{Client, Connection, explicit_no_proxy};

#[derive(clap::Args, Hash)]
pub struct ClusterArgs {
    /// The kubeconfig file [default: KUBECONFIG, then ~/.kube/config, then the pod's own account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The namespace of the objects that a command picks
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
}

impl ClusterArgs {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        Connection { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }.connect().await
    }
}

/// Makes `NO_PROXY` mean what it means to `kubectl`. `kube` takes it from the environment alone.
///
/// # Safety
///
/// No other thread may be running.
#[expect(unsafe_code, reason = "changing the environment is unsafe")]
pub unsafe fn adapt_no_proxy() {
    for variable in ["NO_PROXY", "no_proxy"] {
        if let Ok(list) = std::env::var(variable) {
            // SAFETY: the caller has the only thread.
            unsafe { std::env::set_var(variable, explicit_no_proxy(&list)) };
        }
    }
}
