//! N, R and the levels: where they come from, which of them Slurm accepts, and whether they are the ledger's.

use std::collections::BTreeMap;
use std::ops::Range;

use super::names::domain_of_block;
use super::{Group, History, LayoutInput, Ledger, LevelShape, Seed};
use crate::Refusal;
use crate::types::Finding;

/// Slurm has 16 levels at most, each twice the one below.
const MAX_RACKS: u32 = 1 << 15;
const MAX_LEVELS: usize = 14;
/// Far more than any cluster has. It stops a mistaken label or size from filling memory with placeholders.
const MAX_LINES: usize = 1 << 18;

pub(super) struct Sizes {
    /// None for a tree without sizes.
    pub nodes: Option<u32>,
    /// None for such a tree too, and for a layout of one level.
    pub racks: Option<u32>,
    pub is_nested: bool,
    pub levels: Vec<LevelShape>,
    /// Sizes of an adopted file that no level stands for.
    kept: Vec<u32>,
}

impl Sizes {
    pub fn settle(input: &LayoutInput, history: &History) -> Result<Self, Refusal> {
        let (shape, mut levels) = (&input.shape, input.shape.levels.clone());
        let ledger = if let History::Ledger(ledger) = history { Some(ledger) } else { None };
        let has_parents = !levels.is_empty() || input.groups.iter().any(|group| group.parent_id().is_some());
        if levels.len() > MAX_LEVELS {
            return Err(vec![Finding::error(
                "invalid-size",
                format!("a layout has at most {MAX_LEVELS} further levels"),
            )]);
        }
        if shape.tree && ledger.is_none_or(|ledger| ledger.block_sizes.is_empty()) {
            levels.iter_mut().for_each(|level| level.holds = None);
            let is_nested = has_parents || ledger.is_some_and(Ledger::is_nested);
            return Ok(Self { nodes: None, racks: None, is_nested, levels, kept: Vec::new() });
        }
        let (earlier, racks) = match history {
            History::Ledger(ledger) => (&ledger.block_sizes[..], ledger.blocks_per_domain),
            History::Seed(seed) => (&seed.block_sizes[..], racks_of(seed, &input.groups, has_parents)),
            History::Unrecorded | History::Fresh => (&[][..], None),
        };
        let nodes =
            shape.nodes_per_block.or(earlier.first().copied()).ok_or_else(|| missing("nodes-per-block", input))?;
        let racks = shape.blocks_per_domain.or(racks);
        if racks.is_none() && has_parents && (earlier.is_empty() || ledger.is_none() || !levels.is_empty()) {
            return Err(missing("blocks-per-domain", input));
        }
        let mut sizes = Self { nodes: Some(nodes), racks, is_nested: racks.is_some(), levels, kept: Vec::new() };
        let is_recorded = |level: &LevelShape| ledger.is_some_and(|it| it.levels.iter().any(|old| old.shape == *level));
        let asked = sizes.levels.iter().filter(|level| !is_recorded(level)).filter_map(|level| level.holds);
        sizes.check(nodes, shape.blocks_per_domain.into_iter().chain(asked).filter(|_| !shape.pad && !shape.tree))?;
        let keeps = match ledger {
            Some(ledger) => sizes.has_the_lines_of(ledger),
            None => earlier.first() == Some(&nodes) && earlier.len() > sizes.block_sizes().len(),
        };
        let is_level = |&size: &u32| size % nodes == 0 && (size / nodes).is_power_of_two() && size / nodes <= MAX_RACKS;
        sizes.kept = earlier.iter().copied().filter(|size| keeps && is_level(size)).collect();
        Ok(sizes)
    }

