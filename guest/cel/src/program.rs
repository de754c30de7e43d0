//! The steps from text to a tree that is ready to run, which selectors and derived attributes share.

use crate::check::check;
use crate::estimate::check_cost;
use crate::flat::blame_flat_dialect;
use crate::optimize::{optimize, reads};
use crate::syntax::Syntax;
use crate::tree::Node;
use crate::{Diagnostic, Environment, Reads};

const MOST_WARNINGS: usize = 16;

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) source: String,
    pub(crate) root: Node,
    /// How many local variables it has.
    pub(crate) slots: usize,
    pub(crate) estimated_cost: u64,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) reads: Reads,
}

impl Program {
    pub(crate) fn compile(
        source: &str,
        environment: Environment,
        check_result: impl FnOnce(&Node) -> Result<(), Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let syntax = Syntax::parse(source)?;
        let blame = |problem| blame_flat_dialect(&syntax, problem);
        let (mut root, slots) = check(&syntax, environment, &[]).map_err(blame)?;
        check_result(&root).map_err(blame)?;
        let estimated_cost = check_cost(&root, slots, source)?;
        let warnings = optimize(&mut root, slots, source)?.into_iter().take(MOST_WARNINGS).map(blame).collect();
        Ok(Self { source: source.to_owned(), reads: reads(&root), root, slots, estimated_cost, warnings })
    }
}
