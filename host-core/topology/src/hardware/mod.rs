//! What the hardware says of the nodes: saved output of `nvidia-smi` and `ibnetdiscover`.

mod ibnetdiscover;
mod nvidia_smi;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use berth_engine::topology::{Clique, Switch};
use berth_engine::types::Finding;
use berth_input::Source;
use berth_input::report::Problem;

use self::ibnetdiscover::Fabric;
use crate::hostlist::some_nodes;
use crate::inventory::{Entry, Inventory};

#[derive(Default)]
pub struct Hardware {
    /// Each host's NVLink domain, or why it has none.
    cliques: BTreeMap<String, Result<String, String>>,
    fabric: Fabric,
}

impl Hardware {
    pub fn describes(text: &str) -> bool {
        ibnetdiscover::is_output(text) || nvidia_smi::is_output(text)
    }

    /// Other texts are passed over.
    pub fn read(texts: &[Arc<Source>]) -> Result<Self, Problem> {
        let mut hardware = Self::default();
        for source in texts {
            if ibnetdiscover::is_output(&source.text) {
                hardware.fabric.add(source)?;
            } else if nvidia_smi::is_output(&source.text) {
                for (host, clique) in nvidia_smi::parse(source)? {
                    let earlier = hardware.cliques.entry(host).or_insert_with(|| clique.clone());
                    if *earlier != clique {
                        *earlier = Err("two files say different things of it".into());
                    }
                }
            }
        }
        Ok(hardware)
    }

    pub fn is_empty(&self) -> bool {
        self.cliques.is_empty() && self.fabric.is_empty()
    }

    /// Adds what the hardware says to an inventory. One that has no nodes gets the hardware's hosts.
    pub fn join(&self, inventory: &mut Inventory) {
        if self.is_empty() {
            return;
        }
        if inventory.entries.is_empty() {
            let hosts: BTreeSet<_> = match self.cliques.is_empty() {
                true => self.fabric.hosts().collect(),
                false => self.cliques.keys().map(String::as_str).collect(),
            };
            let entry = |host: &str| Entry { names: vec![host.into()], ready: true, ..Entry::default() };
            inventory.entries = hosts.into_iter().map(entry).collect();
            inventory.is_from_hardware = true;
            inventory.sources[0] = "parent in any source".into();
        }
        if inventory.entries.iter().all(|entry| entry.base.is_none()) {
            let source = if self.cliques.is_empty() { "leaf in the InfiniBand fabric" } else { "NVLink domain" };
            inventory.sources[1] = source.into();
        }
        let names = Names::new(inventory.entries.iter().flat_map(|entry| &entry.names));
        let (mut cliques, mut failures) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (node, clique) in self.cliques.iter().filter_map(|(host, clique)| Some((names.of(host)?, clique))) {
            match clique {
                Ok(id) => cliques.entry(id.as_str()).or_default().push(node),
                Err(cause) => failures.entry(cause).or_default().push(node),
            }
        }
        // With every fabric failed, racks must not suddenly come from another source.
        cliques.extend((cliques.is_empty() && !self.cliques.is_empty()).then(|| ("", Vec::new())));
        let cliques = cliques.into_iter().map(|(id, nodes)| Clique { id: id.into(), nodes: nodes.join(" ") }).collect();
        let switches: Vec<Switch> = self.fabric.switches(|host| names.of(host));
        let failed = |(cause, nodes)| {
            Finding::warning(
                "no-nvlink-domain",
                format!("no NVLink domain is known for {}: {cause}", some_nodes(nodes)),
            )
        };
        let mut findings: Vec<_> = failures.into_iter().map(failed).chain(self.fabric.unnamed_note()).collect();
        let mut hosts = self.cliques.keys().map(String::as_str).chain(self.fabric.hosts());
        if !hosts.any(|host| names.of(host).is_some()) {
            findings
                .push(Finding::error("no-common-node", "the hardware's output names none of the inventory's nodes"));
        }
        (inventory.cliques, inventory.switches) = (cliques, switches);
        inventory.findings.append(&mut findings);
    }
}

/// The inventory's nodes, by the names under which a tool may list them: in another case, or with a domain.
struct Names<'a> {
    exact: BTreeSet<&'a str>,
    /// None where several nodes have that short name.
    short: HashMap<String, Option<&'a str>>,
}

impl<'a> Names<'a> {
    fn new(names: impl Iterator<Item = &'a String>) -> Self {
        let (exact, mut short) = (BTreeSet::from_iter(names.map(String::as_str)), HashMap::new());
        for &name in &exact {
            short.entry(shortened(name)).and_modify(|node| *node = None).or_insert(Some(name));
        }
        Self { exact, short }
    }

    fn of(&self, host: &str) -> Option<&'a str> {
        let by_short_name =
            || self.short.get(&shortened(host)).copied()?.filter(|node| !(node.contains('.') && host.contains('.')));
        self.exact.get(host).copied().or_else(by_short_name)
    }
}

pub(crate) fn shortened(host: &str) -> String {
    host.split('.').next().unwrap_or(host).to_ascii_lowercase()
}
