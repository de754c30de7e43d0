//! What can be set on a running node, as `scontrol` and slurmrestd take it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::nodes::Node;

/// The bits of `cpu_bind`, with `scontrol`'s words for them.
const CPU_BINDINGS: [(u32, &str); 5] =
    [(0x2, "thread"), (0x4, "core"), (0x8, "socket"), (0x10, "ldom"), (0x20, "none")];

/// The daemon's state stores these, so a variant never changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Setting {
    /// Both lists always go together: Slurm makes every feature active when it is given only the available ones.
    Features {
        available: Vec<String>,
        active: Vec<String>,
    },
    /// The node leaves every topology that this does not name.
    Topology(String),
    Weight(u32),
    Address(String),
    Hostname(String),
    CpuBind(u32),
}

impl Setting {
    /// With both lists in order, so that equal sets are equal.
    pub(crate) fn features([available, active]: [&[String]; 2]) -> Self {
        let sorted = |list: &[String]| std::collections::BTreeSet::from_iter(list).into_iter().cloned().collect();
        Self::Features { available: sorted(available), active: sorted(active) }
    }

    /// The node's own value of the same setting.
    pub(crate) fn of(&self, node: &Node) -> Self {
        match self {
            Self::Features { .. } => Self::features(node.features()),
            Self::Topology(_) => Self::Topology(node.topology.clone()),
            Self::Weight(_) => Self::Weight(node.weight),
            Self::Address(_) => Self::Address(node.address.clone()),
            Self::Hostname(_) => Self::Hostname(node.hostname.clone()),
            Self::CpuBind(_) => Self::CpuBind(node.cpu_binding),
        }
    }

    /// The arguments of `scontrol`.
    pub(crate) fn arguments(&self, nodes: &str) -> Vec<String> {
        let fields = match self {
            Self::Features { available, active } => {
                vec![
                    format!("AvailableFeatures={}", available.join(",")),
                    format!("ActiveFeatures={}", active.join(",")),
                ]
            }
            Self::Topology(units) => vec![format!("Topology={units}")],
            Self::Weight(weight) => vec![format!("Weight={weight}")],
            Self::Address(address) => vec![format!("NodeAddr={address}")],
            Self::Hostname(name) => vec![format!("NodeHostname={name}")],
            Self::CpuBind(bits) => {
                vec![format!(
                    "CpuBind={}",
                    CPU_BINDINGS.iter().find(|(bit, _)| bits & bit != 0).map_or("off", |it| it.1)
                )]
            }
        };
        ["update".into(), format!("NodeName={nodes}")].into_iter().chain(fields).collect()
    }

    /// The body of slurmrestd's update.
    pub(crate) fn json(&self) -> Value {
        // An empty list would mean "leave as is".
        let list = |features: &[String]| if features.is_empty() { json!([""]) } else { json!(features) };
        match self {
            Self::Features { available, active } => json!({"features": list(available), "features_act": list(active)}),
            Self::Topology(units) => json!({"topology_str": units}),
            Self::Weight(weight) => json!({"weight": weight}),
            Self::Address(address) => json!({"address": [address]}),
            Self::Hostname(name) => json!({"hostname": [name]}),
            Self::CpuBind(bits) => json!({"cpu_bind": bits}),
        }
    }
}
