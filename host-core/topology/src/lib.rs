//! The host's side of a layout: the inventory going in, and Slurm's files coming out.

mod alike;
mod cells;
mod columns;
mod conf_file;
pub mod conf_syntax;
pub mod features;
mod folder;
mod hardware;
pub mod hostlist;
mod inventory;
mod lines;
mod output;
mod preview;
mod sheets;
mod slot;
mod yaml_file;
mod yaml_list;

#[cfg(test)]
mod tests;

pub use self::columns::{Column, Filter, level};
pub use self::folder::Folder;
pub use self::hardware::Hardware;
pub use self::hostlist::some_nodes;
pub use self::inventory::{Entry, Inventory, ledger_shape};
pub use self::lines::{Line, Named, Plugin, Shape, Topology, sizes};
pub use self::output::{Author, CONF_TOPOLOGY_NAME, DEFAULT_TOPOLOGY_NAME, Dialect, Output, is_topology_name};
pub use self::sheets::{Selection, Sheets};
pub use self::slot::{Slot, domain_slots, laid_out, slots};
