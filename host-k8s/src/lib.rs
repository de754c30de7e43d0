//! Kubernetes objects to and from policy types, and the controller.

pub mod block_topology;
mod connection;
pub mod controller;
pub mod dra;
pub mod inventory;
pub mod modelplane;
pub mod slinky;
pub mod watch;

pub use kube::Client;

pub use self::connection::{Connection, explicit_no_proxy};
