//! The flags that `berth layout`, `berth ledger rebuild` and `berth slurm` share.

use std::path::PathBuf;

use berth_checks::topology::is_label_key;
use berth_engine::topology::{LevelShape, Shape};
use berth_host_k8s::inventory::{DEFAULT_BASE_LABEL, DEFAULT_PARENT_LABEL, Sources};
use berth_topology::{Column, DEFAULT_TOPOLOGY_NAME, Filter, Plugin, is_topology_name, level};
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Which part of the files is the inventory.
#[derive(clap::Args)]
pub struct InventoryArgs {
    /// A sheet's own header for node, parent, base, position, features or name; nothing after = ignores that column
    #[arg(long, env = "BERTH_COLUMN", value_name = "ROLE=HEADER")]
    column: Vec<Column>,
    /// Take only the rows, or the Nodes, with this value in a column or a label; != leaves them out
    #[arg(long = "where", env = "BERTH_WHERE", value_name = "KEY=VALUE")]
    filters: Vec<Filter>,
    /// The sheet of a workbook to read [default: the one that has the columns]
    #[arg(long, env = "BERTH_SHEET", value_name = "NAME")]
    sheet: Vec<String>,
    /// Take only the pods of this Slinky Controller
    #[arg(long, env = "BERTH_SLINKY_CLUSTER", value_name = "NAME")]
    slinky_cluster: Option<String>,
}

impl InventoryArgs {
    pub fn sources(&self) -> Sources {
        let (columns, filters, sheets) = (self.column.clone(), self.filters.clone(), self.sheet.clone());
        Sources { columns, filters, sheets, slinky_cluster: self.slinky_cluster.clone(), ..Sources::default() }
    }
}

#[derive(clap::Args)]
pub struct LayoutArgs {
    /// The kind of Slurm topology; a tree needs no sizes
    #[arg(long, env = "BERTH_PLUGIN", default_value = "block", value_parser = PossibleValuesParser::new(["block", "tree"]).map(plugin))]
    pub plugin: Plugin,
    /// The nodes in a full rack [default: the ledger's]
    #[arg(long, env = "BERTH_NODES_PER_BLOCK", value_name = "N")]
    nodes_per_block: Option<u32>,
    /// The racks in a full parent; with none, and no parent ids, there is one level [default: the ledger's]
    #[arg(long, env = "BERTH_BLOCKS_PER_DOMAIN", value_name = "R")]
    blocks_per_domain: Option<u32>,
    /// One more level on top: its id's column or label, and how many units of the level below each holds [default: the ledger's]
    #[arg(long, env = "BERTH_LEVEL", value_name = "KEY=COUNT", value_parser = level_shape)]
    level: Vec<LevelShape>,
    /// Pad each parent and each wider unit with placeholders up to a power of two, as Slurm demands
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
    /// The Node label that holds the site's own name for its block
    #[arg(long, env = "BERTH_NAME_LABEL", value_name = "KEY", value_parser = label_key)]
    name_label: Option<String>,
    /// On adoption and in a rebuild, keep the names that the file gives its blocks or switches
    #[arg(long, env = "BERTH_KEEP_NAMES")]
    keep_names: bool,
    #[command(flatten)]
    pub inventory: InventoryArgs,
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
            levels: Vec::new(),
            tree: self.plugin == Plugin::Tree,
            keep_names: self.keep_names,
            pad: self.pad,
            position_pattern: self.position_pattern.clone(),
            reshape: false,
        }
    }

    pub fn sources(&self) -> Sources {
        let levels = self.level.iter().filter(|level| !level.source.is_empty()).cloned();
        Sources {
            parent_label: self.parent_label.clone(),
            base_label: self.base_label.clone(),
            position_label: self.position_label.clone(),
            name_label: self.name_label.clone(),
            has_parents: self.blocks_per_domain.is_some(),
            levels: (!self.level.is_empty()).then(|| levels.collect()),
            ..self.inventory.sources()
        }
    }
}

pub fn label_key(text: &str) -> Result<String, &'static str> {
    let rule = "a label's key is an optional DNS name and `/`, then up to 63 letters, digits, `-`, `_` and `.`";
    is_label_key(text).then(|| text.into()).ok_or(rule)
}

fn topology_name(text: &str) -> Result<String, &'static str> {
    is_topology_name(text).then(|| text.into()).ok_or("a name is up to 63 letters, digits, `-`, `_`, `.` and `/`")
}

fn plugin(name: String) -> Plugin {
    if name == Plugin::Tree.name() { Plugin::Tree } else { Plugin::Block }
}

/// An empty one stands for no level at all.
fn level_shape(text: &str) -> Result<LevelShape, &'static str> {
    let (source, count) =
        text.rsplit_once('=').map_or((text, None), |(source, count)| (source, Some(count.trim().parse())));
    Ok(level(source.trim(), count.transpose().map_err(|_| "write it as in `hall=2`")?))
}
