//! Slurm's topology in Slinky's ConfigMap. A bad one stops slurmctld, so what Slurm might not take is not written.

use std::collections::HashMap;

use berth_engine::topology::Ledger;
use berth_layout::{Output, Plan};
use berth_topology::{Dialect, Topology, slots, some_nodes};

use super::Turn;
use super::status::Verdict;
use crate::block_topology::ledger::{MAX_CONFIG_MAP_BYTES, new_config_map};
use crate::block_topology::nodes::{NodeView, OVERRIDE_ANNOTATION};
use crate::block_topology::resource::Slinky;

const CONDITION: &str = "Written";
/// The first release with placeholders and `topology.yaml`. Releases are two digits, a dot and two digits.
const MODERN_SLURM: &str = "25.05";

impl Turn<'_> {
    pub(super) async fn write_slurm_config(&mut self, slinky: &Slinky, output: &Output, plan: &Plan) -> Verdict {
        let (name, current) = (&output.current.name, self.seen.slurm_config.as_deref());
        if let Some((text, config_map)) = plan.text.as_ref().zip(self.watches.slurm_config.as_ref()) {
            if let Some(objection) = self.objection(slinky, output, &Topology::of(&plan.layout.ledger)) {
                return objection;
            }
            if let Some(wait) = self.rivalry.wait(name, text) {
                return Verdict::undone(CONDITION, &format!("`{name}`"), wait);
            }
            let mut next =
                current.cloned().unwrap_or_else(|| new_config_map(slinky.config_map.clone().unwrap_or_default()));
            let data = next.data.get_or_insert_default();
            data.insert(slinky.key.clone(), text.clone());
            if data.values().map(String::len).sum::<usize>() > MAX_CONFIG_MAP_BYTES {
                return Verdict::no(CONDITION, "TooLarge", format!("`{name}` would not fit in its ConfigMap"));
            }
            if let Err(error) = config_map.write(self.controller, &next).await {
                return Verdict::failed(CONDITION, &error);
            }
            self.rivalry.wrote(name, text);
        }
        let has_yaml =
            current.and_then(|current| current.data.as_ref()).is_some_and(|data| data.contains_key("topology.yaml"));
        if output.dialect == Dialect::Conf && has_yaml {
            return Verdict::no(
                CONDITION,
                "Shadowed",
                format!("Slurm ignores `{name}` while there is a `topology.yaml`"),
            );
        }
        let message = format!("`{name}` holds the layout; only `berth slurm` can tell whether Slurm has loaded it");
        Verdict::yes(CONDITION, "Written", message)
    }

    fn objection(&self, slinky: &Slinky, output: &Output, wanted: &Topology) -> Option<Verdict> {
        let is_modern = slinky.slurm_version.as_deref().is_some_and(|version| version >= MODERN_SLURM);
        if !is_modern && (wanted.has_placeholders() || output.dialect != Dialect::Conf) {
            let declared = slinky.slurm_version.as_ref().map_or("not set".into(), |version| format!("`{version}`"));
            let message = format!(
                "empty blocks, short blocks and `topology.yaml` need Slurm {MODERN_SLURM}, and `slinky.slurmVersion` is {declared}"
            );
            return Some(Verdict::no(CONDITION, "SlurmTooOld", message));
        }
        let current = output.dialect.parse(&output.current).ok()??;
        let has = |topology: &Topology, block| topology.blocks.iter().any(|line| line.name == block);
        let pinned = self.overridden(output).filter(|&(_, block)| has(&current, block) && !has(wanted, block));
        let pinned: Vec<_> = pinned.map(|(node, _)| node.facts.name.as_str()).collect();
        (!pinned.is_empty()).then(|| {
            let message = format!(
                "`{OVERRIDE_ANNOTATION}` on {} names a block that would go, and slurmctld would not start; remove it",
                some_nodes(pinned)
            );
            Verdict::no(CONDITION, "BlockInUse", message)
        })
    }

    pub(super) fn overrides(&self, output: &Output, ledger: &Ledger) -> Verdict {
        let blocks = slots(ledger).flat_map(|slot| slot.members().map(move |node| (node, slot.block.name.as_str())));
        let blocks: HashMap<_, _> = blocks.collect();
        let nodes = self.overridden(output).map(|(node, block)| (node.facts.name.as_str(), block));
        let astray: Vec<_> =
            nodes.filter(|(node, block)| blocks.get(node) != Some(block)).map(|(node, _)| node).collect();
        if astray.is_empty() {
            return Verdict::yes("NoOverrides", "NoOverrides", "no annotation overrides the layout");
        }
        let message =
            format!("`{OVERRIDE_ANNOTATION}` puts {} in other blocks than the layout does", some_nodes(astray));
        Verdict::no("NoOverrides", "Overridden", message)
    }

    /// The nodes whose annotation names a block of this topology, with that block.
    fn overridden<'a>(&'a self, output: &'a Output) -> impl Iterator<Item = (&'a NodeView, &'a str)> {
        let own = match &output.dialect {
            Dialect::Conf => "default",
            Dialect::Yaml(name) => name,
        };
        self.seen.nodes.iter().filter_map(move |node| {
            let mut units = node.slurm_override.as_ref()?.split(',').filter_map(|unit| unit.trim().split_once(':'));
            Some((node.as_ref(), units.find(|&(topology, _)| topology == own)?.1))
        })
    }
}
