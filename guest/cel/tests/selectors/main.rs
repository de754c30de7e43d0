//! The selector library, through its public interface.

mod bounds;
mod messages;
mod quantities;
mod recorded;
mod second_opinion;
mod support;
