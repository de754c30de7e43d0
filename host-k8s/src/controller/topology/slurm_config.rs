//! Slurm's topology in Slinky's ConfigMap. A bad one stops slurmctld, so what Slurm might not take is not written.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use berth_engine::topology::Ledger;
use berth_engine::types::{Finding, Severity};
use berth_input::report::without_subject;
use berth_layout::Plan;
use berth_layout::preflight::{self, Override, Target};
use berth_topology::{Folder, Output, Topology, slots, some_nodes};

use super::pass::TopologyPass;
use super::status::Check;
use super::watches::SlinkyController;
use crate::block_topology::ledger::{MAX_CONFIG_MAP_BYTES, new_config_map};
use crate::block_topology::nodes::OVERRIDE_ANNOTATION;
use crate::block_topology::resource::Slinky;

const CONDITION: &str = "Written";

impl TopologyPass<'_> {
    pub(super) async fn write_slurm_config(&mut self, slinky: &Slinky, output: &Output, plan: &mut Plan) -> Check {
        let (name, current) = (&output.current.name, self.seen.slurm_config.as_deref());
        let findings = self.preflight(slinky, output, &Topology::of(&plan.layout.ledger, output.plugin));
        let (errors, warnings): (Vec<_>, Vec<_>) = findings.into_iter().partition(|it| it.severity == Severity::Error);
        plan.layout.findings.extend(warnings);
        if let Some(error) = errors.first() {
            let reason = match &*error.code {
                "slurm-too-old" => "SlurmTooOld",
                "shadowed" => "Shadowed",
                "wrong-plugin" => "NoPlugin",
                _ => "BlockInUse",
            };
            return Check::no(CONDITION, reason, without_subject(error));
        }
        if let Some((text, config_map)) = plan.text.as_ref().zip(self.watches.slurm_config.as_ref()) {
            if let Some(wait) = self.conflicts.wait(name, text) {
                return Check::undone(CONDITION, &format!("`{name}`"), wait);
            }
            let mut next =
                current.cloned().unwrap_or_else(|| new_config_map(slinky.config_map.clone().unwrap_or_default()));
            let data = next.data.get_or_insert_default();
            data.insert(slinky.key.clone(), text.clone());
            if data.values().map(String::len).sum::<usize>() > MAX_CONFIG_MAP_BYTES {
                return Check::no(CONDITION, "TooLarge", format!("`{name}` would not fit in its ConfigMap"));
            }
            if let Err(error) = config_map.write(self.controller, &next).await {
                return Check::failed(CONDITION, &error);
            }
            self.conflicts.wrote(name, text);
        }
        if self.seen.controllers.is_some() && self.reader(slinky).is_none() {
            let message = format!(
                "`{name}` holds the layout, but no Slinky Controller there has the ConfigMap in its `configFileRefs`; \
                 Slinky's chart adds its own once `configFiles` is not empty"
            );
            return Check::no(CONDITION, "NotMounted", message);
        }
        let message = format!("`{name}` holds the layout; only `berth slurm` can tell whether Slurm has loaded it");
        Check::yes(CONDITION, "Written", message)
    }

    /// The Controller whose slurmctld mounts the ConfigMap.
    fn reader(&self, slinky: &Slinky) -> Option<&SlinkyController> {
        let controllers = self.seen.controllers.iter().flatten().map(Arc::as_ref);
        let mut own = controllers.filter(|it| slinky.cluster.as_ref().is_none_or(|name| *name == it.name));
        own.find(|it| slinky.config_map.as_ref().is_some_and(|name| it.config_maps.contains(name)))
    }

    fn preflight(&self, slinky: &Slinky, output: &Output, wanted: &Topology) -> Vec<Finding> {
        // Slinky's own part of `slurm.conf` sets no plugin and names no topology.
        let conf = self.reader(slinky).and_then(|controller| {
            let files = BTreeMap::from([("slurm.conf".to_owned(), controller.extra_conf.clone())]);
            Folder::ConfigMap(Arc::new(files)).read_conf("slurm.conf").ok()?
        });
        let partitions = conf.iter().flat_map(|conf| conf.headed("partitionname"));
        let partitions = partitions.map(|line| (line.pairs[0].1.as_str(), line.get("topology").unwrap_or_default()));
        let declared = slinky.slurm_version.as_ref().map_or("not set".into(), |version| format!("`{version}`"));
        // A block that is missing already is not missing through this write.
        let current = output.topology().ok().flatten();
        let is_met = |entry: &Override| {
            entry.topology != output.dialect.slurm_name() || current.is_some_and(|it| it.line(entry.unit).is_some())
        };
        let target = Target {
            oldest: (
                slinky.slurm_version.as_ref().and_then(|it| it.parse().ok()),
                format!("`slinky.slurmVersion` is {declared}"),
            ),
            knows: &|_| true,
            plugin: conf.as_ref().map(|conf| conf.get("topologyplugin").unwrap_or_default()),
            overrides: self.annotations().flatten().filter(is_met).collect(),
            partitions: conf.is_some().then(|| partitions.collect()),
        };
        preflight::check(output, wanted, &target)
    }

    /// An annotation that names only other topologies takes its node out of Berth's.
    pub(super) fn overrides(&self, output: &Output, ledger: &Ledger) -> Check {
        let blocks = slots(ledger).flat_map(|slot| slot.members().map(move |node| (node, slot.block.name.as_str())));
        let blocks: HashMap<_, _> = blocks.collect();
        let astray = self.annotations().filter_map(|parts| {
            let own = parts.iter().find(|part| part.topology == output.dialect.slurm_name()).map(Override::leaf);
            Some(parts.first()?.node).filter(|node| blocks.get(node).copied() != own)
        });
        let astray: Vec<_> = astray.collect();
        if astray.is_empty() {
            return Check::yes("NoOverrides", "NoOverrides", "no annotation overrides the layout");
        }
        let message =
            format!("`{OVERRIDE_ANNOTATION}` puts {} in other blocks than the layout does", some_nodes(astray));
        Check::no("NoOverrides", "Overridden", message)
    }

    /// The parts of each Node's annotation.
    fn annotations(&self) -> impl Iterator<Item = Vec<Override<'_>>> {
        self.seen
            .nodes
            .iter()
            .filter_map(|node| Some(Override::parse(&node.facts.name, node.slurm_override.as_ref()?).collect()))
    }
}
