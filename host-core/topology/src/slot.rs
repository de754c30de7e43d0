//! A ledger's blocks, each with its place.

use berth_engine::features::LaidOutBlock;
use berth_engine::topology::{Block, Domain, Ledger, Level, Rack, RackState, Unit};
use berth_engine::types::Entry;

/// One block of a ledger, and where it is.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a> {
    levels: &'a [Level],
    pub domain: &'a Domain,
    pub block: &'a Block,
    /// Counted from 1 within the domain.
    pub position: usize,
}

/// A ledger's blocks, in the order of Slurm's file.
pub fn slots(ledger: &Ledger) -> impl Iterator<Item = Slot<'_>> {
    ledger.domains.iter().flat_map(|domain| domain_slots(ledger, domain))
}

pub fn domain_slots<'a>(ledger: &'a Ledger, domain: &'a Domain) -> impl Iterator<Item = Slot<'a>> {
    domain.blocks.iter().zip(1..).map(move |(block, position)| Slot { levels: &ledger.levels, domain, block, position })
}

impl<'a> Slot<'a> {
    pub fn rack(self) -> Option<&'a Rack> {
        self.block.rack.as_ref()
    }

    /// The unit that it is in at each further level, narrowest first.
    pub fn units(self) -> impl Iterator<Item = (&'a Level, &'a Unit)> {
        self.levels.iter().scan(self.domain.within, |within, level| {
            let unit = level.units.get((*within)? as usize)?;
            *within = unit.within;
            Some((level, unit))
        })
    }

    /// The nodes that carry this block's labels, if they exist.
    pub fn members(self) -> impl Iterator<Item = &'a str> {
        self.rack().into_iter().flat_map(|rack| rack.members.split_ascii_whitespace())
    }

    /// The nodes on this block's line. None for a placeholder.
    pub fn slurm_nodes(self) -> Vec<&'a str> {
        match self.rack().filter(|rack| rack.state != RackState::Unavailable).map(|rack| &rack.aliases) {
            None => Vec::new(),
            Some(None) => self.members().collect(),
            Some(Some(aliases)) => aliases.iter().flat_map(|own| own.slurm_names.split_ascii_whitespace()).collect(),
        }
    }

    /// The rack as `parent/rack`, or by its own id in a layout of one level.
    pub fn path(self) -> Option<String> {
        let (parent, rack) = (self.domain.id.as_deref().unwrap_or_default(), &self.rack()?.id);
        Some(if parent.is_empty() { rack.clone() } else { format!("{parent}/{rack}") })
    }
}

/// The layout as the features decision takes it.
pub fn laid_out(ledger: &Ledger) -> Vec<LaidOutBlock> {
    let blocks = slots(ledger).map(|slot| LaidOutBlock {
        domain: slot.domain.name.clone(),
        name: slot.block.name.clone(),
        position: slot.position as u32,
        parent_id: slot.domain.id.clone().unwrap_or_default(),
        rack_id: slot.rack().map(|rack| rack.id.clone()).unwrap_or_default(),
        levels: slot
            .units()
            .map(|(level, unit)| Entry { key: level.shape.name.clone(), value: unit.name.clone() })
            .collect(),
        nodes: slot.slurm_nodes().into_iter().map(String::from).collect(),
    });
    blocks.filter(|block| !block.nodes.is_empty()).collect()
}
