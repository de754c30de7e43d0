//! What a host verifies before it acts on a policy's answer, and how two answers differ.

pub mod allocation;
mod capacity;
mod case;
mod decision;
mod features;
pub mod placement;
pub mod topology;

pub use self::case::{Case, culprits};
pub use self::decision::{Change, Decision, Failure, Impact, ask_and_check};
