//! Slurm's protocols, and the daemon.

pub mod commands;
pub mod listing;
pub mod nodes;
