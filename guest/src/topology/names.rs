//! The order of ids, and the names that Slurm and Kubernetes get for them.

use std::cmp::Ordering;

use crate::names::Form;

/// With `domain_` before it and `_b32768` after it, a name still fits a label's 63 characters.
const MAX_NAME: usize = 49;
const HASH_DIGITS: usize = 8;
/// So that a switch's name fits too.
const MAX_LEVEL_PREFIX: usize = 11;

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

fn is_unit_name(name: &str) -> bool {
    name.len() <= MAX_NAME && !name.is_empty() && Form::LabelValue.admits(name)
}

/// The id itself if it is safe and free. Otherwise its safe characters and a hash, so that it still tells the unit.
pub(super) fn unit_name(id: &str, is_taken: impl Fn(&str) -> bool) -> String {
    if is_unit_name(id) && !is_taken(id) {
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

/// The domain's name and the index, if `block` is what [`block_name`] makes of them.
pub(super) fn domain_of_block(block: &str) -> Option<(&str, usize)> {
    let nested = || block.strip_prefix("domain_")?.rsplit_once("_b").filter(|(name, _)| is_unit_name(name));
    let (domain, number) = block.strip_prefix("block_").map(|number| ("", number)).or_else(nested)?;
    let index = usize::from(number.parse::<u16>().ok()?.checked_sub(1)?);
    (block_name(domain, index) == block).then_some((domain, index))
}

/// Slurm reads a block's name as a hostlist, and mangles a long number at its end.
pub(super) fn is_block_name(name: &str) -> bool {
    !name.is_empty() && Form::LabelValue.admits(name) && name.bytes().rev().take_while(u8::is_ascii_digit).count() <= 9
}

/// The name of a place that padding has made, until an id takes it.
pub(super) fn reserved_name(index: usize) -> String {
    format!("pos{:02}", index + 1)
}

pub(super) fn is_reserved_name(name: &str, index: usize) -> bool {
    name.split('-').next() == Some(&reserved_name(index))
}

pub(super) fn switch_name(level: &str, unit: &str) -> String {
    let level = &level[..level.floor_char_boundary(MAX_LEVEL_PREFIX)];
    Some(format!("{level}-{unit}")).filter(|name| is_block_name(name)).unwrap_or_else(|| format!("{level}-{unit}x"))
}
