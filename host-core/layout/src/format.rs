//! A ledger's blocks as they are stored. These types change only with the format's version, whatever the policy's
//! contract does.

use berth_engine::topology as contract;
use serde::{Deserialize, Serialize};

use crate::format as stored;

#[derive(Serialize, Deserialize)]
pub(crate) struct Ledger {
    block_sizes: Vec<u32>,
    blocks_per_domain: Option<u32>,
    domains: Vec<Domain>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    levels: Vec<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spare: Option<SpareLeaf>,
}

#[derive(Serialize, Deserialize)]
struct Level {
    shape: LevelShape,
    units: Vec<Unit>,
}

#[derive(Serialize, Deserialize)]
struct LevelShape {
    name: String,
    source: String,
    holds: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Unit {
    id: Option<String>,
    name: String,
    switch: Option<String>,
    within: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct SpareLeaf {
    name: String,
    nodes: String,
}

#[derive(Serialize, Deserialize)]
struct Domain {
    id: Option<String>,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    switch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    within: Option<u32>,
    blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
struct Block {
    name: String,
    rack: Option<Rack>,
}

#[derive(Serialize, Deserialize)]
struct Rack {
    id: String,
    state: RackState,
    members: String,
    aliases: Option<Vec<Alias>>,
    changing_since: Option<u64>,
}

#[derive(Serialize, Deserialize)]
enum RackState {
    Available,
    Waiting(u64),
    Unavailable,
}

#[derive(Serialize, Deserialize)]
struct Alias {
    node: String,
    slurm_names: String,
}

fn convert<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

/// The conversions in one direction. A field that only one side has stops this from compiling.
macro_rules! conversions {
    ($from:ident => $to:ident) => {
        impl From<$from::Ledger> for $to::Ledger {
            fn from(
                $from::Ledger { block_sizes, blocks_per_domain, domains, levels, root, spare }: $from::Ledger,
            ) -> Self {
                let spare = spare.map(|$from::SpareLeaf { name, nodes }| $to::SpareLeaf { name, nodes });
                Self { block_sizes, blocks_per_domain, domains: convert(domains), levels: convert(levels), root, spare }
            }
        }

        impl From<$from::Level> for $to::Level {
            fn from($from::Level { shape: $from::LevelShape { name, source, holds }, units }: $from::Level) -> Self {
                let unit = |$from::Unit { id, name, switch, within }| $to::Unit { id, name, switch, within };
                Self { shape: $to::LevelShape { name, source, holds }, units: units.into_iter().map(unit).collect() }
            }
        }

        impl From<$from::Domain> for $to::Domain {
            fn from($from::Domain { id, name, switch, within, blocks }: $from::Domain) -> Self {
                Self { id, name, switch, within, blocks: convert(blocks) }
            }
        }

        impl From<$from::Block> for $to::Block {
            fn from($from::Block { name, rack }: $from::Block) -> Self {
                Self { name, rack: rack.map(Into::into) }
            }
        }

        impl From<$from::Rack> for $to::Rack {
            fn from($from::Rack { id, state, members, aliases, changing_since }: $from::Rack) -> Self {
                let state = match state {
                    $from::RackState::Available => $to::RackState::Available,
                    $from::RackState::Waiting(since) => $to::RackState::Waiting(since),
                    $from::RackState::Unavailable => $to::RackState::Unavailable,
                };
                Self { id, state, members, aliases: aliases.map(convert), changing_since }
            }
        }

        impl From<$from::Alias> for $to::Alias {
            fn from($from::Alias { node, slurm_names }: $from::Alias) -> Self {
                Self { node, slurm_names }
            }
        }
    };
}

conversions!(contract => stored);
conversions!(stored => contract);