    /// `exact` has the counts that may not be padded.
    fn check(&self, nodes: u32, mut exact: impl Iterator<Item = u32>) -> Result<(), Refusal> {
        let invalid = |message: String| Finding::error("invalid-size", message);
        let counts = || self.racks.into_iter().chain(self.levels.iter().filter_map(|level| level.holds));
        let lines = counts().fold(1_u64, |lines, count| lines.saturating_mul(u64::from(count).next_power_of_two()));
        let error = if let Some(LevelShape { source, .. }) = self.levels.iter().find(|level| level.holds.is_none()) {
            Finding::error("missing-size", format!("the size of the level `{source}` is not given"))
                .with_help(format!("say how many units of the level below each holds, as in `--level {source}=2`"))
        } else if nodes == 0 || counts().any(|count| count == 0) {
            invalid("a block holds at least 1 node, and a domain at least 1 block".into())
        } else if lines > MAX_RACKS.into() {
            invalid(format!("the widest level has at most {MAX_RACKS} blocks in a unit, not {lines}"))
        } else if i32::try_from(nodes).is_err() {
            invalid(format!("{nodes} nodes in a block are more than Slurm can count"))
        } else if i32::try_from(u64::from(nodes) * lines).is_err() {
            invalid(format!("{lines} blocks of {nodes} nodes are more than Slurm can count"))
        } else if let Some(count) = exact.find(|count| !count.is_power_of_two()) {
            let what = if self.racks == Some(count) { "blocks per domain" } else { "members in a level's unit" };
            let message = format!("Slurm cannot start with {count} {what}, which is not a power of two");
            let help = format!("`--pad`, or `pad: true` in a BlockTopology, fills up to {}", count.next_power_of_two());
            Finding::error("not-power-of-two", message).with_help(help)
        } else {
            return Ok(());
        };
        Err(vec![error])
    }

    /// Refuses a number of domains whose lines are too many together.
    pub fn check_domains(&self, count: usize) -> Result<(), Refusal> {
        if count.saturating_mul(self.lines().max(1)) <= MAX_LINES {
            return Ok(());
        }
        let error = Finding::error("too-many-blocks", format!("the layout has more than {MAX_LINES} blocks"));
        Err(vec![error.with_help("check the number of blocks per domain and the parents' ids")])
    }

    /// The lines that a new parent gets. Without R it starts with none, and grows.
    pub fn lines(&self) -> usize {
        padded(self.racks)
    }

    /// The highest position that a rack may have.
    pub fn positions(&self) -> usize {
        self.racks.unwrap_or(2 * MAX_RACKS) as usize
    }

    /// The places, padding included, that a new unit gets at a depth of 1 or more.
    pub fn places_in(&self, depth: usize) -> usize {
        padded(self.levels[depth - 1].holds)
    }

    /// The places of a unit that its members may take. None without sizes.
    pub fn members(&self, depth: usize, unit: usize) -> Option<Range<usize>> {
        let first = unit * self.places_in(depth);
        Some(first..first + self.levels[depth - 1].holds? as usize)
    }

    /// The domains that one unit of a depth spans.
    pub fn domains_in(&self, depth: usize) -> usize {
        (1..=depth).map(|depth| self.places_in(depth).max(1)).product()
    }

    /// Slurm refuses some jobs unless the last run of each size is whole.
    pub fn padded_lines(&self, lines: usize) -> usize {
        let runs = self.kept.iter().zip(self.nodes.into_iter().cycle()).map(|(size, nodes)| (size / nodes) as usize);
        runs.filter(|&run| run < lines).max().map_or(lines, |run| lines.next_multiple_of(run))
    }

    pub fn block_sizes(&self) -> Vec<u32> {
        let Some(nodes) = self.nodes else { return Vec::new() };
        let depths = (0..=self.levels.len()).filter(|_| self.is_nested);
        let wider = depths.map(|depth| nodes * (self.lines() * self.domains_in(depth)) as u32);
        let mut sizes: Vec<_> = [nodes].into_iter().chain(wider).collect();
        for size in &self.kept {
            if let Err(at) = sizes.binary_search(size) {
                sizes.insert(at, *size);
            }
        }
        sizes
    }

    pub fn padding_warnings(&self) -> Vec<Finding> {
        let Some((nodes, racks)) = self.nodes.zip(self.racks) else { return Vec::new() };
        let levels = self.levels.iter().map(|level| (format!("`{}`", level.name), level.holds.unwrap_or(1), "members"));
        let (mut real, mut padded, mut warnings) = (nodes, nodes, Vec::new());
        for (unit, count, members) in [("parent".into(), racks, "blocks")].into_iter().chain(levels) {
            let places = count.next_power_of_two();
            (real, padded) = (real * count, padded * places);
            if places > count {
                let message = format!(
                    "each {unit} is padded from {count} to {places} {members}, so jobs of {} to {padded} nodes need \
                     `--segment`, and larger ones may",
                    real + 1
                );
                let help = format!("submit a job of more than {real} nodes with a `--segment` of {real} or less");
                warnings.push(Finding::warning("padded", message).with_help(help));
            }
        }
        warnings
    }

    fn of(ledger: &Ledger) -> Self {
        let levels = ledger.levels.iter().map(|level| level.shape.clone()).collect();
        let (nodes, racks) = (ledger.block_sizes.first().copied(), ledger.blocks_per_domain);
        Self { nodes, racks, is_nested: ledger.is_nested(), levels, kept: Vec::new() }
    }

