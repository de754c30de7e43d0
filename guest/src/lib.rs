//! The library that Berth policies are built from.
//!
//! A policy is a type that implements [`Policy`] and serde's `Deserialize`, overrides what it wants to decide differently, and is handed to
//! [`export_policy!`]. The library also compiles natively, so a policy's logic can be tested without Wasm.

mod allocation;
// Public only for what `export_policy!` expands to.
#[doc(hidden)]
pub mod component;
mod context;
mod finding;
mod names;
mod policy;
mod rules;
mod settings;
mod survey;
mod words;

pub mod features;
pub mod placement;
pub mod topology;

pub use allocation::{FieldEffect, SliceField};
pub use component::berth::policy::{dra, objects, types};
pub use context::kubernetes;
pub use policy::{Policy, Refusal, Standard};
pub use rules::Rules;
