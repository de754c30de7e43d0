//! `resource.k8s.io`: listing a cluster's objects, and the parts of that API which Modelplane's own kinds repeat.

mod claims;
mod live;
mod properties;
mod requests;

pub use self::claims::claim_json;
pub use self::live::{Listing, list_cluster, list_hardware, list_others};
pub use self::properties::{Attribute, Capacity, Quantity, Taint, properties, properties_json};
pub use self::requests::{CapacityRequirements, Config, Constraint, Toleration};

/// The label that names a node's pool.
pub const POOL_LABEL: &str = "modelplane.ai/pool";

/// Every item of a list that may be absent or null, as another type.
pub(crate) fn converted<T: Into<U>, U>(items: Option<Vec<T>>) -> Vec<U> {
    items.into_iter().flatten().map(Into::into).collect()
}
