//! Finding a cluster and the way to it, as `kubectl` does.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

/// Which cluster to reach. By default it is that of the current kubeconfig context, or the one that this pod runs in.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl Connection {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        berth_service::install_tls();
        let is_default = self.kubeconfig.is_none() && self.context.is_none();
        let config = match self.read_kubeconfig().await {
            Err(error) if is_default => Config::incluster().map_err(|_| error),
            config => config,
        };
        // `kube` repeats each cause in the message above it, so only the top one is shown.
        let client = config.and_then(|config| Ok(Client::try_from(config)?));
        client.map_err(|error| match &self.kubeconfig {
            Some(path) => anyhow!("cannot find a Kubernetes cluster through `{}`: {error}", path.display()),
            None => anyhow!("cannot find a Kubernetes cluster through KUBECONFIG or ~/.kube/config: {error}"),
        })
    }

    async fn read_kubeconfig(&self) -> anyhow::Result<Config> {
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
        let name = self.context.as_ref().or(file.current_context.as_ref()).filter(|name| !name.is_empty());
        let name = name.context("no context is current; name one with `--context`")?;
        let context = file.contexts.iter().find(|context| context.name == *name).with_context(|| {
            let names: Vec<_> = file.contexts.iter().map(|context| context.name.as_str()).collect();
            format!("there is no context `{name}` among `{}`", names.join("`, `"))
        })?;
        let cluster = file.clusters.iter().find(|it| context.context.as_ref().is_some_and(|of| of.cluster == it.name));
        let own_proxy = cluster.and_then(|it| it.cluster.as_ref()?.proxy_url.clone()).filter(|url| !url.is_empty());

        let options = KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
        let mut config = Config::from_custom_kubeconfig(file, &options).await?;
        // A kubeconfig's own proxy holds whatever `NO_PROXY` says. `HTTPS_PROXY` is only for HTTPS to other machines.
        let is_remote =
            config.cluster_url.scheme_str() == Some("https") && !config.cluster_url.host().is_some_and(is_local);
        let proxy = own_proxy.or(config.proxy_url.take().filter(|_| is_remote).map(|url| url.to_string()));
        let proxy = proxy.map(|url| if url.contains("://") { url } else { format!("http://{url}") });
        config.proxy_url = proxy.map(|url| url.parse()).transpose().context("the proxy's URL is not valid")?;
        Ok(config)
    }
}

fn is_local(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Spells a `NO_PROXY` list so that `kube` reads it as `kubectl` reads the original. For `kubectl` a domain covers its
/// subdomains, `*` may stand anywhere, and an entry that is empty or makes no sense is passed over.
pub fn explicit_no_proxy(list: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:/*[]".contains(c);
    let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty() && entry.chars().all(is_plain));
    let mut explicit = Vec::new();
    for entry in entries.map(str::to_ascii_lowercase) {
        if entry == "*" {
            return entry;
        }
        if entry.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_domain(&entry) {
            explicit.push(format!(".{entry}"));
        }
        explicit.push(entry);
    }
    explicit.join(",")
}

/// Whether an entry, with or without a port, is a name and not an address or a range.
fn is_domain(entry: &str) -> bool {
    let host = entry.split(':').next().unwrap_or_default();
    !entry.contains('/') && entry.matches(':').count() <= 1 && host.parse::<IpAddr>().is_err()
}

#[cfg(test)]
mod tests {
    use super::explicit_no_proxy;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (given, explicit) in [
            ("Corp.example", ".corp.example,corp.example"),
            (",a.example:6443, .b.example,", ".a.example:6443,a.example:6443,.b.example"),
            ("10.0.0.0/8,10.1.2.3,fd00::1,<local>", "10.0.0.0/8,10.1.2.3,fd00::1"),
            ("a.example,*", "*"),
            (",", ""),
        ] {
            assert_eq!(explicit_no_proxy(given), explicit);
        }
    }
}
