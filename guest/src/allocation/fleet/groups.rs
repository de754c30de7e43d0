//! Nodes in groups that agree on some labels.

/// Items in numbered groups.
#[derive(Clone, Default)]
pub(crate) struct Groups {
    of_item: Vec<u32>,
    /// Above every group's number. Some numbers are unused.
    pub bound: usize,
}

impl Groups {
    pub fn new(of_item: Vec<u32>) -> Self {
        Self { bound: of_item.iter().max().map_or(0, |&last| last as usize + 1), of_item }
    }

    pub fn of(&self, item: usize) -> usize {
        self.of_item[item] as usize
    }

    /// Splits the groups until their items also agree on a column. That has each value with each item that has it,
    /// sorted, and no item twice.
    pub fn split(&mut self, column: &[(u32, u32)]) {
        // For each group, the value that it was last split by, and the part that has it.
        let mut parts = vec![(u32::MAX, 0); self.bound];
        for &(value, item) in column {
            let group = &mut self.of_item[item as usize];
            let Some(part) = parts.get_mut(*group as usize) else { continue };
            if part.0 != value {
                *part = (value, self.bound as u32);
                self.bound += 1;
            }
            *group = part.1;
        }
    }
}
