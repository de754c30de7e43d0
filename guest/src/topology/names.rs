//! The order of ids, and the names that Slurm and Kubernetes get for them.

use std::cmp::Ordering;

use super::{Block, Domain};
use crate::names::Form;

/// With `domain_` before it and `_b32768` after it, a name still fits a label's 63 characters.
const MAX_NAME: usize = 49;
const HASH_DIGITS: usize = 8;

/// Compares as people do, with `r2` before `r10`. Only equal texts are equal.
pub(super) fn natural(left: &str, right: &str) -> Ordering {
    fn runs(text: &str) -> impl Iterator<Item = (bool, usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
            if !run[0].is_ascii_digit() {
                return (true, 0, run);
            }
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            (false, digits.len(), digits)
        })
    }
    runs(left).cmp(runs(right)).then_with(|| left.cmp(right))
}

fn is_domain_name(name: &str) -> bool {
    name.len() <= MAX_NAME && !name.is_empty() && Form::LabelValue.admits(name)
}

/// The id itself if it is safe and free. Otherwise its safe characters and a hash, so that it still tells the parent.
pub(super) fn domain_name(id: &str, is_taken: impl Fn(&str) -> bool) -> String {
    if is_domain_name(id) && !is_taken(id) {
        return id.into();
    }
    let words: Vec<_> = id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut stem = if words.is_empty() { "x".into() } else { words.join("-") };
    stem.truncate(MAX_NAME - HASH_DIGITS - 1);
    // FNV-1a, which unlike the standard library's hash is the same in every release.
    let mut hash = id.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    loop {
        let name = format!("{stem}-{hash:0HASH_DIGITS$x}");
        if !is_taken(&name) {
            return name;
        }
        hash = hash.wrapping_add(1);
    }
}

/// `index` counts from 0.
pub(super) fn block_name(domain: &str, index: usize) -> String {
    if domain.is_empty() { format!("block_{:02}", index + 1) } else { format!("domain_{domain}_b{:02}", index + 1) }
}

/// The domain's name, if `block` is what [`block_name`] calls its first block.
pub(super) fn domain_of_first_block(block: &str) -> Option<&str> {
    block.strip_prefix("domain_")?.strip_suffix("_b01").filter(|name| is_domain_name(name))
}

impl Domain {
    pub(super) fn new(id: &str, name: String, lines: usize) -> Self {
        let mut domain = Self { id: Some(id.into()), name, blocks: Vec::new() };
        domain.grow(lines);
        domain
    }

    /// Adds free blocks until there are `lines`.
    pub(super) fn grow(&mut self, lines: usize) {
        let free = |index| Block { name: block_name(&self.name, index), rack: None };
        self.blocks.extend((self.blocks.len()..lines).map(free));
    }
}
