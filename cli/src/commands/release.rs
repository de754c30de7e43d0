//! The flags that say which Kubernetes a command's objects are for.

use berth_engine::types::{Gate, Kubernetes};

#[derive(clap::Args)]
pub struct Release {
    /// The Kubernetes release, such as 1.36 [default: the server's, then the newest kubelet's, then the newest known]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// Feature gates that are not as the release has them, as in DRADeviceTaints=true,DRAAdminAccess=false
    #[arg(long, value_name = "GATES", value_delimiter = ',', value_parser = gate)]
    feature_gates: Vec<Gate>,
}

impl Release {
    /// `server_version` is empty where no cluster was read.
    pub fn kubernetes(&self, server_version: &str) -> Kubernetes {
        let version = self.kubernetes_version.clone().unwrap_or_else(|| server_version.into());
        Kubernetes { version, gates: self.feature_gates.clone() }
    }
}

fn gate(text: &str) -> Result<Gate, &'static str> {
    let parsed = text.split_once('=').and_then(|(name, value)| Some((name, value.trim().to_lowercase().parse().ok()?)));
    let (name, enabled) = parsed.ok_or("write it as NAME=true or NAME=false")?;
    Ok(Gate { name: name.trim().into(), enabled })
}
