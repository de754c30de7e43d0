//! The library that Berth policies are built from.
//!
//! A policy is a type that implements [`Policy`], overrides what it wants to decide differently, and is handed to
//! [`export_policy!`]. The library also compiles natively, so a policy's logic can be tested without Wasm.

#[doc(hidden)]
pub mod component;
mod finding;
mod policy;

pub mod allocation;
pub mod features;
pub mod placement;
pub mod survey;
pub mod topology;

pub use component::berth::policy::{dra, types};
pub use policy::{Policy, Refusal, Standard};
