//! The controller and the live commands, against a real control plane.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod cells;
mod connection;
mod explain;
mod fleets;
mod lease;
mod newer_field;
mod operation;
mod placement;
mod pods;
mod policies;
mod topology;
