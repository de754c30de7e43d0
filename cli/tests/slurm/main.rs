//! `berth slurm` against a real Slurm. It needs root.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

/// Makes two tests of each function that takes a `Transport`.
macro_rules! over_both_transports {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            use crate::support::slurm::Transport;

            #[test]
            fn rest() {
                super::$scenario(Transport::Rest);
            }

            #[test]
            fn scontrol() {
                super::$scenario(Transport::Scontrol);
            }
        }
    )+};
}

mod blocks;
mod capacity;
mod faults;
mod features;
mod formats;
mod guards;
mod in_use;
mod kubernetes;
mod policies;
mod recovery;
mod rest;
mod seeded;
mod site;
