//! The policy that Berth ships with.
