//! Loading a policy, and the way from one policy to the next.

mod loader;
pub mod registry;
mod rollout;
mod settings;
mod source;
mod status;
mod store;
mod supervisor;
mod trust;

pub use self::loader::{Candidate, Fetched, Loader, Spec, Unreachable};
pub use self::rollout::{Rollout, RolloutSpec, needs_rebuild};
pub use self::settings::Settings;
pub use self::source::PolicySource;
pub use self::status::{Offer, Record, Shadow, State, Status, Version};
pub use self::store::{Approvals, Store};
pub use self::supervisor::Supervisor;
pub use self::trust::{PublicKey, Trust, Untrusted};
