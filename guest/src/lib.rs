//! The library that Berth policies are built from.
