//! The layout pass with its guards, and the ledger's storage. The CLI and both daemons share all of it.

mod conflict_backoff;
mod edit;
mod format;
mod history;
mod holds;
pub mod live_nodes;
mod pass;
pub mod preflight;
mod rebuild;
mod store;
mod stored;

pub use self::conflict_backoff::ConflictBackoff;
pub use self::edit::{release, replace};
pub use self::history::Revision;
pub use self::holds::{Hold, HoldKind, adoption, token};
pub use self::live_nodes::{Liveness, NoSlurm};
pub use self::pass::{Basis, Pass, Plan, Stop};
pub use self::rebuild::RebuildInput;
pub use self::store::{LedgerFile, LedgerStore};
pub use self::stored::{Choices, Stored};
