//! Ids that look the same in a spreadsheet and differ in their bytes.

use berth_engine::types::Finding;
use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use crate::inventory::Entry;

/// The first spelling of each id within the unit above it, by how it looks.
#[derive(Default)]
pub(crate) struct Spellings {
    first: HashMap<(String, String), String>,
    /// Each path of ids that has been checked. Most rows repeat one.
    seen: HashSet<String>,
    path: String,
}

impl Spellings {
    /// An error if one of the entry's ids looks like an earlier one and is not.
    pub fn add(&mut self, entry: &Entry) -> Result<(), Box<Finding>> {
        let levels = entry.levels.iter().rev().map(|id| ("", id.as_str()));
        let ids = levels.chain(
            [("parent", &entry.parent), ("base", &entry.base)].map(|(it, id)| (it, id.as_deref().unwrap_or(""))),
        );
        self.path.clear();
        self.path.extend(ids.clone().flat_map(|(_, id)| [id, "\n"]));
        if self.seen.contains(&self.path) {
            return Ok(());
        }
        self.seen.insert(self.path.clone());
        let mut within = String::new();
        for (column, id) in ids {
            let first = self.first.entry((within.clone(), appearance(id))).or_insert_with(|| id.into());
            if first != id {
                let [this, first] = [id, first].map(str::escape_default);
                let message = format!("`{this}` looks like `{first}` in an earlier row, but is another id");
                let help = "if they are one, copy one cell over the other";
                return Err(Box::new(Finding::error("ids-alike", message).at(column).with_help(help)));
            }
            within.extend([id, "\n"]);
        }
        Ok(())
    }
}

/// ASCII stays as it is, since `O1` and `01` can be two racks.
fn appearance(id: &str) -> String {
    let mut seen = String::new();
    for character in id.nfkd() {
        match character {
            ' '..='~' => seen.push(character),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' => {}
            '\u{2010}'..='\u{2015}' => seen.push('-'),
            _ => seen.extend(unicode_security::skeleton(character.encode_utf8(&mut [0; 4]))),
        }
    }
    Vec::from_iter(seen.split_whitespace()).join(" ")
}
