//! `resource.k8s.io/v1` objects, to and from policy types.

mod claims;
mod inventory;
mod live;
mod properties;
mod requests;
mod slices;

use berth_engine::types::Finding;
use berth_input::report::Problem;
use berth_input::{Document, Input};

pub use self::claims::{claim_documents, claim_json, read_claim};
pub use self::inventory::{POOL_LABEL, Published};
pub use self::live::list_cluster;
pub use self::properties::{Attribute, Capacity, Quantity, Taint, properties, properties_json};
pub use self::requests::{CapacityRequirements, Config, Constraint, Toleration};
pub use self::slices::lone_device;

const GROUP: &str = "resource.k8s.io";

/// The objects of one kind. Those of `v1beta2` have the same shape as `v1`, and earlier ones do not.
fn objects<'a>(input: &'a Input, kind: &str) -> Result<Vec<&'a Document>, Problem> {
    let documents = input.of_kind(GROUP, kind)?;
    let is_current =
        |document: &Document| matches!(document.api_version.rsplit('/').next(), Some("" | "v1" | "v1beta2"));
    match documents.iter().find(|document| !is_current(document)) {
        Some(old) => {
            let error = Finding::error("unsupported-version", format!("`{}` is not supported", old.api_version));
            let help = "Berth reads `v1`, which came with Kubernetes 1.34, and `v1beta2`, which came with 1.33";
            Err(old.problem(error.at("apiVersion").with_help(help)))
        }
        None => Ok(documents),
    }
}

/// Every item of a list that may be absent or null, as another type.
pub(crate) fn converted<T: Into<U>, U>(items: Option<Vec<T>>) -> Vec<U> {
    items.into_iter().flatten().map(Into::into).collect()
}