    fn has_the_lines_of(&self, ledger: &Ledger) -> bool {
        let levels = |sizes: &Self| Vec::from_iter(sizes.levels.iter().map(|it| (it.name.clone(), padded(it.holds))));
        let outline = |sizes: &Self| (sizes.nodes, sizes.lines(), sizes.is_nested, levels(sizes));
        outline(self) == outline(&Self::of(ledger))
    }

    /// Whether these sizes would move or resize the ledger's blocks. That is an error unless it is `confirmed`.
    pub fn reshapes(&self, ledger: &Ledger, confirmed: bool) -> Result<bool, Refusal> {
        let is_cut_off = |depth: usize, index: usize, within: Option<u32>| {
            within
                .and_then(|unit| self.members(depth + 1, unit as usize))
                .is_some_and(|places| !places.contains(&index))
        };
        let racks = || ledger.domains.iter().flat_map(|domain| domain.blocks.iter().skip(self.positions()));
        let domains = ledger.domains.iter().enumerate().map(|(index, it)| (0, index, &it.id, it.within));
        let units = ledger.levels.iter().zip(1..).flat_map(|(level, depth)| {
            level.units.iter().enumerate().map(move |(index, unit)| (depth, index, &unit.id, unit.within))
        });
        if self.has_the_lines_of(ledger)
            && racks().all(|block| block.rack.is_none())
            && !domains.chain(units).any(|(depth, index, id, within)| id.is_some() && is_cut_off(depth, index, within))
        {
            return Ok(false);
        }
        let message = format!("the ledger has {}, and {self} would move or resize its blocks", Self::of(ledger));
        let help = "keep the ledger's sizes, or confirm the new ones with `--reshape`";
        if confirmed { Ok(true) } else { Err(vec![Finding::error("reshape", message).with_help(help)]) }
    }
}

impl std::fmt::Display for Sizes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.nodes, self.racks) {
            (Some(nodes), Some(racks)) => write!(formatter, "{nodes} nodes per block and {racks} blocks per domain"),
            (Some(nodes), None) => write!(formatter, "{nodes} nodes per block in one level"),
            (None, _) => write!(formatter, "a tree {} parents", if self.is_nested { "with" } else { "without" }),
        }?;
        self.levels.iter().try_for_each(|LevelShape { source, holds, .. }| match holds {
            Some(holds) => write!(formatter, " under `{source}={holds}`"),
            None => write!(formatter, " under `{source}`"),
        })
    }
}

/// The next power of two, or 0 for no count.
fn padded(count: Option<u32>) -> usize {
    count.map_or(0, |count| u64::from(count).next_power_of_two().min(1 << 20) as usize)
}

/// A file may have more sizes than the inventory has levels. R is that of the first size that holds every parent.
fn racks_of(seed: &Seed, groups: &[Group], has_parents: bool) -> Option<u32> {
    let (nodes, wider) = seed.block_sizes.split_first()?;
    let named =
        seed.blocks.iter().filter_map(|block| domain_of_block(&block.name)).filter(|(name, _)| !name.is_empty());
    let needed = named.map(|(_, position)| position + 1).max().or(has_parents.then(|| largest(groups).1))?;
    let ratios = || wider.iter().filter_map(|size| size.checked_div(*nodes));
    ratios().filter(|&ratio| ratio as usize >= needed).min().or(ratios().max())
}

/// The nodes of the largest rack, and the racks of the largest parent.
fn largest(groups: &[Group]) -> (usize, usize) {
    let mut parents = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for group in groups.iter().filter(|group| group.rack_id().is_some()) {
        *parents.entry((&group.parent, &group.levels)).or_default().entry(&group.base).or_default() +=
            group.nodes().count();
    }
    let nodes = parents.values().flat_map(BTreeMap::values).max().unwrap_or(&0);
    (*nodes, parents.values().map(BTreeMap::len).max().unwrap_or(0))
}

/// A size is never guessed, since the first racks seen may be short. The help says what the inventory suggests.
fn missing(flag: &str, input: &LayoutInput) -> Refusal {
    let (nodes, racks) = largest(&input.groups);
    let help =
        format!("give `--{flag}`; the largest rack here has {nodes} nodes, and the largest parent {racks} racks");
    let message = format!("the number of {} is not given", flag.replace('-', " "));
    vec![Finding::error("missing-size", message).with_help(help)]
}
