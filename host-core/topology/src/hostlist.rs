//! Slurm's hostlists, such as `node[01-18,20]`.

/// Slurm's own limit on one range.
const MAX_RANGE: u64 = 1 << 16;
/// The most names in one hostlist, and in one inventory or topology file.
pub const MAX_NAMES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 253;
/// Longer numbers may not fit 64 bits, and Slurm would silently alter them.
const MAX_DIGITS: usize = 18;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("its brackets do not pair up")]
    Brackets,
    #[error("`{0}` is neither a number nor a rising range such as `01-18`")]
    Range(String),
    #[error("the range `{0}` has more than {MAX_RANGE} names")]
    LongRange(String),
    #[error("it makes more than {MAX_NAMES} names in all")]
    TooMany,
    #[error("it makes a name of more than {MAX_NAME_BYTES} characters")]
    LongName,
}

/// The names in a hostlist, with any repeats.
pub fn expand(hostlist: &str) -> Result<Vec<String>, Error> {
    expand_within(hostlist, &mut { MAX_NAMES })
}

/// Expands one of several hostlists that share an allowance of names.
pub(crate) fn expand_within(hostlist: &str, allowance: &mut usize) -> Result<Vec<String>, Error> {
    let mut inside = false;
    let items = hostlist.split(|character: char| {
        inside = character == '[' || (inside && character != ']');
        !inside && (character == ',' || character.is_whitespace())
    });
    let mut names = Vec::with_capacity(1);
    for item in items.filter(|item| !item.is_empty()) {
        let pattern = Pattern::parse(item)?;
        *allowance = allowance.checked_sub(pattern.count()).ok_or(Error::TooMany)?;
        if pattern.parts.is_empty() {
            names.push(item.into());
        } else {
            names.extend(pattern.names());
        }
    }
    Ok(names)
}

/// Texts that are each followed by a bracket, and a last text.
struct Pattern<'a> {
    parts: Vec<(&'a str, Vec<Range>)>,
    suffix: &'a str,
}

struct Range {
    low: u64,
    high: u64,
    width: usize,
}

impl<'a> Pattern<'a> {
    fn parse(item: &'a str) -> Result<Self, Error> {
        let mut pattern = Self { parts: Vec::new(), suffix: item };
        while let Some((text, rest)) = pattern.suffix.split_once('[') {
            let (ranges, suffix) = rest.split_once(']').filter(|_| !text.contains(']')).ok_or(Error::Brackets)?;
            pattern.parts.push((text, ranges.split(',').map(Range::parse).collect::<Result<_, _>>()?));
            pattern.suffix = suffix;
        }
        let widest = |ranges: &[Range]| ranges.iter().map(|range| range.name(range.high).len()).max().unwrap_or(0);
        let longest: usize = pattern.parts.iter().map(|(text, ranges)| text.len() + widest(ranges)).sum();
        match pattern.suffix {
            suffix if suffix.contains(']') => Err(Error::Brackets),
            suffix if longest + suffix.len() > MAX_NAME_BYTES => Err(Error::LongName),
            _ => Ok(pattern),
        }
    }

    fn count(&self) -> usize {
        let count = |ranges: &[Range]| ranges.iter().map(|range| (range.high - range.low) as usize + 1).sum();
        self.parts.iter().map(|(_, ranges)| count(ranges)).fold(1, usize::saturating_mul)
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let mut names = vec![String::new()];
        for (text, ranges) in &self.parts {
            let numbers = ranges.iter().flat_map(|range| (range.low..=range.high).map(|number| range.name(number)));
            let numbers: Vec<_> = numbers.collect();
            names = names.iter().flat_map(|name| numbers.iter().map(move |n| format!("{name}{text}{n}"))).collect();
        }
        names.into_iter().map(|name| name + self.suffix)
    }
}

