//! What a host can ask a policy, and the limits of each call.

mod allocation;
mod features;
mod placement;
mod topology;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::allocation::*;
use crate::types::Kubernetes;
use crate::{Fault, Policy};

impl Kubernetes {
    /// Leaves the release and its gates for the policy to work out.
    pub const fn unknown() -> Self {
        Self { version: String::new(), gates: Vec::new() }
    }
}

/// The whole input of one decision. With a policy, it fixes the answer byte for byte.
pub trait Question: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Answer: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static;

    /// Names the decision in journals, logs and metrics.
    const NAME: &'static str;

    /// The Kubernetes that the question is about. It is part of the question, so a journal keeps it.
    fn kubernetes(&self) -> Kubernetes {
        Kubernetes::unknown()
    }

    #[doc(hidden)]
    fn put_to(&self, policy: &Policy) -> Result<Self::Answer, Fault>;
}
