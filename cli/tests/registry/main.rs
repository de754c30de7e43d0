//! Publishing and trusting policies, against a real registry with the real cosign and oras.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod artifacts;
mod failures;
mod registry;
mod restart;
mod signatures;
