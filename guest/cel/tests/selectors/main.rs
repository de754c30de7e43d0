//! The selector library, through its public interface.

// This tells clippy that the helpers are test code too.
#![cfg(test)]

mod bounds;
mod messages;
mod quantities;
mod recorded;
mod releases;
mod second_opinion;
mod support;
