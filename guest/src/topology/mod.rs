//! Nested blocks that never move.

use crate::Refusal;
pub use crate::component::exports::berth::policy::topology::{Layout, LayoutInput};
use crate::types::Finding;

pub fn lay_out(_input: LayoutInput) -> Result<Layout, Refusal> {
    Err(vec![Finding::error("unsupported", "this decision is not built yet")])
}
