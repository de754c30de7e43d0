//! The flags that `berth layout`, `berth ledger rebuild` and `berth slurm` share.

use std::path::PathBuf;

use berth_checks::topology::{is_label_key, is_label_value};
use berth_engine::topology::Shape;
use berth_host_k8s::inventory::{DEFAULT_BASE_LABEL, DEFAULT_PARENT_LABEL, SourceLabels};
use berth_topology::DEFAULT_TOPOLOGY_NAME;

#[derive(clap::Args)]
pub struct LayoutArgs {
    /// The nodes in a full rack [default: the ledger's]
    #[arg(long, env = "BERTH_NODES_PER_BLOCK", value_name = "N")]
    nodes_per_block: Option<u32>,
    /// The racks in a full parent; with none, and no parent ids, there is one level [default: the ledger's]
    #[arg(long, env = "BERTH_BLOCKS_PER_DOMAIN", value_name = "R")]
    blocks_per_domain: Option<u32>,
    /// Pad each parent with placeholders up to a power of two, as Slurm demands
    #[arg(long, env = "BERTH_PAD")]
    pad: bool,
    /// The Node label that holds the id of its parent domain
    #[arg(long, env = "BERTH_PARENT_LABEL", value_name = "KEY", default_value = DEFAULT_PARENT_LABEL, value_parser = label_key)]
    parent_label: String,
    /// The Node label that holds the id of its rack
    #[arg(long, env = "BERTH_BASE_LABEL", value_name = "KEY", default_value = DEFAULT_BASE_LABEL, value_parser = label_key)]
    base_label: String,
    /// The Node label that holds its rack's position, counted from 1
    #[arg(long, env = "BERTH_POSITION_LABEL", value_name = "KEY", value_parser = label_key)]
    position_label: Option<String>,
    /// Take a rack's position from the first capture in its id, as in 'rack(\d+)$'
    #[arg(long, env = "BERTH_POSITION_PATTERN", value_name = "REGEX")]
    position_pattern: Option<String>,
    /// The name of Berth's topology in a topology.yaml
    #[arg(long, env = "BERTH_TOPOLOGY_NAME", value_name = "NAME", default_value = DEFAULT_TOPOLOGY_NAME, value_parser = topology_name)]
    pub topology_name: String,
    /// The file that keeps every block in its place from one run to the next
    #[arg(long, env = "BERTH_LEDGER", value_name = "FILE")]
    pub ledger: Option<PathBuf>,
}

impl LayoutArgs {
    pub fn shape(&self) -> Shape {
        Shape {
            nodes_per_block: self.nodes_per_block,
            blocks_per_domain: self.blocks_per_domain,
            pad: self.pad,
            position_pattern: self.position_pattern.clone(),
            reshape: false,
        }
    }

    pub fn labels(&self) -> SourceLabels {
        let (parent, base) = (self.parent_label.clone(), self.base_label.clone());
        SourceLabels { parent, base, position: self.position_label.clone() }
    }
}

pub fn label_key(text: &str) -> Result<String, &'static str> {
    let rule = "a label's key is an optional DNS name and `/`, then up to 63 letters, digits, `-`, `_` and `.`";
    is_label_key(text).then(|| text.into()).ok_or(rule)
}

fn topology_name(text: &str) -> Result<String, &'static str> {
    is_label_value(text).then(|| text.into()).ok_or("a name is up to 63 letters, digits, `-`, `_` and `.`")
}
