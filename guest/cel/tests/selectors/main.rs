//! The selector library, through its public interface.

mod recorded;
mod support;
