//! N and R: where they come from, which of them Slurm accepts, and what a change does to the ledger.

use std::collections::BTreeMap;

use super::{Domain, History, LayoutInput, Ledger};
use crate::Refusal;
use crate::types::Finding;

/// Slurm has 16 levels at most, each twice the one below.
const MAX_RACKS: u32 = 1 << 15;
/// Far more than any cluster has. It stops a mistaken label or size from filling memory with placeholders.
const MAX_LINES: usize = 1 << 18;

pub(super) struct Sizes {
    pub nodes: u32,
    /// None for a layout of one level.
    pub racks: Option<u32>,
}

impl Sizes {
    pub fn settle(input: &LayoutInput) -> Result<Self, Refusal> {
        let (nodes, racks) = match &input.history {
            History::Ledger(ledger) => (ledger.block_sizes.first(), ledger.blocks_per_domain),
            History::Seed(seed) => {
                let ratio = seed.block_sizes.get(1).zip(seed.block_sizes.first());
                (seed.block_sizes.first(), ratio.and_then(|(parent, block)| parent.checked_div(*block)))
            }
            History::Unrecorded | History::Fresh => (None, None),
        };
        let shape = &input.shape;
        let sizes = Self {
            nodes: shape.nodes_per_block.or(nodes.copied()).ok_or_else(|| missing("nodes-per-block", input))?,
            racks: shape.blocks_per_domain.or(racks),
        };
        let has_parents = input.groups.iter().any(|group| group.parent.as_ref().is_some_and(|id| !id.is_empty()));
        if sizes.racks.is_none() && has_parents && !matches!(input.history, History::Ledger(_)) {
            return Err(missing("blocks-per-domain", input));
        }
        sizes.check(shape.pad || shape.blocks_per_domain.is_none())?;
        Ok(sizes)
    }

    fn check(&self, pad: bool) -> Result<(), Refusal> {
        let (nodes, racks) = (self.nodes, self.racks.unwrap_or(1));
        let invalid = |message: String| Finding::error("invalid-size", message);
        let error = if nodes == 0 || racks == 0 {
            invalid("a block holds at least 1 node, and a domain at least 1 block".into())
        } else if racks > MAX_RACKS {
            invalid(format!("a domain has at most {MAX_RACKS} blocks, not {racks}"))
        } else if i32::try_from(nodes).is_err() {
            invalid(format!("{nodes} nodes in a block are more than Slurm can count"))
        } else if i32::try_from(u64::from(nodes) * self.lines() as u64).is_err() {
            invalid(format!("{racks} blocks of {nodes} nodes are more than Slurm can count"))
        } else if !racks.is_power_of_two() && !pad {
            let message = format!("Slurm cannot start with {racks} blocks per domain, which is not a power of two");
            let help = format!("`--pad`, or `pad: true` in a BlockTopology, gives each parent {} lines", self.lines());
            Finding::error("not-power-of-two", message).with_help(help)
        } else {
            return Ok(());
        };
        Err(vec![error])
    }

    /// Refuses a number of domains whose lines are too many together.
    pub fn check_domains(&self, count: usize) -> Result<(), Refusal> {
        if count.saturating_mul(self.lines()) <= MAX_LINES {
            return Ok(());
        }
        let error = Finding::error("too-many-blocks", format!("the layout has more than {MAX_LINES} blocks"));
        Err(vec![error.with_help("check the number of blocks per domain and the parents' ids")])
    }

    pub fn is_nested(&self) -> bool {
        self.racks.is_some()
    }

    /// The lines that a new parent gets. The one domain of a flat layout starts with none, and grows.
    pub fn lines(&self) -> usize {
        self.racks.map_or(0, u32::next_power_of_two) as usize
    }

    /// The highest position that a rack may have.
    pub fn positions(&self) -> usize {
        self.racks.unwrap_or(2 * MAX_RACKS) as usize
    }

    pub fn block_sizes(&self) -> Vec<u32> {
        [self.nodes].into_iter().chain(self.racks.map(|racks| self.nodes * racks.next_power_of_two())).collect()
    }

    pub fn padding_warning(&self) -> Option<Finding> {
        let racks = self.racks.filter(|racks| !racks.is_power_of_two())?;
        let (real, padded) = (racks * self.nodes, racks.next_power_of_two() * self.nodes);
        let message = format!(
            "each parent is padded from {racks} to {} blocks, so jobs of {} to {padded} nodes need `--segment`, and \
             larger ones may",
            self.lines(),
            real + 1
        );
        let help = format!("submit a job of more than {real} nodes with a `--segment` of {real} or less");
        Some(Finding::warning("padded", message).with_help(help))
    }

    /// The ledger's domains in these sizes. Racks past the last position lose their places.
    pub fn fit(&self, ledger: Ledger, confirmed: bool) -> Result<Vec<Domain>, Refusal> {
        let mut domains = ledger.domains;
        let cut_off = || domains.iter().flat_map(|domain| domain.blocks.iter().skip(self.positions()));
        if ledger.block_sizes == self.block_sizes() && cut_off().all(|block| block.rack.is_none()) {
            return Ok(domains);
        }
        if !confirmed {
            let before = Self { nodes: *ledger.block_sizes.first().unwrap_or(&0), racks: ledger.blocks_per_domain };
            let message = format!("the ledger has {before}, and {self} would move or resize its blocks");
            let help = "keep the ledger's sizes, or confirm the new ones with `--reshape`";
            return Err(vec![Finding::error("reshape", message).with_help(help)]);
        }
        if ledger.blocks_per_domain.is_some() != self.is_nested() {
            return Ok(Vec::new());
        }
        self.check_domains(domains.len())?;
        for domain in &mut domains {
            domain.blocks.truncate(self.positions());
            domain.grow(self.lines());
        }
        Ok(domains)
    }
}

impl std::fmt::Display for Sizes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.racks {
            Some(racks) => write!(formatter, "{} nodes per block and {racks} blocks per domain", self.nodes),
            None => write!(formatter, "{} nodes per block in one level", self.nodes),
        }
    }
}

/// A size is never guessed, since the first racks seen may be short. The help says what the inventory suggests.
fn missing(flag: &str, input: &LayoutInput) -> Refusal {
    let mut parents = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for group in input.groups.iter().filter(|group| group.base.is_some()) {
        let count = group.ready.split_ascii_whitespace().chain(group.not_ready.split_ascii_whitespace()).count();
        *parents.entry(&group.parent).or_default().entry(&group.base).or_default() += count;
    }
    let nodes = parents.values().flat_map(BTreeMap::values).max().unwrap_or(&0);
    let racks = parents.values().map(BTreeMap::len).max().unwrap_or(0);
    let help =
        format!("give `--{flag}`; the largest rack here has {nodes} nodes, and the largest parent {racks} racks");
    let message = format!("the number of {} is not given", flag.replace('-', " "));
    vec![Finding::error("missing-size", message).with_help(help)]
}
