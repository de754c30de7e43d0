//! Placement, natively.
