//! Loads, limits and calls a Berth policy component. This is the only crate that knows Wasmtime.

mod cache;
mod compiler;
#[path = "../../guest/src/placement/defaults.rs"]
mod defaults;
mod fault;
// The guest generates its own `Finding` from the same WIT, and both sides build one the same way.
#[path = "../../guest/src/finding.rs"]
mod finding;
mod policy;
mod questions;
mod sandbox;

mod bindings {
    wasmtime::component::bindgen!({
        path: "../wit",
        world: "policy",
        additional_derives: [PartialEq, Eq, serde::Serialize, serde::Deserialize],
    });
}

pub use bindings::berth::policy::{dra, objects, types};
pub use bindings::exports::berth::policy::{allocation, capacity, features, placement, survey, topology};
pub use compiler::{CONTRACT, Compiler, Digest, Embedded, LoadError, Module, precompile};
pub use fault::Fault;
pub use policy::Policy;
pub use questions::*;
