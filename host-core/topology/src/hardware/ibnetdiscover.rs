//! The switches of an InfiniBand fabric, from what `ibnetdiscover` prints.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use berth_engine::topology::Switch;
use berth_engine::types::Finding;
use berth_input::Source;
use berth_input::report::Problem;

use crate::features::is_safe_node_name;
use crate::hostlist::MAX_NAMES;

/// A subnet has fewer addresses.
const MAX_SWITCHES: usize = 1 << 16;
/// Parts of the description that an adapter has until its host sets one.
const FACTORY_WORDS: [&str; 4] = ["Mellanox Technologies", "ConnectX", "BlueField", "Aggregation Node"];
/// What a host calls itself before it is given a name.
const DEFAULT_HOSTS: [&str; 6] = ["localhost", "ubuntu", "debian", "linux", "unknown", "nvidia"];

#[derive(Default)]
pub(super) struct Fabric {
    by_guid: BTreeMap<String, Record>,
    adapters: usize,
    unnamed: usize,
}

#[derive(Default)]
struct Record {
    name: String,
    hosts: BTreeSet<String>,
    links: BTreeSet<String>,
}

pub(super) fn is_output(text: &str) -> bool {
    let is_record = |line: &str| header(line, "Switch").or(header(line, "Ca")).is_some();
    text.lines().take(200).any(|line| is_record(line) || line.starts_with("# Topology file: generated on"))
}

/// The GUID and the description in a line such as `Switch 65 "S-GUID" # "DESCRIPTION"`.
fn header<'a>(line: &'a str, kind: &str) -> Option<(&'a str, &'a str)> {
    quoted(line.trim_start().strip_prefix(kind).filter(|rest| rest.starts_with([' ', '\t']))?)
}

fn quoted(line: &str) -> Option<(&str, &str)> {
    let (guid, rest) = line.split_once('"')?.1.split_once('"').filter(|(guid, _)| guid.get(1..2) == Some("-"))?;
    Some((guid, rest.split_once('"')?.1.rsplit_once('"')?.0))
}

impl Fabric {
    /// A switch's record lists all its cables, so those of the adapters add nothing.
    pub fn add(&mut self, source: &Arc<Source>) -> Result<(), Problem> {
        let (mut current, mut has_adapters, mut end) = (None::<&str>, false, 0);
        let fail = |bytes, message: String| Problem::at(Finding::error("invalid-fabric", message), source, bytes);
        for line in source.text.split_inclusive('\n') {
            let bytes = end..end + line.trim_end().len();
            end += line.len();
            if let Some((guid, description)) = header(line, "Switch") {
                self.by_guid.entry(guid.into()).or_default().name = switch_name(description).unwrap_or(guid).into();
                current = Some(guid);
            } else if header(line, "Ca").or(header(line, "Rt")).is_some() {
                (current, has_adapters) = (None, true);
            } else if line.trim_start().starts_with("Switch") && line.contains("\"S-") {
                return Err(fail(bytes, "this switch has no description, so the file may be cut off".into()));
            } else if let Some(guid) = current.filter(|_| line.trim_start().starts_with('[')) {
                let peer = quoted(line).ok_or_else(|| fail(bytes.clone(), "this port names no peer".into()))?;
                self.add_cable(guid, peer);
            }
            if self.by_guid.len() > MAX_SWITCHES || self.adapters > 8 * MAX_NAMES {
                return Err(fail(
                    bytes,
                    format!("a fabric has at most {MAX_SWITCHES} switches and {} adapters", 8 * MAX_NAMES),
                ));
            }
        }
        // The adapters' records come last.
        match self.loose_end().filter(|_| !has_adapters) {
            Some(guid) => {
                Err(fail(end..end, format!("the file is cut off: the record of `{guid}` is missing or short")))
            }
            None if self.by_guid.is_empty() => {
                Err(fail(end..end, "the file lists no switch, so it may be cut off".into()))
            }
            None => Ok(()),
        }
    }

    fn add_cable(&mut self, guid: &str, (peer, description): (&str, &str)) {
        let Some(record) = self.by_guid.get_mut(guid) else { return };
        if peer.starts_with("S-") {
            record.links.insert(peer.into());
        } else if let Some(host) = host(description).filter(|_| peer.starts_with("H-")) {
            self.adapters += 1;
            record.hosts.insert(host.into());
        } else {
            self.unnamed += usize::from(!description.contains("Aggregation Node"));
        }
    }

    /// A switch at the end of a cable that its own record lacks.
    fn loose_end(&self) -> Option<&str> {
        let mut cables =
            self.by_guid.iter().flat_map(|(guid, record)| record.links.iter().map(move |peer| (guid, peer)));
        let is_loose =
            |(guid, peer): &(&String, &String)| self.by_guid.get(*peer).is_none_or(|it| !it.links.contains(*guid));
        cables.find(is_loose).map(|(_, peer)| peer.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.by_guid.is_empty()
    }

    /// A host comes once for each of its leaves.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.by_guid.values().flat_map(|record| &record.hosts).map(String::as_str)
    }

    /// `node` gives the inventory's name for a host.
    pub fn switches<'a>(&self, node: impl Fn(&str) -> Option<&'a str>) -> Vec<Switch> {
        let indexes: HashMap<_, _> = self.by_guid.keys().zip(0..).collect();
        let mut namesakes = HashMap::<_, usize>::new();
        self.by_guid.values().for_each(|record| *namesakes.entry(&record.name).or_default() += 1);
        let switches = self.by_guid.iter().map(|(guid, Record { name, hosts, links })| Switch {
            name: if namesakes[name] == 1 && !name.is_empty() { name.clone() } else { guid.clone() },
            hosts: Vec::from_iter(hosts.iter().filter_map(|host| node(host))).join(" "),
            links: links.iter().filter_map(|peer| indexes.get(peer).copied()).collect(),
        });
        switches.collect()
    }

    pub fn unnamed_note(&self) -> Option<Finding> {
        let message = format!("passed over {} adapters of the fabric that have a factory name or none", self.unnamed);
        let help = "`rdma-ndd` on a host gives its adapters the host's name";
        (self.unnamed > 0).then(|| Finding::note("unnamed-adapters", message).with_help(help))
    }
}

/// From a managed switch's `MF0;leaf-1:MQM9700/U1`, or the one word that a node name map gives it.
fn switch_name(description: &str) -> Option<&str> {
    let managed = description.strip_prefix("MF0;").and_then(|rest| rest.split(':').next());
    managed.or(Some(description).filter(|word| !word.contains(char::is_whitespace)))
}

/// The host in an adapter's description, such as `gb001 mlx5_0`.
fn host(description: &str) -> Option<&str> {
    let host = description.split_whitespace().next().filter(|host| is_safe_node_name(host))?;
    let is_default = FACTORY_WORDS.iter().any(|words| description.contains(words))
        || DEFAULT_HOSTS.contains(&&*super::shortened(host))
        || ["mlx4_", "mlx5_", "HCA-"].iter().any(|device| host.starts_with(device));
    (!is_default).then_some(host)
}
