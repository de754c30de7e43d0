//! The names that the inventory or the policy gives blocks. A block in use is never renamed.

use super::Placer;
use crate::topology::NewBlock;
use crate::topology::graph::Vertex;
use crate::topology::names::is_block_name;
use crate::types::Finding;
use crate::words;

const FORM: &str = "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

impl Placer<'_, '_> {
    /// The free block of this domain that has the name which the inventory gives a rack.
    pub(super) fn block_with_name_of(&self, rack: Vertex) -> Option<usize> {
        let name = *self.graph.block_names(rack).first()?;
        self.domain().blocks.iter().position(|block| block.name == name && block.rack.is_none())
    }

    /// Leaves out a new rack whose name cannot be used, since any other name would be its own for good.
    pub(super) fn has_usable_name(&mut self, rack: Vertex) -> bool {
        let (cause, help) = match self.graph.block_names(rack)[..] {
            [] => return true,
            [name] if !is_block_name(name) => (format!("`{name}` cannot be the name of a block"), FORM),
            [name] if self.is_name_taken(rack, name) => (format!("another block is named `{name}`"), "give it its own"),
            [_] => return true,
            ref names => (
                format!("it has the names {}", words::names(names, 3)),
                "give all its rows one name, or ignore the column with `--column name=`",
            ),
        };
        self.leave_out(rack, "invalid-block-name", &cause, help);
        false
    }

    fn is_name_taken(&self, rack: Vertex, name: &str) -> bool {
        let is_first = self.graph.first_rack_named(name) == Some(rack);
        !is_first || self.tree.is_name_in_use((self.index, self.block_with_name_of(rack).unwrap_or(usize::MAX)), name)
    }

    pub(super) fn keep_name(&mut self, rack: Vertex, block: usize) {
        if self.tree.unnamed.remove(&(self.index, block)) {
            return self.name(rack, block);
        }
        let kept = &self.domain().blocks[block].name;
        if let Some(name) = self.graph.block_names(rack).into_iter().find(|name| name != kept) {
            let path = self.graph.rack_path(rack);
            let message = format!("rack `{path}` is given the name `{name}`, and stays `{kept}`");
            let help = format!("a block in use is never renamed; `berth ledger release {path}` lets it be");
            self.note(Finding::warning("name-kept", message).with_help(help), rack);
        }
    }

    pub(super) fn name(&mut self, rack: Vertex, block: usize) {
        let path = self.graph.path(self.graph.parent(rack));
        let levels = self.tree.sizes.levels.iter().map(|level| level.name.as_str()).zip(path[1..].iter().copied());
        let new = NewBlock {
            rack_id: self.graph.name(rack),
            parent_id: path[0],
            domain: &self.domain().name,
            position: block as u32 + 1,
            levels: levels.collect(),
        };
        let name = match self.graph.block_names(rack)[..] {
            [name] => Ok(Some(name.into())),
            _ => (self.name_block)(&new),
        };
        let cause = match name {
            Ok(None) => return,
            Ok(Some(name)) if !is_block_name(&name) => format!("`{name}` cannot be the name of a block"),
            Ok(Some(name)) if self.tree.rename_block((self.index, block), &name) => return,
            Ok(Some(name)) => format!("another block is named `{name}`"),
            Err(cause) => cause,
        };
        let (path, name) = (self.graph.rack_path(rack), &self.domain().blocks[block].name);
        self.note(Finding::warning("block-not-named", format!("rack `{path}` gets the name `{name}`: {cause}")), rack);
    }
}
