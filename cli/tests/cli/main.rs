//! The commands, run as a user runs them, with no server.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod explain;
mod features;
mod recorded_dra;
mod sandbox;
