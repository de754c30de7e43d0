//! The files of a state folder as they are on disk. These types change only with a new format number.

use berth_engine::Digest;
use serde::{Deserialize, Serialize};

use crate::{Approvals, Offer, Record, Shadow, State, Status, Version};

pub const FORMAT: u32 = 1;

/// `policy.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct PolicyFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    active: Option<StoredVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous: Option<StoredVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    faulted: Option<StoredOffer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidate: Option<StoredOffer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shadow: Option<StoredShadow>,
}

/// `orders.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalsFile {
    approved: Option<Digest>,
    rolled_back: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct StoredVersion {
    source: String,
    digest: String,
    settings: String,
    revision: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    contract: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredOffer {
    // The names of the states are part of the command-line contract, so they never change.
    state: State,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredShadow {
    #[serde(flatten)]
    offer: StoredOffer,
    differences: u32,
    failures: u32,
}

/// Converts both ways between two structs with the same fields. A field that one of them gains stops the build here.
macro_rules! same_fields {
    ($live:ident, $stored:ident, $($field:ident),+) => {
        impl From<$live> for $stored {
            fn from($live { $($field),+ }: $live) -> Self {
                Self { $($field: $field.into()),+ }
            }
        }

        impl From<$stored> for $live {
            fn from($stored { $($field),+ }: $stored) -> Self {
                Self { $($field: $field.into()),+ }
            }
        }
    };
}

same_fields!(Approvals, ApprovalsFile, approved, rolled_back);
same_fields!(Version, StoredVersion, source, digest, settings, revision, contract);
same_fields!(Offer, StoredOffer, state, message, revision, changes);
same_fields!(Shadow, StoredShadow, offer, differences, failures);

impl From<Status> for PolicyFile {
    fn from(Status { record: Record { active, previous, faulted }, candidate, shadow }: Status) -> Self {
        let ([active, previous], [faulted, candidate]) = (convert([active, previous]), convert([faulted, candidate]));
        Self { active, previous, faulted, candidate, shadow: shadow.map(Into::into) }
    }
}

impl From<PolicyFile> for Status {
    fn from(PolicyFile { active, previous, faulted, candidate, shadow }: PolicyFile) -> Self {
        let ([active, previous], [faulted, candidate]) = (convert([active, previous]), convert([faulted, candidate]));
        Self { record: Record { active, previous, faulted }, candidate, shadow: shadow.map(Into::into) }
    }
}

fn convert<A, B: From<A>>(pair: [Option<A>; 2]) -> [Option<B>; 2] {
    pair.map(|it| it.map(B::from))
}
