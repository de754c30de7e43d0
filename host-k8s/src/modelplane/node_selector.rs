//! A `nodeSelector` as it is written. The comments on the types are the CRD's descriptions.

use berth_engine::dra;
use berth_input::Text;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::dra::{CapacityRequirements, Config, Constraint, Toleration, converted};

/// What each pod needs of its node. It becomes the pod's ResourceClaim.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NodeSelector {
    /// The requests, which take distinct devices of one node.
    #[schemars(length(min = 1, max = 32))]
    devices: Option<Vec<Request>>,
    /// Relations between the requests' devices, as in a ResourceClaim.
    constraints: Option<Vec<Constraint>>,
    /// Settings for the drivers, as in a ResourceClaim.
    config: Option<Vec<Config>>,
    /// Replaced by `devices`. A deployment that has it is refused, and its status gives the rewrite.
    #[schemars(with = "Option<String>")]
    pub cel: Option<Text>,
}

/// Some devices of one kind.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Request<Alternatives = Vec<Request<NoAlternatives>>> {
    /// A DNS label, by which `constraints` and `config` refer to it.
    #[serde(default)]
    #[schemars(with = "String", !default, length(min = 1, max = 63))]
    name: Text,
    /// The DeviceClass to claim from. By default it is that of the pool's matching devices.
    #[schemars(with = "Option<String>")]
    device_class_name: Option<Text>,
    /// What each device must satisfy. At least one is required, unless there is `deviceClassName` or `firstAvailable`.
    #[schemars(length(min = 1, max = 32))]
    selectors: Option<Vec<Selector>>,
    /// How many devices each pod needs. By default 1.
    #[schemars(range(min = 1))]
    #[serde(default, deserialize_with = "positive")]
    #[schemars(!default)]
    count: Option<u32>,
    /// `ExactCount`, the default, or `All` for every matching device of the node.
    allocation_mode: Option<String>,
    /// What each device must have of its capacities.
    capacity: Option<CapacityRequirements>,
    /// The device taints to put up with.
    tolerations: Option<Vec<Toleration>>,
    /// Requests to try in order, in place of this one's own demands. They cannot have alternatives in turn.
    first_available: Option<Alternatives>,
}

/// Kubernetes reads a count of 0 as 1, which nobody who writes it means.
fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    match Option::deserialize(deserializer)? {
        Some(0) => Err(D::Error::custom("`count` must be at least 1")),
        count => Ok(count),
    }
}

/// A CRD's schema cannot be recursive.
#[derive(JsonSchema)]
#[schemars(extend("maxProperties" = 0))]
struct NoAlternatives {}

impl<'de> Deserialize<'de> for NoAlternatives {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom("an entry of `firstAvailable` cannot have `firstAvailable`"))
    }
}

/// One condition on a device.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a selector such as `cel: device.driver == \"gpu.nvidia.com\"`")]
struct Selector {
    /// An expression in the CEL of Kubernetes' DRA, which goes into the claim as it is.
    #[schemars(with = "String", length(min = 1, max = 10240))]
    cel: Text,
}

impl From<NodeSelector> for dra::DeviceClaim {
    fn from(NodeSelector { devices, constraints, config, .. }: NodeSelector) -> Self {
        Self { requests: converted(devices), constraints: converted(constraints), config: converted(config) }
    }
}

impl From<Request> for dra::Request {
    fn from(mut request: Request) -> Self {
        let alternatives = request.first_available.take().into_iter().flatten();
        let first_available: Vec<_> =
            alternatives.map(|it| dra::Subrequest { name: it.name.0.clone(), demand: it.demand() }).collect();
        let Request { selectors, count, allocation_mode, capacity, tolerations, .. } = &request;
        let demands = [
            request.device_class_name.is_some(),
            selectors.is_some(),
            count.is_some(),
            allocation_mode.is_some(),
            capacity.is_some(),
            tolerations.is_some(),
        ];
        let is_exact = first_available.is_empty() || demands.contains(&true);
        Self { name: request.name.0.clone(), exactly: is_exact.then(|| request.demand()), first_available }
    }
}

impl<Alternatives> Request<Alternatives> {
    fn demand(self) -> dra::Demand {
        let allocation_mode = self.allocation_mode.unwrap_or_default();
        dra::Demand {
            device_class_name: self.device_class_name.map(String::from).unwrap_or_default(),
            selectors: self.selectors.into_iter().flatten().map(|it| dra::Selector { cel: Some(it.cel.0) }).collect(),
            count: self.count.map_or(i64::from(allocation_mode != "All"), i64::from),
            allocation_mode,
            admin_access: None,
            tolerations: converted(self.tolerations),
            capacity: self.capacity.map(Into::into).unwrap_or_default(),
        }
    }
}
