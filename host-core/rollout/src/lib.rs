//! Loading a policy, and the way from one policy to the next.

mod loader;
pub mod registry;
mod rollout;
mod source;
mod status;
mod store;
mod supervisor;
mod trust;

pub use self::loader::{Candidate, Loader, Settings, Spec, Unreachable};
pub use self::rollout::{Rollout, Wishes};
pub use self::source::Source;
pub use self::status::{Offer, Record, Shadow, State, Status, Version};
pub use self::store::{Orders, Store};
pub use self::supervisor::Supervisor;
pub use self::trust::{PublicKey, Trust, Untrusted};