impl Range {
    fn parse(text: &str) -> Result<Self, Error> {
        let (first, last) = text.trim().split_once('-').unwrap_or((text.trim(), text.trim()));
        match number(first).zip(number(last)) {
            Some((low, high)) if high >= low + MAX_RANGE => Err(Error::LongRange(text.into())),
            Some((low, high)) if low <= high => Ok(Self { low, high, width: first.len() }),
            _ => Err(Error::Range(text.into())),
        }
    }

    fn name(&self, number: u64) -> String {
        format!("{number:0width$}", width = self.width)
    }

    /// Whether a number written with `width` digits is the next name. Padding is part of a name.
    fn goes_on_with(&self, number: u64, width: usize) -> bool {
        let digits = number.checked_ilog10().map_or(1, |log| log as usize + 1);
        number == self.high + 1 && number - self.low < MAX_RANGE && width == self.width.max(digits)
    }
}

fn number(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| digits.len() <= MAX_DIGITS && !digits.starts_with('+'))
}

/// The shortest usual hostlist for a set of names, whatever their order.
pub fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let split = |name: &'a str| {
        let (prefix, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        number(digits).map_or((name, None), |number| (prefix, Some((digits.len(), number))))
    };
    let mut names: Vec<_> = names.into_iter().map(split).collect();
    names.sort_unstable();
    names.dedup();
    let items = names.chunk_by(|left, right| left.0 == right.0 && left.1.is_some()).map(|names| {
        let mut ranges = Vec::<Range>::new();
        for (width, number) in names.iter().filter_map(|name| name.1) {
            match ranges.last_mut() {
                Some(range) if range.goes_on_with(number, width) => range.high = number,
                _ => ranges.push(Range { low: number, high: number, width }),
            }
        }
        let written = ranges.iter().map(|range| match (range.name(range.low), range.name(range.high)) {
            (low, high) if low == high => low,
            (low, high) => format!("{low}-{high}"),
        });
        let (prefix, ranges) = (names[0].0, Vec::from_iter(written).join(","));
        if names.len() == 1 { format!("{prefix}{ranges}") } else { format!("{prefix}[{ranges}]") }
    });
    Vec::from_iter(items).join(",")
}

/// Some names for a message: a hostlist, cut short if it is long.
pub fn some_nodes<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN_BYTES: usize = 120;
    let hostlist = compress(names);
    let shown = &hostlist[..hostlist.floor_char_boundary(SHOWN_BYTES)];
    format!("`{shown}{}`", if shown.len() < hostlist.len() { "..." } else { "" })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ranges_join_only_where_the_padding_agrees() {
        for hostlist in ["n[9-10]", "n[09-10]", "n[9,010]", "n[099,0100]", "n,n[1-2]", "[1-3]", "n1-ib,n2-ib"] {
            assert_eq!(compress(expand(hostlist).unwrap().iter().rev().map(String::as_str)), hostlist);
        }
    }

    #[test]
    fn a_long_run_is_cut_where_slurm_would_refuse_it() {
        let names: Vec<_> = (0..70_000).map(|number| format!("n{number}")).collect();
        assert_eq!(compress(names.iter().map(String::as_str)), "n[0-65535,65536-69999]");
    }

    #[test]
    fn limits_are_met_before_anything_is_expanded() {
        assert_eq!(expand("n[0-65536]"), Err(Error::LongRange("0-65536".into())));
        assert_eq!(expand(&"[0-65535]".repeat(9)), Err(Error::TooMany));
        assert_eq!(expand(&format!("{}[1-65535]", "n".repeat(250))), Err(Error::LongName));
        assert_eq!(expand("n[18446744073709551615]"), Err(Error::Range("18446744073709551615".into())));
        assert_eq!(expand("n]1["), Err(Error::Brackets));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_compressed_expands_to_the_same_names(
            names in prop::collection::btree_set("(n|r1n|)(0{0,2}[0-9]{1,2}|[19]{17,21}|x)", 0..60),
        ) {
            let expanded = expand(&compress(names.iter().map(String::as_str))).unwrap();
            prop_assert_eq!(expanded.len(), names.len());
            prop_assert_eq!(BTreeSet::from_iter(expanded), names);
        }
    }
}
