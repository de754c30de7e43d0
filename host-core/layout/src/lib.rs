//! The layout pass with its guards, and the ledger's storage.

mod edit;
mod guards;
mod rivalry;
mod store;

#[cfg(test)]
mod tests;

pub use self::edit::{release, replace};
pub use self::guards::{Hold, HoldKind, Output, Pass, Plan, Stop, drop_warning};
pub use self::rivalry::Rivalry;
pub use self::store::{LedgerFile, Stored};
