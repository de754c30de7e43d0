//! Slurm's protocols, and the daemon.

pub mod client;
pub mod commands;
pub mod daemon;
pub mod listing;
pub mod loaded;
pub mod nodes;
mod partitions;
pub mod setting;
mod slurm_conf;
pub mod usage;
