//! The policy as hosts use it: the one path to a decision, and the way from one policy to the next.

mod decider;
mod decision;

pub use self::decider::{Decided, Decider};
pub use self::decision::{Change, Decision, Failure, Impact};
