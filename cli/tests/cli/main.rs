//! The commands, run as a user runs them, with no server.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod authoring;
mod damaged_answers;
mod docs;
mod explain;
mod features;
mod frozen;
mod inventory;
mod journal;
mod layout;
mod ledger;
mod place;
mod pods;
mod recorded_dra;
mod rollout;
mod rules;
mod sandbox;
mod serving;
mod survey;
