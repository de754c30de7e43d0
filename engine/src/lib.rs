//! Loads, limits and calls a Berth policy component.
